//! Constants and symbol addresses. Each is made anew where it is used, so that it holds no register across
//! calls and outer loops. An innermost loop gets its first few ahead of time.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F32, F64, I64, I128};
use cranelift_codegen::ir::{self as clif, Block, GlobalValueData, InstBuilder, InstructionData, Value};

use super::Emitter;
use crate::symbols::Reference;

/// How many registers of each kind an innermost loop may fill with constants.
const HOISTED_PER_KIND: usize = 4;

pub struct LoopContext {
    /// The jump into the loop, if constants may be placed before it.
    preheader: Option<clif::Inst>,
    /// Values are numbered as they are made, so lower numbers belong outside the loop.
    first_value: usize,
    hoisted: Vec<(Constant, Value)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Constant {
    Vector(clif::Type, u128),
    Symbol(Reference),
}

impl Emitter<'_> {
    /// Jumps to the head of a loop. `hoist` says that nothing in it would evict a constant's register.
    pub fn begin_loop(&mut self, head: Block, args: &[Value], hoist: bool) {
        let jump = self.jump(head, args);
        let first_value = self.dfg().num_values();
        self.loops.push(LoopContext { preheader: hoist.then_some(jump), first_value, hoisted: Vec::new() });
    }

    pub fn end_loop(&mut self) {
        self.loops.pop();
    }

    pub(super) fn is_outside_loop(&self, value: Value) -> bool {
        self.loops.last().is_some_and(|current| (value.as_u32() as usize) < current.first_value)
    }

    pub fn int(&mut self, ty: clif::Type, number: i64) -> Value {
        self.constant(ty, i128::from(number) as u128)
    }

    /// A scalar, or a vector with these bits in every lane.
    pub fn constant(&mut self, ty: clif::Type, bits: u128) -> Value {
        let bits = bits & (u128::MAX >> (128 - ty.lane_bits()));
        if ty.is_vector() {
            let all = (0..ty.lane_count()).fold(0, |all, lane| all | bits << (lane * ty.lane_bits()));
            self.vector_constant(ty, all)
        } else if ty.is_float() {
            // A scalar constant would be built in an integer register and moved across.
            let vector = self.constant(crate::vector::register_of(ty), bits);
            self.ins().extractlane(vector, 0)
        } else if ty == I128 {
            let (low, high) = (self.constant(I64, bits), self.constant(I64, bits >> 64));
            self.ins().iconcat(low, high)
        } else {
            self.ins().iconst(ty, bits as i64)
        }
    }

    /// A scalar for the right of an arithmetic operation, which reads it straight from memory.
    pub fn constant_operand(&mut self, ty: clif::Type, bits: u128) -> Value {
        match ty {
            F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            F64 => self.ins().f64const(Ieee64::with_bits(bits as u64)),
            _ => self.constant(ty, bits),
        }
    }

    pub fn vector_constant(&mut self, ty: clif::Type, bits: u128) -> Value {
        self.hoisted(Constant::Vector(ty, bits))
    }

    pub fn symbol_address(&mut self, reference: Reference) -> Value {
        self.hoisted(Constant::Symbol(reference))
    }

    /// The signed value of a scalar integer constant.
    pub fn known_int(&self, value: Value) -> Option<i64> {
        let InstructionData::UnaryImm { imm, .. } = self.definition(value)? else { return None };
        let unused = 64 - self.type_of(value).bits();
        Some(imm.bits() << unused >> unused)
    }

    fn hoisted(&mut self, constant: Constant) -> Value {
        let Some(LoopContext { preheader: Some(preheader), hoisted, .. }) = self.loops.last() else {
            return self.materialize(constant);
        };
        if let Some(&(_, value)) = hoisted.iter().find(|(other, _)| *other == constant) {
            return value;
        }
        let kind = std::mem::discriminant(&constant);
        if hoisted.iter().filter(|(other, _)| std::mem::discriminant(other) == kind).count()
            >= HOISTED_PER_KIND
        {
            return self.materialize(constant);
        }
        let position = self.cursor.position();
        self.cursor.goto_inst(*preheader);
        let value = self.materialize(constant);
        self.cursor.set_position(position);
        if let Some(current) = self.loops.last_mut() {
            current.hoisted.push((constant, value));
        }
        value
    }

    fn materialize(&mut self, constant: Constant) -> Value {
        let reference = match constant {
            Constant::Vector(ty, bits) => {
                let bytes = self.dfg().constants.insert(bits.to_le_bytes()[..].into());
                return self.ins().vconst(ty, bytes);
            }
            Constant::Symbol(reference) => reference,
        };
        let (name, tls) = (self.name(reference), matches!(reference, Reference::ThreadLocal(_)));
        let data = GlobalValueData::Symbol { name, offset: 0.into(), colocated: true, tls };
        let symbol = self.cursor.func.create_global_value(data);
        if tls { self.ins().tls_value(I64, symbol) } else { self.ins().symbol_value(I64, symbol) }
    }
}
