//! Initializers, with designators and elided braces (C17 6.7.9).

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use lang_c::ast::{self, Designator, Expression, InitializerListItem};
use lang_c::span::Node;

use super::Checker;
use super::convert::{assignable, value_of};
use crate::error::{Checked, invalid, unsupported};
use crate::source::{At, Mark};
use crate::tree::{Expr, ExprKind, Initializer, Part};
use crate::types::{BitField, Kind, Length, MAX_SIZE, Record, Type};

/// A range designator makes one part for each element.
const MAX_RANGE_PARTS: u64 = 1 << 24;

/// An object or part of one.
#[derive(Clone)]
struct Slot {
    ty: Type,
    offset: u64,
    bits: Option<BitField>,
}

/// An aggregate, and the index of its next member or element.
struct Cursor {
    slot: Slot,
    index: u64,
}

#[derive(Default)]
struct Parts {
    /// `None` for those that were overridden.
    parts: Vec<Option<Part>>,
    /// No part reaches beyond this byte.
    end: u64,
    /// The offset and index of each of the first `indexed` parts. Initializers that go in order never need it.
    by_offset: BTreeSet<(u64, usize)>,
    indexed: usize,
    /// The member of each union that was last given a value, by the union's offset and type.
    members: BTreeMap<(u64, *const Record), u64>,
}

impl<'a> Checker<'a> {
    /// Also gives the type, with the length that the initializer gives an array.
    pub(super) fn initializer(
        &mut self,
        ty: &Type,
        syntax: &'a Node<ast::Initializer>,
    ) -> Checked<(Initializer, Type)> {
        let expression = match &syntax.node {
            ast::Initializer::List(items) => return self.initializer_list(ty, items, At::of(syntax)),
            ast::Initializer::Expression(expression) => expression,
        };
        let mut parts = Parts::default();
        let value = self.operand(expression)?;
        let length = parts.set(&whole(ty, value.at)?, value)?;
        Ok(parts.finish(ty, length))
    }

    pub(super) fn initializer_list(
        &mut self,
        ty: &Type,
        items: &'a [Node<InitializerListItem>],
        at: At,
    ) -> Checked<(Initializer, Type)> {
        let mut parts = Parts::default();
        let length = self.braced(&whole(ty, at)?, items, &mut parts)?;
        Ok(parts.finish(ty, length))
    }

    /// Gives the number of elements.
    fn braced(
        &mut self,
        slot: &Slot,
        items: &'a [Node<InitializerListItem>],
        parts: &mut Parts,
    ) -> Checked<u64> {
        parts.clear(slot);
        let Some(first) =
            items.first().filter(|first| self.source.mark(At::of(first)) != Some(Mark::Omitted))
        else {
            return Ok(0);
        };
        match &first.node.initializer.node {
            _ if !slot.ty.is_aggregate() && !first.node.designation.is_empty() => {
                return invalid(At::of(first), format!("`{}` has no parts to designate", slot.ty));
            }
            ast::Initializer::List(inner) if !slot.ty.is_aggregate() => {
                return self.braced(slot, inner, parts);
            }
            ast::Initializer::Expression(value)
                if !slot.ty.is_aggregate()
                    || first.node.designation.is_empty()
                        && is_text(&slot.ty)
                        && matches!(value.node, Expression::StringLiteral(_)) =>
            {
                return parts.set(slot, self.operand(value)?);
            }
            _ => {}
        }
        let mut path = vec![Cursor { slot: slot.clone(), index: 0 }];
        let mut length = 0;
        for item in items {
            let ranges = self.designate(&item.node.designation, &mut path)?;
            while path.len() > 1 && path.last_mut().is_some_and(|cursor| cursor.current().is_none()) {
                path.pop();
                advance(&mut path);
            }
            // gcc ignores excess items, with a warning.
            let Some(target) = path.last_mut().and_then(Cursor::current) else { continue };
            length = length.max(path[0].index + 1);
            let mut own = Parts::default();
            self.item(
                target,
                &item.node.initializer,
                &mut path,
                if ranges.is_empty() { parts } else { &mut own },
            )?;
            parts.repeat(own.parts.into_iter().flatten().collect(), &ranges, At::of(item))?;
            advance(&mut path);
        }
        Ok(length)
    }

