//! `asterix build`

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;

use crate::driver::{self, BuildOptions, Built};
use crate::inputs::Inputs;
use crate::output;

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    inputs: Inputs,

    /// The executable [default: the first file's name without its extension, in the current folder]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    #[command(flatten)]
    options: BuildOptions,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Build {
    pub fn run(self) -> Result<()> {
        let executable = self.output.as_deref().unwrap_or(self.inputs.program_name());
        self.check_destination(executable)?;
        let built = self.build_and_replace(executable)?;
        let summary = built.summary.trim_end();
        if self.json {
            let fallbacks: Vec<_> = built.fallbacks.iter().map(|file| file.to_string_lossy()).collect();
            output::print_json(
                &json!({ "output": executable.to_string_lossy(), "summary": summary, "fallbacks": fallbacks }),
            )
        } else {
            output::print(format_args!("{summary}\n"))
        }
    }

    fn check_destination(&self, executable: &Path) -> Result<()> {
        let name = executable.display();
        let identity = |path: &Path| fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()));
        let Some(existing) = identity(executable) else { return Ok(()) };
        ensure!(!executable.is_dir(), "cannot write {name}: it is a folder; name the executable with -o");
        let is_input = self.inputs.files.iter().any(|file| identity(file) == Some(existing));
        ensure!(!is_input, "cannot write {name}: it is one of the input files");
        let is_source = executable.extension().is_some_and(|extension| extension == "c" || extension == "h");
        ensure!(!is_source, "cannot write {name}: it is a C source file");
        Ok(())
    }

    /// An older file of that name stays intact until the new one is complete.
    fn build_and_replace(&self, executable: &Path) -> Result<Built> {
        let cannot_write = || format!("cannot write {}", executable.display());
        // A device such as /dev/null is written to, not replaced.
        let is_device = executable.exists() && !executable.is_file();
        let folder = match executable.parent() {
            Some(folder) if !is_device => tempfile::Builder::new().prefix(".asterix").tempdir_in(folder),
            _ => tempfile::tempdir(),
        };
        let folder = folder.with_context(cannot_write)?;
        let fresh = folder.path().join("program");
        let built = driver::build(&self.inputs, &self.options, &fresh)?;
        if is_device { fs::write(executable, fs::read(&fresh)?) } else { fs::rename(&fresh, executable) }
            .with_context(cannot_write)?;
        Ok(built)
    }
}
