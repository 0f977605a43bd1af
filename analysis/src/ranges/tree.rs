//! Recursions that follow links from node to node, and write only in their node and its children.
//!
//! Sibling calls are then independent if the links make a tree whose nodes do not overlap, which whoever relies on
//! this checks at run time. No link is written, so one check holds for the whole recursion.

use std::collections::BTreeSet;
use std::ops::Range as Bytes;

use asterix_ir::{Def, Function, Inst, InstId, Op, SymbolId, Type, Value};

use super::survey::{Size, Survey, Touch};
use super::{Base, Linear, Range, Root, Summary};
use crate::loops::{Interval, interval};
use crate::memory::Address;

const MAX_NODE_BYTES: i64 = 16 << 10;
const LINK_BYTES: i64 = 8;

#[derive(Clone, Debug)]
pub struct Tree {
    /// The parameter that points to the node.
    pub param: usize,
    /// All that is touched of a node.
    pub extent: Bytes<i64>,
    /// The offset of the first link, and a bit for each word from there that is a link.
    pub links: (i64, u64),
    /// The accesses of a call's own node, which the calls that it makes do not touch.
    pub own: BTreeSet<InstId>,
    /// Those of them that read what nothing writes.
    pub steady: BTreeSet<InstId>,
}

pub(super) fn summarize(func: &Function, id: SymbolId, survey: &Survey) -> Option<Summary> {
    let is_elsewhere = survey.touches.iter().any(|(&other, touches)| other != id && !touches.is_empty())
        || survey.unseen_reads.iter().any(|read| read.2.intersects(&survey.effects.writes));
    if is_elsewhere {
        return None;
    }
    let tree = (0..func[func.body].params.len()).find_map(|param| tree_at(func, id, survey, param))?;
    // As a range, the node keeps a fork from following one link twice.
    let [starts, ends] =
        [tree.extent.start, tree.extent.end].map(|at| vec![&Linear::default() + i128::from(at)]);
    let base = Base { root: Root::Param(tree.param), field: None };
    let ranges = vec![Range { base, starts, ends, is_written: true }];
    Some(Summary { effects: survey.effects.clone(), ranges, tree: Some(tree), ..Summary::default() })
}

fn tree_at(func: &Function, id: SymbolId, survey: &Survey, param: usize) -> Option<Tree> {
    let node = func[func.body].params[param];
    let mut links = BTreeSet::new();
    for call in func.insts_in(func.body).into_iter().filter(|&inst| func.callee(inst) == Some(id)) {
        links.extend(links_behind(func, node, func[call].args[param + 1])?);
    }
    let (first, last) = (*links.first()?, *links.last()?);
    let mask = links.iter().try_fold(0, |mask, link| {
        let word = u32::try_from((link - first) / LINK_BYTES).ok()?;
        1u64.checked_shl(word).filter(|_| (link - first) % LINK_BYTES == 0).map(|bit| mask | bit)
    })?;

    let (mut extent, mut written, mut own) = (first..last + LINK_BYTES, Vec::new(), Vec::new());
    for (&inst, touches) in survey.touches.get(&id)? {
        for touch in touches {
            let (base, bytes) = place(func, touch)?;
            if base != node {
                links_behind(func, node, base)?.iter().all(|link| links.contains(link)).then_some(())?;
            } else if matches!(func[inst].op, Op::Load(_) | Op::Store(_)) {
                own.push((inst, bytes.clone()));
            }
            extent = extent.start.min(bytes.start)..extent.end.max(bytes.end);
            written.extend(touch.writes.then_some(bytes));
        }
    }
    let is_steady =
        |bytes: &Bytes<i64>| written.iter().all(|other| other.end <= bytes.start || bytes.end <= other.start);
    let steady = own.iter().filter(|access| is_steady(&access.1)).map(|access| access.0).collect();
    let own = own.into_iter().map(|access| access.0).collect();
    (extent.end - extent.start <= MAX_NODE_BYTES
        && links.iter().all(|&link| is_steady(&(link..link + LINK_BYTES))))
    .then_some(Tree { param, extent, links: (first, mask), own, steady })
}

/// The offsets in the node from which this pointer may have been loaded.
fn links_behind(func: &Function, node: Value, pointer: Value) -> Option<Vec<i64>> {
    let Def::Result(load) = func.def(pointer) else { return None };
    (matches!(func[load].op, Op::Load(_)) && func.ty(pointer) == Type::PTR).then_some(())?;
    let address = Address::of(func, func[load].args[0]);
    let is_table = address.terms.iter().all(|term| term.1 % LINK_BYTES == 0);
    let starts = starts(func, &address).filter(|_| address.base == node && is_table)?;
    Some(starts.step_by(LINK_BYTES as usize).collect())
}

fn place(func: &Function, touch: &Touch) -> Option<(Value, Bytes<i64>)> {
    let size = match touch.size {
        Size::Bytes(bytes) => i64::try_from(bytes).ok(),
        Size::Given(size) => func.const_int(size),
        Size::Whole => None,
    };
    let (size, address) =
        (size.filter(|size| (1..=MAX_NODE_BYTES).contains(size))?, Address::of(func, touch.address));
    let starts = starts(func, &address)?;
    Some((address.base, starts.start..starts.end - 1 + size))
}

/// The distances from its base that an address may have, if they could all be in a node.
fn starts(func: &Function, address: &Address) -> Option<Bytes<i64>> {
    let reach = address.reach(|index| bounds(func, index))?;
    let [low, high] = [reach.low, reach.high]
        .map(|end| i64::try_from(end).ok().filter(|end| (-MAX_NODE_BYTES..MAX_NODE_BYTES).contains(end)));
    Some(low?..high? + 1)
}

/// As `interval`, which does not know the range of a loop's counter.
fn bounds(func: &Function, index: Value) -> Interval {
    let counts =
        |inst: &&Inst| matches!(inst.op, Op::For { step: 1, .. }) && func[inst.regions[0]].params[0] == index;
    let plain = |value| interval(func, value, &[]);
    match func.insts_in(func.body).into_iter().map(|inst| &func[inst]).find(counts) {
        Some(counted) => Interval { low: plain(counted.args[0]).low, high: plain(counted.args[1]).high - 1 },
        None => plain(index),
    }
}
