//! Which processors get workers, and in what order.

use super::{FULL_SPEED, LEVELS, Processor};

/// The speed of a thread that shares its core, in eighths.
const SIBLING_SPEED: u16 = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mapping {
    /// As `Close`, but a worker is bound only to its NUMA node, and so not at all where there is one.
    #[default]
    Auto,
    /// A core for each worker, under as few caches and nodes as can be.
    Close,
    /// Every hardware thread in turn.
    Compact,
    /// A core for each worker, evenly over all packages, nodes and caches.
    Scatter,
    None,
}

impl Mapping {
    pub const ALL: [Mapping; 5] =
        [Mapping::Auto, Mapping::Close, Mapping::Compact, Mapping::Scatter, Mapping::None];

    pub fn name(self) -> &'static str {
        match self {
            Mapping::Auto => "auto",
            Mapping::Close => "close",
            Mapping::Compact => "compact",
            Mapping::Scatter => "scatter",
            Mapping::None => "none",
        }
    }

    pub fn named(name: &[u8]) -> Option<Mapping> {
        Mapping::ALL.into_iter().find(|mapping| mapping.name().as_bytes() == name)
    }

    /// Puts first the processors for this many workers, in their order, and gives those. Each has the speed that it
    /// will have beside the others. The line starts on the node `home`, and is empty if workers stay unbound.
    pub fn choose(self, processors: &mut [Processor], workers: usize, home: u16) -> &[Processor] {
        let is_one_node = processors.iter().all(|processor| processor.node == processors[0].node);
        if self == Mapping::None || self == Mapping::Auto && is_one_node {
            return &[];
        }
        number(processors);
        let in_line = |processor: &Processor| (processor.node != home, processor.path());
        processors.sort_unstable_by_key(|processor| {
            let (sibling, mut spread) = (processor.ordinals[LEVELS - 1], processor.ordinals);
            spread.reverse();
            match self {
                Mapping::Compact => (0, class(processor), [0; LEVELS], in_line(processor)),
                Mapping::Scatter => (sibling, class(processor), spread, in_line(processor)),
                _ => (sibling, class(processor), [0; LEVELS], in_line(processor)),
            }
        });
        let count = workers.min(processors.len());
        let chosen = &mut processors[..count];
        chosen.sort_unstable_by_key(in_line);
        for core in chosen.chunk_by_mut(|a, b| a.distance(b) == 1).filter(|core| core.len() > 1) {
            core.iter_mut().for_each(|thread| thread.speed = thread.speed * SIBLING_SPEED / 8);
        }
        chosen
    }
}

/// Cores of one kind differ a little in their highest clock, which must not scatter a mapping.
fn class(processor: &Processor) -> u16 {
    FULL_SPEED.saturating_sub(processor.speed) / (FULL_SPEED / 6)
}

fn number(processors: &mut [Processor]) {
    processors.sort_unstable_by_key(Processor::path);
    processors.iter_mut().for_each(|processor| processor.ordinals = [0; LEVELS]);
    for at in 1..processors.len() {
        let before = processors[at - 1];
        let level = LEVELS - usize::from(before.distance(&processors[at])).max(1);
        processors[at].ordinals[..=level].copy_from_slice(&before.ordinals[..=level]);
        processors[at].ordinals[level] += 1;
    }
}

/// The processor of a worker. Where there are too few, neighbours share one.
pub fn seat(chosen: &[Processor], worker: usize, workers: usize) -> Option<&Processor> {
    chosen.get(worker * chosen.len() / workers)
}

/// The other workers, from the nearest to the farthest. `gap` gives the distance from a worker to the next.
#[inline]
pub fn nearest_first(own: u32, workers: u32, gap: impl Fn(u32) -> u8) -> impl Iterator<Item = u32> {
    // The first and last worker so far, and how far each is.
    let (mut low, mut high) = ((0, own), (0, own));
    core::iter::from_fn(move || {
        let below = low.1.checked_sub(1).map(|next| (gap(next).max(low.0), next));
        let above = (high.1 + 1 < workers).then(|| (gap(high.1).max(high.0), high.1 + 1));
        let rank = |(distance, worker): (u8, u32)| (distance, worker.abs_diff(own));
        let (end, next) = match (below, above) {
            (Some(below), Some(above)) if rank(below) < rank(above) => (&mut low, below),
            (_, Some(above)) => (&mut high, above),
            (below, None) => (&mut low, below?),
        };
        *end = next;
        Some(next.1)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two packages of two caches of two cores of two threads, with siblings numbered as Linux does.
    fn two_packages() -> Vec<Processor> {
        let processor = |id: u16| {
            let core = id % 8;
            Processor {
                package: core / 4,
                node: core / 4,
                cache: core / 2,
                cluster: core,
                core,
                ..Processor::plain(id)
            }
        };
        (0..16).map(processor).collect()
    }

    fn ids(mapping: Mapping, mut processors: Vec<Processor>, workers: usize, home: u16) -> Vec<u16> {
        mapping.choose(&mut processors, workers, home).iter().map(|processor| processor.id).collect()
    }

    #[test]
    fn each_mapping_keeps_its_rule() {
        assert_eq!(ids(Mapping::Compact, two_packages(), 4, 0), [0, 8, 1, 9]);
        assert_eq!(ids(Mapping::Close, two_packages(), 4, 0), [0, 1, 2, 3]);
        assert_eq!(ids(Mapping::Scatter, two_packages(), 4, 0), [0, 2, 4, 6]);
        assert_eq!(ids(Mapping::Scatter, two_packages(), 2, 0), [0, 4]);
        assert_eq!(ids(Mapping::Close, two_packages(), 9, 0), [0, 8, 1, 2, 3, 4, 5, 6, 7]);
        assert_eq!(ids(Mapping::None, two_packages(), 4, 0), []);
    }

    #[test]
    fn the_default_starts_at_home_and_leaves_one_node_alone() {
        assert_eq!(ids(Mapping::Auto, two_packages(), 5, 1), [4, 5, 6, 7, 0]);
        assert_eq!(ids(Mapping::Auto, (0..4).map(Processor::plain).collect(), 4, 0), []);
    }

    #[test]
    fn only_allowed_processors_are_used() {
        let allowed = two_packages().into_iter().filter(|processor| [3, 6, 7, 11].contains(&processor.id));
        assert_eq!(ids(Mapping::Close, allowed.collect(), 3, 0), [3, 6, 7]);
    }

    #[test]
    fn big_cores_go_first_wherever_they_are() {
        let speeds = [128, 128, 250, 256, 128];
        let processors =
            Vec::from_iter((0..).zip(speeds).map(|(id, speed)| Processor { speed, ..Processor::plain(id) }));
        for mapping in [Mapping::Close, Mapping::Compact, Mapping::Scatter] {
            assert_eq!(ids(mapping, processors.clone(), 3, 0), [0, 2, 3]);
        }
    }

    #[test]
    fn thieves_cross_a_wide_gap_last() {
        let gaps = [3, 3, 6, 3, 4];
        assert!(nearest_first(2, 6, |at| gaps[at as usize]).eq([1, 0, 3, 4, 5]));
        assert!(nearest_first(4, 6, |at| gaps[at as usize]).eq([3, 5, 2, 1, 0]));
        assert!(nearest_first(1, 4, |_| 0).eq([2, 0, 3]));
    }
}
