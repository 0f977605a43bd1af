//! Random programs from Csmith, and the campaign that compares them with gcc.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use crate::compare::{CC_SHUFFLED, Comparison, DEFAULT, OPENMP_GCC, SHUFFLED, Verify};
use crate::process::{self, PATIENCE};
use crate::programs::Program;
use crate::system;

/// Many of Csmith's programs never end, and nearly all of the others end at once.
const PROCESSOR_TIME: Duration = Duration::from_millis(300);
const PROGRESS_EVERY: u64 = 50;

#[derive(Args)]
pub struct Campaign {
    /// The first seed
    #[arg(long, default_value = "0", value_name = "SEED")]
    from: u64,

    /// How many programs to compare; those that do not end under gcc do not count
    #[arg(long, default_value = "200", value_name = "N")]
    count: u64,

    /// Write the programs that fail to this folder
    #[arg(long, default_value = "csmith-failures", value_name = "DIR")]
    keep: PathBuf,
}

impl Campaign {
    pub fn run(&self, asterix: &Path) -> Result<()> {
        let (mut seed, mut compared, mut failed) = (self.from, 0, 0);
        while compared < self.count {
            let source = generate(seed)?;
            if let Some(result) = compare(asterix, &source, Verify::No)? {
                compared += 1;
                if let Err(error) = result {
                    failed += 1;
                    eprintln!("seed {seed}: {error:#}");
                    fs::create_dir_all(&self.keep)?;
                    fs::write(self.keep.join(format!("csmith{seed}.c")), source)?;
                }
                if compared % PROGRESS_EVERY == 0 {
                    eprintln!("up to seed {seed}: {compared} compared, {failed} failed");
                }
            }
            seed += 1;
        }
        let skipped = seed - self.from - compared;
        println!("{} of {compared} programs agree with gcc; {skipped} more did not end", compared - failed);
        ensure!(failed == 0, "{failed} programs failed; they are in {}", self.keep.display());
        Ok(())
    }
}

pub fn is_installed() -> bool {
    generate(0).is_ok()
}

/// Compares the program of this seed with gcc. If it does not end, one of a far later seed stands in.
pub fn check(asterix: &Path, mut seed: u64, verify: Verify) -> Result<()> {
    loop {
        match compare(asterix, &generate(seed)?, verify)? {
            Some(result) => return result.map_err(|error| error.context(format!("seed {seed}"))),
            None => seed += 1_000_000,
        }
    }
}

/// The verdict, or `None` if gcc's build does not end well in a short time.
fn compare(asterix: &Path, source: &str, verify: Verify) -> Result<Option<Result<()>>> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("random.c");
    fs::write(&file, source)?;
    let program =
        Program { name: "random".into(), files: vec![file], flags: Vec::new(), arguments: Vec::new() };
    let comparison = Comparison::build_with_gcc(&program)?;
    let expected =
        process::run(system::limit_processor_time(&mut comparison.command(), PROCESSOR_TIME), PATIENCE)?;
    let check = |mode| comparison.check(asterix, mode, verify, &expected);
    Ok(expected
        .status
        .success()
        .then(|| [&DEFAULT, &SHUFFLED, &CC_SHUFFLED, &OPENMP_GCC].into_iter().try_for_each(check)))
}

/// The seed also chooses the program's size and features.
fn generate(seed: u64) -> Result<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    // Csmith leaves a file in the folder where it runs.
    let folder = tempfile::tempdir()?;
    let mut csmith = Command::new("csmith");
    csmith.current_dir(folder.path()).args(["--concise", "--seed", &seed.to_string()]);
    let sizes = [
        ("funcs", 2..=5),
        ("block-depth", 2..=4),
        ("block-size", 3..=5),
        ("expr-complexity", 3..=9),
        ("array-dim", 1..=3),
    ];
    for (what, range) in sizes {
        csmith.arg(format!("--max-{what}")).arg(random.u32(range).to_string());
    }
    // Without the first three, more loops can be parallel.
    for flag in ["--no-volatiles", "--no-jumps", "--no-pointers", "--no-unions", "--inline-function"] {
        csmith.args((random.u32(0..3) == 0).then_some(flag));
    }
    Ok(process::succeed(&mut csmith)?.stdout_text().replacen("\"csmith.h\"", "<csmith/csmith.h>", 1))
}
