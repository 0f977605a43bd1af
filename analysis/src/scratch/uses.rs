//! What each part of a loop's body does to memory, and where it may leave the loop.

use asterix_ir::{Cast, Def, Function, InstId, Module, Op, RegionId, SymbolKind, Target, Type, Value};
use rustc_hash::FxHashSet;

use super::Length;
use super::roots::{is_local, roots};
use crate::loops::{Access, Bytes, Domain, Flow, Poly, Reading, Scope, base_of};
use crate::memory::{BarrierKind, Effects, MemoryView, ObjectSet};

const MAX_UNITS: usize = 1000;
const MAX_USES: usize = 800;
/// The functions that are searched for other ways to an argument's memory.
const MAX_CALLEES: usize = 32;

pub(super) struct Body<'a> {
    pub module: &'a Module,
    pub memory: &'a MemoryView<'a>,
    pub scope: Scope<'a>,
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
        let mut body =
            Body { module, memory, scope, units: Vec::new(), uses: Vec::new(), dead_ends, ways_out };
        let escapes = func.escapes(region);
        for &inst in &func[region].insts {
            body.units.push(Unit::default());
            body.visit(inst, &escapes)?;
        }
        (body.uses.len() <= MAX_USES).then_some(())?;
        let results = func.insts_in(region).into_iter().flat_map(|inst| func[inst].results.first().copied());
        let locals: Vec<Value> = results.filter(|&value| is_local(func, value)).collect();
        let (flow, confined) = (Flow::of(func, region), memory.confined(func, &locals));
        for found in &mut body.uses {
            found.roots = found.operand.and_then(|at| roots(&body.scope, &flow, func[found.inst].args[at]));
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
            self.unit().may_leave |= is_dead_end || leaves;
            if is_dead_end {
                self.dead_ends.push(region);
                continue;
            }
            for &inner in &func[region].insts {
                self.visit(inner, escapes)?;
            }
            if leaves {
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
            // A function of the program may hide a way out behind the barrier that it shows.
            let is_plain =
                self.memory.is_library_call(func, inst) || barrier.kind <= BarrierKind::LibraryState;
            let is_mild = matches!(
                barrier.kind,
                BarrierKind::Allocates | BarrierKind::LibraryState | BarrierKind::InputOutput
            );
            (is_plain && is_mild).then_some(())?;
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
            Op::Call(_) => self.note_call(inst, effects),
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

    fn note_call(&mut self, call: InstId, Effects { mut reads, mut writes, .. }: Effects) {
        let (func, memory) = (self.func(), self.memory);
        let library = func.callee(call).filter(|_| memory.is_library_call(func, call));
        let name = library.map_or("", |id| &*self.module.symbols[id].name);
        let touches_memory = !reads.is_empty() || !writes.is_empty();
        // The maths library is safe on any values, but for a division and for what loops on an argument.
        let is_safe = library.is_some_and(|id| memory.promise(id) == asterix_ir::Purity::Unknown)
            && !name.ends_with("div")
            && !name.starts_with("jn")
            && !name.starts_with("yn")
            && !name.starts_with("is")
            && !name.starts_with("to");
        let unit = self.unit();
        unit.is_opaque |= !is_safe || touches_memory;
        unit.is_ordered |= name.starts_with("__asterix_");
        unit.has_loop |= library.is_none() || touches_memory;
        let length = match (name, func.types(&func[call].args).get(3)) {
            ("qsort", Some(&Type::I64)) if func.ty(func[call].args[2]) == Type::I64 => Length::Elements(2),
            ("memmove" | "memcmp", Some(&Type::I64)) => Length::Argument(3),
            _ => Length::Whole,
        };
        let uses_result = |&result: &Value| {
            let mut is_used = false;
            func.walk_uses(func.body, &mut |value| is_used |= value == result);
            is_used
        };
        let gives_address =
            func[call].results.iter().any(|result| func.ty(*result) == Type::PTR && uses_result(result));
        let [mut passed, mut exposed] = <[ObjectSet; 2]>::default();
        if touches_memory
            && !gives_address
            && let Some(reach) = self.reach(call, length)
        {
            for (at, &arg) in
                func[call].args.iter().enumerate().skip(1).filter(|(_, arg)| func.ty(**arg) == Type::PTR)
            {
                let objects = memory.objects(func, arg);
                let is_hidden = !reach.follows_pointers || memory.is_never_stored(func, arg);
                let does = [objects.intersects(&reads), objects.intersects(&writes)];
                if is_hidden && !objects.intersects(&reach.named) && does != [false; 2] {
                    passed.union_with(&objects);
                    // What it may write, it may also leave as it is.
                    self.push(call, Some(at), length, [true, does[1]], objects);
                } else {
                    exposed.union_with(&objects);
                }
            }
        }
        let passed = passed.without(&exposed);
        (reads, writes) = (reads.without(&passed), writes.without(&passed));
        for (objects, is_write) in
            [(reads, false), (writes, true)].into_iter().filter(|(objects, _)| !objects.is_empty())
        {
            self.push(call, None, Length::Whole, [!is_write, is_write], objects);
        }
    }

    /// How the functions that a call runs could get at memory, other than by its pointer arguments.
    fn reach(&self, call: InstId, length: Length) -> Option<Reach> {
        let (func, module) = (self.func(), self.module);
        let is_library = self.memory.is_library_call(func, call);
        let mut reach =
            Reach { named: ObjectSet::default(), follows_pointers: is_library && length == Length::Whole };
        let symbol =
            |func: &Function, value| if let Def::Symbol(id) = func.def(value) { Some(id) } else { None };
        let mut pending: Vec<_> = func[call].args.iter().filter_map(|&arg| symbol(func, arg)).collect();
        pending.retain(|&id| module.symbols[id].kind == SymbolKind::Function);
        let is_known = |func: &Function, inst: InstId| {
            let compares =
                func.callee(inst).is_some_and(|id| ["qsort", "bsearch"].contains(&&*module.symbols[id].name));
            func.callee(inst).is_some()
                && (!compares || func[inst].args.last().is_some_and(|&last| symbol(func, last).is_some()))
        };
        let mut seen = FxHashSet::default();
        is_known(func, call).then_some(())?;
        while let Some(id) = pending.pop().filter(|_| seen.len() <= MAX_CALLEES) {
            if !seen.insert(id) {
                continue;
            }
            let Some(callee) = module.functions.get(&id) else {
                reach.named.union_with(&self.memory.objects_of_symbol(id));
                continue;
            };
            callee.walk_uses(callee.body, &mut |value| pending.extend(symbol(callee, value)));
            for inst in callee.insts_in(callee.body) {
                let (op, args) = (&callee[inst].op, &callee[inst].args);
                // A number that becomes an address may lead anywhere.
                let forges_address =
                    *op == Op::Cast(Cast::Bits) && callee.ty(callee.result(inst)) == Type::PTR;
                (!forges_address && (!matches!(op, Op::Call(_)) || is_known(callee, inst))).then_some(())?;
                reach.follows_pointers |= match op {
                    Op::Load(_) => callee.ty(callee.result(inst)) == Type::PTR,
                    Op::Store(_) => callee.ty(args[1]) == Type::PTR,
                    Op::Call(_) => {
                        callee.callee(inst).is_some_and(|id| !module.is_defined(id))
                            && callee.types(&args[1..]).contains(&Type::PTR)
                    }
                    _ => matches!(op, Op::VaArg | Op::VaRecord(_)),
                };
            }
        }
        (seen.len() <= MAX_CALLEES).then_some(reach)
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
            Length::Whole => None,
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

struct Reach {
    named: ObjectSet,
    /// They load or store pointers.
    follows_pointers: bool,
}
