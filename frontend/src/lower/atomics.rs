//! Atomic operations on 16 bytes. As in gcc they are calls of libatomic, so that objects of both agree.

use asterix_ir::{self as ir, AtomicOp, Op, Order, Purity, Value};

use super::function::Lowerer;
use super::layout::signature;
use crate::types::{Int, Type};

const SEQUENTIALLY_CONSISTENT: i64 = 5;

impl Lowerer<'_, '_> {
    /// Emits the operation if it is an atomic one on 16 bytes, and then gives its results.
    pub fn wide_atomic(
        &mut self,
        op: &Op,
        args: &[Value],
        result: Option<ir::Type>,
    ) -> Option<Option<Value>> {
        if result.or(args.last().map(|&last| self.b.func.ty(last))) != Some(ir::Type::I128) {
            return None;
        }
        let name = match op {
            Op::Load(Order::Atomic) => "load",
            Op::Store(Order::Atomic) => "store",
            Op::AtomicUpdate(AtomicOp::Exchange) => "exchange",
            Op::AtomicUpdate(AtomicOp::Add) => "fetch_add",
            Op::AtomicUpdate(AtomicOp::Sub) => "fetch_sub",
            Op::AtomicUpdate(AtomicOp::And) => "fetch_and",
            Op::AtomicUpdate(AtomicOp::Nand) => "fetch_nand",
            Op::AtomicUpdate(AtomicOp::Or) => "fetch_or",
            Op::AtomicUpdate(AtomicOp::Xor) => "fetch_xor",
            Op::CompareSwap => {
                let found = self.temporary(&Int::UInt128.into()).address;
                self.b.store(found, args[1]);
                self.call_libatomic("compare_exchange", &[args[0], found, args[2]], 2, &Type::BOOL);
                return Some(Some(self.b.load(ir::Type::I128, found)));
            }
            _ => return None,
        };
        Some(self.call_libatomic(name, args, 1, &result.map_or(Type::VOID, |_| Int::UInt128.into())))
    }

    fn call_libatomic(&mut self, name: &str, args: &[Value], orders: usize, result: &Type) -> Option<Value> {
        let is_pointer = |&arg: &Value| self.b.func.ty(arg) == ir::Type::PTR;
        let mut types: Vec<Type> = args
            .iter()
            .map(|arg| if is_pointer(arg) { Type::VOID.pointer() } else { Int::UInt128.into() })
            .collect();
        types.extend(std::iter::repeat_n(Type::INT, orders));
        let callee = self.b.func.symbol(self.unit.helper(&format!("__atomic_{name}_16"), Purity::Unknown));
        let order = self.b.func.int(ir::Type::I32, SEQUENTIALLY_CONSISTENT);
        let signature = signature(result, types.iter(), None);
        let operands = [&[callee], args, &[order, order][..orders]].concat();
        let call = self.b.emit(Op::Call(signature.clone()), &operands, &signature.results);
        self.b.func[call].results.first().copied()
    }
}