    /// An expression that does not fit an aggregate goes to its first scalar, and the path follows it there.
    fn item(
        &mut self,
        mut target: Slot,
        syntax: &'a Node<ast::Initializer>,
        path: &mut Vec<Cursor>,
        parts: &mut Parts,
    ) -> Checked<()> {
        if let Some(union) =
            path.last().filter(|cursor| cursor.slot.ty.record().is_some_and(|record| record.is_union))
        {
            parts.clear(&union.slot);
        }
        let value = match &syntax.node {
            ast::Initializer::List(items) => {
                parts.select_members(path);
                return self.braced(&target, items, parts).map(drop);
            }
            ast::Initializer::Expression(value) => self.operand(value)?,
        };
        while target.ty.is_aggregate() && !fills(&value, &target.ty) {
            let mut cursor = Cursor { slot: target, index: 0 };
            let Some(first) = cursor.current() else { return Ok(()) };
            path.push(cursor);
            target = first;
        }
        parts.select_members(path);
        parts.set(&target, value).map(drop)
    }

    /// Moves the path to the designated slot: the last one of each range. Gives their counts and strides.
    fn designate(
        &mut self,
        designators: &'a [Node<Designator>],
        path: &mut Vec<Cursor>,
    ) -> Checked<Vec<(u64, u64)>> {
        let mut ranges = Vec::new();
        for (depth, designator) in designators.iter().enumerate() {
            let at = At::of(designator);
            if depth == 0 {
                path.truncate(1);
            } else {
                descend(path);
            }
            let (first, last) = match &designator.node {
                Designator::Member(name) => {
                    designate_member(&name.node.name, path, at)?;
                    continue;
                }
                Designator::Index(index) => self.integer_constant(index).map(|index| (index, index))?,
                Designator::Range(range) => {
                    (self.integer_constant(&range.node.from)?, self.integer_constant(&range.node.to)?)
                }
            };
            let cursor = path.last_mut().expect("the path has a root");
            let Kind::Array(element, length) = &cursor.slot.ty.kind else {
                return invalid(at, format!("`{}` is not an array", cursor.slot.ty));
            };
            let stride = element.size().unwrap_or(0);
            let limit = if let Length::Fixed(length) = length { *length } else { MAX_SIZE / stride.max(1) };
            if first < 0 || first > last || last >= limit.into() {
                return invalid(at, "this index is outside the array");
            }
            cursor.index = last as u64;
            ranges.extend((first < last).then_some(((last - first) as u64 + 1, stride)));
        }
        Ok(ranges)
    }
}

fn whole(ty: &Type, at: At) -> Checked<Slot> {
    if ty.is_variable_length() || ty.size().is_none() && !ty.is_array() {
        return invalid(at, format!("`{ty}` cannot be initialized, since its size is unknown"));
    }
    Ok(Slot { ty: ty.clone(), offset: 0, bits: None })
}

fn designate_member(name: &str, path: &mut Vec<Cursor>, at: At) -> Checked<()> {
    loop {
        let cursor = path.last_mut().expect("the path has a root");
        let Some((record, index)) =
            cursor.slot.ty.record().and_then(|record| Some((record, record.find(name)?)))
        else {
            return invalid(at, format!("`{}` has no member `{name}`", cursor.slot.ty));
        };
        cursor.index = index as u64;
        if record.fields()[index].name.is_some() {
            return Ok(());
        }
        descend(path);
    }
}

fn descend(path: &mut Vec<Cursor>) {
    let inner = path.last_mut().and_then(Cursor::current);
    path.extend(inner.map(|slot| Cursor { slot, index: 0 }));
}

fn advance(path: &mut [Cursor]) {
    if let Some(cursor) = path.last_mut() {
        let union = cursor.slot.ty.record().filter(|record| record.is_union);
        cursor.index = union.map_or(cursor.index + 1, |union| union.fields().len() as u64);
    }
}

fn is_text(ty: &Type) -> bool {
    matches!(&ty.kind, Kind::Array(element, _) if element.is_int())
}

/// Whether the value initializes the aggregate whole. Strings are the only arrays that can.
fn fills(value: &Expr, aggregate: &Type) -> bool {
    match (&value.ty.kind, &aggregate.kind) {
        (Kind::Array(from, _), Kind::Array(to, _)) => {
            matches!(value.kind, ExprKind::String(_))
                && from.is_int()
                && to.is_int()
                && from.size() == to.size()
        }
        _ => value.ty.is_like(aggregate),
    }
}

