//! Proves that bounded streams, and tasks that are merged into larger ones, cannot deadlock.
//!
//! A task waits for those that write what it reads, and, where a stream is bounded, for those that read what it would
//! overwrite. The tasks can all run if and only if these needs have no cycle.

use std::ops::Range;

use petgraph::algo::toposort;
use petgraph::graph::DiGraph;

/// Deeper streams than this are not tried.
const MAX_DEPTH: u64 = 4;
/// The iterations in a window of the model. No link reaches further back than one, so longer windows need each other
/// just as these do.
const WINDOW: u64 = 2;

/// `to` needs what `from` did `delay` iterations before: in the same one, or in the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    pub from: usize,
    pub to: usize,
    pub delay: u64,
}

#[derive(Clone, Default)]
struct Stream {
    /// The most elements that are written and not yet read.
    bound: u64,
    /// Each task, with its window.
    writers: Vec<(usize, Range<u64>)>,
    readers: Vec<(usize, Range<u64>)>,
}

impl Stream {
    fn write(&mut self, task: usize, burst: u64) {
        let start = self.writers.last().map_or(0, |last| last.1.end);
        self.writers.push((task, start..start + burst));
    }

    fn read(&mut self, task: usize, burst: u64) {
        let start = self.readers.last().map_or(0, |last| last.1.end);
        self.readers.push((task, start..start + burst));
    }

    /// The pairs of tasks of which the second waits for the first.
    fn needs(&self) -> impl Iterator<Item = (usize, usize)> {
        let pairs =
            self.writers.iter().flat_map(|writer| self.readers.iter().map(move |reader| (writer, reader)));
        pairs.flat_map(|((writer, written), (reader, read))| {
            let feeds = written.start < read.end && read.start < written.end;
            let presses = read.start + self.bound < written.end;
            [feeds.then_some((*writer, *reader)), presses.then_some((*reader, *writer))].into_iter().flatten()
        })
    }
}

/// Whether all tasks can run, also when those with the same `group` are merged into one.
fn is_live(streams: &[Stream], group: impl Fn(usize) -> usize) -> bool {
    let needs = || streams.iter().flat_map(Stream::needs);
    let merged = needs().map(|(a, b)| (group(a), group(b))).filter(|(a, b)| a != b);
    let has_order =
        |edges: Vec<(usize, usize)>| toposort(&DiGraph::<(), (), usize>::from_edges(edges), None).is_ok();
    has_order(needs().collect()) && has_order(merged.collect())
}

/// The fewest windows that the streams between these stages must hold, when each firing runs a whole window.
pub(super) fn least_depth(stages: usize, mut links: Vec<Link>) -> Option<u64> {
    links.retain(|link| link.from != link.to);
    // A serial stage follows itself, and an iteration keeps its slot until the last stage has run.
    links.extend((0..stages).step_by(2).map(|stage| Link { from: stage, to: stage, delay: 1 }));
    links.extend(
        (0..stages - 1).flat_map(|from| [from + 1, stages - 1].map(|to| Link { from, to, delay: 0 })),
    );
    links.sort();
    links.dedup();
    (1..=MAX_DEPTH).find(|depth| {
        // The needs repeat from window to window, and those of back-pressure span `depth` of them.
        let iterations = (depth + 2) * WINDOW;
        let task = |stage: usize, iteration: u64| iteration as usize * stages + stage;
        let stream = |link: &Link| {
            let mut stream = Stream { bound: depth * WINDOW + link.delay, ..Stream::default() };
            (0..iterations).for_each(|iteration| stream.write(task(link.from, iteration), 1));
            (link.delay..iterations).for_each(|iteration| stream.read(task(link.to, iteration), 1));
            stream
        };
        let firing = |task: usize| task / stages / WINDOW as usize * stages + task % stages;
        is_live(&Vec::from_iter(links.iter().map(stream)), firing)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tasks 1 and 2 write five elements between them, and task 3 reads from both.
    fn two_producers(bound: u64) -> Stream {
        let mut stream = Stream { bound, ..Stream::default() };
        stream.write(1, 3);
        stream.write(2, 2);
        stream.read(3, 5);
        stream
    }

    #[test]
    fn two_producers_are_safe_at_five_and_stuck_at_three() {
        assert!(is_live(&[two_producers(5)], |task| task));
        assert!(!is_live(&[two_producers(3)], |task| task));
    }

    #[test]
    fn merging_a_task_with_one_that_waits_for_it_through_others_deadlocks() {
        let mut first = Stream { bound: 2, ..Stream::default() };
        first.write(0, 2);
        first.read(1, 1);
        first.read(2, 1);
        let streams = [first, two_producers(5)];
        assert!(is_live(&streams, |task| if task == 2 { 1 } else { task }));
        assert!(!is_live(&streams, |task| if task == 3 { 0 } else { task }));
    }

    #[test]
    fn windows_deadlock_where_a_sink_feeds_the_next_iteration_of_its_source() {
        assert_eq!(
            least_depth(5, vec![Link { from: 0, to: 4, delay: 1 }, Link { from: 1, to: 3, delay: 0 }]),
            Some(1)
        );
        assert_eq!(least_depth(3, vec![Link { from: 2, to: 0, delay: 1 }]), None);
    }
}
