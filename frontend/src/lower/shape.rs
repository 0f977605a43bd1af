//! The nesting of a record's members, as gcc sees it when it passes the record.

use asterix_ir::{Layout, Scalar, Shape};

use super::layout::scalar;
use crate::types::{Field, Kind, Length, Type};

/// Whether a list of its scalars leaves out something that can change how it is passed.
pub fn is_irregular(ty: &Type) -> bool {
    match &ty.kind {
        Kind::Array(element, _) => {
            ty.size() == Some(0) || element.record().is_some() || is_irregular(element)
        }
        Kind::Record(record) => {
            record.is_union
                || record.fields().iter().any(|field| field.bits.is_some() || is_irregular(&field.ty))
        }
        _ => false,
    }
}

/// Whether it is nothing but padding.
pub fn is_blank(ty: &Type) -> bool {
    match &ty.kind {
        Kind::Array(element, length) => matches!(length, Length::Fixed(0)) || is_blank(element),
        Kind::Record(record) => record.fields().iter().all(|field| field.is_padding() || is_blank(&field.ty)),
        _ => false,
    }
}

pub fn shape(ty: &Type) -> Shape {
    let size = ty.size().unwrap_or(0);
    let members = match &ty.kind {
        _ if size > Layout::MAX_DESCRIBED => Vec::new(),
        Kind::Array(element, Length::Fixed(_)) => return Shape::Array(size, shape(element).into()),
        Kind::Complex(float) => {
            [0, 8 * float.size() as u32].map(|bit| (bit, Shape::Scalar(float.ir().scalar))).into()
        }
        Kind::Record(record) => {
            let counts_as_byte = record.is_union && record.body().is_some_and(|body| body.has_zero_width);
            let fields = record.fields().iter().filter(|field| field.ty.size().is_some());
            let members = fields.map(|field| member(field, record.is_union));
            counts_as_byte.then_some((0, Shape::Scalar(Scalar::I8))).into_iter().chain(members).collect()
        }
        _ if let Some(ty) = scalar(ty) => return Shape::Scalar(ty.scalar),
        _ => Vec::new(),
    };
    Shape::Record(size, members)
}

/// A bit-field counts as the least integer that holds it: in a union, or where it fills an aligned one.
fn member(field: &Field, in_union: bool) -> (u32, Shape) {
    let start = 8 * field.offset as u32;
    let Some(bits) = field.bits else { return (start, shape(&field.ty)) };
    let (start, whole) = (start + bits.shift, bits.width.next_power_of_two().max(8));
    let is_integer = in_union || (bits.width == whole && start % whole == 0 && !field.packed);
    let integer = match whole {
        8 => Scalar::I8,
        16 => Scalar::I16,
        32 => Scalar::I32,
        64 => Scalar::I64,
        _ => Scalar::I128,
    };
    (start, if is_integer { Shape::Scalar(integer) } else { Shape::Bits(bits.width) })
}
