//! The instruction set. Each operation lists its operands as `[arguments] -> results`.

use std::sync::Arc;

use crate::{Layout, LoopId, Signature, Span};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `[a, b] -> r`, all of one type, lane by lane.
    Binary(BinOp, Wrap),
    /// `[a] -> r` of the same type, lane by lane.
    Unary(UnOp),
    /// `[a, b, c] -> r`, all of one type of `F32` or `F64` lanes: `a * b + c`, rounded once.
    Fma,
    /// `[a, b] -> r` of the operands' [`mask`](crate::Type::mask) type.
    Compare(Cmp),
    /// `[a] -> r`, lane by lane.
    Cast(Cast),
    /// `[condition, a, b] -> r`. The condition is a `Bool`, or the mask type of vector operands.
    Select,
    /// `[a, b] -> Bool`: whether the signed `Add`, `Sub` or `Mul` of two scalars overflows.
    Overflows(BinOp),
    /// `[base: Ptr, index: I64] -> Ptr`: `base + index * scale`, within the object of `base`.
    Index {
        scale: i64,
    },
    /// `[base: Ptr] -> Ptr`: a field, or any constant displacement within the object of `base`.
    Offset {
        bytes: i64,
    },

    /// `[scalar] -> vector`.
    Splat,
    /// `[one scalar per lane] -> vector`.
    Pack,
    /// `[vector] -> scalar`.
    Extract {
        lane: u8,
    },
    /// `[a, b] -> vector`: the listed lanes of `a` followed by `b`. The result has one lane per entry.
    Shuffle(Arc<[u8]>),
    /// `[mask] -> Bool`: whether any lane is set.
    Any,

    /// `[] -> Ptr`: fresh memory that lives until control leaves the region of this instruction.
    Local {
        size: u64,
        align: u32,
    },
    /// `[size: I64] -> Ptr`: as `Local`, with a size known at run time.
    DynamicLocal {
        align: u32,
    },
    /// `[size: I64] -> Ptr`: fresh memory that lives until the function returns.
    Alloca,
    /// `[address] -> r`. No alignment is assumed.
    Load(Order),
    /// `[address, value]`.
    Store(Order),
    /// `[to, from, size: I64]`: the ranges are disjoint or equal.
    Copy,
    /// `[to, byte: I8, size: I64]`.
    Fill,
    /// `[address, operand] -> old`, sequentially consistent.
    AtomicUpdate(AtomicOp),
    /// `[address, expected, new] -> old`, sequentially consistent.
    CompareSwap,
    Fence,
    /// `[condition: Bool]`: sets `errno` to the code if the condition holds.
    SetErrno {
        code: i32,
    },

    /// `[callee: Ptr, arguments...] -> results`.
    Call(Arc<Signature>),
    /// `[list: Ptr]`.
    VaStart,
    /// `[list: Ptr] -> scalar`.
    VaArg,
    /// `[list: Ptr, to: Ptr]`.
    VaRecord(Arc<Layout>),
    /// Stops the program with an illegal instruction.
    Trap,

    /// `[condition: Bool] -> results`, with the regions `then` and `else`, which yield the results.
    If,
    /// `[integer] -> results`. Region 0 is the default. Cases are sorted and disjoint.
    Switch(Arc<[Case]>),
    /// `[] -> results`, with one region, which yields them or is left by a break.
    Block,
    /// `[] -> results`: irregular control flow. Starts in region 0, which has no parameters and is never a
    /// target. Code inside goes to the other regions, yields from one of them, or breaks.
    Graph,
    /// `[initial...] -> results`. The region takes the carried values and yields their next ones. Only a
    /// break gives the results.
    Loop(LoopTag),
    /// `[start: I64, end: I64, initial...] -> final...`: runs its region for `index = start, start + step,
    /// ...` while `index < end`, signed; `step` is positive and `index + step` cannot overflow. The region
    /// takes `index, carried...` and yields the next carried values. It may be left early, for a target
    /// further out.
    For {
        tag: LoopTag,
        step: u32,
    },
    /// `[start: I64, end: I64, work: I64, initial...] -> final...`: a parallel loop over `start..end`, which
    /// is not empty. The range is cut into pieces that run in any order or at once; those of a
    /// multiple of `granule` iterations run fastest. Region 0 takes `low, high` and yields that piece's partial
    /// results. Region 1 takes `accumulated..., partial...` and yields the new accumulated values; it runs
    /// once per piece, in order, after all of them. Neither region is left other than by its yield.
    /// `work` estimates the whole in cycles, and never changes the result.
    Prune {
        tag: LoopTag,
        granule: u32,
    },
    /// `[rows: I64, columns: I64]`: runs its region, which takes `row, column` and is left only by its yield, once for
    /// each tile of a grid that is not empty. A tile starts when all others that are in no later row and no later
    /// column have ended. There are at most [`MAX_TILE_ROWS`] rows.
    ///
    /// `[stages: I64, iterations: I64, stream: Ptr]`: the same for a pipeline, whose tiles are its stages at work on
    /// windows of the iterations. The runtime's stream chooses the windows, and describes each in the two parameters.
    Tiles(LoopTag),
}

