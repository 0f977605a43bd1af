//! The sums over all runs: blocks, their transitions, and the call graph.

use std::collections::{BTreeMap, BTreeSet};

use asterix_recorder::format::Hazard;

use crate::Error;
use crate::program::{BlockId, Call, CallId, Count, FunctionId, LoopId, Program};
use crate::run::{Memory, Run, Seen};

pub struct Profile {
    pub program: Program,
    pub(crate) runs: usize,
    counters: Vec<u64>,
    /// For each block.
    pub(crate) counts: Vec<u64>,
    /// Only those that ran.
    pub(crate) calls: Vec<CallEdge>,
    /// For each function, all its entries.
    pub(crate) entries: Vec<u64>,
    pub(crate) dependences: BTreeMap<(LoopId, Hazard, usize, usize), Seen>,
    /// Each loop's work and critical path.
    pub(crate) paths: BTreeMap<LoopId, (u64, u64)>,
    /// Of the longest run that followed memory.
    pub(crate) memory: Option<Memory>,
}

#[derive(Clone, Copy)]
pub(crate) struct CallEdge {
    pub call: CallId,
    pub block: BlockId,
    pub caller: FunctionId,
    pub callee: FunctionId,
    pub count: u64,
    /// Compared with the callee's other edges, how much of its work came this way.
    pub weight: f64,
}

impl Profile {
    pub(crate) fn of(
        program: Program,
        runs: impl Iterator<Item = Result<Run, Error>>,
    ) -> Result<Profile, Error> {
        let maxima: BTreeSet<usize> = program.loops.iter().map(|source| source.longest as usize).collect();
        let mut profile = Profile {
            counters: vec![0; program.counters as usize],
            program,
            runs: 0,
            counts: Vec::new(),
            calls: Vec::new(),
            entries: Vec::new(),
            dependences: BTreeMap::new(),
            paths: BTreeMap::new(),
            memory: None,
        };
        let mut targets = BTreeMap::<_, u64>::new();
        for run in runs {
            let run = run?;
            profile.runs += 1;
            for (at, (sum, count)) in profile.counters.iter_mut().zip(run.counters).enumerate() {
                *sum = if maxima.contains(&at) { count.max(*sum) } else { sum.saturating_add(count) };
            }
            run.targets
                .into_iter()
                .for_each(|(call, callee, count)| *targets.entry((call, callee)).or_default() += count);
            run.memory.into_iter().for_each(|memory| profile.add(memory));
        }
        profile.count_blocks();
        profile.count_calls(targets);
        Ok(profile)
    }

    fn add(&mut self, memory: Memory) {
        for &(id, work, path) in &memory.paths {
            let sums = self.paths.entry(id).or_default();
            *sums = (sums.0.saturating_add(work), sums.1.saturating_add(path));
        }
        for &seen in &memory.dependences {
            let key = (seen.looping, seen.hazard, seen.source, seen.sink);
            let known = self.dependences.entry(key).or_insert(Seen { iterations: 0, ..seen });
            known.iterations = known.iterations.saturating_add(seen.iterations);
            (known.distance, known.is_exact) =
                (known.distance.min(seen.distance), known.is_exact || seen.is_exact);
        }
        if self.memory.as_ref().is_none_or(|longest| longest.work() < memory.work()) {
            self.memory = Some(memory);
        }
    }

    fn count_blocks(&mut self) {
        let counted =
            |count: &Count| if let &Count::Counter(at) = count { self.counters[at as usize] } else { 0 };
        let mut counts: Vec<u64> = self.program.blocks.iter().map(|block| counted(&block.count)).collect();
        for (id, block) in BlockId::all(&self.program.blocks) {
            counts[id] = match &block.count {
                Count::Counter(_) => continue,
                Count::Sum(parts) => parts.iter().fold(0, |sum: u64, &part| sum.saturating_add(counts[part])),
                &Count::Difference(whole, part) => counts[whole].saturating_sub(counts[part]),
            };
        }
        self.counts = counts;
    }

