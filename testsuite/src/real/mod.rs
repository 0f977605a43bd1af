//! Real programs that nobody here wrote: Lua, SQLite, zlib and bzip2, each with a driver of ours.

mod measure;
mod sources;

use std::path::PathBuf;

use anyhow::Result;

use crate::programs::{self, Program};
pub use measure::Measurement;
pub use sources::Project;

const BZIP2_LIBRARY: [&str; 7] =
    ["blocksort", "bzlib", "compress", "crctable", "decompress", "huffman", "randtable"];

impl Project {
    pub const ALL: [Project; 4] = [Project::Lua, Project::Sqlite, Project::Zlib, Project::Bzip2];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The library and its driver, with work that grows with `scale`.
    pub fn program(self, scale: u32) -> Result<Program> {
        let (folder, ours) = (self.sources()?, sources::root());
        let mut files = vec![ours.join(self.name()).with_extension("c")];
        match self {
            Project::Lua | Project::Zlib => programs::collect(&folder, &mut files)?,
            Project::Sqlite => files.push(folder.join("sqlite3.c")),
            Project::Bzip2 => files.extend(BZIP2_LIBRARY.map(|name| folder.join(name).with_extension("c"))),
        }
        let (script, define): (Option<PathBuf>, _) = match self {
            Project::Lua => (Some(ours.join("workload.lua")), Some("-DLUA_USE_LINUX")),
            Project::Sqlite => (Some(ours.join("workload.sql")), None),
            Project::Zlib => (None, Some("-DHAVE_UNISTD_H")),
            Project::Bzip2 => (None, None),
        };
        let script = script.map(|path| path.display().to_string());
        Ok(Program {
            name: self.name(),
            files,
            flags: define.map(String::from).into_iter().chain([format!("-I{}", folder.display())]).collect(),
            arguments: script.into_iter().chain([scale.to_string()]).collect(),
        })
    }
}
