//! Computes values of a loop ahead of it, in a way that cannot fault, even where the loop would not compute them.

use asterix_analysis::loops::{Atom, Condition, Poly};
use asterix_exchange::calls::ANYWHERE;
use asterix_ir::{BinOp, Builder, Cast, Cmp, Def, Function, InstId, Module, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::materialize::Materializer;
use crate::runtime;

#[derive(Clone)]
pub(super) struct Slice {
    inside: FxHashSet<Value>,
    copies: FxHashMap<Value, Value>,
}

impl Slice {
    pub fn ahead_of(func: &Function, holder: InstId) -> Slice {
        let inside = func[holder].regions.iter().flat_map(|&region| func.values_defined_in(region)).collect();
        Slice { inside, copies: FxHashMap::default() }
    }

    /// For one iteration.
    pub fn with_index(mut self, index: Value, value: Value) -> Slice {
        self.copies.insert(index, value);
        self
    }

    pub fn value(&mut self, module: &mut Module, b: &mut Builder, value: Value) -> Value {
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        let (true, Def::Result(inst)) = (self.inside.contains(&value), b.func.def(value)) else {
            return value;
        };
        let args: Vec<Value> =
            b.func[inst].args.clone().into_iter().map(|arg| self.value(module, b, arg)).collect();
        let ty = b.func.ty(value);
        let copy = match b.func[inst].op.clone() {
            Op::Load(_) => peek(module, b, args[0], ty),
            Op::Binary(op, _) if !b.func.can_speculate(inst) => divide(b, op, args[0], args[1]),
            op => b.value(op, &args, ty),
        };
        self.copies.insert(value, copy);
        copy
    }

    /// The polynomials, and the flags with [`ANYWHERE`] added unless the condition holds and nothing overflows.
    pub fn bounds<const N: usize>(
        &mut self,
        module: &mut Module,
        b: &mut Builder,
        polys: [&Poly; N],
        provided: &Condition,
        flags: u64,
    ) -> ([Value; N], Value) {
        let (mut emitter, mut overflows) = (Materializer::default(), Vec::new());
        let values = polys.map(|poly| {
            let early = poly.map_atoms(|atom| Atom { value: self.value(module, b, atom.value), ..atom });
            emitter.checked(b, &early, &mut overflows)
        });
        let provided = provided.map_values(&mut |value| self.value(module, b, value));
        let (holds, doubted, flags) =
            (emitter.condition(b, &provided), b.i64((flags | ANYWHERE) as i64), b.i64(flags as i64));
        let flags = b.select(holds, flags, doubted);
        (values, overflows.into_iter().fold(flags, |flags, overflow| b.select(overflow, doubted, flags)))
    }
}

fn peek(module: &mut Module, b: &mut Builder, address: Value, ty: Type) -> Value {
    let size = b.i64(ty.size() as i64);
    let word = runtime::call(
        module,
        b,
        "__asterix_peek",
        &[address, size],
        &[if ty == Type::PTR { ty } else { Type::I64 }],
    )[0];
    match ty {
        Type::PTR => word,
        Type::F32 => {
            let bits = b.cast(Cast::Truncate, word, Type::I32);
            b.cast(Cast::Bits, bits, ty)
        }
        _ => b.cast(if ty.is_float() { Cast::Bits } else { Cast::Truncate }, word, ty),
    }
}

/// Where the division would trap, the program does not get to it.
fn divide(b: &mut Builder, op: BinOp, dividend: Value, divisor: Value) -> Value {
    let [zero, one, minus_one] = [0, 1, -1].map(|number| b.func.int(b.func.ty(divisor), number));
    let (is_zero, is_signed) = (b.compare(Cmp::Eq, divisor, zero), matches!(op, BinOp::SDiv | BinOp::SRem));
    let negates = if is_signed { b.compare(Cmp::Eq, divisor, minus_one) } else { b.bool(false) };
    let is_unsafe = b.binary(BinOp::Or, is_zero, negates);
    let (divisor, negated) = (b.select(is_unsafe, one, divisor), b.binary(BinOp::Sub, zero, dividend));
    let dividend = b.select(negates, negated, dividend);
    b.binary(op, dividend, divisor)
}
