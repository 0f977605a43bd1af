//! Code ahead of a loop, and the guards under which the loop is sure to run an instruction.

use asterix_analysis::memory::{BarrierKind, MemoryView};
use asterix_ir::{
    BinOp, Builder, Cmp, Def, Exit, Function, InstId, Op, RegionId, Span, Substitution, Target, Type, Value,
    Values, Wrap,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::readable::Readable;
use super::traffic::Access;

/// How deep conditionals are entered, how many conditions a guard has, and how deep each may be.
const MAX_NESTING: usize = 24;
const MAX_CONDITIONS: usize = 8;
const MAX_CONDITION_DEPTH: u32 = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Condition {
    /// The `For` has an iteration.
    Runs,
    /// The value is as given in the first iteration.
    Is(Value, bool),
    NotNull(Value),
}

/// Conditions that can be tested ahead of the loop.
pub(super) type Guard = Vec<Condition>;

/// When an instruction of the loop runs.
#[derive(Clone)]
pub(super) struct Path {
    /// If this fails, the instruction runs in no iteration.
    pub guard: Guard,
    /// Whether it runs in the first iteration if the guard holds.
    pub is_sure: bool,
}

impl Path {
    pub fn sure_guard(&self) -> Option<Guard> {
        self.is_sure.then(|| self.guard.clone())
    }

    /// The path onward, past a test that is `condition` if that can be put in a guard.
    pub fn past(&self, condition: Option<Condition>) -> Path {
        let condition = condition.filter(|_| self.is_sure && self.guard.len() < MAX_CONDITIONS);
        Path { guard: self.guard.iter().copied().chain(condition).collect(), is_sure: condition.is_some() }
    }
}

/// Decides about each instruction that a [`Preheader`] walks past.
pub(super) trait Visitor {
    /// Gives whether the instruction has left the loop. One that holds regions is offered before they are
    /// entered, and again after.
    fn visit(&mut self, preheader: &mut Preheader, inst: InstId, path: &Path) -> bool;
}

pub(super) struct Preheader<'a> {
    pub func: &'a mut Function,
    pub view: &'a MemoryView<'a>,
    pub readable: &'a mut Readable,
    pub insts: Vec<InstId>,
    /// Applies to the loop's body.
    pub replaced: Substitution,
    id: InstId,
    /// The values that are still defined in the loop.
    inside: FxHashSet<Value>,
    computed: FxHashMap<(Op, Values, Type), Value>,
    /// The conditionals and blocks that the walk is in.
    entered: Vec<InstId>,
}

impl<'a> Preheader<'a> {
    pub fn new(
        func: &'a mut Function,
        view: &'a MemoryView<'a>,
        readable: &'a mut Readable,
        id: InstId,
    ) -> Self {
        Preheader {
            inside: func.values_defined_in(func[id].regions[0]),
            func,
            view,
            readable,
            insts: Vec::new(),
            replaced: Substitution::default(),
            id,
            computed: FxHashMap::default(),
            entered: Vec::new(),
        }
    }

    /// Walks the loop's body in order. It stays out of inner loops, switches, graphs and prunes, and out of
    /// arms that leave the loop, since those run once.
    pub fn walk(&mut self, visitor: &mut impl Visitor) {
        let is_counted = matches!(self.func[self.id].op, Op::For { .. });
        let body = self.func[self.id].regions[0];
        let guard = Guard::from_iter(is_counted.then_some(Condition::Runs));
        self.walk_region(body, Path { guard, is_sure: true }, visitor);
        self.replaced.apply(self.func, body);
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        !self.inside.contains(&value)
    }

    /// Puts an instruction ahead of the loop, unless it is pure and its twin is there.
    pub fn take(&mut self, inst: InstId) {
        if self.func.is_pure(inst) {
            let result = self.func.result(inst);
            let key = (self.func[inst].op.clone(), self.func[inst].args.clone(), self.func.ty(result));
            let earlier = *self.computed.entry(key).or_insert(result);
            if earlier != result {
                return self.replaced.insert(result, earlier);
            }
        }
        for result in &self.func[inst].results {
            self.inside.remove(result);
        }
        self.insts.push(inst);
    }

