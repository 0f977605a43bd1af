//! `--emit c` and `--backend cc`. That their programs are right is for `programs.rs` to check.

use crate::{Project, assert_says, json};

const SCALE: &[u8] = br#"#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) static long scale(float *out, const float *in, long count, float factor) {
    long large = 0;
    for (long item = 0; item < count; item++)
        out[item] = factor * in[item];
    for (long item = 0; item < count; item++)
        large += out[item] > 9;
    return large;
}
int main(int argc, char **argv) {
    long count = argc > 1 ? atol(argv[1]) : 100000;
    float *in = calloc(count, sizeof *in), *out = calloc(count, sizeof *out);
    in[count / 2] = 7;
    printf("%ld\n", scale(out, in, count, 1.5f * argc));
}
"#;

/// The loop on line 5 is a pipeline.
const STREAM: &[u8] = br#"#include <math.h>
#include <stdio.h>
int main(void) {
    double x;
    while (scanf("%lf", &x) == 1) {
        double sum = 0;
        for (int k = 0; k < 5000; k++) sum += sin(k * x);
        printf("%a\n", sum);
    }
}
"#;

/// gcc 12 fuses these products in its vectors under `-ffp-contract=off`.
const COMPLEX: &[u8] = br#"#include <stdio.h>
typedef struct { double re, im; } Complex;
Complex a[64], b[64];
__attribute__((noinline)) void turn(Complex *restrict x, const Complex *restrict y) {
    *x = (Complex){ x->re * y->re - x->im * y->im, x->re * y->im + x->im * y->re };
}
int main(int argc, char **argv) {
    for (int i = 0; i < 64; i++) a[i] = (Complex){ 1.0 / (i + argc), 0.1 * i }, b[i] = (Complex){ 0.3 * i, 1.7 / (i + 3) };
    for (int i = 0; i < 64; i++) turn(&a[i], &b[i]), printf("%a %a\n", a[i].re, a[i].im);
}
"#;

#[test]
fn written_c_keeps_names_and_lines_and_stands_alone() {
    let project = Project::new(&[("my src/scale.c", SCALE)]);
    assert_says(project.output("asterix build --emit c 'my src/scale.c'"), "2 parallel");
    let text = String::from_utf8(project.read("scale.omp.c")).unwrap();
    for part in [
        "#line 3 \"my src/scale.c\"",
        "f32 *__restrict out",
        "#pragma omp parallel for simd",
        "reduction(+: large)",
        "for (i64 item = 0; item < count; item++) {",
        "in[item]",
    ] {
        assert_says(&text, part);
    }
    assert!(!text.contains("__asterix") && !text.contains("#include"), "{text}");
    for flags in ["-O0", "-O2 -fopenmp -Wall -Wextra -Werror"] {
        assert_eq!(project.output(&format!("gcc {flags} scale.omp.c -lm && ./a.out")), "1\n");
    }
    assert_eq!(project.output("asterix build --emit c 'my src/scale.c' -o -"), text);
    assert_eq!(project.output("asterix run --emit c 'my src/scale.c' -- 50"), "1\n");
}

#[test]
fn a_form_that_openmp_lacks_gets_a_comment_and_a_note() {
    let project = Project::new(&[("stream.c", STREAM)]);
    let words = "this loop stays serial: OpenMP cannot express a pipeline";
    let said = project.run("asterix build --emit c stream.c").stderr;
    assert!(said.starts_with("note: stream.c:5") && said.contains(words), "{said}");
    assert_says(String::from_utf8_lossy(&project.read("stream.omp.c")), &format!("/* asterix: {words} */"));
}

#[test]
fn written_c_replaces_no_source() {
    let project = Project::new(&[("scale.c", SCALE), ("bad.c", b"int main(void) { return x; }\n")]);
    project.fails("asterix build --emit c scale.c -o ./scale.c", 1, "it is one of the input files");
    project.write("out.c", b"older");
    project.fails("asterix build --emit c bad.c -o out.c", 1, "bad.c:1");
    assert_eq!([project.read("scale.c"), project.read("out.c")], [SCALE, b"older"]);
    project.fails("asterix build --emit c --backend cc scale.c", 2, "cannot be used with");
}

#[test]
fn a_build_system_can_ask_for_either() {
    let project = Project::new(&[("scale.c", SCALE)]);
    project.output("asterix-cc -O2 -c scale.c && asterix-cc --emit c scale.o -o whole.c");
    assert_eq!(project.output("gcc -fopenmp whole.c && ./a.out"), "1\n");
    assert_eq!(project.output("asterix-cc --backend cc scale.o -o flag && ./flag"), "1\n");
    project.output("ASTERIX_BACKEND=cc asterix-cc scale.o -o variable && asterix-cc --backend cranelift scale.o -o usual");
    assert_eq!(project.read("flag"), project.read("variable"));
    assert_ne!(project.read("flag"), project.read("usual"));
    project.fails("ASTERIX_BACKEND=llvm asterix build scale.c", 1, "must be cranelift or cc");
}

#[test]
fn the_host_compiler_fuses_nothing() {
    let project = Project::new(&[("complex.c", COMPLEX)]);
    let expected = project.output("gcc -O0 complex.c && ./a.out");
    assert_eq!(project.output("asterix run --backend cc complex.c"), expected);
    project.output("asterix build --emit c complex.c && gcc -O3 -march=native -fopenmp complex.omp.c");
    assert_eq!(project.output("./a.out"), expected);
}

#[test]
fn pipelines_run_through_the_host_compiler() {
    let project = Project::new(&[("stream.c", STREAM)]);
    let report = json(&project, "seq 40 | asterix check --json --threads 2 --backend cc stream.c", 0);
    assert_eq!(report["agrees"], true);
    assert_says(&report["summary"], "main:5");
}
