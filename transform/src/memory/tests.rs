//! What the passes do to small functions, and that they keep the meaning of seeded programs.

use asterix_analysis::memory::{Memory, MemoryView};
use asterix_ir::{Function, Module, RunOptions, interpret};
use fastrand::Rng;

use super::{forward, hoist, promote_stores};
use crate::{counted, scalar, testing};

type Pass = fn(&mut Function, &MemoryView);

fn apply(module: &mut Module, passes: &[Pass]) {
    for pass in passes {
        let run = |module: &mut Module| {
            let memory = Memory::analyse(module);
            module.functions.iter_mut().for_each(|(&symbol, func)| pass(func, &memory.view(symbol)));
        };
        let clean = |module: &mut Module| module.functions.values_mut().for_each(scalar::clean);
        testing::run(module, &[&run, &clean]);
    }
}

fn check(source: &str, passes: &[Pass]) -> String {
    let mut module = testing::module(source);
    scalar::canonicalize(&mut module);
    apply(&mut module, passes);
    testing::functions(&module)
}

#[test]
fn forwarding() {
    let source = "static int a[8], count; void foreign(void);
        int across_a_loop(int n) { count = 1; count = n; for (int i = 0; i < n; i++) a[i] = count; return count; }
        int other_bits(float *p, float x) { *p = x; return *(int *)p; }
        int other_field(struct { int x, y; } *s, int i, int j) { s[i].x = 1; s[j].y = 2; return s[i].x; }
        int not_past_an_alias(int *p, int *q, int c) { *p = 1; if (c) *q = 2; return *p; }
        int not_past_a_call(int *p) { *p = 1; foreign(); *p = 2; foreign(); return *p; }
        int not_volatile(volatile int *p) { *p = 1; *p = 2; return *p; }";
    insta::assert_snapshot!(check(source, &[forward]));
}

#[test]
fn hoisting() {
    let source =
        "static float out[4096]; struct image { int w, h; float *data; }; unsigned long strlen(const char *);
        void nest(struct image *m) {
            for (int y = 0; y < m->h; y++) for (int x = 0; x < m->w; x++) out[y * m->w + x] = m->data[x];
        }
        int call(char *s) { int n = 0; for (int i = 0; i < strlen(s); i++) n += s[i]; return n; }
        int not_what_may_fault(int *p, int d, int n) {
            int s = 0; for (int i = 0; i < n; i++) if (i == 9) s += *p + n / d; return s;
        }
        void not_what_may_change(int *p, int *q) { for (int i = 0; i < *p; i++) q[i] = 0; }";
    insta::assert_snapshot!(check(source, &[forward, hoist]));
}

#[test]
fn promotion() {
    let source = "static int sum, least, a[64]; void foreign(void);
        int whole_nest(int n) { for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) sum += a[j]; return sum; }
        int conditional(int n) { for (int i = 0; i < n; i++) if (a[i] < least) least = a[i]; return least; }
        void guarded(int *p, int n) { for (int i = 0; i < n; i++) *p += a[i]; }
        void not_beside_an_alias(int k, int n) { for (int i = 0; i < n; i++) a[k] += a[i]; }
        void not_around_a_call(int *p, int n) { for (int i = 0; i < n; i++) { ++*p; foreign(); } }";
    insta::assert_snapshot!(check(source, &[forward, hoist, counted::count_loops, promote_stores]));
}

/// The interpreter faults on any access that strays, so an unsafe early load shows as well.
#[test]
fn seeded_programs_keep_their_meaning() {
    let passes: [Pass; 7] =
        [forward, hoist, promote_stores, counted::count_loops, hoist, promote_stores, forward];
    for seed in 0..24 {
        let source = program(&mut Rng::with_seed(seed));
        let mut module = testing::module(&source);
        let expected = interpret(&module, &RunOptions::default());
        assert!(expected.is_ok(), "{expected:?} in {source}");
        scalar::canonicalize(&mut module);
        apply(&mut module, if seed % 2 == 0 { &passes } else { &passes[3..] });
        assert_eq!(interpret(&module, &RunOptions::default()), expected, "seed {seed}: {source}");
    }
}

