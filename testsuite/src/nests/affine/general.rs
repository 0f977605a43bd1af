//! Nests of no particular algorithm: imperfect and triangular ones, scratch arrays and recurrences.

use super::writer::{Bound, Loop, MATRICES, Writer, ZERO};

const COUNTERS: [&str; 4] = ["i", "j", "k", "l"];

pub fn nests(w: &mut Writer) {
    let count = w.pick(&[1, 1, 2]);
    for _ in 0..count {
        let depth = if count == 1 { w.pick(&[2, 2, 3, 3, 3, 4]) } else { 2 };
        level(w, depth, &mut 3, &[]);
    }
}

/// A loop with `depth - 1` more in it. `extras` counts down the statements and loops that make the nest imperfect.
fn level(w: &mut Writer, depth: usize, extras: &mut u32, scalars: &[String]) {
    let own = next_loop(w);
    w.nest(&[own], |w| {
        let mut scalars = scalars.to_vec();
        let accumulates = depth > 1 && w.chance(20);
        if accumulates {
            let (name, value) = (format!("sum_{}", own.counter), read(w));
            w.line(format!("Real {name} = {value};"));
            scalars.push(name);
        }
        if takes_extra(w, extras) {
            statement(w, &scalars);
        }
        if depth == 1 {
            return statement(w, &scalars);
        }
        w.maybe_conditional(8, |w| level(w, depth - 1, extras, &scalars));
        if takes_extra(w, extras) {
            if w.chance(50) { level(w, 1, extras, &scalars) } else { statement(w, &scalars) }
        }
        if accumulates {
            let target = target(w);
            w.line(format!("{target} = sum_{};", own.counter));
        }
    });
}

fn takes_extra(w: &mut Writer, extras: &mut u32) -> bool {
    let takes = *extras > 0 && w.chance(30);
    *extras -= u32::from(takes);
    takes
}

fn next_loop(w: &mut Writer) -> Loop {
    let (around, size, margin) = (w.around.clone(), w.pick(&["n", "m", "p"]), w.pick(&[0, 0, 1, 2]));
    let mut own = Loop::inside(COUNTERS[around.len()], size, margin);
    if !around.is_empty() && w.chance(30) {
        let bound = Bound(w.pick(&around).counter, w.rng.i32(0..=1));
        *if w.chance(50) { &mut own.from } else { &mut own.to } = bound;
    }
    w.maybe_reversed(own, 15)
}

fn statement(w: &mut Writer, scalars: &[String]) {
    w.maybe_conditional(12, |w| {
        let mut terms: Vec<String> = (0..w.rng.u8(1..=3)).map(|_| read(w)).collect();
        let scalar = scalars.last().cloned().or_else(|| w.chance(4).then(|| "total".into()));
        let target = match scalar {
            Some(scalar) if w.chance(70) => scalar,
            scalar => {
                terms.extend(scalar);
                target(w)
            }
        };
        let value = w.blend(&terms);
        let line = match w.rng.u8(..3) {
            0 => format!("{target} = {value};"),
            1 => format!("{target} += {value} / 8;"),
            _ => format!("{target} = {target} / 2 + {value};"),
        };
        w.line(line);
    });
}

fn target(w: &mut Writer) -> String {
    let arrays = if w.around.len() == 1 { ["u", "u", "u", "a", "b"] } else { ["a", "a", "b", "u", "e"] };
    let array = w.pick(&arrays);
    access(w, array)
}

fn read(w: &mut Writer) -> String {
    let (around, array) = (w.around.clone(), w.pick(&["a", "b", "c", "c", "d", "d", "u", "v", "f", ""]));
    if array.is_empty() { format!("(Real){} / 16", w.pick(&around).counter) } else { access(w, array) }
}

