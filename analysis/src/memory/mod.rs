//! What pointers point to, and what instructions and calls do to memory.
//!
//! Memory is divided into objects: symbols, locals and allocation sites. Types prove nothing: a value of
//! any type may carry a pointer, whole or in pieces. An object has *escaped* once code outside the module
//! may know its address.
//!
//! `constraints` and `calls` say how pointers flow, `solver` follows them, `summary` sums up each
//! function's effects, and [`MemoryView`] answers questions.

mod address;
mod calls;
mod constraints;
mod effects;
mod format;
mod instances;
mod library;
mod live;
mod objects;
mod runtime;
mod solver;
mod stride;
mod summary;
#[cfg(test)]
mod tests;
mod view;

use asterix_ir::{Module, SymbolId, Value};
use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

pub use address::Address;
pub use effects::{Barrier, BarrierKind, Effects};
pub use objects::ObjectSet;
pub use view::MemoryView;

use library::Library;
use objects::{Object, ObjectInfo, Pointees};

/// The facts of a whole module. They stay true under rewrites that keep the meaning of each value and
/// function; about anything newer they assume the worst.
pub struct Memory {
    objects: PrimaryMap<Object, ObjectInfo>,
    symbols: PrimaryMap<SymbolId, Pointees>,
    pointers: FxHashMap<SymbolId, FxHashMap<Value, Pointees>>,
    /// The size of each data symbol whose definition is final.
    sizes: FxHashMap<SymbolId, u64>,
    library: Library,
    summaries: FxHashMap<SymbolId, Effects>,
    /// Of recursive functions: the number of their group, and their effects on the frames in it too.
    recursions: FxHashMap<SymbolId, (usize, Effects)>,
    /// The functions that may not return.
    exiting: FxHashSet<SymbolId>,
    /// What foreign code, its callbacks and other threads may touch.
    outside: ObjectSet,
    /// What may be read after a call that does not return.
    read_on_exit: ObjectSet,
}

impl Memory {
    pub fn analyse(module: &Module) -> Memory {
        let mut memory = constraints::solve(module);
        summary::summarize(&mut memory, module);
        memory
    }

    /// What may be read or written after a call that does not return, or after `main`.
    pub fn read_on_exit(&self) -> &ObjectSet {
        &self.read_on_exit
    }

    pub fn view(&self, function: SymbolId) -> MemoryView<'_> {
        MemoryView { memory: self, function, pointers: self.pointers.get(&function) }
    }
}
