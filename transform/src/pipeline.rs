//! The order of the passes. There are none yet.

use asterix_ir::Module;

pub const PASSES: &[&str] = &[];

pub struct Options {
    pub parallel: Parallel,
}

pub enum Parallel {
    Never,
    Auto,
    Always,
}

pub struct Plan;

impl Plan {
    pub fn summary(&self, _: &Module) -> String {
        "No loop is parallel.".into()
    }
}

pub fn optimize(_: &mut Module, _: &Options, _: &mut dyn FnMut(&str, &Module)) -> Plan {
    Plan
}
