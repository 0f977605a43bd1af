//! Cuts a local into pieces that no access divides.

use std::collections::BTreeSet;

use asterix_ir::{Scalar, Type};

use super::survey::Accesses;

#[derive(Clone, Copy)]
pub struct Piece {
    pub offset: u64,
    pub ty: Type,
}

/// The accessed bytes as pieces, in order. `None` if some access could not be put together from them.
pub fn cut(accesses: &Accesses) -> Option<Vec<Piece>> {
    let fields = accesses.fields.iter().map(|&(offset, ty)| (offset, ty.size()));
    let spans: BTreeSet<(u64, u64)> = fields.chain(accesses.ranges.iter().copied()).collect();
    let bounds: BTreeSet<u64> =
        spans.iter().flat_map(|&(offset, length)| [offset, offset + length]).collect();
    let mut spans = spans.into_iter().peekable();
    let mut covered_to = 0;
    let mut pieces = Vec::new();
    for (&start, &end) in bounds.iter().zip(bounds.iter().skip(1)) {
        while let Some((offset, length)) = spans.next_if(|&(offset, _)| offset <= start) {
            covered_to = covered_to.max(offset + length);
        }
        if start < covered_to {
            match field_type(accesses, start, end - start) {
                Some(ty) => pieces.push(Piece { offset: start, ty }),
                None => push_integers(&mut pieces, start, end),
            }
        }
    }
    let can_assemble = |&(offset, ty): &(u64, Type)| match covering(&pieces, offset, ty.size()) {
        [piece] if piece.ty == ty => true,
        parts => has_integer_twin(ty) && parts.iter().all(|piece| has_integer_twin(piece.ty)),
    };
    accesses.fields.iter().all(can_assemble).then_some(pieces)
}

/// The pieces that make up an access.
pub fn covering(pieces: &[Piece], offset: u64, length: u64) -> &[Piece] {
    let position = |at: u64| pieces.partition_point(|piece| piece.offset < at);
    &pieces[position(offset)..position(offset + length)]
}

/// The type under which exactly these bytes are accessed. Pointers win, since alias analysis follows them,
/// and then floats.
fn field_type(accesses: &Accesses, offset: u64, length: u64) -> Option<Type> {
    let here = accesses.fields.range((offset, Type::BOOL)..(offset + 1, Type::BOOL));
    here.map(|&(_, ty)| ty).filter(|ty| ty.size() == length).max()
}

fn push_integers(pieces: &mut Vec<Piece>, mut offset: u64, end: u64) {
    while let Some(ty) = [Type::I64, Type::I32, Type::I16, Type::I8]
        .into_iter()
        .find(|ty| offset.is_multiple_of(ty.size()) && offset + ty.size() <= end)
    {
        pieces.push(Piece { offset, ty });
        offset += ty.size();
    }
}

fn has_integer_twin(ty: Type) -> bool {
    !ty.is_vector() && ty.scalar != Scalar::F80
}
