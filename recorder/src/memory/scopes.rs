//! The open calls and loops, and which of them become instances with epochs of their own.
//!
//! That must be decided on entry. So a scope is taken for an instance unless it has been light of late, and gives its
//! epochs back if it turns out light. A plain nest is one epoch, and a long loop keeps only its first iterations apart.

use super::{Origin, Stamp, Tracker};
use crate::format::MIN_EPOCH;

/// After so many light runs in a row, the next is expected to be light.
const LIGHT_RUNS: u8 = 8;
/// Further iterations of a nest or a dependent loop would show nothing new. An independent one shows its width.
const DEPENDENT_TRIPS: u64 = 16;
const INDEPENDENT_TRIPS: u64 = 1024;
const INSTANCES_PER_LOOP: usize = 16_384;
/// Near the root there is room for twice as many.
const MAX_INSTANCES: usize = 60_000;
const NEAR_ROOT: usize = 8;
/// Each column of a grid may read from each row. Past so many such links loops keep no iterations apart, and past twice
/// as many nothing becomes an instance.
const MAX_INPUTS: usize = 400_000;
/// A recursion of more calls is one task, so nothing further within it is kept apart.
const SMALL_RECURSION: u32 = 32;

#[derive(Clone, Default)]
pub struct ScopeState {
    open: u32,
    /// Since it was last closed.
    reentries: u32,
    light_runs: u8,
    pub work: u64,
    pub critical_path: u64,
}

pub struct Frame {
    pub scope: u32,
    call: Option<u32>,
    pub entered: Stamp,
    work_before: u64,
    instance: Option<usize>,
    /// The depth of the nearest instance, this one included.
    host: Option<usize>,
    /// Nothing within it becomes an instance.
    is_closed: bool,
    parts: Parts,
    /// An instance has ended within the current iteration.
    has_fresh_part: bool,
}

/// The instances within one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Parts {
    None,
    /// Only of this loop, which is plain itself.
    Nest(u32),
    Several,
}

impl Tracker {
    pub fn announce(&mut self, call: u32, list: u32) {
        self.announced = Some((call, list));
    }

    fn is_loop(&self, scope: u32) -> bool {
        scope as usize >= self.shape.functions
    }

    pub fn enter(&mut self, scope: u32, work: u32) -> usize {
        self.advance(1);
        let (depth, (call, list)) =
            (self.frames.len(), self.announced.take().filter(|_| !self.is_loop(scope)).unzip());
        let (around, work_before) = (self.frames.last(), self.work());
        let state = &mut self.scopes[scope as usize];
        state.reentries = if state.open == 0 { 0 } else { state.reentries.saturating_add(1) };
        let is_closed = around.is_some_and(|around| around.is_closed) || state.reentries > SMALL_RECURSION;
        state.open += 1;
        let room = if depth < NEAR_ROOT { 2 * MAX_INSTANCES } else { MAX_INSTANCES };
        let (mut host, mut instance) = (around.and_then(|around| around.host), None);
        let has_room = self.epochs.instances() < room && self.epochs.inputs() < 2 * MAX_INPUTS;
        if !is_closed && state.light_runs < LIGHT_RUNS && has_room {
            (host, instance) = (Some(depth), Some(self.epochs.open(scope, call, (self.now, work_before))));
        }
        if self.is_loop(scope) {
            self.loops.enter(scope, self.now);
        }
        let (entered, parts) = (self.now, Parts::None);
        self.frames.push(Frame {
            scope,
            call,
            entered,
            work_before,
            instance,
            host,
            is_closed,
            parts,
            has_fresh_part: false,
        });
        list.into_iter().for_each(|list| self.uses(list));
        self.advance(work);
        depth
    }

    pub fn iterate(&mut self, depth: usize, work: u32) {
        if self.frames.len() > depth + 1 {
            self.leave(depth + 1);
        }
        self.now += 1;
        let Some(frame) = self.frames.get(depth).filter(|frame| self.is_loop(frame.scope)) else { return };
        let trips = self.loops.iterate(self.now);
        if frame.has_fresh_part {
            self.end_round(depth, trips);
        }
        self.advance(work);
    }

    #[cold]
    fn end_round(&mut self, depth: usize, trips: u64) {
        let (time, frame) = ((self.now, self.work()), &mut self.frames[depth]);
        let Some(instance) = frame.instance else { return };
        frame.has_fresh_part = false;
        if frame.parts != Parts::Several && trips >= DEPENDENT_TRIPS {
            frame.is_closed = true;
            return self.epochs.flatten(instance);
        }
        let most = if self.loops.carries_flow() { DEPENDENT_TRIPS } else { INDEPENDENT_TRIPS };
        frame.is_closed = trips >= most
            || self.epochs.instances() - instance >= INSTANCES_PER_LOOP
            || self.epochs.inputs() >= MAX_INPUTS;
        self.epochs.next_round(frame.is_closed, time);
    }

    pub fn leave(&mut self, depth: usize) {
        while self.frames.len() > depth
            && let Some(frame) = self.frames.pop()
        {
            let (work, is_loop) = (self.work() - frame.work_before, self.is_loop(frame.scope));
            let state = &mut self.scopes[frame.scope as usize];
            state.open -= 1;
            let path = if is_loop { self.loops.leave(self.now) } else { 0 };
            if state.open == 0 {
                state.light_runs = if work < MIN_EPOCH { state.light_runs.saturating_add(1) } else { 0 };
                (state.work, state.critical_path) = (state.work + work, state.critical_path + path.min(work));
            }
            let origin = frame.call.map_or(frame.scope as usize, |call| self.shape.scopes + call as usize);
            self.origins[self.shape.sites + origin] = Origin { first: frame.entered, last: self.now };
            match frame.instance {
                Some(instance) if work < MIN_EPOCH => self.epochs.dissolve(instance),
                Some(instance) => self.keep(&frame, instance, is_loop),
                None => {}
            }
        }
    }

    fn keep(&mut self, frame: &Frame, instance: usize, is_loop: bool) {
        let is_plain = is_loop && frame.parts != Parts::Several;
        if is_plain {
            self.epochs.flatten(instance);
        }
        self.advance(1);
        self.epochs.close(instance, (self.now, self.work()));
        if let Some(host) = self.frames.last().and_then(|around| around.host) {
            let (host, own) = (&mut self.frames[host], Parts::Nest(frame.scope));
            host.parts =
                if is_plain && [Parts::None, own].contains(&host.parts) { own } else { Parts::Several };
            host.has_fresh_part = true;
        }
    }
}