/// See [`Op::Tiles`].
pub const MAX_TILE_ROWS: i64 = 64;

/// What signed overflow of `Add`, `Sub`, `Mul` or `Shl` means. All other operations use `Wraps`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrap {
    Wraps,
    /// The true result fits whenever it matters to the program. Computing it early is harmless.
    Never,
}

/// `And`, `Or` and `Xor` take `Bool` too. Shift and rotation counts are taken modulo the width. Integer
/// division may trap, on a zero divisor or on overflow; nothing else does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    SMulHigh,
    UMulHigh,
    SDiv,
    UDiv,
    SRem,
    URem,
    And,
    Or,
    Xor,
    Shl,
    SShr,
    UShr,
    RotateLeft,
    SMin,
    SMax,
    UMin,
    UMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
}

impl BinOp {
    pub fn is_commutative(self) -> bool {
        use BinOp::*;
        matches!(
            self,
            Add | Mul | SMulHigh | UMulHigh | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul
        )
    }

    pub fn is_integer_division(self) -> bool {
        matches!(self, BinOp::SDiv | BinOp::UDiv | BinOp::SRem | BinOp::URem)
    }

    pub fn is_float(self) -> bool {
        matches!(self, BinOp::FAdd | BinOp::FSub | BinOp::FMul | BinOp::FDiv)
    }
}

/// Counting the zeros of zero gives the width. `Sqrt` leaves `errno` alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnOp {
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    SwapBytes,
    FNeg,
    FAbs,
    Sqrt,
    Floor,
    Ceil,
    RoundToZero,
}

/// Integer comparisons take `Ptr` too, and `Eq` and `Ne` take `Bool`. With a NaN, only `FNe` and
/// `Unordered` hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cmp {
    Eq,
    Ne,
    SLt,
    SLe,
    ULt,
    ULe,
    FEq,
    FNe,
    FLt,
    FLe,
    Unordered,
}

impl Cmp {
    pub fn is_float(self) -> bool {
        matches!(self, Cmp::FEq | Cmp::FNe | Cmp::FLt | Cmp::FLe | Cmp::Unordered)
    }

