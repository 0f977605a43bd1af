//! Address arithmetic, kept in the form `(base + (index << shift)) + constant` that one operand can hold.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, InstructionData, Opcode, Value};
use rustc_hash::FxHashMap;

use super::Emitter;

impl Emitter<'_> {
    pub fn offset(&mut self, base: Value, bytes: i64) -> Value {
        let (base, constant) = self.split_constant(base);
        self.add_constant(base, constant.wrapping_add(bytes))
    }

    pub fn index(&mut self, base: Value, index: Value, scale: i64) -> Value {
        if let Some(index) = self.known_int(index) {
            return self.offset(base, index.wrapping_mul(scale));
        }
        let (base, bytes) = self.split_constant(base);
        // Any other scale takes instructions, which neighbouring elements would each repeat.
        let peels = matches!(scale, 1 | 2 | 4 | 8) && !self.is_outside_loop(index);
        let (index, elements) =
            if peels { self.split_constant(index) } else { (self.keep_hoisted(index), 0) };
        let scaled = self.multiply_by(index, scale);
        let sum = self.ins().iadd(base, scaled);
        self.add_constant(sum, bytes.wrapping_add(elements.wrapping_mul(scale)))
    }

    /// The base and displacement of an access.
    pub(super) fn operand(&mut self, address: Value, bytes: i64) -> (Value, i32) {
        let (base, constant) = self.split_constant(address);
        let total = constant.wrapping_add(bytes);
        match i32::try_from(total) {
            Ok(displacement) => (base, displacement),
            Err(_) => (self.add_constant(base, total), 0),
        }
    }

    /// Cranelift folds an addition into its users, even into a loop, where its operands then hold two
    /// registers rather than one.
    pub(super) fn keep_hoisted(&mut self, value: Value) -> Value {
        let is_sum = self.definition(value).is_some_and(|data| data.opcode() == Opcode::Iadd);
        if is_sum && self.is_outside_loop(value) { self.opaque(value) } else { value }
    }

    /// The same value in a register of its own. Addresses that differ by a constant share one of `copies`.
    pub fn fresh_copy(&mut self, value: Value, copies: &mut FxHashMap<Value, Value>) -> Value {
        let ty = self.type_of(value);
        let (base, constant) = self.constant_part(value).filter(|_| ty == I64).unwrap_or((value, 0));
        let copy = *copies.entry(base).or_insert_with(|| match ty {
            _ if self.known_int(base).is_some() => base,
            I32 | I64 => {
                let hidden = self.opaque(base);
                let moved = self.op_with(Opcode::Iadd, hidden, 0);
                self.opaque(moved)
            }
            _ if ty.is_int() => base,
            _ => self.ins().bor(base, base),
        });
        self.add_constant(copy, constant)
    }

    fn add_constant(&mut self, value: Value, constant: i64) -> Value {
        if constant == 0 { value } else { self.op_with(Opcode::Iadd, value, constant) }
    }

    fn split_constant(&mut self, value: Value) -> (Value, i64) {
        let (rest, constant) = self.constant_part(value).unwrap_or((value, 0));
        (self.keep_hoisted(rest), constant)
    }

    fn constant_part(&self, value: Value) -> Option<(Value, i64)> {
        match self.definition(value)? {
            InstructionData::Binary { opcode: Opcode::Iadd, args: [rest, constant] } => {
                Some((rest, self.known_int(constant)?))
            }
            _ => None,
        }
    }
}
