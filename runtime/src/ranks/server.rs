//! What every rank but the first does, in place of the program.

use alloc::vec::Vec;

use asterix_exchange::Order;

use super::command::{Command, Share};
use super::mpi::{Batch, Mpi};
use super::task::Task;
use super::{contest, mirrors};
use crate::job::LastError;
use crate::os::fenv::{self, FloatState};

pub const NO_MEMORY: &str = "it is out of memory";

/// Returns when rank 0 says so.
pub fn serve(mpi: &Mpi) {
    loop {
        // SAFETY: rank 0 sends only commands, and work only once it has found that the programs are the same.
        let answer = match unsafe { Command::read(&mpi.receive_words(0)) }.expect("a whole command") {
            Command::Stop => return,
            Command::Echo(_) => Some(alloc::vec![0]),
            // SAFETY: the directory's orders give this rank all that its share touches, and no piece is running.
            Command::Work(order, share) => unsafe {
                mirrors::update(&order).unwrap_or_else(|| mpi.fail(format_args!("{NO_MEMORY}")));
                Batch::new(mpi).transfer(&order);
                share
                    .map(|share| work(&order, share).unwrap_or_else(|| mpi.fail(format_args!("{NO_MEMORY}"))))
            },
        };
        answer.into_iter().for_each(|answer| mpi.send(0, &answer));
    }
}

/// # Safety
///
/// The order that came with the share has been carried out.
unsafe fn work(order: &Order, Share { stripes, float_state, mut task }: Share<Task>) -> Option<Vec<u8>> {
    let pieces = stripes.last().map_or(0, |last| last.end.max(0) as usize);
    let mut partials = alloc::vec![0; pieces * task.partial_bytes];
    task.set_partials(partials.as_mut_ptr());
    let last_error = LastError::default();
    // SAFETY: the caller's promise, and there is room for the results.
    unsafe {
        let before = Vec::from_iter(order.contested.iter().map(|bytes| mirrors::bytes(bytes).to_vec()));
        let raised = fenv::within(float_state, || {
            task.run(&stripes, &last_error).map(|()| FloatState::current().flags())
        })?;
        let mut answer =
            Vec::from_iter([raised.into(), last_error.bits()].into_iter().flat_map(u64::to_le_bytes));
        stripes.iter().for_each(|stripe| answer.extend_from_slice(task.partials(stripe)));
        for (bytes, before) in order.contested.iter().zip(before) {
            contest::report(&before, mirrors::bytes(bytes), &mut answer);
        }
        Some(answer)
    }
}
