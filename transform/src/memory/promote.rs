//! Keeps a location that a loop writes in a carried value.

use asterix_analysis::memory::MemoryView;
use asterix_ir::{
    Builder, Cast, Cmp, Function, InstId, Op, Order, RegionId, Substitution, Target, Type, Value, Values,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::nest::{Around, LoopPass, visit_loops};
use super::preheader::{Guard, Path, Preheader, Visitor};
use super::readable::Readable;
use super::traffic::{Access, Traffic};

/// More carried values than this would not stay in registers.
const MAX_PROMOTED: usize = 16;
/// How far ahead of a loop to look for a store to the location.
const MAX_LOOK_BACK: usize = 32;

/// Loads a location ahead of a loop, carries its value, and stores it on every way out.
///
/// ```text
/// before: for j in 0..i { x[i] -= l[j] * x[j] }
/// after:  t = if 0 < i { x[i] } else { 0 }
///         for j in 0..i { t -= l[j] * x[j] }
///         if 0 < i { x[i] = t }
/// ```
///
/// Legal when the address is invariant and nothing else in the loop may touch those bytes. The final store
/// is made only where the program has stored too, so it cannot fault or race. Outer loops go first, so
/// that a sum over a nest is carried through all of it.
pub fn promote_stores(func: &mut Function, view: &MemoryView) {
    let mut pass = Promote { view, has_promoted: false };
    visit_loops(func, view, &mut pass);
    if pass.has_promoted {
        super::forward(func, view);
    }
}

struct Promote<'a> {
    view: &'a MemoryView<'a>,
    has_promoted: bool,
}

/// When the carried value goes back to memory.
#[derive(Clone, Copy)]
enum WriteBack {
    Always,
    If(Value),
    /// If it differs from this initial value, which shows that the loop has stored.
    IfChanged(Value),
}

impl LoopPass for Promote<'_> {
    const OUTERMOST_FIRST: bool = true;

    fn visit(
        &mut self,
        func: &mut Function,
        id: InstId,
        earlier: &[InstId],
        readable: &mut Readable,
    ) -> Around {
        let view = self.view;
        let traffic = Traffic::inside(func, view, id);
        // A loop that is to become a vector loop must carry no more than its plan knows of.
        let is_opaque = |&inst: &InstId| {
            let op = &func[inst].op;
            matches!(op, Op::Graph | Op::Prune { .. } | Op::Tiles(_))
                || op.loop_tag().is_some_and(|tag| tag.lanes.is_some())
        };
        if is_opaque(&id) || !traffic.is_small() || func.insts_in(func[id].regions[0]).iter().any(is_opaque) {
            return Around::default();
        }
        let mut preheader = Preheader::new(func, view, readable, id);
        let locations = private_locations(&preheader, &traffic);
        if locations.is_empty() {
            return Around::default();
        }
        let mut paths = Paths::default();
        preheader.walk(&mut paths);
        // All guards are computed before the body changes.
        let plans: Vec<_> = locations
            .iter()
            .filter_map(|location| Some((location, prepare(&mut preheader, location, &paths, earlier)?)))
            .collect();
        let mut around = Around { before: preheader.insts, after: Vec::new() };
        for (location, (initial, write_back)) in plans {
            let mut carrier = Carrier::new(func, location, write_back);
            around.after.extend(carrier.carry_through(id, initial));
            self.has_promoted = true;
        }
        around
    }
}

/// All the accesses of one location in a loop.
struct Location {
    /// A store whose address is defined outside the loop.
    store: Access,
    accesses: Vec<InstId>,
}

