//! Brings parallel code to the one form that OpenMP has for it: a plain prune, whose piece is a single `For` and
//! whose results are integer reductions.
//!
//! `loops` does that for prunes and tiles, `forks` for recursions, and `errno` keeps what threads would lose.
//! `forgone` lists what stays serial for want of the runtime.

mod errno;
mod forgone;
mod forks;
mod loops;
#[cfg(test)]
mod tests;

use asterix_analysis::memory::Memory;
use asterix_ir::{Builder, Def, Exit, Function, InstId, Module, Op, Substitution, SymbolKind, Type};

use crate::plan::Findings;
use crate::{parallel, scalar};
pub(crate) use forgone::Forgone;
pub use forgone::Omission;

pub(crate) fn lower(module: &mut Module, findings: &mut Findings, forgone: &mut Forgone) {
    forks::keep_trees_serial(module, findings, forgone);
    scalar::remove_unused(module);
    let memory = Memory::analyse(module);
    for id in module.functions.keys().copied().collect::<Vec<_>>() {
        let Some(mut func) = module.functions.remove(&id) else { continue };
        let sets_errno = |&inst: &InstId| memory.view(id).effects(&func, inst).sets_errno;
        let shared = func.insts_in(func.body).into_iter().filter(|&inst| func[inst].op.is_parallel());
        let shared: Vec<(InstId, bool)> =
            shared.map(|inst| (inst, func.insts_in(func[inst].regions[0]).iter().any(sets_errno))).collect();
        let mut replaced = parallel::countdowns(&func);
        let countdowns = replaced.clone();
        for &(inst, sets_errno) in shared.iter().rev() {
            let forked = forks::lower(module, &mut func, inst);
            let plain = loops::make_plain(&mut func, forked);
            let prune = share_thread_locals(module, &mut func, plain);
            replaced.extend([inst, forked, plain, prune]);
            if sets_errno {
                errno::keep_last(module, &mut func, prune);
            }
        }
        countdowns.into_iter().for_each(|load| parallel::count_down(&mut func, load));
        open_blocks(&mut func, &replaced);
        module.functions.insert(id, func);
    }
}

/// Every piece must see the copy of the thread that began the loop. Gives the prune's new id.
fn share_thread_locals(module: &Module, func: &mut Function, place: InstId) -> InstId {
    let mut symbols = Vec::new();
    func.walk_uses(func[place].regions[0], &mut |value| {
        if matches!(func.def(value), Def::Symbol(id) if module.symbols[id].kind == SymbolKind::ThreadLocal) {
            symbols.push(value);
        }
    });
    if symbols.is_empty() {
        return place;
    }
    symbols.sort();
    symbols.dedup();
    surround(func, place, |b, prune| {
        let mut addresses = Substitution::default();
        for symbol in symbols {
            addresses.insert(symbol, b.value(Op::Offset { bytes: 0 }, &[symbol], Type::PTR));
        }
        addresses.apply(b.func, b.func[prune].regions[0]);
        b.insts.push(prune);
    })
}

/// Has `fill` emit the instruction, under the new id that this gives too, with other code around it.
fn surround(func: &mut Function, place: InstId, fill: impl FnOnce(&mut Builder, InstId)) -> InstId {
    let moved = crate::materialize::vacate(func, place);
    let (span, region, results) = (func[moved].span, func[place].regions[0], func[moved].results.clone());
    let mut b = Builder::new(func, span);
    fill(&mut b, moved);
    let insts = b.finish();
    (func[region].insts, func[region].exit) = (insts, Exit::yields(&results));
    moved
}

/// Opens the blocks that stand in the place of these instructions. `clean` would undo the plain forms.
fn open_blocks(func: &mut Function, blocks: &[InstId]) {
    let mut results = Substitution::default();
    for region in func.regions_in(func.body).into_iter().rev() {
        let mut insts = Vec::new();
        for &inst in &func[region].insts {
            if blocks.contains(&inst) && func[inst].op == Op::Block {
                let inner = &func[func[inst].regions[0]];
                results.insert_all(&func[inst].results, &inner.exit.args);
                insts.extend(&inner.insts);
            } else {
                insts.push(inst);
            }
        }
        func[region].insts = insts;
    }
    results.apply(func, func.body);
}
