//! What is known of the contents of memory.
//!
//! The arms of a conditional are flattened one after the other, so no state is ever copied: a cell that is
//! written under an unknown condition holds the new value while that guard is in force, and afterwards only
//! what the old and new values have in common.

use std::collections::BTreeMap;

use asterix_ir::{Data, SymbolId, Type};

use super::guards::{Guards, Reach};
use super::value::{Address, Known, Precision};
use crate::classes::{Footprint, NodeRef, ObjectId};

#[derive(Default)]
pub struct Memory<'m> {
    objects: Vec<Object<'m>>,
    free: Vec<u32>,
}

#[derive(Default)]
pub struct Object<'m> {
    pub size: Option<u64>,
    pub symbol: Option<SymbolId>,
    pub read_only: bool,
    pub declaration: Option<NodeRef>,
    /// The bytes that no cell holds, followed by zeros.
    pub initial: Option<&'m [u8]>,
    /// Guards that are older than this do not apply to the object.
    born: u32,
    cells: BTreeMap<i128, Cell>,
}

#[derive(Clone, Copy)]
struct Cell {
    ty: Type,
    value: Known,
    /// The guard under which `value` holds, and what holds outside it.
    guarded: Option<(u32, Known)>,
}

/// The size of the largest cell.
const WIDEST: i128 = 16;

/// How many cells of an object are kept, which bounds the cost of forgetting or copying them.
const MAX_CELLS: usize = 1024;

impl<'m> Object<'m> {
    pub fn of_size(size: Option<u64>) -> Object<'m> {
        Object { size, ..Object::default() }
    }

    pub fn holding(initial: Option<&'m [u8]>, size: Option<u64>) -> Object<'m> {
        Object { initial, ..Object::of_size(size) }
    }

    pub fn of_symbol(symbol: SymbolId, data: Option<&'m Data>) -> Object<'m> {
        let object = Object::holding(data.map(|data| &data.bytes[..]), data.map(|data| data.size));
        Object { symbol: Some(symbol), read_only: data.is_some_and(|data| data.read_only), ..object }
    }

    fn load(&self, offset: i128, ty: Type, guards: &Guards) -> Known {
        let end = offset + i128::from(ty.size());
        match self.cells.range(..end).next_back() {
            Some((&start, cell)) if start == offset && cell.ty.size() == ty.size() => cell.current(guards),
            Some((&start, cell)) if start + i128::from(cell.ty.size()) > offset => Known::Nothing,
            _ => match (self.initial, usize::try_from(offset)) {
                (Some(bytes), Ok(start)) if !ty.is_vector() => {
                    let bytes = bytes.iter().skip(start).take(ty.size() as usize);
                    Known::Bits(bytes.rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)))
                }
                _ => Known::Nothing,
            },
        }
    }

    fn remove(&mut self, bytes: Footprint) {
        let within =
            |&start: &i128, cell: &mut Cell| bytes.overlaps(Footprint::run(start, cell.ty.size().into()));
        self.cells.extract_if(bytes.start - WIDEST..bytes.end, within).for_each(drop);
    }
}

impl Cell {
    fn current(&self, guards: &Guards) -> Known {
        match self.guarded {
            Some((guard, outside)) if !guards.holds(guard) => outside,
            _ => self.value,
        }
    }
}

impl<'m> Memory<'m> {
    pub fn create(&mut self, object: Object<'m>, guards: &Guards) -> Address {
        let object = Object { born: if object.symbol.is_some() { 0 } else { guards.clock() }, ..object };
        let index = self.free.pop().unwrap_or_else(|| {
            self.objects.push(Object::default());
            self.objects.len() as u32 - 1
        });
        self.objects[index as usize] = object;
        Address::start_of(ObjectId { index, depth: 0 })
    }

    pub fn release(&mut self, object: ObjectId) {
        self.free.push(object.index);
    }

