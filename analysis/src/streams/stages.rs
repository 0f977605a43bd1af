//! Cuts the body of a serial loop into stages that are serial and pure in turn.
//!
//! What is on no cycle of needs, and writes only what is its iteration's own, is pure. No stage needs a later one, so
//! each may run many iterations ahead of the next. Every exit is decided in the first, so no stage ever runs for an
//! iteration that the program would not have run.

use asterix_ir::{InstId, Value};

use super::bounds::{Link, least_depth};
use super::graph::{Facts, Graph};
use super::touch::{State, Touch, touches};
use super::{Block, Body, File, Keeping, Part, Refusal, Replay, Subject, Unit, blocks, elements, replay};
use crate::loops::Condition;
use crate::memory::ObjectSet;

const MAX_STAGES: usize = 7;
/// One of several pure stages has to take this many cycles, and this share of them all.
const MIN_STAGE_CYCLES: f64 = 16.0;
const MIN_STAGE_SHARE: f64 = 0.1;
/// What a call for input or output takes beyond any other.
const FILE_CYCLES: f64 = 60.0;

/// A position in the pipeline. The first and the last are serial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stage(pub usize);

impl Stage {
    pub const SOURCE: Stage = Stage(0);

    pub fn is_pure(self) -> bool {
        self.0 % 2 == 1
    }
}

pub struct Pipeline {
    pub body: Body,
    /// For each unit. `None` is for one that each stage runs for itself, where it needs it.
    pub stages: Vec<Option<Stage>>,
    /// Estimates for one iteration, by stage.
    pub cycles: Vec<f64>,
    pub blocks: Vec<Block>,
    pub replay: Replay,
    /// Where it holds, the iterations keep to their own elements.
    pub guard: Condition,
    /// Inputs and outputs whose calls change places, which is unobservable only for some files.
    pub reordered: Vec<(File, File)>,
    /// The windows that the streams must hold, for no deadlock.
    pub least_depth: u64,
    touched: Vec<Touch>,
}

pub fn pipeline(subject: &Subject) -> Result<Pipeline, Refusal> {
    let body = Body::of(subject).ok_or(Refusal::Unfit)?;
    let inside = subject.func.values_defined_in(body.region);
    let touched = body.units.iter().map(|unit| Touch::of(subject, &body, &inside, unit));
    let touched: Vec<Touch> = touched.collect::<Option<_>>().ok_or(Refusal::Unfit)?;
    // Each level of a recursion would have rings of its own.
    if blocks::callees(subject, &body).contains(&subject.function) {
        return Err(Refusal::Unfit);
    }
    let (mut blocks, own) = blocks::find(subject, &body, &touched);
    let mut unshared = own.private.clone();
    let renamed = blocks.iter().filter(|block| matches!(block.keeping, Keeping::Renamed { .. }));
    renamed.for_each(|block| unshared.union_with(&block.objects));
    let mut moved = own.frame.clone();
    moved.union_with(&unshared.clone().without(&own.private));
    let (elements, guard) = elements::find(subject, &body, &touched, &unshared);
    unshared.union_with(&elements);
    blocks.retain(|block| !block.objects.intersects(&elements) && is_useful(subject, block, &touched));
    let replay = replay::find(subject, &body, &touched);
    let facts = Facts { touched: &touched, blocks: &blocks, own: &own, unshared: &unshared, replay: &replay };
    let mut graph = Graph::of(subject, &body, &facts);

    // An exit runs when the stages have ended, and their memory is gone.
    let dangles = |&value: &Value| {
        body.maker(value).is_none_or(|maker| !graph.floating[maker])
            && inside.contains(&value)
            && subject.view().may_hold(subject.func, value, &moved)
    };
    if exits_reach(subject, &body, &own.pinned)
        || body.exits.iter().flat_map(|exit| &exit.captures).any(dangles)
    {
        return Err(Refusal::Unfit);
    }
    let weights = Vec::from_iter(body.units.iter().zip(&touched).map(|(unit, touch)| {
        let files = touch.states.iter().filter(|state| **state != State::Random).count();
        unit.cycles + FILE_CYCLES * files as f64
    }));
    let stages = cut(&mut graph, &body, &weights)?;
    let is_replayed =
        |unit: &Unit| matches!(unit.part, Part::Carried(position) if replay.carried.contains(&position));
    if body.units.iter().zip(&stages).any(|(unit, &stage)| is_replayed(unit) && stage != Some(Stage::SOURCE))
    {
        return Err(Refusal::Unfit);
    }
    let count = stages.iter().flatten().map(|stage| stage.0.next_multiple_of(2) + 1).max().unwrap_or(1);
    let mut cycles = vec![0.0; count];
    stages
        .iter()
        .zip(&weights)
        .for_each(|(stage, weight)| cycles[stage.map_or(1, |stage| stage.0)] += weight);
    cycles[0] += replay.cycles;
    let links = graph
        .links
        .iter()
        .filter_map(|link| Some(Link { from: stages[link.from]?.0, to: stages[link.to]?.0, ..*link }));
    let least_depth = least_depth(count, links.collect()).ok_or(Refusal::Deadlock)?;
    let reordered = reordered(&touched, &stages);
    Ok(Pipeline { body, stages, cycles, blocks, replay, guard, reordered, least_depth, touched })
}

