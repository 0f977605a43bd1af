//! The benchmark's results, as tables and as CSV.

use std::path::Path;

use anyhow::Result;
use comfy_table::{CellAlignment, Row, Table, presets};
use serde::Serialize;

use super::{Contender, Measurement, Race};

/// One measurement with its ratios: a row of the CSV.
#[derive(Serialize)]
pub struct Figures<'a> {
    program: &'a str,
    contender: String,
    same_output: bool,
    seconds: f64,
    /// Over `gcc -O3`.
    speedup: Option<f64>,
    /// Over the `--serial` build; for Asterix only.
    gain: Option<f64>,
    pub over_best_peer: Option<f64>,
    peak_mib: f64,
    compile_seconds: f64,
}

type Figure = fn(&Figures) -> Option<f64>;

struct Column {
    heading: String,
    contender: Contender,
    figure: Figure,
}

pub fn tables(races: &[Race], contenders: &[Contender]) -> String {
    let columns = |figure: Figure| -> Vec<_> {
        contenders
            .iter()
            .map(|&contender| Column { heading: contender.to_string(), contender, figure })
            .collect()
    };
    let mut speedups = columns(|figures| figures.speedup);
    speedups.retain(|column| column.contender != Contender::Gcc);
    let ratios: [(_, _, Figure); 3] = [
        ("gain", Contender::Asterix, |figures| figures.gain),
        ("over best peer", Contender::Asterix, |figures| figures.over_best_peer),
        ("cc over best peer", Contender::Cc, |figures| figures.over_best_peer),
    ];
    let ratios =
        ratios.map(|(heading, contender, figure)| Column { heading: heading.into(), contender, figure });
    speedups.extend(ratios.into_iter().filter(|column| contenders.contains(&column.contender)));
    let mut slowdowns = columns(|figures| Some(1.0 / figures.speedup?));
    slowdowns.retain(|column| column.contender.records());
    let recording =
        (!slowdowns.is_empty()).then(|| table("Slowdown over gcc -O3", races, &slowdowns, 2) + "\n\n");
    recording.unwrap_or_default()
        + &[
            table("Compile time (s)", races, &columns(|figures| Some(figures.compile_seconds)), 2),
            table("Peak memory (MiB)", races, &columns(|figures| Some(figures.peak_mib)), 1),
            table("Time (s)", races, &columns(|figures| Some(figures.seconds)), 3),
            table("Speedup over gcc -O3", races, &speedups, 2),
            "* The output differs from gcc's.  - No figure; the mean leaves it out.\n".into(),
        ]
        .join("\n\n")
}

pub fn write_csv(races: &[Race], path: &Path) -> Result<()> {
    let mut writer = csv::Writer::from_path(path)?;
    for race in races {
        race.measurements.iter().try_for_each(|measurement| writer.serialize(figures(race, measurement)))?;
    }
    Ok(writer.flush()?)
}

fn table(title: &str, races: &[Race], columns: &[Column], decimals: usize) -> String {
    let value = |race: &Race, column: &Column| (column.figure)(&figures(race, race.of(column.contender)?));
    let number = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.decimals$}"));
    let row = |first: &str, cell: &dyn Fn(&Column) -> String| -> Vec<_> {
        std::iter::once(first.to_owned()).chain(columns.iter().map(cell)).collect()
    };

    let mut rows = Vec::new();
    for race in races {
        rows.push(row(&race.program, &|column| {
            let differs = race.of(column.contender).is_some_and(|measurement| !measurement.same_output);
            format!("{}{}", if differs { "*" } else { "" }, number(value(race, column)))
        }));
    }
    rows.push(row("geometric mean", &|column| {
        number(geometric_mean(races.iter().filter_map(|race| value(race, column))))
    }));
    rows.push(row("median", &|column| number(median(races.iter().filter_map(|race| value(race, column))))));
    markdown(row(title, &|column| column.heading.clone()), rows)
}

/// With numbers in all columns but the first.
pub fn markdown(headings: impl Into<Row>, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::ASCII_MARKDOWN).set_header(headings).add_rows(rows);
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.to_string()
}

pub fn figures<'a>(race: &'a Race, measurement: &Measurement) -> Figures<'a> {
    let over = |other: &Measurement| other.best_time.div_duration_f64(measurement.best_time);
    let peers = race.measurements.iter().filter(|other| other.contender.is_peer());
    Figures {
        program: &race.program,
        contender: measurement.contender.to_string(),
        same_output: measurement.same_output,
        seconds: measurement.best_time.as_secs_f64(),
        speedup: race.of(Contender::Gcc).map(over),
        gain: race.of(Contender::Serial).filter(|_| measurement.contender == Contender::Asterix).map(over),
        over_best_peer: peers.min_by_key(|peer| peer.best_time).map(over),
        peak_mib: measurement.peak_memory as f64 / f64::from(1 << 20),
        compile_seconds: measurement.compile_time.as_secs_f64(),
    }
}

fn geometric_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (count, sum) = values.fold((0, 0.0), |(count, sum), value| (count + 1, sum + value.ln()));
    (count > 0).then(|| (sum / f64::from(count)).exp())
}

pub fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn ratios_are_to_gcc_the_serial_build_and_the_fastest_peer() {
        let times =
            [(Contender::Gcc, 12), (Contender::Polly, 8), (Contender::Serial, 6), (Contender::Asterix, 4)];
        let measurements = times.map(|(contender, seconds)| Measurement {
            contender,
            compile_time: Duration::ZERO,
            best_time: Duration::from_secs(seconds),
            peak_memory: 0,
            same_output: true,
        });
        let race = Race { program: "p".into(), measurements: measurements.into() };
        let ours = figures(&race, &race.measurements[3]);
        assert_eq!([ours.speedup, ours.gain, ours.over_best_peer], [3.0, 1.5, 2.0].map(Some));
    }

    #[test]
    fn the_mean_is_geometric() {
        assert!(geometric_mean([2.0, 8.0].into_iter()).is_some_and(|mean| (mean - 4.0).abs() < 1e-12));
        assert_eq!(geometric_mean([].into_iter()), None);
    }
}
