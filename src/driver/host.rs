//! The host's C compiler: the preprocessor, the linker, and the compiler of last resort.

use std::env;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use anyhow::Result;

/// Names the host compiler, for a user whose `cc` is not the right one.
const CHOICE: &str = "ASTERIX_HOST_CC";

/// Lists the programs that Asterix took for the host compiler on the way to this process. If one of them is
/// a script or a cache that leads back to Asterix, it is not tried again.
const CALLERS: &str = "ASTERIX_CALLERS";

/// The compiler, and the value of [`CALLERS`] for it.
static HOST: LazyLock<Option<(PathBuf, OsString)>> = LazyLock::new(find);

/// A command for the host compiler, which is never Asterix itself.
pub fn compiler() -> io::Result<Command> {
    let Some((program, callers)) = &*HOST else {
        let message = match env::var_os(CHOICE) {
            Some(name) => format!("{CHOICE}={} names no C compiler other than Asterix", name.display()),
            None => format!("Asterix needs gcc on the PATH as `cc` or `gcc`, or named by {CHOICE}"),
        };
        return Err(io::Error::new(ErrorKind::NotFound, message));
    };
    let mut command = Command::new(program);
    command.env(CALLERS, callers);
    Ok(command)
}

/// Whether another Asterix started this one, taking it for the host compiler.
pub fn is_mistaken_for_host() -> bool {
    env::var_os(CALLERS).is_some()
}

fn find() -> Option<(PathBuf, OsString)> {
    let list = |name| env::var_os(name).map_or(Vec::new(), |value| env::split_paths(&value).collect());
    let (folders, callers): (Vec<PathBuf>, Vec<PathBuf>) = (list("PATH"), list(CALLERS));
    let names = env::var_os(CHOICE).map_or(vec!["cc".into(), "gcc".into()], |name| vec![name]);
    let mut candidates = names.into_iter().flat_map(|name| match name.as_encoded_bytes().contains(&b'/') {
        true => vec![PathBuf::from(name)],
        false => folders.iter().map(|folder| Path::new(".").join(folder).join(&name)).collect(),
    });
    let program = candidates.find(|program| is_other_program(program) && !callers.contains(program))?;
    let callers = env::join_paths(callers.iter().chain([&program])).ok()?;
    Some((program, callers))
}

fn is_other_program(program: &Path) -> bool {
    let Ok(real) = program.canonicalize() else { return false };
    real.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        && real.file_name().is_none_or(|name| name != "asterix-cc")
        && env::current_exe().is_ok_and(|own| own != real)
}

/// Runs the host compiler to its end, and keeps what it says.
pub fn run(command: &mut Command) -> Result<Output> {
    command.output().map_err(|cause| {
        anyhow::Error::new(cause).context(format!("cannot run {}", command.get_program().display()))
    })
}

/// Keeps the host compiler from reading a name such as `-x.o` or `@x.o` as an option.
pub fn as_operand(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes() {
        [b'-' | b'@', ..] => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}
