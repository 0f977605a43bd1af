//! Lays the workers on the machine, as `ASTERIX_MAP` asks. `watch` adapts that to busy and slow cores,
//! `congestion` to a busy machine, and `pages` puts arrays beside their workers.
//!
//! The program's own thread is moved to its seat but never bound, since its threads and children would inherit that.
//! Nothing here can change a result, so all accesses are relaxed.

mod congestion;
mod pages;
mod watch;

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU16};

use asterix_machine::topology::{self, FULL_SPEED, Mapping, Processor};

use crate::os::{self, affinity};
use crate::scratch::Block;
use crate::settings::{self, MAX_THREADS, Settings};
pub use congestion::CONGESTION;
pub use watch::Watch;

/// All zeros is an unbound thread at full speed.
struct Seat {
    is_bound: AtomicBool,
    processor: AtomicU16,
    node: AtomicU16,
    /// The distance to the next seat.
    gap: AtomicU8,
    /// How far its speed is below [`FULL_SPEED`]: by the topology, and as lately found.
    rated_lack: AtomicU16,
    lack: AtomicU16,
}

// SAFETY: seats are made of atomic numbers.
static SEATS: [Seat; MAX_THREADS] = unsafe { core::mem::zeroed() };
/// By the id of the processor.
static NODES: [AtomicU16; affinity::MAX_PROCESSORS] = [const { AtomicU16::new(0) }; _];

/// Fills the seats, the first time.
pub fn plan(settings: Settings) {
    static IS_BEGUN: AtomicBool = AtomicBool::new(false);
    let mapping = settings::mapping();
    if IS_BEGUN.swap(true, Relaxed) || mapping == Mapping::None {
        return;
    }
    if mapping != Mapping::Auto || !settings.crowded && topology::has_several_nodes(os::read_file) {
        let Some(mask) = affinity::Mask::of_this_thread() else { return };
        let Some(block) = Block::borrow(mask.members().count() * size_of::<Processor>()) else { return };
        let start = block.start().cast::<Processor>();
        // SAFETY: the block is aligned, and has room for one of each member, all of which are written.
        let processors = unsafe {
            let count =
                mask.members().enumerate().map(|(at, id)| start.add(at).write(Processor::plain(id))).count();
            core::slice::from_raw_parts_mut(start, count)
        };
        topology::describe(processors, os::read_file);
        fill_seats(processors, mapping, settings.threads as usize);
    }
}

fn fill_seats(processors: &mut [Processor], mapping: Mapping, threads: usize) {
    processors.iter().for_each(|processor| NODES[usize::from(processor.id)].store(processor.node, Relaxed));
    // Programs that start on different nodes then keep out of each other's way. Ranks have to agree on one line.
    let (position, sharers) = settings::share_of_machine();
    let home = if mapping == Mapping::Auto && sharers == 1 { node_of(affinity::current()) } else { 0 };
    let chosen = mapping.choose(processors, threads * sharers, home);
    let processor = |thread| topology::seat(chosen, position * threads + thread, threads * sharers);
    for (thread, seat) in SEATS.iter().enumerate().take(threads) {
        let Some(own) = processor(thread) else { return };
        seat.processor.store(own.id, Relaxed);
        seat.node.store(own.node, Relaxed);
        seat.gap.store(processor(thread + 1).map_or(0, |next| own.distance(next)), Relaxed);
        [&seat.rated_lack, &seat.lack]
            .iter()
            .for_each(|lack| lack.store(FULL_SPEED - own.speed.max(1), Relaxed));
        seat.is_bound.store(true, Relaxed);
    }
}

fn node_of(processor: u32) -> u16 {
    NODES.get(processor as usize).map_or(0, |node| node.load(Relaxed))
}

/// The distance from a thread to the next.
pub fn gap(thread: u32) -> u8 {
    SEATS[thread as usize].gap.load(Relaxed)
}

/// From 1 to [`FULL_SPEED`].
pub fn speed(thread: u32) -> u32 {
    (FULL_SPEED - SEATS[thread as usize].lack.load(Relaxed)).into()
}

impl Seat {
    fn has(&self, processor: u32) -> bool {
        match settings::mapping() {
            Mapping::Auto => node_of(processor) == self.node.load(Relaxed),
            _ => processor == self.processor.load(Relaxed).into(),
        }
    }
}
