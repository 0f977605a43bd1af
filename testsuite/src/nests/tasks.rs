//! Recursions over arrays and numbers, and loops in a row. Now and then a bound is off by one, so that calls overlap.

use fastrand::Rng;

use super::Nest;

const HEAD: &str = "#include <stdio.h>
#include <string.h>
#define ROOM 1400
static unsigned first[ROOM], second[ROOM], third[ROOM], total;
static void swap(unsigned *x, unsigned *y) { unsigned t = *x; *x = *y; *y = t; }
";

const TAIL: &str = "int main(void) {
    unsigned state = 1, hash;
    for (int i = 0; i < ROOM; i++) {
        first[i] = (state = state * 69069 + 1) >> 22;
        second[i] = state >> 9, third[i] = state >> 27;
    }
    /* These stop a scan that has run out of its range. */
    first[2] = 0, first[ROOM - 2] = -1;
    hash = run();
    for (int i = 0; i < ROOM; i++) hash = hash * 31 + first[i] + 3 * second[i] + 7 * third[i];
    printf(\"%u %u\\n\", hash, total);
}
";

pub fn generate(seed: u64) -> Nest {
    let mut writer = Writer(Rng::with_seed(seed));
    let code = match writer.0.u8(..8) {
        0 => writer.search(),
        1 => writer.row_of_loops(),
        _ => writer.divide(),
    };
    let first = HEAD.lines().count() + 1;
    Nest { lines: first..=first + code.lines().count() - 1, source: format!("{HEAD}{code}{TAIL}") }
}

struct Writer(Rng);

