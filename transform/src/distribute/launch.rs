//! The start of a distributed program, and what keeps a whole program on one rank.

use std::hash::BuildHasher;

use asterix_ir::{Builder, Exit, Function, Linkage, Module, Signature, Span, Symbol, SymbolKind, Target};
use rustc_hash::FxBuildHasher;

use super::activity::taken_addresses;
use super::allocations::Static;
use crate::runtime;
use crate::scalar::library_symbols;

/// Functions of the library, and what is wrong with them.
const OBSTACLES: [(&str, &str); 4] = [
    ("pthread_create thrd_create clone", "whose threads could use memory that is on another rank"),
    ("fork vfork daemon forkpty", "and MPI does not survive that everywhere"),
    (
        "_exit _Exit quick_exit execl execle execlp execv execve execvp execvpe fexecve pthread_exit closefrom close_range",
        "which would leave the other ranks without a word",
    ),
    (
        "longjmp _longjmp siglongjmp __longjmp_chk setcontext swapcontext",
        "which ends arrays on the stack unseen",
    ),
];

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
    let args = [b.i64(digest as i64), b.i64(has_work.into())];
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
