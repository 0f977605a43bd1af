//! Turning faults into diagnostics that point into the file as the user wrote it.

use std::ops::Range;

use super::lexer::{Token, tokens};
use super::{At, Input, Source};
use crate::error::{Fault, FaultKind};
use crate::{Diagnostic, Error};

const MAX_DIAGNOSTICS: usize = 20;

impl Source<'_> {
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

    pub(super) fn preprocessed_range(&self, at: At) -> Range<u32> {
        self.origin(at.start).start..self.origin(at.end.saturating_sub(1).max(at.start)).end
    }

    pub(super) fn diagnostic(&self, range: Range<u32>, message: String) -> Diagnostic {
        let line = self.line(range.start);
        let file = self.file_name(line.file).to_string();
        let expanded = nth_line(&self.preprocessed[line.start as usize..], 1).unwrap_or_default();
        let contents = match self.input {
            Input::Text(text) if file == "<stdin>" => text.as_bytes().to_vec(),
            // A `#line` may name anything; only a regular file is sure to end.
            _ if std::path::Path::new(&file).is_file() => std::fs::read(&file).unwrap_or_default(),
            _ => Vec::new(),
        };
        let contents = contents.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&contents);
        let written = nth_line(contents, line.number).filter(|text| !text.is_empty()).unwrap_or(expanded);
        let found = align(expanded, written, range.start - line.start..range.end.saturating_sub(line.start));
        let characters = |bytes: &[u8]| String::from_utf8_lossy(bytes).chars().count() as u32;
        Diagnostic {
            message,
            file,
            line: line.number,
            column: characters(&written[..found.start]) + 1,
            width: characters(&written[found]).max(1),
            excerpt: String::from_utf8_lossy(written).into_owned(),
        }
    }
}

fn nth_line(text: &[u8], number: u32) -> Option<&[u8]> {
    text.split(|&byte| byte == b'\n').nth(number.checked_sub(1)? as usize).map(<[u8]>::trim_ascii_end)
}

/// Finds a range of an expanded line in the written one. Tokens are matched from both ends of the line.
/// What lies between holds macros: there a token is found by its spelling, or else blamed on the first macro.
fn align(expanded: &[u8], written: &[u8], range: Range<u32>) -> Range<usize> {
    let (from, to): (Vec<Token>, Vec<Token>) = (tokens(expanded).collect(), tokens(written).collect());
    let same = |(a, b): &(&Token, &Token)| a.text == b.text;
    let prefix = from.iter().zip(&to).take_while(same).count();
    let suffix = from[prefix..].iter().rev().zip(to[prefix..].iter().rev()).take_while(same).count();
    let counterpart = |index: usize| match index {
        _ if index < prefix => to.get(index),
        _ if index + suffix >= from.len() => to.get(index + to.len() - from.len()),
        _ => {
            let twin = |token: &&Token| token.text == from[index].text;
            let earlier = from[prefix..index].iter().filter(twin).count();
            to[prefix..].iter().filter(twin).nth(earlier).or(to.get(prefix))
        }
    };
    let first = from.partition_point(|token| token.end <= range.start);
    let last = from.partition_point(|token| token.start < range.end).saturating_sub(1);
    match (counterpart(first), counterpart(last)) {
        (Some(first), Some(last)) => first.start as usize..last.end.max(first.end) as usize,
        (Some(only), None) => only.start as usize..only.end as usize,
        _ => 0..written.len(),
    }
}
