//! One loop seen from outside: what varies in it, and its integers as polynomials.

use std::cell::RefCell;

use asterix_ir::{BinOp, Cast, Def, Function, InstId, Op, RegionId, Type, Value, Wrap};
use rustc_hash::FxHashMap;

use super::poly::Poly;

/// An unsigned loop bound is capped here so that it reads as signed. No loop gets that far.
pub const ENDLESS: i64 = 1 << 62;

/// Larger coefficients belong to hashes, not to subscripts.
const COEFFICIENT_BITS: u32 = 40;
const WIDENED_COEFFICIENT_BITS: u32 = 24;
const MAX_DEPTH: u32 = 40;

pub struct Scope<'f> {
    pub func: &'f Function,
    pub root: InstId,
    /// The values that may differ between iterations, numbered in order of definition.
    varying: FxHashMap<Value, u32>,
    holders: FxHashMap<RegionId, InstId>,
    parents: FxHashMap<InstId, RegionId>,
    widens: bool,
    /// If they are merged: the first zero extension that was read, of each invariant to each type.
    extensions: Option<RefCell<FxHashMap<(Value, Type), Value>>>,
    widened: RefCell<Vec<Widening>>,
    memo: RefCell<FxHashMap<(Value, Reading), Poly>>,
}

/// An extension of 32-bit arithmetic that may wrap, read as if it did not. A guard must see to that.
#[derive(Clone, Debug)]
pub struct Widening {
    pub extension: InstId,
    pub poly: Poly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    /// The polynomial is the value.
    Exact,
    /// The polynomial equals the value modulo two to the power of its width, which is enough for an address.
    Modular,
}

impl<'f> Scope<'f> {
    /// `root` is a `For` or a `Loop`.
    pub fn new(func: &'f Function, root: InstId) -> Self {
        Scope::over(func, &[root])
    }

    /// Several loops as one, with the first as the root.
    pub fn over(func: &'f Function, loops: &[InstId]) -> Self {
        let mut scope = Scope {
            func,
            root: loops[0],
            varying: FxHashMap::default(),
            holders: FxHashMap::default(),
            parents: FxHashMap::default(),
            widens: false,
            extensions: None,
            widened: RefCell::default(),
            memo: RefCell::default(),
        };
        loops.iter().for_each(|&root| scope.enter(root));
        scope
    }

    /// Reads wrapping 32-bit subscripts as polynomials too, and lists them in [`Self::widenings`].
    pub fn widening(self) -> Self {
        Scope { widens: true, ..self }
    }

    /// Reads equal zero extensions as one atom, although it may be defined in another of the loops. Each loop with
    /// an unsigned bound has its own, and isl slows down steeply with the number of parameters.
    pub fn merging_extensions(self) -> Self {
        Scope { extensions: Some(RefCell::default()), ..self }
    }

    fn enter(&mut self, holder: InstId) {
        let func = self.func;
        for &region in &func[holder].regions {
            self.holders.insert(region, holder);
            self.vary(&func[region].params);
            for &inst in &func[region].insts {
                self.parents.insert(inst, region);
                self.enter(inst);
                if !func.can_speculate(inst) || func[inst].args.iter().any(|&arg| self.varies(arg)) {
                    self.vary(&func[inst].results);
                }
            }
        }
    }

    fn vary(&mut self, values: &[Value]) {
        for &value in values {
            self.varying.insert(value, self.varying.len() as u32);
        }
    }

    pub fn body(&self) -> RegionId {
        self.func[self.root].regions[0]
    }

    /// A value that does not vary is defined before the loop, or could be computed there.
    pub fn varies(&self, value: Value) -> bool {
        self.varying.contains_key(&value)
    }

    pub fn is_invariant(&self, poly: &Poly) -> bool {
        !poly.values().any(|value| self.varies(value))
    }

    /// The varying value of the polynomial that is defined last.
    pub fn innermost(&self, poly: &Poly) -> Option<Value> {
        poly.values().filter(|&value| self.varies(value)).max_by_key(|value| self.varying[value])
    }

    /// The region that holds an instruction of the loop.
    pub fn parent(&self, inst: InstId) -> Option<RegionId> {
        self.parents.get(&inst).copied()
    }

    /// The regions around an instruction with their holders, from the inside out to the loop itself.
    pub fn ancestors(&self, inst: InstId) -> impl Iterator<Item = (RegionId, InstId)> {
        let up = |inst| self.parent(inst).map(|region| (region, self.holders[&region]));
        std::iter::successors(up(inst), move |&(_, holder)| up(holder))
    }

    /// The `For`, this one or one inside it, of which the value is the index.
    pub fn counted_by(&self, value: Value) -> Option<InstId> {
        let Def::Param(region) = self.func.def(value) else { return None };
        let holder = *self.holders.get(&region)?;
        (matches!(self.func[holder].op, Op::For { .. }) && self.func[region].params[0] == value)
            .then_some(holder)
    }

