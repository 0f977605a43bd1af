//! Declarations, loads, stores and copies.

use asterix_ir::{BinOp, Function, Inst, InstId, Name, Op, SymbolId, Type};

use super::facts::{Part, strip_casts};
use super::memory::Object;
use super::value::{Address, Known, Operand, Precision};
use super::{Flattener, Frame, Place, describe};
use crate::Assumed;
use crate::classes::{Access, Footprint, Link, NodeRef, Role};

/// Some bytes of memory, as one instruction names them.
#[derive(Clone, Copy)]
pub struct Location<'a> {
    pub address: Address,
    pub size: Option<u64>,
    pub text: Option<&'a Name>,
}

impl<'m> Flattener<'m> {
    /// Flattens an instruction that is neither pure, nor a call, nor holds regions.
    pub(super) fn access(&mut self, frame: &Frame<'m>, id: InstId) -> Operand {
        let (func, inst, place) = (frame.func, &frame.func[id], frame.place(id));
        let mut args = [Operand::UNKNOWN; 3];
        for (operand, &arg) in args.iter_mut().zip(&inst.args) {
            *operand = self.operand(frame, arg);
        }
        let text = inst.text.as_ref();
        match inst.op {
            Op::Local { size, .. } => return self.declare(frame, id, Some(size)),
            Op::DynamicLocal { .. } => return self.declare(frame, id, size_of(args[0])),
            Op::Alloca => return self.allocate(place, Object::of_size(size_of(args[0])), 1),
            Op::Load(_) => return self.load(place, args[0], func.ty(inst.results[0]), text),
            Op::Store(_) => {
                if !self.outer.is_empty() && stores_data(func, inst) {
                    args[1].known = Known::Nothing;
                }
                let node = self.store(place, args[0], args[1], func.ty(inst.args[1]), text);
                let stored = || describe::operand(func, inst.args[1], &args[1]);
                self.list(node, || format!("cmov {}, {}", text.map_or("memory", |text| text), stored()));
            }
            Op::Copy => self.copy(place, args[0], args[1], size_of(args[2])),
            Op::Fill => self.fill(place, args[0], args[1], size_of(args[2])),
            Op::AtomicUpdate(_) | Op::CompareSwap | Op::VaArg | Op::VaRecord(_) => {
                let node = self.emit(place, Role::Instruction, 1, &args);
                self.list(node, || describe::instruction(func, id, &args));
                let size = inst.results.first().map(|&result| func.ty(result).size());
                self.update(place, node, self.locate(args[0], size, text));
                return Operand { node: Some(node), ..Operand::UNKNOWN };
            }
            _ => {}
        }
        Operand::UNKNOWN
    }

    fn declare(&mut self, frame: &Frame<'m>, id: InstId, size: Option<u64>) -> Operand {
        let counts = frame.facts.part(id) != Part::Free;
        let local = self.allocate(frame.place(id), Object::of_size(size), counts.into());
        if let (Some(node), Some(name)) = (local.node, &frame.func[id].text) {
            self.list(node, || format!("declare {name}"));
        }
        Operand { node: None, ..local }
    }

    /// Makes an object that nothing earlier has written.
    pub(super) fn allocate(&mut self, place: Place, mut object: Object<'m>, work: u32) -> Operand {
        let node = self.emit(place, Role::Instruction, work, &[]);
        object.declaration = (work > 0).then_some(node);
        let address = self.memory.create(object, &self.guards);
        let everything = Footprint::run(-Footprint::REACH, 1 << 64);
        let write = Access {
            site: place.site,
            node: node.index,
            bytes: everything,
            scalar: false,
            guard: None,
            text: None,
        };
        self.scope.write(address.object, write, None);
        Operand { known: Known::Address(address), node: Some(node), arms: 1 }
    }

    pub(super) fn release(&mut self, local: Address) {
        self.scope.traffic.remove(&local.object);
        self.memory.release(local.object);
    }

    pub(super) fn load(&mut self, place: Place, pointer: Operand, ty: Type, text: Option<&Name>) -> Operand {
        let location = self.locate(pointer, Some(ty.size()), text);
        let node = self.emit(place, Role::Instruction, 0, &[pointer]);
        self.read(place, node, location);
        let mut known = self.memory.load(location.address, ty, &self.guards);
        if ty == Type::PTR && known == Known::Nothing {
            known = Known::Address(location.address.target());
        }
        Operand { known, node: Some(node), arms: pointer.arms }
    }

    /// A store is a copy, and counts nothing, unless it is predicated: then it is one move for each arm.
    pub(super) fn store(
        &mut self,
        place: Place,
        pointer: Operand,
        value: Operand,
        ty: Type,
        text: Option<&Name>,
    ) -> NodeRef {
        let location = self.locate(pointer, Some(ty.size()), text);
        let guard = self.guards.predicates(self.memory.born(location.address.object)).next().copied();
        let arms = value.arms.max(pointer.arms);
        let condition = Operand { node: guard.and_then(|guard| guard.condition), ..Operand::UNKNOWN };
        let moves = if guard.is_some() || arms > 1 { arms } else { 0 };
        let node = self.emit(place, Role::Instruction, moves, &[pointer, value, condition]);
        self.write(place, node, location);
        self.memory.store(location.address, ty, value.known, &self.guards);
        if location.address.object.depth > 0 {
            self.assume(place.span, Assumed::DistinctTargets);
        } else if location.address.precision != Precision::Exact {
            self.assume(place.span, Assumed::UnknownSubscript);
        }
        node
    }

