//! Instructions that hold no regions.

use asterix_ir::{BinOp, Cmp, Def, Inst, InstId, Op, Order, Param, Signature, Type, Value};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, InstBuilder};

use super::{Lowering, Place};
use crate::abi::VarArgs;
use crate::emit::{Callee, Emitter, Test, int_condition, register_type};
use crate::symbols::Named;

impl Lowering<'_, '_> {
    pub(super) fn inst(&mut self, id: InstId) {
        let (inst, func) = (&self.func[id], self.func);
        if inst.args.iter().chain(&inst.results).any(|&value| func.ty(value).is_vector()) {
            return self.vector_inst(id);
        }
        match (&inst.op, &inst.results[..]) {
            (Op::Call(signature), _) => self.call(inst, signature),
            (_, []) => self.effect(inst),
            (&Op::Local { size, align }, &[result]) => {
                self.places[result] = Place::Frame(self.emit.allocate(size, align.into()));
            }
            (&Op::Compare(cmp), &[result]) => {
                let [a, b] = self.scalars(&inst.args);
                let test = compare(self.emit, cmp, func.ty(inst.args[0]), a, b);
                self.define_test(result, test);
            }
            (&Op::Binary(op, _), &[result]) if func.ty(result) == Type::BOOL => self.logic(op, inst),
            (_, &[result, ..]) => {
                let value = self.computation(inst, func.ty(result));
                self.define(result, &[value]);
            }
        }
    }

    fn computation(&mut self, inst: &Inst, ty: Type) -> clif::Value {
        match inst.op {
            Op::Binary(op, _) => {
                let (a, b) = self.constant_last(op, &inst.args);
                let (a, b) = (self.scalar(a), self.operand(b));
                binary(self.emit, op, ty, a, b)
            }
            Op::Select => self.select(inst)[0],
            _ => {
                let args = self.all_parts(&inst.args);
                self.apply(inst, ty, &args)
            }
        }
    }

    /// Computes a scalar, or one lane of a vector, of type `ty`.
    pub(super) fn apply(&mut self, inst: &Inst, ty: Type, args: &[clif::Value]) -> clif::Value {
        let emit = &mut *self.emit;
        match (&inst.op, args) {
            (&Op::Binary(op, _), &[a, b]) => binary(emit, op, ty, a, b),
            (Op::Fma, &[a, b, c]) => emit.fma(ty, [a, b, c]),
            (&Op::Unary(op), &[a]) if ty.is_float() => emit.float_unary(op, ty, a),
            (&Op::Unary(op), &[a]) => emit.int_unary(op, a),
            (&Op::Compare(cmp), &[a, b]) => {
                let test = compare(emit, cmp, self.func.ty(inst.args[0]).lane(), a, b);
                let flag = emit.evaluate(&test);
                emit.ins().bmask(register_type(ty), flag)
            }
            (&Op::Cast(cast), &[a]) => emit.cast(cast, self.func.ty(inst.args[0]).lane(), ty, a),
            (&Op::Overflows(op), &[a, b]) => emit.overflows(op, a, b),
            (&Op::Index { scale }, &[base, index]) => emit.index(base, index, scale),
            (&Op::Offset { bytes }, &[base]) => emit.offset(base, bytes),
            (&Op::DynamicLocal { align }, &[size]) => self.stack.dynamic_local(emit, size, align.into()),
            (Op::Alloca, &[size]) => self.stack.alloca(emit, size),
            (Op::Load(Order::Atomic), &[address]) => emit.atomic_load(register_type(ty), address),
            (Op::Load(_), &[address]) if let Some(signed) = self.usage.extension(inst.results[0]) => {
                emit.load_to_extend(register_type(ty), address, signed)
            }
            (Op::Load(_), &[address]) => emit.load(ty, address),
            (&Op::AtomicUpdate(op), &[address, operand]) => emit.atomic_update(op, address, operand),
            (Op::CompareSwap, &[address, expected, new]) => emit.compare_swap(address, expected, new),
            (Op::VaArg, &[list]) => {
                let address = VarArgs::next(emit, list, &Param::Value(ty));
                emit.load(ty, address)
            }
            (op, _) => unreachable!("{op:?} gives no scalar from {} arguments", args.len()),
        }
    }

