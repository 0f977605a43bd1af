//! Starts a program on several ranks of this machine, under either of Debian's two kinds of MPI.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;

use crate::process::{self, Outcome};

const ATTEMPTS: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Launcher {
    Mpich,
    OpenMpi,
}

impl Launcher {
    /// The words before the number of ranks. Open MPI has to be told what MPICH does unasked.
    pub fn words(self) -> &'static [&'static str] {
        match self {
            Launcher::Mpich => &["mpirun.mpich", "-n"],
            Launcher::OpenMpi => {
                &["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n"]
            }
        }
    }

    pub fn is_installed(self) -> bool {
        process::succeed(Command::new(self.words()[0]).arg("--version")).is_ok()
    }

    /// On a busy machine, MPICH's launcher can die of passing the end of its input to a job that is already over, even
    /// one of `true`. Such a run is made again. A rank's signal does not look like that: it becomes an exit status.
    pub fn persist(run: impl Fn() -> Result<Outcome>) -> Result<Outcome> {
        for _ in 1..ATTEMPTS {
            let outcome = run()?;
            if outcome.status.signal() != Some(libc::SIGPIPE) {
                return Ok(outcome);
            }
        }
        run()
    }

    /// As [`process::built_program`].
    pub fn command(self, executable: &Path, ranks: u32) -> Command {
        let mut command = process::built_program(self.words()[0].as_ref());
        command.args(&self.words()[1..]).arg(ranks.to_string()).arg(executable);
        command
    }
}

/// What rank 0 says at the end of a job, if it is asked to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub runs: u64,
    pub bytes: u64,
}

impl Traffic {
    pub const SETTING: (&str, &str) = ("ASTERIX_TRAFFIC", "1");

    pub fn reported(stderr: &str) -> Option<Traffic> {
        let after = |words| stderr.split_once(words)?.1.split(' ').next()?.parse().ok();
        Some(Traffic { runs: after("ranks shared ")?, bytes: after("and sent ")? })
    }
}
