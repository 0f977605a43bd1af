//! The predicates under which the current instruction runs.

use crate::classes::NodeRef;

/// Whether code runs. Code that never does is still counted, since predication executes both arms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Never,
    Maybe,
    Surely,
}

#[derive(Clone, Copy, Debug)]
pub struct Guard {
    /// Grows with time. The two arms of a conditional differ in the lowest bit.
    pub id: u32,
    pub reach: Reach,
    pub condition: Option<NodeRef>,
}

#[derive(Default)]
pub struct Guards {
    pub stack: Vec<Guard>,
    /// Guards below this height surround the current loop as a whole, and predicate nothing in it.
    pub floor: usize,
    clock: u32,
}

impl Guards {
    /// An even id, which leaves the next one for the other arm.
    pub fn fresh(&mut self) -> u32 {
        self.clock += 2;
        self.clock - 2
    }

    pub fn clock(&self) -> u32 {
        self.clock
    }

    pub fn holds(&self, id: u32) -> bool {
        self.stack.binary_search_by_key(&id, |guard| guard.id).is_ok()
    }

    /// The innermost guard of this reach that is no older than `since`.
    pub fn newest(&self, reach: Reach, since: u32) -> Option<u32> {
        let mut recent = self.stack.iter().rev().take_while(|guard| guard.id >= since);
        recent.find(|guard| guard.reach == reach).map(|guard| guard.id)
    }

    pub fn is_dead(&self) -> bool {
        self.newest(Reach::Never, 0).is_some()
    }

    /// The guards that predicate an assignment to a variable of this age, innermost first.
    pub fn predicates(&self, since: u32) -> impl Iterator<Item = &Guard> {
        self.stack[self.floor..].iter().rev().take_while(move |guard| guard.id >= since)
    }
}
