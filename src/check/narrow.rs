//! Finds what is to blame for a difference, by building again with loops kept serial.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::build::{Builder, Built, Loop, Mode};
use super::compare::Difference;
use super::report::Run;
use super::run::Runner;
use crate::output;

/// A race, or a clock, need not show in every run.
const ATTEMPTS: usize = 3;

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Cause {
    /// Two runs of the reference differ.
    Varies { difference: Difference },
    /// The difference comes and goes as this loop is let run out of order.
    Loop {
        #[serde(flatten)]
        culprit: Loop,
        /// Vectors are enough to show it.
        serial_differs: bool,
        /// Keeping this loop serial, and no other, removes the difference.
        alone: bool,
    },
    /// With its loops in order, the program agrees unless these reassociate.
    Reassociation { loops: Vec<Loop> },
    /// The `--serial` build differs too, even with every loop kept serial.
    Serial,
    /// The difference did not show again.
    Unrepeatable,
}

pub fn cause(builder: &Builder, built: &Built, runner: &Runner, failure: &Run) -> Result<Cause> {
    for _ in 0..ATTEMPTS {
        if let Some(difference) = runner.repeat_reference()? {
            return Ok(Cause::Varies { difference });
        }
    }
    output::note("looking for the cause of a difference");
    let differs = |mode: Mode, kept: &[Loop]| -> Result<bool> {
        let executable = builder.variant(mode, kept)?;
        for _ in 0..if failure.setting.threads == 1 { 1 } else { ATTEMPTS } {
            if runner.run(&executable, failure.setting)?.1.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    };
    if !differs(failure.build, &[])? {
        return Ok(Cause::Unrepeatable);
    }
    let all = builder.loops(built, failure.build)?;
    let loops = suspects(&all);
    if differs(Mode::Serial, &loops)? {
        let reassociated: Vec<Loop> = all.into_iter().filter(|found| found.reassociated).collect();
        let only_rounding = !reassociated.is_empty() && !differs(Mode::Exact, &loops)?;
        return Ok(if only_rounding { Cause::Reassociation { loops: reassociated } } else { Cause::Serial });
    }
    if loops.is_empty() {
        return Ok(Cause::Unrepeatable);
    }

    // With the first `good` loops set free the program agrees, and with the first `bad` it does not.
    let (mut good, mut bad) = (0, loops.len());
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        *if differs(failure.build, &loops[middle..])? { &mut bad } else { &mut good } = middle;
    }
    Ok(Cause::Loop {
        culprit: loops[good].clone(),
        serial_differs: differs(Mode::Serial, &[])?,
        alone: !differs(failure.build, &loops[good..bad])?,
    })
}

/// One loop for each line. Those that run out of order go first: another would only once they are kept serial.
fn suspects(loops: &[Loop]) -> Vec<Loop> {
    let mut loops = loops.to_vec();
    loops
        .sort_by_key(|found| (found.verdict == "serial", found.verdict == "serial" && found.lanes.is_none()));
    let mut lines = BTreeSet::new();
    loops.retain(|found| found.line > 0 && lines.insert((found.file.clone(), found.line)));
    loops
}
