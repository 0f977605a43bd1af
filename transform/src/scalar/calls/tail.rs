//! Turns a function's calls of itself, made just before it returns, into a loop.
//!
//! ```text
//! before: f(p): ...; r = call f(a); return r
//! after:  f(p): loop (q = p) { next = block { ... with q for p; break a }; yield next }
//! ```
//!
//! Legal only in a function with no memory of its own, since an argument might point into it.

use asterix_ir::{Exit, Function, LoopTag, Module, Op, Param, RegionId, SymbolId, Target};

use super::graph::fits;
use crate::scalar::rewrite_functions;

/// Spares functions that also call themselves elsewhere, whose calls may yet become tasks.
pub fn loop_tail_calls(module: &mut Module) -> bool {
    make_loops(module, false)
}

/// Takes those that [`loop_tail_calls`] has spared.
pub fn loop_last_calls(module: &mut Module) {
    make_loops(module, true);
}

fn make_loops(module: &mut Module, with_other_calls: bool) -> bool {
    let replaceable: Vec<SymbolId> =
        module.functions.keys().copied().filter(|&symbol| module.final_body(symbol).is_none()).collect();
    rewrite_functions(module, |symbol, func| {
        let mut tails = Vec::new();
        find_tails(func, symbol, func.body, false, &mut tails);
        let calls = || func.insts_in(func.body).into_iter().filter(|&inst| func.callee(inst) == Some(symbol));
        let applies = !tails.is_empty()
            && (calls().count() > tails.len()) == with_other_calls
            && replaceable.binary_search(&symbol).is_err()
            && !owns_memory(func);
        if applies {
            make_loop(func, &tails);
        }
        applies
    })
}

pub fn owns_memory(func: &Function) -> bool {
    let allocates =
        |op: &Op| matches!(op, Op::Local { .. } | Op::DynamicLocal { .. } | Op::Alloca | Op::VaStart);
    func.signature.params.iter().any(|param| !matches!(param, Param::Value(_)))
        || func.insts_in(func.body).iter().any(|&inst| allocates(&func[inst].op))
}

/// Gathers the regions that end by returning the results of a call of `symbol`.
fn find_tails(
    func: &Function,
    symbol: SymbolId,
    region: RegionId,
    yield_returns: bool,
    tails: &mut Vec<RegionId>,
) {
    let (insts, exit) = (&func[region].insts, &func[region].exit);
    let returns = exit.target == Target::Return || (yield_returns && exit.target == Target::Yield);
    for &inst in insts {
        let is_tail = returns && insts.last() == Some(&inst) && func[inst].results == exit.args;
        if is_tail && func.callee(inst) == Some(symbol) && fits(func, inst, func) {
            tails.push(region);
        }
        let yield_returns = is_tail && matches!(func[inst].op, Op::If | Op::Switch(_) | Op::Block);
        for &inner in &func[inst].regions {
            find_tails(func, symbol, inner, yield_returns, tails);
        }
    }
}

fn make_loop(func: &mut Function, tails: &[RegionId]) {
    let old = func.body;
    let types = func.types(&func[old].params);
    let block = func.add_inst(Op::Block, &[], &types, func.span);
    for &tail in tails {
        if let Some(call) = func[tail].insts.pop() {
            func[tail].exit = Exit::new(Target::Break(block), &func[call].args[1..]);
        }
    }
    // The old body keeps its parameters and becomes the loop's; its code moves into the block.
    let code = func.add_region(&[]);
    let next = Exit::yields(&func[block].results);
    func[code].insts = std::mem::replace(&mut func[old].insts, vec![block]);
    func[code].exit = std::mem::replace(&mut func[old].exit, next);
    func[block].regions.push(code);

    let body = func.add_region(&types);
    let repeat = func.add_inst(Op::Loop(LoopTag::default()), &func[body].params.clone(), &[], func.span);
    func[repeat].regions.push(old);
    func[body].insts.push(repeat);
    func.body = body;
}
