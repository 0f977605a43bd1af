//! The flags that control single loops, as `#pragma asterix` does in the source.

use std::fmt::{self, Display};
use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, bail, ensure};
use asterix_ir::{Hints, Module, Span};
use asterix_transform::{Plan, Verdict};
use clap::Args;

#[derive(Args, Clone, Default)]
pub struct HintFlags {
    /// Run this loop, or each loop of this function, in order: no threads and no vectors
    #[arg(long, value_name = "FILE:LINE|FUNCTION", help_heading = "Single loops")]
    pub keep_serial: Vec<Loops>,

    /// Let this loop, or each loop of this function, round its sums and products in another order
    #[arg(long, value_name = "FILE:LINE|FUNCTION", help_heading = "Single loops")]
    reassociate: Vec<Loops>,

    /// Fail, with the reason, unless this loop is parallel or guarded
    #[arg(long, value_name = "FILE:LINE", help_heading = "Single loops")]
    pub require_parallel: Vec<Line>,

    /// Reassociate nowhere, whatever the pragmas and flags allow
    #[arg(long, help_heading = "Single loops")]
    pub no_reassociate: bool,
}

/// The loops that a flag names.
#[derive(Clone)]
pub enum Loops {
    At(Line),
    In(String),
}

/// A line of the source. The file may be any path to it, or the end of the one that the compiler saw.
#[derive(Clone, PartialEq, Eq)]
pub struct Line {
    pub file: PathBuf,
    pub number: u32,
}

impl HintFlags {
    /// Adds the flags' hints to those of the pragmas. A flag that names no loop is an error.
    pub fn apply(&self, module: &mut Module) -> Result<()> {
        let mut given = vec![Hints::default(); module.loops.len()];
        for (flag, names, hints) in [
            ("--keep-serial", &self.keep_serial, Hints { serial: true, ..Hints::default() }),
            ("--reassociate", &self.reassociate, Hints { reassociate: true, ..Hints::default() }),
        ] {
            for loops in names {
                let mut found = false;
                for (source, given) in module.loops.values().zip(&mut given) {
                    if loops.includes(module, source.span, &source.function) {
                        (*given, found) = (given.union(hints), true);
                    }
                }
                ensure!(found, "{flag} {loops}: there is no loop; `asterix explain` lists them");
            }
        }
        for func in module.functions.values_mut() {
            for inst in func.insts_in(func.body) {
                if let Some(tag) = func[inst].op.loop_tag_mut()
                    && let Some(source) = tag.source
                {
                    tag.hints = tag.hints.union(given[source.as_u32() as usize]);
                    tag.hints.reassociate &= !self.no_reassociate;
                    tag.hints.associative &= !self.no_reassociate;
                }
            }
        }
        Ok(())
    }

    /// The flags as another command takes them.
    pub fn arguments(&self) -> Vec<String> {
        let kept = self.keep_serial.iter().map(|loops| format!("--keep-serial={loops}"));
        let reassociated = self.reassociate.iter().map(|loops| format!("--reassociate={loops}"));
        let required = self.require_parallel.iter().map(|line| format!("--require-parallel={line}"));
        let exact = self.no_reassociate.then(|| "--no-reassociate".to_owned());
        kept.chain(reassociated).chain(required).chain(exact).collect()
    }

    /// Of several loops on one line, one has to be parallel, since no two of a nest are.
    pub fn enforce(&self, module: &Module, plan: &Plan) -> Result<()> {
        if self.require_parallel.is_empty() {
            return Ok(());
        }
        let reports = plan.loops(module);
        let fault = |line: &Line| {
            let here: Vec<_> = reports.iter().filter(|report| line.holds(module, report.span)).collect();
            let cause = match here.first() {
                None => "there is no loop; `asterix explain` lists them".to_owned(),
                Some(_) if here.iter().any(|report| report.verdict != Verdict::Serial) => return None,
                Some(outermost) => format!("the loop is serial: {}", outermost.reason),
            };
            Some(format!("--require-parallel {line}: {cause}"))
        };
        let faults: Vec<String> = self.require_parallel.iter().filter_map(fault).collect();
        ensure!(faults.is_empty(), "{}", faults.join("\n"));
        Ok(())
    }
}

impl Loops {
    fn includes(&self, module: &Module, span: Span, function: &str) -> bool {
        match self {
            Loops::At(line) => line.holds(module, span),
            Loops::In(name) => name == function,
        }
    }
}

impl Line {
    fn holds(&self, module: &Module, span: Span) -> bool {
        span.line == self.number
            && module.files.get(span.file).is_some_and(|file| self.is_in(Path::new(&**file)))
    }

    /// Two files that exist are never confused, though the path of one ends as that of the other.
    fn is_in(&self, file: &Path) -> bool {
        match (fs::canonicalize(&self.file), fs::canonicalize(file)) {
            (Ok(ours), Ok(theirs)) => ours == theirs,
            _ => file.ends_with(&self.file),
        }
    }
}

impl FromStr for Line {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Line> {
        match text.rsplit_once(':').map(|(file, number)| (file, number.parse())) {
            Some((file, Ok(number @ 1..))) if !file.is_empty() => Ok(Line { file: file.into(), number }),
            _ => bail!("expected a file and a line, such as prog.c:12"),
        }
    }
}

impl FromStr for Loops {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Loops> {
        if text.contains([':', '.', '/']) {
            text.parse().map(Loops::At)
        } else {
            Ok(Loops::In(text.to_owned()))
        }
    }
}

impl Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.number)
    }
}

impl Display for Loops {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Loops::At(line) => line.fmt(f),
            Loops::In(function) => f.write_str(function),
        }
    }
}