    pub fn object(&self, id: ObjectId) -> Option<&Object<'m>> {
        (id.depth == 0).then(|| &self.objects[id.index as usize])
    }

    pub fn object_mut(&mut self, id: ObjectId) -> Option<&mut Object<'m>> {
        (id.depth == 0).then(|| &mut self.objects[id.index as usize])
    }

    pub fn born(&self, id: ObjectId) -> u32 {
        self.object(id).map_or(0, |object| object.born)
    }

    /// The object, unless the code that would change it is known not to run.
    fn changed(&mut self, id: ObjectId, guards: &Guards) -> Option<&mut Object<'m>> {
        self.object_mut(id).filter(|object| guards.newest(Reach::Never, object.born).is_none())
    }

    pub fn load(&self, at: Address, ty: Type, guards: &Guards) -> Known {
        let object = self.object(at.object).filter(|_| at.precision == Precision::Exact);
        object.map_or(Known::Nothing, |object| object.load(at.offset, ty, guards))
    }

    /// The type and value of the cell that starts here.
    pub fn cell(&self, at: Address, guards: &Guards) -> Option<(Type, Known)> {
        let cell = self.object(at.object)?.cells.get(&at.offset)?;
        Some((cell.ty, cell.current(guards)))
    }

    pub fn store(&mut self, at: Address, ty: Type, value: Known, guards: &Guards) {
        let bytes = at.footprint(Some(ty.size()));
        if bytes.vague || ty.is_vector() {
            return self.forget(at.object, bytes, guards);
        }
        let Some(object) = self.changed(at.object, guards) else { return };
        let guarded = guards.newest(Reach::Maybe, object.born).map(|guard| {
            let earlier = object.cells.get(&at.offset).and_then(|cell| cell.guarded);
            (
                guard,
                earlier
                    .map_or_else(|| object.load(at.offset, ty, guards), |(_, outside)| outside)
                    .join(value),
            )
        });
        let cell = Cell { ty, value, guarded };
        match object.cells.get_mut(&at.offset) {
            Some(old) if old.ty == ty => *old = cell,
            _ => {
                let count = object.cells.len();
                object.remove(bytes);
                if object.cells.len() < count || count >= MAX_CELLS {
                    object.initial = None;
                }
                if count < MAX_CELLS {
                    object.cells.insert(at.offset, cell);
                }
            }
        }
    }

    /// Gives an object the pointer that it starts with.
    pub fn preset(&mut self, at: Address, value: Known) {
        let cell = Cell { ty: Type::PTR, value, guarded: None };
        self.objects[at.object.index as usize].cells.insert(at.offset, cell);
    }

    pub fn forget(&mut self, id: ObjectId, bytes: Footprint, guards: &Guards) {
        if let Some(object) = self.changed(id, guards) {
            object.remove(bytes);
            object.initial = None;
        }
    }

    pub fn zero(&mut self, at: Address, size: Option<u64>, guards: &Guards) {
        self.forget(at.object, at.footprint(size), guards);
        let whole = |object: &&mut Object<'_>| {
            size.is_some() && object.size == size && guards.newest(Reach::Maybe, object.born).is_none()
        };
        if let Some(object) = self.changed(at.object, guards).filter(whole) {
            object.initial = Some(&[]);
        }
    }

    pub fn copy(&mut self, to: Address, from: Address, size: Option<u64>, guards: &Guards) {
        let (source, target) = (from.footprint(size), to.footprint(size));
        let object = self.object(from.object).filter(|_| !source.vague && !target.vague);
        let cells = object.into_iter().flat_map(|object| object.cells.range(source.start..source.end));
        let cells: Vec<_> = cells
            .filter(|&(&start, cell)| start + i128::from(cell.ty.size()) <= source.end)
            .map(|(&start, cell)| (start - source.start, cell.ty, cell.current(guards)))
            .collect();
        let initial = object.and_then(|object| object.initial).zip(usize::try_from(source.start).ok());
        self.forget(to.object, target, guards);
        for (offset, ty, value) in cells {
            self.store(to.moved(Some(offset)), ty, value, guards);
        }
        if let Some(object) = self.changed(to.object, guards).filter(|object| object.size == size)
            && guards.newest(Reach::Maybe, object.born).is_none()
        {
            object.initial = initial.map(|(bytes, start)| bytes.get(start..).unwrap_or_default());
        }
    }

    /// The string that starts here, if all of it is known.
    pub fn string(&self, start: Known, guards: &Guards) -> Option<Vec<u8>> {
        let Known::Address(start) = start else { return None };
        let bytes = (0..).map(|index| self.load(start.moved(Some(index)), Type::I8, guards).bits());
        bytes.take_while(|&byte| byte != Some(0)).map(|byte| byte.map(|byte| byte as u8)).collect()
    }
}
