//! C programs that must print what they do when the host compiler builds them.
//!
//! Each is compiled twice, with `OURS` defined and without, and the halves are linked together. For the
//! reference both come from the host compiler, so calls between them test the ABI in both directions.

use std::path::Path;
use std::process::Command;

use asterix_codegen::{Cpu, Options};

use crate::{cc, source, succeed, write_object, write_objects};

#[test]
fn records_and_wide_scalars_cross_the_abi() {
    check("abi.c");
}

#[test]
fn variadic_functions_cross_the_abi() {
    check("variadic.c");
}

#[test]
fn control_flow() {
    check("control.c");
}

#[test]
fn jump_tables() {
    check("dispatch.c");
}

#[test]
fn locals_of_every_kind() {
    check("locals.c");
}

#[test]
fn frames_unwind() {
    check("unwind.c");
}

#[test]
fn symbols_of_every_kind() {
    check("symbols.c");
}

#[test]
fn floating_point_flags() {
    check("flags.c");
}

fn check(name: &str) {
    let (path, folder) = (source(name), tempfile::tempdir().unwrap());
    let [reference, program, library] =
        ["reference.o", "program", "ours.so"].map(|name| folder.path().join(name));
    let run = |half: &Path| {
        cc(&[&path, half], &[], &program);
        String::from_utf8(succeed(&mut Command::new(&program)).stdout).unwrap()
    };
    cc(&[&path], &["-c", "-DOURS", "-mcmodel=medium"], &reference);
    let expected = run(&reference);
    assert!(!expected.is_empty());

    let options =
        asterix_frontend::Options { preprocessor_args: vec!["-DOURS".into()], ..Default::default() };
    let mut module = asterix_frontend::compile(&path, &options).unwrap();
    let shared = write_object(&module, Options::default(), folder.path());
    cc(&[&shared], &["-shared"], &library);
    assert_eq!(run(&library), expected, "as a shared library");

    asterix_transform::canonicalize(&mut module);
    for (backend, object) in write_objects(&module, Cpu::Host, folder.path()) {
        assert_eq!(run(&object), expected, "in SSA form, through {backend}");
    }
}
