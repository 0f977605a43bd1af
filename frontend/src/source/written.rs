//! Finding a place of the preprocessed text in the line that the user wrote.

use std::cell::RefCell;
use std::ops::Range;
use std::path::Path;

use asterix_ir::{FileId, Span};
use rustc_hash::FxHashMap;

use super::directives::Line;
use super::lexer::{Class, Token, tokens};
use super::{At, Input, Source};

/// A longer line is generated, and may hold so many loops that reading it for each would take long.
const MAX_ALIGNED_BYTES: usize = 2_000;

/// The lines of the files that have been read so far.
#[derive(Default)]
pub struct Files(RefCell<FxHashMap<FileId, Vec<Box<[u8]>>>>);

impl Source<'_> {
    /// As [`span`](Self::span), but slower, and with the column of the line as written.
    pub fn written_span(&self, at: At) -> Span {
        let (span, origin) = (self.span(at), self.origin(at.start));
        if self.expansion(origin.start).len() > MAX_ALIGNED_BYTES {
            return span;
        }
        let (written, found) = self.as_written(origin.start..origin.end);
        Span { column: characters(&written[..found.start]) + 1, ..span }
    }

    /// The line as written, and the part of it that gave this range of the preprocessed text.
    pub(super) fn as_written(&self, range: Range<u32>) -> (Vec<u8>, Range<usize>) {
        let (line, expansion) = (self.line(range.start), self.expansion(range.start));
        let (base, expanded) = (expansion.start as u32, &self.preprocessed[expansion]);
        let written = self.written_line(line).filter(|text| !text.is_empty()).unwrap_or_else(|| {
            lines(&self.preprocessed[line.start as usize..]).next().unwrap_or_default().to_vec()
        });
        let is_pragma = expanded.trim_ascii_start().starts_with(b"#");
        let from: Vec<Token> =
            tokens(expanded).filter(|token| is_pragma || token.class != Class::Directive).collect();
        let found = align(&from, &written, range.start.saturating_sub(base)..range.end.saturating_sub(base));
        (written, found)
    }

    /// What a written line became. The preprocessor breaks it around each macro of a system header.
    fn expansion(&self, offset: u32) -> Range<usize> {
        let (all, own) = (&self.directives.lines, self.line(offset));
        let is_part =
            |line: &&Line| line.file == own.file && line.number == own.number || self.is_marker(line);
        let (before, after) = all.split_at(all.partition_point(|line| line.start <= offset));
        let parts = before.iter().rev().take(MAX_ALIGNED_BYTES).take_while(is_part);
        let first = parts.filter(|line| !self.is_marker(line)).last().unwrap_or(&own);
        let next = after.get(after.iter().take(MAX_ALIGNED_BYTES).take_while(is_part).count());
        first.start as usize..next.map_or(self.preprocessed.len(), |line| line.start as usize)
    }

    fn is_marker(&self, line: &Line) -> bool {
        self.preprocessed[line.start as usize..].starts_with(b"# ")
    }

    fn written_line(&self, line: Line) -> Option<Vec<u8>> {
        let mut files = self.written.0.borrow_mut();
        let all = files.entry(line.file).or_insert_with(|| {
            let name = &**self.file_name(line.file);
            let contents = match self.input {
                Input::Text(text) if name == "<stdin>" => text.as_bytes().to_vec(),
                // A `#line` may name anything; only a regular file is sure to end.
                _ if Path::new(name).is_file() => std::fs::read(name).unwrap_or_default(),
                _ => Vec::new(),
            };
            lines(contents.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&contents)).map(Box::from).collect()
        });
        all.get(line.number.checked_sub(1)? as usize).map(|text| text.to_vec())
    }
}

pub fn characters(bytes: &[u8]) -> u32 {
    String::from_utf8_lossy(bytes).chars().count() as u32
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end)
}

/// Finds a range of an expanded line in the written one. Tokens are matched from both ends of the line.
/// What lies between holds macros: there a token is found by its spelling, or else blamed on the first macro.
fn align(from: &[Token], written: &[u8], range: Range<u32>) -> Range<usize> {
    let to: Vec<Token> = tokens(written).collect();
    let same = |(a, b): &(&Token, &Token)| a.text == b.text;
    let prefix = from.iter().zip(&to).take_while(same).count();
    let suffix = from[prefix..].iter().rev().zip(to[prefix..].iter().rev()).take_while(same).count();
    let counterpart = |index: usize| match index {
        _ if index >= from.len() => None,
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
