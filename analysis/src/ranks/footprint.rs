//! The bytes that each iteration of a prune may touch.
//!
//! Most are linear in the index. In a nest, the pointer and the bounds may be anything that can be worked out from the
//! index without running the iteration, such as a row's pointer or a neighbour that wraps around.

use asterix_ir::{BinOp, Def, Function, InstId, Module, Op, Order, SymbolId, Type, Value};
use rustc_hash::FxHashSet;

use super::{callees, offsets};
use crate::loops::{Access, Extent, Poly, Scope, coalesce, shared_accesses};
use crate::memory::{Memory, MemoryView, ObjectSet};

pub struct Footprint {
    /// The one loop of the piece.
    pub for_loop: InstId,
    pub touches: Vec<Touch>,
    /// Iterations may differ much in their work.
    pub is_uneven: bool,
}

pub struct Touch {
    pub inst: InstId,
    pub base: Value,
    pub objects: ObjectSet,
    pub writes: bool,
    /// What it writes may be a pointer.
    pub writes_pointers: bool,
    /// The base is the first byte of an object.
    pub is_at_start: bool,
    /// From the base, in one iteration. Without it, any byte of the base's object.
    pub offsets: Option<Extent>,
    /// It has to be worked out for each iteration.
    pub is_inspected: bool,
}

/// Why a prune has no footprint.
#[derive(Clone, Copy, Debug)]
pub enum Unknown {
    /// It is not a loop over its range and no more.
    Form,
    Call(InstId),
    /// The pointer of this access is found only by running the iteration.
    Pointer(InstId),
}

pub fn footprint(
    module: &Module,
    memory: &Memory,
    owner: SymbolId,
    prune: InstId,
) -> Result<Footprint, Unknown> {
    let (func, view) = (&module.functions[&owner], memory.view(owner));
    let piece = &func[func[prune].regions[0]];
    let for_loop = match piece.insts[..] {
        [only]
            if matches!(func[only].op, Op::For { step: 1, .. })
                && func[only].args[..2] == piece.params[..] =>
        {
            only
        }
        _ => return Err(Unknown::Form),
    };
    let scope = Scope::new(func, for_loop);
    let insts = func.insts_in(scope.body());
    let is_range = |value: &Value| piece.params.contains(value);
    if insts.iter().any(|&inst| func[inst].op.is_parallel())
        || func.captures(scope.body()).iter().any(is_range)
    {
        return Err(Unknown::Form);
    }
    let mut accesses = shared_accesses(&scope, &view).map_err(|_| Unknown::Form)?;
    for &call in insts.iter().filter(|&&inst| matches!(func[inst].op, Op::Call(_))) {
        let tables = callees::tables(module, memory, owner, call).ok_or(Unknown::Call(call))?;
        let is_shared =
            |access: &Access| access.inst == call && !access.objects.clone().without(&tables).is_empty();
        if accesses.iter().any(is_shared) {
            return Err(Unknown::Call(call));
        }
    }
    accesses.retain(|access| access.bytes.is_some());

    let index = func[scope.body()].params[0];
    let is_nest = insts.iter().any(|&inst| func[inst].op.loop_tag().is_some());
    let known =
        if is_nest { inspectable(&scope, &view, &insts, &accesses) } else { [index].into_iter().collect() };
    let mut touches = Vec::new();
    for Access { inst, writes, objects, bytes } in coalesce(accesses) {
        let Some(bytes) = bytes else { continue };
        if scope.varies(bytes.base) && !known.contains(&bytes.base) {
            return Err(Unknown::Pointer(inst));
        }
        let is_linear = |poly: &Poly| {
            poly.linear_in(index)
                .is_some_and(|(step, at)| scope.is_invariant(&step) && scope.is_invariant(&at))
        };
        let are_linear = |extent: &Extent| is_linear(&extent.low) && is_linear(&extent.high);
        let offsets =
            offsets(&scope, &bytes, &|value| !known.contains(&value)).filter(|it| is_nest || are_linear(it));
        let may_store_pointer = |&(inst, _): &(InstId, Poly)| match func[inst].op {
            Op::Store(_) => {
                !func.ty(func[inst].args[1]).is_float()
                    && func.ty(func[inst].args[1]).size() >= Type::PTR.size()
            }
            _ => true,
        };
        touches.push(Touch {
            inst,
            base: bytes.base,
            objects,
            writes,
            writes_pointers: writes && bytes.parts.iter().any(may_store_pointer),
            is_at_start: matches!(func.def(bytes.base), Def::Symbol(_))
                || view.points_to_start(func, bytes.base),
            is_inspected: scope.varies(bytes.base)
                || offsets.as_ref().is_some_and(|extent| !are_linear(extent)),
            offsets,
        });
    }
    Ok(Footprint {
        for_loop,
        touches,
        is_uneven: insts.iter().any(|&inst| is_irregular(module, &scope, inst)),
    })
}

/// The varying values that follow from the index, by arithmetic and by loads of what the loop does not write.
fn inspectable(scope: &Scope, view: &MemoryView, insts: &[InstId], accesses: &[Access]) -> FxHashSet<Value> {
    let (func, mut written) = (scope.func, ObjectSet::default());
    accesses.iter().filter(|access| access.writes).for_each(|access| written.union_with(&access.objects));
    let mut known: FxHashSet<Value> = [func[scope.body()].params[0]].into_iter().collect();
    for &inst in insts {
        let is_word = || {
            let ty = func.ty(func.result(inst));
            !ty.is_vector() && ty.size() <= 8 && ty != Type::BOOL
        };
        let can_run_early = match func[inst].op {
            Op::Load(Order::Plain) => {
                is_word() && !view.objects(func, func[inst].args[0]).intersects(&written)
            }
            _ => func.is_pure(inst),
        };
        if can_run_early && func[inst].args.iter().all(|arg| !scope.varies(*arg) || known.contains(arg)) {
            known.extend(func[inst].results.iter().filter(|&&result| scope.varies(result)));
        }
    }
    known
}

fn is_irregular(module: &Module, scope: &Scope, inst: InstId) -> bool {
    let func: &Function = scope.func;
    match func[inst].op {
        Op::For { .. } => {
            let (start, end) = scope.range(inst);
            // The last tile is shorter, and that is all.
            let is_tile = end.values().any(|value| {
                func.producer(value).is_some_and(|it| matches!(it.op, Op::Binary(BinOp::SMin, _)))
            });
            !is_tile && !scope.is_invariant(&(&end - &start))
                || !func.escapes(func[inst].regions[0]).is_empty()
        }
        Op::Loop(_) | Op::Graph => true,
        _ => func.callee(inst).is_some_and(|callee| module.is_defined(callee)),
    }
}
