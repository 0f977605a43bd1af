//! `asterix tune`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use asterix_transform::TunedTiles;
use clap::{Args, value_parser};

use crate::driver::{self, Backend, BuildOptions, Destination, Scratch};
use crate::inputs::Inputs;
use crate::output;
use crate::tune::file::Tuning;
use crate::tune::{self, Found, Report, Timer};

/// `ASTERIX_TILES` has no numbers for more.
const MAX_TILINGS: usize = 64;

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    inputs: Inputs,

    /// The file of tile sizes and back end [default: beside the first source, with the extension .tuning]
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
    pub fn run(mut self) -> Result<()> {
        ensure!(self.options.emit.is_none(), "tune times executables, so it cannot take --emit");
        let file = self
            .output
            .clone()
            .or_else(|| tune::default_file(&self.inputs))
            .context("name the file with -o")?;
        let scratch = Scratch::new()?;
        let [executable, through_cc] = [scratch.path("program")?, scratch.path("program")?];
        let destination = Destination::for_code(&file, &self.inputs.files)?.sparing(["/dev/stdin"])?;
        let built = driver::build(&self.inputs, &self.options, &executable)?;
        let destination = destination.sparing(&built.files)?;
        let asked = self.options.optimization.asked_backend()?;
        let has_rival = asked.is_none() && self.build_with_cc(&through_cc);
        if built.tilings.len() > MAX_TILINGS {
            output::note(format_args!(
                "warning: only the first {MAX_TILINGS} of {} tilings are tuned",
                built.tilings.len()
            ));
        }
        let tilings = &built.tilings[..built.tilings.len().min(MAX_TILINGS)];

        let (name, budget) = (self.inputs.program_name(), Duration::from_secs(self.budget.into()));
        let mut timer = Timer::start(&executable, name, &self.arguments, tilings, budget)?;
        let race = match has_rival.then(|| timer.race(&through_cc)) {
            Some(Err(error)) if tilings.is_empty() => {
                output::note(format_args!("warning: the back ends were not compared: {error:#}"));
                None
            }
            race => race.transpose()?.flatten(),
        };
        let cc_wins = race.as_ref().is_some_and(|race| race.challenger_wins);
        let backend = if cc_wins { Backend::Cc } else { asked.unwrap_or_default() };
        let defaults: Vec<&[u32]> = tilings.iter().map(|tiling| &tiling.sizes[..]).collect();
        let found = if tilings.is_empty() { None } else { tune::search(&defaults, &mut timer)? };
        let raced =
            race.as_ref().filter(|_| !tilings.is_empty()).map(|race| race.seconds[usize::from(cc_wins)]);
        let found = found.or(raced.map(|seconds| Found::unchanged(tilings.len(), seconds)));
        ensure!(
            found.is_some() || tilings.is_empty(),
            "the program did not end within {} s; give it less work, or a larger --budget",
            self.budget
        );

        // An older file is replaced even by an empty one, since it may name the slower back end.
        let is_written = !tilings.is_empty() || backend != Backend::default() || file.is_file();
        if is_written {
            let tuned = tilings.iter().zip(found.iter().flat_map(|found| &found.setting));
            let tiles = tuned
                .filter_map(|(tiling, sizes)| Some(TunedTiles { sizes: sizes.clone()?, ..tiling.clone() }));
            let text = tune::file::text(Tuning { backend, tiles: tiles.collect() })?;
            destination.install(&scratch.write("tuning", text.as_bytes())?)?;
        }
        let report =
            Report { file: is_written.then_some(&file), tilings, found, backend, race, runs: timer.runs };
        match () {
            _ if is_written && file == Path::new("-") => Ok(()),
            _ if self.json => output::print_json(&report.json()),
            _ => output::print(report.text()?),
        }
    }

    /// Says whether that worked. The host compiler may be too old.
    fn build_with_cc(&mut self, executable: &Path) -> bool {
        self.options.optimization.backend = Some(Backend::Cc);
        let built = driver::build(&self.inputs, &self.options, executable);
        built
            .inspect_err(|error| output::note(format_args!("warning: only Cranelift is tried: {error:#}")))
            .is_ok()
    }
}
