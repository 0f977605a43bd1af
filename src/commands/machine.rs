//! `asterix machine`

use anyhow::{Context, Result};
use asterix_machine::Machine;
use clap::Args;

use crate::machines::MachineFlag;
use crate::output;

#[derive(Args)]
pub struct MachineCommand {
    #[command(flatten)]
    machine: MachineFlag,

    /// Time this machine for a few seconds, in place of typical figures
    #[arg(long, conflicts_with = "machine")]
    calibrate: bool,

    /// Name the machines that come with Asterix
    #[arg(long, conflicts_with_all = ["machine", "calibrate"])]
    list: bool,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl MachineCommand {
    pub fn run(self) -> Result<()> {
        if self.list {
            let names = Vec::from_iter(Machine::shipped_names());
            return if self.json {
                output::print_json(&names)
            } else {
                output::print(names.join("\n") + "\n")
            };
        }
        let mut machine = if self.calibrate { Machine::detect() } else { self.machine.read()? };
        if self.calibrate {
            machine.calibrate().context("cannot time a temporary file")?;
        }
        if self.json { output::print_json(&machine) } else { output::print(machine.to_toml()?) }
    }
}
