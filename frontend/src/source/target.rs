//! Whether the host compiler, with the user's flags, has the target that Asterix assumes.

use std::ffi::OsString;
use std::sync::Mutex;

use super::preprocess::host_compiler;
use crate::Options;

/// Predefined macros that must be present, or absent, and words for a target of which that is not true.
const EXPECTED: &[(&str, bool, &str)] = &[
    ("__x86_64__ 1", true, OTHER_TARGET),
    ("__LP64__ 1", true, OTHER_TARGET),
    ("__linux__ 1", true, OTHER_TARGET),
    ("__CHAR_UNSIGNED__ 1", false, "an unsigned plain `char`"),
    ("__SIZEOF_WCHAR_T__ 4", true, "a short `wchar_t`"),
    ("__LDBL_MANT_DIG__ 64", true, "another format of `long double`"),
    ("__FLT_EVAL_METHOD__ 2", false, "arithmetic with excess precision"),
];
const OTHER_TARGET: &str = "targets other than 64-bit x86-64 Linux";

/// Words for what is not supported. The host is asked once for each set of flags.
pub fn difference(options: &Options) -> Option<&'static str> {
    static ANSWERS: Mutex<Vec<(Vec<OsString>, Option<&str>)>> = Mutex::new(Vec::new());
    let may_matter = |arg: &&OsString| matches!(arg.as_encoded_bytes(), [b'-', b'm' | b'f', ..]);
    let flags: Vec<OsString> = options.preprocessor_args.iter().filter(may_matter).cloned().collect();
    let mut answers = ANSWERS.lock().expect("asking does not panic");
    if let Some(&(_, answer)) = answers.iter().find(|(asked, _)| *asked == flags) {
        return answer;
    }
    let answer = ask(&flags, options);
    answers.push((flags, answer));
    answer
}

/// If the host fails here, it fails on the file too, and that is reported.
fn ask(flags: &[OsString], options: &Options) -> Option<&'static str> {
    let output =
        host_compiler(options).ok()?.args(flags).args(["-dM", "-E", "-x", "c", "/dev/null"]).output().ok()?;
    let macros = String::from_utf8_lossy(&output.stdout);
    let is_defined =
        |definition| macros.lines().any(|line| line.strip_prefix("#define ") == Some(definition));
    let found = EXPECTED.iter().find(|&&(definition, present, _)| is_defined(definition) != present);
    found.filter(|_| macros.contains("#define __STDC__")).map(|&(.., what)| what)
}
