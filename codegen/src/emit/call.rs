//! Calls. The Cranelift signature lists registers and stack words as the ABI's plan assigned them, so
//! Cranelift's own convention has no choices left to make.

use asterix_ir::{Layout, Param, Signature, Type};
use cranelift_codegen::ir::types::{I64, I128};
use cranelift_codegen::ir::{self as clif, AbiParam, ArgumentPurpose, ExtFuncData, InstBuilder, Value};
use cranelift_codegen::isa::CallConv;

use super::{Emitter, Values, register_type};
use crate::abi::{self, CallPlan, Piece, Place, Results, Stub};
use crate::symbols::{Named, Reference};

/// The room that each of several results has in memory.
pub(super) const RESULT_STRIDE: i64 = 16;
/// Above this size, a record goes onto the stack by `memcpy`.
const INLINE_RECORD_BYTES: u64 = 128;

#[derive(Clone, Copy)]
pub enum Callee {
    Direct(Named),
    Indirect(Value),
}

#[derive(Default)]
struct Outgoing {
    registers: Values,
    stack: Vec<(AbiParam, Value)>,
    stack_bytes: u64,
}

impl Outgoing {
    fn push_word(&mut self, word: Value) {
        self.stack.push((AbiParam::new(I64), word));
        self.stack_bytes += 8;
    }
}

