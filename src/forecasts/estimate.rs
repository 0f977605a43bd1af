//! All that `asterix estimate` prints: the forecast beside Caliper's figures.

use anyhow::Result;
use asterix_caliper::{Class, ClassKind, Figure};
use asterix_ir::{Module, Span};
use comfy_table::{CellAlignment, Table, presets};
use serde_json::{Value, json};

use super::Outlook;
use crate::output;
use crate::profiles::counted;

/// How many lines and classes the table shows.
const SHOWN: usize = 8;

/// How many assumptions the text shows, without details and with them.
const SHOWN_ASSUMPTIONS: [usize; 2] = [3, 40];

pub struct Estimate<'a> {
    pub module: &'a Module,
    pub caliper: &'a asterix_caliper::Estimate,
    pub outlook: &'a Outlook,
    /// Those that were asked for.
    pub cores: Option<u32>,
}

impl Estimate<'_> {
    /// The name, code and value of each.
    fn metrics(&self) -> Vec<[String; 3]> {
        let of_caliper =
            self.caliper.metrics().map(|m| [m.name.to_owned(), m.code.to_owned(), m.value.to_string()]);
        let of_oracle = self
            .outlook
            .metrics()
            .map(|(name, code, value)| [name.into(), code.into(), format!("{value:.2}")]);
        of_caliper.into_iter().chain(of_oracle).collect()
    }

    pub fn csv(&self) -> Result<String> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(["no", "metric", "code", "value"])?;
        for (number, [name, code, value]) in (1..).zip(self.metrics()) {
            writer.serialize((number, name, code, value))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }

    pub fn text(&self, has_details: bool) -> String {
        let mut paragraphs = self.outlook.paragraphs();
        paragraphs.extend(if has_details { self.details() } else { vec![self.summary()] });
        let (mut lines, shown) = (self.assumptions(), SHOWN_ASSUMPTIONS[usize::from(has_details)]);
        let more = lines.len().saturating_sub(shown);
        lines.truncate(shown);
        let flag = if has_details { "--json" } else { "--details" };
        lines.extend((more > 0).then(|| format!("and {more} more, which {flag} lists")));
        paragraphs.push(
            format!("Assumed\n  {}\n  {}", self.outlook.premise(), lines.join("\n  ")).trim_end().to_owned()
                + "\n",
        );
        paragraphs.join("\n")
    }

    fn summary(&self) -> String {
        let metrics =
            Vec::from_iter(self.metrics().into_iter().map(|[_, code, value]| format!("{code} {value}")));
        let mut text = format!(
            "Metrics, which --details spells out\n  {}\n  {}\n",
            metrics[..8].join("   "),
            metrics[8..].join("   ")
        );
        text.extend(self.caliper.classes.first().map(|class| {
            format!(
                "  Longest chain: {}, {}, {} instructions\n",
                self.module.locate(class.span),
                describe(class),
                class.instructions
            )
        }));
        text
    }

    fn details(&self) -> Vec<String> {
        let estimate = self.caliper;
        let bound = self.cores.map(|cores| {
            let name = format!("Speedup on {}, at most", counted(cores, "core"));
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
        vec![
            table(["Metric", "Code", "Value"], 2, self.metrics().into_iter().chain(bound)),
            table(["Most work", "Instructions", "Share"], 1, work),
            table(["Largest classes", "Kind", "Instructions", "Classes"], 2, classes),
        ]
    }

    pub fn json(&self) -> Value {
        let estimate = self.caliper;
        let of_caliper = estimate.metrics().map(|metric| (metric.name, metric.code, number(metric.value)));
        let of_oracle = self
            .outlook
            .metrics()
            .map(|(name, code, value)| (name, code, json!(output::to_hundredths(value))));
        let metrics = (1..).zip(of_caliper.into_iter().chain(of_oracle)).map(|(no, (name, code, value)): (u32, _)| {
            json!({ "no": no, "metric": name, "code": code, "value": value })
        });
        let work = estimate
            .work
            .iter()
            .map(|&(line, work)| output::at(self.module, line, json!({ "instructions": whole(work) })));
        let classes = estimate.classes.iter().map(|class| {
            let kind = match class.kind {
                ClassKind::Recurrence => "recurrence",
                ClassKind::Iteration => "iteration",
                ClassKind::Straight => "straight",
            };
            let (variable, size, count) =
                (class.variable.as_deref(), whole(class.instructions), whole(class.count));
            output::at(
                self.module,
                class.span,
                json!({ "kind": kind, "variable": variable, "instructions": size, "count": count }),
            )
        });
        let assumptions = estimate
            .assumptions
            .iter()
            .map(|a| output::at(self.module, a.span, json!({ "text": a.kind.to_string() })));
        json!({
            "metrics": metrics.collect::<Value>(),
            "cores": self.cores,
            "speedup_on_cores": self.cores.map(|cores| number(estimate.speedup_on(cores))),
            "work": work.collect::<Value>(),
            "classes": classes.collect::<Value>(),
            "assumptions": assumptions.collect::<Value>(),
            "forecast": self.outlook.json(),
        })
    }

    /// Those of the forecast, and then those of the eight metrics.
    pub fn assumptions(&self) -> Vec<String> {
        let of_caliper =
            self.caliper.assumptions.iter().map(|a| (a.span, format!("for SIN to SAP, {}", a.kind)));
        let words = |(span, text): (Span, String)| {
            if span.is_known() { format!("{}: {text}", self.module.locate(span)) } else { text }
        };
        self.outlook.assumptions().chain(of_caliper).map(words).collect()
    }
}

pub fn describe(class: &Class) -> String {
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
    table.trim_fmt() + "\n"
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
