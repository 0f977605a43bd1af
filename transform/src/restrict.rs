//! Marks as `restrict` the pointer parameters that points-to analysis has found to be so, for a C compiler.
//!
//! Such a compiler heeds `restrict` on parameters only. So where pieces will be outlined, each first becomes a call
//! of a function that takes its captures.

use asterix_analysis::memory::{Address, BarrierKind, Effects, Memory, MemoryView};
use asterix_ir::{
    Builder, Copier, Def, Exit, Function, Inlining, InstId, Linkage, Module, Op, Order, Param, Signature,
    Symbol, SymbolId, SymbolKind, Target, Type, Value,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Backend;
use crate::parallel::{captures, is_fork, repeat_splats, splice};

pub(crate) fn restrict(module: &mut Module, backend: Backend) {
    if backend != Backend::OpenMp {
        for id in module.functions.keys().copied().collect::<Vec<_>>() {
            let Some(mut func) = module.functions.remove(&id) else { continue };
            for inst in func
                .insts_in(func.body)
                .into_iter()
                .filter(|&inst| is_innermost(&func, inst))
                .collect::<Vec<_>>()
            {
                extract_piece(module, id, &mut func, inst);
            }
            module.functions.insert(id, func);
        }
    }
    let memory = Memory::analyse(module);
    module.functions.par_iter_mut().for_each(|(&id, func)| mark(func, &memory.view(id)));
}

/// A fork passes its handle to the calls in its piece, and so must keep them.
fn is_innermost(func: &Function, inst: InstId) -> bool {
    let nests = || func.insts_in(func[inst].regions[0]).iter().any(|&inner| func[inner].op.is_parallel());
    func[inst].op.is_parallel() && !is_fork(&func[inst].op) && !nests()
}

fn extract_piece(module: &mut Module, owner: SymbolId, func: &mut Function, parallel: InstId) {
    repeat_splats(func, parallel);
    let (piece, span) = (func[parallel].regions[0], func[parallel].span);
    let inputs = [&func[piece].params[..], &captures(module, func, piece)].concat();
    let (params, results) = (func.types(&inputs), func.types(&func[piece].exit.args));
    if !params.contains(&Type::PTR)
        || params.iter().chain(&results).any(|ty| ty.is_vector() || *ty == Type::BOOL)
    {
        return;
    }
    let mut callee = Function::new(Signature::scalars(&params, &results), span);
    (callee.strict_float, callee.inlining) = (func.strict_float, Inlining::Never);
    let (body, own) = (callee.body, callee[callee.body].params.clone());
    own.iter().zip(&inputs).for_each(|(&param, &input)| callee.set_variable(param, func.variable(input)));
    let mut b = Builder::new(&mut callee, span);
    let returned = splice(&mut b, Copier::out_of(func), piece, &inputs, &own);
    let insts = b.finish();
    (callee[body].insts, callee[body].exit) = (insts, Exit::new(Target::Return, &returned));

    let name = format!("{}.piece{}", module.symbols[owner].name, module.symbols.len());
    let symbol = module.symbols.push(Symbol::new(&name, SymbolKind::Function, Linkage::Internal));
    module.functions.insert(symbol, callee);
    let mut b = Builder::new(func, span);
    let yielded = b.call(symbol, &inputs, &results);
    let insts = b.finish();
    (func[piece].insts, func[piece].exit) = (insts, Exit::yields(&yielded));
}

/// A parameter is `restrict` if the loads and stores through it conflict with nothing else that the function does.
fn mark(func: &mut Function, memory: &MemoryView) {
    if func.returns_twice || !func.signature.params.contains(&Param::Value(Type::PTR)) {
        return;
    }
    let mut by_param: FxHashMap<Option<Value>, Effects> = FxHashMap::default();
    for inst in func.insts_in(func.body).into_iter().filter(|&inst| !func[inst].op.is_pure()) {
        let is_access = matches!(func[inst].op, Op::Load(Order::Plain) | Op::Store(Order::Plain));
        let base = is_access.then(|| Address::of(func, func[inst].args[0]).base);
        let param = base.filter(|&base| func.def(base) == Def::Param(func.body));
        by_param.entry(param).or_default().union_with(&memory.effects(func, inst));
    }
    // Other threads and signal handlers use memory behind such barriers.
    if by_param
        .values()
        .any(|effects| effects.barrier.is_some_and(|barrier| barrier.kind > BarrierKind::Allocates))
    {
        return;
    }
    let conflict = |a: &Effects, b: &Effects| {
        a.may_write(&b.reads) || a.may_write(&b.writes) || b.may_write(&a.reads) || b.may_write(&a.writes)
    };
    for (&param, passed) in func[func.body].params.clone().iter().zip(&func.signature.clone().params) {
        let is_apart = by_param.get(&Some(param)).is_some_and(|own| {
            by_param.iter().all(|(other, effects)| *other == Some(param) || !conflict(own, effects))
        });
        if is_apart && matches!(passed, Param::Value(_)) && !func.restricted.contains(&param) {
            func.restricted.push(param);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Backend, scalar, testing};

    fn restricted(source: &str) -> Vec<usize> {
        let mut module = testing::module(source);
        testing::run(
            &mut module,
            &[&scalar::promote_all, &|module| super::restrict(module, Backend::OpenMp)],
        );
        let func = &module.functions[&module.find("f").unwrap()];
        (0..3).filter(|&at| func.restricted.contains(&func[func.body].params[at])).collect()
    }

    #[test]
    fn only_pointers_to_memory_of_their_own_are_marked() {
        let f =
            "static int x[9], y[9], z[9]; static void f(int *a, int *b, int *c) { a[1] = b[2] + c[3]; MORE }";
        let with =
            |more, calls| restricted(&format!("{} int main(void) {{ {calls} }}", f.replace("MORE", more)));
        assert_eq!(with("", "f(x, y, z);"), [0, 1, 2]);
        assert_eq!(with("", "f(x, y, y);"), [0, 1, 2]);
        assert_eq!(with("", "f(x, y, z); f(x, x, z);"), [2]);
        assert_eq!(with("z[0]++;", "f(x, y, z);"), [0, 1]);
    }
}
