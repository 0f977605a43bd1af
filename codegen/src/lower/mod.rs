//! Walks the regions of a function, and keeps track of where each value is.

mod control;
mod inst;
mod lanes;
mod loops;
mod stack;
mod switch;
mod usage;

use asterix_ir::{Def, Function, InstId, Module, RegionId, SymbolKind, Value};
use cranelift_codegen::ir::{self as clif, Block};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::control::{Destination, Label};
use self::stack::Stack;
use self::usage::Usage;
use crate::FunctionError;
use crate::emit::{Emitter, Entry, Slot, Test, Values, register_type};
use crate::symbols::{Named, Reference};
use crate::vector::{Vector, registers};

pub fn function(module: &Module, func: &Function, emit: &mut Emitter) -> Result<(), FunctionError> {
    let usage = Usage::of(func)?;
    emit.strict_float = func.strict_float;
    emit.locate(func.span);
    if usage.grows_frame {
        emit.let_frame_grow();
    }
    let (entry, params) = emit.receive(&func.signature);
    let stack = Stack::new(emit, usage.has_alloca);
    let saved_result = entry.result_address.filter(|_| func.returns_twice).map(|address| emit.spill(address));
    let mut lowering = Lowering {
        func,
        module,
        emit,
        usage,
        entry,
        saved_result,
        stack,
        in_nest: false,
        places: SecondaryMap::new(),
        breaks: FxHashMap::default(),
        gotos: FxHashMap::default(),
    };
    lowering.define_all(&func[func.body].params, &params);
    lowering.region(func.body, Destination::Nowhere);
    Ok(())
}

struct Lowering<'a, 'f> {
    func: &'a Function,
    module: &'a Module,
    emit: &'a mut Emitter<'f>,
    usage: Usage,
    entry: Entry,
    /// Holds the entry's result address, in a function that calls `setjmp`.
    saved_result: Option<Slot>,
    stack: Stack,
    /// Whether a loop without calls is being lowered.
    in_nest: bool,
    places: SecondaryMap<Value, Place>,
    breaks: FxHashMap<InstId, Label>,
    gotos: FxHashMap<RegionId, Label>,
}

/// How a value is held.
#[derive(Clone, Default)]
enum Place {
    #[default]
    Undefined,
    Registers(Values),
    /// A vector with this scalar in every lane.
    Splat {
        scalar: clif::Value,
        register: clif::Value,
    },
    /// A constant vector, as the bits of each register.
    Literal(Vec<u128>),
    /// A `Bool` that each of its users evaluates.
    Test(Test),
    /// A `Bool` that control flow has already acted on: it goes on in the first block if true.
    Fork(Block, Block),
    /// The address of a local.
    Frame(Slot),
    /// In a function that calls `setjmp`: `longjmp` would find that a register's spill slot was reused.
    Saved(SmallVec<[Slot; 1]>),
}

impl Lowering<'_, '_> {
    fn define(&mut self, value: Value, parts: &[clif::Value]) {
        self.places[value] = match self.func.returns_twice {
            true => Place::Saved(parts.iter().map(|&part| self.emit.spill(part)).collect()),
            false => Place::Registers(parts.into()),
        };
    }

    /// Gives each value as many of the registers as it takes.
    fn define_all(&mut self, values: &[Value], mut parts: &[clif::Value]) {
        for &value in values {
            let (own, rest) = parts.split_at(registers(self.func.ty(value)).1);
            self.define(value, own);
            parts = rest;
        }
    }

    /// Leaves the evaluation to the users, unless that would repeat real work.
    fn define_test(&mut self, value: Value, test: Test) {
        let is_cheap = matches!(test, Test::Int(..) | Test::Float(..)) || self.usage.count(value) == 1;
        if is_cheap && !self.usage.is_used_in_inner_loop(value) && !self.func.returns_twice {
            self.places[value] = Place::Test(test);
        } else {
            let flag = self.emit.evaluate(&test);
            let flag = self.emit.opaque(flag);
            self.define(value, &[flag]);
        }
    }

    fn parts(&mut self, value: Value) -> Values {
        let (ty, count) = registers(self.func.ty(value));
        let emit = &mut *self.emit;
        let register = match (self.func.def(value), &self.places[value]) {
            (Def::Const(bits), _) => emit.constant(ty, bits),
            (Def::Symbol(symbol), _) => emit.symbol_address(match self.module.symbols[symbol].kind {
                SymbolKind::ThreadLocal => Reference::ThreadLocal(symbol),
                _ => Reference::Address(Named::Symbol(symbol)),
            }),
            (_, Place::Registers(parts)) => return parts.clone(),
            (_, Place::Literal(parts)) => {
                return parts.iter().map(|&bits| emit.vector_constant(ty, bits)).collect();
            }
            (_, Place::Saved(slots)) => return slots.iter().map(|&slot| emit.reload(slot, ty)).collect(),
            (_, &Place::Splat { register, .. }) => register,
            (_, Place::Test(test)) => emit.evaluate(test),
            (_, &Place::Frame(slot)) => emit.slot_address(slot),
            (_, Place::Undefined | Place::Fork(..)) => unreachable!("{value} is used out of its scope"),
        };
        Values::from_elem(register, count)
    }

    fn all_parts(&mut self, values: &[Value]) -> Values {
        values.iter().flat_map(|&value| self.parts(value)).collect()
    }

    fn scalar(&mut self, value: Value) -> clif::Value {
        self.parts(value)[0]
    }

    fn scalars<const N: usize>(&mut self, values: &[Value]) -> [clif::Value; N] {
        std::array::from_fn(|index| self.scalar(values[index]))
    }

    /// A scalar for the right of an arithmetic operation.
    fn operand(&mut self, value: Value) -> clif::Value {
        match self.func.const_bits(value) {
            Some(bits) => self.emit.constant_operand(register_type(self.func.ty(value)), bits),
            None => self.scalar(value),
        }
    }

    fn vector(&mut self, value: Value) -> Vector {
        Vector { ty: self.func.ty(value), parts: self.parts(value) }
    }

    fn test(&mut self, value: Value) -> Test {
        match &self.places[value] {
            Place::Test(test) => test.clone(),
            _ => Test::Flag(self.scalar(value)),
        }
    }

    /// A block with parameters for these values.
    fn block_for(&mut self, values: &[Value]) -> Block {
        let types = values.iter().flat_map(|&value| {
            let (ty, count) = registers(self.func.ty(value));
            std::iter::repeat_n(ty, count)
        });
        self.emit.block(&types.collect::<Vec<_>>())
    }

    fn enter_with(&mut self, block: Block, values: &[Value]) {
        let params = self.emit.enter(block);
        self.define_all(values, &params);
    }
}
