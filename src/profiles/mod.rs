//! Profiles on the command line: reading them, asking for them, and putting what they show into words.

mod dot;
mod guide;
mod phases;
mod tasks;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use asterix_ir::Module;
use asterix_profile::program::digest;
use asterix_profile::{Profile, Recording};
use asterix_transform::Recorder;
use clap::Args;

pub use self::dot::{control_dot, node_name, tasks_dot};
pub use self::guide::{Finding, Guide};
pub use self::phases::phases_text;
pub use self::tasks::tasks_text;

#[derive(Args, Clone, Default)]
pub struct KernelFlags {
    /// Treat each call of this function as one kernel of this kind, such as fft
    #[arg(long = "kernel", value_name = "FUNCTION=KIND", value_parser = label)]
    kernels: Vec<(String, String)>,
}

#[derive(Args, Clone, Default)]
pub struct RecordingFlags {
    /// Record blocks, calls and trip counts, but no memory, which is much quicker
    #[arg(long)]
    control_only: bool,

    #[command(flatten)]
    kernels: KernelFlags,
}

/// The profiles that a command is about.
#[derive(Args)]
pub struct Profiles {
    /// Profiles of one program; their runs are summed
    #[arg(value_name = "PROFILE", required = true)]
    paths: Vec<PathBuf>,
}

fn label(text: &str) -> Result<(String, String)> {
    let parts = text.split_once('=').filter(|(function, kind)| !function.is_empty() && !kind.is_empty());
    parts
        .map(|(function, kind)| (function.into(), kind.into()))
        .context("expected a function and a kind, such as transform=fft")
}

impl KernelFlags {
    /// Fails if one names no function of the program.
    pub fn labels(&self, is_defined: impl Fn(&str) -> bool) -> Result<BTreeMap<String, String>> {
        if let Some((name, kind)) = self.kernels.iter().find(|(name, _)| !is_defined(name)) {
            bail!("--kernel {name}={kind}: the program has no such function");
        }
        Ok(self.kernels.iter().cloned().collect())
    }
}

impl RecordingFlags {
    pub fn is_given(&self) -> bool {
        self.control_only || !self.kernels.kernels.is_empty()
    }

    /// Makes the program add each of its runs to this profile.
    pub fn instrument(&self, module: &mut Module, profile: &Path) -> Result<()> {
        let path =
            std::path::absolute(profile).with_context(|| format!("cannot find {}", profile.display()))?;
        let kernels = self
            .kernels
            .labels(|name| module.functions.keys().any(|&id| module.symbols[id].source_name() == name))?;
        let path = path.as_os_str().as_bytes();
        asterix_transform::instrument(
            module,
            &Recorder { path, follows_memory: !self.control_only, kernels, identify: &identify },
        );
        Ok(())
    }
}

fn identify(source: &str) -> Option<(String, u64)> {
    let path = fs::canonicalize(source).ok().filter(|path| path.is_file())?;
    Some((path.to_str()?.to_owned(), digest(&fs::read(&path).ok()?)))
}

fn refusal(path: &Path) -> String {
    format!("cannot use the profile {}", path.display())
}

/// All their runs as one recording.
pub fn merge<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<Recording> {
    let mut whole: Option<Recording> = None;
    for path in paths {
        let add = || -> Result<Recording> {
            let recording = Recording::parse(&fs::read(path)?)?;
            Ok(if let Some(so_far) = whole { so_far.merge(recording)? } else { recording })
        };
        whole = Some(add().with_context(|| refusal(path))?);
    }
    whole.context("there is no profile to read")
}

/// Whether or not its sources have changed since.
pub fn read(path: &Path) -> Result<Profile> {
    merge([path])?.profile().with_context(|| refusal(path))
}

/// Refuses them if a source is still in its place and has changed, since their lines would mislead.
pub fn read_fresh(paths: &[PathBuf]) -> Result<Profile> {
    let recording = merge(paths.iter().map(PathBuf::as_path))?;
    let fresh = || -> Result<Profile> {
        let profile = recording.profile()?;
        for file in &profile.program.files {
            let has_changed = file
                .identity
                .as_ref()
                .is_some_and(|then| identify(&then.0).is_some_and(|now| now.1 != then.1));
            ensure!(
                !has_changed,
                "it is stale: {} has changed since; run `asterix profile` again",
                file.path
            );
        }
        Ok(profile)
    };
    fresh().with_context(|| refusal(&paths[0]))
}

impl Profiles {
    pub fn read(&self) -> Result<Profile> {
        read_fresh(&self.paths)
    }
}

/// To two or three digits, as in `12 ms`.
pub fn duration(seconds: f64) -> String {
    const YEAR: f64 = 365.0 * 86_400.0;
    if seconds > YEAR {
        return "more than a year".to_owned();
    }
    let units = [("s", 1.0), ("ms", 1e-3), ("us", 1e-6)];
    let (unit, size) = units.into_iter().find(|&(_, size)| seconds >= size).unwrap_or(("ns", 1e-9));
    let number = seconds / size;
    if (1.0..10.0).contains(&number) { format!("{number:.1} {unit}") } else { format!("{number:.0} {unit}") }
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// To three digits, as in `12.5 M`.
pub fn amount(number: f64) -> String {
    let power = (number.max(1.0).log10() as usize / 3).min(4);
    let scaled = number / 1000f64.powi(power as i32);
    let decimals = if power == 0 { 0 } else { 2 - (scaled.log10() as usize).min(2) };
    format!("{scaled:.decimals$}{}", ["", " k", " M", " G", " T"][power])
}

pub fn counted(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Without rules, and with numbers in the first columns.
pub fn table(headings: &[&str], numbers: usize, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_preset(comfy_table::presets::NOTHING).set_header(headings).add_rows(rows);
    table
        .column_iter_mut()
        .take(numbers)
        .for_each(|column| column.set_cell_alignment(comfy_table::CellAlignment::Right));
    table.trim_fmt() + "\n"
}
