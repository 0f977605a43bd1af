//! The start of a distributed program, and what keeps a whole program on one rank.

use std::hash::BuildHasher;

use asterix_exchange::calls::{HANDLES_SIGNALS, HAS_WORK};
use asterix_ir::{
    Builder, Exit, Function, Linkage, Module, Op, Signature, Span, Symbol, SymbolKind, Target, Value,
};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::activity::taken_addresses;
use super::allocations::Static;
use crate::runtime;
use crate::scalar::library_symbols;

/// Functions of the library, and what is wrong with them.
const OBSTACLES: [(&str, &str); 5] = [
    ("pthread_create thrd_create clone", "whose threads could use memory that is on another rank"),
    ("fork vfork daemon forkpty", "and MPI does not survive that everywhere"),
    (
        "_exit _Exit quick_exit execl execle execlp execv execve execvp execvpe fexecve pthread_exit thrd_exit closefrom close_range",
        "which would leave the other ranks without a word",
    ),
    (
        "longjmp _longjmp siglongjmp __longjmp_chk setcontext swapcontext",
        "which ends arrays on the stack unseen",
    ),
    ("setrlimit setrlimit64 prlimit prlimit64", "whose limits would not hold on the other ranks"),
];
const SIGNAL_FUNCTIONS: &str =
    "signal __sysv_signal sysv_signal bsd_signal sigset sigaction sigprocmask pthread_sigmask";

pub(super) fn obstacle(module: &Module) -> Option<String> {
    let called = library_symbols(module).find_map(|(_, name)| {
        let (_, why) = OBSTACLES.iter().find(|(names, _)| names.split(' ').any(|known| known == name))?;
        Some(format!("it calls `{name}`, {why}"))
    });
    let frees = ["free", "realloc", "reallocarray"].map(|name| module.find(name));
    let mut frees = frees.into_iter().flatten().filter(|&id| module.symbols[id].linkage != Linkage::Internal);
    let taken = taken_addresses(module);
    let unseen = frees.find(|id| taken.contains(id) || module.is_defined(*id));
    called
        .or_else(|| {
            closes_all(module).then(|| "it closes a range of descriptors, among which are MPI's".into())
        })
        .or_else(|| {
            module
                .functions
                .values()
                .any(|func| func.returns_twice)
                .then(|| "it calls `setjmp` or its kin".into())
        })
        .or_else(|| {
            unseen.map(|id| {
                format!(
                    "it defines `{}` or takes its address, so blocks may end unseen",
                    module.symbols[id].name
                )
            })
        })
}

/// Whether the argument of some `close` is a loop's counter.
fn closes_all(module: &Module) -> bool {
    let Some(close) = module.find("close") else { return false };
    module.functions.values().any(|func| {
        let mut counters: FxHashSet<Value> = FxHashSet::default();
        func.insts_in(func.body).into_iter().any(|inst| {
            let takes_counter = func[inst].args.iter().any(|arg| counters.contains(arg));
            if matches!(func[inst].op, Op::For { .. }) {
                counters.insert(func[func[inst].regions[0]].params[0]);
            } else if takes_counter && func.is_pure(inst) {
                counters.extend(&func[inst].results);
            }
            takes_counter && func.callee(inst) == Some(close)
        })
    })
}

/// Adds the constructor in which all ranks but the first stay.
pub(super) fn add_start(module: &mut Module, statics: &[Static], has_work: bool) {
    let digest = FxBuildHasher.hash_one(
        module
            .functions
            .keys()
            .map(|&id| module.text().only(id).without_spans().to_string())
            .collect::<String>(),
    );
    let mut func = Function::new(Signature::scalars(&[], &[]), Span::NONE);
    let mut b = Builder::new(&mut func, Span::NONE);
    let handles_signals =
        library_symbols(module).any(|(_, name)| SIGNAL_FUNCTIONS.split(' ').any(|known| known == name));
    let flags = if has_work { HAS_WORK } else { 0 } | if handles_signals { HANDLES_SIGNALS } else { 0 };
    let args = [b.i64(digest as i64), b.i64(flags as i64)];
    runtime::call(module, &mut b, "__asterix_launch", &args, &[]);
    for &Static { symbol, classes, is_blank } in statics {
        let size = module.data[&symbol].size;
        let args = [b.func.symbol(symbol), b.i64(size as i64), b.i64(classes as i64), b.i64(is_blank.into())];
        runtime::call(module, &mut b, "__asterix_allocated", &args, &[]);
    }
    let (insts, body) = (b.finish(), func.body);
    (func[body].insts, func[body].exit) = (insts, Exit::new(Target::Return, &[]));
    let symbol = module.symbols.push(Symbol::new("ranks.start", SymbolKind::Function, Linkage::Internal));
    module.functions.insert(symbol, func);
    module.constructors.insert(0, (0, symbol));
}
