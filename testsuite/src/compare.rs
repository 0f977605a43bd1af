//! The first promise as a check: a program that Asterix builds behaves as it does under `gcc -O0`.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process::{self, Outcome, PATIENCE};
use crate::programs::Program;

/// One way to build a program, and the ways to run the result.
pub struct Mode {
    flags: &'static [&'static str],
    /// Each run's scheduler and number of threads.
    runs: &'static [(&'static str, u32)],
}

pub const SERIAL: Mode = Mode { flags: &["--serial"], runs: &[("steal", 2)] };
pub const DEFAULT: Mode = Mode { flags: &[], runs: &[("steal", 1), ("steal", 2), ("steal", 5)] };
pub const SHUFFLED: Mode =
    Mode { flags: &["--parallel", "always"], runs: &[("shuffle", 1), ("shuffle", 2), ("shuffle", 5)] };

/// Fails with the first difference in standard output or exit status.
pub fn check(asterix: &Path, program: &Program, modes: &[Mode]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let executable = folder.path().join("program");
    let command = || {
        let mut command = process::built_program(&executable);
        command.args(&program.arguments).current_dir(folder.path());
        command
    };

    let mut gcc = Command::new("gcc");
    process::succeed(
        gcc.args(["-O0", "-w"]).args(&program.files).args(["-lm", "-pthread", "-o"]).arg(&executable),
    )?;
    let expected = process::run(&mut command(), PATIENCE)?;

    for mode in modes {
        let mut build = Command::new(asterix);
        build.env("ASTERIX_VERIFY", "1").args(["build", "--no-fallback"]).args(mode.flags);
        process::succeed(build.args(&program.files).arg("-o").arg(&executable))?;
        for (scheduler, threads) in mode.runs {
            let count = threads.to_string();
            let settings =
                [("ASTERIX_SCHEDULER", *scheduler), ("ASTERIX_THREADS", &count), ("ASTERIX_SEED", &count)];
            let actual = process::run(command().envs(settings), PATIENCE)?;
            same(&expected, &actual).with_context(|| {
                let settings = settings.map(|(name, value)| format!("{name}={value}")).join(" ");
                format!("built with [{}] and run with {settings}", mode.flags.join(" "))
            })?;
        }
    }
    Ok(())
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