fn private_locations(preheader: &Preheader, traffic: &Traffic) -> Vec<Location> {
    let (func, view) = (&*preheader.func, preheader.view);
    let mut locations: Vec<Location> = Vec::new();
    for store in traffic.stores.iter().filter(|store| preheader.is_invariant(store.pointer)) {
        let all = || traffic.stores.iter().chain(&traffic.loads);
        let is_private = locations.len() < MAX_PROMOTED
            && !locations.iter().any(|known| known.store.is_same_location(store))
            && !traffic.rest.may_write(&store.objects)
            && !traffic.rest.reads.intersects(&store.objects)
            && all().all(|other| other.is_same_location(store) || !other.may_overlap(func, view, store));
        if is_private {
            let accesses =
                all().filter(|other| other.is_same_location(store)).map(|other| other.inst).collect();
            locations.push(Location { store: store.clone(), accesses });
        }
    }
    locations
}

/// The path to each instruction that the walk has passed, or to the holder that it has not entered.
#[derive(Default)]
struct Paths {
    to: FxHashMap<InstId, Path>,
    visited: FxHashSet<InstId>,
}

impl Visitor for Paths {
    fn visit(&mut self, preheader: &mut Preheader, inst: InstId, path: &Path) -> bool {
        if self.visited.insert(inst) {
            self.to.insert(inst, path.clone());
            let nested =
                preheader.func[inst].regions.iter().flat_map(|&region| preheader.func.insts_in(region));
            self.to.extend(nested.map(|nested| (nested, path.past(None))));
        }
        false
    }
}

impl Paths {
    /// A guard that holds exactly if one of these instructions runs.
    fn exact_guard<'a>(&self, insts: impl Iterator<Item = &'a InstId>) -> Option<Guard> {
        let paths: Vec<&Path> = insts.map(|inst| &self.to[inst]).collect();
        let weakest = paths.iter().filter_map(|path| path.sure_guard()).min_by_key(Vec::len)?;
        paths.iter().all(|path| path.guard.starts_with(&weakest)).then_some(weakest)
    }
}

/// Loads the initial value, if that can be done safely.
fn prepare(
    preheader: &mut Preheader,
    location: &Location,
    paths: &Paths,
    earlier: &[InstId],
) -> Option<(Value, WriteBack)> {
    let (func, view, store) = (&*preheader.func, preheader.view, &location.store);
    let (loaded, stored) = if was_just_stored(func, view, store, earlier) {
        (Guard::new(), Some(Guard::new()))
    } else {
        let proof = preheader.readable.guard_for(func, view, store);
        let loaded =
            proof.into_iter().chain(paths.exact_guard(location.accesses.iter())).min_by_key(Vec::len)?;
        let stores = location.accesses.iter().filter(|&&inst| matches!(func[inst].op, Op::Store(_)));
        (loaded, paths.exact_guard(stores))
    };
    let can_compare = !store.ty.is_vector() && store.ty != Type::F80;
    if (stored.is_none() && !can_compare) || (store.ty.is_vector() && !loaded.is_empty()) {
        return None;
    }
    let (span, text) = (func[store.inst].span, func[store.inst].text.clone());
    let load = preheader.func.add_inst(Op::Load(Order::Plain), &[store.pointer], &[store.ty], span);
    preheader.func[load].text = text;
    let initial = preheader.func.result(load);
    preheader.take_guarded(load, &loaded);
    let write_back = match stored {
        Some(guard) => preheader.test(&guard).map_or(WriteBack::Always, WriteBack::If),
        None => WriteBack::IfChanged(initial),
    };
    Some((initial, write_back))
}

fn was_just_stored(func: &Function, view: &MemoryView, location: &Access, earlier: &[InstId]) -> bool {
    let is_quiet = |&&inst: &&InstId| {
        let inner = func[inst].regions.iter().flat_map(|&region| func.insts_in(region));
        inner.chain([inst]).all(|inst| view.effects(func, inst).barrier.is_none())
    };
    let recent = earlier.iter().rev().take(MAX_LOOK_BACK).take_while(is_quiet);
    recent
        .filter_map(|&inst| Access::of(func, view, inst))
        .any(|old| old.is_store && old.is_same_location(location))
}

