//! The stack frame: one Cranelift slot, divided here so that disjoint scopes share space.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    self as clif, InstBuilder, Opcode, StackSlot, StackSlotData, StackSlotKind, Value,
};

use super::{Emitter, Test};
use crate::FunctionError;
use crate::abi::STACK_ALIGN;

const MAX_FRAME_BYTES: u64 = 1 << 30;
const PAGE_BYTES: i64 = 4096;

pub struct Frame {
    slot: StackSlot,
    top: u64,
    size: u64,
    /// In a frame that can grow: holds the size of the outgoing arguments.
    outgoing: Option<Slot>,
}

#[derive(Clone, Copy)]
pub struct Slot {
    offset: u64,
    align: u64,
}

/// The end of what was allocated at some moment.
#[derive(Clone, Copy)]
pub struct Mark(u64);

impl Frame {
    pub fn new(func: &mut clif::Function) -> Frame {
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, 0, STACK_ALIGN.ilog2() as u8);
        Frame { slot: func.create_sized_stack_slot(data), top: 0, size: 0, outgoing: None }
    }

    pub fn finish(self, func: &mut clif::Function) -> Result<(), FunctionError> {
        if self.size > MAX_FRAME_BYTES {
            return Err(FunctionError::FrameTooLarge);
        }
        func.sized_stack_slots[self.slot].size = self.size as u32;
        Ok(())
    }
}

impl Emitter<'_> {
    pub fn allocate(&mut self, size: u64, align: u64) -> Slot {
        let frame = &mut self.frame;
        let offset = frame.top.next_multiple_of(align.clamp(1, STACK_ALIGN));
        // An alignment beyond that of the stack is reached at run time, within some slack.
        frame.top = offset + size.clamp(1, MAX_FRAME_BYTES + 1) + align.saturating_sub(STACK_ALIGN);
        frame.size = frame.size.max(frame.top);
        Slot { offset, align }
    }

    /// Comes before any slot is allocated.
    pub fn let_frame_grow(&mut self) {
        // See `FrameShape` for why the first bytes stay unused.
        self.allocate(STACK_ALIGN, STACK_ALIGN);
        let outgoing = self.allocate(8, 8);
        self.frame.outgoing = Some(outgoing);
        let (address, pointer) = (self.slot_address(outgoing), self.ins().get_stack_pointer(I64));
        let distance = self.ins().isub(address, pointer);
        let size = self.offset(distance, -(outgoing.offset as i64));
        self.store_at(size, address, 0);
    }

    /// Gives the address of new room above the outgoing arguments.
    pub fn grow_frame(&mut self, size: Value, align: u64) -> Value {
        let outgoing = self.reload(self.frame.outgoing.expect("the frame can grow"), I64);
        let before = self.ins().get_stack_pointer(I64);
        let end = self.ins().iadd(before, outgoing);
        let start = self.ins().isub(end, size);
        let start = self.op_with(Opcode::Band, start, -(align.max(STACK_ALIGN) as i64));
        let after = self.ins().isub(start, outgoing);
        self.set_stack_pointer(after);
        self.probe(before, after);
        start
    }

    /// Reads each page on the way down, so that an overflow cannot jump the guard page into other memory.
    fn probe(&mut self, high: Value, low: Value) {
        let (head, done) = (self.block(&[I64]), self.block(&[]));
        self.jump(head, &[high]);
        let page = self.enter(head)[0];
        self.load_at(I64, page, 0);
        let next = self.op_with(Opcode::Iadd, page, -PAGE_BYTES);
        self.leave_if(&Test::Int(IntCC::SignedLessThan, next, low), done);
        self.jump(head, &[next]);
        self.enter(done);
        self.load_at(I64, low, 0);
    }

    pub fn frame_mark(&self) -> Mark {
        Mark(self.frame.top)
    }

    /// Lets later slots reuse the space of those allocated since the mark.
    pub fn release_frame(&mut self, mark: Mark) {
        self.frame.top = mark.0;
    }

    pub fn slot_address(&mut self, slot: Slot) -> Value {
        let frame = self.frame.slot;
        let mut address = self.ins().stack_addr(I64, frame, slot.offset as i32);
        if self.frame.outgoing.is_some() {
            // With a negative offset folded in, `layout` would take it for an outgoing argument.
            address = self.opaque(address);
        }
        if slot.align > STACK_ALIGN { self.align_up(address, slot.align) } else { address }
    }

    pub fn align_up(&mut self, address: Value, align: u64) -> Value {
        let beyond = self.op_with(Opcode::Iadd, address, align as i64 - 1);
        self.op_with(Opcode::Band, beyond, -(align as i64))
    }

    /// Stores a value in a slot of its own, which also makes sure that it is computed here.
    pub fn spill(&mut self, value: Value) -> Slot {
        let size = u64::from(self.type_of(value).bytes());
        let slot = self.allocate(size, size);
        let address = self.slot_address(slot);
        self.store_at(value, address, 0);
        slot
    }

    pub fn reload(&mut self, slot: Slot, ty: clif::Type) -> Value {
        let address = self.slot_address(slot);
        self.load_at(ty, address, 0)
    }
}
