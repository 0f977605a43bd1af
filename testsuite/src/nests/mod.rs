//! Random C programs around one loop nest each, and the campaign that compares them with gcc.

mod expression;
mod generator;
mod statement;

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;
use rayon::prelude::*;
use serde::Deserialize;

use crate::compare::{self, SHUFFLED};
use crate::process;
use crate::programs::Program;
pub use generator::generate;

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

#[derive(Args)]
pub struct Campaign {
    /// The first seed
    #[arg(long, default_value = "0", value_name = "SEED")]
    from: u64,

    /// How many seeds to try
    #[arg(long, default_value = "200", value_name = "N")]
    count: u64,

    /// Write the programs that fail to this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

impl Campaign {
    pub fn run(&self, asterix: &Path) -> Result<()> {
        let seeds = self.from..self.from.saturating_add(self.count);
        let results =
            seeds.into_par_iter().map(|seed| self.attempt(asterix, seed)).collect::<Result<Vec<_>>>()?;
        let count = |wanted| results.iter().filter(|&&result| result == wanted).count();
        let (outermost, inner) = (count(Some(Parallelism::Outermost)), count(Some(Parallelism::Inner)));
        println!("{} of {} programs agree with gcc", results.len() - count(None), results.len());
        println!(
            "{} nests are parallel or guarded, {outermost} of them at the outermost loop",
            outermost + inner
        );
        ensure!(count(None) == 0, "{} programs failed; `testsuite nest SEED` prints one", count(None));
        Ok(())
    }

    /// Reports a failure, and gives `None` for it.
    fn attempt(&self, asterix: &Path, seed: u64) -> Result<Option<Parallelism>> {
        let result = check(asterix, seed).inspect_err(|error| eprintln!("seed {seed}: {error:#}"));
        if let (Err(_), Some(folder)) = (&result, &self.keep) {
            fs::create_dir_all(folder)?;
            fs::write(folder.join(format!("nest{seed}.c")), generate(seed).source)?;
        }
        Ok(result.ok())
    }
}

/// Compares the program of this seed with gcc, with every legal parallel path taken and shuffled.
pub fn check(asterix: &Path, seed: u64) -> Result<Parallelism> {
    let nest = generate(seed);
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("nest.c");
    fs::write(&file, &nest.source)?;
    let program = Program {
        name: format!("nest{seed}"),
        files: vec![file.clone()],
        flags: Vec::new(),
        arguments: Vec::new(),
    };
    compare::check(asterix, &program, &[SHUFFLED])?;
    parallelism(asterix, &file, &nest.lines)
}

fn parallelism(asterix: &Path, file: &Path, lines: &RangeInclusive<usize>) -> Result<Parallelism> {
    #[derive(Deserialize)]
    struct Explanation {
        loops: Vec<Loop>,
    }
    #[derive(Deserialize)]
    struct Loop {
        line: usize,
        verdict: String,
    }
    let json = process::succeed(
        Command::new(asterix).args(["explain", "--json", "--parallel", "always"]).arg(file),
    )?;
    let loops = serde_json::from_slice::<Explanation>(&json.stdout)?.loops;
    let shared = loops.iter().filter(|found| found.verdict != "serial" && lines.contains(&found.line));
    Ok(match shared.map(|found| found.line).min() {
        Some(line) if line == *lines.start() => Parallelism::Outermost,
        Some(_) => Parallelism::Inner,
        None => Parallelism::None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_names_one_program() {
        assert_eq!(generate(7).source, generate(7).source);
        assert_ne!(generate(7).source, generate(8).source);
    }

    #[test]
    fn the_lines_start_at_a_loop() {
        for nest in (0..200).map(generate) {
            let first = nest.source.lines().nth(nest.lines.start() - 1).unwrap();
            assert!(first.starts_with("    for (") || first.starts_with("    while ("), "{first}");
        }
    }
}
