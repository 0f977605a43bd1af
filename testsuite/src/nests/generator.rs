//! Fills in `frame.c`, and holds what statements and expressions need to know of their surroundings.
//!
//! A nest is independent across its outermost loop but for its *hazards*, whose likelihood the seed picks.
//! Behaviour is defined whatever they do: counters and subscripts are bounded by construction, and
//! `expression` keeps arithmetic from overflowing.

use fastrand::Rng;

use super::Nest;

const FRAME: &str = include_str!("frame.c");

/// Bounds on the kernel's `n` and `m`. With them, every subscript stays within the frame's `REACH`.
const MAX_ROWS: i32 = 44;
const MAX_COLUMNS: i32 = 13;

/// How a value takes part in arithmetic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// An `int` of magnitude below 2^15.
    Small,
    Unsigned,
    Wide,
    Float,
    Double,
}

const ELEMENTS: [(&str, Class); 10] = [
    ("double", Class::Double),
    ("double", Class::Double),
    ("float", Class::Float),
    ("float", Class::Float),
    ("int", Class::Unsigned),
    ("unsigned", Class::Unsigned),
    ("long", Class::Wide),
    ("short", Class::Small),
    ("signed char", Class::Small),
    ("unsigned char", Class::Small),
];

/// An array that the nest can reach.
#[derive(Clone, Copy)]
pub struct Array {
    pub name: &'static str,
    pub field: &'static str,
    /// The class of the values that are stored; as loaded, an integer element may be signed and of any size.
    pub class: Class,
    /// Only a hazard writes an input, or reads another iteration's element of an output.
    pub is_output: bool,
    pub layout: Layout,
}

/// Which elements belong to iteration `i` of the outermost loop; `j` is the next counter.
#[derive(Clone, Copy)]
pub enum Layout {
    Affine {
        scale: i32,
        offset: i32,
    },
    Reversed,
    Strided,
    Rows,
    Columns,
    /// `grid[i][j]`
    Grid,
}

/// A loop's counter, which is never negative.
#[derive(Clone)]
pub struct Counter {
    /// In the counter's own type, which may be unsigned.
    pub natural: String,
    pub signed: String,
    /// The pointer that walks `a`, if that is how the loop counts.
    pub pointer: Option<&'static str>,
}

pub struct Generator {
    pub rng: Rng,
    hazard_percent: u32,
    pub arrays: Vec<Array>,
    /// Of the loops around the current line, outermost first.
    pub counters: Vec<Counter>,
    /// The variables in scope that are private to an iteration.
    pub locals: Vec<(String, Class)>,
    /// The variables that outlive the nest, with their declarations.
    pub results: Vec<(String, String)>,
    names: u32,
    indent: usize,
    lines: Vec<String>,
}

pub fn generate(seed: u64) -> Nest {
    let mut rng = Rng::with_seed(seed);
    let hazard_percent = [0, 0, 0, 4, 10, 30][rng.usize(..6)];
    let [first, second] = [(); 2].map(|()| ELEMENTS[rng.usize(..ELEMENTS.len())]);
    let arrays = arrays(&mut rng, first.1, second.1);
    let (counters, locals, results, lines) = Default::default();
    let mut generator =
        Generator { rng, hazard_percent, arrays, counters, locals, results, names: 0, indent: 1, lines };
    generator.counted_loop();

    let calls = generator.calls();
    let declarations = generator.results.iter().map(|(_, declaration)| format!("    {declaration}"));
    let uses = generator.results.iter().map(|(name, _)| format!("    MIX({name});"));
    let kernel: Vec<_> = declarations.chain(generator.lines.iter().cloned()).chain(uses).collect();
    let first_line =
        FRAME.lines().take_while(|&line| line != "@KERNEL@").count() + 1 + generator.results.len();
    let source = FRAME
        .replace("@TYPES@", &format!("typedef {} First; typedef {} Second;", first.0, second.0))
        .replace("@KERNEL@", &kernel.join("\n"))
        .replace("@CALLS@", &calls);
    Nest { source, lines: first_line..=first_line + generator.lines.len() - 1 }
}

