//! Folds constants, applies identities and merges equal computations, in one walk in program order.
//!
//! A rule takes an operation whose operands are already simple, and gives an equal value. What it builds
//! goes through the rules again, so every rule must make progress. Conditions of the branches that lead to
//! a place count as constants there.

mod addresses;
mod arithmetic;
mod bitwise;
mod casts;
mod compare;
mod control;
mod facts;
mod floats;
mod lanes;
mod memory;
mod select;

use asterix_ir::{BinOp, Cast, Cmp, Def, Function, InstId, Op, Span, Substitution, Type, Value, Wrap, fold};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use facts::{Facts, Key};

pub fn simplify(func: &mut Function) -> bool {
    let mut simplifier = Simplifier {
        span: func.span,
        func,
        out: Vec::new(),
        facts: Facts::default(),
        replaced: Substitution::default(),
        completing: FxHashSet::default(),
        changed: false,
    };
    simplifier.region(simplifier.func.body, None);
    simplifier.changed
}

struct Simplifier<'f> {
    func: &'f mut Function,
    /// The instructions so far of the region at hand.
    out: Vec<InstId>,
    /// Given to new instructions.
    span: Span,
    facts: Facts,
    replaced: Substitution,
    /// The holders of regions after which control may go on.
    completing: FxHashSet<InstId>,
    changed: bool,
}

