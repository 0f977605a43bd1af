//! Strength reduction of products of the index, in innermost loops.
//!
//! ```text
//! before: for k in s..e { use k * n }
//! after:  for k in s..e (x = s * n) { use x; yield x + n }
//! ```
//!
//! The two agree modulo the width of the type, whatever wraps.

use asterix_analysis::loops::{Poly, Reading, Scope};
use asterix_ir::{BinOp, Builder, Cast, Function, InstId, Op, Substitution, Value, Wrap};

use super::iterations::step;
use crate::materialize::Materializer;

/// A multiplication is cheaper than a spill, so a loop carries no more values than this for its sake.
const MAX_CARRIED: usize = 3;

/// Gives the instructions that go ahead of the loop.
pub fn reduce_products(func: &mut Function, for_loop: InstId) -> Vec<InstId> {
    let body = func[for_loop].regions[0];
    if func.insts_in(body).iter().any(|&inst| func[inst].op.loop_tag().is_some()) {
        return Vec::new();
    }
    let scope = Scope::new(func, for_loop);
    let room = MAX_CARRIED.saturating_sub(func[for_loop].results.len());
    let products: Vec<_> =
        func[body].insts.iter().filter_map(|&inst| product(&scope, inst)).take(room).collect();

    let (start, step, span) = (func[for_loop].args[0], step(func, for_loop), func[for_loop].span);
    let mut before = Materializer::before(func, for_loop);
    let (mut b, mut running) = (Builder::new(func, span), Substitution::default());
    for (value, slope, rest) in products {
        let ty = b.func.ty(value);
        let [first, advance] = [&(&slope * &start.into()) + &rest, &slope * i128::from(step)].map(|poly| {
            let wide = before.poly(&mut b, &poly, Wrap::Wraps);
            b.cast(Cast::Truncate, wide, ty)
        });
        let param = b.func.add_param(body, ty);
        let next = b.func.add_inst(Op::Binary(BinOp::Add, Wrap::Wraps), &[param, advance], &[ty], span);
        let next_value = b.func.result(next);
        b.func[body].insts.push(next);
        b.func[body].exit.args.push(next_value);
        b.func[for_loop].args.push(first);
        b.func.add_result(for_loop, ty);
        running.insert(value, param);
    }
    running.apply(b.func, body);
    b.finish()
}

/// A product that is `slope * index + rest`. One by a constant needs no register, and is left alone.
fn product(scope: &Scope, inst: InstId) -> Option<(Value, Poly, Poly)> {
    let func = scope.func;
    let Op::Binary(BinOp::Mul, _) = func[inst].op else { return None };
    let (value, index) = (func.result(inst), func[scope.body()].params[0]);
    let (slope, rest) = scope.read(value, Reading::Modular).linear_in(index)?;
    let by_variable = func[inst].args.iter().all(|&arg| !func.is_constant(arg)) && !slope.is_zero();
    (by_variable && scope.is_invariant(&slope) && scope.is_invariant(&rest)).then_some((value, slope, rest))
}
