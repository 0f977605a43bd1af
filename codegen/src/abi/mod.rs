//! The C calling convention. A target says where arguments and results go, as a [`CallPlan`]; `emit::call`
//! moves them there. A target also supplies `va_start`, `va_arg` and the stubs that Cranelift cannot express.

mod sysv;

use cranelift_codegen::ir as clif;
use smallvec::SmallVec;

pub use self::sysv::{ARGUMENT_REGISTERS, STACK_ALIGN, STACK_ARGUMENTS_OFFSET, Stub, VarArgs, plan};

pub struct CallPlan {
    /// One for each parameter of the signature.
    pub params: Vec<Place>,
    pub results: Results,
    /// What the parameters take in all.
    pub used: Usage,
    /// The greatest alignment of an argument on the stack.
    pub stack_align: u64,
}

pub enum Place {
    Registers(Pieces),
    /// At this offset among the arguments on the stack.
    Stack(u64),
    /// The address of a record result that comes back in registers, and so is not passed.
    Omitted,
}

pub enum Results {
    /// The pieces of each scalar result, or of the one record result.
    Registers(Vec<Pieces>),
    /// This many `long double`s on the x87 stack, the first on top.
    FloatStack(u32),
    /// The record goes to the address in the first parameter, and that address comes back.
    RecordInMemory,
    /// Too many scalars for the registers: a hidden first parameter points at a slot for each.
    ScalarsInMemory,
}

/// The part of a value that travels in one register.
#[derive(Clone, Copy)]
pub struct Piece {
    pub offset: u64,
    pub ty: clif::Type,
}

pub type Pieces = SmallVec<[Piece; 2]>;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub integers: u32,
    pub floats: u32,
    pub stack_bytes: u64,
}
