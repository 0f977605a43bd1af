//! Linear forms over the integers, and what follows from inequalities between them.

use std::ops::{Add, Mul, Neg, Sub};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::loops::gcd;

/// Elimination gives up beyond so many rows, or so large a coefficient.
const MAX_ROWS: usize = 300;
const MAX_COEFFICIENT: i128 = 1 << 24;

/// An unknown integer. The first ones are the parameters of the function, by position and read as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Unknown(pub usize);

type Terms = SmallVec<[(Unknown, i128); 4]>;

/// As a fact or a condition, a form says that it is not negative.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Linear {
    /// Sorted, without zeros.
    terms: Terms,
    pub constant: i128,
}

impl From<i128> for Linear {
    fn from(constant: i128) -> Linear {
        Linear { terms: Terms::new(), constant }
    }
}

impl From<Unknown> for Linear {
    fn from(unknown: Unknown) -> Linear {
        Linear { terms: [(unknown, 1)][..].into(), constant: 0 }
    }
}

impl Linear {
    pub fn terms(&self) -> &[(Unknown, i128)] {
        &self.terms
    }

    pub(super) fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Whether arithmetic on it stays far from overflow.
    pub(super) fn is_modest(&self) -> bool {
        self.constant.abs() >> 72 == 0 && self.terms.iter().all(|term| term.1.abs() <= MAX_COEFFICIENT)
    }

    /// The greatest number that divides all its parts.
    pub(super) fn content(&self) -> i128 {
        self.terms.iter().fold(self.constant.abs(), |divisor, term| gcd(divisor, term.1))
    }

    pub(super) fn divided_exactly(&self, divisor: i128) -> Option<Linear> {
        (divisor > 0 && self.content() % divisor == 0).then(|| self.divided(divisor))
    }

    /// The same inequality over the integers, with the smallest coefficients.
    pub(super) fn tightened(self) -> Linear {
        match self.terms.iter().fold(0, |divisor, term| gcd(divisor, term.1)) {
            0 | 1 => self,
            divisor => self.divided(divisor),
        }
    }

    /// Puts a form in the place of each unknown for which `with` has one.
    pub(super) fn substitute(&self, with: impl Fn(Unknown) -> Option<Linear>) -> Linear {
        self.terms.iter().fold(self.constant.into(), |sum: Linear, &(unknown, coefficient)| {
            sum.combined(1, &with(unknown).unwrap_or_else(|| unknown.into()), coefficient)
        })
    }

    fn divided(&self, divisor: i128) -> Linear {
        let terms = self.terms.iter().map(|&(unknown, coefficient)| (unknown, coefficient / divisor));
        Linear { terms: terms.collect(), constant: self.constant.div_euclid(divisor) }
    }

    fn coefficient(&self, unknown: Unknown) -> i128 {
        self.terms.iter().find(|term| term.0 == unknown).map_or(0, |term| term.1)
    }

    /// `self * own + other * theirs`.
    fn combined(&self, own: i128, other: &Linear, theirs: i128) -> Linear {
        let mut terms: Terms = self.terms.iter().map(|term| (term.0, term.1 * own)).collect();
        for &(unknown, coefficient) in &other.terms {
            match terms.binary_search_by_key(&unknown, |term| term.0) {
                Ok(at) => terms[at].1 += coefficient * theirs,
                Err(at) => terms.insert(at, (unknown, coefficient * theirs)),
            }
        }
        terms.retain(|term| term.1 != 0);
        Linear { terms, constant: self.constant * own + other.constant * theirs }
    }
}

impl Add for &Linear {
    type Output = Linear;

    fn add(self, other: &Linear) -> Linear {
        self.combined(1, other, 1)
    }
}

impl Add<i128> for &Linear {
    type Output = Linear;

    fn add(self, number: i128) -> Linear {
        Linear { terms: self.terms.clone(), constant: self.constant + number }
    }
}

impl Sub for &Linear {
    type Output = Linear;

    fn sub(self, other: &Linear) -> Linear {
        self.combined(1, other, -1)
    }
}

impl Mul<i128> for &Linear {
    type Output = Linear;

    fn mul(self, number: i128) -> Linear {
        self.combined(number, &Linear::default(), 0)
    }
}

impl Neg for &Linear {
    type Output = Linear;

    fn neg(self) -> Linear {
        self * -1
    }
}

/// Inequalities that all hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Facts(Vec<Linear>);

impl Facts {
    pub fn add(&mut self, fact: Linear) {
        let fact = fact.tightened();
        match self.0.iter_mut().find(|known| known.terms == fact.terms) {
            Some(known) => known.constant = known.constant.min(fact.constant),
            None if fact.is_modest() && fact.as_constant().is_none_or(|number| number < 0) => {
                self.0.push(fact)
            }
            None => {}
        }
    }

    /// `false` in doubt. Each row that it works on is taken from `fuel`.
    pub fn imply(&self, goal: &Linear, fuel: &mut usize) -> bool {
        let goal = goal.clone().tightened();
        if let Some(number) = goal.as_constant() {
            return number >= 0;
        }
        if self.0.iter().any(|fact| fact.terms == goal.terms && fact.constant <= goal.constant) {
            return true;
        }
        let rows = self.0.iter().cloned().chain([&-&goal + -1]);
        goal.is_modest() && is_contradictory(rows.collect(), fuel)
    }
}

/// Fourier and Motzkin's elimination, rounding each new row to the integers.
fn is_contradictory(mut rows: Vec<Linear>, fuel: &mut usize) -> bool {
    // For each unknown, the rows that bound it from below and from above.
    let mut counts: Vec<(Unknown, usize, usize)> = Vec::new();
    while rows.len() <= MAX_ROWS && *fuel > 0 {
        *fuel = fuel.saturating_sub(rows.len());
        counts.clear();
        for &(unknown, coefficient) in rows.iter().flat_map(|row| &row.terms) {
            let at = counts.binary_search_by_key(&unknown, |count| count.0).unwrap_or_else(|at| {
                counts.insert(at, (unknown, 0, 0));
                at
            });
            *if coefficient > 0 { &mut counts[at].1 } else { &mut counts[at].2 } += 1;
        }
        let growth = |&&(_, below, above): &&(Unknown, usize, usize)| {
            (below * above) as isize - (below + above) as isize
        };
        let Some(&(unknown, ..)) = counts.iter().min_by_key(growth) else {
            return rows.iter().any(|row| row.constant < 0);
        };
        let bounds: Vec<Linear> = rows.extract_if(.., |row| row.coefficient(unknown) != 0).collect();
        let (lower, upper): (Vec<_>, Vec<_>) = bounds.iter().partition(|row| row.coefficient(unknown) > 0);
        if lower.len() * upper.len() > 4 * MAX_ROWS {
            return false;
        }
        let mut places: FxHashMap<Terms, usize> = FxHashMap::default();
        if !lower.is_empty() && !upper.is_empty() {
            places.extend(rows.iter().enumerate().map(|(at, row)| (row.terms.clone(), at)));
        }
        for (low, high) in lower.iter().flat_map(|low| upper.iter().map(move |high| (low, high))) {
            let row = low.combined(-high.coefficient(unknown), high, low.coefficient(unknown)).tightened();
            match (row.as_constant(), places.get(&row.terms)) {
                (Some(..0), _) => return true,
                (None, Some(&at)) => rows[at].constant = rows[at].constant.min(row.constant),
                (None, None) if row.is_modest() => {
                    places.insert(row.terms.clone(), rows.len());
                    rows.push(row);
                }
                _ => {}
            }
        }
    }
    false
}
