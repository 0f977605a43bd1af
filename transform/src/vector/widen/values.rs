//! The forms that a value takes in vector code, and conversions between them.
//!
//! A conversion is emitted wherever it is needed; cleaning merges the duplicates afterwards.

use asterix_ir::{BinOp, Cast, Cmp, Def, Op, Type, Value};

use super::Widener;
use crate::vector::shape::Shape;

#[derive(Clone, Debug)]
pub enum Wide {
    Uniform(Value),
    /// `first` is a pointer or an `I64`, whatever the width of the integer; `stride` is an `I64`.
    Linear {
        first: Value,
        stride: Value,
    },
    /// For a `Bool`, a mask of any width.
    Vector(Value),
    /// One scalar for each lane.
    Lanes(Vec<Value>),
}

/// The type and shape of a place to which values flow: a parameter or result of an instruction with regions.
pub type Slot = (Type, Shape);

impl Widener<'_, '_> {
    /// What stands for a value of the source.
    pub(super) fn get(&mut self, value: Value) -> Wide {
        match self.source.def(value) {
            Def::Const(bits) => Wide::Uniform(self.b.func.constant(self.source.ty(value), bits)),
            Def::Symbol(symbol) => Wide::Uniform(self.b.func.symbol(symbol)),
            _ => self.values[&value].clone(),
        }
    }

    pub(super) fn get_all(&mut self, values: &[Value]) -> Vec<Wide> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    pub(super) fn bind(&mut self, values: &[Value], wides: Vec<Wide>) {
        self.values.extend(values.iter().copied().zip(wides));
    }

    pub(super) fn shape(&self, value: Value) -> Shape {
        self.kernel.shapes.get(value)
    }

    /// A value of the source, other than a pointer, as a vector.
    pub(super) fn vector(&mut self, value: Value) -> Value {
        let wide = self.get(value);
        self.vector_of(&wide, self.source.ty(value))
    }

    /// One lane of a value of the source.
    pub(super) fn lane(&mut self, value: Value, lane: u8) -> Value {
        let (wide, source) = (self.get(value), self.source);
        // Extending a scalar is cheaper than extending the whole vector first.
        if let (Wide::Vector(_), Some(inst)) = (&wide, source.producer(value))
            && let Op::Cast(cast @ (Cast::SignExtend | Cast::ZeroExtend)) = inst.op
            && source.ty(inst.args[0]).is_int()
        {
            let narrow = self.lane(inst.args[0], lane);
            return self.b.cast(cast, narrow, source.ty(value));
        }
        self.lane_of(&wide, source.ty(value), lane)
    }

    /// A `Bool` of the source as a mask of the given type.
    pub(super) fn mask(&mut self, value: Value, ty: Type) -> Value {
        let mask = self.vector(value);
        self.resize_mask(mask, ty)
    }

    pub(super) fn resize_mask(&mut self, mask: Value, ty: Type) -> Value {
        let grows = ty.bits() > self.b.func.ty(mask).bits();
        self.b.cast(if grows { Cast::SignExtend } else { Cast::Truncate }, mask, ty)
    }

    pub(super) fn vector_of(&mut self, wide: &Wide, ty: Type) -> Value {
        match *wide {
            Wide::Vector(vector) => vector,
            Wide::Uniform(scalar) => {
                let scalar = self.lane_contents(scalar);
                self.splat(scalar)
            }
            Wide::Linear { first, stride } => {
                let first = self.b.cast(Cast::Truncate, first, ty);
                let first = self.splat(first);
                let steps: Vec<Value> = (0..self.lanes)
                    .map(|lane| {
                        let step = self.times(stride, lane.into());
                        self.b.cast(Cast::Truncate, step, ty)
                    })
                    .collect();
                let steps = self.pack(&steps);
                self.b.binary(BinOp::Add, first, steps)
            }
            Wide::Lanes(ref scalars) => {
                let scalars: Vec<Value> = scalars.iter().map(|&scalar| self.lane_contents(scalar)).collect();
                self.pack(&scalars)
            }
        }
    }

