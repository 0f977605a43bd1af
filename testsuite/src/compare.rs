//! The first promise as a check: a program that Asterix builds behaves as it does under `gcc -O0`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::launcher::Launcher;
use crate::process::{self, Outcome, PATIENCE};
use crate::programs::Program;

/// One way to build a program, and the ways to run the result.
pub struct Mode {
    flags: &'static [&'static str],
    /// If the flags make C with OpenMP: the compiler and the flags that build it, without a warning.
    compiler: &'static [&'static str],
    /// Each run's scheduler and number of threads.
    runs: &'static [(&'static str, u32)],
    /// Each run is made under each of these mappings, and on each of these numbers of ranks.
    maps: &'static [&'static str],
    ranks: &'static [Ranks],
}

/// `None` is a start without a launcher.
type Ranks = Option<(Launcher, u32)>;

pub const SERIAL: Mode =
    Mode { flags: &["--serial"], compiler: &[], runs: &[("steal", 2)], maps: &["auto"], ranks: &[None] };
pub const DEFAULT: Mode = Mode { flags: &[], runs: &[("steal", 1), ("steal", 2), ("steal", 5)], ..SERIAL };
pub const SHUFFLED: Mode = Mode {
    flags: &["--parallel", "always"],
    runs: &[("shuffle", 1), ("shuffle", 2), ("shuffle", 5)],
    ..SERIAL
};
pub const CC_DEFAULT: Mode = Mode { flags: &["--backend", "cc"], ..DEFAULT };
pub const CC_SHUFFLED: Mode = Mode { flags: &["--backend", "cc", "--parallel", "always"], ..SHUFFLED };
pub const OPENMP_GCC: Mode = Mode {
    flags: &["--emit", "c", "--parallel", "always"],
    compiler: &["gcc", "-O2", "-march=native"],
    runs: &[("steal", 1), ("steal", 3)],
    ..SERIAL
};
pub const OPENMP_CLANG: Mode = Mode { compiler: &[CLANG, "-O2", "-march=native"], ..OPENMP_GCC };
pub const MAPPED: Mode = Mode {
    runs: &[("steal", 3), ("shuffle", 2), ("rr", 3), ("met", 2), ("eft", 4)],
    maps: &["auto", "close", "compact", "scatter", "none"],
    ..SHUFFLED
};
/// Under `steal` every loop that can goes to the ranks, and under `shuffle` three of four runs do.
pub const DISTRIBUTED: Mode = Mode {
    flags: &["--distributed", "--parallel", "always"],
    runs: &[("steal", 1), ("shuffle", 2)],
    ranks: &[Some((Launcher::Mpich, 1)), Some((Launcher::Mpich, 2)), Some((Launcher::Mpich, 3))],
    ..SERIAL
};
pub const CC_OPEN_MPI: Mode = Mode {
    flags: &["--distributed", "--backend", "cc"],
    runs: &[("shuffle", 1)],
    ranks: &[None, Some((Launcher::OpenMpi, 3))],
    ..SERIAL
};

const CLANG: &str = "clang-19";

pub fn has_clang() -> bool {
    process::succeed(Command::new(CLANG).args([
        "-fopenmp",
        "-fsyntax-only",
        "-include",
        "omp.h",
        "-xc",
        "/dev/null",
    ]))
    .is_ok()
}

/// Fails with the first difference in standard output or exit status.
pub fn check(asterix: &Path, program: &Program, modes: &[Mode]) -> Result<()> {
    let comparison = Comparison::build_with_gcc(program)?;
    let expected = process::run(&mut comparison.command(), PATIENCE)?;
    modes.iter().try_for_each(|mode| comparison.check(asterix, mode, Verify::Yes, &expected))
}

/// The program must do the same while it is recorded, and when it is built by the profile of a run with these arguments.
pub fn check_profiled(asterix: &Path, program: &Program, training: &[String]) -> Result<()> {
    const RECORDING: Mode = Mode { flags: &["--instrument", PROFILE], ..SERIAL };
    const GUIDED: Mode =
        Mode { flags: &["--profile", PROFILE], runs: &[("steal", 2), ("shuffle", 3)], ..SERIAL };
    const PROFILE: &str = "run.profile";
    let comparison = Comparison::build_with_gcc(program)?;
    let expected = process::run(&mut comparison.command(), PATIENCE)?;
    comparison.check(asterix, &RECORDING, Verify::Yes, &expected)?;
    std::fs::remove_file(comparison.folder.path().join(PROFILE))?;
    let mut trial = process::built_program(&comparison.executable());
    process::run(trial.args(training).current_dir(comparison.folder.path()), PATIENCE)?;
    process::succeed(Command::new(asterix).args(["tasks", PROFILE]).current_dir(comparison.folder.path()))?;
    comparison.check(asterix, &GUIDED, Verify::Yes, &expected)
}

