//! What scalar and vector instructions cost on a core with sixteen vector registers, in cycles.
//!
//! The figures are rounded from those of recent x86-64 cores. They only have to rank alternatives.

use std::ops::{Add, AddAssign, Mul};

use asterix_ir::{BinOp, Cast, Function, Inst, Op, Type, UnOp};
use asterix_machine::Costs;

pub const REGISTERS: f64 = 16.0;
/// The integer registers that a loop can spare for addresses.
pub const POINTER_REGISTERS: usize = 11;
/// Keeping one register's worth of a changing value on the stack.
pub const SPILL: Work = Work { loads: 2.0, stores: 1.0, stalls: 0.25, ..Work::NONE };
pub const LINE_BYTES: i64 = 64;
/// Fetching a cache line that follows the previous one.
pub const NEXT_LINE: f64 = 1.5;
/// Fetching a cache line far from the previous one.
pub const FAR_LINE: f64 = 5.0;
/// How many vector instructions can wait for their operands, which limits how far iterations overlap.
pub const WINDOW: f64 = 80.0;
/// From a store to a load of the same address.
pub const FORWARDING: f64 = 4.0;
/// The average loss at a branch that depends on data.
pub const MISPREDICTION: f64 = 2.0;
/// Iterations of an inner loop whose count is unknown.
pub const GUESSED_TRIPS: f64 = 64.0;
/// How much faster more lanes must be to make up for their code and their remainder.
pub const WORTH_WIDENING: f64 = 1.04;

/// Iterations of the vectorized loop when their count is unknown.
const GUESSED_OUTER_TRIPS: f64 = 256.0;
/// Entering and leaving one more loop.
const LOOP_SETUP: f64 = 6.0;
const MAX_LANES: u64 = 32;

/// The size of a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Bits128,
    Bits256,
}

impl Width {
    fn bytes(self) -> u64 {
        match self {
            Width::Bits128 => 16,
            Width::Bits256 => 32,
        }
    }

    /// The lane counts worth trying, in rising order, when the widest lane has this many bytes.
    pub fn lane_counts(self, widest: u64) -> impl Iterator<Item = u8> {
        let sizes = [16, 32, 64, 128, 256].into_iter().filter(move |&bytes| bytes <= 8 * self.bytes());
        sizes.map(move |bytes| bytes / widest).filter(|&n| n <= MAX_LANES).map(|n| n as u8)
    }

    /// How many vector registers a value occupies.
    pub fn registers(self, ty: Type) -> f64 {
        if ty.is_vector() || ty.is_float() { ty.size().div_ceil(self.bytes()) as f64 } else { 0.0 }
    }
}

/// [`Width::lane_counts`] at 128 bits.
pub fn lane_counts(widest: u64) -> impl Iterator<Item = u8> {
    Width::Bits128.lane_counts(widest)
}

/// The lanes of a narrower loop for what a wide one leaves over, if that is likely to be much.
pub fn remainder_lanes(lanes: u8, widest: u64) -> Option<u8> {
    (lanes >= 8 && u64::from(lanes) * widest >= 4 * Width::Bits128.bytes()).then_some(lanes / 4)
}

/// The gain from running a loop in stages, each with its lanes and its cycles per scalar iteration. Each stage
/// takes what the one before leaves over, and the last is the scalar loop.
pub fn speedup(stages: &[(u8, f64)], trips: Option<u64>) -> f64 {
    let all = trips.map_or(GUESSED_OUTER_TRIPS, |trips| trips as f64);
    let (mut left, mut time, mut scalar) = (all, -LOOP_SETUP, 0.0);
    for &(lanes, rate) in stages {
        let lanes = f64::from(lanes);
        let over = if trips.is_some() { left % lanes } else { (lanes - 1.0) / 2.0 };
        time += LOOP_SETUP + (left - over) * rate;
        (left, scalar) = (over, all * rate);
    }
    scalar / time
}

/// [`Width::registers`] at 128 bits.
pub fn registers(ty: Type) -> f64 {
    Width::Bits128.registers(ty)
}

