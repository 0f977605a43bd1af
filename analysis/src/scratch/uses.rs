//! What each part of a loop's body does to memory, and where it may leave the loop.

use asterix_ir::{Cmp, Def, Function, InstId, Module, Op, RegionId, SymbolKind, Target, Value};

use super::Length;
use super::calls::Call;
use super::roots::{is_local, roots};
use crate::loops::{Access, Bytes, Domain, Flow, Poly, Reading, Scope, base_of};
use crate::memory::{BarrierKind, Effects, MemoryView, ObjectSet};

const MAX_UNITS: usize = 1000;
const MAX_USES: usize = 800;

pub(super) struct Body<'a> {
    pub module: &'a Module,
    pub memory: &'a MemoryView<'a>,
    pub scope: Scope<'a>,
    pub flow: Flow,
    /// The instructions of the body's own region.
    pub units: Vec<Unit>,
    /// In program order.
    pub uses: Vec<Use>,
    pub dead_ends: Vec<RegionId>,
    pub ways_out: Vec<RegionId>,
}

#[derive(Default)]
pub(super) struct Unit {
    /// The values that it uses, dead ends aside.
    pub operands: Vec<Value>,
    pub effects: Effects,
    /// It has to run on the loop's own thread, in order.
    pub is_ordered: bool,
    pub may_leave: bool,
    /// What may be used after it has left.
    pub seen_on_exit: ObjectSet,
    pub has_loop: bool,
    /// Nothing can keep it from faulting or hanging on wrong values.
    pub is_opaque: bool,
}

pub(super) struct Use {
    pub inst: InstId,
    pub unit: usize,
    /// `None` for memory that a call reaches by itself.
    pub operand: Option<usize>,
    pub length: Length,
    pub reads: bool,
    pub writes: bool,
    pub objects: ObjectSet,
    pub roots: Option<Vec<Value>>,
    /// It is to locals of the body.
    pub is_private: bool,
}

impl<'a> Body<'a> {
    pub fn of(
        module: &'a Module,
        func: &'a Function,
        memory: &'a MemoryView<'a>,
        for_loop: InstId,
    ) -> Option<Self> {
        let region = func[for_loop].regions[0];
        (func[region].exit.target == Target::Yield && func[region].insts.len() <= MAX_UNITS).then_some(())?;
        let (scope, [dead_ends, ways_out]) = (Scope::new(func, for_loop), Default::default());
        let mut body = Body {
            module,
            memory,
            scope,
            flow: Flow::of(func, region),
            units: Vec::new(),
            uses: Vec::new(),
            dead_ends,
            ways_out,
        };
        let escapes = func.escapes(region);
        for &inst in &func[region].insts {
            body.units.push(Unit::default());
            body.visit(inst, &escapes)?;
        }
        (body.uses.len() <= MAX_USES).then_some(())?;
        let results = func.insts_in(region).into_iter().flat_map(|inst| func[inst].results.first().copied());
        let locals: Vec<Value> = results.filter(|&value| is_local(func, value)).collect();
        let confined = memory.confined(func, &locals);
        for found in &mut body.uses {
            found.roots =
                found.operand.and_then(|at| roots(&body.scope, &body.flow, func[found.inst].args[at]));
            let own = found.roots.iter().flatten().filter(|root| locals.contains(root)).count();
            found.is_private = found.roots.as_ref().is_some_and(|roots| roots.len() == own)
                || found.objects.clone().without(&confined).is_empty();
            found.roots.take_if(|_| own > 0 && !found.is_private);
        }
        Some(body)
    }

