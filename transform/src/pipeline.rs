//! The order of the passes.

use std::sync::LazyLock;

use asterix_analysis::memory::{Memory, MemoryView};
use asterix_ir::{Function, Module, Span};
use asterix_oracle::vector::Width;
use rayon::prelude::*;

use crate::plan::{Findings, Plan, plan};
use crate::scalar::{self, clean};
use crate::{
    counted, counters, distribute, enable, huge_pages, memory, parallel, portable, restrict, restructure,
    speculate, stages, tasks, tune, vector,
};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub parallel: Parallel,
    pub tuned: Vec<TunedTiles>,
    /// The code has to link without the runtime, which restructured nests call even on one thread.
    pub lacks_runtime: bool,
}

/// Tile sizes that were measured, for the [`Tiling`](crate::Tiling) at one place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TunedTiles {
    /// The last component of the file's path.
    pub file: String,
    pub line: u32,
    pub ordinal: usize,
    pub sizes: Vec<u32>,
}

impl Options {
    pub(crate) fn tuned_sizes(&self, module: &Module, span: Span, ordinal: usize) -> Option<&[u32]> {
        let file = module.files.get(span.file)?.rsplit('/').next()?;
        let is_here =
            |tuned: &&TunedTiles| (&*tuned.file, tuned.line, tuned.ordinal) == (file, span.line, ordinal);
        self.tuned.iter().find(is_here).map(|tuned| &tuned.sizes[..])
    }
}

/// When a loop that may run on several threads does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Parallel {
    Never,
    #[default]
    Auto,
    Always,
}

/// What will translate the optimized module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    #[default]
    Cranelift,
    /// The host's C compiler, with our runtime and with vectors of 256 bits if `is_wide`.
    Cc { is_wide: bool },
    /// Any C compiler, with OpenMP in place of our runtime.
    OpenMp,
}

impl Backend {
    pub(crate) fn width(self) -> Width {
        if self == (Backend::Cc { is_wide: true }) { Width::Bits256 } else { Width::Bits128 }
    }
}

