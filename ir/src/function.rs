//! A function and the arenas that it owns.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{BinOp, InstId, Iterations, Name, Op, Param, RegionId, Signature, Span, SymbolId, Type, Value};

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Function {
    pub signature: Arc<Signature>,
    /// Takes the parameters, and ends in a return rather than a yield.
    pub body: RegionId,
    pub span: Span,
    pub inlining: Inlining,
    /// Calls `setjmp` or its kin: locals stay in memory, and the function is neither optimized nor inlined.
    pub returns_twice: bool,
    /// The program may use `<fenv.h>`: operations that [use that environment](Op::uses_float_environment)
    /// are effects, which are never folded, merged, dropped, speculated or moved across a call.
    pub strict_float: bool,
    /// `-ffp-contract=fast`: a product and the sum that takes it may become an [`Op::Fma`].
    pub contracts: bool,
    /// The parameters that are `restrict` pointers. The promise covers one call, so inlining drops it.
    pub restricted: Vec<Value>,
    /// What a profile has seen of each loop of the source, or nothing. It is not part of the text form.
    pub observed: Arc<[Option<Observed>]>,
    values: PrimaryMap<Value, (Type, Def)>,
    insts: PrimaryMap<InstId, Inst>,
    regions: PrimaryMap<RegionId, Region>,
    constants: FxHashMap<(Type, Def), Value>,
    variables: FxHashMap<Value, Name>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Auto,
    Hinted,
    Always,
    Never,
}

/// How a loop ran on some input. That may say what is worth doing, but never what is legal.
#[derive(Clone, Debug)]
pub struct Observed {
    /// Of an average run, and of the longest.
    pub trips: f64,
    pub most_trips: u64,
    /// The lines that often read what an earlier iteration wrote.
    pub flows: Vec<u32>,
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Def {
    Param(RegionId),
    Result(InstId),
    /// The bits of a scalar, zero-extended.
    Const(u128),
    /// The address of a symbol; for a thread-local, that of the running thread's copy.
    Symbol(SymbolId),
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub args: Values,
    /// Grown by [`Function::add_result`].
    pub results: Values,
    pub regions: SmallVec<[RegionId; 2]>,
    pub span: Span,
    /// The user's words, for messages: the variable of a local, the lvalue of an access, the callee of a call.
    pub text: Option<Name>,
}

/// Straight-line code with one way in. Its instructions may hold further regions.
#[derive(Clone, Debug)]
pub struct Region {
    /// Grown by [`Function::add_param`].
    pub params: Values,
    pub insts: Vec<InstId>,
    pub exit: Exit,
}

/// Where control goes at the end of a region, and the values that it takes along.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exit {
    pub target: Target,
    pub args: Values,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// To the instruction that holds the region: its results, or a loop's next iteration.
    Yield,
    /// Out of an enclosing `Block`, `Loop` or `Graph`, giving its results.
    Break(InstId),
    /// To a region of an enclosing `Graph`, giving its parameters.
    Goto(RegionId),
    Return,
    /// Never reached: it follows a call that does not return, or code that always leaves another way.
    Unreachable,
}

impl Exit {
    pub fn new(target: Target, args: &[Value]) -> Exit {
        Exit { target, args: args.into() }
    }

    pub fn yields(args: &[Value]) -> Exit {
        Exit::new(Target::Yield, args)
    }

    pub fn unreachable() -> Exit {
        Exit::new(Target::Unreachable, &[])
    }
}

impl Function {
    /// A function with an empty body that has the parameters of the signature.
    pub fn new(signature: Arc<Signature>, span: Span) -> Function {
        let params: Vec<Type> = signature.params.iter().map(Param::ty).collect();
        let mut func = Function {
            signature,
            body: RegionId::from_u32(0),
            span,
            inlining: Inlining::Auto,
            returns_twice: false,
            strict_float: false,
            contracts: false,
            restricted: Vec::new(),
            observed: Arc::default(),
            values: PrimaryMap::new(),
            insts: PrimaryMap::new(),
            regions: PrimaryMap::new(),
            constants: FxHashMap::default(),
            variables: FxHashMap::default(),
        };
        func.body = func.add_region(&params);
        func
    }

    /// An empty region that nothing holds yet.
    pub fn add_region(&mut self, params: &[Type]) -> RegionId {
        let empty = Region { params: Values::new(), insts: Vec::new(), exit: Exit::unreachable() };
        let region = self.regions.push(empty);
        for &ty in params {
            self.add_param(region, ty);
        }
        region
    }

    /// An instruction that no region holds yet.
    pub fn add_inst(&mut self, op: Op, args: &[Value], results: &[Type], span: Span) -> InstId {
        let inst = Inst {
            op,
            args: args.into(),
            results: Values::new(),
            regions: SmallVec::new(),
            span,
            text: None,
        };
        let inst = self.insts.push(inst);
        for &ty in results {
            self.add_result(inst, ty);
        }
        inst
    }

