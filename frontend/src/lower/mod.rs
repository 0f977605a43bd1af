//! The typed tree to ASIF. Only what other units can name, and what that refers to, is lowered.

mod arithmetic;
mod atomics;
mod call;
mod complex;
mod expr;
mod function;
mod graph;
mod layout;
mod place;
mod shape;
mod stmt;
mod switch;

use std::collections::VecDeque;

use asterix_ir::{
    Data, FileId, Inlining, Linkage, Module, Name, Purity, Relocation, Span, Symbol, SymbolId, SymbolKind,
    Visibility,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Options;
use crate::error::{Fault, invalid};
use crate::source::{At, Source};
use crate::tree::{Definition, Global, GlobalId, Image, Naming, Unit};

const FENV_FUNCTIONS: &[&str] = &[
    "feclearexcept",
    "fedisableexcept",
    "feenableexcept",
    "fegetenv",
    "fegetexcept",
    "fegetexceptflag",
    "fegetmode",
    "fegetround",
    "feholdexcept",
    "feraiseexcept",
    "fesetenv",
    "fesetexcept",
    "fesetexceptflag",
    "fesetmode",
    "fesetround",
    "fetestexcept",
    "fetestexceptflag",
    "feupdateenv",
];

pub fn lower(unit: &Unit, source: &Source, options: &Options) -> Result<Module, Vec<Fault>> {
    let is_defined =
        |global: &Global| !matches!(global.definition, Definition::None) && global.naming != Naming::Numbered;
    let linked_names =
        unit.globals.values().filter(|global| global.naming == Naming::External).map(|global| &*global.name);
    let mut names = FxHashSet::default();
    let mut lowering = Lowering {
        unit,
        source,
        options,
        module: Module::default(),
        files: FxHashMap::default(),
        definitions: unit
            .globals
            .iter()
            .filter(|(_, global)| is_defined(global))
            .map(|(id, global)| (&*global.name, id))
            .collect(),
        symbols: FxHashMap::default(),
        by_name: FxHashMap::default(),
        shared_names: linked_names.filter(|&name| !names.insert(name)).collect(),
        pending: VecDeque::new(),
        faults: Vec::new(),
    };
    lowering.file(FileId::from_u32(0));
    for (id, _) in unit.globals.iter().filter(|(_, global)| is_root(global)) {
        lowering.declare(id);
    }
    while let Some((global, symbol)) = lowering.pending.pop_front() {
        lowering.define(&unit.globals[global], symbol);
    }
    let Lowering { mut module, by_name, faults, .. } = lowering;
    if FENV_FUNCTIONS.iter().any(|&name| by_name.contains_key(name)) {
        module.functions.values_mut().for_each(|function| function.strict_float = true);
    }
    if faults.is_empty() { Ok(module) } else { Err(faults) }
}

/// An unused static function is lowered too, so that its loops get their verdicts; not so an inline one.
fn is_root(global: &Global) -> bool {
    let is_kept = global.traits.used || global.traits.constructor.or(global.traits.destructor).is_some();
    let is_external = global.naming == Naming::External;
    match global.definition {
        Definition::None => false,
        Definition::Function(_) | Definition::Refused if is_external => !global.inline_only,
        Definition::Function(_) => is_kept || !global.inline && global.refusal.is_none(),
        _ => is_external || is_kept,
    }
}

struct Lowering<'a> {
    unit: &'a Unit,
    source: &'a Source<'a>,
    options: &'a Options,
    module: Module,
    /// The module lists only the files that hold lowered code.
    files: FxHashMap<FileId, FileId>,
    definitions: FxHashMap<&'a str, GlobalId>,
    symbols: FxHashMap<GlobalId, SymbolId>,
    /// Asm labels and builtins can give several globals one symbol.
    by_name: FxHashMap<Name, SymbolId>,
    shared_names: FxHashSet<&'a str>,
    pending: VecDeque<(GlobalId, SymbolId)>,
    faults: Vec<Fault>,
}

