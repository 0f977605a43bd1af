//! Gives a loop a copy without the side effects that invariant flags switch off.
//!
//! ```text
//! before: for i { if verbose { printf() }  work(i) }
//! after:  if !verbose { for i { work.quiet(i) } } else { the loop as it was }
//! ```

use asterix_analysis::enable::{Formula, Quiet, Silence, quiet};
use asterix_analysis::memory::{BarrierKind, Memory, MemoryView};
use asterix_ir::{
    BinOp, Builder, Cmp, Copier, Exit, Function, InstId, Linkage, Module, Op, RegionId, Symbol, SymbolId,
    SymbolKind, Type, Value,
};
use asterix_oracle::Prices;
use rayon::prelude::*;

use super::attempt::attempt;
use super::{is_open, may_change, may_round_freely, words};
use crate::materialize::Materializer;
use crate::plan::{Findings, Remark, Says};
use crate::scalar::{clean, tidy};
use crate::{Parallel, Verdict, counted, memory, tune};

/// The instructions that all copies together may add.
const MAX_GROWTH: usize = 6000;

pub(super) fn version_loops(module: &mut Module, memory: &Memory, parallel: Parallel) -> Findings {
    let (whole, prices) = (&*module, &Prices::of(module));
    let found: Vec<(SymbolId, InstId, Quiet)> = (module.functions.par_iter())
        .filter(|(_, func)| may_change(func))
        .flat_map_iter(|(&id, func)| {
            let mut finder = Finder { module: whole, memory, prices, parallel, id, func, found: Vec::new() };
            finder.region(func.body, usize::MAX);
            finder.found
        })
        .collect();
    let (mut findings, mut changed, mut growth) = (Findings::default(), Vec::new(), 0);
    // Callees are copied first, while the instructions that the plans name are in place.
    let mut plans = Vec::new();
    for (id, looping, quiet) in found {
        if growth + quiet.size <= MAX_GROWTH {
            growth += quiet.size;
            findings.remarks.extend(remarks(module, id, looping, &quiet));
            let edits = edits(module, id, &quiet.silence, &mut Vec::new(), &mut changed);
            plans.push((id, looping, quiet.condition, edits));
        }
    }
    for (id, looping, condition, edits) in plans {
        module.functions.get_mut(&id).into_iter().for_each(|func| version(func, looping, &condition, &edits));
        changed.push(id);
    }
    findings.changed = !changed.is_empty();
    if findings.changed {
        let functions = |module: &mut Module, run: &(dyn Fn(SymbolId, &mut Function) + Sync)| {
            let chosen = module.functions.par_iter_mut().filter(|(id, _)| changed.contains(id));
            chosen.for_each(|(&id, func)| run(id, func));
        };
        functions(module, &|_, func| tidy(func));
        let memory = Memory::analyse(module);
        functions(module, &|id, func| canonicalize(func, &memory.view(id)));
    }
    findings
}

/// Does again what the calls that are gone stood in the way of.
fn canonicalize(func: &mut Function, facts: &MemoryView) {
    let count: [fn(&mut Function, &MemoryView); 4] =
        [memory::forward, memory::hoist, counted::count_loops, |func, _| counted::close_inductions(func)];
    let rest: [fn(&mut Function, &MemoryView); 2] =
        [memory::promote_stores, |func, _| tune::convert_ifs(func)];
    for pass in count.iter().chain(&rest).chain(&count) {
        pass(func, facts);
        clean(func);
    }
}

struct Finder<'a> {
    module: &'a Module,
    memory: &'a Memory,
    prices: &'a Prices,
    parallel: Parallel,
    id: SymbolId,
    func: &'a Function,
    found: Vec<(SymbolId, InstId, Quiet)>,
}