impl Writer {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.0.usize(..choices.len())]
    }

    /// Mostly nothing.
    fn slip(&mut self) -> &'static str {
        if self.0.u8(..14) == 0 { self.pick(&[" + 1", " - 1"]) } else { "" }
    }

    /// A recursion over `a[lo..hi)` and `b[lo..hi)`, whose parameters come in one of four styles.
    fn divide(&mut self) -> String {
        let (ty, style) = (self.pick(&["int", "long", "unsigned", "size_t"]), self.0.u8(..4));
        let (params, range) = match style {
            0 => (format!("{ty} lo, {ty} hi"), String::new()),
            1 => (format!("{ty} lo, {ty} last"), format!("{ty} hi = last + 1;")),
            2 => (format!("{ty} lo, {ty} n"), format!("{ty} hi = lo + n;")),
            _ => (format!("{ty} hi"), format!("{ty} lo = 0;")),
        };
        let call = |a: &str, b: &str, lo: &str, hi: &str| match style {
            0 => format!("f({a}, {b}, {lo}, {hi})"),
            1 => format!("f({a}, {b}, {lo}, {hi} - 1)"),
            2 => format!("f({a}, {b}, {lo}, {hi} - ({lo}))"),
            _ => format!("f({a} + ({lo}), {b} + ({lo}), {hi} - ({lo}))"),
        };
        let (leaf, small) = (self.work(ty), self.0.u8(5..12));
        let (split, gap) = self.split(ty);
        let (x, y) = if self.0.u8(..6) == 0 { ("b", "a") } else { ("a", "b") };
        // An overlap of the halves must still leave each smaller than the whole.
        let overlap = if gap.is_empty() && !split.contains("pivot") { self.slip() } else { "" };
        let mut calls = [call(x, y, "lo", &format!("mid{overlap}")), call(x, y, &format!("mid{gap}"), "hi")];
        self.0.shuffle(&mut calls);
        let [one, other] = calls;
        let (between, condition) = (
            self.pick(&["", "", "", "", "", "", "", "total += lo;", "total += 2;", "b[mid]++;"]),
            self.pick(&["", "", "", "", "", "if (hi % 5) ", "if (lo % 3) ", "if (r % 5) "]),
        );
        let after = if self.0.bool() { self.work(ty) } else { String::new() };
        let root = call(
            "first + 9",
            self.pick(&["second + 9", "second + 9", "first + 700", "first + 60"]),
            "3",
            &self.0.u32(200..600).to_string(),
        );
        format!(
            "static unsigned f(unsigned *a, unsigned *b, {params}) {{
    unsigned r = 1;
    {range}
    if (hi - lo < {small}) {{
        {leaf}
        return r;
    }}
    {split}
    r = {one};
    {between}
    {condition}r = r * 3 + {other};
    {after}
    return r;
}}
static unsigned run(void) {{ return {root}; }}
"
        )
    }

    /// Sets `mid`, and gives what the upper part skips.
    fn split(&mut self, ty: &str) -> (String, &'static str) {
        match self.0.u8(..5) {
            0 => (format!("{ty} mid = (lo + hi) / 2;"), ""),
            1 => (format!("{ty} mid = lo + (hi - lo) / 3 + 1;"), ""),
            2 => (format!("{ty} mid = lo + ((hi - lo) >> 1);"), " + 1"),
            3 => (
                format!(
                    "{ty} mid = lo; unsigned pivot = a[hi - 1];
    for ({ty} k = lo; k < hi - 1; k++) if (a[k] < pivot) swap(a + mid++, a + k{});
    swap(a + mid, a + hi - 1);",
                    self.slip()
                ),
                " + 1",
            ),
            _ => (
                format!(
                    "{ty} mid = lo, j = hi - 1; unsigned pivot = a[lo + (hi - lo) / 2];
    for (;; mid++, j--) {{
        while (a[mid] < pivot) mid++;
        while (pivot < a[j]) j--;
        if (mid >= j) break;
        swap(a + mid, a + j);
    }}"
                ),
                "",
            ),
        }
    }

    /// Code that is meant to stay within `lo..hi`. Its subscripts are `long`, so that a slip cannot wrap.
    fn work(&mut self, ty: &str) -> String {
        let (s, t) = (self.slip(), self.slip());
        let at = |index: &str, slip: &str| {
            if slip.is_empty() { index.to_owned() } else { format!("(long)({index}){slip}") }
        };
        match self.0.u8(..7) {
            0 => format!("for ({ty} i = lo; i < hi; i++) a[{}] = a[i] * 5 + b[{}];", at("i", s), at("i", t)),
            1 => format!("for ({ty} i = hi; i > lo; i--) r = r * 3 + a[{}], b[i - 1] ^= r;", at("i - 1", s)),
            2 => format!(
                "for ({ty} i = lo + 1; i < hi; i++) {{ unsigned key = a[i]; long j = i; for (; j > (long)lo{s} && a[j - 1] > key; j--) a[j] = a[j - 1]; a[j] = key; }}"
            ),
            3 => format!(
                "{{ {ty} half = lo + (hi - lo) / 2, i = lo, j = half, k = lo;
    while (i < half && j < hi{s}) b[k++] = a[j] < a[i] ? a[j++] : a[i++];
    while (i < half) b[k++] = a[i++];
    memmove(a + lo{t}, b + lo, (k - lo) * sizeof *a); }}"
            )
            .replace("j < hi - 1", "j + 1 < hi"),
            4 => format!("for (unsigned *p = a + lo, *q = a + hi{s}; p < q; p++) swap(p, --q);"),
            5 => format!(
                "for ({ty} i = lo; i + 1 < hi; i += 2) b[{}] += a[i], total += a[i] & 1;",
                at("i + 1", s)
            ),
            _ => {
                format!("if (lo < hi) a[{}] += third[(lo * 7) % ROOM] + a[{}];", at("lo", s), at("hi - 1", t))
            }
        }
    }

    fn search(&mut self) -> String {
        let (width, depth) = (self.pick(&["3", "1 + state % 4", "depth == 4 ? 70 : 2"]), self.0.u8(3..6));
        let skip = self.pick(&[
            "",
            "if ((state >> k % 32) & 1) continue;",
            "if (first[(state + k) % ROOM] % 7 == 0) break;",
            "if (best % 5 == 0) return k;",
        ]);
        let fold = self.pick(&[
            "best += v;",
            "best = best * 31 + v;",
            "if (v > best) best = v;",
            "total += v;",
            "total = total * 3 + v;",
            "second[k] ^= v;",
        ]);
        let salt = self.pick(&["k", "k", "k", "third[k]", "second[k]", "best"]);
        format!(
            "static unsigned f(unsigned state, int depth) {{
    unsigned best = 1;
    if (depth == 0) return first[state % ROOM] + state;
    for (unsigned k = 0; k < ({width}); k++) {{
        {skip}
        unsigned v = f(state * 2654435761u + {salt}, depth - 1);
        {fold}
    }}
    return best;
}}
static unsigned run(void) {{ return f(12345, {depth}); }}
"
        )
    }

    fn row_of_loops(&mut self) -> String {
        let mut code = "static unsigned run(void) {\n    unsigned x = 1, y = 2, z = 3;\n".to_owned();
        for _ in 0..self.0.u8(3..8) {
            let [to, from] = [(); 2].map(|()| self.pick(&["first", "second", "third"]));
            let [own, other] = [(); 2].map(|()| self.pick(&["x", "y", "z"]));
            let body = match self.0.u8(..4) {
                0 => format!("{to}[i] += {to}[i - 1] * 3;"),
                1 => format!("{to}[i] = {to}[i - 1] * 5 + {from}[i];"),
                2 => format!("{own} = {own} * 33 + {from}[i];"),
                _ => format!("{to}[i] ^= {own} = {own} * 69069 + 1;"),
            };
            code += &format!("    for (int i = 1; i < {}; i++) {body}\n", self.0.u32(100..1400));
            if self.0.u8(..3) == 0 {
                code += &format!("    {own} += {other} + {from}[50];\n");
            }
        }
        code + "    return x + 3 * y + 5 * z;\n}\n"
    }
}
