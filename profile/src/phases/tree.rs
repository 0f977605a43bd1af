//! The dominator tree of the call graph, without the calls that are rare and light for their callee.

use std::collections::BTreeMap;

use petgraph::algo::dominators::simple_fast;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Dfs, VisitMap};

use crate::Profile;
use crate::program::FunctionId;

/// A caller is dropped if another calls more than so many times as often, and one has so many times the weight.
const PRUNING: f64 = 2.0;
/// A function starts a group if it runs more than so many times as often as its dominator.
const GROUPING: u64 = 5;

/// Each node comes ahead of those below it.
pub(crate) struct Tree {
    pub nodes: Vec<Node>,
}

pub(crate) struct Node {
    pub function: FunctionId,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub depth: usize,
    pub calls: u64,
    /// With all below it.
    pub work: f64,
    pub group: usize,
}

/// `None` stands for the system, which calls `main` and whatever else has no caller.
type Caller = Option<FunctionId>;

/// All calls of one function by another.
#[derive(Clone, Copy, Default)]
struct Calls {
    count: f64,
    weight: f64,
}

type CallGraph = BTreeMap<(Caller, FunctionId), Calls>;

impl Tree {
    pub fn of(profile: &Profile) -> Tree {
        let all = |(id, &entries): (_, &u64)| ((None, id), Calls { count: entries as f64, weight: 0.0 });
        let mut counts: CallGraph = FunctionId::all(&profile.entries).map(all).collect();
        for call in &profile.calls {
            counts.entry((None, call.callee)).and_modify(|left| left.count -= call.count as f64);
            let sum = counts.entry((Some(call.caller), call.callee)).or_default();
            (sum.count, sum.weight) = (sum.count + call.count as f64, sum.weight + call.weight);
        }
        counts.retain(|&(caller, callee), calls| calls.count > 0.0 && caller != Some(callee));
        let mut own = vec![0.0; profile.entries.len()];
        profile
            .blocks_that_ran()
            .for_each(|block| own[profile.program.blocks[block].function] += profile.work_of(block));
        Tree::of_calls(&counts, &profile.entries, own)
    }

    fn of_calls(counts: &CallGraph, entries: &[u64], mut work: Vec<f64>) -> Tree {
        let graph = pruned(counts);
        let dominators = simple_fast(&graph, None);
        let mut below = BTreeMap::<Caller, Vec<FunctionId>>::new();
        let own = work.clone();
        for id in graph.nodes().flatten() {
            dominators
                .immediate_dominator(Some(id))
                .into_iter()
                .for_each(|parent| below.entry(parent).or_default().push(id));
            dominators
                .strict_dominators(Some(id))
                .into_iter()
                .flatten()
                .flatten()
                .for_each(|above| work[above] += own[id]);
        }
        below
            .values_mut()
            .for_each(|children| children.sort_by(|&a, &b| work[a].total_cmp(&work[b]).then(b.cmp(&a))));

        let (mut nodes, mut groups): (Vec<Node>, _) = (Vec::new(), 0);
        let mut pending: Vec<(FunctionId, Option<usize>)> =
            below.get(&None).into_iter().flatten().map(|&id| (id, None)).collect();
        while let Some((function, parent)) = pending.pop() {
            let (at, calls, above) =
                (nodes.len(), entries[function.0 as usize], parent.map(|parent| &nodes[parent]));
            let shared =
                above.filter(|above| calls <= above.calls.saturating_mul(GROUPING)).map(|above| above.group);
            let (group, depth) = (shared.unwrap_or(groups), above.map_or(0, |above| above.depth + 1));
            groups += usize::from(shared.is_none());
            parent.into_iter().for_each(|parent| nodes[parent].children.push(at));
            nodes.push(Node {
                function,
                parent,
                children: Vec::new(),
                depth,
                calls,
                work: work[function],
                group,
            });
            pending.extend(below.get(&Some(function)).into_iter().flatten().map(|&id| (id, Some(at))));
        }
        Tree { nodes }
    }