    fn count_calls(&mut self, mut counts: BTreeMap<(CallId, FunctionId), u64>) {
        let program = &self.program;
        let direct = CallId::all(&program.calls)
            .filter_map(|(id, call)| Some(((id, call.callee?), self.counts[call.block])));
        counts.extend(direct);
        let mut called = vec![0u64; program.functions.len()];
        counts
            .iter()
            .for_each(|(&(_, callee), &count)| called[callee] = called[callee].saturating_add(count));
        let entries = |(id, function): (_, &crate::program::Function)| {
            function.entry.map_or(called[id], |entry| self.counts[entry])
        };
        self.entries = FunctionId::all(&program.functions).map(entries).collect();
        // What a library has called goes to the calls that gave it the function, by the time that those took.
        let mut givers = BTreeMap::<FunctionId, Vec<(CallId, f64)>>::new();
        for (id, call) in CallId::all(&program.calls).filter(|(_, call)| self.counts[call.block] > 0) {
            let time = self.spent_in(call).max(0.5);
            call.callbacks.iter().for_each(|&callback| givers.entry(callback).or_default().push((id, time)));
        }
        for (callback, givers) in givers {
            let mut left = self.entries[callback].saturating_sub(called[callback]);
            let mut time_left: f64 = givers.iter().map(|giver| giver.1).sum();
            for (id, time) in givers {
                let count = left.min((left as f64 * time / time_left).round() as u64);
                *counts.entry((id, callback)).or_default() += count;
                (left, time_left) = (left - count, time_left - time);
            }
        }
        let edges = counts.into_iter().filter(|&(_, count)| count > 0).map(|((call, callee), count)| {
            let (block, spent) = (program.calls[call].block, self.spent_in(&program.calls[call]));
            let weight = count as f64 + spent * (count as f64 / self.counts[block].max(1) as f64).min(1.0);
            CallEdge { call, block, caller: program.blocks[block].function, callee, count, weight }
        });
        self.calls = edges.collect();
    }

    fn spent_in(&self, call: &Call) -> f64 {
        call.spent.map_or(0, |counter| self.counters[counter as usize]) as f64
    }

    pub fn runs(&self) -> usize {
        self.runs
    }

    /// Whether some run has followed memory.
    pub fn has_memory(&self) -> bool {
        self.memory.is_some()
    }

    /// In operations.
    pub fn work(&self) -> f64 {
        self.blocks_that_ran().map(|block| self.work_of(block)).sum()
    }

    /// Each function's name, and how often it was entered.
    pub fn calls_by_function(&self) -> impl Iterator<Item = (&str, u64)> {
        self.program.functions.iter().zip(&self.entries).map(|(function, &count)| (&*function.name, count))
    }

    pub(crate) fn work_of(&self, block: BlockId) -> f64 {
        self.counts[block] as f64 * f64::from(self.program.blocks[block].work)
    }

    pub(crate) fn blocks_that_ran(&self) -> impl Iterator<Item = BlockId> {
        BlockId::all(&self.counts).filter(|(_, count)| **count > 0).map(|(id, _)| id)
    }

    /// Where control went from a block, and how often. Each arm has a block of its own, so the counts say that.
    pub(crate) fn transitions(&self, from: BlockId) -> impl Iterator<Item = (BlockId, u64)> {
        let all = self.program.blocks[from]
            .next
            .iter()
            .map(move |&to| (to, self.counts[from].min(self.counts[to])));
        all.filter(|&(_, count)| count > 0)
    }

    /// How often the loop ran, its iterations in all, and the most of one run.
    pub(crate) fn trips(&self, id: LoopId) -> (u64, u64, u64) {
        let source = &self.program.loops[id];
        let (entries, last) = (self.counts[source.entry], u64::from(source.tests_last));
        let trips = source.latch.map_or(0, |latch| self.counts[latch]).saturating_add(last * entries);
        (entries, trips, (self.counters[source.longest as usize] + last).max(trips.div_ceil(entries.max(1))))
    }
}
