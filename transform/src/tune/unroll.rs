//! Unrolling: whole loops of a few iterations before planning, and short hot bodies afterwards.
//!
//! The copies of the body run in the order of the iterations that they stand for, so nothing moves.

use asterix_ir::{
    BinOp, Builder, Copier, Exit, Function, InstId, Op, RegionId, Substitution, Target, Type, Value, Values,
    Wrap,
};

/// A longer loop is better left to the vectorizer.
const MAX_FULL_TRIPS: i64 = 9;
/// Holds a 7 by 7 window.
const MAX_FULL_SIZE: usize = 640;
/// A partly unrolled body grows to about this many instructions.
const PARTIAL_SIZE: usize = 20;
const MAX_FACTOR: usize = 4;
/// A scalar loop is unrolled only where it is known to run this long.
const LONG: i64 = 64;

/// Replaces innermost loops of a few iterations by their iterations, and then those that this leaves innermost.
pub fn unroll_fully(func: &mut Function) {
    rewrite_loops(func, |b, for_loop| {
        let (start, trips) =
            constant_range(b.func, for_loop).filter(|&(_, trips)| trips <= MAX_FULL_TRIPS)?;
        let body = b.func[for_loop].regions[0];
        copyable_size(b.func, body).filter(|size| size * trips as usize <= MAX_FULL_SIZE)?;
        let (step, mut carried) = (step(b.func, for_loop), Values::from(&b.func[for_loop].args[2..]));
        for trip in 0..trips {
            let index = b.i64(start + trip * step);
            carried = iteration(b, body, index, &carried);
        }
        Some(carried)
    });
}

/// Runs several iterations of a short innermost loop for each test of its index.
///
/// ```text
/// before: for i in s..e { body(i) }
/// after:  for i in s..m step 2 { body(i); body(i + 1) }  for i in m..e { body(i) }
/// ```
pub fn unroll(func: &mut Function) {
    rewrite_loops(func, |b, for_loop| {
        let old = b.func[for_loop].clone();
        let (body, step) = (old.regions[0], step(b.func, for_loop));
        let size = copyable_size(b.func, body).filter(|_| b.func.regions_in(body).len() == 1)?;
        let long = constant_range(b.func, for_loop).map_or(step > 1, |(_, trips)| trips * step >= LONG);
        let factor = (1 << (PARTIAL_SIZE / size.max(1)).clamp(1, MAX_FACTOR).ilog2()) as i64;
        let tag = old.op.loop_tag().filter(|_| long && factor > 1)?.clone();

        let (start, end, stride) = (old.args[0], old.args[1], step * factor);
        let (stop, slack, whole) = (b.binary(BinOp::SMax, end, start), b.i64(step - 1), b.i64(stride));
        let length = b.binary(BinOp::Sub, stop, start);
        let padded = b.binary(BinOp::Add, length, slack);
        let groups = b.binary(BinOp::UDiv, padded, whole);
        let covered = b.binary(BinOp::Mul, groups, whole);
        let middle = b.binary(BinOp::Add, start, covered);
        let types = b.func.types(&b.func[body].params);
        let unrolled = b.region(&types, |b, params| {
            Exit::yields(&(0..factor).fold(Values::from(&params[1..]), |carried, copy| {
                let ahead = b.i64(copy * step);
                let index = b.value(Op::Binary(BinOp::Add, Wrap::Never), &[params[0], ahead], Type::I64);
                iteration(b, body, index, &carried)
            }))
        });
        let op = Op::For { tag, step: stride as u32 };
        let so_far = b.nest(op, &[&[start, middle], &old.args[2..]].concat(), &[unrolled], &types[1..]);
        Some(b.nest(old.op, &[&[middle, end], &so_far[..]].concat(), &[body], &types[1..]))
    });
}

/// Offers each `For` to `replace`, inner ones first, which emits nothing unless it gives the results.
fn rewrite_loops(func: &mut Function, replace: impl Fn(&mut Builder, InstId) -> Option<Values>) {
    for region in func.regions_in(func.body).into_iter().rev() {
        let mut results = Substitution::default();
        let old = std::mem::take(&mut func[region].insts);
        let mut b = Builder::new(func, asterix_ir::Span::NONE);
        for inst in old {
            b.span = b.func[inst].span;
            match matches!(b.func[inst].op, Op::For { .. }).then(|| replace(&mut b, inst)).flatten() {
                Some(values) => results.insert_all(&b.func[inst].results, &values),
                None => b.insts.push(inst),
            }
        }
        func[region].insts = b.finish();
        results.apply(func, region);
    }
}

fn iteration(b: &mut Builder, body: RegionId, index: Value, carried: &[Value]) -> Values {
    let mut copier = Copier::within();
    copier.bind(&b.func[body].params, &[&[index], carried].concat());
    let (insts, exit) = copier.contents(b.func, body);
    b.insts.extend(insts);
    exit.args
}

fn step(func: &Function, for_loop: InstId) -> i64 {
    if let Op::For { step, .. } = func[for_loop].op { step.into() } else { 1 }
}

/// The first index and the number of iterations.
fn constant_range(func: &Function, for_loop: InstId) -> Option<(i64, i64)> {
    let (start, end) = (func.const_int(func[for_loop].args[0])?, func.const_int(func[for_loop].args[1])?);
    Some((start, (end.checked_sub(start)?.max(0) as u64).div_ceil(step(func, for_loop) as u64) as i64))
}

/// The machine instructions of a body, roughly; `None` if it holds what is not worth copying.
fn copyable_size(func: &Function, body: RegionId) -> Option<usize> {
    let size = |inst: InstId| match &func[inst].op {
        Op::Call(_) | Op::Graph | Op::Switch(_) | Op::Local { .. } | Op::DynamicLocal { .. } => None,
        op if op.loop_tag().is_some() => None,
        Op::Index { .. } | Op::Offset { .. } => Some(0),
        _ => {
            let widest =
                func[inst].results.iter().chain(&func[inst].args).map(|&value| func.ty(value).size()).max();
            Some(widest.unwrap_or(1).div_ceil(16) as usize)
        }
    };
    func.insts_in(body)
        .into_iter()
        .map(size)
        .sum::<Option<usize>>()
        .filter(|_| func[body].exit.target == Target::Yield)
}
