//! How written C reads.

use asterix_codegen::{Dialect, emit_c};
use asterix_transform::{Backend, Options, optimize_for};

/// The functions alone, without the definitions ahead of them.
fn written(backend: Backend, dialect: Dialect, source: &str) -> String {
    let mut module = asterix_frontend::compile_source(source).unwrap();
    optimize_for(backend, &mut module, &Options::default(), &mut |pass, module| {
        asterix_ir::verify(module).expect(pass)
    });
    let text = emit_c(&module, dialect, &Default::default()).unwrap();
    text[text.find("#line").unwrap()..text.rfind("\n#ifdef").unwrap()].to_owned()
}

const SMOOTH: &str = "void smooth(double *out, const double *in, long n) {
    for (long i = 1; i < n - 1; i++)
        out[i] = (in[i - 1] + in[i + 1]) / 3;
}";

#[test]
fn a_guarded_loop_under_openmp() {
    insta::assert_snapshot!(written(Backend::OpenMp, Dialect::OpenMp, SMOOTH));
}

#[test]
fn a_guarded_loop_for_the_host() {
    insta::assert_snapshot!(written(Backend::Cc { is_wide: true }, Dialect::Host { is_wide: true }, SMOOTH));
}

#[test]
fn branches_and_searches() {
    let source = "int puts(const char *);
    int find(const int *keys, int count, int wanted) {
        int steps = 0;
        for (int low = 0, high = count; low < high; steps++) {
            int middle = (low + high) / 2;
            if (keys[middle] == wanted) { puts(\"found\"); break; }
            if (keys[middle] < wanted) low = middle + 1; else high = middle;
        }
        return steps;
    }";
    insta::assert_snapshot!(written(Backend::OpenMp, Dialect::OpenMp, source));
}
