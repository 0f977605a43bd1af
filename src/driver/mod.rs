//! The way from source files to an executable.
//!
//! A [`Source`] becomes a [`Unit`] of ASIF, or an object of the `host` compiler. A unit may wait in a `section`
//! of its own object. [`link()`] compiles all units as one, for a `backend`, and a [`Destination`] receives the product.
//! `openmp` writes C in place of an executable.

mod backend;
mod destination;
pub mod host;
mod link;
mod math;
pub mod openmp;
mod program;
mod scratch;
pub mod section;
mod source;
mod unit;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use asterix_codegen::Cpu;
use asterix_ir::Module;
use asterix_transform::{Parallel, Plan, TunedTiles};
use clap::{Args, ValueEnum};

use crate::hints::HintFlags;
use crate::inputs::Inputs;
use crate::profiles::{Guide, RecordingFlags};
use crate::tune::{self, file::Tuning};
pub use backend::Backend;
pub use destination::Destination;
pub use link::{Input, Linked, Word, link, module as linked_module};
pub use math::MathFlags;
pub use program::module;
pub use scratch::Scratch;
pub use source::{CompileFlags, Compiled, Language, Reading, Source, ensure_readable, starts_with};
pub use unit::{Instructions, Unit};

/// The flags that change what becomes of a program's loops.
#[derive(Args, Clone, Default)]
pub struct Optimization {
    /// Apply every optimization, but use no threads
    #[arg(long, conflicts_with = "parallel")]
    serial: bool,

    /// When to use threads for a loop that allows them
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    parallel: When,

    /// Let loops run across the ranks of `mpirun` or `srun` too
    #[arg(long, conflicts_with_all = ["serial", "instrument"])]
    pub distributed: bool,

    /// What makes the machine code [default: what ASTERIX_BACKEND or the tuning file says, or cranelift]
    #[arg(long, value_name = "NAME")]
    pub backend: Option<Backend>,

    /// Choose levels, grain and speculation by this file of `asterix profile`
    #[arg(long, value_name = "PROFILE")]
    pub profile: Option<PathBuf>,

    /// Make a serial program that adds each of its runs to this profile
    #[arg(long, value_name = "PROFILE", conflicts_with = "profile")]
    instrument: Option<PathBuf>,

    #[command(flatten)]
    recording: RecordingFlags,

    #[command(flatten)]
    hints: HintFlags,

    /// A file of `asterix tune`. Each command has its own way to find one.
    #[arg(skip)]
    pub tuning: Option<PathBuf>,

    #[arg(skip)]
    lacks_runtime: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum When {
    /// If that is faster
    #[default]
    Auto,
    /// However small the work is: for tests
    Always,
}

impl Optimization {
    /// What a plain `build` with these flags does.
    pub fn of(backend: Option<Backend>, hints: HintFlags) -> Optimization {
        Optimization { backend, hints, ..Optimization::default() }
    }

    pub fn made_serial(&self) -> Optimization {
        let mut serial = Optimization { serial: true, distributed: false, ..self.clone() };
        serial.hints.require_parallel.clear();
        serial
    }

    pub fn is_serial(&self) -> bool {
        self.serial
    }

    pub fn is_always(&self) -> bool {
        self.parallel == When::Always
    }

    /// The files that the optimizer reads.
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.tuning.iter().chain(&self.profile).cloned()
    }

    fn tuned(&self) -> Result<Tuning> {
        Ok(self.tuning.as_deref().map(tune::file::read).transpose()?.unwrap_or_default())
    }

    /// By the flag, or else by the environment.
    pub fn asked_backend(&self) -> Result<Option<Backend>> {
        self.backend.map_or_else(Backend::of_environment, |backend| Ok(Some(backend)))
    }

    pub fn chosen_backend(&self) -> Result<Backend> {
        let (asked, tuned) = (self.asked_backend()?, self.tuned()?.backend);
        if let (None, Backend::Cc, Some(file)) = (asked, tuned, &self.tuning) {
            crate::output::note(format_args!("using the back end cc, as {} says", file.display()));
        }
        Ok(asked.unwrap_or(tuned))
    }
}

#[derive(Args)]
pub struct BuildOptions {
    #[command(flatten)]
    pub optimization: Optimization,

    /// Fail on a file that Asterix cannot compile, instead of handing it to the host compiler
    #[arg(long)]
    pub no_fallback: bool,

    /// Write the program in this form, in place of an executable
    #[arg(long, value_name = "FORM", conflicts_with_all = ["backend", "instrument", "distributed"])]
    pub emit: Option<openmp::Emit>,

    /// Add line tables, for debuggers and profilers
    #[arg(short = 'g')]
    debug_info: bool,
}

impl BuildOptions {
    pub fn of(optimization: Optimization) -> BuildOptions {
        BuildOptions { optimization, no_fallback: false, emit: None, debug_info: false }
    }