enum Pass {
    Module(fn(&mut Module)),
    /// Followed by [`clean`], as the next is.
    Function(fn(&mut Function)),
    /// With the facts about memory as they were last found.
    Memory(fn(&mut Function, &MemoryView)),
    /// As `Memory`, with fresh facts: inlining, promotion and copying make pointers that the old ones lack.
    FreshMemory(fn(&mut Function, &MemoryView)),
    Restructure,
    /// Frees loops or calls for threads. A serial build skips it.
    Form(fn(&mut Module, &Memory, Parallel) -> Findings),
    /// A `Form` that OpenMP cannot express, with its name for the user.
    RuntimeForm(fn(&mut Module, &Memory, Parallel) -> Findings, &'static str),
    Plan,
    Distribute,
    /// What runs in an ordinary build, and what in a distributed one.
    Ranks(Option<&'static Pass>, &'static Pass),
    HugePages,
    Vectorize,
    /// Left out of C that is meant for readers.
    Tuning(&'static Pass),
    /// Tells a C compiler what is known of pointers.
    Restrict,
    /// Turns prunes into calls of the runtime, or into the loops of OpenMP.
    Outline,
}

const PIPELINE: &[(&str, Pass)] = &[
    ("library", Pass::Module(lower_library)),
    ("ssa", Pass::Module(scalar::promote_all)),
    ("contract", Pass::Module(scalar::contract)),
    ("direct-calls", Pass::Module(tasks::make_calls_direct)),
    ("inline", Pass::Module(scalar::inline)),
    ("counters", Pass::Form(counters::hand_back)),
    // A bound that lives in memory must leave its loop before the loop can be counted.
    ("forward", Pass::FreshMemory(memory::forward)),
    ("hoist", Pass::Memory(memory::hoist_integers)),
    ("count", Pass::Memory(counted::count)),
    // Unrolling makes the subscripts of small arrays constant, so that they can become values.
    ("unroll-fully", Pass::Function(unroll_fully)),
    // Before accumulators leave memory, and before loads of data leave the loops that use them.
    ("restructure", Pass::Restructure),
    ("promote-stores", Pass::FreshMemory(promote_stores)),
    // Counters that lived in memory are values now.
    ("recount", Pass::Memory(recount)),
    ("if-convert", Pass::Function(tune::convert_ifs)),
    ("canonical", Pass::FreshMemory(move_loads)),
    ("enable", Pass::Form(enable::enable_loops)),
    (
        "speculate",
        Pass::Ranks(
            Some(&Pass::RuntimeForm(speculate::speculate, "speculation")),
            &Pass::Form(speculate::speculate_beside_ranks),
        ),
    ),
    ("stages", Pass::RuntimeForm(stages::stage_loops, "a pipeline")),
    ("tasks", Pass::Form(tasks::make_tasks)),
    ("prune", Pass::Plan),
    // While subscripts can still be read.
    ("distribute", Pass::Ranks(None, &Pass::Distribute)),
    // After the plan, whose reasons should name the two accesses of a recurrence.
    ("carry-stores", Pass::FreshMemory(memory::carry_stores)),
    ("huge-pages", Pass::Tuning(&Pass::HugePages)),
    ("vectorize", Pass::Vectorize),
    ("searches", Pass::Function(tune::branch_in_searches)),
    ("bits", Pass::Tuning(&Pass::Function(tune::skip_idle_bits))),
    ("unroll-bounded", Pass::Tuning(&Pass::Function(tune::unroll_bounded))),
    ("rehoist", Pass::FreshMemory(move_loads)),
    ("unroll", Pass::Tuning(&Pass::Function(tune::unroll))),
    // Last, since it hides the subscripts that every other pass reads.
    ("strength", Pass::Tuning(&Pass::Memory(reduce_strength))),
    ("rank-symbols", Pass::Ranks(None, &Pass::Module(distribute::capture_symbols))),
    ("restrict", Pass::Restrict),
    ("outline", Pass::Outline),
];

/// The names of the passes, in order.
pub static PASSES: LazyLock<Vec<&str>> = LazyLock::new(|| PIPELINE.iter().map(|pass| pass.0).collect());

/// [`optimize_for`] Cranelift.
pub fn optimize(module: &mut Module, options: &Options, observe: &mut dyn FnMut(&str, &Module)) -> Plan {
    optimize_for(Backend::Cranelift, module, options, observe)
}

/// Takes a linked module to the form that a back end translates, showing it to `observe` after each pass.
pub fn optimize_for(
    backend: Backend,
    module: &mut Module,
    options: &Options,
    observe: &mut dyn FnMut(&str, &Module),
) -> Plan {
    run(backend, false, module, options, observe)
}

/// As [`optimize_for`], for a program whose loops may go to the other ranks of an MPI job. The back end is not OpenMP.
pub fn optimize_for_ranks(
    backend: Backend,
    module: &mut Module,
    options: &Options,
    observe: &mut dyn FnMut(&str, &Module),
) -> Plan {
    run(backend, true, module, options, observe)
}

fn run(
    backend: Backend,
    has_ranks: bool,
    module: &mut Module,
    options: &Options,
    observe: &mut dyn FnMut(&str, &Module),
) -> Plan {
    let (mut options, mut forgone) = (options.clone(), portable::Forgone::default());
    if backend == Backend::OpenMp && options.parallel != Parallel::Never && forgone.rules_out_threads(module)
    {
        options.parallel = Parallel::Never;
    }
    let (mut chosen, mut restructured) = (Plan::default(), restructure::Outcome::default());
    let mut facts = Memory::analyse(&Module::default());
    let (mut findings, mut are_fresh) = (Findings::default(), false);
    for (name, pass) in PIPELINE {
        let Some(pass) = pass.under(backend, has_ranks) else {
            observe(name, module);
            continue;
        };
        if !are_fresh && pass.needs_fresh_facts() {
            facts = Memory::analyse(module);
        }
        are_fresh = matches!(pass, Pass::Form(_) | Pass::RuntimeForm(..));
        match pass {
            Pass::Module(run) => run(module),
            Pass::Function(run) => each_function(module, |_, func| run(func)),
            Pass::Memory(run) | Pass::FreshMemory(run) => {
                each_function(module, |id, func| run(func, &facts.view(id)))
            }
            Pass::Restructure | Pass::HugePages if options.lacks_runtime => {}
            Pass::HugePages => huge_pages::ask_for_huge_pages(module, &facts),
            Pass::Restructure => {
                restructured = restructure::restructure(module, &facts, &options, backend, has_ranks)
            }
            Pass::Form(_) | Pass::RuntimeForm(..) if options.parallel == Parallel::Never => {}
            Pass::RuntimeForm(run, form) if backend == Backend::OpenMp => {
                forgone.add(form, run(&mut module.clone(), &facts, options.parallel))
            }
            Pass::Form(run) | Pass::RuntimeForm(run, _) => {
                let found = run(module, &facts, options.parallel);
                are_fresh = !found.changed;
                findings.extend(found);
            }
            Pass::Plan => {
                chosen = plan(module, &facts, options.parallel, backend);
                let steps = std::mem::take(&mut chosen.steps);
                let twins = parallel::Twins::make(module, &steps);
                each_function(module, |id, func| parallel::apply(func, &steps[&id].parallel));
                twins.install(module);
            }
            Pass::Distribute => chosen.distribution = Some(distribute::distribute(module, &facts)),
            Pass::Vectorize => {
                each_function(module, |id, func| vector::vectorize(func, &facts.view(id), backend))
            }
            Pass::Tuning(_) | Pass::Ranks(..) => {}
            Pass::Restrict => restrict::restrict(module, backend),
            Pass::Outline if backend == Backend::OpenMp => {
                portable::lower(module, &mut findings, &mut forgone)
            }
            Pass::Outline => parallel::outline(module),
        }
        observe(name, module);
    }
    (chosen.restructured, chosen.findings, chosen.forgone) = (restructured, findings, forgone);
    chosen
}

impl Pass {
    /// What runs in its place for this back end.
    fn under(&self, backend: Backend, has_ranks: bool) -> Option<&Pass> {
        match (self, backend) {
            (Pass::Tuning(_) | Pass::Vectorize, Backend::OpenMp) | (Pass::Restrict, Backend::Cranelift) => {
                None
            }
            (Pass::Tuning(pass), _) => Some(pass),
            (Pass::Ranks(_, pass), _) if has_ranks => Some(pass),
            (Pass::Ranks(pass, _), _) => *pass,
            _ => Some(self),
        }
    }

    fn needs_fresh_facts(&self) -> bool {
        use Pass::*;
        matches!(self, FreshMemory(_) | Restructure | Form(_) | RuntimeForm(..) | Plan | Distribute)
    }
}

pub(crate) fn each_function(module: &mut Module, run: impl Fn(asterix_ir::SymbolId, &mut Function) + Sync) {
    module.functions.par_iter_mut().filter(|(_, func)| !func.returns_twice).for_each(|(&id, func)| {
        run(id, func);
        clean(func);
    });
}

fn lower_library(module: &mut Module) {
    scalar::remove_unused(module);
    scalar::lower_library_calls(module);
}

fn recount(func: &mut Function, facts: &MemoryView) {
    memory::hoist(func, facts);
    counted::count(func, facts);
}

fn unroll_fully(func: &mut Function) {
    tune::unroll_fully(func);
    scalar::tidy(func);
}

fn promote_stores(func: &mut Function, facts: &MemoryView) {
    move_loads(func, facts);
    clean(func);
    memory::promote_stores(func, facts);
}

fn move_loads(func: &mut Function, facts: &MemoryView) {
    memory::forward(func, facts);
    clean(func);
    memory::hoist(func, facts);
}

fn reduce_strength(func: &mut Function, facts: &MemoryView) {
    tune::reduce_strength(func);
    clean(func);
    memory::hoist(func, facts);
}
