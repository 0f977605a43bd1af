//! The first difference between two runs.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};
use std::os::unix::process::ExitStatusExt;

use regex_lite::Regex;
use serde::Serialize;

use super::run::Outcome;

/// Of a long line, this many bytes are shown on each side of the first that differs.
const CONTEXT: usize = 100;

#[derive(Clone, Serialize)]
pub struct Difference {
    /// `status`, `stdout` or `stderr`.
    #[serde(rename = "in")]
    pub part: &'static str,
    /// Counts all lines of the actual output, ignored ones too.
    pub line: Option<u64>,
    /// `None` past the end of the output.
    pub expected: Option<String>,
    pub actual: Option<String>,
}

/// The status goes first: a crash explains the output that is missing.
pub fn difference(expected: &Outcome, actual: &Outcome, ignore: &[Regex]) -> io::Result<Option<Difference>> {
    let [expected_end, actual_end] = [expected, actual].map(|outcome| Some(describe_ending(outcome)));
    if expected_end != actual_end {
        return Ok(Some(Difference {
            part: "status",
            line: None,
            expected: expected_end,
            actual: actual_end,
        }));
    }
    match in_stream("stdout", &expected.stdout, &actual.stdout, ignore)? {
        None => in_stream("stderr", &expected.stderr, &actual.stderr, ignore),
        found => Ok(found),
    }
}

pub fn describe_ending(outcome: &Outcome) -> String {
    match outcome.status.map(|status| (status.code(), status.signal())) {
        Some((Some(code), _)) => format!("exit status {code}"),
        Some((_, signal)) => format!("signal {}", signal.unwrap_or_default()),
        None => format!("no end after {} s", outcome.time.as_secs()),
    }
}

fn in_stream(
    part: &'static str,
    expected: &File,
    actual: &File,
    ignore: &[Regex],
) -> io::Result<Option<Difference>> {
    let (mut expected, mut actual) = (Lines::of(expected)?, Lines::of(actual)?);
    loop {
        let (wanted, found) = (expected.next(ignore)?, actual.next(ignore)?);
        if wanted != found {
            let common = wanted.iter().zip(found).take_while(|(a, b)| a == b).count();
            let (expected, found) = (excerpt(wanted, common), excerpt(found, common));
            return Ok(Some(Difference { part, line: Some(actual.number), expected, actual: found }));
        }
        if wanted.is_empty() {
            return Ok(None);
        }
    }
}

fn excerpt(line: &[u8], at: usize) -> Option<String> {
    let (start, end) = (at.saturating_sub(CONTEXT), line.len().min(at + CONTEXT));
    let dots = |cut: bool| if cut { "..." } else { "" };
    let text = String::from_utf8_lossy(&line[start..end]);
    (!line.is_empty()).then(|| format!("{}{text}{}", dots(start > 0), dots(end < line.len())))
}

struct Lines<'f> {
    reader: BufReader<&'f File>,
    line: Vec<u8>,
    number: u64,
}

impl<'f> Lines<'f> {
    fn of(mut file: &'f File) -> io::Result<Self> {
        file.rewind()?;
        Ok(Lines { reader: BufReader::new(file), line: Vec::new(), number: 0 })
    }

    /// The next line that counts, with its newline. It is empty at the end.
    fn next(&mut self, ignore: &[Regex]) -> io::Result<&[u8]> {
        loop {
            self.line.clear();
            self.number += 1;
            let ended = self.reader.read_until(b'\n', &mut self.line)? == 0;
            let matches = |pattern: &Regex| {
                pattern.is_match(String::from_utf8_lossy(&self.line).trim_end_matches(['\r', '\n']))
            };
            if ended || !ignore.iter().any(matches) {
                return Ok(&self.line);
            }
        }
    }
}