    fn effect(&mut self, inst: &Inst) {
        if let Op::SetErrno { code } = inst.op {
            let test = self.test(inst.args[0]);
            return self.emit.rarely(&test, |emit| emit.set_errno(code));
        }
        let args = self.all_parts(&inst.args);
        let emit = &mut *self.emit;
        match (&inst.op, &args[..]) {
            (Op::Store(Order::Atomic), &[address, value]) => emit.atomic_store(value, address),
            (Op::Store(_), &[address, value]) => emit.store(self.func.ty(inst.args[1]), value, address),
            (Op::Copy, &[to, from, size]) => emit.copy(to, from, size),
            (Op::Fill, &[to, byte, size]) => emit.fill(to, byte, size),
            (Op::Fence, []) => drop(emit.ins().fence()),
            (Op::VaStart, &[list]) => self.entry.varargs.expect("the function is variadic").start(emit, list),
            (Op::VaRecord(layout), &[list, to]) => {
                let from = VarArgs::next(emit, list, &Param::Record(layout.clone()));
                let size = emit.int(I64, layout.size as i64);
                emit.copy(to, from, size);
            }
            (Op::Trap, []) => {
                emit.trap();
                let unreached = emit.block(&[]);
                emit.enter(unreached);
            }
            (op, _) => unreachable!("{op:?} is no effect on {} arguments", args.len()),
        }
    }

    fn call(&mut self, inst: &Inst, signature: &Signature) {
        let callee = match self.func.def(inst.args[0]) {
            Def::Symbol(symbol) => Callee::Direct(Named::Symbol(symbol)),
            _ => Callee::Indirect(self.scalar(inst.args[0])),
        };
        let args = self.all_parts(&inst.args[1..]);
        let results = self.emit.call(callee, signature, &args);
        self.define_all(&inst.results, &results);
    }

    fn logic(&mut self, op: BinOp, inst: &Inst) {
        let (a, b) = self.constant_last(op, &inst.args);
        for (fork, other) in [(a, b), (b, a)] {
            if let Place::Fork(then, otherwise) = self.places[fork] {
                self.places[inst.results[0]] = self.extend_fork(op, (then, otherwise), other);
                return;
            }
        }
        let test = match op {
            BinOp::And => self.test(a).and(self.test(b)),
            BinOp::Or => self.test(a).or(self.test(b)),
            _ if self.func.const_bits(b) == Some(1) => self.test(a).negated(),
            _ => {
                let [a, b] = self.scalars(&inst.args);
                Test::Flag(self.emit.ins().bxor(a, b))
            }
        };
        self.define_test(inst.results[0], test);
    }

    /// Orders the operands so that a constant is on the right, where the operation allows.
    pub(super) fn constant_last(&self, op: BinOp, args: &[Value]) -> (Value, Value) {
        let swap = op.is_commutative() && self.uniform_constant(args[0]).is_some();
        if swap { (args[1], args[0]) } else { (args[0], args[1]) }
    }
}

fn binary(emit: &mut Emitter, op: BinOp, ty: Type, a: clif::Value, b: clif::Value) -> clif::Value {
    if op.is_float() {
        return emit.float_binary(op, ty, a, b);
    }
    let cheaper = emit.known_int(b).and_then(|constant| emit.int_binary_with(op, a, constant));
    cheaper.unwrap_or_else(|| emit.int_binary(op, a, b))
}

fn compare(emit: &mut Emitter, cmp: Cmp, ty: Type, a: clif::Value, b: clif::Value) -> Test {
    if cmp.is_float() { emit.float_test(cmp, ty, a, b) } else { Test::Int(int_condition(cmp), a, b) }
}
