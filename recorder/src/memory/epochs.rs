//! The run as a sequence of epochs, each within one instance of a call or loop, and what each reads from earlier ones.

use alloc::vec;
use alloc::vec::Vec;

use super::footprint::Footprint;
use super::{Stamp, Stretch};
use crate::format::Numbers;

/// A stamp, and the work up to it.
type Time = (Stamp, u64);

const RECENT: usize = 64;

struct Instance {
    scope: u32,
    call: Option<u32>,
    first_epoch: usize,
    last_epoch: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    Plain,
    /// It begins an iteration of the innermost instance.
    Round,
    /// It holds all the remaining iterations.
    Rest,
}

struct Epoch {
    kind: Start,
    start: Time,
    /// Where its part of `inputs`, and of the footprint, begins.
    first_input: usize,
    first_range: usize,
    /// The last input that came from it, if that is still there.
    as_input: usize,
}

/// From one epoch through memory, or from several through registers, with no bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Input {
    first: usize,
    last: usize,
    is_value: bool,
    bytes: u64,
}

pub struct Epochs {
    /// Of the current epoch.
    pub start: Stamp,
    pub footprint: Footprint,
    instances: Vec<Instance>,
    epochs: Vec<Epoch>,
    inputs: Vec<Input>,
    /// The last producer for each of some sites: its time and its input.
    latest: [(Stretch, usize); RECENT],
    /// Values that the current epoch is known to use.
    values: [(Stamp, Stamp); RECENT],
    /// The last single epoch that gave it one.
    last_values: Stretch,
}

impl Epochs {
    pub fn new() -> Epochs {
        let root = Epoch { kind: Start::Plain, start: (1, 0), first_input: 0, first_range: 0, as_input: 0 };
        let (footprint, values) = (Footprint::new(), [(0, 0); RECENT]);
        Epochs {
            start: 1,
            footprint,
            instances: Vec::new(),
            epochs: vec![root],
            inputs: Vec::new(),
            latest: [Default::default(); RECENT],
            values,
            last_values: Stretch::default(),
        }
    }

    pub fn instances(&self) -> usize {
        self.instances.len()
    }

    pub fn inputs(&self) -> usize {
        self.inputs.len()
    }

    fn current(&self) -> &Epoch {
        &self.epochs[self.epochs.len() - 1]
    }

    fn at(&self, stamp: Stamp) -> usize {
        self.epochs.partition_point(|epoch| epoch.start.0 <= stamp).saturating_sub(1)
    }

    /// The current epoch reads, for the first time, bytes that were written then.
    #[inline(always)]
    pub fn consume(&mut self, site: u16, written: Stamp, bytes: u64) {
        let slot = usize::from(site) % RECENT;
        if self.latest[slot].0.has(written) {
            self.inputs[self.latest[slot].1].bytes += bytes;
        } else if written != 0 && written < self.start {
            self.latest[slot] = self.consume_other(written, bytes);
        }
    }

    #[inline(never)]
    fn consume_other(&mut self, written: Stamp, bytes: u64) -> (Stretch, usize) {
        let producer = self.at(written);
        let (fresh, mut position) = (
            Input { first: producer, last: producer, is_value: false, bytes: 0 },
            self.epochs[producer].as_input,
        );
        let is_there = self.inputs.get(position).is_some_and(|&input| Input { bytes: 0, ..input } == fresh);
        if !is_there || position < self.current().first_input {
            position = self.inputs.len();
            self.inputs.push(fresh);
        }
        self.inputs[position].bytes += bytes;
        self.epochs[producer].as_input = position;
        let [start, end] = [producer, producer + 1].map(|at| self.epochs[at].start.0);
        (Stretch::between(start, end), position)
    }

    /// The current epoch uses a value that was made in this time.
    #[inline(always)]
    pub fn consume_value(&mut self, first: Stamp, last: Stamp) {
        if first != 0 && first < self.start && self.values[first as usize % RECENT] != (first, last) {
            self.consume_new_value(first, last);
        }
    }

