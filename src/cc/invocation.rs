//! Reads gcc's command line.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::flags::{self, Role};
use crate::driver::{CompileFlags, Instructions, Language, Word};

/// How far to go. Of several, the earliest counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Query,
    /// `-M`, `-MM`
    ListDependencies,
    /// `-E`
    Preprocess,
    /// `-fsyntax-only`
    Check,
    /// `-S`
    Assembly,
    /// `-c`
    Object,
    #[default]
    Link,
}

pub enum Operand {
    /// The path `-` is standard input.
    Source(PathBuf, Language),
    Link(Word),
}

#[derive(Default)]
pub struct Dependencies {
    /// The `-M` flags, except `-MF`.
    pub flags: Vec<OsString>,
    /// `-MD` or `-MMD`: a file is written on the side.
    pub on_the_side: bool,
    pub file: Option<PathBuf>,
    pub has_target: bool,
}

#[derive(Default)]
pub struct Invocation {
    pub step: Step,
    pub output: Option<PathBuf>,
    pub operands: Vec<Operand>,
    pub flags: CompileFlags,
    pub dependencies: Dependencies,
    pub verbose: bool,
    /// Whether a link says what went parallel.
    pub summarizes: bool,
    /// The hardening that was asked for.
    pub hardening: Vec<String>,
    /// The last `-x`.
    language: Option<Language>,
    is_pic: bool,
    binds_locally: bool,
    has_debug_info: bool,
    processor: Option<String>,
}