/// Rewrites the accesses of one location into SSA values.
struct Carrier<'a> {
    func: &'a mut Function,
    location: &'a Location,
    write_back: WriteBack,
    /// The instructions that the rewrite is in, and whether each has gained a result.
    open: Vec<(InstId, bool)>,
    replaced: Substitution,
    /// The instructions that hold a store to the location.
    changing: FxHashSet<InstId>,
}

impl<'a> Carrier<'a> {
    fn new(func: &'a mut Function, location: &'a Location, write_back: WriteBack) -> Self {
        let (open, replaced, changing) = Default::default();
        Carrier { func, location, write_back, open, replaced, changing }
    }

    /// Gives the code that follows the loop.
    fn carry_through(&mut self, id: InstId, initial: Value) -> Vec<InstId> {
        self.find_changes(id);
        let last = self.holder(id, initial);
        self.replaced.apply(self.func, self.func[id].regions[0]);
        self.store(last)
    }

    fn find_changes(&mut self, inst: InstId) -> bool {
        let mut changes =
            matches!(self.func[inst].op, Op::Store(_)) && self.location.accesses.contains(&inst);
        for region in self.func[inst].regions.clone() {
            for inner in self.func[region].insts.clone() {
                changes |= self.find_changes(inner);
            }
        }
        if changes {
            self.changing.insert(inst);
        }
        changes
    }

    /// Gives the location's value after an instruction with regions.
    fn holder(&mut self, inst: InstId, before: Value) -> Value {
        let (ty, changes) = (self.location.store.ty, self.changing.contains(&inst));
        self.open.push((inst, changes));
        for region in self.func[inst].regions.clone() {
            let mut current = before;
            if changes && self.func[inst].op.loop_tag().is_some() {
                self.func[inst].args.push(before);
                current = self.func.add_param(region, ty);
                self.func.set_variable(current, self.func[self.location.store.inst].text.clone());
            }
            self.region(region, inst, current);
        }
        self.open.pop();
        if changes { self.func.add_result(inst, ty) } else { before }
    }

    fn region(&mut self, region: RegionId, holder: InstId, mut current: Value) {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut self.func[region].insts) {
            match self.func[inst].op {
                Op::Load(_) if self.location.accesses.contains(&inst) => {
                    self.replaced.insert(self.func.result(inst), current);
                    continue;
                }
                Op::Store(_) if self.location.accesses.contains(&inst) => {
                    current = self.func[inst].args[1];
                    continue;
                }
                _ if !self.func[inst].regions.is_empty() => current = self.holder(inst, current),
                _ => {}
            }
            insts.push(inst);
        }
        let target = match self.func[region].exit.target {
            Target::Yield => Some(holder),
            Target::Break(target) => Some(target),
            Target::Goto(_) | Target::Return | Target::Unreachable => None,
        };
        match self.open.iter().find(|&&(open, _)| Some(open) == target) {
            Some((_, true)) => self.func[region].exit.args.push(current),
            None if self.func[region].exit.target != Target::Unreachable => insts.extend(self.store(current)),
            _ => {}
        }
        self.func[region].insts = insts;
    }

    fn store(&mut self, value: Value) -> Vec<InstId> {
        let Access { inst, pointer, ty, .. } = self.location.store;
        let (span, text) = (self.func[inst].span, self.func[inst].text.clone());
        let mut builder = Builder::new(self.func, span);
        let store = |builder: &mut Builder| {
            let store = builder.store(pointer, value);
            builder.func[store].text = text;
            Values::new()
        };
        let condition = match self.write_back {
            WriteBack::Always => None,
            WriteBack::If(condition) => Some(condition),
            WriteBack::IfChanged(initial) => {
                let bits = Type::int_of_size(ty.size()).filter(|_| ty.is_float()).unwrap_or(ty);
                let [old, new] = [initial, value].map(|value| builder.cast(Cast::Bits, value, bits));
                Some(builder.compare(Cmp::Ne, old, new))
            }
        };
        match condition {
            Some(condition) => builder.if_else(condition, store, |_| Values::new()),
            None => store(&mut builder),
        };
        builder.finish()
    }
}
