//! Results go to stdout, and everything else to stderr.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::process::Output;

use anyhow::{Context, Result};
use asterix_ir::{Module, Span};
use serde::Serialize;
use serde_json::{Value, json};

/// Prints the text as it is. A reader that stops early, as `head` does, is no fault.
pub fn print(text: impl Display) -> Result<()> {
    print_bytes(text.to_string().as_bytes())
}

pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)? + "\n")
}

/// Adds the file and line to a JSON object.
pub fn at(module: &Module, span: Span, mut object: Value) -> Value {
    let file = module.files.get(span.file).filter(|_| span.is_known());
    object["file"] = json!(file.map(|file| &**file));
    object["line"] = json!(span.is_known().then_some(span.line));
    object
}

pub fn to_hundredths(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

/// Tells the user something on the side, as whole lines.
pub fn note(text: impl Display) {
    // There is nowhere to report a failure to.
    let _ = writeln!(anstream::stderr(), "{}", text.to_string().trim_end());
}

/// Passes on what another program said.
pub fn relay(output: &Output) -> Result<()> {
    let _ = io::stderr().write_all(&output.stderr);
    print_bytes(&output.stdout)
}

pub fn report_error(error: &anyhow::Error) {
    match error.downcast_ref::<asterix_frontend::Error>() {
        // anstream drops the colours where they are not wanted.
        Some(diagnostics) => note(diagnostics.render(true)),
        None => note(format_args!("error: {error:#}")),
    }
}
