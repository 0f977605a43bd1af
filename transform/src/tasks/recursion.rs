//! Decides which recursions become tasks, and gives each a copy that forks.
//!
//! The function itself forks only when its site says so, and then calls the copy, which forks until the runtime hands
//! it a zero. All other recursive calls go to the function's [serial twin](crate::parallel::Twins).

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use asterix_analysis::loops::independence;
use asterix_analysis::memory::Memory;
use asterix_analysis::ranges::{Summary, steady_params, summarize};
use asterix_ir::{
    Builder, Cmp, Exit, Function, InstId, Linkage, LoopId, Module, Op, Param, RegionId, Symbol, SymbolId,
    SymbolKind, Target, Type,
};

use super::calls::Calls;
use super::fork::{Parent, Recursion};
use super::group::{Finder, Group, most_calls, with_contents};
use super::unloop::unloop;
use super::words::Reason;
use crate::parallel::add_site;
use crate::plan::{Findings, Remark, Says};
use crate::scalar::tidy;
use crate::{Parallel, TaskReport, Verdict};

/// Bounds the time spent on a large program.
const MAX_ANALYSES: usize = 64;

pub(super) struct Proof {
    summary: Summary,
    groups: Vec<Group>,
}

/// Reports on every recursion, and gives those that become tasks. Only these are changed, if at all.
pub(super) fn choose(
    module: &mut Module,
    memory: &Memory,
    calls: &Calls,
    findings: &mut Findings,
) -> BTreeMap<SymbolId, Proof> {
    let mut before: BTreeMap<SymbolId, (Function, Option<LoopId>)> = BTreeMap::new();
    for &id in calls.recursive.iter().filter(|&&id| rule_out(module, calls, id).is_ok()).collect::<Vec<_>>() {
        if let Some((new, source)) = unloop(&module.functions[&id], id, &memory.view(id)) {
            before.extend(module.functions.insert(id, new).map(|old| (id, (old, source))));
        }
    }
    let fresh = (!before.is_empty()).then(|| Memory::analyse(module));
    let (memory, mut proofs, mut analyses) = (fresh.as_ref().unwrap_or(memory), BTreeMap::new(), 0);
    for &id in &calls.recursive {
        let proof = rule_out(module, calls, id).and_then(|()| {
            analyses += 1;
            if analyses > MAX_ANALYSES { Err(Reason::TooMany) } else { prove(module, memory, calls, id) }
        });
        let (func, function) = (&module.functions[&id], module.symbols[id].source_name().to_owned());
        let (verdict, reason) = match &proof {
            Ok(proof) if proof.summary.ranges.is_empty() => (
                Verdict::Parallel,
                "its recursive calls write nothing that they share, and run as tasks".to_owned(),
            ),
            Ok(_) => (
                Verdict::Guarded,
                "its recursive calls run as tasks, if a run-time check finds their ranges apart".to_owned(),
            ),
            Err(reason) => (Verdict::Serial, reason.words(module, id)),
        };
        findings.tasks.push(TaskReport { span: func.span, function, verdict, reason });
        let Ok(proof) = proof else { continue };
        let forked = proof.groups.iter().flat_map(|group| with_contents(func, &group.insts));
        let loops = forked
            .filter(|&inst| most_calls(func, id, &[inst]) > 1)
            .filter_map(|inst| func[inst].op.loop_tag()?.source);
        for source in loops.chain(before.remove(&id).and_then(|old| old.1)) {
            let words = "its recursive calls run as tasks".to_owned();
            findings.remarks.push(Remark { source, says: Says::Shared("tasks", verdict), words });
        }
        proofs.insert(id, proof);
    }
    module.functions.extend(before.into_iter().map(|(id, old)| (id, old.0)));
    proofs
}