/// Whether the compiler verifies the IR after each pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verify {
    Yes,
    No,
}

fn includes_atomics(file: &Path) -> bool {
    std::fs::read_to_string(file).is_ok_and(|text| text.contains("<stdatomic.h>"))
}

/// A folder in which one program is built and run, by gcc first.
pub(crate) struct Comparison<'a> {
    program: &'a Program,
    folder: TempDir,
}

impl<'a> Comparison<'a> {
    pub fn build_with_gcc(program: &'a Program) -> Result<Self> {
        let comparison = Comparison { program, folder: tempfile::tempdir()? };
        let mut gcc = Command::new("gcc");
        gcc.args(["-O0", "-w"])
            .args(&program.flags)
            .args(&program.files)
            .args(["-lm", "-latomic", "-pthread", "-o"]);
        process::succeed(gcc.arg(comparison.executable()))?;
        Ok(comparison)
    }

    /// Runs the latest build.
    pub fn command(&self) -> Command {
        self.command_on(None)
    }

    fn command_on(&self, ranks: Ranks) -> Command {
        let mut command = match ranks {
            Some((launcher, ranks)) => launcher.command(&self.executable(), ranks),
            None => process::built_program(&self.executable()),
        };
        command.args(&self.program.arguments).current_dir(self.folder.path());
        command
    }

    pub fn check(&self, asterix: &Path, mode: &Mode, verify: Verify, expected: &Outcome) -> Result<()> {
        let mut build = Command::new(asterix);
        build.current_dir(self.folder.path());
        if verify == Verify::Yes {
            build.env("ASTERIX_VERIFY", "1");
        }
        build.args(["build", "--no-fallback"]).args(mode.flags).args(&self.program.flags);
        // Only where it may be needed, since a foreign library makes the link take another path.
        let atomics = self.program.files.iter().any(|file| includes_atomics(file)).then_some("-latomic");
        build.args(atomics);
        let (executable, way) = (self.executable(), [mode.flags, mode.compiler].concat().join(" "));
        let product = executable.with_extension(if mode.compiler.is_empty() { "" } else { "c" });
        process::succeed(build.args(&self.program.files).arg("-o").arg(&product))?;
        if let [compiler, flags @ ..] = mode.compiler {
            let mut build = Command::new(compiler);
            build.args(flags).args(["-fopenmp", "-Wall", "-Wextra", "-Werror"]).arg(&product);
            process::succeed(build.args(atomics).args(["-lm", "-o"]).arg(executable))?;
        }
        let places = mode.maps.iter().flat_map(|&map| mode.ranks.iter().map(move |&ranks| (map, ranks)));
        for ((scheduler, threads), (map, ranks)) in
            places.flat_map(|place| mode.runs.iter().map(move |run| (run, place)))
        {
            let count = threads.to_string();
            let settings = match mode.compiler {
                [] => vec![
                    ("ASTERIX_SCHEDULER", *scheduler),
                    ("ASTERIX_THREADS", &count),
                    ("ASTERIX_SEED", &count),
                    ("ASTERIX_MAP", map),
                ],
                // Threads that spin while they wait would starve those of other tests.
                _ => vec![("OMP_NUM_THREADS", &*count), ("OMP_WAIT_POLICY", "passive")],
            };
            let run = || process::run(self.command_on(ranks).envs(settings.clone()), PATIENCE);
            let actual = if ranks.is_some() { Launcher::persist(run) } else { run() }?;
            same(expected, &actual).with_context(|| {
                let settings: Vec<_> =
                    settings.iter().map(|(name, value)| format!("{name}={value}")).collect();
                let on = ranks
                    .map_or(String::new(), |(launcher, ranks)| format!(" on {ranks} ranks of {launcher:?}"));
                format!("built with [{way}] and run with {}{on}", settings.join(" "))
            })?;
        }
        Ok(())
    }

    fn executable(&self) -> PathBuf {
        self.folder.path().join("program")
    }
}

fn same(expected: &Outcome, actual: &Outcome) -> Result<()> {
    ensure!(
        actual.status == expected.status,
        "{}, but under gcc {}\n{}",
        actual.status,
        expected.status,
        actual.stderr
    );
    let is_newline = |&byte: &u8| byte == b'\n';
    let (mut ours, mut theirs) = (actual.stdout.split(is_newline), expected.stdout.split(is_newline));
    for number in 1.. {
        let (ours, theirs) = (ours.next(), theirs.next());
        let show =
            |line: Option<&[u8]>| line.map_or("missing".into(), |line| format!("`{}`", line.escape_ascii()));
        ensure!(ours == theirs, "line {number} is {}, but under gcc {}", show(ours), show(theirs));
        if ours.is_none() {
            break;
        }
    }
    Ok(())
}
