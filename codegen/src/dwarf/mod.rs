//! Describes finished code in DWARF: `frames` to unwinders, always, and `source` to debuggers, on request.
//! A piece of code is known by an index, which `elf` turns into its address.

mod frames;
mod source;

use gimli::LittleEndian;
use gimli::write::{Address, EndianVec, RelocateWriter, Relocation};

pub use self::frames::{FrameStep, Frames, prologue_steps};
pub use self::source::{Routine, debug_sections};

pub type Description = (gimli::SectionId, Contents);

#[derive(Clone)]
pub struct Contents {
    writer: EndianVec<LittleEndian>,
    pub relocations: Vec<Relocation>,
}

impl Contents {
    fn new() -> Contents {
        Contents { writer: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }

    pub fn bytes(&self) -> &[u8] {
        self.writer.slice()
    }
}

impl RelocateWriter for Contents {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.writer
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.writer
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

fn start_of(index: usize) -> Address {
    Address::Symbol { symbol: index, addend: 0 }
}

fn encoding(version: u16) -> gimli::Encoding {
    gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version }
}
