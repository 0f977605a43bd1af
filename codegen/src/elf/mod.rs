//! Gathers code and data into a relocatable ELF object.

mod descriptions;
mod sections;

use asterix_ir::{Data, Linkage, Module, SymbolId, SymbolKind, Visibility};
use cranelift_codegen::isa::TargetIsa;
use object::write::{self, Object, SectionId, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, RelocationFlags, SymbolFlags, SymbolScope, elf};
use rustc_hash::{FxHashMap, FxHashSet};

use self::sections::{Section, Sections};
use crate::Error;
use crate::compile::{self, Code};
use crate::dwarf::{self, Frames};
use crate::layout::CODE_ALIGN;
use crate::symbols::{Named, Reference};

pub fn write(
    module: &Module,
    functions: &[(SymbolId, Code)],
    isa: &dyn TargetIsa,
    debug_info: bool,
) -> Result<Vec<u8>, Error> {
    let mut writer = Writer::new(module, isa);
    let mut routines = Vec::new();
    for (id, code) in functions {
        let symbol = writer.symbol(*id);
        let index = writer.define_code(symbol, Section::of_code(&module.symbols[*id]), code)?;
        routines.push(dwarf::Routine { id: *id, index, code });
    }
    for (&id, data) in &module.data {
        writer.define_data(id, data)?;
    }
    for id in module.symbols.keys().filter(|&id| module.symbols[id].alias_of.is_some()) {
        writer.define_alias(id)?;
    }
    for &(priority, id) in &module.constructors {
        writer.append_pointer(Section::constructors(priority), id)?;
    }
    for &(priority, id) in &module.destructors {
        writer.append_pointer(Section::destructors(priority), id)?;
    }
    let mut descriptions = vec![writer.frames.write()?];
    if debug_info {
        descriptions.extend(dwarf::debug_sections(module, &routines)?);
    }
    writer.add_descriptions(&descriptions)?;
    writer.sections.get(&mut writer.object, Section::stack_note());
    Ok(writer.object.write()?)
}

struct Writer<'m> {
    module: &'m Module,
    isa: &'m dyn TargetIsa,
    object: Object<'static>,
    sections: Sections,
    far: FxHashSet<SymbolId>,
    /// Symbols enter the object when first needed, which leaves out the declarations of headers.
    symbols: FxHashMap<Named, write::SymbolId>,
    globals: FxHashMap<&'m str, SymbolId>,
    /// Where each piece of code starts, in the order of definition.
    starts: Vec<(SectionId, u64)>,
    frames: Frames,
}

