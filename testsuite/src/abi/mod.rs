//! Random signatures, and the campaign that calls them between gcc's code and Asterix's.

mod generator;
mod types;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use rayon::prelude::*;

use crate::compare::Verify;
use crate::process;
use generator::SIGNATURES_PER_PROGRAM;
pub use generator::generate;

/// What the program's halves are selected by.
const HALVES: [&str; 2] = ["CALLERS", "CALLEES"];
const BACKENDS: [&str; 2] = ["cranelift", "cc"];

#[derive(Args)]
pub struct Campaign {
    /// The first seed
    #[arg(long, default_value = "0", value_name = "SEED")]
    from: u64,

    /// How many seeds to try; each gives 25 signatures
    #[arg(long, default_value = "40", value_name = "N")]
    count: u64,
}

impl Campaign {
    pub fn run(&self, asterix: &Path) -> Result<()> {
        let fails = |&seed: &u64| {
            check(asterix, seed, Verify::No).inspect_err(|error| eprintln!("seed {seed}: {error:#}")).is_err()
        };
        let failed = (self.from..self.from.saturating_add(self.count)).into_par_iter().filter(fails).count();
        let agreed = self.count - failed as u64;
        println!("{agreed} of {} programs of {SIGNATURES_PER_PROGRAM} signatures agree with gcc", self.count);
        ensure!(failed == 0, "{failed} programs failed; `testsuite signatures SEED` prints one");
        Ok(())
    }
}

/// Has Asterix compile the callers of this seed's program and gcc the callees, then the reverse, then both.
pub fn check(asterix: &Path, seed: u64, verify: Verify) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [source, object, program] = ["calls.c", "half.o", "program"].map(|name| folder.path().join(name));
    fs::write(&source, generate(seed))?;
    let [callers, callees] = HALVES;
    let splits = [(&[callers][..], Some(callees)), (&[callees], Some(callers)), (&HALVES, None)];
    for (backend, (ours, theirs)) in
        BACKENDS.into_iter().flat_map(|backend| splits.map(|split| (backend, split)))
    {
        let mut build = Command::new(asterix);
        build
            .args(["build", "--no-fallback", "--backend", backend])
            .args(ours.iter().map(|half| format!("-D{half}")))
            .arg(&source);
        if verify == Verify::Yes {
            build.env("ASTERIX_VERIFY", "1");
        }
        if let Some(half) = theirs {
            let mut gcc = Command::new("gcc");
            process::succeed(
                gcc.args(["-O0", "-w", "-Wno-psabi", "-c", "-D", half, "-o"]).arg(&object).arg(&source),
            )?;
            build.arg(&object);
        }
        process::succeed(build.arg("-o").arg(&program))?;
        run(&program).with_context(|| format!("with {} from {backend}", ours.join(" and ")))?;
    }
    Ok(())
}

fn run(program: &Path) -> Result<()> {
    let wrong = process::succeed(&mut process::built_program(program))?.stdout_text();
    ensure!(wrong.is_empty(), "these values are wrong: {}", wrong.lines().collect::<Vec<_>>().join(", "));
    Ok(())
}
