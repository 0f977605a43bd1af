//! From the exit test of a loop to the range of a `For`.

use asterix_analysis::loops::{ENDLESS, Interval, Scope, interval};
use asterix_ir::{BinOp, Builder, Cast, Cmp, Function, Op, Type, Value, Wrap};

use crate::materialize::Materializer;

/// A 64-bit counter that wraps past its bound with a step up to this runs for years afterwards.
const MAX_UNCHECKED_STEP: i64 = 4096;

/// The loop goes on while `extend(counter + offset)` is short of `bound`.
pub(super) struct Counter {
    initial: Value,
    offset: i64,
    extend: Option<Cast>,
    step: Step,
    bound: Value,
    relation: Relation,
    signed: bool,
    /// Otherwise the loop may be left early, and its bound may be the last value of its type.
    must_end: bool,
}

#[derive(Clone, Copy)]
enum Step {
    Constant(i64),
    /// Taken to be positive: otherwise the counter overflows, or the loop never ends.
    Variable(Value),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    Strict,
    Inclusive,
    /// Until equal, wrapping around if need be.
    Unequal,
}

impl Counter {
    /// Reads the test `condition == stays_on`. `must_end` says that only this test ends the loop and that
    /// nothing outside can see it run, so that C lets us assume that it ends (6.8.5).
    pub fn find(scope: &Scope, condition: Value, stays_on: bool, must_end: bool) -> Option<Counter> {
        let func = scope.func;
        let test = func.producer(condition)?;
        let Op::Compare(cmp) = test.op else { return None };
        let (cmp, left, right) = if stays_on {
            (cmp, test.args[0], test.args[1])
        } else {
            (cmp.negated_swapped()?, test.args[1], test.args[0])
        };
        let on_left = scope.varies(left);
        let (tested, bound) = if on_left { (left, right) } else { (right, left) };
        if scope.varies(bound)
            || cmp.is_float()
            || cmp == Cmp::Eq
            || !(8..=64).contains(&func.ty(bound).bits())
        {
            return None;
        }
        let (extend, inner) = match func.producer(tested).map(|inst| (&inst.op, &inst.args)) {
            Some((&Op::Cast(cast @ (Cast::SignExtend | Cast::ZeroExtend)), args)) => (Some(cast), args[0]),
            _ => (None, tested),
        };
        let (param, offset, offset_exact) = strip_constants(func, inner);
        let body = &func[scope.body()];
        let position = body.params.iter().position(|&other| other == param)?;
        let (step, step_exact) = step_of(scope, param, *body.exit.args.get(position)?)?;
        let pointer = func.ty(param) == Type::PTR;
        // A bound that a pointer must reach is an address, and so reads the same signed.
        let in_range = pointer && must_end;
        let exact = step_exact && offset_exact;
        let rising = !matches!(step, Step::Constant(..0));
        let unit = matches!(step, Step::Constant(1 | -1));

        let (relation, signed) = match cmp {
            // A variable step may reach the bound from either side.
            Cmp::Ne if matches!(step, Step::Variable(_)) => return None,
            Cmp::Ne if must_end && exact && extend != Some(Cast::ZeroExtend) => (Relation::Strict, true),
            Cmp::Ne if unit && extend.is_none() && !pointer => (Relation::Unequal, false),
            Cmp::SLt | Cmp::ULt if rising == on_left => (Relation::Strict, in_range || cmp == Cmp::SLt),
            Cmp::SLe | Cmp::ULe if rising == on_left => (Relation::Inclusive, in_range || cmp == Cmp::SLe),
            _ => return None,
        };
        let counter = Counter {
            initial: func[scope.root].args[position],
            offset,
            extend,
            step,
            bound,
            relation,
            signed,
            must_end,
        };
        // The order in which the test sees the counter must be one in which it moves steadily.
        let steady =
            extend != Some(Cast::SignExtend) || signed || exact && (rising || relation == Relation::Strict);
        let never_overflows = exact && (extend == Some(Cast::SignExtend) || extend.is_none() && signed);
        let sound = match step {
            Step::Variable(_) => never_overflows && signed && must_end,
            Step::Constant(_) if relation == Relation::Unequal => true,
            Step::Constant(step) => {
                let wrap_is_endless = unit || func.ty(param).bits() == 64 && step.abs() <= MAX_UNCHECKED_STEP;
                let stays_positive = signed || extend != Some(Cast::SignExtend) || rising || must_end;
                steady
                    && stays_positive
                    && (never_overflows && (signed || unit && relation == Relation::Strict)
                        || counter.stops_before_wrapping(func, func.ty(param), step)
                        || wrap_is_endless && must_end)
            }
        };
        sound.then_some(counter)
    }

