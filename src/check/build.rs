//! The executables to compare. Asterix's are made by `asterix build` itself, so they are what a user gets.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::driver::{Backend, Language, MathFlags, host};
use crate::hints::{HintFlags, Line, Loops};
use crate::inputs::{FileKind, Inputs};
use crate::output;

pub struct Builder<'a> {
    inputs: &'a Inputs,
    hints: HintFlags,
    no_fallback: bool,
    tuning: Option<PathBuf>,
    backend: Option<Backend>,
    profile: Option<PathBuf>,
    folder: TempDir,
    made: Cell<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Default,
    Always,
    Serial,
    /// Without threads, and without reassociation.
    Exact,
}

/// What `build --json` prints.
#[derive(Deserialize)]
pub struct Built {
    #[serde(rename = "output")]
    pub executable: PathBuf,
    pub summary: String,
    fallbacks: Vec<PathBuf>,
}

/// A loop as `explain --json` prints it.
#[derive(Clone, Deserialize, Serialize)]
pub struct Loop {
    pub file: PathBuf,
    pub line: u32,
    pub function: String,
    pub verdict: String,
    pub reason: String,
    pub lanes: Option<u8>,
    pub reassociated: bool,
}

impl Mode {
    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Mode::Default => &[],
            Mode::Always => &["--parallel", "always"],
            Mode::Serial => &["--serial"],
            Mode::Exact => &["--serial", "--no-reassociate"],
        }
    }
}

impl Loop {
    pub fn place(&self) -> Line {
        Line { file: self.file.clone(), number: self.line }
    }
}

impl<'a> Builder<'a> {
    pub fn new(inputs: &'a Inputs, hints: HintFlags, no_fallback: bool) -> Result<Self> {
        ensure!(inputs.database.is_none(), "check cannot take -p: name the files and their flags");
        for file in &inputs.files {
            let is_asif = matches!(FileKind::of(file)?, FileKind::Source(Language::Asif));
            ensure!(
                !is_asif,
                "{}: the host compiler cannot build ASIF, so there is no reference",
                file.display()
            );
        }
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        Ok(Builder {
            inputs,
            hints,
            no_fallback,
            tuning: None,
            backend: None,
            profile: None,
            folder,
            made: Cell::new(0),
        })
    }

    pub fn with_tuning(self, tuning: Option<PathBuf>, backend: Option<Backend>) -> Self {
        Builder { tuning, backend, ..self }
    }

    pub fn with_profile(self, profile: Option<PathBuf>) -> Self {
        Builder { profile, ..self }
    }

    pub fn program_name(&self) -> &Path {
        self.inputs.program_name()
    }

    /// Whether the flags allow other bits than the host compiler's.
    pub fn is_relaxed(&self) -> bool {
        let mut flags = MathFlags::default();
        self.inputs.preprocessor.words().for_each(|word| flags.note(word));
        flags.relaxes()
    }

    /// The build that the user's flags ask for. Only its warnings are shown, since the others repeat them.
    pub fn as_asked(&self) -> Result<Built> {
        let (built, warnings) = self.build(self.hints.arguments())?;
        if !warnings.is_empty() {
            output::note(warnings);
        }
        Ok(built)
    }

    /// Another build, with these loops kept serial too.
    pub fn variant(&self, mode: Mode, kept: &[Loop]) -> Result<PathBuf> {
        Ok(self.build(self.flags(mode, kept))?.0.executable)
    }

    /// The loops of all the files that Asterix compiled.
    pub fn loops(&self, built: &Built, mode: Mode) -> Result<Vec<Loop>> {
        #[derive(Deserialize)]
        struct Explained {
            loops: Vec<Loop>,
        }
        let mut explain = self.asterix("explain", self.flags(mode, &[]))?;
        let files = self.files().filter(|file| !built.fallbacks.contains(file)).collect::<Vec<_>>();
        if files.is_empty() {
            return Ok(Vec::new());
        }
        Ok(answer::<Explained>(explain.args(files).args(self.libraries()))?.0.loops)
    }

    pub fn host(&self, optimization: &str) -> Result<PathBuf> {
        let (mut cc, executable) = (host::compiler()?, self.fresh_name());
        cc.args([optimization, "-w", "-ffp-contract=off"]);
        cc.args(
            self.inputs.preprocessor.0.iter().filter(|word| !word.to_str().is_some_and(MathFlags::includes)),
        );
        cc.args(self.files()).args(self.libraries()).args(["-lm", "-pthread", "-o"]).arg(&executable);
        let result = cc.output().context("cannot run `cc`")?;
        let messages = String::from_utf8_lossy(&result.stderr);
        ensure!(result.status.success(), "the host compiler cannot build the program\n{messages}");
        Ok(executable)
    }

    fn flags(&self, mode: Mode, kept: &[Loop]) -> Vec<String> {
        let mut hints = self.hints.clone();
        hints.require_parallel.clear();
        hints.no_reassociate &= mode != Mode::Exact;
        hints.keep_serial.extend(kept.iter().map(|kept| Loops::At(kept.place())));
        hints.arguments().into_iter().chain(mode.flags().iter().map(|&flag| flag.to_owned())).collect()
    }

    fn build(&self, flags: Vec<String>) -> Result<(Built, String)> {
        let mut build = self.asterix("build", flags)?;
        build.args(self.no_fallback.then_some("--no-fallback")).arg("-o").arg(self.fresh_name());
        answer(build.args(self.files()).args(self.libraries()))
    }

    fn asterix(&self, command: &str, flags: Vec<String>) -> Result<Command> {
        let mut asterix =
            Command::new(std::env::current_exe().context("cannot find Asterix's own executable")?);
        asterix.args([command, "--json"]).args(flags).args(&self.inputs.preprocessor.0);
        asterix.arg(match &self.tuning {
            Some(file) => OsString::from_iter(["--tuning=".as_ref(), file.as_os_str()]),
            None => "--no-tuning".into(),
        });
        asterix.args(self.backend.map(|backend| format!("--backend={}", backend.name())));
        asterix.args(
            self.profile.iter().map(|file| OsString::from_iter(["--profile=".as_ref(), file.as_os_str()])),
        );
        Ok(asterix)
    }

    /// As the user wrote them, since `__FILE__` may be printed, unless `cc` would take one for an option.
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.inputs.files.iter().map(|file| match file.as_os_str().as_encoded_bytes() {
            [b'-' | b'@', ..] => Path::new(".").join(file),
            _ => file.clone(),
        })
    }

    fn libraries(&self) -> impl Iterator<Item = OsString> {
        let folders = self.inputs.library_folders.iter().flat_map(|folder| ["-L".into(), folder.into()]);
        folders.chain(self.inputs.libraries.iter().map(|name| format!("-l{name}").into()))
    }

    fn fresh_name(&self) -> PathBuf {
        self.folder.path().join(format!("program{}", self.made.replace(self.made.get() + 1)))
    }
}

/// What a command of Asterix printed as JSON, and what it said on the side.
fn answer<T: DeserializeOwned>(asterix: &mut Command) -> Result<(T, String)> {
    let Output { status, stdout, stderr } = asterix.output().context("cannot run Asterix")?;
    let messages = String::from_utf8_lossy(&stderr).into_owned();
    ensure!(status.success(), "Asterix cannot build the program\n{messages}");
    Ok((serde_json::from_slice(&stdout)?, messages))
}
