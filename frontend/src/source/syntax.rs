//! Parsing, and going on after a syntax error. lang-c stops at the first, so the text is mended and parsed again.

use std::ops::Range;

use lang_c::ast::TranslationUnit;
use lang_c::driver::{Config, SyntaxError, parse_preprocessed};

use super::lexer::{Class, Token, tokens};
use super::rewrite::{is_modifier, starts_type};
use super::{At, Source};
use crate::error::{Fault, FaultKind};

/// Each attempt parses the file anew.
const MAX_ATTEMPTS: usize = 20;

impl Source<'_> {
    pub(super) fn parse_text(&self, mut text: String) -> Result<TranslationUnit, Vec<Fault>> {
        let (mut faults, mut mended_to) = (Vec::new(), None);
        for _ in 0..MAX_ATTEMPTS {
            let error = match parse_preprocessed(&Config::with_gcc(), text) {
                Ok(parsed) if faults.is_empty() => return Ok(parsed.unit),
                Ok(_) => break,
                Err(error) => error,
            };
            let all: Vec<Token> = tokens(error.source.as_bytes()).collect();
            let index = all.partition_point(|token| (token.end as usize) <= error.offset);
            let at = all.get(index).map_or(error.source.len(), |token| token.start as usize);
            // An error right after a repair comes from the repair.
            let is_new = mended_to.is_none_or(|end| at > end + 1);
            if is_new {
                faults.push(self.syntax_fault(&error, &all, index));
            }
            let (range, filler) = if is_new && self.lacks_semicolon(&error, &all, index) {
                (at - 1..at, ";")
            } else if let Some(item) = item_around(&all, index) {
                (item, " ")
            } else {
                break;
            };
            mended_to = Some(range.end);
            text = error.source;
            text.replace_range(range.clone(), &filler.repeat(range.len()));
        }
        Err(faults)
    }

    fn lacks_semicolon(&self, error: &SyntaxError, all: &[Token], index: usize) -> bool {
        let line = |token: &Token| self.span(At::point(token.start)).line;
        matches!((all[..index].last(), all.get(index)), (Some(before), Some(found))
            if error.expected.contains(";") && before.end < found.start
                && (found.text == b"}" || line(before) != line(found)))
    }

    fn syntax_fault(&self, error: &SyntaxError, all: &[Token], index: usize) -> Fault {
        let fault = |at, message| Fault { kind: FaultKind::Invalid, at, message };
        let Some(found) = all.get(index) else {
            return fault(At::point(error.offset as u32), "syntax error: the file ends too early".to_owned());
        };
        let at = At::point(found.start);
        if let Some(name) =
            unknown_type(error, all, index).filter(|_| !self.lacks_semicolon(error, all, index))
        {
            let at = At::point(name.start);
            return fault(at, format!("`{}` is not the name of a type", self.quote(at)));
        }
        if found.text == b"{" && is_nested_function(&all[..index]) {
            return Fault::unsupported(at, "nested functions");
        }
        let found = self.quote(at);
        match [";", ")", "]", "}"].into_iter().find(|closer| error.expected.contains(closer)) {
            Some(closer) => fault(at, format!("syntax error: expected `{closer}` before `{found}`")),
            None => fault(at, format!("syntax error at `{found}`")),
        }
    }
}

/// A name that stands where a type must, at the error or just before it.
fn unknown_type<'t>(error: &SyntaxError, all: &[Token<'t>], index: usize) -> Option<Token<'t>> {
    let is_name = |token: &Token| token.class == Class::Word && !is_keyword(token.text);
    let starts_item = |position: usize| match all[..position].last().map(|token| token.text) {
        Some(b"(" | b",") => !is_in_braces(&all[..position]),
        before => before.is_none_or(|before| matches!(before, b";" | b"{" | b"}") || is_modifier(before)),
    };
    let declares = |position: usize| all.get(position).is_some_and(|next| is_name(next) || next.text == b"*");
    let here = Some(index).filter(|_| error.expected.contains("<typedef_name>"));
    let candidates = here.into_iter().chain(index.checked_sub(1));
    candidates.filter(|&at| is_name(&all[at]) && starts_item(at) && declares(at + 1)).map(|at| all[at]).next()
}

fn is_keyword(word: &[u8]) -> bool {
    let others =
        "break case continue default do else enum for goto if return sizeof struct switch union while";
    is_modifier(word) || starts_type(word) || others.split(' ').any(|other| other.as_bytes() == word)
}

fn is_in_braces(before: &[Token]) -> bool {
    let count = |text: &[u8]| before.iter().filter(|token| token.text == text).count();
    count(b"{") > count(b"}")
}

/// Whether the tokens end, within braces, in a word or `*`, a name, and a list of parameters.
fn is_nested_function(before: &[Token]) -> bool {
    let mut depth = 0;
    let open = before.iter().rposition(|token| {
        depth += i32::from(token.text == b")") - i32::from(token.text == b"(");
        depth <= 0
    });
    matches!(open.map(|open| &before[..=open]), Some([.., specifier, name, open])
        if open.text == b"(" && name.class == Class::Word && !is_keyword(name.text) && (specifier.class == Class::Word || specifier.text == b"*"))
        && is_in_braces(before)
}

/// The statement or declaration that holds a token, unless what follows may depend on it.
fn item_around(all: &[Token], index: usize) -> Option<Range<usize>> {
    all.get(index)?;
    let mut first = all[..index]
        .iter()
        .rposition(|token| matches!(token.text, b";" | b"{" | b"}"))
        .map_or(0, |end| end + 1);
    let mut parentheses = 0;
    // The header of a `for` has semicolons of its own.
    let header = all[..index].iter().rposition(|token| {
        parentheses += i32::from(token.text == b")") - i32::from(token.text == b"(");
        parentheses < 0 && token.text == b"for" || matches!(token.text, b"{" | b"}")
    });
    let header = header.filter(|&keyword| all[keyword].text == b"for");
    first = header.map_or(first, |keyword| keyword.min(first));
    let (mut braces, mut last) = (0, None);
    for (position, token) in all.iter().enumerate().skip(first) {
        braces += i32::from(token.text == b"{") - i32::from(token.text == b"}");
        if token.text == b"typedef" && braces == 0 {
            return None;
        }
        if braces < 0 {
            break;
        }
        last = Some(token);
        let ends = token.text == b"}" || token.text == b";" && header.is_none();
        let goes_on = all.get(position + 1).is_some_and(|next| matches!(next.text, b"else" | b";"));
        if position >= index && braces == 0 && ends && !goes_on {
            break;
        }
    }
    Some(all[first].start as usize..last?.end as usize)
}
