//! Turns calls of some standard functions into instructions.
//!
//! Only a function that the program declares without defining it, and calls with its standard types, is
//! taken for the library's.

use asterix_ir::{
    BinOp, Builder, Cast, Cmp, InstId, Linkage, Module, Op, Param, SymbolId, Type, UnOp, Value, Values,
};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::scalar::flow::expand_insts;
use crate::scalar::for_each_function;

/// The `errno` of a domain error on Linux.
const EDOM: i32 = 33;

#[derive(Clone, Copy)]
enum Known {
    Memcpy,
    Memset,
    Abs(Type),
    Unary(UnOp, Type),
    CopySign(Type),
    /// To the nearest integer, and halves away from zero. The second type is that of the result.
    Round(Type, Type),
}

pub fn lower_library_calls(module: &mut Module) {
    let known: FxHashMap<SymbolId, Known> =
        library_symbols(module).filter_map(|(symbol, name)| Some((symbol, Known::named(name)?))).collect();
    for_each_function(module, |_, func| {
        expand_insts(func, |b, call| {
            let known = *known.get(&b.func.callee(call)?)?;
            known.fits(b, call).then(|| known.lower(b, call))
        })
    });
}

/// The symbols that are left for a library to define, with their names.
pub fn library_symbols(module: &Module) -> impl Iterator<Item = (SymbolId, &str)> {
    let symbols = module.symbols.iter();
    let undefined =
        symbols.filter(|&(id, symbol)| symbol.linkage == Linkage::External && !module.is_defined(id));
    undefined.map(|(id, symbol)| (id, &*symbol.name))
}

impl Known {
    fn named(name: &str) -> Option<Known> {
        let (stem, ty) = name.strip_suffix('f').map_or((name, Type::F64), |stem| (stem, Type::F32));
        Some(match (name, stem) {
            ("memcpy", _) => Known::Memcpy,
            ("memset", _) => Known::Memset,
            ("abs", _) => Known::Abs(Type::I32),
            ("labs" | "llabs" | "imaxabs", _) => Known::Abs(Type::I64),
            (_, "fabs") => Known::Unary(UnOp::FAbs, ty),
            (_, "floor") => Known::Unary(UnOp::Floor, ty),
            (_, "ceil") => Known::Unary(UnOp::Ceil, ty),
            (_, "trunc") => Known::Unary(UnOp::RoundToZero, ty),
            (_, "sqrt") => Known::Unary(UnOp::Sqrt, ty),
            (_, "copysign") => Known::CopySign(ty),
            (_, "round") => Known::Round(ty, ty),
            (_, "lround" | "llround") => Known::Round(ty, Type::I64),
            _ => return None,
        })
    }

    fn fits(self, b: &Builder, call: InstId) -> bool {
        let params: &[Type] = match self {
            Known::Memcpy => &[Type::PTR, Type::PTR, Type::I64],
            Known::Memset => &[Type::PTR, Type::I32, Type::I64],
            Known::Unary(op, _) if b.func.strict_float && Op::Unary(op).uses_float_environment() => {
                return false;
            }
            Known::Round(..) if b.func.strict_float => return false,
            Known::Abs(ty) | Known::Unary(_, ty) | Known::Round(ty, _) => &[ty],
            Known::CopySign(ty) => &[ty, ty],
        };
        let result = if let Known::Round(_, result) = self { result } else { params[0] };
        matches!(&b.func[call].op, Op::Call(signature) if signature.results == [result]
            && signature.params.iter().cloned().eq(params.iter().copied().map(Param::Value)))
    }

    fn lower(self, b: &mut Builder, call: InstId) -> Values {
        let args: Values = b.func[call].args[1..].into();
        let effect = match self {
            Known::Memcpy => b.emit(Op::Copy, &args, &[]),
            Known::Memset => {
                let byte = b.cast(Cast::Truncate, args[1], Type::I8);
                b.emit(Op::Fill, &[args[0], byte, args[2]], &[])
            }
            Known::Abs(ty) => {
                let zero = b.func.int(ty, 0);
                let negated = b.binary(BinOp::Sub, zero, args[0]);
                return smallvec![b.binary(BinOp::SMax, args[0], negated)];
            }
            Known::Unary(op, ty) => {
                if op == UnOp::Sqrt {
                    let zero = b.func.constant(ty, 0);
                    let negative = b.compare(Cmp::FLt, args[0], zero);
                    let report = b.emit(Op::SetErrno { code: EDOM }, &[negative], &[]);
                    b.func[report].text = b.func[call].text.clone();
                }
                return smallvec![b.value(Op::Unary(op), &args, ty)];
            }
            Known::CopySign(ty) => return smallvec![copy_sign(b, args[0], args[1], ty)],
            Known::Round(ty, result) => return smallvec![round(b, args[0], ty, result)],
        };
        b.func[effect].text = b.func[call].text.clone();
        smallvec![args[0]]
    }
}

/// Adding the number just under a half reaches the next integer from a half on, and from nothing less.
fn round(b: &mut Builder, number: Value, ty: Type, result: Type) -> Value {
    let half = if ty == Type::F32 { 0.5f32.to_bits().into() } else { u128::from(0.5f64.to_bits()) };
    let nearly_half = b.func.constant(ty, half - 1);
    let nudge = copy_sign(b, nearly_half, number, ty);
    let nudged = b.binary(BinOp::FAdd, number, nudge);
    if result == ty {
        b.value(Op::Unary(UnOp::RoundToZero), &[nudged], ty)
    } else {
        b.cast(Cast::FloatToSigned, nudged, result)
    }
}

fn copy_sign(b: &mut Builder, magnitude: Value, sign: Value, ty: Type) -> Value {
    let int = if ty == Type::F32 { Type::I32 } else { Type::I64 };
    let sign_bit = 1 << (ty.bits() - 1);
    let [magnitude, sign] = [(magnitude, !sign_bit), (sign, sign_bit)].map(|(value, mask)| {
        let (bits, mask) = (b.cast(Cast::Bits, value, int), b.func.constant(int, mask));
        b.binary(BinOp::And, bits, mask)
    });
    let bits = b.binary(BinOp::Or, magnitude, sign);
    b.cast(Cast::Bits, bits, ty)
}
