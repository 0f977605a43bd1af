//! The machine that a command is about.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use asterix_machine::Machine;
use clap::Args;

const VARIABLE: &str = "ASTERIX_MACHINE";

#[derive(Args)]
pub struct MachineFlag {
    /// `host`, a machine that `asterix machine --list` names, or a TOML file [default: ASTERIX_MACHINE, or host]
    #[arg(long, value_name = "NAME|FILE")]
    pub machine: Option<PathBuf>,
}

impl MachineFlag {
    pub fn read(&self) -> Result<Machine> {
        let given = self
            .machine
            .clone()
            .or_else(|| std::env::var_os(VARIABLE).filter(|name| !name.is_empty()).map(PathBuf::from));
        let Some(path) = given.filter(|name| name != "host") else { return Ok(Machine::detect()) };
        if let Some(shipped) = path.to_str().and_then(Machine::shipped) {
            return Ok(shipped?);
        }
        let bytes = fs::read(&path).with_context(|| {
            let names = Vec::from_iter(Machine::shipped_names()).join(", ");
            format!(
                "the machine {} is not host or one of {names}, and cannot be read as a file",
                path.display()
            )
        })?;
        Machine::parse(&String::from_utf8_lossy(&bytes))
            .with_context(|| format!("cannot use the machine {}", path.display()))
    }
}
