//! Instructions on vectors: register by register where x86 can, and otherwise lane by lane.

use asterix_ir::{BinOp, Cast, Cmp, Inst, InstId, Op, Type, UnOp, Value};
use cranelift_codegen::ir::{self as clif, InstBuilder};

use super::{Lowering, Place};
use crate::emit::{Emitter, Values, float_condition, int_condition};
use crate::vector::{Vector, lanes_per_register, registers};

impl<'f> Lowering<'_, 'f> {
    pub(super) fn vector_inst(&mut self, id: InstId) {
        let (inst, func) = (&self.func[id], self.func);
        let Some(&result) = inst.results.first() else {
            let (address, vector) = (self.scalar(inst.args[0]), self.vector(inst.args[1]));
            return self.emit.store_vector(&vector, address);
        };
        let ty = func.ty(result);
        match inst.op {
            Op::Splat | Op::Pack if let Some(bits) = self.literal(inst, ty) => {
                self.places[result] = Place::Literal(bits)
            }
            Op::Splat => self.splat(result, inst.args[0]),
            Op::Any => {
                let mask = self.vector(inst.args[0]);
                let test = self.emit.any(&mask);
                self.define_test(result, test);
            }
            _ => {
                // The padding would raise flags of its own.
                let exact_flags = func.strict_float && inst.op.uses_float_environment();
                let parts = if exact_flags { None } else { self.by_registers(inst, ty) };
                let parts = parts.unwrap_or_else(|| self.by_lanes(inst, ty));
                self.define(result, &parts);
            }
        }
    }

    /// The bits of each register of a vector that is made of constants.
    fn literal(&self, inst: &Inst, ty: Type) -> Option<Vec<u128>> {
        let lanes: Vec<u128> =
            inst.args.iter().map(|&lane| self.func.const_bits(lane)).collect::<Option<_>>()?;
        let mut lanes = lanes.iter().cycle();
        let mut register = || {
            let own = lanes.by_ref().take(lanes_per_register(ty));
            own.zip(0..).fold(0, |bits, (lane, at)| bits | lane << (at * ty.bits()))
        };
        Some((0..registers(ty).1).map(|_| register()).collect())
    }

    fn splat(&mut self, result: Value, scalar: Value) {
        let ((ty, count), scalar) = (registers(self.func.ty(result)), self.scalar(scalar));
        let register = self.emit.ins().splat(ty, scalar);
        if self.func.returns_twice {
            self.define(result, &Values::from_elem(register, count));
        } else {
            self.places[result] = Place::Splat { scalar, register };
        }
    }

    /// The scalar constant that a value is, or has in every lane.
    pub(super) fn uniform_constant(&self, value: Value) -> Option<Value> {
        let splat = self.func.producer(value).filter(|inst| inst.op == Op::Splat);
        Some(splat.map_or(value, |splat| splat.args[0]))
            .filter(|&scalar| self.func.const_bits(scalar).is_some())
    }

    fn by_registers(&mut self, inst: &Inst, ty: Type) -> Option<Values> {
        let first = inst.args[0];
        Some(match inst.op {
            Op::Binary(op, _) => self.vector_binary(op, ty, &inst.args)?,
            Op::Fma if self.emit.has_fma => {
                let [a, b, c] = [0, 1, 2].map(|at| self.parts(inst.args[at]));
                (0..a.len()).map(|at| self.emit.fma(ty.lane(), [a[at], b[at], c[at]])).collect()
            }
            Op::Unary(op) if ty.is_float() => self.map(first, |emit, a| emit.float_unary(op, ty.lane(), a)),
            Op::Unary(UnOp::CountOnes) => self.map(first, Emitter::count_ones_in_lanes),
            Op::Unary(UnOp::SwapBytes) => self.map(first, Emitter::swap_bytes_in_lanes),
            Op::Compare(cmp) => self.zip(first, inst.args[1], |emit, a, b| match cmp.is_float() {
                true => emit.ins().fcmp(float_condition(cmp), a, b),
                false => emit.ins().icmp(int_condition(cmp), a, b),
            }),
            Op::Cast(Cast::Bits) if ty.lanes != self.func.ty(first).lanes => self.regroup(first, ty),
            Op::Cast(cast) => {
                let vector = self.vector(first);
                self.emit.cast_vector(cast, vector, ty)?
            }
            Op::Select => self.select(inst),
            Op::Pack => {
                let lanes = self.all_parts(&inst.args);
                self.emit.pack(ty, &lanes)
            }
            Op::Extract { lane } => {
                let vector = self.vector(first);
                Values::from_elem(self.emit.extract(&vector, lane), 1)
            }
            Op::Shuffle(ref lanes) => {
                let (a, b) = (self.vector(first), self.vector(inst.args[1]));
                self.emit.shuffle(&a, &b, lanes)
            }
            Op::Load(_) => {
                let address = self.scalar(first);
                self.emit.load_vector(ty, address)
            }
            _ => return None,
        })
    }

    /// The same bits in a different number of lanes.
    fn regroup(&mut self, value: Value, to: Type) -> Values {
        let from = self.func.ty(value);
        let (register, _) = registers(to);
        self.map(value, |emit, part| match (from.is_vector(), to.is_vector()) {
            (true, false) if to != Type::I128 => {
                let padded = emit.reinterpret(part, crate::vector::register_of(register));
                emit.ins().extractlane(padded, 0)
            }
            (false, true) if from != Type::I128 => {
                let padded = emit.in_first_lane(part);
                emit.reinterpret(padded, register)
            }
            _ => emit.reinterpret(part, register),
        })
    }

    fn vector_binary(&mut self, op: BinOp, ty: Type, args: &[Value]) -> Option<Values> {
        let (a, b) = self.constant_last(op, args);
        if op.is_float() {
            return Some(self.zip(a, b, |emit, a, b| emit.float_binary(op, ty.lane(), a, b)));
        }
        let constant = self.uniform_constant(b);
        if matches!(op, BinOp::Shl | BinOp::SShr | BinOp::UShr | BinOp::RotateLeft) {
            let count = match (constant, &self.places[b]) {
                (Some(constant), _) => self.scalar(constant),
                (None, &Place::Splat { scalar, .. }) => scalar,
                _ => return None,
            };
            return Some(self.map(a, |emit, a| emit.int_binary(op, a, count)));
        }
        let cheaper = constant.and_then(|constant| self.func.const_int(constant)).and_then(|constant| {
            self.parts(a).iter().map(|&a| self.emit.int_binary_with(op, a, constant)).collect()
        });
        match cheaper {
            None if op.is_integer_division() => None,
            None => Some(self.zip(a, b, |emit, a, b| emit.int_binary(op, a, b))),
            cheaper => cheaper,
        }
    }

    /// Of scalars or vectors.
    pub(super) fn select(&mut self, inst: &Inst) -> Values {
        let (condition, a, b) = (inst.args[0], inst.args[1], inst.args[2]);
        if let Some(greater) = self.float_extreme(condition, a, b) {
            return self.zip(a, b, |emit, a, b| emit.float_extreme(a, b, greater));
        }
        if self.func.ty(condition) == Type::BOOL {
            let test = self.test(condition);
            return self.zip(a, b, |emit, a, b| emit.select(&test, a, b));
        }
        let mut masks = self.parts(condition).into_iter();
        self.zip(a, b, |emit, a, b| emit.blend(masks.next().expect("a mask is as wide as its vector"), a, b))
    }

    /// Whether the select gives the greater of two floats, or the lesser, if it does either.
    fn float_extreme(&self, condition: Value, a: Value, b: Value) -> Option<bool> {
        let compare = self.func.producer(condition).filter(|inst| inst.op == Op::Compare(Cmp::FLt))?;
        let applies = !self.func.strict_float && self.func.ty(a) != Type::F80;
        let same =
            |x, y| x == y || self.uniform_constant(x).is_some_and(|x| Some(x) == self.uniform_constant(y));
        let compares = |x, y| applies && same(compare.args[0], x) && same(compare.args[1], y);
        if compares(a, b) { Some(false) } else { compares(b, a).then_some(true) }
    }

    fn by_lanes(&mut self, inst: &Inst, ty: Type) -> Values {
        let vectors: Vec<Vector> = inst.args.iter().map(|&arg| self.vector(arg)).collect();
        let compute = |lane| {
            let args: Values = vectors.iter().map(|vector| self.emit.extract(vector, lane)).collect();
            self.apply(inst, ty.lane(), &args)
        };
        let lanes: Vec<clif::Value> = (0..ty.lanes).map(compute).collect();
        self.emit.pack(ty, &lanes)
    }

    fn map(
        &mut self,
        a: Value,
        mut each: impl FnMut(&mut Emitter<'f>, clif::Value) -> clif::Value,
    ) -> Values {
        self.parts(a).into_iter().map(|a| each(self.emit, a)).collect()
    }

    fn zip(
        &mut self,
        a: Value,
        b: Value,
        mut each: impl FnMut(&mut Emitter, clif::Value, clif::Value) -> clif::Value,
    ) -> Values {
        let (a, b) = (self.parts(a), self.parts(b));
        a.into_iter().zip(b).map(|(a, b)| each(self.emit, a, b)).collect()
    }
}
