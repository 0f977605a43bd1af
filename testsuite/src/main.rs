//! The command line of the benchmarks and the generator.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use asterix_testsuite::launcher::Launcher;
use asterix_testsuite::{abi, bench, csmith, nests, real};
use clap::{Arg, Parser, Subcommand};

/// Measures and tests Asterix.
#[derive(Parser)]
struct Cli {
    /// The compiler to use [default: the `asterix` beside this program]
    #[arg(long, global = true, value_name = "PATH")]
    asterix: Option<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Time programs as built by Asterix and by its peers
    Bench(bench::Options),
    /// Compare the speedups that `asterix estimate` expects with those measured
    #[command(mut_arg("contenders", |arg| arg.hide(true)), mut_arg("csv", |arg| arg.hide(true)))]
    Forecast(bench::Options),
    /// Time programs beside their --serial builds, two at once and with too many threads
    #[command(mut_args(hide_unless_timing))]
    Load(bench::Options),
    /// Time distributed builds on one rank, and on as many as --threads says
    #[command(mut_args(hide_unless_timing))]
    Ranks {
        #[arg(long, default_value = "mpich")]
        launcher: Launcher,
        #[command(flatten)]
        options: bench::Options,
    },
    /// Compare simulated cache misses with cachegrind's
    Misses,
    /// Measure Lua, SQLite, zlib and bzip2 beside gcc -O2
    Real(real::Measurement),
    /// Time the runtime's fork and join
    ForkJoin,
    /// Time a matrix product beside the machine's peak
    Product,
    /// Compare generated loop nests with gcc
    Nests(nests::Campaign),
    /// Compare Csmith's random programs with gcc
    Csmith(csmith::Campaign),
    /// Print the generated program of one seed
    Nest {
        /// The kind of nest
        #[arg(long, value_enum, default_value_t)]
        family: nests::Family,
        seed: u64,
    },
    /// Call generated signatures between gcc's code and Asterix's
    Abi(abi::Campaign),
    /// Print the program that `abi` generates for one seed
    Signatures { seed: u64 },
}

fn hide_unless_timing(arg: Arg) -> Arg {
    let is_unused = ["contenders", "csv", "chart"].contains(&arg.get_id().as_str());
    arg.hide(is_unused)
}

fn main() -> ExitCode {
    let result = run(&Cli::parse()).inspect_err(|error| eprintln!("error: {error:#}"));
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run(cli: &Cli) -> Result<()> {
    let asterix = || {
        let path = cli.asterix.clone().unwrap_or(std::env::current_exe()?.with_file_name("asterix"));
        path.canonicalize()
            .with_context(|| format!("no compiler at {}; build the whole workspace", path.display()))
    };
    match &cli.command {
        Command::Bench(options) => bench::run(&asterix()?, options),
        Command::Forecast(options) => bench::forecast::run(&asterix()?, options),
        Command::Load(options) => bench::load::run(&asterix()?, options),
        Command::Ranks { launcher, options } => bench::ranks::run(&asterix()?, options, *launcher),
        Command::Misses => bench::misses::run(&asterix()?),
        Command::Real(measurement) => measurement.run(&asterix()?),
        Command::ForkJoin => bench::fork_join(&asterix()?),
        Command::Product => bench::product(&asterix()?),
        Command::Nests(campaign) => campaign.run(&asterix()?),
        Command::Csmith(campaign) => campaign.run(&asterix()?),
        Command::Abi(campaign) => campaign.run(&asterix()?),
        Command::Signatures { seed } => {
            print!("{}", abi::generate(*seed));
            Ok(())
        }
        Command::Nest { family, seed } => {
            print!("{}", family.generate(*seed).source);
            Ok(())
        }
    }
}
