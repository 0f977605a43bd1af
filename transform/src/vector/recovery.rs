//! Recognizes `if (isnan(x)) x = f(...)`, which is how a complex product recovers its infinities.
//!
//! Such an `If` is almost never taken, so it need not stop a loop from being vectorized: when some lane does take
//! it, every lane runs a scalar copy.

use asterix_ir::{BinOp, Cmp, Function, InstId, Op, Target, Value};

/// How many `And`s of tests for NaN are looked through.
const MAX_DEPTH: u32 = 2;

pub fn is_recovery(func: &Function, id: InstId) -> bool {
    let inst = &func[id];
    if inst.op != Op::If || !tests_for_nan(func, inst.args[0], MAX_DEPTH) {
        return false;
    }
    let (rare, usual) = (&func[inst.regions[0]], &func[inst.regions[1]]);
    usual.insts.is_empty()
        && [rare, usual].iter().all(|arm| arm.exit.target == Target::Yield)
        && rare.insts.iter().all(|&inst| func[inst].regions.is_empty())
        && rare.insts.iter().any(|&inst| matches!(func[inst].op, Op::Call(_)))
}

fn tests_for_nan(func: &Function, condition: Value, depth: u32) -> bool {
    func.producer(condition).is_some_and(|inst| match inst.op {
        Op::Compare(Cmp::Unordered) => true,
        Op::Binary(BinOp::And, _) => {
            depth > 0 && inst.args.iter().any(|&arg| tests_for_nan(func, arg, depth - 1))
        }
        _ => false,
    })
}
