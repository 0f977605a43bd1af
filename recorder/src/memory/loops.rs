//! The dependences between the iterations of the open loops, and each loop's critical path.
//!
//! On that path every iteration starts as early as it can, if it is to read nothing before that is written.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use super::Stamp;
use crate::format::{FAR, Hazard, Numbers};

/// When, and at which site.
type Access = (Stamp, u16);

#[derive(Clone, Copy, Default)]
struct Iteration {
    start: Stamp,
    /// Its start on the critical path.
    earliest: i64,
}

#[derive(Default)]
struct Level {
    scope: u32,
    entered: Stamp,
    current: Iteration,
    /// How many iterations have ended, and the latest of them in a ring.
    trips: u64,
    ended: Vec<Iteration>,
    path: u64,
    carries_flow: bool,
}

/// The last dependence that a site had, which its next access most likely has again.
#[derive(Clone, Copy, Default)]
struct Memo {
    /// The source's iteration ran from here, for so long.
    start: Stamp,
    length: Stamp,
    earliest: i64,
    level: u32,
    /// The start of the sink's iteration.
    during: Stamp,
    source: u16,
    /// Of the entry in `found`, plus one.
    position: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    scope: u32,
    hazard: Hazard,
    source: u16,
    sink: u16,
}

struct Found {
    key: Key,
    distance: u64,
    iterations: u64,
    /// The start of the last iteration that was counted.
    counted: Stamp,
    is_exact: bool,
}

pub struct Loops {
    /// Those beyond `depth` are kept for their rings.
    levels: Vec<Level>,
    depth: usize,
    /// From the start of the outermost loop to that of the innermost's iteration: its first stamp and its length.
    window: (Stamp, Stamp),
    memos: Vec<[Memo; 3]>,
    found: Vec<Found>,
    positions: BTreeMap<Key, u32>,
}

impl Level {
    fn end_iteration(&mut self, now: Stamp) {
        self.path = self.path.max((self.current.earliest + i64::from(now - self.current.start)) as u64);
    }

    fn back(&self, distance: u64) -> Iteration {
        if distance == 0 { self.current } else { self.ended[((self.trips - distance) % FAR) as usize] }
    }

    /// How many iterations back the stamp lies.
    fn distance(&self, stamp: Stamp) -> u64 {
        let (mut near, mut far) = (0, self.ended.len() as u64);
        let mut guess = 1;
        while far - near > 1 {
            if self.back(guess).start <= stamp {
                far = guess
            } else {
                near = guess
            }
            guess = (near + far) / 2;
        }
        far
    }

    /// Holds the current iteration back until it reads no earlier than the other has written.
    #[inline(always)]
    fn wait_for(&mut self, memo: &Memo, written: Stamp, read: Stamp) {
        let ready = memo.earliest + i64::from(written) - i64::from(memo.start) + 1;
        self.current.earliest = self.current.earliest.max(ready - i64::from(read - self.current.start));
    }
}

impl Loops {
    pub fn new(sites: usize) -> Loops {
        let memos = vec![Default::default(); sites];
        Loops {
            levels: Vec::new(),
            depth: 0,
            window: (0, 0),
            memos,
            found: Vec::new(),
            positions: BTreeMap::new(),
        }
    }

    fn open(&self) -> &[Level] {
        &self.levels[..self.depth]
    }

    #[inline(always)]
    fn update_window(&mut self) {
        let ends = self.open().first().zip(self.open().last());
        self.window =
            ends.map_or((0, 0), |(outer, inner)| (outer.entered, inner.current.start - outer.entered));
    }

    pub fn enter(&mut self, scope: u32, now: Stamp) {
        if self.depth == self.levels.len() {
            self.levels.push(Level::default());
        }
        let level = &mut self.levels[self.depth];
        level.ended.clear();
        (level.scope, level.entered, level.current) = (scope, now, Iteration { start: now, earliest: 0 });
        (level.trips, level.path, level.carries_flow) = (0, 0, false);
        self.depth += 1;
        self.update_window();
    }

    /// Gives the number of iterations that have ended.
    #[inline(always)]
    pub fn iterate(&mut self, now: Stamp) -> u64 {
        let level = &mut self.levels[self.depth - 1];
        level.end_iteration(now);
        match level.ended.get_mut((level.trips % FAR) as usize) {
            Some(oldest) => *oldest = level.current,
            None => level.ended.push(level.current),
        }
        (level.current, level.trips) = (Iteration { start: now, earliest: 0 }, level.trips + 1);
        self.window.1 = now - self.window.0;
        level.trips
    }

