//! `asterix run`

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use clap::Args;

use crate::driver::{self, BuildOptions, openmp};
use crate::inputs::Inputs;
use crate::output;
use crate::tune::TuningFlags;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    inputs: Inputs,

    #[command(flatten)]
    options: BuildOptions,

    #[command(flatten)]
    tuning: TuningFlags,

    /// Arguments for the program
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

impl Run {
    /// The program takes this process over, so its exit status and its signals need no passing on.
    pub fn run(mut self) -> Result<()> {
        self.options.optimization.tuning = self.tuning.file(&self.inputs);
        let executable = self.build_unnamed()?;
        let mut program = Command::new(format!("/proc/self/fd/{}", executable.as_raw_fd()));
        let error = program.arg0(self.inputs.program_name()).args(&self.arguments).exec();
        Err(error).context("cannot start the program")
    }

    /// The executable, open but already deleted, since nobody will be left to clean up.
    fn build_unnamed(&self) -> Result<File> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let executable = folder.path().join("program");
        let product =
            if self.options.emit.is_some() { executable.with_extension("c") } else { executable.clone() };
        output::note(driver::build(&self.inputs, &self.options, &product)?.summary);
        if self.options.emit.is_some() {
            openmp::build(&product, &self.inputs, &executable)?;
        }
        File::open(&executable).context("cannot open the built program")
    }
}
