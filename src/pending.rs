//! Stand-ins for what `asterix_ir` does not offer yet.

use anyhow::{Result, anyhow};
use asterix_ir::Module;

pub fn link(modules: Vec<Module>) -> Result<Module> {
    let [module] = modules.try_into().map_err(|_| anyhow!("there is no linker yet"))?;
    Ok(module)
}

pub fn internalize(_: &mut Module) {}
