//! The token pass: spells what lang-c cannot parse as something that it can.
//!
//! Where the stand-in means something else, a [`Mark`] at its offset tells the checker. Literals become
//! empty stand-ins, since the checker decodes the originals.

use rustc_hash::{FxHashMap, FxHashSet};

use super::At;
use super::lexer::{Class, Token};
use crate::check::is_meaningful_attribute;
use crate::error::{Checked, invalid};

/// How deep brackets may nest.
const MAX_NESTING: usize = 1_000;
/// How many operators or statements may be chained without a `;` or `,`, as in `a + b + ...` or `else if`.
const MAX_CHAIN: u32 = 20_000;

/// What a stand-in stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// `long` for `__int128`.
    Int128,
    /// `int` for `__auto_type`.
    AutoType,
    /// `+` for `__real__`.
    Real,
    /// `+` for `__imag__`.
    Imaginary,
    /// `sizeof` for `_Alignof`.
    AlignOf,
    /// `aligned(sizeof(x))` for `_Alignas(x)`.
    AlignAs,
    /// `_Generic(0, A: 0, B: 0)` for `__builtin_types_compatible_p(A, B)`.
    TypesCompatible,
    /// `0` for `&&label`.
    LabelAddress,
    /// `return` for `goto *`.
    ComputedGoto,
    /// `goto a;` for `__label__ a;`.
    LocalLabel,
    /// `0` for the nothing in `a ?: b` and `(T){}`.
    Omitted,
}

/// A token of the rewritten text, and the range of the preprocessed text that it came from.
#[derive(Clone, Copy)]
pub struct Origin {
    pub offset: u32,
    pub start: u32,
    pub end: u32,
}

#[derive(Default)]
pub struct Rewritten {
    pub text: String,
    pub origins: Vec<Origin>,
    pub marks: FxHashMap<u32, Mark>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bracket {
    File,
    Block,
    /// The body of a struct, union or enum.
    Members,
    Initializer,
    /// Parentheses that may hold the type of a cast or compound literal.
    Operand,
    /// The parentheses after `if`, `while`, `for` or `switch`.
    Control,
    AlignAs,
    TypesCompatible,
    StaticAssert,
    Other,
}

struct Level {
    bracket: Bracket,
    /// Tokens to rewrite after the closing bracket: the attributes in `struct ATTRIBUTES name {...}`.
    postponed: std::ops::Range<usize>,
    /// Whether the next token starts a statement or declaration.
    at_start: bool,
    /// Whether the next `:` that no `?` claims ends a label.
    in_label: bool,
    in_typedef: bool,
    questions: u32,
    commas: u32,
    chain: u32,
}

struct Rewriter<'s> {
    tokens: &'s [Token<'s>],
    next: usize,
    out: Rewritten,
    levels: Vec<Level>,
    /// The last token taken, attributes aside, and the bracket that it closed.
    previous: (Token<'s>, Option<Bracket>),
    /// Set between `struct` and its `{`, to the attributes in between.
    members_ahead: Option<std::ops::Range<usize>>,
    /// The token before which an implicit `int` goes.
    implicit_int: Option<usize>,
    /// A superset of the typedef names so far.
    maybe_types: FxHashSet<&'s [u8]>,
}

const NO_TOKEN: Token = Token { class: Class::Punctuator, text: b"", start: 0, end: 0 };

/// The text is complete up to the fault, if there is one.
pub fn rewrite(tokens: &[Token]) -> (Rewritten, Checked<()>) {
    let mut rewriter = Rewriter {
        tokens,
        next: 0,
        out: Rewritten::default(),
        levels: Vec::new(),
        previous: (NO_TOKEN, None),
        members_ahead: None,
        implicit_int: None,
        maybe_types: FxHashSet::default(),
    };
    rewriter.open(Bracket::File);
    let result = rewriter.run(tokens.len());
    (rewriter.out, result)
}

impl<'s> Rewriter<'s> {
    fn run(&mut self, end: usize) -> Checked<()> {
        while self.next < end {
            self.step()?;
            let at = At::point(self.out.origins.last().map_or(0, |origin| origin.offset));
            if self.levels.len() > MAX_NESTING {
                return invalid(at, format!("brackets nest more than {MAX_NESTING} deep"));
            }
            if self.level().chain > MAX_CHAIN {
                return invalid(at, format!("more than {MAX_CHAIN} operators or statements are chained"));
            }
        }
        Ok(())
    }

    fn step(&mut self) -> Checked<()> {
        let token = self.peek(0);
        match token.text {
            b"__extension__" => {
                self.next += 1;
                return Ok(());
            }
            b"__attribute__" | b"__attribute" => return self.attributes(),
            _ => {}
        }
        let at_start = std::mem::take(&mut self.level().at_start);
        if at_start {
            self.start_item(token);
        }
        if self.implicit_int == Some(self.next) {
            self.emit("int", token);
        }
        self.next += 1;
        let mut closed = None;
        match token.class {
            Class::Word => self.word(token),
            Class::String => self.string(token),
            Class::Character => self.emit("'c'", token),
            Class::Punctuator if matches!(token.text, b")" | b"]" | b"}") => closed = self.close(token)?,
            Class::Punctuator => self.punctuator(token, at_start),
            Class::Number => self.copy(token),
            _ => self.emit("@", token),
        }
        self.previous = (self.tokens[self.next - 1], closed);
        Ok(())
    }

