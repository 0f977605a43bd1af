//! What the text of a function tells about the part that each instruction plays.

use asterix_ir::{BinOp, Cmp, Def, Function, Inst, InstId, Op, RegionId, SymbolId, Target, Type, Value};
use rustc_hash::FxHashSet;

pub struct Facts {
    parts: Vec<Part>,
    /// Arms that end in leaving the loop around them, or the program.
    leaving: FxHashSet<RegionId>,
    /// Calls of the function itself whose results it returns.
    pub tail_calls: FxHashSet<InstId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Counted,
    /// A conversion, an operation on literals, or the `Local` of a parameter or temporary.
    Free,
    /// Serves only to decide whether a loop ends.
    ExitTest,
    /// The addition in `x = x + step`.
    Step,
}

/// Where an instruction stands.
#[derive(Clone, Copy)]
struct Context<'a> {
    in_loop: bool,
    /// Whether a return leaves a loop or the program.
    return_leaves: bool,
    /// The blocks inside the innermost loop.
    blocks: &'a [InstId],
}

impl Facts {
    pub fn of(func: &Function, symbol: SymbolId, is_main: bool) -> Facts {
        let parts = vec![Part::Counted; func.inst_count()];
        let mut facts = Facts { parts, leaving: FxHashSet::default(), tail_calls: FxHashSet::default() };
        facts.find_tail_calls(func, func.body, symbol, false);
        let in_loop = !facts.tail_calls.is_empty();
        let mut tests = Vec::new();
        let context = Context { in_loop, return_leaves: in_loop || is_main, blocks: &[] };
        facts.find_exits(func, func.body, context, &mut tests);
        func.walk(func.body, &mut |inst| facts.classify(func, inst));
        facts.mark_exit_tests(func, tests);
        facts
    }

    pub fn part(&self, inst: InstId) -> Part {
        self.parts[inst.as_u32() as usize]
    }

    pub fn leaves(&self, arm: RegionId) -> bool {
        self.leaving.contains(&arm)
    }

    fn set(&mut self, func: &Function, value: Value, part: Part) {
        if let Def::Result(inst) = func.def(value) {
            self.parts[inst.as_u32() as usize] = part;
        }
    }

    fn find_tail_calls(&mut self, func: &Function, region: RegionId, symbol: SymbolId, yield_returns: bool) {
        let exit = &func[region].exit;
        let returns = exit.target == Target::Return || exit.target == Target::Yield && yield_returns;
        for &id in &func[region].insts {
            let inst = &func[id];
            let is_tail = returns && func[region].insts.last() == Some(&id) && inst.results == exit.args;
            if is_tail
                && func.callee(id) == Some(symbol)
                && inst.args.len() == func[func.body].params.len() + 1
            {
                self.tail_calls.insert(id);
            }
            for &inner in &inst.regions {
                self.find_tail_calls(func, inner, symbol, is_tail && matches!(inst.op, Op::If | Op::Block));
            }
        }
    }

    fn find_exits(
        &mut self,
        func: &Function,
        region: RegionId,
        context: Context<'_>,
        tests: &mut Vec<Value>,
    ) {
        for &id in &func[region].insts {
            let inst = &func[id];
            let blocks;
            let inner = match inst.op {
                Op::Loop(_) | Op::For { .. } => Context { in_loop: true, return_leaves: true, blocks: &[] },
                Op::Block | Op::Graph => {
                    blocks = [context.blocks, &[id]].concat();
                    Context { blocks: &blocks, ..context }
                }
                _ => context,
            };
            for &arm in &inst.regions {
                self.find_exits(func, arm, inner, tests);
                if inst.op == Op::If && self.ends_by_leaving(func, arm, context) {
                    self.leaving.insert(arm);
                    tests.extend(context.in_loop.then_some(inst.args[0]));
                }
            }
        }
    }

    fn ends_by_leaving(&self, func: &Function, arm: RegionId, context: Context<'_>) -> bool {
        let last = func[arm].insts.last();
        match func[arm].exit.target {
            Target::Break(target) => context.in_loop && !context.blocks.contains(&target),
            Target::Return => {
                context.return_leaves && !last.is_some_and(|last| self.tail_calls.contains(last))
            }
            Target::Unreachable => last.is_none_or(|&last| func[last].regions.is_empty()),
            Target::Yield | Target::Goto(_) => false,
        }
    }

