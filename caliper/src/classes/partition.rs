//! Sorts the instructions of a loop body into counters, recurrences and the classes of one iteration.

use ena::unify::{InPlaceUnificationTable, NoError, UnifyKey, UnifyValue};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::carried::Carried;
use super::{Count, Edge, Link, Node, Role};
use crate::ClassKind;

pub struct Partition {
    /// For each vertex, the number of its class; classes are numbered in program order.
    pub class: Vec<u32>,
    pub cycle: Vec<Cycle>,
    /// For each class, the instructions outside it that must run first.
    pub prefix: Vec<Count>,
}

/// The part that a vertex plays from one iteration to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cycle {
    None,
    Counter,
    Recurrence(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Key(u32);

#[derive(Clone, Copy, Debug)]
struct Size {
    weight: Count,
    prefix: Count,
}

type Table = InPlaceUnificationTable<Key>;

pub fn partition(
    vertices: &[Node],
    edges: &[Edge],
    carried: &[Carried],
    threshold: Option<u64>,
) -> Partition {
    let cycle = find_cycles(vertices, edges, carried);
    let mut table = Table::new();
    let mut leaders = vec![None; vertices.len()];
    for (vertex, &cycle) in vertices.iter().zip(&cycle) {
        let weight = if cycle == Cycle::Counter { 0.0 } else { vertex.weight };
        let key = table.new_key(Size { weight, prefix: vertex.prefix });
        if let Cycle::Recurrence(number) = cycle {
            table.union(*leaders[number].get_or_insert(key), key);
        }
    }

    let is = |vertex: u32, wanted: fn(Role) -> bool| {
        wanted(vertices[vertex as usize].role) && !matches!(cycle[vertex as usize], Cycle::Recurrence(_))
    };
    let mut reads = Vec::new();
    for edge in edges {
        let both = |wanted| is(edge.from, wanted) && is(edge.to, wanted);
        let plain = both(|role| !matches!(role, Role::Class(_)));
        if plain && edge.link == Link::Read {
            reads.push((Key(edge.from), Key(edge.to)));
        } else if plain
            || edge.link == Link::Resumes && both(|role| role == Role::Class(ClassKind::Recurrence))
        {
            table.union(Key(edge.from), Key(edge.to));
        }
    }
    match threshold {
        Some(threshold) => merge_below(&mut table, &reads, threshold as Count),
        None => reads.into_iter().for_each(|(from, to)| table.union(from, to)),
    }

    let mut numbers = vec![None; vertices.len()];
    let mut prefix = Vec::new();
    let class = (0..vertices.len() as u32).map(|vertex| {
        *numbers[table.find(Key(vertex)).0 as usize].get_or_insert_with(|| {
            prefix.push(table.probe_value(Key(vertex)).prefix);
            prefix.len() as u32 - 1
        })
    });
    Partition { class: class.collect(), cycle, prefix }
}

/// So far each class holds the statements that assign one variable. Merges each with those that it reads,
/// unless both have reached the threshold; then the short classes that lead up to the read are a prefix.
fn merge_below(table: &mut Table, reads: &[(Key, Key)], threshold: Count) {
    let mut lead_in = vec![0.0; table.len()];
    let mut prefixes = Vec::new();
    for &(from, to) in reads {
        let (source, user) = (table.find(from).0 as usize, table.find(to).0 as usize);
        let own = table.probe_value(from).weight;
        let prefix: Count = if source != user && own < threshold { lead_in[source] + own } else { 0.0 };
        lead_in[user] = prefix.max(lead_in[user]);
        prefixes.push(prefix);
    }
    for (&(from, to), prefix) in reads.iter().zip(prefixes) {
        if table.probe_value(from).weight < threshold || table.probe_value(to).weight < threshold {
            table.union(from, to);
        } else if !table.unioned(from, to) {
            table.union_value(to, Size { weight: 0.0, prefix });
        }
    }
}

/// A cycle through a carried dependence is a counter if it only adds steps that never change, and
/// otherwise a recurrence.
fn find_cycles(vertices: &[Node], edges: &[Edge], carried: &[Carried]) -> Vec<Cycle> {
    let mut cycle = vec![Cycle::None; vertices.len()];
    if carried.is_empty() {
        return cycle;
    }
    let mut graph = DiGraph::<(), bool>::with_capacity(vertices.len(), edges.len() + carried.len());
    for _ in vertices {
        graph.add_node(());
    }
    graph.extend_with_edges(edges.iter().map(|edge| (edge.from, edge.to, false)));
    graph.extend_with_edges(carried.iter().map(|edge| (edge.from, edge.to, true)));
    let components = kosaraju_scc(&graph);
    let mut component = vec![0; vertices.len()];
    for (number, members) in components.iter().enumerate() {
        members.iter().for_each(|member| component[member.index()] = number);
    }
    let mut cyclic = vec![false; components.len()];
    let mut fed_changes = vec![false; components.len()];
    for edge in carried {
        let (from, to) = (component[edge.from as usize], component[edge.to as usize]);
        *(if from == to { &mut cyclic[to] } else { &mut fed_changes[to] }) = true;
    }
    // Components come users first.
    for (number, members) in components.iter().enumerate().rev() {
        if cyclic[number] {
            let mut nodes = members.iter().map(|member| &vertices[member.index()]);
            let counts =
                !fed_changes[number] && nodes.all(|node| node.weight == 0.0 || node.role == Role::Step);
            let kind = if counts { Cycle::Counter } else { Cycle::Recurrence(number) };
            members.iter().for_each(|member| cycle[member.index()] = kind);
        }
        if cyclic[number] || fed_changes[number] {
            for user in members.iter().flat_map(|&member| graph.neighbors(member)) {
                fed_changes[component[user.index()]] = true;
            }
        }
    }
    for edge in edges.iter().filter(|edge| edge.link == Link::Declares) {
        if let (Cycle::None, joined @ Cycle::Recurrence(_)) =
            (cycle[edge.from as usize], cycle[edge.to as usize])
        {
            cycle[edge.from as usize] = joined;
        }
    }
    cycle
}

impl UnifyKey for Key {
    type Value = Size;

    fn index(&self) -> u32 {
        self.0
    }

    fn from_index(index: u32) -> Key {
        Key(index)
    }

    fn tag() -> &'static str {
        "class"
    }
}

impl UnifyValue for Size {
    type Error = NoError;

    fn unify_values(a: &Size, b: &Size) -> Result<Size, NoError> {
        Ok(Size { weight: a.weight + b.weight, prefix: a.prefix.max(b.prefix) })
    }
}
