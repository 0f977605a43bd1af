//! What the preprocessor leaves of directives: line markers and pragmas.

use asterix_ir::{FileId, Name};
use rustc_hash::FxHashMap;

use super::hints::HintPragma;
use super::lexer::{Class, Token, tokens};
use super::literal;

/// A line of the preprocessed text that holds tokens.
#[derive(Clone, Copy)]
pub struct Line {
    pub start: u32,
    pub file: FileId,
    pub number: u32,
}

/// The pragmas in force at some point.
#[derive(Clone, Copy, Default)]
pub struct Pragmas {
    pub pack: Option<u32>,
    pub hidden: Option<bool>,
}

/// Offsets are those of the preprocessed text.
#[derive(Default)]
pub struct Directives {
    pub files: Vec<Name>,
    pub lines: Vec<Line>,
    pub pragmas: Vec<(u32, Pragmas)>,
    /// The names in `#pragma weak`, each with the target of which it is an alias.
    pub weak: Vec<(Name, Option<Name>)>,
    /// Pragmas that change meaning in ways that are not supported.
    pub refused: Vec<(u32, String)>,
    pub hints: Vec<HintPragma>,
    file_ids: FxHashMap<Vec<u8>, FileId>,
    /// What each `push` saved, with its label, which may be empty.
    packs: Vec<(Vec<u8>, Option<u32>)>,
    visibilities: Vec<bool>,
    pack: Option<u32>,
}

impl Directives {
    /// Separates the directives of preprocessed text from its tokens.
    pub fn scan(text: &[u8], openmp: bool) -> (Directives, Vec<Token<'_>>) {
        let mut directives = Directives::default();
        let mut kept = Vec::new();
        let mut line = Line { start: 0, file: FileId::from_u32(0), number: 1 };
        let mut scanned = 0;
        for token in tokens(text) {
            for offset in (scanned..token.start).filter(|&offset| text[offset as usize] == b'\n') {
                (line.start, line.number) = (offset + 1, line.number.wrapping_add(1));
            }
            scanned = token.end;
            if directives.lines.last().is_none_or(|last| last.start != line.start) {
                directives.lines.push(line);
            }
            if token.class != Class::Directive {
                kept.push(token);
                continue;
            }
            let words: Vec<&[u8]> = tokens(&token.text[1..]).map(|word| word.text).collect();
            match words[..] {
                [b"pragma", ref pragma @ ..] => directives.pragma(pragma, token.start, openmp),
                [number, file @ [b'"', _, ..], ..] => {
                    line.number = parse_number(number).unwrap_or(1).wrapping_sub(1);
                    line.file = directives.file(file);
                }
                _ => {}
            }
        }
        if directives.files.is_empty() {
            directives.files.push("<input>".into());
        }
        (directives, kept)
    }

    fn file(&mut self, quoted: &[u8]) -> FileId {
        *self.file_ids.entry(quoted.to_vec()).or_insert_with(|| {
            let path = literal::decode(&[quoted]).map_or(quoted.to_vec(), |path| path.bytes());
            self.files.push(String::from_utf8_lossy(&path).into());
            FileId::from_u32(self.files.len() as u32 - 1)
        })
    }

    fn pragma(&mut self, words: &[&[u8]], offset: u32, openmp: bool) {
        let identifier = |word: &[u8]| Name::from(literal::decode_identifier(word));
        let mut refuse = |what: &str| self.refused.push((offset, what.to_owned()));
        match words {
            [b"asterix", words @ ..] => {
                let words = words.iter().map(|word| String::from_utf8_lossy(word).into_owned()).collect();
                self.hints.push(HintPragma { offset, words });
            }
            [b"pack", b"(", arguments @ .., b")"] => self.pack(arguments),
            [b"GCC", b"visibility", b"push", b"(", kind, b")"] => {
                self.visibilities.push(matches!(*kind, b"hidden" | b"internal"));
            }
            [b"GCC", b"visibility", b"pop"] => drop(self.visibilities.pop()),
            [b"weak", name] => self.weak.push((identifier(name), None)),
            [b"weak", name, b"=", target] => self.weak.push((identifier(name), Some(identifier(target)))),
            // The C library's headers offer vector forms of functions in this way.
            [b"omp", b"declare", b"simd", ..] => {}
            [b"omp", ..] if openmp => refuse("OpenMP directives"),
            [b"redefine_extname", ..] => refuse("`#pragma redefine_extname`"),
            [b"scalar_storage_order", b"big", ..] => refuse("`#pragma scalar_storage_order`"),
            [b"GCC", b"optimize", flags @ ..] if flags.iter().any(|flag| changes_meaning(flag)) => {
                refuse("a `#pragma GCC optimize` that changes the meaning of arithmetic");
            }
            _ => {}
        }
        self.pragmas.push((offset, Pragmas { pack: self.pack, hidden: self.visibilities.last().copied() }));
    }

    /// Like gcc, it ignores a pragma whose limit is not a small power of two.
    fn pack(&mut self, arguments: &[&[u8]]) {
        let limit = arguments.iter().find_map(|word| parse_number(word));
        if limit.is_some_and(|limit| !matches!(limit, 0 | 1 | 2 | 4 | 8 | 16)) {
            return;
        }
        let is_label = |word: &&&[u8]| **word != b"," && parse_number(word).is_none();
        let label = arguments.iter().skip(1).find(is_label).copied().unwrap_or_default();
        match arguments.first().copied() {
            None => self.pack = None,
            Some(b"push") => self.packs.push((label.to_vec(), self.pack)),
            Some(b"pop") if limit.is_some() => return,
            Some(b"pop") => {
                let named = self.packs.iter().rposition(|(name, _)| !label.is_empty() && name == label);
                self.packs.truncate(named.map_or(usize::MAX, |index| index + 1));
                self.pack = self.packs.pop().map_or(self.pack, |(_, saved)| saved);
            }
            Some(_) => {}
        }
        if let Some(limit) = limit {
            self.pack = (limit != 0).then_some(limit);
        }
    }
}

/// Whether an `optimize` pragma or attribute defines what is otherwise undefined, or changes a layout.
pub fn changes_meaning(flags: &[u8]) -> bool {
    let flags = String::from_utf8_lossy(flags);
    ["wrapv", "trapv", "strict-overflow", "pack-struct", "short-enums", "single-precision"]
        .iter()
        .any(|flag| flags.contains(flag))
}

fn parse_number(text: &[u8]) -> Option<u32> {
    let text = str::from_utf8(text).ok()?.to_ascii_lowercase();
    match text.trim_end_matches(['u', 'l']).split_at_checked(2) {
        Some(("0x", digits)) => u32::from_str_radix(digits, 16).ok(),
        Some(("0b", digits)) => u32::from_str_radix(digits, 2).ok(),
        _ => {
            u32::from_str_radix(text.trim_end_matches(['u', 'l']), if text.starts_with('0') { 8 } else { 10 })
                .ok()
        }
    }
}
