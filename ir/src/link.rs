//! Joins modules into one, resolving symbols as a C linker does.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::{FileId, Linkage, LoopId, Module, Name, Purity, Span, Symbol, SymbolId, SymbolKind, Visibility};

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("`{name}` is defined twice{places}")]
    DefinedTwice { name: Name, places: String },
    #[error("`{0}` is thread-local in one file and not in another")]
    ThreadLocalMismatch(Name),
}

/// Variables and functions through which the C library reaches a program that defines them.
const KNOWN_TO_LIBC: [&str; 22] = [
    "main",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "memalign",
    "posix_memalign",
    "aligned_alloc",
    "environ",
    "optarg",
    "optind",
    "opterr",
    "optopt",
    "timezone",
    "daylight",
    "tzname",
    "signgam",
    "argp_program_version",
    "argp_program_bug_address",
    "argp_program_version_hook",
    "error_print_progname",
    "obstack_alloc_failed_handler",
];

pub fn link(modules: Vec<Module>) -> Result<Module, LinkError> {
    let mut linker = Linker::default();
    for (number, module) in modules.into_iter().enumerate() {
        linker.add(number, module)?;
    }
    let mut program = linker.program;
    if program.functions.values().any(|func| func.strict_float) {
        program.functions.values_mut().for_each(|func| func.strict_float = true);
    }
    Ok(program)
}

impl Module {
    /// Declares that no other object refers to this module's definitions, but as the C library does.
    pub fn internalize(&mut self) {
        let aliased: Vec<SymbolId> = self.symbols.values().filter_map(|symbol| symbol.alias_of).collect();
        for id in self.symbols.keys() {
            let symbol = &self.symbols[id];
            let reachable = symbol.used || symbol.section.is_some() || KNOWN_TO_LIBC.contains(&&*symbol.name);
            let has_second_name = symbol.alias_of.is_some() || aliased.contains(&id);
            if self.is_defined(id) && symbol.linkage != Linkage::InlineOnly && !reachable && !has_second_name
            {
                self.symbols[id].linkage = Linkage::Internal;
            }
        }
    }
}

#[derive(Default)]
struct Linker {
    program: Module,
    names: FxHashMap<Name, SymbolId>,
    files: FxHashMap<Name, FileId>,
}

/// Of two symbols with one name, the higher claim wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    WeakReference,
    Reference,
    Inline,
    Weak,
    Common,
    Definition,
}

fn claim(module: &Module, id: SymbolId) -> Claim {
    match (module.symbols[id].linkage, module.is_defined(id)) {
        (Linkage::Weak, false) => Claim::WeakReference,
        (_, false) => Claim::Reference,
        (Linkage::InlineOnly, true) => Claim::Inline,
        (Linkage::Weak, true) => Claim::Weak,
        (Linkage::Common, true) => Claim::Common,
        (Linkage::External | Linkage::Internal, true) => Claim::Definition,
    }
}

impl Linker {
    fn add(&mut self, number: usize, mut module: Module) -> Result<(), LinkError> {
        let files: Vec<FileId> = module.files.values().map(|path| self.file(path)).collect();
        let place =
            |span: Span| Span { file: files.get(span.file.index()).copied().unwrap_or(span.file), ..span };
        let first_loop = self.program.loops.len();
        for source in module.loops.values() {
            self.program.loops.push(crate::SourceLoop { span: place(source.span), ..source.clone() });
        }
        let resolved = module
            .symbols
            .keys()
            .map(|id| self.resolve(number, &module, id))
            .collect::<Result<Vec<_>, _>>()?;
        let symbol = |id: SymbolId| resolved[id.index()].0;
        for old in module.symbols.keys().filter(|id| resolved[id.index()].1) {
            let new = symbol(old);
            self.program.symbols[new].alias_of = module.symbols[old].alias_of.map(symbol);
            self.program.functions.remove(&new);
            self.program.data.remove(&new);
            if let Some(mut func) = module.functions.remove(&old) {
                func.renumber(symbol, place, |id| LoopId::new(first_loop + id.index()));
                self.program.functions.insert(new, func);
            }
            if let Some(mut data) = module.data.remove(&old) {
                data.relocations
                    .iter_mut()
                    .for_each(|relocation| relocation.symbol = symbol(relocation.symbol));
                self.program.data.insert(new, data);
            }
        }
        self.program
            .constructors
            .extend(module.constructors.iter().map(|&(priority, id)| (priority, symbol(id))));
        self.program
            .destructors
            .extend(module.destructors.iter().map(|&(priority, id)| (priority, symbol(id))));
        Ok(())
    }

    fn file(&mut self, path: &Name) -> FileId {
        *self.files.entry(path.clone()).or_insert_with(|| self.program.files.push(path.clone()))
    }

    /// The program's symbol for one of a module's, and whether the module's definition is the one to keep.
    fn resolve(
        &mut self,
        number: usize,
        module: &Module,
        id: SymbolId,
    ) -> Result<(SymbolId, bool), LinkError> {
        let mut new = module.symbols[id].clone();
        match self.names.get(&new.name).copied() {
            Some(_) if new.linkage == Linkage::Internal => new.name = self.unused_name(&new.name, number),
            Some(old) if self.program.symbols[old].linkage == Linkage::Internal => {
                let name = self.unused_name(&new.name, number);
                self.program.symbols[old].name = name.clone();
                self.names.insert(name, old);
            }
            Some(old) => return Ok((old, self.merge(old, module, id)?)),
            None => {}
        }
        let id = self.program.symbols.push(new.clone());
        self.names.insert(new.name, id);
        Ok((id, true))
    }

    fn unused_name(&self, name: &str, number: usize) -> Name {
        let candidates = (0..).map(|attempt| Name::from(format!("{name}.m{number}_{attempt}")));
        candidates.into_iter().find(|candidate| !self.names.contains_key(candidate)).unwrap_or_default()
    }

    fn merge(&mut self, old: SymbolId, module: &Module, id: SymbolId) -> Result<bool, LinkError> {
        let (held, new) = (self.program.symbols[old].clone(), &module.symbols[id]);
        if (held.kind == SymbolKind::ThreadLocal) != (new.kind == SymbolKind::ThreadLocal) {
            return Err(LinkError::ThreadLocalMismatch(held.name));
        }
        let size = |module: &Module, id| module.data.get(&id).map(|data| data.size);
        let wins = match (claim(&self.program, old), claim(module, id)) {
            (Claim::Definition, Claim::Definition) => {
                let locate =
                    |module: &Module, id| module.functions.get(&id).map(|func| module.locate(func.span));
                let places = locate(&self.program, old).zip(locate(module, id));
                let places =
                    places.map_or(String::new(), |(first, second)| format!(", at {first} and {second}"));
                return Err(LinkError::DefinedTwice { name: held.name, places });
            }
            (Claim::Common, Claim::Common) => size(module, id) > size(&self.program, old),
            (held, new) => new > held,
        };
        let hidden = [held.visibility, new.visibility].contains(&Visibility::Hidden);
        self.program.symbols[old] = Symbol {
            visibility: if hidden { Visibility::Hidden } else { Visibility::Default },
            purity: if held.purity == Purity::Unknown { new.purity } else { held.purity },
            used: held.used || new.used,
            ..if wins { new.clone() } else { held }
        };
        Ok(wins)
    }
}
