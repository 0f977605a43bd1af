//! Conditions on the values that are known before a loop starts.

use asterix_ir::Value;

use super::poly::{Atom, Poly};
use super::solver::{contradictory, proves};

/// Stated over the integers: whoever evaluates it must take an overflow as false.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    NotNegative(Poly),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub const TRUE: Condition = Condition::All(Vec::new());
    pub const FALSE: Condition = Condition::Any(Vec::new());

    pub fn not_negative(poly: Poly) -> Condition {
        match poly.as_constant() {
            Some(0..) => Condition::TRUE,
            None if poly.fits(62) => Condition::NotNegative(poly),
            _ => Condition::FALSE,
        }
    }

    pub fn at_most(small: &Poly, large: &Poly) -> Condition {
        Condition::not_negative(large - small)
    }

    pub fn all(parts: impl IntoIterator<Item = Condition>) -> Condition {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Condition::All(inner) => flat.extend(inner),
                part if part.is_false() => return part,
                part => flat.push(part),
            }
        }
        Condition::list(flat, Condition::All, i128::lt)
    }

    pub fn any(parts: impl IntoIterator<Item = Condition>) -> Condition {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Condition::Any(inner) => flat.extend(inner),
                part if part.is_true() => return part,
                part => flat.push(part),
            }
        }
        Condition::list(flat, Condition::Any, i128::gt)
    }

    /// Drops repeats; of inequalities that differ by a constant, keeps the one that `prefer` picks.
    fn list(
        parts: Vec<Condition>,
        make: fn(Vec<Condition>) -> Condition,
        prefer: fn(&i128, &i128) -> bool,
    ) -> Condition {
        let mut kept: Vec<Condition> = Vec::new();
        for part in parts {
            let rival = kept.iter_mut().find_map(|old| {
                let gap = match (&part, &*old) {
                    (Condition::NotNegative(new), Condition::NotNegative(old)) => (new - old).as_constant(),
                    (new, old) => (new == old).then_some(0),
                };
                gap.map(|gap| (old, gap))
            });
            match rival {
                Some((old, gap)) if prefer(&gap, &0) => *old = part,
                Some(_) => {}
                None => kept.push(part),
            }
        }
        if kept.len() == 1 { kept.remove(0) } else { make(kept) }
    }

    pub fn is_true(&self) -> bool {
        *self == Condition::TRUE
    }

    pub fn is_false(&self) -> bool {
        *self == Condition::FALSE
    }

    /// How many inequalities it holds.
    pub fn size(&self) -> usize {
        match self {
            Condition::NotNegative(_) => 1,
            Condition::All(parts) | Condition::Any(parts) => parts.iter().map(Condition::size).sum(),
        }
    }

    /// Takes as true what follows from `facts`, and as false what cannot hold along with them and `typical`.
    pub(crate) fn given(&self, facts: &[Poly], typical: &[Poly]) -> Condition {
        self.map(&mut |poly| {
            if proves(facts, poly) {
                Condition::TRUE
            } else if contradictory(&[facts, typical, std::slice::from_ref(poly)].concat()) {
                Condition::FALSE
            } else {
                Condition::NotNegative(poly.clone())
            }
        })
    }

    pub fn map_values(&self, map: &mut impl FnMut(Value) -> Value) -> Condition {
        self.map(&mut |poly| {
            Condition::not_negative(poly.map_atoms(|atom| Atom { value: map(atom.value), ..atom }))
        })
    }

    fn map(&self, leaf: &mut dyn FnMut(&Poly) -> Condition) -> Condition {
        match self {
            Condition::NotNegative(poly) => leaf(poly),
            Condition::All(parts) => Condition::all(parts.iter().map(|part| part.map(leaf))),
            Condition::Any(parts) => Condition::any(parts.iter().map(|part| part.map(leaf))),
        }
    }
}
