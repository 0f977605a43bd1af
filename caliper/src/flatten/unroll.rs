//! Unrolls a loop of any form, expanding only as many iterations as it takes to know the rest.
//!
//! Three iterations show how the variables move, and so when a test will next change its answer. If that is
//! far off, the variables are set forward to the middle and to the end of the stretch, and only those two
//! iterations are expanded.

use asterix_ir::{Span, Type};

use super::branches::Jump;
use super::guards::Reach;
use super::trend::{EVIDENCE, Observations, Trend, forecast, trends};
use super::value::{Address, Known};
use super::{Flattener, Frame};
use crate::Assumed;
use crate::classes::{Folding, Footprint, Node, NodeRef, ObjectId, Samples, Scope, fold};

/// Flattens one iteration, and tells whether another follows.
pub type Body<'a, 'm> = dyn FnMut(&mut Flattener<'m>, &mut Frame<'m>) -> bool + 'a;

/// The trip count of a loop of which nothing is known.
const ASSUMED_TRIPS: u64 = 10;

const SHORT_LOOP: u64 = 10;

/// How many iterations are expanded in search of an end that cannot be foreseen.
const PATIENCE: usize = 130;

/// For this many expanded iterations, a change in any test ends a stretch; later only one in an exit test.
const ATTENTION: usize = 16;

/// The shortest stretch that two iterations can stand for.
const SHORTEST_STRETCH: u64 = 4;

#[derive(Default)]
struct Unrolling {
    samples: Samples,
    /// The iteration to expand next.
    next: u64,
    /// What the iterations since the last skip showed.
    history: Vec<Observations>,
    /// How far the exit tests of the first iteration were from changing.
    first_distance: u64,
    /// The latest exits that may have been taken.
    doubtful: Vec<Jump>,
    /// The exits that end the loop.
    exits: Option<Vec<Jump>>,
}

enum Plan {
    Expand,
    SkipTo(u64),
    Assume(u64, Assumed),
}

impl<'m> Flattener<'m> {
    /// Leaves the jumps that end the loop pending. Returns whether its end had to be assumed.
    pub(super) fn unroll(&mut self, frame: &mut Frame<'m>, span: Span, body: &mut Body<'_, 'm>) -> bool {
        if self.guards.newest(Reach::Maybe, 0).is_some() {
            self.assume(span, Assumed::BothArms);
        }
        let (module, depth) = (self.module, self.outer.len());
        self.listing.comment(depth, || format!("loop at {}", module.locate(span)));
        let floor = std::mem::replace(&mut self.guards.floor, self.guards.stack.len());
        let observed = std::mem::take(&mut self.observed);
        self.outer.push(std::mem::take(&mut self.scope));
        let mut state = Unrolling::default();
        let assumed = self.expand(frame, span, body, &mut state);
        (self.guards.floor, self.observed) = (floor, observed);
        if !assumed && !state.doubtful.is_empty() && state.next > 1 {
            self.assume(span, Assumed::NoEarlyExit);
        }
        let exits = state.exits.unwrap_or(state.doubtful);
        self.close(span, state.samples, exits);
        assumed
    }

    fn expand(
        &mut self,
        frame: &mut Frame<'m>,
        span: Span,
        body: &mut Body<'_, 'm>,
        state: &mut Unrolling,
    ) -> bool {
        loop {
            self.iterate(frame, body, state);
            if state.exits.is_some() || self.is_spent() {
                return state.exits.is_none();
            }
            match self.plan(state) {
                Plan::Expand => {}
                Plan::SkipTo(last) => {
                    if self.calls.split_last().is_some_and(|(current, callers)| callers.contains(current)) {
                        self.assume(span, Assumed::EvenRecursion);
                    }
                    let trends = trends(&state.history, state.next - 1);
                    self.summarize(frame, body, state, last, &trends);
                }
                Plan::Assume(trips, assumed) => {
                    self.assume(span, assumed);
                    let trends = trends(&state.history, state.next - 1);
                    if trips >= state.next + SHORTEST_STRETCH && !self.options.expand_fully {
                        self.summarize(frame, body, state, trips - 1, &trends);
                    }
                    while state.next < trips && state.exits.is_none() && !self.is_spent() {
                        self.iterate(frame, body, state);
                    }
                    for trend in trends {
                        self.memory.store(trend.address, trend.ty, trend.after(None), &self.guards);
                    }
                    return state.exits.is_none();
                }
            }
            if state.exits.is_some() {
                return false;
            }
        }
    }

