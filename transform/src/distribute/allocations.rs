//! The memory whose beginning, size and end the compiler can report to the runtime.

use asterix_analysis::memory::{Memory, ObjectSet};
use asterix_ir::{Function, InstId, Linkage, Module, Op, SymbolId, SymbolKind, Type, Value};
use rustc_hash::FxHashMap;

use super::activity::{Activity, is_open};
use super::classes::Classes;
use crate::scalar::library_symbols;

/// For each allocator: its first argument that is a factor of the size, and whether it replaces the block before that.
const ALLOCATORS: [(&str, usize, bool); 6] = [
    ("malloc", 0, false),
    ("calloc", 0, false),
    ("aligned_alloc", 1, false),
    ("memalign", 1, false),
    ("realloc", 1, true),
    ("reallocarray", 1, true),
];

pub(super) struct Allocations {
    allocators: FxHashMap<SymbolId, (usize, bool)>,
    free: Option<SymbolId>,
    statics: Vec<(SymbolId, ObjectSet)>,
    /// Of all that can be reported.
    pub objects: ObjectSet,
}

#[derive(Clone, Copy)]
pub(super) struct Static {
    pub symbol: SymbolId,
    pub classes: u64,
    pub is_blank: bool,
}

pub(super) enum Size {
    Constant(u64),
    Product(Vec<Value>),
}

/// An instruction that gives new memory.
pub(super) struct Site {
    pub size: Size,
    pub objects: ObjectSet,
    pub is_on_stack: bool,
    pub has_contents: bool,
}

impl Allocations {
    pub fn of(module: &Module, memory: &Memory) -> Allocations {
        let allocator = |(id, name)| {
            ALLOCATORS.iter().find(|known| known.0 == name).map(|known| (id, (known.1, known.2)))
        };
        let is_ours = |id: &SymbolId| {
            let symbol = &module.symbols[*id];
            symbol.kind == SymbolKind::Data && matches!(symbol.linkage, Linkage::Internal | Linkage::External)
        };
        let mut allocations = Allocations {
            allocators: library_symbols(module).filter_map(allocator).collect(),
            free: library_symbols(module).find(|&(_, name)| name == "free").map(|(id, _)| id),
            statics: module
                .data
                .keys()
                .copied()
                .filter(is_ours)
                .map(|id| (id, memory.view(id).objects_of_symbol(id)))
                .collect(),
            objects: ObjectSet::default(),
        };
        let sites = module.functions.iter().flat_map(|(&id, func)| {
            let allocations = &allocations;
            func.insts_in(func.body)
                .into_iter()
                .filter_map(move |inst| allocations.site(memory, id, func, inst))
        });
        let mut objects = ObjectSet::default();
        sites
            .map(|site| site.objects)
            .chain(allocations.statics.iter().map(|it| it.1.clone()))
            .for_each(|own| objects.union_with(&own));
        allocations.objects = objects;
        allocations
    }

    pub fn site(&self, memory: &Memory, owner: SymbolId, func: &Function, inst: InstId) -> Option<Site> {
        let args = &func[inst].args;
        let (size, has_contents) = match func[inst].op {
            Op::Local { size, .. } => (Size::Constant(size), false),
            Op::DynamicLocal { .. } => (Size::Product(args.to_vec()), false),
            _ => {
                let &(first, replaces) = self.allocators.get(&func.callee(inst)?)?;
                let factors = args.get(first + 1..).filter(|factors| !factors.is_empty())?;
                let fits = factors.iter().all(|&it| func.ty(it) == Type::I64)
                    && func.types(&func[inst].results) == [Type::PTR];
                (fits.then(|| Size::Product(factors.to_vec()))?, replaces)
            }
        };
        let (objects, is_on_stack) =
            (memory.view(owner).objects(func, func.result(inst)), func.callee(inst).is_none());
        // Foreign code could free it.
        (is_on_stack || !objects.is_exposed()).then_some(Site { size, objects, is_on_stack, has_contents })
    }

    /// The block that a call gives back to the allocator, and whether its contents live on.
    pub fn freed(&self, func: &Function, call: InstId) -> Option<(Value, bool)> {
        let callee = func.callee(call)?;
        let replaces = self.allocators.get(&callee).is_some_and(|&(_, replaces)| replaces);
        (replaces || Some(callee) == self.free).then_some((*func[call].args.get(1)?, replaces))
    }

    /// Those that loops on ranks may touch.
    pub fn statics(&self, module: &Module, classes: &Classes, activity: &Activity) -> Vec<Static> {
        // Then none of the program runs before `main`, and every write is announced.
        let is_watched = module.constructors.is_empty()
            && !module.symbols.keys().any(|id| module.is_defined(id) && is_open(module, id))
            && module.find("main").is_some_and(|main| activity.is_active(main));
        let report = |(symbol, objects): &(SymbolId, ObjectSet)| {
            let data = &module.data[symbol];
            let is_zero = data.relocations.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
            Static {
                symbol: *symbol,
                classes: classes.meeting(objects),
                is_blank: is_watched && is_zero && !objects.is_exposed(),
            }
        };
        self.statics.iter().map(report).filter(|found| found.classes != 0).collect()
    }
}
