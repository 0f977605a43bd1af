//! The host's `cc`: the linker, and the compiler of last resort.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};

use crate::inputs::Inputs;
use crate::output;

/// The `runtime` crate, as `build.rs` compiled it.
const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/asterix_runtime.o"));

/// Links the compiled module with the runtime, the user's binaries and libraries, libm and threads.
pub fn link(
    object: &[u8],
    binaries: &[PathBuf],
    inputs: &Inputs,
    scratch: &Path,
    executable: &Path,
) -> Result<()> {
    let mut cc = Command::new("cc");
    for (name, bytes) in [("program.o", object), ("runtime.o", RUNTIME)] {
        let path = scratch.join(name);
        fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
        cc.arg(path);
    }
    cc.args(binaries.iter().map(|binary| as_operand(binary)));
    for folder in &inputs.library_folders {
        cc.arg("-L").arg(folder);
    }
    cc.args(inputs.libraries.iter().map(|name| format!("-l{name}")));
    let result = run(cc.args(["-lm", "-pthread", "-Wl,--gc-sections", "-o"]).arg(executable))?;

    let messages = String::from_utf8_lossy(&result.stderr);
    ensure!(result.status.success(), "linking failed\n{messages}");
    if !messages.is_empty() {
        output::note(messages);
    }
    Ok(())
}

/// Whether the host compiler accepts the file. The flags keep the results those of an unoptimized build.
pub fn compile(file: &Path, preprocessor_flags: &[OsString], object: &Path) -> Result<bool> {
    let mut cc = Command::new("cc");
    cc.args(["-c", "-O2", "-ffp-contract=off", "-frounding-math", "-fno-strict-aliasing"])
        .args(preprocessor_flags);
    Ok(run(cc.arg(as_operand(file)).arg("-o").arg(object))?.status.success())
}

/// Keeps `cc` from reading a name such as `-x.o` or `@x.o` as an option.
fn as_operand(path: &Path) -> PathBuf {
    Path::new(".").join(path)
}

fn run(cc: &mut Command) -> Result<Output> {
    cc.output().context("cannot run `cc`; Asterix needs a C compiler, such as gcc, under that name")
}
