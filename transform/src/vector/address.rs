//! Addresses as sums, to tell which accesses lie a constant distance apart.

use std::collections::BTreeMap;

use asterix_ir::{BinOp, Cast, Function, Op, Type, Value, Wrap};

use super::shape::shift_factor;

/// How many instructions are looked through for one address.
const BUDGET: u32 = 48;

/// Values, each read as signed, with their factors.
pub type Terms = BTreeMap<Value, i64>;

/// The sum of `terms` and `offset`.
#[derive(Clone, Debug, Default)]
pub struct Address {
    pub terms: Terms,
    pub offset: i64,
}

impl Address {
    pub fn of(func: &Function, pointer: Value) -> Address {
        let mut address = Address::default();
        let mut budget = BUDGET;
        address.add(func, pointer, 1, &mut budget);
        address.terms.retain(|_, factor| *factor != 0);
        address
    }

    fn add(&mut self, func: &Function, value: Value, factor: i64, budget: &mut u32) {
        if let Some(number) = func.const_int(value) {
            self.offset = self.offset.wrapping_add(number.wrapping_mul(factor));
        } else if *budget > 0
            && let Some((parts, offset)) = summands(func, value)
        {
            *budget -= 1;
            self.offset = self.offset.wrapping_add(offset.wrapping_mul(factor));
            for (part, scale) in parts {
                self.add(func, part, factor.wrapping_mul(scale), budget);
            }
        } else {
            let total = self.terms.entry(value).or_default();
            *total = total.wrapping_add(factor);
        }
    }
}

/// The value as a weighted sum of its operands and a constant.
fn summands(func: &Function, value: Value) -> Option<(Vec<(Value, i64)>, i64)> {
    let inst = func.producer(value)?;
    let args = &inst.args;
    let parts = match inst.op {
        Op::Offset { bytes } => return Some((vec![(args[0], 1)], bytes)),
        Op::Index { scale } => vec![(args[0], 1), (args[1], scale)],
        Op::Cast(Cast::Narrow | Cast::SignExtend) if func.ty(args[0]) != Type::BOOL => vec![(args[0], 1)],
        Op::Binary(op, wrap) if wrap == Wrap::Never || func.ty(value) == Type::I64 => match op {
            BinOp::Add => vec![(args[0], 1), (args[1], 1)],
            BinOp::Sub => vec![(args[0], 1), (args[1], -1)],
            BinOp::Mul => match func.const_int(args[0]) {
                Some(factor) => vec![(args[1], factor)],
                None => vec![(args[0], func.const_int(args[1])?)],
            },
            BinOp::Shl => vec![(args[0], shift_factor(func, inst)?)],
            _ => return None,
        },
        _ => return None,
    };
    Some((parts, 0))
}
