//! The simulated program's objects. Only what is written takes room, so an array may be of any size.
//!
//! The high bits of a pointer number its object. Where skipped code would have written, a read finds a repetition of
//! the longest stretch that was written in order.

use std::ops::Range;

use asterix_ir::{Module, SymbolId};
use asterix_machine::MAX_CACHES;
use asterix_machine::cache::{LINE_BITS, LINE_BYTES};
use rustc_hash::FxHashMap;

use super::caches::Caches;
use super::{NodeId, Origin, Slot};

const OFFSET_BITS: u32 = 40;
const MAX_BYTES: u64 = 1 << (OFFSET_BITS - 1);
/// Beyond these, new objects share the last one, and stores to new lines are dropped.
const MAX_OBJECTS: usize = 400_000;
const MAX_LINES: usize = 450_000;
const PAGE_BYTES: f64 = 4096.0;
/// From this size on an object has pages of its own, which cost nothing until they are touched.
const LARGE: u64 = 128 << 10;
/// What a huge page costs, over the small ones that it replaces.
const HUGE_PAGE_SHARE: f64 = 0.15;
/// A smaller object is filled byte by byte.
const SMALL: u64 = 512;
/// Stores that advance by no more are in order.
const MAX_STRIDE: u64 = 1024;
const MIN_PATTERN_STORES: u32 = 4;

#[derive(Default)]
struct Object {
    size: u64,
    /// What the caches see.
    address: u64,
    /// Of its first line among the contents.
    key: u64,
    /// What its unwritten bytes hold.
    background: u8,
    /// Skipped code would have written to it.
    is_partial: bool,
    pattern: Range<u64>,
    /// Its stores out of order, less those in order.
    scatter: i32,
    /// For each cache: an era, and the lines that skipped code has fetched in it.
    fetched: [(u32, f32); MAX_CACHES],
    /// Its latest entry among the uses.
    used_at: usize,
    /// Of a large one: who first touched it, and the bytes that were reached.
    touched: Option<(NodeId, Range<u64>)>,
    is_huge: bool,
    /// The last tile that used it, and from where to where.
    tiled: (u64, Range<u64>),
}

struct Line {
    bytes: [u8; LINE_BYTES as usize],
    /// A bit for each byte.
    written: u64,
    guessed: u64,
}

/// What a sample did to one object.
struct Use {
    object: usize,
    is_written: bool,
    misses: [f64; MAX_CACHES],
}

/// The recent addresses of one instruction.
#[derive(Clone, Default)]
pub(super) struct Stream {
    pub last: u64,
    pub stride: i64,
    /// Where its stores began to be in order, and how many have been.
    start: u64,
    stores: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    object: usize,
    offset: u64,
}

#[derive(Default)]
pub(super) struct Memory {
    objects: Vec<Object>,
    lines: FxHashMap<u64, Line>,
    /// Dead objects by size.
    spare: FxHashMap<u64, Vec<usize>>,
    uses: Vec<Use>,
    latest_mark: usize,
    next_address: u64,
    next_key: u64,
    /// Tells the tile that is running from all others.
    pub tile: Option<u64>,
}

pub(super) fn address_of(symbol: SymbolId) -> u64 {
    (u64::from(symbol.as_u32()) + 1) << OFFSET_BITS
}

/// The number of the symbol, if there is one, that starts here.
pub(super) fn symbol_at(pointer: u64) -> Option<usize> {
    ((pointer >> OFFSET_BITS) as usize).checked_sub(1).filter(|_| pointer.trailing_zeros() >= OFFSET_BITS)
}

fn extend(reach: &mut Range<u64>, offset: u64) {
    *reach = reach.start.min(offset)..reach.end.max(offset);
}

impl Place {
    fn plus(self, bytes: u64) -> Place {
        Place { offset: self.offset + bytes, ..self }
    }
}

impl Memory {
    pub fn of(module: &Module) -> Memory {
        let mut memory = Memory::default();
        memory.add(0);
        for id in module.symbols.keys() {
            memory.add(module.data.get(&id).map_or(8, |data| data.size.min(MAX_BYTES)));
        }
        for (&id, data) in &module.data {
            memory.write_bytes(address_of(id), &data.bytes);
            for entry in &data.relocations {
                let target = address_of(entry.symbol).wrapping_add_signed(entry.addend);
                memory.write(address_of(id) + entry.offset, 8, Slot::of(target));
            }
        }
        memory
    }

