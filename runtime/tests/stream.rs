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

    fn new(stages: usize, depth: usize) -> Arc<Pipeline> {
        #[expect(clippy::arc_with_non_send_sync, reason = "loom checks the accesses to the cells")]
        Arc::new(Pipeline { flow: Flow::new(stages, depth), ring: Default::default() })
    }

    fn try_pure(&self) {
        if let Some(firing) = self.flow.claim() {
            self.run(firing);
            self.flow.end_pure(firing);
        }
    }
}

/// The counters alone. Helpers come and go at any time, and the lead finishes whatever they have left.
fn check_counters(stages: usize, depth: usize, tries: &'static [usize], expected: &'static [u64]) {
    explore(2, move || {
        let (pipeline, mut lead, mut output) = (Pipeline::new(stages, depth), Lead::default(), Vec::new());
        let help = |&tries: &usize| {
            let pipeline = pipeline.clone();
            loom::thread::spawn(move || (0..tries).for_each(|_| pipeline.try_pure()))
        };
        let helpers = Vec::from_iter(tries.iter().map(help));
        let mut run = |firing: Firing| {
            output.extend(Some(pipeline.run(firing)).filter(|_| firing.stage == stages - 1));
            firing.stage == 0 && firing.window + 1 == expected.len() as u64
        };
        for stage in [0, 0, 2, 0, stages - 1] {
            if let Some(firing) = pipeline.flow.serial(&lead, stage) {
                lead.is_dry |= run(firing);
                pipeline.flow.end_serial(&mut lead, firing);
            }
        }
        pipeline.try_pure();
        helpers.into_iter().for_each(|helper| helper.join().unwrap());
        pipeline.flow.lead(&mut lead, NONE, run);
        assert_eq!(output, expected);
    });
}

#[test]
fn the_lead_alone_finishes() {
    check_counters(7, 2, &[], &[1123456, 2123456, 3123456]);
}

#[test]
fn a_full_ring_holds_the_source_back() {
    check_counters(3, 2, &[2], &[112, 212, 312]);
    check_counters(3, 1, &[2], &[112, 212]);
}

#[test]
fn a_serial_stage_may_lie_between_pure_ones() {
    check_counters(5, 2, &[2], &[11234, 21234]);
}

#[test]
fn two_helpers_never_take_the_same_window() {
    check_counters(3, 2, &[1, 1], &[112, 212]);
}

/// The whole protocol, in which either thread may go to sleep.
#[test]
fn no_wake_up_is_lost() {
    explore(2, || {
        let (pipeline, mut last) = (Pipeline::new(3, 1), 0);
        let shared = pipeline.clone();
        let helper = loom::thread::spawn(move || shared.flow.help(NONE, |firing| _ = shared.run(firing)));
        pipeline.flow.lead(&mut Lead::default(), NONE, |firing| {
            last = pipeline.run(firing);
            true
        });
        assert_eq!(last, 112);
        helper.join().unwrap();
    });
}