impl<'m> Writer<'m> {
    fn new(module: &'m Module, isa: &'m dyn TargetIsa) -> Self {
        let globals = module.symbols.iter().filter(|(_, symbol)| symbol.linkage != Linkage::Internal);
        Writer {
            module,
            isa,
            object: Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little),
            sections: Sections::default(),
            far: sections::far_objects(module),
            symbols: FxHashMap::default(),
            globals: globals.map(|(id, symbol)| (&*symbol.name, id)).collect(),
            starts: Vec::new(),
            frames: Frames::new(),
        }
    }

    /// Gives the index of its start.
    fn define_code(
        &mut self,
        symbol: write::SymbolId,
        section: Section,
        code: &Code,
    ) -> Result<usize, Error> {
        let section = self.sections.get(&mut self.object, section);
        let start = self.object.add_symbol_data(symbol, section, &code.bytes, CODE_ALIGN as u64);
        let index = self.starts.len();
        self.starts.push((section, start));
        self.frames.add(index, code);
        for fixup in &code.fixups {
            let (target, r_type) = match fixup.target {
                Reference::Call(named) => (self.named(named)?, elf::R_X86_64_PLT32),
                Reference::Address(named) => (self.named(named)?, self.table_relocation(named)),
                Reference::ThreadLocal(id) => (self.symbol(id), elf::R_X86_64_TLSGD),
            };
            self.relocate(section, start + fixup.offset as u64, r_type, target, fixup.addend)?;
        }
        Ok(index)
    }

    /// Only the second kind tells the linker that it may bypass the table.
    fn table_relocation(&self, named: Named) -> u32 {
        match named {
            Named::Symbol(id) if self.far.contains(&id) => elf::R_X86_64_GOTPCREL,
            _ => elf::R_X86_64_REX_GOTPCRELX,
        }
    }

    fn define_data(&mut self, id: SymbolId, data: &Data) -> Result<(), Error> {
        let (symbol, align) = (self.symbol(id), u64::from(data.align.max(1)));
        let source = &self.module.symbols[id];
        if source.linkage == Linkage::Common {
            let symbol = self.object.symbol_mut(symbol);
            (symbol.section, symbol.size, symbol.value) = (SymbolSection::Common, data.size, align);
            // With the writer's own choice, `STT_COMMON`, the linker warns when it meets a definition.
            let st_other =
                if symbol.scope == SymbolScope::Linkage { elf::STV_HIDDEN } else { elf::STV_DEFAULT };
            symbol.flags = SymbolFlags::Elf { st_info: elf::STB_GLOBAL << 4 | elf::STT_OBJECT, st_other };
            return Ok(());
        }
        let section =
            self.sections.get(&mut self.object, Section::of_data(source, data, self.far.contains(&id)));
        if self.object.section(section).is_bss() {
            self.object.add_symbol_bss(symbol, section, data.size, align);
            return Ok(());
        }
        let mut bytes = data.bytes.clone();
        bytes.resize(data.size as usize, 0);
        let start = self.object.add_symbol_data(symbol, section, &bytes, align);
        for relocation in &data.relocations {
            let target = self.symbol(relocation.symbol);
            self.relocate(section, start + relocation.offset, elf::R_X86_64_64, target, relocation.addend)?;
        }
        Ok(())
    }

    fn define_alias(&mut self, id: SymbolId) -> Result<(), Error> {
        let symbols = &self.module.symbols;
        let chain = std::iter::successors(Some(id), |&id| symbols[id].alias_of);
        let target = self.symbol(chain.take(symbols.len()).last().unwrap_or(id));
        let &write::Symbol { section, value, size, .. } = self.object.symbol(target);
        let section = section.id().ok_or_else(|| Error::DanglingAlias(symbols[id].name.clone()))?;
        let alias = self.symbol(id);
        self.object.set_symbol_data(alias, section, value, size);
        Ok(())
    }

    fn append_pointer(&mut self, section: Section, id: SymbolId) -> Result<(), Error> {
        let section = self.sections.get(&mut self.object, section);
        let offset = self.object.append_section_data(section, &[0; 8], 8);
        let target = self.symbol(id);
        self.relocate(section, offset, elf::R_X86_64_64, target, 0)
    }

    fn relocate(
        &mut self,
        section: SectionId,
        offset: u64,
        r_type: u32,
        symbol: write::SymbolId,
        addend: i64,
    ) -> Result<(), Error> {
        let relocation = write::Relocation { offset, symbol, addend, flags: RelocationFlags::Elf { r_type } };
        Ok(self.object.add_relocation(section, relocation)?)
    }

    fn symbol(&mut self, id: SymbolId) -> write::SymbolId {
        if let Some(&known) = self.symbols.get(&Named::Symbol(id)) {
            return known;
        }
        let source = &self.module.symbols[id];
        let scope = match (source.linkage, source.visibility) {
            (Linkage::Internal, _) if self.module.is_defined(id) => SymbolScope::Compilation,
            (_, Visibility::Hidden) => SymbolScope::Linkage,
            (_, Visibility::Default) => SymbolScope::Dynamic,
        };
        let kind = match source.kind {
            SymbolKind::Function => object::SymbolKind::Text,
            SymbolKind::Data => object::SymbolKind::Data,
            SymbolKind::ThreadLocal => object::SymbolKind::Tls,
        };
        let symbol = self.declare(Named::Symbol(id), &source.name, kind, scope);
        self.object.symbol_mut(symbol).weak = source.linkage == Linkage::Weak;
        symbol
    }

    fn named(&mut self, named: Named) -> Result<write::SymbolId, Error> {
        if let Some(&known) = self.symbols.get(&named) {
            return Ok(known);
        }
        let (name, code) = match named {
            Named::Symbol(id) => return Ok(self.symbol(id)),
            Named::Library(name) => {
                return Ok(match self.globals.get(name) {
                    Some(&id) => self.symbol(id),
                    None => self.declare(named, name, object::SymbolKind::Text, SymbolScope::Dynamic),
                });
            }
            Named::Stub(stub) => (stub.name(self.module), stub.code()),
            Named::SetErrno(code) => {
                let body = compile::errno_setter(code, self.isa);
                (format!("set_errno.{code}"), body.map_err(|cause| Error::Target(cause.to_string()))?)
            }
        };
        let symbol = self.declare(named, &name, object::SymbolKind::Text, SymbolScope::Compilation);
        self.define_code(symbol, Section::text(), &code)?;
        Ok(symbol)
    }

    fn declare(
        &mut self,
        key: Named,
        name: &str,
        kind: object::SymbolKind,
        scope: SymbolScope,
    ) -> write::SymbolId {
        let symbol = self.object.add_symbol(write::Symbol {
            name: name.into(),
            value: 0,
            size: 0,
            kind,
            scope,
            weak: false,
            section: SymbolSection::Undefined,
            flags: SymbolFlags::None,
        });
        self.symbols.insert(key, symbol);
        symbol
    }
}
