//! One piece of a round: the heads of some iterations in a row, on private windows.

use std::collections::BTreeSet;

use asterix_analysis::scratch::{Part, Place, Shape, Touch};
use asterix_ir::{BinOp, Builder, Exit, InstId, Op, Span, Target, Type, Value, Values};
use rustc_hash::FxHashMap;

use super::rounds::{Rounds, ordered, read, write};
use super::word;
use crate::runtime::call;

/// The runtime's `Ending`.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Done = 0,
    Refused = 1,
    Stale = 2,
    OutsideWindow = 3,
    OutsideView = 4,
    OutOfFuel = 5,
}

/// A buffer's private copy.
#[derive(Clone, Copy)]
pub(super) struct Window {
    /// The runtime's `Window`.
    pub header: Value,
    pub origin: Value,
    pub size: Value,
    pub copy: Value,
    /// Slices have none.
    pub marks: Option<Value>,
    /// The size of the whole object.
    pub whole: Option<Value>,
}

pub(super) struct Piece<'a> {
    pub module: &'a mut asterix_ir::Module,
    pub windows: Vec<Window>,
    /// The start and the size of each.
    pub views: Vec<[Value; 2]>,
    /// The block that a failed check leaves.
    pub stop: InstId,
    /// Set if the loop is fenced: the address of the turns that inner loops may still take.
    pub fuel: Option<Value>,
    pub touches: FxHashMap<InstId, Vec<Touch>>,
    /// It has only one iteration.
    pub is_single: bool,
    pub checked: &'a mut BTreeSet<Span>,
}

pub(super) fn emit(
    rounds: &mut Rounds,
    b: &mut Builder,
    number: Value,
    [next, length]: [Value; 2],
    records: Value,
) {
    let (plan, round) = (rounds.plan, rounds.round);
    let turns = call(rounds.module, b, "__asterix_enter", &[round, number], &[Type::I64])[0];
    let fuel = plan.is_fenced.then(|| b.local(8, 8));
    fuel.map(|fuel| b.store(fuel, turns));
    let windows: Vec<Window> =
        (0..plan.buffers.len()).map(|buffer| open(rounds, b, number, buffer)).collect();
    let views = (0..plan.views.len())
        .map(|view| [0, 1].map(|at| word(b, round, rounds.view_word(view) + at)))
        .collect();
    let stop = b.emit(Op::Block, &[], &[Type::I64; 3]);
    let heads = b.region(&[], |b, _| {
        let first = b.binary(BinOp::Mul, number, length);
        let end = b.binary(BinOp::Add, first, length);
        b.for_loop(ordered(), [first, end], &[], |b, slot, _| {
            let (head, touches) = head(rounds, b, [next, slot, records], stop);
            let windows = windows.clone();
            let (is_single, checked) = (plan.one_by_one, &mut rounds.checked);
            Piece { module: rounds.module, windows, views, stop, fuel, touches, is_single, checked }
                .guard_head(b, head);
            Values::new()
        });
        Exit::yields(&[Ending::Done as i64, 0, 0].map(|word| b.i64(word)))
    });
    b.func[stop].regions.push(heads);
    for Window { header, copy, marks, .. } in windows {
        call(rounds.module, b, "__asterix_seal", &[header, copy, marks.unwrap_or(copy)], &[]);
    }
    let outcome = [&[round, number], &b.func[stop].results[..]].concat();
    call(rounds.module, b, "__asterix_leave", &outcome, &[]);
}

fn open(rounds: &mut Rounds, b: &mut Builder, piece: Value, buffer: usize) -> Window {
    let ((root, whole), number) = (rounds.roots[buffer], b.i64(buffer as i64));
    let header = call(rounds.module, b, "__asterix_window", &[rounds.round, piece, number], &[Type::PTR])[0];
    let copy = call(rounds.module, b, "__asterix_copy", &[header, root], &[Type::PTR])[0];
    let is_scratch = matches!(rounds.plan.buffers[buffer].shape, Shape::Scratch { .. });
    let marks = is_scratch.then(|| call(rounds.module, b, "__asterix_marks", &[header], &[Type::PTR])[0]);
    Window { header, origin: word(b, header, 0), size: word(b, header, 1), copy, marks, whole }
}

/// A `Block`, not yet placed, with the head of an iteration. It stops the piece where the original leaves the loop.
fn head(
    rounds: &Rounds,
    b: &mut Builder,
    [next, slot, records]: [Value; 3],
    stop: InstId,
) -> (InstId, FxHashMap<InstId, Vec<Touch>>) {
    let (plan, (mut copier, record)) = (rounds.plan, rounds.iteration(b, next, slot, records));
    read(b, &mut copier, record, &rounds.record.replayed);
    let region = b.region(&[], |b, _| {
        rounds.copy(b, &mut copier, Part::Head);
        for &(value, offset) in &rounds.record.results {
            let value = copier.value(b.func, value);
            write(b, record, offset, value);
        }
        Exit::yields(&[])
    });
    let refusal = Exit::new(Target::Break(stop), &[Ending::Refused as i64, 0, 0].map(|word| b.i64(word)));
    let originals = rounds.body.insts.iter().flat_map(|&unit| {
        b.func[unit]
            .regions
            .iter()
            .flat_map(|&region| b.func.insts_in(region))
            .chain([unit])
            .collect::<Vec<_>>()
    });
    for (old, new) in originals.filter_map(|old| Some((old, copier.copy_of(old)?))).collect::<Vec<_>>() {
        for (old, new) in b.func[old].regions.clone().into_iter().zip(b.func[new].regions.clone()) {
            if plan.dead_ends.contains(&old) {
                b.func[new].insts.clear();
            }
            if plan.dead_ends.contains(&old) || plan.ways_out.contains(&old) {
                b.func[new].exit = refusal.clone();
            }
        }
    }
    let block = b.func.add_inst(Op::Block, &[], &[], b.span);
    b.func[block].regions.push(region);
    (block, copied_touches(b, &copier, &plan.touches))
}

/// The touches of those instructions that the copier has copied.
pub(super) fn copied_touches(
    b: &mut Builder,
    copier: &asterix_ir::Copier,
    touches: &FxHashMap<InstId, Vec<Touch>>,
) -> FxHashMap<InstId, Vec<Touch>> {
    let mut copied: FxHashMap<_, _> =
        touches.iter().filter_map(|(&old, touches)| Some((copier.copy_of(old)?, touches.clone()))).collect();
    for touch in copied.values_mut().flatten() {
        if let Place::Object { start, .. } = &mut touch.place {
            *start = copier.value(b.func, *start);
        }
    }
    copied
}
