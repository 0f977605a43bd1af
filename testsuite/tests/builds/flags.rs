//! gcc's command line, and the questions that `configure` asks with it.

use crate::{ANSWER, CC, Project, assert_says, notes, two_files};

#[test]
fn the_usual_flags_are_taken_in_silence() {
    let project = two_files();
    for flags in [
        "-O0 -g3 -Wall -Wextra -Werror -pedantic -std=c99 -pipe",
        "-O3 -march=native -mtune=generic -funroll-loops -fomit-frame-pointer -fno-strict-aliasing",
        "-Os -march=x86-64-v2 -mcmodel=large -fPIC -pthread -std=gnu17 -flto",
    ] {
        assert_eq!(notes(&project, &format!("{CC} {flags} main.c mix.c -oprogram")), "", "{flags}");
        assert_eq!(project.output("./program"), ANSWER);
    }
}

#[test]
fn preprocessing_and_dependencies_are_those_of_gcc() {
    let project = two_files();
    for (arguments, result) in [
        ("-E -DBIAS=7 mix.c", "true"),
        ("-E -P mix.c -o out.i", "cat out.i"),
        ("-MM main.c mix.c", "true"),
        ("-MM -MF out.d mix.c", "cat out.d"),
        ("-MD -c mix.c", "cat mix.d"),
        ("-MMD -MP -c mix.c -o 'out/a b.o'", "cat 'out/a b.d'"),
        ("-MMD -MT target -MF out.d -c mix.c -o out/mix.o", "cat out.d"),
        ("-MMD -MF out.d -c main.c mix.c", "cat out.d"),
        ("-Wp,-MMD,out.d -c mix.c", "cat out.d"),
        ("-MMD main.c mix.c -o out/program", "cat out/program.d"),
    ] {
        let [ours, theirs] = [CC, "cc"].map(|compiler| {
            project.output(&format!("rm -rf out* *.d && mkdir out && {compiler} {arguments} && {result}"))
        });
        assert_says(&ours, "mix");
        assert_eq!(ours, theirs, "{arguments}");
    }
}

#[test]
fn a_language_may_be_named_and_come_from_standard_input() {
    let project = two_files();
    project.output("cp main.c main.txt && cc -E mix.c -o mix.i");
    for line in ["-x c main.txt -x none mix.i", "-xc - mix.c < main.c", "main.c -x cpp-output - < mix.i"] {
        assert_eq!(project.output(&format!("{CC} {line} && ./a.out && rm a.out")), ANSWER, "{line}");
    }
}

#[test]
fn response_files_nest_and_quote() {
    let project = two_files();
    project.write("outer", b"\xef\xbb\xbf--no-fallback main.c\r\n@inner -o \"my program\"\r\n");
    project.write("inner", b"'-DBIAS=(1 + 2)' mix.c");
    assert_eq!(project.output("asterix-cc @outer && './my program'"), "996007\n");
    project.fails("echo @loop > loop && asterix-cc @loop", 1, "nest too deeply");
    project.fails("asterix-cc @absent", 1, "@absent");
}

#[test]
fn flags_that_change_meaning_are_honoured() {
    let project = Project::new(&[
        ("a.c", b"int shared; int grows(int x) { return x + 1 > x; }"),
        (
            "b.c",
            b"int shared, grows(int); int main(int n, char **v) { return shared + grows(2147483646 + n); }",
        ),
    ]);
    project.output(&format!("{CC} -O2 -fwrapv -fcommon -c a.c b.c && asterix-cc a.o b.o && ./a.out"));
    project.fails(&format!("{CC} a.c b.c"), 1, "shared");
    assert_says(
        notes(&project, &format!("{CC} -fstack-protector-strong -c a.c")),
        "not apply -fstack-protector",
    );
}

#[test]
fn questions_about_the_toolchain_get_the_hosts_answers() {
    let project = Project::new(&[]);
    for question in
        ["-dumpmachine", "-dumpversion", "-print-file-name=libc.so", "-dM -E - < /dev/null | sort"]
    {
        assert_eq!(
            project.output(&format!("asterix-cc {question}")),
            project.output(&format!("cc {question}"))
        );
    }
    assert!(project.output("asterix-cc --version").starts_with("asterix-cc "));
    assert_says(notes(&project, "asterix cc -v"), "Target:");
    project.fails("asterix-cc -O2", 1, "no input files");
    project.fails("asterix-cc a.c -o", 1, "needs a value");
}

#[test]
fn the_probes_of_configure_get_the_answers_of_gcc() {
    let project = Project::new(&[]);
    for (flags, source, answer) in [
        ("", "char strlen(); int main() { return strlen(); }", true),
        ("", "char memcpy(); int main() { return memcpy(); }", true),
        ("-lm", "char cos(); int main() { return cos(); }", true),
        ("", "char strnothing(); int main() { return strnothing(); }", false),
        ("", "char nothing(); char (*f)() = nothing; int main() { return f != nothing; }", false),
        ("", "char nothing(); char unused(void) { return nothing(); } int main() { return 0; }", false),
        ("", "char nothing(); int main() { int no = 0; return no ? nothing() : 0; }", true),
        ("-lnowhere", "int main() { return 0; }", false),
        ("-c", "#include <nowhere.h>", false),
        ("-c", "int main() { (void) undeclared; return 0; }", false),
        ("-c", "int main() { static int test[1 - 2 * !(sizeof(long) == 8)]; return test[0]; }", true),
        ("-c", "int main() { static int test[1 - 2 * !(sizeof(long) == 4)]; return test[0]; }", false),
        ("-c", "typedef int t; int main() { if (sizeof ((t))) return 0; }", false),
        ("-c", "struct s { int a; } s; int main() { return s.b; }", false),
        ("-c", "int puts(const char *); int puts(int);", false),
        ("-c -Werror=implicit-function-declaration", "int main() { return unknown(); }", false),
        ("-c -Wall -Werror", "int main() { int unused; return 0; }", false),
        ("-c -Wno-such-thing", "int x;", true),
        ("-c -Wsuch-thing", "int x;", false),
        ("-c -fsuch-thing", "int x;", false),
        ("-c -march=nothing", "int x;", false),
        ("-c -std=c3000", "int x;", false),
        ("-Wl,--such-thing", "int main() { return 0; }", false),
        ("-fsyntax-only", "int x = ;", false),
    ] {
        project.write("conftest.c", format!("{source}\n").as_bytes());
        let outcome = project.run(&format!("asterix-cc -g -O2 conftest.c {flags}"));
        assert_eq!(outcome.status.code(), Some((!answer).into()), "{flags} {source}\n{}", outcome.stderr);
    }
}

#[test]
fn under_the_name_cc_it_still_finds_the_host() {
    let project = two_files();
    project.write("script/cc", b"#!/bin/sh\nexec asterix-cc \"$@\"\n");
    project.output("chmod +x script/cc && mkdir link && ln -s \"$(command -v asterix-cc)\" link/cc");
    for folder in ["link", "script"] {
        assert_eq!(
            project.output(&format!("PATH=\"$PWD/{folder}:$PATH\"; cc main.c mix.c && ./a.out")),
            ANSWER
        );
    }
    project.fails("ASTERIX_HOST_CC=nowhere asterix-cc -c mix.c", 1, "ASTERIX_HOST_CC=nowhere");
}
