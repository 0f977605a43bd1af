//! One file per command.

mod build;
mod check;
mod classify;
mod completions;
mod estimate;
mod explain;
mod ir;
mod machine;
mod manual;
mod phases;
mod profile;
mod report;
mod run;
mod simulate;
mod tasks;
mod topology;
mod tune;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Make an executable, and say what went parallel
    Build(build::Build),
    /// Build a program and run it
    Run(run::Run),
    /// Compare a program's results with those of the host compiler's build, and measure the speedup
    Check(check::Check),
    /// Measure which tile sizes are fastest, and keep them for later builds
    Tune(tune::Tune),
    /// Say what a build will gain, where the parallelism is, and what blocks more
    Estimate(estimate::EstimateCommand),
    /// Give the verdict on each loop, and the reason
    Explain(explain::Explain),
    /// Show the whole compilation in one HTML page
    Report(report::Report),
    /// Run a program, and record where its work goes and what depends on what
    Profile(profile::Profile),
    /// List a profile's tasks, their graph and their schedule
    Tasks(tasks::Tasks),
    /// Outline a profile's phases, and its cache misses over time
    Phases(phases::Phases),
    /// Tell a program's kind from the names in its profile
    Classify(classify::Classify),
    /// Schedule profiled programs on a machine of cores and accelerators
    Simulate(simulate::Simulate),
    /// Describe this machine or another, as `estimate` and `simulate` see it
    Machine(machine::MachineCommand),
    /// Show a machine's processors, caches and nodes, and where workers go
    Topology(topology::Topology),
    /// Print a program's intermediate form, ASIF
    Ir(ir::Ir),
    /// Stand in for `cc`, as asterix-cc does
    Cc {
        /// gcc's flags and files
        #[arg(value_name = "ARGS", allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<std::ffi::OsString>,
    },
    /// Print the script with which a shell completes commands and flags
    Completions(completions::Completions),
    /// Print the manual page, for `man`
    Manual(manual::Manual),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Command::Build(command) => command.run(),
            Command::Run(command) => command.run(),
            Command::Check(command) => command.run(),
            Command::Tune(command) => command.run(),
            Command::Estimate(command) => command.run(),
            Command::Explain(command) => command.run(),
            Command::Report(command) => command.run(),
            Command::Profile(command) => command.run(),
            Command::Tasks(command) => command.run(),
            Command::Phases(command) => command.run(),
            Command::Classify(command) => command.run(),
            Command::Simulate(command) => command.run(),
            Command::Machine(command) => command.run(),
            Command::Topology(command) => command.run(),
            Command::Ir(command) => command.run(),
            Command::Cc { arguments } => crate::cc::run(arguments),
            Command::Completions(command) => command.run(),
            Command::Manual(command) => command.run(),
        }
    }
}
