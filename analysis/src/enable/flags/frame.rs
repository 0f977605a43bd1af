//! The loop, or one call within it, and which of its values are known ahead of the loop.

use asterix_ir::{BinOp, Cmp, Def, Function, InstId, Op, Order, SymbolId, Target, Type, Value};
use rustc_hash::FxHashSet;

use super::formula::{Flag, Formula};
use super::root::Root;
use crate::memory::MemoryView;

const MAX_DEPTH: u32 = 8;

pub(super) struct Frame<'a> {
    pub root: &'a Root<'a>,
    pub id: SymbolId,
    pub func: &'a Function,
    pub memory: MemoryView<'a>,
    /// `None` for the loop itself.
    pub arguments: Option<Vec<Option<Formula>>>,
    /// The loads that the first iteration makes, given the invariant conditions around them.
    pub sure: FxHashSet<InstId>,
}

impl Frame<'_> {
    pub fn formula(&self, value: Value) -> Option<Formula> {
        self.formula_within(value, MAX_DEPTH)
    }

    fn formula_within(&self, value: Value, depth: u32) -> Option<Formula> {
        let func = self.func;
        let inst = match (func.def(value), &self.arguments) {
            (Def::Const(bits), _) => return Some(Formula::Const(func.ty(value), bits)),
            (Def::Symbol(symbol), _) => return Some(Formula::Symbol(symbol)),
            (Def::Result(inst), _) if matches!(func[inst].op, Op::Offset { .. }) => inst,
            (_, None) if !self.root.scope.varies(value) => return Some(Formula::Value(value)),
            (Def::Param(_), arguments) => {
                let position = func[func.body].params.iter().position(|&param| param == value)?;
                return arguments.as_ref()?.get(position)?.clone();
            }
            (Def::Result(inst), _) => inst,
        };
        let inner = |value: Value| self.formula_within(value, depth.checked_sub(1)?);
        let (args, ty) = (&func[inst].args, func.ty(value));
        match func[inst].op {
            _ if ty.is_vector() => None,
            Op::Load(Order::Plain) => self.load(inst, inner(args[0])?),
            Op::If => {
                let [then, otherwise] = self.alternatives(inst, value)?;
                Some(Formula::choice(inner(args[0])?, inner(then)?, inner(otherwise)?))
            }
            _ if func.can_speculate(inst) => {
                let args = args.iter().map(|&arg| inner(arg)).collect::<Option<_>>()?;
                Some(Formula::pure(func[inst].op.clone(), args, ty))
            }
            _ => None,
        }
    }

    fn load(&self, inst: InstId, address: Formula) -> Option<Formula> {
        let (func, site) = (self.func, (self.id, inst));
        let (ty, objects) = (func.ty(func.result(inst)), self.memory.objects(func, func[inst].args[0]));
        (!self.root.changing.contains(&site)).then_some(())?;
        let is_safe =
            if self.sure.contains(&inst) { Formula::YES } else { self.root.is_readable(&address, ty)? };
        let pointer = self.arguments.is_none().then(|| func[inst].args[0]);
        // Where the pointer is null, the program does not get to look at the flag.
        Some(Formula::choice(
            is_safe,
            Formula::Load(Box::new(Flag { address, ty, site, pointer, objects })),
            Formula::Const(ty, 0),
        ))
    }

    /// What the arms of an `If` give for one of its results.
    fn alternatives(&self, branch: InstId, result: Value) -> Option<[Value; 2]> {
        let func = self.func;
        let position = func[branch].results.iter().position(|&own| own == result)?;
        let [then, otherwise] = [0, 1].map(|side| {
            let exit = &func[func[branch].regions[side]].exit;
            exit.args.get(position).copied().filter(|_| exit.target == Target::Yield)
        });
        Some([then?, otherwise?])
    }

    /// What ensures that a condition is always `truth`, though only a part of it may be invariant.
    pub fn ensuring(&self, condition: Value, truth: bool) -> Formula {
        self.ensuring_within(condition, truth, MAX_DEPTH / 2)
    }

    fn ensuring_within(&self, condition: Value, truth: bool, depth: u32) -> Formula {
        let func = self.func;
        if let Some(whole) = self.formula(condition) {
            let wanted = Formula::Const(Type::BOOL, truth.into());
            return if truth {
                whole
            } else {
                Formula::pure(Op::Compare(Cmp::Eq), vec![whole, wanted], Type::BOOL)
            };
        }
        let (Def::Result(inst), 1..) = (func.def(condition), depth) else { return Formula::NO };
        let (args, inner) = (&func[inst].args, |value, truth| self.ensuring_within(value, truth, depth - 1));
        match func[inst].op {
            Op::Binary(op @ (BinOp::And | BinOp::Or), _) => {
                let join = if truth == (op == BinOp::And) { Formula::and } else { Formula::or };
                join(inner(args[0], truth), inner(args[1], truth))
            }
            Op::Binary(BinOp::Xor, _) if func.const_bits(args[1]) == Some(1) => inner(args[0], !truth),
            Op::If => {
                let Some(arms) = self.alternatives(inst, condition) else { return Formula::NO };
                let [then, otherwise] = arms.map(|arm| inner(arm, truth));
                match self.formula(args[0]) {
                    Some(test) => Formula::choice(test, then, otherwise),
                    None => {
                        let one_arm = |side, arm: &Formula| inner(args[0], side).and(arm.clone());
                        one_arm(true, &then).or(one_arm(false, &otherwise)).or(then.and(otherwise))
                    }
                }
            }
            _ => Formula::NO,
        }
    }
}
