//! Copying the iterations of a `For`, for both kinds of unrolling.

use asterix_ir::{
    Builder, Copier, Function, InstId, Op, RegionId, Span, Substitution, Target, Value, Values,
};

/// Offers each `For` to `replace`, inner ones first, which emits nothing unless it gives the results.
pub fn rewrite_loops(func: &mut Function, replace: impl Fn(&mut Builder, InstId) -> Option<Values>) {
    for region in func.regions_in(func.body).into_iter().rev() {
        let mut results = Substitution::default();
        let old = std::mem::take(&mut func[region].insts);
        let mut b = Builder::new(func, Span::NONE);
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

pub fn iteration(b: &mut Builder, body: RegionId, index: Value, carried: &[Value]) -> Values {
    let mut copier = Copier::within();
    copier.bind(&b.func[body].params, &[&[index], carried].concat());
    let (insts, exit) = copier.contents(b.func, body);
    b.insts.extend(insts);
    exit.args
}

pub fn step(func: &Function, for_loop: InstId) -> i64 {
    if let Op::For { step, .. } = func[for_loop].op { step.into() } else { 1 }
}

/// The first index and the number of iterations.
pub fn constant_range(func: &Function, for_loop: InstId) -> Option<(i64, i64)> {
    let (start, end) = (func.const_int(func[for_loop].args[0])?, func.const_int(func[for_loop].args[1])?);
    Some((start, (end.checked_sub(start)?.max(0) as u64).div_ceil(step(func, for_loop) as u64) as i64))
}

/// The machine instructions of a body, roughly; `None` if it holds what is not worth copying.
pub fn copyable_size(func: &Function, body: RegionId) -> Option<usize> {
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
