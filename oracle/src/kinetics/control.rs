//! Runs regions. Each gets a `limit`, the step by which it should have ended, and shares what is left among its loops.

use asterix_ir::{Iterations, Op, Span, Target, Type};

use super::code::{Block, Nest, Step};
use super::{Guess, Kind, Node, Origin, Simulator, Slot};

/// How a region ended. The values that go along are in `passing`, and `Unreachable` ends the program.
pub(super) type Flow = Target;

/// A graph may go on for this many steps past its limit.
const GRAPH_PATIENCE: i64 = 100_000;

impl<'a> Simulator<'a> {
    pub(super) fn block(&mut self, block: &'a Block<'a>, limit: i64) -> Flow {
        self.steps += block.effort;
        if self.steps > 2 * self.setup.budget {
            let span = block.steps.iter().find_map(|step| step.nest.as_ref()).map(|nest| nest.inst.span);
            self.assume_here(span.unwrap_or(Span::NONE), Guess::CutShort);
            return Flow::Unreachable;
        }
        self.ledger.pending.instructions += block.steps.len() as f64;
        self.ledger.pending.busy += block.busy;
        let (outer_locals, mut flow) = (self.locals.len(), Flow::Yield);
        for step in &block.steps {
            match (&step.nest, step.op) {
                (None, Op::Load(_)) => self.load(step, block.gap),
                (None, Op::Store(_)) => self.store(step, block.gap),
                (None, _) => self.compute(step, block.gap),
                (Some(nest), _) => {
                    self.pipeline.occupy(block.gap);
                    let own_limit = self.steps + ((limit - self.steps) as f64 * nest.share) as i64;
                    flow = self.nest(step, nest, own_limit);
                    if flow != Flow::Yield && flow != Flow::Break(nest.id) {
                        break;
                    }
                    flow = Flow::Yield;
                    self.bind(&nest.results);
                }
            }
        }
        if flow == Flow::Yield {
            self.pass(&block.exit);
            flow = block.target;
        }
        if self.locals.len() > outer_locals {
            self.locals.drain(outer_locals..).rev().for_each(|local| self.memory.release(local));
        }
        flow
    }

    pub(super) fn pass(&mut self, slots: &[usize]) {
        self.passing.clear();
        self.passing.extend(slots.iter().map(|&slot| self.slots[slot]));
    }

    /// Slots for which nothing was passed get a guess.
    pub(super) fn bind(&mut self, slots: &[usize]) {
        for (at, &slot) in slots.iter().enumerate() {
            self.slots[slot] = self.passing.get(at).copied().unwrap_or(Slot::guess(0));
        }
    }

    fn nest(&mut self, step: &'a Step<'a>, nest: &'a Nest<'a>, limit: i64) -> Flow {
        match step.op {
            Op::If => {
                let arm = self.arm(step, nest);
                self.pipeline.branch(step.site, arm == 0, self.slots[step.args[0]].ready);
                self.block(&nest.blocks[arm], limit)
            }
            Op::Switch(cases) => {
                let Slot { bits, ready, .. } = self.slots[step.args[0]];
                let case =
                    cases.get(cases.partition_point(|case| case.high < bits)).filter(|case| case.low <= bits);
                let region = case.map_or(0, |case| case.region);
                self.pipeline.choose(step.site, u64::from(region % 64), ready);
                self.block(&nest.blocks[region as usize], limit)
            }
            Op::Block => self.block(&nest.blocks[0], limit),
            Op::Graph => self.graph(nest, limit),
            Op::Call(_) => self.call(step, nest, limit),
            Op::For { .. } | Op::Loop(_) | Op::Prune { .. } | Op::Tiles(_) => self.looping(step, nest, limit),
            _ => self.effect(step),
        }
    }

