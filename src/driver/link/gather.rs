//! Sorts what a link takes into ASIF, which becomes one module, and the rest.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use asterix_ir::Name;
use object::read::archive::ArchiveFile;
use rayon::prelude::*;

use super::outside::Outside;
use super::trial::{self, Trial};
use super::{Input, Word};
use crate::driver::{Scratch, Unit, section, starts_with};

#[derive(Default)]
pub struct Gathered {
    /// The line, with a unit for each object that carries one, and with the members that the linker takes in
    /// place of their archive.
    pub inputs: Vec<Input>,
    pub outside: Outside,
    pub exported: HashSet<Name>,
    /// Every file that the linker read.
    pub files: Vec<PathBuf>,
}

/// Fails where a link of separate objects would. Optimizing the whole program may remove the last use of a
/// missing function, and `configure` would then take that function to exist.
pub fn gather(inputs: Vec<Input>, scratch: &Scratch) -> Result<Gathered> {
    let is_lenient = inputs.iter().filter_map(Input::word).any(Word::drops_dead_code);
    if is_lenient && inputs.iter().all(Input::is_self_contained) {
        return Ok(Gathered { inputs, ..Gathered::default() });
    }
    let mut trial = run_trial(&inputs, scratch, |unit| trial::stand_in(&unit.module, !is_lenient));
    if trial.is_err() && !is_lenient && inputs.iter().any(|input| input.unit().is_some()) {
        // Only machine code tells which uses are real, and gives the linker's messages their places.
        trial = run_trial(&inputs, scratch, |unit| unit.clone().compile_alone());
    }
    let trial = trial?;
    sort(inputs, trial, scratch)
}

/// As [`gather`], for files that need not make a whole program. If they do not, anything may reach into them.
pub fn gather_part(inputs: Vec<Input>, scratch: &Scratch) -> Result<Gathered> {
    if inputs.iter().all(Input::is_self_contained) {
        return Ok(Gathered { inputs, ..Gathered::default() });
    }
    if let Ok(trial) = run_trial(&inputs, scratch, |unit| trial::stand_in(&unit.module, false)) {
        return sort(inputs, trial, scratch);
    }
    let mut parts = Vec::new();
    for input in inputs {
        let Input::Word(Word::File(path)) = &input else {
            parts.push(input);
            continue;
        };
        let bytes = read(path)?;
        for (_, object) in members(&bytes).unwrap_or(vec![(&[], &bytes)]) {
            parts.extend(section::extract(object, &path.to_string_lossy())?.map(Input::Unit));
        }
    }
    Ok(Gathered { inputs: parts, outside: Outside::opaque(), ..Gathered::default() })
}

fn run_trial(
    inputs: &[Input],
    scratch: &Scratch,
    stand_in: impl Fn(&Unit) -> Result<Vec<u8>>,
) -> Result<Trial> {
    let mut stand_ins = Vec::new();
    let mut words = Vec::new();
    for input in inputs {
        words.push(match input {
            Input::Word(word) => word.clone(),
            Input::Unit(unit) => {
                let path = scratch.write(super::object_name(unit), &stand_in(unit)?)?;
                stand_ins.push(path.canonicalize()?);
                Word::File(path)
            }
        });
    }
    let mut trial = Trial::run(&words, scratch)?;
    trial.files.retain(|file| !stand_ins.contains(file));
    Ok(trial)
}

