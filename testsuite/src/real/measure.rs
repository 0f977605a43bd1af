//! Compile time, compiler memory and run time of the real programs, beside `gcc -O2`.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;
use comfy_table::{Table, presets};

use super::Project;
use crate::process::{self, Outcome};
use crate::programs::Program;

#[derive(Args)]
pub struct Measurement {
    /// The programs [default: all]
    projects: Vec<Project>,

    /// How much work each program does
    #[arg(long, default_value_t = 40)]
    scale: u32,

    /// Keep the best of this many runs
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

impl Measurement {
    pub fn run(&self, asterix: &Path) -> Result<()> {
        let mut table = Table::new();
        table.load_preset(presets::ASCII_MARKDOWN);
        table.set_header(["gcc -O2 / Asterix", "Compile (s)", "Compiler (MiB)", "Run (s)", "Run ratio"]);
        for project in if self.projects.is_empty() { &Project::ALL[..] } else { &self.projects } {
            table.add_row(self.row(asterix, &project.program(self.scale)?)?);
        }
        println!("{table}");
        Ok(())
    }

    fn row(&self, asterix: &Path, program: &Program) -> Result<[String; 5]> {
        let folder = tempfile::tempdir()?;
        let executables = ["gcc", "asterix"].map(|name| folder.path().join(name));
        let builds = [
            build(Command::new("gcc").args(["-O2", "-w"]), program, &executables[0])?,
            build(Command::new(asterix).args(["build", "--no-fallback"]), program, &executables[1])?,
        ];
        let mut best = [f64::INFINITY; 2];
        for _ in 0..self.runs {
            let [theirs, ours] = executables.each_ref().map(|executable| {
                process::succeed(
                    process::built_program(executable).args(&program.arguments).current_dir(folder.path()),
                )
            });
            let (theirs, ours) = (theirs?, ours?);
            ensure!(ours.agrees_with(&theirs), "{}: the output differs from gcc's", program.name);
            best = [best[0].min(theirs.time.as_secs_f64()), best[1].min(ours.time.as_secs_f64())];
        }
        let pair = |[theirs, ours]: [f64; 2], digits: usize| format!("{theirs:.digits$} / {ours:.digits$}");
        Ok([
            program.name.clone(),
            pair(builds.each_ref().map(|build| build.time.as_secs_f64()), 1),
            pair(builds.each_ref().map(|build| build.peak_memory as f64 / f64::from(1 << 20)), 0),
            pair(best, 2),
            format!("{:.2}", best[1] / best[0]),
        ])
    }
}

fn build(compiler: &mut Command, program: &Program, executable: &Path) -> Result<Outcome> {
    compiler.args(&program.flags).args(&program.files).args(["-lm", "-o"]).arg(executable);
    process::succeed(compiler)
}
