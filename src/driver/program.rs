//! From the inputs of `build`, `explain` and the other commands to those of a link.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use asterix_ir::{Linkage, Module};
use rayon::prelude::*;

use super::{BuildOptions, CompileFlags, Compiled, Input, Language, Reading, Scratch, Source, Word};
use super::{all_or_errors, ensure_readable, link};
use crate::inputs::{FileKind, Inputs};
use crate::{cc, output};

enum Part {
    Source(Box<Source>),
    Binary(PathBuf),
}

/// The line to link, and the files on it that the host compiler took.
pub fn compile(
    inputs: &Inputs,
    options: &BuildOptions,
    scratch: &Scratch,
) -> Result<(Vec<Input>, Vec<PathBuf>)> {
    let compile = |part| match part {
        Part::Binary(path) => Ok((Input::Word(Word::File(path)), None)),
        Part::Source(mut source) => {
            if options.debug_info {
                source.flags.settings.enable_debug_info();
                source.flags.host.push("-g".into());
            }
            let compiled = source.finish(source.read()?, &["-c".into()], !options.no_fallback, scratch)?;
            let fell_back = matches!(compiled, Compiled::Object { is_fallback: true, .. });
            Ok((compiled.into(), fell_back.then_some(source.path)))
        }
    };
    let compiled = all_or_errors(parts(inputs)?.into_par_iter().map(compile).collect())?;
    let (mut line, fallbacks): (Vec<_>, Vec<_>) = compiled.into_iter().unzip();
    line.extend(libraries(inputs));
    line.push(Input::Word(Word::Flag("-Wl,--gc-sections".into())));
    Ok((line, fallbacks.into_iter().flatten().collect()))
}

/// All the ASIF of the inputs as one module, as the front end leaves it.
pub fn module(inputs: &Inputs) -> Result<Module> {
    let read = |part| match part {
        Part::Binary(path) => Ok(Some(Input::Word(Word::File(path)))),
        Part::Source(source) => match source.read()? {
            Reading::Unit(unit) => Ok(Some(Input::Unit(unit))),
            Reading::Refused { error, .. } if !inputs.files.is_empty() => Err(error),
            Reading::Refused { reason, .. } => {
                output::note(format_args!("warning: {} is left out ({reason})", source.path.display()));
                Ok(None)
            }
            Reading::NotOurs => Ok(None),
        },
    };
    let parts = all_or_errors(parts(inputs)?.into_par_iter().map(read).collect())?;
    let mut is_complete = parts.iter().all(Option::is_some);
    let mut line: Vec<_> = parts.into_iter().flatten().chain(libraries(inputs)).collect();
    if inputs.files.is_empty() {
        is_complete &= !set_rivals_apart(&mut line);
    }
    link::module(line, is_complete)
}

/// A project may build several programs, each with its `main`. Later definitions of a name become private to
/// their files, so that their loops are still seen. Says whether there were any.
fn set_rivals_apart(line: &mut [Input]) -> bool {
    let (mut defined, mut found) = (HashSet::new(), false);
    for input in line {
        let Input::Unit(unit) = input else { continue };
        for id in unit.module.symbols.keys() {
            let is_strong =
                unit.module.is_defined(id) && unit.module.symbols[id].linkage == Linkage::External;
            let symbol = &mut unit.module.symbols[id];
            if is_strong && !defined.insert(symbol.name.clone()) {
                (symbol.linkage, symbol.used) = (Linkage::Internal, true);
                if !std::mem::replace(&mut found, true) {
                    output::note(format_args!(
                        "warning: several files define `{}`, and the first counts; name the files of one program \
                         to see it whole",
                        symbol.name
                    ));
                }
            }
        }
    }
    found
}

/// With a database, its sources, or those of them that are named.
fn parts(inputs: &Inputs) -> Result<Vec<Part>> {
    let listed = inputs.database.as_deref().map(cc::database::sources).transpose()?;
    let with_flags = |mut source: Source| {
        source.flags.frontend.preprocessor_args.extend(inputs.preprocessor.0.iter().cloned());
        source.flags.host.extend(inputs.preprocessor.0.iter().cloned());
        inputs.preprocessor.words().for_each(|flag| source.flags.math.note(flag));
        Part::Source(Box::new(source))
    };
    if inputs.files.is_empty() {
        return Ok(listed.into_iter().flatten().map(with_flags).collect());
    }
    let part = |path: &PathBuf| {
        ensure_readable(path)?;
        let language = match FileKind::of(path)? {
            // A shared library that is named with a folder is found there at run time.
            FileKind::Binary => return Ok(Part::Binary(Path::new(".").join(path))),
            FileKind::Source(language) => language,
        };
        let flags = match &listed {
            Some(listed) if language != Language::Asif => {
                let real = path.canonicalize().ok();
                let entry = listed.iter().find(|source| source.path.canonicalize().ok() == real);
                entry.with_context(|| format!("{} is not in the database", path.display()))?.flags.clone()
            }
            _ => {
                CompileFlags { host: vec!["-O2".into(), "-mcmodel=medium".into()], ..CompileFlags::default() }
            }
        };
        Ok(with_flags(Source { path: path.clone(), language, flags }))
    };
    inputs.files.iter().map(part).collect()
}

fn libraries(inputs: &Inputs) -> impl Iterator<Item = Input> {
    library_words(inputs).map(Input::Word)
}

pub fn library_words(inputs: &Inputs) -> impl Iterator<Item = Word> {
    let folders =
        inputs.library_folders.iter().flat_map(|folder| ["-L".into(), folder.into()]).map(Word::Flag);
    folders.chain(inputs.libraries.iter().map(|name| Word::Library(name.into())))
}
