//! Rank 0's record of the allocations that loops on ranks may touch, and of who holds their bytes.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use crate::holders::{BLANK, HOME, Holders, Ranks, only};
use crate::needs::Span;
use crate::{Bytes, Classes, Needs, Order, Rank, Transfer};

/// Further allocations are left out, and loops that touch them stay on rank 0.
const MAX_BLOCKS: usize = 1 << 20;

#[derive(Clone)]
struct Block {
    end: u64,
    classes: Classes,
    holders: Holders,
    /// The ranks that have made a copy.
    mirrored: Ranks,
}

#[derive(Clone)]
pub struct Directory {
    /// By their starts.
    blocks: BTreeMap<u64, Block>,
    /// The blocks with some byte that is not rank 0's alone.
    away: BTreeSet<u64>,
    /// At least the classes of those blocks, and of the ones of which rank 0 lacks a byte.
    away_classes: Classes,
    stale_classes: Classes,
    /// For each rank, the copies that it has yet to be told to drop.
    released: Vec<Vec<u64>>,
}

/// What one run of a loop would send, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Volume {
    /// Through the rank that sends and receives most. Results count when they leave rank 0's hands, since it will
    /// have to fetch them.
    pub busiest: u64,
    pub transfers: u64,
    /// What rank 0 would have to fetch to run it alone.
    pub homing: u64,
}

impl Directory {
    pub fn new(ranks: usize) -> Directory {
        let (blocks, away, released) = (BTreeMap::new(), BTreeSet::new(), vec![Vec::new(); ranks]);
        Directory { blocks, away, away_classes: 0, stale_classes: 0, released }
    }

    /// A block `is_blank` if nothing has written it, and rank 0 will [claim](Self::claim) it before anything does.
    pub fn add(&mut self, bytes: Bytes, classes: Classes, is_blank: bool) {
        self.meeting(&bytes).into_iter().for_each(|start| self.remove(start));
        if bytes.start != 0 && !bytes.is_empty() && self.blocks.len() < MAX_BLOCKS {
            let holders = Holders::new(bytes.start, if is_blank { BLANK } else { HOME });
            self.blocks.insert(bytes.start, Block { end: bytes.end, classes, holders, mirrored: HOME });
            if is_blank {
                self.away.insert(bytes.start);
                self.away_classes |= classes;
            }
        }
    }

    /// Forgets the block that starts here, if one does. Its contents are not fetched.
    pub fn remove(&mut self, start: u64) {
        let Some(block) = self.blocks.remove(&start) else { return };
        self.away.remove(&start);
        let others = self.released.iter_mut().enumerate().skip(1);
        others.filter(|(rank, _)| block.mirrored & only(*rank) != 0).for_each(|(_, list)| list.push(start));
    }

    /// Whether rank 0 may have to claim memory of these classes before it reads them, or writes them.
    pub fn is_away(&self, classes: Classes, writes: bool) -> bool {
        classes & if writes { self.away_classes } else { self.stale_classes } != 0
    }

    /// The allocation that holds an address.
    pub fn around(&self, address: u64) -> Option<Bytes> {
        let (&start, block) = self.blocks.range(..=address).next_back()?;
        (address < block.end).then_some(start..block.end)
    }

    /// The allocation of which a pointer leads to some of these addresses, unless that is in doubt.
    pub fn block_of(&self, base: u64, hull: &Range<i128>) -> Option<Bytes> {
        let block = self.around(base)?;
        // The pointer may as well be the end of an array before it, known or not.
        let is_ambiguous = base == block.start && hull.start < base.into();
        let is_elsewhere =
            !hull.is_empty() && (hull.end <= block.start.into() || hull.start >= block.end.into());
        (!is_ambiguous && !is_elsewhere).then_some(block)
    }

    fn meeting(&self, bytes: &Bytes) -> Vec<u64> {
        let before = self.blocks.range(..bytes.end).rev();
        before.take_while(|(_, block)| block.end > bytes.start).map(|(&start, _)| start).collect()
    }

    /// Makes the bytes rank 0's to read, or to write. Gives what it has to receive for that.
    pub fn claim(&mut self, bytes: &Bytes, writes: bool) -> Vec<Transfer> {
        let mut fetches = Vec::new();
        for start in self.meeting(bytes).into_iter().filter(|_| !bytes.is_empty()) {
            self.claim_in(start, bytes, writes, &mut fetches);
        }
        fetches
    }

    /// The same for all memory of some classes.
    pub fn claim_classes(&mut self, read: Classes, written: Classes) -> Vec<Transfer> {
        let mut fetches = Vec::new();
        if self.is_away(read, false) || self.is_away(written, true) {
            for start in self.away.clone() {
                let classes = self.blocks[&start].classes;
                if classes & (read | written) != 0 {
                    self.claim_in(start, &(0..u64::MAX), classes & written != 0, &mut fetches);
                }
            }
            self.stale_classes &= !(read | written);
            self.away_classes &= !written;
        }
        fetches
    }

