//! Printing the items of a module.

use std::fmt::{self, Display, Formatter};

use super::VERSION;
use super::names::Word;
use super::print_code::CodePrinter;
use crate::{Data, Module, Span, SymbolId, Visibility};

/// A module or one of its functions, ready to be displayed.
#[derive(Clone, Copy)]
pub struct Text<'m> {
    module: &'m Module,
    only: Option<SymbolId>,
    spans: bool,
}

impl Module {
    /// The text that `Display` gives, with a choice of what to leave out.
    pub fn text(&self) -> Text<'_> {
        Text { module: self, only: None, spans: true }
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.text().fmt(f)
    }
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if let Some(symbol) = self.only {
            return self.item(f, symbol);
        }
        writeln!(f, "asif {VERSION}")?;
        self.sources(f)?;
        let mut after_body = true;
        for symbol in self.module.symbols.keys() {
            let has_body = self.module.functions.contains_key(&symbol);
            if std::mem::replace(&mut after_body, has_body) || has_body {
                writeln!(f)?;
            }
            self.item(f, symbol)?;
        }
        for (word, list) in
            [("constructor", &self.module.constructors), ("destructor", &self.module.destructors)]
        {
            for &(priority, symbol) in list {
                writeln!(f, "{word} {priority} {}", self.symbol(symbol))?;
            }
        }
        Ok(())
    }
}

impl Text<'_> {
    /// Just the item of one symbol, such as a function with its body.
    pub fn only(self, symbol: SymbolId) -> Self {
        Text { only: Some(symbol), ..self }
    }

    /// Leaves out files, positions, inlining paths and the user's words.
    pub fn without_spans(self) -> Self {
        Text { spans: false, ..self }
    }

    fn sources(&self, f: &mut Formatter) -> fmt::Result {
        for (id, path) in self.module.files.iter().filter(|_| self.spans) {
            writeln!(f, "file {} {}", id.as_u32(), quoted(path.as_bytes()))?;
        }
        for (id, source) in &self.module.loops {
            write!(f, "loop L{} {}", id.as_u32(), quoted(source.function.as_bytes()))?;
            words(f, &[flag(source.irregular, "irregular")])?;
            writeln!(f, "{}", self.at(source.span))?;
        }
        Ok(())
    }

    fn item(&self, f: &mut Formatter, id: SymbolId) -> fmt::Result {
        let symbol = &self.module.symbols[id];
        write!(f, "{} {}", symbol.kind.word(), self.symbol(id))?;
        let hidden = flag(symbol.visibility == Visibility::Hidden, "hidden");
        words(f, &[symbol.linkage.word(), hidden, symbol.purity.word(), flag(symbol.used, "used")])?;
        if let Some(section) = &symbol.section {
            write!(f, " section {}", quoted(section.as_bytes()))?;
        }
        if let Some(target) = symbol.alias_of {
            write!(f, " alias {}", self.symbol(target))?;
        }
        if let Some(func) = self.module.functions.get(&id) {
            CodePrinter::function(*self, func, f)?;
        } else if let Some(data) = self.module.data.get(&id) {
            self.data(f, data)?;
        }
        writeln!(f)
    }

    fn data(&self, f: &mut Formatter, data: &Data) -> fmt::Result {
        write!(f, " [{}, {}]", data.size, data.align)?;
        words(f, &[flag(data.read_only, "read_only")])?;
        if !data.bytes.is_empty() {
            write!(f, " {}", quoted(&data.bytes))?;
        }
        if data.relocations.is_empty() {
            return Ok(());
        }
        let relocations = data.relocations.iter().map(|relocation| {
            let addend =
                if relocation.addend == 0 { String::new() } else { format!(" {}", relocation.addend) };
            format!("{}: {}{addend}", relocation.offset, self.symbol(relocation.symbol))
        });
        write!(f, " [{}]", commas(relocations))
    }

    pub(super) fn shows_spans(&self) -> bool {
        self.spans
    }

    pub(super) fn symbol(&self, id: SymbolId) -> String {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte);
        match self.module.symbols.get(id).map(|symbol| &*symbol.name) {
            Some(name) if !name.is_empty() && name.bytes().all(is_plain) => format!("@{name}"),
            Some(name) => format!("@{}", quoted(name.as_bytes())),
            None => format!("@<{id}>"),
        }
    }

    pub(super) fn at(&self, span: Span) -> String {
        if self.spans && span != Span::NONE { format!(" at {}", position(span)) } else { String::new() }
    }
}

pub fn position(span: Span) -> String {
    format!("{}:{}:{}", span.file.as_u32(), span.line, span.column)
}

pub fn quoted(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.escape_ascii())
}

pub fn commas(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub fn flag(set: bool, word: &str) -> &str {
    if set { word } else { "" }
}

/// Writes those that are not empty, each after a space.
pub fn words(f: &mut Formatter, words: &[&str]) -> fmt::Result {
    words.iter().filter(|word| !word.is_empty()).try_for_each(|word| write!(f, " {word}"))
}
