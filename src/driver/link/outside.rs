//! What the parts of a link that have no ASIF know of the program.

use std::collections::HashSet;

use asterix_ir::Name;
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol};

use crate::driver::section::Elf;

/// Code that calls these may depend on how and when ours rounds.
#[rustfmt::skip]
const FLOAT_ENVIRONMENT: [&str; 7] = [
    "fesetround", "fesetenv", "feupdateenv", "fesetmode", "fetestexcept", "fegetexceptflag", "feenableexcept",
];

#[derive(Default)]
pub struct Outside {
    names: HashSet<Name>,
    /// Some file's symbols cannot be read, so it may refer to any.
    is_opaque: bool,
    pub weak_definitions: HashSet<Name>,
    pub uses_float_environment: bool,
}

impl Outside {
    pub fn opaque() -> Outside {
        Outside { is_opaque: true, ..Outside::default() }
    }

    pub fn may_know(&self, name: &str) -> bool {
        self.is_opaque || self.names(name)
    }

    pub fn names(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn add_names(&mut self, names: impl IntoIterator<Item = Name>) {
        self.names.extend(names);
    }

    /// Takes each word of a linker script or option for a symbol.
    pub fn add_text(&mut self, text: &str) {
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_$".contains(c));
        self.add_names(words.map(Name::from));
    }

    /// An object, or a script. What a shared library needs is among the exports of the trial.
    pub fn add_file(&mut self, bytes: &[u8]) {
        let Ok(file) = Elf::parse(bytes) else {
            return match str::from_utf8(bytes) {
                Ok(script) if !script.contains('\0') => self.add_text(script),
                _ => self.is_opaque = true,
            };
        };
        if file.kind() != ObjectKind::Relocatable {
            return;
        }
        // gcc's own link-time optimization keeps the symbols elsewhere.
        self.is_opaque |=
            file.sections().any(|part| part.name().is_ok_and(|name| name.starts_with(".gnu.lto_")));
        for symbol in file.symbols().filter(|symbol| symbol.is_global()) {
            // `name@version` refers to `name`.
            let Some(name) = symbol.name().ok().and_then(|name| name.split('@').next()) else { continue };
            self.names.insert(name.into());
            if symbol.is_undefined() {
                self.uses_float_environment |= FLOAT_ENVIRONMENT.contains(&name);
            } else if symbol.is_weak() {
                self.weak_definitions.insert(name.into());
            }
        }
    }
}