    pub(super) fn copy(&mut self, place: Place, to: Operand, from: Operand, size: Option<u64>) {
        let (target, source) = (self.locate(to, size, None), self.locate(from, size, None));
        let node = self.emit(place, Role::Instruction, 0, &[to, from]);
        self.read(place, node, source);
        self.write(place, node, target);
        self.memory.copy(target.address, source.address, size, &self.guards);
    }

    pub(super) fn fill(&mut self, place: Place, to: Operand, byte: Operand, size: Option<u64>) {
        let target = self.locate(to, size, None);
        let node = self.emit(place, Role::Instruction, 0, &[to, byte]);
        self.write(place, node, target);
        match byte.known {
            Known::Bits(0) => self.memory.zero(target.address, size, &self.guards),
            _ => self.memory.forget(target.address.object, target.address.footprint(size), &self.guards),
        }
    }

    /// The node reads the location, and leaves something unknown there.
    pub(super) fn update(&mut self, place: Place, node: NodeRef, location: Location<'_>) {
        self.read(place, node, location);
        self.write(place, node, location);
        self.memory.forget(location.address.object, location.address.footprint(location.size), &self.guards);
    }

    pub(super) fn read(&mut self, place: Place, node: NodeRef, location: Location<'_>) {
        let (read, guards) = (self.touch(place, node, location), &self.guards);
        self.scope.read(location.address.object, read, Link::Read, |guard| guards.holds(guard));
    }

    fn write(&mut self, place: Place, node: NodeRef, location: Location<'_>) {
        let object = location.address.object;
        let mut predicates = self.guards.predicates(self.memory.born(object)).map(|guard| guard.id);
        let (guard, outer) = (predicates.next(), predicates.next());
        drop(predicates);
        self.scope.write(object, Access { guard, ..self.touch(place, node, location) }, outer);
        let declaration = self.memory.object(object).and_then(|object| object.declaration);
        if let Some(declaration) = declaration.filter(|declaration| declaration.scope == self.scope.id) {
            self.scope.link(declaration, node.index, Link::Declares);
        }
    }

    fn touch(&self, place: Place, node: NodeRef, location: Location<'_>) -> Access {
        let bytes = location.address.footprint(location.size);
        let object = self.memory.object(location.address.object);
        let scalar = bytes.is_cell() && object.is_some_and(|object| object.size == location.size);
        Access {
            site: place.site,
            node: node.index,
            bytes,
            scalar,
            guard: None,
            text: location.text.cloned(),
        }
    }

    pub(super) fn locate<'a>(
        &self,
        pointer: Operand,
        size: Option<u64>,
        text: Option<&'a Name>,
    ) -> Location<'a> {
        let address = match pointer.known {
            Known::Address(address) => address,
            _ => self.outside.moved(None).target(),
        };
        Location { address, size, text }
    }

    /// The object of a symbol. Those that its initializer points to are made along with it.
    pub(super) fn symbol(&mut self, symbol: SymbolId) -> Address {
        let mut unfilled = Vec::new();
        let address = self.find_or_create(symbol, &mut unfilled);
        while let Some((symbol, start)) = unfilled.pop() {
            for relocation in self.module.data.get(&symbol).into_iter().flat_map(|data| &data.relocations) {
                let target = self.find_or_create(relocation.symbol, &mut unfilled);
                let value = Known::Address(target.moved(Some(relocation.addend.into())));
                self.memory.preset(start.moved(Some(relocation.offset.into())), value);
            }
        }
        address
    }

    fn find_or_create(&mut self, symbol: SymbolId, unfilled: &mut Vec<(SymbolId, Address)>) -> Address {
        *self.symbols.entry(symbol).or_insert_with(|| {
            let address =
                self.memory.create(Object::of_symbol(symbol, self.module.data.get(&symbol)), &self.guards);
            unfilled.push((symbol, address));
            address
        })
    }
}

/// Whether the store is of a floating-point result. In a loop, following those would run the program.
/// `t += step` is an exception, since it may be what ends the loop.
fn stores_data(func: &Function, store: &Inst) -> bool {
    let source = |value| func.producer(strip_casts(func, value));
    match source(store.args[1]).filter(|_| func.ty(store.args[1]).is_float()) {
        Some(Inst { op: Op::Binary(BinOp::FAdd | BinOp::FSub, _), args, .. }) => {
            !source(args[0]).is_some_and(|old| matches!(old.op, Op::Load(_)) && old.args[0] == store.args[0])
        }
        Some(Inst { op: Op::Binary(op, _), .. }) => op.is_float(),
        _ => false,
    }
}

pub fn size_of(operand: Operand) -> Option<u64> {
    operand.known.bits().and_then(|bits| u64::try_from(bits).ok())
}
