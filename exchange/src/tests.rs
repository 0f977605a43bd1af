use super::*;
use crate::calls::{ACCESS_SHIFT, WRITES};

const A: u64 = 0x1000_0000;
const B: u64 = 0x2000_0000;

/// Iteration `i` touches `length` bytes from `at + step * i` on.
fn touch(base: u64, iterations: i64, [at, step, length]: [i64; 3], writes: bool) -> Touch {
    let bounds = Some([at, at + length].map(|at| Line { at, step }));
    Touch { base, iterations: 0..iterations, bounds, writes }
}

fn needs(directory: &Directory, touches: &[Touch], ranks: usize, is_uneven: bool) -> Option<Needs> {
    let mut footprint = Footprint::default();
    touches.iter().for_each(|touch| footprint.add(touch.clone()));
    Needs::of(&footprint, &stripes(touches[0].iterations.clone(), ranks, is_uneven), directory)
}

fn sent(orders: &[Order]) -> u64 {
    orders.iter().flat_map(|order| &order.sends).map(|send| send.bytes.end - send.bytes.start).sum()
}

#[test]
fn a_stencil_sends_its_arrays_once_and_then_only_halos() {
    let (mut directory, rows, row) = (Directory::new(4), 100, 800);
    [A, B].into_iter().for_each(|start| directory.add(start..start + 102 * 800, 1, start == B));
    let mut step = |from, to| {
        let touches = [touch(from, rows, [0, row, 3 * row], false), touch(to, rows, [row, row, row], true)];
        sent(&directory.commit(&needs(&directory, &touches, 4, false).unwrap()))
    };
    assert_eq!([step(A, B), step(B, A), step(A, B)], [3 * 27 * 800, 6 * 800, 6 * 800]);
    assert_eq!(
        directory.claim(&(B + 80_000..B + 80_008), false),
        [Transfer { peer: 3, bytes: B + 80_000..B + 80_008 }]
    );
    assert_eq!(directory.claim(&(B + 80_000..B + 80_008), false), []);
}

#[test]
fn memory_in_doubt_keeps_a_loop_at_home() {
    let mut directory = Directory::new(2);
    [A..A + 80, A + 80..A + 160].into_iter().for_each(|bytes| directory.add(bytes, 1, false));
    let goes = |base, pattern| needs(&directory, &[touch(base, 10, pattern, false)], 2, false).is_some();
    assert!(goes(A + 1, [-9, 8, 8]) && goes(A + 80, [0, 8, 8]) && goes(0, [0, 8, 8]));
    assert!(!goes(B, [0, 8, 8]), "unknown");
    assert!(!goes(A + 80, [-8, -8, 16]), "the end of one block or the start of the next");
    assert!(!goes(A, [-8, -8, 16]), "the same, after a block that is unknown");
    assert!(!goes(A + 8, [800, 8, 8]), "a pointer that was moved out of its block");
}

#[test]
fn regular_reports_take_the_room_of_one() {
    let mut footprint = Footprint::default();
    for i in 0..1000 {
        for (access, row) in [(0, (i + 999) % 1000), (1, i)] {
            let bounds = [row * 64, row * 64 + 64].map(|at| Line { at, step: 0 });
            footprint.report(A, access << ACCESS_SHIFT | access & WRITES, i..i + 1, bounds);
        }
    }
    assert_eq!(footprint.touches.len(), 3);
    assert_eq!(footprint.touches[1], touch(A, 1000, [0, 64, 64], true));
}

#[test]
fn uneven_work_is_dealt_there_and_back() {
    let ranks = |stripes: Vec<Stripe>| Vec::from_iter(stripes.iter().map(|stripe| stripe.rank));
    assert_eq!(ranks(stripes(0..7, 3, true)), [0, 1, 2, 2, 1, 0]);
    assert_eq!(stripes(5..6, 3, false), [Stripe { rank: 2, parts: 5..6 }]);
}

/// Each rank's copy of one block, and what a serial program would have in it.
struct Model {
    copies: Vec<Vec<u8>>,
    serial: Vec<u8>,
}

impl Model {
    fn carry_out(&mut self, orders: &[Order]) {
        let before = self.copies.clone();
        for (rank, order) in orders.iter().enumerate() {
            let mut words = Vec::new();
            order.write(&mut words);
            assert_eq!(Order::read(&mut &words[..]).as_ref(), Some(order));
            for Transfer { peer, bytes } in &order.receives {
                assert!(orders[*peer].sends.contains(&Transfer { peer: rank, bytes: bytes.clone() }));
                let places = (bytes.start - A) as usize..(bytes.end - A) as usize;
                self.copies[rank][places.clone()].copy_from_slice(&before[*peer][places]);
            }
        }
    }
}

#[test]
fn every_rank_sees_what_a_serial_program_would() {
    const SIZE: usize = 96;
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (ranks, is_blank) = (random.usize(2..6), random.bool());
        let mut directory = Directory::new(ranks);
        directory.add(A..A + SIZE as u64, 1, is_blank);
        let mut model = Model { copies: vec![vec![0; SIZE]; ranks], serial: vec![u8::from(!is_blank); SIZE] };
        model.copies[0] = model.serial.clone();
        for _ in 0..30 {
            let (start, writes) = (random.usize(..SIZE), random.bool());
            let places = if random.u8(..8) == 0 { 0..SIZE } else { start..random.usize(start..=SIZE) };
            let fetches = match places.len() {
                SIZE => directory.claim_classes(1, writes.into()),
                _ => directory.claim(&(A + places.start as u64..A + places.end as u64), writes),
            };
            model.carry_out(&directory.fetch(fetches));
            for at in places {
                assert_eq!(model.copies[0][at], model.serial[at], "seed {seed}");
                model.serial[at] = if writes { random.u8(..3) } else { model.serial[at] };
                model.copies[0][at] = model.serial[at];
            }

            let (count, is_uneven) = (random.i64(1..12), random.bool());
            let touches = [false, true].map(|writes| {
                touch(A + 1, count, [random.i64(0..60), random.i64(-6..9), random.i64(1..12)], writes)
            });
            let orders = directory.commit(&needs(&directory, &touches, ranks, is_uneven).unwrap());
            model.carry_out(&orders);
            let (before, serial, mut taken) = (model.copies.clone(), model.serial.clone(), [false; SIZE]);
            for Stripe { rank, parts } in stripes(0..count, ranks, is_uneven) {
                for (i, touch) in parts.flat_map(|i| touches.iter().map(move |touch| (i, touch))) {
                    let places =
                        touch.hull(&(i..i + 1)).filter_map(|at| usize::try_from(at - i128::from(A)).ok());
                    for at in places.filter(|&at| at < SIZE) {
                        assert_eq!(before[rank][at], serial[at], "seed {seed}");
                        if touch.writes && random.bool() && !std::mem::replace(&mut taken[at], true) {
                            model.serial[at] = random.u8(..3);
                            model.copies[rank][at] = model.serial[at];
                        }
                    }
                }
            }
            for (rank, order) in orders.iter().enumerate() {
                let contested =
                    order.contested.iter().cloned().flatten().map(|address| (address - A) as usize);
                for at in contested {
                    if model.copies[rank][at] != before[rank][at] {
                        model.copies[0][at] = model.copies[rank][at];
                    }
                }
            }
        }
    }
}
