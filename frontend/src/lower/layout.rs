//! How C types look in ASIF: as scalars, as records, and as parameters.

use std::sync::Arc;

use asterix_ir::{self as ir, Layout, Param, Scalar, Signature};

use super::shape::{is_blank, is_irregular, shape};
use crate::types::{Kind, Length, Type};

/// `None` for `void`, complex numbers and aggregates.
pub fn scalar(ty: &Type) -> Option<ir::Type> {
    match ty.kind {
        Kind::Int(int) => Some(int.ir()),
        Kind::Float(float) => Some(float.ir()),
        Kind::Pointer(_) => Some(ir::Type::PTR),
        _ => None,
    }
}

/// The System V ABI aligns array variables of 16 bytes or more to 16.
pub fn object_align(ty: &Type, least: u32) -> u32 {
    let is_large_array = ty.is_array() && ty.size().is_none_or(|size| size >= 16);
    ty.align().max(least).max(if is_large_array { 16 } else { 1 })
}

pub fn layout(ty: &Type) -> Layout {
    let size = ty.size().unwrap_or(0);
    let mut fields = Vec::new();
    if size <= Layout::MAX_DESCRIBED {
        describe(ty, 0, &mut fields);
        fields.sort();
        fields.dedup();
    }
    let shape = (size <= Layout::MAX_DESCRIBED && is_irregular(ty)).then(|| shape(ty));
    Layout {
        size,
        align: ty.unqualified().align(),
        fields,
        complex: ty.is_complex(),
        blank: is_blank(ty),
        shape,
    }
}

fn describe(ty: &Type, offset: u64, fields: &mut Vec<(u32, Scalar)>) {
    match &ty.kind {
        Kind::Complex(float) => {
            fields.extend([0, float.size()].map(|part| ((offset + part) as u32, float.ir().scalar)))
        }
        Kind::Array(element, Length::Fixed(length)) => {
            let stride = element.size().unwrap_or(0);
            (0..*length)
                .take_while(|_| stride > 0)
                .for_each(|index| describe(element, offset + index * stride, fields));
        }
        Kind::Record(record) => {
            for field in record.fields() {
                let start = offset + field.offset;
                match field.bits {
                    Some(bits) => {
                        fields.extend((start..start + bits.bytes()).map(|byte| (byte as u32, Scalar::I8)))
                    }
                    None => describe(&field.ty, start, fields),
                }
            }
        }
        _ => fields.extend(scalar(ty).map(|scalar| (offset as u32, scalar.scalar))),
    }
}

/// The type in which a scalar is passed.
pub fn widened(ty: &Type) -> Option<ir::Type> {
    scalar(ty).map(|scalar| if scalar.is_int() { scalar.max(ir::Type::I32) } else { scalar })
}

pub fn signature<'t>(
    result: &Type,
    params: impl Iterator<Item = &'t Type>,
    named: Option<u32>,
) -> Arc<Signature> {
    let hidden =
        (!result.is_void() && scalar(result).is_none()).then(|| Param::Result(Arc::new(layout(result))));
    let variadic = named.map(|count| count + u32::from(hidden.is_some()));
    let params =
        params.map(|ty| widened(ty).map_or_else(|| Param::Record(Arc::new(layout(ty))), Param::Value));
    Arc::new(Signature {
        params: hidden.into_iter().chain(params).collect(),
        results: widened(result).into_iter().collect(),
        variadic,
    })
}
