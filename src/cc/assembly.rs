//! `-S`: text that the GNU assembler turns back into the same object, ASIF and all.
//!
//! Instructions are written as bytes, since an assembler would choose other encodings and undo their alignment.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, bail};
use object::read::elf::{ElfSection64, ElfSymbol64, SectionHeader};
use object::{
    Endianness, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SymbolKind, elf,
};

use crate::driver::section::Elf;

type Section<'a> = ElfSection64<'a, 'a, Endianness>;
type Symbol<'a> = ElfSymbol64<'a, 'a, Endianness>;

const BYTES_PER_LINE: usize = 16;

const FLAGS: [(u32, char); 6] = [
    (elf::SHF_ALLOC, 'a'),
    (elf::SHF_WRITE, 'w'),
    (elf::SHF_EXECINSTR, 'x'),
    (elf::SHF_TLS, 'T'),
    (elf::SHF_EXCLUDE, 'e'),
    // SHF_X86_64_LARGE
    (0x1000_0000, 'l'),
];

/// The text for one of our own objects.
pub fn of(object: &[u8]) -> Result<String> {
    let file = Elf::parse(object)?;
    let mut text = String::new();
    // What precedes each offset of each section.
    let mut labels = BTreeMap::<usize, BTreeMap<u64, String>>::new();
    for symbol in
        file.symbols().filter(|symbol| !matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File))
    {
        declare(&mut text, &symbol)?;
        if let Some(section) = symbol.section_index() {
            let place = labels.entry(section.0).or_default().entry(symbol.address()).or_default();
            writeln!(place, "{}:", name(&symbol)?)?;
        }
    }
    for section in file.sections() {
        let marks = labels.remove(&section.index().0).unwrap_or_default();
        write_section(&mut text, &file, &section, marks)?;
    }
    Ok(text)
}

fn declare(text: &mut String, symbol: &Symbol) -> Result<()> {
    let name = name(symbol)?;
    if symbol.is_global() {
        writeln!(text, "\t{} {name}", if symbol.is_weak() { ".weak" } else { ".globl" })?;
    }
    if symbol.elf_symbol().st_visibility() == elf::STV_HIDDEN {
        writeln!(text, "\t.hidden {name}")?;
    }
    let kind = match symbol.elf_symbol().st_type() {
        elf::STT_FUNC => "function",
        elf::STT_OBJECT | elf::STT_COMMON => "object",
        elf::STT_TLS => "tls_object",
        _ => return Ok(()),
    };
    if symbol.is_common() {
        return Ok(writeln!(text, "\t.comm {name}, {}, {}", symbol.size(), symbol.address())?);
    }
    writeln!(text, "\t.type {name}, @{kind}")?;
    if !symbol.is_undefined() {
        writeln!(text, "\t.size {name}, {}", symbol.size())?;
    }
    Ok(())
}

fn write_section(
    text: &mut String,
    file: &Elf,
    section: &Section,
    mut marks: BTreeMap<u64, String>,
) -> Result<()> {
    let header = section.elf_section_header();
    let kind = match header.sh_type(file.endian()) {
        elf::SHT_PROGBITS => "progbits",
        elf::SHT_NOBITS => "nobits",
        elf::SHT_INIT_ARRAY => "init_array",
        elf::SHT_FINI_ARRAY => "fini_array",
        elf::SHT_X86_64_UNWIND => "unwind",
        _ => return Ok(()),
    };
    let present = FLAGS.iter().filter(|(flag, _)| header.sh_flags(file.endian()) & u64::from(*flag) != 0);
    let flags: String = present.map(|(_, letter)| letter).collect();
    writeln!(text, "\n\t.section \"{}\", \"{flags}\", @{kind}", section.name()?)?;
    writeln!(text, "\t.balign {}\n.Lsection{}:", section.align().max(1), section.index().0)?;

    for (offset, relocation) in section.relocations() {
        let (RelocationTarget::Symbol(target), RelocationFlags::Elf { r_type }) =
            (relocation.target(), relocation.flags())
        else {
            bail!("a bug in Asterix: a relocation without a symbol");
        };
        let (kind, target) = (relocation_name(r_type)?, name(&file.symbol_by_index(target)?)?);
        writeln!(
            marks.entry(offset).or_default(),
            "\t.reloc ., R_X86_64_{kind}, {target}{:+}",
            relocation.addend()
        )?;
    }
    marks.entry(section.size()).or_default();
    let (bytes, mut start) = (section.data()?, 0);
    let is_code = flags.contains('x');
    for (end, mark) in marks {
        match bytes.get(start as usize..end as usize) {
            _ if start == end => {}
            None => writeln!(text, "\t.zero {}", end - start)?,
            Some(part) => write_bytes(text, part, is_code)?,
        }
        text.push_str(&mark);
        start = end;
    }
    Ok(())
}

/// Text stays readable, and so does the ASIF.
fn write_bytes(text: &mut String, bytes: &[u8], is_code: bool) -> Result<()> {
    if is_code {
        for line in bytes.chunks(BYTES_PER_LINE) {
            let numbers: Vec<_> = line.iter().map(|byte| format!("{byte:#04x}")).collect();
            writeln!(text, "\t.byte {}", numbers.join(","))?;
        }
        return Ok(());
    }
    for line in bytes.split_inclusive(|&byte| byte == b'\n').flat_map(|line| line.chunks(BYTES_PER_LINE * 8))
    {
        text.push_str("\t.ascii \"");
        for &byte in line {
            match byte {
                b'"' | b'\\' => write!(text, "\\{}", char::from(byte))?,
                b'\n' => text.push_str("\\n"),
                b' '..=b'~' => text.push(byte.into()),
                _ => write!(text, "\\{byte:03o}")?,
            }
        }
        text.push_str("\"\n");
    }
    Ok(())
}

fn name(symbol: &Symbol) -> Result<String> {
    let name = symbol.name()?;
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    Ok(match symbol.section_index() {
        Some(section) if symbol.kind() == SymbolKind::Section => format!(".Lsection{}", section.0),
        _ if is_plain => name.to_owned(),
        _ => format!("\"{name}\""),
    })
}

fn relocation_name(r_type: u32) -> Result<&'static str> {
    Ok(match r_type {
        elf::R_X86_64_64 => "64",
        elf::R_X86_64_32 => "32",
        elf::R_X86_64_PC32 => "PC32",
        elf::R_X86_64_PLT32 => "PLT32",
        elf::R_X86_64_GOTPCREL => "GOTPCREL",
        elf::R_X86_64_REX_GOTPCRELX => "REX_GOTPCRELX",
        elf::R_X86_64_TLSGD => "TLSGD",
        elf::R_X86_64_DTPOFF64 => "DTPOFF64",
        _ => bail!("a bug in Asterix: relocation {r_type} has no name"),
    })
}
