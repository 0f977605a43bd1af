//! What is known of a value before the program runs.

use asterix_ir::{BinOp, Cast, Cmp, Op, Type};

use crate::classes::{Footprint, NodeRef, ObjectId};

/// A value, and the instruction that computed it.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub known: Known,
    pub node: Option<NodeRef>,
    /// How many returns or arms it comes from. The statement that uses it is copied to each.
    pub arms: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    Nothing,
    Bits(u128),
    Address(Address),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub object: ObjectId,
    pub offset: i128,
    pub precision: Precision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    Exact,
    /// At the offset or past it.
    Onward,
    Anywhere,
}

impl Operand {
    pub const UNKNOWN: Operand = Operand::of(Known::Nothing);

    pub const fn of(known: Known) -> Operand {
        Operand { known, node: None, arms: 1 }
    }
}

impl Known {
    pub fn int(ty: Type, number: i128) -> Known {
        Known::Bits(ty.truncate(number as u128))
    }

    pub fn float(ty: Type, number: f64) -> Option<Known> {
        match ty {
            Type::F32 => Some(Known::Bits((number as f32).to_bits().into())),
            Type::F64 => Some(Known::Bits(number.to_bits().into())),
            _ => None,
        }
    }

    pub fn real(self, ty: Type) -> Option<f64> {
        match ty {
            Type::F32 => Some(f32::from_bits(self.bits()? as u32).into()),
            Type::F64 => Some(f64::from_bits(self.bits()? as u64)),
            _ => None,
        }
    }

    pub fn bits(self) -> Option<u128> {
        match self {
            Known::Bits(bits) => Some(bits),
            _ => None,
        }
    }

    /// An integer of up to 64 bits, or the offset of an exact address.
    pub fn position(self, ty: Type) -> Option<i128> {
        match self {
            Known::Bits(bits) if !ty.is_float() && ty.bits() <= 64 => Some(ty.signed(bits)),
            Known::Address(address) if address.precision == Precision::Exact => Some(address.offset),
            _ => None,
        }
    }

    /// What holds of both.
    pub fn join(self, other: Known) -> Known {
        match (self, other) {
            _ if self == other => self,
            (Known::Address(a), Known::Address(b)) if a.object == b.object => Known::Address(Address {
                offset: a.offset.min(b.offset),
                precision: a.precision.max(b.precision).max(Precision::Onward),
                ..a
            }),
            _ => Known::Nothing,
        }
    }

    /// The integer or address plus a distance, which may be unknown.
    pub fn moved(self, ty: Type, distance: Option<i128>) -> Known {
        match (self, distance) {
            (Known::Bits(bits), Some(distance)) => Known::int(ty, (bits as i128).wrapping_add(distance)),
            (Known::Address(address), _) => Known::Address(address.moved(distance)),
            _ => Known::Nothing,
        }
    }
}

impl Address {
    const MAX_DEPTH: u8 = 3;
    const MAX_OFFSET: u128 = 1 << 112;

    pub fn start_of(object: ObjectId) -> Address {
        Address { object, offset: 0, precision: Precision::Exact }
    }

    pub fn moved(self, distance: Option<i128>) -> Address {
        match distance.and_then(|distance| self.offset.checked_add(distance)) {
            Some(offset) if offset.unsigned_abs() < Address::MAX_OFFSET => Address { offset, ..self },
            _ => Address { precision: self.precision.max(Precision::Onward), ..self },
        }
    }

    /// Stands for what an unknown pointer that is stored here points to. The targets of an array of pointers
    /// are laid out as the rows of one object, so that a footprint can span them.
    pub fn target(self) -> Address {
        let object = ObjectId { depth: (self.object.depth + 1).min(Address::MAX_DEPTH), ..self.object };
        let row =
            self.offset.checked_mul(Footprint::REACH).filter(|row| row.unsigned_abs() < Address::MAX_OFFSET);
        match row {
            Some(offset) if self.precision == Precision::Exact && object != self.object => {
                Address { object, offset, precision: Precision::Exact }
            }
            _ => Address { object, offset: 0, precision: Precision::Anywhere },
        }
    }

    pub fn footprint(self, size: Option<u64>) -> Footprint {
        match (self.precision, size) {
            (Precision::Exact, Some(size)) => Footprint::run(self.offset, size.into()),
            (Precision::Anywhere, _) => Footprint::everything(),
            _ => Footprint::somewhere_in(self.offset, Footprint::REACH),
        }
    }
}

/// The result of a pure operation.
pub fn evaluate(op: &Op, args: &[(Type, Known)], ty: Type) -> Known {
    use Known::{Address as At, Bits};
    match (op, args) {
        _ if ty.is_vector() || args.iter().any(|(ty, _)| ty.is_vector()) => Known::Nothing,
        (Op::Select, &[(_, Bits(condition)), (_, a), (_, b)]) => [b, a][usize::from(condition != 0)],
        (Op::Select, &[_, (_, a), (_, b)]) => a.join(b),
        (&Op::Offset { bytes }, &[(_, base)]) => base.moved(ty, Some(bytes.into())),
        (&Op::Index { scale }, &[(_, base), (of, index)]) => {
            base.moved(ty, index.bits().map(|index| of.signed(index).wrapping_mul(scale.into())))
        }
        (Op::Cast(Cast::Bits), &[(_, address @ At(_))]) => address,
        (Op::Binary(BinOp::Add, _), &[(_, At(a)), (_, Bits(b))]) => At(a.moved(Some(ty.signed(b)))),
        (Op::Binary(BinOp::Sub, _), &[(_, At(a)), (_, At(b))]) => {
            distance(a, b).map_or(Known::Nothing, |distance| Known::int(ty, distance))
        }
        (Op::Compare(Cmp::Eq | Cmp::Ne), &[(_, At(a)), (_, Bits(0))] | &[(_, Bits(0)), (_, At(a))])
            if a.object.depth == 0 =>
        {
            Bits((*op == Op::Compare(Cmp::Ne)).into())
        }
        (&Op::Compare(cmp), &[(_, At(a)), (_, At(b))]) => match (cmp, distance(a, b)) {
            (Cmp::Eq, Some(distance)) => Bits((distance == 0).into()),
            (Cmp::Ne, Some(distance)) => Bits((distance != 0).into()),
            (Cmp::SLt | Cmp::ULt, Some(distance)) => Bits((distance < 0).into()),
            (Cmp::SLe | Cmp::ULe, Some(distance)) => Bits((distance <= 0).into()),
            _ => Known::Nothing,
        },
        (_, &[(of, Bits(a))]) => asterix_ir::fold(op, &[(of, a)], ty).map_or(Known::Nothing, Bits),
        (_, &[(of_a, Bits(a)), (of_b, Bits(b))]) => {
            asterix_ir::fold(op, &[(of_a, a), (of_b, b)], ty).map_or(Known::Nothing, Bits)
        }
        _ => Known::Nothing,
    }
}

fn distance(a: Address, b: Address) -> Option<i128> {
    let exact = a.precision == Precision::Exact && b.precision == Precision::Exact;
    (exact && a.object == b.object).then(|| a.offset - b.offset)
}
