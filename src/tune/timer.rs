//! Times a program with one setting of `ASTERIX_TILES` after another, within a budget.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use asterix_transform::TunedTiles;
use wait_timeout::ChildExt;

use super::race::{Race, race};
use super::search::{Bench, Setting};
use super::{place, spell};
use crate::check::Input;
use crate::output;

/// A run is given up after this multiple of the time to beat, and the grace.
const HOPELESS: f64 = 3.0;
const GRACE: Duration = Duration::from_millis(200);
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

pub struct Timer<'a> {
    executable: &'a Path,
    name: &'a Path,
    arguments: &'a [OsString],
    tilings: &'a [TunedTiles],
    input: Input,
    start: Instant,
    budget: Duration,
    last_note: Instant,
    /// That of the first run.
    status: Option<ExitStatus>,
    pub runs: u32,
}

impl<'a> Timer<'a> {
    /// The budget counts from now. The executable runs under `name`.
    pub fn start(
        executable: &'a Path,
        name: &'a Path,
        arguments: &'a [OsString],
        tilings: &'a [TunedTiles],
        budget: Duration,
    ) -> Result<Self> {
        let (input, start) = (Input::ours().context("cannot read standard input")?, Instant::now());
        Ok(Timer {
            executable,
            name,
            arguments,
            tilings,
            input,
            start,
            budget,
            last_note: start,
            status: None,
            runs: 0,
        })
    }

    /// Runs the executable against another, for a third of the budget at most, and goes on with the winner.
    pub fn race(&mut self, challenger: &'a Path) -> Result<Option<Race>> {
        let (executables, end) = ([self.executable, challenger], self.start + self.budget / 3);
        let race = race(|at, to_beat| {
            self.executable = executables[at];
            if at == 0 && Instant::now() > end { Ok(None) } else { self.time(&Vec::new(), to_beat) }
        })?;
        self.executable = executables[usize::from(race.as_ref().is_some_and(|race| race.challenger_wins))];
        Ok(race)
    }

    /// The status is `None` if the run reached the limit.
    fn run(&self, tiles: &str, limit: Duration) -> io::Result<(Option<ExitStatus>, Duration)> {
        let mut command = Command::new(self.executable);
        command
            .arg0(self.name)
            .args(self.arguments)
            .env_remove("ASTERIX_SCHEDULER")
            .env_remove("ASTERIX_TILES");
        command.envs((!tiles.is_empty()).then_some(("ASTERIX_TILES", tiles)));
        command.stdin(self.input.open()?).stdout(Stdio::null()).stderr(Stdio::null());
        let start = Instant::now();
        let mut child = command.spawn()?;
        self.input.feed(child.stdin.take());
        let status = child.wait_timeout(limit)?;
        let time = start.elapsed();
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        Ok((status, time))
    }

    fn check_status(&mut self, status: ExitStatus, tiles: &str, time: Duration) -> Result<()> {
        if self.status.is_none() {
            ensure!(status.code().is_some(), "the program ended with {status}, so there is nothing to time");
            self.note(&format!("the first run took {:.3} s", time.as_secs_f64()));
            if !status.success() {
                output::note(format_args!(
                    "warning: the program fails ({status}); does it need arguments or input?"
                ));
            }
        }
        let first = *self.status.get_or_insert(status);
        let given = if tiles.is_empty() { String::new() } else { format!(" and ASTERIX_TILES={tiles}") };
        ensure!(
            status == first,
            "the runs end differently: the first with {first}, and run {} with {status}{given}",
            self.runs
        );
        Ok(())
    }

    fn note(&mut self, text: &str) {
        self.last_note = Instant::now();
        output::note(format_args!(
            "[{} of {} s] {text}",
            self.start.elapsed().as_secs(),
            self.budget.as_secs()
        ));
    }
}

impl Bench for Timer<'_> {
    fn time(&mut self, setting: &Setting, to_beat: Option<f64>) -> Result<Option<f64>> {
        let Some(left) = self.budget.checked_sub(self.start.elapsed()) else { return Ok(None) };
        let limit =
            to_beat.map_or(left, |seconds| left.min(Duration::from_secs_f64(HOPELESS * seconds) + GRACE));
        let given = setting
            .iter()
            .enumerate()
            .filter_map(|(at, sizes)| Some(format!("{at}={}", spell(sizes.as_ref()?))));
        let tiles = given.collect::<Vec<_>>().join(",");
        let (status, time) = self.run(&tiles, limit).context("cannot run the program")?;
        self.runs += 1;
        match status {
            Some(status) => self.check_status(status, &tiles, time)?,
            None if limit == left => return Ok(None),
            None => {}
        }
        if self.last_note.elapsed() >= PROGRESS_EVERY {
            self.note(&format!("{} runs so far", self.runs));
        }
        Ok(Some(time.as_secs_f64()))
    }

    fn keep(&mut self, tiling: usize, sizes: &[u32], seconds: f64) {
        self.note(&format!(
            "{}: {} is faster, at {seconds:.3} s",
            place(&self.tilings[tiling]),
            spell(sizes)
        ));
    }
}
