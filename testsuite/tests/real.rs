//! Lua, SQLite, zlib and bzip2 give gcc's results. Cargo fetches their sources.

use std::path::Path;

use asterix_testsuite::compare::{self, CC_SHUFFLED, DEFAULT, Mode, OPENMP_GCC, SHUFFLED};
use asterix_testsuite::real::Project;

fn check(project: Project, modes: &[Mode]) {
    let program = project.program(1).unwrap();
    compare::check(Path::new(env!("CARGO_BIN_EXE_asterix")), &program, modes).unwrap();
}

#[test]
fn lua() {
    check(Project::Lua, &[SHUFFLED, CC_SHUFFLED]);
}

#[test]
fn sqlite() {
    check(Project::Sqlite, &[SHUFFLED]);
}

#[test]
fn zlib() {
    check(Project::Zlib, &[SHUFFLED, OPENMP_GCC]);
}

#[test]
fn bzip2() {
    check(Project::Bzip2, &[DEFAULT, SHUFFLED, CC_SHUFFLED]);
}