    /// The first index of a `For` and the one past its last, provided that it runs at all.
    pub fn range(&self, for_loop: InstId) -> (Poly, Poly) {
        let func = self.func;
        let (start, mut end) = (func[for_loop].args[0], func[for_loop].args[1]);
        // See through the caps and the zero for an empty loop that counting added. A capped bound would read
        // as negative, and only a loop that can leave early may really have one.
        let is_slack =
            |cap| func.const_int(cap) == Some(ENDLESS) && func.escapes(func[for_loop].regions[0]).is_empty();
        while let Some(inst) = func.producer(end) {
            end = match inst.op {
                Op::Binary(BinOp::UMin, _) if is_slack(inst.args[1]) => inst.args[0],
                Op::Binary(BinOp::SMax, _) if inst.args[1] == start => inst.args[0],
                Op::Select if inst.args[2] == start => inst.args[1],
                Op::Select if inst.args[1] == start => inst.args[2],
                _ => break,
            };
        }
        (self.read(start, Reading::Modular), self.read(end, Reading::Modular))
    }

    pub fn widenings(&self) -> Vec<Widening> {
        self.widened.borrow().clone()
    }

    /// An integer or pointer of at most 64 bits as a polynomial; what cannot be taken apart is an atom.
    pub fn read(&self, value: Value, reading: Reading) -> Poly {
        self.read_at(value, reading, 0)
    }

    fn read_at(&self, value: Value, reading: Reading, depth: u32) -> Poly {
        if let Some(number) = self.func.const_int(value) {
            return i128::from(number).into();
        }
        if let Some(known) = self.memo.borrow().get(&(value, reading)) {
            return known.clone();
        }
        let expanded = if depth < MAX_DEPTH { self.expand(value, reading, depth + 1) } else { None };
        let poly = expanded.filter(|poly| poly.fits(COEFFICIENT_BITS)).unwrap_or_else(|| value.into());
        self.memo.borrow_mut().insert((value, reading), poly.clone());
        poly
    }

    fn expand(&self, value: Value, reading: Reading, depth: u32) -> Option<Poly> {
        let func = self.func;
        let Def::Result(id) = func.def(value) else { return None };
        let inst = &func[id];
        let countable = |ty: Type| ty == Type::PTR || ty.is_int() && !ty.is_vector() && ty.bits() <= 64;
        if !inst.args.iter().chain([&value]).all(|&arg| countable(func.ty(arg))) {
            return None;
        }
        let arg = |position: usize| self.read_at(inst.args[position], reading, depth);
        let modular = reading == Reading::Modular;
        match inst.op {
            Op::Index { scale } => Some(&arg(0) + &(&arg(1) * i128::from(scale))),
            Op::Offset { bytes } => Some(&arg(0) + i128::from(bytes)),
            Op::Binary(op, wrap) if modular || wrap == Wrap::Never => match op {
                BinOp::Add => Some(&arg(0) + &arg(1)),
                BinOp::Sub => Some(&arg(0) - &arg(1)),
                BinOp::Mul => Some(&arg(0) * &arg(1)),
                BinOp::Shl => {
                    let by = func
                        .const_int(inst.args[1])
                        .filter(|&by| (0..func.ty(value).bits().into()).contains(&by));
                    Some(&arg(0) * (1 << by?))
                }
                BinOp::Xor if func.const_int(inst.args[1]) == Some(-1) => Some(&-&arg(0) + -1),
                _ => None,
            },
            Op::Cast(Cast::Bits | Cast::Narrow) => Some(arg(0)),
            Op::Cast(Cast::Truncate) if modular => Some(arg(0)),
            Op::Cast(cast @ (Cast::SignExtend | Cast::ZeroExtend)) => {
                self.extension(id, cast, reading, depth)
            }
            _ => None,
        }
    }

    fn extension(&self, id: InstId, cast: Cast, reading: Reading, depth: u32) -> Option<Poly> {
        let source = self.func[id].args[0];
        if let (Some(known), Cast::ZeroExtend, false) = (&self.extensions, cast, self.varies(source)) {
            let value = self.func.result(id);
            return Some((*known.borrow_mut().entry((source, self.func.ty(value))).or_insert(value)).into());
        }
        let exact = (cast == Cast::SignExtend).then(|| self.read_at(source, Reading::Exact, depth));
        let is_subscript =
            self.func.ty(source) == Type::I32 && self.func.ty(self.func.result(id)) == Type::I64;
        if self.widens && reading == Reading::Modular && is_subscript && self.varies(source) {
            let poly = self.read_at(source, Reading::Modular, depth);
            let by_indices =
                poly.values().all(|value| !self.varies(value) || self.counted_by(value).is_some());
            if by_indices && poly.fits(WIDENED_COEFFICIENT_BITS) && exact.as_ref() != Some(&poly) {
                self.widened.borrow_mut().push(Widening { extension: id, poly: poly.clone() });
                return Some(poly);
            }
        }
        exact
    }
}
