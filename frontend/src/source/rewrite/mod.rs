//! The token pass: spells what lang-c cannot parse as something that it can.
//!
//! Where the stand-in means something else, a [`Mark`] at its offset tells the checker. Literals become
//! empty stand-ins, since the checker decodes the originals.

mod attributes;
mod punctuation;
mod words;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::words::{is_modifier, starts_type};
use super::At;
use super::lexer::{Class, Token};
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
    /// `0` for something that is not supported, which matters only if it is needed.
    Refused(&'static str),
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
    /// The body of a struct or union.
    Members,
    Enumerators,
    Initializer,
    /// Parentheses that may hold the type of a cast or compound literal.
    Operand,
    /// Parentheses that surely do.
    Cast,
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
    /// Whether the declaration so far has an `=`, after which no function body can start.
    has_initializer: bool,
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
    /// Set between `struct` and its `{`, to the kind of body and the attributes in between.
    members_ahead: Option<(Bracket, std::ops::Range<usize>)>,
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
            let at = self.last_emitted();
            if self.levels.len() > MAX_NESTING {
                return invalid(at, format!("brackets nest more than {MAX_NESTING} deep"));
            }
            if self.level().chain > MAX_CHAIN {
                return invalid(at, format!("more than {MAX_CHAIN} operators or statements are chained"));
            }
            self.step()?;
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
            _ if self.is_at_attributes() => return self.attributes(),
            _ => {}
        }
        let at_start = std::mem::take(&mut self.level().at_start);
        if at_start {
            self.start_item(token);
        } else if self.may_start_parameter(token) {
            self.notice_implicit_int(false);
        }
        if self.implicit_int == Some(self.next) {
            self.emit("int", token);
        }
        self.next += 1;
        let mut closed = None;
        match token.class {
            Class::Word if matches!(token.text, b"asm" | b"__asm" | b"__asm__") => {
                self.assembly(token, at_start)?
            }
            Class::Word => self.word(token),
            Class::String => self.string(token),
            Class::Character => self.emit("'c'", token),
            Class::Punctuator if matches!(token.text, b")" | b"]" | b"}") => closed = self.close(token)?,
            Class::Punctuator => self.punctuator(token, at_start),
            Class::Number if is_quadruple(token.text) => self.mark("0", Mark::Refused("`_Float128`"), token),
            Class::Number => self.copy(token),
            _ => self.emit("@", token),
        }
        self.previous = (self.tokens[self.next - 1], closed);
        Ok(())
    }

    fn last_emitted(&self) -> At {
        At::point(self.out.origins.last().map_or(0, |origin| origin.offset))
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
        let offset = self.out.text.len() as u32;
        self.out.origins.push(Origin { offset, start: origin.start, end: origin.end });
        self.out.text.push_str(text);
        self.out.text.push(' ');
    }
}

fn is_quadruple(number: &[u8]) -> bool {
    matches!(number, [.., b'q' | b'Q']) && number.iter().any(|byte| b".eEpP".contains(byte))
}
