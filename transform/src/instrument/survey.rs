//! What the recorder cannot see of a loop: the recurrences in its registers, and whether it is a matrix product.

use std::collections::BTreeMap;

use asterix_analysis::loops::classify_each;
use asterix_analysis::memory::Memory;
use asterix_ir::{BinOp, Function, InstId, LoopId, Module, Op, Span, Target, Value};
use asterix_profile::program::Site;

use super::position;
use crate::{Backend, Options, Parallel, counted, memory, restructure, scalar};

#[derive(Clone, Default)]
pub(super) struct Finding {
    /// Each with the one place that changes it, if it may also stay as it is.
    pub recurrences: Vec<(Site, Option<Span>)>,
    pub twins: u32,
    pub is_product: bool,
}

pub(super) type Findings = BTreeMap<LoopId, Finding>;

/// Works on a copy, in which counters have become formulas.
pub(super) fn survey(module: &Module) -> Findings {
    let (mut copy, mut findings) = (module.clone(), Findings::new());
    for (id, twins) in module.twins_of_loops() {
        findings.entry(id).or_default().twins = twins;
    }
    scalar::canonicalize(&mut copy);
    let (facts, mut multiplies) = (Memory::analyse(&copy), false);
    for (&id, func) in copy.functions.iter_mut().filter(|(_, func)| !func.returns_twice) {
        for pass in [memory::forward, memory::hoist_integers, counted::count] {
            pass(func, &facts.view(id));
            scalar::clean(func);
        }
        for inst in func.insts_in(func.body) {
            multiplies |= matches!(func[inst].op, Op::Binary(BinOp::FMul, _));
            if let Some(source) = func[inst].op.loop_tag().and_then(|tag| tag.source) {
                let known = &mut findings.entry(source).or_default().recurrences;
                known.extend(recurrences(func, inst));
                known.sort();
                known.dedup();
            }
        }
    }
    if multiplies {
        let (facts, options) =
            (Memory::analyse(&copy), Options { parallel: Parallel::Never, ..Options::default() });
        let outcome = restructure::restructure(&mut copy, &facts, &options, Backend::Cranelift, false);
        outcome
            .restructurings
            .iter()
            .flat_map(|change| &change.products)
            .for_each(|&id| findings.entry(id).or_default().is_product = true);
    }
    findings
}

fn recurrences(func: &Function, looping: InstId) -> Vec<(Site, Option<Span>)> {
    let body = &func[func[looping].regions[0]];
    let positions: Vec<usize> = match func[looping].op {
        _ if body.exit.target != Target::Yield => Vec::new(),
        Op::For { .. } => {
            classify_each(func, looping).into_iter().filter_map(|class| Some(class.err()?.position)).collect()
        }
        _ => (0..body.params.len()).filter(|&at| !is_counter(func, looping, at)).collect(),
    };
    let site = |at: usize| {
        let (param, next) = (body.params[body.params.len() - body.exit.args.len() + at], body.exit.args[at]);
        let changed = change(func, param, next);
        let span = func
            .producer(changed.unwrap_or(next))
            .map(|inst| inst.span)
            .filter(|span| span.is_known())
            .unwrap_or(func[looping].span);
        let text =
            func.variable(param).or(func.variable(next)).map_or(String::new(), |name| name.to_string());
        (
            Site { position: position(span), text, is_opaque: false },
            changed.and_then(|value| Some(func.producer(value)?.span)),
        )
    };
    positions.into_iter().map(site).collect()
}

/// What the next value is whenever it is not the old one, if it is a choice between the two.
fn change(func: &Function, old: Value, next: Value) -> Option<Value> {
    let choice = func.producer(next)?;
    let arms = match choice.op {
        Op::Select => [choice.args[1], choice.args[2]],
        Op::If => {
            let at = choice.results.iter().position(|&result| result == next)?;
            let arm = |arm: usize| {
                Some(&func[choice.regions[arm]].exit).filter(|exit| exit.target == Target::Yield)
            };
            [arm(0)?.args[at], arm(1)?.args[at]]
        }
        _ => return None,
    };
    let new = arms[1 - arms.iter().position(|&arm| arm == old)?];
    change(func, old, new).or(Some(new))
}

/// Whether a value of an uncounted loop only ever moves by a constant.
fn is_counter(func: &Function, looping: InstId, at: usize) -> bool {
    let body = &func[func[looping].regions[0]];
    func.producer(body.exit.args[at]).is_some_and(|step| {
        matches!(step.op, Op::Binary(BinOp::Add | BinOp::Sub, _) | Op::Offset { .. } | Op::Index { .. })
            && step.args[0] == body.params[at]
            && step.args[1..].iter().all(|&arg| func.is_constant(arg))
    })
}
