//! Stencils under a time loop, and pipelines of filters.

use super::writer::{Bound, Layout, Loop, MATRICES, Writer};

/// The loops over the inside of a grid, and the arrays that have so many dimensions.
struct Grid {
    loops: Vec<Loop>,
    arrays: &'static [&'static str],
    reach: i32,
}

impl Grid {
    fn new(w: &mut Writer, rank: usize) -> Grid {
        let reach = w.pick(&[1, 1, 1, 2]);
        let axes = [("i", "n"), ("j", "m"), ("k", "p")].into_iter().take(rank);
        let loops =
            axes.map(|(counter, size)| w.maybe_reversed(Loop::inside(counter, size, reach), 8)).collect();
        Grid { loops, arrays: [&["u", "v"][..], &MATRICES, &["e", "f"]][rank - 1], reach }
    }

    fn of_any_rank(w: &mut Writer) -> Grid {
        let rank = w.pick(&[1, 1, 2, 2, 2, 2, 2, 3]);
        Grid::new(w, rank)
    }

    /// Sets each point of `target` from points near it in the sources.
    fn sweep(&self, w: &mut Writer, target: &str, sources: &[&str], reach: i32) {
        let mut order = self.loops.clone();
        if w.chance(15) {
            w.rng.shuffle(&mut order);
        }
        w.nest(&order, |w| {
            let count = if reach == 0 { sources.len() } else { w.rng.usize(2..=4) };
            let term = |at: usize| {
                let point: Vec<Bound> = self.loops.iter().map(|&axis| w.near(axis, reach)).collect();
                w.element(sources[at % sources.len()], &point)
            };
            let terms: Vec<String> = (0..count).map(term).collect();
            let centre: Vec<&str> = self.loops.iter().map(|axis| axis.counter).collect();
            let (target, value) = (w.element(target, &centre), w.blend(&terms));
            w.maybe_conditional(8, |w| w.line(format!("{target} = {value};")));
        });
    }

    /// Sometimes sets an edge to something that depends on the time.
    fn boundary(&self, w: &mut Writer, array: &str) {
        if w.chance(20) {
            let point: Vec<&str> =
                ["0"].into_iter().chain(self.loops[1..].iter().map(|axis| axis.counter)).collect();
            w.nest(&self.loops[1..], |w| w.line(format!("{} = scratch[t];", w.element(array, &point))));
        }
    }

    fn copy(&self, w: &mut Writer, to: &str, from: &str) {
        let function = w.pick(&["memcpy", "memcpy", "memmove"]);
        w.needs_distinct_arrays |= function == "memcpy";
        let count = match (self.loops.len(), w.layout) {
            (1, _) => "n".into(),
            (3, _) => "n * m * p".into(),
            (_, Layout::Flat(stride) | Layout::Carved(stride)) => format!("n * {stride}"),
            (_, Layout::Static) => "n * DIM".into(),
            (_, Layout::Variable | Layout::Rows) => {
                let line = format!("{function}({to}[i], {from}[i], m * sizeof(Real));");
                return w.nest(&[Loop::over("i", "n")], |w| w.line(line));
            }
        };
        w.line(format!("{function}({to}, {from}, sizeof(Real) * {count});"));
    }
}

fn time(w: &mut Writer) -> Loop {
    let from = Bound("", w.pick(&[0, 0, 1]));
    w.maybe_reversed(Loop::new("t", from, Bound("steps", 0)), 10)
}

pub fn in_place(w: &mut Writer) {
    let grid = Grid::of_any_rank(w);
    let steps = [time(w)];
    let has_time = grid.loops.len() == 1 || w.chance(80);
    w.nest(&steps[..usize::from(has_time)], |w| {
        if has_time {
            grid.boundary(w, grid.arrays[0]);
        }
        for sweep in 0..w.pick(&[1, 1, 1, 2]) {
            let count = w.rng.usize(1..=2);
            grid.sweep(w, grid.arrays[sweep], &grid.arrays[..count], grid.reach);
        }
    });
}

pub fn buffered(w: &mut Writer) {
    let (grid, steps) = (Grid::of_any_rank(w), time(w));
    let (old, new, way) = (grid.arrays[0], grid.arrays[1], w.rng.u8(..7));
    let rotates = way == 0 && grid.arrays.len() > 2;
    w.nest(&[steps], |w| {
        grid.boundary(w, old);
        grid.sweep(w, new, &[old, if rotates { "c" } else { old }], grid.reach);
        match way {
            _ if rotates => w.line("void *held = c; c = a, a = b, b = held;"),
            0..=2 => w.line(format!("void *held = {old}; {old} = {new}, {new} = held;")),
            3 => grid.copy(w, old, new),
            4 => grid.sweep(w, old, &[new], 0),
            _ => grid.sweep(w, old, &[new], grid.reach),
        }
    });
    // Which buffer is which has to come out right too.
    w.line(format!("total += {};", w.element(old, &vec!["1"; grid.loops.len()])));
}

pub fn pipeline(w: &mut Writer) {
    if w.chance(50) {
        w.layout = w.pick(&[Layout::Flat("m"), Layout::Flat("m"), Layout::Carved("m")]);
    }
    for stage in 0..w.rng.usize(2..=4) {
        let (source, target) = (MATRICES[stage], MATRICES[(stage + w.pick(&[1, 1, 1, 1, 0, 3])) % 4]);
        let sources = [source, w.pick(&MATRICES[..=stage])];
        match w.flat_stride().filter(|_| w.chance(40)) {
            Some(stride) => {
                let value = w.blend(&sources.map(|source| format!("{source}[q]")));
                let all = Loop::over("q", if stride == "m" { "n * m" } else { "n * stride" });
                w.nest(&[all], |w| w.line(format!("{target}[q] = {value};")));
            }
            None => {
                let grid = Grid::new(w, 2);
                let reach = w.pick(&[0, grid.reach, grid.reach]);
                grid.sweep(w, target, &sources, reach);
            }
        }
    }
}