impl Cursor {
    fn current(&mut self) -> Option<Slot> {
        match &self.slot.ty.kind {
            Kind::Array(_, Length::Fixed(length)) if self.index >= *length => None,
            Kind::Array(element, _) => {
                let offset = self.slot.offset + self.index * element.size()?;
                Some(Slot { ty: Type::clone(element), offset, bits: None })
            }
            Kind::Record(record) => {
                let rest = record.fields().get(self.index as usize..)?;
                let padding = rest.iter().position(|field| !field.is_padding())?;
                self.index += padding as u64;
                let field = &rest[padding];
                Some(Slot { ty: field.ty.clone(), offset: self.slot.offset + field.offset, bits: field.bits })
            }
            _ => None,
        }
    }
}

impl Parts {
    /// Gives the length of a string.
    fn set(&mut self, slot: &Slot, value: Expr) -> Checked<u64> {
        let (value, size, length) = match (&value.ty.kind, slot.ty.size()) {
            (&Kind::Array(_, Length::Fixed(length)), room) if fills(&value, &slot.ty) => {
                self.clear(slot);
                let size = value.ty.size().unwrap_or(0);
                (value, room.map_or(size, |room| room.min(size)), length)
            }
            _ if slot.ty.is_array() => {
                return invalid(value.at, format!("`{}` needs a list in braces, or a string", slot.ty));
            }
            (_, size) => (
                assignable(value_of(value)?, &slot.ty)?,
                slot.bits.map_or(size.unwrap_or(0), BitField::bytes),
                1,
            ),
        };
        self.push(Part { offset: slot.offset, bits: slot.bits, value: Rc::new(value), size });
        Ok(length)
    }

    fn push(&mut self, part: Part) {
        self.end = self.end.max(part.offset + part.size);
        self.parts.push(Some(part));
    }

    /// A union on the path that turns to another member loses what it held.
    fn select_members(&mut self, path: &[Cursor]) {
        for Cursor { slot, index } in path {
            let Some(union) = slot.ty.record().filter(|record| record.is_union) else { continue };
            let union: &Record = union;
            if self.members.insert((slot.offset, union), *index).is_some_and(|earlier| earlier != *index) {
                self.clear(slot);
            }
        }
    }

    /// Forgets the earlier parts within an aggregate that is initialized anew.
    fn clear(&mut self, slot: &Slot) {
        if slot.offset < self.end && slot.ty.is_aggregate() {
            let end = slot.ty.size().map_or(u64::MAX, |size| slot.offset + size);
            let added = self.parts.iter().enumerate().skip(self.indexed);
            self.by_offset.extend(added.filter_map(|(index, part)| Some((part.as_ref()?.offset, index))));
            self.indexed = self.parts.len();
            let forget = |&(_, index): &(u64, usize)| {
                self.parts[index].take_if(|part| part.offset + part.size <= end).is_some()
            };
            self.by_offset.extract_if((slot.offset, 0)..(end, 0), forget).for_each(drop);
        }
    }

    /// Adds the parts of the last element of each range to every element.
    fn repeat(&mut self, mut parts: Vec<Part>, ranges: &[(u64, u64)], at: At) -> Checked<()> {
        for &(count, stride) in ranges {
            // The range may have turned any union to another member.
            self.members.clear();
            if count.saturating_mul(parts.len().max(1) as u64) > MAX_RANGE_PARTS {
                return unsupported(at, format!("ranges of more than {MAX_RANGE_PARTS} values"));
            }
            if parts.iter().any(|part| part.value.has_effects) {
                return unsupported(at, "side effects in the value of a range");
            }
            let shifted = |back| {
                parts.iter().map(move |part| Part { offset: part.offset - back * stride, ..part.clone() })
            };
            parts = (0..count).rev().flat_map(shifted).collect();
        }
        parts.into_iter().for_each(|part| self.push(part));
        Ok(())
    }

    fn finish(self, ty: &Type, length: u64) -> (Initializer, Type) {
        let mut ty = ty.clone();
        if let Kind::Array(_, unknown @ Length::Unknown) = &mut ty.kind {
            *unknown = Length::Fixed(length);
        }
        (Initializer { parts: self.parts.into_iter().flatten().collect() }, ty)
    }
}
