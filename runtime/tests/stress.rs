//! Pipelines and tiles on real threads: thousands of short runs, each of which has to end, and end right.
//!
//! The runtime reads its settings once, so the test starts itself again for each number of threads.

use std::ffi::c_void;
use std::process::Command;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use asterix_runtime::{__asterix_tiles, ALWAYS};

const MAX_THREADS: u64 = 16;
const RUNS: u64 = 10_000;
/// Only a hang takes this long.
const LIMIT: Duration = Duration::from_secs(300);

type Tile = unsafe extern "C" fn(*mut c_void, i64, i64);

unsafe extern "C" {
    safe fn __asterix_stream_open(
        rings: u64,
        slot_bytes: u64,
        least_depth: u64,
        estimate: i64,
    ) -> *mut c_void;
    fn __asterix_stream_ring(stream: *mut c_void, bytes: u64) -> *mut u64;
    fn __asterix_stream_end(stream: *mut c_void, iterations: u64);
    fn __asterix_stream_run(
        tile: Tile,
        context: *mut c_void,
        stages: u64,
        iterations: u64,
        stream: *mut c_void,
    );
    fn __asterix_stream_close(stream: *mut c_void) -> u64;
}

struct Pipeline {
    stream: *mut c_void,
    ring: *mut u64,
    stages: u64,
    exit_at: u64,
    /// The iterations that have left the last stage.
    done: AtomicU64,
}

/// Each stage adds one to what the first put in the slot.
unsafe extern "C" fn fire(context: *mut c_void, packed: i64, before: i64) {
    // SAFETY: `pipeline` passes its own.
    let pipeline = unsafe { &*context.cast::<Pipeline>() };
    let (stage, length, first) = (packed as u64 & 255, packed as u64 >> 8 & 0xff_ffff, packed as u64 >> 32);
    for (step, iteration) in (0..length).zip(before as u64..) {
        if iteration == pipeline.exit_at {
            assert_eq!(stage, 0);
            // SAFETY: the stream is open.
            return unsafe { __asterix_stream_end(pipeline.stream, step) };
        }
        // SAFETY: the slot is in the ring, and no other firing has it.
        let slot = unsafe { &mut *pipeline.ring.add((first + step) as usize) };
        *slot = if stage == 0 { 8 * iteration } else { *slot + 1 };
        assert_eq!(*slot, 8 * iteration + stage);
        if stage + 1 == pipeline.stages {
            assert_eq!(pipeline.done.fetch_add(1, Relaxed), iteration);
        }
    }
}

fn pipeline(run: u64) {
    let (stream, iterations, exit_at) = (__asterix_stream_open(1, 8, 1, ALWAYS), run % 211, run % 307);
    assert!(!stream.is_null());
    // SAFETY: the stream was opened for this ring, and the pure stages keep to their slots.
    unsafe {
        let (ring, stages) = (__asterix_stream_ring(stream, 8), 3 + 2 * (run % 3));
        let mut pipeline = Pipeline { stream, ring, stages, exit_at, done: 0.into() };
        __asterix_stream_run(fire, (&raw mut pipeline).cast(), stages, iterations, stream);
        assert_eq!(
            [__asterix_stream_close(stream), pipeline.done.into_inner()],
            [iterations.min(exit_at); 2]
        );
    }
}

/// How many tiles have ended in each row.
type Rows = [AtomicU64; 16];

unsafe extern "C" fn tile(context: *mut c_void, row: i64, column: i64) {
    // SAFETY: `tiles` passes its rows.
    let rows = unsafe { &*context.cast::<Rows>() };
    assert!(row == 0 || rows[row as usize - 1].load(Relaxed) > column as u64);
    assert_eq!(rows[row as usize].fetch_add(1, Relaxed), column as u64);
}

fn tiles(run: u64) {
    let (mut ended, rows, columns) = (Rows::default(), 1 + run % 16, 1 + run % 19);
    // SAFETY: the tiles touch only atomics.
    unsafe { __asterix_tiles(tile, (&raw mut ended).cast(), rows, columns) };
    assert!(ended[..rows as usize].iter().all(|row| row.load(Relaxed) == columns));
}

#[test]
fn ten_thousand_runs_of_each_end() {
    if let Ok(share) = std::env::var("STRESS_SHARE") {
        let runs = (share.parse().unwrap()..RUNS).step_by(MAX_THREADS as usize);
        return runs
            .for_each(|run| [pipeline, tiles].iter().for_each(|check| check(run + run / MAX_THREADS)));
    }
    for threads in 1..=MAX_THREADS {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.env("STRESS_SHARE", (threads - 1).to_string()).env("ASTERIX_THREADS", threads.to_string());
        // Under this scheduler the workers are called at once, however short the run.
        command.env("ASTERIX_SCHEDULER", "shuffle").stdout(std::process::Stdio::null()).arg("--nocapture");
        let (mut child, start) = (command.spawn().unwrap(), Instant::now());
        while child.try_wait().unwrap().is_none() && start.elapsed() < LIMIT {
            std::thread::sleep(Duration::from_millis(5));
        }
        child.kill().unwrap();
        assert!(child.wait().unwrap().success(), "a run hangs or fails on {threads} threads");
    }
}
