//! Operations on scalars. Each has ASIF's meaning for all operands, where C's own operator would not.

use asterix_ir::{BinOp, Cast, Cmp, Op, Scalar, Type, UnOp, Wrap};

use super::expr::{Expr, Level};
use super::support::Support;
use super::types::CType;

/// A pure operation that is neither on addresses nor on whole vectors.
pub fn compute(support: &Support, op: &Op, args: &[Expr], ty: Type) -> Expr {
    match (op, args) {
        (&Op::Binary(op, _), [a, b]) if ty == Type::BOOL => logic(op, a, b),
        (&Op::Binary(op, _), [a, b]) if op.is_float() => operator(op, a, b, a.ty),
        (&Op::Binary(op, wrap), [a, b]) => integer(support, op, wrap, a, b),
        (&Op::Unary(op), [a]) if ty.is_float() => float(support, op, a),
        (&Op::Unary(op), [a]) => count(support, op, &a.unsigned()),
        (Op::Fma, _) => Expr::call(&builtin("fma", ty), args, args[0].ty),
        (&Op::Compare(cmp), [a, b]) => compare(cmp, a, b),
        (&Op::Cast(kind), [a]) => cast(support, kind, a, ty),
        (Op::Select, [condition, a, b]) => {
            let (a, b) = alike(a, b);
            condition.choose(&a, &b)
        }
        (&Op::Overflows(op), [a, b]) => {
            let name = [(BinOp::Add, "add"), (BinOp::Sub, "sub")]
                .iter()
                .find(|(is, _)| *is == op)
                .map_or("mul", |pair| pair.1);
            let body = format!("__builtin_{name}_overflow(a, b, &a)");
            support.function(&format!("{name}_overflows"), &[a.signed(), b.signed()], CType::BOOL, &body)
        }
        _ => unreachable!("{op:?} computes no scalar from {} operands", args.len()),
    }
}

/// C's own operator, on operands that already have the right types.
pub fn operator(op: BinOp, a: &Expr, b: &Expr, ty: CType) -> Expr {
    use BinOp::*;
    let (symbol, level) = match op {
        Add if let Some(magnitude) = b.negative() => return operator(Sub, a, &magnitude.bare(), ty),
        Add | FAdd => ("+", Level::Sum),
        Sub | FSub => ("-", Level::Sum),
        Mul | FMul => ("*", Level::Product),
        SDiv | UDiv | FDiv => ("/", Level::Product),
        SRem | URem => ("%", Level::Product),
        And => ("&", Level::BitAnd),
        Or => ("|", Level::BitOr),
        Xor => ("^", Level::BitXor),
        Shl => ("<<", Level::Shift),
        SShr | UShr => (">>", Level::Shift),
        _ => unreachable!("C has no operator for {op:?}"),
    };
    a.infix(symbol, level, b, ty)
}

fn logic(op: BinOp, a: &Expr, b: &Expr) -> Expr {
    match op {
        BinOp::And => a.infix("&&", Level::And, b, CType::BOOL),
        BinOp::Or => a.infix("||", Level::Or, b, CType::BOOL),
        _ if b.constant == Some(1) => a.not(),
        _ => a.infix("!=", Level::Compare, b, CType::BOOL),
    }
}

/// Both with one type.
fn alike(a: &Expr, b: &Expr) -> (Expr, Expr) {
    let ty = match (a.ty, b.ty) {
        (CType::Address, _) | (_, CType::Address) => CType::VOID_POINTER,
        _ if a.constant.is_some() => b.ty,
        _ => a.ty,
    };
    (a.to(ty), b.to(ty))
}

/// Both as the type, where an operator gives the second the type of the first.
fn operands(a: &Expr, b: &Expr, ty: CType) -> (Expr, Expr) {
    match (a.constant, b.constant) {
        (Some(_), None) => (a.to(ty).bare(), b.to(ty)),
        _ => (a.to(ty), b.to(ty).bare()),
    }
}

