//! `asterix report`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use asterix_aide::Trace;
use asterix_ir::Module;
use asterix_profile::program::file_digest;
use clap::Args;
use serde_json::json;

use super::estimate::Flattening;
use crate::driver::{Backend, Destination, Optimization, Scratch};
use crate::hints::HintFlags;
use crate::inputs::Inputs;
use crate::machines::CoreFlags;
use crate::output;
use crate::profiles::{Guide, RecordingFlags, amount};
use crate::reports::{self, Evidence};

#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    inputs: Inputs,

    /// The page [default: the first file's name with the extension .html, in the current folder]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Add the counts, tasks and phases of this file of `asterix profile`
    #[arg(long, value_name = "PROFILE")]
    profile: Option<PathBuf>,

    /// Add what ran on which core, from the file that the program wrote under ASTERIX_TRACE
    #[arg(long, value_name = "TRACE")]
    trace: Option<PathBuf>,

    /// Profile, build, time and trace the program first; that runs it several times
    #[arg(long, conflicts_with_all = ["profile", "trace"])]
    run: bool,

    #[command(flatten)]
    recording: RecordingFlags,

    #[command(flatten)]
    machine: CoreFlags,

    /// Print what was written as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    flattening: Flattening,

    #[command(flatten)]
    hints: HintFlags,
}

impl Report {
    pub fn run(self) -> Result<()> {
        ensure!(self.run || !self.recording.is_given(), "--control-only and --kernel need --run");
        let path = self.output.clone().unwrap_or(self.inputs.program_name().with_added_extension("html"));
        let given = [&self.profile, &self.trace, &self.inputs.database, &self.machine.machine.machine]
            .into_iter()
            .flatten();
        let (machine, module, scratch) = (self.machine.read()?, self.inputs.module()?, Scratch::new()?);
        let destination = Destination::for_code(&path, given.chain(&self.inputs.files))?
            .sparing(module.files.values().map(|file| &**file))?;
        let flags = Optimization::of(Some(Backend::Cranelift), self.hints);
        let (profile, trace, timing) = if self.run {
            let runs = reports::run::run(
                &self.inputs,
                &flags,
                self.recording,
                &self.flattening.args,
                machine.cores,
                &scratch,
            )?;
            (Some(runs.profile), runs.trace, Some(runs.timing))
        } else {
            (self.profile, self.trace, None)
        };
        let guide = profile.map(|path| Guide::read(&path, &module)).transpose()?;
        let evidence =
            Evidence { guide, trace: trace.map(|path| read_trace(&path, &module)).transpose()?, timing };
        let title = self.inputs.program_name().display().to_string();
        let html =
            reports::page(title, &module, &flags, &self.flattening.options(), machine, evidence)?.html()?;
        destination.install(&scratch.write("report.html", html.as_bytes())?)?;
        if self.json {
            return output::print_json(&json!({ "output": path.to_string_lossy(), "bytes": html.len() }));
        }
        output::note(format_args!("wrote {}: {} bytes", path.display(), amount(html.len() as f64)));
        Ok(())
    }
}

fn read_trace(path: &Path, module: &Module) -> Result<Trace> {
    let paths = || module.files.values().map(|file| &**file);
    let files = paths().map(|path| (file_digest(path, paths()), path.to_owned())).collect();
    let read = || anyhow::Ok(Trace::parse(&fs::read(path)?, &files)?);
    read().with_context(|| format!("cannot use the trace {}", path.display()))
}
