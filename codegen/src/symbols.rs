//! What code refers to, and how it reaches each symbol.

use asterix_ir::{Linkage, Module, SymbolId, SymbolKind, Visibility};
use rustc_hash::FxHashSet;

use crate::abi::Stub;

/// The target of a 32-bit relative field in code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    Call(Routine),
    Address(SymbolId),
    /// The entry of the global offset table that holds the symbol's address.
    TableEntry(SymbolId),
    ThreadLocal(SymbolId),
}

/// Something that can be called by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    Symbol(SymbolId),
    /// A function of libc, libm or libgcc.
    Library(&'static str),
    Stub(Stub),
    /// Sets `errno` to this code and keeps every register, so that a loop pays nothing until it is called.
    SetErrno(i32),
}

/// An object of this size is kept out of the 2 GiB that relative addresses span.
const FAR_OBJECT_BYTES: u64 = 64 << 20;
/// So is whatever comes after this much data.
const NEAR_TOTAL_BYTES: u64 = 256 << 20;

pub struct Placement<'m> {
    module: &'m Module,
    shared: bool,
    far: FxHashSet<SymbolId>,
}

impl<'m> Placement<'m> {
    pub fn new(module: &'m Module, shared: bool) -> Self {
        let mut far = FxHashSet::default();
        let mut near_bytes = 0;
        for (&id, data) in &module.data {
            if data.size >= FAR_OBJECT_BYTES || near_bytes + data.size > NEAR_TOTAL_BYTES {
                far.insert(id);
            } else {
                near_bytes += data.size;
            }
        }
        Placement { module, shared, far }
    }

    pub fn is_far(&self, id: SymbolId) -> bool {
        self.far.contains(&id)
    }

    /// How code gets the address of a symbol.
    pub fn address_of(&self, id: SymbolId) -> Reference {
        let symbol = &self.module.symbols[id];
        let is_ours = match symbol.linkage {
            Linkage::Internal => true,
            Linkage::External => !self.shared || symbol.visibility == Visibility::Hidden,
            Linkage::Weak | Linkage::Common | Linkage::InlineOnly => false,
        };
        if symbol.kind == SymbolKind::ThreadLocal {
            Reference::ThreadLocal(id)
        } else if is_ours && self.module.is_defined(id) && !self.is_far(symbol.alias_of.unwrap_or(id)) {
            Reference::Address(id)
        } else {
            Reference::TableEntry(id)
        }
    }
}
