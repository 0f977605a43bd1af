//! Values that a loop or its callees compute, in a form that can be evaluated ahead of the loop.

use asterix_ir::{InstId, Op, SymbolId, Type, Value};

use crate::memory::ObjectSet;

#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Const(Type, u128),
    Symbol(SymbolId),
    /// Of the loop's own function, and the same in all iterations.
    Value(Value),
    Load(Box<Flag>),
    /// An operation that cannot trap.
    Pure(Op, Vec<Formula>, Type),
    /// A condition, and two alternatives of which only one is evaluated.
    Choice(Box<[Formula; 3]>),
}

/// A load that the quiet loop does not affect.
#[derive(Clone, Debug, PartialEq)]
pub struct Flag {
    pub address: Formula,
    pub ty: Type,
    /// Where the program makes it.
    pub site: (SymbolId, InstId),
    /// The address, if that is in the loop itself.
    pub(super) pointer: Option<Value>,
    pub(super) objects: ObjectSet,
}

impl Formula {
    pub(super) const YES: Formula = Formula::Const(Type::BOOL, 1);
    pub(super) const NO: Formula = Formula::Const(Type::BOOL, 0);

    pub(super) fn pure(op: Op, args: Vec<Formula>, ty: Type) -> Formula {
        let bits = |arg: &Formula| if let &Formula::Const(ty, bits) = arg { Some((ty, bits)) } else { None };
        let known: Option<Vec<_>> = args.iter().map(bits).collect();
        match known.and_then(|known| asterix_ir::fold(&op, &known, ty)) {
            Some(bits) => Formula::Const(ty, bits),
            None => Formula::Pure(op, args, ty),
        }
    }

    pub(super) fn choice(condition: Formula, then: Formula, otherwise: Formula) -> Formula {
        if then == otherwise || condition == Formula::YES {
            then
        } else if condition == Formula::NO {
            otherwise
        } else {
            Formula::Choice(Box::new([condition, then, otherwise]))
        }
    }

    pub(super) fn and(self, other: Formula) -> Formula {
        if other == Formula::YES || other == self { self } else { Formula::choice(self, other, Formula::NO) }
    }

    pub(super) fn or(self, other: Formula) -> Formula {
        if other == Formula::NO { self } else { Formula::choice(self, Formula::YES, other) }
    }

    /// An address as a base and a constant.
    pub(super) fn displaced(&self) -> (&Formula, i64) {
        match self {
            Formula::Pure(Op::Offset { bytes }, args, _) => {
                let (base, offset) = args[0].displaced();
                (base, offset.wrapping_add(*bytes))
            }
            _ => (self, 0),
        }
    }

    /// The formula and all its parts.
    pub fn parts(&self) -> Vec<&Formula> {
        let inner = match self {
            Formula::Const(..) | Formula::Symbol(_) | Formula::Value(_) => &[][..],
            Formula::Load(flag) => std::slice::from_ref(&flag.address),
            Formula::Pure(_, args, _) => args,
            Formula::Choice(parts) => &parts[..],
        };
        std::iter::once(self).chain(inner.iter().flat_map(Formula::parts)).collect()
    }

    pub fn flags(&self) -> Vec<&Flag> {
        let parts = self.parts().into_iter();
        parts.filter_map(|part| if let Formula::Load(flag) = part { Some(&**flag) } else { None }).collect()
    }
}
