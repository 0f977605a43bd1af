//! `.eh_frame`: how to find the caller's frame and registers from any instruction.

use cranelift_codegen::isa::unwind::UnwindInst;
use gimli::write::CallFrameInstruction::{
    self, Cfa, CfaOffset, CfaRegister, Offset, RememberState, RestoreState,
};
use gimli::write::{CieId, CommonInformationEntry, EhFrame, FrameDescriptionEntry, FrameTable};
use gimli::{Register, X86_64};

use super::{Contents, Description, encoding, start_of};
use crate::compile::Code;

const WORD: i32 = 8;
/// The length of `mov rbp, rsp`.
const BASING_BYTES: usize = 3;
/// The registers that a caller relies on, with their numbers in machine code.
const CALLEE_SAVED: [(u8, Register); 5] =
    [(3, X86_64::RBX), (12, X86_64::R12), (13, X86_64::R13), (14, X86_64::R14), (15, X86_64::R15)];

#[derive(Clone, Copy)]
pub enum FrameStep {
    /// The caller's frame pointer is on the stack.
    Pushed,
    /// The frame pointer points at it.
    Based,
    /// A register is saved this far below the caller's stack pointer.
    Saved(Register, u32),
    /// The frame is gone, and the return comes next.
    Left,
    /// What follows the return has the frame again.
    Returned,
}

pub fn prologue_steps(unwind: &[(u32, UnwindInst)]) -> Vec<(usize, FrameStep)> {
    let (mut steps, mut save_area) = (Vec::new(), 0);
    for (offset, inst) in unwind {
        let offset = *offset as usize;
        match *inst {
            UnwindInst::PushFrameRegs { .. } => {
                steps.extend([(offset, FrameStep::Pushed), (offset + BASING_BYTES, FrameStep::Based)]);
            }
            UnwindInst::DefineNewFrame { offset_upward_to_caller_sp, offset_downward_to_clobbers } => {
                save_area = offset_upward_to_caller_sp + offset_downward_to_clobbers;
            }
            UnwindInst::SaveReg { clobber_offset, reg }
                if reg.class() == cranelift_codegen::RegClass::Int =>
            {
                let saved = CALLEE_SAVED.iter().find(|(number, _)| *number == reg.hw_enc());
                steps.extend(
                    saved.map(|&(_, name)| (offset, FrameStep::Saved(name, save_area - clobber_offset))),
                );
            }
            _ => {}
        }
    }
    steps
}

pub struct Frames {
    table: FrameTable,
    /// The state on entry to a function.
    entry: CieId,
}

impl Frames {
    pub fn new() -> Frames {
        let mut entry = CommonInformationEntry::new(encoding(1), 1, -WORD as i8, X86_64::RA);
        // Relative addresses leave the loader nothing to write.
        entry.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
        entry.add_instruction(Cfa(X86_64::RSP, WORD));
        entry.add_instruction(Offset(X86_64::RA, -WORD));
        let mut table = FrameTable::default();
        Frames { entry: table.add_cie(entry), table }
    }

    pub fn add(&mut self, index: usize, code: &Code) {
        let mut description = FrameDescriptionEntry::new(start_of(index), code.bytes.len() as u32);
        for &(offset, step) in code.frame.iter().filter(|&&(offset, _)| offset < code.bytes.len()) {
            for instruction in instructions(step) {
                description.add_instruction(offset as u32, instruction);
            }
        }
        self.table.add_fde(self.entry, description);
    }

    pub fn write(&self) -> gimli::write::Result<Description> {
        let mut section = EhFrame(Contents::new());
        self.table.write_eh_frame(&mut section)?;
        Ok((gimli::SectionId::EhFrame, section.0))
    }
}

fn instructions(step: FrameStep) -> Vec<CallFrameInstruction> {
    match step {
        FrameStep::Pushed => vec![CfaOffset(2 * WORD), Offset(X86_64::RBP, -2 * WORD)],
        FrameStep::Based => vec![CfaRegister(X86_64::RBP)],
        FrameStep::Saved(register, depth) => vec![Offset(register, -(depth as i32))],
        // The saved registers stay readable, in the red zone.
        FrameStep::Left => vec![RememberState, Cfa(X86_64::RSP, WORD)],
        FrameStep::Returned => vec![RestoreState],
    }
}
