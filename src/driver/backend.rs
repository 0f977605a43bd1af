//! From an optimized module to an object: through Cranelift, or as C through the host compiler.

use std::collections::BTreeMap;
use std::fs::{self, File};

use anyhow::{Result, ensure};
use asterix_codegen::{Cpu, Dialect, Options};
use asterix_ir::Module;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::{Scratch, host};

/// The C has ASIF's meaning only under these. Its own pragmas add what only one compiler understands.
#[rustfmt::skip]
const FLAGS: &[&str] = &[
    "-O3", "-std=gnu11", "-w", "-fPIC", "-fopenmp-simd", "-ffp-contract=off", "-fno-builtin", "-fno-math-errno",
    "-fno-strict-overflow", "-fno-delete-null-pointer-checks", "-fno-stack-protector", "-fstack-clash-protection",
];

const CHOICE: &str = "ASTERIX_BACKEND";

/// More static data than this may lie beyond the reach of relative addresses.
const NEAR_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// Quick to compile, with 128-bit vectors
    #[default]
    Cranelift,
    /// The host's C compiler, with 256-bit vectors where the processor has them
    Cc,
}

impl Backend {
    pub fn of_environment() -> Result<Option<Backend>> {
        let Some(name) = std::env::var_os(CHOICE).filter(|name| !name.is_empty()) else { return Ok(None) };
        let found = Backend::value_variants().iter().find(|backend| name == backend.name());
        ensure!(found.is_some(), "{CHOICE} is `{}`, but must be cranelift or cc", name.display());
        Ok(found.copied())
    }

    pub fn name(self) -> &'static str {
        match self {
            Backend::Cranelift => "cranelift",
            Backend::Cc => "cc",
        }
    }

    /// What the optimizer has to aim at.
    pub fn aim(self, cpu: Cpu) -> asterix_transform::Backend {
        match self {
            Backend::Cranelift => asterix_transform::Backend::Cranelift,
            Backend::Cc => asterix_transform::Backend::Cc { is_wide: cpu.has_wide_vectors() },
        }
    }

    pub fn emit(self, module: &Module, options: &Options) -> Result<Vec<u8>> {
        match self {
            Backend::Cranelift => Ok(asterix_codegen::emit_object(module, options)?),
            Backend::Cc => through_host(module, options),
        }
    }
}

fn through_host(module: &Module, options: &Options) -> Result<Vec<u8>> {
    let dialect = Dialect::Host { is_wide: options.cpu.has_wide_vectors() };
    let (text, scratch) = (asterix_codegen::emit_c(module, dialect, &BTreeMap::new())?, Scratch::new()?);
    let (source, object) = (scratch.write("program.c", text.as_bytes())?, scratch.path("program.o")?);
    let mut command = host::compiler()?;
    command.args(FLAGS).arg(match options.cpu {
        Cpu::Host => "-march=native",
        Cpu::V3 => "-march=x86-64-v3",
        Cpu::Portable => "-march=x86-64-v2",
    });
    let is_strict = module.functions.values().any(|func| func.strict_float);
    command.arg(if is_strict { "-frounding-math" } else { "-fno-trapping-math" });
    let data_bytes = module.data.values().fold(0u64, |sum, data| sum.saturating_add(data.size));
    command
        .args((data_bytes > NEAR_BYTES).then_some("-mcmodel=medium"))
        .args(options.debug_info.then_some("-g"));
    // Read as a stream, so that the object does not record a temporary path.
    command.args(["-c", "-x", "c", "-", "-o"]).arg(&object).stdin(File::open(source)?);
    let result = host::run(&mut command)?;
    let messages = String::from_utf8_lossy(&result.stderr);
    ensure!(
        result.status.success(),
        "the host compiler failed on the C of `--backend cc`, which needs gcc 12 or later\n{}",
        messages.lines().take(20).collect::<Vec<_>>().join("\n")
    );
    Ok(fs::read(object)?)
}
