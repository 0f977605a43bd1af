//! The protocol by which a loop is shared, under loom.

#[allow(dead_code)]
#[path = "../src/board.rs"]
mod board;
mod machine;

use std::sync::Arc;

use board::Board;
use loom::cell::Cell;
use loom::sync::atomic::{AtomicBool, Ordering::Relaxed};
use machine::os::futex::Patience;
use machine::{explore, os};

const PATIENCE: Patience = Patience { spin: 0, yielding: 0 };

/// A job is known by its address. Loom reports an access to a cell that is not ordered after a write.
#[derive(Default)]
struct World {
    board: Board<u8, 2>,
    jobs: [u8; 2],
    counts: [[Cell<u32>; 2]; 2],
    stopping: AtomicBool,
}

impl World {
    fn run_claims(&self, thread: u32) -> u32 {
        self.board.claim(thread, |_| 0).fold(0, |count, position| {
            let posted = self.board.job();
            let job = self.jobs.iter().position(|job| std::ptr::eq(job, posted)).unwrap();
            assert_eq!(self.counts[job][position as usize].replace(2), 1, "a piece ran twice, or too early");
            count + 1
        })
    }

    fn share(&self, job: usize) {
        self.counts[job].iter().for_each(|count| count.set(1));
        self.board.post(&self.jobs[job], 0..2, 2, |_| 1);
        // The worker gets its turn without a preemption.
        loom::thread::yield_now();
        self.board.join(self.run_claims(0), PATIENCE);
        assert_eq!(self.counts[job].each_ref().map(Cell::get), [2, 2]);
    }

    fn work(&self) {
        loop {
            let heard = self.board.bell().rings();
            if self.stopping.load(Relaxed) {
                return;
            }
            match self.run_claims(1) {
                0 => {}
                finished => self.board.report(finished),
            }
            self.board.bell().await_ring(heard, PATIENCE);
        }
    }
}

fn check(preemptions: usize, jobs: usize) {
    explore(preemptions, move || {
        #[expect(clippy::arc_with_non_send_sync, reason = "loom checks the accesses to the cells")]
        let world = Arc::new(World::default());
        let shared = world.clone();
        let worker = loom::thread::spawn(move || shared.work());
        loom::thread::yield_now();
        (0..jobs).for_each(|job| world.share(job));
        world.stopping.store(true, Relaxed);
        world.board.bell().ring();
        worker.join().unwrap();
    });
}

#[test]
fn each_piece_runs_once_and_no_sleeper_is_forgotten() {
    check(2, 1);
}

#[test]
fn a_late_worker_may_claim_from_a_newer_job() {
    check(1, 2);
}

#[test]
fn a_thread_takes_its_share_forwards_and_the_others_backwards() {
    explore(0, || {
        let board = Board::<(), 4>::default();
        board.post(&(), 1..10, 3, |_| 1);
        assert_eq!(board.claim(1, |_| 0).collect::<Vec<_>>(), [4, 5, 6, 9, 8, 7, 3, 2, 1]);
        assert_eq!(board.claim(0, |_| 0).next(), None);
    });
}

#[test]
fn a_thread_without_a_share_steals() {
    explore(0, || {
        let board = Board::<(), 4>::default();
        board.post(&(), 0..2, 4, |_| 1);
        assert_eq!(board.claim(3, |_| 0).collect::<Vec<_>>(), [1, 0]);
    });
}

#[test]
fn shares_go_by_speed_and_thefts_by_distance() {
    explore(0, || {
        let board = Board::<(), 4>::default();
        board.post(&(), 0..8, 3, |thread| [1, 1, 2][thread as usize]);
        let gap = |thread| [1, 6][thread as usize];
        assert_eq!(board.claim(1, gap).collect::<Vec<_>>(), [2, 3, 1, 0, 7, 6, 5, 4]);
    });
}