    /// The scalar itself, or the lane of a mask for a `Bool`.
    fn lane_contents(&mut self, scalar: Value) -> Value {
        if self.b.func.ty(scalar) != Type::BOOL {
            return scalar;
        }
        let [set, clear] = [-1, 0].map(|bits| self.b.func.int(self.mask_type.lane(), bits));
        self.b.select(scalar, set, clear)
    }

    pub(super) fn lane_of(&mut self, wide: &Wide, ty: Type, lane: u8) -> Value {
        match *wide {
            Wide::Uniform(scalar) => scalar,
            Wide::Lanes(ref scalars) => scalars[usize::from(lane)],
            Wide::Vector(mask) if ty == Type::BOOL => self.is_set(mask, lane),
            Wide::Vector(vector) => self.extract(vector, lane),
            Wide::Linear { first, stride } => {
                let step = self.times(stride, lane.into());
                if ty == Type::PTR {
                    return self.advance(first, step);
                }
                let value = self.b.binary(BinOp::Add, first, step);
                self.b.cast(Cast::Truncate, value, ty)
            }
        }
    }

    /// Takes `a` in the lanes of the mask, and `b` in the others.
    pub(super) fn blend(&mut self, mask: Value, ty: Type, a: &Wide, b: &Wide) -> Wide {
        if ty == Type::PTR {
            return self.each_lane(|w, lane| {
                let chosen = w.is_set(mask, lane);
                let [a, b] = [a, b].map(|wide| w.lane_of(wide, ty, lane));
                w.b.select(chosen, a, b)
            });
        }
        let [a, b] = [a, b].map(|wide| self.plain_vector_of(wide, ty));
        let mask = self.resize_mask(mask, self.b.func.ty(a).mask());
        Wide::Vector(self.b.select(mask, a, b))
    }

    /// As `vector_of`, with a `Bool` as a mask of the usual width.
    pub(super) fn plain_vector_of(&mut self, wide: &Wide, ty: Type) -> Value {
        let vector = self.vector_of(wide, ty);
        if ty == Type::BOOL { self.resize_mask(vector, self.mask_type) } else { vector }
    }

    pub(super) fn each_lane(&mut self, mut scalar: impl FnMut(&mut Self, u8) -> Value) -> Wide {
        Wide::Lanes((0..self.lanes).map(|lane| scalar(self, lane)).collect())
    }

    pub(super) fn slots(&self, values: &[Value]) -> Vec<Slot> {
        values.iter().map(|&value| (self.source.ty(value), self.shape(value))).collect()
    }

    /// The types of the values that carry these slots along an edge.
    pub(super) fn part_types(&self, slots: &[Slot]) -> Vec<Type> {
        let parts = |&(ty, shape): &Slot| match shape {
            Shape::Uniform => vec![ty],
            Shape::Linear { stride, .. } => {
                let first = if ty == Type::PTR { ty } else { Type::I64 };
                [first].into_iter().chain(stride.is_none().then_some(Type::I64)).collect()
            }
            Shape::Varying if ty == Type::PTR => vec![ty; self.lanes.into()],
            Shape::Varying if ty == Type::BOOL => vec![self.mask_type],
            Shape::Varying => vec![ty.with_lanes(self.lanes)],
        };
        slots.iter().flat_map(parts).collect()
    }

    pub(super) fn parts_of(&mut self, slots: &[Slot], wides: &[Wide]) -> Vec<Value> {
        let mut parts = Vec::new();
        for (&(ty, shape), wide) in slots.iter().zip(wides) {
            match (shape, wide) {
                (Shape::Uniform, &Wide::Uniform(scalar)) => parts.push(scalar),
                (Shape::Linear { stride: Some(_), .. }, &Wide::Linear { first, .. }) => parts.push(first),
                (Shape::Linear { .. }, &Wide::Linear { first, stride }) => parts.extend([first, stride]),
                _ if ty == Type::PTR => {
                    parts.extend((0..self.lanes).map(|lane| self.lane_of(wide, ty, lane)))
                }
                _ => parts.push(self.plain_vector_of(wide, ty)),
            }
        }
        parts
    }

