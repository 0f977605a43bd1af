//! Finds the C sources, in the crates that `testsuite/real/Cargo.toml` pins.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::Deserialize;

use crate::process;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Project {
    Lua,
    Sqlite,
    Zlib,
    Bzip2,
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    manifest_path: PathBuf,
}

impl Project {
    /// The folder of the C files, which cargo fetches if it must. It is in cargo's cache: build in a copy.
    pub fn sources(self) -> Result<PathBuf> {
        let (name, folder) = match self {
            Project::Lua => ("lua-src", "lua-5.4.9"),
            Project::Sqlite => ("libsqlite3-sys", "sqlite3"),
            Project::Zlib => ("libz-sys", "src/zlib"),
            Project::Bzip2 => ("bzip2-sys", "bzip2-1.0.8"),
        };
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["metadata", "--locked", "--format-version=1", "--filter-platform=host-tuple"]);
        let output = process::succeed(cargo.arg("--manifest-path").arg(root().join("Cargo.toml")))?;
        let metadata: Metadata = serde_json::from_slice(&output.stdout)?;
        let package = metadata.packages.iter().find(|package| package.name == name);
        Ok(package.with_context(|| format!("{name} is not pinned"))?.manifest_path.with_file_name(folder))
    }
}

/// The folder of the manifest, and of our drivers and scripts.
pub(super) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("real")
}