    pub fn func(&self) -> &'a Function {
        self.scope.func
    }

    fn unit(&mut self) -> &mut Unit {
        let last = self.units.len() - 1;
        &mut self.units[last]
    }

    fn visit(&mut self, inst: InstId, escapes: &[RegionId]) -> Option<()> {
        let (func, module) = (self.func(), self.module);
        let op = &func[inst].op;
        if matches!(op, Op::Alloca | Op::VaStart | Op::VaArg | Op::VaRecord(_)) {
            return None;
        }
        let is_thread_local = |&arg: &Value| matches!(func.def(arg), Def::Symbol(id) if module.symbols[id].kind == SymbolKind::ThreadLocal);
        let unit = self.unit();
        unit.operands.extend(&func[inst].args);
        unit.has_loop |= op.loop_tag().is_some() || *op == Op::Graph;
        unit.is_opaque |= matches!(op, Op::Graph | Op::DynamicLocal { .. });
        unit.is_ordered |= op.is_parallel() || func[inst].args.iter().any(is_thread_local);
        if !op.is_pure() {
            self.note_effects(inst)?;
        }
        for &region in &func[inst].regions {
            let leaves = escapes.contains(&region);
            let is_dead_end = matches!(op, Op::If | Op::Switch(_))
                && (leaves || func[region].exit.target == Target::Unreachable)
                && func.escapes(region).iter().all(|inner| escapes.contains(inner));
            if is_dead_end && self.lacks_memory(inst, region) {
                let unit = self.unit();
                unit.is_ordered = true;
                unit.operands.extend(func.captures(region));
                continue;
            } else if is_dead_end {
                self.note_exit(region);
                self.dead_ends.push(region);
                continue;
            }
            for &inner in &func[region].insts {
                self.visit(inner, escapes)?;
            }
            if leaves {
                self.note_exit(region);
                self.ways_out.push(region);
            } else {
                self.unit().operands.extend(&func[region].exit.args);
            }
        }
        Some(())
    }

    fn note_effects(&mut self, inst: InstId) -> Option<()> {
        let (func, args) = (self.func(), &self.func()[inst].args);
        let effects = self.memory.effects(func, inst);
        if let Some(barrier) = effects.barrier {
            let may_exit = self.memory.may_exit(func, inst);
            let is_tame =
                !matches!(barrier.kind, BarrierKind::Volatile | BarrierKind::Atomic | BarrierKind::Unknown);
            // A `longjmp` would leave the round's memory behind.
            let may_jump = may_exit && self.module.functions.values().any(|func| func.returns_twice);
            (is_tame && !may_jump).then_some(())?;
            self.unit().may_leave |= may_exit;
            self.unit().is_ordered = true;
        }
        self.unit().effects.union_with(&effects);
        let size = |value: Value| Length::Bytes(func.ty(value).size());
        match func[inst].op {
            Op::Load(_) => self.note(inst, 0, size(func.result(inst)), true, false),
            Op::Store(_) => self.note(inst, 0, size(args[1]), false, true),
            Op::Fill => self.note(inst, 0, Length::Argument(2), false, true),
            Op::Copy => {
                self.note(inst, 1, Length::Argument(2), true, false);
                self.note(inst, 0, Length::Argument(2), false, true);
            }
            Op::Call(_) => self.note_call(inst, &effects),
            _ => {}
        }
        Some(())
    }

    fn note(&mut self, inst: InstId, operand: usize, length: Length, reads: bool, writes: bool) {
        let objects = self.memory.objects(self.func(), self.func()[inst].args[operand]);
        self.push(inst, Some(operand), length, [reads, writes], objects);
    }

    fn push(
        &mut self,
        inst: InstId,
        operand: Option<usize>,
        length: Length,
        [reads, writes]: [bool; 2],
        objects: ObjectSet,
    ) {
        let unit = self.units.len() - 1;
        self.uses.push(Use {
            inst,
            unit,
            operand,
            length,
            reads,
            writes,
            objects,
            roots: None,
            is_private: false,
        });
    }

    fn note_call(&mut self, inst: InstId, effects: &Effects) {
        let func = self.func();
        let Call { passed, length, rest: [reads, writes], is_harmless } =
            Call::of(self.module, func, self.memory, inst, effects);
        let is_runtime =
            func.callee(inst).is_some_and(|id| self.module.symbols[id].name.starts_with("__asterix_"));
        let is_light =
            self.memory.is_library_call(func, inst) && effects.reads.is_empty() && effects.writes.is_empty();
        let unit = self.unit();
        unit.is_opaque |= !is_harmless;
        unit.is_ordered |= is_runtime;
        unit.has_loop |= !is_light;
        // What it may write, it may also leave as it is.
        passed.into_iter().for_each(|(operand, writes)| self.note(inst, operand, length, true, writes));
        for (objects, writes) in
            [(reads, false), (writes, true)].into_iter().filter(|(objects, _)| !objects.is_empty())
        {
            self.push(inst, None, Length::Whole, [!writes, writes], objects);
        }
    }

    /// Whether a branch ends the program for want of memory, which no promise covers.
    fn lacks_memory(&self, branch: InstId, arm: RegionId) -> bool {
        let func = self.func();
        let is_fresh = |value: Value| {
            matches!(func.def(value), Def::Result(call) if self.memory.is_library_call(func, call)
                && self.memory.effects(func, call).barrier.is_some_and(|barrier| barrier.kind == BarrierKind::Allocates))
        };
        let wanted = Op::Compare(if func[branch].regions[0] == arm { Cmp::Eq } else { Cmp::Ne });
        let tests_null = |test: &asterix_ir::Inst| {
            test.op == wanted && is_fresh(test.args[0]) && func.const_bits(test.args[1]) == Some(0)
        };
        func[branch].op == Op::If
            && func.escapes(arm).is_empty()
            && func.producer(func[branch].args[0]).is_some_and(tests_null)
    }

    fn note_exit(&mut self, region: RegionId) {
        let func = self.func();
        let mut seen = Effects::default();
        func.walk(region, &mut |inst| seen.union_with(&self.memory.effects(func, inst)));
        let ends_program = func.escapes(region).is_empty();
        let unit = self.unit();
        unit.may_leave = true;
        unit.seen_on_exit.union_with(&if ends_program { seen.reads } else { ObjectSet::anything() });
        unit.seen_on_exit.union_with(&seen.writes);
    }

    /// A use as the proofs of independence take it.
    pub fn access(&self, found: &Use) -> Access {
        let (scope, args) = (&self.scope, &self.func()[found.inst].args);
        let size = match found.length {
            Length::Bytes(size) => Some(Poly::from(i128::from(size))),
            Length::Argument(at) => Some(scope.read(args[at], Reading::Modular)),
            Length::Elements(at) => {
                Some(&scope.read(args[at], Reading::Modular) * &scope.read(args[at + 1], Reading::Modular))
            }
            Length::Text | Length::Whole => None,
        };
        let bytes = found.operand.zip(size).map(|(at, size)| {
            let start = scope.read(args[at], Reading::Modular);
            let end = &start + &size;
            let (base, domain) = (base_of(self.func(), args[at]), Domain::at(scope, found.inst, &[&end]));
            Bytes { base, parts: vec![(found.inst, start.clone())], start, end, domain }
        });
        Access { inst: found.inst, writes: found.writes, objects: found.objects.clone(), bytes }
    }
}
