//! Telling apart the instances that one abstract object has at run time.

use asterix_ir::{Function, Value};

use super::objects::{Object, Origin};
use super::stride::Stride;
use super::{MemoryView, ObjectSet};

impl MemoryView<'_> {
    /// The objects of those locals of which the function can reach no instance but the current one:
    /// their addresses are neither kept in memory nor handed back to it by a recursive call.
    pub fn confined(&self, func: &Function, locals: &[Value]) -> ObjectSet {
        let params = &func[func.body].params;
        let received = |object: Object| {
            params
                .iter()
                .filter_map(|&param| self.pointees(func, param))
                .any(|(known, _)| known.set.lists(object))
        };
        let places = locals
            .iter()
            .filter_map(|&local| self.pointees(func, local))
            .flat_map(|(known, _)| known.places.iter());
        let confined = places.map(|place| place.object).filter(|&object| {
            let info = self.memory.objects[object];
            object != Object::WORLD && !info.escaped && !info.stored && !received(object)
        });
        ObjectSet::of(confined, &self.memory.objects)
    }

    /// Whether a value of any type may be, or be part of, the address of one of these objects.
    pub fn may_hold(&self, func: &Function, value: Value, objects: &ObjectSet) -> bool {
        self.pointees(func, value).is_some_and(|(known, _)| known.set.intersects(objects))
    }

    /// Whether the pointer may be the address of one of the module's functions.
    pub fn may_be_function(&self, func: &Function, pointer: Value) -> bool {
        let is_code = |object: Object| matches!(self.memory.objects[object].origin, Origin::Function(_));
        self.pointees(func, pointer)
            .is_some_and(|(known, _)| known.places.iter().any(|place| is_code(place.object)))
    }

    /// The most bytes that an object may have, if the pointer leads to the start of one whose size is constant.
    pub fn most_bytes(&self, func: &Function, pointer: Value) -> Option<i64> {
        let (known, _) = self.pointees(func, pointer).filter(|_| self.points_to_start(func, pointer))?;
        known
            .places
            .iter()
            .try_fold(0, |most, place| Some(self.memory.objects[place.object].size.only()?.max(most)))
    }

    /// Whether the pointer always points to the first byte of an object, so that two such pointers that
    /// differ lead to different objects.
    pub fn points_to_start(&self, func: &Function, pointer: Value) -> bool {
        self.pointees(func, pointer).is_some_and(|(known, shift)| {
            let at_start =
                known.places.iter().all(|place| place.object != Object::WORLD && place.at == Stride::ZERO);
            shift == Stride::ZERO && at_start && !known.places.is_empty()
        })
    }
}

impl ObjectSet {
    /// The set less what `other` lists.
    pub fn without(mut self, other: &ObjectSet) -> ObjectSet {
        if !other.is_empty() {
            self.retain(|object| !other.lists(object));
        }
        self
    }
}
