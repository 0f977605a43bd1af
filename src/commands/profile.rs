//! `asterix profile`

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;

use crate::driver::{self, BuildOptions, Destination, Scratch};
use crate::inputs::Inputs;
use crate::output;
use crate::profiles::{self, RecordingFlags, amount, counted};

#[derive(Args)]
pub struct Profile {
    #[command(flatten)]
    inputs: Inputs,

    /// The profile [default: the first file's name with the extension .profile, in the current folder]
    #[arg(short, long, value_name = "PROFILE")]
    output: Option<PathBuf>,

    /// Add the runs of this profile, which may be the one to write
    #[arg(long, value_name = "PROFILE")]
    merge: Vec<PathBuf>,

    #[command(flatten)]
    recording: RecordingFlags,

    /// Fail on a file that Asterix cannot compile, instead of leaving it out of the profile
    #[arg(long)]
    no_fallback: bool,

    /// Print a summary as JSON, and send the program's output to stderr
    #[arg(long)]
    json: bool,

    /// Arguments for the program
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

impl Profile {
    pub fn run(self) -> Result<()> {
        let path = self.output.clone().unwrap_or(self.inputs.program_name().with_added_extension("profile"));
        let (destination, scratch) = (Destination::for_code(&path, &self.inputs.files)?, Scratch::new()?);
        let earlier = || self.merge.iter().map(PathBuf::as_path);
        earlier().try_for_each(|path| profiles::merge([path]).map(drop))?;
        let (executable, recorded) = (scratch.path("program")?, scratch.path("profile")?);
        let options = BuildOptions::instrumenting(&recorded, self.recording.clone(), self.no_fallback);
        let destination = destination.sparing(&driver::build(&self.inputs, &options, &executable)?.files)?;

        let mut program = Command::new(executable);
        program.arg0(self.inputs.program_name()).args(&self.arguments).env_remove("ASTERIX_PROFILE");
        // An interrupt from the terminal is for the program, which writes what it has.
        signal_hook::flag::register(signal_hook::consts::SIGINT, Default::default())?;
        let status =
            program.stdout(if self.json { std::io::stderr().into() } else { Stdio::inherit() }).status();
        let status = status.context("cannot start the program")?;
        ensure!(recorded.exists(), "the program has recorded nothing, and ended with {status}");

        let recording = profiles::merge([recorded.as_path()].into_iter().chain(earlier()))?;
        let profile = recording.profile()?;
        destination.install(&scratch.write("merged", &recording.bytes())?)?;
        if self.json {
            let (runs, work, memory) = (profile.runs(), profile.work(), profile.has_memory());
            return output::print_json(
                &json!({ "output": path.to_string_lossy(), "runs": runs, "work": work, "memory": memory, "status": status.code() }),
            );
        }
        if !status.success() {
            output::note(format_args!("warning: the program ended with {status}"));
        }
        let runs = counted(profile.runs() as u64, "run");
        output::note(format_args!(
            "wrote {}: {runs} of {} operations",
            path.display(),
            amount(profile.work())
        ));
        Ok(())
    }
}
