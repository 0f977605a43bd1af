//! The benchmark: builds programs with Asterix and its peers, checks their output, and times them.

mod chart;
mod contender;
pub mod forecast;
pub mod load;
pub mod misses;
pub mod ranks;
mod report;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use crate::process::{self, Outcome};
use crate::programs::{self, Program, Size};
use crate::system;
use contender::Contender;

#[derive(Args)]
pub struct Options {
    /// C files, each a program, or folders of them [default: all workloads]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// A further C file to build into every program
    #[arg(long = "with", value_name = "FILE")]
    common_files: Vec<PathBuf>,

    /// A flag for every compiler, such as --flag=-DN=100
    #[arg(long = "flag", value_name = "FLAG", allow_hyphen_values = true)]
    flags: Vec<String>,

    /// The size of the workloads
    #[arg(long, default_value = "default")]
    size: Size,

    /// Whom to time besides gcc [default: all that are installed]
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    contenders: Vec<Contender>,

    /// Keep the best of this many runs
    #[arg(long, default_value = "5", value_name = "N")]
    runs: NonZero<u32>,

    /// Threads for the parallel contenders [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,

    /// Give up on a run after this long
    #[arg(long, default_value = "600", value_name = "SECONDS")]
    timeout: u64,

    /// Also write every measurement to this file
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,

    /// Also draw the result, as SVG, in this file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,

    /// Arguments for every program, in place of a workload's size
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

/// How one contender did on one program.
struct Measurement {
    contender: Contender,
    compile_time: Duration,
    best_time: Duration,
    peak_memory: u64,
    /// Every run printed what gcc's first did.
    same_output: bool,
}

/// The contenders that failed to build or to run are left out.
struct Race {
    program: String,
    measurements: Vec<Measurement>,
}

struct Bench<'a> {
    asterix: &'a Path,
    options: &'a Options,
    threads: usize,
    /// gcc is the first.
    contenders: Vec<Contender>,
}

