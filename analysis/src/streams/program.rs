//! What pipelines need to know of a whole module.

use std::collections::BTreeSet;

use asterix_ir::{Def, Function, InstId, Module, Op, Order, SymbolId, Value};

use crate::loops::base_of;
use crate::memory::Memory;

const STANDARD_FILES: [&str; 3] = ["stdin", "stdout", "stderr"];
/// The known functions that read `errno`.
pub(super) const ERRNO_READERS: [&str; 4] = ["__errno_location", "perror", "vprintf", "vfprintf"];

pub struct Program {
    pub reads_errno: bool,
    /// It calls no unknown code and never looks into a `FILE`. So it has given the library no buffer or callback, has
    /// no other threads, and sees of reading and printing only what passes through the arguments.
    pub(super) is_closed: bool,
    /// The functions whose address it takes.
    pub(super) taken: Vec<SymbolId>,
    /// It has something of its own with the name of a standard file.
    pub(super) shadows_files: bool,
    /// The standard files that it does nothing with but load.
    steady_files: Vec<(SymbolId, &'static str)>,
}

impl Program {
    pub fn of(module: &Module, memory: &Memory) -> Program {
        let files =
            Vec::from_iter(STANDARD_FILES.iter().filter_map(|&name| Some((module.find(name)?, name))));
        let opener = module.find("fopen");
        let relocations = module.data.values().flat_map(|data| &data.relocations);
        let mut taken: BTreeSet<SymbolId> = relocations.map(|relocation| relocation.symbol).collect();
        let (mut is_open, mut enters_files) = (module.find("main").is_none(), false);
        for (&id, func) in &module.functions {
            let symbol =
                |value: &Value| if let Def::Symbol(symbol) = func.def(*value) { Some(symbol) } else { None };
            let is_file = |value: Value| {
                let source = func.producer(value).and_then(|inst| symbol(inst.args.first()?));
                source
                    .is_some_and(|source| Some(source) == opener || files.iter().any(|file| file.0 == source))
            };
            for region in func.regions_in(func.body) {
                taken.extend(func[region].exit.args.iter().filter_map(symbol));
                for &inst in &func[region].insts {
                    let (op, args) = (&func[inst].op, &func[inst].args);
                    taken.extend(
                        args.iter()
                            .skip(usize::from(matches!(op, Op::Call(_) | Op::Load(_))))
                            .filter_map(symbol),
                    );
                    is_open = is_open
                        || matches!(op, Op::Call(_)) && memory.view(id).may_read_errno_unseen(func, inst);
                    enters_files |=
                        matches!(op, Op::Load(_) | Op::Store(_)) && is_file(base_of(func, args[0]));
                }
            }
        }
        Program {
            reads_errno: is_open || ERRNO_READERS.iter().any(|name| module.find(name).is_some()),
            is_closed: !is_open && !enters_files,
            shadows_files: files.iter().any(|file| module.is_defined(file.0)),
            steady_files: files.into_iter().filter(|file| !taken.contains(&file.0)).collect(),
            taken: taken.into_iter().filter(|id| module.functions.contains_key(id)).collect(),
        }
    }

    /// The name of the standard file that this instruction loads.
    pub(super) fn loaded_file(&self, func: &Function, inst: InstId) -> Option<&'static str> {
        let address = func[inst].args.first().filter(|_| func[inst].op == Op::Load(Order::Plain))?;
        let file = self.steady_files.iter().find(|file| func.def(*address) == Def::Symbol(file.0))?;
        (!self.shadows_files).then_some(file.1)
    }
}
