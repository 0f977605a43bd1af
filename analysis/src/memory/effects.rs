//! What one instruction does to memory and to the world.

use asterix_ir::{Function, InstId, Op, Order, Param, Purity, SymbolId, Type, Value};

use super::library::{Callee, Entry, Returns, Role};
use super::objects::{Object, Origin};
use super::{MemoryView, ObjectSet};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    pub reads: ObjectSet,
    /// Freeing counts as writing; setting `errno` does not.
    pub writes: ObjectSet,
    pub sets_errno: bool,
    /// Of several, the gravest.
    pub barrier: Option<Barrier>,
}

/// Why an instruction cannot run on another thread or out of order, whatever it reads and writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    pub kind: BarrierKind,
    /// The function or thread-local variable to blame.
    pub culprit: Option<SymbolId>,
}

/// From the mildest to the gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum BarrierKind {
    Allocates,
    /// A callee uses a thread-local variable, or the address of `errno` is taken or used.
    ThreadLocal,
    LibraryState,
    Volatile,
    /// `exit`, `abort`, `longjmp` or a trap.
    Exits,
    InputOutput,
    /// An atomic operation, or other synchronization.
    Atomic,
    Unknown,
}

impl Effects {
    pub fn union_with(&mut self, other: &Effects) {
        self.reads.union_with(&other.reads);
        self.writes.union_with(&other.writes);
        self.sets_errno |= other.sets_errno;
        if let Some(Barrier { kind, culprit }) = other.barrier {
            self.raise(kind, culprit);
        }
    }

    /// Whether some of these objects may change, `errno` included.
    pub fn may_write(&self, objects: &ObjectSet) -> bool {
        self.writes.intersects(objects) || (self.sets_errno && objects.includes_errno())
    }

    pub(super) fn raise(&mut self, kind: BarrierKind, culprit: Option<SymbolId>) {
        if self.barrier.is_none_or(|barrier| barrier.kind < kind) {
            self.barrier = Some(Barrier { kind, culprit });
        }
    }
}

/// An instruction's effects, in the parts that are known before any function has been summed up.
#[derive(Default)]
pub(super) struct Footprint {
    pub reads: Vec<Value>,
    pub writes: Vec<Value>,
    pub callees: Vec<SymbolId>,
    /// Foreign code, callbacks or other threads may run.
    pub runs_outside: bool,
    /// Foreign code runs that has promised to change nothing.
    pub reads_outside: bool,
    pub may_exit: bool,
    /// What has no address.
    pub rest: Effects,
}

