//! Shows that inequalities have no integer solution, by Fourier-Motzkin elimination.
//!
//! Each monomial is a variable of its own, and each row is tightened by the divisor of its coefficients.
//! Both can only miss a contradiction, as can giving up on a system that grows too large.

use std::collections::BTreeMap;

use super::poly::{Monomial, Poly, gcd};

const MAX_ROWS: usize = 200;

/// Whether `claim >= 0` follows from each of `facts` being at least zero.
pub fn proves(facts: &[Poly], claim: &Poly) -> bool {
    if let Some(number) = claim.as_constant() {
        return number >= 0;
    }
    let mut system = facts.to_vec();
    for (product, _) in claim.terms().filter(|(monomial, _)| monomial.len() > 1) {
        if product.iter().all(|&atom| proves(facts, &atom.into())) {
            system.push(Poly::from_terms([(product.clone(), 1)]));
        }
    }
    system.push(&-claim + -1);
    contradictory(&system)
}

/// Whether the polynomials cannot all be at least zero.
pub fn contradictory(system: &[Poly]) -> bool {
    let mut columns: BTreeMap<&Monomial, usize> = BTreeMap::new();
    for (monomial, _) in system.iter().flat_map(Poly::terms).filter(|(monomial, _)| !monomial.is_empty()) {
        let next = columns.len();
        columns.entry(monomial).or_insert(next);
    }
    let mut rows = Rows::default();
    for poly in system.iter().filter(|poly| poly.fits(64)) {
        let mut row = vec![0; columns.len()];
        for (monomial, coefficient) in poly.terms().filter(|(monomial, _)| !monomial.is_empty()) {
            row[columns[monomial]] = coefficient;
        }
        rows.add(row, poly.constant_term());
    }
    while !rows.contradiction && rows.by_slope.len() <= MAX_ROWS {
        let Some(column) = rows.cheapest_column(columns.len()) else { break };
        rows = rows.eliminate(column);
    }
    rows.contradiction
}

/// Inequalities `slope . x + constant >= 0`; of those with one slope, only the strongest.
#[derive(Default)]
struct Rows {
    by_slope: BTreeMap<Vec<i128>, i128>,
    contradiction: bool,
}

impl Rows {
    fn add(&mut self, mut slope: Vec<i128>, constant: i128) {
        let divisor = slope.iter().fold(0, |divisor, &coefficient| gcd(coefficient, divisor));
        if divisor == 0 {
            self.contradiction |= constant < 0;
            return;
        }
        slope.iter_mut().for_each(|coefficient| *coefficient /= divisor);
        let constant = constant.div_euclid(divisor);
        // Dropping a row is safe, and keeps later products within range.
        if slope.iter().all(|coefficient| coefficient.abs() >> 48 == 0) && constant.abs() >> 70 == 0 {
            self.by_slope.entry(slope).and_modify(|old| *old = constant.min(*old)).or_insert(constant);
        }
    }

    fn cheapest_column(&self, columns: usize) -> Option<usize> {
        let price = |column: usize| {
            let count = |sign| self.by_slope.keys().filter(|slope| slope[column].signum() == sign).count();
            let (above, below) = (count(1), count(-1));
            // A unit coefficient loses no integer precision, so such columns go first.
            let inexact = self.by_slope.keys().any(|slope| slope[column].abs() > 1);
            (above + below > 0).then_some((above * below > 0, inexact, above * below, column))
        };
        (0..columns).filter_map(price).min().map(|price| price.3)
    }

    fn eliminate(&self, column: usize) -> Rows {
        let mut next = Rows::default();
        let with_sign = |sign| self.by_slope.iter().filter(move |(slope, _)| slope[column].signum() == sign);
        next.by_slope.extend(with_sign(0).map(|(slope, &constant)| (slope.clone(), constant)));
        for (lower, low) in with_sign(1) {
            for (upper, high) in with_sign(-1) {
                let (a, b) = (-upper[column], lower[column]);
                next.add(lower.iter().zip(upper).map(|(x, y)| a * x + b * y).collect(), a * low + b * high);
            }
        }
        next
    }
}
