//! The shape of the ASIF for each kind of construct.

use asterix_frontend::compile_source;

/// The verified module, without positions.
fn lower(source: &str) -> String {
    let module = compile_source(source).unwrap_or_else(|error| panic!("{error}"));
    asterix_ir::verify(&module).unwrap_or_else(|error| panic!("{error}\n{module}"));
    let text = module.to_string();
    let lines = text.lines().filter(|line| !line.starts_with("asif") && !line.starts_with("file"));
    lines.map(|line| without_position(line) + "\n").collect()
}

fn without_position(line: &str) -> String {
    let Some((before, after)) = line.split_once(" at 0:") else { return line.to_owned() };
    format!("{before}{}", after.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':'))
}

macro_rules! cases {
    ($($name:ident: $source:expr,)*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(lower($source));
        }
    )*};
}

cases! {
    loop_with_two_tests_and_continue:
        "void f(int *a, int n) { for (int i = 0; i < n && a[i]; i++) { if (i & 1) continue; a[i] = 0; } }",
    switch_without_fallthrough_needs_no_graph:
        "int f(int x) { switch (x) { case 1: case 2: x = 5; break; case -1: return 0; } return x; }",
    fallthrough_makes_a_graph: "void g(void); void f(int x) { switch (x) { case 1: g(); default: g(); } }",
    forward_gotos_become_blocks:
        "int g(void); void f(void) { if (g()) goto one; if (g()) goto two; g(); two: g(); one: g(); }",
    loop_stays_whole_in_a_graph: "int g(void); void f(void) { g(); again: while (g()) if (g()) goto again; g(); }",
    entered_loop_is_irregular: "int g(void); void f(void) { goto in; while (g()) { in: g(); } }",
    bit_field_touches_only_its_bytes: "struct s { char c; unsigned b : 20; }; void f(struct s *p) { p->b = 1; }",
    records_and_narrow_integers_in_calls:
        "struct p { int x, y; }; struct p g(struct p, char); short f(struct p a) { return g(a, 1).y; }",
    rows_of_variable_length: "double f(int n, double a[][n]) { double t[n]; return a[1][2]; }",
    only_what_is_needed_is_lowered: "#include <stdlib.h>
        static inline void unused(void) { __asm__(\"nop\"); }
        inline int elsewhere(void) { static const int one = 1; return one; }
        void f(void) { if (elsewhere()) exit(*\"x\"); }",
}

#[test]
fn fenv_makes_every_function_strict() {
    let is_strict = |body: &str| {
        let module =
            compile_source(&format!("#include <fenv.h>\nvoid f(void) {{}} void g(void) {{ {body} }}"))
                .unwrap();
        module.functions.values().map(|function| function.strict_float).collect::<Vec<_>>()
    };
    assert_eq!(is_strict("fesetround(FE_UPWARD);"), [true, true]);
    assert_eq!(is_strict(""), [false, false]);
}

#[test]
fn only_callers_of_setjmp_return_twice() {
    let module =
        compile_source("#include <setjmp.h>\njmp_buf b; void f(void) { setjmp(b); } void g(void) { f(); }")
            .unwrap();
    let twice = |name| module.functions[&module.find(name).unwrap()].returns_twice;
    assert!(twice("f") && !twice("g"));
}
