//! Tiles: how large they are, and the order in which those of a skewed nest run.

mod grid;
mod sizes;

use core::ffi::c_void;

use crate::job::{Job, Piece};
use crate::order::Order;
use crate::os::cycles;
use crate::os::fenv::FloatState;
use crate::os::futex::{self, Patience};
use crate::settings::{self, Settings};
use crate::{pool, trace};
use grid::Grid;
pub use sizes::size;

/// Compiled code that runs one tile.
pub type Tile = unsafe extern "C" fn(context: *mut c_void, row: i64, column: i64);

const MAX_ROWS: usize = 64;
/// The caller runs tiles alone for this many cycles, and for longer if the workers are asleep.
const TRIAL: u64 = 20_000;
/// A thread that finds no tile ready keeps offering its core: the tiles that are running will end.
const IDLE: Patience = Patience { spin: 20_000, yielding: 1 << 62 };

struct Tasks {
    tile: Tile,
    context: *mut c_void,
    grid: Grid<MAX_ROWS>,
    shuffle_seed: Option<u64>,
}

/// # Safety
///
/// As for [`crate::__asterix_tiles`].
pub unsafe fn run(tile: Tile, context: *mut c_void, rows: u32, columns: u64) {
    let settings = Settings::get();
    let tasks = Tasks { tile, context, grid: Grid::new(rows, columns), shuffle_seed: settings.shuffle_seed };
    let width = u64::from(settings.threads.min(rows)).min(columns) as u32;
    if width == 1 || pool::is_taken() || FloatState::current().has_traps() {
        return tasks.work(|| true);
    }
    if settings::tiles::has_barriers() {
        return tasks.in_wavefronts(rows, columns, settings);
    }
    if settings.shuffle_seed.is_none() {
        let (start, patience) = (cycles(), TRIAL + pool::rousing_cost(settings));
        tasks.work(|| cycles().wrapping_sub(start) < patience);
    }
    if !tasks.grid.is_done() {
        // SAFETY: the tasks outlive the job, and any number of threads may work on them.
        unsafe { share(work, &tasks, width, settings) };
    }
}

/// # Safety
///
/// `piece` takes a `T`, and its calls are safe on any threads at once.
unsafe fn share<T>(piece: Piece, context: &T, count: u32, settings: Settings) {
    // SAFETY: the caller's promise.
    let job =
        unsafe { Job::new(piece, core::ptr::from_ref(context).cast_mut().cast(), count, Order::Ascending) };
    pool::share(job, 0..count, settings);
}

unsafe extern "C" fn work(tasks: *mut c_void, _: i64) {
    // SAFETY: `run` passes its tasks.
    unsafe { &*tasks.cast::<Tasks>() }.work(|| true);
}

/// The tiles whose row and column add up to `sum`, from the row `first` on.
struct Wavefront<'t> {
    tasks: &'t Tasks,
    sum: i64,
    first: i64,
}

unsafe extern "C" fn run_in_wavefront(wavefront: *mut c_void, index: i64) {
    // SAFETY: `in_wavefronts` passes its wavefront, whose tiles are ready and wait for none of each other.
    unsafe {
        let Wavefront { tasks, sum, first } = *wavefront.cast::<Wavefront>();
        trace::within(tasks.tile as usize, || {
            (tasks.tile)(tasks.context, first + index, sum - first - index)
        });
    }
}

impl Tasks {
    /// Runs ready tiles until all have ended, or until `goes_on` says no. A thread keeps to its row while it can.
    fn work(&self, goes_on: impl Fn() -> bool) {
        let (grid, mut own) = (&self.grid, 0);
        while !grid.is_done() && goes_on() {
            let rows = 0..grid.rows();
            let claimed = match self.shuffle_seed.map(|seed| Order::shuffled(seed, rows.end)) {
                Some(order) => rows.map(|position| order.index(position)).find_map(|row| grid.claim(row)),
                None => [own].into_iter().chain(rows).find_map(|row| grid.claim(row)),
            };
            let Some((row, column)) = claimed else {
                futex::spin_until(IDLE, || grid.is_done() || (0..grid.rows()).any(|row| grid.is_ready(row)));
                continue;
            };
            // SAFETY: promised to `run`; the grid hands out each tile once, after those that it waits for.
            trace::within(self.tile as usize, || unsafe {
                (self.tile)(self.context, row.into(), column as i64)
            });
            grid.finish(row, column);
            own = row;
        }
    }

    /// The same tiles with a join after each diagonal, to measure against.
    fn in_wavefronts(&self, rows: u32, columns: u64, settings: Settings) {
        let (rows, columns) = (i64::from(rows), columns as i64);
        for sum in 0..rows + columns - 1 {
            let (first, last) = ((sum - columns + 1).max(0), sum.min(rows - 1));
            // SAFETY: the wavefront outlives the job.
            unsafe {
                share(
                    run_in_wavefront,
                    &Wavefront { tasks: self, sum, first },
                    (last - first + 1) as u32,
                    settings,
                )
            };
        }
    }
}