fn integer(support: &Support, op: BinOp, wrap: Wrap, a: &Expr, b: &Expr) -> Expr {
    use BinOp::*;
    let ty = a.ty.ty();
    let (signed, unsigned) = (CType::signed(ty), CType::unsigned(ty));
    let result = match op {
        Add | Sub | Mul if wrap == Wrap::Never => signed,
        SDiv | SRem | SShr | SMin | SMax | SMulHigh => signed,
        And | Or | Xor if !a.ty.is_unsigned() && !b.ty.is_unsigned() => signed,
        _ => unsigned,
    };
    // C computes in `int` at least, where a product of small numbers could still overflow.
    let promoted = CType::with_sign(if ty.bits() < 32 { Type::I32 } else { ty }, result.is_unsigned());
    let function = |stem, body: &str| support.function(stem, &[a.to(result), b.to(result)], result, body);
    let (bits, mask) = (ty.bits(), ty.bits() - 1);
    match op {
        SMin | UMin => function("min", "a < b ? a : b"),
        SMax | UMax => function("max", "a > b ? a : b"),
        RotateLeft => function("rotate", &format!("({promoted})a << (b & {mask}) | a >> (-b & {mask})")),
        SMulHigh | UMulHigh => match Type::int_of_size(2 * ty.size()) {
            Some(wide) => function(
                "high",
                &format!("({})a * b >> {bits}", CType::with_sign(wide, result.is_unsigned())),
            ),
            None if op == UMulHigh => function("high", HIGH_128),
            None => {
                let high =
                    integer(support, UMulHigh, wrap, &Expr::atom("a", signed), &Expr::atom("b", signed));
                function("signed_high", &format!("{high} - (a < 0 ? b : 0) - (b < 0 ? a : 0)"))
            }
        },
        Shl | SShr | UShr => {
            let count = match b.constant {
                Some(count) => Expr::int((count as u32 & mask).into(), CType::I32),
                None => operator(And, b, &Expr::int(mask.into(), CType::I32), b.ty),
            };
            operator(op, &a.to(result).to(promoted), &count, promoted).to(result)
        }
        Sub if a.constant == Some(0) && b.constant.is_none() && bits >= 32 => {
            b.to(result).prefix("-", result)
        }
        Xor if b.constant == Some(ty.truncate(u128::MAX)) && bits >= 32 => a.prefix("~", a.ty),
        // An unsigned operand converts the other.
        Add | Sub | Mul | And | Or | Xor
            if bits >= 32 && result == unsigned && (a.constant, b.constant) == (None, None) =>
        {
            operator(op, &if b.ty == unsigned { a.clone() } else { a.to(unsigned) }, b, unsigned)
        }
        _ => {
            let (a, b) = operands(&a.to(result), &b.to(result), promoted);
            operator(op, &a, &b, promoted).to(result)
        }
    }
}

const HIGH_128: &str = "(a >> 64) * (b >> 64) + ((a >> 64) * (u64)b >> 64) + ((b >> 64) * (u64)a >> 64) \
    + ((((u128)(u64)a * (u64)b >> 64) + (u64)((a >> 64) * (u64)b) + (u64)((b >> 64) * (u64)a)) >> 64)";

fn count(support: &Support, op: UnOp, a: &Expr) -> Expr {
    let bits = a.ty.ty().bits();
    let (stem, body) = match (op, bits) {
        (UnOp::SwapBytes, 8) => return a.clone(),
        (UnOp::SwapBytes, 128) => {
            ("swap", "(u128)__builtin_bswap64(a) << 64 | __builtin_bswap64(a >> 64)".into())
        }
        (UnOp::SwapBytes, _) => ("swap", format!("__builtin_bswap{bits}(a)")),
        (UnOp::CountOnes, 128) => ("ones", "__builtin_popcountl(a) + __builtin_popcountl(a >> 64)".into()),
        (UnOp::CountOnes, _) => ("ones", "__builtin_popcountl(a)".into()),
        (UnOp::LeadingZeros, 128) => {
            ("clz", "a >> 64 ? __builtin_clzl(a >> 64) : a ? 64 + __builtin_clzl(a) : 128".into())
        }
        (UnOp::LeadingZeros, _) => ("clz", format!("a ? __builtin_clzl(a) - {} : {bits}", 64 - bits)),
        (_, 128) => ("ctz", "(u64)a ? __builtin_ctzl(a) : a ? 64 + __builtin_ctzl(a >> 64) : 128".into()),
        _ => ("ctz", format!("a ? __builtin_ctzl(a) : {bits}")),
    };
    support.function(stem, std::slice::from_ref(a), a.ty, &body)
}