    /// Values are wrong where code was skipped, so they may neither end the program nor show convergence.
    fn arm(&mut self, step: &Step, nest: &Nest) -> usize {
        let arm = usize::from(self.slots[step.args[0]].bits == 0);
        if nest.test.as_ref().is_some_and(|test| test.arm == arm)
            && self.slots[step.args[0]].origin != Origin::Computed
        {
            self.assume_here(nest.inst.span, Guess::SampledData);
        }
        match &nest.test {
            Some(test) if self.forced == Some(test.site) => test.arm,
            _ if nest.blocks[arm].is_fatal && !nest.blocks[1 - arm].is_fatal => 1 - arm,
            Some(test) if test.arm == arm && self.skips > self.skips_before_loop => {
                let is_convergence = test.compared.iter().any(|(ty, ..)| ty.is_float());
                let is_at_bound = |&(ty, a, b): &(Type, usize, usize)| {
                    !ty.is_float()
                        && super::compute::distance(ty, self.slots[a].bits, self.slots[b].bits).abs() <= 1.0
                };
                if is_convergence && !test.compared.iter().any(is_at_bound) {
                    self.assume_here(nest.inst.span, Guess::NoConvergence);
                    return 1 - arm;
                }
                arm
            }
            _ => arm,
        }
    }

    fn graph(&mut self, nest: &'a Nest<'a>, limit: i64) -> Flow {
        let (mark, mut merged, end) = (self.ledger.mark(), 0, limit.max(self.steps) + GRAPH_PATIENCE);
        let mut block = &nest.blocks[0];
        loop {
            let flow = self.block(block, self.steps + (limit - self.steps) / 4);
            let Some(next) = nest.blocks.iter().find(|block| flow == Flow::Goto(block.id)) else {
                return flow;
            };
            if self.steps > end {
                self.assume_here(nest.inst.span, Guess::CutShort);
                self.passing.clear();
                return Flow::Yield;
            }
            self.steps += nest.blocks.len() as i64 / 16;
            self.bind(&next.params);
            self.ledger.tidy(mark, &mut merged);
            block = next;
        }
    }

    fn looping(&mut self, step: &'a Step<'a>, nest: &'a Nest<'a>, limit: i64) -> Flow {
        let node = || {
            let (kind, tag) = match step.op {
                Op::Prune { tag, .. } => (Kind::Prune, Some(tag)),
                Op::Tiles(tag) => (Kind::Tiles, Some(tag)),
                op => (Kind::Loop, op.loop_tag()),
            };
            let is_reshaped =
                tag.is_some_and(|tag| tag.source.is_some() && tag.iterations != Iterations::Unknown);
            let lanes = if let Op::For { step, .. } = *step.op { step.into() } else { 1.0 };
            Node {
                source: tag.and_then(|tag| tag.source),
                is_reshaped,
                lanes,
                ..Node::new(kind, nest.inst.span)
            }
        };
        let outer = (std::mem::replace(&mut self.skips_before_loop, self.skips), self.forced.take());
        let flow = self.within(step.site, node, |this| match *step.op {
            Op::For { step: stride, .. } => this.counted(step, nest, stride, limit),
            Op::Prune { granule, .. } => this.prune(step, nest, granule, limit),
            Op::Tiles(_) => this.tiles(step, nest, limit),
            _ => this.uncounted(nest, limit),
        });
        (self.skips_before_loop, self.forced) = outer;
        flow
    }

    fn effect(&mut self, step: &Step) -> Flow {
        let arg = |this: &Self, at: usize| this.slots[step.args[at]].bits;
        self.passing.clear();
        match *step.op {
            Op::Local { size, .. } => self.local(size),
            Op::DynamicLocal { .. } => self.local(arg(self, 0)),
            Op::Alloca => self.passing.push(Slot::of(self.memory.allocate(arg(self, 0)).0)),
            Op::Copy => self.copy(arg(self, 0), arg(self, 1), arg(self, 2)),
            Op::Fill => self.fill(arg(self, 0), arg(self, 1) as u8, arg(self, 2)),
            Op::AtomicUpdate(_) | Op::CompareSwap => {
                self.passing.push(self.memory.read(arg(self, 0), step.lane_bytes))
            }
            Op::VaStart => self.start_arguments(arg(self, 0)),
            Op::VaArg => {
                let (list, next) = (arg(self, 0), self.memory.read(arg(self, 0), 8).bits);
                self.passing.push(self.memory.read(next, step.lane_bytes));
                self.memory.write(list, 8, Slot::of(next.wrapping_add(8)));
            }
            Op::Trap => return Flow::Unreachable,
            _ => {}
        }
        Flow::Yield
    }

    fn local(&mut self, size: u64) {
        let (pointer, _) = self.memory.allocate(size);
        self.locals.push(pointer);
        self.passing.push(Slot::of(pointer));
    }
}
