//! What `asterix tune` prints.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use asterix_transform::TunedTiles;
use serde_json::{Value, json};

use super::race::Race;
use super::{Found, place, spell};
use crate::driver::Backend;

pub struct Report<'a> {
    /// `None` if none was written.
    pub file: Option<&'a Path>,
    pub tilings: &'a [TunedTiles],
    pub found: Option<Found>,
    pub backend: Backend,
    pub race: Option<Race>,
    pub runs: u32,
}

impl Report<'_> {
    fn settings(&self) -> impl Iterator<Item = (&TunedTiles, &Option<Vec<u32>>)> {
        self.tilings.iter().zip(self.found.iter().flat_map(|found| &found.setting))
    }

    pub fn json(&self) -> Value {
        let entry = |(TunedTiles { file, line, ordinal, sizes }, tuned): (&TunedTiles, _)| json!({ "file": file, "line": line, "ordinal": ordinal, "default": sizes, "sizes": tuned });
        let mut report = json!({
            "output": self.file.map(Path::to_string_lossy),
            "tilings": self.settings().map(entry).collect::<Vec<_>>(),
            "backend": self.backend,
            "backend_seconds": self.race.as_ref().map(|race| json!({ "cranelift": race.seconds[0], "cc": race.seconds[1] })),
            "runs": self.runs,
        });
        if let Some(found) = &self.found {
            report["default_seconds"] = found.default_seconds.into();
            report["seconds"] = found.seconds.into();
            report["complete"] = found.is_complete.into();
        }
        report
    }

    pub fn text(&self) -> Result<String> {
        let mut text = String::new();
        if let Some(Race { seconds: [cranelift, cc], .. }) = self.race {
            writeln!(text, "back end: {} (cranelift {cranelift:.3} s, cc {cc:.3} s)", self.backend.name())?;
        }
        for (tiling, sizes) in self.settings() {
            let sizes = sizes.as_deref().map_or("nothing beat the default sizes".into(), spell);
            writeln!(text, "{}: {sizes}", place(tiling))?;
        }
        if let Some(Found { default_seconds, seconds, is_complete, .. }) = &self.found {
            let ending = if *is_complete { "" } else { ", and the budget ended the search" };
            writeln!(text, "{seconds:.3} s, from {default_seconds:.3} s; {} runs{ending}", self.runs)?;
        }
        match self.file {
            Some(file) => writeln!(text, "wrote {}", file.display())?,
            None => writeln!(
                text,
                "no loop nest of this program is tiled, and Cranelift does as well as any, so there is nothing to tune and no file"
            )?,
        }
        Ok(text)
    }
}
