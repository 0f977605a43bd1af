//! What `asterix estimate` promises, beside what the build delivers.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use plotters::prelude::*;
use serde::Deserialize;

use super::chart::{BLUE, FONT, ORANGE};
use super::report::{markdown, median};
use super::{Bench, Contender, Options};
use crate::process::{self, Outcome};
use crate::programs::Program;

/// No program that is promised the first may deliver less than the second.
const PROMISE: [f64; 2] = [1.5, 1.15];

#[derive(Deserialize)]
pub(super) struct Estimate {
    pub forecast: Forecast,
}

#[derive(Deserialize)]
pub(super) struct Forecast {
    speedup: f64,
    range: [f64; 2],
    pub misses: Vec<f64>,
}

struct Row {
    program: String,
    measured: f64,
    /// Without a profile, and with one.
    forecasts: [Forecast; 2],
    cost: Outcome,
}

pub fn run(asterix: &Path, options: &Options) -> Result<()> {
    let bench = Bench::new(asterix, options, &[Contender::Serial, Contender::Asterix])?;
    let rows = options.programs()?.iter().map(|program| bench.row(program)).collect::<Result<Vec<_>>>()?;
    print!("{}", report(&rows));
    options
        .chart
        .iter()
        .try_for_each(|path| draw(&rows, path).with_context(|| format!("cannot write {}", path.display())))
}

impl Bench<'_> {
    fn row(&self, program: &Program) -> Result<Row> {
        let race = self.race(program)?;
        let time =
            |contender| race.of(contender).filter(|result| result.same_output).map(|result| result.best_time);
        let (serial, parallel) =
            time(Contender::Serial).zip(time(Contender::Asterix)).context("a build is missing or wrong")?;
        let folder = tempfile::tempdir()?;
        let (profile, cores) = (folder.path().join("profile"), self.threads.to_string());
        let ask = |words: &[&str], profile: Option<(&str, &Path)>| {
            let mut command = Command::new(self.asterix);
            command
                .args(words)
                .args(&program.files)
                .args(&self.options.common_files)
                .args(&self.options.flags);
            profile.into_iter().for_each(|(flag, path)| _ = command.arg(flag).arg(path));
            process::succeed(command.arg("--").args(self.options.arguments(program)))
        };
        let estimate = ["estimate", "--json", "--cores", &cores];
        ask(&["profile", "--control-only"], Some(("-o", &profile)))?;
        let (cost, profiled) = (ask(&estimate, None)?, ask(&estimate, Some(("--profile", &profile)))?);
        let forecasts = [Estimate::of(&cost)?.forecast, Estimate::of(&profiled)?.forecast];
        Ok(Row { program: race.program, measured: serial.div_duration_f64(parallel), forecasts, cost })
    }
}

impl Estimate {
    pub fn of(outcome: &Outcome) -> Result<Estimate> {
        Ok(serde_json::from_slice(&outcome.stdout)?)
    }
}

/// The median and the mean, in percent.
fn errors(rows: &[Row], guess: impl Fn(&Row) -> f64) -> [f64; 2] {
    let all = rows.iter().map(|row| 100.0 * (guess(row) / row.measured - 1.0).abs());
    [median(all.clone()).unwrap_or_default(), all.sum::<f64>() / rows.len() as f64]
}

fn report(rows: &[Row]) -> String {
    let lines = rows.iter().map(|Row { program, measured, forecasts: [plain, profiled], cost }| {
        let figures = [
            *measured,
            plain.speedup,
            plain.range[0],
            plain.range[1],
            profiled.speedup,
            cost.time.as_secs_f64(),
        ];
        [
            std::slice::from_ref(program),
            &figures.map(|figure| format!("{figure:.2}"))[..],
            &[(cost.peak_memory >> 20).to_string()],
        ]
        .concat()
    });
    let mut text = markdown(
        ["Program", "Measured", "ESP", "Low", "High", "With a profile", "Estimate (s)", "MiB"],
        lines,
    ) + "\n\n";
    for (at, name) in ["Without a profile", "With a profile"].into_iter().enumerate() {
        let [median, mean] = errors(rows, |row| row.forecasts[at].speedup);
        let is_within =
            |row: &&Row| (row.forecasts[at].range[0]..=row.forecasts[at].range[1]).contains(&row.measured);
        let broken =
            rows.iter().filter(|row| row.forecasts[at].speedup >= PROMISE[0] && row.measured < PROMISE[1]);
        let (within, broken) =
            (rows.iter().filter(is_within).count(), Vec::from_iter(broken.map(|row| &row.program)));
        text += &format!(
            "{name}: median error {median:.1}%, mean {mean:.1}%, {within} in the range, broken promises {broken:?}\n"
        );
    }
    let most = rows.iter().map(|row| (100.0 * row.measured) as u32).max().unwrap_or_default();
    let constants = (1..=most).map(|hundredths| f64::from(hundredths) / 100.0);
    let best = constants
        .map(|constant| (errors(rows, |_| constant), constant))
        .min_by(|a, b| a.0[0].total_cmp(&b.0[0]));
    text.extend(best.map(|([median, mean], constant)| {
        format!("Always {constant:.2}: median error {median:.1}%, mean {mean:.1}%\n")
    }));
    text
}

fn draw(rows: &[Row], path: &Path) -> Result<()> {
    let all = rows.iter().flat_map(|row| [row.measured, row.forecasts[0].speedup, row.forecasts[1].speedup]);
    let (low, high) = all.fold((1.0, 2.0), |(low, high): (f64, f64), x| (low.min(x), high.max(x)));
    let axis = (low * 0.9).log2()..(high * 1.1).log2();
    let area = SVGBackend::new(path, (560, 540)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(15)
        .x_label_area_size(45)
        .y_label_area_size(60)
        .build_cartesian_2d(axis.clone(), axis.clone())?;
    let label = |power: &f64| format!("{:.1}×", power.exp2());
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_labels(6)
        .y_labels(6)
        .x_label_formatter(&label)
        .y_label_formatter(&label)
        .x_desc("measured speedup")
        .y_desc("ESP")
        .label_style(FONT)
        .draw()?;
    chart.draw_series([PathElement::new([(axis.start, axis.start), (axis.end, axis.end)], BLACK)])?;
    for (at, (label, style)) in
        [("without a profile", BLUE.filled()), ("with a profile", ORANGE.stroke_width(2))]
            .into_iter()
            .enumerate()
    {
        let dot = move |centre| Circle::new(centre, 3 + 2 * at as u32, style);
        let dots = rows.iter().map(|row| {
            Circle::new((row.measured.log2(), row.forecasts[at].speedup.log2()), 3 + 2 * at as u32, style)
        });
        chart.draw_series(dots)?.label(label).legend(move |(x, y)| dot((x + 8, y)));
    }
    chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft).label_font(FONT).draw()?;
    Ok(area.present()?)
}
