//! The machine that a command is about.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use asterix_machine::Machine;
use clap::{Args, value_parser};

const VARIABLE: &str = "ASTERIX_MACHINE";
/// A forecast is for no more.
const MAX_CORES: u32 = 4096;

#[derive(Args)]
pub struct MachineFlag {
    /// `host`, a machine that `asterix machine --list` names, or a TOML file [default: ASTERIX_MACHINE, or host]
    #[arg(long, value_name = "NAME|FILE")]
    pub machine: Option<PathBuf>,
}

#[derive(Args)]
pub struct CoreFlags {
    #[command(flatten)]
    pub machine: MachineFlag,

    /// Forecast for this many cores [default: the machine's]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub cores: Option<u32>,
}

impl CoreFlags {
    pub fn read(&self) -> Result<Machine> {
        let mut machine = self.machine.read()?;
        machine.cores = self.cores.map_or(machine.cores, |cores| cores.min(MAX_CORES));
        Ok(machine)
    }
}

impl MachineFlag {
    /// Unless it is this machine.
    fn given(&self) -> Option<PathBuf> {
        let from_environment =
            || std::env::var_os(VARIABLE).filter(|name| !name.is_empty()).map(PathBuf::from);
        self.machine.clone().or_else(from_environment).filter(|name| name != "host")
    }

    pub fn is_host(&self) -> bool {
        self.given().is_none()
    }

    pub fn read(&self) -> Result<Machine> {
        let Some(path) = self.given() else { return Ok(Machine::detect()) };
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
