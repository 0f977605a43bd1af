//! `--emit c`: the program as one file of C with OpenMP.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use asterix_codegen::Dialect;
use asterix_ir::Module;
use asterix_transform::Backend;
use clap::ValueEnum;

use super::{Linked, Optimization, Scratch, Word, link, optimize_for, program};
use crate::inputs::Inputs;
use crate::{output, tune};

/// What the default name of the file ends in, so that it is not that of a source.
pub const EXTENSION: &str = "omp.c";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    /// One file of C with OpenMP, which needs nothing of Asterix
    C,
}

/// Gives the file, in the scratch folder. Each part that stays serial for want of our runtime gets a note.
pub fn write(mut module: Module, flags: &Optimization, scratch: &Scratch) -> Result<(PathBuf, Linked)> {
    let mut files: Vec<PathBuf> = module.files.values().map(|file| PathBuf::from(&**file)).collect();
    files.extend(flags.files());
    let plan = optimize_for(Backend::OpenMp, &mut module, flags, |_, _| {})?;
    let mut comments = BTreeMap::new();
    for omission in plan.omissions(&module) {
        let place = if omission.span.is_known() {
            format!("{}: ", module.locate(omission.span))
        } else {
            String::new()
        };
        output::note(format_args!("note: {place}{}", omission.words));
        comments.insert(omission.span, omission.words);
    }
    let text = asterix_codegen::emit_c(&module, Dialect::OpenMp, &comments)?;
    let linked = Linked { summary: plan.summary(&module), files, tilings: tune::tilings(&module, &plan) };
    Ok((scratch.write("program.c", text.as_bytes())?, linked))
}

/// Builds a written file as its first line says, with the libraries of the inputs.
pub fn build(file: &Path, inputs: &Inputs, executable: &Path) -> Result<()> {
    let words = [Word::Flag("-O2".into()), Word::Flag("-fopenmp".into()), Word::File(file.to_owned())];
    link::run_linker(&words.into_iter().chain(program::library_words(inputs)).collect::<Vec<_>>(), executable)
}
