//! Decides which recursions become tasks, and gives each a copy that forks.
//!
//! The function itself forks only when its site says so, and then calls the copy, which forks until the runtime hands
//! it a zero. All other recursive calls go to the function's [serial twin](crate::parallel::Twins).

use std::collections::BTreeMap;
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
use super::tally::tally;
use super::unloop::unloop;
use super::words::Reason;
use crate::parallel::add_site;
use crate::plan::{Findings, Remark, Says};
use crate::runtime;
use crate::scalar::tidy;
use crate::{Parallel, TaskReport, Verdict};

/// Bounds the time spent on a large program.
const MAX_ANALYSES: usize = 64;

pub(super) struct Proof {
    summary: Summary,
    groups: Vec<Group>,
}

/// A recursion that has been rewritten in the hope of a proof.
struct Trial {
    old: Function,
    /// The function that now recurs.
    subject: SymbolId,
    lost_loop: Option<LoopId>,
}

/// Reports on every recursion, and gives those that become tasks. Only these are changed, if at all.
pub(super) fn choose(
    module: &mut Module,
    memory: &Memory,
    calls: &Calls,
    findings: &mut Findings,
) -> BTreeMap<SymbolId, Proof> {
    let mut trials: BTreeMap<SymbolId, Trial> = BTreeMap::new();
    for &id in &calls.recursive {
        if rule_out(module, calls, id).is_ok() {
            trials.extend(prepare(module, memory, id).map(|trial| (id, trial)));
        }
    }
    let fresh = (!trials.is_empty()).then(|| Memory::analyse(module));
    let (memory, mut proofs, mut analyses) = (fresh.as_ref().unwrap_or(memory), BTreeMap::new(), 0);
    for &id in &calls.recursive {
        let subject = trials.get(&id).map_or(id, |trial| trial.subject);
        let proof =
            if trials.contains_key(&id) { Ok(()) } else { rule_out(module, calls, id) }.and_then(|()| {
                analyses += 1;
                if analyses > MAX_ANALYSES { Err(Reason::TooMany) } else { prove(module, memory, subject) }
            });
        let proof = proof.and_then(|proof| {
            if is_covered(module, memory, calls, id) { Err(Reason::Inside) } else { Ok(proof) }
        });
        let (func, function) = (&module.functions[&subject], module.symbols[id].source_name().to_owned());
        let counts = if subject == id { "" } else { ", each with a count of its own" };
        let (verdict, reason) = match &proof {
            Ok(proof) if proof.summary.ranges.is_empty() => {
                (Verdict::Parallel, format!("its recursive calls are independent, and run as tasks{counts}"))
            }
            Ok(proof) => {
                let found = if proof.summary.tree.is_some() {
                    "that the links make a tree"
                } else {
                    "their ranges apart"
                };
                (
                    Verdict::Guarded,
                    format!("its recursive calls run as tasks{counts}, if a run-time check finds {found}"),
                )
            }
            Err(reason) => (Verdict::Serial, reason.words(module, subject)),
        };
        findings.tasks.push(TaskReport { span: func.span, function, verdict, reason });
        let Ok(proof) = proof else { continue };
        let forked = proof.groups.iter().flat_map(|group| with_contents(func, &group.insts));
        let loops = forked
            .filter(|&inst| most_calls(func, subject, &[inst]) > 1)
            .filter_map(|inst| func[inst].op.loop_tag()?.source);
        for source in loops.chain(trials.remove(&id).and_then(|trial| trial.lost_loop)) {
            let words = "its recursive calls run as tasks".to_owned();
            findings.remarks.push(Remark { source, says: Says::Shared("tasks", verdict), words });
        }
        proofs.insert(subject, proof);
    }
    for (id, trial) in trials {
        module.functions.remove(&trial.subject);
        module.functions.insert(id, trial.old);
        if trial.subject != id {
            // Ids must last, so the symbol stays, as a declaration that asks nothing of the linker.
            module.symbols[trial.subject].linkage = Linkage::Weak;
        }
    }
    proofs
}

fn prepare(module: &mut Module, memory: &Memory, id: SymbolId) -> Option<Trial> {
    let (func, view) = (&module.functions[&id], memory.view(id));
    let (subject, lost_loop, new) = match tally(func, [id, module.symbols.next_key()], &view) {
        Some([outer, inner]) => {
            let name = format!("{}.tally", module.symbols[id].name);
            let subject = module.symbols.push(Symbol::new(&name, SymbolKind::Function, Linkage::Internal));
            module.functions.insert(subject, inner);
            (subject, None, outer)
        }
        None => unloop(func, id, &view).map(|(new, lost_loop)| (id, lost_loop, new))?,
    };
    Some(Trial { old: module.functions.insert(id, new)?, subject, lost_loop })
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

fn prove(module: &Module, memory: &Memory, id: SymbolId) -> Result<Proof, Reason> {
    let summary = summarize(module, memory, id).map_err(Reason::Refused)?;
    let Finder { groups, hindrance, .. } = Finder::run(&module.functions[&id], id, memory.view(id), &summary);
    if groups.iter().all(|group| group.most_calls < 2) {
        return Err(hindrance.map_or(Reason::Chain, Reason::Hindered));
    }
    Ok(Proof { summary, groups })
}

/// Whether every call from outside is in a loop that threads share.
fn is_covered(module: &Module, memory: &Memory, calls: &Calls, id: SymbolId) -> bool {
    let mut callers = calls.callers(id).filter(|&caller| caller != id).peekable();
    callers.peek().is_some()
        && calls.is_closed(module, id)
        && callers.all(|caller| {
            let func = &module.functions[&caller];
            is_only_in_shared_loops(func, memory, (caller, id), func.body)
        })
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
    let inspector = proof.summary.tree.as_ref().map(|_| runtime::entry(module, "__asterix_is_tree"));
    let recursion =
        Recursion { original: id, tasks, inspector, summary: &proof.summary, is_steady: &is_steady };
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
