//! `asterix explain`

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Write;

use anyhow::Result;
use clap::{Args, value_parser};
use serde::Serialize;
use serde_json::json;

use crate::driver::{self, Optimization};
use crate::forecasts::{AcrossRanks, Distributed, arguments, premise};
use crate::inputs::Inputs;
use crate::machines::MachineFlag;
use crate::output;
use crate::profiles::{Finding, Guide};
use crate::tune::TuningFlags;

#[derive(Args)]
#[command(mut_arg("machine", |machine| machine.requires("distributed")))]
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

    /// Print the verdicts as SARIF, for editors and code review
    #[arg(long, conflicts_with = "json")]
    sarif: bool,

    /// With --distributed: the machines for which volumes are given
    #[arg(long, value_name = "N", default_value = "2", value_parser = value_parser!(u32).range(2..=128), requires = "distributed")]
    nodes: u32,

    #[command(flatten)]
    machine: MachineFlag,

    /// With --distributed: the program's arguments, from which sizes are taken
    #[arg(last = true, value_name = "ARGS", requires = "distributed")]
    args: Vec<OsString>,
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
    forms: &'a [&'a str],
    suggestion: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<Finding<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ranks: Option<&'a AcrossRanks>,
}

#[derive(Serialize)]
struct Task<'a> {
    file: &'a str,
    line: u32,
    column: u32,
    function: &'a str,
    verdict: &'a str,
    reason: &'a str,
}

impl Explain {
    pub fn run(mut self) -> Result<()> {
        self.optimization.tuning = self.tuning.file(&self.inputs);
        let mut module = self.inputs.module()?;
        let guide =
            self.optimization.profile.as_deref().map(|path| Guide::read(path, &module)).transpose()?;
        let (mut across_ranks, mut assumed) = (BTreeMap::new(), String::new());
        let (plan, module) = if self.optimization.distributed {
            let (program, machine) = (Distributed::of(module, &self.optimization)?, self.machine.read()?);
            let projection = program.simulate(&machine, &arguments(&self.args))?.project(self.nodes);
            across_ranks = program.verdicts(&program.plan.loops(&program.module), &projection);
            assumed = format!("volumes and times are projected for {}\n", premise(&machine));
            (program.plan, program.module)
        } else {
            (driver::optimize(&mut module, &self.optimization, |_, _| {})?, module)
        };
        let (reports, summary) = (plan.loops(&module), plan.summary(&module));
        if self.sarif {
            return output::print_json(&crate::sarif::log(&module, &reports, &plan.tasks()));
        }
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
            forms: &report.forms,
            suggestion: report.suggestion.as_deref(),
            profile: guide.as_ref().and_then(|guide| guide.finding(report)),
            ranks: across_ranks.get(&report.id),
        });
        let groups = plan.tasks();
        let tasks = groups.iter().map(|task| Task {
            file: module.files.get(task.span.file).map_or("", |file| file),
            line: task.span.line,
            column: task.span.column,
            function: &task.function,
            verdict: task.verdict.name(),
            reason: &task.reason,
        });
        if self.json {
            let (loops, tasks) = (Vec::from_iter(loops), Vec::from_iter(tasks));
            return output::print_json(&json!({ "loops": loops, "tasks": tasks, "summary": summary }));
        }
        let mut text = String::new();
        for Loop { file, line, function, verdict, reason, lanes, suggestion, profile, ranks, .. } in loops {
            let vectors = lanes.map_or(String::new(), |lanes| format!(", {lanes} vector lanes"));
            writeln!(text, "{file}:{line}: in {function}: {verdict}{vectors}\n    {reason}")?;
            ranks.map_or(Ok(()), |ranks| writeln!(text, "    ranks: {}: {}", ranks.verdict, ranks.reason))?;
            suggestion.map_or(Ok(()), |change| writeln!(text, "    try: {change}"))?;
            profile
                .iter()
                .flat_map(|finding| finding.lines(file))
                .try_for_each(|line| writeln!(text, "    {line}"))?;
        }
        for Task { file, line, function, verdict, reason, .. } in tasks {
            writeln!(text, "{file}:{line}: in {function}: {verdict} tasks\n    {reason}")?;
        }
        output::print(format_args!("{text}{summary}\n{assumed}"))
    }
}
