//! System V on x86-64: section 3.2.3 of its processor supplement.

mod classes;
mod stubs;
mod varargs;

use asterix_ir::{Layout, Param, Scalar, Signature, Type};
use cranelift_codegen::ir::types::{F64, I64};
use smallvec::smallvec;

use self::classes::Class;
pub use self::stubs::Stub;
pub use self::varargs::VarArgs;
use super::{CallPlan, Piece, Pieces, Place, Results, Usage};
use crate::emit::register_type;

/// What the stack pointer is a multiple of at a call.
pub const STACK_ALIGN: u64 = 16;
pub const ARGUMENT_REGISTERS: Usage = Usage { integers: 6, floats: 8, stack_bytes: 0 };
const RESULT_REGISTERS: Usage = Usage { integers: 2, floats: 2, stack_bytes: 0 };
/// From the frame pointer, past the saved one and the return address.
pub const STACK_ARGUMENTS_OFFSET: i64 = 16;

pub fn plan(signature: &Signature) -> CallPlan {
    let results = results(signature);
    let mut used = Usage { integers: matches!(results, Results::ScalarsInMemory).into(), ..Usage::default() };
    let mut stack_align = 1;
    let place = |param: &Param| {
        if matches!(param, Param::Result(_)) && !matches!(results, Results::RecordInMemory) {
            return Place::Omitted;
        }
        match pieces(param) {
            Some(pieces) if take_registers(&mut used, &pieces, ARGUMENT_REGISTERS) => {
                Place::Registers(pieces)
            }
            _ if matches!(param, Param::Record(layout) if layout.blank) => Place::Registers(Pieces::new()),
            _ => {
                let (size, align) = stack_extent(param);
                stack_align = stack_align.max(align);
                let offset = used.stack_bytes.next_multiple_of(align);
                used.stack_bytes = offset + size;
                Place::Stack(offset)
            }
        }
    };
    let params = signature.params.iter().map(place).collect();
    CallPlan { params, results, used, stack_align }
}

fn results(signature: &Signature) -> Results {
    if let Some(Param::Result(layout)) = signature.params.first() {
        let is_x87 = classes::of_record(layout).is_some_and(|classes| classes.contains(&Class::X87));
        return match record_pieces(layout) {
            Some(pieces) => Results::Registers(vec![pieces]),
            None if layout.blank => Results::Registers(vec![Pieces::new()]),
            None if layout.complex && layout.fields.iter().all(|field| field.1 == Scalar::F80) => {
                Results::FloatStack(2)
            }
            None if is_x87 => Results::FloatStack(1),
            None => Results::RecordInMemory,
        };
    }
    if signature.results == [Type::F80] {
        return Results::FloatStack(1);
    }
    let mut used = Usage::default();
    let fit =
        |&ty: &Type| scalar_pieces(ty).filter(|pieces| take_registers(&mut used, pieces, RESULT_REGISTERS));
    signature
        .results
        .iter()
        .map(fit)
        .collect::<Option<_>>()
        .map_or(Results::ScalarsInMemory, Results::Registers)
}

/// A value gets all the registers that it needs, or none.
fn take_registers(used: &mut Usage, pieces: &[Piece], available: Usage) -> bool {
    let floats = pieces.iter().filter(|piece| piece.ty.is_float()).count() as u32;
    let after = Usage {
        integers: used.integers + pieces.len() as u32 - floats,
        floats: used.floats + floats,
        ..*used
    };
    let fits = after.integers <= available.integers && after.floats <= available.floats;
    if fits {
        *used = after;
    }
    fits
}

/// The size and alignment of an argument on the stack.
fn stack_extent(param: &Param) -> (u64, u64) {
    let (size, align) = match param {
        Param::Record(layout) if layout.blank => (0, 1),
        Param::Record(layout) => (layout.size, u64::from(layout.align)),
        _ => (param.ty().size(), param.ty().size().next_power_of_two()),
    };
    (size.next_multiple_of(8), align.max(8))
}

/// `None` for what always goes in memory.
fn pieces(param: &Param) -> Option<Pieces> {
    match param {
        Param::Record(layout) => record_pieces(layout),
        _ => scalar_pieces(param.ty()),
    }
}

fn scalar_pieces(ty: Type) -> Option<Pieces> {
    match ty.scalar {
        Scalar::F80 => None,
        Scalar::I128 => Some(smallvec![Piece { offset: 0, ty: I64 }, Piece { offset: 8, ty: I64 }]),
        _ => Some(smallvec![Piece { offset: 0, ty: register_type(ty) }]),
    }
}

fn record_pieces(layout: &Layout) -> Option<Pieces> {
    let mut pieces = Pieces::new();
    for (class, offset) in classes::of_record(layout)?.into_iter().zip([0, 8]) {
        match class {
            _ if offset >= layout.size => {}
            Class::Padding => {}
            Class::Sse => pieces.push(Piece { offset, ty: F64 }),
            Class::Integer => pieces.push(Piece { offset, ty: I64 }),
            Class::X87 | Class::X87Upper => return None,
        }
    }
    Some(pieces)
}
