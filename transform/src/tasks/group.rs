//! Finds the stretches of a recursive function whose calls can all be known, and made, before the first of them.

use asterix_analysis::loops::{Flow, Use};
use asterix_analysis::memory::{BarrierKind, Effects, MemoryView};
use asterix_analysis::ranges::Summary;
use asterix_ir::{Function, InstId, Op, RegionId, SymbolId, Target, Value};
use rustc_hash::FxHashSet;

/// The calls that one fork can hold. A loop that makes more runs as it is.
pub(super) const MAX_CALLS: usize = 64;
const MAX_UNITS: usize = 16;

/// Neighbouring instructions of one region, which begin and end with one that holds a recursive call.
pub(super) struct Group {
    pub region: RegionId,
    pub insts: Vec<InstId>,
    /// What the search for the calls leaves out: effects, and all that depends on them or on a call.
    pub skipped: FxHashSet<InstId>,
    pub most_calls: usize,
}

/// Why calls keep their order, and the instruction to blame.
#[derive(Clone, Copy)]
pub(super) enum Hindrance {
    /// Its arguments come from an earlier call, or from memory that is written on the way.
    Arguments(InstId),
    /// It decides by such a value whether further calls are made.
    Steers(InstId),
    /// It lies between the calls, and shares memory or `errno` with them.
    Between(InstId),
}

pub(super) struct Finder<'a> {
    func: &'a Function,
    id: SymbolId,
    memory: MemoryView<'a>,
    summary: &'a Summary,
    flow: Flow,
    /// Each recursive call is in one of them, if need be alone.
    pub groups: Vec<Group>,
    pub hindrance: Option<Hindrance>,
}

/// The search for the calls of one group.
struct Search {
    /// The values that it cannot know.
    unknown: FxHashSet<Value>,
    skipped: FxHashSet<InstId>,
    written: Effects,
}

impl<'a> Finder<'a> {
    pub fn run(func: &'a Function, id: SymbolId, memory: MemoryView<'a>, summary: &'a Summary) -> Self {
        let flow = Flow::of(func, func.body);
        let mut finder = Finder { func, id, memory, summary, flow, groups: Vec::new(), hindrance: None };
        finder.region(func.body);
        finder
    }

    fn region(&mut self, region: RegionId) {
        let insts = &self.func[region].insts;
        let units: Vec<usize> = (0..insts.len()).filter(|&at| self.recurs(insts[at])).collect();
        let mut rest = &units[..];
        while let [first, later @ ..] = rest {
            let longest = rest.iter().take(MAX_UNITS).enumerate().rev().find_map(|(taken, &last)| {
                let insts = insts[*first..=last].to_vec();
                let most_calls = most_calls(self.func, self.id, &insts);
                (most_calls > 1 || insts.len() == 1 && self.func.callee(insts[0]) == Some(self.id))
                    .then_some(())?;
                let skipped = self
                    .search(&insts)
                    .inspect_err(|&why| self.hindrance = self.hindrance.or(Some(why)))
                    .ok()?;
                Some((taken, Group { region, insts, skipped, most_calls }))
            });
            rest = &later[longest.as_ref().map_or(0, |found| found.0)..];
            match longest {
                Some((_, group)) => self.groups.push(group),
                None => self.func[insts[*first]].regions.iter().for_each(|&inner| self.region(inner)),
            }
        }
    }

    fn recurs(&self, inst: InstId) -> bool {
        with_contents(self.func, &[inst]).into_iter().any(|inst| self.func.callee(inst) == Some(self.id))
    }

    fn search(&self, insts: &[InstId]) -> Result<FxHashSet<InstId>, Hindrance> {
        let (func, calls) = (self.func, &self.summary.effects);
        let mut search =
            Search { unknown: FxHashSet::default(), skipped: FxHashSet::default(), written: calls.clone() };
        let mut inside: FxHashSet<Value> = FxHashSet::default();
        let (mut between, all) = (None, with_contents(func, insts));
        for &inst in &all {
            inside.extend(
                func[inst]
                    .results
                    .iter()
                    .chain(func[inst].regions.iter().flat_map(|&inner| &func[inner].params)),
            );
            if func.callee(inst) == Some(self.id) || func[inst].op.is_pure() {
                continue;
            }
            let own = self.memory.effects(func, inst);
            let clashes = own.barrier.is_some_and(|barrier| barrier.kind != BarrierKind::Allocates)
                || own.sets_errno && calls.sets_errno
                || own.writes.intersects(&calls.reads)
                || own.writes.intersects(&calls.writes)
                || own.reads.intersects(&calls.writes)
                || matches!(func[inst].op, Op::DynamicLocal { .. }) && insts.contains(&inst)
                || matches!(func[inst].op, Op::Alloca);
            let is_aloof = self.summary.tree.as_ref().is_some_and(|tree| tree.own.contains(&inst));
            between = between.or((clashes && !is_aloof).then_some(Hindrance::Between(inst)));
            search.written.union_with(&own);
        }
        loop {
            let known_before = search.unknown.len();
            // The locals among them move ahead of the group.
            for &inst in insts.iter().filter(|&&inst| !matches!(func[inst].op, Op::Local { .. })) {
                self.visit(inst, &mut search)?;
            }
            let uses = search.unknown.iter().flat_map(|&value| self.flow.uses(value));
            let merges =
                uses.filter_map(|usage| if let Use::Merge(merge) = usage { Some(*merge) } else { None });
            search.unknown.extend(merges.filter(|merge| inside.contains(merge)).collect::<Vec<_>>());
            if search.unknown.len() == known_before {
                return between.map_or(Ok(search.skipped), Err);
            }
        }
    }

