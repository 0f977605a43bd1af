//! What is rejected, what is refused, and how both are reported.

use std::fmt::Write;

use asterix_frontend::{Error, compile_source};

/// Each source, followed by its verdict.
fn verdicts(sources: &[&str]) -> String {
    let mut text = String::new();
    for source in sources {
        let (kind, diagnostics) = match compile_source(source) {
            Err(Error::Invalid(diagnostics)) => ("invalid", diagnostics),
            Err(Error::Unsupported(diagnostics)) => ("unsupported", diagnostics),
            other => panic!("{source}: {:?}", other.map(drop)),
        };
        writeln!(text, "{source:.100}").unwrap();
        for found in diagnostics {
            writeln!(text, "    {kind} at {}:{}: {}", found.line, found.column, found.message).unwrap();
        }
    }
    text
}

#[test]
fn excerpts_point_into_the_text_as_written() {
    let source = "#define TWICE(x) ((x) + (x))
struct point { int x; };
int f(struct point p) {
    int   a  =  /* é */  p.z;
    a = TWICE(missing) + missing;
    return TWICE(a)   +   *a;
}";
    insta::assert_snapshot!(compile_source(source).unwrap_err().render(false));
}

#[test]
fn invalid_programs() {
    insta::assert_snapshot!(verdicts(&[
        "int f(void) { return 1 }",
        "int f(void) {",
        "int x; long x;",
        "int x = 1; int x = 2;",
        "int y; int x = y;",
        "struct s; struct s x;",
        "struct s { int a, a; char b : 9; };",
        "int a[-1], b[2] = {[2] = 1};",
        "_Static_assert(sizeof(int) == 8, \"needs 64 bits\");",
        "void f(const int c, int *p) { c = 1; p = 1.5; f(1); &3; p(); }",
        "void f(int x) { break; case 1: goto nowhere; }",
        "void f(int x) { switch (x) { case 1 ... 3: case 2:; } }",
        "void f(int n) { goto in; int a[n]; in:; }",
        "void f(void) { int x = f(); }",
        "void f(void) { f[0](); }",
        "int x __attribute__ = 1;",
        "void f(void) __attribute__((alias(\"g\")));",
    ]));
}

#[test]
fn valid_programs_that_are_refused() {
    insta::assert_snapshot!(verdicts(&[
        "void f(void) { __asm__(\"nop\"); }",
        "static inline void g(void) { __builtin_ia32_pause(); } void f(void) { g(); }",
        "typedef int v4 __attribute__((vector_size(16))); void f(v4 *p) { *p += *p; }",
        "int f(void) { int g(void) { return 1; } return g(); }",
        "_Float128 q; double f(void) { return q; }",
        "void g(void) __attribute__((ms_abi)); void f(void) { g(); }",
        "#pragma scalar_storage_order big-endian",
    ]));
}

#[test]
fn nesting_is_capped() {
    let nested = |depth| format!("int x = {}1{};", "(".repeat(depth), ")".repeat(depth));
    let chained = |length| format!("int f(int x) {{ return x{}; }}", "+x".repeat(length));
    assert!(compile_source(&nested(900)).is_ok() && compile_source(&chained(5_000)).is_ok());
    insta::assert_snapshot!(verdicts(&[&nested(100_000), &chained(100_000)]));
}

/// Damages real programs one word at a time. Any verdict will do, but a module must be valid.
#[test]
fn damaged_programs_never_panic() {
    let programs = [
        include_str!("../../testsuite/programs/language/jumps.c"),
        include_str!("../../testsuite/programs/language/extensions.c"),
        include_str!("../../testsuite/programs/language/integers.c"),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for program in programs.iter().cycle().take(60) {
        let program = program
            .replace("#include \"check.h\"", include_str!("../../testsuite/programs/language/check.h"));
        let mut words: Vec<&str> = program.split(' ').collect();
        let (to, from) = (random.usize(..words.len()), random.usize(..words.len()));
        words[to] = words[from];
        if let Ok(module) = compile_source(&words.join(" ")) {
            asterix_ir::verify(&module).unwrap();
        }
    }
}