    fn add(&mut self, size: u64) {
        // As glibc lays them out: after a header, and on a page of its own if it is large.
        let address = self.next_address.next_multiple_of(if size >= LARGE { 4096 } else { 16 }) + 16;
        self.next_address = address.wrapping_add(size.saturating_sub(8)) % (1 << 46);
        let key = self.fresh_key(size);
        self.objects.push(Object { size, address, key, ..Object::default() });
    }

    fn fresh_key(&mut self, size: u64) -> u64 {
        let next = self.next_key.wrapping_add(size / LINE_BYTES + 1);
        std::mem::replace(&mut self.next_key, next)
    }

    /// Gives its pointer, and the fresh pages that it takes at once.
    pub fn allocate(&mut self, size: u64) -> (u64, f64) {
        let size = size.min(MAX_BYTES);
        let spare = self.spare.get_mut(&size).and_then(Vec::pop);
        let pages = if spare.is_none() && size < LARGE { size as f64 / PAGE_BYTES } else { 0.0 };
        if spare.is_none() && (self.objects.len() < MAX_OBJECTS || size >= LARGE) {
            self.add(size);
        }
        ((spare.unwrap_or(self.objects.len() - 1) as u64) << OFFSET_BITS, pages)
    }

    pub fn release(&mut self, pointer: u64) {
        if let Some(Place { object, offset: 0 }) = self.place(pointer, 1) {
            self.spare.entry(self.objects[object].size).or_default().push(object);
        }
    }

    /// Copies as much of the old object as the new one holds.
    pub fn hand_over(&mut self, old: u64, new: u64) {
        let (Some(from), Some(to)) = (self.place(old, 1), self.place(new, 1)) else { return };
        self.copy(new, old, self.objects[from.object].size.min(self.objects[to.object].size));
    }

    pub fn prefer_huge(&mut self, pointer: u64) {
        if let Some(place) = self.place(pointer, 1) {
            self.objects[place.object].is_huge = true;
        }
    }

    #[inline]
    pub fn place(&self, pointer: u64, size: u64) -> Option<Place> {
        let (object, offset) = ((pointer >> OFFSET_BITS) as usize, pointer % (1 << OFFSET_BITS));
        (offset.saturating_add(size) <= self.objects.get(object)?.size).then_some(Place { object, offset })
    }

    /// The bytes from here to the end of the object.
    pub fn room(&self, pointer: u64) -> u64 {
        self.place(pointer, 0).map_or(0, |place| self.objects[place.object].size - place.offset)
    }

    /// Any place in the same object.
    pub fn scattered(&self, place: Place, random: u64) -> Place {
        Place { offset: random % self.objects[place.object].size.max(1), ..place }
    }

    /// Up to eight bytes.
    #[inline]
    pub fn read(&self, pointer: u64, size: u64) -> Slot {
        let Some(place) = self.place(pointer, size) else { return Slot::guess(0) };
        self.written(place, size).unwrap_or_else(|| self.unwritten(place, size))
    }

    #[inline]
    fn written(&self, place: Place, size: u64) -> Option<Slot> {
        let (object, at) = (&self.objects[place.object], (place.offset % LINE_BYTES) as usize);
        let line = self.lines.get(&object.key.wrapping_add(place.offset >> LINE_BITS))?;
        if line.written >> at & ((1 << size) - 1) == 0 {
            return None;
        }
        let bits = match line.bytes[at..].first_chunk() {
            Some(&word) => u64::from_le_bytes(word) & u64::MAX >> (64 - 8 * size),
            None if at as u64 + size <= LINE_BYTES => {
                line.bytes[at..][..size as usize].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
            }
            None => (0..size)
                .rfold(0, |bits, at| bits << 8 | self.written(place.plus(at), 1).map_or(0, |byte| byte.bits)),
        };
        let origin = if object.is_partial { Origin::Sampled } else { Origin::Computed };
        Some(Slot {
            bits,
            ready: 0.0,
            origin: if line.guessed >> at & 1 != 0 { Origin::Guessed } else { origin },
        })
    }

