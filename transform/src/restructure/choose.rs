//! Decides whether a run of loops gets a new order, and which.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use asterix_analysis::affine::{
    Access, Direction, Embedding, Model, Product, Refusal, Region, Schedule, StatementId, TileOrder,
};
use asterix_analysis::loops::{Condition, independence};
use asterix_analysis::memory::MemoryView;
use asterix_ir::{Function, Op, Value};
use asterix_isl::{Context, GaveUp, Missing};
use asterix_oracle::nest::{NestPrices, Sizes};

use super::prepare::prepare;
use super::search::{Group, Search};
use super::{Restructuring, Rewrite, Run, generate, worth};
use crate::{Backend, Parallel};

/// isl's operations for the dependences of a run of loops, and again for its new loops: a second or two.
const BUDGET: u64 = 2_500_000;
/// The model is rough, and the new code has a guard to pay for.
const MIN_GAIN: f64 = 1.25;
const MAX_LINED_UP: usize = 6;
/// A kernel needs this many iterations of each loop.
const MIN_PRODUCT: f64 = 8.0;

pub(super) enum Failure {
    /// The loops are affine, and best left as they are.
    NoGain,
    Refused(Refusal),
    Missing(Missing),
}

impl From<GaveUp> for Failure {
    fn from(_: GaveUp) -> Failure {
        Failure::Refused(Refusal::OverBudget)
    }
}

pub(super) fn choose(
    func: &mut Function,
    memory: &MemoryView,
    run: &Run,
    parallel: Parallel,
    backend: Backend,
) -> Result<Rewrite, Failure> {
    let prepared = prepare(func, &run.loops);
    let func = &*func;
    // A write that may go anywhere pins its statement down, so only the nests beside or within it can gain.
    let is_exact = |region: &Region| {
        let is_anywhere = |access: &Access| access.writes && access.subscripts.is_none();
        !region.accesses().any(|(_, access)| is_anywhere(access))
    };
    let region = Region::of(func, memory, &prepared.loops)
        .filter(is_exact)
        .ok_or(Failure::Refused(Refusal::NotAffine))?;
    let sizes = if parallel == Parallel::Always { Sizes::Large } else { Sizes::Typical };
    if !worth::is_promising(&region, &NestPrices::new(func, &region, sizes)) {
        return Err(Failure::NoGain);
    }
    let isl = Context::new(BUDGET).map_err(Failure::Missing)?;
    let model = Model::new(&isl, func, memory, region).map_err(Failure::Refused)?;
    let (region, prices) = (&model.region, NestPrices::new(func, &model.region, sizes));
    let is_independent = |index: Value| {
        let for_loop = region.counters[&index].for_loop;
        let original = prepared.originals.get(&for_loop).copied().unwrap_or(for_loop);
        !matches!(func[original].op, Op::For { .. }) || independence(func, memory, original).is_ok()
    };
    let embedding = region.source_embedding();
    let directions = model.directions(&embedding)?;
    let all = Group { statements: region.statements.keys().collect(), open: directions.iter().collect() };
    let as_written = as_written(region, &all, 0, &is_independent);
    let schedule =
        Chooser::new(func, &model, &prices, backend)?.best(&embedding, &all)?.ok_or(Failure::NoGain)?;
    let gains =
        |prices: &NestPrices| prices.cycles(&[], &as_written) > MIN_GAIN * prices.cycles(&[], &schedule);
    if !gains(&prices) {
        return Err(Failure::NoGain);
    }
    let is_legal = model.allows(&schedule)?;
    debug_assert!(is_legal, "the search has broken a dependence");
    let worthwhile = match parallel {
        Parallel::Always => Condition::TRUE,
        _ => {
            worth::condition(region, &prices, &schedule, gains(&NestPrices::new(func, region, Sizes::Cached)))
        }
    };
    if !is_legal || worthwhile.is_false() {
        return Err(Failure::NoGain);
    }
    let code = generate::generate(&model, &schedule)?;
    let (region, guard) = model.finish()?;
    let restructuring = Restructuring::of(func, &region, &schedule, &guard, parallel);
    let (run, independent_around) = (run.clone(), Vec::new());
    let has = |tree: &Schedule, is_wanted: fn(&&Schedule) -> bool| tree.nodes().iter().any(is_wanted);
    let is_for_one_rank =
        has(&schedule, |node| matches!(node, Schedule::Tiles { order: TileOrder::Dataflow, .. }))
            && has(&as_written, |node| matches!(node, Schedule::Loop { is_independent: true, .. }));
    Ok(Rewrite {
        run,
        prepared,
        region,
        code,
        guard,
        worthwhile,
        independent_around,
        restructuring,
        is_for_one_rank,
    })
}

