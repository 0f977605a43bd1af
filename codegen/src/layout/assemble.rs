//! Gives each item its size and address, and writes the bytes.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{CODE_ALIGN, Flow, Kind, Listing, Origin};
use crate::compile::{Code, Fixup};
use crate::dwarf::FrameStep;

/// A longer loop gains too little from starting at a cache line.
const MAX_ALIGNED_LOOP_BYTES: usize = 4 * CODE_ALIGN;
/// Lengthening one jump can put others out of reach. After this many rounds, all become long.
const MAX_ROUNDS: usize = 16;
const SHORT_JUMP_BYTES: usize = 2;
const POOL_ALIGN: usize = 16;
/// The recommended no-operation of each length from 1.
const NOPS: [&[u8]; 10] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

pub fn code(old: &Code, listing: &Listing) -> Code {
    let mut layout = Layout::new(listing);
    layout.place();
    for round in 1.. {
        if !layout.lengthen_jumps(round >= MAX_ROUNDS) {
            break;
        }
        layout.place();
    }
    let mut new = Code::default();
    for index in 0..listing.items.len() {
        pad(&mut new.bytes, layout.addresses[index]);
        layout.write(index, old, &mut new);
        layout.describe(index, old, &mut new);
    }
    if listing.pool < old.bytes.len() {
        pad(&mut new.bytes, layout.pool);
        new.bytes.extend(&old.bytes[listing.pool..]);
    }
    new
}

struct Layout<'l> {
    listing: &'l Listing,
    positions: FxHashMap<Origin, usize>,
    /// The items of each innermost loop without calls, by the index of its first.
    loops: FxHashMap<usize, Range<usize>>,
    sizes: Vec<usize>,
    addresses: Vec<usize>,
    pool: usize,
}

impl<'l> Layout<'l> {
    fn new(listing: &'l Listing) -> Self {
        let positions = listing.positions();
        let (mut loops, mut sizes) = (FxHashMap::default(), Vec::new());
        let mut straight_from = 0;
        for (index, item) in listing.items.iter().enumerate() {
            sizes.push(match &item.kind {
                Kind::Plain { bytes, .. } => bytes.len(),
                Kind::Fused(bytes) => bytes.len(),
                Kind::Jump { condition: None, target } if positions[target] == index + 1 => 0,
                Kind::Jump { .. } => SHORT_JUMP_BYTES,
                Kind::Table(targets) => 4 * targets.len(),
            });
            match item.kind {
                Kind::Jump { target, .. } if positions[&target] <= index => {
                    let head = positions[&target];
                    if head >= straight_from {
                        loops.insert(head, head..index + 1);
                    }
                    straight_from = index + 1;
                }
                Kind::Plain { flow: Flow::Call | Flow::Return | Flow::Stop, .. } => straight_from = index + 1,
                _ => {}
            }
        }
        Layout { listing, positions, loops, addresses: vec![0; sizes.len()], sizes, pool: 0 }
    }

    /// Pads before a loop where that lets it span fewer cache lines.
    fn place(&mut self) {
        let mut address = 0usize;
        for index in 0..self.sizes.len() {
            if let Some(items) = self.loops.get(&index) {
                let size: usize = self.sizes[items.clone()].iter().sum();
                let lines = (address % CODE_ALIGN + size).div_ceil(CODE_ALIGN);
                if size <= MAX_ALIGNED_LOOP_BYTES && lines > size.div_ceil(CODE_ALIGN) {
                    address = address.next_multiple_of(CODE_ALIGN);
                }
            }
            self.addresses[index] = address;
            address += self.sizes[index];
        }
        // The constants keep their alignment.
        self.pool = address.next_multiple_of(POOL_ALIGN) + self.listing.pool % POOL_ALIGN;
    }

    /// Returns whether any jump grew.
    fn lengthen_jumps(&mut self, all: bool) -> bool {
        let mut changed = false;
        for (index, item) in self.listing.items.iter().enumerate() {
            if let Kind::Jump { condition, target } = item.kind
                && self.sizes[index] == SHORT_JUMP_BYTES
                && (all || i8::try_from(self.distance(self.end_of(index), target)).is_err())
            {
                self.sizes[index] = if condition.is_some() { 6 } else { 5 };
                changed = true;
            }
        }
        changed
    }

    fn end_of(&self, index: usize) -> usize {
        self.addresses[index] + self.sizes[index]
    }

    fn distance(&self, from: usize, target: Origin) -> i32 {
        let to = match target.checked_sub(self.listing.pool) {
            Some(offset) => self.pool + offset,
            None => self.addresses[self.positions[&target]],
        };
        to as i32 - from as i32
    }

    /// Carries over what unwinders and debuggers must know of an item.
    fn describe(&self, index: usize, old: &Code, new: &mut Code) {
        let (item, start, end) = (&self.listing.items[index], self.addresses[index], self.end_of(index));
        let mut origin = item.label;
        if let Kind::Plain { bytes, flow, .. } = &item.kind {
            origin = Some(bytes.start);
            let steps = old.frame.iter().filter(|&&(offset, _)| offset == bytes.end);
            new.frame.extend(steps.map(|&(_, step)| (end, step)));
            if *flow == Flow::Return {
                new.frame.extend([(start, FrameStep::Left), (end, FrameStep::Returned)]);
            }
        }
        if let Some(span) = origin.and_then(|origin| old.span_at(origin))
            && start < end
            && new.spans.last().is_none_or(|&(_, last)| last != span)
        {
            new.spans.push((start, span));
        }
    }

    fn write(&self, index: usize, old: &Code, new: &mut Code) {
        let (start, end) = (self.addresses[index], self.end_of(index));
        match &self.listing.items[index].kind {
            Kind::Plain { bytes, operand, .. } => {
                new.bytes.extend(&old.bytes[bytes.clone()]);
                let moved = |fixup: &Fixup| Fixup { offset: fixup.offset - bytes.start + start, ..*fixup };
                new.fixups.extend(old.fixups_in(bytes).iter().map(moved));
                if let Some(operand) = operand {
                    let distance = self.distance(end, operand.target).to_le_bytes();
                    new.bytes[start + operand.field..][..4].copy_from_slice(&distance);
                }
            }
            Kind::Fused(bytes) => new.bytes.extend(bytes),
            &Kind::Jump { condition, target } => {
                let distance = self.distance(end, target).to_le_bytes();
                new.bytes.extend(match (end - start, condition) {
                    (0, _) => Vec::new(),
                    (SHORT_JUMP_BYTES, None) => vec![0xeb, distance[0]],
                    (SHORT_JUMP_BYTES, Some(condition)) => vec![0x70 | condition, distance[0]],
                    (_, None) => [&[0xe9][..], &distance].concat(),
                    (_, Some(condition)) => [&[0x0f, 0x80 | condition][..], &distance].concat(),
                });
            }
            Kind::Table(targets) => {
                new.bytes
                    .extend(targets.iter().flat_map(|&target| self.distance(start, target).to_le_bytes()));
            }
        }
    }
}

fn pad(bytes: &mut Vec<u8>, length: usize) {
    while bytes.len() < length {
        bytes.extend(NOPS[(length - bytes.len()).min(NOPS.len()) - 1]);
    }
}
