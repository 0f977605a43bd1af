//! Speeds up jump tables, on which interpreters spend their time.

use super::{Flow, Kind, Listing};
use crate::compile::Code;

/// `cmovb`, `lea`, `movsxd`, `add` and `jmp` come before each table.
const SEQUENCE_INSTS: usize = 5;
const MAX_COPIED_INSTS: usize = 16;
const ABOVE_OR_EQUAL: u8 = 3;

/// Cranelift clamps the index to that of the last entry, the default. A branch does not delay the jump.
pub fn branch_to_defaults(listing: Listing, code: &Code) -> Listing {
    let items = listing.replace_each(|index, item| {
        let Kind::Table(targets) = &listing.items.get(index + SEQUENCE_INSTS)?.kind else { return None };
        let [prefix @ .., 0x0f, 0x42, registers @ 0xc0..=0xff] = item.kind.bytes(code) else { return None };
        let leave = Kind::Jump { condition: Some(ABOVE_OR_EQUAL), target: *targets.last()? };
        let copy = Kind::Fused([prefix, &[0x8b, *registers]].concat());
        matches!(prefix, [] | [0x40..0x50]).then(|| vec![leave, copy])
    });
    Listing { items, ..listing }
}

/// Replaces a jump to a short dispatch by a copy of it, which the processor then predicts on its own.
pub fn copy_to_jumps(listing: Listing) -> Listing {
    let positions = listing.positions();
    let dispatch_at = |mut index: usize| {
        let mut copy = Vec::new();
        for _ in 0..MAX_COPIED_INSTS {
            match &listing.items.get(index)?.kind {
                Kind::Table(_) => return Some(copy),
                Kind::Jump { condition: None, target } => index = positions[target],
                Kind::Plain { flow: Flow::Call | Flow::Return | Flow::Stop, .. }
                    if !matches!(listing.items.get(index + 1)?.kind, Kind::Table(_)) =>
                {
                    return None;
                }
                kind => {
                    copy.push(kind.clone());
                    index += 1;
                }
            }
        }
        None
    };
    let items = listing.replace_each(|index, item| match item.kind {
        Kind::Jump { condition: None, target } if positions[&target] != index + 1 => {
            dispatch_at(positions[&target])
        }
        _ => None,
    });
    Listing { items, ..listing }
}
