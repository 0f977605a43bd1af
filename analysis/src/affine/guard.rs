//! What has to hold at run time for a model to be true.

use asterix_ir::{Function, Value};
use asterix_isl::{Expr, GaveUp, Parameters};

use super::model::Refusal;
use super::notation::Notation;
use super::region::{Array, ArrayId, Region, Storage};
use crate::loops::{Condition, Extent, Poly};
use crate::memory::MemoryView;

/// With parameters up to this, no bound or subscript overflows.
const MAX_PARAMETER: i128 = 1 << 31;
const MAX_MAGNITUDE: f64 = (1u64 << 48) as f64;
const MAX_TEMPORARY_BYTES: i128 = 1 << 30;
const MAX_SIZE: usize = 400;

/// Its parts are tested in this order.
pub struct Guard {
    /// What the names `p0`, `p1` and so on stand for.
    pub parameters: Vec<Poly>,
    /// The parameters are of moderate size, and plain arrays are apart.
    pub condition: Condition,
    /// Every statement runs, and subscripts stay within their dimensions.
    pub sizes: Expr,
    /// None of these that is written may overlap another, nor itself in another row.
    pub spans: Vec<Span>,
    /// Some arrays could overlap, for all that is known before the run.
    pub has_overlaps: bool,
}

/// The bytes from the least of `starts` to the greatest of `ends`, counted from a pointer.
pub struct Span {
    pub base: Value,
    /// If given, `base` is a table, and these are the first and last of its pointers to count from.
    pub rows: Option<[Expr; 2]>,
    pub starts: Vec<Poly>,
    pub ends: Vec<Poly>,
    pub is_written: bool,
}

/// The parameters with which every statement runs and every requirement holds. Those that are not linear go to `rest`.
pub(super) fn admitted<'c>(
    region: &Region,
    notation: &Notation<'c>,
    rest: &mut Vec<Condition>,
) -> Result<Parameters<'c>, Refusal> {
    let mut admitted = notation.such_that("true");
    let points = |nesting, also: &str| {
        let all = notation.all(&super::Nesting::clone(nesting).constraints);
        notation.set([format!("{} : {all} and {also}", notation.point("", nesting))]).parameters()
    };
    for statement in region.statements.values() {
        admitted = admitted.intersect(&points(&statement.nesting, "true")).coalesce();
    }
    for (nesting, poly) in &region.requirements {
        if region.is_linear(poly) {
            admitted = admitted.without(&points(nesting, &format!("{} < 0", notation.poly(poly)))).coalesce();
        } else {
            let extent = region.extent(poly).ok_or(Refusal::NotAffine)?;
            rest.extend([Condition::not_negative(extent.low), extent.provided]);
        }
    }
    let bounds = region.statements.values().flat_map(|statement| &statement.nesting.constraints);
    let subscripts = region.accesses().flat_map(|(_, a)| a.subscripts.iter().flatten().chain(&a.conditions));
    let is_moderate = bounds.chain(subscripts).all(|poly| magnitude(region, poly) < MAX_MAGNITUDE);
    if is_moderate && !admitted.is_empty()? { Ok(admitted) } else { Err(Refusal::NotAffine) }
}

fn magnitude(region: &Region, poly: &Poly) -> f64 {
    let term = |(atoms, coefficient): (&crate::loops::Monomial, i128)| {
        let size = atoms.first().map_or(1.0, |atom| match region.counters.get(&atom.value) {
            Some(counter) => magnitude(region, &counter.first).max(magnitude(region, &counter.last)),
            None => MAX_PARAMETER as f64,
        });
        size * coefficient.abs() as f64
    };
    poly.terms().map(term).sum()
}

/// Bounds the parameters and the temporary arrays.
pub(super) fn limits(region: &Region, notation: &Notation) -> Condition {
    let within = |poly: &Poly, low: i128, high: i128| {
        Condition::all([Condition::at_most(&low.into(), poly), Condition::at_most(poly, &high.into())])
    };
    let temporaries = region.arrays.values().filter_map(|array| match &array.storage {
        Storage::Temporary(bytes) => Some(within(bytes, 1, MAX_TEMPORARY_BYTES)),
        _ => None,
    });
    let parameters = notation.all_parameters();
    Condition::all(
        parameters.iter().map(|poly| within(poly, -MAX_PARAMETER, MAX_PARAMETER)).chain(temporaries),
    )
}

/// Tests that tell the arrays apart: conditions, and spans where there are row pointers to inspect.
pub(super) struct Overlaps {
    pub condition: Condition,
    pub spans: Vec<Span>,
}

