//! Follows a program's accesses, and keeps only what sums them up.
//!
//! A clock counts operations. `accesses` keeps in `shadow` the time and site of the last write and read of each location.
//! From those times, `loops` finds the iteration that an access depends on, and `epochs` the part of the run.
//! `footprint` merges an epoch's addresses into ranges, and `timeline` counts cache misses.

mod accesses;
mod epochs;
mod footprint;
mod loops;
mod scopes;
mod shadow;
#[cfg(test)]
mod tests;
mod timeline;

use alloc::vec;
use alloc::vec::Vec;

use self::epochs::Epochs;
use self::loops::Loops;
use self::scopes::{Frame, ScopeState};
use self::shadow::Shadow;
use self::timeline::Timeline;
use crate::format::Numbers;

/// A time, in the few bits that the shadow has room for. Zero is never.
type Stamp = u32;

/// A stretch of time: its first stamp and its length.
#[derive(Clone, Copy, Default)]
struct Stretch(Stamp, Stamp);

impl Stretch {
    fn between(start: Stamp, end: Stamp) -> Stretch {
        Stretch(start, end - start)
    }

    #[inline(always)]
    fn has(self, stamp: Stamp) -> bool {
        stamp.wrapping_sub(self.0) < self.1
    }
}

/// From here on the stamps are renumbered, and the most recent keep their distances.
const LAST_STAMP: Stamp = if cfg!(test) { 1 << 23 } else { 0xf000_0000 };
const RECENT_STAMPS: Stamp = LAST_STAMP / 8;

/// How many things of each kind the program has. The functions are the first scopes, and the loops the rest.
pub struct Shape {
    pub functions: usize,
    pub scopes: usize,
    pub sites: usize,
    pub calls: usize,
    /// Lists, each after its length. An origin is a site, then a scope, then a call, numbered on.
    pub origins: &'static [u32],
}

/// When the value that an origin last gave was made.
#[derive(Clone, Copy, Default)]
struct Origin {
    first: Stamp,
    last: Stamp,
}

pub struct Tracker {
    shape: Shape,
    now: Stamp,
    /// What renumbering has taken off `now`.
    elapsed: u64,
    shadow: Shadow,
    loops: Loops,
    epochs: Epochs,
    timeline: Timeline,
    origins: Vec<Origin>,
    frames: Vec<Frame>,
    scopes: Vec<ScopeState>,
    /// The call that is being made, and the origins of its arguments.
    announced: Option<(u32, u32)>,
}

impl Tracker {
    pub fn new(shape: Shape) -> Tracker {
        Tracker {
            now: 1,
            elapsed: 0,
            shadow: Shadow::new(),
            loops: Loops::new(shape.sites),
            epochs: Epochs::new(),
            timeline: Timeline::new(),
            origins: vec![Origin::default(); shape.sites + shape.scopes + shape.calls],
            frames: Vec::new(),
            scopes: vec![ScopeState::default(); shape.scopes],
            announced: None,
            shape,
        }
    }

    fn work(&self) -> u64 {
        self.elapsed + u64::from(self.now)
    }

    #[inline(always)]
    fn advance(&mut self, work: u32) {
        self.now += work;
        if self.now > LAST_STAMP {
            self.renumber();
        }
    }

    #[cold]
    fn end_window(&mut self) {
        let functions = self
            .frames
            .iter()
            .map(|frame| frame.scope)
            .filter(|&scope| (scope as usize) < self.shape.functions);
        self.timeline.end_window(self.work(), functions);
    }

    fn list(&self, list: u32) -> &'static [u32] {
        let words = self.shape.origins.get(list as usize..).and_then(<[u32]>::split_first);
        words.and_then(|(&length, rest)| rest.get(..length as usize)).unwrap_or_default()
    }

    pub fn uses(&mut self, list: u32) {
        for &origin in self.list(list) {
            let Origin { first, last } = self.origins[origin as usize];
            self.epochs.consume_value(first, last);
        }
    }

    pub fn unmake(&mut self, list: u32) {
        self.list(list).iter().for_each(|&origin| self.origins[origin as usize] = Origin::default());
    }

    pub fn forget(&mut self, address: u64, bytes: u64) {
        if address != 0 {
            self.shadow.clear(address, bytes);
        }
    }

    pub fn relocate(&mut self, to: u64, bytes: u64, from: u64, kept: u64) {
        let kept = kept.min(bytes);
        if to != 0 {
            self.shadow.clear(to + kept, bytes - kept);
            if to != from {
                self.shadow.copy(to, from, kept);
            }
        }
    }

    /// Makes room for more stamps. Old ones keep only their order among the starts of what is still known.
    #[cold]
    fn renumber(&mut self) {
        let recent = self.now - RECENT_STAMPS;
        let mut marks = vec![1];
        self.each_start(&mut |stamp| marks.extend((*stamp < recent).then_some(*stamp)));
        marks.sort_unstable();
        marks.dedup();
        let shift = recent - marks.len() as Stamp - 1;
        let mut latest = (0, 0);
        let mut renumber = |stamp: &mut Stamp| {
            if *stamp >= recent {
                *stamp -= shift;
            } else if *stamp != 0 {
                // Neighbours mostly have the same rank.
                if !(latest.0..marks.get(latest.1).copied().unwrap_or(recent)).contains(stamp)
                    || latest.1 == 0
                {
                    let rank = marks.partition_point(|mark| mark <= stamp);
                    latest = (marks[rank - 1], rank);
                }
                *stamp = latest.1 as Stamp;
            }
        };
        self.each_start(&mut renumber);
        self.shadow.each_stamp(&mut renumber);
        self.origins.iter_mut().flat_map(|origin| [&mut origin.first, &mut origin.last]).for_each(renumber);
        (self.now, self.elapsed) = (self.now - shift, self.elapsed + u64::from(shift));
    }

    fn each_start(&mut self, visit: &mut impl FnMut(&mut Stamp)) {
        self.frames.iter_mut().for_each(|frame| visit(&mut frame.entered));
        self.loops.each_start(visit);
        self.epochs.each_start(visit);
    }

    pub fn write(&mut self, numbers: &mut Numbers) {
        self.end_window();
        self.leave(0);
        let loops = self.scopes.iter().zip(0..).filter(|(scope, _)| scope.critical_path > 0);
        numbers.table(loops.map(|(scope, id): (_, u64)| {
            [id - self.shape.functions as u64, scope.work, scope.critical_path]
        }));
        self.loops.write(numbers, self.shape.functions as u32);
        self.epochs.write(numbers, self.elapsed + u64::from(self.now));
        self.timeline.write(numbers);
    }
}
