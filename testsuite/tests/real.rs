//! Lua, SQLite, zlib and bzip2 give gcc's results, and their profiles make sense. Cargo fetches their sources.

use std::path::Path;
use std::process::Command;

use asterix_testsuite::compare::{self, CC_SHUFFLED, DEFAULT, Mode, OPENMP_GCC, SHUFFLED};
use asterix_testsuite::process;
use asterix_testsuite::real::Project;
use serde_json::Value;

fn check(project: Project, modes: &[Mode]) {
    let program = project.program(1).unwrap();
    compare::check(Path::new(env!("CARGO_BIN_EXE_asterix")), &program, modes).unwrap();
}

/// Tasks cover the work, and these functions are phases.
fn check_profile(project: Project, phases: &[&str]) {
    let (program, folder) = (project.program(1).unwrap(), tempfile::tempdir().unwrap());
    let asterix = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_asterix"));
        command.current_dir(folder.path()).args(arguments);
        command
    };
    let mut record = asterix(&["profile", "-o", "p"]);
    process::succeed(record.args(&program.flags).args(&program.files).arg("--").args(&program.arguments))
        .unwrap();
    let view = |name| -> Value {
        serde_json::from_slice(&process::succeed(&mut asterix(&[name, "--json", "p"])).unwrap().stdout)
            .unwrap()
    };
    assert!(view("tasks")["coverage"].as_f64() >= Some(0.9));
    let outline = view("phases")["outline"].take();
    for phase in phases {
        let entry = outline.as_array().unwrap().iter().find(|entry| entry["function"] == *phase).unwrap();
        assert!(entry["phase"].is_string(), "{entry}");
    }
}

#[test]
fn lua_has_phases() {
    check_profile(Project::Lua, &["f_parser", "luaD_precall", "singlestep"]);
}

#[test]
fn zlib_has_phases() {
    check_profile(Project::Zlib, &["deflate_slow", "_tr_flush_block", "inflate", "crc32"]);
}

#[test]
fn bzip2_has_phases() {
    check_profile(Project::Bzip2, &["BZ2_blockSort", "generateMTFValues", "sendMTFValues"]);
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
