//! Runs a command under a time limit, and measures it.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::system;

/// Turns a hang into a failure. Nothing that works comes near it.
pub const PATIENCE: Duration = Duration::from_secs(120);
/// The same for a compiler, whose debug build takes minutes over SQLite.
const BUILD_PATIENCE: Duration = Duration::from_secs(1200);

pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub time: Duration,
    /// Resident bytes.
    pub peak_memory: u64,
}

impl Outcome {
    pub fn stdout_text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Whether the two runs printed the same and ended in the same way.
    pub fn agrees_with(&self, other: &Outcome) -> bool {
        (self.status, &self.stdout) == (other.status, &other.stdout)
    }
}

/// A command for a built program, free of the settings in this process's environment.
pub fn built_program(executable: &Path) -> Command {
    let mut command = Command::new(executable);
    for name in [
        "ASTERIX_THREADS",
        "ASTERIX_SCHEDULER",
        "ASTERIX_SEED",
        "ASTERIX_TILES",
        "ASTERIX_TRACE",
        "ASTERIX_MACHINE",
        "ASTERIX_MAP",
        "ASTERIX_TIMEOUT",
        "ASTERIX_TRAFFIC",
        "OMP_NUM_THREADS",
    ] {
        command.env_remove(name);
    }
    command
}

/// Runs a command that has to succeed.
pub fn succeed(command: &mut Command) -> Result<Outcome> {
    let outcome = run(command, BUILD_PATIENCE)?;
    ensure!(outcome.status.success(), "{command:?} failed ({})\n{}", outcome.status, outcome.stderr);
    Ok(outcome)
}

pub fn run(command: &mut Command, limit: Duration) -> Result<Outcome> {
    // Files, unlike pipes, need no reader that would compete with the program for a core.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let start = Instant::now();
    let child = command.spawn().with_context(|| format!("cannot start {:?}", command.get_program()))?.id();

    let (finished, watched) = mpsc::channel::<()>();
    let watchdog = thread::spawn(move || {
        if watched.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            system::kill(child);
        }
    });
    let (status, peak_memory) = system::wait(child)?;
    let time = start.elapsed();
    drop(finished);
    watchdog.join().expect("the watchdog does not panic");
    ensure!(time < limit, "{command:?} did not end within {limit:?}");

    let stderr = String::from_utf8_lossy(&contents(stderr)?).into_owned();
    Ok(Outcome { status, stdout: contents(stdout)?, stderr, time, peak_memory })
}

fn contents(mut file: File) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
