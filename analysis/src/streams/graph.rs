//! Which units of a body need which: through values, through carried values, and through memory.

use asterix_ir::{InstId, Op, Value};
use fixedbitset::FixedBitSet;

use super::blocks::Own;
use super::bounds::Link;
use super::touch::{Touch, touches};
use super::{Block, Body, Keeping, Part, Replay, Subject};
use crate::memory::{Address, BarrierKind, ObjectSet};

/// Longer chains of arithmetic on the index are work, rather than something to repeat in each stage.
const MAX_REPEATED_DEPTH: u32 = 3;

pub(super) struct Graph {
    /// All that each unit needs, directly or not, and itself.
    pub needs: Vec<FixedBitSet>,
    /// Those that have to run in the order of the iterations.
    pub ordered: FixedBitSet,
    /// Those that belong to no stage: each runs them for itself.
    pub floating: FixedBitSet,
    /// The direct needs.
    pub links: Vec<Link>,
}

/// What is known of a body's memory and recurrences.
pub(super) struct Facts<'a> {
    pub touched: &'a [Touch],
    pub blocks: &'a [Block],
    pub own: &'a Own,
    /// The objects through which an iteration depends only on itself.
    pub unshared: &'a ObjectSet,
    pub replay: &'a Replay,
}

impl Graph {
    pub fn of(subject: &Subject, body: &Body, facts: &Facts) -> Graph {
        let empty = FixedBitSet::with_capacity(body.units.len());
        let (needs, links) = (vec![empty.clone(); body.units.len()], Vec::new());
        let mut graph = Graph { needs, ordered: empty.clone(), floating: empty, links };
        graph.link_values(subject, body, facts);
        graph.link_memory(subject, body, facts);
        graph.keep_addresses(subject, body, facts);
        graph.close();
        graph
    }

    /// `to` needs what `from` did `delay` iterations before.
    fn link(&mut self, from: usize, to: usize, delay: u64) {
        self.needs[to].insert(from);
        self.links.push(Link { from, to, delay });
    }

    fn join(&mut self, a: usize, b: usize) {
        self.needs[a].insert(b);
        self.needs[b].insert(a);
    }

    fn link_values(&mut self, subject: &Subject, body: &Body, facts: &Facts) {
        let (func, view) = (subject.func, subject.view());
        let mut depths = vec![0; body.units.len()];
        for (position, unit) in body.units.iter().enumerate() {
            match unit.part {
                Part::Carried(carried) if facts.replay.carried.contains(&carried) => {
                    self.ordered.insert(position);
                    continue;
                }
                Part::Carried(_) => self.ordered.insert(position),
                Part::Merge(_) => {}
                Part::Inst(inst) => {
                    let (op, args) = (&func[inst].op, &func[inst].args);
                    let is_at_hand =
                        |value: &Value| body.maker(*value).is_none_or(|maker| self.floating[maker]);
                    let in_block = |value: Value| {
                        facts.blocks.iter().any(|block| view.may_hold(func, value, &block.objects))
                    };
                    let deepest =
                        args.iter().filter_map(|&arg| body.maker(arg)).map(|maker| depths[maker]).max();
                    depths[position] = deepest.unwrap_or(0) + 1;
                    let floats = match op {
                        Op::Local { .. } => facts.blocks.iter().any(|block| block.base == func.result(inst)),
                        Op::Index { .. } | Op::Offset { .. } if in_block(args[0]) => is_at_hand(&args[0]),
                        _ if func.can_speculate(inst) => {
                            depths[position] <= MAX_REPEATED_DEPTH
                                && unit.cycles <= 1.0
                                && args.iter().all(is_at_hand)
                        }
                        _ => subject.program.loaded_file(func, inst).is_some(),
                    };
                    self.floating.set(position, floats);
                }
            }
            let delay = u64::from(matches!(unit.part, Part::Carried(_)));
            for maker in unit.operands.iter().filter_map(|&value| body.maker(value)) {
                self.link(maker, position, delay);
            }
        }
    }

