//! Guesses what pointers point to from how they are used, so that most accesses read `a[i]`.
//!
//! A wrong guess costs a cast, and never changes the meaning.

use asterix_ir::{Def, Function, Op, Scalar, Type, Value};
use rustc_hash::FxHashMap;

/// For each pointer through which something is accessed, the type of the first such access.
pub fn elements(func: &Function) -> FxHashMap<Value, Scalar> {
    let (mut found, mut sources) = (FxHashMap::default(), FxHashMap::<Value, Value>::default());
    let mut accesses = Vec::new();
    func.walk(func.body, &mut |id| {
        let inst = &func[id];
        match inst.op {
            Op::Load(_) => accesses.push((inst.args[0], func.ty(inst.results[0]).scalar)),
            Op::Store(_) => accesses.push((inst.args[0], func.ty(inst.args[1]).scalar)),
            Op::Index { .. } | Op::Offset { .. } => drop(sources.insert(inst.results[0], inst.args[0])),
            Op::Loop(_) | Op::For { .. } => {
                let carried = func[inst.regions[0]].params.iter().rev().zip(inst.args.iter().rev());
                sources.extend(carried.filter(|(param, _)| func.ty(**param) == Type::PTR));
            }
            _ => {}
        }
    });
    for (address, scalar) in accesses {
        for pointer in std::iter::successors(Some(address), |pointer| sources.get(pointer).copied()) {
            if found.contains_key(&pointer) || matches!(func.def(pointer), Def::Const(_)) {
                break;
            }
            found.insert(pointer, scalar);
        }
    }
    found
}
