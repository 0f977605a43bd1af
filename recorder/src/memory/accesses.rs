//! What one read or write changes. This is where a profiled program spends its time.

use asterix_machine::cache::LINE_BITS;

use super::loops::Loops;
use super::shadow::{self, Cell};
use super::{Origin, Stamp, Tracker};
use crate::format::Hazard;

impl Tracker {
    #[inline(always)]
    pub fn access_scalar<const WRITES: bool, const BYTES: u64>(&mut self, address: u64, site: u16) {
        if !self.takes_as_one::<WRITES, BYTES, 1>(address, site) {
            self.access_cells::<WRITES, BYTES>(address, site);
        }
    }

    /// Follows a scalar if it has so many equal cells. Any call is the last step, so no registers need saving.
    #[inline(always)]
    fn takes_as_one<const WRITES: bool, const BYTES: u64, const CELLS: usize>(
        &mut self,
        address: u64,
        site: u16,
    ) -> bool {
        let Some(cells) =
            self.shadow.equal_cells::<CELLS>(address, BYTES).filter(|_| !self.timeline.is_at_mark())
        else {
            return false;
        };
        self.now += 1;
        self.timeline.count(address);
        let (before, is_new) = (cells[0], is_new::<WRITES>(&cells[0], self.epochs.start));
        mark::<WRITES>(cells, (self.now, site), is_new, &self.loops);
        if is_new {
            let Cell { written, read, writer, reader } = before;
            self.follow_new::<WRITES, BYTES>(written, read, [writer, reader], address, site);
        } else {
            self.follow::<WRITES>(before, site, true);
        }
        true
    }

    /// The cell comes in parts, which fit into registers.
    #[inline(never)]
    fn follow_new<const WRITES: bool, const BYTES: u64>(
        &mut self,
        written: Stamp,
        read: Stamp,
        [writer, reader]: [u16; 2],
        address: u64,
        site: u16,
    ) {
        if !WRITES {
            self.epochs.consume(site, written, BYTES);
        }
        self.epochs.footprint.add(site, WRITES, address, BYTES);
        self.follow::<WRITES>(Cell { written, read, writer, reader }, site, true);
    }

    /// A smaller access has made the page's cells small, as on the stack.
    #[inline(never)]
    fn access_cells<const WRITES: bool, const BYTES: u64>(&mut self, address: u64, site: u16) {
        let is_done = match self.shadow.cells_for(address, BYTES) {
            2 if BYTES >= 2 => self.takes_as_one::<WRITES, BYTES, 2>(address, site),
            4 if BYTES >= 4 => self.takes_as_one::<WRITES, BYTES, 4>(address, site),
            8 if BYTES >= 8 => self.takes_as_one::<WRITES, BYTES, 8>(address, site),
            _ => false,
        };
        if !is_done {
            self.access::<WRITES>(address, BYTES, site);
        }
    }

    #[inline(never)]
    pub fn access<const WRITES: bool>(&mut self, address: u64, bytes: u64, site: u16) {
        for (start, bytes) in shadow::pieces(address, bytes, 1 << LINE_BITS) {
            self.advance(bytes.div_ceil(32) as u32);
            self.touch::<WRITES>(start, bytes, site);
        }
    }

    /// Follows an access within one line, a run of cells with the same history at a time.
    #[inline(always)]
    fn touch<const WRITES: bool>(&mut self, mut address: u64, bytes: u64, site: u16) {
        let ends_window = self.timeline.is_at_last();
        self.timeline.count(address);
        let end = address + bytes;
        while address < end {
            let (cells, bytes, is_exact) = self.shadow.run(address, end - address);
            let (before, is_new) = (cells[0], is_new::<WRITES>(&cells[0], self.epochs.start));
            mark::<WRITES>(cells, (self.now, site), is_new, &self.loops);
            if is_new {
                if !WRITES {
                    self.epochs.consume(site, before.written, bytes);
                }
                self.epochs.footprint.add(site, WRITES, address, bytes);
            }
            self.follow::<WRITES>(before, site, is_exact);
            address += bytes;
        }
        if ends_window {
            self.end_window();
        }
    }

    /// Notes what the access depends on.
    #[inline(always)]
    fn follow<const WRITES: bool>(&mut self, before: Cell, site: u16, is_exact: bool) {
        let (write, sink) = ((before.written, before.writer), (self.now, site));
        if WRITES {
            if before.read > before.written {
                self.loops.depend(Hazard::Anti, (before.read, before.reader), sink, is_exact);
            }
            return self.loops.depend(Hazard::Output, write, sink, is_exact);
        }
        if let Some(origin) = self.origins.get_mut(usize::from(site)) {
            *origin = Origin { first: before.written, last: before.written };
        }
        self.loops.depend(Hazard::Flow, write, sink, is_exact);
    }
}

/// Whether the access is the epoch's first of its kind there.
#[inline(always)]
fn is_new<const WRITES: bool>(cell: &Cell, epoch: Stamp) -> bool {
    epoch > if WRITES { cell.written } else { cell.read }
}

/// A read from an earlier iteration stays: a write in this one would depend on that, and not on the new read.
#[inline(always)]
fn mark<const WRITES: bool>(equal: &mut [Cell], access: (Stamp, u16), is_new: bool, loops: &Loops) {
    if WRITES {
        equal.iter_mut().for_each(|cell| (cell.written, cell.writer) = access);
    } else if is_new || equal[0].read <= equal[0].written || !loops.is_earlier_iteration(equal[0].read) {
        equal.iter_mut().for_each(|cell| (cell.read, cell.reader) = access);
    }
}
