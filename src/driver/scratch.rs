//! A temporary folder for the files of one build.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use tempfile::TempDir;

pub struct Scratch {
    folder: TempDir,
    files: AtomicUsize,
}

impl Scratch {
    pub fn new() -> Result<Scratch> {
        let folder = tempfile::Builder::new().prefix("asterix").tempdir();
        Ok(Scratch { folder: folder.context("cannot make a temporary folder")?, files: AtomicUsize::new(0) })
    }

    /// A free path with the file name of `model`. The linker records such names, so they must not vary.
    pub fn path(&self, model: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.folder.path().join(self.files.fetch_add(1, Ordering::Relaxed).to_string());
        fs::create_dir(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(folder.join(model.as_ref().file_name().unwrap_or(OsStr::new("file"))))
    }

    pub fn write(&self, model: impl AsRef<Path>, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.path(model)?;
        fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}
