//! What can be read just before a loop, and whether the loop changes it.

use asterix_ir::{Cmp, Def, InstId, Linkage, Module, Op, SymbolId, Type, Value};

use super::formula::{Flag, Formula};
use crate::loops::{Scope, base_of};
use crate::memory::{Effects, Memory, MemoryView};

pub(super) struct Root<'a> {
    pub module: &'a Module,
    pub whole: &'a Memory,
    pub memory: MemoryView<'a>,
    pub scope: Scope<'a>,
    /// The loads that have turned out not to be invariant.
    pub changing: Vec<(SymbolId, InstId)>,
}

/// An instruction that writes.
pub(super) struct Write {
    pub effects: Effects,
    /// The address of a store in the loop's own function.
    pub pointer: Option<Value>,
    /// That of any store, if it is invariant.
    pub address: Option<Formula>,
    pub size: u64,
}

impl Root<'_> {
    /// When a load cannot fault, even if the program would not make it.
    pub fn is_readable(&self, address: &Formula, ty: Type) -> Option<Formula> {
        let (func, (base, offset)) = (self.scope.func, address.displaced());
        let end = u64::try_from(offset).ok()?.checked_add(ty.size())?;
        match *base {
            Formula::Symbol(id) => {
                let is_inside = self.module.data.get(&id).is_none_or(|data| end <= data.size);
                (is_inside && self.module.symbols[id].linkage != Linkage::Weak).then_some(Formula::YES)
            }
            Formula::Value(pointer) if self.memory.is_always_readable(func, pointer, end) => {
                Some(Formula::YES)
            }
            Formula::Value(pointer) => {
                let fits = self.memory.is_readable_near(func, (pointer, 0), offset..i64::try_from(end).ok()?);
                let args = vec![base.clone(), Formula::Const(Type::PTR, 0)];
                (fits && self.memory.is_live_at(func, pointer, self.scope.root))
                    .then(|| Formula::pure(Op::Compare(Cmp::Ne), args, Type::BOOL))
            }
            _ => None,
        }
    }

    pub fn may_change(&self, write: &Write, flag: &Flag) -> bool {
        let (func, (base, offset)) = (self.scope.func, flag.address.displaced());
        if !write.effects.may_write(&flag.objects) {
            return false;
        }
        let (start, size) = (i128::from(offset), i128::from(flag.ty.size()));
        if let Some((written, at)) = write.address.as_ref().map(Formula::displaced)
            && written == base
        {
            return i128::from(at) < start + size && start < i128::from(at) + i128::from(write.size);
        }
        let Some(pointer) = write.pointer else { return true };
        if let Some(own) = flag.pointer {
            return self.memory.may_overlap(func, (own, Some(flag.ty.size())), (pointer, Some(write.size)));
        }
        // The flag's own address is a value of a callee, so all from its base up to it stands for it.
        let from = match *base {
            Formula::Value(from) => from,
            Formula::Symbol(id) if func.def(base_of(func, pointer)) == Def::Symbol(id) => {
                base_of(func, pointer)
            }
            _ => return true,
        };
        offset < 0
            || self.memory.may_overlap(func, (from, Some((start + size) as u64)), (pointer, Some(write.size)))
    }
}
