//! Expressions and subscripts. They have no side effects, and are defined for any contents of memory.

use super::generator::{Array, Class, Counter, Generator, Layout};

/// Each class is closed under its forms; `X` and `Y` stand for operands.
const SMALL_FORMS: [&str; 8] = [
    "((X + Y) / 2)",
    "((X - Y) / 3)",
    "(X * Y % 1009)",
    "(X * Y >> 16)",
    "(X / (Y | 1) / 2)",
    "(X % 7)",
    "(X < Y ? X : Y)",
    "(X & Y & 255)",
];
const UNSIGNED_FORMS: [&str; 9] = [
    "(X + Y)",
    "(X - Y)",
    "(X * Y)",
    "(X ^ Y)",
    "(X >> 3 | Y)",
    "(X << (Y & 15))",
    "(X / (Y | 1))",
    "(X % 37)",
    "(X > Y ? X : Y)",
];
const REAL_FORMS: [&str; 7] =
    ["(X + Y)", "(X - Y)", "(X * 0.75f + Y)", "(X * Y / 64)", "(X / (Y * Y + 1))", "(X < Y ? X : Y)", "(-X)"];
const FLOAT_CALLS: [&str; 2] = ["fabsf(X)", "sqrtf(X * X + 1)"];
const DOUBLE_CALLS: [&str; 3] = ["fabs(X)", "sqrt(fabs(X))", "floor(X)"];

impl Generator {
    /// An expression of the class's type, with at most `depth` levels of operators.
    pub fn expression(&mut self, class: Class, depth: u32) -> String {
        if depth == 0 || self.percent(20) {
            return self.leaf(class);
        }
        if self.percent(8) {
            let (yes, no) = (self.expression(class, depth - 1), self.expression(class, depth - 1));
            return format!("({} ? {yes} : {no})", self.condition());
        }
        let form = match class {
            Class::Small => self.pick(&SMALL_FORMS),
            Class::Unsigned | Class::Wide => self.pick(&UNSIGNED_FORMS),
            Class::Float if self.percent(10) => self.pick(&FLOAT_CALLS),
            Class::Double if self.percent(10) => self.pick(&DOUBLE_CALLS),
            Class::Float | Class::Double => self.pick(&REAL_FORMS),
        };
        form.replace('X', &self.expression(class, depth - 1)).replace('Y', &self.expression(class, depth - 1))
    }

    pub fn condition(&mut self) -> String {
        let class = self.pick(&Class::ALL);
        let (left, relation) = (self.leaf(class), self.pick(&["<", "<=", ">", ">="]));
        match self.rng.u32(..6) {
            0 => format!("{} % 3 != 1", self.counter().natural),
            1 => format!("({left} {relation} 9 {} {} > 2)", self.pick(&["&&", "||"]), self.leaf(class)),
            2 => format!("({} & 1)", self.leaf(Class::Unsigned)),
            _ => format!("{left} {relation} {}", self.leaf(class)),
        }
    }

    fn leaf(&mut self, class: Class) -> String {
        match self.rng.u32(..10) {
            0 => format!("({}){}", class.c_type(), self.rng.i32(1..40)),
            1 => convert(&self.counter().signed, Class::Small, class),
            2..5 if !self.locals.is_empty() => {
                let (name, from) = self.pick(&self.locals.clone());
                convert(&name, from, class)
            }
            _ => {
                let array =
                    self.array(|array| array.class == class || array.name == "b" || array.name == "c");
                let own = if array.is_output { !self.hazard() } else { self.percent(40) };
                let element = if own { self.own_element(array) } else { self.any_element(array) };
                // The cast makes a signed element unsigned; narrow ones are promoted to `int` anyway.
                let is_unsigned = matches!(array.class, Class::Unsigned | Class::Wide);
                let value =
                    if is_unsigned { format!("({}){element}", array.class.c_type()) } else { element };
                convert(&value, array.class, class)
            }
        }
    }

