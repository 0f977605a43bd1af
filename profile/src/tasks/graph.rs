//! The producer-consumer graph: the instances of tasks, the glue between them, and who last wrote what each read.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::program::{Line, LoopId};
use crate::run::{Instance, Memory, Scope, Start};
use crate::{Profile, Range};

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Graph {
    /// In the order in which they ran. Glue is left out unless it lies between tasks.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Node {
    pub kind: NodeKind,
    /// Its position among the tasks.
    pub task: Option<usize>,
    /// The innermost call around it.
    pub called_from: Option<Line>,
    /// In operations.
    pub work: u64,
    pub ranges: Vec<Range>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeKind {
    Task,
    Glue,
    /// All the later iterations of a loop, which were not recorded apart.
    Rest,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// At most. Zero if only values in registers are passed.
    pub bytes: u64,
}

pub(super) struct Unit {
    pub node: Node,
    pub inputs: BTreeMap<usize, u64>,
    /// Units of different rounds are not scheduled together.
    pub round: Round,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Round {
    number: usize,
    /// The loop of which it is an iteration.
    pub of: Option<LoopId>,
}

/// Every epoch belongs to one.
pub(super) struct Units(pub Vec<Unit>);

/// An instance that is open.
#[derive(Clone)]
struct Open {
    at: usize,
    called_from: Option<Line>,
    /// The unit with which it began, if that took values from registers, which all of the instance may then use.
    head: Option<usize>,
}

impl Node {
    fn bytes(&self, written: bool) -> u64 {
        let ranges = self.ranges.iter().filter(|range| range.written == written);
        ranges.fold(0, |sum, range| sum.saturating_add(range.bytes))
    }
}

impl Units {
    pub fn of(profile: &Profile, memory: &Memory, tasks: &BTreeMap<Scope, usize>) -> Units {
        let (program, instances) = (&profile.program, &memory.instances);
        let has_rounds = loops_with_rounds(profile, instances, tasks);
        let (mut units, mut unit_of): (Vec<Unit>, Vec<usize>) = (Vec::new(), Vec::new());
        let (mut open, mut upcoming): (Vec<Open>, _) = (Vec::new(), instances.iter().enumerate().peekable());
        let (mut round, mut task_end) = (Round { number: 0, of: None }, 0);
        for (at, epoch) in memory.epochs.iter().enumerate() {
            let entered = upcoming.next_if(|(_, instance)| instance.first_epoch == at);
            if at >= task_end {
                let number = round.number + 1;
                while let Some(ended) = open.pop_if(|open| instances[open.at].last_epoch < at) {
                    round = if has_rounds[ended.at] { Round { number, of: None } } else { round };
                }
                let around = open.last().cloned();
                if let Some((position, instance)) = entered {
                    let call = instance.call.map(|call| program.line(program.calls[call].position));
                    let head = epoch.inputs.iter().any(|input| input.bytes == 0).then_some(units.len());
                    let (outer_call, outer_head) =
                        around.clone().map_or((None, None), |open| (open.called_from, open.head));
                    open.push(Open {
                        at: position,
                        called_from: call.or(outer_call),
                        head: head.or(outer_head),
                    });
                }
                if let Some(inner) = open
                    .last()
                    .filter(|open| has_rounds[open.at] && (entered.is_some() || epoch.start != Start::Plain))
                    && let Scope::Loop(id) = instances[inner.at].scope
                {
                    round = Round { number, of: Some(id) };
                }
                let task = entered
                    .and_then(|(_, instance)| Some((*tasks.get(&instance.scope)?, instance.last_epoch + 1)));
                task_end = task.map_or(0, |(_, end)| end);
                let glue = if epoch.start == Start::Rest { NodeKind::Rest } else { NodeKind::Glue };
                let node = Node {
                    kind: task.map_or(glue, |_| NodeKind::Task),
                    task: task.map(|(task, _)| task),
                    called_from: open.last().and_then(|open| open.called_from.clone()),
                    work: 0,
                    ranges: Vec::new(),
                };
                units.push(Unit {
                    node,
                    inputs: around.and_then(|open| Some((open.head?, 0))).into_iter().collect(),
                    round,
                });
            }
            let own = units.len() - 1;
            unit_of.push(own);
            units[own].node.work += epoch.work;
            units[own].node.ranges.extend(&epoch.ranges);
            for input in &epoch.inputs {
                (unit_of[input.first]..own.min(unit_of[input.last] + 1))
                    .for_each(|from| *units[own].inputs.entry(from).or_default() += input.bytes);
            }
        }
        Units(units)
    }

    pub fn into_graph(self) -> Graph {
        let units = self.0;
        let mut follows: Vec<bool> = units.iter().map(|unit| unit.node.kind != NodeKind::Glue).collect();
        let mut leads = follows.clone();
        for (at, unit) in units.iter().enumerate() {
            follows[at] |= unit.inputs.keys().any(|&from| follows[from]);
        }
        for (at, unit) in units.iter().enumerate().rev() {
            unit.inputs.keys().for_each(|&from| leads[from] |= leads[at]);
        }
        let (mut graph, mut positions) = (Graph { nodes: Vec::new(), edges: Vec::new() }, BTreeMap::new());
        for (at, Unit { mut node, inputs, .. }) in
            units.into_iter().enumerate().filter(|&(at, _)| follows[at] && leads[at])
        {
            let to = graph.nodes.len();
            merge(&mut node.ranges);
            // A node of several epochs has counted a byte once in each.
            let edge = |(from, &bytes): (&usize, &u64)| {
                let from: usize = *positions.get(from)?;
                Some(Edge {
                    from,
                    to,
                    bytes: bytes.min(graph.nodes[from].bytes(true)).min(node.bytes(false)),
                })
            };
            graph.edges.extend(inputs.iter().filter_map(edge));
            positions.insert(at, to);
            graph.nodes.push(node);
        }
        graph
    }
}

fn merge(ranges: &mut Vec<Range>) {
    ranges.sort_unstable();
    ranges.dedup_by(|next, kept| {
        let meets = next.written == kept.written && next.start <= kept.start + kept.bytes;
        kept.bytes = if meets { kept.bytes.max(next.start + next.bytes - kept.start) } else { kept.bytes };
        meets
    });
}

/// The iterations of an innermost independent loop are scheduled together. Around those, or apart from them, the
/// outermost loop is taken one iteration at a time.
fn loops_with_rounds(profile: &Profile, instances: &[Instance], tasks: &BTreeMap<Scope, usize>) -> Vec<bool> {
    let (mut outer, mut open) = (Vec::new(), Vec::<usize>::new());
    for (at, instance) in instances.iter().enumerate() {
        while open.pop_if(|open| instances[*open].last_epoch < instance.first_epoch).is_some() {}
        outer.push(open.last().copied());
        open.push(at);
    }
    let mut independent = BTreeMap::new();
    let (mut is_wide, mut holds_wide) = (vec![false; instances.len()], vec![false; instances.len()]);
    let mut holds_task = is_wide.clone();
    for (at, instance) in instances.iter().enumerate().rev() {
        if tasks.contains_key(&instance.scope) {
            (holds_wide[at], holds_task[at]) = (false, true);
        } else if let Scope::Loop(id) = instance.scope {
            is_wide[at] = holds_task[at]
                && !holds_wide[at]
                && *independent.entry(id).or_insert_with(|| profile.is_independent(id));
        }
        if let Some(outer) = outer[at] {
            holds_wide[outer] |= holds_wide[at] || is_wide[at];
            holds_task[outer] |= holds_task[at];
        }
    }
    let (mut has_rounds, mut in_loop) = (Vec::new(), Vec::new());
    for (at, instance) in instances.iter().enumerate() {
        let is_driver = matches!(instance.scope, Scope::Loop(_)) && !tasks.contains_key(&instance.scope);
        let is_inner = outer[at].is_some_and(|outer| in_loop[outer]);
        has_rounds.push(is_driver && !is_inner && !is_wide[at]);
        in_loop.push(is_driver || is_inner);
    }
    has_rounds
}
