//! Lets a frame grow. Cranelift addresses all of it from a stack pointer that never moves. Here only the
//! outgoing arguments stay with the stack pointer, and the rest is addressed from the frame pointer.
//!
//! ```text
//! rbp -> saved registers, spills, slots; dynamic locals; outgoing arguments <- rsp
//! ```

use iced_x86::{Decoder, DecoderOptions, Register};

use super::{Flow, FrameShape, Kind, Listing};
use crate::abi::Stub;
use crate::compile::Code;
use crate::symbols::{Named, Reference};

const MOVE_STACK: Reference = Reference::Call(Named::Stub(Stub::MoveStack));

pub fn allow(listing: &mut Listing, code: &Code, shape: FrameShape) {
    if !code.fixups.iter().any(|fixup| fixup.target == MOVE_STACK) {
        return;
    }
    let prologue_end = code.frame.last().map_or(0, |&(offset, _)| offset);
    for item in &mut listing.items {
        let replacement = match &item.kind {
            Kind::Plain { bytes, flow: Flow::Call, .. }
                if code.fixups_in(bytes).iter().any(|fixup| fixup.target == MOVE_STACK) =>
            {
                Some(Stub::MoveStack.code().bytes)
            }
            Kind::Plain { bytes, .. } if bytes.start >= prologue_end => {
                rebase(&code.bytes[bytes.clone()], shape)
            }
            Kind::Fused(bytes) => rebase(bytes, shape),
            _ => None,
        };
        if let Some(bytes) = replacement {
            item.kind = Kind::Fused(bytes);
        }
    }
}

/// The same instruction by way of the frame pointer, if it addresses the fixed part of the frame.
fn rebase(bytes: &[u8], shape: FrameShape) -> Option<Vec<u8>> {
    let mut decoder = Decoder::new(64, bytes, DecoderOptions::NONE);
    let inst = decoder.decode();
    let displacement = inst.memory_displacement32() as i32;
    if inst.memory_base() != Register::RSP || displacement <= shape.slots {
        return None;
    }
    let fields = decoder.get_constant_offsets(&inst);
    let (start, size) = (fields.displacement_offset(), fields.displacement_size());
    // The two bytes before the displacement now say that it has 32 bits, and that its base is `rbp`.
    let addressing = [bytes[start - 2] & 0x3f | 0x80, bytes[start - 1] & 0xf8 | 5];
    let displacement = (displacement - shape.frame_pointer).to_le_bytes();
    Some([&bytes[..start - 2], &addressing, &displacement, &bytes[start + size..]].concat())
}
