//! `goto`: nested blocks where all jumps lead forward, and otherwise the smallest graph that holds them.
//!
//! A statement is *entered* if a jump from outside it leads to a label in it. Only entered statements are
//! taken apart into regions of a graph; all others, loops included, stay whole inside those regions.

use asterix_ir::{self as ir, Case, Exit, InstId, Op, RegionId, Target};

use super::function::Lowerer;
use crate::source::At;
use crate::tree::{Expr, Function, LabelId, LabelKind, Loop, Stmt, StmtKind};

/// More forward labels than this in one place make a graph, which keeps the nesting shallow.
const MAX_NESTED_BLOCKS: usize = 16;

/// The labels that are jumped to, in source order, each with the range that its jumps come from.
pub struct Jumps(Vec<(At, At, LabelId)>);

impl Jumps {
    pub fn new(function: &Function) -> Jumps {
        let written = function.labels.iter().filter(|(_, label)| label.kind != LabelKind::Implicit);
        let mut jumps: Vec<_> =
            written.filter_map(|(id, label)| Some((label.at, label.sources?, id))).collect();
        jumps.sort_by_key(|(at, ..)| at.start);
        Jumps(jumps)
    }

    /// The jumps into the range from outside it.
    pub fn entering(&self, range: At) -> impl Iterator<Item = (At, LabelId)> {
        let first = self.0.partition_point(|(at, ..)| at.start < range.start);
        let inside = self.0[first..].iter().take_while(move |(at, ..)| at.start < range.end);
        inside
            .filter(move |(_, sources, _)| !range.contains(*sources))
            .map(|&(_, sources, label)| (sources, label))
    }

    pub fn enter(&self, stmt: &Stmt) -> bool {
        self.entering(stmt.at).next().is_some()
    }

    /// The disjoint runs of statements that jumps tie together, as ranges of indices.
    fn tangles(&self, stmts: &[Stmt]) -> Vec<(usize, usize)> {
        let holder = |offset: u32| stmts.partition_point(|stmt| stmt.at.start <= offset).saturating_sub(1);
        let mut runs: Vec<(usize, usize)> = Vec::new();
        for (index, stmt) in stmts.iter().enumerate() {
            for (sources, _) in self.entering(stmt.at) {
                let (mut first, mut last) =
                    (holder(sources.start).min(index), holder(sources.end - 1).max(index));
                while let Some((start, end)) = runs.pop_if(|(_, end)| *end >= first) {
                    (first, last) = (first.min(start), last.max(end));
                }
                runs.push((first, last));
            }
        }
        runs
    }
}

/// A `Graph` that is being written.
pub struct Graph {
    /// The last is the one being written.
    regions: Vec<RegionId>,
    /// The locals of the blocks that were taken apart, which go before the graph.
    locals: Vec<InstId>,
    /// The labels whose addresses are taken, and the region through which computed gotos reach them.
    indirect: Vec<LabelId>,
    dispatch: Option<RegionId>,
}