impl Simplifier<'_> {
    /// Keeps a pure instruction, or finds another value for its result.
    fn pure(&mut self, inst: InstId) {
        let (op, args, result) =
            (self.func[inst].op.clone(), self.func[inst].args.clone(), self.func.result(inst));
        let ty = self.func.ty(result);
        let key = Key::new(&op, &args, ty);
        let Some(value) = self.rewrite(&op, &args, ty).or_else(|| self.facts.value_of(&key)) else {
            self.facts.define(key, result);
            return self.out.push(inst);
        };
        if let Def::Result(heir) = self.func.def(value)
            && self.func[heir].text.is_none()
            && self.func[heir].op.is_pure()
        {
            self.func[heir].text = self.func[inst].text.take();
        }
        self.replace(result, value);
    }

    fn rewrite(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        if ty.is_vector() || self.func.ty(args[0]).is_vector() {
            return self.rewrite_lanes(op, args, ty);
        }
        let constants: Option<SmallVec<[_; 3]>> =
            args.iter().map(|&arg| Some((self.func.ty(arg), self.func.const_bits(arg)?))).collect();
        if let Some(bits) = constants.and_then(|constants| fold(op, &constants, ty)) {
            return Some(self.func.constant(ty, bits));
        }
        match (op, args) {
            (_, &[a, b]) if commutes(op) && self.rank(a) > self.rank(b) => {
                Some(self.emit(op.clone(), &[b, a], ty))
            }
            (&Op::Binary(op, _), &[a, b]) if op.is_float() => self.rewrite_float(op, a, b),
            (&Op::Binary(op, wrap), &[a, b]) => {
                self.rewrite_arithmetic(op, wrap, a, b).or_else(|| self.rewrite_bitwise(op, wrap, a, b))
            }
            (&Op::Unary(op), &[a]) => self.rewrite_unary(op, a),
            (&Op::Compare(cmp), &[a, b]) => self.rewrite_compare(cmp, a, b),
            (&Op::Cast(cast), &[a]) => self.rewrite_cast(cast, a, ty),
            (Op::Select, &[condition, a, b]) => self.rewrite_select(condition, a, b),
            (&Op::Index { scale }, &[base, index]) => self.rewrite_index(base, index, scale),
            (&Op::Offset { bytes }, &[base]) => self.rewrite_offset(base, bytes),
            _ => None,
        }
    }

    /// Of operands that commute, the one of higher rank goes on the right.
    fn rank(&self, value: Value) -> u8 {
        match self.func.def(value) {
            Def::Const(_) => 2,
            Def::Symbol(_) => 1,
            Def::Param(_) | Def::Result(_) => 0,
        }
    }

    /// The simplest value for a pure operation, with a new instruction if need be.
    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let key = Key::new(&op, args, ty);
        self.rewrite(&op, args, ty).or_else(|| self.facts.value_of(&key)).unwrap_or_else(|| {
            let inst = self.func.add_inst(op, args, &[ty], self.span);
            self.out.push(inst);
            self.facts.define(key, self.func.result(inst));
            self.func.result(inst)
        })
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.replaced.insert(old, new);
        self.changed = true;
    }

    fn binary(&mut self, op: BinOp, wrap: Wrap, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op, wrap), &[a, b], self.func.ty(a))
    }

    /// A binary operation with a constant on the right.
    fn binary_with(&mut self, op: BinOp, wrap: Wrap, a: Value, bits: u128) -> Value {
        let constant = self.like(a, bits);
        self.binary(op, wrap, a, constant)
    }

    fn compare(&mut self, cmp: Cmp, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(cmp), &[a, b], Type::BOOL)
    }

    /// Converts, unless the value has the type already.
    fn cast(&mut self, cast: Cast, value: Value, ty: Type) -> Value {
        if self.func.ty(value) == ty { value } else { self.emit(Op::Cast(cast), &[value], ty) }
    }

    fn not(&mut self, condition: Value) -> Value {
        self.binary_with(BinOp::Xor, Wrap::Wraps, condition, 1)
    }

    fn bool(&mut self, truth: bool) -> Value {
        self.func.constant(Type::BOOL, truth.into())
    }

    /// A constant of the type of `model`.
    fn like(&mut self, model: Value, bits: u128) -> Value {
        self.func.constant(self.func.ty(model), bits)
    }

    fn as_binary(&self, value: Value) -> Option<(BinOp, Wrap, Value, Value)> {
        let inst = self.func.producer(value)?;
        let Op::Binary(op, wrap) = inst.op else { return None };
        Some((op, wrap, inst.args[0], inst.args[1]))
    }

    /// Matches `x op constant`.
    fn as_binary_with(&self, op: BinOp, value: Value) -> Option<(Wrap, Value, u128)> {
        let (found, wrap, a, b) = self.as_binary(value)?;
        self.func.const_bits(b).filter(|_| found == op).map(|bits| (wrap, a, bits))
    }

    fn as_cast(&self, value: Value) -> Option<(Cast, Value)> {
        let inst = self.func.producer(value)?;
        let Op::Cast(cast) = inst.op else { return None };
        Some((cast, inst.args[0]))
    }

    /// Matches a comparison that may be rewritten.
    fn as_compare(&self, value: Value) -> Option<(Cmp, Value, Value)> {
        let inst = self.func.producer(value)?;
        let Op::Compare(cmp) = inst.op else { return None };
        (!(self.func.strict_float && cmp.is_float())).then_some((cmp, inst.args[0], inst.args[1]))
    }

    /// Matches the negation of a `Bool`.
    fn as_not(&self, value: Value) -> Option<Value> {
        let (_, inner, bits) = self.as_binary_with(BinOp::Xor, value)?;
        (bits == 1 && self.func.ty(value) == Type::BOOL).then_some(inner)
    }

    /// Matches a `Bool` that was widened to 0 or 1.
    fn as_widened_bool(&self, value: Value) -> Option<Value> {
        let (cast, inner) = self.as_cast(value)?;
        (cast == Cast::ZeroExtend && self.func.ty(inner) == Type::BOOL).then_some(inner)
    }
}

fn commutes(op: &Op) -> bool {
    match op {
        Op::Binary(op, _) => op.is_commutative(),
        Op::Compare(cmp) => matches!(cmp, Cmp::Eq | Cmp::Ne | Cmp::FEq | Cmp::FNe | Cmp::Unordered),
        _ => false,
    }
}
