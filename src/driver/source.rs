//! Compiles one source file to ASIF, or has the host compiler take it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use asterix_frontend::Error as FrontendError;
use asterix_ir::Module;

use super::unit::{Settings, Unit};
use super::{MathFlags, Scratch, host, verifies_every_pass, verify};
use crate::output;

/// They keep the host compiler's results those of an unoptimized build.
const EXACT: [&str; 3] = ["-ffp-contract=off", "-frounding-math", "-fno-strict-aliasing"];

#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    pub language: Language,
    pub flags: CompileFlags,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Preprocessed,
    Asif,
    /// The host compiler's business, under its name for `-x`.
    Other(String),
}

#[derive(Clone, Default)]
pub struct CompileFlags {
    pub frontend: asterix_frontend::Options,
    pub settings: Settings,
    /// `-frounding-math`: the program may change the rounding mode.
    pub strict_float: bool,
    pub math: MathFlags,
    /// What the host compiler gets, should it take the file.
    pub host: Vec<OsString>,
    /// Why it must.
    pub refusal: Option<String>,
}

/// What the front end makes of a source.
pub enum Reading {
    Unit(Unit),
    /// Perhaps valid, but not for Asterix: the reason in one line, and in full.
    Refused {
        reason: String,
        error: anyhow::Error,
    },
    /// Assembly, or a header to precompile. There are no loops to miss.
    NotOurs,
}

pub enum Compiled {
    Unit(Unit),
    /// By the host compiler.
    Object {
        path: PathBuf,
        is_fallback: bool,
    },
}

impl Language {
    pub fn is_c(&self) -> bool {
        matches!(self, Language::C | Language::Preprocessed)
    }

    /// The name for `-x`.
    pub fn name(&self) -> &str {
        match self {
            Language::C => "c",
            Language::Preprocessed => "cpp-output",
            Language::Asif => "asif",
            Language::Other(name) => name,
        }
    }
}

impl Source {
    pub fn read(&self) -> Result<Reading> {
        ensure_readable(&self.path)?;
        let refuse = |reason: String| {
            Ok(Reading::Refused { error: anyhow!("{}: {reason}", self.path.display()), reason })
        };
        let mut module = match (&self.language, &self.flags.refusal) {
            (Language::Asif, _) => read_asif(&self.path).with_context(|| self.path.display().to_string())?,
            (Language::Other(name), _) if name.starts_with("assembler") || name.ends_with("-header") => {
                return Ok(Reading::NotOurs);
            }
            (Language::Other(name), _) => return refuse(format!("it is {name}, not C")),
            (_, Some(reason)) => return refuse(reason.clone()),
            (_, None) => match asterix_frontend::compile(&self.path, &self.frontend_options()) {
                Ok(module) => module,
                Err(error) => return refusal(error),
            },
        };
        if self.flags.strict_float {
            module.functions.values_mut().for_each(|function| function.strict_float = true);
        }
        self.flags.math.apply(&mut module);
        if cfg!(debug_assertions) || verifies_every_pass() {
            verify(&module, "lower")?;
        }
        Ok(Reading::Unit(Unit { module, settings: self.flags.settings.clone() }))
    }

    /// Hands the file to the host compiler if `reading` calls for that. `step` is `-c` or `-S`, with any
    /// further flags.
    pub fn finish(
        &self,
        reading: Reading,
        step: &[OsString],
        may_fall_back: bool,
        scratch: &Scratch,
    ) -> Result<Compiled> {
        let reason = match reading {
            Reading::Unit(unit) => return Ok(Compiled::Unit(unit)),
            Reading::Refused { error, .. } if !may_fall_back => return Err(error),
            Reading::Refused { reason, .. } => Some(reason),
            Reading::NotOurs => None,
        };
        let path = scratch.path(self.path.with_extension("o"))?;
        let mut command = host::compiler()?;
        if self.language.is_c() {
            command.args(EXACT);
        }
        command.args(&self.flags.host).args(step).args(self.operands()).arg("-o").arg(&path);
        let result = host::run(&mut command)?;
        output::relay(&result)?;
        let name = self.path.display();
        match (&reason, result.status.success()) {
            (Some(reason), true) => {
                output::note(format_args!(
                    "warning: {name} stays serial: the host compiler took it ({reason})"
                ));
            }
            (Some(reason), false) => {
                bail!("the host compiler failed on {name}, which it was given ({reason})")
            }
            (None, succeeded) => ensure!(succeeded, "the host compiler failed on {name}"),
        }
        Ok(Compiled::Object { path, is_fallback: reason.is_some() })
    }

    /// The file, as the host compiler's command line names it.
    pub fn operands(&self) -> [OsString; 3] {
        ["-x".into(), self.language.name().into(), host::as_operand(&self.path).into()]
    }

    fn frontend_options(&self) -> asterix_frontend::Options {
        let mut options = self.flags.frontend.clone();
        options.host_compiler = Some(host::compiler);
        if self.language == Language::Preprocessed {
            options.preprocessor_args.push("-fpreprocessed".into());
        }
        options
    }
}

/// Only what the front end knows that it lacks is a reason to fall back. Any other error stands.
fn refusal(error: FrontendError) -> Result<Reading> {
    match &error {
        FrontendError::Unsupported(all) if let Some(first) = all.first() => {
            let reason = format!("{}:{}: {}", first.file, first.line, first.message);
            Ok(Reading::Refused { reason, error: error.into() })
        }
        _ => Err(error.into()),
    }
}

pub fn ensure_readable(file: &Path) -> Result<()> {
    let metadata = fs::metadata(file).with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(!metadata.is_dir(), "cannot read {}: it is a folder", file.display());
    Ok(())
}

pub fn starts_with(path: &Path, magic: &[u8]) -> bool {
    let mut start = vec![0; magic.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == magic
}

/// Anyone may have written the text, so it is always verified.
fn read_asif(file: &Path) -> Result<Module> {
    let bytes = fs::read(file)?;
    let module = asterix_ir::parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))?;
    asterix_ir::verify(&module)?;
    Ok(module)
}
