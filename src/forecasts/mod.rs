//! Takes a program through the optimizer and the oracle, for `estimate`. `text` and `json` show the result, and
//! `estimate` adds Caliper's. `ranks` does the like for a distributed build.

mod estimate;
mod json;
mod ranks;
mod text;

use std::ffi::OsString;

use anyhow::Result;
use asterix_ir::{Module, Span};
use asterix_machine::Machine;
use asterix_oracle::forecast::{Forecast, Place, Subject, forecast};
use asterix_oracle::vector::Width;
use asterix_transform::{LoopReport, Plan, TaskReport, Verdict};

pub use self::estimate::{Estimate, describe};
pub use self::ranks::{AcrossRanks, Distributed, premise, volume};
use crate::driver::{self, Backend, Optimization};
use crate::profiles::Guide;

/// The passes after which the oracle sees the program: before loops are transformed, and before subscripts are hidden.
const PLAIN: &str = "count";
const BUILT: &str = "rehoist";

/// A forecast, with the plan that it is of.
pub struct Outlook {
    pub machine: Machine,
    pub forecast: Forecast,
    is_profiled: bool,
    /// Names the files.
    module: Module,
    pub loops: Vec<LoopReport>,
    pub tasks: Vec<TaskReport>,
}

/// What `explain` says of a place.
struct Judgement<'a> {
    span: Span,
    function: &'a str,
    verdict: Verdict,
    reason: &'a str,
    suggestion: Option<&'a str>,
}

struct Build {
    plan: Plan,
    plain: Module,
    built: Module,
}

fn width(flags: &Optimization, machine: &Machine) -> Result<Width> {
    let is_wide = flags.chosen_backend()? == Backend::Cc && machine.vector_bits >= 256;
    Ok(if is_wide { Width::Bits256 } else { Width::Bits128 })
}

/// A program's arguments, as the simulators take them.
pub fn arguments(args: &[OsString]) -> Vec<Vec<u8>> {
    args.iter().map(|arg| arg.as_encoded_bytes().to_vec()).collect()
}

impl Build {
    fn of(mut module: Module, flags: &Optimization, mut observe: impl FnMut(&str, &Module)) -> Result<Build> {
        let (mut plain, mut built) = (Module::default(), Module::default());
        let plan = driver::optimize(&mut module, flags, |pass, module| {
            observe(pass, module);
            match pass {
                PLAIN => plain = module.clone(),
                BUILT => built = module.clone(),
                _ => {}
            }
        })?;
        Ok(Build { plan, plain, built })
    }
}

impl Outlook {
    pub fn of(
        module: &Module,
        flags: &Optimization,
        guide: Option<&Guide>,
        args: &[Vec<u8>],
        machine: Machine,
        observe: impl FnMut(&str, &Module),
    ) -> Result<Outlook> {
        let Build { plan, plain, built } = Build::of(module.clone(), flags, observe)?;
        let (loops, tasks) = (plan.loops(&built), plan.tasks());
        // A copy without side effects gets vectors too, which the serial build has to do without.
        let differs = loops.iter().any(|report| report.forms.contains(&"flags"));
        let serial =
            differs.then(|| Build::of(module.clone(), &flags.made_serial(), |_, _| {})).transpose()?;
        let those = |holds: fn(&LoopReport) -> bool| {
            loops.iter().filter(|report| holds(report)).map(|report| report.id).collect()
        };
        let subject = Subject {
            plain: &plain,
            parallel: &built,
            serial: serial.as_ref().map(|serial| &serial.built),
            width: width(flags, &machine)?,
            divisions: plan.divisions(),
            shared: those(|report| report.verdict != Verdict::Serial),
            independent: those(|report| report.is_independent),
            args,
            counts: guide.map(|guide| guide.counts(module)),
        };
        let forecast = forecast(&subject, &machine);
        Ok(Outlook { machine, forecast, is_profiled: guide.is_some(), module: built, loops, tasks })
    }

    /// The name, code and value of the rows that follow Caliper's.
    pub fn metrics(&self) -> [(&'static str, &'static str, f64); 4] {
        let Forecast { parallelism, speedup, serial_potential, serial_gain, .. } = self.forecast;
        [
            ("Inherent Parallel Potential", "IPO", parallelism),
            ("Expected Speedup from Parallel Conversion", "ESP", speedup),
            ("Inherent Speedup Potential", "ISP", serial_potential),
            ("Expected Speedup from Transformation", "EST", serial_gain),
        ]
    }

    fn judgement(&self, place: Place) -> Option<Judgement<'_>> {
        let of_loop = self
            .loops
            .iter()
            .find(|report| place.source.map_or(report.span == place.span, |id| report.id == id));
        let of_loop = of_loop.map(|report| Judgement {
            span: report.span,
            function: &report.function,
            verdict: report.verdict,
            reason: &report.reason,
            suggestion: report.suggestion.as_deref(),
        });
        of_loop.or_else(|| {
            let TaskReport { span, function, verdict, reason, .. } =
                self.tasks.iter().find(|task| task.span == place.span)?;
            Some(Judgement { span: *span, function, verdict: *verdict, reason, suggestion: None })
        })
    }

    fn span(&self, place: Place) -> Span {
        self.judgement(place).map_or(place.span, |judgement| judgement.span)
    }
}
