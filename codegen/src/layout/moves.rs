//! Drops the spills, reloads and copies that put a value where it already is. The register allocator leaves
//! many, because it moves a value in and out of a register for each use.

use iced_x86::{
    Code as Opcode, Instruction, InstructionInfoFactory, InstructionInfoOptions, OpAccess, OpKind, Register,
};
use rustc_hash::FxHashSet;

use super::{Flow, FrameShape, Kind, Listing, decode};
use crate::compile::Code;

/// Bounds the time that each instruction takes.
const MAX_KNOWN: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Location {
    Register(Register),
    /// At this offset from the stack pointer. No pointer leads there.
    Spill(i32),
}

/// Locations with the same number hold the same 64 bits.
#[derive(Default)]
struct Known {
    numbers: Vec<(Location, usize)>,
}

impl Known {
    fn number(&self, wanted: Location) -> Option<usize> {
        self.numbers.iter().find(|(location, _)| *location == wanted).map(|&(_, number)| number)
    }

    fn forget(&mut self, is_changed: impl Fn(Location) -> bool) {
        self.numbers.retain(|&(location, _)| !is_changed(location));
    }

    /// Returns whether the copy changes anything. `fresh` is a number that is not in use.
    fn copy(&mut self, to: Location, from: Location, fresh: usize) -> bool {
        if self.numbers.len() >= MAX_KNOWN {
            self.numbers.clear();
        }
        let number = self.number(from).unwrap_or_else(|| {
            self.numbers.push((from, fresh));
            fresh
        });
        let changes = self.number(to) != Some(number);
        self.forget(|location| location == to);
        self.numbers.push((to, number));
        changes
    }
}

pub fn drop_redundant(listing: &mut Listing, code: &Code, shape: FrameShape) {
    let targets = listing.items.iter().flat_map(|item| match &item.kind {
        Kind::Jump { target, .. } => std::slice::from_ref(target),
        Kind::Table(targets) => targets,
        _ => &[],
    });
    let targets: FxHashSet<_> = targets.copied().collect();
    let (mut known, mut factory) = (Known::default(), InstructionInfoFactory::new());
    for (index, item) in listing.items.iter_mut().enumerate() {
        if item.label.is_some_and(|label| targets.contains(&label)) {
            known.numbers.clear();
        }
        let inst = match &item.kind {
            Kind::Jump { condition: Some(_), .. } => continue,
            Kind::Plain { flow: Flow::Next, .. } | Kind::Fused(_) => decode::one(item.kind.bytes(code)),
            _ => {
                known.numbers.clear();
                continue;
            }
        };
        if let Some((to, from)) = as_copy(&inst, shape) {
            if !known.copy(to, from, index) {
                item.kind = Kind::DROPPED;
            }
        } else if !known.numbers.is_empty() {
            let info = factory.info_options(&inst, InstructionInfoOptions::NO_MEMORY_USAGE);
            for written in info.used_registers().iter().filter(|used| used.access() != OpAccess::Read) {
                let register = written.register().full_register();
                known
                    .forget(|location| location == Location::Register(register) || register == Register::RSP);
            }
            if is_in_spills(&inst, shape) {
                known.forget(|location| matches!(location, Location::Spill(_)));
            }
        }
    }
}

fn as_copy(inst: &Instruction, shape: FrameShape) -> Option<(Location, Location)> {
    let location = |operand| match (inst.op_kind(operand), inst.op_register(operand)) {
        (OpKind::Register, Register::RSP | Register::RBP) => None,
        (OpKind::Register, register) => Some(Location::Register(register)),
        _ => is_in_spills(inst, shape).then(|| Location::Spill(inst.memory_displacement32() as i32)),
    };
    matches!(inst.code(), Opcode::Mov_r64_rm64 | Opcode::Mov_rm64_r64)
        .then(|| location(0).zip(location(1)))?
}

fn is_in_spills(inst: &Instruction, shape: FrameShape) -> bool {
    (inst.memory_base(), inst.memory_index()) == (Register::RSP, Register::None)
        && inst.memory_displacement32() as i32 >= shape.spills
}