    /// Puts an instruction with one scalar result ahead of the loop, to run only if the guard holds; the
    /// result is zero otherwise. Gives the `If`, if one was needed.
    pub fn take_guarded(&mut self, inst: InstId, guard: &Guard) -> Option<InstId> {
        let Some(condition) = self.test(guard) else {
            self.take(inst);
            return None;
        };
        let ty = self.func.ty(self.func.result(inst));
        let (zero, span) = (self.func.constant(ty, 0), self.func[inst].span);
        let holder = self.func.add_inst(Op::If, &[condition], &[], span);
        self.func.move_results(inst, holder);
        let result = self.func.add_result(inst, ty);
        let mut builder = Builder::new(self.func, span);
        let arms = [result, zero].map(|value| builder.region(&[], |_, _| Exit::yields(&[value])));
        self.func[arms[0]].insts.push(inst);
        self.func[holder].regions = arms.into();
        self.take(holder);
        Some(holder)
    }

    /// Computes ahead of the loop whether the guard holds. `None` means that it always does.
    pub fn test(&mut self, guard: &Guard) -> Option<Value> {
        let yes = self.func.int(Type::BOOL, 1);
        let mut tests: Vec<Value> = guard.iter().map(|&condition| self.test_one(condition)).collect();
        tests.retain(|&test| test != yes);
        tests.dedup();
        tests
            .into_iter()
            .reduce(|a, b| self.compute(Op::Binary(BinOp::And, Wrap::Wraps), &[a, b], Type::BOOL))
    }

    fn test_one(&mut self, condition: Condition) -> Value {
        match condition {
            Condition::Runs => {
                let bounds = self.func[self.id].args.clone();
                self.compute(Op::Compare(Cmp::SLt), &bounds[..2], Type::BOOL)
            }
            Condition::Is(value, true) => self.first_value(value),
            Condition::Is(value, false) => {
                let operands = [self.first_value(value), self.func.int(Type::BOOL, 1)];
                self.compute(Op::Binary(BinOp::Xor, Wrap::Wraps), &operands, Type::BOOL)
            }
            Condition::NotNull(pointer) => {
                let null = self.func.constant(Type::PTR, 0);
                self.compute(Op::Compare(Cmp::Ne), &[pointer, null], Type::BOOL)
            }
        }
    }

    fn compute(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let constants: Option<Vec<(Type, u128)>> =
            args.iter().map(|&arg| Some((self.func.ty(arg), self.func.const_bits(arg)?))).collect();
        let folded =
            constants.filter(|_| !ty.is_vector()).and_then(|known| asterix_ir::fold(&op, &known, ty));
        if let Some(bits) = folded {
            return self.func.constant(ty, bits);
        }
        let inst = self.func.add_inst(op, args, &[ty], self.span());
        self.take(inst);
        self.replaced.resolve(self.func.result(inst))
    }

    pub fn span(&self) -> Span {
        self.func[self.id].span
    }

    fn has_first_value(&self, value: Value, depth: u32) -> bool {
        match self.func.def(value) {
            _ if self.is_invariant(value) => true,
            Def::Param(region) => region == self.func[self.id].regions[0],
            Def::Result(inst) if depth > 0 && self.func.can_speculate(inst) => {
                self.func[inst].args.iter().all(|&arg| self.has_first_value(arg, depth - 1))
            }
            _ => false,
        }
    }

    fn first_value(&mut self, value: Value) -> Value {
        if self.is_invariant(value) {
            return value;
        }
        if let Some(inst) = self.func.producer(value).cloned() {
            let args: Values = inst.args.iter().map(|&arg| self.first_value(arg)).collect();
            return self.compute(inst.op, &args, self.func.ty(value));
        }
        let holder = &self.func[self.id];
        let position =
            self.func[holder.regions[0]].params.iter().take_while(|&&param| param != value).count();
        // The operands of a `For` have its end between the start and the initial values.
        holder.args[position + usize::from(position > 0 && matches!(holder.op, Op::For { .. }))]
    }

