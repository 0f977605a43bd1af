//! The initial bytes of static objects.

use std::collections::BTreeMap;

use super::{Checker, Object};
use crate::constant::{Constant, evaluate};
use crate::error::{Checked, invalid, unsupported};
use crate::source::At;
use crate::tree::{Definition, ExprKind, GlobalId, Image, Initializer, Part};
use crate::types::Type;

/// The initialized part of an object is held in memory.
const MAX_IMAGE_BYTES: u64 = 1 << 31;

#[derive(Default)]
struct Canvas {
    bytes: Vec<u8>,
    addresses: BTreeMap<u64, (GlobalId, i64)>,
}

impl Checker<'_> {
    pub(super) fn define_data(
        &mut self,
        global: GlobalId,
        at: At,
        check: impl FnOnce(&mut Self) -> Checked<(Initializer, Type)>,
    ) -> Checked<()> {
        let outer = std::mem::replace(&mut self.in_static_initializer, true);
        let checked = check(self);
        self.in_static_initializer = outer;
        let (initializer, ty) = checked?;
        let end = initializer.parts.iter().map(|part| part.offset + part.size).max().unwrap_or(0);
        if end > MAX_IMAGE_BYTES {
            return unsupported(at, "initializers of more than 2 GiB");
        }
        let mut canvas = Canvas { bytes: vec![0; end as usize], ..Canvas::default() };
        for part in &initializer.parts {
            self.paint(part, &mut canvas)?;
        }
        self.remember_value(Object::Global(global), &ty, &initializer);
        let Canvas { mut bytes, addresses } = canvas;
        let painted = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        bytes.truncate(painted.max(addresses.last_key_value().map_or(0, |(offset, _)| *offset as usize + 8)));
        let global = &mut self.unit.globals[global];
        global.definition = Definition::Data(Image {
            size: end.max(ty.size().unwrap_or(0)),
            read_only: ty.quals.constant && !ty.quals.volatile,
            bytes,
            addresses: addresses
                .into_iter()
                .map(|(offset, (target, addend))| (offset, target, addend))
                .collect(),
        });
        global.ty = ty;
        Ok(())
    }

    fn paint(&self, part: &Part, canvas: &mut Canvas) -> Checked<()> {
        let (value, range) = (&part.value, part.offset..part.offset + part.size);
        canvas.addresses.extract_if(range.clone(), |_, _| true).for_each(drop);
        let bytes = &mut canvas.bytes[range.start as usize..range.end as usize];
        if let Some(image) = self.copied_image(part) {
            bytes
                .iter_mut()
                .zip(image.bytes.iter().chain(std::iter::repeat(&0)))
                .for_each(|(to, from)| *to = *from);
            canvas.addresses.extend(
                image.addresses.iter().map(|&(offset, to, addend)| (part.offset + offset, (to, addend))),
            );
            return Ok(());
        }
        let write = |bytes: &mut [u8], bits: u128| bytes.copy_from_slice(&bits.to_le_bytes()[..bytes.len()]);
        match (evaluate(value), part.bits) {
            (Some(Constant::Scalar(bits)), None) => write(bytes, bits),
            (Some(Constant::Scalar(bits)), Some(field)) => {
                let mask = ((1 << field.width) - 1) << field.shift;
                let old = bytes.iter().rev().fold(0, |old, &byte| old << 8 | u128::from(byte));
                write(bytes, old & !mask | bits << field.shift & mask);
            }
            (Some(Constant::Complex(real, imaginary)), _) => {
                let (first, second) = bytes.split_at_mut(bytes.len() / 2);
                write(first, real);
                write(second, imaginary);
            }
            (Some(Constant::Address(target, addend)), None) if !self.unit.globals[target].thread_local => {
                bytes.fill(0);
                canvas.addresses.insert(part.offset, (target, addend));
            }
            _ => return invalid(value.at, "the initializer of a static object must be constant"),
        }
        Ok(())
    }

    /// The contents of a string, or of a compound literal or `const` object that gcc lets an initializer copy.
    fn copied_image(&self, part: &Part) -> Option<&Image> {
        let global = match &part.value.kind {
            ExprKind::String(global) => global,
            ExprKind::Load(place) if part.bits.is_none() => {
                if let ExprKind::Global(global) = &place.kind {
                    global
                } else {
                    return None;
                }
            }
            _ => return None,
        };
        let global = &self.unit.globals[*global];
        match &global.definition {
            Definition::Data(image)
                if image.read_only || &*global.name == super::literals::COMPOUND_LITERAL =>
            {
                Some(image)
            }
            _ => None,
        }
    }
}
