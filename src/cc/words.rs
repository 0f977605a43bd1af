//! The words of a command line, before they are read as gcc's.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, Parser};

use crate::driver::BuildOptions;

/// Deeper than any build tool goes. A file that names itself ends here.
const MAX_RESPONSE_DEPTH: usize = 32;

/// Stands in for `cc`: `make CC=asterix-cc`. It takes gcc's flags, and these as well.
#[derive(Parser)]
#[command(name = "asterix-cc", args_override_self = true)]
#[command(override_usage = "asterix-cc [OPTIONS] [gcc's flags] FILE...")]
pub struct OwnFlags {
    #[command(flatten)]
    pub options: BuildOptions,

    /// At the link, take tile sizes and the back end from this file of `asterix tune`
    #[arg(long, value_name = "FILE")]
    pub tuning: Option<PathBuf>,
}

#[derive(Default)]
pub struct Expanded {
    pub words: Vec<OsString>,
    pub response_files: Vec<PathBuf>,
}

/// Replaces each `@file` with the words in it. Paths start at `folder`.
pub fn expand(words: Vec<OsString>, folder: &Path) -> Result<Expanded> {
    let mut expanded = Expanded::default();
    expand_into(&mut expanded, words, folder, 0)?;
    Ok(expanded)
}

fn expand_into(expanded: &mut Expanded, words: Vec<OsString>, folder: &Path, depth: usize) -> Result<()> {
    for word in words {
        let file = word.as_bytes().strip_prefix(b"@").map(|name| folder.join(OsStr::from_bytes(name)));
        // As in gcc, a word that names no file stays what it is.
        let Some((file, text)) = file.and_then(|file| fs::read(&file).ok().map(|text| (file, text))) else {
            expanded.words.push(word);
            continue;
        };
        ensure!(depth < MAX_RESPONSE_DEPTH, "{}: response files nest too deeply", file.display());
        let words = split(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text));
        expand_into(expanded, words.with_context(|| file.display().to_string())?, folder, depth + 1)?;
        expanded.response_files.push(file);
    }
    Ok(())
}

/// Splits text into words, as a shell would.
pub fn split(text: &[u8]) -> Result<Vec<OsString>> {
    let text: Vec<u8> = text.iter().copied().filter(|&byte| byte != b'\r').collect();
    let words = shlex::bytes::split(&text).context("a quotation is not closed")?;
    Ok(words.into_iter().map(OsString::from_vec).collect())
}

/// Parts the words that [`OwnFlags`] reads from gcc's.
pub fn separate(words: Vec<OsString>) -> (Vec<OsString>, Vec<OsString>) {
    let mut command = OwnFlags::command();
    command.build();
    let (mut own, mut others) = (Vec::new(), Vec::new());
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        let long = text.strip_prefix("--").and_then(|long| long.split('=').next());
        let flag = command.get_arguments().find(|flag| long.is_some() && flag.get_long() == long);
        let (list, takes_value) = match flag {
            Some(flag) => (&mut own, flag.get_action().takes_values() && !text.contains('=')),
            None => (&mut others, super::flags::takes_value(&text)),
        };
        list.push(word);
        list.extend(takes_value.then(|| words.next()).flatten());
    }
    (own, others)
}
