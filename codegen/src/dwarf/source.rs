//! The line table and an entry for each function. Variables and types are not described.

use std::os::unix::ffi::OsStringExt;

use asterix_ir::{FileId, Linkage, Module, Span, SymbolId};
use gimli::write::{
    self, Address, AttributeValue, DwarfUnit, LineProgram, LineString, Range, RangeList, Sections,
};
use rustc_hash::FxHashMap;

use super::{Contents, Description, encoding, start_of};
use crate::compile::Code;

const VERSION: u16 = 4;

pub struct Routine<'c> {
    pub id: SymbolId,
    /// That of its start.
    pub index: usize,
    pub code: &'c Code,
}

pub fn debug_sections(module: &Module, routines: &[Routine]) -> write::Result<Vec<Description>> {
    let span_of = |routine: &Routine| module.functions[&routine.id].span;
    let routines: Vec<&Routine> = routines.iter().filter(|routine| span_of(routine).is_known()).collect();
    let Some(last) = routines.last() else { return Ok(Vec::new()) };
    // The first functions tend to come from headers.
    let mut unit = Unit::new(module, span_of(last).file, &routines);
    for routine in routines {
        unit.add_lines(routine, span_of(routine));
        unit.add_subprogram(routine, span_of(routine));
    }
    let (mut sections, mut descriptions) = (Sections::new(Contents::new()), Vec::new());
    unit.dwarf.write(&mut sections)?;
    sections.for_each_mut(|id, contents| {
        if !contents.bytes().is_empty() {
            descriptions.push((id, std::mem::replace(contents, Contents::new())));
        }
        write::Result::Ok(())
    })?;
    Ok(descriptions)
}

/// One compilation unit stands for the whole module.
struct Unit<'m> {
    module: &'m Module,
    dwarf: DwarfUnit,
    files: FxHashMap<FileId, write::FileId>,
}

impl<'m> Unit<'m> {
    fn new(module: &'m Module, main_file: FileId, routines: &[&Routine]) -> Self {
        let folder = std::env::current_dir().unwrap_or_else(|_| ".".into()).into_os_string().into_vec();
        let name = path(module, main_file);
        let mut dwarf = DwarfUnit::new(encoding(VERSION));
        let [line_folder, line_name] = [folder.clone(), name.clone()].map(LineString::String);
        let unit = &mut dwarf.unit;
        unit.line_program =
            LineProgram::new(encoding(VERSION), Default::default(), line_folder, None, line_name, None);
        let ranges = routines.iter().map(|routine| Range::StartLength {
            begin: start_of(routine.index),
            length: routine.code.bytes.len() as u64,
        });
        let ranges = unit.ranges.add(RangeList(ranges.collect()));
        let root = unit.get_mut(unit.root());
        let producer = concat!("Asterix ", env!("CARGO_PKG_VERSION"));
        root.set(gimli::DW_AT_producer, AttributeValue::String(producer.into()));
        root.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C11));
        root.set(gimli::DW_AT_name, AttributeValue::String(name));
        root.set(gimli::DW_AT_comp_dir, AttributeValue::String(folder));
        root.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
        root.set(gimli::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
        Unit { module, dwarf, files: FxHashMap::default() }
    }

    fn add_lines(&mut self, routine: &Routine, declared: Span) {
        self.dwarf.unit.line_program.begin_sequence(Some(start_of(routine.index)));
        let mut previous = None;
        for &(offset, span) in [(0, declared)].iter().chain(&routine.code.spans) {
            if previous.replace((span.file, span.line)) == Some((span.file, span.line)) {
                continue;
            }
            let file = self.file(span.file);
            let lines = &mut self.dwarf.unit.line_program;
            let row = lines.row();
            (row.address_offset, row.file, row.line) = (offset as u64, file, span.line.into());
            lines.generate_row();
        }
        self.dwarf.unit.line_program.end_sequence(routine.code.bytes.len() as u64);
    }

    fn add_subprogram(&mut self, routine: &Routine, declared: Span) {
        let (symbol, file) = (&self.module.symbols[routine.id], self.file(declared.file));
        // A copy of a function goes by its name. A proxy is only a part, and must not catch its breakpoints.
        let name = if symbol.name.contains(".prune") { &symbol.name } else { symbol.source_name() };
        let unit = &mut self.dwarf.unit;
        let entry = unit.add(unit.root(), gimli::DW_TAG_subprogram);
        let entry = unit.get_mut(entry);
        entry.set(gimli::DW_AT_name, AttributeValue::String(name.into()));
        entry.set(gimli::DW_AT_external, AttributeValue::Flag(symbol.linkage != Linkage::Internal));
        entry.set(gimli::DW_AT_decl_file, AttributeValue::FileIndex(Some(file)));
        entry.set(gimli::DW_AT_decl_line, AttributeValue::Udata(declared.line.into()));
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(start_of(routine.index)));
        entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(routine.code.bytes.len() as u64));
    }

    fn file(&mut self, id: FileId) -> write::FileId {
        let lines = &mut self.dwarf.unit.line_program;
        let add =
            || lines.add_file(LineString::String(path(self.module, id)), lines.default_directory(), None);
        *self.files.entry(id).or_insert_with(add)
    }
}

/// `#line` can give a name that DWARF cannot hold.
fn path(module: &Module, id: FileId) -> Vec<u8> {
    let name = module.files.get(id).filter(|name| !name.is_empty() && !name.contains('\0'));
    name.map_or("<unknown>", |name| name).into()
}
