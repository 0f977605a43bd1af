//! The shape of the code for hand-written ASIF, and what is refused.

use std::process::Command;

use asterix_codegen::{Cpu, Options, emit_object};
use asterix_ir::{Module, parse, verify};

use crate::{cc, source, succeed, write_object};

fn shapes() -> Module {
    let module = parse(&std::fs::read_to_string(source("shapes.asif")).unwrap()).unwrap();
    verify(&module).unwrap();
    module
}

#[test]
fn runs() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("shapes");
    cc(&[&write_object(&shapes(), Options::default(), folder.path())], &[], &program);
    assert_eq!(succeed(&mut Command::new(program)).stdout, b"1624 1624 232 16240 3 10\n4 4\n");
}

#[test]
fn listing() {
    let folder = tempfile::tempdir().unwrap();
    let object = write_object(&shapes(), Options { cpu: Cpu::Portable, ..Options::default() }, folder.path());
    let mut listing = String::new();
    for function in ["dot", "search", "roots", "several"] {
        let mut objdump = Command::new("objdump");
        objdump.args(["-Mintel", "--no-show-raw-insn", &format!("--disassemble={function}")]).arg(&object);
        let text = String::from_utf8(succeed(&mut objdump).stdout).unwrap();
        // What follows the return is cold code and constants.
        let lines =
            text.lines().skip_while(|line| !line.ends_with(">:")).take_while(|line| !line.contains("ret"));
        listing.extend(lines.map(|line| format!("{}\n", line.split('#').next().unwrap().trim())));
    }
    insta::assert_snapshot!(listing);
}

#[test]
fn output_is_deterministic() {
    let emit = || emit_object(&shapes(), &Options::default()).unwrap();
    assert_eq!(emit(), emit());
}

#[test]
fn refusals() {
    let prune = "prune 0, 8, 100 (%0: i64, %1: i64) {} {}";
    let cases = [
        (prune, "a prune was not outlined"),
        ("%0: ptr = local[4000000000, 8]", "its local variables take more than 1 GiB of stack"),
        ("%0: f32x4 = call @f()", "a vector is passed to or from a function"),
    ];
    for (inst, cause) in cases {
        let text = format!("asif 1\nfile 0 \"a.c\"\nfunction @f () at 0:3:1 {{\n  {inst}\n  return\n}}\n");
        let error = emit_object(&parse(&text).unwrap(), &Options::default()).unwrap_err();
        assert_eq!(error.to_string(), format!("a.c:3: cannot generate code for `f`: {cause}"));
    }
}
