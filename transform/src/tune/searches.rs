//! Gives a search for an extreme its branch back.
//!
//! ```text
//! before: c = v[i] > v[at]; at = select(c, i, at)
//! after:  c = v[i] > v[at]; at = if c { yield i } else { yield at }
//! ```
//!
//! The planner needs the selection to recognize the search. But a new best is rare, so a branch is predicted
//! well, where a selection makes each comparison wait for the one before.

use asterix_analysis::loops::{CarriedKind, classify_each};
use asterix_ir::{Builder, Function, InstId, Op, Substitution, Value};

pub fn branch_in_searches(func: &mut Function) {
    let mut results = Substitution::default();
    for for_loop in func.insts_in(func.body) {
        if !matches!(func[for_loop].op, Op::For { .. }) {
            continue;
        }
        for carried in classify_each(func, for_loop).into_iter().flatten() {
            // In vector lanes, each lane has its own search and its own outcome.
            if let CarriedKind::Best(contest) = carried.kind
                && !func.ty(contest.condition).is_vector()
            {
                branch_on(func, for_loop, contest.condition, &mut results);
            }
        }
    }
    results.apply(func, func.body);
}

fn branch_on(func: &mut Function, for_loop: InstId, condition: Value, results: &mut Substitution) {
    for region in func.regions_in(func[for_loop].regions[0]) {
        let old = std::mem::take(&mut func[region].insts);
        let selects = |inst: InstId| func[inst].op == Op::Select && func[inst].args[0] == condition;
        let runs: Vec<_> =
            old.chunk_by(|&a, &b| selects(a) && selects(b)).map(|run| (run, selects(run[0]))).collect();
        let span = func[for_loop].span;
        let mut b = Builder::new(func, span);
        for (run, selecting) in runs {
            let made: Vec<Value> = run.iter().flat_map(|&inst| b.func[inst].results.clone()).collect();
            if !selecting || run.iter().any(|&inst| b.func[inst].args.iter().any(|arg| made.contains(arg))) {
                b.insts.extend(run);
                continue;
            }
            let side = |side: usize| {
                move |b: &mut Builder| run.iter().map(|&inst| b.func[inst].args[side]).collect()
            };
            results.insert_all(&made, &b.if_else(condition, side(1), side(2)));
        }
        func[region].insts = b.finish();
    }
}
