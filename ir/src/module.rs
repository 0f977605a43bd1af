//! A translation unit, or several linked into one program.

use std::collections::BTreeMap;

use cranelift_entity::PrimaryMap;

use crate::{FileId, Function, LoopId, Name, Span, SymbolId};

/// A symbol is defined here if `functions` or `data` has it, or if it is an alias.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub symbols: PrimaryMap<SymbolId, Symbol>,
    pub functions: BTreeMap<SymbolId, Function>,
    pub data: BTreeMap<SymbolId, Data>,
    /// Paths as the user or the preprocessor gave them.
    pub files: PrimaryMap<FileId, Name>,
    /// Every loop of the source, whatever has become of it.
    pub loops: PrimaryMap<LoopId, SourceLoop>,
    /// Functions that run before `main`, with their priorities; lower ones run first.
    pub constructors: Vec<(u16, SymbolId)>,
    /// Functions that run at exit; lower priorities run last.
    pub destructors: Vec<(u16, SymbolId)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// The linker's name, unique in the module. What follows a `.` only tells internal symbols apart.
    pub name: Name,
    pub kind: SymbolKind,
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// What a function's `const` or `pure` attribute promises.
    pub purity: Purity,
    /// Kept, and reachable from outside, though nothing refers to it.
    pub used: bool,
    pub section: Option<Name>,
    /// The definition for which this is a second name. Code refers to that one, unless the alias is weak.
    pub alias_of: Option<SymbolId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Data,
    ThreadLocal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Only this module can name it.
    Internal,
    External,
    /// Another definition may replace this one; undefined, its address may be null.
    Weak,
    /// A tentative definition under `-fcommon`.
    Common,
    /// A C99 `inline` definition: it may be inlined, but is never emitted, since the real one is elsewhere.
    InlineOnly,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purity {
    #[default]
    Unknown,
    /// Reads memory, and changes nothing.
    Pure,
    /// Depends on its arguments alone.
    Const,
}

/// An object with static or thread storage.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Data {
    pub size: u64,
    pub align: u32,
    pub read_only: bool,
    /// The first bytes; the rest are zero.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// The eight bytes at `offset` start as the address of `symbol` plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub symbol: SymbolId,
    pub addend: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLoop {
    pub span: Span,
    /// The function in which it is written.
    pub function: Name,
    /// Made by a `goto`, or entered by one, so that it is part of a `Graph` and has no instruction of its own.
    pub irregular: bool,
}

impl Symbol {
    pub fn new(name: &str, kind: SymbolKind, linkage: Linkage) -> Symbol {
        Symbol {
            name: name.into(),
            kind,
            linkage,
            visibility: Visibility::Default,
            purity: Purity::Unknown,
            used: false,
            section: None,
            alias_of: None,
        }
    }

    /// The name as the user wrote it.
    pub fn source_name(&self) -> &str {
        self.name.split_once('.').map_or(&self.name, |(name, _)| name)
    }
}

impl Module {
    /// For each loop, how many before it are written at the same place, by a macro or in a header.
    pub fn twins_of_loops(&self) -> impl Iterator<Item = (LoopId, u32)> {
        let mut seen = std::collections::BTreeMap::<_, u32>::new();
        self.loops.iter().map(move |(id, SourceLoop { span, .. })| {
            let file = self.files.get(span.file).and_then(|path| path.rsplit('/').next());
            let count = seen.entry((file, span.line, span.column)).or_default();
            (id, std::mem::replace(count, *count + 1))
        })
    }

    /// Searches all symbols: keep the answer rather than ask in a loop.
    pub fn find(&self, name: &str) -> Option<SymbolId> {
        self.symbols.iter().find(|(_, symbol)| &*symbol.name == name).map(|(id, _)| id)
    }

    /// The external function of this name, declared if need be. An internal namesake is renamed.
    pub fn import(&mut self, name: &str) -> SymbolId {
        match self.find(name) {
            Some(id) if self.symbols[id].linkage != Linkage::Internal => return id,
            Some(id) => self.symbols[id].name = format!("{name}.local{}", id.as_u32()).into(),
            None => {}
        }
        self.symbols.push(Symbol::new(name, SymbolKind::Function, Linkage::External))
    }

    pub fn is_defined(&self, symbol: SymbolId) -> bool {
        self.functions.contains_key(&symbol)
            || self.data.contains_key(&symbol)
            || self.symbols[symbol].alias_of.is_some()
    }

    /// The body that a call of this symbol is sure to run: not one that the linker may replace.
    pub fn final_body(&self, symbol: SymbolId) -> Option<&Function> {
        self.functions.get(&symbol).filter(|_| self.symbols[symbol].linkage != Linkage::Weak)
    }

    /// `file:line`, for messages.
    pub fn locate(&self, span: Span) -> String {
        match self.files.get(span.file) {
            Some(file) if span.is_known() => format!("{file}:{}", span.line),
            _ => "an unknown line".to_owned(),
        }
    }
}
