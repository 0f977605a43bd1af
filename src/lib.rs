//! The command line of Asterix, and the driver behind it.
//!
//! `commands` has one file per command. They share [`inputs`], which reads the program, and [`driver`], which
//! takes it to an executable. `cc` gives the driver gcc's command line.

mod cc;
mod check;
mod commands;
mod driver;
mod forecasts;
mod hints;
mod inputs;
mod machines;
mod output;
mod profiles;
mod reports;
mod sarif;
mod schedules;
mod topologies;
mod tune;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use commands::Command;

/// Passes recurse as deeply as the source nests. Pages that stay untouched cost nothing.
const STACK_SIZE: usize = 512 << 20;

/// A parallelizing C compiler: serial C in, a faster executable with the same output out.
#[derive(Parser)]
#[command(name = "asterix", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// The `asterix` program. It exits with 1 for a fault in the input, and with 2 for wrong usage.
pub fn main() -> ExitCode {
    // gcc's flags are not for clap.
    if std::env::args_os().nth(1).is_some_and(|command| command == "cc") {
        return conclude(|| cc::run(std::env::args_os().skip(2).collect()));
    }
    let cli = Cli::parse_from(with_double_dashes(std::env::args_os()));
    conclude(|| cli.command.run())
}

/// The `asterix-cc` program.
pub fn cc_main() -> ExitCode {
    conclude(|| cc::run(std::env::args_os().skip(1).collect()))
}

fn conclude(work: impl FnOnce() -> Result<()> + Send) -> ExitCode {
    match on_large_stacks(work) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::report_error(&error);
            ExitCode::FAILURE
        }
    }
}

/// Respells the long options that C compilers write with one dash, which clap cannot express.
fn with_double_dashes(arguments: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let mut ours = true;
    arguments.map(move |argument| {
        ours &= argument != "--";
        match argument.to_str() {
            Some(text) if ours && (text.starts_with("-std=") || text == "-include") => {
                format!("-{text}").into()
            }
            _ => argument,
        }
    })
}

/// Runs `work`, and whatever it does in parallel, on threads with large stacks.
fn on_large_stacks(work: impl FnOnce() -> Result<()> + Send) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build();
    pool.context("cannot start the compiler's threads")?.install(work)
}