    fn classify(&mut self, func: &Function, id: InstId) {
        let inst = &func[id];
        let is_literal = |&arg: &Value| {
            func.const_bits(arg).is_some()
                || matches!(func.def(arg), Def::Result(from) if self.part(from) == Part::Free
                    && func[from].args.iter().all(|&arg| func.const_bits(strip_casts(func, arg)).is_some())
                    && func[from].op.is_pure())
        };
        let is_truth = |value: Value| func.ty(strip_casts(func, value)) == Type::BOOL;
        let free = match inst.op {
            Op::Cast(_) | Op::Offset { .. } => true,
            Op::Local { .. } | Op::DynamicLocal { .. } => inst.text.is_none(),
            Op::Compare(Cmp::Eq | Cmp::Ne) | Op::Binary(BinOp::Xor, _)
                if is_truth(inst.args[0]) && is_literal(&inst.args[1]) =>
            {
                true
            }
            _ => inst.op.is_pure() && inst.args.iter().all(is_literal),
        };
        if free {
            self.parts[id.as_u32() as usize] = Part::Free;
        }
        match inst.op {
            Op::Store(_) | Op::Copy if receives_argument(func, inst) => {
                self.set(func, inst.args[0], Part::Free)
            }
            Op::Store(_) => self.mark_step(func, inst.args[1], |value| {
                let same = |load: &Inst| {
                    load.args[0] == inst.args[0] || load.text.is_some() && load.text == inst.text
                };
                func.producer(value).is_some_and(|load| matches!(load.op, Op::Load(_)) && same(load))
            }),
            Op::Call(_) if self.tail_calls.contains(&id) => {
                for &arg in &inst.args[1..] {
                    self.mark_step(func, arg, |value| {
                        func.producer(value).is_none_or(|from| !from.op.is_pure())
                    });
                }
            }
            Op::Loop(_) | Op::For { .. } => {
                let body = &func[inst.regions[0]];
                for (&next, &param) in body.exit.args.iter().rev().zip(body.params.iter().rev()) {
                    self.mark_step(func, next, |value| value == param);
                }
            }
            _ => {}
        }
    }

    fn mark_step(&mut self, func: &Function, next: Value, is_old: impl Fn(Value) -> bool) {
        let next = strip_casts(func, next);
        let Some(inst) = func.producer(next) else { return };
        let old = |index: usize| {
            let arg = strip_casts(func, inst.args[index]);
            !func.is_constant(arg) && is_old(arg)
        };
        let steps = match inst.op {
            Op::Binary(BinOp::Add, _) => old(0) != old(1),
            Op::Binary(BinOp::Sub, _) => old(0) && !old(1),
            Op::Index { .. } => old(0),
            _ => false,
        };
        if steps {
            self.set(func, next, Part::Step);
        }
    }

    /// Marks the expressions that the tests evaluate. A variable ends the search, since it is loaded.
    fn mark_exit_tests(&mut self, func: &Function, mut pending: Vec<Value>) {
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            let Def::Result(id) = func.def(value) else { continue };
            let inst = &func[id];
            if (inst.op.is_pure() || inst.op == Op::If) && seen.insert(id) {
                pending.extend(&inst.args);
                pending.extend(inst.regions.iter().flat_map(|&arm| &func[arm].exit.args));
                if self.part(id) == Part::Counted {
                    self.set(func, value, Part::ExitTest);
                }
            }
        }
    }
}

/// Whether the store gives a parameter's variable its value.
fn receives_argument(func: &Function, store: &Inst) -> bool {
    func.def(strip_casts(func, store.args[1])) == Def::Param(func.body)
        && func.producer(store.args[0]).is_some_and(|local| matches!(local.op, Op::Local { .. }))
}

pub fn strip_casts(func: &Function, mut value: Value) -> Value {
    while let Some(Inst { op: Op::Cast(_), args, .. }) = func.producer(value) {
        value = args[0];
    }
    value
}
