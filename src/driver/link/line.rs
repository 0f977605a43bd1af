//! The linker's command line.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::driver::host;

/// Parts of the C library. They refer to none of a program's own symbols.
const SYSTEM_LIBRARIES: [&str; 5] = ["c", "m", "pthread", "dl", "rt"];

/// Under these the linker treats files, or references between them, in ways that one merged object would undo.
#[rustfmt::skip]
const PER_FILE_OPTIONS: &[&str] = &[
    "wrap", "defsym", "allow-multiple-definition", "muldefs", "exclude-libs", "just-symbols", "start-lib",
    "b", "format", "script", "T", "r", "relocatable",
];

/// These leave out the C library, which the runtime needs.
const WITHOUT_LIBC: [&str; 4] = ["-nostdlib", "-nodefaultlibs", "-nolibc", "-r"];

/// A word of the line. Their order matters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Word {
    File(PathBuf),
    /// `-lNAME`
    Library(OsString),
    /// A flag of the host compiler, such as `-shared`, or such a flag's value.
    Flag(OsString),
    /// What follows `-Xlinker`, or one part of a `-Wl,`.
    Linker(OsString),
}

impl Word {
    pub fn is_system_library(&self) -> bool {
        matches!(self, Word::Library(name) if SYSTEM_LIBRARIES.iter().any(|system| name == system))
    }

    /// Whether the word can bring no code that knows the program's symbols, and exports none of them.
    pub fn is_neutral(&self) -> bool {
        match self {
            Word::Flag(flag) => flag == "-pthread" || flag == "-Wl,--gc-sections",
            _ => self.is_system_library(),
        }
    }

    /// Whether code that nothing uses may refer to what nothing defines.
    pub fn drops_dead_code(&self) -> bool {
        self.linker_option() == Some("gc-sections")
            || matches!(self, Word::Flag(flag) if flag == "-Wl,--gc-sections")
    }

    /// The name of a linker option, without its dashes and value.
    pub fn linker_option(&self) -> Option<&str> {
        let Word::Linker(word) = self else { return None };
        word.to_str()?.trim_start_matches('-').split('=').next()
    }

    /// The word as written, if it rules out linking the files as one program with our runtime.
    pub fn obstacle(&self) -> Option<&OsStr> {
        match self {
            Word::Flag(flag) if self.leaves_out_libc() || flag.as_encoded_bytes().starts_with(b"-T") => {
                Some(flag)
            }
            Word::Linker(word)
                if PER_FILE_OPTIONS.contains(&self.linker_option()?)
                    || matches!(word.as_encoded_bytes(), [b'-', b'T', ..] | [b'@', ..]) =>
            {
                Some(word)
            }
            _ => None,
        }
    }

    fn leaves_out_libc(&self) -> bool {
        matches!(self, Word::Flag(flag) if WITHOUT_LIBC.iter().any(|name| flag == name))
    }
}

/// The host compiler's command that links these words, and libm and threads where they are needed.
pub fn command(words: &[Word], output: &Path) -> Result<Command> {
    let mut command = host::compiler()?;
    for word in words {
        match word {
            Word::File(path) => command.arg(host::as_operand(path)),
            Word::Library(name) => command.arg(OsString::from_iter(["-l".as_ref(), name.as_os_str()])),
            Word::Flag(flag) => command.arg(flag),
            Word::Linker(word) => command.arg("-Xlinker").arg(word),
        };
    }
    if !words.iter().any(Word::leaves_out_libc) {
        command.args(["-Wl,--push-state,--as-needed", "-lm", "-lpthread", "-Wl,--pop-state"]);
    }
    command.arg("-o").arg(output);
    Ok(command)
}
