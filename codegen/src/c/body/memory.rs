//! Addresses, accesses and locals.

use asterix_ir::{AtomicOp, BinOp, Cast, Def, Inst, Op, Order, Scalar, Type, Value};

use super::Body;
use crate::c::expr::{Expr, Level};
use crate::c::scalar;
use crate::c::symbols::Kind;
use crate::c::types::{CType, in_memory, size_of};

/// `base + offset + index * scale + ...`, in bytes.
struct Sum {
    base: Value,
    terms: Vec<(Value, i64)>,
    offset: i64,
}

impl Sum {
    fn counts_in(&self, element: Scalar) -> bool {
        self.terms
            .iter()
            .map(|term| term.1)
            .chain([self.offset])
            .all(|bytes| bytes % size_of(element) as i64 == 0)
    }
}

impl Body<'_> {
    fn sum(&self, address: Value) -> Sum {
        match self.inlined(address).filter(|inst| matches!(inst.op, Op::Index { .. } | Op::Offset { .. })) {
            Some(inst) => self.sum_of(inst),
            None => Sum { base: address, terms: Vec::new(), offset: 0 },
        }
    }

    fn sum_of(&self, inst: &Inst) -> Sum {
        let mut sum = self.sum(inst.args[0]);
        match inst.op {
            Op::Index { scale } => sum.terms.push((inst.args[1], scale)),
            Op::Offset { bytes } => sum.offset = sum.offset.wrapping_add(bytes),
            _ => {}
        }
        sum
    }

    /// How many elements the address lies beyond its base, unless none.
    fn subscript(&self, sum: &Sum, element: Scalar) -> Option<Expr> {
        let size = size_of(element) as i64;
        let is_alone = sum.terms.len() == 1 && sum.offset == 0;
        let term = |&(index, scale): &(Value, i64)| {
            let index = self.inlined(index).map_or_else(|| self.value(index), |_| self.widened(index));
            match scale / size {
                1 if is_alone => index,
                1 => index.to(CType::I64),
                factor => {
                    let factor = Expr::int(factor, CType::I64).bare();
                    scalar::operator(BinOp::Mul, &index.to(CType::I64), &factor, CType::I64)
                }
            }
        };
        let offset = (sum.offset != 0).then(|| Expr::int(sum.offset / size, CType::I64).bare());
        sum.terms
            .iter()
            .map(term)
            .chain(offset)
            .reduce(|a, b| scalar::operator(BinOp::Add, &a, &b, CType::I64))
    }

    fn pointer(&self, sum: &Sum, wanted: Option<Scalar>) -> Expr {
        let base = self.value(sum.base);
        let own = if let CType::Pointer(own) = base.ty { own } else { None };
        let element =
            own.into_iter().chain(wanted).find(|&element| sum.counts_in(element)).unwrap_or(Scalar::I8);
        let ty = CType::Pointer(Some(element));
        self.subscript(sum, element)
            .map_or(base.clone(), |index| scalar::operator(BinOp::Add, &base.to(ty), &index, ty))
    }

    /// The result of an `Index` or an `Offset`.
    pub(super) fn displaced(&self, inst: &Inst) -> Expr {
        self.pointer(&self.sum_of(inst), self.elements.get(&inst.results[0]).copied())
    }

    /// The lvalue for a scalar.
    pub(super) fn place(&self, address: Value, ty: Type, order: Order) -> Expr {
        let (sum, element) = (self.sum(address), CType::element(ty.scalar));
        if order == Order::Volatile || !sum.counts_in(ty.scalar) {
            return self.place_at(address, 0, element, order);
        }
        let index = self.subscript(&sum, ty.scalar);
        let mut base = self.value(sum.base).to(CType::Pointer(Some(ty.scalar)));
        if let Def::Symbol(symbol) = self.func.def(sum.base)
            && let global = &self.file.symbols.globals[&symbol]
            && let Kind::Data(form) = &global.kind
            && form.element == Some(ty.scalar)
        {
            match (form.count, &index) {
                (None, None) => return Expr::atom(&global.name, element),
                (Some(_), _) => base = Expr::atom(&global.name, base.ty),
                _ => {}
            }
        }
        let index = index.map_or("0".to_owned(), |index| index.to_string());
        Expr::atom(format!("{}[{index}]", base.at(Level::Postfix)), element)
    }

    /// The lvalue of any type, this many bytes beyond an address.
    pub(super) fn place_at(&self, address: Value, bytes: u64, ty: CType, order: Order) -> Expr {
        let mut sum = self.sum(address);
        sum.offset = sum.offset.wrapping_add(bytes as i64);
        let qualifier = if order == Order::Plain { "" } else { "volatile " };
        self.pointer(&sum, None).prefix(&format!("*({qualifier}{} *)", in_memory(ty)), ty)
    }

    pub(super) fn untyped(&self, address: Value) -> Expr {
        self.value(address).assigned(CType::VOID_POINTER)
    }

    /// An instruction on scalars that is neither pure nor a call.
    pub(super) fn effect(&mut self, inst: &Inst) {
        let (func, args) = (self.func, &inst.args);
        let number = |at: usize| self.value(args[at]).unsigned().bare();
        match inst.op {
            Op::Load(Order::Atomic) | Op::Store(Order::Atomic) | Op::AtomicUpdate(_) | Op::CompareSwap => {
                self.atomic(inst)
            }
            Op::Load(order) => {
                self.define(inst.results[0], self.place(args[0], func.ty(inst.results[0]), order))
            }
            Op::Store(order) => {
                let place = self.place(args[0], func.ty(args[1]), order);
                self.statement(format!("{place} = {}", self.value(args[1]).assigned(place.ty)));
            }
            Op::Local { size, align } => {
                let local = self.local(inst.results[0], size, align);
                self.variables.insert(inst.results[0], [local].into());
            }
            Op::DynamicLocal { align } => {
                let (size, name) = (number(0), self.names.fresh("room"));
                self.statement(format!(
                    "u8 {name}[{} + 1] __attribute__((__aligned__({align})))",
                    size.at(Level::Sum)
                ));
                self.define(inst.results[0], Expr::atom(name, CType::BYTE_POINTER));
            }
            Op::Alloca => self
                .define(inst.results[0], Expr::call("__builtin_alloca", &[number(0)], CType::VOID_POINTER)),
            Op::Copy => {
                let [to, from] = [0, 1].map(|at| self.untyped(args[at]));
                // The two may be equal, which `memcpy` does not allow.
                self.statement(format!("__builtin_memmove({to}, {from}, {})", number(2)));
            }
            Op::Fill => self.statement(format!(
                "__builtin_memset({}, {}, {})",
                self.untyped(args[0]),
                number(1),
                number(2)
            )),
            Op::Fence => self.statement("__atomic_thread_fence(__ATOMIC_SEQ_CST)"),
            Op::SetErrno { code } => {
                let errno = self.file.support.part("errno");
                self.statement(format!("if (__builtin_expect({}, 0)) {errno} = {code}", self.value(args[0])));
            }
            Op::Trap => self.statement("__builtin_trap()"),
            ref op => unreachable!("{op:?} is no effect"),
        }
    }

    /// Declares an array for the memory at this address.
    pub(super) fn local(&mut self, address: Value, size: u64, align: u32) -> Expr {
        let element =
            self.elements.get(&address).copied().filter(|&element| size.is_multiple_of(size_of(element)));
        let element = element.unwrap_or(Scalar::I8);
        let (name, count) = (self.names.fresh(&self.words(address)), (size / size_of(element)).max(1));
        let ty = in_memory(CType::element(element));
        self.statement(format!("{ty} {name}[{count}] __attribute__((__aligned__({align}), __unused__))"));
        Expr::atom(name, CType::Pointer(Some(element)))
    }

    /// All go through an unsigned integer of the value's size.
    fn atomic(&mut self, inst: &Inst) {
        let ty = self.func.ty(*inst.results.first().unwrap_or_else(|| &inst.args[1]));
        let word = Type::int_of_size(ty.size()).unwrap_or(Type::I128);
        let support = &self.file.support;
        let bits = |expr: Expr, to: Type| scalar::compute(support, &Op::Cast(Cast::Bits), &[expr], to);
        let pointer = format!("({} *)", CType::unsigned(word).native());
        let mut args = vec![self.value(inst.args[0]).prefix(&pointer, CType::Address)];
        args.extend(inst.args[1..].iter().map(|&arg| bits(self.value(arg), word).unsigned()));
        let name = match inst.op {
            Op::Load(_) => "__atomic_load_n",
            Op::Store(_) => "__atomic_store_n",
            Op::AtomicUpdate(AtomicOp::Exchange) => "__atomic_exchange_n",
            Op::AtomicUpdate(AtomicOp::Add) => "__atomic_fetch_add",
            Op::AtomicUpdate(AtomicOp::Sub) => "__atomic_fetch_sub",
            Op::AtomicUpdate(AtomicOp::And) => "__atomic_fetch_and",
            Op::AtomicUpdate(AtomicOp::Nand) => "__atomic_fetch_nand",
            Op::AtomicUpdate(AtomicOp::Or) => "__atomic_fetch_or",
            Op::AtomicUpdate(AtomicOp::Xor) => "__atomic_fetch_xor",
            _ => "__sync_val_compare_and_swap",
        };
        args.extend((inst.op != Op::CompareSwap).then(|| Expr::atom("__ATOMIC_SEQ_CST", CType::I32)));
        let call = Expr::call(name, &args, CType::unsigned(word));
        match inst.results.first() {
            Some(&result) => self.define(result, bits(call, ty)),
            None => self.statement(call),
        }
    }
}
