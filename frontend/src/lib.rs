//! C to ASIF (the papers' Paracite).
//!
//! | Stage | Folder | Gives |
//! |---|---|---|
//! | preprocess, rewrite tokens, parse | `source` | lang-c's syntax tree, and the way back to the user's text |
//! | resolve names, check types | `check` | the typed `tree`, in which every conversion is explicit |
//! | lower | `lower` | a module of what the unit defines or refers to |
//!
//! Only `check` reads the syntax tree, and only `lower` writes instructions.

mod check;
mod constant;
mod error;
mod lower;
mod source;
mod tree;
mod types;

use std::ffi::OsString;
use std::path::Path;

use asterix_ir::Module;

pub use error::{Diagnostic, Error};
use source::{Input, Source};

/// Every stage recurses over the program. Pages are touched only as deep as the program nests.
const STACK_BYTES: usize = 1 << 30;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Given to `cc -E`: `-I`, `-D`, `-U`, `-std=`, `-include` and the like.
    pub preprocessor_args: Vec<OsString>,
    /// `-fwrapv`: signed overflow wraps around.
    pub wrapv: bool,
    /// `-fcommon`: tentative definitions of one name in several files are merged.
    pub common: bool,
    /// `-fvisibility=hidden`: definitions are hidden unless they say otherwise.
    pub hidden: bool,
    /// Makes the command that stands for `cc`.
    pub host_compiler: Option<fn() -> std::io::Result<std::process::Command>>,
}

/// Compiles one C file.
pub fn compile(path: &Path, options: &Options) -> Result<Module, Error> {
    compile_input(Input::File(path), options)
}

/// Compiles C text as the file `<stdin>`, with the default options.
pub fn compile_source(text: &str) -> Result<Module, Error> {
    compile_input(Input::Text(text), &Options::default())
}

/// Compiles the output of a preprocessor, without running the host compiler.
pub fn compile_preprocessed(text: &[u8], options: &Options) -> Result<Module, Error> {
    compile_input(Input::Preprocessed(text), options)
}

fn compile_input(input: Input, options: &Options) -> Result<Module, Error> {
    let translate = || {
        let (source, syntax) = Source::parse(input, options)?;
        let unit = check::check(&syntax, &source).map_err(|faults| source.verdict(faults, options))?;
        lower::lower(&unit, &source, options).map_err(|faults| source.error(faults))
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, translate);
        thread.map_err(Error::Thread)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
