//! Numbers the sets of objects that loops on ranks touch. Code whose addresses are unknown names memory by these.
//!
//! A block has the bit of each set that its object is in. So it shares one with any access that may reach it.

use asterix_analysis::memory::ObjectSet;

use super::select::Loops;

#[derive(Default)]
pub(super) struct Classes {
    sets: Vec<ObjectSet>,
    /// Those that ranks may write, and into which they may write pointers.
    written: u64,
    pub with_pointers: u64,
}

fn bit(position: usize) -> u64 {
    1 << (position % u64::BITS as usize)
}

impl Classes {
    pub fn of(loops: &Loops) -> Classes {
        let mut classes = Classes::default();
        for used in loops.values().flatten().flat_map(|(_, shared)| &shared.uses) {
            let position = classes.sets.iter().position(|set| *set == used.objects).unwrap_or_else(|| {
                classes.sets.push(used.objects.clone());
                classes.sets.len() - 1
            });
            classes.written |= if used.writes { bit(position) } else { 0 };
            classes.with_pointers |= if used.writes_pointers { bit(position) } else { 0 };
        }
        classes
    }

    pub fn meeting(&self, objects: &ObjectSet) -> u64 {
        let met = self.sets.iter().enumerate().filter(|(_, set)| set.intersects(objects));
        met.fold(0, |mask, (position, _)| mask | bit(position))
    }

    /// Those that serial code has to claim. Reading what ranks only read takes nothing.
    pub fn needed(&self, objects: &ObjectSet, writes: bool) -> u64 {
        self.meeting(objects) & if writes { u64::MAX } else { self.written }
    }
}
