//! Loads, stores and copies: their values, their misses and their time.

use asterix_machine::cache::LINE_BYTES;

use super::code::Step;
use super::memory::{Memory, Place};
use super::pipeline::later;
use super::{Origin, Simulator, Slot};

/// A prefetcher follows any stream that moves less than this.
const NEAR: u64 = 2 * LINE_BYTES;
const COPIED_BYTES_PER_CYCLE: f64 = 32.0;
/// The lines of a long copy that go through the caches, at its start and at its end.
const SAMPLED_LINES: u64 = 64;

impl Simulator<'_> {
    #[inline]
    pub(super) fn load(&mut self, step: &Step, gap: f64) {
        let (address, size) = (self.slots[step.args[0]], step.lane_bytes);
        let start = self.pipeline.issue(gap, address.ready);
        let start = later(start, self.pipeline.stored(address.bits));
        let ready = self.access(step, address, start, false);
        for lane in 0..step.lanes {
            let value = self.memory.read(address.bits.wrapping_add(lane as u64 * size), size);
            self.slots[step.result + lane] =
                Slot { ready, origin: value.origin.max(address.origin), ..value };
        }
        self.pipeline.retire(ready);
    }

    #[inline]
    pub(super) fn store(&mut self, step: &Step, gap: f64) {
        let (address, size) = (self.slots[step.args[0]], step.lane_bytes);
        let start = self.pipeline.issue(gap, address.ready);
        let (owned, ready) = (self.access(step, address, start, true), self.slots[step.args[1]].ready);
        for lane in 0..step.lanes {
            self.memory.write(
                address.bits.wrapping_add(lane as u64 * size),
                size,
                self.slots[step.args[1] + lane],
            );
        }
        self.pipeline.store(address.bits, later(start, ready));
        self.pipeline.retire(later(owned, ready));
    }

    /// When the line is at hand.
    #[inline]
    fn access(&mut self, step: &Step, address: Slot, start: f64, is_store: bool) -> f64 {
        let size = step.lane_bytes * step.lanes as u64;
        self.ledger.pending.accesses += 1.0;
        self.ledger.pending.checks += f64::from(step.is_checked);
        let Some(mut place) = self.memory.place(address.bits, size) else {
            return self.caches.arrival(start, 0, true);
        };
        let stream = &mut self.streams[step.site];
        if is_store {
            self.memory.note_store(place, address.bits, stream);
        }
        let stride = address.bits.wrapping_sub(stream.last) as i64;
        let is_regular = stride == stream.stride;
        (stream.last, stream.stride) = (address.bits, stride);
        // A subscript that skipped code would have computed is stuck at one value here, but could be anything.
        let is_lost = address.origin == Origin::Guessed && stride == 0;
        if is_lost {
            place =
                self.memory.scattered(place, (self.steps as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16);
        }
        // A store waits in a buffer for its line.
        let is_foreseen = is_store || !is_lost && (is_regular || stride.unsigned_abs() <= NEAR);
        let further = self.memory.further_lines(place, if is_lost { 1 } else { size });
        further.fold(self.fetch(place, start, is_foreseen), |ready, place| {
            later(ready, self.fetch(place, start, is_foreseen))
        })
    }

    #[inline]
    fn fetch(&mut self, place: Place, start: f64, is_foreseen: bool) -> f64 {
        let misses = self.memory.fetch(place, self.ledger.current, &mut self.caches);
        self.ledger.pending.misses[..misses].iter_mut().for_each(|count| *count += 1.0);
        self.caches.arrival(start, misses, is_foreseen)
    }

    pub(super) fn copy(&mut self, to: u64, from: u64, size: u64) {
        self.memory.copy(to, from, size);
        self.sweep(&[to, from], size);
    }

    pub(super) fn fill(&mut self, to: u64, byte: u8, size: u64) {
        self.memory.fill(to, byte, size);
        self.sweep(&[to], size);
    }

    /// Takes the time of going through ranges of one size side by side.
    pub(super) fn sweep(&mut self, starts: &[u64], size: u64) {
        let size = starts.iter().map(|&start| self.memory.room(start)).fold(size, u64::min);
        let lines = size.div_ceil(LINE_BYTES);
        self.steps += (Memory::written_of(size) / 8) as i64;
        let mark = (lines > 2 * SAMPLED_LINES).then(|| self.mark());
        let tail = lines.saturating_sub(SAMPLED_LINES).max(SAMPLED_LINES)..lines;
        for line in (0..lines.min(SAMPLED_LINES)).chain(tail) {
            let gap = (size - line * LINE_BYTES).min(LINE_BYTES) as f64 / COPIED_BYTES_PER_CYCLE;
            let mut done = self.pipeline.issue(gap, 0.0);
            for &start in starts {
                let Some(place) = self.memory.place(start.wrapping_add(line * LINE_BYTES), 1) else {
                    continue;
                };
                self.ledger.pending.accesses += 1.0;
                done = self.fetch(place, done, true);
            }
            self.ledger.pending.busy += gap;
            self.pipeline.retire(done);
        }
        if let Some(mark) = mark {
            self.repeat(mark, lines as f64 / (2 * SAMPLED_LINES) as f64 - 1.0);
        }
    }
}
