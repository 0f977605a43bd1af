//! Compares a program as Asterix builds it with the same program as the host compiler does.
//!
//! `build` makes the executables, `run` runs them on the same input, `compare` finds the first difference,
//! `narrow` finds its cause, and `report` puts it all into words.

mod build;
mod compare;
mod input;
mod narrow;
mod report;
mod run;

use std::ffi::OsString;
use std::num::NonZero;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, value_parser};
use regex_lite::Regex;

pub use build::Builder;
use build::Mode;
pub use input::Input;
use report::{Report, Run, Speed};
use run::{Runner, Scheduler, Setting};

/// A run that is shorter than this is timed again, and the best time counts.
const BRIEF: Duration = Duration::from_millis(500);
const EXTRA_TIMINGS: usize = 2;

/// How the program is run, and what of its output counts.
#[derive(Args)]
pub struct Trials {
    /// Leave out the lines of output that match this regular expression, such as timings
    #[arg(long, value_name = "PATTERN")]
    ignore: Vec<Regex>,

    /// The thread counts to try, separated by commas [default: 1, 2, 3 and all cores]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = value_parser!(u32).range(1..=256))]
    threads: Vec<u32>,

    /// End a run after this many seconds [default: a minute, and 100 times the reference's time]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    timeout: Option<u32>,

    /// Arguments for the program
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

pub fn check(builder: &Builder, trials: &Trials) -> Result<Report> {
    let built = builder.as_asked()?;
    let eager = builder.variant(Mode::Always, &[])?;
    let (reference, optimized) = (builder.host("-O0")?, builder.host("-O2")?);
    let mut runner = Runner::start(builder.program_name(), &reference, trials)?;
    if builder.is_relaxed() {
        runner.relax();
    }

    let cores = std::thread::available_parallelism().map_or(1, NonZero::get).min(256) as u32;
    let mut counts = if trials.threads.is_empty() { vec![1, 2, 3, cores] } else { trials.threads.clone() };
    counts.sort_unstable();
    counts.dedup();
    let most = counts[counts.len() - 1];
    let mut plan: Vec<_> = counts.iter().map(|&threads| (Mode::Default, Scheduler::Steal, threads)).collect();
    plan.extend([
        (Mode::Default, Scheduler::Shuffle, most),
        (Mode::Always, Scheduler::Steal, most),
        // On one thread the order is fixed, so that what it shows can be shown again.
        (Mode::Always, Scheduler::Shuffle, 1),
        (Mode::Always, Scheduler::Shuffle, most),
    ]);
    plan.dedup();
    let mut runs = Vec::new();
    for (build, scheduler, threads) in plan {
        let (executable, setting) =
            (if build == Mode::Always { &eager } else { &built.executable }, Setting { scheduler, threads });
        let (time, difference) = runner.run(executable, setting)?;
        runs.push(Run { build, setting, seconds: time.as_secs_f64(), difference });
    }

    let (host_time, host_difference) = runner.run_against_reference(&optimized, Setting::ALONE)?;
    let failure = runs.iter().filter(|run| run.difference.is_some()).min_by_key(|run| run.setting.threads);
    let cause = failure.map(|run| narrow::cause(builder, &built, &runner, run)).transpose()?;
    // More threads than cores measure nothing.
    let timed = runs.iter().take(counts.len()).rfind(|run| run.setting.threads <= cores).unwrap_or(&runs[0]);
    let speed = match cause {
        Some(_) => None,
        None => Some(Speed::new(
            timed.setting.threads,
            best_time(&runner, &built.executable, timed.setting, timed.seconds)?,
            best_time(&runner, &optimized, Setting::ALONE, host_time.as_secs_f64())?,
        )),
    };
    Ok(Report {
        agrees: cause.is_none(),
        relaxed: builder.is_relaxed(),
        summary: built.summary,
        reference: runner.reference(),
        host_optimized_agrees: host_difference.is_none(),
        runs,
        speed,
        cause,
    })
}

fn best_time(runner: &Runner, executable: &Path, setting: Setting, first: f64) -> Result<f64> {
    let repeats = if first < BRIEF.as_secs_f64() { EXTRA_TIMINGS } else { 0 };
    (0..repeats).try_fold(first, |best, _| {
        Ok(best.min(runner.run_against_reference(executable, setting)?.0.as_secs_f64()))
    })
}
