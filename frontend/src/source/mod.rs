//! From a file to a syntax tree, and from places in that tree back to the user's text.

mod directives;
mod hints;
mod lexer;
pub mod literal;
mod preprocess;
mod report;
mod rewrite;
mod syntax;
mod target;
mod written;

use std::ops::Range;

use asterix_ir::{FileId, Hints, Name, Span};
use lang_c::ast::TranslationUnit;
use lang_c::span::Node;
use rustc_hash::FxHashMap;

pub use self::directives::changes_meaning;
use self::directives::{Directives, Line, Pragmas};
pub use self::preprocess::Input;
pub use self::rewrite::Mark;
use self::rewrite::Origin;
use self::written::Files;
use crate::{Error, Options};

/// Longer quotations of the source are cut short.
const MAX_QUOTED_TOKENS: usize = 40;
/// Offsets are 32 bits wide, and the rewritten text may be many times longer than the preprocessed one.
const MAX_PREPROCESSED_BYTES: usize = 256 << 20;

/// A range of the text that was parsed. Places compare as they are ordered in the unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct At {
    pub start: u32,
    pub end: u32,
}

impl At {
    pub fn of<T>(node: &Node<T>) -> At {
        At { start: node.span.start as u32, end: node.span.end.min(u32::MAX as usize) as u32 }
    }

    pub fn point(start: u32) -> At {
        At { start, end: start + 1 }
    }

    pub fn contains(self, inner: At) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }

    /// The smallest range that holds both.
    pub fn join(self, other: At) -> At {
        At { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

pub struct Source<'a> {
    input: Input<'a>,
    preprocessed: Vec<u8>,
    directives: Directives,
    origins: Vec<Origin>,
    marks: FxHashMap<u32, Mark>,
    hints: Vec<(Range<u32>, Hints)>,
    written: Files,
    /// Whether `inline` has its meaning from before C99.
    pub gnu_inline: bool,
    /// Whether a call such as `sqrt(2.0)` is a constant.
    pub folds_library_calls: bool,
    /// Whether the standard is ISO C90, which leaves names such as `round` to the program.
    pub is_strict_c90: bool,
}

impl<'a> Source<'a> {
    pub fn parse(input: Input<'a>, options: &Options) -> Result<(Source<'a>, TranslationUnit), Error> {
        let has_flag =
            |flags: &[&str]| options.preprocessor_args.iter().any(|arg| flags.iter().any(|flag| arg == flag));
        let preprocessed = preprocess::preprocess(input, options)?;
        if preprocessed.len() > MAX_PREPROCESSED_BYTES {
            return Err(Error::Preprocessor("error: the preprocessed file exceeds 256 MiB".to_owned()));
        }
        let (directives, tokens) = Directives::scan(&preprocessed, has_flag(&["-fopenmp"]));
        let (rewritten, within_limits) = rewrite::rewrite(&tokens);
        drop(tokens);
        let source = Source {
            input,
            preprocessed,
            directives,
            origins: rewritten.origins,
            marks: rewritten.marks,
            hints: Vec::new(),
            written: Files::default(),
            folds_library_calls: !options.preprocessor_args.iter().any(|arg| {
                ["-fno-builtin", "-ffreestanding", "-frounding-math"]
                    .iter()
                    .any(|flag| arg.as_encoded_bytes().starts_with(flag.as_bytes()))
            }),
            is_strict_c90: is_strict_c90(options),
            gnu_inline: has_flag(&[
                "-std=c89",
                "-std=c90",
                "-std=gnu89",
                "-std=gnu90",
                "-ansi",
                "-fgnu89-inline",
            ]),
        };
        if !matches!(input, Input::Preprocessed(_))
            && let Some(what) = target::difference(options)
        {
            return Err(source.refuse_file(what));
        }
        within_limits.map_err(|fault| source.error(vec![fault]))?;
        source.refuse_pragmas()?;
        let syntax = source.parse_text(rewritten.text).map_err(|faults| source.verdict(faults, options))?;
        Ok((Source { hints: source.place_hints(&syntax)?, ..source }, syntax))
    }

    pub fn file_name(&self, file: FileId) -> &Name {
        &self.directives.files[file.as_u32() as usize]
    }

    pub fn weak_names(&self) -> &[(Name, Option<Name>)] {
        &self.directives.weak
    }

    pub fn mark(&self, at: At) -> Option<Mark> {
        self.marks.get(&at.start).copied()
    }

    pub fn pragmas(&self, at: At) -> Pragmas {
        let (start, all) = (self.origin(at.start).start, &self.directives.pragmas);
        all[..all.partition_point(|&(offset, _)| offset < start)]
            .last()
            .map(|last| last.1)
            .unwrap_or_default()
    }

    /// The column is that of the preprocessed line, which is exact for the first token of a line.
    pub fn span(&self, at: At) -> Span {
        let start = self.origin(at.start).start;
        let line = self.line(start);
        Span { file: line.file, line: line.number, column: start - line.start + 1 }
    }

    /// The original tokens behind the stand-in at this place.
    pub fn spellings(&self, at: At) -> Vec<&[u8]> {
        let tokens = lexer::tokens(self.slice(self.origin(at.start)));
        tokens.filter(|token| token.class != lexer::Class::Directive).map(|token| token.text).collect()
    }

    /// The identifier that the token at this place ends with, as the user spelled it.
    pub fn identifier(&self, at: At) -> Name {
        literal::decode_identifier(self.spellings(at).last().copied().unwrap_or_default()).into()
    }

    /// The preprocessed text of a range, on one line.
    pub fn quote(&self, at: At) -> String {
        let mut text = Vec::new();
        let mut end = None;
        let origins = self.origins.iter().skip(self.origin_index(at.start));
        for (count, &origin) in origins.take_while(|origin| origin.offset < at.end).enumerate() {
            if count == MAX_QUOTED_TOKENS {
                text.extend(b"...");
                break;
            }
            match end.replace(origin.end) {
                Some(end) if end > origin.start => continue,
                Some(end) if end < origin.start => text.push(b' '),
                _ => {}
            }
            text.extend(self.slice(origin).iter().take_while(|&&byte| byte != b'\n'));
        }
        String::from_utf8_lossy(&text).into_owned()
    }

    fn slice(&self, origin: Origin) -> &[u8] {
        &self.preprocessed[origin.start as usize..origin.end as usize]
    }

    fn origin_index(&self, offset: u32) -> usize {
        self.origins.partition_point(|origin| origin.offset <= offset).saturating_sub(1)
    }

    fn origin(&self, offset: u32) -> Origin {
        self.origins.get(self.origin_index(offset)).copied().unwrap_or(Origin { offset, start: 0, end: 0 })
    }

    fn line(&self, start: u32) -> Line {
        let lines = &self.directives.lines;
        let found = lines[..lines.partition_point(|line| line.start <= start)].last();
        found.copied().unwrap_or(Line { start: 0, file: FileId::from_u32(0), number: 1 })
    }
}

fn is_strict_c90(options: &Options) -> bool {
    let mut flags = options.preprocessor_args.iter().rev().filter_map(|arg| arg.to_str());
    let standard = flags.find(|flag| flag.starts_with("-std=") || *flag == "-ansi");
    matches!(standard, Some("-ansi" | "-std=c89" | "-std=c90" | "-std=iso9899:1990" | "-std=iso9899:199409"))
}
