//! `asterix explain`

use std::fmt::Write;

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use serde_json::json;

use crate::driver::{self, Optimization};
use crate::inputs::Inputs;
use crate::output;
use crate::tune::TuningFlags;

#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    optimization: Optimization,

    #[command(flatten)]
    tuning: TuningFlags,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Loop<'a> {
    file: &'a str,
    line: u32,
    column: u32,
    function: &'a str,
    verdict: &'a str,
    reason: &'a str,
    /// `null` unless the loop is vectorized.
    lanes: Option<u8>,
    reassociated: bool,
    restructured: &'a [&'a str],
}

impl Explain {
    pub fn run(mut self) -> Result<()> {
        self.optimization.tuning = self.tuning.file(&self.inputs);
        let mut module = self.inputs.module()?;
        let plan = driver::optimize(&mut module, &self.optimization, |_, _| {})?;
        let (reports, summary) = (plan.loops(&module), plan.summary(&module));
        let loops = reports.iter().map(|report| Loop {
            file: module.files.get(report.span.file).map_or("", |file| file),
            line: report.span.line,
            column: report.span.column,
            function: &report.function,
            verdict: report.verdict.name(),
            reason: &report.reason,
            lanes: report.lanes,
            reassociated: report.reassociated,
            restructured: &report.restructured,
        });
        if self.json {
            return output::print_json(&json!({ "loops": loops.collect::<Vec<_>>(), "summary": summary }));
        }
        let mut text = String::new();
        for Loop { file, line, function, verdict, reason, lanes, .. } in loops {
            let vectors = lanes.map_or(String::new(), |lanes| format!(", {lanes} vector lanes"));
            writeln!(text, "{file}:{line}: in {function}: {verdict}{vectors}\n    {reason}")?;
        }
        output::print(format_args!("{text}{summary}\n"))
    }
}
