//! A machine's processors and a mapping onto them, as `asterix topology` shows them.

use asterix_machine::Allowance;
use asterix_machine::topology::{FULL_SPEED, Mapping, Processor, seat};
use asterix_oracle::forecast::Cluster;
use serde_json::{Value, json};

use crate::forecasts::volume;
use crate::profiles::{counted, table};

/// Without a mapping the kernel chooses, which is taken to be at random: the mean over this many seeds.
const SEEDS: u64 = 8;

type Level = (&'static str, fn(&Processor) -> u16);

const NODES: Level = ("NUMA node", |processor| processor.node);
const CACHES: Level = ("last-level cache", |processor| processor.cache);
const CORES: Level = ("core", |processor| processor.core);
const LEVELS: [Level; 4] = [("package", |processor| processor.package), NODES, CACHES, CORES];

pub struct Layout {
    pub name: String,
    pub allowance: Allowance,
    pub mapping: Mapping,
    pub workers: usize,
}

/// What passes between the largest parts of a machine, under each mapping.
pub struct Crossings {
    level: &'static str,
    bytes: Vec<(Mapping, f64)>,
}

fn count(processors: &[Processor], (_, of): Level) -> usize {
    std::collections::BTreeSet::from_iter(processors.iter().map(of)).len()
}

/// As in `0-3,8`.
fn ranges(numbers: impl Iterator<Item = usize>) -> String {
    let numbers = Vec::from_iter(std::collections::BTreeSet::from_iter(numbers));
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    Vec::from_iter(numbers.chunk_by(|a, b| a + 1 == *b).map(range)).join(",")
}

fn speed(processor: &Processor) -> f64 {
    crate::output::to_hundredths(f64::from(processor.speed) / f64::from(FULL_SPEED))
}

fn place(processor: &Processor) -> (u16, u16, u16, u16) {
    (processor.package, processor.node, processor.cache, processor.speed)
}

/// The columns that a group of alike processors has in both tables.
fn row(first: String, group: &[Processor]) -> Vec<String> {
    let Processor { package, node, cache, .. } = group[0];
    let processors = ranges(group.iter().map(|processor| processor.id.into()));
    let numbers = [package, node, cache].map(|number| number.to_string());
    [&[first][..], &numbers, &[format!("{:.2}", speed(&group[0])), processors]].concat()
}

impl Layout {
    /// Empty if workers stay unbound.
    fn seats(&self, mapping: Mapping) -> Vec<Processor> {
        let mut processors = self.allowance.processors.clone();
        let is_crowded = mapping == Mapping::Auto && self.workers > self.allowance.threads();
        let chosen = mapping.choose(&mut processors, if is_crowded { 0 } else { self.workers }, 0);
        (0..self.workers).filter_map(|worker| seat(chosen, worker, self.workers)).copied().collect()
    }

    pub fn crossings(&self, cluster: &Cluster) -> Crossings {
        let processors = &self.allowance.processors;
        let (level, part) =
            [NODES, CACHES].into_iter().find(|&level| count(processors, level) > 1).unwrap_or(CORES);
        let at_random = |seed| {
            let mut parts =
                Vec::from_iter(processors.iter().map(part).cycle().take(processors.len().max(self.workers)));
            fastrand::Rng::with_seed(seed).shuffle(&mut parts);
            cluster.crossing_bytes(&parts[..self.workers])
        };
        let unbound = (0..SEEDS).map(at_random).sum::<f64>() / SEEDS as f64;
        let bytes = |mapping| match Vec::from_iter(self.seats(mapping).iter().map(part)) {
            parts if parts.is_empty() => (mapping, unbound),
            parts => (mapping, cluster.crossing_bytes(&parts)),
        };
        Crossings { level, bytes: Mapping::ALL.map(bytes).into() }
    }

    pub fn text(&self, crossings: Option<&Crossings>) -> String {
        let mut processors = self.allowance.processors.clone();
        processors.sort_by_key(place);
        let levels = LEVELS.map(|level| counted(count(&processors, level) as u64, level.0)).join(", ");
        let quota = self
            .allowance
            .quota
            .map_or("no quota".to_owned(), |cores| format!("a quota of {}", counted(cores, "core")));
        let headings = |first| [first, "Package", "Node", "Cache", "Speed", "Processors"];
        let found = processors
            .chunk_by(|a, b| place(a) == place(b))
            .map(|group| row(count(group, CORES).to_string(), group));
        let mut text = format!(
            "{}: {levels}, {}; {quota}\n\n{}\n{} under `{}`",
            self.name,
            counted(processors.len() as u64, "hardware thread"),
            table(&headings("Cores"), 5, found),
            counted(self.workers as u64, "worker"),
            self.mapping.name(),
        );
        let (seats, mut next) = (self.seats(self.mapping), 0);
        let rows = seats.chunk_by(|a, b| place(a) == place(b)).map(|group| {
            next += group.len();
            row(ranges(next - group.len()..next), group)
        });
        text += &match self.mapping {
            _ if seats.is_empty() => ", unbound: the kernel places them\n".to_owned(),
            Mapping::Auto => format!(", each bound to its node\n\n{}", table(&headings("Workers"), 5, rows)),
            _ => format!(", each bound to its processor\n\n{}", table(&headings("Workers"), 5, rows)),
        };
        if let Some(Crossings { level, bytes }) = crossings {
            let rows = bytes.iter().map(|&(mapping, bytes)| vec![volume(bytes), mapping.name().to_owned()]);
            text += &format!(
                "\nBetween {level}s, by the oracle's count\n\n{}",
                table(&["Traffic", "Mapping"], 1, rows)
            );
        }
        text
    }

    pub fn json(&self, crossings: Option<&Crossings>) -> Value {
        let processor = |it: &Processor| {
            let Processor { id, package, node, cache, cluster, core, .. } = it;
            json!({ "id": id, "package": package, "node": node, "cache": cache, "cluster": cluster, "core": core, "speed": speed(it) })
        };
        let seats = self.seats(self.mapping);
        let binding = match self.mapping {
            _ if seats.is_empty() => "none",
            Mapping::Auto => "node",
            _ => "processor",
        };
        let traffic = crossings.map(|Crossings { level, bytes }| {
            let bytes =
                bytes.iter().map(|&(mapping, bytes)| (mapping.name().to_owned(), json!(bytes as u64)));
            json!({ "between": level, "bytes": Value::Object(bytes.collect()) })
        });
        json!({
            "machine": self.name,
            "processors": Vec::from_iter(self.allowance.processors.iter().map(processor)),
            "quota": self.allowance.quota,
            "threads": self.workers,
            "map": self.mapping.name(),
            "binding": binding,
            "workers": Vec::from_iter(seats.iter().map(processor)),
            "traffic": traffic,
        })
    }
}
