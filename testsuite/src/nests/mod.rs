//! Random C programs around one loop nest each, and the campaign that compares them with gcc.

mod affine;
mod enabled;
mod expression;
mod generator;
mod scratch;
mod statement;
mod streams;
mod tasks;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use rayon::prelude::*;
use serde::Deserialize;

use crate::compare::{self, CC_SHUFFLED, DISTRIBUTED, Mode, OPENMP_GCC, SHUFFLED};
use crate::process;
use crate::programs::Program;

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Family {
    /// Loops of every kind, independent but for some hazards
    #[default]
    Parallel,
    /// Stencils, pipelines, matrix products and other nests to restructure
    Affine,
    /// Loops with scratch buffers and slices, whose speculation holds or fails
    Scratch,
    /// Recursions and independent calls
    Tasks,
    /// Loops with a serial source or sink, or a recurrence
    Streams,
    /// Histograms, index arrays, flags and allocation
    Enabled,
}

/// A whole program, free of undefined behaviour, that prints all that its nest computes.
pub struct Nest {
    pub source: String,
    /// The lines of the nest; the outermost loop is on the first.
    pub lines: RangeInclusive<usize>,
}

/// Which loops of a nest Asterix made parallel or guarded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parallelism {
    Outermost,
    Inner,
    None,
}

/// What `explain` says of a nest.
pub struct Findings {
    pub parallelism: Parallelism,
    pub restructurings: BTreeSet<String>,
    /// How long it took.
    pub time: Duration,
}

#[derive(Args)]
pub struct Campaign {
    /// The kind of nests
    #[arg(long, value_enum, default_value_t)]
    family: Family,

    /// The first seed
    #[arg(long, default_value = "0", value_name = "SEED")]
    from: u64,

    /// How many seeds to try
    #[arg(long, default_value = "200", value_name = "N")]
    count: u64,

    /// Write the programs that fail to this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,

    /// Build with --distributed, and run on 1, 2 and 3 ranks of MPICH
    #[arg(long)]
    distributed: bool,
}

impl Family {
    pub fn generate(self, seed: u64) -> Nest {
        match self {
            Family::Parallel => generator::generate(seed),
            Family::Affine => affine::generate(seed),
            Family::Scratch => scratch::generate(seed),
            Family::Tasks => tasks::generate(seed),
            Family::Streams => streams::generate(seed),
            Family::Enabled => enabled::generate(seed),
        }
    }
}

impl Campaign {
    pub fn run(&self, asterix: &Path) -> Result<()> {
        let seeds = self.from..self.from.saturating_add(self.count);
        let results =
            seeds.into_par_iter().map(|seed| self.attempt(asterix, seed)).collect::<Result<Vec<_>>>()?;
        let agreed: Vec<_> = results.iter().flatten().collect();
        let count = |wanted| agreed.iter().filter(|(_, found)| found.parallelism == wanted).count();
        let (outermost, inner) = (count(Parallelism::Outermost), count(Parallelism::Inner));
        println!("{} of {} programs agree with gcc", agreed.len(), results.len());
        println!(
            "{} nests are parallel or guarded, {outermost} of them at the outermost loop",
            outermost + inner
        );
        let restructured = agreed.iter().filter(|(_, found)| !found.restructurings.is_empty());
        println!("{} are restructured", restructured.clone().count());
        let mut programs = BTreeMap::new();
        for step in restructured.flat_map(|(_, found)| &found.restructurings) {
            *programs.entry(step).or_insert(0) += 1;
        }
        programs.iter().for_each(|(step, count)| println!("{count:>6} {step}"));
        if let Some((seed, found)) = agreed.iter().max_by_key(|(_, found)| found.time) {
            println!("seed {seed} took longest to optimize: {:.1?}", found.time);
        }
        let failed = results.len() - agreed.len();
        ensure!(
            failed == 0,
            "{failed} programs failed; `testsuite nest` prints one, given its family and seed"
        );
        Ok(())
    }

    /// Reports a failure, and gives `None` for it.
    fn attempt(&self, asterix: &Path, seed: u64) -> Result<Option<(u64, Findings)>> {
        let result = match self.distributed {
            true => check_in(asterix, self.family, seed, &[DISTRIBUTED]),
            false => check(asterix, self.family, seed),
        };
        let result = result.inspect_err(|error| eprintln!("seed {seed}: {error:#}"));
        if let (Err(_), Some(folder)) = (&result, &self.keep) {
            fs::create_dir_all(folder)?;
            fs::write(folder.join(format!("nest{seed}.c")), self.family.generate(seed).source)?;
        }
        Ok(result.ok().map(|found| (seed, found)))
    }
}

/// Compares the program of this seed with gcc, through each back end, with every legal parallel path taken.
pub fn check(asterix: &Path, family: Family, seed: u64) -> Result<Findings> {
    check_in(asterix, family, seed, &[SHUFFLED, CC_SHUFFLED, OPENMP_GCC])
}

pub fn check_in(asterix: &Path, family: Family, seed: u64, modes: &[Mode]) -> Result<Findings> {
    let nest = family.generate(seed);
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("nest.c");
    fs::write(&file, &nest.source)?;
    let program = Program {
        name: format!("nest{seed}"),
        files: vec![file.clone()],
        flags: Vec::new(),
        arguments: Vec::new(),
    };
    compare::check(asterix, &program, modes)?;
    explain(asterix, &file, &nest.lines)
}

fn explain(asterix: &Path, file: &Path, lines: &RangeInclusive<usize>) -> Result<Findings> {
    #[derive(Deserialize)]
    struct Explanation {
        loops: Vec<Loop>,
        tasks: Vec<Task>,
    }
    #[derive(Deserialize)]
    struct Loop {
        line: usize,
        verdict: String,
        restructured: Vec<String>,
        forms: Vec<String>,
    }
    #[derive(Deserialize)]
    struct Task {
        line: usize,
        verdict: String,
    }
    let json = process::succeed(
        Command::new(asterix).args(["explain", "--json", "--parallel", "always"]).arg(file),
    )?;
    let Explanation { mut loops, tasks } = serde_json::from_slice(&json.stdout)?;
    loops.retain(|found| lines.contains(&found.line));
    let shared = loops.iter().filter(|found| found.verdict != "serial");
    let parallelism = match shared.map(|found| found.line).min() {
        Some(line) if line == *lines.start() => Parallelism::Outermost,
        Some(_) => Parallelism::Inner,
        None => Parallelism::None,
    };
    let has_tasks = tasks.iter().any(|task| lines.contains(&task.line) && task.verdict != "serial");
    let changes = loops.into_iter().flat_map(|found| [found.restructured, found.forms].concat());
    let restructurings = changes.chain(has_tasks.then(|| "tasks".to_owned())).collect();
    Ok(Findings { parallelism, restructurings, time: json.time })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_names_one_program() {
        for family in Family::value_variants() {
            assert_eq!(family.generate(7).source, family.generate(7).source);
            assert_ne!(family.generate(7).source, family.generate(8).source);
        }
    }

    #[test]
    fn the_lines_start_at_a_loop() {
        for family in [Family::Parallel, Family::Affine] {
            for nest in (0..200).map(|seed| family.generate(seed)) {
                let first = nest.source.lines().nth(nest.lines.start() - 1).unwrap();
                assert!(first.starts_with("    for (") || first.starts_with("    while ("), "{first}");
            }
        }
    }
}
