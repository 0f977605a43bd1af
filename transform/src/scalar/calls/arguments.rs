//! Replaces a parameter by the constant that every call passes for it.

use asterix_ir::{Def, Function, InstId, Module, Param, Substitution, SymbolId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::CallGraph;
use crate::scalar::rewrite_functions;

pub fn propagate_arguments(module: &mut Module) -> bool {
    let graph = CallGraph::new(module);
    let mut constants: FxHashMap<SymbolId, Vec<(usize, Def)>> = FxHashMap::default();
    for (&symbol, func) in &module.functions {
        let Some(calls) = graph.all_calls(symbol) else { continue };
        for (index, param) in func.signature.params.iter().enumerate() {
            if matches!(param, Param::Value(_))
                && let Some(constant) = common_argument(module, symbol, calls, index)
            {
                constants.entry(symbol).or_default().push((index, constant));
            }
        }
    }
    rewrite_functions(module, |symbol, func| constants.get(&symbol).is_some_and(|known| bind(func, known)))
}

/// A recursive call that passes the parameter on agrees with any constant.
fn common_argument(
    module: &Module,
    callee: SymbolId,
    calls: &[(SymbolId, InstId)],
    index: usize,
) -> Option<Def> {
    let mut passed = calls.iter().filter_map(|&(caller, call)| {
        let func = &module.functions[&caller];
        let arg = func[call].args[index + 1];
        (caller != callee || arg != func[func.body].params[index]).then(|| func.def(arg))
    });
    let first = passed.next().filter(|def| matches!(def, Def::Const(_) | Def::Symbol(_)))?;
    passed.all(|def| def == first).then_some(first)
}

fn bind(func: &mut Function, constants: &[(usize, Def)]) -> bool {
    let mut used = FxHashSet::default();
    func.walk_uses(func.body, &mut |value| used.extend([value]));
    let mut replaced = Substitution::default();
    for &(index, constant) in constants {
        let param = func[func.body].params[index];
        match constant {
            Def::Const(bits) if used.contains(&param) => {
                replaced.insert(param, func.constant(func.ty(param), bits))
            }
            Def::Symbol(symbol) if used.contains(&param) => replaced.insert(param, func.symbol(symbol)),
            _ => {}
        }
    }
    replaced.apply(func, func.body);
    !replaced.is_empty()
}
