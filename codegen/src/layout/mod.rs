//! Rearranges a function's finished x86 code, in ways that Cranelift does not offer: loops are tested at
//! the bottom and aligned, near jumps take two bytes, and a few sequences get shorter.
//! No value changes its register.

mod assemble;
mod decode;
mod peephole;
mod rotate;

use std::ops::Range;

use crate::FunctionError;
use crate::compile::Code;

/// Code is laid out for a function that starts at a cache line.
pub const CODE_ALIGN: usize = 64;

/// `table_ends` lists, in order, the offsets at which jump tables end.
pub fn arrange(code: &Code, table_ends: &[usize]) -> Result<Code, FunctionError> {
    let listing = decode::listing(code, table_ends)?;
    Ok(assemble::code(code, &rotate::loops(listing)))
}

/// An offset in the code as Cranelift left it.
type Origin = usize;

struct Listing {
    items: Vec<Item>,
    /// Where the constants start, after all instructions.
    pool: Origin,
}

#[derive(Clone)]
struct Item {
    /// By which others refer to it. A copy has none.
    label: Option<Origin>,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    /// An instruction whose bytes are kept.
    Plain { bytes: Range<Origin>, flow: Flow, operand: Option<Relative> },
    /// An instruction that stands for several, and works at any address.
    Fused(Vec<u8>),
    /// The condition is the low four bits of the opcode.
    Jump { condition: Option<u8>, target: Origin },
    /// Each entry is the distance from the table to its target.
    Table(Vec<Origin>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Call,
    Stop,
}

/// A displacement, this far into an instruction, that leads to a constant or table of the same function.
#[derive(Clone, Copy)]
struct Relative {
    field: usize,
    target: Origin,
}

impl Listing {
    /// The index of the item with each label.
    fn positions(&self) -> rustc_hash::FxHashMap<Origin, usize> {
        self.items.iter().enumerate().filter_map(|(index, item)| Some((item.label?, index))).collect()
    }
}
