//! The section in which an object carries its ASIF beside its machine code. `docs/builds.md` gives the format.

use anyhow::{Context, Result};
use object::build::elf::{Builder, SectionData};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SectionFlags, elf};
use serde::{Deserialize, Serialize};

use super::unit::{Settings, Unit};
use crate::output;

const NAME: &str = ".asterix";
const FIRST_LINE: &str = "asterix-object 1";

pub type Elf<'a> = ElfFile64<'a, Endianness>;

#[derive(Serialize, Deserialize)]
struct Header {
    fingerprint: u32,
    #[serde(flatten)]
    settings: Settings,
}

/// Adds the unit to the object that was compiled from it.
pub fn attach(object: &[u8], unit: &Unit) -> Result<Vec<u8>> {
    let header = Header { fingerprint: fingerprint(&Elf::parse(object)?), settings: unit.settings.clone() };
    let contents = format!("{FIRST_LINE}\n{}\n{}", serde_json::to_string(&header)?, unit.module);
    let mut builder = Builder::read(object)?;
    let section = builder.sections.add();
    section.name = NAME.into();
    (section.sh_type, section.sh_addralign) = (elf::SHT_PROGBITS, 1);
    // Linkers leave such a section out of programs and libraries.
    section.sh_flags = elf::SHF_EXCLUDE.into();
    section.data = SectionData::Data(contents.into_bytes().into());
    let mut bytes = Vec::new();
    builder.write(&mut bytes)?;
    Ok(bytes)
}

/// The unit that an object carries, if it still stands for the object's machine code.
pub fn extract(object: &[u8], name: &str) -> Result<Option<Unit>> {
    let Ok(file) = Elf::parse(object) else { return Ok(None) };
    let Some(section) = file.section_by_name(NAME) else { return Ok(None) };
    let damaged = || format!("{name}: its {NAME} section is damaged; compile it again");
    let contents = String::from_utf8_lossy(section.data().with_context(damaged)?);
    let pass_over = |reason| {
        output::note(format_args!("warning: {name} stays serial: {reason}"));
        Ok(None)
    };
    let [FIRST_LINE, header, text] = contents.splitn(3, '\n').collect::<Vec<_>>()[..] else {
        return pass_over("another version of Asterix compiled it");
    };
    let Header { fingerprint: recorded, settings } = serde_json::from_str(header).with_context(damaged)?;
    if recorded != fingerprint(&file) {
        return pass_over("it was changed after it was compiled");
    }
    let module = asterix_ir::parse(text).with_context(damaged)?;
    asterix_ir::verify(&module).with_context(damaged)?;
    Ok(Some(Unit { module, settings }))
}

/// A checksum of the global symbols and the loaded bytes. It notices `ld -r` and `objcopy`, which change an
/// object without its ASIF, and passes `strip -g` and the way through assembly.
fn fingerprint(file: &Elf) -> u32 {
    let globals = file.symbols().filter(|symbol| symbol.is_global());
    let globals = globals.filter(|symbol| symbol.name() != Ok("_GLOBAL_OFFSET_TABLE_")).map(|symbol| {
        let traits = [symbol.is_weak().into(), symbol.is_undefined().into(), symbol.elf_symbol().st_other];
        crc32fast::hash(&[symbol.name_bytes().unwrap_or_default(), &traits].concat())
    });
    let loaded = file.sections().filter(|section| {
        let is_loaded = matches!(section.flags(), SectionFlags::Elf { sh_flags } if sh_flags & u64::from(elf::SHF_ALLOC) != 0);
        // Some assemblers add a note of their own.
        is_loaded && section.size() > 0 && section.name() != Ok(".note.gnu.property")
    });
    let loaded = loaded.map(|section| {
        let name = crc32fast::hash(section.name_bytes().unwrap_or_default());
        name ^ crc32fast::hash(section.data().unwrap_or_default()) ^ section.size() as u32
    });
    // A sum does not depend on the order, which tools do not keep.
    globals.chain(loaded).fold(0, u32::wrapping_add)
}
