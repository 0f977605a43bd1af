//! A forecast in one screen.

use asterix_ir::Span;
use asterix_oracle::forecast::Place;

use super::Outlook;
use crate::profiles::{counted, duration, percent, table};

const REGIONS: usize = 5;
const BLOCKERS: usize = 3;
/// A smaller region is not worth a line.
const LEAST_SHARE: f64 = 0.005;
const BAR_COLUMNS: f64 = 40.0;
/// A longer reason is left to `explain`.
const REASON_COLUMNS: usize = 200;

impl Outlook {
    /// The paragraphs that go before the metrics.
    pub fn paragraphs(&self) -> Vec<String> {
        [Some(self.headline()), Some(self.curve()), self.regions(), self.blockers()]
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn assumptions(&self) -> impl Iterator<Item = (Span, String)> {
        self.forecast.assumptions.iter().map(|assumption| (assumption.span, assumption.guess.to_string()))
    }

    /// What every figure rests on.
    pub fn premise(&self) -> String {
        let machine = &self.machine;
        let counts =
            if self.is_profiled { "the profile's counts" } else { "counts from a sampled simulation" };
        format!(
            "the machine `{}` at {} GHz with {} GB/s of memory, otherwise idle; {counts}",
            machine.name, machine.gigahertz, machine.memory.total_gb_per_s
        )
    }

    fn headline(&self) -> String {
        let (forecast, [low, high]) = (&self.forecast, self.forecast.range);
        format!(
            "Speedup on {}: {:.2} expected, from {low:.2} to {high:.2}. Time of the serial build: {}.\n",
            counted(self.machine.cores, "core"),
            forecast.speedup,
            duration(forecast.seconds),
        )
    }

    fn curve(&self) -> String {
        let curve = self.forecast.curve.iter().filter(|&&(cores, _)| cores > 1);
        let most = curve.clone().map(|point| point.1).fold(4.0, f64::max);
        let bar = |speedup: f64| "#".repeat((speedup / most * BAR_COLUMNS).round().max(1.0) as usize);
        table(
            &["Cores", "Speedup", ""],
            2,
            curve.map(|&(cores, speedup)| vec![cores.to_string(), format!("{speedup:.2}"), bar(speedup)]),
        )
    }

    fn name(&self, place: Place) -> String {
        let line = self.module.locate(self.span(place));
        self.judgement(place).map_or(line.clone(), |judgement| format!("{line} in {}", judgement.function))
    }

    fn regions(&self) -> Option<String> {
        let regions = self.forecast.regions.iter().take(REGIONS).filter(|region| region.share >= LEAST_SHARE);
        let rows = Vec::from_iter(regions.map(|region| {
            let by_speed = if region.speedup > 1.0 { "parallel" } else { "serial" };
            let verdict = self.judgement(region.place).map_or(by_speed, |judgement| judgement.verdict.name());
            vec![
                percent(region.share),
                format!("{:.2}", region.speedup),
                verdict.to_owned(),
                self.name(region.place),
            ]
        }));
        (!rows.is_empty()).then(|| table(&["Share", "Speedup", "Verdict", "Hottest regions"], 2, rows))
    }

    fn blockers(&self) -> Option<String> {
        let entries = self.forecast.blockers.iter().take(BLOCKERS).map(|blocker| {
            let mut text =
                format!("  {:.2}  {}\n", blocker.gain * self.forecast.speedup, self.name(blocker.place));
            if let Some(judgement) = self.judgement(blocker.place) {
                let is_long = judgement.reason.len() > REASON_COLUMNS;
                let reason =
                    judgement.reason.split("; ").next().filter(|_| is_long).unwrap_or(judgement.reason);
                text += &format!("        {reason}\n");
                text.extend(judgement.suggestion.map(|change| format!("        try: {change}\n")));
            }
            text
        });
        let entries: String = entries.collect();
        (!entries.is_empty())
            .then(|| format!("Blockers, with the speedup if each alone were removed\n{entries}"))
    }
}
