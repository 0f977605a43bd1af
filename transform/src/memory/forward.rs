//! Reuses values that are known to be in memory.

use std::rc::Rc;

use asterix_analysis::memory::MemoryView;
use asterix_ir::{Cast, Function, InstId, Op, RegionId, Substitution, Target, Type, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

use super::traffic::{Access, Traffic};

/// Beyond these, the oldest entries are forgotten.
const MAX_KNOWN: usize = 128;
const MAX_UNREAD: usize = 32;

/// Removes loads whose value is at hand, and stores that change nothing or that nothing reads.
///
/// ```text
/// before: m->rows = 1; m->rows = n; for (...) { a[i] = 0; use(m->rows) }
/// after:               m->rows = n; for (...) { a[i] = 0; use(n) }
/// ```
///
/// Legal when nothing on any path between the two accesses may write the location. Equal pure operations
/// are merged on the way, so that a chain such as `m->v[i * m->cols]` collapses in one pass.
pub fn forward(func: &mut Function, view: &MemoryView) {
    if func.returns_twice {
        return;
    }
    let body = func.body;
    let mut pass = Forwarder {
        func,
        view,
        replaced: Substitution::default(),
        computed: FxHashMap::default(),
        out_of_scope: FxHashSet::default(),
        arrivals: FxHashMap::default(),
    };
    pass.region(body, None, Known::new());
}

/// Locations and the values that they hold, oldest first.
type Known = Vec<Rc<(Access, Value)>>;

struct Forwarder<'a> {
    func: &'a mut Function,
    view: &'a MemoryView<'a>,
    replaced: Substitution,
    computed: FxHashMap<(Op, Values, Type), Value>,
    out_of_scope: FxHashSet<Value>,
    /// What all paths so far know on reaching the end of an instruction.
    arrivals: FxHashMap<InstId, Known>,
}

impl Forwarder<'_> {
    fn region(&mut self, region: RegionId, holder: Option<InstId>, mut known: Known) {
        let mut insts = std::mem::take(&mut self.func[region].insts);
        let mut unread = Vec::new();
        let mut dead = FxHashSet::default();
        for inst in &mut insts {
            self.replaced.resolve_all(&mut self.func[*inst].args);
            let is_needed = match Access::of(self.func, self.view, *inst) {
                Some(store) if store.is_store => self.store(store, &mut known, &mut unread, &mut dead),
                Some(load) => self.load(load, &mut known, &mut unread).inspect(|&new| *inst = new).is_some(),
                None if self.func.is_pure(*inst) => self.compute(*inst),
                None => {
                    self.other(*inst, &mut known, &mut unread);
                    true
                }
            };
            if !is_needed {
                dead.insert(*inst);
            }
        }
        insts.retain(|inst| !dead.contains(inst));
        self.out_of_scope.extend(&self.func[region].params);
        self.out_of_scope.extend(insts.iter().flat_map(|&inst| &self.func[inst].results));
        self.func[region].insts = insts;
        self.replaced.resolve_all(&mut self.func[region].exit.args);
        match (self.func[region].exit.target, holder) {
            (Target::Break(target), _) | (Target::Yield, Some(target)) => self.arrive(target, known),
            _ => {}
        }
    }

    fn arrive(&mut self, target: InstId, known: Known) {
        let Some(common) = self.arrivals.get_mut(&target) else {
            self.arrivals.insert(target, known);
            return;
        };
        let present: FxHashSet<_> = known.iter().map(|entry| (&entry.0.address, entry.1)).collect();
        common.retain(|entry| present.contains(&(&entry.0.address, entry.1)));
    }

    /// Gives whether the instruction is the first of its kind.
    fn compute(&mut self, inst: InstId) -> bool {
        let result = self.func.result(inst);
        let key = (self.func[inst].op.clone(), self.func[inst].args.clone(), self.func.ty(result));
        let earlier = self.computed.entry(key).or_insert(result);
        if self.out_of_scope.contains(earlier) {
            *earlier = result;
        }
        self.replaced.insert(result, *earlier);
        *earlier == result
    }

    /// Gives the instruction that takes the load's place, if one is needed.
    fn load(&mut self, load: Access, known: &mut Known, unread: &mut Vec<Access>) -> Option<InstId> {
        let (inst, result) = (load.inst, self.func.result(load.inst));
        let mut here = known.iter().filter(|entry| entry.0.address == load.address);
        if let Some(entry) = here.clone().find(|entry| entry.0.ty == load.ty) {
            self.replaced.insert(result, entry.1);
            return None;
        }
        let replacement = if let Some(entry) = here.find(|entry| has_same_bits(entry.0.ty, load.ty)) {
            let cast = self.func.add_inst(Op::Cast(Cast::Bits), &[entry.1], &[], self.func[inst].span);
            self.func.move_results(inst, cast);
            cast
        } else {
            unread.retain(|store| !store.may_overlap(self.func, self.view, &load));
            inst
        };
        push_capped(known, Rc::new((load, result)), MAX_KNOWN);
        Some(replacement)
    }

    /// Gives whether the store may change anything.
    fn store(
        &mut self,
        store: Access,
        known: &mut Known,
        unread: &mut Vec<Access>,
        dead: &mut FxHashSet<InstId>,
    ) -> bool {
        let value = self.func[store.inst].args[1];
        if known.iter().any(|entry| entry.1 == value && entry.0.address == store.address) {
            return false;
        }
        let is_covered = |old: &mut Access| old.address == store.address && old.ty.size() <= store.ty.size();
        dead.extend(unread.extract_if(.., is_covered).map(|old| old.inst));
        known.retain(|entry| !entry.0.may_overlap(self.func, self.view, &store));
        push_capped(unread, store.clone(), MAX_UNREAD);
        push_capped(known, Rc::new((store, value)), MAX_KNOWN);
        true
    }

    fn other(&mut self, inst: InstId, known: &mut Known, unread: &mut Vec<Access>) {
        let regions = self.func[inst].regions.clone();
        if regions.is_empty() {
            let effects = self.view.effects(self.func, inst);
            known.retain(|entry| !effects.may_write(&entry.0.objects));
            unread.retain(|store| effects.barrier.is_none() && !effects.reads.intersects(&store.objects));
            return;
        }
        unread.clear();
        let repeats = !matches!(self.func[inst].op, Op::If | Op::Switch(_) | Op::Block);
        if repeats && !known.is_empty() {
            let traffic = Traffic::inside(self.func, self.view, inst);
            known.retain(|entry| !traffic.may_change(self.func, self.view, &entry.0));
        }
        for region in regions {
            self.region(region, Some(inst), known.clone());
        }
        let arrived = self.arrivals.remove(&inst);
        if !repeats {
            *known = arrived.unwrap_or_default();
            known.retain(|entry| {
                !self.out_of_scope.contains(&entry.1) && !self.out_of_scope.contains(&entry.0.address.base)
            });
        }
    }
}

fn has_same_bits(a: Type, b: Type) -> bool {
    a.size() == b.size() && !a.is_vector() && !b.is_vector() && (a.is_int() || b.is_int())
}

fn push_capped<T>(list: &mut Vec<T>, item: T, cap: usize) {
    if list.len() == cap {
        list.remove(0);
    }
    list.push(item);
}