impl Emitter<'_> {
    pub fn call(&mut self, callee: Callee, signature: &Signature, args: &[Value]) -> Values {
        let plan = abi::plan(signature);
        let mark = self.frame_mark();
        let mut outgoing = Outgoing::default();
        let result_area = matches!(plan.results, Results::ScalarsInMemory)
            .then(|| self.allocate(signature.results.len() as u64 * RESULT_STRIDE as u64, 16));
        outgoing.registers.extend(result_area.map(|slot| self.slot_address(slot)));
        for ((param, place), &arg) in signature.params.iter().zip(&plan.params).zip(args) {
            self.pass(param, place, arg, &mut outgoing);
        }
        let callee = match callee {
            _ if plan.stack_align > abi::STACK_ALIGN => {
                outgoing.push_word(self.callee_address(callee));
                let stub = Stub::Realign(plan.used.stack_bytes as u32, plan.stack_align as u32);
                Callee::Direct(Named::Stub(stub))
            }
            _ if signature.variadic.is_none() => callee,
            Callee::Direct(Named::Symbol(symbol)) => Callee::Direct(Named::Stub(Stub::Variadic(symbol))),
            Callee::Direct(_) => callee,
            Callee::Indirect(address) => {
                outgoing.push_word(address);
                Callee::Direct(Named::Stub(Stub::VariadicIndirect(plan.used.stack_bytes)))
            }
        };
        let returned = self.call_planned(callee, &plan, outgoing);
        let results = match (signature.params.first(), result_area) {
            (Some(Param::Result(layout)), _) => {
                self.receive_record(&plan.results, &returned, layout, args[0]);
                Values::new()
            }
            (_, Some(area)) => {
                let area = self.slot_address(area);
                let slots = signature.results.iter().zip(0..);
                slots.map(|(&ty, slot)| self.load_at(register_type(ty), area, slot * RESULT_STRIDE)).collect()
            }
            _ => self.receive_scalars(&plan.results, &returned),
        };
        self.release_frame(mark);
        results
    }

    pub fn call_library(&mut self, name: &'static str, args: &[(Type, Value)], result: Type) -> Value {
        let (types, args): (Vec<Type>, Values) = args.iter().copied().unzip();
        self.call(Callee::Direct(Named::Library(name)), &Signature::scalars(&types, &[result]), &args)[0]
    }

    /// Stubs take and give all scalars in registers, wide ones as two halves.
    pub(super) fn call_stub(&mut self, stub: Stub, args: &[Value], results: &[clif::Type]) -> Values {
        let args: Values = args.iter().flat_map(|&arg| self.split_wide(arg)).collect();
        let mut signature = clif::Signature::new(CallConv::SystemV);
        signature.params.extend(args.iter().map(|&arg| AbiParam::new(self.type_of(arg))));
        let results = if results == [I128] { &[I64, I64] } else { results };
        signature.returns.extend(results.iter().copied().map(AbiParam::new));
        let returned = self.call_raw(Callee::Direct(Named::Stub(stub)), signature, &args);
        if returned.is_empty() { returned } else { Values::from_elem(self.join_wide(&returned), 1) }
    }

    pub fn set_errno(&mut self, code: i32) {
        self.call_raw(
            Callee::Direct(Named::SetErrno(code)),
            clif::Signature::new(CallConv::PreserveAll),
            &[],
        );
    }

    pub fn set_stack_pointer(&mut self, pointer: Value) {
        let mut signature = clif::Signature::new(CallConv::PreserveAll);
        signature.params.push(AbiParam::new(I64));
        self.call_raw(Callee::Direct(Named::Stub(Stub::MoveStack)), signature, &[pointer]);
    }

    pub fn define_errno_setter(&mut self, code: i32) {
        self.cursor.func.signature.call_conv = CallConv::PreserveAll;
        let errno = self.call_library("__errno_location", &[], Type::PTR);
        let code = self.int(clif::types::I32, code.into());
        self.store_at(code, errno, 0);
        self.ins().return_(&[]);
    }

    fn callee_address(&mut self, callee: Callee) -> Value {
        match callee {
            Callee::Direct(named) => self.symbol_address(Reference::Address(named)),
            Callee::Indirect(address) => address,
        }
    }

    fn pass(&mut self, param: &Param, place: &Place, arg: Value, outgoing: &mut Outgoing) {
        match (place, param) {
            (Place::Omitted, _) => {}
            (Place::Registers(pieces), Param::Record(layout)) => {
                outgoing.registers.extend(self.load_pieces(pieces, layout, arg));
            }
            (Place::Registers(_), _) => outgoing.registers.extend(self.split_wide(arg)),
            (&Place::Stack(offset), _) => {
                while outgoing.stack_bytes < offset {
                    outgoing.push_word(self.int(I64, 0));
                }
                if let Param::Record(layout) = param {
                    return self.push_record(layout.size, arg, outgoing);
                }
                for part in self.split_wide(arg) {
                    let bits = self.integer_bits(part);
                    outgoing.push_word(self.resize(bits, I64, false));
                }
            }
        }
    }

    fn push_record(&mut self, size: u64, address: Value, outgoing: &mut Outgoing) {
        let mut copied = 0;
        if size > INLINE_RECORD_BYTES {
            copied = size / 8 * 8;
            outgoing
                .stack
                .push((AbiParam::special(I64, ArgumentPurpose::StructArgument(copied as u32)), address));
            outgoing.stack_bytes += copied;
        }
        for at in (copied..size).step_by(8) {
            outgoing.push_word(self.load_bytes(I64, address, at, size - at));
        }
    }

    fn call_planned(&mut self, callee: Callee, plan: &CallPlan, mut outgoing: Outgoing) -> Values {
        if !outgoing.stack.is_empty() {
            // Words reach the stack only once the integer registers are full.
            for _ in plan.used.integers..abi::ARGUMENT_REGISTERS.integers {
                outgoing.registers.push(self.int(I64, 0));
            }
        }
        let registers = outgoing.registers.iter().map(|&value| (AbiParam::new(self.type_of(value)), value));
        let (params, args): (_, Values) = registers.chain(outgoing.stack).unzip();
        let signature =
            clif::Signature { params, returns: returns(&plan.results), call_conv: CallConv::SystemV };
        self.call_raw(callee, signature, &args)
    }

    fn call_raw(&mut self, callee: Callee, signature: clif::Signature, args: &[Value]) -> Values {
        let signature = self.cursor.func.import_signature(signature);
        let call = match callee {
            Callee::Indirect(address) => self.ins().call_indirect(signature, address, args),
            Callee::Direct(named) => {
                let name = self.name(Reference::Call(named));
                let data = ExtFuncData { name, signature, colocated: true, patchable: false };
                let function = self.cursor.func.import_function(data);
                self.ins().call(function, args)
            }
        };
        self.dfg().inst_results(call).into()
    }

    fn receive_scalars(&mut self, results: &Results, mut returned: &[Value]) -> Values {
        let Results::Registers(results) = results else { return self.call_stub(Stub::Pop, &[], &[I128]) };
        let mut values = Values::new();
        for pieces in results {
            let (own, rest) = returned.split_at(pieces.len());
            values.push(self.join_wide(own));
            returned = rest;
        }
        values
    }

    fn receive_record(&mut self, results: &Results, returned: &[Value], layout: &Layout, address: Value) {
        match results {
            Results::Registers(results) => {
                for (piece, &value) in results.iter().flatten().zip(returned) {
                    self.store_bytes(value, address, piece.offset, layout.size - piece.offset);
                }
            }
            Results::FloatStack(count) => {
                for member in 0..i64::from(*count) {
                    let value = self.call_stub(Stub::Pop, &[], &[I128])[0];
                    self.store_at(value, address, member * 16);
                }
            }
            Results::RecordInMemory | Results::ScalarsInMemory => {}
        }
    }

    pub(super) fn load_pieces(&mut self, pieces: &[Piece], layout: &Layout, address: Value) -> Values {
        let load =
            |piece: &Piece| self.load_bytes(piece.ty, address, piece.offset, layout.size - piece.offset);
        pieces.iter().map(load).collect()
    }

    pub(super) fn split_wide(&mut self, value: Value) -> Values {
        if self.type_of(value) != I128 {
            return Values::from_elem(value, 1);
        }
        let (low, high) = self.ins().isplit(value);
        Values::from_slice(&[low, high])
    }

    pub(super) fn join_wide(&mut self, parts: &[Value]) -> Value {
        if let &[low, high] = parts { self.ins().iconcat(low, high) } else { parts[0] }
    }
}

/// The registers that a function returns.
pub(super) fn returns(results: &Results) -> Vec<AbiParam> {
    match results {
        Results::Registers(results) => {
            results.iter().flatten().map(|piece| AbiParam::new(piece.ty)).collect()
        }
        Results::RecordInMemory => vec![AbiParam::new(I64)],
        Results::FloatStack(_) | Results::ScalarsInMemory => Vec::new(),
    }
}
