//! Operators and brackets, and what each bracket holds.

use super::{Bracket, Level, Mark, Rewriter};
use crate::error::Checked;
use crate::source::lexer::{Class, Token};

impl Rewriter<'_> {
    pub(super) fn punctuator(&mut self, token: Token, at_start: bool) {
        let bracket = self.level().bracket;
        match token.text {
            b"(" | b"[" | b"{" => self.open_bracket(token),
            b";" if at_start && bracket != Bracket::Block => self.level().at_start = true,
            b";" => {
                self.copy(token);
                self.level().in_typedef = false;
                self.end_item();
            }
            b"," => {
                self.emit(if bracket == Bracket::TypesCompatible { ":0," } else { "," }, token);
                self.level().commas += 1;
                self.level().chain = self.outer_chain();
            }
            b"?" => {
                self.copy(token);
                self.level().questions += 1;
                self.level().chain += 1;
                if self.peek(0).text == b":" {
                    self.mark("0", Mark::Omitted, token);
                }
            }
            b":" => self.colon(token),
            b"&&" if self.peek(0).class == Class::Word && self.expects_operand() => {
                self.mark("0", Mark::LabelAddress, Token { end: self.peek(0).end, ..token });
                self.next += 1;
            }
            _ => {
                self.copy(token);
                self.level().has_initializer |= token.text == b"=";
                self.level().chain += 1;
            }
        }
    }

    /// A label in a block gets an empty statement, so that a declaration or `}` may follow it.
    fn colon(&mut self, token: Token) {
        self.copy(token);
        let level = self.level();
        if level.questions > 0 {
            level.questions -= 1;
        } else if std::mem::take(&mut level.in_label) {
            self.emit(";", token);
            self.end_item();
        } else {
            level.chain += 1;
        }
    }

    fn open_bracket(&mut self, token: Token) {
        let (previous, closed) = self.previous;
        let follows_type = matches!(closed, Some(Bracket::Operand | Bracket::Cast));
        let bracket = match (token.text, previous.text) {
            (b"[", _) => Bracket::Other,
            (b"(", b"if" | b"while" | b"for" | b"switch") => Bracket::Control,
            (b"(", b"_Alignas") => Bracket::AlignAs,
            (b"(", b"_Static_assert") => Bracket::StaticAssert,
            (b"(", b"__builtin_types_compatible_p") => Bracket::TypesCompatible,
            (b"(", _) if previous.text != b"sizeof" && self.expects_operand() && self.is_at_type() => {
                Bracket::Cast
            }
            (b"(", _) if self.expects_operand() => Bracket::Operand,
            (b"(", _) => Bracket::Other,
            _ if let Some((body, _)) = self.members_ahead => body,
            (_, b"=") => Bracket::Initializer,
            _ if self.level().bracket == Bracket::Initializer => Bracket::Initializer,
            _ if self.level().bracket == Bracket::File && !self.level().has_initializer => Bracket::Block,
            _ if follows_type => Bracket::Initializer,
            _ => Bracket::Block,
        };
        self.copy(token);
        if bracket == Bracket::TypesCompatible {
            self.emit("0,", token);
        }
        if bracket == Bracket::Initializer && follows_type && self.peek(0).text == b"}" {
            self.mark("0", Mark::Omitted, token);
        }
        self.level().chain += 1;
        self.open(bracket);
    }

    pub(super) fn close(&mut self, token: Token) -> Checked<Option<Bracket>> {
        let Some(level) = self.close_level() else {
            self.copy(token);
            return Ok(None);
        };
        match level.bracket {
            Bracket::AlignAs => self.emit("))))", token),
            Bracket::TypesCompatible => self.emit(":0)", token),
            Bracket::StaticAssert if level.commas == 0 => self.emit(",\"\")", token),
            // gcc lets the last member go without its `;`.
            Bracket::Members if token.text == b"}" && !matches!(self.previous.0.text, b";" | b"{") => {
                self.emit(";", token);
                self.copy(token);
            }
            _ => self.copy(token),
        }
        let resume = std::mem::replace(&mut self.next, level.postponed.start);
        self.run(level.postponed.end)?;
        self.next = resume;
        if level.bracket == Bracket::Block {
            self.end_item();
        }
        Ok(Some(level.bracket))
    }

    pub(super) fn open(&mut self, bracket: Bracket) {
        let is_declarator = matches!(bracket, Bracket::Operand | Bracket::Cast | Bracket::Other);
        let outer = self.levels.last();
        self.levels.push(Level {
            bracket,
            postponed: self.members_ahead.take().map_or(0..0, |(_, attributes)| attributes),
            at_start: matches!(bracket, Bracket::File | Bracket::Block | Bracket::Members),
            in_label: false,
            has_initializer: false,
            in_typedef: is_declarator && outer.is_some_and(|outer| outer.in_typedef),
            questions: 0,
            commas: 0,
            chain: outer.map_or(0, |outer| outer.chain),
        });
    }

    pub(super) fn close_level(&mut self) -> Option<Level> {
        if self.levels.len() > 1 { self.levels.pop() } else { None }
    }

    fn end_item(&mut self) {
        let level = self.level();
        level.has_initializer = false;
        level.at_start = matches!(level.bracket, Bracket::File | Bracket::Block | Bracket::Members);
        let chain = self.outer_chain();
        if self.peek(0).text != b"else" {
            self.level().chain = chain;
        }
    }

    fn outer_chain(&self) -> u32 {
        self.levels.iter().rev().nth(1).map_or(0, |outer| outer.chain)
    }

    /// Whether an operand rather than an operator comes after the previous token.
    fn expects_operand(&self) -> bool {
        let (previous, closed) = self.previous;
        match previous.text {
            b"return" | b"else" | b"do" | b"case" | b"sizeof" => true,
            b")" => matches!(closed, Some(Bracket::Control | Bracket::Cast)),
            b"}" => closed == Some(Bracket::Block),
            b"]" | b"++" | b"--" => false,
            _ => previous.class == Class::Punctuator,
        }
    }
}
