//! The labels of one function, and where the jumps to them come from.

use asterix_ir::Name;
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::error::{Checked, Fault, invalid};
use crate::source::At;
use crate::tree::{Label, LabelId, LabelKind};

#[derive(Default)]
pub struct Labels {
    all: PrimaryMap<LabelId, Label>,
    of_function: FxHashMap<Name, LabelId>,
    /// Those that `__label__` declares in the open blocks.
    pub local: Vec<(Name, LabelId)>,
    undefined: FxHashMap<LabelId, Name>,
    computed_gotos: Option<At>,
    /// Ranges that no jump may enter, each with words for it.
    guarded: Vec<(At, &'static str)>,
}

impl Labels {
    pub fn add(&mut self, kind: LabelKind, at: At) -> LabelId {
        self.all.push(Label { at, sources: None, kind })
    }

    pub fn at(&self, label: LabelId) -> At {
        self.all[label].at
    }

    pub fn declare_local(&mut self, name: Name, at: At) {
        let label = self.add(LabelKind::Named, at);
        self.undefined.insert(label, name.clone());
        self.local.push((name, label));
    }

    pub fn define(&mut self, name: Name, at: At) -> Checked<LabelId> {
        let label = self.named(name.clone(), at);
        if self.undefined.remove(&label).is_none() {
            return invalid(at, format!("the label `{name}` is defined twice"));
        }
        self.all[label].at = at;
        Ok(label)
    }

    pub fn named(&mut self, name: Name, at: At) -> LabelId {
        let local = self.local.iter().rev().find(|(local, _)| *local == name).map(|(_, label)| label);
        if let Some(&label) = local.or(self.of_function.get(&name)) {
            return label;
        }
        let label = self.add(LabelKind::Named, at);
        self.undefined.insert(label, name.clone());
        self.of_function.insert(name, label);
        label
    }

    pub fn take_address(&mut self, name: Name, at: At) -> u64 {
        let label = self.named(name, at);
        self.all[label].kind = LabelKind::Indirect;
        label.address()
    }

    pub fn jump(&mut self, label: LabelId, from: At) {
        extend(&mut self.all[label].sources, from);
    }

    pub fn computed_jump(&mut self, from: At) {
        extend(&mut self.computed_gotos, from);
    }

    pub fn guard(&mut self, range: At, what: &'static str) {
        self.guarded.push((range, what));
    }

    /// Checks the jumps, and adds the loops that backward ones make.
    pub fn finish(mut self, loops: &mut Vec<At>, faults: &mut Vec<Fault>) -> PrimaryMap<LabelId, Label> {
        let mut dispatch = self.computed_gotos;
        for label in self.all.values().filter(|label| label.kind == LabelKind::Indirect) {
            dispatch = dispatch.map(|range| range.join(label.at));
        }
        let guards = Guards::new(self.guarded);
        for (id, label) in &mut self.all {
            if label.kind == LabelKind::Named
                && label.sources.is_some_and(|sources| sources.end > label.at.end)
            {
                loops.push(label.at);
            }
            // One dispatch serves all computed gotos, so each of their labels is as if reached from all others.
            if label.kind == LabelKind::Indirect
                && let Some(dispatch) = dispatch
            {
                extend(&mut label.sources, dispatch);
            }
            if label.kind != LabelKind::Implicit
                && (label.sources.is_some() || label.kind == LabelKind::Indirect)
            {
                faults.extend(check_jumps(label, self.undefined.get(&id), &guards).err());
            }
        }
        self.all
    }
}

/// Guarded ranges, which nest, in the order of their starts. Each has the index of the one around it.
struct Guards(Vec<(At, &'static str, Option<usize>)>);

impl Guards {
    fn new(mut ranges: Vec<(At, &'static str)>) -> Guards {
        ranges.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let mut guards = Guards(Vec::new());
        for (range, what) in ranges {
            guards.0.push((range, what, guards.holder(range, guards.0.len())));
        }
        guards
    }

    fn innermost(&self, at: At) -> Option<(At, &'static str)> {
        let index = self.holder(at, self.0.partition_point(|(range, ..)| range.start <= at.start))?;
        Some((self.0[index].0, self.0[index].1))
    }

    /// The innermost of the first `count` ranges that holds a place.
    fn holder(&self, at: At, count: usize) -> Option<usize> {
        std::iter::successors(count.checked_sub(1), |&index| self.0[index].2)
            .find(|&index| self.0[index].0.contains(at))
    }
}

fn check_jumps(label: &Label, undefined: Option<&Name>, guards: &Guards) -> Checked<()> {
    if let Some(name) = undefined {
        return invalid(label.at, format!("the label `{name}` is not defined"));
    }
    let is_entered = |(range, _): &(At, &str)| label.sources.is_some_and(|sources| !range.contains(sources));
    match guards.innermost(label.at).filter(is_entered) {
        Some((_, what)) if label.kind == LabelKind::Indirect || what == CLEANUP_SCOPE => {
            Err(Fault::unsupported(label.at, format!("a jump that may enter {what}")))
        }
        Some((_, what)) => invalid(label.at, format!("a jump to this label enters {what}")),
        None => Ok(()),
    }
}

pub const CLEANUP_SCOPE: &str = "the scope of a variable with a cleanup";

fn extend(range: &mut Option<At>, more: At) {
    *range = Some(range.map_or(more, |range| range.join(more)));
}
