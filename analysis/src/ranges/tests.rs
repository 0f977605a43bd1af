//! The prover. The summaries of whole recursions are tested with the pass that uses them, on canonical code.

use super::linear::{Facts, Linear, Unknown};

fn form([x, y, z, constant]: [i128; 4]) -> Linear {
    let terms = [x, y, z].into_iter().enumerate().map(|(at, factor)| &Linear::from(Unknown(at)) * factor);
    terms.fold(constant.into(), |sum: Linear, term| &sum + &term)
}

fn implies(facts: &[[i128; 4]], goal: [i128; 4], mut fuel: usize) -> bool {
    let mut known = Facts::default();
    facts.iter().for_each(|&fact| known.add(form(fact)));
    known.imply(&form(goal), &mut fuel)
}

#[test]
fn a_midpoint_lies_before_the_end_but_may_be_the_start() {
    // x < y, and z = (x + y) / 2.
    let facts = [[-1, 1, 0, -1], [1, 1, -2, 0], [-1, -1, 2, 1]];
    assert!(implies(&facts, [0, 1, -1, -1], 1000));
    assert!(implies(&facts, [-1, 0, 1, 0], 1000));
    assert!(!implies(&facts, [-1, 0, 1, -1], 1000));
    assert!(!implies(&facts, [-1, 0, 1, 0], 0));
}

#[test]
fn what_is_proved_holds_at_every_point() {
    let (mut state, mut proved) = (1u64, 0);
    let mut row = || {
        [(); 4].map(|()| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            i128::from(state >> 40) % 7 - 3
        })
    };
    for _ in 0..400 {
        let (facts, goal) = ([row(), row(), row(), row()], row());
        if implies(&facts, goal, 1000) {
            proved += 1;
            for point in (0..729).map(|at| [at % 9 - 4, at / 9 % 9 - 4, at / 81 - 4, 1]) {
                let holds = |row: &[i128; 4]| row.iter().zip(point).map(|(a, b)| a * b).sum::<i128>() >= 0;
                assert!(holds(&goal) || !facts.iter().all(holds), "{facts:?} {goal:?} at {point:?}");
            }
        }
    }
    assert!(proved > 20);
}
