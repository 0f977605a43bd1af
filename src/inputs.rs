//! The files and flags that name a program, as every command takes them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use asterix_ir::Module;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches, value_parser};

use crate::driver::{self, Language};

#[derive(Args)]
pub struct Inputs {
    /// C files (.c, .i), ASIF files (.asif), objects and libraries (.o, .a, .so)
    #[arg(value_name = "FILE", required_unless_present = "database")]
    pub files: Vec<PathBuf>,

    /// Take the C files and their flags from this compile_commands.json; any FILE narrows the choice
    #[arg(short = 'p', long = "compile-commands", value_name = "DATABASE")]
    pub database: Option<PathBuf>,

    #[command(flatten)]
    pub preprocessor: PreprocessorFlags,

    /// Link with this library; libm and threads need no flag
    #[arg(short = 'l', value_name = "LIBRARY", help_heading = "C options")]
    pub libraries: Vec<String>,

    /// Search this folder for libraries
    #[arg(short = 'L', value_name = "DIR", help_heading = "C options")]
    pub library_folders: Vec<PathBuf>,
}

pub enum FileKind {
    Source(Language),
    /// Machine code, for the linker.
    Binary,
}

impl Inputs {
    /// The C files, the ASIF files and the ASIF in objects as one module, as the front end leaves them.
    pub fn module(&self) -> Result<Module> {
        driver::module(self)
    }

    /// The first file's name, without its folder and extension.
    pub fn program_name(&self) -> &Path {
        Path::new(self.files.first().and_then(|file| file.file_stem()).unwrap_or("a.out".as_ref()))
    }
}

impl FileKind {
    pub fn of(path: &Path) -> Result<FileKind> {
        Ok(match path.extension().and_then(|extension| extension.to_str()) {
            Some("c") => FileKind::Source(Language::C),
            Some("i") => FileKind::Source(Language::Preprocessed),
            Some("asif") => FileKind::Source(Language::Asif),
            Some("o" | "a" | "so") => FileKind::Binary,
            _ if path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so.")) => {
                FileKind::Binary
            }
            _ => bail!("{}: not a .c, .i, .asif, .o, .a or .so file", path.display()),
        })
    }
}

/// Flags for `cc -E`, in the order given: `-DX -UX` differs from `-UX -DX`, which derived parsing would lose.
/// The floating-point flags are among them, since they define macros.
pub struct PreprocessorFlags(pub Vec<OsString>);

/// Each flag as a C compiler spells it, the name of its value, and its help.
const PREPROCESSOR_FLAGS: [(&str, &str, &str); 7] = [
    ("-I", "DIR", "Search this folder for headers"),
    ("-D", "NAME[=VALUE]", "Define a macro"),
    ("-U", "NAME", "Undefine a macro"),
    ("-std=", "STANDARD", "The C standard, such as c11; also written -std="),
    ("-include", "HEADER", "Include this file first; also written -include"),
    ("-f", "MATH", "Let floating-point sums be reordered, or fused with products: as in -ffast-math"),
    ("-O", "fast", "The same as -ffast-math; written -Ofast"),
];

/// The values of a flag that takes only some, and is written as one word with them.
fn choices(flag: &str) -> Option<&'static [&'static str]> {
    match flag {
        "-O" => Some(&["fast"]),
        "-f" => Some(&[
            "associative-math",
            "no-associative-math",
            "fp-contract=fast",
            "fp-contract=on",
            "fp-contract=off",
            "fast-math",
            "no-fast-math",
            "unsafe-math-optimizations",
            "no-unsafe-math-optimizations",
        ]),
        _ => None,
    }
}

impl PreprocessorFlags {
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|word| word.to_str())
    }
}

impl Args for PreprocessorFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(PREPROCESSOR_FLAGS.map(|(flag, value_name, help)| {
            let argument = match flag.trim_matches(['-', '=']) {
                name if name.len() == 1 => Arg::new(flag).short(name.chars().next()),
                name => Arg::new(flag).long(name),
            };
            let argument = argument.value_name(value_name).help(help).help_heading("C options");
            let argument = argument.action(ArgAction::Append);
            match choices(flag) {
                Some(values) => argument.value_parser(PossibleValuesParser::new(values).map(OsString::from)),
                None => argument.value_parser(value_parser!(OsString)),
            }
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for PreprocessorFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for (flag, ..) in PREPROCESSOR_FLAGS {
            let values = matches.get_many::<OsString>(flag).into_iter().flatten();
            given.extend(
                matches.indices_of(flag).into_iter().flatten().zip(values.map(|value| (flag, value))),
            );
        }
        given.sort_unstable();
        let spell = |(_, (flag, value)): (usize, (&str, &OsString))| match flag.ends_with('=')
            || choices(flag).is_some()
        {
            true => vec![OsString::from_iter([flag.as_ref(), value.as_os_str()])],
            false => vec![flag.into(), value.clone()],
        };
        Ok(PreprocessorFlags(given.into_iter().flat_map(spell).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}
