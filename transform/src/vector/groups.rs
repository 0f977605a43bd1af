//! Finds accesses that together cover whole records, such as the real and imaginary parts of `z[i]`.
//!
//! The loads of a group all happen at its first member, and the stores at its last. A member may move past an
//! access that it cannot overlap. That includes the other slots of any group of the same layout: two such groups
//! cover their ranges without gaps, so they either coincide, or are disjoint, or make neighbouring iterations
//! conflict, which the planner has ruled out.

use std::collections::{BTreeMap, BTreeSet};

use asterix_ir::{Function, InstId, Op, Type};

use super::address::{Address, Terms};
use super::shape::{Shape, Shapes};

const MAX_SLOTS: i64 = 4;

/// The loads, or the stores, of consecutive fields, in the order of their addresses.
pub type Group = Vec<InstId>;

struct Access {
    inst: InstId,
    stores: bool,
    ty: Type,
    address: Address,
    /// How many values of its type lie between one lane's access and the next lane's, if few.
    slots: Option<usize>,
}

/// The groups among instructions that hold no regions and that all lanes run.
pub fn find(func: &Function, shapes: &Shapes, insts: &[InstId]) -> Vec<Group> {
    let accesses: Vec<Access> = insts.iter().filter_map(|&inst| Access::of(func, shapes, inst)).collect();
    let groups = candidates(&accesses);
    let mut slot_of = vec![None; accesses.len()];
    for (slot, &member) in groups.iter().flat_map(|group| group.iter().enumerate()) {
        slot_of[member] = Some(slot);
    }
    let commute = |a: usize, b: usize| {
        let (first, second) = (&accesses[a], &accesses[b]);
        let same_layout = first.ty.size() == second.ty.size() && first.slots == second.slots;
        let other_slot = matches!((slot_of[a], slot_of[b]), (Some(a), Some(b)) if a != b);
        !(first.stores || second.stores) || (same_layout && other_slot) || first.is_apart_from(second)
    };
    // Where each access happens, given the groups accepted so far.
    let mut place: Vec<usize> = (0..accesses.len()).collect();
    let mut accepted = Vec::new();
    for group in groups.into_iter().chain(scattered_pairs(shapes, func, &accesses)) {
        let (first, last) =
            group.iter().fold((usize::MAX, 0), |(low, high), &at| (low.min(at), high.max(at)));
        let to = if accesses[first].stores { last } else { first };
        let keeps_order = |member: usize, other: usize| (member < other) == (to < place[other]);
        let mut others = (0..accesses.len()).filter(|other| !group.contains(other));
        if others
            .all(|other| group.iter().all(|&member| keeps_order(member, other) || commute(member, other)))
        {
            group.iter().for_each(|&member| place[member] = to);
            accepted.push(group.iter().map(|&member| accesses[member].inst).collect());
        }
    }
    accepted
}

/// Full sets of neighbouring accesses, as positions in `accesses`.
fn candidates(accesses: &[Access]) -> Vec<Vec<usize>> {
    let mut families: BTreeMap<(&Terms, bool, Type, usize), BTreeMap<i64, usize>> = BTreeMap::new();
    for (position, access) in accesses.iter().enumerate() {
        if let Some(slots) = access.slots {
            let family =
                families.entry((&access.address.terms, access.stores, access.ty, slots)).or_default();
            family.entry(access.address.offset).or_insert(position);
        }
    }
    let mut groups = Vec::new();
    for ((_, _, ty, slots), mut members) in families {
        while let Some((start, first)) = members.pop_first() {
            let rest = (1..slots).map(|slot| start.wrapping_add(slot as i64 * ty.size() as i64));
            if rest.clone().all(|offset| members.contains_key(&offset)) {
                groups.push([first].into_iter().chain(rest.filter_map(|at| members.remove(&at))).collect());
            }
        }
    }
    groups
}

/// Loads of two neighbouring 32-bit fields, of records that lie anywhere.
fn scattered_pairs(shapes: &Shapes, func: &Function, accesses: &[Access]) -> Vec<Vec<usize>> {
    // A load that straddles a recent store would wait for it to reach the cache.
    let stored: BTreeSet<&Terms> =
        accesses.iter().filter(|access| access.stores).map(|access| &access.address.terms).collect();
    let mut loads = BTreeMap::new();
    for (position, Access { inst, ty, address, .. }) in accesses.iter().enumerate() {
        let is_scattered = match shapes.get(func[*inst].args[0]) {
            Shape::Uniform => false,
            Shape::Linear { stride: Some(stride), .. } => !(-4..=4 * MAX_SLOTS).contains(&stride),
            _ => true,
        };
        if is_scattered && ty.size() == 4 && !stored.contains(&address.terms) {
            loads.entry((&address.terms, *ty, address.offset)).or_insert(position);
        }
    }
    let mut pairs = Vec::new();
    while let Some(((terms, ty, offset), first)) = loads.pop_first() {
        pairs.extend(loads.remove(&(terms, ty, offset.wrapping_add(4))).map(|second| vec![first, second]));
    }
    pairs
}

impl Access {
    fn of(func: &Function, shapes: &Shapes, id: InstId) -> Option<Access> {
        let inst = &func[id];
        let (stores, ty) = match inst.op {
            Op::Load(_) => (false, func.ty(inst.results[0])),
            Op::Store(_) => (true, func.ty(inst.args[1])),
            _ => return None,
        };
        let size = ty.size() as i64;
        let slots = match shapes.get(inst.args[0]) {
            Shape::Linear { stride: Some(stride), .. } if ty != Type::PTR => {
                (2..=MAX_SLOTS).find(|slots| slots * size == stride).map(|slots| slots as usize)
            }
            _ => None,
        };
        Some(Access { inst: id, stores, ty, address: Address::of(func, inst.args[0]), slots })
    }

    fn is_apart_from(&self, other: &Access) -> bool {
        let distance = other.address.offset.wrapping_sub(self.address.offset);
        self.address.terms == other.address.terms
            && (distance >= self.ty.size() as i64 || distance <= -(other.ty.size() as i64))
    }
}
