//! Picks the outermost loops that gain from a pipeline.

use asterix_analysis::loops::{independence, most_trips};
use asterix_analysis::memory::Memory;
use asterix_analysis::streams::{Pipeline, Program, Size, Subject, pipeline};
use asterix_ir::{Function, InstId, Iterations, Module, Op, RegionId, SymbolId};
use asterix_oracle::Prices;
use asterix_oracle::forecast::Division;

use super::layout::{Home, Layout};
use super::words;
use crate::Parallel;
use crate::plan::Remark;

/// The cycles that the pure stages take at least in one iteration. The serial ones must not take longer.
const MIN_CYCLES: f64 = 24.0;
/// Writing a value to a ring, and reading it on another core.
const HANDOVER: f64 = 2.0;
const COPIED_BYTES_PER_CYCLE: f64 = 32.0;
/// Below this many cycles in all, the loop runs as it is.
const MIN_TOTAL: f64 = 40_000.0;
/// With fewer iterations, or with one run of this many cycles, a loop within that threads can share does better.
const MIN_TRIPS_AROUND_SHARED: i64 = 16;
const LARGE_INNER_LOOP: f64 = 200_000.0;
const MIN_SHARED_TRIPS: u64 = 64;
const COMPARISON: f64 = 16.0;
const GUESSED_SORTED: f64 = 64.0;
/// A refusal is worth telling for an iteration of this many cycles.
const HOT: f64 = 200.0;

pub(super) struct Plan {
    pub looping: InstId,
    pub pipeline: Pipeline,
    pub layout: Layout,
    /// A counted loop needs this many iterations. Any other runs so many as it is, to show that it is long.
    pub min_trips: i64,
    /// For the runtime: the cycles of an iteration.
    pub estimate: i64,
    /// The most bytes of a block that is copied, where only the running program knows its size.
    pub max_copied: Vec<Option<i64>>,
}

impl Plan {
    pub fn division(&self, func: &Function) -> Division {
        let pipeline = &self.pipeline;
        let units = pipeline.body.units.iter().zip(&pipeline.stages);
        let parts = units.map(|(unit, stage)| {
            (stage.is_some_and(|stage| !stage.is_pure()), unit.cycles, unit.insts.clone())
        });
        let mut division = Division::of(func, parts);
        division.replayed = pipeline.replay.cycles / pipeline.cycles.iter().sum::<f64>();
        (division.handover, division.overlaps) = (HANDOVER * self.layout.passed.len() as f64, true);
        division
    }
}

#[derive(Default)]
pub(super) struct Choice {
    pub plans: Vec<Plan>,
    pub remarks: Vec<Remark>,
}

pub(super) struct Chooser<'a> {
    pub module: &'a Module,
    pub memory: &'a Memory,
    pub program: &'a Program,
    pub prices: &'a Prices,
    pub id: SymbolId,
    pub func: &'a Function,
    pub parallel: Parallel,
}

