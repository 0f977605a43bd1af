//! The called side of the convention: receiving parameters, and returning.

use std::sync::Arc;

use asterix_ir::{Layout, Param, Signature, Type};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, Value};

use super::call::{RESULT_STRIDE, returns};
use super::{Emitter, Values};
use crate::abi::{self, Place, Results, Stub, VarArgs};

/// What a function keeps from its entry.
pub struct Entry {
    results: Results,
    /// The record that it returns, if any.
    record: Option<Arc<Layout>>,
    /// Where that record, or the scalars that go through memory, are written.
    pub result_address: Option<Value>,
    pub varargs: Option<VarArgs>,
}

impl Emitter<'_> {
    /// Gives the function its signature. Returns the value of each parameter.
    pub fn receive(&mut self, signature: &Signature) -> (Entry, Values) {
        let plan = abi::plan(signature);
        self.cursor.func.signature.returns = returns(&plan.results);
        let area = matches!(plan.results, Results::ScalarsInMemory).then(|| self.add_parameter(I64));
        let places = signature.params.iter().zip(&plan.params);
        let params: Values = places.map(|(param, place)| self.receive_one(param, place)).collect();
        let varargs = signature.variadic.map(|_| VarArgs::save(self, plan.used));
        let (record, result_address) = match signature.params.first() {
            Some(Param::Result(layout)) => (Some(layout.clone()), Some(params[0])),
            _ => (None, area),
        };
        (Entry { results: plan.results, record, result_address, varargs }, params)
    }

    pub fn add_parameter(&mut self, ty: clif::Type) -> Value {
        let func = &mut *self.cursor.func;
        func.signature.params.push(AbiParam::new(ty));
        let entry = func.layout.entry_block().expect("the emitter starts in the entry block");
        func.dfg.append_block_param(entry, ty)
    }

    /// The address of what the caller put on the stack.
    pub fn stack_argument(&mut self, offset: u64) -> Value {
        let frame = self.ins().get_frame_pointer(I64);
        self.offset(frame, abi::STACK_ARGUMENTS_OFFSET + offset as i64)
    }

    fn receive_one(&mut self, param: &Param, place: &Place) -> Value {
        match (place, param) {
            (&Place::Stack(offset), Param::Record(_)) => self.stack_argument(offset),
            (&Place::Stack(offset), _) => {
                let address = self.stack_argument(offset);
                self.load(param.ty(), address)
            }
            (Place::Registers(pieces), Param::Record(layout)) => {
                let address = self.allocate_record(layout);
                for piece in pieces {
                    let value = self.add_parameter(piece.ty);
                    self.store_at(value, address, piece.offset as i64);
                }
                address
            }
            (Place::Registers(pieces), _) => {
                let parts: Values = pieces.iter().map(|piece| self.add_parameter(piece.ty)).collect();
                self.join_wide(&parts)
            }
            (Place::Omitted, Param::Result(layout)) => self.allocate_record(layout),
            (Place::Omitted, _) => unreachable!("only the address of a result is omitted"),
        }
    }

    fn allocate_record(&mut self, layout: &Layout) -> Value {
        let slot = self.allocate(layout.size.next_multiple_of(8), u64::from(layout.align).max(8));
        self.slot_address(slot)
    }

    pub fn return_from(&mut self, entry: &Entry, values: &[Value]) {
        let mut registers = Values::new();
        match (&entry.results, entry.result_address, &entry.record) {
            (Results::Registers(results), Some(address), Some(layout)) => {
                registers = self.load_pieces(&results[0], layout, address);
            }
            (Results::FloatStack(count), Some(address), _) => {
                for member in (0..i64::from(*count)).rev() {
                    let address = self.offset(address, member * 16);
                    let value = self.load(Type::F80, address);
                    self.call_stub(Stub::Push, &[value], &[]);
                }
            }
            (Results::FloatStack(_), None, _) => drop(self.call_stub(Stub::Push, values, &[])),
            (Results::RecordInMemory, Some(address), _) => registers.push(address),
            (Results::ScalarsInMemory, Some(area), _) => {
                for (&value, slot) in values.iter().zip(0..) {
                    self.store_at(value, area, slot * RESULT_STRIDE);
                }
            }
            _ => registers = values.iter().flat_map(|&value| self.split_wide(value)).collect(),
        }
        self.ins().return_(&registers);
    }
}
