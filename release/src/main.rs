//! `cargo run -p asterix-release`

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use asterix_release::{archive, checkout, run};
use clap::Parser;
use serde_json::{Deserializer, Value};

/// Builds Asterix, packs it with its manual and completions, and prints the path of the archive.
#[derive(Parser)]
struct Cli {
    /// The cargo profile to build with
    #[arg(long, default_value = "release")]
    profile: String,

    /// Take asterix and asterix-cc from this folder, instead of building them
    #[arg(long, value_name = "DIR", conflicts_with = "profile")]
    binaries: Option<PathBuf>,

    /// The folder for the archive [default: that of the binaries]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

fn main() -> Result<()> {
    let cli = Cli::parse();
    let binaries = cli.binaries.map_or_else(|| build(&cli.profile), Ok)?;
    println!("{}", archive(&binaries, cli.output.as_ref().unwrap_or(&binaries))?.display());
    Ok(())
}

/// Gives the folder in which cargo put the binaries.
fn build(profile: &str) -> Result<PathBuf> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--locked", "--package=asterix", "--message-format=json-render-diagnostics"]);
    let messages = run(cargo.args(["--profile", profile]).current_dir(checkout()))?;
    let mut messages = Deserializer::from_slice(&messages).into_iter::<Value>().flatten();
    let folder = |message: Value| Some(Path::new(message["executable"].as_str()?).parent()?.to_owned());
    messages.find_map(folder).context("cargo built no executable")
}
