//! The loops around one statement, as linear functions of its own indices.

use asterix_ir::Value;

use crate::loops::Poly;

/// The coefficients are small integers, so rounding errors stay far below this.
const ZERO: f64 = 1e-9;

/// Linearly independent functions, with their inverse.
#[derive(Clone)]
pub struct Basis {
    /// Once there are as many functions as indices, `steps[n]` is how the indices move when function `n` rises by
    /// one and the others stay. Until then, the steps past the functions span the moves that change none of them.
    steps: Vec<Vec<f64>>,
    rank: usize,
}

impl Basis {
    pub fn new(indices: usize) -> Basis {
        let unit = |at| (0..indices).map(|other| f64::from(u8::from(other == at))).collect();
        Basis { steps: (0..indices).map(unit).collect(), rank: 0 }
    }

    pub fn coefficients(poly: &Poly, indices: &[Value]) -> Vec<f64> {
        let of = |&index: &Value| poly.terms().find(|(atoms, _)| atoms.len() == 1 && atoms[0].value == index);
        indices.iter().map(|index| of(index).map_or(0.0, |term| term.1 as f64)).collect()
    }

    /// How much a function changes over a step.
    pub fn change(function: &[f64], step: &[f64]) -> f64 {
        let change: f64 = function.iter().zip(step).map(|(a, b)| a * b).sum();
        if change.abs() < ZERO { 0.0 } else { change }
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    pub fn step(&self, function: usize) -> &[f64] {
        &self.steps[function]
    }

    /// Adds a function, unless the others determine it. Says whether it did.
    pub fn add(&mut self, function: &[f64]) -> bool {
        let moves = |at: &usize| Basis::change(function, &self.steps[*at]) != 0.0;
        let Some(found) = (self.rank..self.steps.len()).find(moves) else { return false };
        self.steps.swap(self.rank, found);
        let size = Basis::change(function, &self.steps[self.rank]);
        let pivot: Vec<f64> = self.steps[self.rank].iter().map(|part| part / size).collect();
        for step in &mut self.steps {
            let change = Basis::change(function, step);
            step.iter_mut().zip(&pivot).for_each(|(part, pivot)| *part -= change * pivot);
        }
        self.steps[self.rank] = pivot;
        self.rank += 1;
        true
    }
}
