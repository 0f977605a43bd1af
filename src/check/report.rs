//! What a check found, as JSON and in words.

use std::fmt::{self, Display, Formatter};

use comfy_table::{Table, presets};
use serde::Serialize;

use super::build::Mode;
use super::compare::Difference;
use super::narrow::Cause;
use super::run::Setting;

/// In a shorter run, starting the process hides the program's own time.
const MEANINGFUL_SECONDS: f64 = 0.02;

#[derive(Serialize)]
pub struct Report {
    pub agrees: bool,
    /// Floating-point flags were given, so each build is held against its own run on one thread.
    pub relaxed: bool,
    pub summary: String,
    pub reference: Reference,
    /// If `cc -O2` differs from `cc -O0`, the program's behaviour is likely not defined.
    pub host_optimized_agrees: bool,
    pub runs: Vec<Run>,
    /// Only of a program that agrees.
    pub speed: Option<Speed>,
    pub cause: Option<Cause>,
}

/// The run of `cc -O0`'s build.
#[derive(Serialize)]
pub struct Reference {
    pub ending: String,
    pub seconds: f64,
}

#[derive(Serialize)]
pub struct Run {
    pub build: Mode,
    #[serde(flatten)]
    pub setting: Setting,
    pub seconds: f64,
    pub difference: Option<Difference>,
}

/// Against `cc -O2`.
#[derive(Serialize)]
pub struct Speed {
    threads: u32,
    seconds: f64,
    host_seconds: f64,
    speedup: f64,
}

impl Speed {
    pub fn new(threads: u32, seconds: f64, host_seconds: f64) -> Speed {
        Speed { threads, seconds, host_seconds, speedup: host_seconds / seconds }
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}\n\n{}\n", self.summary, self.table().trim_fmt())?;
        if self.relaxed {
            writeln!(
                f,
                "The floating-point flags allow other bits than cc -O0's, so each build is compared with its own \
                 run on one thread."
            )?;
        }
        let (standard, briefly) = if self.relaxed { ("that", "1 thread") } else { ("cc -O0", "cc -O0") };
        if let Some(speed) = &self.speed {
            writeln!(f, "All {} runs agree with {standard}.\n{speed}", self.runs.len())?;
        }
        match (&self.cause, self.runs.iter().find_map(|run| run.difference.as_ref())) {
            (Some(cause @ Cause::Varies { .. }), _) => return writeln!(f, "{cause}"),
            (Some(cause), Some(first)) => writeln!(f, "{}\n\n{cause}", first.shown(briefly, "asterix"))?,
            _ => {}
        }
        if !self.host_optimized_agrees {
            writeln!(f, "cc -O2 differs from cc -O0: the program may have undefined behaviour.")?;
        }
        Ok(())
    }
}

impl Report {
    fn table(&self) -> Table {
        let mut table = Table::new();
        table.load_preset(presets::NOTHING).set_header([
            "Build",
            "Scheduler",
            "Threads",
            "Seconds",
            "Result",
        ]);
        let Reference { ending, seconds } = &self.reference;
        table.add_row(["cc -O0", "", "", &format!("{seconds:.3}"), ending]);
        for Run { build, setting, seconds, difference } in &self.runs {
            table.add_row([
                [&["asterix"], build.flags()].concat().join(" "),
                setting.scheduler.name().to_owned(),
                setting.threads.to_string(),
                format!("{seconds:.3}"),
                difference
                    .as_ref()
                    .map_or("same".to_owned(), |found| format!("differs in {}", found.place())),
            ]);
        }
        table
    }
}

impl Display for Speed {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Speed { threads, seconds, host_seconds, speedup } = self;
        let plural = if *threads == 1 { "" } else { "s" };
        write!(f, "The speedup over cc -O2 is {speedup:.2} on {threads} thread{plural}: ")?;
        write!(f, "{seconds:.3} s against {host_seconds:.3} s.")?;
        if seconds.max(*host_seconds) < MEANINGFUL_SECONDS {
            write!(f, " Runs this short say little.")?;
        }
        Ok(())
    }
}

impl Difference {
    fn place(&self) -> String {
        self.line.map_or(self.part.to_owned(), |line| format!("{}, line {line}", self.part))
    }

    fn shown(&self, expected_by: &str, actual_by: &str) -> String {
        let quoted = |text: &Option<String>| match text {
            Some(text) if self.line.is_some() => format!("{text:?}"),
            Some(ending) => ending.clone(),
            None => "(no more output)".to_owned(),
        };
        let (place, expected, actual) = (self.place(), quoted(&self.expected), quoted(&self.actual));
        format!("The first difference is in {place}:\n  {expected_by:8} {expected}\n  {actual_by:8} {actual}")
    }
}

impl Display for Cause {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Cause::Varies { difference } => write!(
                f,
                "The program's own output varies: two runs of cc -O0's build differ.\n{}\n\
                 Leave out such lines with --ignore PATTERN.",
                difference.shown("first", "later")
            ),
            Cause::Loop { culprit, serial_differs, alone } => {
                let place = culprit.place();
                writeln!(f, "The difference comes from the loop at {place}, in {}:", culprit.function)?;
                writeln!(f, "    {}", culprit.reason)?;
                if *serial_differs {
                    writeln!(f, "The --serial build differs too: vectors also run iterations out of order.")?;
                }
                let effect = if *alone { "removes it" } else { "is not enough: another loop differs too" };
                write!(
                    f,
                    "--keep-serial {place} {effect}.\nUnless the loop has undefined behaviour, such as a false \
                     `restrict`, `const` or `pure`, this is a bug in Asterix."
                )
            }
            Cause::Reassociation { loops } => {
                let places: Vec<String> = loops.iter().map(|found| found.place().to_string()).collect();
                write!(
                    f,
                    "The difference comes from the reassociation that a hint allows at {}.\n\
                     Check the rest with --no-reassociate, or leave out such lines with --ignore PATTERN.",
                    places.join(", ")
                )
            }
            Cause::Serial => f.write_str(
                "The --serial build differs too, even with every loop kept serial, so threads are not the cause.\n\
                 Unless the program has undefined or unspecified behaviour, this is a bug in Asterix.",
            ),
            Cause::Unrepeatable => f.write_str(
                "The difference did not show again, so it could not be narrowed. It may come from a race or a clock.",
            ),
        }
    }
}
