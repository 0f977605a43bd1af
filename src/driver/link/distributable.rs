//! What a link refuses under `--distributed`. Obstacles that the compiler can see only keep a program on one rank.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use asterix_ir::{Linkage, Module, Name};
use object::{Object, ObjectSymbol, SymbolKind};

use super::line::Word;
use super::outside::Outside;
use crate::driver::section::Elf;

/// They leave a process or its frames without a word to the other ranks.
const ABRUPT_FUNCTIONS: &str = "_exit _Exit quick_exit execl execle execlp execv execve execvp execvpe fexecve \
    closefrom close_range longjmp _longjmp siglongjmp __longjmp_chk";
/// The part of the C library that is meant to be replaced.
const ALLOCATOR: &str = "malloc calloc realloc reallocarray free aligned_alloc memalign posix_memalign valloc pvalloc \
    malloc_usable_size";

/// Only a whole program can take a job over, and it has to be able to load MPI.
pub fn ensure_distributable(module: &Module, outside: &Outside, words: &[Word]) -> Result<()> {
    for flag in ["-shared", "-static", "-static-pie"] {
        let is_given =
            words.iter().any(|word| matches!(word, Word::Flag(given) | Word::Linker(given) if given == flag));
        ensure!(!is_given, "cannot distribute what is linked with {flag}: it has to be a dynamic executable");
    }
    for name in ["MPI_Init", "MPI_Init_thread"] {
        let is_used = module.find(name).is_some() || outside.names(name);
        ensure!(!is_used, "cannot distribute a program that calls `{name}` itself");
    }
    for name in ABRUPT_FUNCTIONS.split(' ') {
        ensure!(!outside.names(name), "cannot distribute the program: an object without ASIF calls `{name}`");
    }
    let is_early = module.symbols.values().any(|symbol| symbol.section.as_deref() == Some(".preinit_array"));
    ensure!(!is_early, "cannot distribute a program with a `.preinit_array`, which would run on every rank");
    Ok(())
}

/// MPI is bound to what the executable exports before it is to the C library, which is among the `files` of the link.
pub fn ensure_library_is_reached(module: &Module, exported: &HashSet<Name>, files: &[PathBuf]) -> Result<()> {
    let Some(path) = files.iter().find(|path| path.ends_with("libc.so.6")) else { return Ok(()) };
    let bytes = fs::read(path)?;
    let library = Elf::parse(&bytes)?;
    let functions = library.dynamic_symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
    for name in functions.filter_map(|symbol| symbol.name().ok()).filter(|&name| exported.contains(name)) {
        let is_hidden = module.find(name).is_some_and(|id| module.symbols[id].linkage == Linkage::Internal);
        ensure!(
            is_hidden || ALLOCATOR.split(' ').any(|known| known == name),
            "cannot distribute the program: MPI would call its `{name}` in place of the C library's; rename that, or make it static"
        );
    }
    Ok(())
}
