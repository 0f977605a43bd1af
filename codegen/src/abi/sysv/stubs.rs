//! Machine code for what Cranelift cannot express. Each stub is a function local to the object.
//!
//! An `F80` travels as two integers: the significand, then the sign and exponent. It reaches the x87 stack
//! through the red zone.

use asterix_ir::{BinOp, Cmp, Module, Scalar, SymbolId};

use crate::compile::{Code, Fixup};
use crate::dwarf::FrameStep;
use crate::symbols::{Named, Reference};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stub {
    /// Sets `%al`, as the caller of a variadic function must, and jumps to it.
    Variadic(SymbolId),
    /// The same for an address that is passed at this offset among the arguments on the stack.
    VariadicIndirect(u64),
    /// Copies this many bytes of arguments to a better aligned stack, and calls the address that follows them.
    Realign(u32, u32),
    /// Sets the stack pointer. It takes the place of its call.
    MoveStack,
    /// Leaves its argument on the x87 stack, as a result.
    Push,
    /// Takes a result off the x87 stack.
    Pop,
    /// On two `F80`s.
    Arithmetic(BinOp),
    Sqrt,
    /// From an `F32`, `F64` or `I64` to an `F80`.
    Widen(Scalar),
    /// From an `F80` to an `F32`, `F64`, `I32` or `I64`.
    Narrow(Scalar),
    /// Of two floats, raising the flags that C does.
    Compare(Scalar, Cmp),
}

const RET: &[u8] = &[0xc3];
/// `mov al, 8`: an upper bound on the vector registers that hold arguments.
const SET_AL: &[u8] = &[0xb0, 8];
/// The operand `[rsp - 16]`, after an opcode and the byte that selects it.
const SCRATCH: &[u8] = &[0x24, 0xf0];
/// `mov [rsp - 16], rdi; mov [rsp - 8], rsi; fld tbyte [rsp - 16]`
const PUSH_FIRST: &[u8] =
    &[0x48, 0x89, 0x7c, 0x24, 0xf0, 0x48, 0x89, 0x74, 0x24, 0xf8, 0xdb, 0x6c, 0x24, 0xf0];
/// `mov [rsp - 16], rdx; mov [rsp - 8], rcx; fld tbyte [rsp - 16]`
const PUSH_SECOND: &[u8] =
    &[0x48, 0x89, 0x54, 0x24, 0xf0, 0x48, 0x89, 0x4c, 0x24, 0xf8, 0xdb, 0x6c, 0x24, 0xf0];
/// `fstp tbyte [rsp - 16]; mov rax, [rsp - 16]; movzx edx, word [rsp - 8]`
const POP: &[u8] = &[0xdb, 0x7c, 0x24, 0xf0, 0x48, 0x8b, 0x44, 0x24, 0xf0, 0x0f, 0xb7, 0x54, 0x24, 0xf8];

impl Stub {
    pub fn name(self, module: &Module) -> String {
        match self {
            Stub::Variadic(symbol) => format!("{}.variadic", module.symbols[symbol].name),
            _ => format!("stub.{self:?}").to_lowercase().replace(['(', ' '], ".").replace([')', ','], ""),
        }
    }

    pub fn code(self) -> Code {
        let bytes = match self {
            // jmp symbol
            Stub::Variadic(_) => [SET_AL, &[0xe9, 0, 0, 0, 0]].concat(),
            // jmp [rsp + offset], past the return address
            Stub::VariadicIndirect(at) => {
                [SET_AL, &[0xff, 0xa4, 0x24], &(at as u32 + 8).to_le_bytes()].concat()
            }
            Stub::Realign(bytes, align) => return realign(bytes, align),
            Stub::MoveStack => vec![0x48, 0x89, 0xfc], // mov rsp, rdi
            Stub::Push => [PUSH_FIRST, RET].concat(),
            Stub::Pop => [POP, RET].concat(),
            Stub::Arithmetic(op) => [PUSH_FIRST, PUSH_SECOND, &arithmetic(op), POP, RET].concat(),
            // fsqrt
            Stub::Sqrt => [PUSH_FIRST, &[0xd9, 0xfa], POP, RET].concat(),
            Stub::Widen(from) => [&widen(from), POP, RET].concat(),
            Stub::Narrow(to) => [PUSH_FIRST, &narrow(to), RET].concat(),
            Stub::Compare(scalar, cmp) => [&compare(scalar, cmp), read_flags(cmp), RET].concat(),
        };
        let mut fixups = Vec::new();
        if let Stub::Variadic(symbol) = self {
            let target = Reference::Call(Named::Symbol(symbol));
            fixups.push(Fixup { offset: bytes.len() - 4, target, addend: -4 });
        }
        Code { bytes, fixups, ..Code::default() }
    }
}

