//! The C programs under `testsuite/programs`. Every `.c` file there, at any depth, is one program.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::Deserialize;

#[derive(Clone)]
pub struct Program {
    pub name: String,
    pub files: Vec<PathBuf>,
    /// For the preprocessor.
    pub flags: Vec<String>,
    pub arguments: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Size {
    Tiny,
    Default,
    /// About ten times the default work
    Large,
}

/// A row of `sizes.csv`: a workload's first argument, for each size.
#[derive(Deserialize)]
struct Sizes {
    program: PathBuf,
    tiny: String,
    default: String,
    large: String,
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("programs")
}

pub fn workloads_folder() -> PathBuf {
    root().join("workloads")
}

/// The programs that these files are and that these folders hold, sorted within each folder.
pub fn find(paths: &[PathBuf], size: Size) -> Result<Vec<Program>> {
    let mut files = Vec::new();
    for path in paths {
        collect(
            &path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?,
            &mut files,
        )?;
    }
    let (root, sizes) = (root().canonicalize()?, size_arguments(size)?);
    let program = |file: PathBuf| Program {
        name: file.strip_prefix(&root).unwrap_or(&file).with_extension("").display().to_string(),
        arguments: sizes.get(&file).cloned().into_iter().collect(),
        files: vec![file],
        flags: Vec::new(),
    };
    Ok(files.into_iter().map(program).collect())
}

pub(crate) fn collect(path: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    if path.is_dir() {
        let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        entries.sort();
        entries.iter().try_for_each(|entry| collect(entry, files))?;
    } else if path.extension().is_some_and(|extension| extension == "c") {
        files.push(path.to_owned());
    }
    Ok(())
}

fn size_arguments(size: Size) -> Result<HashMap<PathBuf, String>> {
    let folder = workloads_folder().canonicalize()?;
    let argument = |row: csv::Result<Sizes>| {
        let row = row.context("cannot read sizes.csv")?;
        let argument = match size {
            Size::Tiny => row.tiny,
            Size::Default => row.default,
            Size::Large => row.large,
        };
        Ok((folder.join(row.program), argument))
    };
    csv::Reader::from_path(folder.join("sizes.csv"))?.deserialize().map(argument).collect()
}