pub(super) fn overlaps(
    func: &Function,
    memory: &MemoryView,
    region: &Region,
    notation: &Notation,
    given: &Parameters,
) -> Result<Overlaps, Refusal> {
    let used: Vec<(ArrayId, &Array)> =
        region.arrays.iter().filter(|&(id, _)| region.accesses().any(|(_, a)| a.array == id)).collect();
    let has_rows = |array: &Array| matches!(array.storage, Storage::Rows(_));
    let (mut conditions, mut inspected) = (Vec::new(), Vec::new());
    for (at, &(a, first)) in used.iter().enumerate() {
        inspected.extend((has_rows(first) && first.is_written).then_some(a));
        for &(b, second) in &used[..at] {
            match (&first.storage, &second.storage) {
                _ if !(first.is_written || second.is_written)
                    || !first.objects.intersects(&second.objects) => {}
                (&Storage::Plain(p), &Storage::Plain(q)) => {
                    conditions.push(apart(func, memory, region, [(a, p), (b, q)]).ok_or(Refusal::Aliasing)?);
                }
                _ => inspected.extend([a, b]),
            }
        }
    }
    inspected.sort_unstable();
    inspected.dedup();
    let mut spans = Vec::new();
    for id in inspected {
        let (array, extents) = (&region.arrays[id], extents(region, id).ok_or(Refusal::Aliasing)?);
        let (base, rows) = match array.storage {
            Storage::Plain(base) => (base, None),
            Storage::Rows(table) => {
                (table, Some(rows(region, notation, given, id)?.ok_or(Refusal::Aliasing)?))
            }
            _ => return Err(Refusal::Aliasing),
        };
        for extent in &extents {
            // Neither end overflows.
            let ends = [&extent.low + (1 << 47), &-&extent.high + (1 << 47)].map(Condition::not_negative);
            conditions.extend(ends.into_iter().chain([extent.provided.clone()]));
        }
        let (starts, ends) = extents.into_iter().map(|extent| (extent.low, extent.high)).unzip();
        spans.push(Span { base, rows, starts, ends, is_written: array.is_written });
    }
    let condition = Condition::all(conditions);
    if condition.is_false() || condition.size() > MAX_SIZE {
        return Err(Refusal::Aliasing);
    }
    Ok(Overlaps { condition, spans })
}

/// The bytes that each access of an array stays within.
fn extents(region: &Region, array: ArrayId) -> Option<Vec<Extent>> {
    let accesses = region.accesses().filter(|(_, access)| access.array == array);
    let extent = |(_, access): (_, &super::Access)| {
        let extent = region.extent(access.offset.as_ref()?)?;
        Some(Extent { high: &extent.high + i128::from(access.ty.size()), ..extent })
    };
    accesses.map(extent).collect()
}

fn apart(
    func: &Function,
    memory: &MemoryView,
    region: &Region,
    sides: [(ArrayId, Value); 2],
) -> Option<Condition> {
    let [(a, p), (b, q)] = sides;
    let gap = &Poly::from(q) - &Poly::from(p);
    if p != q && memory.points_to_start(func, p) && memory.points_to_start(func, q) {
        return Some(Condition::any([&gap + -1, &-&gap + -1].map(Condition::not_negative)));
    }
    let (first, second) = (extents(region, a)?, extents(region, b)?);
    let before = |low: &[Extent], high: &[Extent], gap: &Poly| {
        Condition::all(
            low.iter().flat_map(|x| high.iter().map(|y| Condition::at_most(&x.high, &(&y.low + gap)))),
        )
    };
    let either = Condition::any([before(&first, &second, &gap), before(&second, &first, &-&gap)]);
    Some(Condition::all(first.iter().chain(&second).map(|extent| extent.provided.clone()).chain([either])))
}

/// The first and last row of a table that are used, if the program is sure to load both pointers.
fn rows(
    region: &Region,
    notation: &Notation,
    given: &Parameters,
    array: ArrayId,
) -> Result<Option<[Expr; 2]>, GaveUp> {
    let used = |certainly: bool| {
        let accesses = region.accesses().filter(|(_, a)| a.array == array && (a.is_certain || !certainly));
        let parts = accesses.filter_map(|(id, access)| {
            let row = notation.poly(&access.row.as_ref()?.divide(&Poly::from(8)).0);
            Some(notation.relation(region, id, &format!("[{row}]"), &notation.all(&access.conditions)))
        });
        notation.map(parts).range()
    };
    let (possibly, certainly) = (used(false), used(true));
    if possibly.without(&certainly).is_empty()? { certainly.bounds(given).map(Some) } else { Ok(None) }
}
