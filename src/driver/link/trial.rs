//! A first link, whose product is thrown away. It shows which files and archive members the linker takes and
//! which symbols it exports, so that none of its rules has to be imitated.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use asterix_ir::{Linkage, Module, Name, SymbolKind, Visibility};
use object::write::{self, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, Object, ObjectSymbol, SectionKind, SymbolFlags, SymbolScope, elf,
};

use super::line::{self, Word};
use crate::driver::section::Elf;
use crate::driver::{Scratch, host, starts_with};

/// Paths are canonical.
#[derive(Default)]
pub struct Trial {
    /// Objects, shared libraries and linker scripts.
    pub files: Vec<PathBuf>,
    /// Each archive, with the names of the members that were taken, in that order.
    pub archives: BTreeMap<PathBuf, Vec<Vec<u8>>>,
    /// The names under which the linker found all of these.
    pub found_as: Vec<PathBuf>,
    pub exported: HashSet<Name>,
}

impl Trial {
    pub fn run(words: &[Word], scratch: &Scratch) -> Result<Trial> {
        let product = scratch.path("a.out")?;
        let mut command = line::command(words, &product)?;
        // Our objects have no section for each function, so here a dead one would keep its references.
        if words.iter().any(Word::drops_dead_code) {
            command.arg("-Wl,--warn-unresolved-symbols,--no-fatal-warnings");
        }
        // GNU ld names archive members only when asked twice.
        let result = host::run(command.arg("-Wl,-t,-t"))?;
        super::ensure_linked(&result)?;

        let mut trial = Trial::default();
        result.stdout.split(|&byte| byte == b'\n').for_each(|line| trial.record(line));
        let product = fs::read(product).unwrap_or_default();
        if let Ok(file) = Elf::parse(&product) {
            let defined = file.dynamic_symbols().filter(|symbol| !symbol.is_undefined());
            trial.exported = defined.filter_map(|symbol| symbol.name().ok()).map(Name::from).collect();
        }
        Ok(trial)
    }

    fn record(&mut self, line: &[u8]) {
        let path = |bytes| Path::new(OsStr::from_bytes(bytes));
        let mut readings = [(line, None)].into_iter().chain(member_readings(line));
        let Some((file, member)) = readings.find(|(file, _)| path(file).is_file()) else { return };
        let Ok(real) = path(file).canonicalize() else { return };
        if !self.found_as.iter().rev().take(1).any(|last| last == path(file)) {
            self.found_as.push(path(file).to_owned());
        }
        if member.is_some() || starts_with(&real, &object::archive::MAGIC) {
            self.archives.entry(real).or_default().extend(member.map(<[u8]>::to_vec));
        } else {
            self.files.push(real);
        }
    }

    /// The archive that a word stands for, if that is beyond doubt.
    pub fn archive_named_by(&self, word: &Word) -> Option<PathBuf> {
        let path = match word {
            Word::File(path) => path.canonicalize().ok()?,
            Word::Linker(word) => Path::new(word).canonicalize().ok()?,
            Word::Library(name) if !word.is_system_library() => {
                let name = name.to_str()?;
                let exact = name.strip_prefix(':').map(|file| vec![file.to_owned()]);
                let files = exact.unwrap_or_else(|| vec![format!("lib{name}.a"), format!("lib{name}.so")]);
                let found = self.found_as.iter().filter(|path| files.iter().any(|file| path.ends_with(file)));
                let found: HashSet<_> = found.filter_map(|path| path.canonicalize().ok()).collect();
                <[PathBuf; 1]>::try_from(Vec::from_iter(found)).ok().map(|[only]| only)?
            }
            _ => return None,
        };
        self.archives.contains_key(&path).then_some(path)
    }
}

/// The ways to read a line as `(archive)member` or `archive(member)`. Either name may hold brackets itself.
fn member_readings(line: &[u8]) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
    let (inner, separator) = match line {
        [b'(', inner @ ..] => (inner, b')'),
        [inner @ .., b')'] => (inner, b'('),
        _ => (&[][..], 0),
    };
    let places = (0..inner.len()).filter(move |&at| inner[at] == separator);
    places.map(move |at| (&inner[..at], Some(&inner[at + 1..])))
}

/// An object with the module's global symbols and named sections but no code: all that the trial needs.
/// If it is `demanding`, it links only when all that the module mentions is defined.
pub fn stand_in(module: &Module, demanding: bool) -> Result<Vec<u8>> {
    let mut object = write::Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
    let uses = object.add_section(Vec::new(), b".data.uses".to_vec(), SectionKind::Data);
    let mut sections = BTreeMap::new();
    for (id, symbol) in &module.symbols {
        let (kind, usual_section, section_kind) = match symbol.kind {
            SymbolKind::Function => (object::SymbolKind::Text, ".text", SectionKind::Text),
            SymbolKind::Data => (object::SymbolKind::Data, ".data", SectionKind::Data),
            SymbolKind::ThreadLocal => (object::SymbolKind::Tls, ".tdata", SectionKind::Tls),
        };
        let is_defined = module.is_defined(id) && symbol.linkage != Linkage::InlineOnly;
        let scope = match (symbol.linkage, symbol.visibility) {
            (Linkage::Internal, _) if is_defined => SymbolScope::Compilation,
            (_, Visibility::Hidden) if is_defined => SymbolScope::Linkage,
            _ => SymbolScope::Dynamic,
        };
        let is_common = symbol.linkage == Linkage::Common;
        // As in our real objects, a common symbol has the type of any other variable.
        let st_other = if scope == SymbolScope::Linkage { elf::STV_HIDDEN } else { elf::STV_DEFAULT };
        let common = SymbolFlags::Elf { st_info: elf::STB_GLOBAL << 4 | elf::STT_OBJECT, st_other };
        let entry = object.add_symbol(write::Symbol {
            name: symbol.name.as_bytes().to_vec(),
            value: is_common.into(),
            size: is_common.into(),
            kind,
            scope,
            weak: symbol.linkage == Linkage::Weak,
            section: if is_common { SymbolSection::Common } else { SymbolSection::Undefined },
            flags: if is_common { common } else { SymbolFlags::None },
        });
        if is_defined && !is_common {
            let name = symbol.section.as_deref().unwrap_or(usual_section);
            let add = || object.add_section(Vec::new(), name.into(), section_kind);
            let section = *sections.entry(name).or_insert_with(add);
            object.add_symbol_data(entry, section, &[0; 8], 8);
        }
        if demanding && !module.is_defined(id) && symbol.kind != SymbolKind::ThreadLocal {
            let offset = object.append_section_data(uses, &[0; 8], 8);
            let flags = object::RelocationFlags::Elf { r_type: elf::R_X86_64_64 };
            object.add_relocation(uses, write::Relocation { offset, symbol: entry, addend: 0, flags })?;
        }
    }
    Ok(object.write()?)
}
