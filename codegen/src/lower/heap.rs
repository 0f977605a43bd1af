//! Locals whose size is known only at run time. Cranelift's frames cannot grow, so a small dynamic local
//! uses a fixed buffer in the frame, and everything else comes from `malloc`.

use asterix_ir::{Signature, Type};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Opcode, TrapCode, Value};

use crate::emit::{Callee, Emitter, Slot, Test};
use crate::symbols::Named;

const FRAME_BUFFER_BYTES: u64 = 1024;
const MALLOC_ALIGN: u64 = 16;

pub struct Heap {
    /// For each live dynamic local, outermost first: holds its block from `malloc`, or null.
    buffers: Vec<Slot>,
    /// Holds the newest `alloca` block. Each block starts with the address of the one before.
    allocas: Option<Slot>,
}

impl Heap {
    pub fn new(emit: &mut Emitter, has_alloca: bool) -> Heap {
        Heap { buffers: Vec::new(), allocas: has_alloca.then(|| null_slot(emit)) }
    }

    pub fn dynamic_local(&mut self, emit: &mut Emitter, size: Value, align: u64) -> Value {
        let owner = null_slot(emit);
        self.buffers.push(owner);
        let (large, done) = (emit.block(&[]), emit.block(&[I64]));
        let limit = emit.int(I64, FRAME_BUFFER_BYTES as i64);
        emit.leave_if(&Test::Int(IntCC::UnsignedGreaterThan, size, limit), large);
        let buffer = emit.allocate(FRAME_BUFFER_BYTES, align.max(MALLOC_ALIGN));
        let buffer = emit.slot_address(buffer);
        emit.jump(done, &[buffer]);

        emit.enter(large);
        let block = malloc(emit, size, align.saturating_sub(MALLOC_ALIGN));
        remember(emit, owner, block);
        let aligned = emit.align_up(block, align.max(MALLOC_ALIGN));
        emit.jump(done, &[aligned]);
        emit.enter(done)[0]
    }

    pub fn alloca(&self, emit: &mut Emitter, size: Value) -> Value {
        let newest = self.allocas.expect("the function was searched for allocas");
        let block = malloc(emit, size, MALLOC_ALIGN);
        let previous = emit.reload(newest, I64);
        emit.store_at(previous, block, 0);
        remember(emit, newest, block);
        emit.offset(block, MALLOC_ALIGN as i64)
    }

    pub fn live_buffers(&self) -> usize {
        self.buffers.len()
    }

    pub fn forget_buffers(&mut self, kept: usize) {
        self.buffers.truncate(kept);
    }

    /// Frees all dynamic locals but the first few, on one way out of their regions.
    pub fn free_buffers(&self, emit: &mut Emitter, kept: usize) {
        for &owner in self.buffers[kept..].iter().rev() {
            let (block, null) = (emit.reload(owner, I64), emit.int(I64, 0));
            emit.rarely(&Test::Int(IntCC::NotEqual, block, null), |emit| free(emit, block));
        }
    }

    pub fn free_all(&self, emit: &mut Emitter) {
        self.free_buffers(emit, 0);
        let Some(newest) = self.allocas else { return };
        let (head, done) = (emit.block(&[I64]), emit.block(&[]));
        let first = emit.reload(newest, I64);
        emit.jump(head, &[first]);
        let (block, null) = (emit.enter(head)[0], emit.int(I64, 0));
        emit.leave_if(&Test::Int(IntCC::Equal, block, null), done);
        let previous = emit.load_at(I64, block, 0);
        free(emit, block);
        emit.jump(head, &[previous]);
        emit.enter(done);
    }
}

fn null_slot(emit: &mut Emitter) -> Slot {
    let null = emit.int(I64, 0);
    emit.spill(null)
}

fn remember(emit: &mut Emitter, slot: Slot, block: Value) {
    let address = emit.slot_address(slot);
    emit.store_at(block, address, 0);
}

/// Failure stops the program, as an overflow of the stack would.
fn malloc(emit: &mut Emitter, size: Value, extra: u64) -> Value {
    let size = emit.op_with(Opcode::Iadd, size, extra as i64);
    let block = emit.call_library("malloc", &[(Type::I64, size)], Type::PTR);
    emit.ins().trapz(block, TrapCode::STACK_OVERFLOW);
    block
}

fn free(emit: &mut Emitter, block: Value) {
    emit.call(Callee::Direct(Named::Library("free")), &Signature::scalars(&[Type::PTR], &[]), &[block]);
}