    fn link_memory(&mut self, subject: &Subject, body: &Body, facts: &Facts) {
        let (func, view) = (subject.func, subject.view());
        let copied =
            Vec::from_iter(facts.blocks.iter().filter(|block| matches!(block.keeping, Keeping::Copied)));
        let mut earlier: Vec<(usize, &Touch, Touch)> = Vec::new();
        for (b, second) in facts.touched.iter().enumerate().filter(|(_, touch)| !touch.is_empty()) {
            let shared = second.without(facts.unshared);
            self.ordered.set(b, !shared.states.is_empty() || !shared.own.writes.is_empty());
            let uncopied = copied.iter().fold(shared, |touch, block| touch.without(&block.objects));
            // A scalar is cheaper to hand over than the block that it lies in.
            let is_scalar = matches!(body.units[b].part, Part::Inst(inst)
                if matches!(func[inst].op, Op::Load(_)) && Address::of(func, func[inst].args[0]).terms.is_empty());
            for (a, first, first_uncopied) in &earlier {
                if !first.conflicts(second, func, &view) {
                    continue;
                }
                self.link(*a, b, 0);
                let shares_original = |block: &&Block| {
                    touches(&first.own, &block.objects)
                        && (second.own.writes.intersects(&block.objects)
                            || is_scalar && touches(&second.own, &block.objects))
                };
                if first_uncopied.conflicts(&uncopied, func, &view) || copied.iter().any(shares_original) {
                    self.link(b, *a, 1);
                }
            }
            earlier.push((b, second, uncopied));
        }
        // Memory that the program keeps should lie as it would have, and come from the calling thread's arena.
        let is_kept = |inst: InstId| {
            let allocates = || {
                view.effects(func, inst).barrier.is_some_and(|barrier| barrier.kind == BarrierKind::Allocates)
            };
            view.is_library_call(func, inst)
                && allocates()
                && func[inst]
                    .results
                    .iter()
                    .any(|&new| !view.objects(func, new).without(&facts.own.private).is_empty())
        };
        self.ordered.extend(
            (0..body.units.len()).filter(|&unit| body.units[unit].insts.iter().any(|&inst| is_kept(inst))),
        );
        // The copy of a block is made once, after all its writers, and whatever reads it sooner reads the original.
        for block in copied {
            let of = |unit: &usize| &facts.touched[*unit].own;
            let Some(last) = (0..body.units.len()).rfind(|unit| of(unit).writes.intersects(&block.objects))
            else {
                continue;
            };
            for unit in (0..body.units.len()).filter(|unit| touches(of(unit), &block.objects)) {
                if unit < last { self.join(unit, last) } else { _ = self.needs[unit].put(last) }
            }
        }
    }

    /// The address of a block or a local means nothing in another stage.
    fn keep_addresses(&mut self, subject: &Subject, body: &Body, facts: &Facts) {
        let (func, view) = (subject.func, subject.view());
        let mut moving = facts.own.frame.clone();
        facts.blocks.iter().for_each(|block| moving.union_with(&block.objects));
        for (user, unit) in body.units.iter().enumerate() {
            for &value in unit.operands.iter().filter(|&&value| view.may_hold(func, value, &moving)) {
                if let Some(maker) = body.maker(value).filter(|&maker| !self.floating[maker]) {
                    self.join(maker, user);
                }
            }
        }
        for objects in &facts.own.pinned {
            let uses = |&unit: &usize| {
                let mut values = body.units[unit].operands.iter().chain(&body.units[unit].results);
                touches(&facts.touched[unit].all, objects)
                    || values.any(|&value| view.may_hold(func, value, objects))
            };
            let users: Vec<usize> = (0..body.units.len()).filter(uses).collect();
            users.windows(2).for_each(|pair| self.join(pair[0], pair[1]));
        }
    }

    fn close(&mut self) {
        for via in 0..self.needs.len() {
            self.needs[via].insert(via);
            let onward = self.needs[via].clone();
            self.needs.iter_mut().filter(|needs| needs[via]).for_each(|needs| needs.union_with(&onward));
        }
        self.order(self.ordered.clone().ones());
    }

    /// Has these units keep their order, and so all that are on a cycle with them.
    pub fn order(&mut self, units: impl Iterator<Item = usize>) {
        for seed in units {
            self.ordered.extend(self.needs[seed].ones().filter(|&other| self.needs[other][seed]));
        }
    }
}
