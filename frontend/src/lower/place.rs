//! Places: finding, reading, writing and initializing them.

use asterix_ir::{self as ir, BinOp, Cast, Cmp, LoopTag, Name, Op, Order, Target, Value};

use super::function::{Lowerer, Val};
use super::layout::{layout, scalar};
use crate::tree::{Expr, ExprKind, Initializer, LocalId, TempId};
use crate::types::{BitField, Kind, Type};

pub struct Place {
    pub address: Value,
    pub ty: Type,
    pub bits: Option<BitField>,
    /// As the user wrote it.
    pub text: Option<Name>,
}

impl Place {
    pub fn new(address: Value, ty: &Type) -> Place {
        Place { address, ty: ty.clone(), bits: None, text: None }
    }

    fn order(&self) -> Order {
        match self.ty.quals {
            quals if quals.atomic => Order::Atomic,
            quals if quals.volatile => Order::Volatile,
            _ => Order::Plain,
        }
    }

    /// The integer as which an atomic object is accessed.
    fn atomic_word(&self) -> Option<ir::Type> {
        self.ty.size().and_then(ir::Type::int_of_size).filter(|_| self.ty.quals.atomic && self.bits.is_none())
    }
}

impl<'l> Lowerer<'l, '_> {
    pub fn address(&mut self, place: &'l Expr) -> Value {
        match &place.kind {
            ExprKind::Local(local) => self.locals[local],
            ExprKind::Global(global) | ExprKind::String(global) => {
                self.b.func.symbol(self.unit.symbol(*global))
            }
            ExprKind::Deref(pointer) => self.scalar(pointer),
            ExprKind::Member { base, offset, .. } => {
                let base = self.address(base);
                self.b.offset(base, *offset as i64)
            }
            ExprKind::Literal(local, initializer) => {
                self.initialize(*local, initializer);
                self.locals[local]
            }
            _ => self.scalar(place),
        }
    }

    pub fn place(&mut self, place: &'l Expr) -> Place {
        let address = self.address(place);
        self.locate(place.at);
        let text = match place.kind {
            ExprKind::Local(local) => self.unit.unit.locals[local].name.clone(),
            _ => Some(self.unit.source.quote(place.at).into()),
        };
        Place { address, ty: place.ty.clone(), bits: place.bit_field(), text }
    }

    pub fn load(&mut self, place: &Place) -> Val {
        if let Some(word) = place.atomic_word() {
            let word = self.read(place, 0, word);
            return self.decode_word(word, &place.ty);
        }
        match (place.bits, scalar(&place.ty), &place.ty.kind) {
            (Some(bits), Some(ty), _) => Val::Scalar(self.load_bits(place, bits, ty)),
            (_, Some(ty), _) => Val::Scalar(self.read(place, 0, ty)),
            (.., Kind::Complex(float)) => {
                Val::Complex(self.read(place, 0, float.ir()), self.read(place, float.size(), float.ir()))
            }
            _ => {
                self.fence_if_volatile(place);
                Val::Record(place.address)
            }
        }
    }

    /// Gives the value that the place then has.
    pub fn store(&mut self, place: &Place, value: Val) -> Val {
        if let Some(word) = place.atomic_word() {
            let word = self.encode_word(value, &place.ty, word);
            self.write(place, 0, word);
            return value;
        }
        match (value, place.bits) {
            (Val::Scalar(value), Some(bits)) => return Val::Scalar(self.store_bits(place, bits, value)),
            (Val::Scalar(value), None) => self.write(place, 0, value),
            (Val::Complex(real, imaginary), _) => {
                self.write(place, 0, real);
                self.write(place, place.ty.size().unwrap_or(0) / 2, imaginary);
            }
            (Val::Record(from), _) => {
                self.copy_record(place, from);
                self.fence_if_volatile(place);
                return Val::Record(place.address);
            }
            (Val::Void, _) => {}
        }
        value
    }

    fn copy_record(&mut self, to: &Place, from: Value) {
        let first = self.b.insts.len();
        self.b.copy_record(to.address, from, &layout(&to.ty));
        for &inst in &self.b.insts[first..] {
            let inst = &mut self.b.func[inst];

            if matches!(inst.op, Op::Store(_) | Op::Copy) {
                inst.text = to.text.clone();
            }
        }
    }

    /// A copy of a record has no volatile form; a fence keeps it from being merged with others or moved.
    fn fence_if_volatile(&mut self, place: &Place) {
        if place.ty.quals.volatile {
            self.b.emit(Op::Fence, &[], &[]);
        }
    }

    fn read(&mut self, place: &Place, offset: u64, ty: ir::Type) -> Value {
        let address = self.b.offset(place.address, offset as i64);
        if let Some(Some(value)) = self.wide_atomic(&Op::Load(place.order()), &[address], Some(ty)) {
            return value;
        }
        let load = self.b.emit(Op::Load(place.order()), &[address], &[ty]);
        self.b.func[load].text = place.text.clone();
        self.b.func.result(load)
    }

    fn write(&mut self, place: &Place, offset: u64, value: Value) {
        let address = self.b.offset(place.address, offset as i64);
        if self.wide_atomic(&Op::Store(place.order()), &[address, value], None).is_some() {
            return;
        }
        let store = self.b.emit(Op::Store(place.order()), &[address, value], &[]);
        self.b.func[store].text = place.text.clone();
    }

    fn load_bits(&mut self, place: &Place, bits: BitField, ty: ir::Type) -> Value {
        let wide = work_type(bits, ty);
        let mut gathered = None;
        for (offset, piece) in pieces(bits) {
            let piece = self.read(place, offset, piece);
            let piece = self.resize(piece, wide, false);
            let piece = self.shift(BinOp::Shl, piece, 8 * offset as u32);
            gathered = Some(gathered.map_or(piece, |lower| self.b.binary(BinOp::Or, lower, piece)));
        }
        let field =
            self.extract(gathered.expect("a named bit-field is not empty"), bits, place.ty.is_signed());
        self.resize(field, ty, false)
    }

    fn store_bits(&mut self, place: &Place, bits: BitField, value: Value) -> Value {
        let wide = self.resize(value, work_type(bits, self.b.func.ty(value)), false);
        let shifted = self.shift(BinOp::Shl, wide, bits.shift);
        for (offset, ty) in pieces(bits) {
            let mask = ty.truncate(((1 << bits.width) - 1) << bits.shift >> (8 * offset));
            let piece = self.shift(BinOp::UShr, shifted, 8 * offset as u32);
            let mut piece = self.resize(piece, ty, false);
            if mask != ty.truncate(u128::MAX) {
                let (old, own, others) = (
                    self.read(place, offset, ty),
                    self.b.func.constant(ty, mask),
                    self.b.func.constant(ty, !mask),
                );
                let (kept, new) =
                    (self.b.binary(BinOp::And, old, others), self.b.binary(BinOp::And, piece, own));
                piece = self.b.binary(BinOp::Or, kept, new);
            }
            self.write(place, offset, piece);
        }
        self.extract(value, BitField { shift: 0, ..bits }, place.ty.is_signed())
    }

    /// A field of an integer, extended to the whole of it.
    pub fn extract(&mut self, value: Value, bits: BitField, signed: bool) -> Value {
        let unused = self.b.func.ty(value).bits() - bits.width;
        let top = self.shift(BinOp::Shl, value, unused - bits.shift);
        self.shift(if signed { BinOp::SShr } else { BinOp::UShr }, top, unused)
    }

    fn shift(&mut self, op: BinOp, value: Value, count: u32) -> Value {
        let constant = self.b.func.constant(self.b.func.ty(value), count.into());
        if count == 0 { value } else { self.b.binary(op, value, constant) }
    }

    pub fn temporary(&mut self, ty: &Type) -> Place {
        Place::new(self.b.local(ty.size().unwrap_or(0), ty.align()), &ty.unqualified())
    }

    fn word_temporary(&mut self, ty: &Type) -> Place {
        let size = ty.size().unwrap_or(1);
        Place::new(self.b.local(size, size as u32), &ty.unqualified())
    }

    fn decode_word(&mut self, word: Value, ty: &Type) -> Val {
        if let Some(scalar) = scalar(ty).filter(|&scalar| scalar != ir::Type::F80) {
            return Val::Scalar(self.b.cast(Cast::Bits, word, scalar));
        }
        let copy = self.word_temporary(ty);
        self.b.store(copy.address, word);
        self.load(&copy)
    }

    fn encode_word(&mut self, value: Val, ty: &Type, word: ir::Type) -> Value {
        if let Val::Scalar(value) = value
            && self.b.func.ty(value) != ir::Type::F80
        {
            return self.b.cast(Cast::Bits, value, word);
        }
        // Padding takes part in comparisons, so it is zero.
        let (copy, zero) = (self.word_temporary(ty), self.b.func.constant(word, 0));
        self.b.store(copy.address, zero);
        self.store(&copy, value);
        self.b.load(word, copy.address)
    }

    pub fn update(&mut self, place: &'l Expr, old: TempId, new: &'l Expr, gives_old: bool) -> Val {
        let place = self.place(place);
        if let Some(word) = place.atomic_word() {
            let words = self.update_atomically(&place, word, old, new);
            return self.decode_word(words[usize::from(!gives_old)], &place.ty);
        }
        let before = self.load(&place);
        self.temps.insert(old, before);
        let after = self.value(new);
        let after = self.store(&place, after);
        if gives_old { before } else { after }
    }

    /// Retries until no other thread came between. Gives the bits before and after.
    fn update_atomically(&mut self, place: &Place, word: ir::Type, old: TempId, new: &'l Expr) -> [Value; 2] {
        let retry = self.b.emit(Op::Loop(LoopTag::default()), &[], &[word, word]);
        let body = self.region(|this| {
            let before = this.read(place, 0, word);
            let value = this.decode_word(before, &place.ty);
            this.temps.insert(old, value);
            let after = this.value(new);
            let after = this.encode_word(after, &place.ty, word);
            let operands = [place.address, before, after];
            let wide = this.wide_atomic(&Op::CompareSwap, &operands, Some(word)).flatten();
            let found = wide.unwrap_or_else(|| this.b.value(Op::CompareSwap, &operands, word));
            let swapped = this.b.compare(Cmp::Eq, found, before);
            let arms =
                [this.region(|this| this.leave(Target::Break(retry), &[before, after])), this.region(|_| {})];
            this.b.nest(Op::If, &[swapped], &arms, &[]);
        });
        self.b.func[retry].regions.push(body);
        [0, 1].map(|index| self.b.func[retry].results[index])
    }

    pub fn initialize(&mut self, id: LocalId, initializer: &'l Initializer) {
        let (local, base) = (&self.unit.unit.locals[id], self.locals[&id]);
        let size = local.ty.size().unwrap_or(0);
        let covered = initializer
            .parts
            .iter()
            .try_fold(0, |end, part| (part.offset == end && part.bits.is_none()).then_some(end + part.size));
        if covered != Some(size) {
            let (zero, size) = (self.b.func.int(ir::Type::I8, 0), self.b.i64(size as i64));
            let fill = self.b.emit(Op::Fill, &[base, zero, size], &[]);
            self.b.func[fill].text = local.name.clone();
        }
        for part in initializer.parts.iter().filter(|part| part.offset + part.size <= size) {
            let value = if part.value.is_place() {
                Val::Record(self.address(&part.value))
            } else {
                self.value(&part.value)
            };
            self.locate(local.at);
            let address = self.b.offset(base, part.offset as i64);
            if part.value.ty.is_array() {
                let size = self.b.i64(part.size as i64);
                self.b.emit(Op::Copy, &[address, value.scalar(), size], &[]);
            } else {
                let mut ty = part.value.ty.clone();
                ty.quals.volatile = local.ty.quals.volatile;
                self.store(&Place { address, ty, bits: part.bits, text: local.name.clone() }, value);
            }
        }
    }
}

/// The accesses that cover exactly the bytes of a bit-field, and so touch no other member.
fn pieces(bits: BitField) -> Vec<(u64, ir::Type)> {
    let types = [ir::Type::I64, ir::Type::I32, ir::Type::I16, ir::Type::I8].into_iter();
    // One piece for each bit of the byte count, so the higher bits give a piece's offset.
    types
        .filter(|ty| bits.bytes() & ty.size() != 0)
        .map(|ty| (bits.bytes() & !(2 * ty.size() - 1), ty))
        .collect()
}

/// An integer that holds both the bytes of a bit-field and its value.
fn work_type(bits: BitField, value: ir::Type) -> ir::Type {
    ir::Type::int_of_size(bits.bytes().next_power_of_two())
        .unwrap_or(ir::Type::I128)
        .max(value)
        .max(ir::Type::I32)
}
