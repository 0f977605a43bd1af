//! A forecast for programs to read.

use asterix_oracle::forecast::{Figures, Place, Region};
use serde_json::{Value, json};

use super::Outlook;
use crate::output::{at, to_hundredths};

impl Outlook {
    pub fn json(&self) -> Value {
        let forecast = &self.forecast;
        let region = |region: &Region| {
            let own = json!({ "share": region.share, "speedup": to_hundredths(region.speedup) });
            self.judged(region.place, with_figures(own, &region.figures))
        };
        let blockers = forecast.blockers.iter().map(|blocker| {
            let speedup = to_hundredths(blocker.gain * forecast.speedup);
            self.judged(
                blocker.place,
                json!({ "share": blocker.share, "gain": to_hundredths(blocker.gain), "speedup": speedup }),
            )
        });
        let curve = forecast
            .curve
            .iter()
            .map(|&(cores, speedup)| json!({ "cores": cores, "speedup": to_hundredths(speedup) }));
        let assumptions = forecast
            .assumptions
            .iter()
            .map(|a| at(&self.module, a.span, json!({ "text": a.guess.to_string() })));
        let whole = json!({
            "machine": self.machine.name,
            "cores": self.machine.cores,
            "profiled": self.is_profiled,
            "speedup": to_hundredths(forecast.speedup),
            "range": forecast.range.map(to_hundredths),
            "serial_seconds": forecast.seconds,
            "curve": curve.collect::<Value>(),
            "regions": forecast.regions.iter().map(region).collect::<Value>(),
            "loops": forecast.loops.iter().map(region).collect::<Value>(),
            "blockers": blockers.collect::<Value>(),
            "assumptions": assumptions.collect::<Value>(),
        });
        with_figures(whole, &forecast.whole)
    }

    fn judged(&self, place: Place, mut object: Value) -> Value {
        let judgement = self.judgement(place);
        let judgement = judgement.as_ref();
        object["function"] = json!(judgement.map(|it| it.function));
        object["verdict"] = json!(judgement.map(|it| it.verdict.name()));
        object["reason"] = json!(judgement.map(|it| it.reason));
        object["suggestion"] = json!(judgement.and_then(|it| it.suggestion));
        at(&self.module, self.span(place), object)
    }
}

fn with_figures(mut object: Value, figures: &Figures) -> Value {
    object["instructions"] = json!(figures.instructions.round());
    object["cycles"] = json!(figures.cycles.round());
    object["accesses"] = json!(figures.accesses.round());
    object["misses"] = figures.misses.iter().map(|misses| misses.round()).collect();
    object["access_latency"] = json!(to_hundredths(figures.latency));
    object
}
