//! Structs and unions, laid out as the System V ABI and gcc do.

use std::cell::{Cell, OnceCell};

use asterix_ir::Name;
use rustc_hash::FxHashMap;

use super::{MAX_SIZE, Type};

pub struct Record {
    pub tag: Option<Name>,
    pub is_union: bool,
    /// As a parameter, this union takes the type of any member.
    pub transparent: Cell<bool>,
    body: OnceCell<Body>,
}

pub struct Body {
    /// Without the bit-fields of width zero.
    pub fields: Vec<Field>,
    pub has_zero_width: bool,
    pub size: u64,
    pub align: u32,
    /// The field that has this name, or the anonymous one that holds it.
    names: FxHashMap<Name, usize>,
}

#[derive(Clone)]
pub struct Field {
    pub name: Option<Name>,
    pub ty: Type,
    /// Of a bit-field: the first byte that holds any of it.
    pub offset: u64,
    pub align: u32,
    pub bits: Option<BitField>,
    pub packed: bool,
}

#[derive(Clone, Copy)]
pub struct BitField {
    /// Less than 8.
    pub shift: u32,
    pub width: u32,
}

/// A member as declared.
pub struct Member {
    pub name: Option<Name>,
    pub ty: Type,
    pub width: Option<u32>,
    pub aligned: Option<u32>,
    pub packed: bool,
}

/// The attributes and pragma that apply to a whole record.
pub struct Packing {
    pub packed: bool,
    pub aligned: Option<u32>,
    pub limit: Option<u32>,
}

impl BitField {
    pub fn bytes(self) -> u64 {
        (self.shift + self.width).div_ceil(8).into()
    }
}

impl Field {
    /// An unnamed bit-field, which initializers skip.
    pub fn is_padding(&self) -> bool {
        self.name.is_none() && self.bits.is_some()
    }
}

impl Record {
    pub fn new(tag: Option<Name>, is_union: bool) -> Record {
        Record { tag, is_union, transparent: Cell::new(false), body: OnceCell::new() }
    }

    pub fn body(&self) -> Option<&Body> {
        self.body.get()
    }

    pub fn fields(&self) -> &[Field] {
        self.body().map_or(&[], |body| &body.fields)
    }

    /// The index of the field that has this name, or of the anonymous one that holds it.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.body()?.names.get(name).copied()
    }

    pub fn define(&self, members: Vec<Member>, packing: &Packing) -> Result<(), String> {
        let mut body = Body {
            fields: Vec::new(),
            has_zero_width: members.iter().any(|member| member.width == Some(0)),
            size: 0,
            align: packing.aligned.unwrap_or(1),
            names: FxHashMap::default(),
        };
        let mut end = 0;
        for member in members {
            let (start, align) = place(&member, if self.is_union { 0 } else { end }, packing);
            let width = member.width.map_or(8 * member.ty.size().unwrap_or(0), u64::from);
            end = end.max(start + width);
            if end / 8 > MAX_SIZE {
                return Err("this type is too large".to_owned());
            }
            if member.name.is_some() || member.width.is_none() {
                body.align = body.align.max(align);
            }
            if member.width != Some(0) {
                let bits = member.width.map(|width| BitField { shift: (start % 8) as u32, width });
                let packed = member.packed || packing.packed;
                body.push(Field {
                    name: member.name,
                    ty: member.ty,
                    offset: start / 8,
                    align,
                    bits,
                    packed,
                })?;
            }
        }
        body.size = end.div_ceil(8).next_multiple_of(body.align.into());
        self.body.set(body).map_err(|_| "this type is defined twice".to_owned())
    }
}

impl Body {
    fn push(&mut self, field: Field) -> Result<(), String> {
        let mut names: Vec<Name> = match (&field.name, field.ty.record().and_then(|record| record.body())) {
            (None, Some(anonymous)) => anonymous.names.keys().cloned().collect(),
            (name, _) => name.iter().cloned().collect(),
        };
        names.sort();
        for name in names {
            if self.names.insert(name.clone(), self.fields.len()).is_some() {
                return Err(format!("the member `{name}` is declared twice"));
            }
        }
        self.fields.push(field);
        Ok(())
    }
}

/// The first bit of a member that follows bit `end`, and the alignment that it asks of its record.
fn place(member: &Member, end: u64, packing: &Packing) -> (u64, u32) {
    // For a bit-field, `#pragma pack` overrides the attribute.
    let packed = (member.packed || packing.packed) && (member.width.is_none() || packing.limit.is_none());
    let limited = |align: u32| packing.limit.map_or(align, |limit| align.min(limit));
    let natural = member.ty.align();
    // gcc takes a bit-field that has the size and place of a plain integer for one, aligned as such.
    let plain = member
        .width
        .filter(|&width| width >= 8 && width.is_power_of_two() && end.is_multiple_of(width.into()));
    let own = if packed { 1 } else { natural.max(plain.unwrap_or(0) / 8) };
    let align = limited(member.aligned.unwrap_or(1).max(own));
    let round_up = |bit: u64, align: u32| bit.next_multiple_of(8 * u64::from(align));
    let start = match member.width {
        None => round_up(end, align),
        Some(0) => round_up(end, natural.max(member.aligned.unwrap_or(1))),
        Some(width) => {
            let start = member.aligned.map_or(end, |aligned| round_up(end, limited(aligned)));
            let unit = 8 * member.ty.size().unwrap_or(0);
            let (step, width) = (8 * u64::from(natural), u64::from(width));
            // A type aligned beyond its size always straddles.
            let straddles = plain.is_none() && (start % step + width).div_ceil(step) > unit / step;
            if straddles && !packed && packing.limit.is_none() { round_up(start, natural) } else { start }
        }
    };
    (start, align)
}