    /// The comparison that gives the opposite answer when its operands are exchanged.
    pub fn negated_swapped(self) -> Option<Cmp> {
        Some(match self {
            Cmp::Eq => Cmp::Ne,
            Cmp::Ne => Cmp::Eq,
            Cmp::SLt => Cmp::SLe,
            Cmp::SLe => Cmp::SLt,
            Cmp::ULt => Cmp::ULe,
            Cmp::ULe => Cmp::ULt,
            Cmp::FEq => Cmp::FNe,
            Cmp::FNe => Cmp::FEq,
            Cmp::FLt | Cmp::FLe | Cmp::Unordered => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    /// To a narrower integer.
    Truncate,
    /// As `Truncate`, where the signed value fits whenever it matters: `SignExtend` undoes it.
    Narrow,
    /// From an integer or `Bool` to a wider integer.
    ZeroExtend,
    SignExtend,
    SignedToFloat,
    UnsignedToFloat,
    /// Rounds toward zero. Out of range, the result is arbitrary; it never traps.
    FloatToSigned,
    FloatToUnsigned,
    FloatToFloat,
    /// The same bits as another type of the same size: `Ptr` and `I64`, or floats and integers.
    Bits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Plain,
    Volatile,
    /// Sequentially consistent.
    Atomic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Exchange,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
}

/// The values `low..=high`, read as unsigned, select a region of a `Switch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    pub low: u64,
    pub high: u64,
    pub region: u32,
}

/// Where a loop came from, and what the plan decided for this copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LoopTag {
    /// `None` for a loop that the compiler made up.
    pub source: Option<LoopId>,
    /// The calls through which it was inlined, innermost first.
    pub inlined_at: Vec<Span>,
    /// On a `For` whose iterations are proved independent: how many of them the vectorizer runs at once.
    pub lanes: Option<u8>,
    pub iterations: Iterations,
    pub hints: Hints,
}

/// What restructuring has found out about a `For`, so that the planner need not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Iterations {
    #[default]
    Unknown,
    /// None touches memory that another writes.
    Independent,
    /// They depend on each other.
    Ordered,
    /// On a `Prune`: each is a recursive call, which may fork again. The `work` says from which task it forks.
    Recursive,
}

/// What the user asked of a loop, by pragma or flag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hints {
    /// Its iterations run one after another: neither on threads nor in vector lanes.
    pub serial: bool,
    /// Its floating-point sums and products may be rounded in another order.
    pub reassociate: bool,
    /// The same leave, from `-fassociative-math`. It is given to every loop, and so is used only where it pays.
    pub associative: bool,
}

impl Hints {
    pub fn union(self, other: Hints) -> Hints {
        Hints {
            serial: self.serial || other.serial,
            reassociate: self.reassociate || other.reassociate,
            associative: self.associative || other.associative,
        }
    }
}

impl Op {
    /// Sibling blocks with a `Local` of this size stay apart, so that they share stack space.
    pub const LARGE_LOCAL_BYTES: u64 = 1024;

    /// Whether the results depend on the arguments alone. Integer division is pure, but may trap.
    pub fn is_pure(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Binary(..)
                | Unary(_)
                | Fma
                | Compare(_)
                | Cast(_)
                | Select
                | Overflows(_)
                | Index { .. }
                | Offset { .. }
                | Splat
                | Pack
                | Extract { .. }
                | Shuffle(_)
                | Any
        )
    }

    /// Whether the operation rounds or raises flags, and so is an effect in a program that uses `<fenv.h>`.
    pub fn uses_float_environment(&self) -> bool {
        use self::Cast::*;
        match self {
            Op::Binary(op, _) => op.is_float(),
            Op::Unary(op) => matches!(op, UnOp::Sqrt | UnOp::Floor | UnOp::Ceil | UnOp::RoundToZero),
            Op::Fma => true,
            Op::Compare(cmp) => cmp.is_float(),
            Op::Cast(cast) => !matches!(cast, Truncate | Narrow | ZeroExtend | SignExtend | Bits),
            _ => false,
        }
    }

    /// Whether its regions may run on other threads, so that no value leads from one run of them to the next.
    pub fn is_parallel(&self) -> bool {
        matches!(self, Op::Prune { .. } | Op::Tiles(_))
    }

    pub fn loop_tag(&self) -> Option<&LoopTag> {
        match self {
            Op::Loop(tag) | Op::For { tag, .. } | Op::Prune { tag, .. } | Op::Tiles(tag) => Some(tag),
            _ => None,
        }
    }

    pub fn loop_tag_mut(&mut self) -> Option<&mut LoopTag> {
        match self {
            Op::Loop(tag) | Op::For { tag, .. } | Op::Prune { tag, .. } | Op::Tiles(tag) => Some(tag),
            _ => None,
        }
    }
}
