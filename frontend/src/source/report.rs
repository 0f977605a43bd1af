//! Turning faults into diagnostics that point into the file as the user wrote it.

use std::ops::Range;

use super::written::characters;
use super::{At, Source, preprocess};
use crate::error::{Fault, FaultKind};
use crate::{Diagnostic, Error, Options};

const MAX_DIAGNOSTICS: usize = 20;

impl Source<'_> {
    /// The host compiler decides what is valid C, so that a gap in Asterix is never blamed on the program.
    pub fn verdict(&self, mut faults: Vec<Fault>, options: &Options) -> Error {
        if let Some(first) = faults.first_mut().filter(|first| first.kind != FaultKind::Unsupported)
            && preprocess::host_accepts(self.input, options)
        {
            let what = if first.message.starts_with("syntax error") {
                "this syntax".to_owned()
            } else {
                format!("this, though the host compiler does: {}", first.message)
            };
            *first = Fault::unsupported(first.at, what);
        }
        self.error(faults)
    }

    /// The first fault decides the kind of error, since a later one of the other kind may follow from it.
    pub fn error(&self, faults: Vec<Fault>) -> Error {
        let kind = faults.iter().map(|fault| fault.kind).find(|&kind| kind != FaultKind::Consequence);
        let shown = faults.into_iter().filter(|fault| Some(fault.kind) == kind).take(MAX_DIAGNOSTICS);
        let diagnostics =
            shown.map(|fault| self.diagnostic(self.preprocessed_range(fault.at), fault.message)).collect();
        if kind == Some(FaultKind::Unsupported) {
            Error::Unsupported(diagnostics)
        } else {
            Error::Invalid(diagnostics)
        }
    }

    pub(super) fn refuse_pragmas(&self) -> Result<(), Error> {
        let Some((offset, what)) = self.directives.refused.first() else { return Ok(()) };
        let message = Fault::unsupported(At::default(), what).message;
        Err(Error::Unsupported(vec![self.diagnostic(*offset..*offset + 1, message)]))
    }

    pub(super) fn refuse_file(&self, what: &str) -> Error {
        let message = Fault::unsupported(At::default(), what).message;
        let file = self.directives.files[0].to_string();
        Error::Unsupported(vec![Diagnostic {
            message,
            file,
            line: 1,
            column: 1,
            width: 1,
            excerpt: String::new(),
        }])
    }

    pub(super) fn preprocessed_range(&self, at: At) -> Range<u32> {
        self.origin(at.start).start..self.origin(at.end.saturating_sub(1).max(at.start)).end
    }

    pub(super) fn diagnostic(&self, range: Range<u32>, message: String) -> Diagnostic {
        let line = self.line(range.start);
        let (written, found) = self.as_written(range);
        Diagnostic {
            message,
            file: self.file_name(line.file).to_string(),
            line: line.number,
            column: characters(&written[..found.start]) + 1,
            width: characters(&written[found]).max(1),
            excerpt: String::from_utf8_lossy(&written).into_owned(),
        }
    }
}
