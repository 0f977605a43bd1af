//! Sequences of Cranelift's that one instruction can replace.

use iced_x86::{Code, Instruction, Mnemonic};

use super::Origin;
use super::decode::Reader;
use crate::FunctionError;

const VEX2: u8 = 0xc5;
const VEX3: u8 = 0xc4;

pub struct Shortcut {
    /// For the first instruction, unless that stays as it is.
    pub replacement: Option<Vec<u8>>,
    /// Where the sequence ends.
    pub resume: Origin,
}

pub fn shortcut(reader: &mut Reader, first: &Instruction) -> Result<Option<Shortcut>, FunctionError> {
    use Mnemonic::{Cvttsd2si, Cvttss2si, Vcvttsd2si, Vcvttss2si};
    match first.code() {
        Code::VEX_Vmovss_xmm_m32 | Code::VEX_Vmovsd_xmm_m64 => broadcast(reader, first),
        _ if matches!(first.mnemonic(), Cvttss2si | Cvttsd2si | Vcvttss2si | Vcvttsd2si) => {
            truncation(reader, first)
        }
        _ => Ok(None),
    }
}

/// A truncation is followed by `cmp result, 1; jno done` and code that saturates, which C does not ask for.
fn truncation(reader: &mut Reader, convert: &Instruction) -> Result<Option<Shortcut>, FunctionError> {
    let compare = reader.instruction(convert.next_ip() as Origin)?;
    if compare.mnemonic() != Mnemonic::Cmp {
        return Ok(None);
    }
    let jump = reader.instruction(compare.next_ip() as Origin)?;
    let resume = jump.near_branch_target() as Origin;
    Ok((jump.mnemonic() == Mnemonic::Jno).then_some(Shortcut { replacement: None, resume }))
}

/// A load, then a shuffle that spreads it over the same register. Cranelift fuses the two only when neither
/// the result nor anything computed from it is used twice.
fn broadcast(reader: &mut Reader, load: &Instruction) -> Result<Option<Shortcut>, FunctionError> {
    let spread = reader.instruction(load.next_ip() as Origin)?;
    let (map, rest) = match (load.code(), spread.code()) {
        // vbroadcastss
        (Code::VEX_Vmovss_xmm_m32, Code::VEX_Vbroadcastss_xmm_xmm) => (2, [0x79, 0x18]),
        // vmovddup
        (Code::VEX_Vmovsd_xmm_m64, Code::VEX_Vpshufd_xmm_xmmm128_imm8) if spread.immediate8() == 0x44 => {
            (1, [0x7b, 0x12])
        }
        _ => return Ok(None),
    };
    if load.is_ip_rel_memory_operand()
        || [spread.op0_register(), spread.op1_register()] != [load.op0_register(); 2]
    {
        return Ok(None);
    }
    // The top three bits after the prefix extend the register numbers. The short form has only the first.
    let (extensions, operands) = match reader.bytes_of(load) {
        [VEX2, fields, _, operands @ ..] => (fields & 0x80 | 0x60, operands),
        [VEX3, fields, _, _, operands @ ..] => (fields & 0xe0, operands),
        _ => return Ok(None),
    };
    let replacement = [&[VEX3, extensions | map], &rest, operands].concat();
    Ok(Some(Shortcut { replacement: Some(replacement), resume: spread.next_ip() as Origin }))
}
