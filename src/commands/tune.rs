//! `asterix tune`

use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use asterix_transform::TunedTiles;
use clap::{Args, value_parser};
use serde_json::json;

use crate::driver::{self, BuildOptions, Destination, Scratch};
use crate::inputs::Inputs;
use crate::output;
use crate::tune::{self, Found, Timer};

/// `ASTERIX_TILES` has no numbers for more.
const MAX_TILINGS: usize = 64;

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    inputs: Inputs,

    /// The file of tile sizes [default: beside the first source, with the extension .tuning]
    #[arg(short, long, value_name = "TUNING", required_unless_present = "files")]
    output: Option<PathBuf>,

    /// How long to search, not counting the build
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = value_parser!(u32).range(1..))]
    budget: u32,

    #[command(flatten)]
    options: BuildOptions,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,

    /// Arguments for the program
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

impl Tune {
    pub fn run(self) -> Result<()> {
        let file = self
            .output
            .clone()
            .or_else(|| tune::default_file(&self.inputs))
            .context("name the file with -o")?;
        let (scratch, name) = (Scratch::new()?, self.inputs.program_name());
        let executable = scratch.path("program")?;
        let destination = Destination::for_code(&file, &self.inputs.files)?.sparing(["/dev/stdin"])?;
        let built = driver::build(&self.inputs, &self.options, &executable)?;
        let destination = destination.sparing(&built.files)?;
        if built.tilings.is_empty() {
            return self.report_no_tiles();
        }
        if built.tilings.len() > MAX_TILINGS {
            output::note(format_args!(
                "warning: only the first {MAX_TILINGS} of {} tilings are tuned",
                built.tilings.len()
            ));
        }
        let tilings = &built.tilings[..built.tilings.len().min(MAX_TILINGS)];

        let budget = Duration::from_secs(self.budget.into());
        let mut timer = Timer::start(&executable, name, &self.arguments, tilings, budget)?;
        let defaults: Vec<&[u32]> = tilings.iter().map(|tiling| &tiling.sizes[..]).collect();
        let found = tune::search(&defaults, &mut timer)?.with_context(|| {
            format!(
                "the program did not end within {} s; give it less work, or a larger --budget",
                self.budget
            )
        })?;
        let tuned = tilings.iter().zip(&found.setting);
        let tuned =
            tuned.filter_map(|(tiling, sizes)| Some(TunedTiles { sizes: sizes.clone()?, ..tiling.clone() }));
        destination.install(&scratch.write("tuning", tune::file::text(tuned.collect())?.as_bytes())?)?;
        if file == Path::new("-") { Ok(()) } else { self.report(&file, tilings, &found, timer.runs) }
    }

    fn report_no_tiles(&self) -> Result<()> {
        if self.json {
            return output::print_json(&json!({ "output": null, "tilings": [], "runs": 0 }));
        }
        output::print(
            "no loop nest of this program is tiled, so there is nothing to tune, and no file is written\n",
        )
    }

    fn report(&self, file: &Path, tilings: &[TunedTiles], found: &Found, runs: u32) -> Result<()> {
        let (Found { setting, default_seconds, seconds, is_complete }, mut text) = (found, String::new());
        if self.json {
            let entry = |(TunedTiles { file, line, ordinal, sizes }, tuned): (&TunedTiles, _)| json!({ "file": file, "line": line, "ordinal": ordinal, "default": sizes, "sizes": tuned });
            return output::print_json(&json!({
                "output": file.to_string_lossy(),
                "tilings": tilings.iter().zip(setting).map(entry).collect::<Vec<_>>(),
                "runs": runs,
                "default_seconds": default_seconds,
                "seconds": seconds,
                "complete": is_complete,
            }));
        }
        for (tiling, sizes) in tilings.iter().zip(setting) {
            let sizes = sizes.as_deref().map_or("nothing beat the default sizes".into(), tune::spell);
            writeln!(text, "{}: {sizes}", tune::place(tiling))?;
        }
        let ending = if *is_complete { "" } else { ", and the budget ended the search" };
        writeln!(text, "{seconds:.3} s, from {default_seconds:.3} s; {runs} runs{ending}")?;
        output::print(format_args!("{text}wrote {}\n", file.display()))
    }
}
