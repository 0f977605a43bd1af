//! The dependences between the iterations of the open loops, and each loop's critical path.
//!
//! On that path every iteration starts as early as it can, if it is to read nothing before that is written.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use super::{Stamp, Stretch};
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
    previous: Iteration,
    /// How many iterations have ended, and the latest of them in a ring.
    trips: u64,
    ended: Vec<Iteration>,
    path: u64,
    carries_flow: bool,
}

/// Sources that tell a site nothing new for the rest of an iteration. Its next source is most likely one of them.
#[derive(Clone, Copy, Default)]
struct Memo {
    sources: Stretch,
    /// With the time of the write, less that of the read, the earliest start of the sink's iteration.
    lead: i64,
    level: u32,
    /// The start of the sink's iteration.
    during: Stamp,
    /// Of the sources.
    site: u16,
    /// Of the site's last entry in `found`, plus one.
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
    /// From the start of the outermost loop to that of the innermost's iteration.
    window: Stretch,
    /// The iterations that have ended, of the innermost loop and of the one around it.
    ended: [Stretch; 2],
    memos: Vec<[Memo; 3]>,
    found: Vec<Found>,
    positions: BTreeMap<Key, u32>,
}

impl Level {
    fn end_iteration(&mut self, now: Stamp) {
        self.path = self.path.max((self.current.earliest + i64::from(now - self.current.start)) as u64);
    }

    fn back(&self, distance: u64) -> Iteration {
        match distance {
            0 => self.current,
            1 => self.previous,
            _ => self.ended[((self.trips - distance) % FAR) as usize],
        }
    }

    /// How many iterations back the stamp lies.
    #[inline(always)]
    fn distance(&self, stamp: Stamp) -> u64 {
        if stamp >= self.previous.start { 1 } else { self.search(stamp) }
    }

    #[inline(never)]
    fn search(&self, stamp: Stamp) -> u64 {
        let (mut near, mut far) = (1, self.ended.len() as u64);
        let start_of = |distance: u64| self.ended[((self.trips - distance) % FAR) as usize].start;
        let oldest = start_of(far);
        if stamp < oldest {
            return far;
        }
        // Iterations are mostly about equally long, so the search spreads out from where that would put the stamp.
        let mut guess = far - u64::from(stamp - oldest) * far / u64::from(self.current.start - oldest);
        let mut step = 1;
        while far - near > 1 {
            if guess <= near || guess >= far {
                guess = (near + far) / 2;
            }
            if start_of(guess) <= stamp {
                (far, guess) = (guess, guess.saturating_sub(step));
            } else {
                (near, guess) = (guess, guess + step);
            }
            step *= 2;
        }
        far
    }

    /// Holds the current iteration back until it reads no earlier than the other has written.
    #[inline(always)]
    fn wait_for(&mut self, memo: &Memo, written: Stamp, read: Stamp) {
        self.current.earliest = self.current.earliest.max(memo.lead + i64::from(written) - i64::from(read));
    }
}

/// Of the entry in `found`, plus one.
#[cold]
fn position_of(key: Key, positions: &mut BTreeMap<Key, u32>, found: &mut Vec<Found>) -> u32 {
    *positions.entry(key).or_insert_with(|| {
        found.push(Found { key, distance: u64::MAX, iterations: 0, counted: 0, is_exact: false });
        found.len() as u32
    })
}