impl<'l> Lowerer<'l, '_> {
    /// The statements of a block that is not entered.
    pub fn sequence(&mut self, stmts: &'l [Stmt]) {
        let mut done = 0;
        for (first, last) in self.jumps.tangles(stmts) {
            self.in_order(&stmts[done..first]);
            let tangle = &stmts[first..=last];
            if self.leads_forward(tangle) {
                self.nested_blocks(tangle)
            } else {
                self.graph(tangle)
            }
            done = last + 1;
        }
        self.in_order(&stmts[done..]);
    }

    fn leads_forward(&self, stmts: &[Stmt]) -> bool {
        stmts.iter().filter(|stmt| self.jumps.enter(stmt)).enumerate().all(|(count, stmt)| {
            let StmtKind::Label(label) = stmt.kind else { return false };
            let label = &self.function.labels[label];
            count < MAX_NESTED_BLOCKS
                && label.kind == LabelKind::Named
                && label.sources.is_some_and(|from| from.end <= label.at.start)
        })
    }

    /// ```text
    /// a; first: b; second: c    becomes    block { block { a }; b }; c
    /// ```
    fn nested_blocks(&mut self, stmts: &'l [Stmt]) {
        let last = stmts.iter().rposition(|stmt| self.jumps.enter(stmt));
        if let Some(last) = last
            && let StmtKind::Label(label) = stmts[last].kind
        {
            self.block_until(label, |this| this.nested_blocks(&stmts[..last]));
        }
        self.in_order(&stmts[last.map_or(0, |last| last + 1)..]);
    }

    /// Lowers statements that hold all the jumps to their labels.
    pub fn graph(&mut self, stmts: &'l [Stmt]) {
        if !self.is_reachable() {
            return;
        }
        let position = self.b.insts.len();
        let mut locals = Vec::new();
        self.locate(stmts[0].at);
        self.holder(Op::Graph, &[], |this, _| {
            this.aside(|this| {
                let entry = this.b.func.add_region(&[]);
                this.graphs.push(Graph {
                    regions: vec![entry],
                    locals: Vec::new(),
                    indirect: Vec::new(),
                    dispatch: None,
                });
                stmts.iter().for_each(|stmt| this.claim_labels(stmt, stmts.len() == 1));
                stmts.iter().for_each(|stmt| this.flatten(stmt, stmts.len() == 1));
                let mut graph = this.graphs.pop().expect("it was just pushed");
                this.close(graph.regions[graph.regions.len() - 1], Exit::yields(&[]));
                graph.regions.extend(
                    graph.dispatch.inspect(|&dispatch| this.fill_dispatch(dispatch, &graph.indirect)),
                );
                locals = graph.locals;
                graph.regions
            })
        });
        self.insert(position, locals);
    }

    fn open_graph(&mut self) -> &mut Graph {
        self.graphs.last_mut().expect("a graph is being written")
    }

    /// Makes a region for each label that [`flatten`](Self::flatten) will reach.
    fn claim_labels(&mut self, stmt: &Stmt, always: bool) {
        if !always && !self.jumps.enter(stmt) {
            return;
        }
        match &stmt.kind {
            StmtKind::Label(label) => {
                self.new_target(*label);
                if self.function.labels[*label].kind == LabelKind::Indirect {
                    let dispatch = self
                        .open_graph()
                        .dispatch
                        .unwrap_or_else(|| self.b.func.add_region(&[ir::Type::I64]));
                    self.open_graph().dispatch = Some(dispatch);
                    self.open_graph().indirect.push(*label);
                }
            }
            StmtKind::Block(_, stmts) => stmts.iter().for_each(|stmt| self.claim_labels(stmt, false)),
            StmtKind::If(_, then, otherwise) => {
                std::iter::once(then).chain(otherwise).for_each(|arm| self.claim_labels(arm, false))
            }
            StmtKind::Loop(repeated) => self.claim_labels(&repeated.body, false),
            StmtKind::Switch(switch) => self.claim_labels(&switch.body, false),
            _ => {}
        }
    }

    /// Writes a statement into the regions of the open graph; with `always`, even if it is not entered.
    fn flatten(&mut self, stmt: &'l Stmt, always: bool) {
        if !always && !self.jumps.enter(stmt) {
            return self.stmt(stmt);
        }
        match &stmt.kind {
            StmtKind::Label(label) => self.continue_at(*label),
            StmtKind::Block(locals, stmts) => {
                self.aside(|this| {
                    locals.iter().for_each(|&local| this.allocate(local));
                    let mut insts = std::mem::take(&mut this.b.insts);
                    this.open_graph().locals.append(&mut insts);
                });
                stmts.iter().for_each(|stmt| self.flatten(stmt, false));
            }
            StmtKind::If(condition, then, otherwise) => {
                let [other, end] = [(); 2].map(|()| self.b.func.add_region(&[]));
                self.leave_unless(condition, Target::Goto(other));
                self.flatten(then, false);
                self.leave(Target::Goto(end), &[]);
                self.continue_in(other);
                otherwise.iter().for_each(|otherwise| self.flatten(otherwise, false));
                self.continue_in(end);
            }
            StmtKind::Loop(repeated) => self.flatten_loop(repeated),
            StmtKind::Switch(switch) => {
                self.new_target(switch.on_break);
                self.dispatch_cases(switch);
                self.flatten(&switch.body, false);
                self.continue_at(switch.on_break);
            }
            _ => self.stmt(stmt),
        }
    }

    fn flatten_loop(&mut self, repeated: &'l Loop) {
        if let Some(index) = repeated.index {
            self.unit.module.loops[self.loops[index]].irregular = true;
        }
        let head = self.b.func.add_region(&[]);
        let end = self.new_target(repeated.on_break);
        self.new_target(repeated.on_continue);
        let test = |this: &mut Self| {
            repeated.condition.iter().for_each(|condition| this.leave_unless(condition, end))
        };
        self.continue_in(head);
        if repeated.tests_first {
            test(self);
        }
        self.flatten(&repeated.body, false);
        self.continue_at(repeated.on_continue);
        repeated.step.iter().for_each(|step| self.discard(step));
        if !repeated.tests_first {
            test(self);
        }
        if repeated.index.is_some() {
            self.leave(Target::Goto(head), &[]);
        }
        self.continue_at(repeated.on_break);
    }

    fn new_target(&mut self, label: LabelId) -> Target {
        let target = Target::Goto(self.b.func.add_region(&[]));
        self.targets.insert(label, target);
        target
    }

    fn continue_at(&mut self, label: LabelId) {
        let Target::Goto(region) = self.targets[&label] else { unreachable!("the label belongs to a graph") };
        self.continue_in(region);
    }

    /// Ends the region being written, which falls into the next.
    fn continue_in(&mut self, next: RegionId) {
        let regions = &mut self.open_graph().regions;
        let current = regions[regions.len() - 1];
        regions.push(next);
        self.close(current, Exit::new(Target::Goto(next), &[]));
    }

    pub fn computed_goto(&mut self, address: &'l Expr) {
        let address = self.scalar(address);
        match self.graphs.iter().find_map(|graph| graph.dispatch) {
            Some(dispatch) => self.leave(Target::Goto(dispatch), &[address]),
            None => self.leave(Target::Unreachable, &[]),
        }
    }

    fn fill_dispatch(&mut self, dispatch: RegionId, labels: &[LabelId]) {
        let case =
            |(region, label): (u32, &LabelId)| Case { low: label.address(), high: label.address(), region };
        let mut cases: Vec<Case> = (1..).zip(labels).map(case).collect();
        cases.sort_by_key(|case| case.low);
        let targets: Vec<Target> = std::iter::once(Target::Unreachable)
            .chain(labels.iter().map(|label| self.targets[label]))
            .collect();
        self.switch_to(self.b.func[dispatch].params[0], cases, &targets);
        self.close(dispatch, Exit::unreachable());
    }
}
