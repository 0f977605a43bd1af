//! How compiled code names the entries of the runtime.

use asterix_ir::{Builder, Module, SymbolId, Type, Value, Values, Visibility};

/// An entry is hidden, since each executable and library has a runtime of its own.
pub(crate) fn entry(module: &mut Module, name: &str) -> SymbolId {
    let symbol = module.import(name);
    module.symbols[symbol].visibility = Visibility::Hidden;
    symbol
}

pub(crate) fn call(
    module: &mut Module,
    b: &mut Builder,
    name: &str,
    args: &[Value],
    results: &[Type],
) -> Values {
    b.call(entry(module, name), args, results)
}
