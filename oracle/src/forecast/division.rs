//! How a pipeline, speculation or private copies divide a loop, in terms of the loop as it was written.

use std::collections::{BTreeMap, BTreeSet};

use asterix_ir::{Function, InstId, LoopId, Op, Span};

/// By default, threads share all of the loop.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Division {
    /// Its loops and calls, those of them that stay in order, and the share of the other instructions that does.
    pub parts: BTreeSet<Span>,
    pub ordered: BTreeSet<Span>,
    pub ordered_share: f64,
    /// The share of the work that is done once more, in order, to give each thread its starting values.
    pub replayed: f64,
    /// The cycles that an iteration spends on passing values between its parts.
    pub handover: f64,
    /// The accesses that are checked one by one.
    pub checked: BTreeSet<Span>,
    /// The ordered part runs beside the shared one, and does not take turns with it.
    pub overlaps: bool,
    /// The threads meet after one iteration each.
    pub is_stepwise: bool,
}

impl Division {
    /// The parts of them all, and their checked accesses.
    pub(super) fn spans(all: &BTreeMap<LoopId, Division>) -> [BTreeSet<Span>; 2] {
        let spans = |of: fn(&Division) -> &BTreeSet<_>| all.values().flat_map(of).copied().collect();
        [spans(|division| &division.parts), spans(|division| &division.checked)]
    }

    /// Each part of the body comes with whether it stays in order, its estimated cycles, and all its instructions.
    pub fn of(func: &Function, parts: impl Iterator<Item = (bool, f64, Vec<InstId>)>) -> Division {
        let (mut spans, mut flat) = ([BTreeSet::new(), BTreeSet::new()], [0.0; 2]);
        for (is_ordered, cycles, insts) in parts {
            let is_large =
                |&&inst: &&InstId| matches!(func[inst].op, Op::Call(_)) || func[inst].op.loop_tag().is_some();
            let large: Vec<Span> = insts.iter().filter(is_large).map(|&inst| func[inst].span).collect();
            flat[usize::from(is_ordered)] += if large.is_empty() { cycles } else { 0.0 };
            spans[usize::from(is_ordered)].extend(large);
        }
        let ordered_share = flat[1] / (flat[0] + flat[1]).max(1.0);
        Division {
            parts: &spans[0] | &spans[1],
            ordered: &spans[1] - &spans[0],
            ordered_share,
            ..Division::default()
        }
    }
}
