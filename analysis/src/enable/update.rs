//! Loads that serve only to combine a value into the place that they read.

use asterix_ir::{BinOp, Cast, Cmp, Function, InstId, Op, Order, Target, Type, Value};

use crate::loops::{Flow, Use};
use crate::memory::Address;

/// `*p = *p op x`, where nothing else depends on `*p`. `Add` stands for `Sub` too, and `FAdd` for `FSub`.
#[derive(Clone, Debug)]
pub struct Update {
    pub op: BinOp,
    pub ty: Type,
    pub load: InstId,
    pub stores: Vec<InstId>,
    /// The arithmetic between them, which may overflow on a partial result.
    pub steps: Vec<InstId>,
}

impl Update {
    pub fn accesses(&self) -> impl Iterator<Item = InstId> {
        std::iter::once(self.load).chain(self.stores.iter().copied())
    }
}

/// The updates among the instructions of a loop's body.
pub(super) fn updates(func: &Function, flow: &Flow, insts: &[InstId]) -> Vec<Update> {
    let is_scalar_load = |&inst: &InstId| {
        func[inst].op == Op::Load(Order::Plain) && {
            let ty = func.ty(func.result(inst));
            ty.is_float() || ty.is_int() && !ty.is_vector() && ty.bits() <= 64
        }
    };
    let loads = insts.iter().copied().filter(is_scalar_load);
    loads
        .filter_map(|load| combined(func, flow, load).or_else(|| replaced(func, flow, insts, load)))
        .collect()
}

fn combined(func: &Function, flow: &Flow, load: InstId) -> Option<Update> {
    let loaded = func.result(load);
    let (ty, mut chain, mut steps, mut stores) = (func.ty(loaded), Vec::new(), Vec::new(), Vec::new());
    let mut pending = vec![loaded];
    while let Some(value) = pending.pop() {
        if chain.contains(&value) {
            continue;
        }
        chain.push(value);
        for &usage in flow.uses(value) {
            match usage {
                Use::Merge(merge) => pending.push(merge),
                Use::Operand(inst) if stores_back(func, load, inst, value) => stores.push(inst),
                Use::Operand(inst) if matches!(func[inst].op, Op::Binary(..) | Op::Cast(_)) => {
                    steps.push(inst);
                    pending.push(func.result(inst));
                }
                _ => return None,
            }
        }
    }
    let op = steps.iter().find_map(|&step| accumulation(&func[step].op))?;
    // Only for these do the low bits of the result depend on the low bits of the operands alone.
    let may_widen = matches!(op, BinOp::Add | BinOp::Mul | BinOp::And | BinOp::Or | BinOp::Xor);
    let accumulates = |&step: &InstId| match func[step].op {
        Op::Cast(Cast::ZeroExtend | Cast::SignExtend | Cast::Truncate | Cast::Narrow) => {
            may_widen && func.ty(func.result(step)).bits() >= ty.bits()
        }
        Op::Binary(own, _) => {
            let [left, right] = [0, 1].map(|side| chain.contains(&func[step].args[side]));
            accumulation(&func[step].op) == Some(op) && left != right && (left || own.is_commutative())
        }
        _ => false,
    };
    let is_never_reset =
        chain.iter().flat_map(|&value| flow.inputs(value)).all(|(_, input)| chain.contains(input));
    (!stores.is_empty() && is_never_reset && steps.iter().all(accumulates)).then_some(Update {
        op,
        ty,
        load,
        stores,
        steps,
    })
}

fn accumulation(op: &Op) -> Option<BinOp> {
    use BinOp::*;
    match *op {
        Op::Binary(Sub, _) => Some(Add),
        Op::Binary(FSub, _) => Some(FAdd),
        Op::Binary(op @ (Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul), _) => {
            Some(op)
        }
        _ => None,
    }
}

/// Whether the instruction stores `value` where the load has read.
fn stores_back(func: &Function, load: InstId, inst: InstId, value: Value) -> bool {
    func[inst].op == Op::Store(Order::Plain)
        && func[inst].args[1] == value
        && func.ty(value) == func.ty(func.result(load))
        && Address::of(func, func[inst].args[0]) == Address::of(func, func[load].args[0])
}

/// `if (x > *p) *p = x;` and its kin.
fn replaced(func: &Function, flow: &Flow, insts: &[InstId], load: InstId) -> Option<Update> {
    let loaded = func.result(load);
    let &[Use::Operand(user)] = flow.uses(loaded) else { return None };
    // C compares narrow integers as `int`.
    let widening =
        Some(&func[user].op).filter(|op| matches!(op, Op::Cast(Cast::SignExtend | Cast::ZeroExtend)));
    let held = if widening.is_some() { func.result(user) } else { loaded };
    let &[Use::Operand(test)] = flow.uses(held) else { return None };
    let Op::Compare(cmp) = func[test].op else { return None };
    let &[Use::Operand(branch)] = flow.uses(func.result(test)) else { return None };
    let arms = &func[branch].regions;
    let only_yields = arms.iter().all(|&arm| func[arm].exit.target == Target::Yield);
    (func[branch].op == Op::If && func[branch].results.is_empty() && only_yields).then_some(())?;

    let effects =
        |side: usize| func[arms[side]].insts.iter().copied().filter(|&inst| !func.can_speculate(inst));
    let (store, if_true) = match (&Vec::from_iter(effects(0))[..], &Vec::from_iter(effects(1))[..]) {
        (&[store], []) => (store, true),
        ([], &[store]) => (store, false),
        _ => return None,
    };
    let is_left = func[test].args[0] == held;
    let mut challenger = func[test].args[usize::from(is_left)];
    if let Some(widening) = widening {
        challenger = func.producer(challenger).filter(|inst| inst.op == *widening)?.args[0];
    }
    let is_signed = matches!(cmp, Cmp::SLt | Cmp::SLe) && widening != Some(&Op::Cast(Cast::ZeroExtend));
    // A store in between could change the place after it was read.
    let between = insts.iter().skip_while(|&&inst| inst != load).take_while(|&&inst| inst != branch);
    let is_quiet =
        between.into_iter().all(|&inst| func[inst].op.is_pure() || matches!(func[inst].op, Op::Load(_)));
    let op = match (is_signed, is_left == if_true) {
        (true, true) => BinOp::SMax,
        (true, false) => BinOp::SMin,
        (false, true) => BinOp::UMax,
        (false, false) => BinOp::UMin,
    };
    let orders = matches!(cmp, Cmp::SLt | Cmp::SLe | Cmp::ULt | Cmp::ULe);
    (orders && is_quiet && stores_back(func, load, store, challenger)).then(|| Update {
        op,
        ty: func.ty(loaded),
        load,
        stores: vec![store],
        steps: Vec::new(),
    })
}
