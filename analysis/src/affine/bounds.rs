//! The bounds of loops and the conditions of branches, as linear constraints.

use asterix_ir::{BinOp, Cmp, InstId, Op, Type, Value};

use crate::loops::{ENDLESS, Poly, Reading, Scope};

const MAX_CONSTRAINTS: usize = 12;

/// A conjunction: none of its polynomials is negative.
#[derive(Default)]
pub(super) struct Constraints {
    pub hold: Vec<Poly>,
    /// The reading is right only where none of these is negative.
    pub required: Vec<Poly>,
}

pub(super) struct Reader<'a> {
    pub scope: &'a Scope<'a>,
}

impl Reader<'_> {
    /// Whether only indices vary in it, each with a constant coefficient, and no address is part of it.
    fn is_linear(&self, poly: &Poly) -> bool {
        let scope = self.scope;
        poly.values().all(|value| scope.func.ty(value) != Type::PTR)
            && poly.terms().all(|(atoms, _)| match &atoms[..] {
                [atom] if scope.counted_by(atom.value).is_some() => true,
                atoms => atoms.iter().all(|atom| !scope.varies(atom.value)),
            })
    }

    /// Exactly the values that the index of a `For` takes.
    pub fn range(&self, for_loop: InstId) -> Option<Constraints> {
        let func = self.scope.func;
        let (start, mut end) = (func[for_loop].args[0], func[for_loop].args[1]);
        let (index, mut found) =
            (Poly::from(func[func[for_loop].regions[0]].params[0]), Constraints::default());
        let mut tests = Constraints::default();
        while let Some(inst) = func.producer(end) {
            end = match inst.op {
                // An unsigned bound that reads as negative would make a loop that never ends.
                Op::Binary(BinOp::UMin, _) if func.const_int(inst.args[1]) == Some(ENDLESS) => inst.args[0],
                Op::Binary(BinOp::SMax, _) if inst.args[1] == start => inst.args[0],
                Op::Select if inst.args[1..].contains(&start) => {
                    let runs_if = inst.args[2] == start;
                    let Some(test) = self.condition(inst.args[0], runs_if) else { break };
                    tests.extend(test);
                    inst.args[if runs_if { 1 } else { 2 }]
                }
                _ => break,
            };
        }
        self.add(&index - &self.scope.read(start, Reading::Modular), &mut found)?;
        self.add(&(&self.scope.read(end, Reading::Modular) - &index) + -1, &mut found)?;
        found.extend(tests);
        Some(found)
    }

    /// Exactly where a `Bool` has this value.
    pub fn condition(&self, condition: Value, truth: bool) -> Option<Constraints> {
        let mut found = Constraints::default();
        self.add_condition(condition, truth, &mut found).map(|()| found)
    }

    fn add_condition(&self, condition: Value, truth: bool, found: &mut Constraints) -> Option<()> {
        let func = self.scope.func;
        let inst = func.producer(condition)?;
        let (cmp, left, right) = match inst.op {
            Op::Binary(op @ (BinOp::And | BinOp::Or), _) if truth == (op == BinOp::And) => {
                return inst.args.iter().try_for_each(|&part| self.add_condition(part, truth, found));
            }
            Op::Binary(BinOp::Xor, _) if func.const_int(inst.args[1]) == Some(1) => {
                return self.add_condition(inst.args[0], !truth, found);
            }
            Op::Compare(cmp) if truth => (cmp, inst.args[0], inst.args[1]),
            Op::Compare(cmp) => (cmp.negated_swapped()?, inst.args[1], inst.args[0]),
            _ => return None,
        };
        let reading = match func.ty(left) {
            Type::I64 => Reading::Modular,
            Type::I32 => Reading::Exact,
            _ => return None,
        };
        let [left, right] = [left, right].map(|side| self.scope.read(side, reading));
        let gap = &right - &left;
        if matches!(cmp, Cmp::ULt | Cmp::ULe) {
            found.required.extend([left, right]);
        }
        match cmp {
            Cmp::SLt | Cmp::ULt => self.add(&gap + -1, found),
            Cmp::SLe | Cmp::ULe => self.add(gap, found),
            Cmp::Eq => self.add(-&gap, found).and(self.add(gap, found)),
            _ => None,
        }?;
        found.required.iter().all(|poly| self.is_linear(poly)).then_some(())
    }

    /// Adds that `poly` is not negative. A minimum that has to be large, or a maximum small, makes two constraints.
    fn add(&self, poly: Poly, found: &mut Constraints) -> Option<()> {
        if found.hold.len() >= MAX_CONSTRAINTS {
            return None;
        }
        if self.is_linear(&poly) {
            found.hold.push(poly);
            return Some(());
        }
        let scope = self.scope;
        let value = poly.values().find(|&value| scope.varies(value) && scope.counted_by(value).is_none())?;
        let (coefficient, rest) = poly.linear_in(value)?;
        let wanted = if coefficient.as_constant()? > 0 { BinOp::SMin } else { BinOp::SMax };
        let inst =
            scope.func.producer(value).filter(|inst| matches!(inst.op, Op::Binary(op, _) if op == wanted))?;
        let side = |&side: &Value| &rest + &(&coefficient * &scope.read(side, Reading::Exact));
        inst.args.iter().map(side).try_for_each(|poly| self.add(poly, found))
    }
}

impl Constraints {
    fn extend(&mut self, other: Constraints) {
        self.hold.extend(other.hold);
        self.required.extend(other.required);
    }
}
