//! The way from source files to an executable.

mod host;
mod read;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use asterix_ir::Module;
use asterix_transform::{Parallel, Plan};
use clap::{Args, ValueEnum};

use crate::hints::HintFlags;
use crate::inputs::Inputs;
pub use read::{Fallback, read};

/// The flags that change what becomes of a program's loops.
#[derive(Args)]
pub struct Optimization {
    /// Apply every optimization, but use no threads
    #[arg(long, conflicts_with = "parallel")]
    serial: bool,

    /// When to use threads for a loop that allows them
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    parallel: When,

    #[command(flatten)]
    hints: HintFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum When {
    /// If that is faster
    Auto,
    /// However small the work is: for tests
    Always,
}

#[derive(Args)]
pub struct BuildOptions {
    #[command(flatten)]
    optimization: Optimization,

    /// Fail on a file that Asterix cannot compile, instead of handing it to the host compiler
    #[arg(long)]
    no_fallback: bool,
}

/// What a build has to tell.
pub struct Built {
    /// What went parallel, in a line or two.
    pub summary: String,
    /// The files that the host compiler took.
    pub fallbacks: Vec<PathBuf>,
}

pub fn build(inputs: &Inputs, options: &BuildOptions, executable: &Path) -> Result<Built> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let fallback = if options.no_fallback { Fallback::Never } else { Fallback::ObjectsIn(scratch.path()) };

    let mut program = read(inputs, fallback)?;
    let plan = optimize(&mut program.module, &options.optimization, |_, _| {})?;
    let target = asterix_codegen::Options { verify: verifies_every_pass(), ..Default::default() };
    let object = asterix_codegen::emit_object(&program.module, &target)?;
    host::link(&object, &program.binaries, inputs, scratch.path(), executable)?;

    Ok(Built { summary: plan.summary(&program.module), fallbacks: program.fallbacks })
}

/// Runs the optimizer, and shows `observe` the module after each named pass.
pub fn optimize(
    module: &mut Module,
    flags: &Optimization,
    mut observe: impl FnMut(&str, &Module),
) -> Result<Plan> {
    let parallel = match flags.parallel {
        _ if flags.serial => Parallel::Never,
        When::Auto => Parallel::Auto,
        When::Always => Parallel::Always,
    };
    let verifying = verifies_every_pass();
    flags.hints.apply(module)?;
    let plan =
        asterix_transform::optimize(module, &asterix_transform::Options { parallel }, &mut |pass, module| {
            observe(pass, module);
            // Later passes assume a valid module, so there is no going on.
            if verifying && let Err(error) = verify(module, pass) {
                crate::output::report_error(&error);
                std::process::exit(1);
            }
        });
    flags.hints.enforce(module, &plan)?;
    Ok(plan)
}

fn verifies_every_pass() -> bool {
    std::env::var_os("ASTERIX_VERIFY").is_some_and(|value| value == "1")
}

fn verify(module: &Module, pass: &str) -> Result<()> {
    asterix_ir::verify(module).with_context(|| format!("a bug in Asterix: invalid ASIF after `{pass}`"))
}
