//! Bounds on a subscript that the loop computes from data, such as `x % n`, `x & mask` or one that is clamped.

use asterix_ir::{BinOp, Cast, Cmp, InstId, Op, Target, Type, Value};

use crate::loops::{Bytes, Condition, Interval, Known, Poly, Reading, Scope, comparisons, interval};

/// Constant bounds beyond these come from a type or a shift, and say little about an array.
const TIGHT: Interval = Interval { low: -1 << 17, high: 1 << 17 };
const MAX_DEPTH: u32 = 6;

/// The bytes that an access may touch over the whole loop, counted from its base.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reach {
    pub low: Poly,
    pub high: Poly,
    pub provided: Condition,
}

pub(super) fn reach(scope: &Scope, inst: InstId, bytes: &Bytes) -> Option<Reach> {
    let func = scope.func;
    let base = scope.read(bytes.base, Reading::Modular);
    let (mut start, mut end) = (&bytes.start - &base, &bytes.end - &base);
    let tests = scope.ancestors(inst).filter(|&(_, holder)| func[holder].op == Op::If);
    let known: Vec<Known> =
        tests.map(|(arm, holder)| (func[holder].args[0], func[holder].regions[0] == arm)).collect();
    let (mut domain, mut provided) = (bytes.domain.clone(), Vec::new());
    let ends = |value: Value| {
        let [low, high] = [false, true].map(|upward| Ends { scope, upward }.of(value, &known, MAX_DEPTH));
        // A test of the upper end alone is common, and the start of the object may do for the other.
        let least = (func.ty(value) == Type::I32).then(|| End::new(i128::from(i32::MIN).into()));
        low.or(least).zip(high)
    };
    // The program tests `bin`, but the address has `x - least` in its place.
    for tested in tests_of(scope, &known).into_iter().flat_map(|(_, left, right)| [left, right]) {
        if scope.varies(tested) && scope.counted_by(tested).is_none() && ends(tested).is_some() {
            let own = scope.read(tested, Reading::Exact);
            let (times, rest) = start.divide(&own);
            let is_apart = own.values().all(|value| !scope.varies(value) || !rest.mentions(value));
            if is_apart
                && scope.is_invariant(&times)
                && own.values().all(|value| scope.counted_by(value).is_none())
            {
                let change = &times * &(&Poly::from(tested) - &own);
                (start, end) = (&start + &change, &end + &change);
            }
        }
    }
    for value in end.values().filter(|&value| scope.varies(value) && scope.counted_by(value).is_none()) {
        if let Some((low, high)) = ends(value) {
            domain.bound(value, [low.poly, high.poly]);
            provided.extend([low.provided, high.provided]);
        }
    }
    let extent = domain.extent(scope, &start, &end)?;
    let provided = Condition::all(provided.into_iter().chain([extent.provided]));
    (!provided.is_false() && !scope.varies(bytes.base)).then_some(Reach {
        low: extent.low,
        high: extent.high,
        provided,
    })
}

fn tests_of(scope: &Scope, known: &[Known]) -> Vec<(Cmp, Value, Value)> {
    let mut tests = Vec::new();
    known.iter().for_each(|&known| comparisons(scope.func, known, &mut tests));
    tests
}

/// An invariant bound on a value that is read as signed.
struct End {
    poly: Poly,
    provided: Condition,
}

impl End {
    fn new(poly: Poly) -> End {
        End { poly, provided: Condition::TRUE }
    }

    fn provided(self, more: impl IntoIterator<Item = Condition>) -> Option<End> {
        let provided = Condition::all(more.into_iter().chain([self.provided]));
        (!provided.is_false()).then_some(End { poly: self.poly, provided })
    }
}

#[derive(Clone, Copy)]
struct Ends<'a> {
    scope: &'a Scope<'a>,
    upward: bool,
}

