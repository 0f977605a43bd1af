//! Polynomials over SSA values.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Neg, Sub};

use asterix_ir::Value;
use smallvec::SmallVec;

/// An integer or pointer value, read as a signed number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Atom {
    pub value: Value,
    /// The same value in another iteration, when two are compared.
    pub twin: bool,
}

/// A product of atoms, sorted.
pub type Monomial = SmallVec<[Atom; 2]>;

/// A sum of monomials with non-zero coefficients. They saturate, far beyond what [`Poly::fits`] allows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Poly(BTreeMap<Monomial, i128>);

impl From<i128> for Poly {
    fn from(number: i128) -> Poly {
        Poly::from_terms([(Monomial::new(), number)])
    }
}

impl From<Value> for Poly {
    fn from(value: Value) -> Poly {
        Poly::from(Atom { value, twin: false })
    }
}

impl From<Atom> for Poly {
    fn from(atom: Atom) -> Poly {
        Poly::from_terms([(Monomial::from_slice(&[atom]), 1)])
    }
}

impl Poly {
    pub fn from_terms(terms: impl IntoIterator<Item = (Monomial, i128)>) -> Poly {
        let mut sum: BTreeMap<Monomial, i128> = BTreeMap::new();
        for (mut monomial, coefficient) in terms {
            monomial.sort_unstable();
            let total = sum.entry(monomial).or_default();
            *total = total.saturating_add(coefficient).max(-i128::MAX);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Poly(sum)
    }

    pub fn terms(&self) -> impl Iterator<Item = (&Monomial, i128)> {
        self.0.iter().map(|(monomial, &coefficient)| (monomial, coefficient))
    }

    fn owned_terms(&self) -> impl Iterator<Item = (Monomial, i128)> {
        self.terms().map(|(monomial, coefficient)| (monomial.clone(), coefficient))
    }

    /// Each atom's value, once per occurrence.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.0.keys().flatten().map(|atom| atom.value)
    }

    pub fn mentions(&self, value: Value) -> bool {
        self.values().any(|other| other == value)
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn constant_term(&self) -> i128 {
        self.0.get(&Monomial::new()).copied().unwrap_or(0)
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.0.keys().all(SmallVec::is_empty).then(|| self.constant_term())
    }

    /// The polynomial without its constant term.
    pub fn symbolic_part(&self) -> Poly {
        self.filter(|monomial| !monomial.is_empty())
    }

    pub fn filter(&self, keep: impl Fn(&Monomial) -> bool) -> Poly {
        Poly(self.owned_terms().filter(|(monomial, _)| keep(monomial)).collect())
    }

    pub fn degree(&self) -> usize {
        self.0.keys().map(SmallVec::len).max().unwrap_or(0)
    }

    /// Whether no coefficient needs more than this many bits, and the terms are few and short.
    pub fn fits(&self, bits: u32) -> bool {
        self.0.len() <= 48 && self.degree() <= 6 && self.0.values().all(|c| c.unsigned_abs() >> bits == 0)
    }

    /// The term of highest degree, which decides the sign when the atoms are large and positive.
    pub fn leading(&self) -> Option<(&Monomial, i128)> {
        self.terms().max_by_key(|&(monomial, _)| (monomial.len(), monomial))
    }

    /// `(a, b)` such that this is `a * value + b`; `None` if it is not linear in `value`.
    pub fn linear_in(&self, value: Value) -> Option<(Poly, Poly)> {
        let (slope, rest) = self.divide(&value.into());
        (!slope.mentions(value)).then_some((slope, rest))
    }

    /// `(q, r)` such that this is `q * divisor + r`, where the divisor's leading term divides no term of `r`.
    pub fn divide(&self, divisor: &Poly) -> (Poly, Poly) {
        let (mut quotient, mut rest) = (Poly::default(), self.clone());
        let Some((lead, scale)) = divisor.leading() else { return (quotient, rest) };
        // Each round lowers the terms that it replaces, so the degree bounds the rounds that matter.
        for _ in 0..=self.degree() {
            let part = Poly::from_terms(rest.terms().filter_map(|(monomial, coefficient)| {
                Some((without(monomial, lead)?, coefficient / scale)).filter(|_| coefficient % scale == 0)
            }));
            rest = &rest - &(&part * divisor);
            quotient = &quotient + &part;
        }
        (quotient, rest)
    }

    pub fn map_atoms(&self, mut map: impl FnMut(Atom) -> Atom) -> Poly {
        Poly::from_terms(
            self.terms().map(|(monomial, c)| (monomial.iter().map(|&atom| map(atom)).collect(), c)),
        )
    }

    /// Puts a polynomial in the place of each value for which `with` has one.
    pub fn substitute(&self, with: impl Fn(Value) -> Option<Poly>) -> Poly {
        self.terms().fold(Poly::default(), |sum, (monomial, coefficient)| {
            let factors = monomial.iter().map(|&atom| with(atom.value).unwrap_or_else(|| atom.into()));
            &sum + &factors.fold(Poly::from(coefficient), |product, factor| &product * &factor)
        })
    }
}

fn without(monomial: &Monomial, factors: &Monomial) -> Option<Monomial> {
    let mut rest = monomial.clone();
    for factor in factors {
        rest.remove(rest.iter().position(|atom| atom == factor)?);
    }
    Some(rest)
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: &Poly) -> Poly {
        Poly::from_terms(self.owned_terms().chain(other.owned_terms()))
    }
}

impl Add<i128> for &Poly {
    type Output = Poly;

    fn add(self, number: i128) -> Poly {
        self + &Poly::from(number)
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        self * -1
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: &Poly) -> Poly {
        Poly::from_terms(self.owned_terms().chain(other.owned_terms().map(|(monomial, c)| (monomial, -c))))
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: &Poly) -> Poly {
        Poly::from_terms(self.terms().flat_map(|(left, a)| {
            other
                .terms()
                .map(move |(right, b)| (left.iter().chain(right).copied().collect(), a.saturating_mul(b)))
        }))
    }
}

impl Mul<i128> for &Poly {
    type Output = Poly;

    fn mul(self, number: i128) -> Poly {
        self * &Poly::from(number)
    }
}

pub(crate) fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}