impl Chooser<'_> {
    pub fn choose(&self) -> Choice {
        self.region(self.func.body)
    }

    /// What is within an independent loop has threads already.
    fn region(&self, region: RegionId) -> Choice {
        let (func, mut all) = (self.func, Choice::default());
        for &inst in func[region].insts.iter().filter(|&&inst| !func[inst].op.is_parallel()) {
            let mut found = Choice::default();
            if matches!(func[inst].op, Op::For { step: 1, .. } | Op::Loop(_)) {
                self.consider(inst, &mut found);
            }
            if found.plans.is_empty() {
                func[inst].regions.iter().for_each(|&inner| found.extend(self.region(inner)));
            }
            if !(found.plans.is_empty() && found.remarks.is_empty() || self.is_independent(inst)) {
                all.extend(found);
            }
        }
        all
    }

    fn is_independent(&self, inst: InstId) -> bool {
        matches!(self.func[inst].op, Op::For { step: 1, .. })
            && independence(self.func, &self.memory.view(self.id), inst).is_ok()
    }

    /// The prices take every call of the library for a short one, which sorting is not.
    fn cycles(&self, inst: InstId) -> f64 {
        let func = self.func;
        match (func.callee(inst).map(|id| &*self.module.symbols[id].name), func[inst].args.get(2)) {
            (Some("qsort"), Some(&count)) => {
                let count = func.const_int(count).map_or(GUESSED_SORTED, |count| count.max(1) as f64);
                COMPARISON * count * count.log2()
            }
            _ => self.prices.cycles(func, inst),
        }
    }

    fn consider(&self, looping: InstId, found: &mut Choice) -> Option<()> {
        let Chooser { module, memory, program, func, .. } = *self;
        let (cycles, frequency) = (&|inst| self.cycles(inst), &|inst| Prices::frequency(func, inst));
        let tag = func[looping].op.loop_tag()?;
        let total: f64 = func[func[looping].regions[0]].insts.iter().map(|&inst| cycles(inst)).sum();
        let is_free = tag.hints == Default::default() && tag.iterations == Iterations::Unknown;
        (is_free && total >= MIN_CYCLES && !self.is_independent(looping)).then_some(())?;
        let subject =
            Subject { module, memory, program, function: self.id, func, looping, cycles, frequency };
        match pipeline(&subject) {
            Ok(pipeline) => {
                let plan = self.plan(&subject, pipeline)?;
                found.remarks.extend(tag.source.map(|source| words::shared(&subject, source, &plan)));
                found.plans.push(plan);
            }
            Err(refusal) if total >= HOT => {
                found.remarks.extend(words::refused(&subject, tag.source?, refusal))
            }
            Err(_) => {}
        }
        Some(())
    }

    fn plan(&self, subject: &Subject, pipeline: Pipeline) -> Option<Plan> {
        let (func, looping) = (self.func, subject.looping);
        let layout = Layout::of(func, &pipeline, self.program.reads_errno)?;
        let pure: f64 = pipeline.cycles.iter().skip(1).step_by(2).sum();
        let mut serial =
            pipeline.cycles.iter().step_by(2).sum::<f64>() + HANDOVER * layout.passed.len() as f64;
        let mut max_copied = vec![None; layout.homes.len()];
        for ((block, home), most) in pipeline.blocks.iter().zip(&layout.homes).zip(&mut max_copied) {
            if matches!(home, Home::CopiedAfter(_)) && !pipeline.is_filled_in_bulk(subject, block) {
                match block.size {
                    Size::Fixed(bytes) => serial += bytes as f64 / COPIED_BYTES_PER_CYCLE,
                    Size::Product(..) => *most = Some((pure * COPIED_BYTES_PER_CYCLE / 2.0) as i64),
                }
            }
        }
        if pure < MIN_CYCLES.max(serial) {
            return None;
        }
        let is_counted = pipeline.body.index.is_some();
        if self.parallel == Parallel::Always {
            let min_trips = i64::from(!is_counted);
            return Some(Plan { looping, pipeline, layout, min_trips, estimate: i64::MAX, max_copied });
        }
        let mut min_trips = (MIN_TOTAL / pure) as i64 + if is_counted { 2 } else { 0 };
        let around_shared = MIN_TRIPS_AROUND_SHARED / if is_counted { 1 } else { 4 };
        let is_shared = |&inst: &InstId| match func[inst].op {
            Op::For { .. } => most_trips(func, inst) > MIN_SHARED_TRIPS && self.is_independent(inst),
            _ => false,
        };
        let insts = func.insts_in(pipeline.body.region);
        let shared = insts.iter().copied().filter(is_shared);
        if insts.iter().any(|&inst| func[inst].op.is_parallel()) {
            min_trips = min_trips.max(around_shared);
        }
        if let Some(cycles) = shared.map(subject.cycles).reduce(f64::max) {
            (cycles < LARGE_INNER_LOOP.max(pure / 2.0)).then_some(())?;
            min_trips = min_trips.max(around_shared);
        }
        let estimate = (pure + serial) as i64;
        (!is_counted || most_trips(func, looping) >= min_trips as u64).then_some(Plan {
            looping,
            pipeline,
            layout,
            min_trips,
            estimate,
            max_copied,
        })
    }
}

impl Choice {
    fn extend(&mut self, more: Choice) {
        self.plans.extend(more.plans);
        self.remarks.extend(more.remarks);
    }
}
