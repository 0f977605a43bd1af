//! Constant bounds on an integer.

use asterix_ir::{BinOp, Cast, Cmp, Function, InstId, Op, Type, UnOp, Value, Wrap};

/// Both ends are included, and signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

/// A `Bool` and the value that it is known to have.
pub type Known = (Value, bool);

const MAX_DEPTH: u32 = 8;

/// Bounds a value of up to 64 bits, at a place where `known` holds.
pub fn interval(func: &Function, value: Value, known: &[Known]) -> Interval {
    bound(func, value, known, MAX_DEPTH)
}

/// The most iterations that a `For` of step 1 can have.
pub fn most_trips(func: &Function, for_loop: InstId) -> u64 {
    let [start, end] = [0, 1].map(|position| interval(func, func[for_loop].args[position], &[]));
    (end.high - start.low).max(0) as u64
}

/// Splits a known conjunction, disjunction or negation into the comparisons that it decides.
pub(crate) fn comparisons(func: &Function, (condition, truth): Known, found: &mut Vec<(Cmp, Value, Value)>) {
    let Some(inst) = func.producer(condition).filter(|_| found.len() < 32) else { return };
    match inst.op {
        Op::Compare(cmp) if truth => found.push((cmp, inst.args[0], inst.args[1])),
        Op::Compare(cmp) => found.extend(cmp.negated_swapped().map(|cmp| (cmp, inst.args[1], inst.args[0]))),
        Op::Binary(op @ (BinOp::And | BinOp::Or), _) if truth == (op == BinOp::And) => {
            inst.args.iter().for_each(|&arg| comparisons(func, (arg, truth), found));
        }
        Op::Binary(BinOp::Xor, _) if func.const_int(inst.args[1]) == Some(1) => {
            comparisons(func, (inst.args[0], !truth), found);
        }
        _ => {}
    }
}

impl Interval {
    pub fn of_type(ty: Type) -> Interval {
        match ty.bits().min(65) {
            1 => Interval { low: 0, high: 1 },
            bits => Interval { low: -1 << (bits - 1), high: (1 << (bits - 1)) - 1 },
        }
    }

    fn around(numbers: &[i128]) -> Interval {
        let ends = numbers.iter().fold((i128::MAX, i128::MIN), |(low, high), &n| (low.min(n), high.max(n)));
        Interval { low: ends.0, high: ends.1 }
    }

    pub fn within(self, outer: Interval) -> bool {
        outer.low <= self.low && self.high <= outer.high
    }

    /// The same bits read as unsigned.
    fn unsigned(self, ty: Type) -> Interval {
        if self.low >= 0 { self } else { Interval { low: 0, high: (1 << ty.bits()) - 1 } }
    }
}

fn bound(func: &Function, value: Value, known: &[Known], depth: u32) -> Interval {
    let whole = Interval::of_type(func.ty(value));
    if let Some(number) = func.const_int(value) {
        return Interval::around(&[number.into()]);
    }
    let mut result = computed(func, value, known, depth).filter(|found| found.within(whole)).unwrap_or(whole);
    let mut tests = Vec::new();
    known.iter().for_each(|&known| comparisons(func, known, &mut tests));
    for (cmp, left, right) in tests {
        let gap = i128::from(matches!(cmp, Cmp::SLt | Cmp::ULt));
        match (cmp, func.const_int(left).map(i128::from), func.const_int(right).map(i128::from)) {
            (Cmp::SLt | Cmp::SLe, Some(low), _) if right == value => result.low = result.low.max(low + gap),
            (Cmp::SLt | Cmp::SLe, _, Some(high)) if left == value => {
                result.high = result.high.min(high - gap)
            }
            (Cmp::ULt | Cmp::ULe, _, Some(high @ 0..)) if left == value => {
                result = Interval { low: result.low.max(0), high: result.high.min(high - gap) };
            }
            _ => {}
        }
    }
    result
}

