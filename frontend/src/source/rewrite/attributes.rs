//! Both spellings of attributes. Only those that mean something are kept, which leaves none in most of the
//! places where lang-c cannot parse one.

use super::{Bracket, Rewriter};
use crate::check::is_meaningful_attribute;
use crate::error::Checked;
use crate::source::lexer::Token;

impl Rewriter<'_> {
    pub(super) fn is_at_attributes(&self) -> bool {
        match self.peek(0).text {
            b"__attribute__" | b"__attribute" => self.peek(1).text == b"(" && self.peek(2).text == b"(",
            b"[" => self.peek(1).text == b"[",
            _ => false,
        }
    }

    pub(super) fn after_attributes(&self) -> usize {
        self.after_group(self.next + usize::from(self.peek(0).text != b"["))
    }

    pub(super) fn attributes(&mut self) -> Checked<()> {
        let (opener, previous, end) = (self.peek(0), self.previous, self.after_attributes());
        let is_standard = opener.text == b"[";
        self.next += if is_standard { 2 } else { 3 };
        while self.next + 2 < end {
            // No attribute in double brackets changes meaning, but for gcc's own.
            let mut is_gnu = !is_standard;
            if is_standard && self.peek(1).text == b":" && self.peek(2).text == b":" {
                is_gnu = bare(self.peek(0)) == "gnu";
                self.next += 3;
            }
            let name = self.peek(0);
            let has_arguments = self.peek(1).text == b"(";
            let after = if has_arguments { self.after_group(self.next + 1).min(end) } else { self.next + 1 };
            if is_gnu && is_meaningful_attribute(bare(name)) {
                self.emit("__attribute__((", opener);
                self.emit(&format!("__{}__", bare(name)), name);
                self.next += 1;
                self.previous = (name, None);
                self.open(Bracket::Other);
                self.run(after)?;
                self.close_level();
                self.emit("))", self.tokens[after - 1]);
            }
            self.next = after;
        }
        (self.next, self.previous) = (end, previous);
        Ok(())
    }
}

fn bare(name: Token<'_>) -> &str {
    str::from_utf8(name.text).unwrap_or_default().trim_matches('_')
}
