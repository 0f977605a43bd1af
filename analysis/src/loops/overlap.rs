//! When two accesses cannot meet in different iterations.
//!
//! A flat subscript such as `i * n + j` is taken apart by dividing both addresses by a stride. If the
//! remainders stay within one stride of each other, the accesses can only meet where the quotients are
//! equal and the remainders meet. That gives linear equations for the solver, and the bound on the
//! remainders is the guard: `columns <= n`.

use super::access::Bytes;
use super::condition::Condition;
use super::domain::{Domain, Extent};
use super::poly::{Atom, Poly, gcd};
use super::scope::Scope;
use super::solver::contradictory;

const MAX_DIMENSIONS: usize = 4;
const MAX_STRIDES: usize = 4;

/// Whether the two keep to different fields of equally spaced elements, wherever they are.
pub(crate) fn different_fields(scope: &Scope, a: &Bytes, b: &Bytes) -> bool {
    let (Some(a_size), Some(b_size)) = ((&a.end - &a.start).as_constant(), (&b.end - &b.start).as_constant())
    else {
        return false;
    };
    let distance = &twin(scope, &b.start) - &a.start;
    let period =
        distance.symbolic_part().terms().fold(0, |period, (_, coefficient)| gcd(coefficient, period));
    let shift = distance.constant_term();
    if period == 0 {
        return shift >= a_size || -shift >= b_size;
    }
    shift.rem_euclid(period) >= a_size && period - shift.rem_euclid(period) >= b_size
}

/// A condition under which each iteration's `a` misses every other iteration's `b`.
pub(super) fn apart_by_subscripts(scope: &Scope, a: &Bytes, b: &Bytes) -> Condition {
    let twins = |polys: &[Poly]| polys.iter().map(|poly| twin(scope, poly)).collect::<Vec<_>>();
    let pair = Pair {
        scope,
        sides: [a, b],
        facts: [a.domain.facts.clone(), twins(&b.domain.facts)].concat(),
        typical: [a.domain.typical.clone(), twins(&b.domain.typical)].concat(),
    };
    pair.apart(&[[a.start.clone(), a.end.clone()], [b.start.clone(), b.end.clone()]], &[], 0)
}

/// A condition under which all that one list touches lies before or after all that the other does.
pub(super) fn apart_by_extent(scope: &Scope, first: &[&Bytes], second: &[&Bytes]) -> Option<Condition> {
    let extents = |list: &[&Bytes]| list.iter().map(|bytes| bytes.extent(scope)).collect::<Option<Vec<_>>>();
    let (first, second) = (extents(first)?, extents(second)?);
    let before = |low: &[Extent], high: &[Extent]| {
        Condition::all(
            low.iter().flat_map(|low| high.iter().map(|high| Condition::at_most(&low.high, &high.low))),
        )
    };
    let signs = first.iter().chain(&second).map(|extent| extent.provided.clone());
    Some(Condition::all(signs.chain([Condition::any([before(&first, &second), before(&second, &first)])])))
}

/// Whether `b` trails `a` by a fixed number of elements or rows, so that only a short loop keeps them apart.
pub(super) fn at_fixed_distance(scope: &Scope, a: &Bytes, b: &Bytes) -> bool {
    let strides = a.start.filter(|monomial| monomial.iter().any(|atom| scope.varies(atom.value)));
    (&a.start - &b.start).values().all(|value| !scope.varies(value) && strides.mentions(value))
}

/// How many iterations after `a` the access `b` touches the same bytes, if that is a constant.
pub(super) fn distance(scope: &Scope, a: &Bytes, b: &Poly) -> Option<i128> {
    let (stride, _) = a.start.linear_in(scope.func[scope.body()].params[0])?;
    let (steps, rest) = (&a.start - b).divide(&stride);
    steps.as_constant().filter(|&steps| rest.is_zero() && steps != 0)
}

/// The polynomial in another iteration.
fn twin(scope: &Scope, poly: &Poly) -> Poly {
    poly.map_atoms(|atom| Atom { twin: scope.varies(atom.value), ..atom })
}

struct Pair<'a> {
    scope: &'a Scope<'a>,
    sides: [&'a Bytes; 2],
    /// What holds when both run, with the second side's varying values as twins.
    facts: Vec<Poly>,
    typical: Vec<Poly>,
}

