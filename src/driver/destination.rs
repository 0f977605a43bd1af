//! Putting a finished file in place. Until then an older one stays intact, and an input always does.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::output;

pub struct Destination<'a> {
    path: &'a Path,
}

impl<'a> Destination<'a> {
    /// For text, which may well be C. The name `-` stands for standard output.
    pub fn for_text(path: &'a Path) -> Result<Self> {
        ensure!(!path.is_dir(), "cannot write {}: it is a folder; name the file with -o", path.display());
        let destination = Destination { path };
        ensure!(destination.folder().is_dir(), "cannot write {}: its folder does not exist", path.display());
        Ok(destination)
    }

    /// For anything else, which nobody means to write over a C file.
    pub fn for_code(path: &'a Path, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Result<Self> {
        let destination = Destination::for_text(path)?.sparing(inputs)?;
        let is_source = path.extension().is_some_and(|extension| extension == "c" || extension == "h");
        ensure!(!(is_source && path.is_file()), "cannot write {}: it is a C source file", path.display());
        Ok(destination)
    }

    /// Refuses to be one of these files, under whatever name.
    pub fn sparing(self, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Result<Self> {
        let own = identity(self.path);
        let is_input = own.is_some() && inputs.into_iter().any(|input| identity(input.as_ref()) == own);
        ensure!(!is_input, "cannot write {}: it is one of the input files", self.path.display());
        Ok(self)
    }

    /// Makes this a copy of `finished`.
    pub fn install(self, finished: &Path) -> Result<()> {
        if self.path == Path::new("-") {
            return output::print_bytes(&fs::read(finished)?);
        }
        self.replace_with(finished).with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn replace_with(&self, finished: &Path) -> io::Result<()> {
        let mut contents = File::open(finished)?;
        // A device, a pipe or an open stream such as /dev/stdout is written to, not replaced.
        let is_stream =
            ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|s| self.path.starts_with(s));
        if is_stream || self.path.exists() && !self.path.is_file() {
            return io::copy(&mut contents, &mut File::options().append(true).open(self.path)?).map(drop);
        }
        let mut fresh = tempfile::Builder::new().prefix(".asterix").tempfile_in(self.folder())?;
        io::copy(&mut contents, fresh.as_file_mut())?;
        fresh.as_file().set_permissions(contents.metadata()?.permissions())?;
        Ok(fresh.into_temp_path().persist(self.path)?)
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()))
}
