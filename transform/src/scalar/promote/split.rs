//! Gives each piece of a local a variable of its own. An access of another type or of several pieces is
//! put together from their bits, little end first.

use asterix_ir::{BinOp, Builder, Cast, Function, InstId, Op, Type, Value, Values};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::pieces::{Piece, covering, cut};
use super::survey::{Locals, MAX_FIELDS, bulk_length, place};
use crate::scalar::flow::{constant_offset, expand_insts};

/// How many copies in a row the types of fields are carried through.
const MAX_COPY_CHAIN: usize = 4;

/// Turns copies and fills of the locals into a load and a store per piece.
pub fn expand_bulk_accesses(func: &mut Function, locals: &mut Locals) -> bool {
    if locals.values().all(|accesses| accesses.ranges.is_empty()) {
        return false;
    }
    share_fields(func, locals);
    let pieces = cut_all(locals);
    expand_insts(func, |b, inst| {
        let length = bulk_length(b.func, inst)?;
        let (to, from) = (b.func[inst].args[0], b.func[inst].args[1]);
        let (pieces, start) = [to, from].into_iter().find_map(|address| {
            let (local, offset) = place(b.func, locals, address)?;
            Some((pieces.get(&local)?, offset))
        })?;
        for piece in covering(pieces, start, length) {
            let offset = (piece.offset - start) as i64;
            let value = match b.func.const_bits(from).filter(|_| b.func[inst].op == Op::Fill) {
                Some(byte) => repeated_byte(b, byte, piece.ty),
                None => {
                    let address = b.offset(from, offset);
                    b.load(piece.ty, address)
                }
            };
            let address = b.offset(to, offset);
            b.store(address, value);
        }
        Some(Values::new())
    })
}

/// Tells both ends of a copy between locals about the other's fields, so that they are cut alike.
fn share_fields(func: &Function, locals: &mut Locals) {
    let mut copies = Vec::new();
    func.walk(func.body, &mut |inst| {
        let end = |index: usize| place(func, locals, func[inst].args[index]);
        if let Some(length) = bulk_length(func, inst)
            && let (Some(to), Some(from)) = (end(0), end(1))
        {
            copies.extend([(to, from, length), (from, to, length)]);
        }
    });
    for &((to, to_start), (from, from_start), length) in
        copies.iter().cycle().take(copies.len() * MAX_COPY_CHAIN)
    {
        let inside =
            |&&(offset, ty): &&(u64, Type)| offset >= from_start && offset + ty.size() <= from_start + length;
        let moved = |&(offset, ty): &(u64, Type)| (offset - from_start + to_start, ty);
        let fields: Vec<_> = locals[&from].fields.iter().filter(inside).map(moved).collect();
        if let Some(accesses) = locals.get_mut(&to).filter(|accesses| accesses.fields.len() < MAX_FIELDS) {
            accesses.fields.extend(fields);
        }
    }
}

fn cut_all(locals: &Locals) -> FxHashMap<Value, Vec<Piece>> {
    locals.iter().filter_map(|(&local, accesses)| Some((local, cut(accesses)?))).collect()
}

/// The value all of whose bytes are `byte`.
pub fn repeated_byte(b: &mut Builder, byte: u128, ty: Type) -> Value {
    let lane = b.func.constant(ty.lane(), u128::MAX / 0xff * byte);
    if ty.is_vector() { b.value(Op::Splat, &[lane], ty) } else { lane }
}

/// Splits the locals that only loads and stores touch. Gives the address and type of each variable.
pub fn split(func: &mut Function, locals: &Locals) -> Vec<(Value, Type)> {
    let mut variables = Vec::new();
    let mut splitter = Splitter::default();
    for (&local, accesses) in locals.iter().filter(|(_, accesses)| accesses.ranges.is_empty()) {
        if let (1, Some(&(0, ty))) = (accesses.fields.len(), accesses.fields.first())
            && ty.size() == accesses.size
        {
            variables.push((local, ty));
        } else if let Some(pieces) = cut(accesses).filter(|pieces| !pieces.is_empty()) {
            splitter.pieces.insert(local, pieces);
        }
    }
    if !splitter.pieces.is_empty() {
        // Regions come outermost first, so each local is declared before its accesses are met.
        expand_insts(func, |b, inst| splitter.expand(b, inst, &mut variables));
    }
    variables
}

