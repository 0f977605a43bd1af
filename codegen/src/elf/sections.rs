//! Which section holds what.

use asterix_ir::{Data, Module, Symbol, SymbolId, SymbolKind};
use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHF_TLS, SHF_WRITE, SHT_FINI_ARRAY, SHT_INIT_ARRAY};
use object::write::{Object, SectionId};
use object::{SectionFlags, SectionKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// Asks the linker to place a section after all others.
const SHF_X86_64_LARGE: u32 = 0x1000_0000;
const WRITABLE: u32 = SHF_ALLOC | SHF_WRITE;

/// An object of this size is kept out of the 2 GiB that relative addresses span.
const FAR_OBJECT_BYTES: u64 = 64 << 20;
/// So is whatever comes after this much data.
const NEAR_TOTAL_BYTES: u64 = 256 << 20;

/// The objects that go in sections for large data.
pub fn far_objects(module: &Module) -> FxHashSet<SymbolId> {
    let mut far = FxHashSet::default();
    let mut near_bytes = 0;
    for (&id, data) in &module.data {
        if data.size >= FAR_OBJECT_BYTES || near_bytes + data.size > NEAR_TOTAL_BYTES {
            far.insert(id);
        } else {
            near_bytes += data.size;
        }
    }
    far
}

pub struct Section {
    name: String,
    kind: SectionKind,
    flags: u32,
}

impl Section {
    fn new(name: &str, kind: SectionKind, flags: u32) -> Section {
        Section { name: name.to_owned(), kind, flags }
    }

    pub fn text() -> Section {
        Section::new(".text", SectionKind::Text, SHF_ALLOC | SHF_EXECINSTR)
    }

    pub fn of_code(symbol: &Symbol) -> Section {
        Section { name: symbol.section.as_deref().unwrap_or(".text").to_owned(), ..Section::text() }
    }

    pub fn of_data(symbol: &Symbol, data: &Data, far: bool) -> Section {
        use SectionKind::{Data, ReadOnlyData, Tls, UninitializedData, UninitializedTls};
        let zero = data.relocations.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
        // The loader writes the addresses.
        let constant = data.read_only && data.relocations.is_empty();
        let thread_local = symbol.kind == SymbolKind::ThreadLocal;
        match &symbol.section {
            Some(name) if thread_local => Section::new(name, Tls, WRITABLE | SHF_TLS),
            Some(name) => Section::new(name, Data, if constant { SHF_ALLOC } else { WRITABLE }),
            None if thread_local && zero => Section::new(".tbss", UninitializedTls, WRITABLE | SHF_TLS),
            None if thread_local => Section::new(".tdata", Tls, WRITABLE | SHF_TLS),
            None if far && zero => Section::new(".lbss", UninitializedData, WRITABLE | SHF_X86_64_LARGE),
            None if far => Section::new(".ldata", Data, WRITABLE | SHF_X86_64_LARGE),
            None if constant => Section::new(".rodata", ReadOnlyData, SHF_ALLOC),
            None if data.read_only => Section::new(".data.rel.ro", Data, WRITABLE),
            None if zero => Section::new(".bss", UninitializedData, WRITABLE),
            None => Section::new(".data", Data, WRITABLE),
        }
    }

    pub fn constructors(priority: u16) -> Section {
        Section::prioritized(".init_array", SHT_INIT_ARRAY, priority)
    }

    pub fn destructors(priority: u16) -> Section {
        Section::prioritized(".fini_array", SHT_FINI_ARRAY, priority)
    }

    /// The linker sorts by the suffix, and puts sections without one last.
    fn prioritized(name: &str, sh_type: u32, priority: u16) -> Section {
        let name = if priority == u16::MAX { name.to_owned() } else { format!("{name}.{priority:05}") };
        Section { name, kind: SectionKind::Elf(sh_type), flags: WRITABLE }
    }

    pub fn of_dwarf(id: gimli::SectionId) -> Section {
        match id {
            gimli::SectionId::EhFrame => Section::new(id.name(), SectionKind::ReadOnlyData, SHF_ALLOC),
            _ => Section::new(id.name(), SectionKind::Debug, 0),
        }
    }

    /// Tells the linker that the stack need not be executable.
    pub fn stack_note() -> Section {
        Section::new(".note.GNU-stack", SectionKind::Other, 0)
    }
}

#[derive(Default)]
pub struct Sections {
    by_name: FxHashMap<String, (SectionId, u32)>,
}

impl Sections {
    /// The section of this name, which allows whatever any of its members needs.
    pub fn get(&mut self, object: &mut Object, section: Section) -> SectionId {
        let entry = self.by_name.entry(section.name);
        let (id, flags) = entry.or_insert_with_key(|name| {
            (object.add_section(Vec::new(), name.clone().into(), section.kind), 0)
        });
        *flags |= section.flags;
        object.section_mut(*id).flags = SectionFlags::Elf { sh_flags: u64::from(*flags) };
        *id
    }
}
