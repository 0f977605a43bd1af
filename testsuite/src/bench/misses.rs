//! The misses that `asterix estimate` simulates, beside those that cachegrind counts in the built program.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::forecast::Estimate;
use super::report::markdown;
use crate::process;
use crate::programs::{self, Size};

/// The same two levels, for each tool.
const MACHINE: &str = "version = 1\ncores = 1\ncaches = [
    { kib = 32, ways = 8, latency = 5, bytes_per_cycle = 64 },
    { kib = 1024, ways = 16, latency = 14, bytes_per_cycle = 32 },
]";
const CACHEGRIND: [&str; 4] =
    ["--tool=cachegrind", "--cache-sim=yes", "--D1=32768,8,64", "--LL=1048576,16,64"];

pub fn run(asterix: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [machine, executable, counts] =
        ["machine.toml", "kernel", "counts"].map(|name| folder.path().join(name));
    fs::write(&machine, MACHINE)?;
    let mut rows = Vec::new();
    for program in
        programs::find(&[Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks/caches")], Size::Default)?
    {
        let file = &program.files[0];
        // Unlike `build`, this keeps to instructions that valgrind knows.
        process::succeed(
            Command::new(asterix).args(["cc", "--serial", "-O2", "-o"]).arg(&executable).arg(file),
        )?;
        let output = format!("--cachegrind-out-file={}", counts.display());
        process::succeed(Command::new("valgrind").args(CACHEGRIND).arg(output).arg(&executable))?;
        let counted = data_misses(&fs::read_to_string(&counts)?).context("cachegrind wrote no summary")?;
        let estimate = process::succeed(
            Command::new(asterix).args(["estimate", "--json", "--machine"]).arg(&machine).arg(file),
        )?;
        let levels = counted.into_iter().zip(Estimate::of(&estimate)?.forecast.misses).flat_map(
            |(counted, simulated)| {
                [
                    format!("{counted:.0}"),
                    format!("{simulated:.0}"),
                    format!("{:+.1}%", 100.0 * (simulated / counted - 1.0)),
                ]
            },
        );
        rows.push(
            file.file_stem().map(|name| name.display().to_string()).into_iter().chain(levels).collect(),
        );
    }
    println!(
        "{}",
        markdown(["kernel", "first level", "simulated", "error", "last level", "simulated", "error"], rows)
    );
    Ok(())
}

fn data_misses(counts: &str) -> Option<[f64; 2]> {
    let fields = |key| counts.lines().find_map(|line| line.strip_prefix(key)).map(str::split_whitespace);
    let (events, totals) = (fields("events:")?, fields("summary:")?);
    let sum = |level: &str| {
        let of_level = events.clone().zip(totals.clone()).filter(|(event, _)| event.starts_with(level));
        of_level.filter_map(|(_, total)| total.parse::<f64>().ok()).sum()
    };
    Some([sum("D1m"), sum("DLm")])
}
