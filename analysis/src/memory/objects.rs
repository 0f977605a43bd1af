//! Abstract objects, and sets of them.

use std::sync::Arc;

use asterix_ir::SymbolId;
use cranelift_entity::{PrimaryMap, entity_impl};

use super::stride::Stride;

/// A set that would list more objects than this becomes "anything", which keeps unions cheap.
const MAX_LISTED: usize = 1024;

/// All the memory of one symbol, local or allocation site, however many instances it has at run time.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Object(u32);
entity_impl!(Object, "object");

impl Object {
    /// Stands for foreign memory and for every escaped object.
    pub const WORLD: Object = Object(0);
    pub const ERRNO: Object = Object(1);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Function(SymbolId),
    /// In the frame of this function.
    Frame(SymbolId),
    ReadOnly,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ObjectInfo {
    pub origin: Origin,
    /// The sizes that it may have.
    pub size: Stride,
    pub escaped: bool,
    /// Its address is kept somewhere in memory.
    pub stored: bool,
}

/// Where in an object a pointer may point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub object: Object,
    pub at: Stride,
}

impl Place {
    pub const WORLD: Place = Place { object: Object::WORLD, at: Stride::ANY };

    pub fn start(object: Object) -> Place {
        Place { object, at: Stride::ZERO }
    }
}

/// All that one pointer may point to.
#[derive(Clone, Debug, Default)]
pub(super) struct Pointees {
    /// One for each object, in order.
    pub places: Arc<[Place]>,
    pub set: ObjectSet,
}

impl Pointees {
    pub fn new(places: &[Place], objects: &PrimaryMap<Object, ObjectInfo>) -> Pointees {
        let set = ObjectSet::of(places.iter().map(|place| place.object), objects);
        Pointees { places: places.into(), set }
    }
}

/// The objects that an address may lie in, or that an instruction may touch. The default is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ObjectSet {
    /// Sorted, without [`Object::WORLD`].
    listed: Arc<[Object]>,
    reach: Reach,
    /// Whether foreign code can change some member.
    exposed: bool,
}

/// What a set holds besides the objects that it lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Reach {
    #[default]
    Nothing,
    Escaped,
    Anything,
}

impl ObjectSet {
    pub fn anything() -> ObjectSet {
        ObjectSet { listed: Arc::default(), reach: Reach::Anything, exposed: true }
    }

    pub(super) fn of(
        members: impl IntoIterator<Item = Object>,
        objects: &PrimaryMap<Object, ObjectInfo>,
    ) -> ObjectSet {
        let mut listed: Vec<Object> = members.into_iter().collect();
        let exposed = listed.iter().any(|&id| objects[id].escaped && objects[id].origin != Origin::ReadOnly);
        let reach = if listed.contains(&Object::WORLD) { Reach::Escaped } else { Reach::Nothing };
        listed.retain(|&id| id != Object::WORLD);
        if reach == Reach::Escaped && objects[Object::ERRNO].escaped {
            listed.push(Object::ERRNO);
        }
        ObjectSet::new(listed, reach, exposed)
    }

    fn new(mut listed: Vec<Object>, reach: Reach, exposed: bool) -> ObjectSet {
        listed.sort();
        listed.dedup();
        if reach == Reach::Anything || listed.len() > MAX_LISTED {
            return ObjectSet::anything();
        }
        ObjectSet { listed: listed.into(), reach, exposed }
    }

    pub fn is_empty(&self) -> bool {
        self.listed.is_empty() && self.reach == Reach::Nothing
    }

    /// Whether foreign code can change some member.
    pub fn is_exposed(&self) -> bool {
        self.exposed
    }

    /// Whether a write to one set may be seen through the other.
    pub fn intersects(&self, other: &ObjectSet) -> bool {
        let (short, long) =
            if self.listed.len() < other.listed.len() { (self, other) } else { (other, self) };
        self.reaches(other) || other.reaches(self) || short.listed.iter().any(|&id| long.lists(id))
    }

    pub fn union_with(&mut self, other: &ObjectSet) {
        if self.is_empty() {
            *self = other.clone();
        } else if !self.covers(other) {
            let listed = [&self.listed[..], &other.listed[..]].concat();
            *self = ObjectSet::new(listed, self.reach.max(other.reach), self.exposed || other.exposed);
        }
    }

    /// Whether an instruction that [sets `errno`](super::Effects::sets_errno) may change a member.
    pub fn includes_errno(&self) -> bool {
        self.reach == Reach::Anything || self.lists(Object::ERRNO)
    }

    pub(super) fn lists(&self, object: Object) -> bool {
        self.listed.binary_search(&object).is_ok()
    }

    pub(super) fn retain(&mut self, keep: impl Fn(Object) -> bool) {
        let listed: Vec<Object> = self.listed.iter().copied().filter(|&id| keep(id)).collect();
        self.exposed &= self.reach != Reach::Nothing || !listed.is_empty();
        self.listed = listed.into();
    }

    /// Whether the sets meet in something that this one does not list.
    pub(super) fn reaches(&self, other: &ObjectSet) -> bool {
        match self.reach {
            Reach::Nothing => false,
            Reach::Escaped => other.exposed,
            Reach::Anything => !other.is_empty(),
        }
    }

    fn covers(&self, other: &ObjectSet) -> bool {
        let lists_all =
            || Arc::ptr_eq(&self.listed, &other.listed) || other.listed.iter().all(|&id| self.lists(id));
        self.reach == Reach::Anything || (self.reach >= other.reach && lists_all())
    }
}
