//! Which addresses can be read early, because of what the program has accessed already.

use asterix_analysis::memory::{Address, MemoryView, ObjectSet};
use asterix_ir::{Function, InstId, Op, Type, Value};

use super::preheader::{Condition, Guard};
use super::traffic::Access;

/// Further accesses prove nothing.
const MAX_WITNESSES: usize = 1024;

/// The accesses that dominate some point of a function.
pub(super) struct Readable {
    witnesses: Vec<Witness>,
}

struct Witness {
    pointer: Value,
    address: Address,
    size: u64,
    objects: ObjectSet,
    /// What the access depends on. It holds wherever the program uses the same base.
    guard: Guard,
    is_freed: bool,
}

impl Readable {
    /// At the start of a function, a pointer parameter is null or points into a live object.
    pub fn at_entry(func: &Function, view: &MemoryView) -> Readable {
        let pointers = func[func.body].params.iter().filter(|&&param| func.ty(param) == Type::PTR);
        let witnesses = pointers.map(|&pointer| Witness {
            pointer,
            address: Address::of(func, pointer),
            size: 0,
            objects: view.objects(func, pointer),
            guard: vec![Condition::NotNull(pointer)],
            is_freed: false,
        });
        Readable { witnesses: witnesses.collect() }
    }

    /// A point to [return](Self::rewind) to at the end of a region.
    pub fn mark(&self) -> usize {
        self.witnesses.len()
    }

    pub fn rewind(&mut self, mark: usize) {
        self.witnesses.truncate(mark);
    }

    pub fn record(&mut self, access: &Access, guard: &[Condition]) {
        if self.witnesses.len() < MAX_WITNESSES {
            self.witnesses.push(Witness {
                pointer: access.pointer,
                address: access.address.clone(),
                size: access.ty.size(),
                objects: access.objects.clone(),
                guard: guard.to_vec(),
                is_freed: false,
            });
        }
    }

    /// Forgets what this instruction may free. A barrier of any kind may hide a `free`.
    pub fn pass(&mut self, func: &Function, view: &MemoryView, inst: InstId) {
        if !matches!(func[inst].op, Op::Call(_)) {
            return;
        }
        let effects = view.effects(func, inst);
        if effects.barrier.is_some() {
            for witness in &mut self.witnesses {
                witness.is_freed |= effects.writes.intersects(&witness.objects);
            }
        }
    }

    /// The weakest known guard under which the access cannot fault.
    pub fn guard_for(&self, func: &Function, view: &MemoryView, access: &Access) -> Option<Guard> {
        if view.is_always_readable(func, access.pointer, access.ty.size()) {
            return Some(Guard::new());
        }
        let proofs = self.witnesses.iter().filter(|witness| witness.vouches_for(func, view, access));
        proofs.min_by_key(|witness| witness.guard.len()).map(|witness| witness.guard.clone())
    }
}

impl Witness {
    fn vouches_for(&self, func: &Function, view: &MemoryView, access: &Access) -> bool {
        let (own, other) = (&self.address, &access.address);
        if self.is_freed || own.base != other.base || own.terms != other.terms {
            return false;
        }
        let distance = i32::try_from(other.offset.wrapping_sub(own.offset)).map(i64::from);
        distance.is_ok_and(|start| {
            let end = start + access.ty.size() as i64;
            // An object has no holes between its base and a field.
            let is_between =
                (start >= 0 || (own.terms.is_empty() && other.offset >= 0)) && end <= self.size as i64;
            is_between || view.is_readable_near(func, (self.pointer, self.size), start..end)
        })
    }
}