    #[inline(never)]
    fn consume_new_value(&mut self, first: Stamp, last: Stamp) {
        if first == last && self.last_values.has(first) {
            return;
        }
        self.values[first as usize % RECENT] = (first, last);
        let input = Input {
            first: self.at(first),
            last: self.at(last.min(self.start - 1)),
            is_value: true,
            bytes: 0,
        };
        if input.first == input.last {
            let [start, end] = [input.first, input.first + 1].map(|at| self.epochs[at].start.0);
            self.last_values = Stretch::between(start, end);
        }
        if !self.inputs[self.current().first_input..].iter().rev().take(RECENT).any(|&known| known == input) {
            self.inputs.push(input);
            if self.inputs.len().is_multiple_of(1 << 12) {
                self.settle();
            }
        }
    }

    /// Sums up what the current epoch has so far.
    fn settle(&mut self) {
        let (own, &Epoch { first_input, first_range, start, .. }) = (self.epochs.len() - 1, self.current());
        let mut inputs = self.inputs.split_off(first_input);
        inputs.retain(|input| input.first < own);
        inputs.iter_mut().for_each(|input| input.last = input.last.min(own - 1));
        inputs.sort_unstable();
        inputs.dedup_by(|next, kept| {
            let is_same = Input { bytes: kept.bytes, ..*next } == *kept;
            kept.bytes += if is_same { next.bytes } else { 0 };
            is_same
        });
        self.inputs.extend(inputs);
        self.footprint.settle(first_range);
        self.last_values = Stretch::default();
        (self.start, self.latest, self.values) = (start.0, [Default::default(); RECENT], [(0, 0); RECENT]);
    }

    fn begin(&mut self, kind: Start, start: Time) {
        self.settle();
        let (first_input, first_range) = (self.inputs.len(), self.footprint.begin());
        self.epochs.push(Epoch { kind, start, first_input, first_range, as_input: 0 });
        self.start = start.0;
    }

    pub fn open(&mut self, scope: u32, call: Option<u32>, time: Time) -> usize {
        let (instance, first_epoch) = (self.instances.len(), self.epochs.len());
        self.instances.push(Instance { scope, call, first_epoch, last_epoch: first_epoch });
        self.begin(Start::Plain, time);
        instance
    }

    pub fn next_round(&mut self, is_rest: bool, time: Time) {
        self.begin(if is_rest { Start::Rest } else { Start::Round }, time);
    }

    pub fn close(&mut self, instance: usize, time: Time) {
        self.instances[instance].last_epoch = self.epochs.len() - 1;
        self.begin(Start::Plain, time);
    }

    /// Makes one epoch of an open instance.
    pub fn flatten(&mut self, instance: usize) {
        self.epochs.truncate(self.instances[instance].first_epoch + 1);
        self.instances.truncate(instance + 1);
        self.settle();
    }

    /// Makes an open instance a part of the epoch before it.
    pub fn dissolve(&mut self, instance: usize) {
        self.epochs.truncate(self.instances[instance].first_epoch);
        self.instances.truncate(instance);
        self.settle();
    }

    pub fn each_start(&mut self, visit: &mut impl FnMut(&mut Stamp)) {
        self.epochs.iter_mut().for_each(|epoch| visit(&mut epoch.start.0));
        self.settle();
    }

    /// Epochs and instances are named by their distance, which repeats from round to round and so compresses well.
    pub fn write(&mut self, numbers: &mut Numbers, work: u64) {
        self.settle();
        let firsts = [0].into_iter().chain(self.instances.iter().map(|instance| instance.first_epoch));
        numbers.table(self.instances.iter().zip(firsts).map(|(instance, before)| {
            let &Instance { scope, call, first_epoch, last_epoch, .. } = instance;
            [
                scope.into(),
                call.map_or(0, |call| u64::from(call) + 1),
                (first_epoch - before) as u64,
                (last_epoch - first_epoch) as u64,
            ]
        }));
        numbers.put([self.epochs.len() as u64]);
        for (at, epoch) in self.epochs.iter().enumerate() {
            let next = self.epochs.get(at + 1);
            numbers.put([epoch.kind as u64, next.map_or(work, |next| next.start.1) - epoch.start.1]);
            let inputs =
                &self.inputs[epoch.first_input..next.map_or(self.inputs.len(), |next| next.first_input)];
            numbers.table(
                inputs
                    .iter()
                    .map(|input| [(at - input.last) as u64, (input.last - input.first) as u64, input.bytes]),
            );
            self.footprint.write(numbers, epoch.first_range, next.map(|next| next.first_range));
        }
    }
}