    pub fn add_param(&mut self, region: RegionId, ty: Type) -> Value {
        let value = self.values.push((ty, Def::Param(region)));
        self.regions[region].params.push(value);
        value
    }

    pub fn add_result(&mut self, inst: InstId, ty: Type) -> Value {
        let value = self.values.push((ty, Def::Result(inst)));
        self.insts[inst].results.push(value);
        value
    }

    /// Notes, for messages and C output, which of the user's variables a value stands for.
    pub fn set_variable(&mut self, value: Value, name: Option<Name>) {
        self.variables.extend(name.map(|name| (value, name)));
    }

    /// For a loop that still has the iterations of its source.
    pub fn observed(&self, looping: InstId) -> Option<&Observed> {
        let tag = self[looping].op.loop_tag().filter(|tag| tag.iterations == Iterations::Unknown)?;
        self.observed.get(tag.source?.as_u32() as usize)?.as_ref()
    }

    pub fn variable(&self, value: Value) -> Option<Name> {
        self.variables.get(&value).cloned()
    }

    /// Hands the results of `from` to `to`, so that a replacement needs no change to their users.
    pub fn move_results(&mut self, from: InstId, to: InstId) {
        let results = std::mem::take(&mut self.insts[from].results);
        for &value in &results {
            self.values[value].1 = Def::Result(to);
        }
        self.insts[to].results = results;
    }

    /// The scalar with these bits. Equal constants are the same value.
    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.intern(ty, Def::Const(ty.truncate(bits)))
    }

    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.constant(ty, i128::from(number) as u128)
    }

    pub fn symbol(&mut self, symbol: SymbolId) -> Value {
        self.intern(Type::PTR, Def::Symbol(symbol))
    }

    fn intern(&mut self, ty: Type, def: Def) -> Value {
        *self.constants.entry((ty, def)).or_insert_with(|| self.values.push((ty, def)))
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].0
    }

    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    pub fn def(&self, value: Value) -> Def {
        self.values[value].1
    }

    /// The instruction whose result this is.
    pub fn producer(&self, value: Value) -> Option<&Inst> {
        match self.def(value) {
            Def::Result(inst) => Some(&self.insts[inst]),
            _ => None,
        }
    }

    /// Whether the value is a constant or a symbol's address, and so in scope everywhere.
    pub fn is_constant(&self, value: Value) -> bool {
        matches!(self.def(value), Def::Const(_) | Def::Symbol(_))
    }

    pub fn const_bits(&self, value: Value) -> Option<u128> {
        match self.def(value) {
            Def::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// An integer, `Bool` or pointer constant, read as signed.
    pub fn const_int(&self, value: Value) -> Option<i64> {
        let ty = self.ty(value);
        self.const_bits(value).filter(|_| !ty.is_float()).and_then(|bits| ty.signed(bits).try_into().ok())
    }

    /// The first result of an instruction.
    pub fn result(&self, inst: InstId) -> Value {
        self.insts[inst].results[0]
    }

    /// The symbol that a direct call calls.
    pub fn callee(&self, inst: InstId) -> Option<SymbolId> {
        let inst = &self.insts[inst];
        match (&inst.op, inst.args.first().map(|&callee| self.def(callee))) {
            (Op::Call(_), Some(Def::Symbol(symbol))) => Some(symbol),
            _ => None,
        }
    }

    /// Whether the instruction is pure in this function, and so may be merged with its twin or dropped.
    pub fn is_pure(&self, inst: InstId) -> bool {
        let op = &self.insts[inst].op;
        op.is_pure() && !(self.strict_float && op.uses_float_environment())
    }

    /// Whether the instruction may run where the program would not have run it.
    pub fn can_speculate(&self, id: InstId) -> bool {
        let inst = &self.insts[id];
        match inst.op {
            Op::Binary(op, _) if op.is_integer_division() => {
                let unsigned = matches!(op, BinOp::UDiv | BinOp::URem);
                self.const_int(inst.args[1])
                    .is_some_and(|divisor| divisor != 0 && (unsigned || divisor != -1))
            }
            _ => self.is_pure(id),
        }
    }

    /// How many values the arena holds, dead ones included: the size for a dense side table.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// How many instructions the arena holds, dead ones included.
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }
}

macro_rules! arena_index {
    ($id:ty, $item:ty, $field:ident) => {
        impl Index<$id> for Function {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id]
            }
        }

        impl IndexMut<$id> for Function {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id]
            }
        }
    };
}

arena_index!(InstId, Inst, insts);
arena_index!(RegionId, Region, regions);
