//! Frees loops for the planner: from side effects that a flag switches off (`quiet`), and then from histograms,
//! index arrays and allocation (`find`, `share`). The original loop stays, for when a check fails.

mod attempt;
mod copies;
mod find;
mod inspect;
mod probe;
mod quiet;
mod share;
#[cfg(test)]
mod tests;
mod words;

use asterix_analysis::loops::may_reassociate;
use asterix_analysis::memory::Memory;
use asterix_ir::{Function, InstId, Iterations, Module, Op};

use crate::Parallel;
use crate::plan::Findings;

pub(crate) fn enable_loops(module: &mut Module, memory: &Memory, parallel: Parallel) -> Findings {
    let mut findings = quiet::version_loops(module, memory, parallel);
    let fresh = findings.changed.then(|| Memory::analyse(module));
    findings.extend(share::share_loops(module, fresh.as_ref().unwrap_or(memory), parallel));
    findings
}

fn may_change(func: &Function) -> bool {
    !func.returns_twice && !func.strict_float
}

/// Whether the loop is the source's own, and open to a new form.
fn is_open(func: &Function, looping: InstId) -> bool {
    func[looping].op.loop_tag().is_some_and(|tag| !tag.hints.serial && tag.iterations == Iterations::Unknown)
}

/// Whether one of these is a loop that may round in another order. A serial build has to round alike, and skips
/// this pass.
fn may_round_freely(func: &Function, insts: impl IntoIterator<Item = InstId>) -> bool {
    let mut loops = insts.into_iter().filter(|&inst| matches!(func[inst].op, Op::For { .. } | Op::Loop(_)));
    loops.any(|inst| {
        may_reassociate(func, inst)
            && func.values_defined_in(func[inst].regions[0]).iter().any(|&value| func.ty(value).is_float())
    })
}