#[derive(Default)]
struct Splitter {
    pieces: FxHashMap<Value, Vec<Piece>>,
    /// The variable for the piece at an offset of a local.
    homes: FxHashMap<(Value, u64), Value>,
}

impl Splitter {
    fn expand(
        &mut self,
        b: &mut Builder,
        inst: InstId,
        variables: &mut Vec<(Value, Type)>,
    ) -> Option<Values> {
        match b.func[inst].op {
            Op::Local { .. } => {
                let local = b.func.result(inst);
                for piece in self.pieces.get(&local)? {
                    let home = b.emit(Op::Local { size: piece.ty.size(), align: 1 }, &[], &[Type::PTR]);
                    b.func[home].text = b.func[inst].text.clone();
                    self.homes.insert((local, piece.offset), b.func.result(home));
                    variables.push((b.func.result(home), piece.ty));
                }
                // The old local stays for the sake of its address arithmetic, which is now dead.
                None
            }
            Op::Load(_) => self.load(b, inst).map(|value| smallvec![value]),
            Op::Store(_) => self.store(b, inst).map(|()| Values::new()),
            _ => None,
        }
    }

    /// The variables that an access touches, each with its type and its distance in bits from the start.
    fn parts(&self, func: &Function, address: Value, ty: Type) -> Option<Vec<(Value, Type, u64)>> {
        let (local, offset) = constant_offset(func, address);
        let pieces = covering(self.pieces.get(&local)?, offset as u64, ty.size());
        let part = |piece: &Piece| {
            (self.homes[&(local, piece.offset)], piece.ty, (piece.offset - offset as u64) * 8)
        };
        Some(pieces.iter().map(part).collect())
    }

    fn load(&self, b: &mut Builder, inst: InstId) -> Option<Value> {
        let ty = b.func.ty(b.func.result(inst));
        let parts = self.parts(b.func, b.func[inst].args[0], ty)?;
        if let [(home, part_ty, _)] = parts[..] {
            let value = b.load(part_ty, home);
            return Some(reinterpret(b, value, ty));
        }
        let wide = integer_twin(ty);
        let mut whole = b.func.int(wide, 0);
        for (home, part_ty, shift) in parts {
            let value = b.load(part_ty, home);
            let bits = reinterpret(b, value, integer_twin(part_ty));
            let bits = b.cast(Cast::ZeroExtend, bits, wide);
            let shift = b.func.constant(wide, shift.into());
            let placed = b.binary(BinOp::Shl, bits, shift);
            whole = b.binary(BinOp::Or, whole, placed);
        }
        Some(reinterpret(b, whole, ty))
    }

    fn store(&self, b: &mut Builder, inst: InstId) -> Option<()> {
        let value = b.func[inst].args[1];
        let ty = b.func.ty(value);
        for (home, part_ty, shift) in self.parts(b.func, b.func[inst].args[0], ty)? {
            let mut part = value;
            if part_ty.size() < ty.size() {
                let whole = reinterpret(b, value, integer_twin(ty));
                let shift = b.func.constant(integer_twin(ty), shift.into());
                let shifted = b.binary(BinOp::UShr, whole, shift);
                part = b.cast(Cast::Truncate, shifted, integer_twin(part_ty));
            }
            let part = reinterpret(b, part, part_ty);
            let store = b.store(home, part);
            b.func[store].text = b.func[inst].text.clone();
        }
        Some(())
    }
}

fn integer_twin(ty: Type) -> Type {
    Type::int_of_size(ty.size()).expect("`cut` refuses to pun types that have no integer of their size")
}

/// The same bits as another type, by way of an integer.
fn reinterpret(b: &mut Builder, value: Value, ty: Type) -> Value {
    if b.func.ty(value) == ty {
        return value;
    }
    let bits = b.cast(Cast::Bits, value, integer_twin(ty));
    b.cast(Cast::Bits, bits, ty)
}