/// The start and end of what is left of each side's address.
type Remainders = [[Poly; 2]; 2];

impl Pair<'_> {
    fn apart(&self, rest: &Remainders, equal: &[Poly], depth: usize) -> Condition {
        if self.cannot_meet(rest, equal) {
            return Condition::TRUE;
        }
        let mut options = Vec::new();
        for stride in
            self.strides(rest).into_iter().take(if depth < MAX_DIMENSIONS { MAX_STRIDES } else { 0 })
        {
            let Some((fits, inner, same_row)) = self.split(rest, &stride) else { continue };
            let equal = [equal, &[-&same_row, same_row]].concat();
            let option = Condition::all([fits, self.apart(&inner, &equal, depth + 1)]);
            if option.is_true() {
                return option;
            }
            options.push(option);
        }
        Condition::any(options)
    }

    fn cannot_meet(&self, [a, b]: &Remainders, equal: &[Poly]) -> bool {
        let scope = self.scope;
        let meet = [&(&twin(scope, &b[1]) - &a[0]) + -1, &(&a[1] - &twin(scope, &b[0])) + -1];
        let index = Poly::from(scope.func[scope.body()].params[0]);
        let later = &twin(scope, &index) - &index;
        [&later + -1, &-&later + -1]
            .into_iter()
            .all(|order| contradictory(&[&self.facts, equal, &meet, &[order]].concat()))
    }

    /// The strides of the varying values, made positive, the largest first.
    fn strides(&self, [a, b]: &Remainders) -> Vec<Poly> {
        let mut strides = Vec::new();
        for start in [&a[0], &b[0]] {
            for value in start.values().filter(|&value| self.scope.varies(value)) {
                if let Some((stride, _)) =
                    start.linear_in(value).filter(|(stride, _)| self.scope.is_invariant(stride))
                {
                    let falling = stride.leading().is_some_and(|(_, coefficient)| coefficient < 0);
                    strides.push(if falling { -&stride } else { stride });
                }
            }
        }
        strides.sort_by_key(|stride| {
            (std::cmp::Reverse(stride.leading().map(|(m, c)| (m.len(), c))), stride.clone())
        });
        strides.dedup();
        strides
    }

    /// Divides both sides by a stride. Gives the condition that the remainders stay close, the remainders,
    /// and the difference of the quotients.
    fn split(&self, rest: &Remainders, stride: &Poly) -> Option<(Condition, Remainders, Poly)> {
        let scope = self.scope;
        let [a, b] = [0, 1].map(|side| in_rows(scope, &self.sides[side].domain, &rest[side], stride));
        let ((a_row, a_rest, a), (b_row, b_rest, b)) = (a?, b?);
        let within = |size: &Poly| {
            Condition::all([
                Condition::at_most(&(&a.high - &b.low), size),
                Condition::at_most(&(&b.high - &a.low), size),
            ])
        };
        let fits = Condition::all([
            a.provided.clone(),
            b.provided.clone(),
            Condition::any([within(stride), within(&-stride)]),
        ]);
        let fits = fits.given(&self.facts, &self.typical);
        (!fits.is_false()).then(|| (fits, [a_rest, b_rest], &a_row - &twin(scope, &b_row)))
    }
}

/// Divides a start and end into a row, and the place within that row with its extent.
fn in_rows(
    scope: &Scope,
    domain: &Domain,
    bytes: &[Poly; 2],
    stride: &Poly,
) -> Option<(Poly, [Poly; 2], Extent)> {
    let place = |row: &Poly| {
        let rest = [0, 1].map(|end| &bytes[end] - &(row * stride));
        Some((row.clone(), rest.clone(), domain.extent(scope, &rest[0], &rest[1])?))
    };
    let (row, _, Extent { low, high, .. }) = place(&bytes[0].divide(stride).0)?;
    // A walk down from the end of a row has been taken for one before the start of the next.
    let correction = match (stride.as_constant(), (&high - &low).as_constant()) {
        (Some(size), Some(width)) => (low.constant_term() + width / 2).div_euclid(size).into(),
        (Some(size), None) => (low.constant_term() + size / 2).div_euclid(size).into(),
        (None, _) => low.divide(stride).0,
    };
    place(&(&row + &correction))
}