    fn walk_region(&mut self, region: RegionId, mut path: Path, visitor: &mut impl Visitor) {
        let mark = self.readable.mark();
        let mut kept = Vec::new();
        for inst in self.func[region].insts.clone() {
            self.replaced.resolve_all(&mut self.func[inst].args);
            let access = Access::of(self.func, self.view, inst);
            let has_left = visitor.visit(self, inst, &path)
                || (self.enter(inst, &path, visitor) && visitor.visit(self, inst, &path));
            if let Some(access) = access
                && path.is_sure
                && self.is_invariant(access.pointer)
            {
                self.readable.record(&access, &path.guard);
            }
            if !has_left {
                if path.is_sure {
                    path = self.path_after(inst, path);
                }
                kept.push(inst);
            }
        }
        self.func[region].insts = kept;
        self.replaced.resolve_all(&mut self.func[region].exit.args);
        self.readable.rewind(mark);
    }

    fn enter(&mut self, inst: InstId, path: &Path, visitor: &mut impl Visitor) -> bool {
        if !matches!(self.func[inst].op, Op::If | Op::Block) || self.entered.len() >= MAX_NESTING {
            return false;
        }
        self.entered.push(inst);
        for (position, region) in self.func[inst].regions.clone().into_iter().enumerate() {
            if self.func[inst].op == Op::Block {
                self.walk_region(region, path.clone(), visitor);
            } else if !self.leaves_loop(region) {
                self.walk_region(region, path.past(self.condition_of_arm(inst, position)), visitor);
            }
        }
        self.entered.pop();
        true
    }

    /// What decides, once for all iterations, whether the arm of an `If` is ever taken.
    fn condition_of_arm(&self, branch: InstId, arm: usize) -> Option<Condition> {
        let (condition, other) = (self.func[branch].args[0], self.func[branch].regions[1 - arm]);
        let decides = self.is_invariant(condition)
            || (self.leaves_loop(other) && self.has_first_value(condition, MAX_CONDITION_DEPTH));
        decides.then_some(Condition::Is(condition, arm == 0))
    }

    fn path_after(&self, inst: InstId, path: Path) -> Path {
        let regions = &self.func[inst].regions;
        if self.func[inst].op == Op::If
            && let Some(dead_end) =
                regions.iter().position(|&arm| self.func[arm].exit.target != Target::Yield)
        {
            let arm = 1 - dead_end;
            return path
                .past(self.condition_of_arm(inst, arm).filter(|_| self.completes(inst, regions[arm])));
        }
        let is_sure = !self.may_stop(inst) && regions.iter().all(|&region| self.completes(inst, region));
        Path { is_sure, ..path }
    }

    /// Whether control goes from the region to nowhere but its holder.
    fn completes(&self, holder: InstId, region: RegionId) -> bool {
        let stays = |from: RegionId| match self.func[from].exit.target {
            Target::Break(target) => target == holder,
            Target::Goto(to) => self.func[holder].regions.contains(&to),
            _ => false,
        };
        self.func.escapes(region).into_iter().all(stays)
            && !self.func.insts_in(region).into_iter().any(|inst| self.may_stop(inst))
    }

    /// Whether the program may end at the instruction, or show that it has come this far.
    fn may_stop(&self, inst: InstId) -> bool {
        !self.func[inst].op.is_pure()
            && self
                .view
                .effects(self.func, inst)
                .barrier
                .is_some_and(|barrier| barrier.kind >= BarrierKind::Volatile)
    }

    /// Whether no path through the arm stays in the loop.
    fn leaves_loop(&self, arm: RegionId) -> bool {
        let stays = |from: RegionId| matches!(self.func[from].exit.target, Target::Break(target) if self.entered.contains(&target));
        self.func[arm].exit.target != Target::Yield && !self.func.escapes(arm).into_iter().any(stays)
    }
}