    fn claim_in(&mut self, start: u64, bytes: &Bytes, writes: bool, fetches: &mut Vec<Transfer>) {
        let Some(block) = self.blocks.get_mut(&start).filter(|_| self.away.contains(&start)) else { return };
        let bytes = bytes.start.max(start)..bytes.end.min(block.end);
        let lacking = block.holders.runs(&bytes).filter(|&(_, ranks)| lacks(0, ranks));
        fetches.extend(lacking.map(|(bytes, ranks)| Transfer { peer: source(0, ranks), bytes }));
        block.holders.update(&bytes, block.end, |ranks| if writes { HOME } else { joined_by(0, ranks) });
        if block.holders.is_home() {
            self.away.remove(&start);
        }
    }

    /// The orders by which rank 0 gets what it has claimed.
    pub fn fetch(&mut self, fetches: Vec<Transfer>) -> Vec<Order> {
        let mut orders = self.blank_orders();
        fetches.into_iter().for_each(|Transfer { peer, bytes }| book(&mut orders, peer, 0, bytes));
        orders
    }

    fn blank_orders(&mut self) -> Vec<Order> {
        self.released
            .iter_mut()
            .map(|list| Order { released: core::mem::take(list), ..Order::default() })
            .collect()
    }

    fn runs(&self, span: &Span) -> impl Iterator<Item = (Bytes, Ranks)> {
        self.blocks[&span.block].holders.runs(&span.bytes)
    }

    pub fn volume(&self, needs: &Needs) -> Volume {
        let (mut loads, mut volume) = (vec![0; self.released.len()], Volume::default());
        let mut count = |from: Rank, to: Rank, bytes: &Bytes| {
            [from, to].into_iter().for_each(|rank| loads[rank] += bytes.end - bytes.start);
            volume.transfers += 1;
        };
        for span in &needs.used {
            for (bytes, ranks) in self.runs(span) {
                if lacks(span.rank, ranks) {
                    count(source(span.rank, ranks), span.rank, &bytes);
                }
                // Of several ranks that read a byte, only its source counts.
                if lacks(0, ranks) && (span.rank == source(0, ranks) || span.rank == 0) {
                    volume.homing += bytes.end - bytes.start;
                }
            }
        }
        for span in needs.owned.iter().filter(|span| span.rank != 0) {
            self.runs(span)
                .filter(|&(_, ranks)| !lacks(0, ranks))
                .for_each(|(bytes, _)| count(span.rank, 0, &bytes));
        }
        needs
            .contested
            .iter()
            .filter(|span| span.rank != 0)
            .for_each(|span| count(span.rank, 0, &span.bytes));
        Volume { busiest: loads.into_iter().max().unwrap_or(0), ..volume }
    }

    /// Gives each rank's order for a run, and records where the bytes are after it.
    pub fn commit(&mut self, needs: &Needs) -> Vec<Order> {
        let mut orders = self.blank_orders();
        // A change shows only against the very bytes that rank 0 has.
        self.update(&needs.contested, |_, ranks| if ranks == BLANK { HOME } else { ranks });
        for span in &needs.used {
            for (bytes, ranks) in self.runs(span).filter(|&(_, ranks)| lacks(span.rank, ranks)) {
                book(&mut orders, source(span.rank, ranks), span.rank, bytes);
            }
            let Some(block) = self.blocks.get_mut(&span.block) else { continue };
            if block.mirrored & only(span.rank) == 0 {
                block.mirrored |= only(span.rank);
                orders[span.rank].mirrored.push(span.block..block.end);
            }
        }
        for span in needs.contested.iter().filter(|span| span.rank != 0) {
            orders[span.rank].contested.push(span.bytes.clone());
        }
        self.update(&needs.used, joined_by);
        self.update(&needs.owned, |rank, _| only(rank));
        self.update(&needs.contested, |_, _| HOME);
        let owned_elsewhere = needs.owned.iter().filter(|span| span.rank != 0);
        self.stale_classes |=
            owned_elsewhere.fold(0, |classes, span| classes | self.blocks[&span.block].classes);
        orders
    }

    fn update(&mut self, spans: &[Span], change: impl Fn(Rank, Ranks) -> Ranks) {
        for span in spans.iter().filter(|span| !span.bytes.is_empty()) {
            let Some(block) = self.blocks.get_mut(&span.block) else { continue };
            block.holders.update(&span.bytes, block.end, |ranks| change(span.rank, ranks));
            if !block.holders.is_home() {
                self.away.insert(span.block);
                self.away_classes |= block.classes;
            }
        }
    }
}

fn lacks(rank: Rank, ranks: Ranks) -> bool {
    ranks != BLANK && ranks & only(rank) == 0
}

fn joined_by(rank: Rank, ranks: Ranks) -> Ranks {
    if ranks == BLANK { BLANK } else { ranks | only(rank) }
}

/// The next holder after the rank, so that several share the sending.
fn source(rank: Rank, ranks: Ranks) -> Rank {
    (rank + ranks.rotate_right(rank as u32).trailing_zeros() as usize) % crate::MAX_RANKS
}

fn book(orders: &mut [Order], from: Rank, to: Rank, bytes: Bytes) {
    orders[from].sends.push(Transfer { peer: to, bytes: bytes.clone() });
    orders[to].receives.push(Transfer { peer: from, bytes });
}
