//! Operations that take or give vectors.

use asterix_ir::{BinOp, Op, Type, Value};

use super::Simplifier;

impl Simplifier<'_> {
    pub(super) fn rewrite_lanes(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        match (op, args) {
            (&Op::Extract { lane }, &[vector]) => self.extract(vector, lane, ty),
            (Op::Pack, _) if args.iter().all(|&arg| arg == args[0]) => {
                Some(self.emit(Op::Splat, &args[..1], ty))
            }
            (Op::Pack, _) => self.unpacked_from(args, ty),
            (Op::Shuffle(lanes), &[a, _]) => {
                (self.func.ty(a) == ty && lanes.iter().copied().eq(0..ty.lanes)).then_some(a)
            }
            (Op::Any, &[mask]) => self.splat_bits(mask).map(|bits| self.bool(bits != 0)),
            (Op::Select, &[_, a, b]) if a == b => Some(a),
            (Op::Select, &[condition, a, b]) => {
                let bits = self.func.const_bits(condition).or_else(|| self.splat_bits(condition))?;
                Some(if bits == 0 { b } else { a })
            }
            (Op::Binary(..) | Op::Unary(_) | Op::Cast(_), _) => {
                self.splat_once(op, args, ty).or_else(|| self.skip_neutral(op, args, ty))
            }
            _ => None,
        }
    }

    fn extract(&mut self, vector: Value, lane: u8, ty: Type) -> Option<Value> {
        let inst = self.func.producer(vector)?;
        match &inst.op {
            Op::Splat => Some(inst.args[0]),
            Op::Pack => Some(inst.args[usize::from(lane)]),
            Op::Shuffle(lanes) => {
                let (lane, first) = (lanes[usize::from(lane)], self.func.ty(inst.args[0]).lanes);
                let (source, lane) =
                    if lane < first { (inst.args[0], lane) } else { (inst.args[1], lane - first) };
                Some(self.emit(Op::Extract { lane }, &[source], ty))
            }
            _ => None,
        }
    }

    /// The vector whose lanes these are, in order.
    fn unpacked_from(&self, scalars: &[Value], ty: Type) -> Option<Value> {
        let vector = *self.func.producer(scalars[0])?.args.first()?;
        let is_lane = |(lane, &scalar): (u8, &Value)| {
            self.func
                .producer(scalar)
                .is_some_and(|inst| inst.op == Op::Extract { lane } && inst.args[0] == vector)
        };
        (self.func.ty(vector) == ty && (0..).zip(scalars).all(is_lane)).then_some(vector)
    }

    /// Where all lanes do the same, does it once.
    fn splat_once(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        let scalars: Vec<Value> = args.iter().map(|&arg| self.as_splat(arg)).collect::<Option<_>>()?;
        (self.func.ty(args[0]).lanes == ty.lanes).then(|| {
            let scalar = self.emit(op.clone(), &scalars, ty.lane());
            self.emit(Op::Splat, &[scalar], ty)
        })
    }

    fn skip_neutral(&self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        use BinOp::*;
        let (&Op::Binary(op, _), &[a, b]) = (op, args) else { return None };
        let neutral = match op {
            Add | Sub | Or | Xor | Shl | SShr | UShr => 0,
            Mul => 1,
            And => ty.truncate(u128::MAX),
            _ => return None,
        };
        if self.splat_bits(b) == Some(neutral) {
            return Some(a);
        }
        (op.is_commutative() && self.splat_bits(a) == Some(neutral)).then_some(b)
    }

    fn as_splat(&self, vector: Value) -> Option<Value> {
        self.func.producer(vector).filter(|inst| inst.op == Op::Splat).map(|inst| inst.args[0])
    }

    fn splat_bits(&self, vector: Value) -> Option<u128> {
        self.func.const_bits(self.as_splat(vector)?)
    }
}
