//! Uses what is known of callees: nothing follows a call that never returns, and a call of a `pure` or
//! `const` function matters only for its result.

use asterix_ir::{Exit, Function, Module, Purity, SymbolId, Target};
use rustc_hash::FxHashSet;

use super::library::library_symbols;
use crate::scalar::{dead_code, rewrite_functions};

const NEVER_RETURN: [&str; 10] = [
    "exit",
    "_exit",
    "_Exit",
    "quick_exit",
    "abort",
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "pthread_exit",
    "__assert_fail",
];

pub fn apply_promises(module: &mut Module) -> bool {
    let library = library_symbols(module).filter(|(_, name)| NEVER_RETURN.contains(name));
    let own = module.functions.keys().filter(|&&symbol| module.final_body(symbol).is_some_and(never_returns));
    let dead_ends: FxHashSet<SymbolId> = library.map(|(symbol, _)| symbol).chain(own.copied()).collect();
    let pure: FxHashSet<SymbolId> = module
        .symbols
        .iter()
        .filter(|(_, symbol)| symbol.purity != Purity::Unknown)
        .map(|(id, _)| id)
        .collect();
    rewrite_functions(module, |_, func| {
        let is_pure = |symbol| pure.contains(&symbol) && !dead_ends.contains(&symbol);
        let calls_pure = func.insts_in(func.body).iter().any(|&inst| func.callee(inst).is_some_and(is_pure));
        cut_after_calls(func, &dead_ends) | (calls_pure && dead_code::remove(func, &is_pure))
    })
}

fn never_returns(func: &Function) -> bool {
    func.regions_in(func.body).iter().all(|&region| func[region].exit.target != Target::Return)
}

fn cut_after_calls(func: &mut Function, dead_ends: &FxHashSet<SymbolId>) -> bool {
    let mut changed = false;
    for region in func.regions_in(func.body) {
        let is_dead_end = |&inst: &_| func.callee(inst).is_some_and(|callee| dead_ends.contains(&callee));
        if let Some(position) = func[region].insts.iter().position(is_dead_end) {
            let region = &mut func[region];
            changed |= position + 1 < region.insts.len() || region.exit.target != Target::Unreachable;
            region.insts.truncate(position + 1);
            region.exit = Exit::unreachable();
        }
    }
    changed
}