fn float(support: &Support, op: UnOp, a: &Expr) -> Expr {
    let (ty, args) = (a.ty.ty(), std::slice::from_ref(a));
    let name = match op {
        UnOp::FNeg => return a.prefix("-", a.ty),
        UnOp::Sqrt => {
            let (root, nan) = (builtin("sqrt", ty), builtin("nan", ty));
            // The library's would set `errno`.
            let body = format!("{} && a < 0 ? -{nan}(\"\") : {root}(a)", support.part("SETS_ERRNO"));
            return support.function("sqrt", args, a.ty, &body);
        }
        UnOp::FAbs => "fabs",
        UnOp::Floor => "floor",
        UnOp::Ceil => "ceil",
        _ => "trunc",
    };
    Expr::call(&builtin(name, ty), args, a.ty)
}

fn builtin(name: &str, ty: Type) -> String {
    let suffix = match ty.scalar {
        Scalar::F32 => "f",
        Scalar::F80 => "l",
        _ => "",
    };
    format!("__builtin_{name}{suffix}")
}

fn compare(cmp: Cmp, a: &Expr, b: &Expr) -> Expr {
    let ty = a.ty.ty();
    let (a, b) = match cmp {
        Cmp::Unordered => return Expr::call("__builtin_isunordered", &[a.clone(), b.clone()], CType::BOOL),
        Cmp::Eq | Cmp::Ne => alike(a, b),
        _ if ty == Type::PTR => {
            let number = if matches!(cmp, Cmp::SLt | Cmp::SLe) { CType::I64 } else { CType::U64 };
            (a.to(number), b.to(number))
        }
        Cmp::ULt | Cmp::ULe => (a.unsigned(), b.unsigned()),
        _ => (a.signed(), b.signed()),
    };
    relation(cmp, &a.bare(), &b.bare(), CType::BOOL)
}

/// C's own comparison, with a constant on the right.
pub fn relation(cmp: Cmp, a: &Expr, b: &Expr, ty: CType) -> Expr {
    let [symbol, mirrored] = match cmp {
        Cmp::Eq | Cmp::FEq => ["==", "=="],
        Cmp::Ne | Cmp::FNe | Cmp::Unordered => ["!=", "!="],
        Cmp::SLt | Cmp::ULt | Cmp::FLt => ["<", ">"],
        Cmp::SLe | Cmp::ULe | Cmp::FLe => ["<=", ">="],
    };
    match a.constant {
        Some(_) => b.infix(mirrored, Level::Compare, a, ty),
        None => a.infix(symbol, Level::Compare, b, ty),
    }
}

fn cast(support: &Support, cast: Cast, a: &Expr, to: Type) -> Expr {
    let (from, signed, unsigned) = (a.ty.ty(), CType::signed(to), CType::unsigned(to));
    match cast {
        Cast::Truncate => a.to(CType::with_sign(to, a.ty.is_unsigned() || to == Type::I8)),
        Cast::ZeroExtend | Cast::UnsignedToFloat => a.unsigned().to(signed),
        Cast::SignExtend | Cast::SignedToFloat => a.signed().to(signed),
        // As gcc does without AVX-512, so that a small negative number wraps.
        Cast::FloatToUnsigned if to.bits() < 64 => a.to(CType::I64).to(unsigned),
        Cast::FloatToSigned if to.bits() < 32 => a.to(CType::I32).to(signed),
        Cast::FloatToUnsigned => a.to(unsigned),
        Cast::Bits if from.is_float() != to.is_float() => {
            let a = if from == Type::PTR { a.to(CType::I64) } else { a.signed() };
            let word = if to == Type::PTR { CType::I64 } else { signed };
            let body = format!("(union {{ {} from; {word} to; }}){{a}}.to", a.ty);
            support.function("bits", &[a], word, &body).to(signed)
        }
        Cast::Bits if from == to => a.clone(),
        Cast::Narrow | Cast::FloatToSigned | Cast::FloatToFloat | Cast::Bits => a.to(signed),
    }
}
