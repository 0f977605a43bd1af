//! Puts the sections of `dwarf` into the object.

use gimli::write::RelocationTarget;
use object::elf;
use object::write::SectionId;

use super::Writer;
use super::sections::Section;
use crate::Error;
use crate::dwarf::Description;

impl Writer<'_> {
    pub(super) fn add_descriptions(&mut self, descriptions: &[Description]) -> Result<(), Error> {
        for (id, contents) in descriptions {
            let section = self.dwarf_section(*id);
            let align = if *id == gimli::SectionId::EhFrame { 8 } else { 1 };
            let base = self.object.append_section_data(section, contents.bytes(), align);
            for relocation in &contents.relocations {
                // Code is named by its section, since another object may replace its symbol.
                let (target, start) = match relocation.target {
                    RelocationTarget::Symbol(index) => self.starts[index],
                    RelocationTarget::Section(id) => (self.dwarf_section(id), 0),
                };
                let r_type = match (relocation.eh_pe, relocation.size) {
                    (Some(_), _) => elf::R_X86_64_PC32,
                    (None, 4) => elf::R_X86_64_32,
                    (None, _) => elf::R_X86_64_64,
                };
                let (target, addend) = (self.object.section_symbol(target), start as i64 + relocation.addend);
                self.relocate(section, base + relocation.offset as u64, r_type, target, addend)?;
            }
        }
        Ok(())
    }

    fn dwarf_section(&mut self, id: gimli::SectionId) -> SectionId {
        self.sections.get(&mut self.object, Section::of_dwarf(id))
    }
}