/// A copy helps only a unit that reads what an earlier one wrote.
fn is_useful(subject: &Subject, block: &Block, touched: &[Touch]) -> bool {
    let writes = |touch: &Touch| touch.own.writes.intersects(&block.objects);
    let is_served = |(at, reader): (usize, &Touch)| {
        reader.own.reads.intersects(&block.objects)
            && !writes(reader)
            && touched[..at]
                .iter()
                .any(|writer| writes(writer) && writer.conflicts(reader, subject.func, &subject.view()))
    };
    !matches!(block.keeping, Keeping::Copied) || touched.iter().enumerate().any(is_served)
}

/// Whether an exit may reach a pinned local, as it can through memory without naming it.
fn exits_reach(subject: &Subject, body: &Body, pinned: &[ObjectSet]) -> bool {
    let (func, view) = (subject.func, subject.view());
    let mut insts = body.exits.iter().flat_map(|exit| func.insts_in(exit.arm));
    insts.any(|inst| pinned.iter().any(|objects| touches(&view.effects(func, inst), objects)))
}

fn cut(graph: &mut Graph, body: &Body, weights: &[f64]) -> Result<Vec<Option<Stage>>, Refusal> {
    let heaviest =
        (0..weights.len()).max_by(|&a, &b| weights[a].total_cmp(&weights[b])).ok_or(Refusal::Unfit)?;
    let is_cyclic = graph.ordered[heaviest];
    for exit in &body.exits {
        graph.ordered.union_with(&graph.needs[exit.unit].clone());
    }
    let late = body.exits.iter().find(|exit| !is_cyclic && graph.needs[exit.unit][heaviest]);
    let refusal = late.map(|exit| Refusal::LateExit(exit.holder));
    loop {
        let stages = earliest(graph);
        let mut pure = Vec::new();
        for (stage, weight) in
            stages.iter().zip(weights).filter_map(|(stage, weight)| Some(((*stage)?, weight)))
        {
            if stage.is_pure() {
                pure.resize(pure.len().max(stage.0 / 2 + 1), 0.0);
                pure[stage.0 / 2] += weight;
            }
        }
        let total: f64 = pure.iter().sum();
        let weakest = (0..pure.len()).min_by(|&a, &b| pure[a].total_cmp(&pure[b]));
        let Some(weakest) = weakest.filter(|_| total >= MIN_STAGE_SHARE * weights[heaviest]) else {
            return Err(refusal.unwrap_or(Refusal::Unfit));
        };
        let is_strong = pure[weakest] >= MIN_STAGE_CYCLES.max(MIN_STAGE_SHARE * total);
        if pure.len() == 1 || is_strong && 2 * pure.len() < MAX_STAGES {
            return Ok(stages);
        }
        // What the next serial stage needs of it joins the one before, and the rest joins the next pure one.
        let stages = &stages;
        let of = |stage: usize| (0..stages.len()).filter(move |&unit| stages[unit] == Some(Stage(stage)));
        let is_needed = |&unit: &usize| {
            weakest + 1 == pure.len() || of(2 * weakest + 2).any(|later| graph.needs[later][unit])
        };
        let demoted: Vec<usize> = of(2 * weakest + 1).filter(is_needed).collect();
        if demoted.is_empty() {
            return Err(Refusal::Unfit);
        }
        graph.order(demoted.into_iter());
    }
}