    pub(super) fn assemble(&mut self, slots: &[Slot], mut parts: &[Value]) -> Vec<Wide> {
        let mut wides = Vec::new();
        for &(ty, shape) in slots {
            let own;
            (own, parts) = parts.split_at(self.part_types(&[(ty, shape)]).len());
            wides.push(match shape {
                Shape::Uniform => Wide::Uniform(own[0]),
                Shape::Linear { stride, .. } => Wide::Linear {
                    first: own[0],
                    stride: stride.map_or_else(|| own[1], |bytes| self.b.i64(bytes)),
                },
                Shape::Varying if ty == Type::PTR => Wide::Lanes(own.to_vec()),
                Shape::Varying => Wide::Vector(own[0]),
            });
        }
        wides
    }

    /// Something to fill varying slots with, in lanes that will not be read.
    pub(super) fn blanks(&mut self, slots: &[Slot]) -> Vec<Wide> {
        slots.iter().map(|&(ty, _)| Wide::Uniform(self.b.func.constant(ty, 0))).collect()
    }

    pub(super) fn times(&mut self, value: Value, factor: i64) -> Value {
        match self.b.func.const_int(value) {
            Some(number) => self.b.i64(number.wrapping_mul(factor)),
            None if factor == 0 => self.b.i64(0),
            None if factor == 1 => value,
            None => {
                let factor = self.b.i64(factor);
                self.b.binary(BinOp::Mul, value, factor)
            }
        }
    }

    fn advance(&mut self, pointer: Value, bytes: Value) -> Value {
        match self.b.func.const_int(bytes) {
            Some(bytes) => self.b.offset(pointer, bytes),
            None => self.b.index(pointer, bytes, 1),
        }
    }

    pub(super) fn splat(&mut self, scalar: Value) -> Value {
        self.b.value(Op::Splat, &[scalar], self.b.func.ty(scalar).with_lanes(self.lanes))
    }

    pub(super) fn splat_bits(&mut self, lane: Type, bits: u128) -> Value {
        let scalar = self.b.func.constant(lane, bits);
        self.splat(scalar)
    }

    fn pack(&mut self, scalars: &[Value]) -> Value {
        self.b.value(Op::Pack, scalars, self.b.func.ty(scalars[0]).with_lanes(self.lanes))
    }

    pub(super) fn extract(&mut self, vector: Value, lane: u8) -> Value {
        self.b.value(Op::Extract { lane }, &[vector], self.b.func.ty(vector).lane())
    }

    pub(super) fn shuffle(&mut self, a: Value, b: Value, picks: impl Iterator<Item = u8>) -> Value {
        let picks: Vec<u8> = picks.collect();
        let ty = self.b.func.ty(a).with_lanes(picks.len() as u8);
        self.b.value(Op::Shuffle(picks.into()), &[a, b], ty)
    }

    pub(super) fn is_set(&mut self, mask: Value, lane: u8) -> Value {
        let bits = self.extract(mask, lane);
        let zero = self.b.func.int(self.b.func.ty(bits), 0);
        self.b.compare(Cmp::Ne, bits, zero)
    }

    pub(super) fn any(&mut self, mask: Value) -> Value {
        self.b.value(Op::Any, &[mask], Type::BOOL)
    }

    pub(super) fn invert(&mut self, mask: Value) -> Value {
        let ones = self.splat_bits(self.b.func.ty(mask).lane(), u128::MAX);
        self.b.binary(BinOp::Xor, mask, ones)
    }

    /// The active lanes of a mask of the usual width.
    pub(super) fn among_active(&mut self, mask: Value) -> Value {
        self.active.map_or(mask, |active| self.b.binary(BinOp::And, active, mask))
    }
}
