//! What a call of a recursive function may read and write, as ranges of bytes over its parameters.
//!
//! `survey` finds the objects that the recursion writes, other than each call's own locals and allocations. If there
//! are any, `paths` runs it symbolically under guessed preconditions, with `arithmetic` for values, `invariants` for
//! loops and `sentinels` for scans; `linear` proves the inequalities. `bounds` then finds ranges that hold by
//! induction. Whoever relies on them checks the preconditions at run time, which also rules out wrapping.
//! A recursion over linked nodes has no such ranges, and is left to `tree`.

mod arithmetic;
mod bounds;
mod invariants;
mod linear;
mod paths;
mod relevance;
mod sentinels;
mod survey;
#[cfg(test)]
mod tests;
mod tree;

use asterix_ir::{Function, InstId, Module, SymbolId, Type};

use crate::memory::{Barrier, Effects, Memory, ObjectSet};
pub use linear::{Linear, Unknown};
use paths::{Anchor, Explorer, GivenUp, Path, Symbolic};
use survey::Survey;
pub use tree::Tree;

/// For one function, in rows of elimination.
const FUEL: usize = 2_000_000;
const MAX_INDEX_PARAMS: usize = 6;

/// Holds for every call whose arguments meet the preconditions.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The objects, without the memory that the call makes for itself.
    pub effects: Effects,
    pub preconditions: Vec<Linear>,
    /// All that the call writes, and all that it reads of objects that any call writes.
    pub ranges: Vec<Range>,
    /// If there is one, the ranges are only the call's node: it also touches the nodes below.
    pub tree: Option<Tree>,
}

/// The bytes from the greatest of the starts up to the least of the ends, counted from the base.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    pub base: Base,
    pub starts: Vec<Linear>,
    pub ends: Vec<Linear>,
    pub is_written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Base {
    pub root: Root,
    /// The base is the pointer that is stored this far from the root. The recursion changes neither.
    pub field: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Param(usize),
    Symbol(SymbolId),
}

#[derive(Clone, Copy, Debug)]
pub struct Refusal {
    /// The instruction to blame, and its function.
    pub at: Option<(SymbolId, InstId)>,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug)]
pub enum Cause {
    Barrier(Barrier),
    /// The recursion goes through another function.
    Mutual,
    Unbounded {
        writes: bool,
    },
    /// It writes through a pointer that each call loads for the next.
    Linked,
    /// Every call writes the same place, which may also decide what the others do.
    SharedState {
        is_read: bool,
    },
    TooLarge,
}

/// The function takes scalars only.
pub fn summarize(module: &Module, memory: &Memory, id: SymbolId) -> Result<Summary, Refusal> {
    let mut survey = Survey::of(module, memory, id)?;
    survey.keep_contested();
    if survey.effects.writes.is_empty() {
        return Ok(Summary { effects: survey.effects, ..Summary::default() });
    }
    if let Some(summary) = tree::summarize(&module.functions[&id], id, &survey) {
        return Ok(summary);
    }
    let (func, relevant) = (&module.functions[&id], relevance::relevant(module, &survey, id));
    let (params, is_steady) = (&func[func.body].params, steady_params(func, id));
    let indices = |steady: bool| -> Vec<Unknown> {
        let is_index = |&at: &usize| func.ty(params[at]).is_int() && relevant[&id].contains(&params[at]);
        (0..params.len()).filter(|&at| is_steady[at] == steady).filter(is_index).map(Unknown).collect()
    };
    let (varying, steady) = (indices(false), indices(true));
    if varying.len() + steady.len() > MAX_INDEX_PARAMS {
        return Err(Refusal { at: None, cause: Cause::TooLarge });
    }
    let mut explorer = Explorer {
        module,
        memory,
        survey: &survey,
        relevant: &relevant,
        stack: Vec::new(),
        is_steady: &is_steady,
        seeks_sentinels: false,
        loop_depth: 0,
        unknowns: params.len(),
        fuel: FUEL,
        accesses: Vec::new(),
        calls: Vec::new(),
        hints: Vec::new(),
        scans: Vec::new(),
    };
    // An order between two parameters is asked for only where it is needed, since calls may well break it.
    let lengths = varying.windows(2).map(|pair| &Linear::from(pair[1]) - &pair[0].into());
    let lengths = lengths.chain((varying.len() == 1).then(|| varying[0].into()));
    let orders: Vec<Option<Linear>> =
        std::iter::once(None).chain(lengths.map(|length| Some(&length + -1))).collect();
    let (mut refusal, mut reads_fail) = (Refusal { at: None, cause: Cause::TooLarge }, false);
    for (seeks_sentinels, order) in
        [false, true].into_iter().flat_map(|seeks| orders.iter().map(move |order| (seeks, order)))
    {
        if seeks_sentinels && !reads_fail {
            break;
        }
        explorer.seeks_sentinels = seeks_sentinels;
        let guesses = preconditions(func, &varying, &steady).into_iter().chain(order.clone()).collect();
        match explorer.attempt(id, guesses, [&varying, &steady]) {
            Ok(summary) => return Ok(summary),
            Err(found @ Refusal { cause: Cause::Linked | Cause::SharedState { .. }, .. }) => {
                return Err(found);
            }
            Err(Refusal { cause: Cause::TooLarge, .. }) => {}
            Err(found) => {
                reads_fail |= matches!(found.cause, Cause::Unbounded { writes: false });
                refusal = found;
            }
        }
    }
    Err(refusal)
}

/// Of each parameter, whether all the function's calls of itself pass it on unchanged.
pub fn steady_params(func: &Function, id: SymbolId) -> Vec<bool> {
    let mut calls = func.insts_in(func.body);
    calls.retain(|&inst| func.callee(inst) == Some(id));
    let is_steady = |(at, param)| calls.iter().all(|&call| func[call].args.get(at + 1) == Some(param));
    func[func.body].params.iter().enumerate().map(is_steady).collect()
}

