use std::fmt::Write;

use asterix_analysis::memory::Memory;
use asterix_ir::{Function, InstId, Module, Op, RunOptions, SymbolId, interpret, verify};

use super::{Assessment, assess, vectorize};
use crate::{counted, scalar, tune};

/// The arrays have room for three elements for each iteration, and no more.
const PROLOGUE: &str = "
int atoi(const char *), printf(const char *, ...); double sqrt(double); int *__errno_location(void);
static unsigned long mix(unsigned long h, const void *p, long bytes) {
    for (long i = 0; i < bytes; i++) h = h * 1000003 + ((const unsigned char *)p)[i];
    return h;
}
__attribute__((noinline)) long run(long n) {
    long size = 3 * n + !n, r = 0;
    int a[size], b[size];
    double x[size], y[size];
    unsigned char p[size], q[size];
    for (long i = 0, s = 7; i < size; i++) {
        s = (s * 1103515245 + 12345) % 2147483648;
        a[i] = s / 64 % 19 - 6, b[i] = s / 4096 % 7, p[i] = s >> 9, q[i] = s >> 17;
        x[i] = a[i] * 0.3, y[i] = b[i] * 0.7;
    }
";
const EPILOGUE: &str = "
    r = mix(mix(r, a, sizeof a), b, sizeof b);
    return mix(mix(mix(mix(r, x, sizeof x), y, sizeof y), p, sizeof p), q, sizeof q);
}
int main(int count, char **words) { printf(\"%ld\", run(atoi(words[1]))); }";

struct Program {
    module: Module,
    memory: Memory,
    function: SymbolId,
    /// The loops that the test wrote, outermost first.
    loops: Vec<InstId>,
}

impl Program {
    fn new(code: &str) -> Program {
        Program::whole(
            &format!("{PROLOGUE}{}{EPILOGUE}", code.replace('\n', " ")),
            PROLOGUE.lines().count() + 1,
        )
    }

    /// A function `run` whose loops of interest are all on one line.
    fn whole(source: &str, line: usize) -> Program {
        let mut module = asterix_frontend::compile_source(source).unwrap();
        scalar::canonicalize(&mut module);
        let memory = Memory::analyse(&module);
        let function = module.find("run").unwrap();
        let func = module.functions.get_mut(&function).unwrap();
        counted::count_loops(func, &memory.view(function));
        scalar::clean(func);
        counted::close_inductions(func);
        scalar::clean(func);
        tune::convert_ifs(func);
        scalar::clean(func);
        let mut loops = func.insts_in(func.body);
        loops
            .retain(|&inst| matches!(func[inst].op, Op::For { .. }) && func[inst].span.line as usize == line);
        Program { memory: Memory::analyse(&module), module, function, loops }
    }

    fn func(&self) -> &Function {
        &self.module.functions[&self.function]
    }

    fn assess(&self, for_loop: InstId) -> Option<Assessment> {
        assess(self.func(), &self.memory.view(self.function), for_loop, crate::Backend::Cranelift)
    }

    /// The module with the outermost loop vectorized, if that could be done.
    fn vectorized(&self, lanes: u8) -> Option<Module> {
        let mut module = self.module.clone();
        let func = module.functions.get_mut(&self.function).unwrap();
        func[self.loops[0]].op.loop_tag_mut().unwrap().lanes = Some(lanes);
        vectorize(func, &self.memory.view(self.function), crate::Backend::Cranelift);
        let changed = func.inst_count() > self.func().inst_count();
        verify(&module).unwrap_or_else(|error| panic!("{error}\n{module}"));
        changed.then_some(module)
    }
}

fn output(module: &Module, trips: u8) -> String {
    let options = RunOptions { args: vec![trips.to_string()], ..RunOptions::default() };
    interpret(module, &options).unwrap_or_else(|fault| panic!("{fault} at {trips} trips\n{module}")).output
}

/// Compares the results at trip counts around the lane count.
#[track_caller]
fn check_with(lane_counts: &[u8], code: &str) {
    let program = Program::new(code);
    assert!(program.assess(program.loops[0]).is_some(), "not assessed: {code}");
    for &lanes in lane_counts {
        let module = program.vectorized(lanes).unwrap_or_else(|| panic!("left scalar: {code}"));
        for trips in [0, lanes - 1, lanes, 2 * lanes + 3] {
            let (before, after) = (output(&program.module, trips), output(&module, trips));
            assert_eq!(before, after, "{trips} trips in {lanes} lanes: {code}\n{module}");
        }
    }
}

#[track_caller]
fn check(code: &str) {
    check_with(&[2, 8], code);
}

#[track_caller]
fn check_refused(code: &str) {
    let program = Program::new(code);
    assert_eq!(program.assess(program.loops[0]), None);
    assert!(program.vectorized(4).is_none());
}

fn listing(lanes: u8, line: &str) -> String {
    let program = Program::whole(line, 1);
    let mut module = program.vectorized(lanes).unwrap();
    module.functions.values_mut().for_each(scalar::clean);
    module.to_string().lines().skip_while(|line| !line.starts_with("function")).collect::<Vec<_>>().join("\n")
}

/// The speedup of each loop of a nest, outermost first.
fn speedups(line: &str) -> Vec<f64> {
    let program = Program::whole(line, 1);
    program.loops.iter().map(|&inst| program.assess(inst).map_or(0.0, |found| found.speedup)).collect()
}

#[test]
fn outer_loop_keeps_its_inner_sum() {
    insta::assert_snapshot!(listing(
        4,
        "void run(float *c, float *a, float *b, int n, int m) { for (int j = 0; j < n; j++) { float s = 0; \
         for (int k = 0; k < m; k++) s += a[k] * b[k * n + j]; c[j] = s; } }"
    ));
}

#[test]
fn recurrence_needs_no_blending_when_lanes_leave() {
    insta::assert_snapshot!(listing(
        2,
        "void run(long *c, double *x, long n) { for (long i = 0; i < n; i++) { long k = 0; \
         for (double z = x[i]; z < 4; z = z * z + 1) k++; c[i] = k; } }"
    ));
}

#[test]
fn bytes_are_averaged_in_shorts() {
    insta::assert_snapshot!(listing(
        16,
        "void run(unsigned char *p, unsigned char *q, long n) { for (long i = 0; i < n; i++) \
         p[i] = (p[i] + q[i] + 1) >> 1; }"
    ));
}

#[test]
fn access_patterns() {
    check("for (int i = 0; i < n; i++) x[i] += 2 * y[i + 1] + i;");
    check("for (int i = 3; i < n - 1; i++) a[n - i] = b[2 * n - i] * i;");
    check("for (int i = 0; i < n; i++) a[i] = b[n + 1 + 2 * i] + p[3 * i + 2];");
    check("for (int i = 0; i < n; i++) a[2 * i] = b[i], p[3 * i] = i;");
    check("int s = b[0] % 3 + 1; for (int i = 0; i < n; i++) x[i * s] = y[(n - 1 - i) * s];");
    check("for (int i = 0; i < n; i++) x[i] = y[b[i] % n] + y[0];");
    check("for (int i = 0; i < n; i++) { int *from = p[i] & 1 ? &b[i] : &b[0]; a[i] = *from; }");
    check("for (int i = 0; i < n; i++) a[i] = (signed char)(i * 50) + b[(unsigned char)(i + 254) % n];");
}

#[test]
fn records_are_loaded_and_stored_whole() {
    check("for (int i = 0; i < n; i++) x[2 * i] -= y[2 * i + 1], x[2 * i + 1] *= y[2 * i];");
    check("for (int i = 0; i < n; i++) a[i] = p[3 * i + 2] * 3 + p[3 * i] - p[3 * i + 1];");
    check("for (int i = 0; i < n; i++) p[3 * i + 1] = a[i], p[3 * i] = i, p[3 * i + 2] = q[i];");
    check(
        "for (int i = 0; i < n / 2; i++) { int *o = a + 4 * i, t = o[0]; o[0] = o[3]; o[3] = o[1]; o[1] = o[2]; o[2] = t; }",
    );
}

#[test]
fn scattered_pairs_are_loaded_together() {
    check("for (int i = 0; i < n; i++) { int *at = b + p[i] % n * 2; a[i] = at[1] * 7 - at[0]; }");
    check(
        "for (int i = 0; i < n; i++) { int *at = a + 3 * i, t = at[0]; at[b[i] & 1] = 5; b[i] = t - at[1]; }",
    );
}

#[test]
fn members_of_a_record_do_not_pass_an_access_that_overlaps() {
    check("for (int i = 0; i < n; i++) { a[2 * i] = i; a[2 * i + 1] = a[2 * i + (b[i] & 1)] + 1; }");
    check(
        "for (int i = 0; i < n; i++) { int t = a[2 * i]; a[2 * i + (b[i] & 1)] = i; b[i] = t + a[2 * i + 1]; }",
    );
    check("for (int i = 0; i < n; i++) { a[2 * i] = i; b[i] = a[2 * i] + a[2 * i + 1]; a[2 * i + 1] = 5; }");
}

#[test]
fn inactive_lanes_neither_touch_memory_nor_trap() {
    check("for (int i = 0; i < n; i++) if (a[i] > 0) x[i] = y[i]; else if (a[i] < -3) b[i] = 9;");
    check("for (int i = 0; i < n; i++) if (i > 0) a[i] = b[i - 1];");
    check("for (int i = 0; i < n; i++) if (a[i] >= 0 && a[i] < n) x[i] = y[a[i]];");
    check("for (int i = 0; i < n; i++) if (b[i]) a[i] = a[i] / b[i] + 100 % b[i];");
    check("int *none = n < 0 ? a : 0; for (int i = 0; i < n; i++) if (b[i] > 50) a[i] = *none / (n < 0);");
    check("for (int i = 0; i < n; i++) if (i > 0) a[i] = b[(long)(i - 1 - 2147483647 - 1) + 2147483648];");
}

#[test]
fn errno_is_set_by_active_lanes_only() {
    let report = "r = *__errno_location(); *__errno_location() = 0;";
    check(&format!("for (int i = 0; i < n; i++) if (x[i] >= 0) x[i] = sqrt(x[i]); {report}"));
    check(&format!("for (int i = 0; i < n; i++) a[i] = sqrt(x[i]) > 1; {report}"));
}

#[test]
fn inner_loops_and_their_exits() {
    check(
        "for (int i = 0; i < n; i++) { double s = 0; for (int k = 0; k < n; k++) { if (k == i) continue; s += y[k] / (x[i] + 9); } x[i] = s; }",
    );
    check(
        "for (int i = 0; i < n; i++) { double z = 0; int k = 0; while (k < 9 && z * z <= 4) z = z * z + x[i], k++; a[i] = k; y[i] = z; }",
    );
    check("for (int i = 0; i < n; i++) for (int k = i; k < i + b[i] && k < n; k++) x[i] += y[k];");
    check(
        "for (int i = 0; i < n; i++) { int m = b[i], s = 0; for (int k = i; k < m; k++) s += k; a[i] = s; }",
    );
    check(
        "for (int i = 0; i < n; i++) { int k; for (k = 0; k < n; k++) if (b[k] == a[i]) break; a[i] = k; }",
    );
    check(
        "for (int i = 0; i < n; i++) { double *at = x + i; for (int k = 0; k < 2; k++, at += n) *at += k; *at = 1; }",
    );
    check(
        "for (int i = 0; i < n; i++) switch (b[0]) { case 1: a[i] = 1; break; case 4: x[i] = 2; default: p[i]++; }",
    );
}

#[test]
fn reductions() {
    check("for (int i = 0; i < n; i++) r += a[i] > 0;");
    check(
        "int lo = 5, m = 1; unsigned hi = 0; for (int i = 0; i < n; i++) { int v = a[i]; lo = v < lo ? v : lo, hi |= p[i], m *= b[i] % 2 * 2 - 1; } r = lo + hi + m;",
    );
    check("r = 77; for (int i = 0; i < n; i++) for (int k = 0; k < b[i]; k++) if (k != 2) r -= k * i;");
    check("double s = 0.1; for (int i = 0; i < n; i++) s += x[i] / (y[i] + 1); x[0] = s;");
    check("for (int i = 0; i < n; i++) r = (r * 31 + a[i] * b[i]) % 1009;");
    check("int last = 3; for (int i = 0; i < n; i++) last = a[i] = b[i] + 1; r = last;");
}

#[test]
fn narrow_arithmetic() {
    check("for (int i = 0; i < n; i++) p[i] = (p[i] + q[i] + 1) >> 1;");
    check("for (int i = 0; i < n; i++) p[i] = (p[i] * 77 + q[i] * 179) >> 8;");
    check("for (int i = 0; i < n; i++) p[i] = (p[i] * 300 + q[i]) >> 9, q[i] = (q[i] - 100) >> 2;");
    check("for (int i = 0; i < n; i++) { int s = p[i] + q[i]; p[i] = s > 255 ? 255 : s; }");
    check("for (int i = 0; i < n; i++) p[i] = p[i] > 200 ? q[i] << 9 : (signed char)q[i] < 5;");
}

#[test]
fn division() {
    check("for (int i = 0; i < n; i++) { int v = a[i] * 49; a[i] = v / 49 + v % 8 * 100, b[i] = v / 4; }");
    check("for (int i = 0; i < n; i++) a[i] = (2147483647 - p[i]) / 3, b[i] = (-2147483647 - 1 + i) / 7;");
    check("for (int i = 0; i < n; i++) a[i] = a[i] % 255u, b[i] = (0u - b[i]) / 3 + 9u / (p[i] + 1u);");
    check("for (int i = 0; i < n; i++) if (b[i]) r += (long)a[i] * 5000000000 / b[i];");
}

#[test]
fn complex_products_recover_their_infinities() {
    let code = "double _Complex *u = (void *)x, *v = (void *)y; for (int i = 0; i < n; i++) u[i] *= v[i];";
    let program = Program::new(code);
    assert!(program.assess(program.loops[0]).is_some());
    let listing = program.vectorized(2).unwrap().to_string();
    assert_eq!(listing.lines().filter(|line| line.contains("call") && line.contains("__muldc3")).count(), 3);
}

#[test]
fn refusals() {
    check_refused("for (int i = 0; i < n; i++) a[i] = ((volatile int *)b)[i];");
    check_refused("for (int i = 0; i < n; i++) x[i] = x[i] * 0.1L;");
    check_refused("for (int i = 0; i < n; i++) a[i] = r += b[i];");
    check_refused("for (int i = 0; i < n; i++) { int t[7] = {1}; t[b[i]] = 2; a[i] = t[0]; }");
    check_refused("for (int i = 0; i < n; i++) { double exp(double); x[i] = exp(y[i]); }");
    check_refused("for (int i = 0; i < n; i++) { if (a[i] > 9) return 1; b[i] = 0; }");
}

/// Writes random nests of branches, loops and jumps over the variables `u` and `v` of one iteration.
struct Nests {
    random: fastrand::Rng,
    code: String,
}

impl Nests {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.u32(1..4) {
            let test = self.pick(&[
                "u & 1",
                "v % 3 == 0",
                "u < v",
                "k & 1",
                "k == 2",
                "n > 4",
                "i > k",
                "b[k] > 2 && v & 2",
            ]);
            match self.random.u32(..if depth == 0 { 4 } else { 8 }) {
                0..3 => {
                    let action = self.pick(&[
                        "u += v + k",
                        "v = v * 3 + i",
                        "a[i] += u",
                        "u ^= b[v % n]",
                        "r += v",
                        "v += 60 / (u % 4 + 1)",
                        "u = k",
                    ]);
                    write!(self.code, "{action}; ").unwrap();
                }
                3 => {
                    let jump = if self.code.matches("for").count() > self.code.matches("/*end*/").count() {
                        self.pick(&["break", "continue", "goto done"])
                    } else {
                        "goto done"
                    };
                    write!(self.code, "if ({test}) {{ v++; {jump}; }} ").unwrap();
                }
                4..6 => {
                    self.block(&format!("if ({test})"), depth);
                    self.block("else", depth);
                }
                _ => {
                    let bound = self.pick(&["3", "b[i] % 4", "b[0] % 4"]);
                    self.block(&format!("for (int k = 0; k < {bound}; k++)"), depth);
                    self.code += "/*end*/ ";
                }
            }
        }
    }

    fn block(&mut self, head: &str, depth: u32) {
        write!(self.code, "{head} {{ ").unwrap();
        self.statements(depth - 1);
        self.code += "} ";
    }
}

#[test]
fn random_control_flow() {
    for seed in 0..40 {
        let mut nests = Nests { random: fastrand::Rng::with_seed(seed), code: String::new() };
        nests.statements(3);
        let body = nests.code;
        check_with(
            &[4],
            &format!(
                "for (int i = 0; i < n; i++) {{ unsigned u = p[i], v = q[i], k = 1; {body} u++; done: p[i] = u, q[i] = v; }}"
            ),
        );
    }
}

#[test]
fn contiguous_lanes_around_the_sum_win_a_matrix_product() {
    let [i, j, k] = speedups(
        "void run(double *c, double *a, double *b, int n) { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) \
         { double s = 0; for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j]; c[i * n + j] = s; } }",
    )[..] else {
        panic!("three loops")
    };
    assert!(j > 3.0 && j > i && k < 1.2, "{i} {j} {k}");
}

#[test]
fn gathering_pays_around_a_recurrence_but_not_for_a_copy() {
    let filter = speedups(
        "void run(float *p, long n) { for (long y = 0; y < n; y++) for (long x = 1; x < n; x++) \
         p[y * n + x] = 0.2f * p[y * n + x] + 0.8f * p[y * n + x - 1]; }",
    );
    let copy = speedups(
        "void run(float *p, float *q, long n) { for (long y = 0; y < n; y++) for (long x = 0; x < n; x++) \
         p[y * n + x] = q[y * n + x]; }",
    );
    assert!(filter[0] > 2.0 && copy[0] < 1.2 && copy[1] > 2.0, "{filter:?} {copy:?}");
}
