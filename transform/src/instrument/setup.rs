//! The data that the recorder starts from, and the functions that start and end it.

use asterix_ir::{
    Builder, Data, Exit, Function, Linkage, Module, Relocation, Signature, Span, Symbol, SymbolId,
    SymbolKind, Target,
};
use asterix_profile::program::Program;

use super::callees::Callees;
use super::{Recorder, record};

/// A word each for the library's streams, its other state, and what is not followed.
const STATE_BYTES: usize = 24;

pub(super) fn reserve(module: &mut Module, name: &str) -> SymbolId {
    module.symbols.push(Symbol::new(&format!("profile.{name}"), SymbolKind::Data, Linkage::Internal))
}

/// Lays out the recorder's `Setup`.
pub(super) fn finish(
    module: &mut Module,
    recorder: &Recorder,
    program: &Program,
    callees: &Callees,
    [counters, state]: [SymbolId; 2],
    origins: &[u32],
) {
    let pointer = |at: usize, symbol| Relocation { offset: 8 * at as u64, symbol, addend: 0 };
    let zeros = |bytes: usize| Data {
        size: bytes.max(1) as u64,
        align: 8,
        read_only: false,
        bytes: Vec::new(),
        relocations: Vec::new(),
    };
    let constant = |bytes: Vec<u8>, relocations| Data {
        read_only: true,
        relocations,
        bytes: bytes.clone(),
        ..zeros(bytes.len())
    };
    module.data.extend([(counters, zeros(8 * program.counters as usize)), (state, zeros(STATE_BYTES))]);
    let mut define = |name: &str, data: Data| {
        let symbol = reserve(module, name);
        module.data.insert(symbol, data);
        symbol
    };
    let (description, functions) = (program.record(), program.functions.len());
    let addresses =
        callees.address_taken.iter().map(|&symbol| pointer(callees.ids[&symbol].0 as usize, symbol));
    let arrays = [
        (description.len(), define("program", constant(description, Vec::new()))),
        (recorder.path.len(), define("path", constant(recorder.path.to_vec(), Vec::new()))),
        (program.counters as usize, counters),
        (functions, define("functions", constant(vec![0; 8 * functions], addresses.collect()))),
        (
            origins.len(),
            define(
                "origins",
                constant(origins.iter().flat_map(|word| word.to_le_bytes()).collect(), Vec::new()),
            ),
        ),
    ];
    let counts = [
        functions + program.loops.len(),
        program.sites.len(),
        program.calls.len(),
        recorder.follows_memory.into(),
    ];
    let words = arrays.iter().flat_map(|&(length, _)| [0, length]).chain(counts).flat_map(usize::to_le_bytes);
    let pointers = arrays.iter().enumerate().map(|(at, &(_, symbol))| pointer(2 * at, symbol));
    let setup = define("setup", constant(words.collect(), pointers.collect()));

    let (start, finish) = (hook(module, "start", Some(setup)), hook(module, "finish", None));
    module.constructors.insert(0, (0, start));
    module.destructors.insert(0, (0, finish));
}

fn hook(module: &mut Module, event: &str, argument: Option<SymbolId>) -> SymbolId {
    let mut func = Function::new(Signature::scalars(&[], &[]), Span::NONE);
    let (body, args): (_, Vec<_>) =
        (func.body, argument.into_iter().map(|symbol| func.symbol(symbol)).collect());
    let mut b = Builder::new(&mut func, Span::NONE);
    record(module, &mut b, event, &args, &[]);
    let insts = b.finish();
    (func[body].insts, func[body].exit) = (insts, Exit::new(Target::Return, &[]));
    let symbol = module.symbols.push(Symbol::new(
        &format!("profile.{event}"),
        SymbolKind::Function,
        Linkage::Internal,
    ));
    module.functions.insert(symbol, func);
    symbol
}
