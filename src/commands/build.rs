//! `asterix build`

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::driver::{self, BuildOptions, openmp};
use crate::inputs::Inputs;
use crate::output;
use crate::tune::TuningFlags;

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    inputs: Inputs,

    /// The executable [default: the first file's name without its extension, in the current folder; with `--emit c`, that
    /// name and .omp.c]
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
        let extension = if self.options.emit.is_some() { openmp::EXTENSION } else { "" };
        let usual = self.inputs.program_name().with_added_extension(extension);
        let executable = self.output.as_deref().unwrap_or(&usual);
        let built = driver::build(&self.inputs, &self.options, executable)?;
        let summary = built.summary.trim_end();
        if self.options.emit.is_some() && executable == Path::new("-") {
            output::note(summary);
            Ok(())
        } else if self.json {
            let fallbacks: Vec<_> = built.fallbacks.iter().map(|file| file.to_string_lossy()).collect();
            output::print_json(
                &json!({ "output": executable.to_string_lossy(), "summary": summary, "fallbacks": fallbacks }),
            )
        } else {
            output::print(format_args!("{summary}\n"))
        }
    }
}
