//! Shortens epilogues, and takes the frame from a function that never uses it.

use iced_x86::{OpKind, Register};

use super::{Flow, Kind, Listing, decode};
use crate::compile::Code;

/// `push rbp; mov rbp, rsp`
const PROLOGUE: [&[u8]; 2] = [&[0x55], &[0x48, 0x89, 0xe5]];
/// `mov rsp, rbp; pop rbp`
const EPILOGUE: [&[u8]; 2] = [&[0x48, 0x89, 0xec], &[0x5d]];
const LEAVE: u8 = 0xc9;

pub fn trim(listing: &mut Listing, code: &Code) {
    let items = &mut listing.items;
    let is_framing = |kind: &Kind| PROLOGUE.iter().chain(&EPILOGUE).any(|&bytes| bytes == kind.bytes(code));
    let needs_frame = items.iter().map(|item| &item.kind).any(|kind| {
        matches!(kind, Kind::Plain { flow: Flow::Call, .. })
            || (!is_framing(kind) && uses_stack(kind.bytes(code)))
    });
    if !needs_frame {
        return items
            .iter_mut()
            .filter(|item| is_framing(&item.kind))
            .for_each(|item| item.kind = Kind::DROPPED);
    }
    for index in 1..items.len() - 1 {
        if [index, index + 1].map(|index| items[index].kind.bytes(code)) == EPILOGUE {
            // `add rsp, size`
            if let [0x48, 0x81 | 0x83, 0xc4, ..] = items[index - 1].kind.bytes(code) {
                items[index - 1].kind = Kind::DROPPED;
            }
            (items[index].kind, items[index + 1].kind) = (Kind::DROPPED, Kind::Fused(vec![LEAVE]));
        }
    }
}

fn uses_stack(bytes: &[u8]) -> bool {
    let inst = decode::one(bytes);
    let operands = (0..inst.op_count()).filter(|&operand| inst.op_kind(operand) == OpKind::Register);
    let mut registers = operands.map(|operand| inst.op_register(operand)).chain([inst.memory_base()]);
    registers.any(|register| matches!(register, Register::RSP | Register::RBP))
}
