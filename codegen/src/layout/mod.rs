//! Rearranges a function's finished x86 code, in ways that Cranelift does not offer: loops are tested at
//! the bottom and aligned, near jumps take two bytes, a few sequences get shorter, redundant moves and frames go,
//! dispatches are copied to their jumps, and frames can grow. No value changes its register.

mod assemble;
mod decode;
mod dispatch;
mod frames;
mod growth;
mod moves;
mod peephole;
mod rotate;

use std::ops::Range;

use crate::FunctionError;
use crate::compile::Code;

/// Code is laid out for a function that starts at a cache line.
pub const CODE_ALIGN: usize = 64;

/// `table_ends` is in order, and its first offset after the start of a jump table is where that ends.
pub fn arrange(code: &Code, table_ends: &[usize], shape: FrameShape) -> Result<Code, FunctionError> {
    let listing = dispatch::branch_to_defaults(decode::listing(code, table_ends)?, code);
    let mut listing = rotate::loops(dispatch::copy_to_jumps(listing));
    moves::drop_redundant(&mut listing, code, shape);
    frames::trim(&mut listing, code);
    growth::allow(&mut listing, code, shape);
    Ok(assemble::code(code, &listing))
}

/// Offsets from the stack pointer, as the prologue leaves it.
#[derive(Clone, Copy)]
pub struct FrameShape {
    /// The end of the outgoing arguments. In a frame that grows, nothing lies exactly here, so that all
    /// beyond has a displacement.
    pub slots: i32,
    /// The end of the slots.
    pub spills: i32,
    pub frame_pointer: i32,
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

impl Kind {
    const DROPPED: Kind = Kind::Fused(Vec::new());

    /// Empty for a jump or a table.
    fn bytes<'a>(&'a self, code: &'a Code) -> &'a [u8] {
        match self {
            Kind::Plain { bytes, .. } => &code.bytes[bytes.clone()],
            Kind::Fused(bytes) => bytes,
            Kind::Jump { .. } | Kind::Table(_) => &[],
        }
    }
}

impl Listing {
    /// The items, with some replaced by several. The first of those takes over the label.
    fn replace_each(&self, replacement: impl Fn(usize, &Item) -> Option<Vec<Kind>>) -> Vec<Item> {
        let mut items = Vec::with_capacity(self.items.len());
        for (index, item) in self.items.iter().enumerate() {
            let Some(kinds) = replacement(index, item) else {
                items.push(item.clone());
                continue;
            };
            let labels = std::iter::once(item.label).chain(std::iter::repeat(None));
            items.extend(labels.zip(kinds).map(|(label, kind)| Item { label, kind }));
        }
        items
    }

    /// The index of the item with each label.
    fn positions(&self) -> rustc_hash::FxHashMap<Origin, usize> {
        self.items.iter().enumerate().filter_map(|(index, item)| Some((item.label?, index))).collect()
    }
}