    fn visit(&self, id: InstId, search: &mut Search) -> Result<(), Hindrance> {
        let (func, inst) = (self.func, &self.func[id]);
        let is_unknown = |value: &Value| search.unknown.contains(value);
        if func.callee(id) == Some(self.id) {
            if inst.args.iter().any(is_unknown) {
                return Err(Hindrance::Arguments(id));
            }
        } else if self.recurs(id) || jumps_out(func, id) {
            let controls = match inst.op {
                Op::For { .. } => &inst.args[..2],
                Op::Loop(_) => &[],
                _ => &inst.args[..],
            };
            if controls.iter().any(is_unknown) || inst.op.is_parallel() {
                return Err(Hindrance::Steers(id));
            }
            return inst
                .regions
                .iter()
                .flat_map(|&inner| &func[inner].insts)
                .try_for_each(|&inner| self.visit(inner, search));
        } else {
            let is_repeatable = |inner: InstId| match func[inner].op {
                _ if self.summary.tree.as_ref().is_some_and(|tree| tree.steady.contains(&inner)) => true,
                Op::Load(_) | Op::Call(_) => {
                    let own = self.memory.effects(func, inner);
                    own.writes.is_empty() && own.barrier.is_none() && !search.written.may_write(&own.reads)
                }
                ref op => op.is_pure() || !func[inner].regions.is_empty(),
            };
            let takes_unknown = inst.args.iter().any(is_unknown)
                || inst.regions.iter().any(|&inner| func.captures(inner).iter().any(is_unknown));
            if !takes_unknown && with_contents(func, &[id]).into_iter().all(is_repeatable) {
                return Ok(());
            }
            search.skipped.insert(id);
        }
        search.unknown.extend(&inst.results);
        Ok(())
    }
}

/// The instructions, and all that they hold.
pub(super) fn with_contents(func: &Function, insts: &[InstId]) -> Vec<InstId> {
    let mut all = Vec::new();
    for &inst in insts {
        all.push(inst);
        func[inst].regions.iter().for_each(|&region| func.walk(region, &mut |inner| all.push(inner)));
    }
    all
}

/// Whether control may go from within the instruction to anywhere but just after it.
pub(super) fn jumps_out(func: &Function, inst: InstId) -> bool {
    let mut exits = func[inst].regions.iter().flat_map(|&region| func.escapes(region));
    exits.any(|region| match func[region].exit.target {
        Target::Break(target) => target != inst,
        Target::Goto(target) => !func[inst].regions.contains(&target),
        _ => true,
    })
}

/// A bound on the recursive calls that one pass through the instructions makes.
pub(super) fn most_calls(func: &Function, id: SymbolId, insts: &[InstId]) -> usize {
    let [through, returning] = count_calls(func, id, insts);
    through.max(returning).min(MAX_CALLS)
}

/// On the paths that do not return, and on those that do.
fn count_calls(func: &Function, id: SymbolId, insts: &[InstId]) -> [usize; 2] {
    insts.iter().fold([0, 0], |[through, returning], &inst| {
        let arms = func[inst].regions.iter().map(|&arm| match count_calls(func, id, &func[arm].insts) {
            [through, returning] if func[arm].exit.target == Target::Return => [0, through.max(returning)],
            counts => counts,
        });
        let [mut own, inner] = arms
            .fold([usize::from(func.callee(inst) == Some(id)), 0], |a, b| [a[0].max(b[0]), a[1].max(b[1])]);
        if own > 0 && (func[inst].op.loop_tag().is_some() || func[inst].op == Op::Graph) {
            own = MAX_CALLS;
        }
        [through + own, returning.max(through + inner)]
    })
}
