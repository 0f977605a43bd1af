//! `asterix topology`

use std::ffi::OsString;

use anyhow::{Context, Result};
use asterix_machine::Allowance;
use asterix_machine::topology::{MAX_THREADS, Mapping};
use clap::builder::{PossibleValuesParser, Resettable};
use clap::{Arg, Args, value_parser};

use crate::driver::Optimization;
use crate::forecasts::{Distributed, arguments};
use crate::inputs::Inputs;
use crate::machines::MachineFlag;
use crate::output;
use crate::topologies::Layout;

#[derive(Args)]
#[command(mut_args(make_files_optional))]
pub struct Topology {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    machine: MachineFlag,

    /// The mapping to show [default: what ASTERIX_MAP says, or auto]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(Mapping::ALL.map(Mapping::name)))]
    map: Option<String>,

    /// The workers to place [default: as many as a built program would have]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    threads: Option<u32>,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,

    /// The program's arguments, from which sizes are taken
    #[arg(last = true, value_name = "ARGS")]
    args: Vec<OsString>,
}

fn make_files_optional(arg: Arg) -> Arg {
    if arg.get_id() != "files" {
        return arg;
    }
    arg.required_unless_present(Resettable::Reset)
        .help("A program whose traffic is to be counted under each mapping")
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Topology {
    pub fn run(self) -> Result<()> {
        let mut machine = self.machine.read()?;
        let allowance = if self.machine.is_host() { Allowance::detect() } else { Allowance::of(&machine) };
        let name = self.map.or_else(|| variable("ASTERIX_MAP"));
        let mapping = name
            .as_ref()
            .map_or(Some(Mapping::default()), |name| Mapping::named(name.as_bytes()))
            .with_context(|| {
                format!(
                    "ASTERIX_MAP is `{}`, but must be one of {}",
                    name.unwrap_or_default(),
                    Mapping::ALL.map(Mapping::name).join(", ")
                )
            })?;
        let asked = ["ASTERIX_THREADS", "OMP_NUM_THREADS"].into_iter().filter_map(variable);
        let mut asked =
            asked.filter_map(|list| list.split(',').next()?.trim().parse().ok()).filter(|&count| count > 0);
        let workers =
            self.threads.map(|count| count as usize).or_else(|| asked.next()).unwrap_or(allowance.threads());
        let layout =
            Layout { name: machine.name.clone(), allowance, mapping, workers: workers.min(MAX_THREADS) };

        let mut crossings = None;
        if !self.inputs.files.is_empty() || self.inputs.database.is_some() {
            machine.cores = layout.workers as u32;
            let program = Distributed::of(self.inputs.module()?, &Optimization::default())?;
            if let Some(obstacle) = program.plan.distribution().and_then(|found| found.obstacle.as_ref()) {
                anyhow::bail!(
                    "traffic is counted in a distributed build, which this program cannot have: {obstacle}"
                );
            }
            crossings = Some(layout.crossings(&program.simulate(&machine, &arguments(&self.args))?));
        }
        if self.json {
            output::print_json(&layout.json(crossings.as_ref()))
        } else {
            output::print(layout.text(crossings.as_ref()))
        }
    }
}