    /// Gives the critical path.
    pub fn leave(&mut self, now: Stamp) -> u64 {
        self.depth -= 1;
        self.update_window();
        self.levels[self.depth].end_iteration(now);
        self.levels[self.depth].path
    }

    pub fn carries_flow(&self) -> bool {
        self.open().last().is_some_and(|level| level.carries_flow)
    }

    /// Of one of the two innermost loops.
    #[inline(always)]
    pub fn is_earlier_iteration(&self, stamp: Stamp) -> bool {
        self.open().iter().rev().take(2).any(|level| (level.entered..level.current.start).contains(&stamp))
    }

    /// Notes the dependence, if the source lies in an earlier iteration of an open loop.
    #[inline(always)]
    pub fn depend(&mut self, hazard: Hazard, source: Access, sink: Access, is_exact: bool) {
        if source.0.wrapping_sub(self.window.0) >= self.window.1 {
            return;
        }
        let memo = &self.memos[usize::from(sink.1)][hazard as usize];
        if source.0.wrapping_sub(memo.start) < memo.length
            && memo.source == source.1
            && let Some(level) = self.levels[..self.depth].get_mut(memo.level as usize)
            && level.current.start == memo.during
        {
            if hazard == Hazard::Flow {
                level.wait_for(memo, source.0, sink.0);
            }
            return;
        }
        let Some(level) = self.level_of(source.0) else { return };
        self.find(level, hazard, source, sink, is_exact);
    }

    /// The loop that has begun another iteration since the stamp.
    #[inline(always)]
    fn level_of(&self, stamp: Stamp) -> Option<usize> {
        let open = self.open();
        let has_begun = |level: &Level| level.entered <= stamp;
        let near = (open.len().saturating_sub(4)..open.len()).rev().find(|&at| has_begun(&open[at]));
        let level = near.or_else(|| open.partition_point(has_begun).checked_sub(1))?;
        (stamp < open[level].current.start).then_some(level)
    }

    #[inline(never)]
    fn find(&mut self, at: usize, hazard: Hazard, source: Access, sink: Access, is_exact: bool) {
        let (level, memo) = (&mut self.levels[at], &mut self.memos[usize::from(sink.1)][hazard as usize]);
        let (key, distance) =
            (Key { scope: level.scope, hazard, source: source.1, sink: sink.1 }, level.distance(source.0));
        let is_known =
            self.found.get((memo.position as usize).wrapping_sub(1)).is_some_and(|found| found.key == key);
        let position = match is_known {
            true => memo.position,
            false => *self.positions.entry(key).or_insert_with(|| {
                self.found.push(Found { key, distance, iterations: 0, counted: 0, is_exact });
                self.found.len() as u32
            }),
        };
        let (found, during) = (&mut self.found[position as usize - 1], level.current.start);
        found.iterations += u64::from(core::mem::replace(&mut found.counted, during) != during);
        (found.distance, found.is_exact) = (found.distance.min(distance), found.is_exact | is_exact);
        let Iteration { start, earliest } = level.back(distance);
        let length = level.back(distance - 1).start - start;
        *memo = Memo { start, length, earliest, level: at as u32, during, source: source.1, position };
        if hazard == Hazard::Flow {
            level.carries_flow = true;
            level.wait_for(memo, source.0.max(start), sink.0);
        }
    }

    pub fn each_start(&mut self, visit: &mut impl FnMut(&mut Stamp)) {
        for level in &mut self.levels[..self.depth] {
            visit(&mut level.entered);
            level
                .ended
                .iter_mut()
                .chain([&mut level.current])
                .for_each(|iteration| visit(&mut iteration.start));
        }
        self.memos.fill(Default::default());
        self.update_window();
    }

    pub fn write(&self, numbers: &mut Numbers, first_loop: u32) {
        numbers.table(self.found.iter().map(|&Found { key, distance, iterations, is_exact, .. }| {
            let Key { scope, hazard, source, sink } = key;
            [
                (scope - first_loop).into(),
                hazard as u64,
                source.into(),
                sink.into(),
                distance,
                iterations,
                is_exact.into(),
            ]
        }));
    }
}
