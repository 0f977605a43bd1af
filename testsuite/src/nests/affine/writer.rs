//! Spells the loops, elements and values of a kernel, in the style that the seed picks.
//!
//! The kernel has matrices `a` to `d`, vectors `u` and `v`, cubes `e` and `f`, and the sizes `n`, `m`, `p` and `steps`.
//! No counter, bound or subscript is ever negative, so each means the same in a signed and an unsigned type.

use fastrand::Rng;

pub const MATRICES: [&str; 4] = ["a", "b", "c", "d"];
const COUNTERS: [&str; 6] = ["t", "i", "j", "k", "l", "q"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// With this stride.
    Flat(&'static str),
    /// Flat, and all in one block.
    Carved(&'static str),
    Variable,
    Static,
    Rows,
}

/// A size or a counter, or else nothing, plus a constant.
#[derive(Clone, Copy)]
pub struct Bound(pub &'static str, pub i32);

pub const ZERO: Bound = Bound("", 0);

/// A loop from `from` up to just before `to`, or through the same values backward.
#[derive(Clone, Copy)]
pub struct Loop {
    pub counter: &'static str,
    pub from: Bound,
    pub to: Bound,
    pub is_reversed: bool,
}

pub struct Writer {
    pub rng: Rng,
    pub layout: Layout,
    /// Set by what would be undefined on arrays that overlap.
    pub needs_distinct_arrays: bool,
    /// The loops around the next line.
    pub around: Vec<Loop>,
    real: &'static str,
    index: &'static str,
    size: &'static str,
    declares_counters_first: bool,
    lines: Vec<String>,
    depth: usize,
}

impl std::fmt::Display for Bound {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Bound("", offset) => write!(f, "{offset}"),
            Bound(name, 0) => write!(f, "{name}"),
            Bound(name, offset @ 1..) => write!(f, "{name} + {offset}"),
            Bound(name, offset) => write!(f, "{name} - {}", -offset),
        }
    }
}

impl Loop {
    pub fn new(counter: &'static str, from: Bound, to: Bound) -> Loop {
        Loop { counter, from, to, is_reversed: false }
    }

    pub fn over(counter: &'static str, size: &'static str) -> Loop {
        Loop::inside(counter, size, 0)
    }

    pub fn inside(counter: &'static str, size: &'static str, margin: i32) -> Loop {
        Loop::new(counter, Bound("", margin), Bound(size, -margin))
    }
}

impl Writer {
    pub fn new(mut rng: Rng) -> Writer {
        use Layout::*;
        let layouts = [
            Flat("stride"),
            Flat("stride"),
            Flat("m"),
            Carved("m"),
            Carved("stride"),
            Variable,
            Static,
            Static,
            Rows,
        ];
        let index = ["int", "int", "int", "long", "size_t", "unsigned"][rng.usize(..6)];
        Writer {
            layout: layouts[rng.usize(..layouts.len())],
            needs_distinct_arrays: false,
            around: Vec::new(),
            real: if rng.bool() { "double" } else { "float" },
            index,
            size: if rng.u8(..4) == 0 { "int" } else { index },
            declares_counters_first: rng.u8(..4) == 0,
            lines: Vec::new(),
            depth: 1,
            rng,
        }
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    pub fn types(&self) -> String {
        format!("typedef {} Real;\ntypedef {} Size;", self.real, self.size)
    }

    /// The lines of the kernel. Its scalar `total` is read after the nests.
    pub fn finish(mut self) -> Vec<String> {
        let declare = |(at, name): (usize, &str)| match self.layout {
            Layout::Carved(stride) if at > 0 => {
                format!("Real *{name} = {} + n * {stride};", MATRICES[at - 1])
            }
            Layout::Flat(_) | Layout::Carved(_) => format!("Real *{name} = p{name};"),
            Layout::Variable => format!("Real (*{name})[width] = (void *)p{name};"),
            Layout::Static => format!("Real (*{name})[DIM] = grid_{name};"),
            Layout::Rows => format!("Real **{name} = rows_{name};"),
        };
        let mut head: Vec<String> = MATRICES.into_iter().enumerate().map(declare).collect();
        head.push(match self.flat_stride() {
            Some(_) => "Real *e = cube_e, *f = cube_f;".into(),
            None => "Real (*e)[DIM][DIM] = (void *)cube_e, (*f)[DIM][DIM] = (void *)cube_f;".into(),
        });
        head.push("Real total = alpha;".into());
        self.line("mix(total);");
        if self.declares_counters_first {
            head.push(format!("{} {} = 0;", self.index, COUNTERS.join(" = 0, ")));
            if self.chance(25) {
                self.line("mix(i), mix(j);");
            }
        }
        head.iter().map(|line| format!("    {line}")).chain(self.lines).collect()
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.lines.push("    ".repeat(self.depth) + text.as_ref());
    }

    pub fn block(&mut self, head: &str, body: impl FnOnce(&mut Writer)) {
        self.line(format!("{head} {{"));
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.line("}");
    }

    pub fn nest(&mut self, loops: &[Loop], body: impl FnOnce(&mut Writer)) {
        let Some((&first, rest)) = loops.split_first() else { return body(self) };
        let head = self.head(first);
        self.around.push(first);
        self.block(&head, |writer| writer.nest(rest, body));
        self.around.pop();
    }

    fn head(&mut self, Loop { counter, from, to, is_reversed }: Loop) -> String {
        let declared =
            if self.declares_counters_first { counter.into() } else { format!("{} {counter}", self.index) };
        let (is_signed, last) = (matches!(self.index, "int" | "long"), Bound(to.0, to.1 - 1));
        let (start, test) = match (is_reversed, is_signed) {
            (true, true) => return format!("for ({declared} = {last}; {counter} >= {from}; {counter}--)"),
            (true, false) if to.1 >= 0 => return format!("for ({declared} = {to}; {counter}-- > {from};)"),
            (_, false) if to.1 < 0 => (from, format!("{} < {}", Bound(counter, -to.1), to.0)),
            _ if (is_signed || to.1 > 0) && self.chance(25) => (from, format!("{counter} <= {last}")),
            _ => (from, format!("{counter} < {to}")),
        };
        format!("for ({declared} = {start}; {test}; {counter}++)")
    }

    pub fn maybe_reversed(&mut self, given: Loop, percent: u8) -> Loop {
        Loop { is_reversed: self.chance(percent), ..given }
    }

    pub fn flat_stride(&self) -> Option<&'static str> {
        match self.layout {
            Layout::Flat(stride) | Layout::Carved(stride) => Some(stride),
            _ => None,
        }
    }

    pub fn element(&self, array: &str, subscripts: &[impl ToString]) -> String {
        match (&subscripts.iter().map(ToString::to_string).collect::<Vec<_>>()[..], self.flat_stride()) {
            ([row, column], Some(stride)) => format!("{array}[({row}) * {stride} + {column}]"),
            ([plane, row, column], Some(_)) => format!("{array}[(({plane}) * m + {row}) * p + {column}]"),
            (subscripts, _) => format!("{array}[{}]", subscripts.join("][")),
        }
    }

    /// The counter of a loop, moved by up to `reach` but not below zero.
    pub fn near(&mut self, of: Loop, reach: i32) -> Bound {
        Bound(of.counter, self.rng.i32(-reach.min(of.from.1)..=reach))
    }

    /// A factor that keeps a sum of so many terms from growing.
    pub fn weight(&mut self, terms: usize) -> String {
        let suffix = if self.real == "float" && self.chance(95) { "f" } else { "" };
        format!("{:.3}{suffix}", f64::from(self.rng.u8(60..100)) / 100.0 / terms as f64)
    }

    /// A value that depends on each of the terms, and on their order.
    pub fn blend(&mut self, terms: &[String]) -> String {
        let mut sum = terms[0].clone();
        for term in &terms[1..] {
            sum = format!("{sum} {} {term}", self.pick(&["+", "+", "+", "-", "*"]));
        }
        let (value, suffix) =
            (format!("({sum}) * {}", self.weight(terms.len())), if self.real == "float" { "f" } else { "" });
        match self.rng.u8(..40) {
            0 | 1 => format!("tame(sqrt{suffix}({value} + 0.5f))"),
            2 => format!("tame(exp{suffix}({value} * 1000))"),
            3 => format!("fabs{suffix}({value})"),
            _ => value,
        }
    }

    /// A test of the counters.
    pub fn condition(&mut self) -> String {
        let around = self.around.clone();
        let [x, y] = [(); 2].map(|()| self.pick(&around).counter);
        let (relation, constant) = (self.pick(&["<", "<=", ">", ">=", "==", "!="]), self.rng.i32(0..4));
        match self.rng.u8(..8) {
            0 => format!("{x} % 2 == {}", constant % 2),
            1 => format!("{x} + {y} {relation} {}", self.pick(&["n", "m"])),
            2 => format!("{x} > {constant} && {y} + 1 < m"),
            3 => format!("{x} == 0 || {y} + 1 == n"),
            _ if x == y => format!("{x} {relation} {constant}"),
            _ => format!("{} {relation} {y}", Bound(x, constant / 2)),
        }
    }

    /// Sometimes puts the body under a test of the counters.
    pub fn maybe_conditional(&mut self, percent: u8, body: impl FnOnce(&mut Writer)) {
        if self.around.is_empty() || !self.chance(percent) {
            return body(self);
        }
        let head = format!("if ({})", self.condition());
        self.block(&head, body);
    }
}