    /// It starts a group, and what is below it is neither a chain nor only leaves. That takes four nodes.
    pub fn is_marker(&self, at: usize) -> bool {
        let node = &self.nodes[at];
        let mut subtree = self.nodes[at..]
            .iter()
            .enumerate()
            .take_while(|(step, below)| *step == 0 || below.depth > node.depth);
        node.parent.is_some_and(|parent| self.nodes[parent].group != node.group)
            && node.children.iter().any(|&child| !self.nodes[child].children.is_empty())
            && subtree.any(|(_, below)| below.children.len() > 1)
    }
}

/// The way into a recursion may be rare, so calls come back, the heaviest first, until all is reached.
fn pruned(counts: &CallGraph) -> DiGraphMap<Caller, ()> {
    let mut most = BTreeMap::<FunctionId, Calls>::new();
    for (&(_, callee), calls) in counts {
        let most = most.entry(callee).or_default();
        (most.count, most.weight) = (most.count.max(calls.count), most.weight.max(calls.weight));
    }
    let (kept, mut dropped): (Vec<_>, Vec<_>) = counts.iter().partition(|&((_, callee), calls)| {
        calls.count * PRUNING >= most[callee].count || calls.weight * PRUNING >= most[callee].weight
    });
    let mut graph: DiGraphMap<Caller, ()> =
        kept.into_iter().map(|(&(caller, callee), _)| (caller, Some(callee))).collect();
    graph.add_node(None);
    dropped.sort_by(|(_, a), (_, b)| b.weight.total_cmp(&a.weight));
    let mut search = Dfs::new(&graph, None);
    loop {
        while search.next(&graph).is_some() {}
        let is_reached = |id: Caller| search.discovered.is_visited(&id);
        let Some(&(&(caller, callee), _)) =
            dropped.iter().find(|&&(&(caller, callee), _)| is_reached(caller) && !is_reached(Some(callee)))
        else {
            return graph;
        };
        graph.add_edge(caller, Some(callee), ());
        search.move_to(Some(callee));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each call is two letters and a count. `a` starts the program.
    fn tree(calls: &[(&str, u64)]) -> Tree {
        let id = |letter: u8| FunctionId((letter - b'a').into());
        let even = |count: u64| Calls { count: count as f64, weight: count as f64 };
        let mut counts: CallGraph = calls
            .iter()
            .map(|(pair, count)| ((Some(id(pair.as_bytes()[0])), id(pair.as_bytes()[1])), even(*count)))
            .collect();
        counts.insert((None, id(b'a')), even(1));
        let mut entries = vec![0; 26];
        counts.iter().for_each(|(&(_, callee), calls)| entries[callee] += calls.count as u64);
        Tree::of_calls(&counts, &entries, vec![1.0; 26])
    }

    fn name(tree: &Tree, at: usize) -> char {
        char::from(b'a' + tree.nodes[at].function.0 as u8)
    }

    #[test]
    fn a_rare_caller_does_not_lift_a_function() {
        let parent_of_d = |rare| {
            let tree = tree(&[("ab", 1), ("ac", 100), ("bd", rare), ("cd", 100)]);
            name(&tree, tree.nodes.iter().find(|node| node.function.0 == 3).unwrap().parent.unwrap())
        };
        assert_eq!([parent_of_d(49), parent_of_d(50)], ['c', 'a']);
        assert_eq!(tree(&[("ab", 1), ("bc", 500), ("cb", 499)]).nodes.len(), 3);
    }

    #[test]
    fn neither_chains_nor_leaves_mark_phases() {
        #[rustfmt::skip]
        let tree = tree(&[
            ("ab", 2), ("ac", 10), ("bd", 20), ("dg", 20), ("dh", 20), ("gm", 20),
            ("ce", 100), ("ei", 100), ("in", 100), ("cf", 100), ("fj", 100), ("fk", 100), ("fl", 100),
        ]);
        let markers: String =
            (0..tree.nodes.len()).filter(|&at| tree.is_marker(at)).map(|at| name(&tree, at)).collect();
        assert_eq!(markers, "cd");
        assert_eq!(tree.nodes.iter().map(|node| node.group).max(), Some(4));
    }
}