    pub fn has_variable_step(&self) -> bool {
        matches!(self.step, Step::Variable(_))
    }

    /// Whether the test fails at the latest on the last value that the counter's type holds.
    fn stops_before_wrapping(&self, func: &Function, ty: Type, step: i64) -> bool {
        let overshoot = i128::from(step.abs()) - i128::from(self.relation == Relation::Strict);
        if overshoot == 0 && self.extend.is_none() {
            return true;
        }
        let reads_signed = self.extend.map_or(self.signed, |cast| cast == Cast::SignExtend);
        let room = if reads_signed {
            Interval::of_type(ty)
        } else {
            Interval { low: 0, high: (1 << ty.bits()) - 1 }
        };
        let bound = interval(func, self.bound, &[]);
        (self.signed || bound.low >= 0 && !reads_signed)
            && if step > 0 { bound.high + overshoot <= room.high } else { bound.low - overshoot >= room.low }
    }

    /// Emits the start and end of a range with one index for each time that the test passes. If `spare`,
    /// there is room for one more index after them.
    pub fn range(&self, b: &mut Builder, before: &mut Materializer, spare: bool) -> [Value; 2] {
        let bound = before.value(b, self.bound);
        let first = self.first(b, b.func.ty(bound));
        let (zero, one, endless) = (b.i64(0), b.i64(1), b.i64(ENDLESS));
        let rising = !matches!(self.step, Step::Constant(..0));
        let wide = b.func.ty(bound) == Type::I64 || b.func.ty(bound) == Type::PTR && !self.signed;
        if self.relation == Relation::Unequal {
            let gap =
                if rising { b.binary(BinOp::Sub, bound, first) } else { b.binary(BinOp::Sub, first, bound) };
            return [
                zero,
                if wide {
                    b.binary(BinOp::UMin, gap, endless)
                } else {
                    b.cast(Cast::ZeroExtend, gap, Type::I64)
                },
            ];
        }
        let [first, bound] = [first, bound].map(|value| self.widen(b, value));
        let wrap = if wide { Wrap::Wraps } else { Wrap::Never };
        let exact = |b: &mut Builder, op, x, y| b.value(Op::Binary(op, wrap), &[x, y], Type::I64);
        let past = |b: &mut Builder, x| {
            if self.relation == Relation::Inclusive { exact(b, BinOp::Add, x, one) } else { x }
        };
        let small_start = b.func.const_int(first).is_some_and(|first| (0..ENDLESS).contains(&first));
        if matches!(self.step, Step::Constant(1)) && b.func.ty(self.bound) != Type::PTR {
            if !wide || self.signed && self.relation == Relation::Strict && !spare {
                return [first, past(b, bound)];
            }
            if !self.signed && small_start {
                let end = past(b, bound);
                return [first, b.binary(BinOp::UMin, end, endless)];
            }
        }
        let (low, high) = if rising { (first, bound) } else { (bound, first) };
        let mut gap = exact(b, BinOp::Sub, high, low);
        let unit = matches!(self.step, Step::Constant(1 | -1));
        if wide && unit && !self.must_end && self.relation == Relation::Inclusive {
            // A count of every value of the type would wrap to zero.
            let most = b.i64(-2);
            gap = b.binary(BinOp::UMin, gap, most);
        }
        let gap = past(b, gap);
        let count = match self.step {
            Step::Constant(1 | -1) if !wide => return [zero, gap],
            Step::Constant(1 | -1) => gap,
            step => {
                let size = match step {
                    Step::Constant(step) => b.i64(step.abs()),
                    Step::Variable(step) => {
                        let step = before.value(b, step);
                        let step = b.cast(Cast::SignExtend, step, Type::I64);
                        b.binary(BinOp::SMax, step, one)
                    }
                };
                let last = exact(b, BinOp::Sub, gap, one);
                let steps = b.binary(BinOp::UDiv, last, size);
                b.binary(BinOp::Add, steps, one)
            }
        };
        let cmp = match (self.signed || !wide, self.relation == Relation::Strict) {
            (true, true) => Cmp::SLt,
            (true, false) => Cmp::SLe,
            (false, true) => Cmp::ULt,
            (false, false) => Cmp::ULe,
        };
        let runs = b.compare(cmp, low, high);
        let count = if wide { b.binary(BinOp::UMin, count, endless) } else { count };
        [zero, b.select(runs, count, zero)]
    }