/// Indices are not negative, and so small that their sums and their multiples in bytes fit.
fn preconditions(func: &Function, varying: &[Unknown], steady: &[Unknown]) -> Vec<Linear> {
    let most = |param: Unknown| (1 << (func.ty(func[func.body].params[param.0]).bits() - 2).min(36)) - 4;
    let mut guesses = Vec::new();
    for &param in varying.iter().chain(steady) {
        guesses.extend([param.into(), &-&Linear::from(param) + most(param)]);
    }
    for pair in varying.windows(2) {
        guesses.push(&-&(&Linear::from(pair[0]) + &pair[1].into()) + 2 * most(pair[0]));
    }
    guesses
}

impl Explorer<'_> {
    fn attempt(
        &mut self,
        id: SymbolId,
        guesses: Vec<Linear>,
        indices: [&[Unknown]; 2],
    ) -> Result<Summary, Refusal> {
        let preconditions =
            self.explore(id, guesses).map_err(|GivenUp| Refusal { at: None, cause: Cause::TooLarge })?;
        let mut writes = ObjectSet::default();
        self.accesses
            .iter()
            .filter(|access| access.writes)
            .for_each(|access| writes.union_with(&access.objects));
        self.accesses.retain(|access| access.writes || access.objects.intersects(&writes));
        if let Some(&(id, inst, _)) = self.survey.unseen_reads.iter().find(|read| read.2.intersects(&writes))
        {
            return Err(Refusal { at: Some((id, inst)), cause: Cause::Unbounded { writes: false } });
        }
        self.find_shared_state()?;
        let ranges = bounds::ranges(&self.accesses, &self.calls, indices, &mut self.fuel)?;
        let moves = |form: &Linear| form.terms().iter().any(|term| indices[0].contains(&term.0));
        let is_same_for_all = |range: &&Range| {
            range.is_written
                && self.is_fixed(range.base)
                && !(range.starts.iter().any(moves) && range.ends.iter().any(moves))
        };
        if let Some(range) = ranges.iter().find(is_same_for_all) {
            let culprit = self
                .accesses
                .iter()
                .find(|access| access.writes && access.anchor == Anchor::Shared(range.base));
            return Err(Refusal {
                at: culprit.map(|access| access.at),
                cause: Cause::Unbounded { writes: true },
            });
        }
        let effects = Effects { writes, ..self.survey.effects.clone() };
        Ok(Summary { effects, preconditions, ranges, tree: None })
    }

    /// Runs the function under the guesses that its recursive calls keep, and gives them.
    fn explore(&mut self, id: SymbolId, guesses: Vec<Linear>) -> Result<Vec<Linear>, GivenUp> {
        // Each may be weakened by two: a range that was not empty leads to one from `lo` to `lo - 1`.
        let mut guesses: Vec<(Linear, i128)> = guesses.into_iter().map(|guess| (guess, 2)).collect();
        let func = &self.module.functions[&id];
        loop {
            (self.stack, self.loop_depth, self.accesses, self.calls) = (vec![id], 0, Vec::new(), Vec::new());
            let mut path = Path::default();
            guesses.iter().for_each(|guess| path.facts.add(guess.0.clone()));
            for (position, &param) in func[func.body].params.iter().enumerate() {
                let anchor = Anchor::Shared(Base { root: Root::Param(position), field: None });
                let value = if func.ty(param) == Type::PTR {
                    Symbolic::at(anchor)
                } else {
                    Symbolic::exact(Unknown(position).into())
                };
                path.values.insert(param, value);
            }
            self.region(func.body, vec![path])?;
            let mut changed = false;
            for call in &self.calls {
                guesses.retain_mut(|(guess, slack)| {
                    let passed = guess.substitute(|param| Some(call.args[param.0].form.clone()));
                    let more = (0..=*slack).find(|&more| call.facts.imply(&(&passed + more), &mut self.fuel));
                    changed |= more != Some(0);
                    more.inspect(|&more| (guess.constant, *slack) = (guess.constant + more, *slack - more))
                        .is_some()
                });
            }
            if !changed {
                return Ok(guesses.into_iter().map(|guess| guess.0).collect());
            }
        }
    }

    fn is_fixed(&self, base: Base) -> bool {
        !matches!(base.root, Root::Param(position) if !self.is_steady[position])
    }

    fn find_shared_state(&self) -> Result<(), Refusal> {
        let is_fixed = |access: &&paths::Access| {
            let is_constant = access.bytes.iter().flatten().all(|form| form.as_constant().is_some());
            is_constant
                && access.bytes.is_some()
                && matches!(access.anchor, Anchor::Shared(base) if self.is_fixed(base))
        };
        let decides = |write: &paths::Access| {
            let mut reads = self
                .accesses
                .iter()
                .filter(|read| !read.writes && (read.anchor, &read.bytes) == (write.anchor, &write.bytes));
            reads.any(|read| is_compared(&self.module.functions[&read.at.0], read.at.1))
        };
        let writes = self.accesses.iter().filter(|access| access.writes).filter(is_fixed);
        match writes.map(|write| (write, decides(write))).max_by_key(|found| found.1) {
            Some((write, is_read)) => {
                Err(Refusal { at: Some(write.at), cause: Cause::SharedState { is_read } })
            }
            None => Ok(()),
        }
    }
}

fn is_compared(func: &Function, load: InstId) -> bool {
    let compares = |&inst: &InstId| {
        matches!(func[inst].op, asterix_ir::Op::Compare(_))
            && func[load].results.iter().any(|result| func[inst].args.contains(result))
    };
    func.insts_in(func.body).iter().any(compares)
}