fn sort(inputs: Vec<Input>, mut trial: Trial, scratch: &Scratch) -> Result<Gathered> {
    let archives: Vec<_> = inputs.iter().map(|input| trial.archive_named_by(input.word()?)).collect();
    let own_unit = |(input, archive): (&Input, &Option<PathBuf>)| match (input, archive) {
        (Input::Word(Word::File(path)), None) => section::extract(&read(path)?, &path.to_string_lossy()),
        _ => Ok(None),
    };
    let units: Vec<Result<Option<Unit>>> = inputs.par_iter().zip(&archives).map(own_unit).collect();

    let mut gathered = Gathered { exported: std::mem::take(&mut trial.exported), ..Gathered::default() };
    let mut settled = HashSet::new();
    for ((input, archive), unit) in inputs.into_iter().zip(archives).zip(units) {
        if let Some(archive) = archive {
            // An archive that is named again has given all its members already.
            if settled.contains(&archive) || gathered.unpack(&archive, &trial.archives[&archive], scratch)? {
                settled.insert(archive);
                continue;
            }
        }
        if let (Some(unit), Some(Word::File(path))) = (unit?, input.word()) {
            settled.insert(path.canonicalize()?);
            gathered.inputs.push(Input::Unit(unit));
            continue;
        }
        if let Some(Word::Flag(word) | Word::Linker(word)) = input.word() {
            gathered.outside.add_text(&word.to_string_lossy());
            // As in `-umain`.
            gathered.outside.add_text(word.to_string_lossy().get(2..).unwrap_or_default());
        }
        gathered.inputs.push(input);
    }

    for file in trial.files.iter().filter(|&file| !settled.contains(file) && !is_shared_library(file)) {
        gathered.outside.add_file(&read(file)?);
    }
    for (archive, taken) in
        trial.archives.iter().filter(|(path, taken)| !settled.contains(*path) && !taken.is_empty())
    {
        let (bytes, taken) = (read(archive)?, HashSet::<&[u8]>::from_iter(taken.iter().map(Vec::as_slice)));
        let Some(all) = members(&bytes) else {
            gathered.outside = Outside::opaque();
            continue;
        };
        all.iter()
            .filter(|(name, _)| taken.contains(name))
            .for_each(|(_, data)| gathered.outside.add_file(data));
    }
    gathered.outside.add_names(gathered.exported.iter().cloned());
    gathered.files = trial.found_as;
    Ok(gathered)
}

impl Gathered {
    /// Adds the members that the linker took. It fails to, if a name does not tell which of several is meant.
    fn unpack(&mut self, archive: &Path, taken: &[Vec<u8>], scratch: &Scratch) -> Result<bool> {
        let bytes = read(archive)?;
        let mut by_name = HashMap::<&[u8], Vec<&[u8]>>::new();
        for (name, data) in members(&bytes).unwrap_or_default() {
            by_name.entry(name).or_default().push(data);
        }
        let next_of = |name: &Vec<u8>| {
            let namesakes = by_name.get_mut(name.as_slice()).filter(|namesakes| !namesakes.is_empty())?;
            Some(namesakes.remove(0))
        };
        let Some(objects) = taken.iter().map(next_of).collect::<Option<Vec<_>>>() else { return Ok(false) };
        if taken.iter().any(|name| !by_name[name.as_slice()].is_empty()) {
            return Ok(false);
        }
        let extract = |(name, object): (&Vec<u8>, &&[u8])| {
            section::extract(object, &format!("{}({})", archive.display(), String::from_utf8_lossy(name)))
        };
        let units: Vec<_> = taken.par_iter().zip(&objects).map(extract).collect();
        for ((name, object), unit) in taken.iter().zip(objects).zip(units) {
            self.inputs.push(match unit? {
                Some(unit) => Input::Unit(unit),
                None => {
                    self.outside.add_file(object);
                    Input::Word(Word::File(scratch.write(OsStr::from_bytes(name), object)?))
                }
            });
        }
        Ok(true)
    }
}

/// The name and contents of each member, if this is an archive that holds them itself.
fn members(bytes: &[u8]) -> Option<Vec<(&[u8], &[u8])>> {
    let archive = ArchiveFile::parse(bytes).ok().filter(|archive| !archive.is_thin())?;
    archive
        .members()
        .map(|member| member.and_then(|member| Ok((member.name(), member.data(bytes)?))).ok())
        .collect()
}

/// Spares reading a large file that has nothing to tell.
fn is_shared_library(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so."))
        && starts_with(path, &object::elf::ELFMAG)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}