/// What needs no analysis.
fn rule_out(module: &Module, calls: &Calls, id: SymbolId) -> Result<(), Reason> {
    let func = &module.functions[&id];
    let recursive_calls =
        || func.insts_in(func.body).into_iter().filter(|&inst| func.callee(inst) == Some(id));
    let is_scalar = |param: &Param| matches!(param, Param::Value(ty) if !ty.is_vector());
    let is_plain = func.signature.variadic.is_none()
        && func.signature.params.iter().all(is_scalar)
        && recursive_calls().all(|call| func[call].op == Op::Call(func.signature.clone()));
    let keeps_serial = |inst: InstId| {
        func[inst].op.loop_tag().is_some_and(|tag| tag.hints.serial) && most_calls(func, id, &[inst]) > 0
    };
    match () {
        _ if calls.is_reentered(id) => Err(Reason::Mutual),
        _ if most_calls(func, id, &func[func.body].insts) < 2 => Err(Reason::Chain),
        _ if module.final_body(id).is_none() || func.returns_twice => Err(Reason::Replaceable),
        _ if func.strict_float => Err(Reason::FloatEnvironment),
        _ if !is_plain => Err(Reason::Signature),
        _ if func.insts_in(func.body).into_iter().any(keeps_serial) => Err(Reason::KeptSerial),
        _ if calls.has_small_stacks => Err(Reason::SmallStacks),
        _ => Ok(()),
    }
}

fn prove(module: &Module, memory: &Memory, calls: &Calls, id: SymbolId) -> Result<Proof, Reason> {
    let summary = summarize(module, memory, id).map_err(Reason::Refused)?;
    let Finder { groups, hindrance, .. } =
        Finder::run(&module.functions[&id], id, memory.view(id), &summary.effects);
    if groups.iter().all(|group| group.most_calls < 2) {
        return Err(hindrance.map_or(Reason::Chain, Reason::Hindered));
    }
    let callers: BTreeSet<SymbolId> = calls.callers(id).filter(|&caller| caller != id).collect();
    let is_covered = |&caller: &SymbolId| {
        let func = &module.functions[&caller];
        is_only_in_shared_loops(func, memory, (caller, id), func.body)
    };
    if !callers.is_empty() && calls.is_closed(module, id) && callers.iter().all(is_covered) {
        return Err(Reason::Inside);
    }
    Ok(Proof { summary, groups })
}

fn is_only_in_shared_loops(
    func: &Function,
    memory: &Memory,
    (caller, id): (SymbolId, SymbolId),
    region: RegionId,
) -> bool {
    func[region].insts.iter().filter(|&&inst| most_calls(func, id, &[inst]) > 0).all(|&inst| {
        let is_shared = || {
            matches!(&func[inst].op, Op::For { step: 1, tag } if !tag.hints.serial)
                && independence(func, &memory.view(caller), inst).is_ok()
        };
        let inside = |&inner: &RegionId| is_only_in_shared_loops(func, memory, (caller, id), inner);
        func.callee(inst) != Some(id) && (is_shared() || func[inst].regions.iter().all(inside))
    })
}

pub(super) fn apply(module: &mut Module, id: SymbolId, proof: &Proof, parallel: Parallel) {
    let Some(mut root) = module.functions.remove(&id) else { return };
    let name = module.symbols[id].name.clone();
    let tasks =
        module.symbols.push(Symbol::new(&format!("{name}.tasks"), SymbolKind::Function, Linkage::Internal));
    let is_steady = steady_params(&root, id);
    let recursion = Recursion { original: id, tasks, summary: &proof.summary, is_steady: &is_steady };
    let mut copy = root.clone();
    let handle = copy.add_param(copy.body, Type::I64);
    Arc::make_mut(&mut copy.signature).params.push(Param::Value(Type::I64));
    for (number, group) in proof.groups.iter().enumerate() {
        let site = add_site(module, &format!("{name}.fork{number}"), parallel == Parallel::Always);
        recursion.fork(&mut root, group, Parent::Site(site));
        recursion.fork(&mut copy, group, Parent::Handle(handle));
    }
    add_cut_off(&mut copy, id);
    for (symbol, mut func) in [(id, root), (tasks, copy)] {
        tidy(&mut func);
        module.functions.insert(symbol, func);
    }
}

/// `if handle == 0 { return call original(arguments) }`
fn add_cut_off(func: &mut Function, original: SymbolId) {
    let (body, span, results) = (func.body, func.span, func.signature.results.clone());
    let params = func[body].params.clone();
    let Some((&handle, args)) = params.split_last() else { return };
    let mut b = Builder::new(func, span);
    let zero = b.i64(0);
    let is_leaf = b.compare(Cmp::Eq, handle, zero);
    let leaf = b.region(&[], |b, _| Exit::new(Target::Return, &b.call(original, args, &results)));
    let inner = b.region(&[], |_, _| Exit::yields(&[]));
    b.nest(Op::If, &[is_leaf], &[leaf, inner], &[]);
    let insts = b.finish();
    func[body].insts.splice(..0, insts);
}
