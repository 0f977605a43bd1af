//! Strength reduction: leaves a loop no address arithmetic but what x86 does for free.
//!
//! ```text
//! before: for k { load a + 8*(i*m + k + 1); load b + 8*(k*p + j) }
//! after:  row = a + 8*i*m;  for k (q = b + 8*j) { load row + 8*k + 8; load q; yield q + 8*p }
//! ```
//!
//! An address equals its polynomial modulo 2^64, in whatever order the terms are summed.

use asterix_analysis::loops::{Poly, Reading, Scope, base_of};
use asterix_ir::{BinOp, Builder, Function, InstId, Op, RegionId, Target, Type, Value, Wrap};

use super::counters::widen_counters;
use super::iterations::step;
use super::products::reduce_products;
use crate::materialize::Materializer;
use crate::scalar::clean;

/// The scales of an addressing mode.
const SCALES: [i128; 4] = [1, 2, 4, 8];
/// More streams than this would not fit the registers anyway.
const MAX_STREAMS: usize = 48;

pub fn reduce_strength(func: &mut Function) {
    widen_counters(func);
    reduce_loops(func, reduce);
    // Most products served only the old addresses.
    clean(func);
    reduce_loops(func, reduce_products);
}

/// Inner loops go first. `reduce` gives the instructions that go ahead of its loop.
fn reduce_loops(func: &mut Function, reduce: fn(&mut Function, InstId) -> Vec<InstId>) {
    for region in func.regions_in(func.body).into_iter().rev() {
        let mut insts = Vec::new();
        for inst in func[region].insts.clone() {
            // A loop that still has its lanes is for a C compiler to vectorize.
            if matches!(&func[inst].op, Op::For { tag, .. } if tag.lanes.is_none())
                && func[func[inst].regions[0]].exit.target == Target::Yield
            {
                insts.extend(reduce(func, inst));
            }
            insts.push(inst);
        }
        func[region].insts = insts;
    }
}

/// The accesses at `pointer + origin + stride * index`, each with a constant of its own.
struct Stream {
    pointer: Value,
    origin: Poly,
    stride: Poly,
    accesses: Vec<(InstId, i64)>,
}

fn streams(scope: &Scope) -> Vec<Stream> {
    let func = scope.func;
    let index = func[scope.body()].params[0];
    let mut streams: Vec<Stream> = Vec::new();
    for inst in own_accesses(func, scope.body()) {
        let address = scope.read(func[inst].args[0], Reading::Modular);
        let Some((stride, rest)) = address.linear_in(index) else { continue };
        let pointer = base_of(func, func[inst].args[0]);
        let rest = &rest - &scope.read(pointer, Reading::Modular);
        let Ok(displacement) = i32::try_from(rest.constant_term()) else { continue };
        if stride.is_zero()
            || scope.varies(pointer)
            || !scope.is_invariant(&stride)
            || !scope.is_invariant(&rest)
        {
            continue;
        }
        let (origin, access) = (rest.symbolic_part(), (inst, displacement.into()));
        match streams
            .iter_mut()
            .find(|old| old.pointer == pointer && old.origin == origin && old.stride == stride)
        {
            Some(stream) => stream.accesses.push(access),
            None => streams.push(Stream { pointer, origin, stride, accesses: vec![access] }),
        }
        if streams.len() > MAX_STREAMS {
            return Vec::new();
        }
    }
    streams
}

/// The loads and stores of a loop, but for those of its inner `For`s.
fn own_accesses(func: &Function, region: RegionId) -> Vec<InstId> {
    let accesses = |&inst: &InstId| match func[inst].op {
        Op::Load(_) | Op::Store(_) => vec![inst],
        Op::For { .. } | Op::Prune { .. } | Op::Tiles(_) => Vec::new(),
        _ => func[inst].regions.iter().flat_map(|&inner| own_accesses(func, inner)).collect(),
    };
    func[region].insts.iter().flat_map(accesses).collect()
}

fn reduce(func: &mut Function, for_loop: InstId) -> Vec<InstId> {
    let streams = streams(&Scope::new(func, for_loop));
    if streams.is_empty() {
        return Vec::new();
    }
    let (body, start, span) = (func[for_loop].regions[0], func[for_loop].args[0], func[for_loop].span);
    let step = i128::from(step(func, for_loop));
    let index = func[body].params[0];
    let mut before = Materializer::before(func, for_loop);
    let (mut ahead, mut head, mut tail) = (Vec::new(), Vec::new(), Vec::new());
    let mut offsets: Vec<(&Poly, Value)> = Vec::new();
    for stream in &streams {
        let mut b = Builder::new(func, span);
        let base = before.address(&mut b, stream.pointer, &stream.origin);
        let scale = stream.stride.as_constant().filter(|scale| SCALES.contains(scale));
        let shared = offsets.iter().find(|(stride, _)| *stride == &stream.stride).map(|&(_, offset)| offset);
        let moving = match (scale, shared) {
            (Some(_), _) => index,
            (None, Some(offset)) => offset,
            (None, None) => {
                // Several streams of one stride share a running offset; a single one is a running pointer.
                let alone = streams.iter().filter(|other| other.stride == stream.stride).count() == 1;
                let stride = before.poly(&mut b, &stream.stride, Wrap::Wraps);
                let skipped = b.binary(BinOp::Mul, start, stride);
                let first = if alone { b.index(base, skipped, 1) } else { skipped };
                let advance = before.poly(&mut b, &(&stream.stride * step), Wrap::Wraps);
                ahead.append(&mut b.insts);
                let running = b.func.add_param(body, b.func.ty(first));
                let next =
                    if alone { b.index(running, advance, 1) } else { b.binary(BinOp::Add, running, advance) };
                tail.append(&mut b.insts);
                b.func[for_loop].args.push(first);
                b.func[body].exit.args.push(next);
                b.func.add_result(for_loop, b.func.ty(first));
                offsets.push((&stream.stride, running));
                running
            }
        };
        ahead.append(&mut b.insts);
        let at = if b.func.ty(moving) == Type::PTR {
            moving
        } else {
            b.index(base, moving, scale.unwrap_or(1) as i64)
        };
        for &(access, displacement) in &stream.accesses {
            b.func[access].args[0] = b.offset(at, displacement);
        }
        head.append(&mut b.insts);
    }
    func[body].insts.splice(0..0, head);
    func[body].insts.extend(tail);
    ahead
}
