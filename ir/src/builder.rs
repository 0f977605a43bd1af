//! Writing new code.

use crate::{
    BinOp, Cast, Cmp, Exit, Function, InstId, Layout, LoopTag, Op, Order, RegionId, Signature, Span,
    SymbolId, Type, Value, Values, Wrap,
};

/// Records of more scalars than this are copied as bytes.
const MAX_COPIED_FIELDS: usize = 8;

/// Gathers a list of new instructions, for the caller to place in a region. It folds nothing.
pub struct Builder<'f> {
    pub func: &'f mut Function,
    /// Given to each new instruction.
    pub span: Span,
    pub insts: Vec<InstId>,
}

impl<'f> Builder<'f> {
    pub fn new(func: &'f mut Function, span: Span) -> Self {
        Builder { func, span, insts: Vec::new() }
    }

    pub fn finish(self) -> Vec<InstId> {
        self.insts
    }

    pub fn emit(&mut self, op: Op, args: &[Value], results: &[Type]) -> InstId {
        let inst = self.func.add_inst(op, args, results, self.span);
        self.insts.push(inst);
        inst
    }

    /// Emits an instruction with one result.
    pub fn value(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let inst = self.emit(op, args, &[ty]);
        self.func.result(inst)
    }

    pub fn i64(&mut self, number: i64) -> Value {
        self.func.int(Type::I64, number)
    }

    pub fn bool(&mut self, truth: bool) -> Value {
        self.func.int(Type::BOOL, truth.into())
    }

    /// A binary operation that wraps.
    pub fn binary(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.value(Op::Binary(op, Wrap::Wraps), &[a, b], self.func.ty(a))
    }

    pub fn compare(&mut self, cmp: Cmp, a: Value, b: Value) -> Value {
        self.value(Op::Compare(cmp), &[a, b], self.func.ty(a).mask())
    }

    /// Negates a `Bool`.
    pub fn not(&mut self, condition: Value) -> Value {
        let yes = self.bool(true);
        self.binary(BinOp::Xor, condition, yes)
    }

    /// Converts, unless the value has the type already.
    pub fn cast(&mut self, cast: Cast, value: Value, ty: Type) -> Value {
        if self.func.ty(value) == ty { value } else { self.value(Op::Cast(cast), &[value], ty) }
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.value(Op::Select, &[condition, a, b], self.func.ty(a))
    }

    pub fn index(&mut self, base: Value, index: Value, scale: i64) -> Value {
        self.value(Op::Index { scale }, &[base, index], Type::PTR)
    }

    pub fn offset(&mut self, base: Value, bytes: i64) -> Value {
        if bytes == 0 { base } else { self.value(Op::Offset { bytes }, &[base], Type::PTR) }
    }

    pub fn local(&mut self, size: u64, align: u32) -> Value {
        self.value(Op::Local { size, align }, &[], Type::PTR)
    }

    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.value(Op::Load(Order::Plain), &[address], ty)
    }

    pub fn store(&mut self, address: Value, value: Value) -> InstId {
        self.emit(Op::Store(Order::Plain), &[address, value], &[])
    }

    /// Copies a record: field by field where that is the same, so that the optimizer sees typed accesses.
    pub fn copy_record(&mut self, to: Value, from: Value, layout: &Layout) {
        if !layout.is_tiled() || layout.fields.len() > MAX_COPIED_FIELDS {
            let size = self.i64(layout.size as i64);
            self.emit(Op::Copy, &[to, from, size], &[]);
            return;
        }
        let mut fields = Vec::new();
        for &(offset, scalar) in &layout.fields {
            let address = self.offset(from, offset.into());
            fields.push((offset, self.load(Type::of(scalar), address)));
        }
        for (offset, value) in fields {
            let address = self.offset(to, offset.into());
            self.store(address, value);
        }
    }

    /// Calls a function of scalars.
    pub fn call(&mut self, callee: SymbolId, args: &[Value], results: &[Type]) -> Values {
        let signature = Signature::scalars(&self.func.types(args), results);
        let operands = [&[self.func.symbol(callee)], args].concat();
        let inst = self.emit(Op::Call(signature), &operands, results);
        self.func[inst].results.clone()
    }

    /// A region of what `fill` emits.
    pub fn region(&mut self, params: &[Type], fill: impl FnOnce(&mut Self, &[Value]) -> Exit) -> RegionId {
        let region = self.func.add_region(params);
        let params = self.func[region].params.clone();
        let outer = std::mem::take(&mut self.insts);
        self.func[region].exit = fill(self, &params);
        self.func[region].insts = std::mem::replace(&mut self.insts, outer);
        region
    }

    /// Emits an instruction that holds regions, and gives its results.
    pub fn nest(&mut self, op: Op, args: &[Value], regions: &[RegionId], results: &[Type]) -> Values {
        let inst = self.emit(op, args, results);
        self.func[inst].regions = regions.into();
        self.func[inst].results.clone()
    }

    /// An `If` whose arms both yield.
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Values,
        otherwise: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let then = self.region(&[], |b, _| Exit::yields(&then(b)));
        let otherwise = self.region(&[], |b, _| Exit::yields(&otherwise(b)));
        let types = self.func.types(&self.func[then].exit.args);
        self.nest(Op::If, &[condition], &[then, otherwise], &types)
    }

    /// A `For` of step 1. `body` takes the index and the carried values, and gives their next ones.
    pub fn for_loop(
        &mut self,
        tag: LoopTag,
        [start, end]: [Value; 2],
        initial: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Values,
    ) -> Values {
        let carried = self.func.types(initial);
        let params = [&[Type::I64], &carried[..]].concat();
        let body = self.region(&params, |b, params| Exit::yields(&body(b, params[0], &params[1..])));
        self.nest(Op::For { tag, step: 1 }, &[&[start, end], initial].concat(), &[body], &carried)
    }
}