fn arrays(rng: &mut Rng, first: Class, second: Class) -> Vec<Array> {
    let mut layout = || match rng.u32(..10) {
        0..3 => Layout::Affine { scale: 1, offset: 0 },
        3..5 => Layout::Affine { scale: [1, 2, 3, -1, -2][rng.usize(..5)], offset: rng.i32(-3..4) },
        5 => Layout::Reversed,
        6 => Layout::Strided,
        7 => Layout::Columns,
        _ => Layout::Rows,
    };
    let array = |name, field, class, is_output, layout| Array { name, field, class, is_output, layout };
    vec![
        array("a", "", first, true, layout()),
        array("b", "", first, false, layout()),
        array("c", "", second, false, layout()),
        array("d", "", second, true, layout()),
        array("cells", ".key", Class::Unsigned, false, layout()),
        array("cells", ".weight", Class::Float, true, layout()),
        array("cells", ".tag", Class::Small, true, layout()),
        array("grid", "", second, true, Layout::Grid),
    ]
}

impl Generator {
    /// The first call is harmless. Later ones may overlap arguments, or have an odd stride or no iterations.
    fn calls(&mut self) -> String {
        let (count, may_overlap) = (self.pick(&[1, 3, 4, 4]), self.percent(65));
        let call = |number| {
            let plain = number == 0;
            let [b, c] = [("pool_b", "pool_a"), ("pool_c", "pool_d")].map(|(apart, shared)| {
                if !plain && may_overlap && self.percent(50) {
                    format!("{shared} + {}", self.pick(&["zero", "0", "1", "2", "8", "(zero + 3)"]))
                } else {
                    apart.to_owned()
                }
            });
            let a = if !plain && may_overlap && self.percent(30) { "pool_a + 2" } else { "pool_a" };
            let n = if plain || self.percent(75) { self.rng.i32(9..=MAX_ROWS) } else { self.rng.i32(0..4) };
            let m = self.rng.i32(if plain { 4 } else { 0 }..=MAX_COLUMNS);
            let stride =
                if plain { self.pick(&[1, 2, MAX_COLUMNS]) } else { self.pick(&[-m, -2, -1, 0, 1, 3, m]) };
            let hidden = self.pick(&["zero + ", "zero + ", ""]);
            format!("    run({a}, {b}, {c}, pool_d, {hidden}{n}, {hidden}{m}, {hidden}{stride});")
        };
        (0..count).map(call).collect::<Vec<_>>().join("\n")
    }

    pub fn percent(&mut self, likelihood: u32) -> bool {
        self.rng.u32(..100) < likelihood
    }

    /// Whether to do something here that may tie iterations together.
    pub fn hazard(&mut self) -> bool {
        self.percent(self.hazard_percent)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.lines.push("    ".repeat(self.indent) + text.as_ref());
    }

    /// Writes `head { ... }`, with a scope of its own.
    pub fn block(&mut self, head: &str, body: impl FnOnce(&mut Self)) {
        self.line(format!("{head} {{"));
        let outer_locals = self.locals.len();
        self.indent += 1;
        body(self);
        self.indent -= 1;
        self.locals.truncate(outer_locals);
        self.line("}");
    }
}

impl Class {
    pub const ALL: [Class; 5] = [Class::Small, Class::Unsigned, Class::Wide, Class::Float, Class::Double];

    pub fn c_type(self) -> &'static str {
        match self {
            Class::Small => "int",
            Class::Unsigned => "unsigned",
            Class::Wide => "unsigned long",
            Class::Float => "float",
            Class::Double => "double",
        }
    }

    pub fn is_real(self) -> bool {
        matches!(self, Class::Float | Class::Double)
    }
}