    fn unwritten(&self, place: Place, size: u64) -> Slot {
        let Object { is_partial, pattern, background, scatter, .. } = &self.objects[place.object];
        let bits = u64::from_le_bytes([*background; 8]) >> (64 - 8 * size);
        if !is_partial || pattern.is_empty() {
            return if *is_partial && *scatter > 0 { Slot::guess(bits) } else { Slot::of(bits) };
        }
        let within =
            (place.offset as i64 - pattern.start as i64).rem_euclid((pattern.end - pattern.start) as i64);
        self.written(Place { offset: pattern.start + within as u64, ..place }, size).unwrap_or(Slot::of(bits))
    }

    /// Up to eight bytes.
    #[inline]
    pub fn write(&mut self, pointer: u64, size: u64, value: Slot) {
        let Some(place) = self.place(pointer, size) else { return };
        let (object, at) = (&self.objects[place.object], place.offset % LINE_BYTES);
        if at + size > LINE_BYTES {
            return (0..size)
                .for_each(|at| self.write(pointer + at, 1, Slot { bits: value.bits >> (8 * at), ..value }));
        }
        let key = object.key.wrapping_add(place.offset >> LINE_BITS);
        if self.lines.len() >= MAX_LINES && !self.lines.contains_key(&key) && object.size > SMALL {
            return;
        }
        let blank = || Line { bytes: [object.background; LINE_BYTES as usize], written: 0, guessed: 0 };
        let (line, mask) = (self.lines.entry(key).or_insert_with(blank), ((1 << size) - 1) << at);
        line.bytes[at as usize..][..size as usize]
            .copy_from_slice(&value.bits.to_le_bytes()[..size as usize]);
        line.written |= mask;
        line.guessed =
            if value.origin == Origin::Guessed { line.guessed | mask } else { line.guessed & !mask };
    }

    pub fn write_bytes(&mut self, pointer: u64, bytes: &[u8]) {
        for (at, chunk) in (0..).step_by(8).zip(bytes.chunks(8)) {
            let bits = chunk.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            self.write(pointer.wrapping_add(at), chunk.len() as u64, Slot::of(bits));
        }
    }

    /// How many of these bytes a copy, a fill or a read of a file really writes.
    pub fn written_of(size: u64) -> u64 {
        size.min(24 << 10)
    }

    pub fn fill(&mut self, pointer: u64, byte: u8, size: u64) {
        match self.place(pointer, size) {
            Some(place) if size > SMALL && size >= self.objects[place.object].size / 8 * 7 => {
                self.reset(place, byte)
            }
            _ => {
                self.write_bytes(pointer, &vec![byte; Memory::written_of(size) as usize]);
                self.continue_after(pointer, size);
            }
        }
    }

    fn reset(&mut self, place: Place, background: u8) {
        let key = self.fresh_key(self.objects[place.object].size);
        let object = &mut self.objects[place.object];
        (object.key, object.background, object.is_partial, object.pattern, object.scatter) =
            (key, background, false, 0..0, 0);
    }

    pub fn copy(&mut self, to: u64, from: u64, size: u64) {
        let part = Memory::written_of(size);
        let word = |at: u64| (at, (part - at).min(8));
        let words: Vec<Slot> =
            (0..part).step_by(8).map(word).map(|(at, size)| self.read(from.wrapping_add(at), size)).collect();
        for ((at, size), value) in (0..part).step_by(8).map(word).zip(words) {
            self.write(to.wrapping_add(at), size, value);
        }
        self.continue_after(to, size);
    }

    /// Lets the written start of a long range stand for the rest.
    pub fn continue_after(&mut self, pointer: u64, size: u64) {
        if let Some(Place { object, offset }) =
            self.place(pointer, size).filter(|_| size > Memory::written_of(size))
        {
            let object = &mut self.objects[object];
            (object.is_partial, object.pattern) = (true, offset..offset + Memory::written_of(size));
        }
    }

