//! Preprocessing tokens (C17 6.4), over bytes in any encoding.

use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(source = [u8])]
#[logos(skip br"[ \t\r\n\x0b\x0c]+")]
pub enum Class {
    #[regex(br"([A-Za-z_$\x80-\xff]|\\[uU])([A-Za-z0-9_$\x80-\xff]|\\[uU])*")]
    Word,
    #[regex(br"\.?[0-9]([0-9A-Za-z_.]|[eEpP][+-])*")]
    Number,
    #[regex(br#"(u8|[uUL])?"([^"\\\n]|\\[^\n])*""#)]
    String,
    #[regex(br"[uUL]?'([^'\\\n]|\\[^\n])*'")]
    Character,
    #[regex(br"[-+*/%&|^<>=!]=?|[~?:;,.(){}\[\]]|\+\+|--|&&|\|\||->|<<=?|>>=?|\.\.\.|<:|:>|<%|%>")]
    Punctuator,
    #[regex(br"#[^\n]*")]
    Directive,
    /// Only in text that has not been preprocessed.
    #[token(b"//", |lexer| lexer.bump(lexer.remainder().len()))]
    #[token(b"/*", skip_block_comment)]
    Comment,
    Stray,
}

fn skip_block_comment(lexer: &mut logos::Lexer<Class>) {
    let rest = lexer.remainder();
    lexer.bump(rest.windows(2).position(|pair| pair == b"*/").map_or(rest.len(), |end| end + 2));
}

#[derive(Clone, Copy)]
pub struct Token<'s> {
    pub class: Class,
    /// With digraphs spelled the usual way.
    pub text: &'s [u8],
    pub start: u32,
    pub end: u32,
}

pub fn tokens(text: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let all = Class::lexer(text).spanned().map(|(class, span)| Token {
        class: class.unwrap_or(Class::Stray),
        text: match &text[span.clone()] {
            b"<:" => b"[",
            b":>" => b"]",
            b"<%" => b"{",
            b"%>" => b"}",
            other => other,
        },
        start: span.start as u32,
        end: span.end as u32,
    });
    all.filter(|token| token.class != Class::Comment)
}
