//! Rearranging lanes. Cranelift recognizes the byte patterns that a single instruction can do.

use cranelift_codegen::ir::types::{I8X16, I64X2};
use cranelift_codegen::ir::{self as clif, InstBuilder, Value};

use super::{Vector, lanes_per_register, registers};
use crate::emit::{Emitter, Values};

/// A register, and one of its lanes.
type Pick = (Value, u8);

impl Emitter<'_> {
    pub fn shuffle(&mut self, a: &Vector, b: &Vector, lanes: &[u8]) -> Values {
        let per_register = lanes_per_register(a.ty);
        let pick = |&lane: &u8| {
            let (source, lane) = if lane < a.ty.lanes { (a, lane) } else { (b, lane - a.ty.lanes) };
            (source.parts[usize::from(lane) / per_register], lane % per_register as u8)
        };
        let picks: Vec<Pick> = lanes.iter().map(pick).collect();
        picks.chunks(per_register).map(|picks| self.gather(registers(a.ty).0, picks)).collect()
    }

    /// A register whose first lanes are the picks, reading every source as lanes of `ty`.
    pub(super) fn gather(&mut self, ty: clif::Type, picks: &[Pick]) -> Value {
        let first = picks[0].0;
        let second = picks.iter().map(|pick| pick.0).find(|&source| source != first).unwrap_or(first);
        let gathered = if picks.iter().zip(0..).all(|(&pick, lane)| pick == (first, lane)) {
            first
        } else if picks.iter().all(|pick| pick.0 == first || pick.0 == second) {
            self.permute(ty, first, second, picks)
        } else {
            self.gather_by_halves(ty, picks)
        };
        self.reinterpret(gathered, ty)
    }

    fn gather_by_halves(&mut self, ty: clif::Type, picks: &[Pick]) -> Value {
        if let (&[a, b, c, d], 32) = (picks, ty.lane_bits()) {
            // `shufps` takes two lanes from each operand.
            let (low, high) = (self.gather(ty, &[a, a, b, b]), self.gather(ty, &[c, c, d, d]));
            return self.gather(ty, &[(low, 0), (low, 2), (high, 0), (high, 2)]);
        }
        let half = picks.len() / 2;
        let (low, high) = (self.gather(ty, &picks[..half]), self.gather(ty, &picks[half..]));
        if picks.len() == ty.lane_count() as usize {
            return self.gather(I64X2, &[(low, 0), (high, 0)]);
        }
        let joined =
            [low, high].into_iter().flat_map(|source| (0..half as u8).map(move |lane| (source, lane)));
        self.gather(ty, &joined.collect::<Vec<_>>())
    }

    /// The padding repeats the picks.
    fn permute(&mut self, ty: clif::Type, first: Value, second: Value, picks: &[Pick]) -> Value {
        let width = ty.lane_type().bytes() as u8;
        let bytes_of = |&(source, lane): &Pick| {
            let start = lane * width + if source == first { 0 } else { 16 };
            start..start + width
        };
        let mask = picks.iter().cycle().flat_map(bytes_of).take(16).collect();
        let mask = self.dfg().immediates.push(mask);
        let a = self.reinterpret(first, I8X16);
        let b = if second == first { a } else { self.reinterpret(second, I8X16) };
        self.ins().shuffle(a, b, mask)
    }
}
