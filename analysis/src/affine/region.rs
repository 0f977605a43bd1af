//! A run of loops as statements that access arrays.

use std::collections::BTreeMap;

use asterix_ir::{BinOp, Function, InstId, Op, Type, Value};
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashSet;

use crate::loops::{Condition, Extent, Poly};
use crate::memory::ObjectSet;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StatementId(u32);
entity_impl!(StatementId, "S");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ArrayId(u32);
entity_impl!(ArrayId, "A");

/// Polynomials here are over the indices of the region's loops, and over values that do not vary in it.
#[derive(Default)]
pub struct Region {
    /// In the order of the text.
    pub statements: PrimaryMap<StatementId, Statement>,
    pub arrays: PrimaryMap<ArrayId, Array>,
    /// The loops, by their indices.
    pub counters: BTreeMap<Value, Counter>,
    /// The statements omit the last iteration of the outermost loop, which gives scratch arrays their final values.
    pub omits_last: bool,
    /// The model is true only if each of these is never negative in its place.
    pub(super) requirements: Vec<(Nesting, Poly)>,
    /// For a guess at the sizes: the values that are fractions of others, as `n / 8` is.
    shares: BTreeMap<Value, f64>,
}

/// A loop whose index stays within `first..=last`.
pub struct Counter {
    pub for_loop: InstId,
    pub first: Poly,
    pub last: Poly,
    /// How many loops are around it.
    pub depth: usize,
}

/// A place in a nest. It is reached once for each integer point at which no constraint is negative.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Nesting {
    /// Outermost first.
    pub indices: Vec<Value>,
    pub constraints: Vec<Poly>,
}

/// The code between two loops, which shares nothing with other statements but memory.
#[derive(Clone)]
pub struct Statement {
    pub nesting: Nesting,
    /// The rank in the text of each loop around it, and then of itself.
    pub position: Vec<usize>,
    /// What it runs, in order. The addresses of accesses with an offset are not among it.
    pub insts: Vec<InstId>,
    /// Those instructions, and what is needed of the ones in their regions.
    pub needed: FxHashSet<InstId>,
    pub accesses: Vec<Access>,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub source: Source,
    pub array: ArrayId,
    pub writes: bool,
    pub ty: Type,
    /// It happens whenever the statement runs.
    pub is_certain: bool,
    /// None of these is negative when it happens.
    pub conditions: Vec<Poly>,
    /// Bytes from the start of the array or of the row, if that is linear in each index.
    pub offset: Option<Poly>,
    /// For [`Storage::Rows`], the bytes from the start of the table to the row's pointer.
    pub row: Option<Poly>,
    /// One for each of the array's strides. Without them it may touch any element.
    pub subscripts: Option<Vec<Poly>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A load or a store.
    Inst(InstId),
    /// A value from another statement, read before the first instruction.
    Input(Value),
    /// A value for another statement, written after the last instruction.
    Output(Value),
    /// Made on the way: the load of a row's pointer, or the setting of `errno`.
    Implied,
}

#[derive(Clone, Debug)]
pub struct Array {
    pub storage: Storage,
    /// The bytes from one value of each subscript to the next. The last is a constant. A row's is zero.
    pub strides: Vec<Poly>,
    pub is_written: bool,
    pub(super) objects: ObjectSet,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Storage {
    /// From this pointer.
    Plain(Value),
    /// From the pointers in this table.
    Rows(Value),
    /// Wherever pointers that vary lead. It is only read.
    Scattered,
    /// This many bytes, anew in each iteration of the loops that are this deep. None is left in a [`Model`](super::Model).
    Private {
        bytes: u64,
        depth: usize,
    },
    /// This many bytes, which the new code has to allocate.
    Temporary(Poly),
    Errno,
}

fn share(func: &Function, value: Value) -> Option<f64> {
    const REMAINDER: f64 = 0.01;
    let inst = func.producer(value)?;
    let constant = || func.const_int(inst.args[1]).filter(|&number| number > 0).map(|number| number as f64);
    match inst.op {
        Op::Cast(_) => share(func, inst.args[0]),
        Op::Binary(BinOp::SDiv | BinOp::UDiv, _) => constant().map(f64::recip),
        Op::Binary(BinOp::SShr | BinOp::UShr, _) => constant().map(|bits| (-bits).exp2()),
        Op::Binary(BinOp::SRem | BinOp::URem, _) => constant().map(|_| REMAINDER),
        _ => None,
    }
}

impl Access {
    pub fn mentions(&self, index: Value) -> bool {
        self.offset.iter().chain(&self.row).any(|poly| poly.mentions(index))
    }