fn realign(size: u32, align: u32) -> Code {
    let parts: [&[u8]; _] = [
        &[0x55, 0x48, 0x89, 0xe5], // push rbp; mov rbp, rsp
        &[0x41, 0xbb],             // mov r11d, size
        &size.to_le_bytes(),
        &[0x4c, 0x29, 0xdc], // sub rsp, r11
        &[0x48, 0x81, 0xe4], // and rsp, -align
        &align.wrapping_neg().to_le_bytes(),
        &[0x4e, 0x8b, 0x54, 0x1d, 0x08], // again: mov r10, [rbp + r11 + 8]
        &[0x4e, 0x89, 0x54, 0x1c, 0xf8], // mov [rsp + r11 - 8], r10
        &[0x49, 0x83, 0xeb, 0x08],       // sub r11, 8
        &[0x7f, 0xf0],                   // jg again
        SET_AL,
        &[0xff, 0x95], // call [rbp + 16 + size]
        &(size + 16).to_le_bytes(),
        &[0xc9], // leave
        RET,
    ];
    let bytes = parts.concat();
    let frame = vec![(1, FrameStep::Pushed), (4, FrameStep::Based), (bytes.len() - 1, FrameStep::Left)];
    Code { bytes, frame, ..Code::default() }
}

/// `faddp`, `fsubp`, `fmulp` or `fdivp`.
fn arithmetic(op: BinOp) -> [u8; 2] {
    match op {
        BinOp::FAdd => [0xde, 0xc1],
        BinOp::FSub => [0xde, 0xe9],
        BinOp::FMul => [0xde, 0xc9],
        _ => [0xde, 0xf9],
    }
}

fn widen(from: Scalar) -> Vec<u8> {
    let (store, load): (&[u8], &[u8]) = match from {
        Scalar::F32 => (&[0xf3, 0x0f, 0x11, 0x44], &[0xd9, 0x44]), // movss from xmm0; fld dword
        Scalar::F64 => (&[0xf2, 0x0f, 0x11, 0x44], &[0xdd, 0x44]), // movsd from xmm0; fld qword
        _ => (&[0x48, 0x89, 0x7c], &[0xdf, 0x6c]),                 // mov from rdi; fild qword
    };
    [store, SCRATCH, load, SCRATCH].concat()
}

fn narrow(to: Scalar) -> Vec<u8> {
    let (store, load): (&[u8], &[u8]) = match to {
        Scalar::F32 => (&[0xd9, 0x5c], &[0xf3, 0x0f, 0x10, 0x44]), // fstp dword; movss to xmm0
        Scalar::F64 => (&[0xdd, 0x5c], &[0xf2, 0x0f, 0x10, 0x44]), // fstp qword; movsd to xmm0
        Scalar::I32 => (&[0xdb, 0x4c], &[0x8b, 0x44]),             // fisttp dword; mov to eax
        _ => (&[0xdd, 0x4c], &[0x48, 0x8b, 0x44]),                 // fisttp qword; mov to rax
    };
    [store, SCRATCH, load, SCRATCH].concat()
}

/// Compares the second operand with the first. Only the orderings raise "invalid" on a quiet NaN.
fn compare(scalar: Scalar, cmp: Cmp) -> Vec<u8> {
    let (sse, x87) = if matches!(cmp, Cmp::FLt | Cmp::FLe) { (0x2f, 0xf1) } else { (0x2e, 0xe9) };
    match scalar {
        Scalar::F32 => vec![0x0f, sse, 0xc8],       // (u)comiss xmm1, xmm0
        Scalar::F64 => vec![0x66, 0x0f, sse, 0xc8], // (u)comisd xmm1, xmm0
        _ => [PUSH_FIRST, PUSH_SECOND, &[0xdf, x87, 0xdd, 0xd8]].concat(), // f(u)comip; fstp st0
    }
}

fn read_flags(cmp: Cmp) -> &'static [u8] {
    match cmp {
        Cmp::FLt => &[0x0f, 0x97, 0xc0],                               // seta al
        Cmp::FLe => &[0x0f, 0x93, 0xc0],                               // setae al
        Cmp::FEq => &[0x0f, 0x9b, 0xc0, 0x0f, 0x94, 0xc1, 0x20, 0xc8], // setnp al; sete cl; and al, cl
        Cmp::FNe => &[0x0f, 0x9a, 0xc0, 0x0f, 0x95, 0xc1, 0x08, 0xc8], // setp al; setne cl; or al, cl
        _ => &[0x0f, 0x9a, 0xc0],                                      // setp al
    }
}
