//! Moves invariant computations and loads out of loops.

use asterix_analysis::memory::{Address, MemoryView};
use asterix_ir::{Function, InstId, Op, Target, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::nest::{Around, LoopPass, visit_loops};
use super::preheader::{Condition, Guard, Path, Preheader, Visitor};
use super::readable::Readable;
use super::traffic::{Access, Traffic};

/// Computes once, ahead of a loop nest, what is the same in every iteration.
///
/// ```text
/// before: for i in 0..n { out[i] = img->data[i] }
/// after:  data = if 0 < n { img->data } else { 0 }
///         for i in 0..n { out[i] = data[i] }
/// ```
///
/// A load may move when nothing in the loop may write its location. What may fault moves only if it is
/// known not to, or under a guard that says that the loop would have run it.
pub fn hoist(func: &mut Function, view: &MemoryView) {
    hoist_some(func, view, Moves::All);
}

/// As [`hoist`], but loads of floats stay: no bound or address needs them, and a nest is easier to reorder so.
pub fn hoist_integers(func: &mut Function, view: &MemoryView) {
    hoist_some(func, view, Moves::NoFloatLoads);
}

/// As [`hoist`], but the program makes the same calls, and reads no location that it did not read before.
pub fn hoist_faithfully(func: &mut Function, view: &MemoryView) {
    hoist_some(func, view, Moves::SureLoads);
}

fn hoist_some(func: &mut Function, view: &MemoryView, moves: Moves) {
    visit_loops(func, view, &mut Hoist { view, moves, wrappers: FxHashSet::default() });
}

/// Which of the loads and calls may move.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Moves {
    All,
    NoFloatLoads,
    SureLoads,
}

struct Hoist<'a> {
    view: &'a MemoryView<'a>,
    moves: Moves,
    /// The `If`s that this pass has put around an instruction. Nothing depends on the zero that they give.
    wrappers: FxHashSet<InstId>,
}

impl LoopPass for Hoist<'_> {
    const OUTERMOST_FIRST: bool = false;

    fn visit(&mut self, func: &mut Function, id: InstId, _: &[InstId], readable: &mut Readable) -> Around {
        let traffic = Traffic::inside(func, self.view, id);
        let mut preheader = Preheader::new(func, self.view, readable, id);
        let (wrappers, moves) = (&mut self.wrappers, self.moves);
        preheader.walk(&mut Mover { traffic, moves, wrappers, loaded: FxHashMap::default() });
        Around { before: preheader.insts, after: Vec::new() }
    }
}

struct Mover<'a> {
    traffic: Traffic,
    moves: Moves,
    wrappers: &'a mut FxHashSet<InstId>,
    /// The loads that have left this loop.
    loaded: FxHashMap<(Address, Type), (Guard, Value)>,
}

impl Visitor for Mover<'_> {
    fn visit(&mut self, preheader: &mut Preheader, inst: InstId, path: &Path) -> bool {
        if self.wrappers.contains(&inst) {
            return self.move_wrapped(preheader, inst, path);
        }
        let func = &*preheader.func;
        if !func[inst].args.iter().all(|&arg| preheader.is_invariant(arg)) {
            return false;
        }
        if func.can_speculate(inst) || is_invariant_choice(preheader, inst) {
            preheader.take(inst);
            return true;
        }
        self.move_risky(preheader, inst, path)
    }
}

impl Mover<'_> {
    /// Moves on what has left an inner loop under a guard, dropping that guard where it can.
    fn move_wrapped(&mut self, preheader: &mut Preheader, wrapper: InstId, path: &Path) -> bool {
        let (condition, arm) = (preheader.func[wrapper].args[0], preheader.func[wrapper].regions[0]);
        let &[inst] = &preheader.func[arm].insts[..] else { return false };
        preheader.replaced.resolve_all(&mut preheader.func[inst].args);
        let path = path.past(preheader.is_invariant(condition).then_some(Condition::Is(condition, true)));
        if !preheader.func[inst].args.iter().all(|&arg| preheader.is_invariant(arg)) {
            return false;
        }
        // The analysis knows the outer value, so that is the one to keep.
        exchange_results(preheader.func, wrapper, inst);
        let has_moved = self.move_risky(preheader, inst, &path);
        if !has_moved {
            exchange_results(preheader.func, wrapper, inst);
        }
        has_moved
    }

    /// Moves a load, division or call whose operands are invariant.
    fn move_risky(&mut self, preheader: &mut Preheader, inst: InstId, path: &Path) -> bool {
        let (func, view) = (&*preheader.func, preheader.view);
        let &[result] = &func[inst].results[..] else { return false };
        let ty = func.ty(result);
        let load = Access::of(func, view, inst);
        let chosen = match &load {
            Some(_) if ty.is_float() && self.moves == Moves::NoFloatLoads => None,
            Some(load) if self.traffic.may_change(func, view, load) => None,
            Some(load) => {
                if let Some(earlier) = self.earlier_load(load, path) {
                    preheader.replaced.insert(result, earlier);
                    return true;
                }
                let proof = preheader.readable.guard_for(func, view, load);
                let proof = proof.filter(|_| self.moves != Moves::SureLoads);
                proof.into_iter().chain(path.sure_guard()).min_by_key(Vec::len)
            }
            None if self.moves == Moves::SureLoads => None,
            None => {
                path.sure_guard().filter(|_| func.is_pure(inst) || self.is_repeated_call(func, view, inst))
            }
        };
        let Some(chosen) = chosen.filter(|guard| guard.is_empty() || !ty.is_vector()) else { return false };
        self.wrappers.extend(preheader.take_guarded(inst, &chosen));
        if let Some(load) = load {
            self.loaded.insert((load.address, ty), (chosen, result));
        }
        true
    }

    /// A load of the same location that has been made whenever this one would be.
    fn earlier_load(&self, load: &Access, path: &Path) -> Option<Value> {
        let (needed, value) = self.loaded.get(&(load.address.clone(), load.ty))?;
        let holds = |condition: &Condition| match condition {
            Condition::Runs | Condition::NotNull(_) => true,
            Condition::Is(..) => path.guard.contains(condition),
        };
        needed.iter().all(holds).then_some(*value)
    }

    /// Whether this is a call that only reads memory that the loop leaves alone.
    fn is_repeated_call(&self, func: &Function, view: &MemoryView, inst: InstId) -> bool {
        if !matches!(func[inst].op, Op::Call(_)) || func.strict_float {
            return false;
        }
        let effects = view.effects(func, inst);
        effects.barrier.is_none()
            && !effects.sets_errno
            && effects.writes.is_empty()
            && !self.traffic.may_write(&effects.reads)
    }
}

/// Whether this is an `If` that only chooses between invariant values.
fn is_invariant_choice(preheader: &Preheader, inst: InstId) -> bool {
    let func = &*preheader.func;
    func[inst].op == Op::If
        && func[inst].regions.iter().map(|&arm| &func[arm]).all(|arm| {
            arm.insts.is_empty()
                && arm.exit.target == Target::Yield
                && arm.exit.args.iter().all(|&value| preheader.is_invariant(value))
        })
}

fn exchange_results(func: &mut Function, a: InstId, b: InstId) {
    let spare = func.add_inst(Op::Block, &[], &[], func[a].span);
    func.move_results(a, spare);
    func.move_results(b, a);
    func.move_results(spare, b);
}
