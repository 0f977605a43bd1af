//! Turns a shared integer that a recursion only adds to, such as a count of solutions, into one more result.
//!
//! ```text
//! before: f(p): ...; count += 1; call f(a)
//! after:  f(p): count += call f.tally(p)        f.tally(p): ...; return 1 + call f.tally(a)
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use asterix_analysis::loops::{Flow, Use};
use asterix_analysis::memory::{Address, MemoryView};
use asterix_analysis::ranges::steady_params;
use asterix_ir::{
    BinOp, Builder, Cast, Cmp, Def, Exit, Function, InstId, Op, Order, RegionId, Substitution, SymbolId,
    Target, Type, Value, Values, Wrap,
};

use crate::scalar::{clean, tidy};

/// More results would not travel in registers.
const MAX_RESULTS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Counter {
    /// A symbol, or a parameter that the recursion passes on.
    base: Value,
    offset: i64,
    ty: Type,
}

/// The function as it is called from outside, and the recursion that `inner` is to name.
pub(super) fn tally(
    old: &Function,
    [id, inner]: [SymbolId; 2],
    memory: &MemoryView,
) -> Option<[Function; 2]> {
    let counters = counters(old, id, memory)?;
    let mut func = old.clone();
    let types: Vec<Type> = counters.keys().map(|counter| counter.ty).collect();
    Arc::make_mut(&mut func.signature).results.extend(&types);
    // Each count starts as a parameter, so that all that is made of it can be seen.
    let (body, callee) = (func.body, func.symbol(inner));
    let firsts: Vec<Value> = types.iter().map(|&ty| func.add_param(body, ty)).collect();
    let mut b = Builder::new(&mut func, old.span);
    let cells: Vec<Value> = types.iter().map(|ty| b.local(ty.size(), 8)).collect();
    for ((&cell, &first), accesses) in cells.iter().zip(&firsts).zip(counters.values()) {
        b.store(cell, first);
        accesses.iter().for_each(|&access| b.func[access].args[0] = cell);
    }
    for region in old.regions_in(body) {
        for &inst in &old[region].insts {
            b.insts.push(inst);
            if old.callee(inst) == Some(id) {
                (b.func[inst].op, b.func[inst].args[0]) = (Op::Call(b.func.signature.clone()), callee);
                for (&cell, &ty) in cells.iter().zip(&types) {
                    let more = b.func.add_result(inst, ty);
                    add_to(&mut b, cell, more);
                }
            }
        }
        if old[region].exit.target == Target::Return {
            let counts: Values = cells.iter().zip(&types).map(|(&cell, &ty)| b.load(ty, cell)).collect();
            b.func[region].exit.args.extend(counts);
        }
        b.func[region].insts = std::mem::take(&mut b.insts);
    }
    tidy(&mut func);
    let mut zeros = Substitution::default();
    for (number, &first) in firsts.iter().enumerate() {
        for step in additions(&func, first, old.signature.results.len() + number)? {
            // A part of the count may overflow where the whole does not.
            match &mut func[step].op {
                Op::Binary(_, wrap) => *wrap = Wrap::Wraps,
                Op::Cast(cast @ Cast::Narrow) => *cast = Cast::Truncate,
                _ => {}
            }
        }
        zeros.insert(first, func.constant(types[number], 0));
    }
    let body = func.body;
    func[body].params.truncate(old.signature.params.len());
    zeros.apply(&mut func, body);
    clean(&mut func);
    Some([wrapper(old, inner, counters.keys().copied()), func])
}

/// The integers at fixed places that the function writes, with their accesses, if nothing else can touch them.
fn counters(func: &Function, id: SymbolId, memory: &MemoryView) -> Option<BTreeMap<Counter, Vec<InstId>>> {
    let (insts, is_steady) = (func.insts_in(func.body), steady_params(func, id));
    let is_fixed = |base: Value| {
        matches!(func.def(base), Def::Symbol(_))
            || func[func.body].params.iter().zip(&is_steady).any(|(&param, &is)| is && param == base)
    };
    let place = |inst: InstId| {
        let ty = match func[inst].op {
            Op::Load(Order::Plain) => func.ty(func.result(inst)),
            Op::Store(Order::Plain) => func.ty(func[inst].args[1]),
            _ => return None,
        };
        let Address { base, terms, offset } = Address::of(func, func[inst].args[0]);
        (terms.is_empty() && is_fixed(base)).then_some(Counter { base, offset, ty })
    };
    let written = insts.iter().filter(|&&inst| func[inst].results.is_empty()).filter_map(|&inst| place(inst));
    let mut counters: BTreeMap<Counter, Vec<InstId>> = written.map(|counter| (counter, Vec::new())).collect();
    let are_plain = counters.keys().all(|counter| matches!(counter.ty, Type::I32 | Type::I64));
    if counters.is_empty() || !are_plain || counters.len() + func.signature.results.len() > MAX_RESULTS {
        return None;
    }
    for (counter, accesses) in &mut counters {
        let objects = memory.objects(func, counter.base);
        for &inst in insts.iter().filter(|&&inst| !func[inst].op.is_pure() && func.callee(inst) != Some(id)) {
            let is_beside = |other: Counter| {
                let ends_before =
                    |a: &Counter, b: &Counter| a.offset.saturating_add(a.ty.size() as i64) <= b.offset;
                other.base == counter.base && (ends_before(&other, counter) || ends_before(counter, &other))
            };
            let effects = memory.effects(func, inst);
            if place(inst) == Some(*counter) {
                accesses.push(inst);
            } else if !place(inst).is_some_and(is_beside)
                && (effects.reads.intersects(&objects) || effects.may_write(&objects))
            {
                return None;
            }
        }
    }
    Some(counters)
}

