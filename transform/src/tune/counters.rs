//! Widens the `int` counters of uncounted loops, where they serve as subscripts.
//!
//! ```text
//! before: loop (j: i32 = a) { load p + 4*sext(j); yield j - 1 }
//! after:  loop (j: i64 = sext(a)) { load p + 4*j; yield j - 1 }
//! ```
//!
//! Legal because the counter changes only by arithmetic that never overflows.

use asterix_ir::{
    BinOp, Builder, Cast, Function, InstId, Op, RegionId, Substitution, Target, Type, Value, Wrap,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Each counter costs a sweep over its loop, so only this many carried values are tried.
const MAX_CARRIED: usize = 16;

pub fn widen_counters(func: &mut Function) {
    let mut extended = FxHashSet::default();
    func.walk(func.body, &mut |inst| {
        if func[inst].op == Op::Cast(Cast::SignExtend) && func.ty(func.result(inst)) == Type::I64 {
            extended.insert(func[inst].args[0]);
        }
    });
    for region in func.regions_in(func.body) {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut func[region].insts) {
            if matches!(func[inst].op, Op::Loop(_)) {
                for position in 0..func[inst].args.len().min(MAX_CARRIED) {
                    let chain = chain(func, func[inst].regions[0], position);
                    if !chain.is_disjoint(&extended) {
                        insts.extend(widen(func, inst, position, &chain));
                    }
                }
            }
            insts.push(inst);
        }
        func[region].insts = insts;
    }
}

/// The operands of an instruction that give the same number when it is computed wider.
fn widenable(func: &Function, inst: InstId) -> &[Value] {
    match func[inst].op {
        Op::Binary(BinOp::Add | BinOp::Sub, Wrap::Never) => &func[inst].args,
        Op::Select => &func[inst].args[1..],
        _ => &[],
    }
}

/// The values that lead from an `I32` parameter to its next value. Empty unless it is a counter.
fn chain(func: &Function, body: RegionId, position: usize) -> FxHashSet<Value> {
    let (body, mut chain) = (&func[body], FxHashSet::default());
    if body.exit.target != Target::Yield || func.ty(body.params[position]) != Type::I32 {
        return chain;
    }
    let mut derived = FxHashSet::from_iter([body.params[position]]);
    for &inst in &body.insts {
        if widenable(func, inst).iter().any(|arg| derived.contains(arg)) {
            derived.insert(func.result(inst));
        }
    }
    chain.extend(derived.get(&body.exit.args[position]));
    for &inst in body.insts.iter().rev() {
        if func[inst].results.iter().any(|result| chain.contains(result)) {
            chain.extend(widenable(func, inst).iter().filter(|arg| derived.contains(arg)));
        }
    }
    chain
}

/// Adds a wide counter, of which the old values become narrowings. Gives what goes ahead of the loop.
fn widen(func: &mut Function, looping: InstId, position: usize, chain: &FxHashSet<Value>) -> Vec<InstId> {
    let (body, span) = (func[looping].regions[0], func[looping].span);
    let (old, counter) = (func[body].params[position], func.add_param(body, Type::I64));
    let insts = std::mem::take(&mut func[body].insts);
    let mut b = Builder::new(func, span);
    let mut narrowed = Substitution::default();
    narrowed.insert(old, b.cast(Cast::Narrow, counter, Type::I32));
    let mut wide = FxHashMap::from_iter([(old, counter)]);
    for inst in insts {
        let Some(&result) = b.func[inst].results.first().filter(|result| chain.contains(result)) else {
            b.insts.push(inst);
            continue;
        };
        let mut args = b.func[inst].args.clone();
        for arg in args.iter_mut().rev().take(widenable(b.func, inst).len()) {
            *arg = wide.get(arg).copied().unwrap_or_else(|| b.cast(Cast::SignExtend, *arg, Type::I64));
        }
        let widened = b.value(b.func[inst].op.clone(), &args, Type::I64);
        wide.insert(result, widened);
        narrowed.insert(result, b.cast(Cast::Narrow, widened, Type::I32));
    }
    let next = wide[&b.func[body].exit.args[position]];
    b.func[body].exit.args.push(next);
    b.func[body].insts = std::mem::take(&mut b.insts);
    narrowed.apply(b.func, body);
    let first = b.cast(Cast::SignExtend, b.func[looping].args[position], Type::I64);
    b.func[looping].args.push(first);
    b.finish()
}
