//! The words of the text form, in tables that the printer and the parser share.

use std::fmt;

use crate::{
    AtomicOp, BinOp, Cast, Cmp, Inlining, Linkage, Op, Order, Purity, Scalar, SymbolKind, Type, UnOp, Wrap,
};

/// An enum whose variants are written as words.
pub trait Word: Copy + PartialEq + 'static {
    const WORDS: &[(Self, &str)];

    fn word(self) -> &'static str;

    fn from_word(word: &str) -> Option<Self> {
        Self::WORDS.iter().find(|(_, known)| *known == word).map(|&(variant, _)| variant)
    }
}

macro_rules! words {
    ($($enum:ident { $($variant:ident $word:literal)* })*) => {$(
        impl Word for $enum {
            const WORDS: &[(Self, &str)] = &[$(($enum::$variant, $word)),*];

            fn word(self) -> &'static str {
                match self { $($enum::$variant => $word),* }
            }
        }
    )*};
}

words! {
    Scalar {
        Bool "bool" I8 "i8" I16 "i16" I32 "i32" I64 "i64" I128 "i128" F32 "f32" F64 "f64" F80 "f80" Ptr "ptr"
    }
    BinOp {
        Add "add" Sub "sub" Mul "mul" SMulHigh "smulhi" UMulHigh "umulhi"
        SDiv "sdiv" UDiv "udiv" SRem "srem" URem "urem"
        And "and" Or "or" Xor "xor" Shl "shl" SShr "sshr" UShr "ushr" RotateLeft "rotl"
        SMin "smin" SMax "smax" UMin "umin" UMax "umax" FAdd "fadd" FSub "fsub" FMul "fmul" FDiv "fdiv"
    }
    UnOp {
        LeadingZeros "clz" TrailingZeros "ctz" CountOnes "popcount" SwapBytes "bswap"
        FNeg "fneg" FAbs "fabs" Sqrt "sqrt" Floor "floor" Ceil "ceil" RoundToZero "ftrunc"
    }
    Cmp {
        Eq "eq" Ne "ne" SLt "slt" SLe "sle" ULt "ult" ULe "ule"
        FEq "feq" FNe "fne" FLt "flt" FLe "fle" Unordered "unordered"
    }
    Cast {
        Truncate "trunc" Narrow "narrow" ZeroExtend "zext" SignExtend "sext"
        SignedToFloat "stof" UnsignedToFloat "utof" FloatToSigned "ftos" FloatToUnsigned "ftou"
        FloatToFloat "ftof" Bits "bits"
    }
    AtomicOp { Exchange "exchange" Add "add" Sub "sub" And "and" Nand "nand" Or "or" Xor "xor" }
    Order { Plain "" Volatile "volatile" Atomic "atomic" }
    Wrap { Wraps "" Never "nsw" }
    SymbolKind { Function "function" Data "data" ThreadLocal "thread_local" }
    Linkage { External "" Internal "internal" Weak "weak" Common "common" InlineOnly "inline_only" }
    Purity { Unknown "" Pure "pure" Const "const" }
    Inlining { Auto "" Hinted "inline" Always "always_inline" Never "never_inline" }
}

/// The operation's word, and what follows a dot, if anything.
fn parts(op: &Op) -> (&'static str, &'static str) {
    let word = match op {
        Op::Binary(op, wrap) => return (op.word(), wrap.word()),
        Op::Overflows(op) => return ("overflows", op.word()),
        Op::Load(order) => return ("load", order.word()),
        Op::Store(order) => return ("store", order.word()),
        Op::AtomicUpdate(op) => return ("atomic", op.word()),
        Op::Unary(op) => op.word(),
        Op::Compare(cmp) => cmp.word(),
        Op::Cast(cast) => cast.word(),
        Op::Fma => "fma",
        Op::Select => "select",
        Op::Index { .. } => "index",
        Op::Offset { .. } => "offset",
        Op::Splat => "splat",
        Op::Pack => "pack",
        Op::Extract { .. } => "extract",
        Op::Shuffle(_) => "shuffle",
        Op::Any => "any",
        Op::Local { .. } => "local",
        Op::DynamicLocal { .. } => "dynamic_local",
        Op::Alloca => "alloca",
        Op::Copy => "copy",
        Op::Fill => "fill",
        Op::CompareSwap => "compare_swap",
        Op::Fence => "fence",
        Op::SetErrno { .. } => "set_errno",
        Op::Call(_) => "call",
        Op::VaStart => "va_start",
        Op::VaArg => "va_arg",
        Op::VaRecord(_) => "va_record",
        Op::Trap => "trap",
        Op::If => "if",
        Op::Switch(_) => "switch",
        Op::Block => "block",
        Op::Graph => "graph",
        Op::Loop(_) => "loop",
        Op::For { .. } => "for",
        Op::Prune { .. } => "prune",
        Op::Tiles(_) => "tiles",
    };
    (word, "")
}

pub fn mnemonic(op: &Op) -> impl fmt::Display + use<> {
    let (word, suffix) = parts(op);
    fmt::from_fn(move |f| if suffix.is_empty() { f.write_str(word) } else { write!(f, "{word}.{suffix}") })
}

/// The operation that a mnemonic describes in full, with nothing in brackets.
pub fn simple_op(mnemonic: &str) -> Option<Op> {
    use Op::*;
    let (word, suffix) = mnemonic.split_once('.').unwrap_or((mnemonic, ""));
    match word {
        "overflows" => BinOp::from_word(suffix).map(Overflows),
        "load" => Order::from_word(suffix).map(Load),
        "store" => Order::from_word(suffix).map(Store),
        "atomic" => AtomicOp::from_word(suffix).map(AtomicUpdate),
        _ if let Some(op) = BinOp::from_word(word) => Some(Binary(op, Wrap::from_word(suffix)?)),
        _ if let Some(op) = UnOp::from_word(mnemonic) => Some(Unary(op)),
        _ if let Some(cmp) = Cmp::from_word(mnemonic) => Some(Compare(cmp)),
        _ if let Some(cast) = crate::Cast::from_word(mnemonic) => Some(Cast(cast)),
        _ => [Select, Splat, Pack, Any, Alloca, Copy, Fill, CompareSwap, Fence, VaStart, VaArg, Trap]
            .into_iter()
            .chain([Fma, If, Block, Graph])
            .find(|op| parts(op).0 == mnemonic),
    }
}

/// `i32`, or `f32x4`.
pub fn type_from_word(word: &str) -> Option<Type> {
    let (scalar, lanes) = word.split_once('x').unwrap_or((word, "1"));
    Some(Type { scalar: Scalar::from_word(scalar)?, lanes: lanes.parse().ok().filter(|&lanes| lanes > 0)? })
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.scalar.word())?;
        if self.lanes == 1 { Ok(()) } else { write!(f, "x{}", self.lanes) }
    }
}
