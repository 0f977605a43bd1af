//! The protocol of pipelines, under loom.

#[path = "../src/stream/flow.rs"]
mod flow;
mod machine;

use std::sync::Arc;

use flow::{Firing, Flow, Lead};
use loom::cell::Cell;
use machine::os::futex::Patience;
use machine::{board, explore, os};

const NONE: Patience = Patience { spin: 0, yielding: 0 };

/// Each stage appends its number to the digits in the window's place. Loom reports accesses that are not ordered.
struct Pipeline {
    flow: Flow<2>,
    ring: [Cell<u64>; 2],
}

impl Pipeline {
    fn run(&self, Firing { stage, window }: Firing) -> u64 {
        let place = &self.ring[self.flow.place(window)];
        place.set(if stage == 0 { window + 1 } else { place.get() * 10 + stage as u64 });
        place.get()
    }
}

fn check(stages: usize, depth: usize, helpers: usize, preemptions: usize, expected: &'static [u64]) {
    explore(preemptions, move || {
        #[expect(clippy::arc_with_non_send_sync, reason = "loom checks the accesses to the cells")]
        let pipeline = Arc::new(Pipeline { flow: Flow::new(stages, depth), ring: Default::default() });
        let help = |pipeline: Arc<Pipeline>| {
            loom::thread::spawn(move || pipeline.flow.help(NONE, |firing| _ = pipeline.run(firing)))
        };
        let threads = Vec::from_iter((0..helpers).map(|_| help(pipeline.clone())));
        let mut output = Vec::new();
        pipeline.flow.lead(&mut Lead::default(), NONE, |firing| {
            let digits = pipeline.run(firing);
            output.extend((firing.stage == stages - 1).then_some(digits));
            firing.stage == 0 && firing.window + 1 == expected.len() as u64
        });
        assert_eq!(output, expected);
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn the_lead_alone_finishes() {
    check(7, 2, 0, 0, &[1123456, 2123456, 3123456]);
}

#[test]
fn a_full_ring_holds_the_source_back() {
    check(3, 2, 1, 2, &[112, 212, 312]);
    check(3, 1, 1, 2, &[112, 212]);
}

#[test]
fn a_serial_stage_may_lie_between_pure_ones() {
    check(5, 2, 1, 2, &[11234, 21234]);
}

#[test]
fn two_helpers_never_take_the_same_window() {
    check(3, 2, 2, 1, &[112, 212]);
}