    fn plan(&self, state: &Unrolling) -> Plan {
        if state.history.len() < EVIDENCE {
            return Plan::Expand;
        }
        let (forecast, expanded) = (forecast(&state.history), state.samples.scopes.len());
        let is_patient = expanded < PATIENCE || self.options.expand_fully && forecast.irregular;
        let ahead = match (forecast.exit, forecast.other) {
            (Some(exit), Some(other)) if expanded < ATTENTION && !self.effort.coarse => exit.min(other),
            (Some(exit), _) => exit,
            (None, _) if forecast.irregular && is_patient => return Plan::Expand,
            // The test that ends the loop may be hidden in a call, or behind a flag.
            (None, Some(other)) if state.doubtful.is_empty() && is_patient => other,
            _ if state.doubtful.is_empty() && is_patient && !self.effort.coarse => {
                return Plan::Expand;
            }
            _ if state.first_distance > 0 && state.history.iter().any(|seen| seen.conditional_step) => {
                return Plan::Assume(state.first_distance, Assumed::TripsFromDistance);
            }
            _ => return Plan::Assume(ASSUMED_TRIPS, Assumed::Trips(ASSUMED_TRIPS.max(state.next))),
        };
        let unchanged = state.next.checked_add(ahead - 1).filter(|_| expanded < 8 * PATIENCE);
        match unchanged {
            Some(end) if ahead > SHORTEST_STRETCH && end > self.short_loop() => Plan::SkipTo(end - 1),
            None if !self.options.expand_fully => Plan::Assume(state.next, Assumed::Trips(state.next)),
            _ => Plan::Expand,
        }
    }

    /// A loop with no more iterations than this is expanded whole.
    fn short_loop(&self) -> u64 {
        match self.effort.coarse {
            _ if self.options.expand_fully => u64::MAX,
            true => 0,
            false => SHORT_LOOP,
        }
    }

    fn iterate(&mut self, frame: &mut Frame<'m>, body: &mut Body<'_, 'm>, state: &mut Unrolling) {
        let (mark, height, depth) = (self.jumps.len(), self.guards.stack.len(), self.outer.len());
        self.scopes_made += 1;
        self.scope = Scope { id: self.scopes_made, repeats: state.next > 0, ..Scope::default() };
        self.listing.comment(depth, || format!("iteration {}", state.next));
        let goes_on = body(self, frame);
        self.listing.drop_heading(depth);
        self.guards.stack.truncate(height);

        let exits: Vec<Jump> = self.jumps.drain(mark..).filter(|jump| jump.path.live).collect();
        if !goes_on {
            state.exits = Some(exits);
        } else if !exits.is_empty() {
            state.doubtful = exits;
        }
        let mut observed = std::mem::take(&mut self.observed);
        observed.cells = self.written_cells();
        if state.next == 0 {
            let distances = observed.tests.iter().filter(|test| test.is_exit);
            let nearest = distances.map(|test| test.difference.unsigned_abs()).min();
            state.first_distance = nearest.and_then(|distance| distance.try_into().ok()).unwrap_or(0);
        }
        self.steps += self.scope.nodes.len() as u64 / 2;
        state.history.push(observed);
        state.samples.scopes.push(std::mem::take(&mut self.scope));
        state.samples.iterations.push(state.next);
        state.next = state.next.saturating_add(1);
    }

    fn written_cells(&self) -> Vec<(Address, Type, Known)> {
        let mut cells = Vec::new();
        for (&object, traffic) in &self.scope.traffic {
            for write in traffic.writes.iter().filter(|write| write.bytes.is_cell()) {
                let address = Address { offset: write.bytes.start, ..Address::start_of(object) };
                cells.extend(self.memory.cell(address, &self.guards).map(|(ty, value)| (address, ty, value)));
            }
        }
        cells.sort_by_key(|cell| cell.0);
        cells
    }