/// Demand on the parts of a core that work side by side.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub integer: f64,
    pub vector: f64,
    pub loads: f64,
    pub stores: f64,
    /// Cycles for which the divider is busy.
    pub divider: f64,
    /// Cycles that overlap with nothing.
    pub stalls: f64,
}

impl Work {
    pub const NONE: Work =
        Work { integer: 0.0, vector: 0.0, loads: 0.0, stores: 0.0, divider: 0.0, stalls: 0.0 };
    pub const INTEGER: Work = Work { integer: 1.0, ..Work::NONE };
    pub const VECTOR: Work = Work { vector: 1.0, ..Work::NONE };
    pub const LOAD: Work = Work { loads: 1.0, ..Work::NONE };
    pub const STORE: Work = Work { stores: 1.0, ..Work::NONE };
    pub const DIVIDER: Work = Work { divider: 1.0, ..Work::NONE };
    pub const STALL: Work = Work { stalls: 1.0, ..Work::NONE };

    /// The time that this takes when it holds a chain of dependent instructions of the given latency.
    pub fn cycles(self, latency: f64) -> f64 {
        self.cycles_on(&Costs::TYPICAL, latency)
    }

    pub(crate) fn cycles_on(self, costs: &Costs, latency: f64) -> f64 {
        let issue = (self.integer + self.vector + self.loads + self.stores) / costs.issue_width;
        let (loads, stores) = (self.loads / costs.load_ports, self.stores / costs.store_ports);
        let limits = [issue, self.vector / costs.vector_units, loads, stores, self.divider, latency];
        limits.into_iter().fold(0.0, f64::max) + self.stalls
    }
}

impl Add for Work {
    type Output = Work;

    fn add(self, other: Work) -> Work {
        Work {
            integer: self.integer + other.integer,
            vector: self.vector + other.vector,
            loads: self.loads + other.loads,
            stores: self.stores + other.stores,
            divider: self.divider + other.divider,
            stalls: self.stalls + other.stalls,
        }
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Work) {
        *self = *self + other;
    }
}

impl Mul<f64> for Work {
    type Output = Work;

    fn mul(self, times: f64) -> Work {
        Work {
            integer: self.integer * times,
            vector: self.vector * times,
            loads: self.loads * times,
            stores: self.stores * times,
            divider: self.divider * times,
            stalls: self.stalls * times,
        }
    }
}

/// [`price_at`] 128 bits.
pub fn price(func: &Function, inst: &Inst) -> (Work, f64) {
    price_at(Width::Bits128, func, inst)
}

/// The work and the latency of an instruction, without the regions that it holds.
pub fn price_at(width: Width, func: &Function, inst: &Inst) -> (Work, f64) {
    price_on(&Costs::TYPICAL, width, func, inst)
}

