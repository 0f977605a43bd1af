//! Gantt charts as SVG: one for each policy, on one scale of time.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;

use super::Comparison;
use crate::profiles::duration;

const COLUMNS: usize = 660;
const ROW_PIXELS: u32 = 20;
/// Around the rows of one chart, and for a line of the key.
const FRAME_PIXELS: u32 = 70;
const KEY_PIXELS: u32 = 20;
const FONT: (&str, u32) = ("sans-serif", 15);
const COLOURS: [RGBColor; 6] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0xd5, 0x5e, 0x00),
];

impl Comparison<'_> {
    pub fn draw(&self, path: &Path) -> Result<()> {
        let (units, colour) = (self.units(), |kind: usize| COLOURS[kind % COLOURS.len()].filled());
        let key_height = KEY_PIXELS * (self.kinds.len() as u32 + 1);
        let height =
            key_height + (ROW_PIXELS * units.len() as u32 + FRAME_PIXELS) * self.schedules.len() as u32;
        let area = SVGBackend::new(path, (780, height)).into_drawing_area();
        area.fill(&WHITE)?;
        let (key, charts) = area.split_vertically(key_height);
        for ((kind, name), y) in self.kinds.iter().enumerate().zip((10..).step_by(KEY_PIXELS as usize)) {
            key.draw(&Rectangle::new([(80, y), (94, y + 12)], colour(kind)))?;
            key.draw(&Text::new(name.as_str(), (102, y), FONT))?;
        }
        let (step, top) = (self.longest_ns() / 1e9 / COLUMNS as f64, units.len() as f64 - 1.0);
        for (schedule, area) in self.schedules.iter().zip(charts.split_evenly((self.schedules.len(), 1))) {
            let caption =
                format!("{}: {}", schedule.policy.name(), duration(schedule.makespan_ns as f64 / 1e9));
            let mut chart = ChartBuilder::on(&area)
                .caption(caption, FONT)
                .margin_right(35)
                .margin_bottom(15)
                .x_label_area_size(25)
                .y_label_area_size(80)
                .build_cartesian_2d(0.0..step * COLUMNS as f64, -0.5..top + 0.5)?;
            let name = |&row: &f64| {
                units
                    .get((top - row).round() as usize)
                    .map_or(String::new(), |(kind, number)| format!("{kind} {number}"))
            };
            chart
                .configure_mesh()
                .disable_mesh()
                .x_labels(6)
                .x_label_formatter(&|&seconds| duration(seconds))
                .y_labels(units.len() + 1)
                .y_label_formatter(&name)
                .label_style(FONT)
                .draw()?;
            for (unit, cells) in self.cells(schedule, COLUMNS).iter().enumerate() {
                let (row, mut end) = (top - unit as f64, 0.0);
                chart.draw_series(cells.chunk_by(PartialEq::eq).filter_map(|run| {
                    let start = end;
                    end += step * run.len() as f64;
                    Some(Rectangle::new([(start, row + 0.4), (end, row - 0.4)], colour(run[0]?)))
                }))?;
            }
        }
        Ok(area.present()?)
    }
}
