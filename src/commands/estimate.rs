//! `asterix estimate`

use std::ffi::OsString;

use anyhow::Result;
use asterix_caliper::{Assumption, Class, ClassKind, Estimate, Figure, Options};
use asterix_ir::{Module, Span};
use clap::{Args, value_parser};
use comfy_table::{CellAlignment, Table, presets};
use serde_json::{Value, json};

use crate::inputs::Inputs;
use crate::output;

/// How many lines and classes the table shows.
const SHOWN: usize = 8;

/// How many assumptions the table shows.
const SHOWN_ASSUMPTIONS: usize = 40;

#[derive(Args)]
pub struct EstimateCommand {
    #[command(flatten)]
    inputs: Inputs,

    /// Also give the speedup that this many cores allow
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    cores: Option<u32>,

    /// Print the eight metrics as CSV, and the assumptions on stderr
    #[arg(long, conflicts_with = "json")]
    csv: bool,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    flattening: Flattening,
}

/// What `estimate` shares with `ir --after flatten`.
#[derive(Args)]
pub struct Flattening {
    /// When flattening, keep two classes apart if both hold this many instructions
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    threshold: Option<u64>,

    /// The program's arguments, from which flattening takes its sizes
    #[arg(last = true, value_name = "ARGS")]
    args: Vec<OsString>,
}

impl Flattening {
    pub fn options(&self) -> Options {
        let args = self.args.iter().map(|arg| arg.as_encoded_bytes().to_vec()).collect();
        Options { args, threshold: self.threshold, expand_fully: false }
    }
}

impl EstimateCommand {
    pub fn run(self) -> Result<()> {
        let module = self.inputs.module()?;
        let estimate = asterix_caliper::estimate(&module, &self.flattening.options());
        let report = Report { module: &module, estimate: &estimate, cores: self.cores };
        if self.csv {
            for assumption in &estimate.assumptions {
                output::note(format!("assumed: {}", report.assumption(assumption)));
            }
            output::print(report.csv()?)
        } else if self.json {
            output::print_json(&report.json())
        } else {
            output::print(report.text())
        }
    }
}

struct Report<'a> {
    module: &'a Module,
    estimate: &'a Estimate,
    cores: Option<u32>,
}

impl Report<'_> {
    fn csv(&self) -> Result<String> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(["no", "metric", "code", "value"])?;
        for (number, metric) in (1..).zip(self.estimate.metrics()) {
            writer.serialize((number, metric.name, metric.code, metric.value.to_string()))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }

    fn text(&self) -> String {
        let estimate = self.estimate;
        let metrics = estimate.metrics().map(|m| [m.name.to_owned(), m.code.to_owned(), m.value.to_string()]);
        let bound = self.cores.map(|cores| {
            let name = format!("Speedup on {cores} core{}, at most", if cores == 1 { "" } else { "s" });
            [name, String::new(), estimate.speedup_on(cores).to_string()]
        });
        let work = estimate.work.iter().take(SHOWN).map(|&(line, work)| {
            [self.module.locate(line), work.to_string(), format!("{}%", estimate.share(work))]
        });
        let classes = estimate.classes.iter().take(SHOWN).map(|class| {
            [
                self.module.locate(class.span),
                describe(class),
                class.instructions.to_string(),
                class.count.to_string(),
            ]
        });
        let mut sections = vec![
            table(["Metric", "Code", "Value"], 2, metrics.into_iter().chain(bound)),
            table(["Most work", "Instructions", "Share"], 1, work),
            table(["Largest classes", "Kind", "Instructions", "Classes"], 2, classes),
        ];
        if !estimate.assumptions.is_empty() {
            let shown = estimate.assumptions.iter().take(SHOWN_ASSUMPTIONS);
            let mut lines: Vec<String> = shown.map(|assumption| self.assumption(assumption)).collect();
            let more = estimate.assumptions.len() - lines.len();
            lines.extend((more > 0).then(|| format!("and {more} more, which --json lists")));
            sections.push(format!("Assumed\n  {}", lines.join("\n  ")));
        }
        sections.join("\n\n") + "\n"
    }

    fn json(&self) -> Value {
        let estimate = self.estimate;
        let metrics = (1..).zip(estimate.metrics()).map(|(no, metric): (u32, _)| {
            json!({ "no": no, "metric": metric.name, "code": metric.code, "value": number(metric.value) })
        });
        let work =
            estimate.work.iter().map(|&(line, work)| self.at(line, json!({ "instructions": whole(work) })));
        let classes = estimate.classes.iter().map(|class| {
            let kind = match class.kind {
                ClassKind::Recurrence => "recurrence",
                ClassKind::Iteration => "iteration",
                ClassKind::Straight => "straight",
            };
            let (variable, size, count) =
                (class.variable.as_deref(), whole(class.instructions), whole(class.count));
            self.at(
                class.span,
                json!({ "kind": kind, "variable": variable, "instructions": size, "count": count }),
            )
        });
        let assumptions =
            estimate.assumptions.iter().map(|a| self.at(a.span, json!({ "text": a.kind.to_string() })));
        json!({
            "metrics": metrics.collect::<Value>(),
            "cores": self.cores,
            "speedup_on_cores": self.cores.map(|cores| number(estimate.speedup_on(cores))),
            "work": work.collect::<Value>(),
            "classes": classes.collect::<Value>(),
            "assumptions": assumptions.collect::<Value>(),
        })
    }

    /// Adds the file and line to a JSON object.
    fn at(&self, span: Span, mut object: Value) -> Value {
        let file = self.module.files.get(span.file).filter(|_| span.is_known());
        object["file"] = json!(file.map(|file| &**file));
        object["line"] = json!(span.is_known().then_some(span.line));
        object
    }

    fn assumption(&self, assumption: &Assumption) -> String {
        match assumption.span.is_known() {
            true => format!("{}: {}", self.module.locate(assumption.span), assumption.kind),
            false => assumption.kind.to_string(),
        }
    }
}

fn describe(class: &Class) -> String {
    match (class.kind, &class.variable) {
        (ClassKind::Recurrence, Some(variable)) => format!("recurrence on `{variable}`"),
        (ClassKind::Recurrence, None) => "recurrence".to_owned(),
        (ClassKind::Iteration, _) => "within an iteration".to_owned(),
        (ClassKind::Straight, _) => "outside loops".to_owned(),
    }
}

/// The columns from `numbers` on are aligned to the right.
fn table<const N: usize>(
    header: [&str; N],
    numbers: usize,
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 3));
        if index >= numbers {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

fn number(figure: Figure) -> Value {
    match figure {
        Figure::Whole(count) => whole(count),
        Figure::Hundredths(hundredths) => json!(hundredths as f64 / 100.0),
    }
}

/// A count past 64 bits becomes a float.
fn whole(count: u128) -> Value {
    u64::try_from(count).map_or(json!(count as f64), Value::from)
}
