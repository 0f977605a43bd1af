//! Folds one piece's carried values into those of the pieces before it.

use asterix_analysis::loops::{Carried, CarriedKind, Contest};
use asterix_ir::{Builder, Copier, Value, Values};

/// `assigned` gives, for a value that a piece may leave alone, the place in `part` of the flag that says so.
pub(super) fn combine(
    b: &mut Builder,
    carried: &[Carried],
    assigned: &[Option<usize>],
    so_far: &[Value],
    part: &[Value],
) -> Values {
    let replaces: Vec<Option<Value>> = (0..carried.len())
        .map(|position| {
            let assigned = part[assigned[position]?];
            let CarriedKind::Best(contest) = &carried[position].kind else { return Some(assigned) };
            // Scoring may load, which is only known to be safe once some iteration has competed.
            let compete = |b: &mut Builder| [wins(b, contest, so_far[position], part[position])][..].into();
            Some(b.if_else(assigned, compete, |b| [b.bool(false)][..].into())[0])
        })
        .collect();
    let fold = |(position, value): (usize, &Carried)| {
        let (old, new) = (so_far[position], part[position]);
        let decider = match value.kind {
            CarriedKind::Reduction(op) => return b.binary(op, old, new),
            CarriedKind::Follows(best) => best,
            CarriedKind::LastValue { .. } | CarriedKind::Best(_) => position,
        };
        replaces[decider].map_or(new, |replaces| b.select(replaces, new, old))
    };
    carried.iter().enumerate().map(fold).collect()
}

fn wins(b: &mut Builder, contest: &Contest, holder: Value, challenger: Value) -> Value {
    let [held, challenge] = [holder, challenger].map(|value| score(b, contest, value));
    let answer = if contest.holder_left {
        b.compare(contest.cmp, held, challenge)
    } else {
        b.compare(contest.cmp, challenge, held)
    };
    if contest.wins_on { answer } else { b.not(answer) }
}

fn score(b: &mut Builder, contest: &Contest, value: Value) -> Value {
    let mut copier = Copier::within();
    copier.bind(&[contest.holder], &[value]);
    contest.scoring.iter().fold(value, |_, &inst| {
        let copy = copier.inst(b.func, inst);
        b.insts.push(copy);
        b.func.result(copy)
    })
}
