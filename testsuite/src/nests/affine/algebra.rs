//! Matrix products, and the updates of factorizations and shortest paths.

use super::writer::{Bound, Loop, Writer, ZERO};

pub fn products(w: &mut Writer) {
    let batch = [Loop::over("t", "steps")];
    let is_repeated = w.chance(12);
    w.nest(&batch[..usize::from(is_repeated)], |w| {
        let factors =
            w.pick(&[["a", "b"], ["a", "b"], ["a", "b"], ["a", "a"], ["a", "c"], ["c", "b"], ["c", "c"]]);
        product(w, "c", factors);
        if w.chance(20) {
            product(w, "d", ["c", "a"]);
        }
    });
}

fn product(w: &mut Writer, target: &str, [left, right]: [&str; 2]) {
    let mut loops = [Loop::over("i", "n"), Loop::over("j", "m"), Loop::over("k", "p")];
    if w.chance(60) {
        w.rng.shuffle(&mut loops);
    }
    for at in 0..3 {
        if at > 0 && w.chance(if [left, right].contains(&target) { 60 } else { 20 }) {
            let bound = Bound(w.pick(&loops[..at]).counter, w.rng.i32(0..=1));
            *if w.chance(50) { &mut loops[at].from } else { &mut loops[at].to } = bound;
        } else if w.chance(10) {
            loops[at].from = Bound("", 1);
        }
        loops[at] = w.maybe_reversed(loops[at], 6);
    }
    let [c, a, b] =
        [(target, ["i", "j"]), (left, ["i", "k"]), (right, ["k", "j"])].map(|(name, [row, column])| {
            let at = if w.chance(25) { [column, row] } else { [row, column] };
            w.element(name, &at)
        });
    let scale = w.pick(&["alpha", "alpha", "0.3f", "v[0]"]);
    let term = match w.rng.u8(..9) {
        0 => format!("{scale} * {a} * {b}"),
        1 => format!("{a} * ({b} * {scale})"),
        2 => format!("{scale} * ({a} * {b})"),
        3 => format!("{b} * {a}"),
        _ => format!("{a} * {b}"),
    };
    let update = |w: &mut Writer, sum: &str| match w.rng.u8(..6) {
        0 | 1 => w.line(format!("{sum} -= {term};")),
        2 => w.line(format!("{sum} = {term} + {sum};")),
        _ => w.line(format!("{sum} += {term};")),
    };
    let start = format!("{c} {};", w.pick(&["= 0", "*= alpha"]));
    match (loops.map(|own| own.counter), w.rng.u8(..3)) {
        ([_, _, "k"], 0) => w.nest(&loops[..2], |w| {
            let (first, store) = (w.pick(&["0", &c]), w.pick(&["=", "=", "+=", "= alpha *"]));
            w.line(format!("Real sum = {first};"));
            w.nest(&loops[2..], |w| update(w, "sum"));
            w.line(format!("{c} {store} sum;"));
        }),
        ([_, _, "k"], 1) => w.nest(&loops[..2], |w| {
            w.line(start);
            w.nest(&loops[2..], |w| update(w, &c));
        }),
        (["i", "k", "j"], 0 | 1) => w.nest(&loops[..1], |w| {
            w.nest(&[Loop::over("j", "m")], |w| w.line(start));
            w.nest(&loops[1..], |w| update(w, &c));
        }),
        _ => w.nest(&loops, |w| w.maybe_conditional(10, |w| update(w, &c))),
    }
}

pub fn elimination(w: &mut Writer) {
    let [ij, ik, kj, jk, ii, jj, kk] =
        [["i", "j"], ["i", "k"], ["k", "j"], ["j", "k"], ["i", "i"], ["j", "j"], ["k", "k"]]
            .map(|at| w.element("a", &at));
    let all = |counter| Loop::over(counter, "n");
    let below = |counter, bound| Loop::new(counter, ZERO, Bound(bound, 0));
    let from = |counter, bound, offset| Loop::new(counter, Bound(bound, offset), Bound("n", 0));
    // Large pivots keep the values finite.
    w.nest(&[all("i")], |w| w.line(format!("{ii} += 9;")));
    match w.rng.u8(..6) {
        // LU, a pivot at a time.
        0 => w.nest(&[all("k")], |w| {
            let mut rest = [from("i", "k", 1), from("j", "k", w.rng.i32(0..=1))];
            w.nest(&rest[..1], |w| w.line(format!("{ik} /= {kk};")));
            w.rng.shuffle(&mut rest);
            w.nest(&rest, |w| w.line(format!("{ij} -= {ik} * {kj};")));
        }),
        // LU or Cholesky, a row at a time.
        way @ (1 | 2) => w.nest(&[all("i")], |w| {
            w.nest(&[below("j", "i")], |w| {
                w.nest(&[below("k", "j")], |w| {
                    w.line(format!("{ij} -= {ik} * {};", if way == 1 { &kj } else { &jk }))
                });
                w.line(format!("{ij} /= {jj};"));
            });
            if way == 1 {
                w.nest(&[from("j", "i", 0), below("k", "i")], |w| w.line(format!("{ij} -= {ik} * {kj};")));
            } else {
                w.nest(&[below("k", "i")], |w| w.line(format!("{ii} -= {ik} * {ik};")));
                w.line(format!("{ii} = sqrt({ii});"));
            }
        }),
        // Substitution, forward or backward, for many right sides.
        3 => {
            let (x, known, is_reversed) =
                (w.element("b", &["i", "j"]), w.element("b", &["k", "j"]), w.chance(50));
            let mut outer = [Loop { is_reversed, ..all("i") }, Loop::over("j", "m")];
            w.rng.shuffle(&mut outer);
            w.nest(&outer, |w| {
                let solved = if is_reversed { from("k", "i", 1) } else { below("k", "i") };
                w.nest(&[solved], |w| w.line(format!("{x} -= {ik} * {known};")));
                w.line(format!("{x} /= {ii};"));
            });
        }
        // Floyd and Warshall's order. The values change in the pivot's own row and column too.
        _ => {
            let mut loops = ["k", "i", "j"].map(|counter| w.maybe_reversed(all(counter), 8));
            let fixed = usize::from(w.chance(85));
            w.rng.shuffle(&mut loops[fixed..]);
            let path = format!("({ik} + {kj}) * {}", w.weight(2));
            let line = match w.rng.u8(..3) {
                0 => format!("if ({path} < {ij}) {ij} = {path};"),
                1 => format!("{ij} = {ij} < {path} ? {ij} : {path};"),
                _ => format!("{ij} = {ij} / 4 + {path};"),
            };
            w.nest(&loops, |w| w.line(line));
        }
    }
}
