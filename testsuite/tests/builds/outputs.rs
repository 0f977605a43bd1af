//! Outputs are complete or absent, never replace an input, and depend on the inputs alone.

use crate::{ANSWER, CC, HEADER, MAIN, MIX, two_files};

#[test]
fn a_failed_step_keeps_the_old_outputs_and_leaves_nothing() {
    let project = two_files();
    project.write("wrong.c", b"int x = ;\n#include \"absent.h\"\n");
    project.output("echo intact > old && echo intact > old.d");
    let before = project.listing();
    for (arguments, message) in [
        ("-MD -c wrong.c", "wrong.c"),
        ("-S wrong.c", "wrong.c"),
        ("-E wrong.c", "absent.h"),
        ("-MD main.c", "mix"),
        ("main.c mix.c -lnowhere", "nowhere"),
        ("-c main.c mix.c", "a single file"),
    ] {
        project.fails(&format!("asterix-cc {arguments} -o old"), 1, message);
        assert_eq!(project.output("cat old old.d"), "intact\nintact\n", "{arguments}");
        assert_eq!(project.listing(), before);
    }
}

#[test]
fn an_interrupted_link_keeps_the_old_output() {
    let project = two_files();
    // This host interrupts its caller when it has linked.
    project.write(
        "host",
        b"#!/bin/sh\ncc \"$@\" || exit\ncase \"$*\" in *program.o*) kill -TERM $PPID;; esac\n",
    );
    project.output("chmod +x host && echo intact > old");
    assert_eq!(project.output("ASTERIX_HOST_CC=./host asterix-cc main.c mix.c -o old; echo $?"), "143\n");
    assert_eq!(project.read("old"), b"intact\n");
}

#[test]
fn no_output_replaces_an_input() {
    let project = two_files();
    project.write("my table#.inc", b"#define TABLE 1\n");
    project.write("table.c", b"#include \"my table#.inc\"\nint table = TABLE;\n");
    project.write("words", b"-c mix.c");
    project.output("asterix-cc -c mix.c && ar rcs libmix.a mix.o && ln main.c alias && mkdir copy");
    project.output("cp mix.o libmix.a my*.inc words copy");
    for arguments in [
        "-c main.c -o main.c",
        "-c main.c -o alias",
        "-S main.c -o mix.c",
        "-E main.c -o ./main.c",
        "-E main.c -o mix.h",
        "-MM main.c -o mix.h",
        "-c main.c -o mix.h",
        "-c main.c -MD -MF main.c",
        "-c main.c -MD -MF mix.h",
        "-c table.c -o my*.inc",
        "-c table.c -MD -MF my*.inc",
        "table.c main.c mix.c -o my*.inc",
        "main.c mix.o -o mix.o",
        "main.c -L. -lmix -o libmix.a",
        "@words -o words",
    ] {
        project.fails(&format!("asterix-cc {arguments}"), 1, "cannot write");
    }
    assert_eq!(["main.c", "mix.c", "mix.h"].map(|name| project.read(name)), [MAIN, MIX, HEADER]);
    project.output("cd copy && for file in *; do cmp \"$file\" \"../$file\" || exit; done");
}

#[test]
fn devices_are_written_to() {
    let project = two_files();
    project.output("asterix-cc main.c mix.c -o /dev/null && asterix-cc -c mix.c -o - > mix.o");
    assert_eq!(project.output("test -c /dev/null && cc main.c mix.o && ./a.out"), ANSWER);
}

#[test]
fn the_same_inputs_give_the_same_bytes_on_any_number_of_cores() {
    let project = two_files();
    let build = |threads| {
        project.output(&format!(
            "export RAYON_NUM_THREADS={threads}; {CC} -g -fPIC -c main.c mix.c && ar rcD libmix.a mix.o &&
            asterix-cc main.o libmix.a && asterix-cc -shared main.o mix.o -o a.so && {CC} main.c mix.c -o direct"
        ));
        ["main.o", "a.out", "a.so", "direct"].map(|name| project.read(name))
    };
    assert!(build(1) == build(5));
}
