//! From the accesses on all paths to ranges over the parameters, by induction over the recursive calls.
//!
//! Every simple form in the parameters is guessed as a start and an end of each base. A guess stays if it holds for
//! the function's own accesses, and follows for each recursive call from a guess that stays for what is passed.

use std::collections::{BTreeMap, BTreeSet};

use super::linear::{Facts, Linear, Unknown};
use super::paths::{Access, Anchor, RecursiveCall};
use super::{Base, Cause, Range, Refusal, Root};

/// Keeps the bounds far from overflow.
const MAX_UNIT: i128 = 1 << 20;

/// `varying` are the integer parameters that may bound a range, and `steady` those that the recursion keeps.
pub(super) fn ranges(
    accesses: &[Access],
    calls: &[RecursiveCall],
    [varying, steady]: [&[Unknown]; 2],
    fuel: &mut usize,
) -> Result<Vec<Range>, Refusal> {
    let unbounded = |at, writes| Refusal { at: Some(at), cause: Cause::Unbounded { writes } };
    let mut units = BTreeSet::new();
    for [start, end] in accesses.iter().filter_map(|access| access.bytes.as_ref()) {
        units.extend([start, end].into_iter().flat_map(Linear::terms).map(|term| term.1.abs()));
        units.extend((end - start).as_constant());
    }
    units.retain(|unit| (1..=MAX_UNIT).contains(unit));
    let ends = accesses.iter().filter_map(|access| access.bytes.as_ref()?[1].as_constant());
    let extent = ends.filter(|end| end.abs() <= MAX_UNIT).max();
    let forms = forms(&units, extent, varying, steady);
    let fresh = |base| Range { base, starts: forms.clone(), ends: forms.clone(), is_written: false };
    let mut ranges: BTreeMap<Base, Range> = BTreeMap::new();
    for access in accesses {
        let (Anchor::Shared(base), Some([start, end])) = (access.anchor, &access.bytes) else {
            return Err(unbounded(access.at, access.writes));
        };
        let range = ranges.entry(base).or_insert_with(|| fresh(base));
        range.is_written |= access.writes;
        if !cover(range, &access.facts, [std::slice::from_ref(start), std::slice::from_ref(end)], fuel) {
            return Err(unbounded(access.at, access.writes));
        }
    }
    loop {
        let before = ranges.clone();
        for (call, inner) in calls.iter().flat_map(|call| before.values().map(move |inner| (call, inner))) {
            let (anchor, shift) = match inner.base {
                Base { root: Root::Param(position), field: None } => {
                    (call.args[position].anchor, call.args[position].form.clone())
                }
                base => (Anchor::Shared(base), Linear::default()),
            };
            let base = match anchor {
                Anchor::Own => continue,
                Anchor::Shared(base) => base,
                Anchor::None => return Err(Refusal { at: Some(call.at), cause: Cause::Linked }),
            };
            let passed = |forms: &[Linear]| -> Vec<Linear> {
                forms
                    .iter()
                    .map(|form| &form.substitute(|param| Some(call.args[param.0].form.clone())) + &shift)
                    .collect()
            };
            let range = ranges.entry(base).or_insert_with(|| fresh(base));
            range.is_written |= inner.is_written;
            if !cover(range, &call.facts, [&passed(&inner.starts), &passed(&inner.ends)], fuel) {
                return Err(unbounded(call.at, inner.is_written));
            }
        }
        if ranges == before {
            return Ok(ranges.into_values().map(without_weaker).collect());
        }
    }
}

fn forms(
    units: &BTreeSet<i128>,
    extent: Option<i128>,
    varying: &[Unknown],
    steady: &[Unknown],
) -> Vec<Linear> {
    let mut indices: Vec<Linear> =
        varying.iter().chain(steady).map(|&param| param.into()).chain([0.into()]).collect();
    for (at, &later) in varying.iter().enumerate() {
        for &earlier in &varying[..at] {
            indices.extend([&Linear::from(later) + &earlier.into(), &Linear::from(later) - &earlier.into()]);
        }
    }
    let scaled = |unit: i128| indices.iter().flat_map(move |index| [index * unit, &(index + 1) * unit]);
    let forms: BTreeSet<Linear> =
        units.iter().rev().take(4).flat_map(|&unit| scaled(unit)).chain(extent.map(Linear::from)).collect();
    forms.into_iter().chain([0.into()]).collect()
}

/// Keeps the guesses that take in the bytes after any of the starts and before any of the ends.
fn cover(range: &mut Range, facts: &Facts, [starts, ends]: [&[Linear]; 2], fuel: &mut usize) -> bool {
    range.starts.retain(|guess| starts.iter().any(|start| facts.imply(&(start - guess), fuel)));
    range.ends.retain(|guess| ends.iter().any(|end| facts.imply(&(guess - end), fuel)));
    !range.starts.is_empty() && !range.ends.is_empty()
}

fn without_weaker(mut range: Range) -> Range {
    for (forms, sign) in [(&mut range.starts, 1), (&mut range.ends, -1)] {
        forms.sort_by_key(|form| (form.terms().to_vec(), -sign * form.constant));
        forms.dedup_by(|a, b| a.terms() == b.terms());
    }
    range
}
