//! Tokens, and a cursor over them.

use std::str::FromStr;

use logos::Logos;

use super::ParseError;

pub type Parsed<T> = Result<T, ParseError>;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\r\u{feff}]+")]
#[logos(skip r"//[^\n]*")]
pub enum Token {
    #[regex(r"[\n;]")]
    Newline,
    #[regex(r"[A-Za-z_][A-Za-z0-9_.]*")]
    Word,
    #[regex(r"%[A-Za-z0-9_.]+")]
    Value,
    #[regex(r"\^[A-Za-z0-9_.]+")]
    Label,
    #[regex(r"@[A-Za-z0-9_.$]+")]
    #[regex(r#"@"([^"\\\n]|\\[^\n])*""#)]
    Symbol,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    String,
    /// With its type, if any, as a suffix.
    #[regex(r"-?[0-9][A-Za-z0-9_.+-]*")]
    Number,
    #[regex(r"[(){}\[\]<>,:=]|->|\.\.\.")]
    Punctuation,
    End,
}

pub struct Cursor<'t> {
    /// Kind, text and line. The last is `End`, which is never passed.
    tokens: Vec<(Token, &'t str, usize)>,
    position: usize,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Parsed<Self> {
        let mut tokens = Vec::new();
        let mut line = 1;
        for (token, range) in Token::lexer(text).spanned() {
            let text = text.get(range).unwrap_or_default();
            let token = token.map_err(|()| ParseError { line, cause: format!("unexpected {text:?}") })?;
            tokens.push((token, text, line));
            line += usize::from(text == "\n");
        }
        tokens.push((Token::End, "", line));
        Ok(Cursor { tokens, position: 0 })
    }

    /// Each word that a symbol follows directly, with that symbol and its line.
    pub fn words_before_symbols(&self) -> impl Iterator<Item = (&'t str, &'t str, usize)> {
        self.tokens.windows(2).filter_map(|pair| match *pair {
            [(Token::Word, word, _), (Token::Symbol, symbol, line)] => Some((word, symbol, line)),
            _ => None,
        })
    }

    pub fn kind(&self) -> Token {
        self.tokens[self.position].0
    }

    pub fn text(&self) -> &'t str {
        self.tokens[self.position].1
    }

    pub fn advance(&mut self) -> &'t str {
        let text = self.text();
        self.position += usize::from(self.kind() != Token::End);
        text
    }

    pub fn error<T>(&self, cause: impl Into<String>) -> Parsed<T> {
        Err(ParseError { line: self.tokens[self.position].2, cause: cause.into() })
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        match self.kind() {
            Token::End => self.error(format!("expected {what}, found the end of the text")),
            Token::Newline => self.error(format!("expected {what}, found the end of the line")),
            _ => self.error(format!("expected {what}, found `{}`", self.text())),
        }
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.eat_with(|next| (next == text).then_some(())).is_some()
    }

    pub fn eat_kind(&mut self, kind: Token) -> Option<&'t str> {
        (self.kind() == kind).then(|| self.advance())
    }

    /// Passes the next token if `read` makes something of it.
    pub fn eat_with<T>(&mut self, read: impl FnOnce(&'t str) -> Option<T>) -> Option<T> {
        let item = read(self.text()).filter(|_| self.kind() != Token::End)?;
        self.advance();
        Some(item)
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub fn expect_with<T>(&mut self, what: &str, read: impl FnOnce(&'t str) -> Option<T>) -> Parsed<T> {
        self.eat_with(read).map_or_else(|| self.expected(what), Ok)
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.expect_with("a number in range", |text| text.parse().ok())
    }

    pub fn bytes(&mut self) -> Parsed<Vec<u8>> {
        self.expect_with("a string", unquote)
    }

    pub fn string(&mut self) -> Parsed<String> {
        self.expect_with("a UTF-8 string", |text| String::from_utf8(unquote(text)?).ok())
    }

    pub fn skip_newlines(&mut self) {
        while self.eat_kind(Token::Newline).is_some() {}
    }

    /// A line may also end at the brace that closes its region.
    pub fn end_line(&mut self) -> Parsed<()> {
        if !matches!(self.kind(), Token::Newline | Token::End) && self.text() != "}" {
            return self.expected("the end of the line");
        }
        self.skip_newlines();
        Ok(())
    }

    /// Steps to the next item of a list with commas, given how many came before; false after `close`.
    pub fn more(&mut self, close: &str, count: usize) -> Parsed<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if count > 0 && !self.eat(",") {
            return self.expected(&format!("`,` or `{close}`"));
        }
        Ok(true)
    }

    /// Items with commas between them, up to and including `close`.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while self.more(close, items.len())? {
            items.push(item(self)?);
        }
        Ok(items)
    }
}

/// The name in `@name` or `@"any name"`.
pub fn symbol_name(text: &str) -> Option<String> {
    let name = text.strip_prefix('@')?;
    if name.starts_with('"') { String::from_utf8(unquote(name)?).ok() } else { Some(name.to_owned()) }
}

/// The inverse of `escape_ascii`, between quotes.
fn unquote(text: &str) -> Option<Vec<u8>> {
    let mut rest = text.strip_prefix('"')?.strip_suffix('"')?.bytes();
    let mut bytes = Vec::new();
    while let Some(byte) = rest.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        bytes.push(match rest.next()? {
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'x' => {
                let mut digit = || char::from(rest.next()?).to_digit(16);
                (digit()? * 16 + digit()?) as u8
            }
            literal @ (b'\\' | b'"' | b'\'') => literal,
            _ => return None,
        });
    }
    Some(bytes)
}
