//! The file that `asterix tune` writes: JSON, with a version.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use asterix_transform::TunedTiles;
use serde::{Deserialize, Serialize};

use crate::driver::Backend;

const VERSION: u64 = 1;
/// The most that `ASTERIX_TILES` takes, too.
const MAX_SIZE: u32 = 1 << 30;
const DAMAGED: &str = "it is damaged, or not a file of `asterix tune`";

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tuning {
    pub backend: Backend,
    pub tiles: Vec<TunedTiles>,
}

#[derive(Deserialize, Serialize)]
struct Contents {
    version: u64,
    /// Left out for the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    backend: Option<Backend>,
    tilings: Vec<Entry>,
}

#[derive(Deserialize, Serialize)]
struct Entry {
    file: String,
    line: u32,
    ordinal: usize,
    sizes: Vec<u32>,
}

pub fn read(path: &Path) -> Result<Tuning> {
    let text = fs::read_to_string(path).map_err(anyhow::Error::from);
    text.and_then(|text| parse(&text))
        .with_context(|| format!("cannot use the tile sizes in {}", path.display()))
}

fn parse(text: &str) -> Result<Tuning> {
    /// All that every version has in common.
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    let text = text.trim_start_matches('\u{feff}');
    let Header { version } = serde_json::from_str(text).context(DAMAGED)?;
    ensure!(
        version <= VERSION,
        "it has version {version}, from a newer Asterix; this one reads version {VERSION}"
    );
    ensure!(version > 0, "{DAMAGED}: there is no version 0");
    let Contents { backend, tilings, .. } = serde_json::from_str(text).context(DAMAGED)?;
    let checked = |Entry { file, line, ordinal, sizes }| {
        let is_valid = !sizes.is_empty() && sizes.iter().all(|size| (1..=MAX_SIZE).contains(size));
        ensure!(is_valid, "the sizes for {file}:{line} are {sizes:?}, but must be from 1 to {MAX_SIZE}");
        Ok(TunedTiles { file, line, ordinal, sizes })
    };
    Ok(Tuning {
        backend: backend.unwrap_or_default(),
        tiles: tilings.into_iter().map(checked).collect::<Result<_>>()?,
    })
}

pub fn text(tuning: Tuning) -> Result<String> {
    let entry = |TunedTiles { file, line, ordinal, sizes }| Entry { file, line, ordinal, sizes };
    let backend = Some(tuning.backend).filter(|&backend| backend != Backend::default());
    let contents =
        Contents { version: VERSION, backend, tilings: tuning.tiles.into_iter().map(entry).collect() };
    Ok(serde_json::to_string_pretty(&contents)? + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_reads_back() {
        let tuned = vec![TunedTiles { file: "é \"x\".c".into(), line: 7, ordinal: 1, sizes: vec![8, 512] }];
        let tuning = || Tuning { backend: Backend::Cc, tiles: tuned.clone() };
        assert_eq!(parse(&text(tuning()).unwrap()).unwrap(), tuning());
    }
}