impl Finder<'_> {
    /// Outer loops come first. One within them needs a copy of its own only if that asks for fewer flags.
    fn region(&mut self, region: RegionId, most: usize) {
        let func = self.func;
        for &inst in &func[region].insts {
            let mut most = most;
            if let Some(quiet) = self.candidate(inst).filter(|quiet| quiet.silence.decided() < most) {
                most = quiet.silence.decided();
                self.found.push((self.id, inst, quiet));
            }
            func[inst].regions.iter().for_each(|&inner| self.region(inner, most));
        }
    }

    fn candidate(&self, looping: InstId) -> Option<Quiet> {
        let (func, view) = (self.func, self.memory.view(self.id));
        (is_open(func, looping) && may_be_counted(func, looping)).then_some(())?;
        let insts = func.insts_in(func[looping].regions[0]);
        let is_loud = |&inst: &InstId| {
            !func[inst].op.is_pure()
                && view
                    .effects(func, inst)
                    .barrier
                    .is_some_and(|barrier| barrier.kind >= BarrierKind::LibraryState)
        };
        let is_small = || {
            self.parallel == Parallel::Auto
                && matches!(func[looping].op, Op::For { .. })
                && self.prices.work(func, looping, 1.0).too_little().is_some()
        };
        (insts.iter().any(is_loud) && !is_small()).then_some(())?;
        let quiet = quiet(self.module, self.memory, self.id, looping)?;
        let is_exact = !may_round_freely(func, insts.into_iter().chain([looping]));
        (is_exact && self.may_copy_callees(func, &quiet.silence)).then_some(quiet)
    }

    fn may_copy_callees(&self, func: &Function, silence: &Silence) -> bool {
        silence.calls.iter().all(|(call, inner)| {
            func.callee(*call).and_then(|callee| self.module.functions.get(&callee)).is_some_and(|callee| {
                may_change(callee)
                    && !may_round_freely(callee, callee.insts_in(callee.body))
                    && self.may_copy_callees(callee, inner)
            })
        })
    }
}

/// Walks of lists and state machines gain nothing from quiet, and large programs have many.
fn may_be_counted(func: &Function, looping: InstId) -> bool {
    let body = &func[func[looping].regions[0]];
    let is_counter = |(&param, &next): (&Value, &Value)| {
        let steps = |op: &Op| {
            matches!(op, Op::Binary(BinOp::Add | BinOp::Sub, _) | Op::Offset { .. } | Op::Index { .. })
        };
        func.producer(next).is_some_and(|inst| steps(&inst.op) && inst.args.contains(&param))
    };
    match func[looping].op {
        Op::For { .. } => true,
        Op::Loop(_) => body.params.iter().zip(&body.exit.args).any(is_counter),
        _ => false,
    }
}

/// One for the loop, and for each loop within it that the copy frees too.
fn remarks(module: &Module, id: SymbolId, looping: InstId, quiet: &Quiet) -> Vec<Remark> {
    let (func, silence) = (&module.functions[&id], &quiet.silence);
    let words = words::quiet(module, func, looping, silence);
    let branches = silence.branches.iter().map(|branch| branch.0);
    let edited: Vec<InstId> = branches.chain(silence.calls.iter().map(|call| call.0)).collect();
    let loops = func.insts_in(func[looping].regions[0]).into_iter().chain([looping]).filter_map(|inst| {
        let source = func[inst].op.loop_tag()?.source?;
        func.insts_in(func[inst].regions[0]).iter().any(|inner| edited.contains(inner)).then_some(source)
    });
    loops
        .map(|source| Remark { source, says: Says::Freed("flags", Verdict::Guarded), words: words.clone() })
        .collect()
}

enum Edit {
    Decide(bool),
    Call(SymbolId),
    /// The callee's copy would do nothing.
    Drop,
}