pub(crate) fn price_on(costs: &Costs, width: Width, func: &Function, inst: &Inst) -> (Work, f64) {
    let types = || inst.args.iter().chain(&inst.results).map(|&value| func.ty(value));
    let ty = types().max_by_key(|ty| (ty.is_vector(), ty.is_float(), ty.size())).unwrap_or(Type::BOOL);
    let count = width.registers(ty).max(1.0);
    let unit = if width.registers(ty) > 0.0 { Work::VECTOR * count } else { Work::INTEGER };
    let lanes = f64::from(ty.lanes);
    match inst.op {
        Op::Load(_) => (Work::LOAD * count, 5.0),
        Op::Store(_) => (Work::STORE * count, 0.0),
        // These end up in addressing modes.
        Op::Index { .. } | Op::Offset { .. } | Op::Block | Op::Local { .. } => (Work::NONE, 0.0),
        Op::Cast(Cast::Narrow | Cast::Truncate | Cast::SignExtend | Cast::ZeroExtend) if !ty.is_vector() => {
            (Work::NONE, 0.0)
        }
        Op::Binary(op, _) if op.is_integer_division() => match func.const_int(inst.args[1]) {
            Some(_) => (Work::INTEGER * 5.0, 7.0),
            None => (Work::INTEGER * 2.0 + Work::DIVIDER * 6.0, costs.divide),
        },
        Op::Binary(BinOp::FDiv, _) => (unit + Work::DIVIDER * (count * 4.0), costs.float_divide),
        Op::Unary(UnOp::Sqrt) => {
            (unit + Work::DIVIDER * (count * f64::from(ty.bits()) / 8.0), costs.square_root)
        }
        Op::Splat => (Work::VECTOR * if ty.is_float() { 1.0 } else { 2.0 }, 2.0),
        Op::Pack => (Work::VECTOR * if ty.is_float() { 1.5 * (lanes - count) } else { 2.0 * lanes }, 4.0),
        Op::Extract { .. } => (Work::VECTOR * if ty.is_float() { 1.0 } else { 2.0 }, 3.0),
        // Lanes cross the halves of a wide register slowly.
        Op::Shuffle(_) if width == Width::Bits256 && ty.size() > 16 => (unit * 3.5, 6.0),
        Op::Shuffle(_) => (unit * if ty.bits() >= 32 { 1.5 } else { 3.0 }, 2.0),
        Op::Any => (unit + Work::VECTOR, 4.0),
        Op::If | Op::Switch(_) | Op::Loop(_) | Op::For { .. } | Op::SetErrno { .. } => (Work::INTEGER, 0.0),
        _ if ty.is_vector() => match vector_steps(func, inst, ty) {
            Some(steps) => (unit * steps, latency(costs, &inst.op) + steps - 1.0),
            None => ((Work::VECTOR * 4.0 + Work::INTEGER) * lanes, 10.0),
        },
        _ => (unit, latency(costs, &inst.op)),
    }
}

fn latency(costs: &Costs, op: &Op) -> f64 {
    match op {
        Op::Binary(BinOp::Mul | BinOp::SMulHigh | BinOp::UMulHigh, _) => costs.multiply,
        Op::Fma => costs.float + 1.0,
        _ if op.uses_float_environment() => costs.float,
        _ => 1.0,
    }
}

/// Instructions per register, or `None` for an operation that goes through scalar registers.
fn vector_steps(func: &Function, inst: &Inst, ty: Type) -> Option<f64> {
    let is_splat = |value| func.producer(value).is_some_and(|inst| inst.op == Op::Splat);
    let int_bits = |value| Some(func.ty(value)).filter(|ty| ty.is_int()).map(Type::bits);
    Some(match inst.op {
        Op::Binary(BinOp::Mul, _) if matches!(ty.bits(), 8 | 64) => 7.0,
        Op::Binary(BinOp::SMulHigh | BinOp::UMulHigh, _) => 6.0,
        Op::Binary(BinOp::Shl | BinOp::SShr | BinOp::UShr | BinOp::RotateLeft, _)
            if !is_splat(inst.args[1]) =>
        {
            return None;
        }
        Op::Binary(BinOp::RotateLeft, _) => 3.0,
        Op::Binary(BinOp::SShr | BinOp::SMin | BinOp::SMax | BinOp::UMin | BinOp::UMax, _)
            if ty.bits() == 64 =>
        {
            4.0
        }
        Op::Unary(UnOp::LeadingZeros | UnOp::TrailingZeros | UnOp::CountOnes | UnOp::SwapBytes) => {
            return None;
        }
        Op::Cast(Cast::SignedToFloat | Cast::UnsignedToFloat) if int_bits(inst.args[0]) == Some(64) => {
            return None;
        }
        Op::Cast(Cast::FloatToSigned | Cast::FloatToUnsigned) if int_bits(inst.results[0]) == Some(64) => {
            return None;
        }
        Op::Cast(Cast::UnsignedToFloat | Cast::FloatToUnsigned | Cast::FloatToSigned) => 3.0,
        Op::Cast(Cast::Bits) => 0.0,
        Op::Cast(_) | Op::Select => 1.5,
        _ => 1.0,
    })
}
