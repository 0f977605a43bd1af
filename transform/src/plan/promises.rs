//! The promises in the source that a proof of independence takes on trust.

use std::collections::BTreeSet;

use asterix_analysis::loops::Independent;
use asterix_analysis::memory::MemoryView;
use asterix_ir::{Function, InstId, Module, Purity};

/// In words, such as "the `const` attribute of `hash`".
pub(super) fn promises(
    module: &Module,
    func: &Function,
    memory: &MemoryView,
    for_loop: InstId,
    independent: &Independent,
) -> Vec<String> {
    let insts = func.insts_in(func[for_loop].regions[0]);
    let callees: BTreeSet<_> = insts.into_iter().filter_map(|inst| func.callee(inst)).collect();
    let attributes = callees.into_iter().filter_map(|callee| {
        let attribute = match memory.promise(callee) {
            Purity::Const => "const",
            Purity::Pure => "pure",
            Purity::Unknown => return None,
        };
        Some(format!("the `{attribute}` attribute of `{}`", module.symbols[callee].source_name()))
    });
    independent.trusts_restrict.then(|| "`restrict`".to_owned()).into_iter().chain(attributes).collect()
}
