//! One compiled file as ASIF, with the flags that must follow it to the link.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use asterix_codegen::Cpu;
use asterix_ir::{Linkage, Module, Name, Visibility};
use asterix_transform::Plan;
use serde::{Deserialize, Serialize};

use super::{Backend, Optimization, When, optimize_for, verifies_every_pass};

#[derive(Clone)]
pub struct Unit {
    pub module: Module,
    pub settings: Settings,
}

/// Objects store this, so a change to it is a new version of their section.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    pub instructions: Instructions,
    /// With `-g`, the folder in which the file was compiled.
    pub debug_folder: Option<String>,
    /// In a shared library, the loader may put another function in the place of an exported one.
    pub interposable: bool,
    pub parallel_always: bool,
}

/// Each set holds the ones before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Instructions {
    #[serde(rename = "x86-64-v2")]
    V2,
    #[serde(rename = "x86-64-v3")]
    V3,
    #[default]
    #[serde(rename = "native")]
    Native,
}

impl Settings {
    pub fn enable_debug_info(&mut self) {
        self.debug_folder = Some(current_folder().to_string_lossy().into_owned());
    }

    fn target(&self) -> asterix_codegen::Options {
        let cpu = match self.instructions {
            Instructions::V2 => Cpu::Portable,
            Instructions::V3 => Cpu::V3,
            Instructions::Native => Cpu::Host,
        };
        asterix_codegen::Options {
            cpu,
            verify: verifies_every_pass(),
            debug_info: self.debug_folder.is_some(),
        }
    }
}

impl Unit {
    /// All as one module, with settings that suit each.
    pub fn join(mut units: Vec<Unit>) -> Result<Unit> {
        let all = || units.iter().map(|unit| &unit.settings);
        let mut settings = Settings {
            instructions: all().map(|settings| settings.instructions).min().unwrap_or_default(),
            parallel_always: all().any(|settings| settings.parallel_always),
            ..Settings::default()
        };
        if all().any(|settings| settings.debug_folder.is_some()) {
            settings.enable_debug_info();
        }
        units.iter_mut().for_each(Unit::anchor_paths);
        let module = asterix_ir::link(units.into_iter().map(|unit| unit.module).collect())?;
        Ok(Unit { module, settings }.fitted())
    }

    /// Without an instruction for it, fusing would only slow the program down.
    fn fitted(mut self) -> Unit {
        if self.module.functions.values().any(|func| func.contracts) && !self.settings.target().cpu.has_fma()
        {
            self.module.functions.values_mut().for_each(|func| func.contracts = false);
        }
        self
    }

    /// A debugger must find the sources of a file that was compiled in another folder.
    fn anchor_paths(&mut self) {
        let Some(folder) = self.settings.debug_folder.as_ref().map(PathBuf::from) else { return };
        if folder != current_folder() {
            for path in self.module.files.values_mut().filter(|path| !path.starts_with('<')) {
                *path = folder.join(&**path).to_string_lossy().into();
            }
        }
    }

    /// The functions that the loader may replace, should a shared library export them.
    pub fn interposable_functions(&self) -> impl Iterator<Item = Name> {
        let defined = self.module.functions.keys().map(|&id| &self.module.symbols[id]);
        let open = defined.filter(|symbol| {
            self.settings.interposable
                && (symbol.linkage, symbol.visibility) == (Linkage::External, Visibility::Default)
        });
        open.map(|symbol| symbol.name.clone())
    }

    /// Optimizes the module, without relying on the bodies of the `replaceable` functions, and compiles it.
    pub fn compile(&mut self, flags: &Optimization, replaceable: &HashSet<Name>) -> Result<(Vec<u8>, Plan)> {
        let module = &mut self.module;
        let mut open: Vec<_> = module.functions.keys().copied().collect();
        open.retain(|&id| {
            module.symbols[id].linkage == Linkage::External && replaceable.contains(&module.symbols[id].name)
        });
        // To the optimizer, a weak definition is one that may be replaced.
        open.iter().for_each(|&id| module.symbols[id].linkage = Linkage::Weak);
        let parallel = if self.settings.parallel_always { When::Always } else { flags.parallel };
        let (backend, target) = (flags.chosen_backend()?, self.settings.target());
        let plan = optimize_for(
            backend.aim(target.cpu),
            module,
            &Optimization { parallel, ..flags.clone() },
            |_, _| {},
        )?;
        open.iter().for_each(|&id| module.symbols[id].linkage = Linkage::External);
        Ok((backend.emit(module, &target)?, plan))
    }

    /// An object that suits any link. It has no threads or tiles, since only our own link brings the runtime.
    pub fn compile_alone(self) -> Result<Vec<u8>> {
        let replaceable = self.interposable_functions().collect();
        Ok(self
            .fitted()
            .compile(
                &Optimization {
                    serial: true,
                    lacks_runtime: true,
                    backend: Some(Backend::Cranelift),
                    ..Optimization::default()
                },
                &replaceable,
            )?
            .0)
    }
}

fn current_folder() -> PathBuf {
    std::env::current_dir().unwrap_or_else(|_| ".".into())
}
