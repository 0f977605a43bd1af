//! What threads cost where there are no cores for them: beside another program, and many to a core.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::report::{markdown, median};
use super::{Bench, Contender, Options};
use crate::process::{self, Outcome};
use crate::programs::Program;

/// A heading, the copies of the program that run at once, and the threads of each for one core.
const LOADS: [(&str, usize, usize); 2] = [("Two at once", 2, 1), ("Eight threads to a core", 1, 8)];

/// Prints the median time of the default build over that of the `--serial` one under the same load.
pub fn run(asterix: &Path, options: &Options) -> Result<()> {
    let (bench, mut rows) = (Bench::new(asterix, options, &[Contender::Serial])?, Vec::new());
    for program in options.programs()? {
        eprintln!("{}", program.name);
        rows.push((program.name.clone(), bench.under_load(&program)?));
    }
    let ratios = |load: usize| rows.iter().map(move |(_, ratios)| ratios[load]);
    let summary = [
        ("Median".to_owned(), [0, 1].map(|load| median(ratios(load)).unwrap_or_default())),
        ("Worst".to_owned(), [0, 1].map(|load| ratios(load).fold(0.0, f64::max))),
    ];
    let line = |(name, [first, second]): &(String, [f64; 2])| {
        vec![name.clone(), format!("{first:.2}"), format!("{second:.2}")]
    };
    println!(
        "{}",
        markdown(["Time over --serial", LOADS[0].0, LOADS[1].0], rows.iter().chain(&summary).map(line))
    );
    Ok(())
}

impl Bench<'_> {
    fn under_load(&self, program: &Program) -> Result<[f64; 2]> {
        let folder = tempfile::tempdir()?;
        let executables = ["serial", "threads"].map(|name| folder.path().join(name));
        self.build(Contender::Serial, program, &executables[0])?;
        self.build(Contender::Asterix, program, &executables[1])?;
        let expected = self.run_once(Contender::Serial, program, &executables[0])?;
        let mut times: [[Vec<f64>; 2]; 2] = Default::default();
        for _ in 0..self.options.runs.get() {
            for (&(_, copies, threads), times) in LOADS.iter().zip(&mut times) {
                for (executable, times) in executables.iter().zip(times) {
                    let start = Instant::now();
                    let outcomes = self.at_once(program, executable, copies, threads * self.threads)?;
                    times.push(start.elapsed().as_secs_f64());
                    ensure!(outcomes.iter().all(|it| it.agrees_with(&expected)), "{} differs", program.name);
                }
            }
        }
        let middle = |times: Vec<f64>| median(times.into_iter()).unwrap_or_default();
        Ok(times.map(|[serial, threads]| middle(threads) / middle(serial)))
    }

    fn at_once(
        &self,
        program: &Program,
        executable: &Path,
        copies: usize,
        threads: usize,
    ) -> Result<Vec<Outcome>> {
        let one = || {
            let mut command = process::built_program(executable);
            command.args(self.options.arguments(program)).env("ASTERIX_THREADS", threads.to_string());
            process::run(&mut command, Duration::from_secs(self.options.timeout))
        };
        std::thread::scope(|scope| {
            let running = Vec::from_iter((0..copies).map(|_| scope.spawn(one)));
            running.into_iter().map(|copy| copy.join().expect("a run does not panic")).collect()
        })
    }
}
