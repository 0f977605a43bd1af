//! What the iterations of a loop pass to each other through memory, and what the loop reads and writes as a whole.

use std::collections::BTreeMap;

use asterix_ir::Name;
use rustc_hash::FxHashMap;

use super::{Access, Footprint, ObjectId, Samples, Site, Traffic};

/// A read that sees what an earlier iteration wrote.
pub struct Carried {
    pub from: u32,
    pub to: u32,
    /// Set if what is carried is a scalar variable.
    pub variable: Option<ObjectId>,
    pub text: Option<Name>,
}

/// The accesses of one object, each with the index of its sample.
#[derive(Default)]
struct History {
    reads: Vec<(usize, Access)>,
    writes: Vec<(usize, Access)>,
}

/// How many write sites of one object a read is compared with.
const MAX_WRITERS: usize = 256;

/// Empties the traffic of the samples. `vertex` renumbers the nodes of a sample.
pub fn trace(
    samples: &mut Samples,
    vertex: impl Fn(usize, u32) -> u32,
) -> (Vec<Carried>, BTreeMap<ObjectId, Traffic>) {
    let mut histories: BTreeMap<ObjectId, History> = BTreeMap::new();
    for (sample, scope) in samples.scopes.iter_mut().enumerate() {
        for (object, traffic) in std::mem::take(&mut scope.traffic) {
            let history = histories.entry(object).or_default();
            let tag = |access: Access| (sample, Access { node: vertex(sample, access.node), ..access });
            history.reads.extend(traffic.reads.into_iter().map(tag));
            history.writes.extend(traffic.writes.into_iter().map(tag));
        }
    }
    let mut carried = Vec::new();
    let traffic = histories
        .into_iter()
        .map(|(object, history)| (object, trace_object(object, history, &samples.iterations, &mut carried)))
        .collect();
    (carried, traffic)
}

fn trace_object(
    object: ObjectId,
    mut history: History,
    iterations: &[u64],
    carried: &mut Vec<Carried>,
) -> Traffic {
    confine_to_rows(&mut history.reads, iterations);
    confine_to_rows(&mut history.writes, iterations);
    let (mut exposed, mut written) = (Merged::default(), Merged::default());
    let (mut reads, mut writes) = (history.reads.as_slice(), history.writes.as_slice());
    for (sample, &iteration) in iterations.iter().enumerate() {
        let now = |accesses: &[(usize, Access)]| accesses.partition_point(|access| access.0 == sample);
        let (reading, writing);
        (reading, reads) = reads.split_at(now(reads));
        (writing, writes) = writes.split_at(now(writes));
        for (_, write) in writing {
            written.fill_gap_before(write, iteration);
        }
        for (_, read) in reading {
            // A scalar stays where it is, so even a single iteration shows what the next would read.
            let same_time = writing.iter().filter(|_| read.scalar).map(|(_, write)| write);
            let sources = written.accesses().chain(same_time).take(MAX_WRITERS);
            carried.extend(sources.filter(|write| write.bytes.overlaps(read.bytes)).map(|write| Carried {
                from: write.node,
                to: read.node,
                variable: read.scalar.then_some(object),
                text: read.text.clone(),
            }));
            let supplies = |write: &Access| write.guard.is_none() && write.bytes.covers(read.bytes);
            if !written.accesses().take(MAX_WRITERS).any(supplies) {
                exposed.add(read, iteration);
            }
        }
        for (_, write) in writing {
            written.add(write, iteration);
        }
    }
    Traffic { reads: exposed.accesses().cloned().collect(), writes: written.accesses().cloned().collect() }
}

/// An unknown subscript on a base that moves with the loop, as in `rows[i].counts[bin]`, stays within one step.
fn confine_to_rows(accesses: &mut [(usize, Access)], iterations: &[u64]) {
    let mut steps: BTreeMap<Site, (u64, i128, i128)> = BTreeMap::new();
    for (sample, access) in accesses.iter().filter(|(_, access)| access.bytes.vague) {
        let (iteration, start) = (iterations[*sample], access.bytes.start);
        let (first, origin, step) = steps.entry(access.site).or_insert((iteration, start, 0));
        if *step == 0 && iteration > *first {
            *step = (start - *origin).abs() / i128::from(iteration - *first);
        }
    }
    for (_, access) in accesses.iter_mut().filter(|(_, access)| access.bytes.vague) {
        let step = steps[&access.site].2;
        if step != 0 {
            access.bytes = Footprint::somewhere_in(access.bytes.start, step);
        }
    }
}

/// The accesses so far, as one per site, in program order.
#[derive(Default)]
struct Merged {
    sweeps: Vec<Sweep>,
    positions: FxHashMap<Site, usize>,
}

struct Sweep {
    all: Access,
    last_iteration: u64,
    last: Footprint,
    /// How far it last moved from one iteration to the next.
    step: i128,
}

impl Merged {
    fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.sweeps.iter().map(|sweep| &sweep.all)
    }

    fn add(&mut self, access: &Access, iteration: u64) {
        self.fill_gap_before(access, iteration);
        let position = *self.positions.entry(access.site).or_insert_with(|| {
            self.sweeps.push(Sweep {
                all: access.clone(),
                last_iteration: iteration,
                last: access.bytes,
                step: 0,
            });
            self.sweeps.len() - 1
        });
        let sweep = &mut self.sweeps[position];
        sweep.all.bytes = sweep.all.bytes.union(access.bytes);
        if iteration == sweep.last_iteration + 1 {
            sweep.step = access.bytes.start - sweep.last.start;
        }
        (sweep.last_iteration, sweep.last) = (iteration, access.bytes);
    }

    /// Adds what the site touched in the iterations that were skipped before this one.
    fn fill_gap_before(&mut self, access: &Access, iteration: u64) {
        let Some(&position) = self.positions.get(&access.site) else { return };
        let sweep = &mut self.sweeps[position];
        let elapsed = i128::from(iteration - sweep.last_iteration);
        let moved = access.bytes.start - sweep.last.start;
        if elapsed > 1 {
            let step = if moved % elapsed == 0 { moved / elapsed } else { sweep.step };
            let skipped = sweep.last.joined(access.bytes.shifted(-step), step);
            sweep.all.bytes = sweep.all.bytes.union(skipped);
        }
    }
}
