//! The memory that a piece of code touches.

use asterix_analysis::memory::{Address, Effects, MemoryView, ObjectSet};
use asterix_ir::{Function, InstId, Op, Order, Type, Value};

/// With more accesses than this, only their objects are compared, which keeps the passes linear.
const MAX_COMPARED: usize = 512;

/// A load or store that is neither volatile nor atomic.
#[derive(Clone)]
pub(super) struct Access {
    pub inst: InstId,
    pub pointer: Value,
    pub address: Address,
    pub ty: Type,
    pub objects: ObjectSet,
    pub is_store: bool,
}

impl Access {
    pub fn of(func: &Function, view: &MemoryView, inst: InstId) -> Option<Access> {
        let (value, is_store) = match func[inst].op {
            Op::Load(Order::Plain) => (func.result(inst), false),
            Op::Store(Order::Plain) => (func[inst].args[1], true),
            _ => return None,
        };
        let pointer = func[inst].args[0];
        let (address, objects) = (Address::of(func, pointer), view.objects(func, pointer));
        Some(Access { inst, pointer, address, ty: func.ty(value), objects, is_store })
    }

    pub fn is_same_location(&self, other: &Access) -> bool {
        self.ty == other.ty && self.address == other.address
    }

    /// Holds across iterations too, provided that one of the two addresses is the same in all of them.
    pub fn may_overlap(&self, func: &Function, view: &MemoryView, other: &Access) -> bool {
        let extent = |access: &Access| (access.pointer, Some(access.ty.size()));
        self.objects.intersects(&other.objects) && view.may_overlap(func, extent(self), extent(other))
    }
}

/// All that the regions of one instruction read and write.
#[derive(Default)]
pub(super) struct Traffic {
    pub loads: Vec<Access>,
    pub stores: Vec<Access>,
    /// Of everything but those loads and stores.
    pub rest: Effects,
    stored: ObjectSet,
}

impl Traffic {
    pub fn inside(func: &Function, view: &MemoryView, holder: InstId) -> Traffic {
        let mut traffic = Traffic::default();
        for &region in &func[holder].regions {
            func.walk(region, &mut |inst| match Access::of(func, view, inst) {
                Some(store) if store.is_store => {
                    traffic.stored.union_with(&store.objects);
                    traffic.stores.push(store);
                }
                Some(load) => traffic.loads.push(load),
                None if func[inst].op.is_pure() => {}
                None => traffic.rest.union_with(&view.effects(func, inst)),
            });
        }
        traffic
    }

    pub fn is_small(&self) -> bool {
        self.loads.len() + self.stores.len() <= MAX_COMPARED
    }

    pub fn may_write(&self, objects: &ObjectSet) -> bool {
        self.rest.may_write(objects) || self.stored.intersects(objects)
    }

    /// Whether what an access at an unchanging address finds may change.
    pub fn may_change(&self, func: &Function, view: &MemoryView, access: &Access) -> bool {
        let is_hit = || self.stores.iter().any(|store| store.may_overlap(func, view, access));
        self.rest.may_write(&access.objects)
            || (self.stored.intersects(&access.objects) && (self.stores.len() > MAX_COMPARED || is_hit()))
    }
}
