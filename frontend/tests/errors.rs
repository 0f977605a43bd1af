//! What is rejected, what is refused, and how both are reported.

use std::fmt::Write;

use asterix_frontend::{Error, Options, compile, compile_source};
use asterix_ir::Module;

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
        "struct s { int : 3 __attribute__((aligned(16))); };",
        "__asm__(\".globl x\");",
        "void f(void) { asm goto(\"\" :::: out); out:; }",
        "struct s { void (*g)(int) __attribute__((ms_abi)); }; void f(struct s *p) { p->g(1); }",
        "void f(void (*g)(int) __attribute__((ms_abi))) { g(1); }",
        "int x; int f(void) { return __builtin_has_attribute(x, aligned); }",
        "int __seg_gs *p;",
    ]));
}

#[test]
fn several_syntax_errors_in_one_run() {
    let source = "Size count;
void g(Size n, int m);
int f(int x) {
    int a = 1
    int b = (2 + ;
    Text name;
    for (a = 0; a < 3 b; a++) { b++; }
    if (a b) { a = 1; } else { a = 2; }
    int c[] = {1, 2 3};
    return f(a;
}
struct s { int a b; int c; };
int h(void) { return 1 }";
    insta::assert_snapshot!(verdicts(&[
        source,
        "typedef int (T; T a; T b;",
        "int f(void) { if (1) { return 1; }"
    ]));
}

#[test]
fn columns_are_those_of_the_written_line() {
    let head = "#include <stddef.h>\n#define LONG_NAME_FOR_ONE 1\nint f(int *p, int n) {\n";
    let line = "\tif  (p == NULL)   n = LONG_NAME_FOR_ONE;  while (n) n = NULL == p ?  missing : 0;";
    let column = |word| line.find(word).unwrap() as u32 + 1;
    let Err(Error::Invalid(found)) = compile_source(&format!("{head}{line}}}")) else {
        panic!("it is invalid")
    };
    assert_eq!((found[0].line, found[0].column, found[0].width), (4, column("missing"), 7));
    let module = compile_source(&format!("int missing;\n{head}{line}}}")).unwrap();
    assert_eq!(module.loops.values().map(|found| found.span.column).collect::<Vec<_>>(), [column("while")]);
}

#[test]
fn a_huge_line_number_is_shown() {
    let error = compile_source("#line 2000000000 \"made.y\"\nint x = y;").unwrap_err();
    assert!(error.render(false).contains("made.y:2000000000:9"), "{error}");
}

#[test]
fn a_long_line_is_cut_down() {
    let numbers = "1, ".repeat(1_000);
    let report =
        compile_source(&format!("int a[] = {{{numbers}oops, {numbers}}};")).unwrap_err().render(false);
    let [_, place, _, excerpt, marks] = report.lines().collect::<Vec<_>>()[..] else { panic!("{report}") };
    assert!(place.ends_with(":1:3012") && excerpt.len() < 250 && excerpt.ends_with("..."), "{report}");
    assert_eq!(excerpt.find("oops"), marks.find("^^^^"));
}

fn compile_with(flags: &[&str], text: &[u8]) -> Result<Module, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a file.c");
    std::fs::write(&path, text).unwrap();
    compile(
        &path,
        &Options { preprocessor_args: flags.iter().map(Into::into).collect(), ..Options::default() },
    )
}

#[test]
fn flags_decide_some_refusals() {
    let refusal = |flags: &[&str], text: &str| match compile_with(flags, text.as_bytes()) {
        Ok(_) => String::new(),
        Err(Error::Unsupported(found)) => found[0].message.replace("Asterix does not support ", ""),
        Err(other) => panic!("{other}"),
    };
    let directive = "void f(void) {\n#pragma omp parallel\n;}";
    assert_eq!(refusal(&["-fopenmp"], directive), "OpenMP directives");
    assert_eq!(refusal(&[], directive), "");
    assert_eq!(refusal(&["-fopenmp", "-ffast-math"], "#include <math.h>\nint x;"), "");
    assert_eq!(refusal(&["-m32"], "int x;"), "targets other than 64-bit x86-64 Linux");
    assert_eq!(refusal(&["-funsigned-char"], "int x;"), "an unsigned plain `char`");
    assert_eq!(refusal(&["-mlong-double-64"], "int x;"), "another format of `long double`");
}

#[test]
fn c90_leaves_later_library_names_to_the_program() {
    let source = b"double round(double), sqrt(double); double f(void) { return round(1.5) + sqrt(4.0); }";
    let called = |flags: &[&str]| {
        let module = compile_with(flags, source).unwrap();
        ["round", "sqrt"].map(|name| module.find(name).is_some())
    };
    assert_eq!(called(&["-std=c89"]), [true, false]);
    assert_eq!(called(&["-ansi", "-std=gnu89"]), [false, false]);
}

#[test]
fn optimized_and_fortified_headers_are_not_refused() {
    let source = include_bytes!("fortified.c");
    for level in ["-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2", "-D_FORTIFY_SOURCE=3"] {
        asterix_ir::verify(&compile_with(&["-O2", level], source).unwrap()).unwrap();
    }
}

#[test]
fn untidy_files_give_the_same_result() {
    let untidy = |clean: &str| {
        let text = clean.replace('\n', "\r\n");
        let latin1 = text.chars().map(|character| character as u8);
        b"\xef\xbb\xbf".iter().copied().chain(latin1).collect::<Vec<u8>>()
    };
    let valid = "int f(int n) { /* é */ while (n) n -= \\\n1;\n#pragma pack(1)\nreturn sizeof(struct { char c; int i; }); }";
    let summary = |text: &[u8]| match compile_with(&[], text) {
        Ok(module) => {
            let loops: Vec<_> =
                module.loops.values().map(|found| (found.span.line, found.span.column)).collect();
            format!("{loops:?} {}", module.text().only(module.find("f").unwrap()).without_spans())
        }
        Err(Error::Invalid(found)) => format!("{}:{}: {}", found[0].line, found[0].column, found[0].message),
        Err(other) => panic!("{other}"),
    };
    for clean in [valid, "int x = /* é */ y;\n", "// é\nint x = 1 2;\n"] {
        assert_eq!(summary(&untidy(clean)), summary(clean.as_bytes()));
    }
}

#[test]
fn nesting_is_capped() {
    let nested = |depth| format!("int x = {}1{};", "(".repeat(depth), ")".repeat(depth));
    let chained = |length| format!("int f(int x) {{ return x{}; }}", "+x".repeat(length));
    assert!(compile_source(&nested(900)).is_ok() && compile_source(&chained(5_000)).is_ok());
    insta::assert_snapshot!(verdicts(&[&nested(100_000), &chained(100_000)]));
}
