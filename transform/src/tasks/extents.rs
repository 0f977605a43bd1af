//! The run-time check that the calls of a fork meet the preconditions of their summary, and keep to their own bytes.

use std::collections::BTreeSet;

use asterix_analysis::ranges::{Base, Linear, Range, Root, Summary};
use asterix_ir::{BinOp, Builder, Cast, Cmp, Hints, LoopTag, Type, Value};

use super::fork::List;

/// No arithmetic on arguments up to this size overflows.
const MAX_ARGUMENT: i64 = 1 << 37;
/// A call that touches so many bytes is measured, however small those before it were.
const LARGE_BYTES: i64 = 32 << 10;

pub(super) fn are_apart(
    b: &mut Builder,
    summary: &Summary,
    list: &List,
    params: &[Value],
    count: Value,
) -> Value {
    let (zero, yes) = (b.i64(0), b.bool(true));
    if summary.ranges.is_empty() {
        return yes;
    }
    let tag = LoopTag { hints: Hints { serial: true, ..Hints::default() }, ..LoopTag::default() };
    let fields: Vec<Option<Value>> =
        summary.ranges.iter().map(|range| field(b, range.base, params)).collect();
    let extents = |b: &mut Builder, args: &[Value]| -> Vec<[Value; 2]> {
        let extent = |(range, field): (&Range, &Option<Value>)| {
            let base = field.unwrap_or_else(|| root(b, range.base.root, args));
            let base = b.cast(Cast::Bits, base, Type::I64);
            let [start, end] = offsets(b, range, args).map(|offset| b.binary(BinOp::Add, base, offset));
            if summary.tree.is_none() {
                return [start, end];
            }
            // Several links may be null.
            let is_null = b.compare(Cmp::Eq, base, zero);
            [start, b.select(is_null, start, end)]
        };
        summary.ranges.iter().zip(&fields).map(extent).collect()
    };
    b.for_loop(tag.clone(), [zero, count], &[yes], |b, later, so_far| {
        let args = list.args(b, later);
        let (own, is_fit) = (extents(b, &args), meets_preconditions(b, summary, &args, so_far[0]));
        b.for_loop(tag, [zero, later], &[is_fit], |b, earlier, so_far| {
            let args = list.args(b, earlier);
            let (theirs, mut holds) = (extents(b, &args), so_far[0]);
            for (x, first) in own.iter().zip(&summary.ranges) {
                for (y, _) in theirs
                    .iter()
                    .zip(&summary.ranges)
                    .filter(|(_, second)| first.is_written || second.is_written)
                {
                    let (start, end) = (b.binary(BinOp::SMax, x[0], y[0]), b.binary(BinOp::SMin, x[1], y[1]));
                    let is_apart = b.compare(Cmp::SLe, end, start);
                    holds = b.binary(BinOp::And, holds, is_apart);
                }
            }
            [holds][..].into()
        })
    })[0]
}

pub(super) fn is_large(b: &mut Builder, summary: &Summary, params: &[Value]) -> Value {
    let Some(range) = summary.ranges.iter().find(|range| range.is_written) else { return b.bool(false) };
    let ([start, end], large) = (offsets(b, range, params), b.i64(LARGE_BYTES));
    let bytes = b.binary(BinOp::Sub, end, start);
    b.compare(Cmp::SLe, large, bytes)
}

fn meets_preconditions(b: &mut Builder, summary: &Summary, args: &[Value], so_far: Value) -> Value {
    let bounds = summary.ranges.iter().flat_map(|range| range.starts.iter().chain(&range.ends));
    let used: BTreeSet<_> =
        bounds.chain(&summary.preconditions).flat_map(Linear::terms).map(|term| term.0).collect();
    let (zero, span, mut holds) = (b.i64(0), b.i64(2 * MAX_ARGUMENT), so_far);
    for param in used {
        let shifted = evaluate(b, &(&Linear::from(param) + i128::from(MAX_ARGUMENT)), args);
        let is_modest = b.compare(Cmp::ULe, shifted, span);
        holds = b.binary(BinOp::And, holds, is_modest);
    }
    for precondition in &summary.preconditions {
        let value = evaluate(b, precondition, args);
        let is_met = b.compare(Cmp::SLe, zero, value);
        holds = b.binary(BinOp::And, holds, is_met);
    }
    holds
}

fn offsets(b: &mut Builder, range: &Range, args: &[Value]) -> [Value; 2] {
    [(&range.starts, BinOp::SMax, i64::MIN), (&range.ends, BinOp::SMin, i64::MAX)].map(
        |(forms, tightest, loosest)| {
            let values: Vec<Value> = forms.iter().map(|form| evaluate(b, form, args)).collect();
            values.into_iter().reduce(|x, y| b.binary(tightest, x, y)).unwrap_or_else(|| b.i64(loosest))
        },
    )
}

fn evaluate(b: &mut Builder, form: &Linear, args: &[Value]) -> Value {
    form.terms().iter().fold(b.i64(form.constant as i64), |sum, &(param, coefficient)| {
        let (wide, coefficient) =
            (b.cast(Cast::SignExtend, args[param.0], Type::I64), b.i64(coefficient as i64));
        let term = b.binary(BinOp::Mul, wide, coefficient);
        b.binary(BinOp::Add, term, sum)
    })
}

fn root(b: &mut Builder, root: Root, args: &[Value]) -> Value {
    match root {
        Root::Param(position) => args[position],
        Root::Symbol(symbol) => b.func.symbol(symbol),
    }
}

/// The pointer that a base is loaded from memory as. A null root is one that the recursion does not follow.
fn field(b: &mut Builder, base: Base, params: &[Value]) -> Option<Value> {
    let (offset, root, null) = (base.field?, root(b, base.root, params), b.func.int(Type::PTR, 0));
    let exists = b.compare(Cmp::Ne, root, null);
    let load = |b: &mut Builder| {
        let address = b.offset(root, offset);
        [b.load(Type::PTR, address)][..].into()
    };
    Some(b.if_else(exists, load, |_| [null][..].into())[0])
}
