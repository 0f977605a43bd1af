//! Calls as tasks: recursions that fork (`recursion`), and loops and calls that run side by side (`siblings`).

mod calls;
mod direct;
mod extents;
mod fork;
mod group;
mod recursion;
mod siblings;
mod tally;
#[cfg(test)]
mod tests;
mod unloop;
mod words;

use std::collections::BTreeSet;

use asterix_analysis::memory::Memory;
use asterix_ir::{Module, SymbolId};
use asterix_oracle::Prices;
use rayon::prelude::*;

use crate::plan::{Findings, Place};
use crate::{Parallel, TaskReport, Verdict};
use calls::Calls;
pub(crate) use direct::make_calls_direct;

pub(crate) fn make_tasks(module: &mut Module, memory: &Memory, parallel: Parallel) -> Findings {
    let (calls, mut findings) = (Calls::of(module), Findings::default());
    let proofs = recursion::choose(module, memory, &calls, &mut findings);
    let forking: BTreeSet<SymbolId> = proofs.keys().copied().collect();
    let (prices, whole) = (Prices::of(module), &*module);
    // In a recursion, every level would ask the runtime.
    let plain = module.functions.par_iter().filter(|(id, func)| {
        !func.returns_twice && !func.strict_float && !calls.recursive.contains(id) && !forking.contains(id)
    });
    let found: Vec<(SymbolId, Vec<siblings::Fork>)> = plain
        .map(|(&id, func)| {
            let finder =
                siblings::Finder { module: whole, memory, prices: &prices, forking: &forking, parallel, id };
            (id, finder.region(func.body))
        })
        .collect();
    for (id, forks) in found.into_iter().filter(|(_, forks)| !forks.is_empty()) {
        findings.tasks.extend(forks.iter().map(|fork| report(module, id, fork)));
        let Some(func) = module.functions.get_mut(&id) else { continue };
        forks.iter().for_each(|fork| fork.apply(func));
        crate::scalar::clean(func);
        findings.changed = true;
    }
    for (&id, proof) in &proofs {
        recursion::apply(module, id, proof, parallel);
        findings.changed = true;
    }
    findings
}

fn report(module: &Module, id: SymbolId, fork: &siblings::Fork) -> TaskReport {
    let place = Place { module, home: fork.spans[0] };
    let starts: Vec<String> = fork.spans.iter().map(|&span| place.words(span)).collect();
    TaskReport {
        span: fork.spans[0],
        function: module.symbols[id].source_name().to_owned(),
        verdict: Verdict::Parallel,
        reason: format!(
            "{} independent loops or calls run side by side, from {}",
            starts.len(),
            starts.join(" and ")
        ),
    }
}
