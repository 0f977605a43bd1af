//! Computing, ahead of a loop, values that do not vary in it.

use asterix_analysis::loops::{Atom, Condition, Poly};
use asterix_ir::{BinOp, Builder, Cast, Cmp, Def, Function, InstId, Op, Type, Value, Wrap};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Materializer {
    /// Defined in the loop, so an invariant among them has to be computed again.
    inside: FxHashSet<Value>,
    copies: FxHashMap<Value, Value>,
}

/// What to do about overflow while a polynomial is evaluated.
enum Overflow<'a> {
    Is(Wrap),
    /// Adds a `Bool` for each operation that may overflow.
    Noted(&'a mut Vec<Value>),
}

impl Materializer {
    /// For code ahead of this loop. The default is for code where every value is in scope.
    pub fn before(func: &Function, looping: InstId) -> Self {
        Materializer::around(func, &[looping])
    }

    /// For code ahead of all these loops, or in their place.
    pub fn around(func: &Function, loops: &[InstId]) -> Self {
        let inside =
            loops.iter().flat_map(|&looping| func.values_defined_in(func[looping].regions[0])).collect();
        Materializer { inside, copies: FxHashMap::default() }
    }

    /// Computes everything anew from here on, for a place where earlier results may be out of scope.
    pub fn forget(&mut self) {
        self.copies.clear();
    }

    pub fn value(&mut self, b: &mut Builder, value: Value) -> Value {
        let (true, Def::Result(inst)) = (self.inside.contains(&value), b.func.def(value)) else {
            return value;
        };
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        let args: Vec<Value> = b.func[inst].args.clone().into_iter().map(|arg| self.value(b, arg)).collect();
        let copy = b.value(b.func[inst].op.clone(), &args, b.func.ty(value));
        self.copies.insert(value, copy);
        copy
    }

    /// The polynomial as an `I64`.
    pub fn poly(&mut self, b: &mut Builder, poly: &Poly, wrap: Wrap) -> Value {
        self.sum(b, poly, &mut Overflow::Is(wrap))
    }

    /// As [`Self::poly`], adding a `Bool` for each operation that may overflow.
    pub fn checked(&mut self, b: &mut Builder, poly: &Poly, overflows: &mut Vec<Value>) -> Value {
        self.sum(b, poly, &mut Overflow::Noted(overflows))
    }

    /// `base + bytes`, with the steadier terms first so that outer loops can hoist them.
    pub fn address(&mut self, b: &mut Builder, base: Value, bytes: &Poly) -> Value {
        let mut terms: Vec<_> = bytes.terms().collect();
        let is_loop_parameter =
            |atom: &Atom| matches!(b.func.def(atom.value), Def::Param(region) if region != b.func.body);
        terms.sort_by_key(|(monomial, _)| monomial.iter().any(is_loop_parameter));
        let base = self.value(b, base);
        terms.into_iter().fold(base, |sum, (monomial, coefficient)| {
            let factor = self.poly(b, &Poly::from_terms([(monomial.clone(), 1)]), Wrap::Wraps);
            b.index(sum, factor, coefficient as i64)
        })
    }

    /// The condition as a `Bool`. An inequality whose arithmetic overflows is false.
    pub fn condition(&mut self, b: &mut Builder, condition: &Condition) -> Value {
        let (parts, op) = match condition {
            Condition::All(parts) => (parts, BinOp::And),
            Condition::Any(parts) => (parts, BinOp::Or),
            Condition::NotNegative(poly) => {
                let mut overflows = Vec::new();
                let sum = self.checked(b, &poly.symbolic_part(), &mut overflows);
                let least = b.i64(-poly.constant_term() as i64);
                let holds = b.compare(Cmp::SLe, least, sum);
                return overflows.into_iter().fold(holds, |holds, overflow| {
                    let fits = b.not(overflow);
                    b.binary(BinOp::And, holds, fits)
                });
            }
        };
        let values: Vec<Value> = parts.iter().map(|part| self.condition(b, part)).collect();
        values.into_iter().reduce(|x, y| b.binary(op, x, y)).unwrap_or_else(|| b.bool(op == BinOp::And))
    }

    fn sum(&mut self, b: &mut Builder, poly: &Poly, overflow: &mut Overflow) -> Value {
        let mut total = Sized { value: b.i64(0), bits: 0 };
        for (monomial, coefficient) in poly.terms() {
            let magnitude = coefficient.unsigned_abs();
            let factors: Vec<Sized> = monomial.iter().map(|atom| self.atom(b, atom.value)).collect();
            let scale = Sized { value: b.i64(magnitude as i64), bits: 128 - (magnitude - 1).leading_zeros() };
            let factors = factors.into_iter().chain((magnitude != 1 || monomial.is_empty()).then_some(scale));
            if let Some(term) = factors.reduce(|x, y| apply(b, BinOp::Mul, x, y, overflow)) {
                total =
                    apply(b, if coefficient < 0 { BinOp::Sub } else { BinOp::Add }, total, term, overflow);
            }
        }
        total.value
    }

    fn atom(&mut self, b: &mut Builder, value: Value) -> Sized {
        let range = asterix_analysis::loops::interval(b.func, value, &[]);
        let bits =
            128 - range.low.unsigned_abs().max(range.high.unsigned_abs()).saturating_sub(1).leading_zeros();
        let value = self.value(b, value);
        if b.func.ty(value) == Type::PTR {
            Sized { value: b.cast(Cast::Bits, value, Type::I64), bits: ADDRESS_BITS }
        } else {
            Sized { value: b.cast(Cast::SignExtend, value, Type::I64), bits }
        }
    }
}

/// No pointer through which a program reaches memory is larger.
const ADDRESS_BITS: u32 = 57;

/// A value whose magnitude is at most two to the power of `bits`.
#[derive(Clone, Copy)]
struct Sized {
    value: Value,
    bits: u32,
}

fn apply(b: &mut Builder, op: BinOp, x: Sized, y: Sized, overflow: &mut Overflow) -> Sized {
    if op == BinOp::Add && b.func.const_int(x.value) == Some(0) {
        return y;
    }
    let bits = if op == BinOp::Mul { x.bits + y.bits } else { x.bits.max(y.bits) + 1 };
    let wrap = match overflow {
        Overflow::Is(wrap) => *wrap,
        Overflow::Noted(overflows) => {
            if bits >= 63 {
                overflows.push(b.value(Op::Overflows(op), &[x.value, y.value], Type::BOOL));
            }
            Wrap::Wraps
        }
    };
    Sized { value: b.value(Op::Binary(op, wrap), &[x.value, y.value], Type::I64), bits: bits.min(63) }
}

/// Moves an instruction to a new id, which it gives, and leaves an empty `Block` in its place that keeps
/// the results. The instruction must not be the target of a break.
pub fn vacate(func: &mut Function, inst: InstId) -> InstId {
    let old = func[inst].clone();
    let moved = func.add_inst(old.op, &old.args, &func.types(&old.results), old.span);
    func[moved].regions = old.regions;
    let region = func.add_region(&[]);
    let place = &mut func[inst];
    (place.op, place.regions) = (Op::Block, [region][..].into());
    place.args.clear();
    moved
}
