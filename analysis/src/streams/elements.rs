//! Arrays in which each iteration keeps to its own elements, although the loop as a whole is not independent.

use asterix_ir::{Exit, Function, Op, Span};

use super::touch::{Touch, touches};
use super::{Body, Subject};
use crate::loops::{Condition, independence};
use crate::memory::ObjectSet;

/// Each test copies the function.
const MAX_TESTS: usize = 8;
const MAX_FUNCTION: usize = 60_000;

/// The written objects besides `settled` through which no iteration depends on another, and the guard for that.
pub(super) fn find(
    subject: &Subject,
    body: &Body,
    touched: &[Touch],
    settled: &ObjectSet,
) -> (ObjectSet, Condition) {
    let mut candidates: Vec<ObjectSet> = Vec::new();
    if body.index.is_some() && subject.func.inst_count() <= MAX_FUNCTION {
        for touch in touched.iter().filter(|touch| touch.states.is_empty()) {
            let written = touch.own.writes.clone().without(settled);
            if !written.is_empty()
                && written.clone().without(&written).is_empty()
                && !candidates.contains(&written)
            {
                candidates.push(written);
            }
        }
    }
    let (mut apart, mut guards) = (ObjectSet::default(), Vec::new());
    for objects in candidates.iter().take(MAX_TESTS) {
        if let Ok(proof) = independence(&only(subject, body, objects), &subject.view(), subject.looping) {
            apart.union_with(objects);
            guards.push(proof.guard());
        }
    }
    (apart, Condition::all(guards))
}

/// A copy, only fit for analysis, whose loop neither carries values nor leaves early, and touches only these objects.
/// An empty `Block` stands for whatever else gave a value.
fn only(subject: &Subject, body: &Body, objects: &ObjectSet) -> Function {
    let (func, view, mut copy) = (subject.func, subject.view(), subject.func.clone());
    for inst in body.insts().filter(|&inst| func[inst].regions.is_empty() && !func[inst].op.is_pure()) {
        let is_local = matches!(func[inst].op, Op::Local { .. } | Op::DynamicLocal { .. });
        if !is_local && !touches(&view.effects(func, inst), objects) {
            copy[inst].op = Op::Block;
            copy[inst].args.clear();
        }
    }
    for exit in &body.exits {
        (copy[exit.arm].insts, copy[exit.arm].exit) = (Vec::new(), Exit::unreachable());
    }
    let unknown = copy.add_inst(Op::Block, &[], &[], Span::NONE);
    copy[unknown].results = body.carried[..].into();
    let region = &mut copy[body.region];
    region.insts.insert(0, unknown);
    region.params.truncate(1);
    region.exit.args.clear();
    copy[subject.looping].args.truncate(2);
    copy[subject.looping].results.clear();
    copy
}
