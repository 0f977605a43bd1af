//! The loop that takes turns between speculative rounds and the original.
//!
//! ```text
//! loop next:
//!   pieces, length = __asterix_round(next, end)
//!   if pieces == 0 { the original loop, for length iterations }
//!   else { record the replayed values; prune { the pieces }; for each kept piece { commit it; its tails } }
//! ```
//!
//! A piece never takes an exit: it fails, and the original loop gets there.

use std::collections::BTreeSet;

use asterix_analysis::loops::{CarriedKind, Poly, identity};
use asterix_analysis::scratch::{Buffer, Carry, Part, Shape, Speculation, known_size};
use asterix_ir::{
    BinOp, Builder, Cast, Cmp, Copier, Data, Exit, Function, InstId, Iterations, Linkage, LoopTag, Module,
    Op, Region, Span, Substitution, Symbol, SymbolKind, Target, Type, Value, Values, Wrap,
};

use rustc_hash::FxHashSet;

use super::{piece, word};
use crate::materialize::{Materializer, vacate};
use crate::parallel::allow_overflow;
use crate::runtime::call;

const SITE_BYTES: u64 = 256;
// The runtime's `Round`.
const HEADER_WORDS: usize = 16;
const LENGTH_WORD: usize = 5;
const BUFFER_WORDS: usize = 6;
const VIEW_WORDS: usize = 3;

#[derive(Clone, Copy)]
pub(super) struct Options {
    pub always: bool,
    /// The program may read `errno`, so a piece that sets it fails.
    pub watches_errno: bool,
}

pub(super) struct Rounds<'a> {
    pub module: &'a mut Module,
    pub plan: &'a Speculation,
    /// The original loop's.
    pub body: Region,
    pub record: Record,
    /// The address of the runtime's `Round`.
    pub round: Value,
    site: Value,
    /// Of each buffer, in scope ahead of the loop: its root, and its size if that is known.
    pub roots: Vec<(Value, Option<Value>)>,
    /// The accesses that have no version without their own check, so far.
    pub checked: BTreeSet<Span>,
}

/// What an iteration leaves for its later parts: values, and whole locals.
#[derive(Default)]
pub(super) struct Record {
    pub replayed: Vec<(Value, i64)>,
    pub results: Vec<(Value, i64)>,
    pub locals: Vec<(Value, i64)>,
    pub size: i64,
}

