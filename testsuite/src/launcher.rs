//! Starts a program on several ranks of this machine, under either of Debian's two kinds of MPI.

use std::path::Path;
use std::process::Command;

use clap::ValueEnum;

use crate::process;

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
