//! Why a file was not compiled, and how that is shown.

use std::io;
use std::ops::Range;
use std::path::PathBuf;

use codespan_reporting::diagnostic::{self, Label};
use codespan_reporting::files::{self, Files};
use codespan_reporting::term::termcolor::Buffer;
use codespan_reporting::term::{self, Chars, Config};

use crate::source::At;

/// About how many characters of a line are shown, and what stands for the rest.
const MAX_SHOWN: usize = 200;
const CUT: &str = "...";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot run the preprocessor, `cc -E`: {0}")]
    NoPreprocessor(io::Error),
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
    /// What the preprocessor said when it failed.
    #[error("{0}")]
    Preprocessor(String),
    /// The input is not valid C.
    #[error("{}", render_all(.0, false))]
    Invalid(Vec<Diagnostic>),
    /// The input may well be valid, but Asterix cannot compile it.
    #[error("{}", render_all(.0, false))]
    Unsupported(Vec<Diagnostic>),
    /// A `#pragma asterix` is wrong. Another compiler would ignore it, so it is no reason to turn to one.
    #[error("{}", render_all(.0, false))]
    Hint(Vec<Diagnostic>),
}

impl Error {
    /// The whole report, with its own `error:` headings and without a final newline.
    pub fn render(&self, colour: bool) -> String {
        match self {
            Error::Invalid(all) | Error::Unsupported(all) | Error::Hint(all) => render_all(all, colour),
            Error::Preprocessor(report) => report.clone(),
            _ => format!("error: {self}"),
        }
    }
}

fn render_all(diagnostics: &[Diagnostic], colour: bool) -> String {
    diagnostics.iter().map(|diagnostic| diagnostic.render(colour)).collect::<Vec<_>>().join("\n\n")
}

/// One message about one place. Lines and columns count from 1; columns count characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// How many characters the message is about.
    pub width: u32,
    /// The text of the line.
    pub excerpt: String,
}

impl Diagnostic {
    pub fn render(&self, colour: bool) -> String {
        let file = Excerpt::new(self);
        let offset = |column: u32| {
            let found = file.text.char_indices().nth((column as usize).saturating_sub(1 + file.skipped));
            found.map_or(file.text.len() - 1, |(offset, _)| offset)
        };
        let label = Label::primary((), offset(self.column)..offset(self.column + self.width));
        let report = diagnostic::Diagnostic::error().with_message(&self.message).with_label(label);
        let mut buffer = if colour { Buffer::ansi() } else { Buffer::no_color() };
        let config = Config { chars: Chars::ascii(), ..Config::default() };
        term::emit(&mut buffer, &config, &file, &report).expect("the label lies within the excerpt");
        String::from_utf8_lossy(buffer.as_slice()).trim_end().to_owned()
    }
}

/// A file of one line, which has the diagnostic's number.
struct Excerpt<'a> {
    of: &'a Diagnostic,
    text: String,
    /// How many characters further left than in the line everything stands.
    skipped: usize,
}

impl Excerpt<'_> {
    /// A long line is cut down to the part around the column.
    fn new(of: &Diagnostic) -> Excerpt<'_> {
        let length = of.excerpt.chars().count();
        let start = (of.column as usize).saturating_sub(MAX_SHOWN / 2).min(length.saturating_sub(MAX_SHOWN));
        let start = if start > CUT.len() { start } else { 0 };
        let shown: String = of.excerpt.chars().skip(start).take(MAX_SHOWN + CUT.len()).collect();
        let before = if start > 0 { CUT } else { "" };
        let after = if start + shown.chars().count() < length { CUT } else { "" };
        Excerpt { of, text: format!("{before}{shown}{after}\n"), skipped: start - before.len() }
    }
}

impl<'a> Files<'a> for Excerpt<'_> {
    type FileId = ();
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, (): ()) -> Result<&'a str, files::Error> {
        Ok(&self.of.file)
    }

    fn source(&'a self, (): ()) -> Result<&'a str, files::Error> {
        Ok(&self.text)
    }

    fn line_index(&self, (): (), _byte: usize) -> Result<usize, files::Error> {
        Ok(0)
    }

    fn line_number(&self, (): (), _index: usize) -> Result<usize, files::Error> {
        Ok(self.of.line.max(1) as usize)
    }

    fn column_number(&self, (): (), _index: usize, _byte: usize) -> Result<usize, files::Error> {
        Ok(self.of.column as usize)
    }

    fn line_range(&self, (): (), _index: usize) -> Result<Range<usize>, files::Error> {
        Ok(0..self.text.len())
    }
}

/// A diagnostic whose place has not been looked up yet.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub kind: FaultKind,
    pub at: At,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FaultKind {
    Invalid,
    Unsupported,
    /// Follows from an earlier fault, and is not shown.
    Consequence,
}

pub(crate) type Checked<T> = Result<T, Fault>;

impl Fault {
    pub fn unsupported(at: At, what: impl std::fmt::Display) -> Fault {
        Fault { kind: FaultKind::Unsupported, at, message: format!("Asterix does not support {what}") }
    }
}

pub(crate) fn invalid<T>(at: At, message: impl Into<String>) -> Checked<T> {
    Err(Fault { kind: FaultKind::Invalid, at, message: message.into() })
}

pub(crate) fn unsupported<T>(at: At, what: impl std::fmt::Display) -> Checked<T> {
    Err(Fault::unsupported(at, what))
}