/// `p` and `q` may alias, and `risky` is valid only when `n` exceeds 1.
fn program(rng: &mut Rng) -> String {
    let body: String = (0..3).map(|_| statement(rng, 0, 0)).collect();
    let targets = ["&g", "&h", "a + 1", "&s.x", "&s.y", "heap", "heap + 1"];
    let mut call = |n| {
        let [p, q] = [(); 2].map(|()| targets[rng.usize(..targets.len())]);
        let risky = if n > 1 { "&other" } else { "0" };
        format!("f({p}, {q}, &s, {risky}, {n}); show(heap);\n")
    };
    let calls: String = [0, 1, 2, 4].map(&mut call).concat();
    format!(
        "void *calloc(unsigned long, unsigned long); int printf(const char *, ...);
        struct pair {{ unsigned x, y, *v; }}; static unsigned g = 1, h = 2, a[8]; static struct pair s, other;
        __attribute__((noinline)) static void bump(void) {{ h += g; }}
        __attribute__((noinline)) static void show(unsigned *v) {{
            printf(\"%u %u %u %u %u %u\\n\", g, h, s.x, s.y, other.x, other.y);
            for (int i = 0; i < 8; i++) printf(\"%u %u\\n\", a[i], v[i]);
        }}
        __attribute__((noinline))
        static void f(unsigned *p, unsigned *q, struct pair *m, struct pair *risky, int n) {{
            int i0 = 1; {body}
        }}
        int main(void) {{ unsigned *heap = s.v = other.v = calloc(8, 4); {calls} }}"
    )
}

fn statement(rng: &mut Rng, depth: u32, loops: u32) -> String {
    let mut block =
        |loops| (0..rng.u32(1..4)).map(|_| statement(&mut rng.fork(), depth + 1, loops)).collect::<String>();
    let (plain, looped, index) = match depth {
        0..3 => (block(loops), block(loops + 1), loops + 1),
        _ => Default::default(),
    };
    let [to, from] = [(); 2].map(|()| place(rng, loops));
    let test = format!("({} + i{loops}) % 3 == 0", place(rng, loops));
    match if depth == 0 { 0 } else { rng.u32(if depth < 3 { 0..16 } else { 6..16 }) } {
        0 | 1 => format!("for (int i{index} = 0; i{index} < n; i{index}++) {{ {looped} }}\n"),
        2 => format!(
            "for (int i{index} = 0; i{index} < i{loops} && i{index} < {from}; i{index}++) {{ {looped} }}\n"
        ),
        3 => format!("if ({test}) {{ {plain} }} else {to} ^= 5;\n"),
        4 => format!("if (n > 2) {{ {plain} }}\n"),
        5 => format!("switch ({from} & 3) {{ case 0: {to} += 1; case 1: {{ {plain} }} }}\n"),
        6 => format!("if ({test}) {};\n", ["break", "continue", "return", "bump()"][rng.usize(..4)]),
        7 => format!("if (n < 2) continue; {to} += risky->y + 60 / (n - 1);\n"),
        8 => format!("for (int k = 1; k < n; k++) risky->x += {from} + risky->v[k];\n"),
        9 => format!("if (i{loops} > 1) risky->x += {from};\n"),
        10 => format!("{to} = {from};\n"),
        _ => format!("{to} += {from} * 3 + 1;\n"),
    }
}

fn place(rng: &mut Rng, loops: u32) -> String {
    let index = rng.u32(..=loops);
    match rng.usize(..9) {
        0 => format!("a[i{index}]"),
        1 => format!("m->v[i{index} + 1]"),
        choice => ["g", "h", "*p", "*q", "m->x", "m->y", "((char *)&g)[1]"][choice - 2].to_owned(),
    }
}