    /// Goes on through iteration `last`, expanding only that one and one on the way.
    fn summarize(
        &mut self,
        frame: &mut Frame<'m>,
        body: &mut Body<'_, 'm>,
        state: &mut Unrolling,
        last: u64,
        trends: &[Trend],
    ) {
        let first = state.samples.scopes.len() - 1;
        let middle = (!self.effort.coarse).then(|| (state.next - 1).midpoint(last));
        for target in middle.into_iter().chain([last]) {
            let (from, depth) = (state.next, self.outer.len());
            self.listing.comment(depth, || match target - from {
                1 => format!("iteration {from} is like its neighbours"),
                _ => format!("iterations {from} to {} are like their neighbours", target - 1),
            });
            for (object, bytes) in swept(&state.samples, target) {
                self.memory.forget(object, bytes, &self.guards);
            }
            for trend in trends {
                self.memory.store(trend.address, trend.ty, trend.after(Some(target - 1)), &self.guards);
            }
            state.next = target;
            state.history.clear();
            self.iterate(frame, body, state);
            if state.exits.is_some() {
                return;
            }
        }
        state.samples.gaps.push(first..state.samples.scopes.len());
    }

    /// Puts the classes of the loop into the scope around it.
    fn close(&mut self, span: Span, samples: Samples, mut exits: Vec<Jump>) {
        let (first, last) = (samples.scopes[0].id, samples.scopes[samples.scopes.len() - 1].id);
        let (memory, outer) = (&mut self.memory, &mut self.outer);
        let claim = &mut |variable: ObjectId| {
            let object = memory.object_mut(variable)?;
            let declaration = object.declaration?;
            // A later iteration of an outer loop may stand for many, and would multiply the declaration.
            let scope = outer.iter_mut().rev().find(|scope| scope.id == declaration.scope || scope.repeats);
            let scope = scope.filter(|scope| scope.id == declaration.scope)?;
            object.declaration = None;
            let node = &mut scope.nodes[declaration.index as usize];
            Some(Node { weight: std::mem::take(&mut node.weight), label: node.label.take(), ..node.clone() })
        };
        let (threshold, listing) = (self.options.threshold, &mut self.listing);
        let folded = fold(samples, Folding { span: Some(span), threshold, listing, claim });

        self.scope = self.outer.pop().unwrap_or_default();
        let guards = &self.guards;
        let guard = guards.predicates(0).next().map(|guard| guard.id);
        let base = self.scope.absorb(folded.scope, guard, |guard| guards.holds(guard));
        let moved = |node: NodeRef| match node.scope {
            scope if scope == last => {
                Some(NodeRef { scope: self.scope.id, index: base + folded.last[node.index as usize] })
            }
            scope => (scope < first).then_some(node),
        };
        for jump in &mut exits {
            jump.path.condition = jump.path.condition.and_then(moved);
            jump.path.values.iter_mut().for_each(|value| value.node = value.node.and_then(moved));
        }
        self.jumps.extend(exits);
    }
}

/// What the iterations before `target` may write, going by the latest samples.
fn swept(samples: &Samples, target: u64) -> Vec<(ObjectId, Footprint)> {
    let latest = samples.scopes.len() - 1;
    let (now, before) = (&samples.scopes[latest], &samples.scopes[latest - 1]);
    let (elapsed, remaining) =
        (samples.iterations[latest] - samples.iterations[latest - 1], target - samples.iterations[latest]);
    let mut swept = Vec::new();
    for (&object, traffic) in &now.traffic {
        for write in &traffic.writes {
            let earlier =
                before.traffic.get(&object).and_then(|t| t.writes.iter().find(|w| w.site == write.site));
            let step =
                earlier.map_or(0, |earlier| (write.bytes.start - earlier.bytes.start) / i128::from(elapsed));
            let end = Address::start_of(object).moved(step.checked_mul(i128::from(remaining - 1))).offset;
            let behind = earlier.map_or(write.bytes, |earlier| earlier.bytes.joined(write.bytes, step));
            swept.push((object, behind.union(write.bytes.joined(write.bytes.shifted(end), step))));
        }
    }
    swept
}
