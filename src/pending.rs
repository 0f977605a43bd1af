//! Stand-ins for what `asterix_ir` does not offer yet.
#![allow(dead_code)]

use anyhow::{Result, anyhow, bail};
use asterix_ir::Module;

pub fn parse(_: &str) -> Result<Module> {
    bail!("there is no ASIF parser yet")
}

pub fn verify(_: &Module) -> Result<()> {
    bail!("there is no verifier yet")
}

pub fn link(modules: Vec<Module>) -> Result<Module> {
    let [module] = modules.try_into().map_err(|_| anyhow!("there is no linker yet"))?;
    Ok(module)
}

pub fn internalize(_: &mut Module) {}