/// Gives each unit the first stage of its kind that is not before one that it needs.
fn earliest(graph: &Graph) -> Vec<Option<Stage>> {
    let mut units: Vec<usize> = graph.floating.zeroes().collect();
    units.sort_by_cached_key(|&unit| graph.needs[unit].count_ones(..));
    let mut stages = vec![None; graph.needs.len()];
    for unit in units {
        let latest =
            graph.needs[unit].ones().filter_map(|other| stages[other]).max().unwrap_or(Stage::SOURCE);
        stages[unit] = Some(Stage(latest.0 + usize::from(latest.is_pure() == graph.ordered[unit])));
    }
    stages
}

fn reordered(touched: &[Touch], stages: &[Option<Stage>]) -> Vec<(File, File)> {
    let uses = || {
        touched
            .iter()
            .zip(stages)
            .flat_map(|(touch, stage)| touch.states.iter().map(move |state| (*state, stage)))
    };
    let mut pairs = Vec::new();
    for ((first, a), (second, b)) in uses().flat_map(|first| uses().map(move |second| (first, second))) {
        if let (State::Input(input), State::Output(output)) = (first, second)
            && a != b
            && !pairs.contains(&(input, output))
        {
            pairs.push((input, output));
        }
    }
    pairs
}

impl Pipeline {
    pub fn last(&self) -> Stage {
        Stage(self.cycles.len() - 1)
    }

    pub fn sets_errno(&self, unit: usize) -> bool {
        self.touched[unit].own.sets_errno
    }

    /// Whether the unit changes memory, allocates, or uses the C library's state.
    pub fn has_effects(&self, unit: usize) -> bool {
        self.touched[unit].all.barrier.is_some() || !self.touched[unit].all.writes.is_empty()
    }

    /// The stages that read or write the block, in order.
    pub fn users(&self, block: &Block) -> Vec<Stage> {
        let using =
            self.touched.iter().zip(&self.stages).filter(|(touch, _)| touches(&touch.own, &block.objects));
        Vec::from_iter(using.filter_map(|(_, stage)| *stage).collect::<std::collections::BTreeSet<_>>())
    }

    /// Whether the first stage may have written the block when it takes an exit.
    pub fn is_written_at_exit(&self, block: &Block) -> bool {
        let before = self.body.exits.last().map_or(0, |exit| exit.unit + 1);
        (0..before).any(|unit| {
            self.stages[unit] == Some(Stage::SOURCE)
                && self.touched[unit].own.writes.intersects(&block.objects)
        })
    }

    /// Whether one call of the library fills the block from a file, beside which a copy costs little.
    pub fn is_filled_in_bulk(&self, subject: &Subject, block: &Block) -> bool {
        let (func, view) = (subject.func, subject.view());
        let fills = |inst: InstId| {
            view.transfer(func, inst)
                .is_some_and(|transfer| transfer.is_input && transfer.buffer == block.base)
        };
        self.body.insts().any(fills)
    }
}
