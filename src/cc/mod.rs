//! `asterix-cc`, which stands in for `cc`.
//!
//! `words`, `flags` and `invocation` read gcc's command line, and `job` does what it asks. `database` reads the
//! same command lines from `compile_commands.json`.

mod assembly;
pub mod database;
mod flags;
mod included;
mod invocation;
mod job;
mod words;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use self::invocation::{Invocation, Step};
use self::words::OwnFlags;
use crate::driver::host;
use crate::output;

const VERSION: &str =
    concat!("asterix-cc ", env!("CARGO_PKG_VERSION"), ", a parallelizing C compiler. Its host:");

/// Runs one command line, given without the program's name.
pub fn run(arguments: Vec<OsString>) -> Result<()> {
    let here = Path::new("");
    let expanded = words::expand(arguments, here)?;
    let (own, words) = words::separate(expanded.words);
    if host::is_mistaken_for_host() {
        return become_host(&words);
    }
    let OwnFlags { mut options, tuning } = OwnFlags::parse_from(["asterix-cc".into()].into_iter().chain(own));
    options.optimization.tuning = tuning;
    let invocation = Invocation::parse(words.clone(), here)?;
    if words.iter().any(|word| word == "--version") {
        output::print(format_args!("{VERSION}\n"))?;
    } else if invocation.verbose {
        output::note(VERSION);
    }
    let has_input = job::has_input(&invocation);
    // The preprocessor, the libraries and the linker are the host's, so it has the true answers.
    if invocation.step == Step::Query || invocation.verbose && !has_input {
        return become_host(&words);
    }
    ensure!(has_input, "no input files");
    job::run(invocation, &expanded.response_files, &options)
}

fn become_host(words: &[OsString]) -> Result<()> {
    Err(host::compiler()?.args(words).exec()).context("cannot run the host compiler")
}