/// An element whose subscripts follow different counters, as far as there are enough.
fn access(w: &mut Writer, array: &str) -> String {
    let rank = if MATRICES.contains(&array) { 2 } else { 1 + 2 * usize::from(matches!(array, "e" | "f")) };
    let mut loops = w.around.clone();
    w.rng.shuffle(&mut loops);
    let subscript = |at: usize| match (loops.get(at), w.rng.u8(..20)) {
        (None, 0..10) => loops[0].counter.to_owned(),
        (None, _) | (_, 0) => w.rng.u8(..3).to_string(),
        (Some(own), 1) if !COUNTERS.contains(&own.to.0) => format!("{} - 1 - {}", own.to.0, own.counter),
        (Some(own), 2..5) if rank == 1 => format!("{} + {}", own.counter, loops[loops.len() - 1].counter),
        (Some(&own), 5..10) => w.near(own, 2).to_string(),
        (Some(own), _) => own.counter.to_owned(),
    };
    let subscripts: Vec<String> = (0..rank).map(subscript).collect();
    w.element(array, &subscripts)
}

/// Each iteration fills a scratch array and then uses it. The frame reads the outer one afterward.
pub fn scratch(w: &mut Writer) {
    let mut outer = vec![w.maybe_reversed(Loop::over("i", "n"), 15)];
    outer.extend(w.chance(35).then(|| Loop::over("l", "m")));
    let (columns, terms) = (Loop::over("j", "p"), Loop::over("k", w.pick(&["p", "m"])));
    let row = |w: &Writer, matrix, column| match outer.len() {
        1 => w.element(matrix, &["i", column]),
        _ => w.element(if matrix == "a" { "e" } else { "f" }, &["i", "l", column]),
    };
    w.nest(&outer, |w| {
        let name = w.pick(&["scratch", "scratch", "local", "u"]);
        // Only an array that outlives the iteration may be read where that has not written it.
        let filled = match w.rng.u8(..10) {
            _ if name == "local" => columns,
            0 => Loop::new("j", ZERO, Bound("i", 1)),
            1 => Loop::new("j", Bound("i", 0), columns.to),
            2 => Loop::inside("j", "p", 1),
            _ => columns,
        };
        if name == "local" {
            w.line("Real local[DIM];");
        }
        let (source, first) = (w.pick(&["a", "b"]), w.pick(&["0", "v[j]"]));
        let factor = if w.chance(75) { w.element("c", &["k", "j"]) } else { w.element("c", &["j", "k"]) };
        let update = format!("{name}[j] += {} * {factor};", row(w, source, "k"));
        w.nest(&[filled], |w| {
            w.maybe_conditional(if name == "local" { 0 } else { 10 }, |w| {
                w.line(format!("{name}[j] = {first};"))
            });
            w.nest(&[terms], |w| w.line(update));
        });
        let (used, result) = (w.maybe_reversed(columns, 15), w.pick(&["j", "j", "j", "p - 1 - j", "0"]));
        w.nest(&[used], |w| w.line(format!("{} = {name}[{result}];", row(w, "a", "j"))));
    });
    if w.chance(30) {
        w.line("total += scratch[0] + u[1];");
    }
}

/// Filters along rows or columns, whose state is in scalars.
pub fn recurrences(w: &mut Writer) {
    w.line("Real last = 0, older = 0;");
    for pass in 0..w.rng.usize(1..=2) {
        let (lines, along) = (Loop::over("i", "n"), w.maybe_reversed(Loop::over("j", "m"), 35));
        let at = if w.chance(70) { ["j", "i"] } else { ["i", "j"] };
        let written = MATRICES[pass + w.rng.usize(..2)];
        let (source, target) = (w.element(MATRICES[pass], &at), w.element(written, &at));
        w.nest(&[lines], |w| {
            if w.chance(90) {
                let first = w.pick(&["0", "v[i]"]);
                w.line(format!("last = {first}, older = 0;"));
            }
            w.nest(&[along], |w| {
                let terms = [source.clone(), "last".into(), "older".into()];
                let count = w.rng.usize(2..=3);
                let (value, kept) = (w.blend(&terms[..count]), w.pick(&["last", "last", &source]));
                w.line(format!("Real next = {value};"));
                w.line(format!("older = {kept};"));
                w.maybe_conditional(10, |w| w.line("last = next;"));
                w.maybe_conditional(10, |w| w.line(format!("{target} = next;")));
            });
            let ending = w.pick(&["", "", "", "u[i] = last;", "u[i] = older;", "total += last;"]);
            w.line(ending);
        });
    }
    if w.chance(15) {
        w.line("total += last - older;");
    }
}
