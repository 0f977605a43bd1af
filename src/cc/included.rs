//! The files that the sources of a command line include, which no output may replace.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::invocation::Invocation;
use crate::driver::host;

/// As far as the preprocessor gets. A fault in a source is for the compilation to report.
pub fn files(invocation: &Invocation) -> Vec<PathBuf> {
    // A pipe can be read only once.
    let sources = invocation.sources().filter(|(path, _)| path.is_file());
    let rules = sources.filter_map(|(path, language)| {
        let mut command = host::compiler().ok()?;
        command.args(&invocation.flags.host).args(["-M", "-MG", "-x", language.name()]);
        command.arg(host::as_operand(path)).output().ok()
    });
    rules.flat_map(|rule| names(&rule.stdout)).collect()
}

/// The words of a rule for make.
fn names(mut rule: &[u8]) -> Vec<PathBuf> {
    let (mut names, mut name) = (Vec::new(), Vec::new());
    loop {
        rule = match rule {
            [] => return names,
            [b'\\', b'\n', rest @ ..] | [b' ' | b'\n', rest @ ..] => {
                names
                    .extend((!name.is_empty()).then(|| OsString::from_vec(std::mem::take(&mut name)).into()));
                rest
            }
            [b'\\', byte @ (b' ' | b'\t' | b'#'), rest @ ..]
            | [b'$', byte @ b'$', rest @ ..]
            | [byte, rest @ ..] => {
                name.push(*byte);
                rest
            }
        };
    }
}
