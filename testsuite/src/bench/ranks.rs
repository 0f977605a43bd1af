//! A distributed build on one rank and on several, each of one thread. Times include the start of MPI.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::report::markdown;
use super::{Bench, Contender, Options};
use crate::launcher::{Launcher, Traffic};
use crate::process;
use crate::programs::Program;

pub fn run(asterix: &Path, options: &Options, launcher: Launcher) -> Result<()> {
    let bench = Bench::new(asterix, options, &[Contender::Serial])?;
    let rows: Result<Vec<_>> =
        options.programs()?.iter().map(|program| bench.on_ranks(program, launcher)).collect();
    let several = format!("{} ranks (s)", bench.threads);
    let headings = ["Program", "--serial (s)", "1 rank (s)", &several, "Gain", "Runs shared", "Sent (MB)"];
    println!("{}", markdown(headings, rows?));
    Ok(())
}

impl Bench<'_> {
    fn on_ranks(&self, program: &Program, launcher: Launcher) -> Result<Vec<String>> {
        eprintln!("{}", program.name);
        let folder = tempfile::tempdir()?;
        let [serial, distributed] = ["serial", "distributed"].map(|name| folder.path().join(name));
        self.build(Contender::Serial, program, &serial)?;
        let mut build = Contender::Asterix.compiler(self.asterix, 1);
        build.arg("--distributed").args(&program.files).args(&self.options.common_files);
        process::succeed(build.args(&self.options.flags).arg("-o").arg(&distributed))?;

        let (mut best, mut traffic) = ([Duration::MAX; 3], Traffic::default());
        for _ in 0..self.options.runs.get() {
            let expected = self.run_once(Contender::Serial, program, &serial)?;
            best[0] = best[0].min(expected.time);
            for (ranks, best) in [1, self.threads as u32].into_iter().zip(&mut best[1..]) {
                let mut command = launcher.command(&distributed, ranks);
                command
                    .args(self.options.arguments(program))
                    .envs([("ASTERIX_THREADS", "1"), Traffic::SETTING]);
                let outcome = process::run(&mut command, Duration::from_secs(self.options.timeout))?;
                ensure!(outcome.agrees_with(&expected), "{} differs on {ranks} ranks", program.name);
                if outcome.time < *best {
                    *best = outcome.time;
                    traffic = Traffic::reported(&outcome.stderr).unwrap_or(traffic);
                }
            }
        }
        let figures = [
            format!("{:.2}", best[1].div_duration_f64(best[2])),
            traffic.runs.to_string(),
            format!("{:.1}", traffic.bytes as f64 / 1e6),
        ];
        let times = best.map(|time| format!("{:.2}", time.as_secs_f64()));
        Ok([program.name.clone()].into_iter().chain(times).chain(figures).collect())
    }
}
