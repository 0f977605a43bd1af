//! The compilers that take part, and their flags.

use std::fmt;
use std::path::Path;
use std::process::Command;

use clap::ValueEnum;

use crate::process;

const NATIVE: [&str; 3] = ["-O3", "-march=native", "-ffp-contract=off"];
const POLLY: [&str; 4] = ["-mllvm", "-polly", "-mllvm", "-polly-parallel"];

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Contender {
    /// gcc -O3, which all others are compared with
    Gcc,
    /// gcc -O3 for this processor
    GccNative,
    /// The same with -ftree-parallelize-loops
    GccThreads,
    /// clang-19 with Polly and threads
    Polly,
    /// asterix build --serial
    Serial,
    /// asterix build
    Asterix,
    /// asterix build --backend cc
    Cc,
    /// asterix build, with a barrier after each wavefront of tiles; only if asked for
    Barriers,
    /// asterix build --instrument --control-only; only if asked for
    Control,
    /// asterix build --instrument; only if asked for
    Memory,
}

impl Contender {
    pub fn is_peer(self) -> bool {
        matches!(self, Contender::Gcc | Contender::GccNative | Contender::GccThreads | Contender::Polly)
    }

    pub fn is_usual(self) -> bool {
        !matches!(self, Contender::Barriers) && !self.records()
    }

    pub fn records(self) -> bool {
        matches!(self, Contender::Control | Contender::Memory)
    }

    pub fn is_installed(self) -> bool {
        let compiles =
            || process::succeed(self.compiler(Path::new(""), 1).args(["-fsyntax-only", "-xc", "/dev/null"]));
        !self.is_peer() || compiles().is_ok()
    }

    /// The command up to the files.
    pub fn compiler(self, asterix: &Path, threads: usize) -> Command {
        let mut command = Command::new(match self {
            Contender::Gcc | Contender::GccNative | Contender::GccThreads => Path::new("gcc"),
            Contender::Polly => Path::new("clang-19"),
            _ => asterix,
        });
        match self {
            Contender::Gcc => command.arg("-O3"),
            Contender::GccNative => command.args(NATIVE),
            Contender::GccThreads => command.args(NATIVE).arg(format!("-ftree-parallelize-loops={threads}")),
            Contender::Polly => command.args(NATIVE).args(POLLY),
            Contender::Serial => command.args(["build", "--no-fallback", "--serial"]),
            Contender::Asterix | Contender::Barriers | Contender::Memory => {
                command.args(["build", "--no-fallback"])
            }
            Contender::Control => command.args(["build", "--no-fallback", "--control-only"]),
            Contender::Cc => command.args(["build", "--no-fallback", "--backend", "cc"]),
        };
        command
    }

    pub fn libraries(self) -> &'static [&'static str] {
        if self == Contender::Polly { &["-lm", "-lgomp"] } else { &["-lm"] }
    }
}

impl fmt::Display for Contender {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.to_possible_value().expect("no contender is hidden").get_name())
    }
}
