//! Brings control flow into its plainest form.

mod blocks;
mod graphs;
mod threading;

use asterix_ir::Function;

pub fn restructure(func: &mut Function) -> bool {
    graphs::dissolve(func) | threading::thread(func) | blocks::flatten(func)
}
