//! `asterix ir`

use anyhow::{Context, Result};
use asterix_transform::PASSES;
use clap::Args;
use clap::builder::PossibleValuesParser;
use serde_json::json;

use super::estimate::Flattening;
use crate::driver::{self, Optimization};
use crate::inputs::Inputs;
use crate::output;
use crate::tune::TuningFlags;

/// The stage before the optimizer.
const LOWER: &str = "lower";

/// The form that `estimate` measures. It branches off after lowering.
const FLATTEN: &str = "flatten";

#[derive(Args)]
pub struct Ir {
    #[command(flatten)]
    inputs: Inputs,

    /// The pass after which to print the program
    #[arg(long, value_name = "PASS", default_value = LOWER, value_parser = stages())]
    after: String,

    #[command(flatten)]
    optimization: Optimization,

    #[command(flatten)]
    tuning: TuningFlags,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    flattening: Flattening,
}

impl Ir {
    pub fn run(mut self) -> Result<()> {
        self.optimization.tuning = self.tuning.file(&self.inputs);
        let text = self.text()?;
        if self.json {
            output::print_json(&json!({ "after": self.after, "asif": text }))
        } else {
            output::print(text)
        }
    }

    fn text(&self) -> Result<String> {
        let mut module = self.inputs.module()?;
        if self.after == LOWER {
            return Ok(module.to_string());
        }
        if self.after == FLATTEN {
            return Ok(asterix_caliper::listing(&module, &self.flattening.options()));
        }
        let mut text = None;
        driver::optimize(&mut module, &self.optimization, |pass, module| {
            if pass == self.after {
                text = Some(module.to_string());
            }
        })?;
        text.with_context(|| format!("the pass `{}` does not run with these options", self.after))
    }
}

fn stages() -> PossibleValuesParser {
    PossibleValuesParser::new([LOWER, FLATTEN].iter().chain(PASSES.iter()).copied())
}