    /// The first value that the test sees.
    fn first(&self, b: &mut Builder, tested: Type) -> Value {
        let ty = b.func.ty(self.initial);
        let first = if ty == Type::PTR || self.offset == 0 {
            b.offset(self.initial, self.offset)
        } else {
            let offset = b.func.int(ty, self.offset);
            b.binary(BinOp::Add, self.initial, offset)
        };
        self.extend.map_or(first, |cast| folded_cast(b, cast, first, tested))
    }

    fn widen(&self, b: &mut Builder, value: Value) -> Value {
        let cast = match b.func.ty(value) {
            Type::PTR => Cast::Bits,
            _ if self.signed => Cast::SignExtend,
            _ => Cast::ZeroExtend,
        };
        folded_cast(b, cast, value, Type::I64)
    }
}

fn folded_cast(b: &mut Builder, cast: Cast, value: Value, ty: Type) -> Value {
    let constant = b.func.const_bits(value).filter(|_| b.func.ty(value) != ty);
    match constant.and_then(|bits| asterix_ir::fold(&Op::Cast(cast), &[(b.func.ty(value), bits)], ty)) {
        Some(bits) => b.func.constant(ty, bits),
        None => b.cast(cast, value, ty),
    }
}

/// `(base, offset, exact)` such that the value is `base + offset`, without overflow if `exact`.
fn strip_constants(func: &Function, mut value: Value) -> (Value, i64, bool) {
    let (mut offset, mut exact) = (0i64, true);
    while let Some(inst) = func.producer(value) {
        let (added, wrap) = match inst.op {
            Op::Offset { bytes } => (Some(bytes), Wrap::Never),
            Op::Binary(BinOp::Add, wrap) => (func.const_int(inst.args[1]), wrap),
            _ => break,
        };
        let Some(sum) =
            added.and_then(|added| offset.checked_add(added)).filter(|sum| sum.unsigned_abs() < 1 << 31)
        else {
            break;
        };
        (value, offset, exact) = (inst.args[0], sum, exact && wrap == Wrap::Never);
    }
    (value, offset, exact)
}

fn step_of(scope: &Scope, param: Value, next: Value) -> Option<(Step, bool)> {
    let func = scope.func;
    let (base, step, exact) = strip_constants(func, next);
    if base == param {
        let fits = Interval { low: step.into(), high: step.into() }.within(Interval::of_type(func.ty(param)));
        return (step != 0 && fits).then_some((Step::Constant(step), exact));
    }
    let sum = func.producer(next).filter(|inst| inst.op == Op::Binary(BinOp::Add, Wrap::Never))?;
    let other = sum.args[usize::from(sum.args[0] == param)];
    (sum.args.contains(&param) && !scope.varies(other) && func.const_int(other).is_none())
        .then_some((Step::Variable(other), true))
}
