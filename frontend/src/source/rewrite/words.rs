//! Keywords, attributes, and the starts of declarations.

use super::{Bracket, Mark, Rewriter};
use crate::check::is_meaningful_attribute;
use crate::error::Checked;
use crate::source::lexer::{Class, Token};

impl<'s> Rewriter<'s> {
    /// Notices labels, and declarations whose type is left out.
    pub(super) fn start_item(&mut self, token: Token) {
        let bracket = self.level().bracket;
        if bracket == Bracket::Block {
            self.level().in_label =
                token.text == b"case" || token.class == Class::Word && self.peek(1).text == b":";
        }
        let modifiers = (0..).take_while(|&ahead| is_modifier(self.peek(ahead).text)).count();
        let (first, second) = (self.peek(modifiers), self.peek(modifiers + 1));
        let declares = first.class == Class::Word
            && matches!(second.text, b"(" | b"[" | b"=" | b"," | b";")
            && !starts_type(first.text)
            && !self.maybe_types.contains(first.text);
        if (declares || first.text == b"*") && (modifiers > 0 || bracket == Bracket::File) {
            self.implicit_int = Some(self.next + modifiers);
        }
    }

    pub(super) fn word(&mut self, token: Token<'s>) {
        if self.levels.last().is_some_and(|level| level.in_typedef) {
            self.maybe_types.insert(token.text);
        }
        match token.text {
            b"__thread" => self.emit("_Thread_local", token),
            b"__float128" => self.emit("_Float128", token),
            b"__float80" => self.emit("long double", token),
            b"__const__" => self.emit("const", token),
            b"__int128" | b"__int128_t" => self.mark("long", Mark::Int128, token),
            b"__uint128_t" => self.mark("long unsigned", Mark::Int128, token),
            b"__auto_type" => self.mark("int", Mark::AutoType, token),
            b"__real__" | b"__real" => self.mark("+", Mark::Real, token),
            b"__imag__" | b"__imag" => self.mark("+", Mark::Imaginary, token),
            b"_Alignof" | b"__alignof__" | b"__alignof" => self.mark("sizeof", Mark::AlignOf, token),
            b"_Alignas" => {
                self.emit("__attribute__((aligned(", token);
                self.mark("sizeof", Mark::AlignAs, token);
            }
            b"__builtin_types_compatible_p" => self.mark("_Generic", Mark::TypesCompatible, token),
            b"goto" if self.peek(0).text == b"*" => {
                self.next += 1;
                self.mark("return", Mark::ComputedGoto, token);
            }
            b"__label__" => self.local_labels(),
            b"struct" | b"union" | b"enum" => self.tag(token),
            b"typedef" => {
                self.level().in_typedef = true;
                self.copy(token);
            }
            // lang-c takes `sizeof (T){...}` for the size of a type.
            b"sizeof"
                if self.peek(0).text == b"("
                    && self.peek(self.after_group(self.next) - self.next).text == b"{" =>
            {
                self.emit("sizeof *&", token);
            }
            b"if" | b"while" | b"for" | b"do" | b"switch" | b"sizeof" => {
                self.level().chain += 1;
                self.copy(token);
            }
            _ => self.copy(token),
        }
    }

    fn local_labels(&mut self) {
        while self.peek(0).class == Class::Word && matches!(self.peek(1).text, b"," | b";") {
            let (name, separator) = (self.peek(0), self.peek(1));
            self.next += 2;
            self.mark("goto", Mark::LocalLabel, name);
            self.copy(name);
            self.emit(";", separator);
            if separator.text == b";" {
                break;
            }
        }
        self.level().at_start = true;
    }

    fn tag(&mut self, keyword: Token) {
        self.copy(keyword);
        let start = self.next;
        while matches!(self.peek(0).text, b"__attribute__" | b"__attribute") {
            self.next = self.after_group(self.next + 1);
        }
        let name = usize::from(self.peek(0).class == Class::Word);
        if self.peek(name).text == b"{" {
            self.members_ahead = Some(start..self.next);
        }
    }

    pub(super) fn string(&mut self, first: Token) {
        while self.peek(0).class == Class::String {
            self.next += 1;
        }
        self.emit("\"\"", Token { end: self.tokens[self.next - 1].end, ..first });
    }

    /// Keeps only the attributes that mean something, which leaves none in most places that lang-c lacks.
    pub(super) fn attributes(&mut self) -> Checked<()> {
        let (keyword, previous) = (self.peek(0), self.previous);
        let end = self.after_group(self.next + 1);
        self.next += 3;
        while self.next + 2 < end {
            let name = self.peek(0);
            let has_arguments = self.peek(1).text == b"(";
            let after = if has_arguments { self.after_group(self.next + 1).min(end) } else { self.next + 1 };
            let bare = str::from_utf8(name.text).unwrap_or_default().trim_matches('_');
            if is_meaningful_attribute(bare) {
                self.emit("__attribute__((", keyword);
                self.emit(&format!("__{bare}__"), name);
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

    /// The index of the token after the parentheses that open at `open`.
    fn after_group(&self, open: usize) -> usize {
        let mut depth = 0;
        for (index, token) in self.tokens.iter().enumerate().skip(open) {
            depth += i32::from(token.text == b"(") - i32::from(token.text == b")");
            if depth <= 0 {
                return index + 1;
            }
        }
        self.tokens.len()
    }
}

/// A declaration specifier that names no type.
fn is_modifier(word: &[u8]) -> bool {
    matches!(
        word,
        b"static"
            | b"extern"
            | b"register"
            | b"auto"
            | b"const"
            | b"volatile"
            | b"inline"
            | b"__inline"
            | b"__inline__"
    )
}

/// A keyword that a declarator or a parenthesis may follow directly. Reserved names count as such.
fn starts_type(word: &[u8]) -> bool {
    matches!(
        word,
        b"void"
            | b"char"
            | b"short"
            | b"int"
            | b"long"
            | b"float"
            | b"double"
            | b"signed"
            | b"unsigned"
            | b"typeof"
            | b"asm"
            | [b'_', b'_' | b'A'..=b'Z', ..]
    )
}