/// Fails, after the report, if a build of Asterix is missing or wrong.
pub fn run(asterix: &Path, options: &Options) -> Result<()> {
    let bench = Bench::new(asterix, options, &options.contenders)?;
    let races = options.programs()?.iter().map(|program| bench.race(program)).collect::<Result<Vec<_>>>()?;
    print!("{}", report::tables(&races, &bench.contenders));
    if let Some(path) = &options.csv {
        report::write_csv(&races, path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    if let Some(path) = &options.chart {
        chart::write(&races, path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    for &ours in bench.contenders.iter().filter(|contender| !contender.is_peer()) {
        let wrong = races.iter().filter(|race| !race.of(ours).is_some_and(|result| result.same_output));
        let wrong: Vec<_> = wrong.map(|race| race.program.as_str()).collect();
        ensure!(wrong.is_empty(), "{ours} failed or differs from gcc on {}", wrong.join(", "));
    }
    Ok(())
}

/// Runs `benchmarks/fork_join.c`, which calls the runtime as compiled code does.
pub fn fork_join(asterix: &Path) -> Result<()> {
    run_benchmark(asterix, "fork_join.c", "runtime.c")
}

/// Runs `benchmarks/product.c`, which times a matrix product beside the machine's peak.
pub fn product(asterix: &Path) -> Result<()> {
    run_benchmark(asterix, "peak.c", "product.c")
}

fn run_benchmark(asterix: &Path, for_gcc: &str, for_asterix: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (object, executable) = (folder.path().join("benchmark.o"), folder.path().join("benchmark"));
    let source = |name: &str| Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks").join(name);
    process::succeed(
        Contender::GccNative.compiler(asterix, 1).arg("-c").arg(source(for_gcc)).arg("-o").arg(&object),
    )?;
    process::succeed(
        Command::new(asterix).arg("build").arg(source(for_asterix)).arg(&object).arg("-o").arg(&executable),
    )?;
    print!("{}", process::succeed(&mut Command::new(&executable))?.stdout_text());
    Ok(())
}

fn contenders(chosen: &[Contender]) -> Vec<Contender> {
    let wanted = |contender: &Contender| {
        chosen.is_empty() && contender.is_usual()
            || *contender == Contender::Gcc
            || chosen.contains(contender)
    };
    let all = Contender::value_variants().iter().copied();
    let (installed, missing): (Vec<_>, Vec<_>) =
        all.filter(wanted).partition(|contender| contender.is_installed());
    missing.iter().for_each(|contender| eprintln!("skipping {contender}: it is not installed"));
    installed
}

impl Options {
    fn programs(&self) -> Result<Vec<Program>> {
        let paths = if self.paths.is_empty() { &vec![programs::workloads_folder()] } else { &self.paths };
        let programs = programs::find(paths, self.size)?;
        ensure!(!programs.is_empty(), "there is no C file to measure");
        Ok(programs)
    }

    fn arguments<'a>(&'a self, program: &'a Program) -> &'a [String] {
        if self.arguments.is_empty() { &program.arguments } else { &self.arguments }
    }
}

impl<'a> Bench<'a> {
    fn new(asterix: &'a Path, options: &'a Options, chosen: &[Contender]) -> Result<Bench<'a>> {
        system::lift_stack_limit();
        let threads = options.threads.map_or_else(std::thread::available_parallelism, Ok)?.get();
        Ok(Bench { asterix, options, threads, contenders: contenders(chosen) })
    }

    /// The contenders take turns, so that a slow spell of the machine hits them alike.
    fn race(&self, program: &Program) -> Result<Race> {
        let name = Path::new(&program.name).file_name().unwrap_or_default().display().to_string();
        eprintln!("{name}");
        let folder = tempfile::tempdir()?;
        let executable = |contender: Contender| folder.path().join(contender.to_string());
        let complain = |contender, error: anyhow::Error| eprintln!("  {contender}: {error:#}");

        let mut measurements = Vec::new();
        for &contender in &self.contenders {
            match self.build(contender, program, &executable(contender)) {
                Ok(measurement) => measurements.push(measurement),
                Err(error) => complain(contender, error),
            }
        }
        let mut expected = None;
        for _ in 0..self.options.runs.get() {
            measurements.retain_mut(|measurement| {
                let contender = measurement.contender;
                let result = self.run_once(contender, program, &executable(contender));
                let result = result.and_then(|outcome| measurement.add(outcome, &mut expected));
                result.map_err(|error| complain(contender, error)).is_ok()
            });
        }
        Ok(Race { program: name, measurements })
    }

    fn build(&self, contender: Contender, program: &Program, executable: &Path) -> Result<Measurement> {
        let mut command = contender.compiler(self.asterix, self.threads);
        command.args(&program.files).args(&self.options.common_files).args(&self.options.flags);
        if contender.records() {
            command.arg("--instrument").arg(executable.with_extension("profile"));
        }
        let outcome = process::succeed(command.args(contender.libraries()).arg("-o").arg(executable))?;
        Ok(Measurement {
            contender,
            compile_time: outcome.time,
            best_time: Duration::MAX,
            peak_memory: 0,
            same_output: true,
        })
    }

    fn run_once(&self, contender: Contender, program: &Program, executable: &Path) -> Result<Outcome> {
        let mut command = process::built_program(executable);
        command.envs((contender == Contender::Barriers).then_some(("ASTERIX_TILES", "barriers")));
        command.args(self.options.arguments(program));
        process::run(
            command.env("OMP_NUM_THREADS", self.threads.to_string()),
            Duration::from_secs(self.options.timeout),
        )
    }
}

impl Measurement {
    fn add(&mut self, outcome: Outcome, expected: &mut Option<Outcome>) -> Result<()> {
        self.best_time = self.best_time.min(outcome.time);
        self.peak_memory = self.peak_memory.max(outcome.peak_memory);
        match expected {
            Some(expected) => {
                // The time of a run that crashed says nothing.
                ensure!(outcome.status == expected.status, "{}", outcome.status);
                self.same_output &= outcome.agrees_with(expected);
            }
            None => {
                ensure!(self.contender == Contender::Gcc, "there is no output of gcc to compare with");
                *expected = Some(outcome);
            }
        }
        Ok(())
    }
}

impl Race {
    fn of(&self, contender: Contender) -> Option<&Measurement> {
        self.measurements.iter().find(|measurement| measurement.contender == contender)
    }
}
