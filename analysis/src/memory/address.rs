//! An address as a base plus a sum of scaled indices.

use asterix_ir::{BinOp, Cast, Function, Op, Value, Wrap};
use smallvec::SmallVec;

use super::stride::Stride;
use crate::loops::{Interval, interval};

/// How many instructions deep an address, or one index, is taken apart.
const MAX_DEPTH: u32 = 16;
const MAX_INDEX_DEPTH: u32 = 4;

/// `base + offset + index * scale + ...`, with each index read as signed. Addresses that are equal in this
/// form are equal at run time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Value,
    /// Sorted by index.
    pub terms: SmallVec<[(Value, i64); 2]>,
    pub offset: i64,
}

impl Address {
    pub fn of(func: &Function, value: Value) -> Address {
        let mut address = Address { base: value, terms: SmallVec::new(), offset: 0 };
        for _ in 0..MAX_DEPTH {
            let Some(inst) = func.producer(address.base) else { break };
            match inst.op {
                Op::Offset { bytes } => address.offset = address.offset.wrapping_add(bytes),
                Op::Index { scale } => address.add_index(func, inst.args[1], scale, MAX_INDEX_DEPTH),
                _ => break,
            }
            address.base = inst.args[0];
        }
        address.terms.sort();
        address
    }

    /// Whether `size` bytes here may meet `other_size` bytes at an address with the same base.
    pub(super) fn may_meet(&self, func: &Function, size: u64, other: &Address, other_size: u64) -> bool {
        let mut distance = Address { offset: other.offset.wrapping_sub(self.offset), ..other.clone() };
        self.terms.iter().for_each(|&(index, scale)| distance.add_term(index, scale.wrapping_neg()));
        Stride::ZERO.overlaps(size, distance.displacement(), other_size)
            && distance
                .reach(|index| interval(func, index, &[]))
                .is_none_or(|reach| reach.low < size.into() && -reach.high < other_size.into())
    }

    /// The least and greatest distance from the base, if all indices are small enough to say.
    pub(crate) fn reach(&self, bounds: impl Fn(Value) -> Interval) -> Option<Interval> {
        self.terms.iter().try_fold(
            Interval { low: self.offset.into(), high: self.offset.into() },
            |sum, &(index, scale)| {
                let Interval { low, high } = bounds(index);
                let [a, b] =
                    [low, high].map(|end| i32::try_from(end.checked_mul(scale.into())?).ok().map(i128::from));
                Some(Interval { low: sum.low + a?.min(b?), high: sum.high + a?.max(b?) })
            },
        )
    }

    /// The distances from the base that the address may have.
    pub(super) fn displacement(&self) -> Stride {
        self.terms.iter().fold(Stride::at(self.offset), |sum, &(_, scale)| sum.plus(Stride::every(scale)))
    }

    fn add_index(&mut self, func: &Function, index: Value, scale: i64, depth: u32) {
        if let Some(number) = func.const_int(index) {
            self.offset = self.offset.wrapping_add(number.wrapping_mul(scale));
            return;
        }
        let Some(inst) = func.producer(index).filter(|_| depth > 0) else {
            return self.add_term(index, scale);
        };
        let factor = match (&inst.op, inst.args.get(1).and_then(|&operand| func.const_int(operand))) {
            (Op::Cast(Cast::SignExtend), _) if func.ty(inst.args[0]).is_int() => Some(1),
            (Op::Cast(Cast::Narrow), _) if func.ty(inst.args[0]).bits() <= 64 => Some(1),
            (Op::Binary(BinOp::Mul, Wrap::Never), Some(factor)) => Some(factor),
            (Op::Binary(BinOp::Shl, Wrap::Never), Some(count @ 0..31)) => Some(1 << count),
            (Op::Binary(op @ (BinOp::Add | BinOp::Sub), Wrap::Never), _) => {
                let signed_scale = if *op == BinOp::Add { scale } else { scale.wrapping_neg() };
                self.add_index(func, inst.args[1], signed_scale, depth - 1);
                Some(1)
            }
            _ => None,
        };
        match factor.and_then(|factor| factor.checked_mul(scale)) {
            Some(scale) => self.add_index(func, inst.args[0], scale, depth - 1),
            None => self.add_term(index, scale),
        }
    }

    fn add_term(&mut self, index: Value, scale: i64) {
        match self.terms.iter_mut().find(|(known, _)| *known == index) {
            Some((_, sum)) => *sum = sum.wrapping_add(scale),
            None => self.terms.push((index, scale)),
        }
        self.terms.retain(|&mut (_, scale)| scale != 0);
    }
}
