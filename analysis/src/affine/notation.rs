//! A region in isl's notation.
//!
//! Statement `n` is the space `S{n}`, and an array `A{n}`. Each product of values that do not vary is a parameter
//! `p{n}`. Callers may bring parameters of their own, named `o{n}`.

use std::cell::RefCell;
use std::collections::BTreeSet;

use asterix_ir::Value;
use asterix_isl::{Context, Map, Parameters, Set};

use super::region::{Access, Nesting, Region, StatementId};
use crate::loops::{Monomial, Poly};

pub struct Notation<'c> {
    pub isl: &'c Context,
    indices: BTreeSet<Value>,
    parameters: RefCell<Vec<Monomial>>,
}

impl<'c> Notation<'c> {
    pub(super) fn new(isl: &'c Context, region: &Region) -> Self {
        Notation { isl, indices: region.counters.keys().copied().collect(), parameters: RefCell::default() }
    }

    /// What a name `p{n}` stands for.
    pub fn parameter(&self, name: &str) -> Option<Poly> {
        let number: usize = name.strip_prefix('p')?.parse().ok()?;
        self.parameters.borrow().get(number).map(|atoms| Poly::from_terms([(atoms.clone(), 1)]))
    }

    /// All that have been written so far.
    pub fn all_parameters(&self) -> Vec<Poly> {
        self.parameters.borrow().iter().map(|atoms| Poly::from_terms([(atoms.clone(), 1)])).collect()
    }

    /// A polynomial that is [linear](Region::is_linear).
    pub fn poly(&self, poly: &Poly) -> String {
        let mut parameters = self.parameters.borrow_mut();
        let mut text = poly.constant_term().to_string();
        for (atoms, coefficient) in poly.symbolic_part().terms() {
            let name = if self.indices.contains(&atoms[0].value) {
                assert_eq!(atoms.len(), 1, "a subscript or bound is not linear");
                atoms[0].value.to_string()
            } else {
                let known = parameters.iter().position(|known| known == atoms).unwrap_or(parameters.len());
                if known == parameters.len() {
                    parameters.push(atoms.clone());
                }
                format!("p{known}")
            };
            text += &format!(" {} {}*{name}", if coefficient < 0 { '-' } else { '+' }, coefficient.abs());
        }
        text
    }

    pub fn list<'p>(&self, polys: impl IntoIterator<Item = &'p Poly>) -> String {
        polys.into_iter().map(|poly| self.poly(poly)).collect::<Vec<_>>().join(", ")
    }

    /// That none of these is negative.
    pub fn all<'p>(&self, polys: impl IntoIterator<Item = &'p Poly>) -> String {
        polys.into_iter().fold("true".to_owned(), |text, poly| format!("{text} and {} >= 0", self.poly(poly)))
    }

    /// A point of a place in the nest, such as `S0[v1, v2]`.
    pub fn point(&self, space: impl std::fmt::Display, nesting: &Nesting) -> String {
        format!("{space}[{}]", nesting.indices.iter().map(Value::to_string).collect::<Vec<_>>().join(", "))
    }

    /// Pairs each run of a statement with `image`, where `also` holds.
    pub fn relation(&self, region: &Region, id: StatementId, image: &str, also: &str) -> String {
        let nesting = &region.statements[id].nesting;
        format!("{} -> {image} : {} and {also}", self.point(id, nesting), self.all(&nesting.constraints))
    }

    /// Pairs each run of a statement with the elements that an access may touch. `prefix` goes before the subscripts.
    pub(super) fn elements(
        &self,
        region: &Region,
        id: StatementId,
        access: &Access,
        prefix: &[Value],
    ) -> String {
        let rank = region.arrays[access.array].strides.len();
        let mut also = self.all(&access.conditions);
        for (at, subscript) in access.subscripts.iter().flatten().enumerate() {
            let (first, width) =
                (self.poly(subscript), if at + 1 == rank { region.width(access) } else { 1 });
            also += &format!(" and {first} <= e{at} < {first} + {width}");
        }
        let prefix = prefix.iter().map(|&index| self.poly(&index.into()));
        let coordinates: Vec<String> = prefix.chain((0..rank).map(|at| format!("e{at}"))).collect();
        self.relation(region, id, &format!("{}[{}]", access.array, coordinates.join(", ")), &also)
    }

    /// The order in which the source runs the statements.
    pub(super) fn source_order(&self, region: &Region) -> Map<'c> {
        let length = region.statements.values().map(|s| s.position.len()).max().unwrap_or(0);
        self.map(region.statements.iter().map(|(id, statement)| {
            let indices =
                statement.nesting.indices.iter().map(|&index| index.into()).chain([Poly::default()]);
            let pairs = statement
                .position
                .iter()
                .zip(indices)
                .flat_map(|(&at, index)| [Poly::from(at as i128), index]);
            let time: Vec<Poly> =
                pairs.chain(std::iter::repeat(Poly::default())).take(2 * length - 1).collect();
            self.relation(region, id, &format!("[{}]", self.list(&time)), "true")
        }))
    }

    pub fn map(&self, parts: impl IntoIterator<Item = String>) -> Map<'c> {
        self.isl.map(&declare(parts))
    }

    pub fn set(&self, parts: impl IntoIterator<Item = String>) -> Set<'c> {
        self.isl.set(&declare(parts))
    }

    /// The parameters for which a formula holds.
    pub fn such_that(&self, formula: &str) -> Parameters<'c> {
        self.isl.parameters(&declare([format!(": {formula}")]))
    }
}

fn declare(parts: impl IntoIterator<Item = String>) -> String {
    let body = parts.into_iter().collect::<Vec<_>>().join("; ");
    let is_parameter = |word: &&str| word.starts_with(['o', 'p']) && word[1..].parse::<u32>().is_ok();
    let names: BTreeSet<&str> =
        body.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_parameter).collect();
    format!("[{}] -> {{ {body} }}", Vec::from_iter(names).join(", "))
}
