//! Goes down the hierarchy from the program's start, and takes the outermost tasks.

use std::collections::{BTreeMap, BTreeSet};

use super::hierarchy::{Body, Group, Hierarchy, Nest, Role, Share, is_product};
use super::{Driver, Task, TaskKind};
use crate::Profile;
use crate::program::{BlockId, FunctionId, Line};
use crate::run::Scope;

const PRODUCT: &str = "gemm";

pub(super) struct Chosen {
    pub tasks: Vec<Task>,
    /// The task of which an instance of each scope is one.
    pub scopes: BTreeMap<Scope, usize>,
    pub drivers: Vec<Driver>,
    /// All that ran within tasks.
    pub blocks: BTreeSet<BlockId>,
}

struct Selector<'a> {
    profile: &'a Profile,
    hierarchy: &'a Hierarchy,
    total: f64,
    /// For each group: the calls that come from within tasks, and the places of the others.
    inside: Vec<Share>,
    callers: Vec<BTreeSet<Line>>,
    tasks: Vec<(Task, Vec<Scope>)>,
    drivers: Vec<Driver>,
    blocks: BTreeSet<BlockId>,
}

pub(super) fn select(profile: &Profile, hierarchy: &Hierarchy) -> Chosen {
    let count = hierarchy.groups.len();
    let mut selector = Selector {
        profile,
        hierarchy,
        total: profile.work().max(1.0),
        inside: vec![Share::default(); count],
        callers: vec![BTreeSet::new(); count],
        tasks: Vec::new(),
        drivers: Vec::new(),
        blocks: BTreeSet::new(),
    };
    (0..count).rev().for_each(|at| selector.group(at));
    let Selector { mut tasks, mut drivers, blocks, .. } = selector;
    tasks.sort_by(|(a, _), (b, _)| b.share.total_cmp(&a.share).then_with(|| a.line.cmp(&b.line)));
    drivers.sort_by(|a, b| b.share.total_cmp(&a.share));
    let scopes = tasks
        .iter()
        .enumerate()
        .rev()
        .flat_map(|(at, (_, scopes))| scopes.iter().map(move |&scope| (scope, at)));
    Chosen {
        scopes: scopes.collect(),
        tasks: tasks.into_iter().map(|(task, _)| task).collect(),
        drivers,
        blocks,
    }
}

impl Selector<'_> {
    fn group(&mut self, at: usize) {
        let group = &self.hierarchy.groups[at];
        let outside = Share { runs: 1.0 - self.inside[at].runs, work: (1.0 - self.inside[at].work).max(0.0) };
        // Less than one call is an error of rounding.
        let outside = if outside.runs * group.entries < 0.5 { Share::default() } else { outside };
        if group.is_task && outside.runs > 0.0 {
            self.whole(group, at, outside);
        }
        group.functions.iter().for_each(|(_, body)| {
            self.body(body, at, if group.is_task { Share::default() } else { outside })
        });
    }

    /// A recursion or a labelled function. It goes by the name of its label, or else of its busiest function.
    fn whole(&mut self, group: &Group, at: usize, outside: Share) {
        let program = &self.profile.program;
        let label = |id: FunctionId| program.kernels.get(&program.functions[id].name);
        let rank = |(id, body): &(_, Body)| (label(*id).is_some(), body.totals.work as u64);
        let Some(&(leader, _)) = group.functions.iter().max_by_key(|function| rank(function)) else { return };
        let task = Task {
            line: program.line(program.functions[leader].position),
            function: program.functions[leader].name.clone(),
            kind: if label(leader).is_some() { TaskKind::Function } else { TaskKind::Recursion },
            kernel: label(leader).cloned(),
            share: group.totals.work * outside.work / self.total,
            instances: (group.entries * outside.runs).round() as u64,
            frequency: group.totals.peak / group.entries,
            probability: None,
            called_from: self.callers[at].iter().cloned().collect(),
        };
        self.tasks.push((task, group.functions.iter().map(|&(id, _)| Scope::Function(id)).collect()));
    }

    /// `outside` is the share of the body's runs that are in no task.
    fn body(&mut self, body: &Body, group: usize, outside: Share) {
        let (program, hierarchy) = (&self.profile.program, self.hierarchy);
        self.blocks.extend(body.blocks.iter().filter(|_| outside.runs < 1.0));
        for call in body.blocks.iter().filter_map(|block| hierarchy.calls.get(block)).flatten() {
            let callee = hierarchy.group_of[&call.callee];
            if callee != group {
                let (share, inside) = (hierarchy.groups[callee].share_of(call), &mut self.inside[callee]);
                inside.runs += share.runs * (1.0 - outside.runs);
                inside.work += share.work * (1.0 - outside.work);
                self.callers[callee]
                    .extend((outside.runs > 0.0).then(|| program.line(program.calls[call.call].position)));
            }
        }
        for nest in &body.nests {
            match nest.role {
                Role::Task if outside.runs > 0.0 => self.task(nest, group, outside),
                Role::Driver if outside.runs > 0.0 => self.driver(nest, outside),
                _ => {}
            }
            self.body(&nest.body, group, if nest.role == Role::Task { Share::default() } else { outside });
        }
    }

    fn line(&self, nest: &Nest) -> Line {
        let program = &self.profile.program;
        program
            .line(nest.source.map_or(program.blocks[nest.header].position, |id| program.loops[id].position))
    }

    fn task(&mut self, nest: &Nest, group: usize, outside: Share) {
        let program = &self.profile.program;
        let task = Task {
            line: self.line(nest),
            function: program.name_at(nest.header).to_owned(),
            kind: TaskKind::Loop,
            kernel: is_product(self.profile, nest.source).then(|| PRODUCT.to_owned()),
            share: nest.body.totals.work * outside.work / self.total,
            instances: (nest.entries * outside.runs).round() as u64,
            frequency: nest.body.totals.peak / nest.entries,
            probability: Some(nest.probability),
            called_from: self.callers[group].iter().cloned().collect(),
        };
        // A cycle of `goto` is not recorded apart from its function.
        let scope = nest.source.map_or(Scope::Function(program.blocks[nest.header].function), Scope::Loop);
        self.tasks.push((task, vec![scope]));
    }

    fn driver(&mut self, nest: &Nest, outside: Share) {
        let followed = nest.source.filter(|_| self.profile.has_memory());
        let reused = followed
            .into_iter()
            .flat_map(|id| self.profile.dependences_of(id))
            .filter(|seen| !seen.passes_data());
        let names = reused
            .filter_map(|seen| Some(seen.sink.text.split('[').next()?.trim_start_matches('*').to_owned()));
        self.drivers.push(Driver {
            line: self.line(nest),
            function: self.profile.program.name_at(nest.header).to_owned(),
            share: nest.body.totals.work * outside.work / self.total,
            iterations: nest.iterations,
            independent: followed.map(|id| self.profile.is_independent(id)),
            scratch: names
                .filter(|name| !name.is_empty() && !name.ends_with("()"))
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
        });
    }
}
