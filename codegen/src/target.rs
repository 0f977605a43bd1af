//! Cranelift's settings.

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};

use crate::{Cpu, Error, Options};

const SETTINGS: [(&str, &str); 8] = [
    ("opt_level", "none"),
    ("is_pic", "true"),
    ("use_colocated_libcalls", "true"),
    ("tls_model", "elf_gd"),
    // Arguments on the stack are found through the frame pointer.
    ("preserve_frame_pointers", "true"),
    ("unwind_info", "true"),
    ("enable_probestack", "true"),
    ("probestack_strategy", "inline"),
];

pub fn isa(options: &Options) -> Result<OwnedTargetIsa, Error> {
    let mut flags = settings::builder();
    for (name, value) in SETTINGS {
        flags.set(name, value).map_err(unsupported)?;
    }
    flags.set("enable_verifier", &options.verify.to_string()).map_err(unsupported)?;

    let mut cpu = isa::lookup_by_name("x86_64-unknown-linux-gnu").map_err(unsupported)?;
    cpu.enable(if options.cpu == Cpu::V3 { "x86-64-v3" } else { "x86-64-v2" }).map_err(unsupported)?;
    if options.cpu == Cpu::V3 {
        // Cranelift's preset leaves it out, and uses neither FMA nor AVX2 without it.
        cpu.enable("has_avx").map_err(unsupported)?;
    }
    if options.cpu == Cpu::Host {
        cranelift_native::infer_native_flags(&mut cpu).map_err(unsupported)?;
    }
    cpu.finish(settings::Flags::new(flags)).map_err(unsupported)
}

fn unsupported(cause: impl ToString) -> Error {
    Error::Target(cause.to_string())
}
