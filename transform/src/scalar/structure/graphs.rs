//! Turns a `Graph` into blocks and loops, or failing that makes it smaller.
//!
//! The strongly connected components are laid out in order. A forward `goto` then breaks a block that ends
//! just before its target, and a cycle with one entry is a loop whose inside is laid out in the same way.
//! Regions of a graph share no values but their parameters, so any such nesting keeps scopes intact.
//!
//! ```text
//! graph { A: goto B or C;  B: goto C;  C: ... }  =>  block { block { A; B }; C }
//! ```

use asterix_ir::{Exit, Function, InstId, LoopTag, Op, RegionId, Span, Substitution, Target};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};
use rustc_hash::{FxHashMap, FxHashSet};

/// A graph that would nest more blocks, or more loops, stays a graph.
const MAX_BLOCKS: usize = 64;
const MAX_LOOP_DEPTH: usize = 8;

pub fn dissolve(func: &mut Function) -> bool {
    let mut graphs = func.insts_in(func.body);
    graphs.retain(|&inst| func[inst].op == Op::Graph);
    let mut replaced = Substitution::default();
    let mut changed = false;
    for &graph in graphs.iter().rev() {
        changed |= dissolve_graph(func, graph, &mut replaced);
    }
    replaced.apply(func, func.body);
    changed
}

fn dissolve_graph(func: &mut Function, graph: InstId, replaced: &mut Substitution) -> bool {
    let regions = func[graph].regions.clone();
    for &region in &regions {
        if func[region].exit.target == Target::Yield {
            func[region].exit.target = Target::Break(graph);
        }
    }
    let (nodes, gotos) = Gotos::find(func, &regions);
    let mut builder = Nester { span: func[graph].span, func, gotos: &gotos, replaced, merges: Vec::new() };
    match gotos.lay_out(&nodes, 0) {
        Some(parts) => {
            let body = builder.nest_graph(&parts);
            func[graph].op = Op::Block;
            func[graph].regions = [body][..].into();
            true
        }
        None => {
            let (merged, kept): (Vec<_>, Vec<_>) = nodes.iter().partition(|&&node| gotos.to(node).len() == 1);
            merged.iter().rev().for_each(|&node| builder.merge(node));
            let kept: FxHashSet<RegionId> = kept.into_iter().collect();
            func[graph].regions.retain(|region| kept.contains(region));
            kept.len() < regions.len()
        }
    }
}

#[derive(Clone, Copy)]
struct Goto {
    /// The region of the graph in which it lies.
    from: RegionId,
    /// The region, at any depth in that one, whose exit it is.
    site: RegionId,
}

/// The gotos that can be reached, by target.
struct Gotos(FxHashMap<RegionId, Vec<Goto>>);

/// A strongly connected component, at one level of loops.
enum Part {
    /// A region that takes the place of its only goto.
    Merged(RegionId),
    /// A region that follows a block.
    Plain(RegionId),
    /// A cycle, with the layout of its regions. The first is the header.
    Cycle(FxHashSet<RegionId>, Vec<Part>),
}

impl Part {
    fn entry(&self) -> RegionId {
        match self {
            Part::Merged(region) | Part::Plain(region) => *region,
            Part::Cycle(_, parts) => parts[0].entry(),
        }
    }
}

impl Gotos {
    /// Also gives the regions that can be reached, in reverse postorder.
    fn find(func: &Function, regions: &[RegionId]) -> (Vec<RegionId>, Gotos) {
        let mut graph = DiGraph::new();
        let index: FxHashMap<_, _> = regions.iter().map(|&region| (region, graph.add_node(region))).collect();
        for &from in regions {
            for site in func.regions_in(from) {
                if let Target::Goto(to) = func[site].exit.target
                    && let Some(&to) = index.get(&to)
                {
                    graph.add_edge(index[&from], to, Goto { from, site });
                }
            }
        }
        let mut nodes: Vec<_> =
            DfsPostOrder::new(&graph, NodeIndex::new(0)).iter(&graph).map(|n| graph[n]).collect();
        nodes.reverse();
        let mut gotos: FxHashMap<_, _> = nodes.iter().map(|&node| (node, Vec::new())).collect();
        for edge in graph.raw_edges() {
            if gotos.contains_key(&edge.weight.from) {
                gotos.entry(graph[edge.target()]).or_default().push(edge.weight);
            }
        }
        (nodes, Gotos(gotos))
    }

    fn to(&self, region: RegionId) -> &[Goto] {
        &self.0[&region]
    }

    /// Orders the regions, which are in reverse postorder, leaving aside the gotos to the first.
    fn lay_out(&self, nodes: &[RegionId], depth: usize) -> Option<Vec<Part>> {
        let mut parts = Vec::new();
        let mut acyclic = FxHashSet::default();
        for members in self.components(nodes) {
            let (first, gotos) = (members[0], self.to(members[0]));
            if members.len() == 1 && (first == nodes[0] || gotos.iter().all(|goto| goto.from != first)) {
                let merges = first != nodes[0] && matches!(gotos, [goto] if acyclic.contains(&goto.from));
                parts.push(if merges { Part::Merged(first) } else { Part::Plain(first) });
                acyclic.insert(first);
                continue;
            }
            let inside: FxHashSet<RegionId> = members.iter().copied().collect();
            let mut inner_gotos = members[1..].iter().flat_map(|&member| self.to(member));
            if depth == MAX_LOOP_DEPTH || inner_gotos.any(|goto| !inside.contains(&goto.from)) {
                return None;
            }
            parts.push(Part::Cycle(inside, self.lay_out(&members, depth + 1)?));
        }
        (parts.iter().filter(|part| !matches!(part, Part::Merged(_))).count() <= MAX_BLOCKS).then_some(parts)
    }