impl MemoryView<'_> {
    /// What the instruction does, with all that it calls, but without the contents of its regions.
    pub fn effects(&self, func: &Function, inst: InstId) -> Effects {
        let footprint = self.footprint(func, inst);
        let mut effects = self.own_effects(func, &footprint);
        for callee in &footprint.callees {
            effects.union_with(&self.memory.summaries[callee]);
            // Under recursion, a frame that is reached through a pointer may be that of a caller.
            if let Some((group, whole)) = self.memory.recursions.get(callee) {
                let own = self.memory.recursions.get(&self.function).map(|(own, _)| own);
                if own == Some(group) || !self.memory.summaries.contains_key(&self.function) {
                    effects.union_with(whole);
                }
            }
        }
        if footprint.runs_outside || footprint.reads_outside {
            effects.reads.union_with(&self.memory.outside);
        }
        if footprint.runs_outside {
            effects.writes.union_with(&self.memory.outside);
        }
        if footprint.may_exit {
            effects.reads.union_with(&self.memory.read_on_exit);
        }
        effects
    }

    pub(crate) fn may_exit(&self, func: &Function, inst: InstId) -> bool {
        let footprint = self.footprint(func, inst);
        footprint.may_exit || footprint.callees.iter().any(|callee| self.memory.exiting.contains(callee))
    }

    /// Whether this calls a function of the C library whose effects are known.
    pub fn is_library_call(&self, func: &Function, inst: InstId) -> bool {
        self.entry(func, inst).is_some()
    }

    /// Whether this calls `malloc`, or another function that only gives blank memory.
    pub fn is_allocation(&self, func: &Function, inst: InstId) -> bool {
        let is_blank = |entry: Entry| matches!(entry.returns, Returns::Blank(_)) && entry.barrier.is_some();
        self.entry(func, inst).is_some_and(is_blank) && func[inst].results.len() == 1
    }

    fn entry(&self, func: &Function, inst: InstId) -> Option<Entry> {
        match self.memory.library.callee(Origin::Function(func.callee(inst)?)) {
            Callee::Library(_, entry) => Some(entry),
            _ => None,
        }
    }

    /// Whether this calls unknown code, or prints with a format that may hold a `%m`.
    pub fn may_read_errno_unseen(&self, func: &Function, inst: InstId) -> bool {
        let Effects { reads, barrier, .. } = self.footprint(func, inst).rest;
        reads.lists(Object::ERRNO) || barrier.is_some_and(|barrier| barrier.kind == BarrierKind::Unknown)
    }

    /// The attribute from which the effects of a function are taken, for want of its code.
    pub fn promise(&self, function: SymbolId) -> Purity {
        self.memory.library.promise(function)
    }

    pub(super) fn own_effects(&self, func: &Function, footprint: &Footprint) -> Effects {
        let mut effects = footprint.rest.clone();
        for (addresses, is_write) in [(&footprint.reads, false), (&footprint.writes, true)] {
            for &address in addresses {
                let objects = self.objects(func, address);
                if objects.lists(Object::ERRNO) {
                    effects.raise(BarrierKind::ThreadLocal, None);
                }
                if is_write { &mut effects.writes } else { &mut effects.reads }.union_with(&objects);
            }
        }
        effects
    }

    pub(super) fn footprint(&self, func: &Function, id: InstId) -> Footprint {
        let inst = &func[id];
        let mut footprint = Footprint::default();
        let (reads, writes): (&[usize], &[usize]) = match inst.op {
            Op::Load(_) => (&[0], &[]),
            Op::Store(_) | Op::Fill | Op::VaStart => (&[], &[0]),
            Op::Copy => (&[1], &[0]),
            Op::AtomicUpdate(_) | Op::CompareSwap | Op::VaArg => (&[0], &[0]),
            Op::VaRecord(_) => (&[0], &[0, 1]),
            _ => (&[], &[]),
        };
        footprint.reads.extend(reads.iter().map(|&position| inst.args[position]));
        footprint.writes.extend(writes.iter().map(|&position| inst.args[position]));
        match &inst.op {
            Op::Load(Order::Volatile) | Op::Store(Order::Volatile) => {
                footprint.stop(BarrierKind::Volatile, None)
            }
            Op::Load(Order::Atomic)
            | Op::Store(Order::Atomic)
            | Op::AtomicUpdate(_)
            | Op::CompareSwap
            | Op::Fence => {
                footprint.stop(BarrierKind::Atomic, None);
            }
            Op::Trap => footprint.stop(BarrierKind::Exits, None),
            Op::SetErrno { .. } => footprint.rest.sets_errno = true,
            Op::Call(signature) => {
                for (&arg, param) in inst.args[1..].iter().zip(&signature.params) {
                    match param {
                        Param::Record(_) => footprint.reads.push(arg),
                        Param::Result(_) => footprint.writes.push(arg),
                        Param::Value(_) => {}
                    }
                }
                for callee in self.callees(func, inst.args[0], &mut footprint) {
                    match callee {
                        Callee::Library(symbol, entry) => {
                            self.library_call(func, id, symbol, entry, &mut footprint)
                        }
                        Callee::Unknown(Some(symbol)) if self.promise(symbol) == Purity::Pure => {
                            footprint.reads_outside = true
                        }
                        _ => footprint.call(callee),
                    }
                }
            }
            _ => {}
        }
        footprint
    }

    fn library_call(
        &self,
        func: &Function,
        call: InstId,
        symbol: SymbolId,
        entry: Entry,
        into: &mut Footprint,
    ) {
        into.rest.sets_errno |= entry.sets_errno;
        if let Some(kind) = entry.barrier {
            into.stop(kind, Some(symbol));
        }
        if entry.is_fence {
            (into.rest.reads, into.rest.writes) = (ObjectSet::anything(), ObjectSet::anything());
        }
        let mut touches_library_memory = entry.barrier == Some(BarrierKind::LibraryState);
        for (&arg, role) in func[call].args[1..].iter().zip(self.memory.library.roles(entry, func, call)) {
            match role {
                Role::Ignored | Role::Number => {}
                Role::Read(_) => into.reads.push(arg),
                Role::Written(_) | Role::End | Role::Allocated => into.writes.push(arg),
                Role::Updated | Role::Freed | Role::Unknown => {
                    if func.ty(arg) == Type::PTR {
                        into.reads.push(arg);
                        into.writes.push(arg);
                    }
                    // The format may hold a `%m`.
                    if role == Role::Unknown {
                        into.rest.reads.union_with(&ObjectSet::of([Object::ERRNO], &self.memory.objects));
                        into.stop(BarrierKind::ThreadLocal, Some(symbol));
                    }
                }
                Role::Kept => touches_library_memory = true,
                Role::Comparator => {
                    self.callees(func, arg, into).into_iter().for_each(|callee| into.call(callee))
                }
            }
        }
        if touches_library_memory {
            let world = ObjectSet::of([Object::WORLD], &self.memory.objects);
            into.rest.reads.union_with(&world);
            into.rest.writes.union_with(&world);
        }
    }

    fn callees(&self, func: &Function, pointer: Value, into: &mut Footprint) -> Vec<Callee> {
        let Some((pointees, _)) = self.pointees(func, pointer).filter(|(known, _)| !known.places.is_empty())
        else {
            // The callee may be any of the module's own functions.
            (into.rest.reads, into.rest.writes) = (ObjectSet::anything(), ObjectSet::anything());
            return vec![Callee::Unknown(None)];
        };
        let origins = pointees.places.iter().map(|place| self.memory.objects[place.object].origin);
        origins.map(|origin| self.memory.library.callee(origin)).collect()
    }
}

impl Footprint {
    fn call(&mut self, callee: Callee) {
        match callee {
            Callee::Defined(symbol) => self.callees.push(symbol),
            Callee::Library(symbol, _) => self.stop(BarrierKind::Unknown, Some(symbol)),
            Callee::Unknown(symbol) => self.stop(BarrierKind::Unknown, symbol),
        }
    }

    fn stop(&mut self, kind: BarrierKind, culprit: Option<SymbolId>) {
        use BarrierKind::{Atomic, Exits, InputOutput, Unknown};
        self.rest.raise(kind, culprit);
        // A stream may have a buffer or callbacks of the program's, or another thread at its far end.
        self.runs_outside |= matches!(kind, InputOutput | Atomic | Unknown);
        self.may_exit |= matches!(kind, Exits | Unknown);
        self.rest.sets_errno |= kind == Unknown;
    }
}
