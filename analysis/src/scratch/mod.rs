//! Loops whose iterations share scratch memory, keep to slices that cannot be proved, or may leave early.
//!
//! [`speculation`] is the entry. `uses` lists what the body does to memory, from which pointers (`roots`, `calls`). `cut`
//! divides the body into a head, which pieces run side by side, and an ordered tail; `replay` finds what has to be
//! computed ahead of both. `buffers` decides how the
//! head's writes are kept apart.
//!
//! **Why a piece is safe.** It writes to private copies, and stops before it reads scratch memory that it has not
//! written. So it sees just what the serial program would, whatever earlier pieces do. That argument fails if an
//! earlier iteration may leave the loop or its own slice. Such a loop is *fenced*: every access, divisor and inner
//! loop of its head is checked, so that wrong values can do no harm.

mod buffers;
mod calls;
mod cut;
mod replay;
mod roots;
mod uses;

use asterix_ir::{Function, InstId, Module, RegionId, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::loops::{Carried, Condition, Poly};
use crate::memory::MemoryView;
pub use roots::known_size;

pub struct Speculation {
    /// For each instruction of the body.
    pub parts: Vec<Part>,
    /// For each carried value.
    pub carried: Vec<Carry>,
    /// The instructions, at any depth, that compute the replayed ones.
    pub replayed: FxHashSet<InstId>,
    pub buffers: Vec<Buffer>,
    /// The accesses of the head that have to be moved or checked.
    pub touches: FxHashMap<InstId, Vec<Touch>>,
    /// Regions that always lead out of the loop. A piece stops at the start of one in the head.
    pub dead_ends: Vec<RegionId>,
    /// Other regions whose exit does.
    pub ways_out: Vec<RegionId>,
    pub guard: Condition,
    /// Addresses that are used in place, and that may lie in the object of a buffer.
    pub fences: Vec<[Poly; 2]>,
    /// For each view, the pointer from before the loop that leads into it, if there is one.
    pub views: Vec<Option<Value>>,
    pub is_fenced: bool,
    /// The tail may use a buffer.
    pub one_by_one: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Cheap, without effects, and known ahead: whoever needs it computes it.
    Any,
    Head,
    Tail,
    /// A local that both use. It lives in the iteration's record.
    Record,
}

#[derive(Clone, Debug)]
pub enum Carry {
    /// Only the tail uses it.
    Ordered,
    /// Its values are computed ahead of the pieces.
    Replayed,
    /// Each iteration starts from the identity, and the tail folds its result in.
    Partial(Carried),
}

pub struct Buffer {
    pub root: Value,
    /// An access, for messages.
    pub first: InstId,
    pub shape: Shape,
}

pub enum Shape {
    Scratch {
        /// The factors of the object's size, if the root is its start.
        size: Option<Vec<Value>>,
        /// The addresses between which each write lies, where the conditions hold.
        written: Option<(Vec<[Poly; 2]>, Condition)>,
    },
    /// Iteration `i` is expected to keep to `stride` bytes at `origin + i * stride`.
    Slices { origin: Poly, stride: Poly },
}

#[derive(Clone, Debug)]
pub struct Touch {
    /// Which argument is the address.
    pub operand: usize,
    pub length: Length,
    pub reads: bool,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Bytes(u64),
    /// The argument at this position.
    Argument(usize),
    /// That argument times the next.
    Elements(usize),
    /// Up to a zero byte, and that.
    Text,
    /// Any part of the object.
    Whole,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// One of these.
    Buffers(Vec<usize>),
    /// The local or symbol at this address.
    Object {
        start: Value,
        size: u64,
    },
    View(usize),
}

pub struct Costs<'a> {
    /// Of an instruction, with all that it holds.
    pub cycles: &'a dyn Fn(InstId) -> f64,
    /// How often each of its regions runs.
    pub frequency: &'a dyn Fn(InstId) -> f64,
}

/// The result is `None` if there is nothing to speculate on.
pub fn speculation(
    module: &Module,
    func: &Function,
    memory: &MemoryView,
    for_loop: InstId,
    costs: &Costs,
) -> Option<Speculation> {
    let body = uses::Body::of(module, func, memory, for_loop)?;
    let mut cut = cut::Cut::new(&body, costs);
    let mut is_fenced = body.units.iter().any(|unit| unit.may_leave);
    loop {
        cut.close(&body)?;
        match buffers::assign(&body, &cut, is_fenced) {
            Ok(found) => return (is_fenced || !found.buffers.is_empty()).then_some(found),
            Err(buffers::Retry::Fenced) => is_fenced = true,
            Err(buffers::Retry::InTail(units)) => cut.move_to_tail(&units)?,
        }
    }
}
