use super::{Shape, Tracker};
use crate::format::Numbers;

const ARRAY: u64 = 0x10_0000;

/// Runs `a[i + to] = a[i + from]` on elements of this size, and gives the work over the critical path and the rows of
/// the dependences: hazard, distance and iterations.
fn copy_loop(size: u64, from: u64, to: u64, work: u32) -> (u64, Vec<[u8; 3]>) {
    let mut tracker = Tracker::new(Shape { functions: 0, scopes: 1, sites: 2, calls: 0, origins: &[] });
    let depth = tracker.enter(0, work);
    for i in 0..100 {
        tracker.access::<false>(ARRAY + size * (i + from), size, 0);
        tracker.advance(work);
        tracker.access::<true>(ARRAY + size * (i + to), size, 1);
        tracker.iterate(depth, 1);
    }
    tracker.leave(depth);
    let mut numbers = Numbers::default();
    tracker.loops.write(&mut numbers, 0);
    let rows = numbers.0[1..].chunks(7).map(|row| [row[1], row[4], row[5]]).collect();
    (tracker.scopes[0].work / tracker.scopes[0].critical_path, rows)
}

#[test]
fn a_dependence_has_its_kind_and_distance_at_any_size() {
    for size in [1, 2, 4, 8, 16, 100] {
        assert_eq!(copy_loop(size, 0, 0, 1000).1, [[0; 3]; 0]);
        assert_eq!(copy_loop(size, 0, 7, 1000), (6, vec![[0, 7, 93]]));
        assert_eq!(copy_loop(size, 3, 0, 1000), (50, vec![[1, 3, 97]]));
    }
}

#[test]
fn renumbering_keeps_distances() {
    assert_eq!(copy_loop(4, 0, 30, super::LAST_STAMP / 20).1, [[0, 30, 70]]);
}

#[test]
fn rows_that_feed_columns_take_bounded_room() {
    const SIDE: u64 = 400;
    let mut tracker = Tracker::new(Shape { functions: 0, scopes: 3, sites: 2, calls: 0, origins: &[] });
    for [outer, inner] in [[SIDE, 1], [1, SIDE]].repeat(4) {
        let lines = tracker.enter(0, 1);
        for line in 0..SIDE {
            for sweep in [1, 2] {
                let depth = tracker.enter(sweep, 1);
                for address in (0..SIDE).map(|at| ARRAY + 8 * (line * outer + at * inner)) {
                    tracker.access::<false>(address, 8, 0);
                    tracker.access::<true>(address, 8, 1);
                    tracker.iterate(depth, 5);
                }
                tracker.leave(depth);
            }
            tracker.iterate(lines, 1);
        }
        tracker.leave(lines);
    }
    assert!((400_000..450_000).contains(&tracker.epochs.inputs()), "{}", tracker.epochs.inputs());
}
