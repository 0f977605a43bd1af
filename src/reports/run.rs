//! `report --run`: builds the program three ways, and runs each on the same input.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use asterix_aide::Timing;

use crate::check::Input;
use crate::driver::{self, BuildOptions, Optimization, Scratch};
use crate::inputs::Inputs;
use crate::output;
use crate::profiles::RecordingFlags;

const INSTRUMENTED: &str = "instrumented";
/// A timed run that is shorter is repeated, and the best time counts.
const BRIEF_SECONDS: f64 = 0.5;
const REPEATS: usize = 2;

pub struct Runs {
    pub profile: PathBuf,
    /// A program that shares nothing writes none.
    pub trace: Option<PathBuf>,
    pub timing: Timing,
}

struct Runner<'a> {
    inputs: &'a Inputs,
    arguments: &'a [OsString],
    scratch: &'a Scratch,
    input: Input,
}

pub fn run(
    inputs: &Inputs,
    flags: &Optimization,
    recording: RecordingFlags,
    arguments: &[OsString],
    threads: u32,
    scratch: &Scratch,
) -> Result<Runs> {
    let runner =
        Runner { inputs, arguments, scratch, input: Input::ours().context("cannot read standard input")? };
    let (profile, trace, threads) = (scratch.path("profile")?, scratch.path("trace")?, threads.to_string());
    runner.time(INSTRUMENTED, &BuildOptions::instrumenting(&profile, recording, false), &[])?;
    ensure!(profile.exists(), "the program has recorded nothing");
    let serial = runner.time("serial", &BuildOptions::of(flags.made_serial()), &[])?;
    let settings = [("ASTERIX_TRACE", &*trace), ("ASTERIX_THREADS", threads.as_ref())];
    let parallel = runner.time("parallel", &BuildOptions::of(flags.clone()), &settings)?;
    Ok(Runs { profile, trace: trace.exists().then_some(trace), timing: Timing { serial, parallel } })
}

impl Runner<'_> {
    fn time(&self, name: &str, options: &BuildOptions, settings: &[(&str, &Path)]) -> Result<f64> {
        let executable = self.scratch.path("program")?;
        driver::build(self.inputs, options, &executable)?;
        output::note(format_args!("running the {name} build"));
        let run = || self.run(name, &executable, settings);
        let first = run()?;
        let repeats = if first < BRIEF_SECONDS && name != INSTRUMENTED { REPEATS } else { 0 };
        (0..repeats).try_fold(first, |best, _| Ok(best.min(run()?)))
    }

    fn run(&self, name: &str, executable: &Path, settings: &[(&str, &Path)]) -> Result<f64> {
        let mut program = Command::new(executable);
        program
            .arg0(self.inputs.program_name())
            .args(self.arguments)
            .stdin(self.input.open()?)
            .stdout(Stdio::null());
        program.env_remove("ASTERIX_PROFILE").env_remove("ASTERIX_TRACE").envs(settings.iter().copied());
        let start = Instant::now();
        let mut child = program.spawn().context("cannot start the program")?;
        self.input.feed(child.stdin.take());
        let status = child.wait()?;
        ensure!(status.code().is_some(), "the {name} build ended with {status}");
        if !status.success() {
            output::note(format_args!("warning: the {name} build ended with {status}"));
        }
        Ok(start.elapsed().as_secs_f64())
    }
}
