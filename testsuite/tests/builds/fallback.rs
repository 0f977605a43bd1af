//! The host compiler takes what Asterix knows that it lacks, and nothing else.

use crate::{ANSWER, Project, assert_says, notes, two_files};

#[test]
fn unsupported_c_goes_to_the_host_with_one_line_that_says_why() {
    let project = two_files();
    for (flags, source, reason) in [
        ("", "long mix(long x) { __asm__(\"imul %0, %0\" : \"+r\"(x)); return x + 1; }", "assembly"),
        (
            "",
            "#include <emmintrin.h>\nlong mix(long x) { return x * x + _mm_cvtsi128_si32(_mm_set1_epi32(1)); }",
            "",
        ),
        ("-fopenmp", "long mix(long x) {\n#pragma omp single\nx *= x;\nreturn x + 1; }", "OpenMP"),
        ("-funsigned-char", "long mix(long x) { return x * x + ((char)255 > 0); }", "`-funsigned-char`"),
    ] {
        project.write("odd.c", source.as_bytes());
        let said = notes(&project, &format!("asterix-cc {flags} -MMD -c odd.c"));
        assert!(said.starts_with("warning: odd.c stays serial") && said.lines().count() == 1, "{said}");
        assert_says(said, reason);
        assert_eq!(project.output("cat odd.d"), "odd.o: odd.c\n");
        assert_eq!(
            project.output(&format!("asterix-cc {flags} main.c odd.o && ./a.out && rm odd.[od]")),
            ANSWER
        );

        project.fails(&format!("asterix-cc --no-fallback {flags} -c odd.c"), 1, reason);
        project.output("test ! -e odd.o");
    }
}

#[test]
fn openmp_without_a_directive_and_assembly_files_need_no_fallback() {
    let project = two_files();
    project.write("empty.S", b"#define NAME .note.GNU-stack\n.section NAME\n");
    assert_eq!(notes(&project, "asterix-cc --no-fallback -fopenmp main.c mix.c empty.S"), "");
    assert_eq!(project.output("./a.out"), ANSWER);
}

#[test]
fn no_other_failure_is_handed_to_the_host() {
    let project = Project::new(&[
        ("wrong.c", b"int f(void) { return absent; }"),
        // gcc compiles this one. Here the code generator fails.
        ("frame.c", b"void use(char *); void f(void) { char large[1500000000]; use(large); }"),
    ]);
    for (file, message) in [("wrong.c", "absent"), ("frame.c", "`f`")] {
        let outcome = project.run(&format!("asterix-cc -c {file}"));
        assert_eq!(outcome.status.code(), Some(1));
        assert_says(&outcome.stderr, message);
        assert!(!outcome.stderr.contains("host compiler"), "{}", outcome.stderr);
    }
    assert_eq!(project.listing(), ["frame.c", "wrong.c"]);
}
