//! Sends the orders for a run or a fetch, does rank 0's share, and takes in the answers.

use alloc::vec::Vec;

use asterix_exchange::{Needs, Order, Rank, Stripe, Transfer, length};

use super::Leader;
use crate::job::LastError;
use crate::os::cycles;
use crate::os::fenv::{self, FloatState};
use crate::ranks::command::{ANSWER_HEAD, Command, Share};
use crate::ranks::mpi::Batch;
use crate::ranks::server::NO_MEMORY;
use crate::ranks::task::Task;
use crate::ranks::{contest, mirrors};

#[derive(Default)]
pub struct Traffic {
    /// Of loops and products, on more ranks than this one.
    pub runs: u64,
    /// Of the program's data, between any two ranks.
    pub bytes: u64,
}

impl Leader {
    pub(super) fn fetch(&mut self, fetches: Vec<Transfer>) {
        if !fetches.is_empty() {
            let orders = self.directory.fetch(fetches);
            self.command(orders, |_| None);
        }
    }

    /// Has each rank begin its order and its share, and does this rank's transfers.
    fn command<'t>(&mut self, orders: Vec<Order>, share: impl Fn(Rank) -> Option<Share<&'t Task>>) {
        let moved = orders
            .iter()
            .flat_map(|order| order.sends.iter().map(|send| &send.bytes).chain(&order.contested));
        self.traffic.bytes += moved.map(length).sum::<usize>() as u64;
        let (mut batch, mut orders) = (Batch::new(self.mpi), orders.into_iter().enumerate());
        let Some((_, own)) = orders.next() else { return };
        for (rank, order) in orders {
            let share = share(rank);
            if share.is_some() || !order.is_empty() {
                batch.send_words(rank, Command::Work(order, share).words());
            }
        }
        // SAFETY: the directory's allocations are live, and no piece is running.
        unsafe { batch.transfer(&own) };
    }

    /// Gives the cycles of this rank's stripes. Without `needs`, they are all there are.
    pub(super) fn dispatch(
        &mut self,
        task: &Task,
        dealt: &[Stripe],
        needs: Option<&Needs>,
        last_error: &LastError,
    ) -> u64 {
        let stripes_of =
            |rank| Vec::from_iter(dealt.iter().filter(|it| it.rank == rank).map(|it| it.parts.clone()));
        let mut contested = Vec::new();
        if let Some(needs) = needs {
            let (orders, float_state) = (self.directory.commit(needs), FloatState::current());
            contested.extend(orders.iter().map(|order| order.contested.clone()));
            self.command(orders, |rank| {
                Some(Share { stripes: stripes_of(rank), float_state, task })
                    .filter(|share| !share.stripes.is_empty())
            });
        } else {
            self.claim_classes(self.offer.classes, self.offer.classes);
        }
        let start = cycles();
        // SAFETY: this rank now has all that its stripes touch.
        let ran = Leader::sharing(|| unsafe { task.run(&stripes_of(0), last_error) });
        ran.unwrap_or_else(|| self.mpi.fail(format_args!("{NO_MEMORY}")));
        let spent = cycles().saturating_sub(start);

        self.traffic.runs += u64::from(dealt.iter().any(|stripe| stripe.rank != 0));
        for (rank, contested) in contested.iter().enumerate().skip(1) {
            // SAFETY: the caller has room for all results, contested bytes are live, and no piece is running here.
            let (results, merged) = unsafe {
                let results = Vec::from_iter(stripes_of(rank).iter().map(|stripe| task.partials(stripe)));
                (results, Vec::from_iter(contested.iter().map(|bytes| mirrors::bytes(bytes))))
            };
            if !results.is_empty() {
                self.take_answer(rank, results, merged, last_error);
            }
        }
        spent
    }

    fn take_answer(
        &self,
        rank: Rank,
        results: Vec<&mut [u8]>,
        merged: Vec<&mut [u8]>,
        last_error: &LastError,
    ) {
        let reports = merged.iter().map(|bytes| contest::report_length(bytes.len()));
        let mut answer =
            alloc::vec![0; ANSWER_HEAD + results.iter().map(|it| it.len()).chain(reports).sum::<usize>()];
        self.mpi.receive(rank, &mut answer);
        let [raised, error] = [0, 1].map(|at| u64::from_le_bytes(answer.as_chunks().0[at]));
        fenv::raise(raised as u32);
        last_error.absorb(error);
        let mut rest = &answer[ANSWER_HEAD..];
        let mut next = |length| rest.split_off(..length).expect("the answer has this length");
        results.into_iter().for_each(|room| room.copy_from_slice(next(room.len())));
        merged.into_iter().for_each(|bytes| contest::merge(next(contest::report_length(bytes.len())), bytes));
    }
}
