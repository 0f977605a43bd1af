//! Reads the input files, in parallel, into one module.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use asterix_ir::Module;
use rayon::prelude::*;

use super::{host, verifies_every_pass, verify};
use crate::inputs::{FileKind, Inputs};
use crate::output;

/// Whether the host compiler may take a C file that the front end refuses.
#[derive(Clone, Copy)]
pub enum Fallback<'a> {
    Never,
    ObjectsIn(&'a Path),
}

pub struct Program {
    pub module: Module,
    /// Objects and libraries to link with, in the order given.
    pub binaries: Vec<PathBuf>,
    /// The C files that are among `binaries` because the host compiler took them.
    pub fallbacks: Vec<PathBuf>,
}

enum Unit {
    Module(Module),
    Binary,
    HostCompiled { object: PathBuf, refusal: anyhow::Error },
}

pub fn read(inputs: &Inputs, fallback: Fallback) -> Result<Program> {
    let files = inputs.files.par_iter().enumerate();
    let units: Vec<_> = files.map(|(number, file)| read_file(file, number, inputs, fallback)).collect();

    let (mut modules, mut binaries, mut fallbacks) = (Vec::new(), Vec::new(), Vec::new());
    for (file, unit) in inputs.files.iter().zip(units) {
        match unit? {
            Unit::Module(module) => modules.push(module),
            Unit::Binary => binaries.push(file.clone()),
            Unit::HostCompiled { object, refusal } => {
                let file_name = file.display();
                output::note(format!(
                    "warning: {file_name} stays serial: cc compiled it, because of this\n{refusal:#}"
                ));
                binaries.push(object);
                fallbacks.push(file.clone());
            }
        }
    }
    let mut module = asterix_ir::link(modules)?;
    // Without `main`, these files are only a part of a program.
    if binaries.is_empty() && !inputs.has_user_libraries() && defines_main(&module) {
        module.internalize();
    }
    if cfg!(debug_assertions) || verifies_every_pass() {
        verify(&module, "lower")?;
    }
    Ok(Program { module, binaries, fallbacks })
}

fn read_file(file: &Path, number: usize, inputs: &Inputs, fallback: Fallback) -> Result<Unit> {
    let metadata = fs::metadata(file).with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(!metadata.is_dir(), "cannot read {}: it is a folder", file.display());
    match FileKind::of(file)? {
        FileKind::Binary => Ok(Unit::Binary),
        FileKind::Asif => read_asif(file).map(Unit::Module).with_context(|| file.display().to_string()),
        FileKind::C => read_c(file, inputs).map(Unit::Module).or_else(|refusal| {
            let Fallback::ObjectsIn(folder) = fallback else { return Err(refusal) };
            if matches!(refusal.downcast_ref(), Some(asterix_frontend::Error::Hint(_))) {
                return Err(refusal);
            }
            let object = folder.join(format!("host{number}.o"));
            match host::compile(file, &inputs.preprocessor.0, &object)? {
                true => Ok(Unit::HostCompiled { object, refusal }),
                false => Err(refusal),
            }
        }),
    }
}

fn read_c(file: &Path, inputs: &Inputs) -> Result<Module> {
    let options =
        asterix_frontend::Options { preprocessor_args: inputs.preprocessor.0.clone(), ..Default::default() };
    Ok(asterix_frontend::compile(file, &options)?)
}

/// Anyone may have written the text, so it is always verified.
fn read_asif(file: &Path) -> Result<Module> {
    let bytes = fs::read(file)?;
    let module = asterix_ir::parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))?;
    asterix_ir::verify(&module)?;
    Ok(module)
}

fn defines_main(module: &Module) -> bool {
    module.find("main").is_some_and(|main| module.is_defined(main))
}