impl Invocation {
    /// Sources and the paths of headers start at `folder`.
    pub fn parse(words: Vec<OsString>, folder: &Path) -> Result<Invocation> {
        let mut invocation = Invocation::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy().into_owned();
            if !text.starts_with('-') || text == "-" {
                invocation.operand(folder.join(word));
                continue;
            }
            let value = flags::takes_value(&text).then(|| words.next());
            let value =
                value.map(|value| value.with_context(|| format!("`{text}` needs a value"))).transpose()?;
            invocation.flag(word, value, folder);
        }
        invocation.conclude();
        Ok(invocation)
    }

    pub fn sources(&self) -> impl Iterator<Item = (&Path, &Language)> {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Source(path, language) => Some((path.as_path(), language)),
            Operand::Link(_) => None,
        })
    }

    /// Every file among the operands.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Source(path, _) | Operand::Link(Word::File(path)) => Some(path.as_path()),
            Operand::Link(_) => None,
        })
    }

    fn operand(&mut self, path: PathBuf) {
        let usual = if path == Path::new("-") { Some(Language::C) } else { language_of(&path) };
        self.operands.push(match self.language.clone().or(usual) {
            Some(language) => Operand::Source(path, language),
            None => Operand::Link(Word::File(path)),
        });
    }

    fn flag(&mut self, word: OsString, value: Option<OsString>, folder: &Path) {
        let text = word.to_string_lossy().into_owned();
        // The value of a flag that starts with `name`, whether or not a space comes between.
        let value_of = |name: &str| {
            let joined = word.as_bytes().strip_prefix(name.as_bytes())?;
            Some(value.clone().unwrap_or_else(|| OsStr::from_bytes(joined).to_owned()))
        };
        if let Some(step) = step_of(&text) {
            self.step = self.step.min(step);
            self.dependencies.flags.extend((step == Step::ListDependencies).then_some(word));
        } else if let Some(path) = value_of("-o") {
            self.output = Some(path.into());
        } else if let Some(path) = value_of("-MF") {
            self.dependencies.file = Some(path.into());
        } else if let Some(name) = value_of("-x") {
            self.language = language_named(&name.to_string_lossy());
        } else if let Some(name) = value_of("-l") {
            self.link(Word::Library(name));
        } else if let Some(option) = value_of("-Xlinker") {
            self.link(Word::Linker(option));
        } else if let Some(options) = value_of("-Wl,") {
            for option in options.as_bytes().split(|&byte| byte == b',') {
                self.link(Word::Linker(OsStr::from_bytes(option).to_owned()));
            }
        } else if let Some((name, path)) =
            flags::WITH_PATH.iter().find_map(|name| Some((name, value_of(name)?)))
        {
            // A header that is not in the folder is looked for on the search path.
            let is_searched = ["-include", "-imacros"].contains(name) && !folder.join(&path).exists();
            let path = if is_searched { path } else { folder.join(path).into() };
            self.pass_on(Role::Preprocessor, vec![name.into(), path]);
        } else {
            let spelled = text.clone() + &value.as_deref().unwrap_or_default().to_string_lossy();
            self.note_meaning(&spelled, flags::role(&text));
            self.pass_on(flags::role(&text), [word].into_iter().chain(value).collect());
        }
    }

    fn link(&mut self, word: Word) {
        self.operands.push(Operand::Link(word));
    }

    /// Gives a flag to the tools that it concerns.
    fn pass_on(&mut self, role: Role, words: Vec<OsString>) {
        use Role::*;
        if matches!(role, Preprocessor | PreprocessorAndLink) {
            self.flags.frontend.preprocessor_args.extend(words.clone());
        }
        if matches!(role, PreprocessorAndLink | Link | Unknown) {
            words.iter().for_each(|word| self.link(Word::Flag(word.clone())));
        }
        match role {
            Query => self.step = Step::Query,
            Dependencies => self.dependencies.flags.extend(words),
            Link | Superseded => {}
            Preprocessor | PreprocessorAndLink | Harmless | Hardening | Unknown => {
                self.flags.host.extend(words)
            }
        }
    }

    /// Records what a flag means to Asterix itself.
    fn note_meaning(&mut self, flag: &str, role: Role) {
        self.flags.math.note(flag);
        let frontend = &mut self.flags.frontend;
        let is_on = !flag.starts_with("-fno-");
        match flag {
            _ if role == Role::Unknown => self.refuse(flag),
            "-fwrapv" | "-fno-wrapv" => frontend.wrapv = is_on,
            "-fstrict-overflow" | "-fno-strict-overflow" => frontend.wrapv = !is_on,
            "-fcommon" | "-fno-common" => frontend.common = is_on,
            "-frounding-math" | "-fno-rounding-math" => self.flags.strict_float = is_on,
            "-fsemantic-interposition" | "-fno-semantic-interposition" => self.binds_locally = !is_on,
            "-fPIC" | "-fpic" | "-fno-PIC" | "-fno-pic" => self.is_pic = is_on,
            "-fPIE" | "-fpie" => self.is_pic = false,
            "-MD" | "-MMD" => self.dependencies.on_the_side = true,
            "-v" => {
                (self.verbose, self.summarizes) = (true, true);
            }
            "-fno-stack-protector" => self.hardening.retain(|asked| !asked.starts_with("-fstack-protector")),
            _ if role == Role::Hardening => self.hardening.push(flag.to_owned()),
            _ if flag.contains("_FORTIFY_SOURCE") => {
                self.hardening.retain(|asked| !asked.contains("_FORTIFY_SOURCE"));
                let is_off = flag.ends_with("-U_FORTIFY_SOURCE") || flag.ends_with("=0");
                self.hardening.extend((!is_off).then(|| flag.to_owned()));
            }
            _ if flag.starts_with("-MT") || flag.starts_with("-MQ") => self.dependencies.has_target = true,
            _ if flag.starts_with("-fopt-info") => self.summarizes = true,
            _ if let Some(kind) = flag.strip_prefix("-fvisibility=") => frontend.hidden = kind != "default",
            _ if let Some(name) = flag.strip_prefix("-march=") => self.processor = Some(name.to_owned()),
            "-g0" | "-ggdb0" => self.has_debug_info = false,
            _ if flags::is_among(flag, &["-g", "-g1", "-g2", "-g3", "-ggdb*", "-gdwarf*"]) => {
                self.has_debug_info = true
            }
            _ => {}
        }
    }

    fn refuse(&mut self, flag: &str) {
        self.flags.refusal.get_or_insert_with(|| format!("Asterix does not support `{flag}`"));
    }

    fn conclude(&mut self) {
        self.flags.settings.instructions = match self.processor.take() {
            Some(name) if name == "native" => Instructions::Native,
            Some(name) if flags::is_among(&name, flags::FROM_V3) => Instructions::V3,
            Some(name) if flags::is_among(&name, flags::BEFORE_V2) => {
                self.refuse(&format!("-march={name}"));
                Instructions::V2
            }
            _ => Instructions::V2,
        };
        self.flags.settings.interposable = self.is_pic && !self.binds_locally;
        if self.has_debug_info {
            self.flags.settings.enable_debug_info();
        }
        // Under -O the C library's headers would put their own inline versions in the place of known functions.
        self.flags.frontend.preprocessor_args.extend(["-fno-inline".into(), "-Wp,-U_FORTIFY_SOURCE".into()]);
    }
}

fn step_of(flag: &str) -> Option<Step> {
    Some(match flag {
        "-M" | "-MM" => Step::ListDependencies,
        "-E" => Step::Preprocess,
        "-fsyntax-only" => Step::Check,
        "-S" => Step::Assembly,
        "-c" => Step::Object,
        _ => return None,
    })
}

/// As in gcc, a file of no known kind is for the linker.
fn language_of(path: &Path) -> Option<Language> {
    language_named(match path.extension()?.to_str()? {
        "c" => "c",
        "i" => "cpp-output",
        "asif" => "asif",
        "h" => "c-header",
        "s" => "assembler",
        "S" | "sx" => "assembler-with-cpp",
        "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP" => "c++",
        "ii" => "c++-cpp-output",
        "m" => "objective-c",
        _ => return None,
    })
}

fn language_named(name: &str) -> Option<Language> {
    let ours =
        [Language::C, Language::Preprocessed, Language::Asif].into_iter().find(|ours| ours.name() == name);
    (name != "none").then(|| ours.unwrap_or(Language::Other(name.to_owned())))
}
