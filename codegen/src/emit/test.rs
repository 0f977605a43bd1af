//! Conditions that are evaluated where they are used, so that a comparison fuses with its branch or select.

use std::rc::Rc;

use asterix_ir::Cmp;
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::I8;
use cranelift_codegen::ir::{Block, InstBuilder, Opcode, Value};

use super::Emitter;

#[derive(Clone)]
pub enum Test {
    Int(IntCC, Value, Value),
    Float(FloatCC, Value, Value),
    /// A `Bool` in a register.
    Flag(Value),
    Not(Rc<Test>),
    Both(Rc<[Test; 2]>),
}

/// Which target of a branch comes first in the machine code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Then,
    Else,
}

impl Test {
    pub fn negated(&self) -> Test {
        match *self {
            Test::Int(cc, a, b) => Test::Int(cc.complement(), a, b),
            Test::Float(cc, a, b) => Test::Float(cc.complement(), a, b),
            Test::Not(ref inner) => Test::clone(inner),
            Test::Flag(_) | Test::Both(_) => Test::Not(Rc::new(self.clone())),
        }
    }

    pub fn and(self, other: Test) -> Test {
        Test::Both(Rc::new([self, other]))
    }

    pub fn or(self, other: Test) -> Test {
        self.negated().and(other.negated()).negated()
    }
}

impl Next {
    fn other(self) -> Next {
        if self == Next::Then { Next::Else } else { Next::Then }
    }
}

impl Emitter<'_> {
    /// The condition as a `Bool`.
    pub fn evaluate(&mut self, test: &Test) -> Value {
        match *test {
            Test::Int(cc, a, b) => self.ins().icmp(cc, a, b),
            Test::Float(cc, a, b) => self.ins().fcmp(cc, a, b),
            Test::Flag(flag) => flag,
            Test::Not(ref inner) => match **inner {
                Test::Both(ref both) => {
                    self.evaluate_pair(Opcode::Bor, &both[0].negated(), &both[1].negated())
                }
                _ => {
                    let (flag, zero) = (self.evaluate(inner), self.int(I8, 0));
                    self.ins().icmp(IntCC::Equal, flag, zero)
                }
            },
            Test::Both(ref both) => self.evaluate_pair(Opcode::Band, &both[0], &both[1]),
        }
    }

    fn evaluate_pair(&mut self, opcode: Opcode, a: &Test, b: &Test) -> Value {
        let (a, b) = (self.evaluate(a), self.evaluate(b));
        self.op(opcode, a, b)
    }

    pub fn branch(&mut self, test: &Test, then: Block, otherwise: Block, next: Next) {
        match test {
            Test::Not(inner) => self.branch(inner, otherwise, then, next.other()),
            Test::Both(both) => {
                let second = self.leave_if(&both[0].negated(), otherwise);
                if self.cursor.func.layout.is_cold(then) {
                    self.mark_cold(second);
                }
                self.branch(&both[1], then, otherwise, next);
            }
            Test::Flag(flag) if let Some(truth) = self.known_int(*flag) => {
                self.jump(if truth != 0 { then } else { otherwise }, &[]);
            }
            // Cranelift lays blocks out in reverse postorder, which puts the second target first.
            _ if next == Next::Then => self.branch_with(&test.negated(), otherwise, then),
            _ => self.branch_with(test, then, otherwise),
        }
    }

    fn branch_with(&mut self, test: &Test, then: Block, otherwise: Block) {
        let flag = self.evaluate(test);
        self.ins().brif(flag, then, &[], otherwise, &[]);
    }

    /// Branches away if the test holds, and otherwise goes on in the block that is returned.
    pub fn leave_if(&mut self, test: &Test, to: Block) -> Block {
        let stay = self.block(&[]);
        self.branch(test, to, stay, Next::Else);
        self.enter(stay);
        stay
    }

    /// Runs some straight-line code, kept out of the way, if the test holds.
    pub fn rarely(&mut self, test: &Test, code: impl FnOnce(&mut Self)) {
        let (rare, done) = (self.block(&[]), self.block(&[]));
        self.leave_if(test, rare);
        self.jump(done, &[]);
        self.enter(rare);
        self.mark_cold(rare);
        code(self);
        self.jump(done, &[]);
        self.enter(done);
    }

    pub fn select(&mut self, test: &Test, a: Value, b: Value) -> Value {
        match test {
            Test::Not(inner) => self.select(inner, b, a),
            _ if self.type_of(a).is_float() || self.type_of(a).is_vector() => self.select_by_mask(test, a, b),
            _ => {
                let flag = self.evaluate(test);
                self.ins().select(flag, a, b)
            }
        }
    }
}

pub fn int_condition(cmp: Cmp) -> IntCC {
    match cmp {
        Cmp::Eq => IntCC::Equal,
        Cmp::Ne => IntCC::NotEqual,
        Cmp::SLt => IntCC::SignedLessThan,
        Cmp::SLe => IntCC::SignedLessThanOrEqual,
        Cmp::ULt => IntCC::UnsignedLessThan,
        Cmp::ULe => IntCC::UnsignedLessThanOrEqual,
        _ => unreachable!("{cmp:?} compares floats"),
    }
}

pub fn float_condition(cmp: Cmp) -> FloatCC {
    match cmp {
        Cmp::FEq => FloatCC::Equal,
        Cmp::FNe => FloatCC::NotEqual,
        Cmp::FLt => FloatCC::LessThan,
        Cmp::FLe => FloatCC::LessThanOrEqual,
        Cmp::Unordered => FloatCC::Unordered,
        _ => unreachable!("{cmp:?} compares integers"),
    }
}
