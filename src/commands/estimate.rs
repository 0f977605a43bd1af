//! `asterix estimate`

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use asterix_caliper::Options;
use clap::{Args, value_parser};

use crate::driver::{Backend, Optimization};
use crate::forecasts::{Distributed, Estimate, Outlook, arguments};
use crate::hints::HintFlags;
use crate::inputs::Inputs;
use crate::machines::CoreFlags;
use crate::output;
use crate::profiles::Guide;

#[derive(Args)]
pub struct EstimateCommand {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    machine: CoreFlags,

    /// Take trip counts and calls from this file of `asterix profile`
    #[arg(long, value_name = "PROFILE")]
    profile: Option<PathBuf>,

    /// The back end to forecast for [default: what ASTERIX_BACKEND says, or cranelift]
    #[arg(long, value_name = "NAME")]
    backend: Option<Backend>,

    /// Project a `--distributed` build onto up to this many machines, in place of the usual result
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=128), conflicts_with_all = ["csv", "details", "profile"])]
    nodes: Option<u32>,

    /// Spell out the metrics, and list the lines with the most work and the largest classes
    #[arg(long, conflicts_with_all = ["csv", "json"])]
    details: bool,

    /// Print the metrics as CSV, and the assumptions on stderr
    #[arg(long, conflicts_with = "json")]
    csv: bool,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    flattening: Flattening,

    #[command(flatten)]
    hints: HintFlags,
}

/// What `estimate` shares with `report` and `ir --after flatten`.
#[derive(Args)]
pub struct Flattening {
    /// When flattening, keep two classes apart if both hold this many instructions
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    threshold: Option<u64>,

    /// The program's arguments, from which sizes are taken
    #[arg(last = true, value_name = "ARGS")]
    pub args: Vec<OsString>,
}

impl Flattening {
    pub fn options(&self) -> Options {
        Options { args: arguments(&self.args), threshold: self.threshold, expand_fully: false }
    }
}

impl EstimateCommand {
    pub fn run(self) -> Result<()> {
        let machine = self.machine.read()?;
        let (module, options) = (self.inputs.module()?, self.flattening.options());
        let guide = self.profile.as_deref().map(|path| Guide::read(path, &module)).transpose()?;
        let flags = Optimization::of(self.backend, self.hints);
        if let Some(nodes) = self.nodes {
            let (text, json) = Distributed::of(module, &flags)?.scaling(&machine, &options.args, nodes)?;
            return if self.json { output::print_json(&json) } else { output::print(text) };
        }
        let (estimate, outlook) = rayon::join(
            || asterix_caliper::estimate(&module, &options),
            || Outlook::of(&module, &flags, guide.as_ref(), &options.args, machine, |_, _| {}),
        );
        let report =
            Estimate { module: &module, caliper: &estimate, outlook: &outlook?, cores: self.machine.cores };
        if self.csv {
            report.assumptions().iter().for_each(|assumption| output::note(format!("assumed: {assumption}")));
            output::print(report.csv()?)
        } else if self.json {
            output::print_json(&report.json())
        } else {
            output::print(report.text(self.details))
        }
    }
}
