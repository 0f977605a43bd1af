//! Gives each floating-point sum or product of a small loop body several accumulators.
//!
//! ```text
//! before: for i in s..e (t = t0) { yield t + a[i] }
//! after:  p = for i in s..m step 4 (p = -0.0) { yield p0 + a[i], p1 + a[i+1], p2 + a[i+2], p3 + a[i+3] }
//!         for i in m..e (t = t0 + ((p0 + p2) + (p1 + p3))) { yield t + a[i] }
//! ```
//!
//! The accumulators are the lanes of a vector, or else scalars. Both round alike, so a guard may choose.

use asterix_analysis::loops::{Carried, CarriedKind, identity};
use asterix_ir::{BinOp, Builder, Exit, Function, InstId, Op, Type, Value, Values, Wrap};

use crate::tune::{copyable_size, iteration};
use crate::vector;

/// An interleaved loop keeps the source's order over fewer iterations than this.
/// A change to any of these constants changes what programs print.
pub const SHORT: u64 = 32;
/// Four vectors hide the latency of an addition.
const ACCUMULATOR_BYTES: u64 = 64;
const MIN_WAYS: u64 = 4;
const MAX_BODY_SIZE: usize = 100;

/// How a loop's carried values are reassociated. It is found once, and holds for every copy of the loop.
#[derive(Clone, Debug)]
pub struct Interleaving {
    /// For each carried value that is a floating-point reduction, its operation.
    pub operations: Vec<Option<BinOp>>,
    /// The accumulators of each. One, if the body is large or has loops or calls.
    pub ways: u8,
}

impl Interleaving {
    /// `None` if the loop has nothing to reassociate.
    pub fn of(func: &Function, for_loop: InstId, carried: &[Carried]) -> Option<Interleaving> {
        let operation = |carried: &Carried| match carried.kind {
            CarriedKind::Reduction(op) if op.is_float() => Some(op),
            _ => None,
        };
        let operations: Vec<_> = carried.iter().map(operation).collect();
        let reduced = func[for_loop].results.iter().zip(&operations).filter(|(_, op)| op.is_some());
        let types: Vec<Type> = reduced.map(|(&result, _)| func.ty(result)).collect();
        let room = ACCUMULATOR_BYTES.checked_div(types.iter().map(|ty| ty.size()).sum())?;
        let is_small =
            copyable_size(func, func[for_loop].regions[0]).is_some_and(|size| size <= MAX_BODY_SIZE);
        let ways = if is_small && !types.contains(&Type::F80) { 1 << room.max(MIN_WAYS).ilog2() } else { 1 };
        Some(Interleaving { operations, ways })
    }

    pub fn operation(&self, position: usize) -> Option<BinOp> {
        self.operations.get(position).copied().flatten()
    }

    /// Emits the whole groups of iterations, in vectors if the loop is tagged for them, and leaves the rest to it.
    pub(super) fn run_ahead(&self, b: &mut Builder, for_loop: InstId) {
        let in_vectors = b.func[for_loop].op.loop_tag_mut().and_then(|tag| tag.lanes.take()).is_some();
        if self.ways > 1 {
            let vectors = in_vectors.then(|| vector::interleave(b, for_loop, self)).flatten();
            let (stop, so_far) = vectors.unwrap_or_else(|| self.in_scalars(b, for_loop));
            b.func[for_loop].args[0] = stop;
            b.func[for_loop].args[2..].copy_from_slice(&so_far);
        }
    }

    /// Gives the first index that is left to do, and the carried values there. The range is not empty.
    fn in_scalars(&self, b: &mut Builder, for_loop: InstId) -> (Value, Values) {
        let (old, ways) = (b.func[for_loop].clone(), usize::from(self.ways));
        let (trips, low_bits) = (b.binary(BinOp::Sub, old.args[1], old.args[0]), b.i64(ways as i64 - 1));
        let left_over = b.binary(BinOp::And, trips, low_bits);
        let stop = b.binary(BinOp::Sub, old.args[1], left_over);

        // The new loop carries `ways` values for a reduction, and one for anything else.
        let (mut initial, mut places) = (Vec::new(), Vec::new());
        for (position, &value) in old.args[2..].iter().enumerate() {
            let (first, ty) = (initial.len(), b.func.ty(value));
            match self.operation(position) {
                Some(op) => initial.resize(first + ways, b.func.constant(ty, identity(op, ty))),
                None => initial.push(value),
            }
            places.push(first..initial.len());
        }
        let types = b.func.types(&initial);
        let body = b.region(&[&[Type::I64], &types[..]].concat(), |b, params| {
            let mut carried = params[1..].to_vec();
            for way in 0..ways {
                let ahead = b.i64(way as i64);
                let index = b.value(Op::Binary(BinOp::Add, Wrap::Never), &[params[0], ahead], Type::I64);
                let own = || places.iter().map(|place| place.start + way % place.len());
                let before: Values = own().map(|at| carried[at]).collect();
                let after = iteration(b, old.regions[0], index, &before);
                own().zip(after).for_each(|(at, value)| carried[at] = value);
            }
            Exit::yields(&carried)
        });
        let op = Op::For { tag: old.op.loop_tag().cloned().unwrap_or_default(), step: self.ways.into() };
        let parts = b.nest(op, &[&[old.args[0], stop], &initial[..]].concat(), &[body], &types);
        let total = |(position, place): (usize, std::ops::Range<usize>)| match self.operation(position) {
            Some(op) => {
                let total = fold_halves(b, op, &parts[place]);
                b.binary(op, old.args[position + 2], total)
            }
            None => parts[place.start],
        };
        (stop, places.into_iter().enumerate().map(total).collect())
    }
}

/// In the order in which the vectorizer folds lanes.
fn fold_halves(b: &mut Builder, op: BinOp, parts: &[Value]) -> Value {
    if let [only] = parts {
        return *only;
    }
    let (low, high) = parts.split_at(parts.len() / 2);
    let halved: Vec<Value> = low.iter().zip(high).map(|(&low, &high)| b.binary(op, low, high)).collect();
    fold_halves(b, op, &halved)
}