impl Lowering<'_> {
    /// The symbol by which code refers to a global.
    fn symbol(&mut self, id: GlobalId) -> SymbolId {
        let symbol = self.declare(id);
        let declared = &self.module.symbols[symbol];
        declared.alias_of.filter(|_| declared.linkage != Linkage::Weak).unwrap_or(symbol)
    }

    fn declare(&mut self, id: GlobalId) -> SymbolId {
        if let Some(&symbol) = self.symbols.get(&id) {
            return symbol;
        }
        let global = &self.unit.globals[id];
        let name: Name = match (global.naming, self.definitions.get(&*global.name)) {
            (Naming::Numbered, _) => format!("{}.{}", global.name, self.module.symbols.len()).into(),
            (_, Some(&definition)) if definition != id => return self.declare(definition),
            _ => global.name.clone(),
        };
        let symbol = self
            .by_name
            .get(&name)
            .copied()
            .unwrap_or_else(|| self.module.symbols.push(self.describe(global, &name)));
        self.by_name.insert(name, symbol);
        self.symbols.insert(id, symbol);
        self.pending.push_back((id, symbol));
        if let Definition::Alias(target) = &global.definition {
            self.module.symbols[symbol].alias_of =
                self.alias_target(global, target).map(|target| self.declare(target));
        }
        symbol
    }

    fn alias_target(&mut self, alias: &Global, name: &Name) -> Option<GlobalId> {
        let mut next = name;
        for _ in 0..self.definitions.len() {
            let Some(&target) = self.definitions.get(&**next) else { break };
            match &self.unit.globals[target].definition {
                Definition::Alias(further) => next = further,
                _ => return Some(target),
            }
        }
        self.faults.extend(
            invalid::<()>(alias.at, format!("the alias's target, `{name}`, is not defined in this file"))
                .err(),
        );
        None
    }

    fn describe(&self, global: &Global, name: &str) -> Symbol {
        let traits = &global.traits;
        let kind = match global.thread_local {
            _ if global.ty.is_function() => SymbolKind::Function,
            true => SymbolKind::ThreadLocal,
            false => SymbolKind::Data,
        };
        let linkage = match global.definition {
            _ if global.naming != Naming::External => Linkage::Internal,
            Definition::Function(_) if global.inline_only && !self.defers_to_library(global) => {
                Linkage::InlineOnly
            }
            _ if traits.weak => Linkage::Weak,
            Definition::Tentative
                if traits.common.unwrap_or(self.options.common) && kind == SymbolKind::Data =>
            {
                Linkage::Common
            }
            _ => Linkage::External,
        };
        let is_hidden = traits.hidden.unwrap_or(self.options.hidden && is_root(global));
        Symbol {
            visibility: if is_hidden { Visibility::Hidden } else { Visibility::Default },
            purity: if kind == SymbolKind::Function { traits.purity } else { Purity::Unknown },
            used: traits.used,
            section: traits.section.clone(),
            ..Symbol::new(name, kind, linkage)
        }
    }

    fn define(&mut self, global: &Global, symbol: SymbolId) {
        match (&global.definition, &global.refusal) {
            _ if self.defers_to_library(global) => {}
            (_, Some(refusal)) => self.faults.push(refusal.clone()),
            (Definition::None | Definition::Alias(_) | Definition::Refused, _) => {}
            (Definition::Tentative, _) => {
                self.define_data(
                    global,
                    symbol,
                    &Image { size: global.ty.size().unwrap_or(0), ..Image::default() },
                );
            }
            (Definition::Data(image), _) => self.define_data(global, symbol, image),
            (Definition::Function(function), _) => {
                let lowered = function::lower_function(self, global, function);
                self.module.functions.insert(symbol, lowered);
                self.module.constructors.extend(global.traits.constructor.map(|priority| (priority, symbol)));
                self.module.destructors.extend(global.traits.destructor.map(|priority| (priority, symbol)));
            }
        }
    }

    /// Whether an inline-only body is left out, so that calls go to the real definition in another unit: if it
    /// cannot be compiled, or may call that definition by a second name, as the C library's checking wrappers do.
    fn defers_to_library(&self, global: &Global) -> bool {
        // Processor intrinsics have no other definition, and take no variable arguments.
        let has_other_definition = global.traits.inlining != Inlining::Always
            || global.ty.prototype().is_some_and(|prototype| prototype.variadic);
        match global.definition {
            Definition::Function(_) => global.inline_only && self.shared_names.contains(&*global.name),
            Definition::Refused => global.inline_only && has_other_definition,
            _ => false,
        }
    }

    fn define_data(&mut self, global: &Global, symbol: SymbolId, image: &Image) {
        let relocate = |&(offset, target, addend)| Relocation { offset, symbol: self.symbol(target), addend };
        let relocations = image.addresses.iter().map(relocate).collect();
        let align = layout::object_align(&global.ty, global.traits.aligned.unwrap_or(1));
        let align = if global.traits.section.is_some() {
            global.traits.aligned.unwrap_or(global.ty.align())
        } else {
            align
        };
        let data = Data {
            size: image.size,
            align,
            read_only: image.read_only,
            bytes: image.bytes.clone(),
            relocations,
        };
        self.module.data.insert(symbol, data);
    }

    fn file(&mut self, file: FileId) -> FileId {
        *self.files.entry(file).or_insert_with(|| self.module.files.push(self.source.file_name(file).clone()))
    }

    fn span(&mut self, at: At) -> Span {
        let span = self.source.span(at);
        Span { file: self.file(span.file), ..span }
    }

    /// A function of gcc's support libraries.
    fn helper(&mut self, name: &str, purity: Purity) -> SymbolId {
        *self.by_name.entry(name.into()).or_insert_with(|| {
            self.module
                .symbols
                .push(Symbol { purity, ..Symbol::new(name, SymbolKind::Function, Linkage::External) })
        })
    }
}
