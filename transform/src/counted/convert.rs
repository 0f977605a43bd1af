//! Turns a `Loop` with a counter into a `For`.
//!
//! ```text
//! before: loop (i = a) { head; if i < n {} else { leave }; rest; yield i + 1 }
//! after:  block { last = for a..n (i = a) { head; rest; yield i + 1 }; head(last); leave }
//! ```
//!
//! The head is free of effects, so running it once more after the loop is what the loop did. Where the test
//! comes last instead, the `For` runs once more than the test passes. The counter stays a carried value
//! until [`close_inductions`](super::close_inductions). Other breaks now leave the block.

use asterix_analysis::loops::Scope;
use asterix_analysis::memory::{BarrierKind, MemoryView};
use asterix_ir::{
    BinOp, Builder, Copier, Exit, Function, InstId, Op, Order, RegionId, Substitution, Target, Type, Value,
    Wrap,
};

use super::bounds::Counter;
use crate::materialize::Materializer;

pub fn count_loops(func: &mut Function, memory: &MemoryView) {
    for inst in func.insts_in(func.body).into_iter().rev() {
        if matches!(func[inst].op, Op::Loop(_))
            && let Some((test, counter)) = recognize(func, memory, inst)
        {
            convert(func, inst, &test, &counter);
        }
    }
}

struct ExitTest {
    /// The place of its `If` in the body.
    position: usize,
    leaving: RegionId,
    comes_first: bool,
}

fn recognize(func: &Function, memory: &MemoryView, looping: InstId) -> Option<(ExitTest, Counter)> {
    let body = func[looping].regions[0];
    let insts = &func[body].insts;
    let repeatable = |inst: InstId| func.is_pure(inst) || func[inst].op == Op::Load(Order::Plain);
    let first =
        insts.iter().position(|&inst| !repeatable(inst) && !matches!(func[inst].op, Op::Local { .. }))?;
    let last = insts.iter().rposition(|&inst| !func.can_speculate(inst))?;
    [(first, true), (last, false)].into_iter().find_map(|(position, comes_first)| {
        let branch = &func[insts[position]];
        if branch.op != Op::If || !branch.results.is_empty() || func[body].exit.target != Target::Yield {
            return None;
        }
        let stays =
            |region: RegionId| func[region].insts.is_empty() && func[region].exit.target == Target::Yield;
        let stays_on = stays(branch.regions[0]);
        let (staying, leaving) =
            (branch.regions[usize::from(!stays_on)], branch.regions[usize::from(stays_on)]);
        let owns_memory =
            |&inst: &InstId| matches!(func[inst].op, Op::Local { .. } | Op::DynamicLocal { .. });
        let keeps_local = !comes_first && !func[leaving].insts.is_empty() && insts.iter().any(owns_memory);
        if !stays(staying) || func[leaving].exit.target == Target::Yield || keeps_local {
            return None;
        }
        let must_end = must_end(func, memory, body, insts[position]);
        let counter = Counter::find(&Scope::new(func, looping), branch.args[0], stays_on, must_end)?;
        // The division that a variable step needs would outweigh a short innermost loop.
        let worthwhile = !counter.has_variable_step()
            || func.insts_in(body).iter().any(|&inst| func[inst].op.loop_tag().is_some());
        worthwhile.then_some((ExitTest { position, leaving, comes_first }, counter))
    })
}

fn must_end(func: &Function, memory: &MemoryView, body: RegionId, test: InstId) -> bool {
    let in_test: Vec<RegionId> =
        func[test].regions.iter().flat_map(|&region| func.regions_in(region)).collect();
    let visible = |inst: InstId| {
        !func[inst].op.is_pure()
            && memory.effects(func, inst).barrier.is_some_and(|barrier| barrier.kind >= BarrierKind::Volatile)
    };
    func.escapes(body).iter().all(|region| in_test.contains(region))
        && !func.insts_in(body).into_iter().any(visible)
}

fn convert(func: &mut Function, looping: InstId, test: &ExitTest, counter: &Counter) {
    let old = func[looping].clone();
    let (body, tag) = (old.regions[0], old.op.loop_tag().cloned().unwrap_or_default());
    let params = func[body].params.clone();
    let mut before = Materializer::before(func, looping);
    let mut b = Builder::new(func, old.span);
    let [start, mut end] = counter.range(&mut b, &mut before, !test.comes_first);
    b.func[body].insts.remove(test.position);
    let mut initial = old.args.clone();
    let mut wanted = Vec::new();
    if !test.comes_first {
        let (passes, one) = (b.binary(BinOp::SMax, end, start), b.i64(1));
        end = b.value(Op::Binary(BinOp::Add, Wrap::Never), &[passes, one], Type::I64);
        wanted = carry_captures(b.func, body, test.leaving, &mut initial);
    }
    b.func.add_param(body, Type::I64);
    b.func[body].params.rotate_right(1);
    let types = b.func.types(&initial);
    let last = b.nest(Op::For { tag, step: 1 }, &[&[start, end], &initial[..]].concat(), &[body], &types);

    let mut finals = Substitution::default();
    if test.comes_first {
        let mut copier = Copier::within();
        copier.bind(&params, &last);
        for position in 0..test.position {
            let inst = b.func[body].insts[position];
            b.insts.push(copier.inst(b.func, inst));
        }
        for capture in b.func.captures(test.leaving) {
            finals.insert(capture, copier.value(b.func, capture));
        }
    }
    for (capture, position) in wanted {
        finals.insert(capture, last[position]);
    }
    let mut insts = b.finish();
    finals.apply(func, test.leaving);
    insts.append(&mut func[test.leaving].insts);
    func[test.leaving].insts = insts;
    let block = &mut func[looping];
    (block.op, block.regions[0]) = (Op::Block, test.leaving);
    block.args.clear();
}

/// Makes the loop carry what the leaving code takes from its last iteration, and gives the positions.
fn carry_captures(
    func: &mut Function,
    body: RegionId,
    leaving: RegionId,
    initial: &mut asterix_ir::Values,
) -> Vec<(Value, usize)> {
    let inside = func.values_defined_in(body);
    let mut wanted = Vec::new();
    for capture in func.captures(leaving).into_iter().filter(|capture| inside.contains(capture)) {
        let Exit { args: next, .. } = &func[body].exit;
        let position = next.iter().position(|&value| value == capture).unwrap_or_else(|| initial.len());
        if position == initial.len() {
            let ty = func.ty(capture);
            initial.push(func.constant(ty, 0));
            func.add_param(body, ty);
            func[body].exit.args.push(capture);
        }
        wanted.push((capture, position));
    }
    wanted
}
