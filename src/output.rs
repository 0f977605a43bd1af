//! Results go to stdout, and everything else to stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};

use anyhow::{Context, Result};
use serde::Serialize;

/// Prints the text as it is. A reader that stops early, as `head` does, is no fault.
pub fn print(text: impl Display) -> Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)? + "\n")
}

/// Tells the user something on the side, as whole lines.
pub fn note(text: impl Display) {
    // There is nowhere to report a failure to.
    let _ = writeln!(anstream::stderr(), "{}", text.to_string().trim_end());
}

pub fn report_error(error: &anyhow::Error) {
    let text = format!("{error:#}");
    // A diagnostic with a source excerpt brings its own heading.
    note(if text.starts_with("error") { text } else { format!("error: {text}") });
}
