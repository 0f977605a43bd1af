//! What code refers to.

use asterix_ir::SymbolId;

use crate::abi::Stub;

/// The target of a 32-bit relative field in code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reference {
    Call(Named),
    /// Loaded from the global offset table. Where the symbol turns out to be near and cannot be replaced,
    /// the linker makes that load a `lea`, so one object suits both a program and a shared library.
    Address(Named),
    ThreadLocal(SymbolId),
}

/// Something that has a name in the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Named {
    Symbol(SymbolId),
    /// A function of libc, libm or libgcc.
    Library(&'static str),
    Stub(Stub),
    /// Sets `errno` to this code and keeps every register, so that a loop pays nothing until it is called.
    SetErrno(i32),
}
