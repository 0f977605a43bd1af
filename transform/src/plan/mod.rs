//! The plan: for each loop, the form that it takes or the reason that it stays serial.
//!
//! `choose` makes it, [`crate::parallel::apply`] carries out its [`Step`]s, and `verdict` sums up its
//! [`Decision`]s for each loop of the source.

mod choose;
mod findings;
mod promises;
mod reason;
mod suggestion;
#[cfg(test)]
mod tests;
mod verdict;

use std::collections::BTreeMap;

use asterix_analysis::loops::{Condition, Widening};
use asterix_analysis::memory::Memory;
use asterix_ir::{InstId, LoopId, Module, Span, SymbolId};
use asterix_oracle::{Prices, Work};
use rayon::prelude::*;

use crate::parallel::Interleaving;
use crate::{Backend, Parallel};
pub use findings::TaskReport;
pub(crate) use findings::{Findings, Remark, Says};
use reason::{Check, Reason};
pub(crate) use reason::{Place, Site};
pub use verdict::{LoopReport, Verdict};

#[derive(Debug, Default)]
pub struct Plan {
    /// Refers to instructions, and so holds only until it is applied.
    pub(crate) steps: BTreeMap<SymbolId, Steps>,
    decisions: Vec<Decision>,
    pub(crate) restructured: crate::restructure::Outcome,
    pub(crate) findings: Findings,
    /// What only the runtime could have shared.
    pub(crate) forgone: crate::portable::Forgone,
    pub(crate) distribution: Option<crate::Distribution>,
}

#[derive(Debug)]
pub(crate) struct Steps {
    pub parallel: Vec<Step>,
    /// For a copy of the function that uses no threads.
    pub serial: Vec<Step>,
}

/// What to do with one `For`: `if guard { the loop in its new form } else { a copy as it was }`.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub for_loop: InstId,
    pub guard: Condition,
    /// Hold wherever the guard does.
    pub widenings: Vec<Widening>,
    pub sharing: Option<Sharing>,
    pub lanes: Option<u8>,
    /// Floating-point reductions are reassociated. Every copy of such a loop has a step that says so.
    pub in_blocks: Option<Interleaving>,
    /// For the loops within the new form.
    pub inside: Vec<Step>,
    /// For the copy, and the loops within it.
    pub otherwise: Vec<Step>,
}

impl Step {
    /// Reassociates the loop, and does no more.
    fn in_blocks(for_loop: InstId, how: Interleaving, inside: Vec<Step>) -> Step {
        let (guard, widenings, otherwise) = (Condition::all([]), Vec::new(), Vec::new());
        Step {
            for_loop,
            guard,
            widenings,
            sharing: None,
            lanes: None,
            in_blocks: Some(how),
            inside,
            otherwise,
        }
    }
}

/// When a loop that is legal to share between threads is offered to them.
#[derive(Clone, Debug)]
pub(crate) enum Sharing {
    Always,
    IfLarge(Work),
}

/// What became of one copy of a source loop.
#[derive(Clone, Debug)]
struct Decision {
    source: LoopId,
    inlined_at: Vec<Span>,
    form: Form,
    /// The loops of the source that it is in.
    around: Vec<LoopId>,
    /// It takes long enough to be worth a change to the source.
    is_hot: bool,
    lanes: Option<u8>,
    rounding: Rounding,
    /// What is known of it was found when its nest was restructured.
    is_restructured: bool,
    /// What threads or vectors take on trust, in words.
    promises: Vec<String>,
}

/// What the order of rounding has to do with a loop's form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Rounding {
    /// Nothing, or it is one obstacle among several.
    Exact,
    /// It alone keeps the loop in order.
    Obstacle,
    ByHint,
    ByFlag,
    /// The flag allows another order, which would gain nothing.
    Declined,
}

#[derive(Clone, Debug)]
enum Form {
    Parallel { checks: Vec<Check>, reductions: Vec<String> },
    Serial(Reason),
}

pub(crate) fn plan(module: &Module, memory: &Memory, parallel: Parallel, backend: Backend) -> Plan {
    let prices = Prices::of(module);
    let chosen: Vec<_> = module
        .functions
        .par_iter()
        .map(|(&id, func)| (id, choose::choose(module, func, &memory.view(id), &prices, parallel, backend)))
        .collect();
    let mut plan = Plan::default();
    for (id, (steps, decisions)) in chosen {
        plan.steps.insert(id, steps);
        plan.decisions.extend(decisions);
    }
    plan
}
