//! Replaces calls by copies of their callees, from the leaves of the call graph up.
//!
//! ```text
//! before: r = call f(a)        f(p): ...; return x
//! after:  r = block { ... with a for p; break x }
//! ```
//!
//! The block ends the life of the callee's locals, as the return did.

use asterix_ir::{Builder, Copier, Function, InstId, Module, Op, Param, Target, Value, Values};
use rayon::prelude::*;

use super::graph::CallGraph;
use super::policy::{Budget, Policy};
use crate::scalar::flow::expand_insts;
use crate::scalar::tidy;

pub fn inline_calls(module: &mut Module, budget: &mut Budget) -> bool {
    let graph = CallGraph::new(module);
    let order = graph.layers();
    let mut policy = Policy::new(&graph, &order.recursive, budget);
    let mut changed = false;
    for layer in &order.layers {
        // Choices are made one by one, so that the budget is spent in the same way on every run.
        let mut jobs = Vec::new();
        for &symbol in layer {
            let calls = policy.choose(module, symbol);
            if !calls.is_empty() {
                jobs.extend(module.functions.remove(&symbol).map(|func| (symbol, func, calls)));
            }
        }
        jobs.par_iter_mut().for_each(|(_, func, calls)| {
            expand_insts(func, |b, call| {
                let callee = b.func.callee(call).filter(|_| calls.contains(&call))?;
                Some(inline(b, call, &module.functions[&callee]))
            });
            tidy(func);
        });
        changed |= !jobs.is_empty();
        module.functions.extend(jobs.into_iter().map(|(symbol, func, _)| (symbol, func)));
    }
    changed
}

fn inline(b: &mut Builder, call: InstId, callee: &Function) -> Values {
    let operands = b.func[call].args.clone();
    let body = b.region(&[], |b, _| {
        let params = callee.signature.params.iter().zip(&operands[1..]);
        let args: Values = params.map(|(param, &arg)| pass(b, param, arg)).collect();
        let mut copier = Copier::out_of(callee);
        copier.bind(&callee[callee.body].params, &args);
        let (insts, exit) = copier.contents(b.func, callee.body);
        b.insts.extend(insts);
        exit
    });
    let block = b.emit(Op::Block, &[], &callee.signature.results);
    b.func[block].regions.push(body);
    for region in b.func.regions_in(body) {
        if b.func[region].exit.target == Target::Return {
            b.func[region].exit.target = Target::Break(block);
            // What a helper makes reads best under the caller's name for it.
            for (made, result) in
                b.func[region].exit.args.clone().into_iter().zip(b.func[call].results.clone())
            {
                if b.func.producer(made).is_some() && !operands.contains(&made) {
                    b.func.set_variable(made, b.func.variable(result));
                }
            }
        }
    }
    for inst in b.func.insts_in(body) {
        if let Some(tag) = b.func[inst].op.loop_tag_mut() {
            tag.inlined_at.push(b.span);
        }
    }
    b.func[block].results.clone()
}

/// What the callee sees of an argument: for a record, a copy of its own.
fn pass(b: &mut Builder, param: &Param, arg: Value) -> Value {
    let Param::Record(layout) = param else { return arg };
    let copy = b.local(layout.size, layout.align);
    b.copy_record(copy, arg, layout);
    copy
}