/// Gives the accesses that are checked one by one, even at best.
pub(super) fn emit(
    module: &mut Module,
    func: &mut Function,
    place: InstId,
    plan: &Speculation,
    options: Options,
) -> BTreeSet<Span> {
    let checked = plan.touches.keys().map(|&inst| func[inst].span).collect();
    let original = vacate(func, place);
    let (old, body) = (func[original].clone(), func[func[original].regions[0]].clone());
    prepare(func, original, plan);
    let (record, mut before) = (Record::of(func, &body, plan), Materializer::before(func, original));
    let site = func.symbol(declare_site(module));
    let mut b = Builder::new(func, old.span);
    let words = HEADER_WORDS
        + BUFFER_WORDS * plan.buffers.len()
        + 2 * plan.fences.len()
        + VIEW_WORDS * plan.views.len();
    let round = b.local(8 * words as u64, 8);
    let roots = plan
        .buffers
        .iter()
        .map(|buffer| (before.value(&mut b, buffer.root), size(module, &mut b, buffer)))
        .collect();
    let mut this = Rounds { module, plan, body, record, round, site, roots, checked };

    let (start, end) = (old.args[0], b.binary(BinOp::SMax, old.args[1], old.args[0]));
    let (trips, zero) = (b.binary(BinOp::Sub, end, start), b.i64(0));
    let worth = if options.always {
        trips
    } else {
        call(this.module, &mut b, "__asterix_worth", &[site, trips], &[Type::I64])[0]
    };
    let is_worth = b.compare(Cmp::Ne, worth, zero);
    let describe = |b: &mut Builder| {
        this.describe(b, &mut before, options);
        [before.condition(b, &plan.guard)][..].into()
    };
    let is_active = b.if_else(is_worth, describe, |b| [b.bool(false)][..].into())[0];

    let initial = [&[start], &old.args[2..]].concat();
    let types = b.func.types(&initial);
    let turns = b.emit(Op::Loop(ordered()), &initial, &types[1..]);
    let turn = b.region(&types, |b, params| {
        let (next, carried) = (params[0], &params[1..]);
        let ask = |b: &mut Builder| {
            let pieces = call(this.module, b, "__asterix_round", &[round, site, next, end], &[Type::I64])[0];
            [pieces, word(b, round, LENGTH_WORD)][..].into()
        };
        let step = b.if_else(is_active, ask, |b| [zero, b.binary(BinOp::Sub, end, next)][..].into());
        let is_done = b.compare(Cmp::Eq, next, end);
        let arms = [Exit::new(Target::Break(turns), carried), Exit::yields(&[])]
            .map(|exit| b.region(&[], |_, _| exit));
        b.nest(Op::If, &[is_done], &arms, &[]);
        let as_written = |b: &mut Builder| {
            let stop = b.binary(BinOp::Add, next, step[1]);
            b.func[original].args = [&[next, stop], carried].concat().into();
            b.insts.push(original);
            [&[stop], &b.func[original].results[..]].concat().into()
        };
        let is_serial = b.compare(Cmp::Eq, step[0], zero);
        Exit::yields(&b.if_else(is_serial, as_written, |b| this.round(b, next, step[0], step[1], carried)))
    });
    b.func[turns].regions.push(turn);
    let (results, insts, region) = (b.func[turns].results.clone(), b.finish(), func[place].regions[0]);
    (func[region].insts, func[region].exit) = (insts, Exit::yields(&results));
    this.checked
}

pub(super) fn ordered() -> LoopTag {
    LoopTag { iterations: Iterations::Ordered, ..LoopTag::default() }
}

/// All copies have to round alike, and a partial sum may overflow where the whole does not.
fn prepare(func: &mut Function, for_loop: InstId, plan: &Speculation) {
    for inst in func.insts_in(func[for_loop].regions[0]).into_iter().chain([for_loop]) {
        func[inst].op.loop_tag_mut().into_iter().for_each(|tag| tag.hints.associative = false);
    }
    for carry in &plan.carried {
        if let Carry::Partial(reduction) = carry {
            allow_overflow(func, reduction);
        }
    }
}

fn declare_site(module: &mut Module) -> asterix_ir::SymbolId {
    let name = format!("speculation.site{}", module.symbols.len());
    let site = module.symbols.push(Symbol::new(&name, SymbolKind::Data, Linkage::Internal));
    module.data.insert(
        site,
        Data { size: SITE_BYTES, align: 64, read_only: false, bytes: Vec::new(), relocations: Vec::new() },
    );
    site
}

fn size(module: &Module, b: &mut Builder, buffer: &Buffer) -> Option<Value> {
    let Shape::Scratch { size: Some(factors), .. } = &buffer.shape else { return None };
    let fixed = b.i64(known_size(module, b.func, buffer.root).map_or(1, |size| size as i64));
    Some(factors.iter().fold(fixed, |size, &factor| b.binary(BinOp::Mul, size, factor)))
}

impl Record {
    fn of(func: &Function, body: &Region, plan: &Speculation) -> Record {
        let parts = || body.insts.iter().copied().zip(plan.parts.iter().copied());
        let mut used: Vec<Value> = body.exit.args.to_vec();
        for (inst, _) in parts().filter(|&(_, part)| part == Part::Tail) {
            used.extend(
                func[inst]
                    .args
                    .iter()
                    .copied()
                    .chain(func[inst].regions.iter().flat_map(|&inner| func.captures(inner))),
            );
        }
        let mut size = 0;
        let mut place = |value: Value, bytes: u64| {
            let offset = size;
            size += bytes.next_multiple_of(8) as i64;
            (value, offset)
        };
        let locals = parts().filter_map(|(inst, part)| match func[inst].op {
            Op::Local { size, .. } if part == Part::Record => {
                Some(place(func.result(inst), size.next_multiple_of(16)))
            }
            _ => None,
        });
        let locals = locals.collect();
        let carried =
            body.params[1..].iter().zip(&plan.carried).filter(|(_, carry)| matches!(carry, Carry::Replayed));
        let replayed = carried.map(|(&value, _)| place(value, func.ty(value).size())).collect();
        let made = parts()
            .filter(|&(_, part)| part == Part::Head)
            .flat_map(|(inst, _)| func[inst].results.iter().copied());
        let results = made
            .filter(|value| used.contains(value))
            .map(|value| place(value, func.ty(value).size()))
            .collect();
        Record { replayed, results, locals, size: (size as u64).next_multiple_of(16) as i64 }
    }
}

