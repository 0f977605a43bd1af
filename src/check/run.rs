//! Runs executables alike, and holds each against the reference.

use std::cell::RefCell;
use std::collections::hash_map::{Entry, HashMap};
use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use wait_timeout::ChildExt;

use super::Trials;
use super::compare::{Difference, describe_ending, difference};
use super::input::Input;
use super::report::Reference;

/// A run has this long, and a multiple of the reference's time: `shuffle` can make small loops very slow.
const GRACE: Duration = Duration::from_secs(60);
const SLOWEST: u32 = 100;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheduler {
    Steal,
    Shuffle,
}

#[derive(Clone, Copy, Serialize)]
pub struct Setting {
    pub scheduler: Scheduler,
    pub threads: u32,
}

pub struct Outcome {
    /// `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    pub stdout: File,
    pub stderr: File,
    pub time: Duration,
}

pub struct Runner<'a> {
    launcher: Launcher<'a>,
    reference: &'a Path,
    expected: Outcome,
    /// Where other bits than the reference's are allowed: what each executable does on one thread.
    own_outcomes: Option<RefCell<HashMap<PathBuf, Outcome>>>,
    limit: Duration,
}

struct Launcher<'a> {
    name: &'a Path,
    trials: &'a Trials,
    input: Input,
}

impl Scheduler {
    pub fn name(self) -> &'static str {
        match self {
            Scheduler::Steal => "steal",
            Scheduler::Shuffle => "shuffle",
        }
    }
}

impl Setting {
    pub const ALONE: Setting = Setting { scheduler: Scheduler::Steal, threads: 1 };
}

impl<'a> Runner<'a> {
    /// Runs the reference. Every executable runs under this name.
    pub fn start(name: &'a Path, reference: &'a Path, trials: &'a Trials) -> Result<Self> {
        let launcher = Launcher { name, trials, input: Input::ours().context("cannot read standard input")? };
        let timeout = trials.timeout.map(|seconds| Duration::from_secs(seconds.into()));
        let expected = launcher.launch(reference, Setting::ALONE, timeout)?;
        ensure!(expected.status.is_some(), "the host compiler's build did not end within the `--timeout`");
        let limit = timeout.unwrap_or(GRACE + SLOWEST * expected.time);
        Ok(Runner { launcher, reference, expected, own_outcomes: None, limit })
    }

    pub fn reference(&self) -> Reference {
        Reference { ending: describe_ending(&self.expected), seconds: self.expected.time.as_secs_f64() }
    }

    /// From now on, a build of Asterix is held against its own run on one thread.
    pub fn relax(&mut self) {
        self.own_outcomes = Some(RefCell::default());
    }

    /// Runs a build of Asterix.
    pub fn run(&self, executable: &Path, setting: Setting) -> Result<(Duration, Option<Difference>)> {
        let Some(outcomes) = &self.own_outcomes else {
            return self.run_against_reference(executable, setting);
        };
        let mut outcomes = outcomes.borrow_mut();
        let own = match outcomes.entry(executable.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(self.launcher.launch(executable, Setting::ALONE, Some(self.limit))?)
            }
        };
        // Rounding is no excuse for a crash, or for never ending.
        let ends_well = own.status.is_some_and(|status| status.code().is_some());
        self.run_against(if ends_well { own } else { &self.expected }, executable, setting)
    }

    pub fn run_against_reference(
        &self,
        executable: &Path,
        setting: Setting,
    ) -> Result<(Duration, Option<Difference>)> {
        self.run_against(&self.expected, executable, setting)
    }

    fn run_against(
        &self,
        expected: &Outcome,
        executable: &Path,
        setting: Setting,
    ) -> Result<(Duration, Option<Difference>)> {
        let actual = self.launcher.launch(executable, setting, Some(self.limit))?;
        let found = difference(expected, &actual, &self.launcher.trials.ignore);
        Ok((actual.time, found.context("cannot read the program's output")?))
    }

    /// How another run of the reference differs from the first.
    pub fn repeat_reference(&self) -> Result<Option<Difference>> {
        Ok(self.run_against_reference(self.reference, Setting::ALONE)?.1)
    }
}

impl Launcher<'_> {
    fn launch(&self, executable: &Path, setting: Setting, limit: Option<Duration>) -> Result<Outcome> {
        let mut command = Command::new(executable);
        command.arg0(self.name).args(&self.trials.arguments);
        command.env("ASTERIX_THREADS", setting.threads.to_string());
        command.env("ASTERIX_SCHEDULER", setting.scheduler.name());
        self.watch(command, limit).context("cannot run the program")
    }

    fn watch(&self, mut command: Command, limit: Option<Duration>) -> io::Result<Outcome> {
        // Files, unlike pipes, need no reader that would compete with the program for a core.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        command.stdin(self.input.open()?).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let start = Instant::now();
        let mut child = command.spawn()?;
        self.input.feed(child.stdin.take());
        let status = match limit {
            Some(limit) => child.wait_timeout(limit)?,
            None => Some(child.wait()?),
        };
        let time = start.elapsed();
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        Ok(Outcome { status, stdout, stderr, time })
    }
}
