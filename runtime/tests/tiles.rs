//! The protocol of dataflow tiles, under loom.

#[path = "../src/tiles/grid.rs"]
mod grid;
mod machine;

use std::sync::Arc;

use grid::Grid;
use loom::cell::Cell;
use machine::{board, explore, os};

const SIDE: usize = 2;

/// Each tile counts the paths that lead to it. Loom reports an access that is not ordered after a write.
struct Paths {
    grid: Grid<SIDE>,
    counts: [[Cell<u32>; SIDE]; SIDE],
}

impl Paths {
    /// Runs tiles until none is ready, as a thread may that leaves at any time.
    fn work(&self) {
        while let Some((row, column)) = (0..self.grid.rows()).rev().find_map(|row| self.grid.claim(row)) {
            let (r, c) = (row as usize, column as usize);
            let above = r.checked_sub(1).map_or(0, |r| self.counts[r][c].get());
            let left = c.checked_sub(1).map_or(0, |c| self.counts[r][c].get());
            assert_eq!(self.counts[r][c].replace((above + left).max(1)), 0, "a tile ran twice");
            self.grid.finish(row, column);
        }
    }
}

#[test]
fn each_tile_runs_once_and_sees_its_neighbours() {
    explore(3, || {
        #[expect(clippy::arc_with_non_send_sync, reason = "loom checks the accesses to the cells")]
        let paths = Arc::new(Paths { grid: Grid::new(SIDE as u32, SIDE as u64), counts: Default::default() });
        let shared = paths.clone();
        let worker = loom::thread::spawn(move || shared.work());
        paths.work();
        if paths.grid.is_done() {
            assert_eq!(paths.counts[1][1].get(), 2);
        }
        worker.join().unwrap();
        // Whatever the other thread did, one alone can finish.
        paths.work();
        assert!(paths.grid.is_done());
        assert_eq!(paths.counts[1][1].get(), 2);
    });
}

#[test]
fn a_tile_waits_for_its_left_and_upper_neighbours_only() {
    explore(0, || {
        let grid = Grid::<2>::new(2, 2);
        assert_eq!(
            [grid.claim(1), grid.claim(0), grid.claim(0), grid.claim(1)],
            [None, Some((0, 0)), None, None]
        );
        grid.finish(0, 0);
        assert_eq!([grid.claim(1), grid.claim(0)], [Some((1, 0)), Some((0, 1))]);
        grid.finish(1, 0);
        assert!(!grid.is_ready(1));
        grid.finish(0, 1);
        assert_eq!([grid.claim(0), grid.claim(1)], [None, Some((1, 1))]);
        assert!(!grid.is_done());
        grid.finish(1, 1);
        assert!(grid.is_done());
    });
}
