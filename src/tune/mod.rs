//! Tile sizes and a back end that are measured instead of modelled.
//!
//! `race` picks the back end, `search` the sizes to try, `timer` runs the program with them, and `file` keeps the best for later builds.

pub mod file;
mod race;
mod report;
mod search;
mod timer;

use std::path::{Path, PathBuf};

use asterix_ir::Module;
use asterix_transform::{Plan, TunedTiles};
use clap::Args;

use crate::inputs::{FileKind, Inputs};
use crate::output;
pub use report::Report;
pub use search::{Found, search};
pub use timer::Timer;

#[derive(Args, Clone)]
pub struct TuningFlags {
    /// Take tile sizes and the back end from this file of `asterix tune` [default: the first source's .tuning, if there is one]
    #[arg(long, value_name = "FILE")]
    tuning: Option<PathBuf>,

    /// Use no such file
    #[arg(long, conflicts_with = "tuning")]
    no_tuning: bool,
}

impl TuningFlags {
    pub fn file(&self, inputs: &Inputs) -> Option<PathBuf> {
        self.tuning.clone().or_else(|| default_file(inputs).filter(|file| !self.no_tuning && file.exists()))
    }
}

/// Beside the first source, or else the first object.
pub fn default_file(inputs: &Inputs) -> Option<PathBuf> {
    let source = inputs.files.iter().find(|file| matches!(FileKind::of(file), Ok(FileKind::Source(_))));
    Some(source.or(inputs.files.first())?.with_extension("tuning"))
}

/// The plan's tilings as a file names them, in the order of their numbers in `ASTERIX_TILES`.
pub fn tilings(module: &Module, plan: &Plan) -> Vec<TunedTiles> {
    let name = |file| module.files.get(file).and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    let tilings = plan.tilings().iter().map(|tiling| TunedTiles {
        file: name(tiling.span.file).to_owned(),
        line: tiling.span.line,
        ordinal: tiling.ordinal,
        sizes: tiling.sizes.clone(),
    });
    tilings.collect()
}

/// Says that a build has used the file, and which of its entries it could not.
pub fn report_use(file: &Path, entries: &[TunedTiles], tilings: &[TunedTiles]) {
    let (file, stale) = (file.display(), entries.iter().filter(|entry| !tilings.contains(entry)));
    output::note(format_args!("using the tile sizes in {file}"));
    for entry in stale {
        let (sizes, place) = (spell(&entry.sizes), place(entry));
        output::note(format_args!(
            "warning: {file}: the sizes {sizes} for {place} match no tiling; run `asterix tune` again"
        ));
    }
}

pub fn place(tiling: &TunedTiles) -> String {
    match tiling {
        TunedTiles { file, line, ordinal: 0, .. } => format!("{file}:{line}"),
        TunedTiles { file, line, ordinal, .. } => {
            format!("{file}:{line} (tiling {})", ordinal.saturating_add(1))
        }
    }
}

/// As in `ASTERIX_TILES`.
pub fn spell(sizes: &[u32]) -> String {
    sizes.iter().map(u32::to_string).collect::<Vec<_>>().join("x")
}
