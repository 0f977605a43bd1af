//! Operations on Cranelift values, in the shapes that its instruction selector turns into good code.
//!
//! A `Bool` is an `I8` that holds 0 or 1, a `Ptr` is an `I64`, and an `F80` is the low bits of an `I128`.

mod address;
mod call;
mod constant;
mod convert;
mod divide;
mod entry;
mod float;
mod frame;
mod integer;
mod memory;
mod test;

use asterix_ir::{Scalar, Span, Type};
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{
    self as clif, Block, BlockArg, Endianness, InstBuilder, InstructionData, MemFlagsData, Opcode, TrapCode,
    UserExternalName, Value, types,
};
use cranelift_codegen::isa::CallConv;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::call::Callee;
use self::constant::LoopContext;
pub use self::entry::Entry;
use self::frame::Frame;
pub use self::frame::Slot;
pub use self::test::{Next, Test, float_condition, int_condition};
use crate::FunctionError;
use crate::symbols::Reference;

pub type Values = SmallVec<[Value; 4]>;

pub struct Emitter<'f> {
    cursor: FuncCursor<'f>,
    frame: Frame,
    loops: Vec<LoopContext>,
    /// The 64 bits, signed or not, that came with a narrow load.
    extended: FxHashMap<(Value, bool), Value>,
    references: Vec<Reference>,
    /// By the number of their Cranelift source location.
    spans: Vec<Span>,
    names: FxHashMap<Reference, clif::ExternalName>,
    /// Floating-point operations must raise exactly the flags that C says.
    pub strict_float: bool,
    pub has_fma: bool,
}

/// The type of the register that holds a scalar, or one lane of a vector.
pub fn register_type(ty: Type) -> clif::Type {
    match ty.scalar {
        Scalar::Bool | Scalar::I8 => types::I8,
        Scalar::I16 => types::I16,
        Scalar::I32 => types::I32,
        Scalar::I64 | Scalar::Ptr => types::I64,
        Scalar::I128 | Scalar::F80 => types::I128,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
    }
}

impl<'f> Emitter<'f> {
    /// Starts in the entry block of a function without parameters or results.
    pub fn new(func: &'f mut clif::Function) -> Self {
        func.signature.call_conv = CallConv::SystemV;
        let frame = Frame::new(func);
        let mut emit = Emitter {
            cursor: FuncCursor::new(func),
            frame,
            loops: Vec::new(),
            extended: FxHashMap::default(),
            references: Vec::new(),
            spans: Vec::new(),
            names: FxHashMap::default(),
            strict_float: false,
            has_fma: false,
        };
        emit.locate(Span::NONE);
        let entry = emit.block(&[]);
        emit.enter(entry);
        emit
    }

    /// Gives what the function refers to, by the index of its external name, and the span of each
    /// source location.
    pub fn finish(self) -> Result<(Vec<Reference>, Vec<Span>), FunctionError> {
        self.frame.finish(self.cursor.func)?;
        Ok((self.references, self.spans))
    }

    /// Says where the next instructions come from.
    pub fn locate(&mut self, span: Span) {
        if self.spans.last() != Some(&span) {
            self.cursor.set_srcloc(clif::SourceLoc::new(self.spans.len() as u32));
            self.spans.push(span);
        }
    }

    pub fn ins(&mut self) -> impl InstBuilder<'_> {
        self.cursor.ins()
    }

    pub fn dfg(&mut self) -> &mut clif::DataFlowGraph {
        &mut self.cursor.func.dfg
    }

    pub fn type_of(&self, value: Value) -> clif::Type {
        self.cursor.func.dfg.value_type(value)
    }

    fn definition(&self, value: Value) -> Option<InstructionData> {
        let dfg = &self.cursor.func.dfg;
        dfg.value_def(value).inst().map(|inst| dfg.insts[inst])
    }

    pub fn block(&mut self, params: &[clif::Type]) -> Block {
        let block = self.dfg().make_block();
        for &ty in params {
            self.dfg().append_block_param(block, ty);
        }
        block
    }

    /// Continues in a block that is still empty, and gives its parameters.
    pub fn enter(&mut self, block: Block) -> Values {
        self.cursor.func.layout.append_block(block);
        self.cursor.goto_bottom(block);
        self.dfg().block_params(block).into()
    }

    /// Moves a block out of the way of the others.
    pub fn mark_cold(&mut self, block: Block) {
        self.cursor.func.layout.set_cold(block);
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) -> clif::Inst {
        let args: SmallVec<[_; 4]> = args.iter().copied().map(BlockArg::Value).collect();
        self.ins().jump(to, &args)
    }

    pub fn jump_by_table(&mut self, index: Value, targets: &[Block], default: Block) {
        let dfg = self.dfg();
        let default = dfg.block_call(default, &[]);
        let entries: Vec<_> = targets.iter().map(|&target| dfg.block_call(target, &[])).collect();
        let table = dfg.jump_tables.push(clif::JumpTableData::new(default, &entries));
        self.ins().br_table(index, table);
    }

    pub fn trap(&mut self) {
        self.ins().trap(TrapCode::unwrap_user(1));
    }

    pub fn op(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let ty = self.type_of(a);
        let (inst, dfg) = self.ins().Binary(opcode, ty, a, b);
        dfg.first_result(inst)
    }

    /// An integer operation with the same constant in every lane.
    pub fn op_with(&mut self, opcode: Opcode, a: Value, number: i64) -> Value {
        let shifts = matches!(opcode, Opcode::Ishl | Opcode::Ushr | Opcode::Sshr);
        if shifts && number == 0 {
            return a;
        }
        let b = self.int(if shifts { types::I32 } else { self.type_of(a) }, number);
        self.op(opcode, a, b)
    }

    pub fn reinterpret(&mut self, value: Value, ty: clif::Type) -> Value {
        if self.type_of(value) == ty { value } else { self.bitcast(value, ty) }
    }

    /// The same value, at no cost, but hiding from the instruction selector how it was computed.
    pub fn opaque(&mut self, value: Value) -> Value {
        self.bitcast(value, self.type_of(value))
    }

    fn bitcast(&mut self, value: Value, ty: clif::Type) -> Value {
        self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    fn name(&mut self, reference: Reference) -> clif::ExternalName {
        let declare = || {
            let name = UserExternalName::new(0, self.references.len() as u32);
            self.references.push(reference);
            clif::ExternalName::user(self.cursor.func.declare_imported_user_function(name))
        };
        self.names.entry(reference).or_insert_with(declare).clone()
    }
}
