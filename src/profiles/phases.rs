//! What `asterix phases` prints.

use std::collections::BTreeMap;

use asterix_profile::phases::{Entry, PhaseKind, Phases, Window};

use super::{percent, table};

/// Less of the work is left to the JSON.
const MIN_SHARE: f64 = 0.005;
const ROWS: usize = 32;
const BAR: f64 = 30.0;

pub fn phases_text(phases: &Phases) -> String {
    let row = |entry: &Entry| {
        let mark = entry.phase.map_or("", |kind| if kind == PhaseKind::Marker { "marker" } else { "stage" });
        let name = "  ".repeat(entry.depth) + &entry.function;
        vec![
            percent(entry.share),
            entry.calls.to_string(),
            entry.group.to_string(),
            name,
            mark.to_owned(),
            entry.line.to_string(),
        ]
    };
    let outline = phases.outline.iter().filter(|entry| entry.share >= MIN_SHARE).map(row);
    let outline = table(&["share", "calls", "group", "function", "phase", "at"], 3, outline);
    if phases.timeline.is_empty() {
        return outline + "\nThere is no timeline, since the profile has no accesses to memory.\n";
    }
    let rows: Vec<&[Window]> = phases.timeline.chunks(phases.timeline.len().div_ceil(ROWS)).collect();
    let rate = |windows: &[Window]| {
        let (misses, accesses) = windows.iter().fold((0.0, 0.0), |sums, window| {
            (sums.0 + window.misses as f64, sums.1 + window.accesses as f64)
        });
        misses / f64::max(accesses, 1.0)
    };
    let worst = rows.iter().map(|windows| rate(windows)).fold(f64::MIN_POSITIVE, f64::max);
    let row = |windows: &&[Window]| {
        let bar = "#".repeat((BAR * rate(windows) / worst).round() as usize);
        vec![percent(windows[windows.len() - 1].end), percent(rate(windows)), bar, innermost(windows)]
    };
    let timeline = table(&["until", "misses", "", "phase"], 2, rows.iter().map(row));
    format!(
        "{outline}\nMisses of a {} KiB cache, over the work of the run\n{timeline}",
        phases.cache_bytes >> 10
    )
}

/// The innermost phases, in the order in which they first appear.
fn innermost(windows: &[Window]) -> String {
    let mut first = BTreeMap::new();
    windows
        .iter()
        .filter_map(|window| window.phases.last())
        .zip(0..)
        .for_each(|(name, at)| _ = first.entry(name.as_str()).or_insert(at));
    let mut names: Vec<&str> = first.keys().copied().collect();
    names.sort_by_key(|name| first[name]);
    names.join(", ")
}
