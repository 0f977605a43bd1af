//! Tests that link objects with the host compiler and run them.

mod c_text;
mod machine_code;
mod operations;
mod programs;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use asterix_codegen::{Cpu, Dialect, Options, emit_c, emit_object};
use asterix_ir::Module;

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(name)
}

/// The module's object from each back end, after the name of that.
fn write_objects(module: &Module, cpu: Cpu, folder: &Path) -> [(&'static str, PathBuf); 2] {
    let (text, object) = (folder.join("module.c"), folder.join("through_c.o"));
    let dialect = Dialect::Host { is_wide: cpu.has_wide_vectors() };
    fs::write(&text, emit_c(module, dialect, &Default::default()).unwrap()).unwrap();
    let target = if cpu == Cpu::Host { "-march=native" } else { "-march=x86-64-v2" };
    cc(&[&text], &["-c", "-O1", "-fPIC", "-mcmodel=medium", target], &object);
    [("Cranelift", write_object(module, Options { cpu, ..Options::default() }, folder)), ("C", object)]
}

fn write_object(module: &Module, options: Options, folder: &Path) -> PathBuf {
    let object = folder.join("module.o");
    fs::write(&object, emit_object(module, &Options { verify: true, ..options }).unwrap()).unwrap();
    object
}

/// A warning of the linker, such as for an executable stack or a text relocation, is a failure.
fn cc(inputs: &[&Path], flags: &[&str], output: &Path) {
    let mut command = Command::new("cc");
    command
        .args(inputs)
        .args(flags)
        .args(["-w", "-Wl,--fatal-warnings", "-lm", "-pthread", "-o"])
        .arg(output);
    succeed(&mut command);
}

fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    output
}
