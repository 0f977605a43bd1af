//! `asterix check`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use crate::check::{self, Builder, Trials};
use crate::driver::Backend;
use crate::hints::HintFlags;
use crate::inputs::Inputs;
use crate::output;
use crate::tune::TuningFlags;

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    trials: Trials,

    #[command(flatten)]
    tuning: TuningFlags,

    /// What makes the machine code [default: what ASTERIX_BACKEND or the tuning file says, or cranelift]
    #[arg(long, value_name = "NAME")]
    backend: Option<Backend>,

    /// Choose levels, grain and speculation by this file of `asterix profile`
    #[arg(long, value_name = "PROFILE")]
    profile: Option<PathBuf>,

    /// Fail on a file that Asterix cannot compile, instead of handing it to the host compiler
    #[arg(long)]
    no_fallback: bool,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    hints: HintFlags,
}

impl Check {
    pub fn run(self) -> Result<()> {
        let builder = Builder::new(&self.inputs, self.hints, self.no_fallback)?
            .with_tuning(self.tuning.file(&self.inputs), self.backend)
            .with_profile(self.profile);
        let report = check::check(&builder, &self.trials)?;
        if self.json { output::print_json(&report) } else { output::print(&report) }?;
        ensure!(report.agrees, "the results differ");
        Ok(())
    }
}
