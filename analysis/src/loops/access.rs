//! The memory that the iterations of a loop share.

use asterix_ir::{Def, Function, InstId, Op, Type, Value};

use super::allocation::{Allocations, Fresh};
use super::domain::{Domain, Extent};
use super::independence::Obstacle;
use super::poly::Poly;
use super::scope::{Reading, Scope};
use crate::memory::{MemoryView, ObjectSet};

#[derive(Clone, Debug)]
pub struct Access {
    pub inst: InstId,
    pub writes: bool,
    pub objects: ObjectSet,
    /// `None` for a call, which may touch any part of the objects.
    pub bytes: Option<Bytes>,
}

/// The bytes from `start` up to `end`.
#[derive(Clone, Debug)]
pub struct Bytes {
    /// The pointer from which the address is computed.
    pub base: Value,
    pub start: Poly,
    pub end: Poly,
    pub domain: Domain,
    /// The accesses that it stands for, with their own starts.
    pub parts: Vec<(InstId, Poly)>,
}

impl Bytes {
    pub(crate) fn of(scope: &Scope, inst: InstId, address: Value, size: &Poly) -> Bytes {
        let start = scope.read(address, Reading::Modular);
        let end = &start + size;
        let domain = Domain::at(scope, inst, &[&end]);
        Bytes { base: base_of(scope.func, address), parts: vec![(inst, start.clone())], start, end, domain }
    }

    /// Over the whole loop.
    pub fn extent(&self, scope: &Scope) -> Option<Extent> {
        self.domain.extent(scope, &self.start, &self.end)
    }
}

/// Lists the accesses of a loop, but for those to what its own body declares or allocates.
pub fn shared_accesses(scope: &Scope, memory: &MemoryView) -> Result<Vec<Access>, Obstacle> {
    accesses_beyond(scope, memory, &Fresh::default())
}

/// As [`shared_accesses`], also leaving out what goes to fresh memory.
pub(crate) fn accesses_beyond(
    scope: &Scope,
    memory: &MemoryView,
    fresh: &Fresh,
) -> Result<Vec<Access>, Obstacle> {
    let func = scope.func;
    let insts = func.insts_in(scope.body());
    let is_local = |inst: InstId| matches!(func[inst].op, Op::Local { .. } | Op::DynamicLocal { .. });
    let locals: Vec<Value> =
        insts.iter().filter(|&&inst| is_local(inst)).map(|&inst| func.result(inst)).collect();
    let Allocations { objects: mut private, harmless } = Allocations::of(scope, memory, &insts);
    private.union_with(&memory.confined(func, &locals));
    let mut accesses = Vec::new();
    for inst in insts {
        if matches!(func[inst].op, Op::Alloca | Op::VaStart | Op::VaArg | Op::VaRecord(_)) {
            return Err(Obstacle::UsesFrame(inst));
        }
        if func[inst].op.is_pure() || harmless.contains(&inst) || fresh.harmless.contains(&inst) {
            continue;
        }
        let mut effects = memory.effects(func, inst);
        if fresh.calls.contains(&inst) {
            (effects.barrier, effects.writes) = (None, ObjectSet::default());
        }
        if let Some(barrier) = effects.barrier {
            return Err(Obstacle::Barrier(inst, barrier));
        }
        if matches!(func[inst].op, Op::Call(_)) {
            for (objects, writes) in [(effects.writes, true), (effects.reads, false)] {
                accesses.push(Access { inst, writes, objects: objects.without(&private), bytes: None });
            }
        }
        for (address, size, writes) in operands(scope, inst) {
            let base = base_of(func, address);
            if !locals.contains(&base) && !fresh.pointers.contains(&base) {
                let objects = memory.objects(func, address).without(&private);
                accesses.push(Access {
                    inst,
                    writes,
                    objects,
                    bytes: Some(Bytes::of(scope, inst, address, &size)),
                });
            }
        }
    }
    accesses.retain(|access| !access.objects.is_empty());
    Ok(accesses)
}

/// The address, size and direction of each access that the instruction itself makes.
pub(crate) fn operands(scope: &Scope, inst: InstId) -> Vec<(Value, Poly, bool)> {
    let (func, args) = (scope.func, &scope.func[inst].args);
    let size_of = |value: Value| Poly::from(i128::from(func.ty(value).size()));
    let length = || scope.read(args[2], Reading::Modular);
    match func[inst].op {
        Op::Load(_) => vec![(args[0], size_of(func.result(inst)), false)],
        Op::Store(_) => vec![(args[0], size_of(args[1]), true)],
        Op::Fill => vec![(args[0], length(), true)],
        Op::Copy => vec![(args[0], length(), true), (args[1], length(), false)],
        _ => Vec::new(),
    }
}

/// What an address is displaced from. Another pointer in its polynomial may be of another object, as in
/// `to + (end - from)`, so a new address must be built on this one.
pub fn base_of(func: &Function, mut address: Value) -> Value {
    while let Def::Result(inst) = func.def(address)
        && matches!(func[inst].op, Op::Index { .. } | Op::Offset { .. })
    {
        address = func[inst].args[0];
    }
    debug_assert_eq!(func.ty(address), Type::PTR);
    address
}

/// Joins accesses of one kind that touch or overlap at constant distances, such as the row of a stencil.
pub(crate) fn coalesce(accesses: Vec<Access>) -> Vec<Access> {
    let mut joined: Vec<Access> = Vec::new();
    for access in accesses {
        if !joined.iter_mut().any(|earlier| absorb(earlier, &access).is_some()) {
            joined.push(access);
        }
    }
    joined
}

fn absorb(into: &mut Access, other: &Access) -> Option<()> {
    let (a, b) = (into.bytes.as_mut()?, other.bytes.as_ref()?);
    if into.writes != other.writes || a.base != b.base {
        return None;
    }
    let gap = |from: &Poly, to: &Poly| (to - from).as_constant();
    let (starts, ends) = (gap(&a.start, &b.start)?, gap(&a.end, &b.end)?);

    let repeats = starts == 0 && ends == 0;
    if !(repeats || !into.writes && gap(&a.start, &b.end)? >= 0 && gap(&b.start, &a.end)? >= 0)
        || a.domain != b.domain
    {
        return None;
    }
    a.start = &a.start + starts.min(0);
    a.end = &a.end + ends.max(0);
    a.parts.extend(b.parts.iter().cloned());
    into.objects.union_with(&other.objects);
    Some(())
}