impl Loops {
    pub fn new(sites: usize) -> Loops {
        let memos = vec![Default::default(); sites];
        Loops {
            levels: Vec::new(),
            depth: 0,
            window: Stretch::default(),
            ended: Default::default(),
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
        let ended = |back: usize| {
            let level = self.levels.get(self.depth.wrapping_sub(back));
            level.map_or(Stretch(0, 0), |level| Stretch::between(level.entered, level.current.start))
        };
        let (inner, outermost) = (ended(1), ended(self.depth.max(1)));
        self.ended = [inner, ended(2)];
        self.window = Stretch::between(outermost.0, inner.0 + inner.1);
    }

    pub fn enter(&mut self, scope: u32, now: Stamp) {
        if self.depth == self.levels.len() {
            self.levels.push(Level::default());
        }
        let level = &mut self.levels[self.depth];
        level.ended.clear();
        (level.scope, level.entered, level.current) = (scope, now, Iteration { start: now, earliest: 0 });
        level.previous = level.current;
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
        level.previous = level.current;
        (level.current, level.trips) = (Iteration { start: now, earliest: 0 }, level.trips + 1);
        (self.window.1, self.ended[0].1) = (now - self.window.0, now - level.entered);
        level.trips
    }

    /// Gives the critical path.
    pub fn leave(&mut self, now: Stamp) -> u64 {
        self.depth -= 1;
        self.update_window();
        let level = &mut self.levels[self.depth];
        level.end_iteration(now);
        // That voids its memos.
        level.current.start = 0;
        level.path
    }

    pub fn carries_flow(&self) -> bool {
        self.open().last().is_some_and(|level| level.carries_flow)
    }

    /// Of one of the two innermost loops.
    #[inline(always)]
    pub fn is_earlier_iteration(&self, stamp: Stamp) -> bool {
        self.ended[0].has(stamp) || self.ended[1].has(stamp)
    }

    /// Notes the dependence, if the source lies in an earlier iteration of an open loop.
    #[inline(always)]
    pub fn depend(&mut self, hazard: Hazard, source: Access, sink: Access, is_exact: bool) {
        if !self.window.has(source.0) {
            return;
        }
        let Some(memo) = self.memos.get(usize::from(sink.1)).map(|memos| &memos[hazard as usize]) else {
            return;
        };
        if memo.sources.has(source.0)
            && memo.site == source.1
            && let Some(level) = self.levels.get_mut(memo.level as usize)
            && level.current.start == memo.during
        {
            if hazard == Hazard::Flow {
                level.wait_for(memo, source.0, sink.0);
            }
            return;
        }
        match hazard {
            Hazard::Flow => self.find_as::<0>(source, sink, is_exact),
            Hazard::Anti => self.find_as::<1>(source, sink, is_exact),
            Hazard::Output => self.find_as::<2>(source, sink, is_exact),
        }
    }

    /// The innermost loop that was open at a time in the window.
    #[inline(always)]
    fn level_of(&self, stamp: Stamp) -> usize {
        if self.ended[0].0 <= stamp {
            return self.depth - 1;
        }
        let open = self.open();
        let has_begun = |level: &Level| level.entered <= stamp;
        let near = (open.len().saturating_sub(4)..open.len()).rev().find(|&at| has_begun(&open[at]));
        near.unwrap_or_else(|| open.partition_point(has_begun) - 1)
    }

    /// The hazard is a constant so that the arguments fit into registers.
    #[inline(never)]
    fn find_as<const HAZARD: usize>(&mut self, source: Access, sink: Access, is_exact: bool) {
        let hazard = [Hazard::Flow, Hazard::Anti, Hazard::Output][HAZARD];
        let at = self.level_of(source.0);
        let (during, memo) =
            (self.levels[at].current.start, &mut self.memos[usize::from(sink.1)][hazard as usize]);
        (memo.level, memo.during, memo.site) = (at as u32, during, source.1);
        if source.0 >= during {
            let sources = Stretch::between(during, self.levels[at + 1].entered);
            (memo.sources, memo.lead) = (sources, i64::MIN / 2);
            return;
        }
        let level = &mut self.levels[at];
        let (key, distance) =
            (Key { scope: level.scope, hazard, source: source.1, sink: sink.1 }, level.distance(source.0));
        let is_known = self
            .found
            .get((memo.position as usize).wrapping_sub(1))
            .is_some_and(|found| (found.key.scope, found.key.source) == (key.scope, key.source));
        let position = match is_known {
            true => memo.position,
            false => position_of(key, &mut self.positions, &mut self.found),
        };
        let found = &mut self.found[position as usize - 1];
        found.iterations += u64::from(core::mem::replace(&mut found.counted, during) != during);
        (found.distance, found.is_exact) = (found.distance.min(distance), found.is_exact | is_exact);
        memo.position = position;
        if hazard != Hazard::Flow {
            memo.sources = Stretch::between(level.entered, level.back(found.distance - 1).start);
            return;
        }
        let Iteration { start, earliest } = level.back(distance);
        memo.sources = Stretch::between(start, level.back(distance - 1).start);
        memo.lead = earliest + i64::from(during - start) + 1;
        level.carries_flow = true;
        level.wait_for(memo, source.0.max(start), sink.0);
    }

    pub fn each_start(&mut self, visit: &mut impl FnMut(&mut Stamp)) {
        for level in &mut self.levels[..self.depth] {
            visit(&mut level.entered);
            level
                .ended
                .iter_mut()
                .chain([&mut level.previous, &mut level.current])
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
