//! The text form, which `docs/asif.md` describes. Printing and parsing are inverses on verified modules.

mod lexer;
mod names;
mod parse;
mod parse_code;
mod print;
mod print_code;
mod shape;
#[cfg(test)]
mod tests;

pub use parse::{ParseError, parse};
pub use print::Text;

pub(crate) use names::mnemonic;

/// The number on the first line. It changes when old text would no longer mean the same.
const VERSION: u32 = 1;