/// What the defining operation gives without wrapping; the caller discards it if it does not fit.
fn computed(func: &Function, value: Value, known: &[Known], depth: u32) -> Option<Interval> {
    let inst = func.producer(value).filter(|_| depth > 0)?;
    if inst.args.iter().chain([&value]).any(|&arg| func.ty(arg).bits() > 64 || func.ty(arg).is_vector()) {
        return None;
    }
    let arg = |position: usize| bound(func, inst.args[position], known, depth - 1);
    match inst.op {
        Op::Cast(Cast::SignExtend) if func.ty(inst.args[0]) == Type::BOOL => {
            Some(Interval { low: -1, high: 1 })
        }
        Op::Cast(Cast::SignExtend | Cast::Truncate | Cast::Narrow) => Some(arg(0)),
        Op::Cast(Cast::ZeroExtend) => Some(arg(0).unsigned(func.ty(inst.args[0]))),
        Op::Unary(UnOp::LeadingZeros | UnOp::TrailingZeros | UnOp::CountOnes) => {
            Some(Interval { low: 0, high: 64 })
        }
        Op::Binary(op, wrap) => {
            let found = binary(op, func.ty(value), arg(0), arg(1))?;
            let whole = Interval::of_type(func.ty(value));
            let clipped = Interval { low: found.low.max(whole.low), high: found.high.min(whole.high) };
            Some(if wrap == Wrap::Never { clipped } else { found })
        }
        Op::Select | Op::If => {
            let arm = |taken: bool| {
                let chosen = if inst.op == Op::Select {
                    inst.args[2 - usize::from(taken)]
                } else {
                    let exit = &func[inst.regions[usize::from(!taken)]].exit;
                    let position = inst.results.iter().position(|&result| result == value)?;
                    *exit.args.get(position).filter(|_| exit.target == asterix_ir::Target::Yield)?
                };
                Some(bound(func, chosen, &[known, &[(inst.args[0], taken)]].concat(), depth - 1))
            };
            let (a, b) = (arm(true)?, arm(false)?);
            Some(Interval { low: a.low.min(b.low), high: a.high.max(b.high) })
        }
        _ => None,
    }
}

fn binary(op: BinOp, ty: Type, a: Interval, b: Interval) -> Option<Interval> {
    let corners = |f: fn(i128, i128) -> i128| {
        Interval::around(&[f(a.low, b.low), f(a.low, b.high), f(a.high, b.low), f(a.high, b.high)])
    };
    let shift = (b.low == b.high && (0..ty.bits().into()).contains(&b.low)).then_some(b.low);
    let (ua, ub) = (a.unsigned(ty), b.unsigned(ty));
    Some(match op {
        BinOp::Add => corners(|x, y| x + y),
        BinOp::Sub => corners(|x, y| x - y),
        BinOp::Mul => corners(i128::saturating_mul),
        BinOp::SMin => corners(i128::min),
        BinOp::SMax => corners(i128::max),
        BinOp::SDiv if b.low > 0 => corners(|x, y| x / y),
        BinOp::UDiv if ub.low > 0 => Interval { low: 0, high: ua.high / ub.low },
        BinOp::SRem if b.low > 0 => {
            Interval { low: if a.low < 0 { 1 - b.high } else { 0 }, high: b.high - 1 }
        }
        BinOp::URem => Interval { low: 0, high: ua.high.min((ub.high - 1).max(0)) },
        BinOp::And | BinOp::UMin => Interval { low: 0, high: ua.high.min(ub.high) },
        BinOp::Or | BinOp::Xor => {
            Interval { low: 0, high: (1 << (128 - (ua.high | ub.high).leading_zeros())) - 1 }
        }
        BinOp::Shl => shift.map(|by| Interval { low: a.low << by, high: a.high << by })?,
        BinOp::SShr => shift.map(|by| Interval { low: a.low >> by, high: a.high >> by })?,
        BinOp::UShr => shift.map(|by| Interval { low: ua.low >> by, high: ua.high >> by })?,
        _ => return None,
    })
}
