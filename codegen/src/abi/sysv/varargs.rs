//! `va_start` and `va_arg`: section 3.5.7 of the supplement.

use asterix_ir::Param;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Opcode, Value};

use super::{ARGUMENT_REGISTERS, Piece, Usage, pieces, stack_extent};
use crate::emit::{Emitter, Slot, Test};

// The fields of a `va_list`.
const NEXT_INTEGER: i64 = 0;
const NEXT_FLOAT: i64 = 4;
const NEXT_ON_STACK: i64 = 8;
const SAVED_REGISTERS: i64 = 16;

/// One kind of register in the save area.
#[derive(Clone, Copy)]
struct Bank {
    /// The field that holds the offset of the next one.
    field: i64,
    start: i64,
    stride: i64,
    end: i64,
}

const INTEGERS: Bank = Bank { field: NEXT_INTEGER, start: 0, stride: 8, end: 48 };
const FLOATS: Bank = Bank { field: NEXT_FLOAT, start: 48, stride: 16, end: 176 };

/// What a variadic function sets aside on entry.
#[derive(Clone, Copy)]
pub struct VarArgs {
    named: Usage,
    saved: Slot,
}

impl VarArgs {
    /// Takes the registers that the named parameters leave as further parameters, and saves them.
    pub fn save(emit: &mut Emitter, named: Usage) -> VarArgs {
        let saved = emit.allocate(FLOATS.end as u64, 16);
        let area = emit.slot_address(saved);
        let integers = (INTEGERS, I64, named.integers..ARGUMENT_REGISTERS.integers);
        let floats = (FLOATS, F64, named.floats..ARGUMENT_REGISTERS.floats);
        for (bank, ty, registers) in [integers, floats] {
            for register in registers {
                let value = emit.add_parameter(ty);
                emit.store_at(value, area, bank.start + bank.stride * i64::from(register));
            }
        }
        VarArgs { named, saved }
    }

    pub fn start(self, emit: &mut Emitter, list: Value) {
        for (bank, taken) in [(INTEGERS, self.named.integers), (FLOATS, self.named.floats)] {
            let offset = emit.int(I32, bank.start + bank.stride * i64::from(taken));
            emit.store_at(offset, list, bank.field);
        }
        let on_stack = emit.stack_argument(self.named.stack_bytes);
        emit.store_at(on_stack, list, NEXT_ON_STACK);
        let area = emit.slot_address(self.saved);
        emit.store_at(area, list, SAVED_REGISTERS);
    }

    /// Steps the list past one argument, and gives an address at which that can be read.
    pub fn next(emit: &mut Emitter, list: Value, param: &Param) -> Value {
        let Some(pieces) = pieces(param) else { return next_on_stack(emit, list, param) };
        let (on_stack, done) = (emit.block(&[]), emit.block(&[I64]));
        let address = next_in_registers(emit, list, &pieces, on_stack);
        emit.jump(done, &[address]);
        emit.enter(on_stack);
        let address = next_on_stack(emit, list, param);
        emit.jump(done, &[address]);
        emit.enter(done)[0]
    }
}

fn next_in_registers(emit: &mut Emitter, list: Value, pieces: &[Piece], exhausted: Block) -> Value {
    let bank_of = |piece: &Piece| if piece.ty.is_float() { FLOATS } else { INTEGERS };
    for piece in pieces {
        let bank = bank_of(piece);
        let needed = pieces.iter().filter(|other| bank_of(other).field == bank.field).count() as i64;
        let offset = emit.load_at(I32, list, bank.field);
        let limit = emit.int(I32, bank.end - needed * bank.stride);
        emit.leave_if(&Test::Int(IntCC::UnsignedGreaterThan, offset, limit), exhausted);
    }
    let joined = emit.allocate(16, 16);
    let joined = emit.slot_address(joined);
    let area = emit.load_at(I64, list, SAVED_REGISTERS);
    for piece in pieces {
        let bank = bank_of(piece);
        let offset = emit.load_at(I32, list, bank.field);
        let next = emit.op_with(Opcode::Iadd, offset, bank.stride);
        emit.store_at(next, list, bank.field);
        let offset = emit.ins().uextend(I64, offset);
        let address = emit.ins().iadd(area, offset);
        let value = emit.load_at(piece.ty, address, 0);
        emit.store_at(value, joined, piece.offset as i64);
    }
    joined
}

fn next_on_stack(emit: &mut Emitter, list: Value, param: &Param) -> Value {
    let (size, align) = stack_extent(param);
    let mut address = emit.load_at(I64, list, NEXT_ON_STACK);
    if align > 8 {
        address = emit.align_up(address, align);
    }
    let next = emit.offset(address, size as i64);
    emit.store_at(next, list, NEXT_ON_STACK);
    address
}
