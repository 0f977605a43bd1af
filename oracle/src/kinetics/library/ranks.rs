//! The entries of a distributed program. Every offer is taken, and the first few runs of each loop are recorded.

use std::ops::Range;

use asterix_exchange::calls::{ANYWHERE, UNEVEN, WRITES};
use asterix_exchange::{Bytes, Classes, Footprint, Line, Product};
use rustc_hash::FxHashMap;

use super::Call;
use crate::kinetics::{NodeId, Simulator};

const RUNS_PER_LOOP: u32 = 8;
const MAX_EVENTS: usize = 100_000;
/// A description is not sampled within this many steps.
const DESCRIBING_STEPS: i64 = 400_000;

/// What rank 0 would hear, in order.
#[derive(Clone, Debug)]
pub(crate) enum Event {
    Allocated { bytes: Bytes, classes: Classes, is_blank: bool },
    Released(u64),
    Need { bytes: Bytes, writes: bool },
    NeedAll { read: Classes, written: Classes },
    Run(Run),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Run {
    pub number: usize,
    /// Of the prune or the product.
    pub node: NodeId,
    pub iterations: Range<i64>,
    /// `None` if the runtime would not know it.
    pub footprint: Option<Footprint>,
    pub classes: Classes,
    pub is_uneven: bool,
}

#[derive(Default)]
pub(crate) struct Recording {
    pub events: Vec<Event>,
    counts: FxHashMap<usize, u32>,
    /// The run that is being described, and the steps before its offer.
    offered: Option<(Run, i64)>,
}

impl Recording {
    fn add(&mut self, event: Event) {
        if self.events.len() < MAX_EVENTS {
            self.events.push(event);
        }
    }

    fn wants(&mut self, number: usize) -> bool {
        let count = self.counts.entry(number).or_default();
        *count = count.saturating_add(1);
        *count <= RUNS_PER_LOOP
    }

    /// The limit for a loop that may be part of a description.
    pub fn limit(&self, usual: i64) -> i64 {
        self.offered.as_ref().map_or(usual, |(_, steps)| usual.max(steps + DESCRIBING_STEPS))
    }
}

impl Simulator<'_> {
    pub(super) fn ranks(&mut self, entry: &str, call: &Call, site: usize) -> Option<u64> {
        let [first, second, third, fourth, fifth, sixth] = std::array::from_fn(|at| call.arg(at));
        let recording = &mut self.recording;
        match entry {
            "at" => return Some(first),
            "peek" => return Some(self.memory.read(first, second).bits),
            "allocated" => recording.add(Event::Allocated {
                bytes: first..first.saturating_add(second.min(self.memory.room(first))),
                classes: third,
                is_blank: fourth != 0,
            }),
            "released" => recording.add(Event::Released(first)),
            "need" if fifth & ANYWHERE != 0 => recording
                .add(Event::NeedAll { read: fourth, written: if fifth & WRITES != 0 { fourth } else { 0 } }),
            "need" => {
                let [start, end] = [second, third].map(|offset| first.saturating_add_signed(offset as i64));
                recording.add(Event::Need { bytes: start..end, writes: fifth & WRITES != 0 })
            }
            "need_all" => recording.add(Event::NeedAll { read: first, written: second }),
            "offer" => {
                let (number, footprint, is_uneven) =
                    (first as usize, Some(Footprint::default()), sixth & UNEVEN != 0);
                let run = Run { number, footprint, classes: fifth, is_uneven, ..Run::default() };
                recording.offered = recording.wants(number).then_some((run, self.steps));
                return Some(1);
            }
            "touch" => {
                let line = |at: usize| Line { at: call.arg(at) as i64, step: call.arg(at + 1) as i64 };
                if let Some((Run { footprint: Some(footprint), .. }, _)) = &mut recording.offered {
                    footprint.report(first, second, third as i64..fourth as i64, [line(4), line(6)]);
                }
            }
            "spread_product" => return Some(self.spread_product(call, site).into()),
            _ => return None,
        }
        Some(0)
    }

    /// At the start of a prune, which is the one that was offered if any was.
    pub(in crate::kinetics) fn record_run(&mut self, iterations: Range<i64>) {
        if let Some((run, steps)) = self.recording.offered.take() {
            self.recording.add(Event::Run(Run { node: self.ledger.current, iterations, ..run }));
            self.steps = steps;
        }
    }

    fn spread_product(&mut self, call: &Call, site: usize) -> bool {
        let Some(node) = self.product(call, site) else { return false };
        let number = call.arg(4) as usize;
        if self.recording.wants(number) {
            let word = |address: u64| self.memory.read(address, 8).bits;
            let product = Product::from_words(|at| word(call.arg(0).wrapping_add(8 * at as u64)) as i64);
            let (iterations, is_uneven) = (product.range(product.shared_index()), product.is_uneven());
            let footprint = product.footprint([1, 2, 3].map(|at| call.arg(at)), word);
            self.recording.add(Event::Run(Run {
                number,
                node,
                iterations,
                footprint,
                classes: call.arg(6),
                is_uneven,
            }));
        }
        true
    }
}
