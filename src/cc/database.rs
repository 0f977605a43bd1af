//! `compile_commands.json`: the files of a project, each with its flags.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::invocation::Invocation;
use super::words;
use crate::driver::{Language, Source};

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// The path itself, or the database in the folder that it names.
pub fn file(path: &Path) -> PathBuf {
    if path.is_dir() { path.join("compile_commands.json") } else { path.to_owned() }
}

/// A file that is compiled twice counts the first time.
pub fn sources(path: &Path) -> Result<Vec<Source>> {
    let path = file(path);
    let name = path.display();
    let text = fs::read(&path).with_context(|| format!("cannot read {name}"))?;
    let entries: Vec<Entry> =
        serde_json::from_str(String::from_utf8_lossy(&text).trim_start_matches('\u{feff}'))
            .with_context(|| format!("{name} is not a compilation database"))?;

    let (mut sources, mut seen) = (Vec::new(), HashSet::new());
    for entry in entries {
        let folder = path.with_file_name("").join(&entry.directory);
        let source = entry
            .source(&folder)
            .with_context(|| format!("{name}: the entry for {}", entry.file.display()))?;
        if seen.insert(source.path.canonicalize().unwrap_or(source.path.clone())) {
            sources.push(source);
        }
    }
    Ok(sources)
}

impl Entry {
    fn source(&self, folder: &Path) -> Result<Source> {
        let command: Vec<OsString> = match (&self.arguments, &self.command) {
            (Some(arguments), _) => arguments.iter().map(OsString::from).collect(),
            (None, command) => words::split(command.as_ref().context("it has no command")?.as_bytes())?,
        };
        // The compiler's name, and a launcher's before it, pass for files to link.
        let (_, command) = words::separate(words::expand(command, folder)?.words);
        let invocation = Invocation::parse(command, folder)?;
        let path = folder.join(&self.file);
        let own = invocation.sources().find(|(source, _)| source.file_name() == path.file_name());
        let language =
            own.map_or(Language::Other("another language".to_owned()), |(_, language)| language.clone());
        Ok(Source { path, language, flags: invocation.flags })
    }
}
