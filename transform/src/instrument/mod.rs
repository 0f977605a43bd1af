//! Makes a program that records its own run, and the description that goes with its profile.
//!
//! `blocks` adds the counters. Where memory is followed, `scopes` reports calls and loops to the recorder, `accesses`
//! loads and stores, and `origins` what passes through registers. `survey` adds what only an analysis can tell, and
//! `setup` lays out what the recorder starts from.

mod accesses;
mod blocks;
mod callees;
mod edits;
mod origins;
mod scopes;
mod setup;
mod survey;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use asterix_analysis::memory::Memory;
use asterix_ir::{Builder, InstId, Module, Purity, Span, SymbolId, Type, Value, Values};
use asterix_profile::program::{CallId, LoopId, Position, Program, SourceFile};
use rustc_hash::FxHashMap;

use self::callees::Callees;
use self::edits::Edits;
use crate::{memory, runtime, scalar};

/// What to record, and where.
pub struct Recorder<'a> {
    /// Absolute, as bytes.
    pub path: &'a [u8],
    pub follows_memory: bool,
    /// The kind of kernel that each of these functions is.
    pub kernels: BTreeMap<String, String>,
    /// The absolute path and the digest of a source file.
    pub identify: &'a dyn Fn(&str) -> Option<(String, u64)>,
}

/// The numbers that the description has given to the instructions of one function.
#[derive(Default)]
struct Numbering {
    loops: FxHashMap<InstId, LoopId>,
    calls: FxHashMap<InstId, CallId>,
    sites: FxHashMap<InstId, u16>,
}

/// Instruments a linked module, which is then to be optimized without threads or the runtime.
pub fn instrument(module: &mut Module, recorder: &Recorder) {
    let findings = survey::survey(module);
    scalar::separate_variables(module);
    read_invariants_once(module);
    let (mut program, memory) = (
        Program { kernels: recorder.kernels.clone(), counters: blocks::CLOCK + 1, ..Program::default() },
        Memory::analyse(module),
    );
    let callees = Callees::of(module, &mut program);
    let (counters, state) = (setup::reserve(module, "counters"), setup::reserve(module, "state"));
    let (mut sites, mut bodies) = (accesses::Sites::default(), Vec::new());
    for id in module.functions.keys().copied().collect::<Vec<_>>() {
        let Some(mut func) = module.functions.remove(&id) else { continue };
        module.symbols[id].purity = Purity::Unknown;
        let (mut edits, mut numbering) = (Edits::default(), Numbering::default());
        let probes = accesses::find(module, &func, &memory.view(id), &callees);
        numbering.sites = sites.number(&func, &probes, &mut program);
        let counting = blocks::Counting { callees: &callees, findings: &findings, counters };
        counting.describe(module, (id, &mut func), &mut program, &mut numbering, &mut edits);
        bodies.push((id, func, probes, numbering, edits));
    }
    let mut lists = origins::Lists::new(&program);
    for (id, mut func, probes, numbering, mut edits) in bodies {
        if recorder.follows_memory {
            let uses = lists.find(&func, &numbering);
            scopes::report(module, (id, &mut func), &callees, (&numbering, &uses), &mut edits);
            accesses::report(module, &mut func, &probes, &numbering, state, &mut edits);
        }
        edits.apply(&mut func);
        blocks::measure_loops(&mut func, &program, &numbering, &callees, counters);
        module.functions.insert(id, func);
    }
    program.files = describe_files(module, recorder);
    setup::finish(module, recorder, &program, &callees, [counters, state], &lists.words);
}

/// A loop's repeated reads of what it leaves alone would cost time and show nothing.
fn read_invariants_once(module: &mut Module) {
    let facts = Memory::analyse(module);
    crate::pipeline::each_function(module, |id, func| memory::hoist_faithfully(func, &facts.view(id)));
}

/// Only the files with code of the program count for whether its profile is stale.
fn describe_files(module: &Module, recorder: &Recorder) -> Vec<SourceFile> {
    let used: std::collections::BTreeSet<_> = module.functions.values().map(|func| func.span.file).collect();
    let describe = |(id, path): (_, &asterix_ir::Name)| SourceFile {
        path: path.to_string(),
        identity: used.contains(&id).then(|| (recorder.identify)(path)).flatten(),
    };
    module.files.iter().map(describe).collect()
}

fn position(span: Span) -> Position {
    Position(span.file.as_u32(), span.line, span.column)
}

/// Calls an entry of the recorder.
fn record(module: &mut Module, b: &mut Builder, event: &str, args: &[Value], results: &[Type]) -> Values {
    runtime::call(module, b, &format!("__asterix_record_{event}"), args, results)
}

fn number(b: &mut Builder, number: impl Into<i64>) -> Value {
    b.func.int(Type::I32, number.into())
}

fn name(module: &Module, symbol: Option<SymbolId>) -> &str {
    symbol.map_or("", |symbol| &module.symbols[symbol].name)
}
