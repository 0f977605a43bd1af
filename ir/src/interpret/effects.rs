//! Instructions that neither call nor hold regions.

use smallvec::smallvec;

use super::control::Frame;
use super::memory::{Storage, to_bytes};
use super::{Fault, Lanes, Machine, lanes};
use crate::{AtomicOp, Inst, Op, Type};

/// A `va_list` points into an array of slots of this type. The slot of a record holds its address.
const SLOT: Type = Type::I128;

impl Machine<'_> {
    /// Gives the result, if there is one.
    pub fn execute(
        &mut self,
        frame: &mut Frame,
        inst: &Inst,
        args: &[Lanes],
    ) -> Result<Option<Lanes>, Fault> {
        let types = frame.func.types(&inst.args);
        let Some(&result) = inst.results.first() else {
            return self.act(frame, &inst.op, &types, args).map(|()| None);
        };
        let (ty, word) = (frame.func.ty(result), |position: usize| args[position][0] as u64);
        Ok(Some(match inst.op {
            Op::Local { size, .. } => smallvec![self.allocate(size, &mut frame.locals)?.into()],
            Op::DynamicLocal { .. } => smallvec![self.allocate(word(0), &mut frame.locals)?.into()],
            Op::Alloca => smallvec![self.allocate(word(0), &mut frame.allocas)?.into()],
            Op::Load(_) => self.memory.load(word(0), ty)?,
            Op::AtomicUpdate(op) => self.update(word(0), ty, |old| atomic(op, old, args[1][0]))?,
            Op::CompareSwap => {
                self.update(word(0), ty, |old| if old == args[1][0] { args[2][0] } else { old })?
            }
            Op::VaArg => smallvec![ty.truncate(self.next_argument(word(0))?)],
            _ => lanes::compute(&inst.op, &types, args, ty)?,
        }))
    }

    fn act(&mut self, frame: &mut Frame, op: &Op, types: &[Type], args: &[Lanes]) -> Result<(), Fault> {
        let word = |position: usize| args[position][0] as u64;
        match op {
            Op::Store(_) => self.memory.store(word(0), types[1], &args[1]),
            Op::Copy if (1..word(2)).contains(&word(0).abs_diff(word(1))) => Err(Fault::Overlap),
            Op::Copy => self.memory.copy(word(0), word(1), word(2)),
            Op::Fill => self.memory.bytes_mut(word(0), word(2)).map(|bytes| bytes.fill(word(1) as u8)),
            Op::SetErrno { code } if word(0) != 0 => self.memory.write(self.errno, &code.to_le_bytes()),
            Op::SetErrno { .. } | Op::Fence => Ok(()),
            Op::VaStart => {
                let slots = to_bytes(&frame.unnamed, SLOT);
                let area = self.allocate(slots.len() as u64, &mut frame.allocas)?;
                self.memory.write(area, &slots)?;
                self.memory.write(word(0), &area.to_le_bytes())
            }
            Op::VaRecord(layout) => {
                let record = self.next_argument(word(0))? as u64;
                self.memory.copy(word(1), record, layout.size)
            }
            _ => Err(Fault::Trap),
        }
    }

    fn allocate(&mut self, size: u64, owner: &mut Vec<u64>) -> Result<u64, Fault> {
        self.memory.allocate(size, Storage::Stack).inspect(|&object| owner.push(object))
    }

    /// Gives the old value.
    fn update(&mut self, address: u64, ty: Type, new: impl FnOnce(u128) -> u128) -> Result<Lanes, Fault> {
        let old = self.memory.load(address, ty)?;
        self.memory.store(address, ty, &[new(old[0])])?;
        Ok(old)
    }

    fn next_argument(&mut self, list: u64) -> Result<u128, Fault> {
        let slot = self.update(list, Type::PTR, |slot| slot + u128::from(SLOT.size()))?[0];
        Ok(self.memory.load(slot as u64, SLOT)?[0])
    }

    /// What is left in a `va_list`.
    pub fn remaining_arguments(&mut self, list: u64) -> Vec<u128> {
        std::iter::from_fn(|| self.next_argument(list).ok()).collect()
    }
}

fn atomic(op: AtomicOp, old: u128, operand: u128) -> u128 {
    match op {
        AtomicOp::Exchange => operand,
        AtomicOp::Add => old.wrapping_add(operand),
        AtomicOp::Sub => old.wrapping_sub(operand),
        AtomicOp::And => old & operand,
        AtomicOp::Nand => !(old & operand),
        AtomicOp::Or => old | operand,
        AtomicOp::Xor => old ^ operand,
    }
}
