//! The verifier. In time linear in the size of the module, it checks:
//!
//! - Symbols: names are unique; a definition fits its symbol's kind; an internal symbol is defined; aliases
//!   end at a definition; bytes and relocations lie within their object; every id names something.
//! - Ownership: each instruction and region is held once, and each value is defined once, where its
//!   [`Def`](crate::Def) says.
//! - Scope: every use sees its definition.
//! - Types: each operation's operands, results and attributes are as [`Op`](crate::Op) says; vectors have a
//!   legal shape; `Bool` stays out of memory, vectors and signatures; calls match their own signature.
//! - Regions: each operation has the right number, with the right parameters; cases are sorted and disjoint.
//! - Exits: a break or goto leads to an enclosing instruction that takes it; values match their target.
//! - Prunes: both regions agree on the partial results, and nothing leaves either but its yield.

mod code;
#[cfg(test)]
mod tests;
mod types;

use rustc_hash::FxHashSet;

use crate::{Data, Linkage, Module, Span, SymbolId, SymbolKind};

/// Longer chains of aliases are taken for cycles.
const MAX_ALIAS_CHAIN: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct VerifyError {
    /// The symbol, and the source line if one is known.
    pub place: String,
    pub cause: String,
}

/// What is wrong, without the place.
type Checked = Result<(), String>;

fn require(holds: bool, cause: &str) -> Checked {
    if holds { Ok(()) } else { Err(cause.to_owned()) }
}

/// Reports the first broken rule.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    check_tables(module).map_err(|cause| VerifyError { place: "in the module".to_owned(), cause })?;
    let mut names = FxHashSet::default();
    for (id, symbol) in &module.symbols {
        let error = |span: Span, cause| {
            let line = if span.is_known() { format!(" at {}", module.locate(span)) } else { String::new() };
            VerifyError { place: format!("in @{}{line}", symbol.name), cause }
        };
        require(names.insert(&symbol.name), "two symbols have this name")
            .and_then(|()| check_symbol(module, id))
            .map_err(|cause| error(Span::NONE, cause))?;
        if let Some(func) = module.functions.get(&id) {
            code::check(module, func).map_err(|(span, cause)| error(span, cause))?;
        }
    }
    Ok(())
}

fn check_tables(module: &Module) -> Checked {
    let mut defined = module.functions.keys().chain(module.data.keys());
    require(defined.all(|&id| module.symbols.is_valid(id)), "a definition has no symbol")?;
    let is_function = |id| module.symbols.get(id).is_some_and(|symbol| symbol.kind == SymbolKind::Function);
    let mut hooks = module.constructors.iter().chain(&module.destructors);
    require(hooks.all(|&(_, id)| is_function(id)), "a constructor or destructor is not a function")?;
    module.loops.values().try_for_each(|source| check_span(module, source.span))
}

fn check_span(module: &Module, span: Span) -> Checked {
    require(!span.is_known() || module.files.is_valid(span.file), "a position is in an undeclared file")
}

fn check_symbol(module: &Module, id: SymbolId) -> Checked {
    let symbol = &module.symbols[id];
    let (has_body, data) = (module.functions.contains_key(&id), module.data.get(&id));
    let fits_kind = if symbol.kind == SymbolKind::Function { data.is_none() } else { !has_body };
    require(fits_kind, "the definition is not of the symbol's kind")?;
    require(symbol.linkage != Linkage::Internal || module.is_defined(id), "internal, but never defined")?;
    if symbol.alias_of.is_some() {
        require(!has_body && data.is_none(), "an alias has a definition of its own")?;
        let chain = std::iter::successors(Some(id), |&id| module.symbols.get(id)?.alias_of);
        let end = chain.take(MAX_ALIAS_CHAIN).last().unwrap_or(id);
        let defined = module.functions.contains_key(&end) || module.data.contains_key(&end);
        require(defined, "an alias does not lead to a definition")?;
    }
    data.map_or(Ok(()), |data| check_data(module, data))
}

fn check_data(module: &Module, data: &Data) -> Checked {
    require(data.align.is_power_of_two(), "the alignment is not a power of two")?;
    require(data.bytes.len() as u64 <= data.size, "there are more bytes than the size allows")?;
    data.relocations.iter().try_for_each(|relocation| {
        require(module.symbols.is_valid(relocation.symbol), "a relocation has no symbol")?;
        let inside = relocation.offset.checked_add(8).is_some_and(|end| end <= data.size);
        require(inside, "a relocation lies outside the object")
    })
}
