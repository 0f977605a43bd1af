//! The pointers from which an address is computed.

use asterix_ir::{Def, Function, Module, Op, SymbolKind, Value};

use crate::loops::{Flow, Scope, base_of};
use crate::memory::MemoryView;

const MAX_ROOTS: usize = 4;

/// Each is known before the loop, or is a local of its body. `None` if the address may come from elsewhere.
pub(super) fn roots(scope: &Scope, flow: &Flow, address: Value) -> Option<Vec<Value>> {
    let (mut found, mut seen, mut pending) = (Vec::new(), Vec::new(), vec![address]);
    while let Some(value) = pending.pop() {
        let base = base_of(scope.func, value);
        if seen.contains(&base) {
            continue;
        }
        seen.push(base);
        if scope.func.const_bits(base) == Some(0) {
            continue;
        } else if !scope.varies(base) || is_local(scope.func, base) {
            found.push(base);
        } else {
            let inputs = Some(flow.inputs(base)).filter(|inputs| !inputs.is_empty())?;
            pending.extend(inputs.iter().map(|&(_, input)| input));
        }
    }
    found.sort();
    (1..=MAX_ROOTS).contains(&found.len()).then_some(found)
}

pub(super) fn is_local(func: &Function, value: Value) -> bool {
    func.producer(value).is_some_and(|inst| matches!(inst.op, Op::Local { .. } | Op::DynamicLocal { .. }))
}

/// The size of the local or the variable that starts at this address.
pub fn known_size(module: &Module, func: &Function, start: Value) -> Option<u64> {
    match (func.def(start), func.producer(start).map(|inst| &inst.op)) {
        (Def::Symbol(id), _) if module.symbols[id].kind == SymbolKind::Data => {
            let is_final = matches!(
                module.symbols[id].linkage,
                asterix_ir::Linkage::Internal | asterix_ir::Linkage::External
            );
            module.data.get(&id).filter(|_| is_final).map(|data| data.size)
        }
        (_, Some(&Op::Local { size, .. })) => Some(size),
        _ => None,
    }
}

/// The factors of the size of the object that starts here, besides a [`known_size`].
pub(super) fn size_factors(
    module: &Module,
    func: &Function,
    memory: &MemoryView,
    start: Value,
) -> Option<Vec<Value>> {
    if known_size(module, func, start).is_some() {
        return Some(Vec::new());
    }
    let Def::Result(inst) = func.def(start) else { return None };
    let args = &func[inst].args;
    let factors = match func.callee(inst).filter(|_| memory.is_allocation(func, inst)) {
        Some(callee) if ["aligned_alloc", "memalign"].contains(&&*module.symbols[callee].name) => {
            args.get(2..)?
        }
        Some(_) => &args[1..],
        None if matches!(func[inst].op, Op::DynamicLocal { .. } | Op::Alloca) => &args[..],
        None => return None,
    };
    let are_sizes =
        !factors.is_empty() && factors.iter().all(|&factor| func.ty(factor) == asterix_ir::Type::I64);
    are_sizes.then(|| factors.to_vec())
}
