//! Joining translation units into one module, with the rules of a C linker.

mod internalize;
mod resolve;
#[cfg(test)]
mod tests;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

use self::resolve::Placement;
use crate::{Data, Def, FileId, Function, Linkage, LoopId, Module, Name, Span, SymbolId, Values};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("`{name}` is defined twice: in {first} and in {second}")]
    Duplicate { name: Name, first: String, second: String },
    #[error("`{name}` is thread-local in only one of {first} and {second}")]
    ThreadLocal { name: Name, first: String, second: String },
}

/// Undefined symbols stay undefined: libraries may supply them.
pub fn link(units: Vec<Module>) -> Result<Module, LinkError> {
    let (symbols, placements) = resolve::resolve(&units)?;
    let strict_float = units.iter().flat_map(|unit| unit.functions.values()).any(|func| func.strict_float);
    let mut linked = Module { symbols, ..Module::default() };
    let mut file_ids = FxHashMap::default();
    for (unit, placement) in units.into_iter().zip(placements) {
        let files = (unit.files.values())
            .map(|path| *file_ids.entry(path.clone()).or_insert_with(|| linked.files.push(path.clone())))
            .collect();
        Renumbering { placement, files, first_loop: linked.loops.len() }.merge(unit, &mut linked);
    }
    linked.functions.values_mut().for_each(|func| func.strict_float = strict_float);
    Ok(linked)
}

/// What one unit's ids become.
struct Renumbering {
    placement: Placement,
    files: PrimaryMap<FileId, FileId>,
    first_loop: usize,
}

impl Renumbering {
    fn merge(&self, unit: Module, linked: &mut Module) {
        let Placement { references, definitions } = &self.placement;
        for (_, mut source) in unit.loops {
            self.span(&mut source.span);
            linked.loops.push(source);
        }
        for (old, mut func) in unit.functions {
            if let Some(&new) = definitions.get(&old) {
                self.function(&mut func);
                linked.functions.insert(new, func);
            }
        }
        for (old, mut data) in unit.data {
            let Some(&new) = definitions.get(&old) else { continue };
            data.relocations.iter_mut().for_each(|entry| entry.symbol = references[entry.symbol]);
            if linked.symbols[new].linkage == Linkage::Common
                && let Some(&Data { size, align, .. }) = linked.data.get(&new)
            {
                (data.size, data.align) = (data.size.max(size), data.align.max(align));
            }
            linked.data.insert(new, data);
        }
        let hook = |(priority, symbol)| (priority, references[symbol]);
        linked.constructors.extend(unit.constructors.into_iter().map(hook));
        linked.destructors.extend(unit.destructors.into_iter().map(hook));
    }

    fn function(&self, func: &mut Function) {
        self.span(&mut func.span);
        replace_symbols(func, |symbol| self.placement.references[symbol]);
        for inst in func.insts_in(func.body) {
            self.span(&mut func[inst].span);
            if let Some(tag) = func[inst].op.loop_tag_mut() {
                tag.source = tag.source.map(|source| LoopId::new(self.first_loop + source.index()));
                tag.inlined_at.iter_mut().for_each(|span| self.span(span));
            }
        }
    }

    fn span(&self, span: &mut Span) {
        if span.is_known() {
            span.file = self.files[span.file];
        }
    }
}

fn replace_symbols(func: &mut Function, replacement: impl Fn(SymbolId) -> SymbolId) {
    let replace = |func: &mut Function, values: Values| -> Values {
        let replace_one = |value| match func.def(value) {
            Def::Symbol(symbol) => func.symbol(replacement(symbol)),
            _ => value,
        };
        values.into_iter().map(replace_one).collect()
    };
    for inst in func.insts_in(func.body) {
        func[inst].args = replace(func, func[inst].args.clone());
    }
    for region in func.regions_in(func.body) {
        func[region].exit.args = replace(func, func[region].exit.args.clone());
    }
}