    /// An element to assign to, and the class of what it takes.
    pub fn destination(&mut self) -> (String, Class) {
        let anywhere = self.hazard();
        let array = self.array(|array| anywhere || array.is_output);
        (if self.hazard() { self.any_element(array) } else { self.own_element(array) }, array.class)
    }

    fn array(&mut self, fits: impl Fn(&Array) -> bool) -> Array {
        let choices: Vec<_> = self.arrays.iter().copied().filter(fits).collect();
        self.pick(&choices)
    }

    pub fn counter(&mut self) -> Counter {
        self.pick(&self.counters.clone())
    }

    /// An element that, given fit arguments, no other iteration of the outermost loop has as its own.
    fn own_element(&self, array: Array) -> String {
        let (i, j) = (&self.counters[0], self.counters.get(1));
        let natural_j = j.map_or("0", |j| &j.natural);
        let subscript = match array.layout {
            Layout::Affine { scale: 1, offset }
                if array.name == "a"
                    && let Some(pointer) = i.pointer =>
            {
                return format!("{pointer}[{offset}]");
            }
            Layout::Affine { scale, offset } => affine(i, scale, offset),
            Layout::Reversed => format!("n - 1 - {}", i.signed),
            Layout::Strided => format!("{} * stride", i.signed),
            Layout::Rows if j.is_none() => format!("{} * m", i.natural),
            Layout::Rows => format!("{} * m + {natural_j}", i.natural),
            Layout::Columns => format!("{natural_j} * n + {}", i.natural),
            Layout::Grid => format!("{}][{natural_j}", i.natural),
        };
        format!("{}[{subscript}]{}", array.name, array.field)
    }

    fn any_element(&mut self, array: Array) -> String {
        let (any, innermost) = (self.counter(), self.counters[self.counters.len() - 1].clone());
        let (i, offset) = (self.counters[0].signed.clone(), self.rng.i32(-3..4));
        let j = self.counters.get(1).map_or("2".into(), |j| j.signed.clone());
        let subscript = match self.rng.u32(..11) {
            _ if array.name == "grid" => {
                format!("{} + {}][{j} + {}", any.natural, offset.abs(), self.rng.u32(..2))
            }
            0..3 => affine(&innermost, 1, offset),
            3 => affine(&any, self.pick(&[2, 3, -1, -2]), offset),
            4 => format!("({i} + {}) * m + {j} + {offset}", self.rng.i32(-1..2)),
            5 => format!("{j} * n + {i} + {offset}"),
            6 => format!("{} * stride + {offset}", any.signed),
            7 => format!("map[{}]", affine(&any, 1, offset)),
            8 => format!("{} {}", any.natural, self.pick(&["/ 2", "% 5", "& 7", "^ 1"])),
            9 => format!("{i} {} {j}", self.pick(&["+", "-"])),
            _ => self.pick(&["0", "5", "n", "n - 1", "n / 2", "-1"]).into(),
        };
        format!("{}[{subscript}]{}", array.name, array.field)
    }
}

/// Only what cannot be negative is computed in the counter's own type.
fn affine(counter: &Counter, scale: i32, offset: i32) -> String {
    let name = if scale > 0 && offset >= 0 { &counter.natural } else { &counter.signed };
    let scaled = if scale == 1 { name.clone() } else { format!("{scale} * {name}") };
    match offset {
        0 => scaled,
        1.. => format!("{scaled} + {offset}"),
        _ => format!("{scaled} - {}", -offset),
    }
}

fn convert(value: &str, from: Class, to: Class) -> String {
    match (from, to) {
        (Class::Small, Class::Small) => format!("(int){value}"),
        _ if from == to => value.to_owned(),
        (Class::Unsigned | Class::Wide, Class::Small) => format!("(int)({value} & 4095)"),
        _ if from.is_real() && !to.is_real() => {
            format!("({})({value} > -9999 && {value} < 9999 ? (int){value} : 1)", to.c_type())
        }
        _ => format!("({}){value}", to.c_type()),
    }
}
