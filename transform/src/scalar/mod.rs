//! Clean-ups that need no knowledge of memory: SSA, inlining, constants, value numbering, dead code.
//!
//! Passes over one function say whether they changed it. None of them may see a function that returns
//! twice, so the entry points here skip those.

mod calls;
mod contract;
mod dead_code;
mod flow;
mod globals;
mod joins;
mod promote;
mod simplify;
mod structure;
#[cfg(test)]
mod tests;
mod unused;

use asterix_ir::{Function, Module, SymbolId};
use rayon::prelude::*;

pub use calls::{library_symbols, loop_last_calls, lower_library_calls, owns_memory};
pub use contract::contract;
pub use promote::promote;
pub use unused::remove_unused;

/// Bounds the rounds of [`clean`] and of [`tidy`]. Stopping early only leaves code less simple.
const MAX_ROUNDS: usize = 10;

/// Each round of inlining can turn one more level of indirect calls into direct ones.
const MAX_INLINING_ROUNDS: usize = 8;

/// Takes a program from the front end to SSA form, with calls inlined and constants propagated.
pub fn canonicalize(module: &mut Module) {
    remove_unused(module);
    lower_library_calls(module);
    promote_all(module);
    inline(module);
}

/// Turns the variables of all functions into values.
pub fn promote_all(module: &mut Module) {
    for_each_function(module, |_, func| {
        tidy(func);
        true
    });
}

/// Turns all that it can into values, small records that are passed too, but inlines nothing.
pub fn separate_variables(module: &mut Module) {
    remove_unused(module);
    lower_library_calls(module);
    promote_all(module);
    calls::unpack_records(module);
}

/// Inlines calls, and carries constants between functions and out of data, for as long as each gives the
/// other more to do. Bodies that serve only for inlining are gone afterwards.
pub fn inline(module: &mut Module) {
    let mut budget = calls::Budget::new(module);
    for _ in 0..MAX_INLINING_ROUNDS {
        let mut changed = globals::fold_constant_data(module);
        changed |= calls::apply_promises(module);
        remove_unused(module);
        changed |= calls::loop_tail_calls(module);
        changed |= calls::propagate_arguments(module);
        changed |= calls::inline_calls(module, &mut budget);
        remove_unused(module);
        if !changed && !calls::unpack_records(module) {
            break;
        }
    }
    unused::remove_inline_only(module);
}

/// Simplifies values and control flow and drops dead code, until nothing changes.
pub fn clean(func: &mut Function) {
    if func.returns_twice {
        return;
    }
    for _ in 0..MAX_ROUNDS {
        let mut changed = joins::remove_redundant(func);
        changed |= simplify::simplify(func);
        changed |= dead_code::remove(func, &|_| false);
        changed |= structure::restructure(func);
        if !changed {
            break;
        }
    }
}

/// [`promote`] and [`clean`] in turn: a promoted pointer or a folded subscript frees further locals.
pub fn tidy(func: &mut Function) {
    promote(func);
    for _ in 0..MAX_ROUNDS {
        clean(func);
        if !promote(func) {
            break;
        }
    }
}

/// Runs a pass on all functions that may be optimized, at once, and says whether it changed any.
fn for_each_function(module: &mut Module, pass: impl Fn(SymbolId, &mut Function) -> bool + Sync) -> bool {
    let functions = module.functions.par_iter_mut().filter(|(_, func)| !func.returns_twice);
    functions.map(|(&symbol, func)| pass(symbol, func)).reduce(|| false, |a, b| a | b)
}

/// As [`for_each_function`], and tidies the functions that changed.
fn rewrite_functions(module: &mut Module, pass: impl Fn(SymbolId, &mut Function) -> bool + Sync) -> bool {
    for_each_function(module, |symbol, func| {
        let changed = pass(symbol, func);
        if changed {
            tidy(func);
        }
        changed
    })
}