    pub fn instrumenting(profile: &Path, recording: RecordingFlags, no_fallback: bool) -> BuildOptions {
        let optimization =
            Optimization { instrument: Some(profile.to_owned()), recording, ..Optimization::default() };
        BuildOptions { no_fallback, ..BuildOptions::of(optimization) }
    }

    /// Where the product of a link goes.
    pub fn destination<'p>(
        &self,
        path: &'p Path,
        inputs: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Result<Destination<'p>> {
        if self.emit.is_some() {
            Destination::for_text(path)?.sparing(inputs)
        } else {
            Destination::for_code(path, inputs)
        }
    }
}

/// What a build has to tell.
pub struct Built {
    /// What went parallel, in a line or two.
    pub summary: String,
    /// The files that the host compiler took.
    pub fallbacks: Vec<PathBuf>,
    /// All the files that went into it.
    pub files: Vec<PathBuf>,
    pub tilings: Vec<TunedTiles>,
}

/// Makes an executable, or what `--emit` asks for. An older file at `output` stays intact until the new one is complete.
pub fn build(inputs: &Inputs, options: &BuildOptions, output: &Path) -> Result<Built> {
    let database = inputs.database.as_deref().map(crate::cc::database::file);
    let destination = options.destination(output, inputs.files.iter().chain(&database))?;
    let scratch = Scratch::new()?;
    let ((product, mut linked), fallbacks) = if options.emit.is_some() {
        (openmp::write(module(inputs)?, &options.optimization, &scratch)?, Vec::new())
    } else {
        let ((line, fallbacks), product) =
            (program::compile(inputs, options, &scratch)?, scratch.path(output)?);
        let linked = link(line, &options.optimization, &scratch, &product)?;
        ((product, linked), fallbacks)
    };
    linked.files.extend(database);
    destination.sparing(&linked.files)?.install(&product)?;
    Ok(Built { summary: linked.summary, fallbacks, files: linked.files, tilings: linked.tilings })
}

/// The results of files that were compiled side by side. If some failed, all but the last are reported here.
pub fn all_or_errors<T>(results: Vec<Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut failure) = (Vec::new(), None);
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(error) => failure.replace(error).iter().for_each(crate::output::report_error),
        }
    }
    failure.map_or(Ok(values), Err)
}

/// Runs the optimizer as `build` would, and shows `observe` the module after each named pass.
pub fn optimize(
    module: &mut Module,
    flags: &Optimization,
    observe: impl FnMut(&str, &Module),
) -> Result<Plan> {
    optimize_for(flags.chosen_backend()?.aim(Cpu::Host), module, flags, observe)
}

fn optimize_for(
    backend: asterix_transform::Backend,
    module: &mut Module,
    flags: &Optimization,
    mut observe: impl FnMut(&str, &Module),
) -> Result<Plan> {
    let is_recording = flags.instrument.is_some();
    ensure!(is_recording || !flags.recording.is_given(), "--control-only and --kernel need --instrument");
    let parallel = match flags.parallel {
        _ if flags.serial || is_recording => Parallel::Never,
        When::Auto => Parallel::Auto,
        When::Always => Parallel::Always,
    };
    let verifying = verifies_every_pass();
    flags.hints.apply(module)?;
    if let Some(path) = &flags.profile {
        Guide::read(path, module)?.apply(module);
    }
    if let Some(path) = &flags.instrument {
        flags.recording.instrument(module, path)?;
        if verifying {
            verify(module, "instrument")?;
        }
    }
    let lacks_runtime = flags.lacks_runtime || is_recording;
    let Tuning { tiles: tuned, backend: tuned_backend } = flags.tuned()?;
    let optimize = if flags.distributed {
        asterix_transform::optimize_for_ranks
    } else {
        asterix_transform::optimize_for
    };
    let plan = optimize(
        backend,
        module,
        &asterix_transform::Options { parallel, tuned: tuned.clone(), lacks_runtime },
        &mut |pass, module| {
            observe(pass, module);
            // Later passes assume a valid module, so there is no going on.
            if verifying && let Err(error) = verify(module, pass) {
                crate::output::report_error(&error);
                std::process::exit(1);
            }
        },
    );
    plan.warning().inspect(|warning| crate::output::note(format_args!("warning: {warning}")));
    if let Some(file) =
        flags.tuning.as_ref().filter(|_| !tuned.is_empty() || tuned_backend == Backend::default())
    {
        tune::report_use(file, &tuned, &tune::tilings(module, &plan));
    }
    flags.hints.enforce(module, &plan)?;
    Ok(plan)
}

fn verifies_every_pass() -> bool {
    std::env::var_os("ASTERIX_VERIFY").is_some_and(|value| value == "1")
}

fn verify(module: &Module, pass: &str) -> Result<()> {
    asterix_ir::verify(module).with_context(|| format!("a bug in Asterix: invalid ASIF after `{pass}`"))
}