    /// Components and their members both come in the order of `nodes`, which for components is topological.
    fn components(&self, nodes: &[RegionId]) -> Vec<Vec<RegionId>> {
        let mut graph = DiGraph::new();
        let index: FxHashMap<_, _> = nodes.iter().map(|&region| (region, graph.add_node(region))).collect();
        for to in &nodes[1..] {
            for &from in self.to(*to).iter().filter_map(|goto| index.get(&goto.from)) {
                graph.add_edge(from, index[to], ());
            }
        }
        let mut components = kosaraju_scc(&graph);
        components.iter_mut().for_each(|members| members.sort_unstable());
        components.sort_unstable_by_key(|members| members[0]);
        components.iter().map(|members| members.iter().map(|&member| graph[member]).collect()).collect()
    }
}

struct Nester<'a> {
    func: &'a mut Function,
    gotos: &'a Gotos,
    replaced: &'a mut Substitution,
    span: Span,
    /// Merging moves exits, so it waits until all other gotos have been redirected.
    merges: Vec<RegionId>,
}

impl Nester<'_> {
    fn nest_graph(&mut self, parts: &[Part]) -> RegionId {
        let body = self.nest(parts);
        while let Some(region) = self.merges.pop() {
            self.merge(region);
        }
        body
    }

    /// Gives a region that runs the parts. The parameters of the first part are the caller's to bind.
    fn nest(&mut self, parts: &[Part]) -> RegionId {
        let mut so_far = parts[0].entry();
        // A loop that ends what is nested so far, and has no breaks yet.
        let mut open_loop: Option<(InstId, &FxHashSet<RegionId>)> = None;
        for part in &parts[1..] {
            let entry = part.entry();
            let cycle = match part {
                Part::Merged(_) => {
                    self.merges.push(entry);
                    continue;
                }
                Part::Plain(_) => None,
                Part::Cycle(inside, inner) => Some((inside, inner)),
            };
            let mut gotos = self.gotos.to(entry).to_vec();
            gotos.retain(|goto| cycle.is_none_or(|(inside, _)| !inside.contains(&goto.from)));
            let (ahead, mut insts) = match open_loop.take() {
                Some((inst, inside)) if gotos.iter().all(|goto| inside.contains(&goto.from)) => {
                    (inst, std::mem::take(&mut self.func[so_far].insts))
                }
                _ => {
                    let block = self.holder(Op::Block, so_far);
                    (block, vec![block])
                }
            };
            self.break_instead(&gotos, entry, ahead);
            let arrived = self.func[ahead].results.clone();
            if let Some((inside, inner)) = cycle {
                let repeat = self.repeat(inside, inner);
                self.func[repeat].args = arrived;
                open_loop = Some((repeat, inside));
                insts.push(repeat);
                so_far = self.func.add_region(&[]);
            } else {
                self.replaced.insert_all(&std::mem::take(&mut self.func[entry].params), &arrived);
                insts.append(&mut self.func[entry].insts);
                so_far = entry;
            }
            self.func[so_far].insts = insts;
        }
        so_far
    }

    /// `loop { block { cycle }; yield }`, where a goto back to the header breaks the block.
    fn repeat(&mut self, inside: &FxHashSet<RegionId>, parts: &[Part]) -> InstId {
        let header = parts[0].entry();
        let mut gotos = self.gotos.to(header).to_vec();
        gotos.retain(|goto| inside.contains(&goto.from));
        let cycle = self.nest(parts);
        let block = self.holder(Op::Block, cycle);
        self.break_instead(&gotos, header, block);
        let params = std::mem::take(&mut self.func[header].params);
        let body = self.func.add_region(&self.func.types(&params));
        self.replaced.insert_all(&params, &self.func[body].params);
        self.func[body].insts = vec![block];
        self.func[body].exit = Exit::yields(&self.func[block].results);
        self.holder(Op::Loop(LoopTag::default()), body)
    }

    fn holder(&mut self, op: Op, region: RegionId) -> InstId {
        let inst = self.func.add_inst(op, &[], &[], self.span);
        self.func[inst].regions.push(region);
        inst
    }

    /// Turns gotos to `target` into breaks of `inst`, which gains the results for them.
    fn break_instead(&mut self, gotos: &[Goto], target: RegionId, inst: InstId) {
        for ty in self.func.types(&self.func[target].params) {
            self.func.add_result(inst, ty);
        }
        for goto in gotos {
            self.func[goto.site].exit.target = Target::Break(inst);
        }
    }

    /// Puts a region in the place of its only goto. Its own successors must have had their turn.
    fn merge(&mut self, region: RegionId) {
        let site = self.gotos.to(region)[0].site;
        self.replaced.insert_all(&self.func[region].params, &self.func[site].exit.args);
        let insts = std::mem::take(&mut self.func[region].insts);
        self.func[site].insts.extend(insts);
        self.func[site].exit = self.func[region].exit.clone();
    }
}