    /// Learns from a store, before the stream has moved on to it, whether the object is written in order.
    #[inline]
    pub fn note_store(&mut self, place: Place, pointer: u64, stream: &mut Stream) {
        let (object, stride) = (&mut self.objects[place.object], pointer.wrapping_sub(stream.last));
        if stride > MAX_STRIDE || place.offset < stream.start {
            (stream.start, stream.stores) = (place.offset, 0);
            object.scatter = object.scatter.saturating_add(1);
        } else if stride > 0 {
            stream.stores += 1;
            object.scatter = object.scatter.saturating_sub(1);
            let length = place.offset + stride - stream.start;
            if stream.stores >= MIN_PATTERN_STORES && length > object.pattern.end - object.pattern.start {
                object.pattern = stream.start..stream.start + length;
            }
        }
        if !object.is_partial {
            self.use_of(place.object).is_written = true;
        }
    }

    fn use_of(&mut self, object: usize) -> &mut Use {
        let at = &mut self.objects[object].used_at;
        if *at < self.latest_mark || self.uses.get(*at).is_none_or(|known| known.object != object) {
            *at = self.uses.len();
            self.uses.push(Use { object, is_written: false, misses: [0.0; MAX_CACHES] });
        }
        &mut self.uses[*at]
    }

    /// Takes the line of this place through the caches, and says how many miss it.
    #[inline]
    pub fn fetch(&mut self, place: Place, node: NodeId, caches: &mut Caches) -> usize {
        let object = &mut self.objects[place.object];
        let line = (object.address + place.offset) >> LINE_BITS;
        // A tile fits the second level, but its samples seldom meet. So all between its addresses counts as fetched.
        let is_in_tile = self.tile.is_some_and(|tile| {
            let (last, reach) = &mut object.tiled;
            if std::mem::replace(last, tile) != tile {
                *reach = place.offset..place.offset;
            }
            let is_within = reach.contains(&place.offset);
            extend(reach, place.offset);
            is_within
        });
        let misses = caches.misses(line, |level, era| {
            if is_in_tile && level > 0 {
                return true;
            }
            let (then, lines) = object.fetched[level];
            let rank = (line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as f32 / (1 << 24) as f32;
            then == era as u32 && rank * ((object.size / LINE_BYTES + 1) as f32) < lines
        });
        if misses > 0 {
            if object.size >= LARGE {
                let (_, reach) = object.touched.get_or_insert((node, place.offset..place.offset));
                extend(reach, place.offset);
            }
            self.use_of(place.object).misses[..misses].iter_mut().for_each(|count| *count += 1.0);
        }
        misses
    }

    /// The lines that an access of this size reaches after its first.
    pub fn further_lines(&self, place: Place, size: u64) -> impl Iterator<Item = Place> + use<> {
        let first = LINE_BYTES - (self.objects[place.object].address + place.offset) % LINE_BYTES;
        (first..size).step_by(LINE_BYTES as usize).map(move |at| place.plus(at))
    }

    pub fn mark(&mut self) -> usize {
        self.latest_mark = self.uses.len();
        self.latest_mark
    }

    /// Skipped code would have done `times` what was done since the mark.
    pub fn skip(&mut self, mark: usize, times: f64, caches: &mut Caches) {
        let uses = &mut self.uses[mark..];
        uses.iter()
            .filter(|used| used.is_written)
            .for_each(|used| self.objects[used.object].is_partial = true);
        for (at, level) in caches.levels.iter_mut().enumerate() {
            let era = level.era as u32;
            level.skip(times * uses.iter().map(|used| used.misses[at]).sum::<f64>());
            for used in uses.iter_mut() {
                let (then, lines) = &mut self.objects[used.object].fetched[at];
                *lines = if *then == era { *lines } else { 0.0 } + (times * used.misses[at]) as f32;
                *then = era;
                used.misses[at] = (used.misses[at] * (1.0 + times)).min(1e30);
            }
        }
    }

    /// The page faults of the large objects. Samples stop short of the end of what a loop sweeps.
    pub fn first_touches(&self) -> impl Iterator<Item = (NodeId, f64)> {
        self.objects.iter().filter_map(|object| {
            let (node, reach) = object.touched.as_ref()?;
            let reached = reach.end - reach.start;
            let bytes = if reached > object.size / 2 { object.size } else { reached };
            Some((*node, bytes as f64 / PAGE_BYTES * if object.is_huge { HUGE_PAGE_SHARE } else { 1.0 }))
        })
    }
}
