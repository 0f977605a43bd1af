//! Rearranges a function's finished x86 code, in ways that Cranelift does not offer: loops are tested at
//! the bottom and aligned, near jumps take two bytes, a few sequences get shorter, and frames can grow.
//! No value changes its register.

mod assemble;
mod decode;
mod growth;
mod peephole;
mod rotate;

use std::ops::Range;

pub use self::growth::FrameShape;
use crate::FunctionError;
use crate::compile::Code;

/// Code is laid out for a function that starts at a cache line.
pub const CODE_ALIGN: usize = 64;

/// `table_ends` is in order, and its first offset after the start of a jump table is where that ends.
pub fn arrange(code: &Code, table_ends: &[usize], shape: FrameShape) -> Result<Code, FunctionError> {
    let mut listing = rotate::loops(decode::listing(code, table_ends)?);
    growth::allow(&mut listing, code, shape);
    Ok(assemble::code(code, &listing))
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
    /// An instruction of our own, which works at any address.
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
    Return,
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
