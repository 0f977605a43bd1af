//! Casts between vectors, in the steps that x86 has instructions for.

use asterix_ir::{Cast, Type};

use super::{Keep, Vectors, gather};
use crate::c::expr::Expr;
use crate::c::types::CType;

impl Vectors<'_> {
    /// `None` for what has to go lane by lane.
    pub(super) fn convert(&self, cast: Cast, parts: &[Expr], to: Type, keep: Keep) -> Option<Vec<Expr>> {
        let from = parts[0].ty.ty().lane();
        if cast == Cast::Bits {
            return Some(parts.iter().map(|part| part.to(self.types(to)[0])).collect());
        }
        let is_unsigned = matches!(cast, Cast::ZeroExtend | Cast::UnsignedToFloat);
        let next = match cast {
            _ if !self.is_host => return None,
            Cast::Truncate | Cast::Narrow => Type::int_of_size(from.size() / 2)?,
            Cast::ZeroExtend | Cast::SignExtend => Type::int_of_size(from.size() * 2)?,
            Cast::SignedToFloat | Cast::UnsignedToFloat if from.bits() < 32 => {
                let widen = if is_unsigned { Cast::ZeroExtend } else { Cast::SignExtend };
                let wide = self.convert(widen, parts, Type::I32.with_lanes(to.lanes), keep)?;
                let wide: Vec<Expr> = wide.into_iter().map(&mut *keep).collect();
                return self.convert(Cast::SignedToFloat, &wide, to, keep);
            }
            Cast::FloatToSigned | Cast::FloatToUnsigned if to.bits() < 32 => {
                let wide = self.convert(Cast::FloatToSigned, parts, Type::I32.with_lanes(to.lanes), keep)?;
                let wide: Vec<Expr> = wide.into_iter().map(&mut *keep).collect();
                return self.convert(Cast::Truncate, &wide, to, keep);
            }
            Cast::SignedToFloat if from == Type::I32 => to.lane(),
            Cast::FloatToSigned if to.lane() == Type::I32 => to.lane(),
            Cast::FloatToFloat => to.lane(),
            _ => return None,
        };
        let stepped = self.step(parts, next.with_lanes(to.lanes), is_unsigned, keep);
        if next == to.lane() {
            return Some(stepped);
        }
        let stepped: Vec<Expr> = stepped.into_iter().map(&mut *keep).collect();
        self.convert(cast, &stepped, to, keep)
    }

    /// To lanes of half, the same or twice the width.
    fn step(&self, parts: &[Expr], to: Type, is_unsigned: bool, keep: Keep) -> Vec<Expr> {
        let (from, part) = (parts[0].ty.ty(), self.types(to)[0]);
        let lanes = from.lanes.min(part.ty().lanes);
        let (source, target) =
            (self.support.vector(from.with_lanes(lanes)), self.support.vector(to.with_lanes(lanes)));
        let all: Vec<usize> = (0..to.lanes.into()).collect();
        if from.is_int() && to.is_int() && from.bits() > to.bits() {
            let halves = self.support.vector(to.with_lanes(2 * from.lanes));
            let sources: Vec<Expr> = parts.iter().map(|part| part.to(halves)).collect();
            return self.shuffle(&sources, &all.iter().map(|lane| 2 * lane).collect::<Vec<_>>(), to);
        }
        let convert = |picks: &[usize]| {
            let (source, wanted) = (gather(parts, picks, source), CType::with_sign(target.ty(), is_unsigned));
            let source = source.to(CType::with_sign(source.ty.ty(), is_unsigned));
            Expr::atom(format!("__builtin_convertvector({source}, {wanted})"), wanted).to(target)
        };
        let converted: Vec<Expr> = all.chunks(lanes.into()).map(convert).collect();
        if target == part {
            return converted;
        }
        self.shuffle(&converted.into_iter().map(keep).collect::<Vec<_>>(), &all, to)
    }
}
