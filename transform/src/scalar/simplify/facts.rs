//! What is known at a place: the values computed on the way there, and the outcome of the tests passed.

use asterix_ir::{BinOp, Cmp, Op, Type, Value, Values};
use rustc_hash::FxHashMap;

use super::{Simplifier, commutes};

/// How deep a condition is taken apart.
const MAX_DEPTH: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Computation(Op, Values, Type),
    Condition(Value),
}

impl Key {
    pub fn new(op: &Op, args: &[Value], ty: Type) -> Key {
        let mut args = Values::from(args);
        if commutes(op) {
            args.sort_unstable();
        }
        Key::Computation(op.clone(), args, ty)
    }
}

/// A table with scopes.
#[derive(Default)]
pub struct Facts {
    values: FxHashMap<Key, Value>,
    shadowed: Vec<(Key, Option<Value>)>,
}

impl Facts {
    pub fn value_of(&self, key: &Key) -> Option<Value> {
        self.values.get(key).copied()
    }

    pub fn define(&mut self, key: Key, value: Value) {
        let old = self.values.insert(key.clone(), value);
        self.shadowed.push((key, old));
    }

    pub fn mark(&self) -> usize {
        self.shadowed.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        for (key, old) in self.shadowed.drain(mark..).rev() {
            match old {
                Some(value) => self.values.insert(key, value),
                None => self.values.remove(&key),
            };
        }
    }
}

impl Simplifier<'_> {
    /// What stands for an operand here.
    pub(super) fn resolve(&mut self, value: Value) -> Value {
        let value = self.replaced.resolve(value);
        if self.func.ty(value) != Type::BOOL {
            return value;
        }
        let known = self.facts.value_of(&Key::Condition(value));
        self.changed |= known.is_some();
        known.unwrap_or(value)
    }

    /// Records the outcome of a test, and what follows from it, for the rest of the scope.
    pub(super) fn assume(&mut self, condition: Value, truth: bool, depth: usize) {
        if depth > MAX_DEPTH || self.func.is_constant(condition) {
            return;
        }
        let outcome = self.bool(truth);
        self.facts.define(Key::Condition(condition), outcome);
        if let Some(inner) = self.as_not(condition) {
            self.assume(inner, !truth, depth + 1);
        } else if let Some((op, _, a, b)) = self.as_binary(condition)
            && op == if truth { BinOp::And } else { BinOp::Or }
        {
            self.assume(a, truth, depth + 1);
            self.assume(b, truth, depth + 1);
        } else if let Some((cmp, a, b)) = self.as_compare(condition) {
            self.know(cmp, a, b, truth);
            match if truth { Some((cmp, a, b)) } else { cmp.negated_swapped().map(|cmp| (cmp, b, a)) } {
                Some((Cmp::SLt, low, high)) => self.know_ordered(Cmp::SLe, low, high),
                Some((Cmp::ULt, low, high)) => self.know_ordered(Cmp::ULe, low, high),
                _ => {}
            }
        }
    }

    fn know_ordered(&mut self, at_most: Cmp, low: Value, high: Value) {
        self.know(at_most, low, high, true);
        self.know(Cmp::Ne, low, high, true);
    }

    /// Records the outcome of a comparison and of its opposite.
    fn know(&mut self, cmp: Cmp, a: Value, b: Value, truth: bool) {
        let opposite = cmp.negated_swapped().map(|cmp| (cmp, [b, a], !truth));
        for (cmp, args, truth) in [(cmp, [a, b], truth)].into_iter().chain(opposite) {
            let outcome = self.bool(truth);
            self.facts.define(Key::new(&Op::Compare(cmp), &args, Type::BOOL), outcome);
        }
    }
}