/// Copies the callees, and lists what changes in the function `id`. `path` has the copies that lead there.
fn edits(
    module: &mut Module,
    id: SymbolId,
    silence: &Silence,
    path: &mut Vec<SymbolId>,
    made: &mut Vec<SymbolId>,
) -> Vec<(InstId, Edit)> {
    let mut list: Vec<_> =
        silence.branches.iter().map(|&(inst, truth)| (inst, Edit::Decide(truth))).collect();
    list.extend(silence.recursions.iter().map(|&(call, level)| (call, Edit::Call(path[level]))));
    for (call, inner) in &silence.calls {
        let Some(callee) = module.functions[&id].callee(*call) else { continue };
        let name = format!("{}.quiet{}", module.symbols[callee].name, module.symbols.len());
        let symbol = module.symbols.push(Symbol::new(&name, SymbolKind::Function, Linkage::Internal));
        path.push(symbol);
        let own = edits(module, callee, inner, path, made);
        path.pop();
        let mut copy = module.functions[&callee].clone();
        let body = copy.body;
        edit(&mut copy, body, &own, Some);
        tidy(&mut copy);
        if copy[body].insts.is_empty() && module.functions[&id][*call].results.is_empty() {
            // The symbol stays, as a declaration that asks nothing of the linker.
            module.symbols[symbol].linkage = Linkage::Weak;
            list.push((*call, Edit::Drop));
        } else {
            module.functions.insert(symbol, copy);
            made.push(symbol);
            list.push((*call, Edit::Call(symbol)));
        }
    }
    list
}

fn edit(
    func: &mut Function,
    region: RegionId,
    edits: &[(InstId, Edit)],
    copy_of: impl Fn(InstId) -> Option<InstId>,
) {
    let mut dropped = Vec::new();
    for (inst, edit) in edits.iter().filter_map(|(inst, edit)| Some((copy_of(*inst)?, edit))) {
        match *edit {
            Edit::Decide(truth) => func[inst].args[0] = func.int(Type::BOOL, truth.into()),
            Edit::Call(symbol) => func[inst].args[0] = func.symbol(symbol),
            Edit::Drop => dropped.push(inst),
        }
    }
    for region in func.regions_in(region) {
        func[region].insts.retain(|inst| !dropped.contains(inst));
    }
}

fn version(func: &mut Function, looping: InstId, condition: &Formula, edits: &[(InstId, Edit)]) {
    attempt(func, looping, |b, original| {
        if matches!(b.func[looping].op, Op::For { .. }) && !condition.flags().is_empty() {
            let runs = b.compare(Cmp::SLt, b.func[looping].args[0], b.func[looping].args[1]);
            original.unless(b, runs);
        }
        let is_quiet = evaluate(b, &mut Materializer::before(b.func, looping), condition);
        original.unless(b, is_quiet);
        let mut copier = Copier::within();
        let copy = copier.inst(b.func, looping);
        edit(b.func, b.func[copy].regions[0], edits, |inst| copier.copy_of(inst));
        b.insts.push(copy);
        b.func[copy].results.clone()
    });
}

fn evaluate(b: &mut Builder, before: &mut Materializer, formula: &Formula) -> Value {
    match formula {
        &Formula::Const(ty, bits) => b.func.constant(ty, bits),
        &Formula::Symbol(symbol) => b.func.symbol(symbol),
        &Formula::Value(value) => {
            before.forget();
            before.value(b, value)
        }
        Formula::Load(flag) => {
            let address = evaluate(b, before, &flag.address);
            b.load(flag.ty, address)
        }
        Formula::Pure(op, args, ty) => {
            let args: Vec<Value> = args.iter().map(|arg| evaluate(b, before, arg)).collect();
            b.value(op.clone(), &args, *ty)
        }
        Formula::Choice(parts) => {
            let condition = evaluate(b, before, &parts[0]);
            let arms =
                [1, 2].map(|side| b.region(&[], |b, _| Exit::yields(&[evaluate(b, before, &parts[side])])));
            let types = b.func.types(&b.func[arms[0]].exit.args);
            b.nest(Op::If, &[condition], &arms, &types)[0]
        }
    }
}
