//! Finds the locals whose every access is in plain sight, and how they are accessed.

use std::collections::{BTreeMap, BTreeSet};

use asterix_ir::{Function, InstId, Op, Order, RegionId, Type, Value};
use rustc_hash::FxHashMap;

use crate::scalar::flow::constant_offset;

/// A longer `Copy` or `Fill` is better off as it is.
const MAX_BULK_BYTES: u64 = 256;

/// A local that is accessed in more ways than this is a real array.
pub const MAX_FIELDS: usize = 128;

/// By the local's address.
pub type Locals = BTreeMap<Value, Accesses>;

#[derive(Default)]
pub struct Accesses {
    pub size: u64,
    /// The offsets and types of loads and stores.
    pub fields: BTreeSet<(u64, Type)>,
    /// The offsets and lengths of copies and fills.
    pub ranges: BTreeSet<(u64, u64)>,
}

pub fn survey(func: &Function) -> Locals {
    let mut survey = Survey { func, locals: Locals::new(), owners: FxHashMap::default() };
    survey.region(func.body, None);
    survey.locals.retain(|_, accesses| accesses.fields.len() <= MAX_FIELDS);
    survey.locals
}

/// The local that an address points into, and the offset within it.
pub fn place(func: &Function, locals: &Locals, address: Value) -> Option<(Value, u64)> {
    let (base, offset) = constant_offset(func, address);
    Some((base, offset.try_into().ok()?)).filter(|_| locals.contains_key(&base))
}

/// The length of a `Copy` or `Fill` that can become loads and stores.
pub fn bulk_length(func: &Function, inst: InstId) -> Option<u64> {
    let inst = &func[inst];
    let is_bulk = inst.op == Op::Copy || (inst.op == Op::Fill && func.const_bits(inst.args[1]).is_some());
    let length = u64::try_from(func.const_bits(*inst.args.get(2).filter(|_| is_bulk)?)?).ok()?;
    (length <= MAX_BULK_BYTES).then_some(length)
}

struct Survey<'f> {
    func: &'f Function,
    locals: Locals,
    /// The innermost `Prune` around each local. No value can carry a store out of a `Prune`.
    owners: FxHashMap<Value, Option<InstId>>,
}

impl Survey<'_> {
    fn region(&mut self, region: RegionId, prune: Option<InstId>) {
        let func = self.func;
        for &inst in &func[region].insts {
            self.inst(inst, prune);
            let prune = if func[inst].op.is_parallel() { Some(inst) } else { prune };
            for &inner in &func[inst].regions {
                self.region(inner, prune);
            }
        }
        func[region].exit.args.iter().for_each(|&arg| self.give_up(arg));
    }

    fn inst(&mut self, id: InstId, prune: Option<InstId>) {
        let (func, inst) = (self.func, &self.func[id]);
        if matches!(inst.op, Op::Store(_) | Op::Copy | Op::Fill) {
            let (base, _) = constant_offset(func, inst.args[0]);
            if self.owners.get(&base).is_some_and(|&owner| owner != prune) {
                self.locals.remove(&base);
            }
        }
        match (&inst.op, bulk_length(func, id)) {
            (&Op::Local { size, .. }, _) => {
                self.locals.insert(inst.results[0], Accesses { size, ..Accesses::default() });
                self.owners.insert(inst.results[0], prune);
            }
            (Op::Offset { .. } | Op::Index { .. }, _)
                if constant_offset(func, inst.results[0]).0 != inst.results[0] => {}
            (Op::Load(Order::Plain), _) => self.field(inst.args[0], func.ty(inst.results[0])),
            (Op::Store(Order::Plain), _) => {
                self.field(inst.args[0], func.ty(inst.args[1]));
                self.give_up(inst.args[1]);
            }
            (_, Some(length)) => {
                for &address in &inst.args[..2] {
                    if let Some((accesses, offset)) = self.within(address, length) {
                        accesses.ranges.insert((offset, length));
                    }
                }
            }
            _ => inst.args.iter().for_each(|&arg| self.give_up(arg)),
        }
    }

    fn field(&mut self, address: Value, ty: Type) {
        if let Some((accesses, offset)) = self.within(address, ty.size()) {
            accesses.fields.insert((offset, ty));
        }
    }

    /// The local that holds these bytes. One that they overrun is given up.
    fn within(&mut self, address: Value, length: u64) -> Option<(&mut Accesses, u64)> {
        let (base, offset) = constant_offset(self.func, address);
        let size = self.locals.get(&base)?.size;
        let offset = u64::try_from(offset).ok().filter(|offset| offset + length <= size);
        if offset.is_none() {
            self.locals.remove(&base);
        }
        self.locals.get_mut(&base).zip(offset)
    }

    fn give_up(&mut self, value: Value) {
        if self.func.ty(value) == Type::PTR {
            self.locals.remove(&constant_offset(self.func, value).0);
        }
    }
}