impl Rounds<'_> {
    /// Fills the runtime's `Round`.
    fn describe(&self, b: &mut Builder, before: &mut Materializer, options: Options) {
        let plan = self.plan;
        let flags = i64::from(options.always)
            | i64::from(plan.one_by_one) << 1
            | i64::from(options.watches_errno) << 2;
        let counts = [plan.buffers.len(), plan.fences.len(), plan.views.len()].map(|count| count as i64);
        let mut words: Vec<Value> =
            [flags, self.record.size].into_iter().chain(counts).map(|number| b.i64(number)).collect();
        let [zero, one] = [0, 1].map(|number| b.i64(number));
        words.resize(HEADER_WORDS, zero);
        for (buffer, &(root, size)) in plan.buffers.iter().zip(&self.roots) {
            let (address, unknown) = (b.cast(Cast::Bits, root, Type::I64), [one, zero]);
            words.extend(match &buffer.shape {
                Shape::Slices { origin, stride } => {
                    let [origin, stride] = [origin, stride].map(|poly| before.poly(b, poly, Wrap::Wraps));
                    // To the runtime, no stride means scratch. It refuses a negative one.
                    let (is_empty, refused) = (b.compare(Cmp::Eq, stride, zero), b.i64(-1));
                    [origin, b.select(is_empty, refused, stride), zero, zero, one, zero]
                }
                Shape::Scratch { written, .. } => {
                    let [low, high] = written.as_ref().map_or(unknown, |(ranges, provided)| {
                        let holds = before.condition(b, provided);
                        [(0, BinOp::SMin), (1, BinOp::SMax)].map(|(end, op)| {
                            let offsets = ranges.iter().map(|range| &range[end] - &Poly::from(buffer.root));
                            let offsets: Vec<Value> =
                                offsets.map(|offset| before.poly(b, &offset, Wrap::Wraps)).collect();
                            let extreme =
                                offsets.into_iter().reduce(|x, y| b.binary(op, x, y)).unwrap_or(zero);
                            b.select(holds, extreme, unknown[end])
                        })
                    });
                    let is_variable = known_size(self.module, b.func, buffer.root).is_some();
                    [address, zero, size.unwrap_or(zero), b.i64(is_variable.into()), low, high]
                }
            });
        }
        words.extend(plan.fences.iter().flatten().map(|end| before.poly(b, end, Wrap::Wraps)));
        for hint in &plan.views {
            let hint = hint.map_or(zero, |root| before.value(b, root));
            words.extend([b.cast(Cast::Bits, hint, Type::I64), zero, zero]);
        }
        for (at, word) in (0..).zip(words) {
            let place = b.offset(self.round, 8 * at);
            b.store(place, word);
        }
    }

    /// Where the runtime has put the start of a view, with its size after it.
    pub fn view_word(&self, view: usize) -> usize {
        HEADER_WORDS
            + BUFFER_WORDS * self.plan.buffers.len()
            + 2 * self.plan.fences.len()
            + VIEW_WORDS * view
            + 1
    }

    /// Gives the next index and the carried values.
    fn round(
        &mut self,
        b: &mut Builder,
        next: Value,
        pieces: Value,
        length: Value,
        carried: &[Value],
    ) -> Values {
        let (zero, round) = (b.i64(0), self.round);
        let records = call(self.module, b, "__asterix_records", &[round], &[Type::PTR])[0];
        let count = b.binary(BinOp::Mul, pieces, length);
        self.replay(b, next, count, records, carried);
        let pieces_region = b.region(&[Type::I64; 2], |b, range| {
            b.for_loop(ordered(), [range[0], range[1]], &[], |b, number, _| {
                piece::emit(self, b, number, [next, length], records);
                Values::new()
            });
            Exit::yields(&[])
        });
        let (join, always) = (b.region(&[], |_, _| Exit::yields(&[])), b.i64(i64::MAX));
        b.nest(
            Op::Prune { tag: LoopTag::default(), granule: 1 },
            &[zero, pieces, always],
            &[pieces_region, join],
            &[],
        );

        let kept = call(self.module, b, "__asterix_kept", &[round], &[Type::I64])[0];
        let last = b.for_loop(ordered(), [zero, kept], carried, |b, number, carried| {
            for (buffer, &(root, _)) in (0..).zip(&self.roots) {
                let buffer = b.i64(buffer);
                call(self.module, b, "__asterix_commit", &[round, number, buffer, root], &[]);
            }
            let first = b.binary(BinOp::Mul, number, length);
            let stop = b.binary(BinOp::Add, first, length);
            b.for_loop(ordered(), [first, stop], carried, |b, slot, carried| {
                self.tail(b, next, slot, records, carried)
            })
        });
        // A tail that leaves the loop gives the round's memory back first.
        let commits = b.insts.last().map(|&commits| b.func[commits].regions[0]);
        for way_out in commits.map(|region| b.func.escapes(region)).unwrap_or_default() {
            let outer = std::mem::replace(&mut b.insts, b.func[way_out].insts.clone());
            call(self.module, b, "__asterix_round", &[round, self.site, zero, zero], &[Type::I64]);
            b.func[way_out].insts = std::mem::replace(&mut b.insts, outer);
        }
        let done = b.binary(BinOp::Mul, kept, length);
        [&[b.binary(BinOp::Add, next, done)], &last[..]].concat().into()
    }

    /// Notes for each iteration of the round the carried values that its head needs.
    fn replay(&self, b: &mut Builder, next: Value, count: Value, records: Value, carried: &[Value]) {
        let own: Vec<usize> =
            (0..carried.len()).filter(|&at| matches!(self.plan.carried[at], Carry::Replayed)).collect();
        let (initial, zero) = (Vec::from_iter(own.iter().map(|&at| carried[at])), b.i64(0));
        b.for_loop(ordered(), [zero, count], &initial, |b, slot, values| {
            let (mut copier, record) = self.iteration(b, next, slot, records);
            for (&(param, offset), &value) in self.record.replayed.iter().zip(values) {
                copier.bind(&[param], &[value]);
                write(b, record, offset, value);
            }
            let others = self.body.params[1..].iter().zip(carried).zip(&self.plan.carried);
            others
                .filter(|(_, carry)| matches!(carry, Carry::Ordered))
                .for_each(|((&param, &value), _)| copier.bind(&[param], &[value]));
            self.copy_replayed(b, &mut copier);
            own.iter().map(|&at| copier.value(b.func, self.body.exit.args[at])).collect()
        });
    }

    /// Copies what computes the replayed values. Zeros stand for all else that its loops and branches pass on.
    fn copy_replayed(&self, b: &mut Builder, copier: &mut Copier) {
        let region = b.region(&[], |b, _| {
            b.insts = self.body.insts.iter().map(|&inst| copier.inst(b.func, inst)).collect();
            Exit::yields(&[])
        });
        let kept: FxHashSet<InstId> =
            self.plan.replayed.iter().filter_map(|&inst| copier.copy_of(inst)).collect();
        let mut zeros = Substitution::default();
        for inner in b.func.regions_in(region) {
            let (stay, go): (Vec<_>, _) =
                std::mem::take(&mut b.func[inner].insts).into_iter().partition(|inst| kept.contains(inst));
            for result in go.into_iter().flat_map(|inst| b.func[inst].results.clone()).collect::<Vec<_>>() {
                zeros.insert(result, b.func.constant(b.func.ty(result), 0));
            }
            stay.iter().for_each(|&inst| {
                b.func[inst].op.loop_tag_mut().into_iter().for_each(|tag| *tag = ordered())
            });
            b.func[inner].insts = stay;
        }
        zeros.apply(b.func, region);
        b.insts.extend(std::mem::take(&mut b.func[region].insts));
    }

    fn tail(&self, b: &mut Builder, next: Value, slot: Value, records: Value, carried: &[Value]) -> Values {
        let (mut copier, record) = self.iteration(b, next, slot, records);
        for ((&param, &value), carry) in self.body.params[1..].iter().zip(carried).zip(&self.plan.carried) {
            if !matches!(carry, Carry::Partial(_)) {
                copier.bind(&[param], &[value]);
            }
        }
        read(b, &mut copier, record, &self.record.results);
        self.copy(b, &mut copier, Part::Tail);
        let next_values = self.body.exit.args.iter().zip(carried).zip(&self.plan.carried);
        let next_values = next_values.map(|((&next, &so_far), carry)| {
            let next = copier.value(b.func, next);
            reduction(carry).map_or(next, |op| b.binary(op, so_far, next))
        });
        next_values.collect()
    }

    /// The iteration's record, and a copier that knows its index, the locals in that record and the identities.
    pub fn iteration(
        &self,
        b: &mut Builder,
        next: Value,
        slot: Value,
        records: Value,
    ) -> (Copier<'static>, Value) {
        let (mut copier, record) = (Copier::within(), b.index(records, slot, self.record.size));
        copier.bind(
            &self.body.params[..1],
            &[b.value(Op::Binary(BinOp::Add, Wrap::Never), &[next, slot], Type::I64)],
        );
        for &(local, offset) in &self.record.locals {
            copier.bind(&[local], &[b.offset(record, offset)]);
        }
        for (&param, op) in self.body.params[1..]
            .iter()
            .zip(&self.plan.carried)
            .filter_map(|(param, carry)| Some((param, reduction(carry)?)))
        {
            let ty = b.func.ty(param);
            copier.bind(&[param], &[b.func.constant(ty, identity(op, ty))]);
        }
        (copier, record)
    }

    /// Copies one part of the body, with what any part may compute. Its loops are no longer those of the source.
    pub fn copy(&self, b: &mut Builder, copier: &mut Copier, wanted: Part) {
        for (&inst, _) in self
            .body
            .insts
            .iter()
            .zip(&self.plan.parts)
            .filter(|&(_, &part)| part == wanted || part == Part::Any)
        {
            let copy = copier.inst(b.func, inst);
            b.insts.push(copy);
            let inside: Vec<InstId> =
                b.func[copy].regions.iter().flat_map(|&region| b.func.insts_in(region)).collect();
            for inst in inside.into_iter().chain([copy]) {
                b.func[inst].op.loop_tag_mut().into_iter().for_each(|tag| tag.source = None);
            }
        }
    }
}

fn reduction(carry: &Carry) -> Option<BinOp> {
    match carry {
        Carry::Partial(carried) => {
            if let CarriedKind::Reduction(op) = carried.kind {
                Some(op)
            } else {
                None
            }
        }
        _ => None,
    }
}

pub(super) fn write(b: &mut Builder, record: Value, offset: i64, value: Value) {
    let value =
        if b.func.ty(value) == Type::BOOL { b.cast(Cast::ZeroExtend, value, Type::I8) } else { value };
    let place = b.offset(record, offset);
    b.store(place, value);
}

/// Has the copier use these fields of a record.
pub(super) fn read(b: &mut Builder, copier: &mut Copier, record: Value, fields: &[(Value, i64)]) {
    for &(value, offset) in fields {
        let (place, ty, zero) = (b.offset(record, offset), b.func.ty(value), b.func.int(Type::I8, 0));
        let loaded = b.load(if ty == Type::BOOL { Type::I8 } else { ty }, place);
        copier.bind(&[value], &[if ty == Type::BOOL { b.compare(Cmp::Ne, loaded, zero) } else { loaded }]);
    }
}
