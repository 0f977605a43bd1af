//! Closing a module to all but the code that is known to reach it.

use super::replace_symbols;
use crate::{Linkage, Module, Symbol};

/// What the C library calls or reads by name, so that a program's own definition replaces the library's.
#[rustfmt::skip]
const KNOWN_TO_LIBC: &[&str] = &[
    "main",
    "malloc", "calloc", "realloc", "reallocarray", "free", "cfree", "aligned_alloc", "memalign",
    "posix_memalign", "valloc", "pvalloc", "malloc_usable_size",
    "environ", "stdin", "stdout", "stderr", "optarg", "optind", "opterr", "optopt",
    "daylight", "timezone", "tzname", "getdate_err", "signgam", "re_syntax_options",
    "program_invocation_name", "program_invocation_short_name",
    "argp_program_version", "argp_program_version_hook", "argp_program_bug_address", "argp_err_exit_status",
    "error_print_progname", "error_message_count", "error_one_per_line",
    "obstack_alloc_failed_handler", "obstack_exit_failure",
];

impl Module {
    /// Makes definitions internal, except those that the C library or, by `is_known_outside`, anything else
    /// may name.
    pub fn internalize(&mut self, is_known_outside: impl Fn(&str) -> bool) {
        for id in self.symbols.keys() {
            let symbol = &self.symbols[id];
            if self.is_defined(id) && !keeps_linkage(symbol) && !is_known_outside(&symbol.name) {
                self.symbols[id].linkage = Linkage::Internal;
            }
        }
        self.bypass_aliases();
    }

    /// Code may name an alias only while it is weak: analyses take two symbols for two objects.
    fn bypass_aliases(&mut self) {
        let Module { symbols, functions, data, .. } = self;
        if symbols.values().all(|symbol| symbol.alias_of.is_none()) {
            return;
        }
        let resolve = |start| {
            let next = |&id: &_| Some(&symbols[id]).filter(|s| s.linkage != Linkage::Weak)?.alias_of;
            std::iter::successors(Some(start), next).take(symbols.len()).last().unwrap_or(start)
        };
        functions.values_mut().for_each(|func| replace_symbols(func, resolve));
        for relocation in data.values_mut().flat_map(|data| &mut data.relocations) {
            relocation.symbol = resolve(relocation.symbol);
        }
    }
}

/// Names that start with two underscores are the toolchain's hooks, such as `__wrap_malloc`. What has a
/// section of its own is found by walking the section.
fn keeps_linkage(symbol: &Symbol) -> bool {
    symbol.used
        || symbol.section.is_some()
        || symbol.linkage == Linkage::InlineOnly
        || symbol.name.starts_with("__")
        || KNOWN_TO_LIBC.contains(&&*symbol.name)
}
