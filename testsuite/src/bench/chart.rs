//! Each program's speed over its best peer, as an SVG chart.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

use super::report::figures;
use super::{Contender, Race};

pub(super) const BLUE: RGBColor = RGBColor(0x00, 0x72, 0xb2);
pub(super) const ORANGE: RGBColor = RGBColor(0xe6, 0x9f, 0x00);
const SERIES: [(Contender, &str, RGBColor); 2] =
    [(Contender::Asterix, "default", BLUE), (Contender::Cc, "--backend cc", ORANGE)];
const ROW_PIXELS: u32 = 20;
pub(super) const FONT: (&str, u32) = ("sans-serif", 15);

/// The best program is at the top. Bars start at 1, so a loss points left.
pub fn write(races: &[Race], path: &Path) -> Result<()> {
    let ratio = |race: &Race, contender| figures(race, race.of(contender)?).over_best_peer.map(f64::log2);
    let mut races: Vec<&Race> = races.iter().collect();
    let rank = |race: &Race| ratio(race, Contender::Asterix).unwrap_or_default();
    races.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
    let all = races.iter().flat_map(|race| SERIES.map(|(contender, ..)| ratio(race, contender))).flatten();
    let (low, high) = all.fold((-1.0, 1.0), |(low, high): (f64, f64), x| (low.min(x), high.max(x)));

    let rows = races.len();
    let area = SVGBackend::new(path, (760, ROW_PIXELS * rows as u32 + 80)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(15)
        .x_label_area_size(45)
        .y_label_area_size(150)
        .build_cartesian_2d(low.floor()..high.ceil(), -0.5..rows as f64 - 0.5)?;
    let name =
        |&row: &f64| races.get(row.round() as usize).map_or(String::new(), |race| race.program.clone());
    chart
        .configure_mesh()
        .disable_y_mesh()
        .max_light_lines(0)
        .x_labels((high.ceil() - low.floor()) as usize + 1)
        .x_label_formatter(&|power| format!("{}×", power.exp2()))
        .x_desc("speed over the best peer")
        .y_labels(rows + 1)
        .y_label_formatter(&name)
        .label_style(FONT)
        .draw()?;
    for ((contender, label, colour), top) in SERIES.into_iter().zip([0.4, 0.0]) {
        let bars = races.iter().zip(0..).filter_map(|(race, row): (_, u32)| {
            let top = f64::from(row) + top;
            Some(Rectangle::new([(0.0, top), (ratio(race, contender)?, top - 0.4)], colour.filled()))
        });
        let key = move |(x, y)| Rectangle::new([(x, y - 5), (x + 14, y + 5)], colour.filled());
        chart.draw_series(bars)?.label(label).legend(key);
    }
    chart.configure_series_labels().position(SeriesLabelPosition::LowerRight).label_font(FONT).draw()?;
    Ok(area.present()?)
}
