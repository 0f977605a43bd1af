//! Turns a loop that stands for a function's last recursive call back into that call, so that it can be a task.
//!
//! ```text
//! before: f(p): loop (q = p) { ...; call f(a); yield b }
//! after:  f(p): ... with p for q; call f(a); return call f(b)
//! ```
//!
//! The serial copies get their loop again at the end, so the stack grows only at the levels that fork.

use asterix_analysis::memory::MemoryView;
use asterix_ir::{Builder, Exit, Function, InstId, LoopId, Op, Order, Substitution, SymbolId, Target, Value};

use super::group::with_contents;
use crate::scalar::{clean, owns_memory};

/// The new function, and the loop that it has lost.
pub(super) fn unloop(
    old: &Function,
    id: SymbolId,
    memory: &MemoryView,
) -> Option<(Function, Option<LoopId>)> {
    let body = &old[old.body];
    let (&looping, ahead) = body.insts.split_last()?;
    let (Op::Loop(tag), inst) = (&old[looping].op, &old[looping]) else { return None };
    let returns =
        body.exit.target == Target::Unreachable || body.exit == Exit::new(Target::Return, &inst.results);
    let contents = with_contents(old, &[looping]);
    if !returns
        || tag.hints.serial
        || owns_memory(old)
        || !contents.iter().any(|&inner| old.callee(inner) == Some(id))
    {
        return None;
    }
    // Each carried value starts as a parameter of its own, for which nothing else has a use.
    let mut uses: Vec<Value> = Vec::new();
    old.walk_uses(old.body, &mut |value| uses.extend(inst.args.contains(&value).then_some(value)));
    let is_steady = |early: InstId| match old[early].op {
        Op::Load(Order::Plain) => {
            let read = memory.effects(old, early).reads;
            contents.iter().all(|&inner| !memory.effects(old, inner).may_write(&read))
        }
        _ => old.is_pure(early),
    };
    let is_own_param =
        |arg: &Value| body.params.contains(arg) && uses.iter().filter(|&used| used == arg).count() == 1;
    let region = inst.regions[0];
    if !inst.args.iter().all(is_own_param)
        || !ahead.iter().all(|&early| is_steady(early))
        || old[region].exit.target != Target::Yield
    {
        return None;
    }

    let mut func = old.clone();
    let next = |param: &Value| {
        inst.args.iter().position(|arg| arg == param).map_or(*param, |at| old[region].exit.args[at])
    };
    let args: Vec<_> = body.params.iter().map(next).collect();
    let mut b = Builder::new(&mut func, inst.span);
    let results = b.call(id, &args, &old.signature.results);
    let call = b.finish();
    func[old.body].insts = [ahead, &old[region].insts, &call].concat();
    func[old.body].exit = Exit::new(Target::Return, &results);
    for inner in func.regions_in(old.body) {
        if func[inner].exit.target == Target::Break(looping) {
            func[inner].exit.target = Target::Return;
        }
    }
    let mut replaced = Substitution::default();
    replaced.insert_all(&old[region].params, &inst.args);
    replaced.apply(&mut func, old.body);
    clean(&mut func);
    Some((func, tag.source))
}
