//! Questions about the addresses of one function.

use std::ops::Range;

use asterix_ir::{Def, Function, Op, Value};
use rustc_hash::FxHashMap;

use super::objects::{Object, Place, Pointees};
use super::stride::Stride;
use super::{Address, Memory, ObjectSet};

/// How deep new selections between pointers are followed.
const MAX_SELECT_DEPTH: u32 = 4;

#[derive(Clone, Copy)]
pub struct MemoryView<'m> {
    pub(super) memory: &'m Memory,
    pub(super) function: asterix_ir::SymbolId,
    pub(super) pointers: Option<&'m FxHashMap<Value, Pointees>>,
}

impl<'m> MemoryView<'m> {
    /// The objects in which the address may lie.
    pub fn objects(&self, func: &Function, address: Value) -> ObjectSet {
        self.objects_within(func, address, MAX_SELECT_DEPTH)
    }

    pub fn objects_of_symbol(&self, symbol: asterix_ir::SymbolId) -> ObjectSet {
        self.memory.symbols.get(symbol).map_or_else(ObjectSet::anything, |known| known.set.clone())
    }

    /// Whether no memory ever holds an address in the objects of this pointer.
    pub(crate) fn is_never_stored(&self, func: &Function, pointer: Value) -> bool {
        let is_hidden = |place: &Place| {
            let info = self.memory.objects[place.object];
            !info.escaped && !info.stored
        };
        self.pointees(func, pointer).is_some_and(|(known, _)| known.places.iter().all(is_hidden))
    }

    /// Whether two accesses may share a byte, with both addresses evaluated at the same moment. A size of
    /// `None` stands for any part of the object.
    pub fn may_overlap(&self, func: &Function, a: (Value, Option<u64>), b: (Value, Option<u64>)) -> bool {
        if !self.objects(func, a.0).intersects(&self.objects(func, b.0)) {
            return false;
        }
        let ((a, Some(a_size)), (b, Some(b_size))) = (a, b) else { return true };
        let (a_parts, b_parts) = (Address::of(func, a), Address::of(func, b));
        if a_parts.base == b_parts.base {
            return a_parts.may_meet(func, a_size, &b_parts, b_size);
        }
        let (Some((a, a_shift)), Some((b, b_shift))) = (self.pointees(func, a), self.pointees(func, b))
        else {
            return true;
        };
        a.set.reaches(&b.set)
            || b.set.reaches(&a.set)
            || a.places.iter().any(|place| {
                b.places.binary_search_by_key(&place.object, |other| other.object).is_ok_and(|found| {
                    place.at.plus(a_shift).overlaps(a_size, b.places[found].at.plus(b_shift), b_size)
                })
            })
    }

    /// Whether the bytes lie inside a local or a global, so that reading them cannot fault.
    pub fn is_always_readable(&self, func: &Function, address: Value, size: u64) -> bool {
        let Address { base, terms, offset } = Address::of(func, address);
        let extent = match (func.def(base), func.producer(base).map(|inst| &inst.op)) {
            (Def::Symbol(symbol), _) => self.memory.sizes.get(&symbol).copied(),
            (_, Some(&Op::Local { size, .. })) => Some(size),
            _ => None,
        };
        let end = u64::try_from(offset).ok().and_then(|offset| offset.checked_add(size));
        terms.is_empty() && end.zip(extent).is_some_and(|(end, extent)| end <= extent)
    }

    /// Whether the bytes at `wanted` from an address can be read, given that `known` bytes at it can. With
    /// none known, the address is taken to be that of a live object, or its end.
    pub fn is_readable_near(
        &self,
        func: &Function,
        (address, known): (Value, u64),
        wanted: Range<i64>,
    ) -> bool {
        self.pointees(func, address).is_some_and(|(pointees, shift)| {
            let fits = |place: &Place| {
                place.at.plus(shift).vouches_for(
                    known,
                    wanted.clone(),
                    self.memory.objects[place.object].size,
                )
            };
            !pointees.places.is_empty() && pointees.places.iter().all(fits)
        })
    }

    /// What is known of the address or of its base, and how far from that it lies.
    pub(super) fn pointees(&self, func: &Function, mut address: Value) -> Option<(&'m Pointees, Stride)> {
        let mut shift = Stride::ZERO;
        loop {
            if let Def::Symbol(symbol) = func.def(address) {
                return Some((self.memory.symbols.get(symbol)?, shift));
            }
            if let Some(known) = self.pointers?.get(&address) {
                return Some((known, shift));
            }
            let parts = Address::of(func, address);
            if parts.base == address {
                return None;
            }
            (address, shift) = (parts.base, shift.plus(parts.displacement()));
        }
    }

    fn objects_within(&self, func: &Function, address: Value, depth: u32) -> ObjectSet {
        match func.const_bits(address) {
            Some(0) => return ObjectSet::default(),
            Some(_) => return ObjectSet::of([Object::WORLD], &self.memory.objects),
            None => {}
        }
        if let Some((pointees, _)) = self.pointees(func, address) {
            return pointees.set.clone();
        }
        match func.producer(Address::of(func, address).base) {
            Some(inst) if inst.op == Op::Select && depth > 0 => {
                let mut objects = self.objects_within(func, inst.args[1], depth - 1);
                objects.union_with(&self.objects_within(func, inst.args[2], depth - 1));
                objects
            }
            _ => ObjectSet::anything(),
        }
    }
}
