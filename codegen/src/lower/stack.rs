//! Locals whose size is known only at run time. They push the stack pointer down, so `longjmp` frees them.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};

use crate::emit::{Emitter, Slot};

pub struct Stack {
    /// For each live dynamic local, outermost first: holds the stack pointer from before it.
    buffers: Vec<Slot>,
    /// Holds the stack pointer after the latest `alloca`, whose block outlives the regions around it.
    floor: Option<Slot>,
}

impl Stack {
    pub fn new(emit: &mut Emitter, has_alloca: bool) -> Stack {
        let floor = has_alloca.then(|| {
            let highest = emit.int(I64, -1);
            emit.spill(highest)
        });
        Stack { buffers: Vec::new(), floor }
    }

    pub fn dynamic_local(&mut self, emit: &mut Emitter, size: Value, align: u64) -> Value {
        let before = emit.ins().get_stack_pointer(I64);
        self.buffers.push(emit.spill(before));
        emit.grow_frame(size, align)
    }

    pub fn alloca(&self, emit: &mut Emitter, size: Value) -> Value {
        let block = emit.grow_frame(size, 1);
        let floor = emit.slot_address(self.floor.expect("the function was searched for allocas"));
        let after = emit.ins().get_stack_pointer(I64);
        emit.store_at(after, floor, 0);
        block
    }

    pub fn live_buffers(&self) -> usize {
        self.buffers.len()
    }

    pub fn forget_buffers(&mut self, kept: usize) {
        self.buffers.truncate(kept);
    }

    /// Frees all dynamic locals but the first few, on one way out of their regions.
    pub fn free_buffers(&self, emit: &mut Emitter, kept: usize) {
        let Some(&outermost) = self.buffers.get(kept) else { return };
        let mut pointer = emit.reload(outermost, I64);
        if let Some(floor) = self.floor {
            let floor = emit.reload(floor, I64);
            pointer = emit.ins().umin(pointer, floor);
        }
        emit.set_stack_pointer(pointer);
    }
}
