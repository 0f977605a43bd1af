//! The sizes at which a new order pays. The oracle has only guessed those that are not constant.

use std::collections::BTreeMap;

use asterix_analysis::affine::{Access, Region, Schedule, StatementId};
use asterix_analysis::loops::{Condition, Poly};
use asterix_ir::Value;
use asterix_oracle::nest::NestPrices;

const MIN_RUNS: i128 = 16_000;
/// A nest gains nothing by fusion with ones that are smaller by this factor.
const MAX_IMBALANCE: f64 = 16.0;
/// A loop that may end up innermost has to be this long.
const MIN_TRIPS: i128 = 8;
/// Where the gain is fewer misses of the second-level cache, the arrays have to be this large together.
const MIN_BYTES: i128 = 1 << 20;
/// Inspecting a row's pointer takes as long as many runs of a statement.
const RUNS_PER_ROW: i128 = 200;

/// Whether there is enough to reorder, and enough work, to ask isl.
pub(super) fn is_promising(region: &Region, prices: &NestPrices) -> bool {
    let mut nests: BTreeMap<Option<&Value>, f64> = BTreeMap::new();
    for (id, statement) in &region.statements {
        let runs = nests.entry(statement.nesting.indices.first()).or_default();
        *runs = runs.max(prices.runs(id));
    }
    let most = nests.values().copied().fold(0.0, f64::max);
    let comparable = nests.values().filter(|&&runs| runs * MAX_IMBALANCE >= most).count();
    region.counters.len() > 1 && most >= MIN_RUNS as f64 && comparable >= nests.len().min(2)
}

pub(super) fn condition(
    region: &Region,
    prices: &NestPrices,
    schedule: &Schedule,
    gains_in_cache: bool,
) -> Condition {
    let by_runs = |a: &StatementId, b: &StatementId| prices.runs(*a).total_cmp(&prices.runs(*b));
    let Some(heaviest) = region.statements.keys().max_by(by_runs) else { return Condition::FALSE };
    let statement = &region.statements[heaviest];
    let length =
        |poly: &Poly| region.extent(poly).map_or(Poly::from(1), |extent| &(&extent.high - &extent.low) + 1);
    let lengths: Vec<Poly> = statement.nesting.indices.iter().map(|&index| length(&index.into())).collect();
    let runs = lengths.iter().fold(Poly::from(1), |product, length| &product * length);
    let at_least = |least: &Poly, poly: &Poly| {
        if poly.fits(48) { Condition::at_most(least, poly) } else { Condition::TRUE }
    };
    let mut parts = vec![at_least(&MIN_RUNS.into(), &runs)];

    let inner = schedule.nodes().into_iter().rev().filter_map(|node| match node {
        Schedule::Loop { row, .. } => row.get(&heaviest),
        _ => None,
    });
    for row in inner.take(2) {
        let moved = statement.nesting.indices.iter().zip(&lengths).filter(|(index, _)| row.mentions(**index));
        parts.extend(
            moved
                .filter(|(_, length)| length.degree() > 0)
                .map(|(_, length)| at_least(&MIN_TRIPS.into(), length)),
        );
    }
    let rows = |access: &Access| access.row.as_ref().map(|row| length(&row.divide(&8.into()).0));
    parts.extend(
        statement.accesses.iter().filter_map(rows).map(|rows| at_least(&(&rows * RUNS_PER_ROW), &runs)),
    );
    if !gains_in_cache {
        let bytes = region.arrays.keys().filter_map(|array| {
            let accesses = region.accesses().filter(|(_, access)| access.array == array);
            let sizes = accesses
                .filter_map(|(_, a)| Some(&length(a.offset.as_ref()?) * &rows(a).unwrap_or(1.into())));
            sizes.max_by_key(Poly::degree)
        });
        parts.push(at_least(&MIN_BYTES.into(), &bytes.fold(Poly::default(), |sum, bytes| &sum + &bytes)));
    }
    Condition::all(parts)
}