impl Ends<'_> {
    fn of(self, value: Value, known: &[Known], depth: u32) -> Option<End> {
        let ty = self.scope.func.ty(value);
        (ty.is_int() && !ty.is_vector() && ty.bits() <= 64 && depth > 0).then_some(())?;
        if let Some(poly) = self.invariant(value) {
            return Some(End::new(poly));
        }
        let Interval { low, high } = interval(self.scope.func, value, known);
        let constant = if self.upward { high } else { low };
        let constant = (TIGHT.low..=TIGHT.high).contains(&constant).then(|| End::new(constant.into()));
        constant.or_else(|| self.tested(value, known)).or_else(|| self.computed(value, known, depth - 1))
    }

    fn invariant(self, value: Value) -> Option<Poly> {
        (!self.scope.varies(value)).then(|| self.scope.read(value, Reading::Exact))
    }

    /// From zero to `most`, which must not be negative.
    fn up_to(self, most: Poly) -> Option<End> {
        let poly = if self.upward { most.clone() } else { 0.into() };
        End::new(poly).provided([Condition::not_negative(most)])
    }

    fn tested(self, value: Value, known: &[Known]) -> Option<End> {
        tests_of(self.scope, known).into_iter().find_map(|(cmp, left, right)| {
            let gap = i128::from(matches!(cmp, Cmp::SLt | Cmp::ULt));
            match cmp {
                Cmp::ULt | Cmp::ULe if left == value => self.up_to(&self.invariant(right)? + -gap),
                Cmp::SLt | Cmp::SLe if self.upward && left == value => {
                    Some(End::new(&self.invariant(right)? + -gap))
                }
                Cmp::SLt | Cmp::SLe if !self.upward && right == value => {
                    Some(End::new(&self.invariant(left)? + gap))
                }
                _ => None,
            }
        })
    }

    fn computed(self, value: Value, known: &[Known], depth: u32) -> Option<End> {
        let (func, inst) = (self.scope.func, self.scope.func.producer(value)?);
        let arg = |position: usize| self.of(inst.args[position], known, depth);
        match inst.op {
            Op::Cast(Cast::SignExtend) => arg(0),
            // These keep a value that fits.
            Op::Cast(cast @ (Cast::ZeroExtend | Cast::Truncate | Cast::Narrow)) => {
                let Interval { low, high } = Interval::of_type(func.ty(value));
                let source = |upward| Ends { upward, ..self }.of(inst.args[0], known, depth);
                let least = source(false)?;
                if cast == Cast::ZeroExtend {
                    return arg(0)?.provided([least.provided, Condition::not_negative(least.poly)]);
                }
                let (most, is_short) = (source(true)?, func.ty(value) != Type::I64);
                let fits = [
                    Condition::at_most(&low.into(), &least.poly),
                    Condition::at_most(&most.poly, &high.into()),
                ];
                arg(0).filter(|_| is_short)?.provided(fits.into_iter().chain([least.provided, most.provided]))
            }
            Op::Binary(BinOp::URem, _) => self.up_to(&self.invariant(inst.args[1])? + -1),
            Op::Binary(BinOp::SRem, _) => {
                let most = &self.invariant(inst.args[1])? + -1;
                End::new(if self.upward { most.clone() } else { -&most })
                    .provided([Condition::not_negative(most)])
            }
            Op::Binary(BinOp::And | BinOp::UMin, _) => {
                self.up_to(inst.args.iter().find_map(|&limit| self.invariant(limit))?)
            }
            Op::Binary(op @ (BinOp::SMin | BinOp::SMax), _) if self.upward == (op == BinOp::SMin) => {
                let limit = inst.args.iter().find_map(|&limit| self.invariant(limit));
                limit.map(End::new).or_else(|| arg(0)).or_else(|| arg(1))
            }
            Op::Binary(BinOp::SMin | BinOp::SMax, _) => self.further(arg(0)?, arg(1)?),
            Op::Select | Op::If => {
                let arm = |taken: bool| {
                    let chosen = if inst.op == Op::Select {
                        inst.args[2 - usize::from(taken)]
                    } else {
                        let exit = &func[inst.regions[usize::from(!taken)]].exit;
                        let position = inst.results.iter().position(|&result| result == value)?;
                        *exit.args.get(position).filter(|_| exit.target == Target::Yield)?
                    };
                    self.of(chosen, &[known, &[(inst.args[0], taken)]].concat(), depth)
                };
                self.further(arm(true)?, arm(false)?)
            }
            _ => None,
        }
    }

    /// A bound for both. Where they cannot be compared now, a size is likely to exceed a constant.
    fn further(self, a: End, b: End) -> Option<End> {
        let is_a_larger = (&a.poly - &b.poly).leading().is_some_and(|(_, coefficient)| coefficient > 0);
        let (small, large) = if is_a_larger { (b, a) } else { (a, b) };
        let ordered = Condition::at_most(&small.poly, &large.poly);
        let (chosen, other) = if self.upward { (large, small) } else { (small, large) };
        chosen.provided([ordered, other.provided])
    }
}
