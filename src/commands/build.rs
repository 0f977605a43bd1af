//! `asterix build`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::driver::{self, BuildOptions};
use crate::inputs::Inputs;
use crate::output;
use crate::tune::TuningFlags;

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    inputs: Inputs,

    /// The executable [default: the first file's name without its extension, in the current folder]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    #[command(flatten)]
    options: BuildOptions,

    #[command(flatten)]
    tuning: TuningFlags,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Build {
    pub fn run(mut self) -> Result<()> {
        self.options.optimization.tuning = self.tuning.file(&self.inputs);
        let executable = self.output.as_deref().unwrap_or(self.inputs.program_name());
        let built = driver::build(&self.inputs, &self.options, executable)?;
        let summary = built.summary.trim_end();
        if self.json {
            let fallbacks: Vec<_> = built.fallbacks.iter().map(|file| file.to_string_lossy()).collect();
            output::print_json(
                &json!({ "output": executable.to_string_lossy(), "summary": summary, "fallbacks": fallbacks }),
            )
        } else {
            output::print(format_args!("{summary}\n"))
        }
    }
}
