//! `restrict`, and the attributes `const` and `pure`.

use crate::{Project, assert_says, json, loops, verdicts};

#[test]
fn restrict_drops_guards_and_allows_what_no_guard_could() {
    let source = b"\
void copy(int *R to, int *R from, int n) { for (int i = 0; i < n; i++) to[i] = from[i] + 1; }
void one(int *R to, int *from, int n) { while (n--) *to++ = *from++ + 1; }
void array(int n, int to[R n], int *from) { for (int i = 0; i < n; i++) to[i] = from[i] + 1; }
void gather(int *R to, int *from, long *at, int n) { for (int i = 0; i < n; i++) to[i] = from[at[i]]; }
void rows(int *R to, int **from, int n) { for (int i = 0; i < n; i++) to[i] = *from[i]; }
";
    let project = Project::new(&[("a.c", source)]);
    assert_eq!(verdicts(&project, "-DR= a.c"), "guarded guarded guarded serial serial");
    project.output("asterix ir -DR=restrict a.c > a.asif");
    for arguments in ["-DR=restrict a.c", "-DR=__restrict__ a.c", "a.asif"] {
        assert_eq!(verdicts(&project, arguments), ["parallel"; 5].join(" "), "{arguments}");
    }
    assert_says(&loops(&project, "a.asif")[0]["reason"], "trusting `restrict`");
}

#[test]
fn restrict_says_nothing_of_pointers_that_are_based_on_it() {
    let source = b"\
int *same(int *); int *kept;
void own(int *restrict a, int n) { for (int i = 1; i < n; i++) a[i] += a[i - 1]; }
void chosen(int *restrict a, int *b, int n) { int *p = n & 1 ? a : b; for (int i = 1; i < n; i++) a[i] += p[i - 1]; }
void returned(int *restrict a, int n) { int *p = same(a); for (int i = 1; i < n; i++) a[i] += p[i - 1]; }
void stored(int *restrict a, int **p, int n) { kept = a; for (int i = 1; i < n; i++) a[i] += (*p)[i - 1]; }
void inner(int *restrict *a, int *b, int n) { for (int i = 1; i < n; i++) a[i] = (int *)(long)b[i]; }
static void step(int *restrict to, int *restrict from) { *to = *from + 1; }
void calls(int *a, int *b, int n) { for (int i = 0; i < n; i++) step(a + i, b + i); }
";
    let found = verdicts(&Project::new(&[("a.c", source)]), "a.c");
    assert_eq!(found.split(' ').count(), 6);
    assert!(!found.contains("parallel"), "{found}");
}

const CALLER: &[u8] = b"\
int printf(const char *, ...);
long mix(long) CONST;
long look(const long *, int) PURE;
static long table[999], found[999];
int main(void) {
    for (int i = 0; i < 999; i++) table[i] = mix(i);
    for (int i = 0; i < 999; i++) found[i] = look(table, 998 - i);
    for (int i = 1; i < 999; i++) table[i] = look(table, i - 1) ^ found[i];
    printf(\"%ld %ld\\n\", table[998], found[5]);
}
";

#[test]
fn const_and_pure_functions_may_be_called_in_parallel() {
    let callee =
        b"long mix(long x) { return x * x ^ 77; } long look(const long *t, int i) { return t[i] / 2 + i; }";
    let project = Project::new(&[("a.c", CALLER), ("b.c", callee), ("tls.h", b"__thread int mine;")]);
    project.output("cc -c b.c");
    assert_eq!(verdicts(&project, "--parallel always -DCONST= -DPURE= a.c"), "serial serial serial");
    let promised = "'-DCONST=__attribute__((const))' '-DPURE=__attribute__((pure))' a.c";
    let always = format!("--parallel always {promised}");
    assert_eq!(verdicts(&project, &always), "parallel parallel serial");
    let found = loops(&project, &always);
    assert_says(&found[0]["reason"], "trusting the `const` attribute of `mix`");
    assert_says(&found[1]["reason"], "trusting the `pure` attribute of `look`");
    assert_eq!(json(&project, &format!("asterix check --json {promised} b.o"), 0)["agrees"], true);
    // `look` might read the variable, and a worker has another.
    assert_eq!(verdicts(&project, &format!("-include tls.h {always}")), "parallel serial serial");
}
