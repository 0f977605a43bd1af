//! `asterix-cc`, as build systems and their users meet it.

mod database;
mod fallback;
mod flags;
mod libraries;
mod objects;
mod outputs;
#[allow(dead_code, reason = "shared with other tests")]
#[path = "../commands/project.rs"]
mod project;
mod systems;

use project::{Project, assert_says, lacks};

/// The loop in `main.c` is parallel only for one who sees `mix.c` as well.
const MAIN: &[u8] = b"\
#include \"mix.h\"
int printf(const char *, ...);
static long table[999];
int main(void) {
    for (int i = 0; i < 999; i++) table[i] = mix(i);
    printf(\"%ld\\n\", table[998]);
}
";
const MIX: &[u8] = b"#include \"mix.h\"\nlong mix(long x) { return x * x + BIAS; }\n";
const HEADER: &[u8] = b"#ifndef BIAS\n#define BIAS 1\n#endif\nlong mix(long);\n";
const ANSWER: &str = "996005\n";

/// Strict, and eager for threads.
const CC: &str = "asterix-cc --no-fallback --parallel always";

fn two_files() -> Project {
    Project::new(&[("main.c", MAIN), ("mix.c", MIX), ("mix.h", HEADER)])
}

/// Whether a program or library has the proxy of a parallel loop.
#[track_caller]
fn is_parallel(project: &Project, file: &str) -> bool {
    let symbols = project.output(&format!("nm {file}"));
    symbols.contains(".prune") || symbols.contains("_prune")
}

/// What a command that succeeds says on stderr.
#[track_caller]
fn notes(project: &Project, line: &str) -> String {
    project.output(&format!("({line}) 2>&1 >/dev/null"))
}
