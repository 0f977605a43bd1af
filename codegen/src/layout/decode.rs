//! Finds the instructions by following control flow from the entry, and so never reads data as code.

use std::collections::BTreeMap;

use iced_x86::{ConditionCode, Decoder, DecoderOptions, Instruction, Mnemonic};

use super::{Flow, Item, Kind, Listing, Origin, Relative, peephole};
use crate::FunctionError;
use crate::compile::Code;

pub fn listing(code: &Code, table_ends: &[Origin]) -> Result<Listing, FunctionError> {
    let mut reader = Reader { code, decoder: Decoder::new(64, &code.bytes, DecoderOptions::NONE) };
    let mut found: BTreeMap<Origin, Kind> = BTreeMap::new();
    let mut pending = vec![0];
    while let Some(at) = pending.pop() {
        if found.contains_key(&at) {
            continue;
        }
        let inst = reader.instruction(at)?;
        let (kind, next) = (reader.classify(&inst), inst.next_ip() as Origin);
        if let Some(shortcut) = peephole::shortcut(&mut reader, &inst)? {
            // The skipped instructions drop out unless something else leads to them. The jump past them takes
            // an offset inside this instruction, where no other item can start.
            found.insert(at, shortcut.replacement.map_or(kind, Kind::Fused));
            found.insert(at + 1, Kind::Jump { condition: None, target: shortcut.resume });
            pending.push(shortcut.resume);
            continue;
        }
        match kind {
            Kind::Jump { condition, target } => {
                pending.extend([target].into_iter().chain(condition.map(|_| next)))
            }
            _ if inst.mnemonic() == Mnemonic::Jmp => {
                let end = table_ends.get(table_ends.partition_point(|&end| end <= next));
                let targets = reader.table(next, *end.ok_or_else(|| unreadable(at))?);
                pending.extend(&targets);
                found.insert(next, Kind::Table(targets));
            }
            Kind::Plain { flow: Flow::Return | Flow::Stop, .. } => {}
            _ => pending.push(next),
        }
        found.insert(at, kind);
    }
    let operands = found.values().filter_map(|kind| match kind {
        Kind::Plain { operand, .. } => operand.map(|operand| operand.target),
        _ => None,
    });
    let pool = operands.filter(|target| !found.contains_key(target)).min().unwrap_or(code.bytes.len());
    let items = found.into_iter().map(|(at, kind)| Item { label: Some(at), kind }).collect();
    Ok(Listing { items, pool })
}

/// Invalid, and without operands, if there are no bytes.
pub fn one(bytes: &[u8]) -> Instruction {
    Decoder::new(64, bytes, DecoderOptions::NONE).decode()
}

pub struct Reader<'c> {
    code: &'c Code,
    decoder: Decoder<'c>,
}

impl Reader<'_> {
    pub fn bytes_of(&self, inst: &Instruction) -> &[u8] {
        &self.code.bytes[inst.ip() as Origin..inst.next_ip() as Origin]
    }

    pub fn instruction(&mut self, at: Origin) -> Result<Instruction, FunctionError> {
        self.decoder.set_position(at).map_err(|_| unreadable(at))?;
        self.decoder.set_ip(at as u64);
        Some(self.decoder.decode()).filter(|inst| !inst.is_invalid()).ok_or_else(|| unreadable(at))
    }

    /// For the instruction that was decoded last.
    fn classify(&self, inst: &Instruction) -> Kind {
        let bytes = inst.ip() as Origin..inst.next_ip() as Origin;
        if inst.is_jmp_short_or_near() || inst.is_jcc_short_or_near() {
            // The codes follow `None` in the order of their encodings.
            let condition = (inst.condition_code() as u8).checked_sub(ConditionCode::o as u8);
            return Kind::Jump { condition, target: inst.near_branch_target() as Origin };
        }
        let flow = match inst.mnemonic() {
            Mnemonic::Call => Flow::Call,
            Mnemonic::Ret => Flow::Return,
            Mnemonic::Ud2 | Mnemonic::Jmp => Flow::Stop,
            _ => Flow::Next,
        };
        let is_local = inst.is_ip_rel_memory_operand() && self.code.fixups_in(&bytes).is_empty();
        let operand = is_local.then(|| Relative {
            field: self.decoder.get_constant_offsets(inst).displacement_offset(),
            target: inst.ip_rel_memory_address() as Origin,
        });
        Kind::Plain { bytes, flow, operand }
    }

    fn table(&self, start: Origin, end: Origin) -> Vec<Origin> {
        let (entries, _) = self.code.bytes[start..end].as_chunks();
        entries.iter().map(|&entry| start.wrapping_add_signed(i32::from_le_bytes(entry) as isize)).collect()
    }
}

fn unreadable(at: Origin) -> FunctionError {
    FunctionError::Cranelift(format!("the machine code at offset {at} cannot be read back"))
}
