//! The outline of a run: the dominator tree of its pruned call graph, its groups, and the functions that mark phases.

mod tree;

use serde::Serialize;

pub(crate) use self::tree::Tree;
use crate::Profile;
use crate::program::{FunctionId, Line};

/// A stage has this share of the work, as has a sibling, and so many operations in each call.
const MIN_STAGE: f64 = 0.02;
const MIN_STAGE_WORK: f64 = 10_000.0;

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Phases {
    /// Every function that ran, each ahead of those that it dominates, and the larger of two siblings first.
    pub outline: Vec<Entry>,
    /// Of the longest run that followed memory.
    pub timeline: Vec<Window>,
    /// The size of the simulated cache.
    pub cache_bytes: usize,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Entry {
    pub function: String,
    /// Nowhere, for a function of a library.
    #[serde(flatten)]
    pub line: Line,
    pub depth: usize,
    /// The position of its immediate dominator.
    pub parent: Option<usize>,
    pub calls: u64,
    /// Of the work, in all that it dominates.
    pub share: f64,
    pub group: usize,
    pub phase: Option<PhaseKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PhaseKind {
    /// It runs far more often than its parent, and has a structure of its own below it.
    Marker,
    /// It is one of several large steps of its parent.
    Stage,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Window {
    /// The share of the run's work up to its end.
    pub end: f64,
    pub accesses: u64,
    pub misses: u64,
    /// The phases that were open at one moment of it, outermost first.
    pub phases: Vec<String>,
}

impl Profile {
    pub fn phases(&self) -> Phases {
        let (tree, total) = (Tree::of(self), self.work().max(1.0));
        let is_large = |at: usize| {
            let node = &tree.nodes[at];
            node.work >= MIN_STAGE * total && node.work >= MIN_STAGE_WORK * node.calls as f64
        };
        let splits: Vec<bool> = tree
            .nodes
            .iter()
            .map(|node| node.children.iter().filter(|&&child| is_large(child)).count() > 1)
            .collect();
        let outline: Vec<Entry> = (tree.nodes.iter().enumerate())
            .map(|(at, node)| {
                let function = &self.program.functions[node.function];
                let is_stage = is_large(at) && node.parent.is_some_and(|parent| splits[parent]);
                Entry {
                    function: function.name.clone(),
                    line: function.entry.map_or(Line::default(), |_| self.program.line(function.position)),
                    depth: node.depth,
                    parent: node.parent,
                    calls: node.calls,
                    share: node.work / total,
                    group: node.group,
                    phase: tree
                        .is_marker(at)
                        .then_some(PhaseKind::Marker)
                        .or(is_stage.then_some(PhaseKind::Stage)),
                }
            })
            .collect();
        let mut is_phase = vec![false; self.program.functions.len()];
        tree.nodes
            .iter()
            .zip(&outline)
            .for_each(|(node, entry)| is_phase[node.function] = entry.phase.is_some());
        let name = |&id: &FunctionId| is_phase[id].then(|| self.program.functions[id].name.clone());
        let timeline = self.memory.iter().flat_map(|memory| {
            memory.windows.iter().map(|window| Window {
                end: window.work as f64 / memory.work().max(1) as f64,
                accesses: window.accesses,
                misses: window.misses,
                phases: window.stack.iter().filter_map(name).collect(),
            })
        });
        Phases { outline, timeline: timeline.collect(), cache_bytes: asterix_recorder::format::CACHE_BYTES }
    }
}