    pub fn is_same_element(&self, other: &Access) -> bool {
        self.offset.is_some()
            && (self.array, self.ty, &self.offset, &self.row)
                == (other.array, other.ty, &other.offset, &other.row)
    }
}

impl Region {
    pub fn accesses(&self) -> impl Iterator<Item = (StatementId, &Access)> {
        self.statements.iter().flat_map(|(id, statement)| statement.accesses.iter().map(move |a| (id, a)))
    }

    /// Whether it matters which statement is the last to set `errno`.
    pub fn orders_errno(&self) -> bool {
        self.arrays.values().any(|array| array.storage == Storage::Errno)
    }

    /// A guess, which a guard has to confirm.
    pub(super) fn is_positive(&self, stride: &Poly) -> bool {
        self.typical_range(stride, 1000.0)[0] >= 0.0
    }

    pub fn has_index(&self, poly: &Poly) -> bool {
        poly.values().any(|value| self.counters.contains_key(&value))
    }

    /// Whether each index has a constant coefficient.
    pub fn is_linear(&self, poly: &Poly) -> bool {
        poly.terms()
            .all(|(atoms, _)| atoms.len() == 1 || !atoms.iter().any(|a| self.counters.contains_key(&a.value)))
    }

    /// Bounds on a polynomial over all iterations, in terms of what does not vary.
    pub fn extent(&self, poly: &Poly) -> Option<Extent> {
        let mut signs = Vec::new();
        let mut push = |upward: bool| {
            let mut poly = poly.clone();
            let depth = |value: Value| Some((self.counters.get(&value)?.depth, value));
            while let Some((_, index)) = poly.values().filter_map(depth).max() {
                let (stride, rest) = poly.linear_in(index).filter(|(stride, _)| !self.has_index(stride))?;
                let (rising, counter) = (self.is_positive(&stride), &self.counters[&index]);
                signs.push(Condition::not_negative(if rising { stride.clone() } else { -&stride }));
                poly = &rest + &(&stride * if rising == upward { &counter.last } else { &counter.first });
            }
            poly.fits(60).then_some(poly)
        };
        let (low, high) = (push(false)?, push(true)?);
        Some(Extent { low, high, provided: Condition::all(signs) })
    }

    pub(super) fn guess_sizes(&mut self, func: &Function) {
        let bounds = self.counters.values().flat_map(|counter| [&counter.first, &counter.last]);
        let polys = bounds.chain(self.accesses().filter_map(|(_, access)| access.offset.as_ref()));
        let shares = polys.flat_map(Poly::values).filter_map(|value| Some((value, share(func, value)?)));
        self.shares = shares.collect();
    }

    /// A polynomial's value with each loop half done, if the values that do not vary were about `parameter`.
    pub fn typical_value(&self, poly: &Poly, parameter: f64) -> f64 {
        let value = |value: Value| match self.counters.get(&value) {
            Some(counter) => self.typical_value(&(&counter.first + &counter.last), parameter) / 2.0,
            None => parameter * self.shares.get(&value).unwrap_or(&1.0),
        };
        poly.terms()
            .map(|(atoms, c)| atoms.iter().fold(c as f64, |product, atom| product * value(atom.value)))
            .sum()
    }

    /// The least and the most of a polynomial, if the values that do not vary were about `parameter`.
    pub(super) fn typical_range(&self, poly: &Poly, parameter: f64) -> [f64; 2] {
        let range = |value: Value| match self.counters.get(&value) {
            Some(counter) => {
                let low = self.typical_range(&counter.first, parameter)[0];
                [low, self.typical_range(&counter.last, parameter)[1].max(low)]
            }
            None => [parameter * self.shares.get(&value).unwrap_or(&1.0); 2],
        };
        poly.terms().fold([0.0; 2], |[low, high], (atoms, coefficient)| {
            let [least, most] = atoms.iter().fold([coefficient as f64; 2], |[a, b], atom| {
                let [c, d] = range(atom.value);
                let corners = [a * c, a * d, b * c, b * d];
                [corners.into_iter().fold(f64::MAX, f64::min), corners.into_iter().fold(f64::MIN, f64::max)]
            });
            [low + least, high + most]
        })
    }
}