/// The source's own order for statements that share their first `depth` loops. `is_proved` says which loops the
/// planner would find independent.
fn as_written(region: &Region, group: &Group, depth: usize, is_proved: &dyn Fn(Value) -> bool) -> Schedule {
    let index = |id: &StatementId| region.statements[*id].nesting.indices.get(depth).copied();
    let parts = group.statements.chunk_by(|a, b| index(a).is_some() && index(a) == index(b));
    let parts = parts.map(|part| match (index(&part[0]), group.only(part.to_vec())) {
        (None, _) => Schedule::Statement(part[0]),
        (Some(index), inside) => Schedule::Loop {
            row: part.iter().map(|&id| (id, index.into())).collect(),
            is_independent: inside.is_independent(depth) && is_proved(index),
            body: as_written(region, &inside.within(&[depth]), depth + 1, is_proved).into(),
        },
    });
    Schedule::Sequence(parts.collect())
}

struct Chooser<'a> {
    model: &'a Model<'a>,
    prices: &'a NestPrices,
    products: BTreeMap<StatementId, Product>,
}

impl<'a> Chooser<'a> {
    fn new(
        func: &Function,
        model: &'a Model<'a>,
        prices: &'a NestPrices,
        backend: Backend,
    ) -> Result<Self, GaveUp> {
        let mut products = BTreeMap::new();
        // The kernel is part of the runtime.
        for id in model.region.statements.keys().filter(|_| backend != Backend::OpenMp) {
            if prices.extents(id).iter().rev().take(3).all(|&extent| extent >= MIN_PRODUCT) {
                products.extend(model.product(func, id)?.map(|product| (id, product)));
            }
        }
        Ok(Chooser { model, prices, products })
    }

    /// The best order for each cycle of dependences on its own, or else for all of them fused.
    fn best(&self, embedding: &Embedding, all: &Group) -> Result<Option<Schedule>, GaveUp> {
        let components = all.components();
        let apart = components.iter().map(|component| self.best_for(embedding, component));
        let apart = apart.collect::<Result<Option<_>, _>>()?.map(Schedule::Sequence);
        let has_kernel =
            |tree: &Schedule| tree.nodes().iter().any(|node| matches!(node, Schedule::Product { .. }));
        if components.len() == 1 || apart.as_ref().is_some_and(has_kernel) {
            return Ok(apart);
        }
        Ok(self.cheaper(apart, self.best_for(embedding, all)?))
    }

    /// Over the source's loops, and, if some dependence runs backward in those, over isl's skewed ones.
    fn best_for(&self, source: &Embedding, group: &Group) -> Result<Option<Schedule>, GaveUp> {
        let plain = self.search(source, group);
        let is_backward = |direction: &&Direction| direction.signs.contains(&Ordering::Less);
        // Outside stencils, the scheduler helps by lining up a few statements, and takes long to fail at more.
        let is_stencil = group.statements.iter().all(|&id| self.model.region.is_stencil(id));
        let may_line_up = group.statements.len() <= MAX_LINED_UP
            && !group.open.iter().any(|d| is_backward(d) && d.from == d.to);
        if !group.open.iter().any(is_backward) || !(is_stencil || may_line_up) {
            return Ok(plain);
        }
        let Some(skewed) = self.model.skewed_embedding(&group.statements)? else { return Ok(plain) };
        let directions = self.model.directions(&skewed)?;
        Ok(self.cheaper(
            plain,
            self.search(&skewed, &Group { open: directions.iter().collect(), ..group.clone() }),
        ))
    }

    fn search(&self, embedding: &Embedding, group: &Group) -> Option<Schedule> {
        let (region, prices, products) = (&self.model.region, self.prices, &self.products);
        Search { region, prices, products, embedding, may_tile: true, priced: &0.into() }.best(group, &[])
    }

    /// The simpler one, unless the other is clearly faster.
    fn cheaper(&self, simple: Option<Schedule>, other: Option<Schedule>) -> Option<Schedule> {
        let cycles = |tree: &Option<Schedule>| {
            tree.as_ref().map_or(f64::INFINITY, |tree| self.prices.cycles(&[], tree))
        };
        if cycles(&other) * MIN_GAIN.sqrt() < cycles(&simple) { other } else { simple }
    }
}