    /// Notices labels, and declarations whose type is left out.
    fn start_item(&mut self, token: Token) {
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

    fn word(&mut self, token: Token<'s>) {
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

    fn string(&mut self, first: Token) {
        while self.peek(0).class == Class::String {
            self.next += 1;
        }
        self.emit("\"\"", Token { end: self.tokens[self.next - 1].end, ..first });
    }

    /// Keeps only the attributes that mean something, which leaves none in most places that lang-c lacks.
    fn attributes(&mut self) -> Checked<()> {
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

    fn punctuator(&mut self, token: Token, at_start: bool) {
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
        let bracket = match (token.text, previous.text) {
            (b"[", _) => Bracket::Other,
            (b"(", b"if" | b"while" | b"for" | b"switch") => Bracket::Control,
            (b"(", b"_Alignas") => Bracket::AlignAs,
            (b"(", b"_Static_assert") => Bracket::StaticAssert,
            (b"(", b"__builtin_types_compatible_p") => Bracket::TypesCompatible,
            (b"(", _) if self.expects_operand() => Bracket::Operand,
            (b"(", _) => Bracket::Other,
            _ if self.members_ahead.is_some() => Bracket::Members,
            (_, b"=") => Bracket::Initializer,
            _ if self.level().bracket == Bracket::Initializer => Bracket::Initializer,
            _ if closed == Some(Bracket::Operand) && self.levels.len() > 1 => Bracket::Initializer,
            _ => Bracket::Block,
        };
        self.emit(if bracket == Bracket::TypesCompatible { "(0," } else { "" }, token);
        if bracket != Bracket::TypesCompatible {
            self.copy(token);
        }
        if bracket == Bracket::Initializer && closed == Some(Bracket::Operand) && self.peek(0).text == b"}" {
            self.mark("0", Mark::Omitted, token);
        }
        self.level().chain += 1;
        self.open(bracket);
    }

    fn close(&mut self, token: Token) -> Checked<Option<Bracket>> {
        let Some(level) = self.close_level() else {
            self.copy(token);
            return Ok(None);
        };
        match level.bracket {
            Bracket::AlignAs => self.emit("))))", token),
            Bracket::TypesCompatible => self.emit(":0)", token),
            Bracket::StaticAssert if level.commas == 0 => self.emit(",\"\")", token),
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

    fn open(&mut self, bracket: Bracket) {
        let is_declarator = matches!(bracket, Bracket::Operand | Bracket::Other);
        let outer = self.levels.last();
        self.levels.push(Level {
            bracket,
            postponed: self.members_ahead.take().unwrap_or(0..0),
            at_start: matches!(bracket, Bracket::File | Bracket::Block),
            in_label: false,
            in_typedef: is_declarator && outer.is_some_and(|outer| outer.in_typedef),
            questions: 0,
            commas: 0,
            chain: outer.map_or(0, |outer| outer.chain),
        });
    }

    fn close_level(&mut self) -> Option<Level> {
        if self.levels.len() > 1 { self.levels.pop() } else { None }
    }

    fn end_item(&mut self) {
        let level = self.level();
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
            b")" => {
                closed == Some(Bracket::Control) || closed == Some(Bracket::Operand) && self.follows_cast()
            }
            b"}" => closed == Some(Bracket::Block),
            b"]" | b"++" | b"--" => false,
            _ => previous.class == Class::Punctuator,
        }
    }

    /// Whether the text so far ends like `(T *)`, which cannot be an operand.
    fn follows_cast(&self) -> bool {
        self.out.text.ends_with("* ) ") || self.out.text.ends_with("void ) ")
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

    fn level(&mut self) -> &mut Level {
        self.levels.last_mut().expect("the file's level is never closed")
    }

    fn peek(&self, ahead: usize) -> Token<'s> {
        self.tokens.get(self.next + ahead).copied().unwrap_or(NO_TOKEN)
    }

    fn copy(&mut self, token: Token) {
        match str::from_utf8(token.text) {
            Ok(text) if text.is_ascii() && !text.contains(['$', '\\']) => self.emit(text, token),
            _ => {
                let hex: String = token.text.iter().map(|byte| format!("{byte:02x}")).collect();
                self.emit(&format!("__extended_{hex}"), token);
            }
        }
    }

    fn mark(&mut self, text: &str, mark: Mark, origin: Token) {
        self.out.marks.insert(self.out.text.len() as u32, mark);
        self.emit(text, origin);
    }

    fn emit(&mut self, text: &str, origin: Token) {
        if !text.is_empty() {
            let offset = self.out.text.len() as u32;
            self.out.origins.push(Origin { offset, start: origin.start, end: origin.end });
            self.out.text.push_str(text);
            self.out.text.push(' ');
        }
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
