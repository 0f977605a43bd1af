use asterix_analysis::memory::Memory;
use asterix_ir::Module;

use crate::Parallel;
use crate::plan::Findings;

pub(crate) fn enable_loops(_: &mut Module, _: &Memory, _: Parallel) -> Findings {
    Findings::default()
}