/// The additions by which the result at this position is always made of `first`, if nothing else depends on that.
fn additions(func: &Function, first: Value, position: usize) -> Option<Vec<InstId>> {
    let (flow, mut chain, mut steps) = (Flow::of(func, func.body), BTreeSet::new(), Vec::new());
    let mut pending = vec![first];
    while let Some(value) = pending.pop() {
        for usage in flow.uses(value).iter().filter(|_| !chain.contains(&value)) {
            match *usage {
                Use::Merge(merge) => pending.push(merge),
                Use::Operand(inst) if matches!(func[inst].op, Op::Binary(BinOp::Add | BinOp::Sub, _)) => {
                    steps.push(inst);
                    pending.push(func.result(inst));
                }
                // Only the low bits are kept in the end.
                Use::Operand(inst) if is_resize(func, inst, func.ty(first)) => {
                    steps.push(inst);
                    pending.push(func.result(inst));
                }
                Use::Opaque => {}
                _ => return None,
            }
        }
        chain.insert(value);
    }
    let adds_once = |&step: &InstId| match [0, 1]
        .map(|side| func[step].args.get(side).is_some_and(|arg| chain.contains(arg)))
    {
        [true, false] => true,
        [false, true] => matches!(func[step].op, Op::Binary(BinOp::Add, _)),
        _ => false,
    };
    let is_kept = |&region: &RegionId| {
        let exit = &func[region].exit;
        exit.target != Target::Return
            || exit.args.iter().enumerate().all(|(at, arg)| chain.contains(arg) == (at == position))
    };
    let never_reset =
        chain.iter().flat_map(|&value| flow.inputs(value)).all(|(_, input)| chain.contains(input));
    let has_threads = func.insts_in(func.body).into_iter().any(|inst| func[inst].op.is_parallel());
    (never_reset
        && !has_threads
        && steps.iter().all(adds_once)
        && func.regions_in(func.body).iter().all(is_kept))
    .then_some(steps)
}

fn is_resize(func: &Function, inst: InstId, least: Type) -> bool {
    matches!(func[inst].op, Op::Cast(Cast::ZeroExtend | Cast::SignExtend | Cast::Truncate | Cast::Narrow))
        && func.ty(func.result(inst)).bits() >= least.bits()
}

/// It touches a counter only where the recursion would have.
fn wrapper(old: &Function, inner: SymbolId, counters: impl Iterator<Item = Counter> + Clone) -> Function {
    let mut func = old.clone();
    let (body, params) = (func.body, func[func.body].params.clone());
    let types: Vec<Type> =
        old.signature.results.iter().copied().chain(counters.clone().map(|counter| counter.ty)).collect();
    let mut b = Builder::new(&mut func, old.span);
    let results = b.call(inner, &params, &types);
    let (own, counts) = results.split_at(old.signature.results.len());
    for (counter, &count) in counters.zip(counts) {
        let zero = b.func.constant(counter.ty, 0);
        let has_changed = b.compare(Cmp::Ne, count, zero);
        let add = |b: &mut Builder| {
            let address = b.offset(counter.base, counter.offset);
            add_to(b, address, count);
            Values::new()
        };
        b.if_else(has_changed, add, |_| Values::new());
    }
    let insts = b.finish();
    (func[body].insts, func[body].exit) = (insts, Exit::new(Target::Return, own));
    func
}

fn add_to(b: &mut Builder, address: Value, more: Value) {
    let so_far = b.load(b.func.ty(more), address);
    let sum = b.binary(BinOp::Add, so_far, more);
    b.store(address, sum);
}
