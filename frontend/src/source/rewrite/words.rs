//! Keywords, and the starts of declarations.

use super::{Bracket, Mark, Rewriter};
use crate::error::{Checked, unsupported};
use crate::source::lexer::{Class, Token};

impl<'s> Rewriter<'s> {
    /// Notices labels, and declarations whose type is left out.
    pub(super) fn start_item(&mut self, token: Token) {
        let bracket = self.level().bracket;
        if bracket == Bracket::Block {
            self.level().in_label =
                token.text == b"case" || token.class == Class::Word && self.peek(1).text == b":";
        }
        self.notice_implicit_int(bracket == Bracket::File);
    }

    /// Whether a parameter, its K&R declaration or a type name may start with this token.
    pub(super) fn may_start_parameter(&self, token: Token) -> bool {
        match self.previous.0.text {
            b"(" | b"," => is_modifier(token.text),
            b")" => {
                matches!(token.text, b"register" | b"const" | b"volatile")
                    && self.levels.len() == 1
                    && self.follows_names()
            }
            _ => false,
        }
    }

    /// Whether the parentheses before the next token end a list of names after a name, as in a K&R definition.
    fn follows_names(&self) -> bool {
        let mut before = self.tokens[..self.next - 1].iter().rev();
        before
            .find(|token| token.class != Class::Word && token.text != b",")
            .is_some_and(|open| open.text == b"(")
            && before.next().is_some_and(|name| !starts_type(name.text))
    }

    /// Only at file scope can a declaration do without any specifier.
    pub(super) fn notice_implicit_int(&mut self, at_file_scope: bool) {
        let modifiers = (0..).take_while(|&ahead| is_modifier(self.peek(ahead).text)).count();
        let (first, second) = (self.peek(modifiers), self.peek(modifiers + 1));
        let declares = first.class == Class::Word
            && matches!(second.text, b"(" | b"[" | b"=" | b"," | b";" | b":" | b")" | b"}")
            && !matches!(first.text, b"struct" | b"union" | b"enum")
            && !starts_type(first.text)
            && !self.maybe_types.contains(first.text);
        if (declares || matches!(first.text, b"*" | b"(" | b")")) && (modifiers > 0 || at_file_scope) {
            self.implicit_int = Some(self.next + modifiers);
        }
    }

    /// Whether a type name surely comes next. Few names in typedefs end in `_t` and are not types.
    pub(super) fn is_at_type(&self) -> bool {
        let first = self.peek(0).text;
        let length = (0..).take_while(|&ahead| self.peek(ahead).class == Class::Word).count();
        let stars = (length..).take_while(|&ahead| self.peek(ahead).text == b"*").count();
        is_basic_type(first)
            || matches!(first, b"const" | b"volatile" | b"struct" | b"union" | b"enum")
            || first.ends_with(b"_t") && self.maybe_types.contains(first)
            || stars > 0 && self.peek(length + stars).text == b")"
    }

    /// The checker refuses a statement, if it is needed. These are the forms that lang-c cannot parse.
    pub(super) fn assembly(&mut self, keyword: Token, at_start: bool) -> Checked<()> {
        let qualifiers = (0..).take_while(|&ahead| self.peek(ahead).class == Class::Word).count();
        if at_start && self.levels.len() == 1 && self.peek(0).text == b"(" {
            self.copy(keyword);
            return unsupported(self.last_emitted(), "top-level assembly");
        }
        let is_unusual =
            (0..qualifiers).any(|ahead| !self.peek(ahead).text.windows(8).any(|part| part == b"volatile"));
        if is_unusual && self.peek(qualifiers).text == b"(" {
            self.mark("0", Mark::Refused("inline assembly"), keyword);
            self.next = self.after_group(self.next + qualifiers);
        } else {
            self.copy(keyword);
        }
        Ok(())
    }

    pub(super) fn word(&mut self, token: Token<'s>) {
        if self.levels.last().is_some_and(|level| level.in_typedef) {
            self.maybe_types.insert(token.text);
        }
        match token.text {
            b"__thread" => self.emit("_Thread_local", token),
            b"__float128" => self.emit("_Float128", token),
            b"__float80" => self.emit("long double", token),
            // lang-c reserves only this spelling, and would take the others for calls.
            b"typeof" | b"__typeof__" => self.emit("__typeof", token),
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
        while self.is_at_attributes() {
            self.next = self.after_attributes();
        }
        let name = usize::from(self.peek(0).class == Class::Word);
        if self.peek(name).text == b"{" {
            let body = if keyword.text == b"enum" { Bracket::Enumerators } else { Bracket::Members };
            self.members_ahead = Some((body, start..self.next));
        }
    }

    pub(super) fn string(&mut self, first: Token) {
        while self.peek(0).class == Class::String {
            self.next += 1;
        }
        self.emit("\"\"", Token { end: self.tokens[self.next - 1].end, ..first });
    }

    /// The index of the token after the brackets that open at `open`.
    pub(super) fn after_group(&self, open: usize) -> usize {
        let mut depth = 0;
        for (index, token) in self.tokens.iter().enumerate().skip(open) {
            depth +=
                i32::from(matches!(token.text, b"(" | b"[")) - i32::from(matches!(token.text, b")" | b"]"));
            if depth <= 0 {
                return index + 1;
            }
        }
        self.tokens.len()
    }
}

/// A declaration specifier that names no type.
pub fn is_modifier(word: &[u8]) -> bool {
    matches!(
        word,
        b"static"
            | b"typedef"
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

fn is_basic_type(word: &[u8]) -> bool {
    matches!(
        word,
        b"void" | b"char" | b"short" | b"int" | b"long" | b"float" | b"double" | b"signed" | b"unsigned"
    )
}

/// A keyword that a declarator or a parenthesis may follow directly. Reserved names count as such.
pub fn starts_type(word: &[u8]) -> bool {
    is_basic_type(word) || matches!(word, b"typeof" | b"asm" | [b'_', b'_' | b'A'..=b'Z', ..])
}
