//! The typed tree: what the checker proves and the lowering trusts.
//!
//! Names are resolved, conversions are explicit, and every jump, `break` and `case` included, goes to a label.

use std::rc::Rc;

use asterix_ir::{self as ir, Inlining, Name, Purity};
use cranelift_entity::{PrimaryMap, entity_impl};

use crate::error::Fault;
use crate::source::At;
use crate::types::{BitField, Type};

/// A function, or an object with static or thread storage.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GlobalId(u32);
entity_impl!(GlobalId);

/// An object with automatic storage.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LocalId(u32);
entity_impl!(LocalId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LabelId(u32);
entity_impl!(LabelId);

/// A value that is computed once and used several times within an expression.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TempId(pub u32);

#[derive(Default)]
pub struct Unit {
    pub globals: PrimaryMap<GlobalId, Global>,
    pub locals: PrimaryMap<LocalId, Local>,
}

pub struct Global {
    /// The linker's name, or the stem of a made-up one.
    pub name: Name,
    pub ty: Type,
    pub at: At,
    pub naming: Naming,
    pub thread_local: bool,
    pub traits: Traits,
    /// Whether any declaration says `inline`.
    pub inline: bool,
    /// Whether the definition serves only for inlining, as the real one is in another unit.
    pub inline_only: bool,
    pub definition: Definition,
    /// Why it cannot be compiled, which matters only if it is needed.
    pub refusal: Option<Fault>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    External,
    Internal,
    /// A static local or a literal: a number makes its name unique.
    Numbered,
}

/// What attributes say of a function or object.
#[derive(Clone, Default)]
pub struct Traits {
    pub aligned: Option<u32>,
    pub weak: bool,
    pub used: bool,
    pub hidden: Option<bool>,
    pub common: Option<bool>,
    pub section: Option<Name>,
    pub noreturn: bool,
    pub returns_twice: bool,
    pub gnu_inline: bool,
    pub inlining: Inlining,
    pub purity: Purity,
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
}

pub enum Definition {
    None,
    Tentative,
    Data(Image),
    Function(Box<Function>),
    Alias(Name),
    /// A function whose body cannot be compiled.
    Refused,
}

/// The initial contents of a static object.
#[derive(Default)]
pub struct Image {
    /// More than the type's if a flexible array member is initialized.
    pub size: u64,
    pub read_only: bool,
    /// The first bytes; the rest are zero.
    pub bytes: Vec<u8>,
    /// Offset, target and addend.
    pub addresses: Vec<(u64, GlobalId, i64)>,
}

pub struct Local {
    pub name: Option<Name>,
    pub ty: Type,
    pub align: u32,
    pub at: At,
    /// A parameter that is declared as a `restrict` pointer.
    pub restricted: bool,
}

pub struct Function {
    pub name: Name,
    pub at: At,
    /// Each with the type in which it arrives, which differs in a K&R definition.
    pub params: Vec<(LocalId, Type)>,
    pub result: Type,
    pub variadic: bool,
    pub body: Stmt,
    pub labels: PrimaryMap<LabelId, Label>,
    /// Where each loop starts, by the index that its statement has.
    pub loops: Vec<At>,
    /// How many of them are statements. The rest are labels to which a `goto` leads back.
    pub written_loops: usize,
}

#[derive(Clone, Default)]
pub struct Label {
    pub at: At,
    /// The range that holds all jumps to it, if there is any.
    pub sources: Option<At>,
    pub kind: LabelKind,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum LabelKind {
    #[default]
    Named,
    /// A named label whose address is taken.
    Indirect,
    Case,
    /// Where `break` or `continue` goes. No statement stands for it.
    Implicit,
}

impl LabelId {
    /// What `&&label` gives.
    pub fn address(self) -> u64 {
        u64::from(self.0) + 1
    }
}

/// The range of a statement holds those of its parts, and of its labels and jumps.
pub struct Stmt {
    pub kind: StmtKind,
    pub at: At,
}

pub enum StmtKind {
    Expr(Expr),
    Init(LocalId, Initializer),
    /// A scope, with its locals of fixed size.
    Block(Vec<LocalId>, Vec<Stmt>),
    /// The scope of an array of variable length, with its size. No jump enters it.
    WithArray(LocalId, Expr, Box<Stmt>),
    /// The scope of a variable with a `cleanup` attribute, with the call to make on each way out.
    WithCleanup(Expr, Box<Stmt>),
    If(Expr, Box<Stmt>, Option<Box<Stmt>>),
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    Label(LabelId),
    Goto(LabelId),
    ComputedGoto(Expr),
    Return(Option<Expr>),
}

pub struct Loop {
    /// `None` for `do ... while (0)`.
    pub index: Option<usize>,
    pub tests_first: bool,
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Stmt,
    pub on_break: LabelId,
    pub on_continue: LabelId,
}

pub struct Switch {
    pub value: Expr,
    /// Sorted, disjoint ranges of the value's bits.
    pub cases: Vec<(u64, u64, LabelId)>,
    pub default: Option<LabelId>,
    pub body: Stmt,
    pub on_break: LabelId,
}

/// The parts of an object that are given values, in order. The rest is zero.
#[derive(Default)]
pub struct Initializer {
    pub parts: Vec<Part>,
}

impl Initializer {
    /// One value, at the start of the object.
    pub fn of(value: Expr) -> Initializer {
        let size = value.ty.size().unwrap_or(0);
        Initializer { parts: vec![Part { offset: 0, bits: None, value: Rc::new(value), size }] }
    }
}

#[derive(Clone)]
pub struct Part {
    pub offset: u64,
    pub bits: Option<BitField>,
    /// For a character array, the place of a string literal.
    pub value: Rc<Expr>,
    pub size: u64,
}

pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub at: At,
    pub has_effects: bool,
}

pub enum ExprKind {
    // Places. Only the operands that say so are places.
    Local(LocalId),
    Global(GlobalId),
    String(GlobalId),
    Deref(Box<Expr>),
    /// Part of a place, or of a record value.
    Member {
        base: Box<Expr>,
        offset: u64,
        align: u32,
        bits: Option<BitField>,
    },
    /// A compound literal.
    Literal(LocalId, Initializer),

    /// An integer as [`Int::wrap`](crate::types::Int::wrap) leaves it, a pointer, or the bits of a real number.
    Const(u128),
    /// The value in a place.
    Load(Box<Expr>),
    /// The address of a place.
    Address(Box<Expr>),
    /// Between scalar types, or to `void`.
    Convert(Box<Expr>),
    Negate(Box<Expr>),
    /// The operands have the type of the result, but one operand of a complex operation may be real.
    Binary(Arith, Box<Expr>, Box<Expr>),
    /// The operands have one type.
    Compare(Relation, Box<Expr>, Box<Expr>),
    /// A pointer plus a `long` times a scale.
    Index(Box<Expr>, Box<Expr>, i64),
    /// These four test scalars against zero.
    Not(Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    /// Gives the last value.
    Sequence(Vec<Expr>),
    /// A complex number from its parts.
    Complex(Box<Expr>, Box<Expr>),
    /// The real part of a complex value, or with `true` the imaginary part.
    ComplexPart(Box<Expr>, bool),
    /// A place and its new value.
    Assign(Box<Expr>, Box<Expr>),
    /// Binds `old` to the value in the place, and stores `new`; as one step if the place is atomic.
    Update {
        place: Box<Expr>,
        old: TempId,
        new: Box<Expr>,
        gives_old: bool,
    },
    /// Binds a temporary until the end of the enclosing sequence.
    Bind(TempId, Box<Expr>),
    Temp(TempId),
    Call {
        callee: Box<Expr>,
        args: Vec<Expr>,
        named: Option<u32>,
    },
    /// One instruction on scalars. A `Bool` result is widened.
    Instruction(ir::Op, Vec<Expr>),
    VaArg(Box<Expr>),
    Unreachable,
    Statement(Box<Stmt>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arith {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Expr {
    pub fn new(kind: ExprKind, ty: Type, at: At) -> Expr {
        use ExprKind::*;
        let has_effects = match &kind {
            Local(_) | Global(_) | String(_) | Const(_) | Temp(_) => false,
            Load(place) => place.has_effects || place.ty.quals.volatile,
            Deref(a)
            | Member { base: a, .. }
            | Address(a)
            | Convert(a)
            | Negate(a)
            | Not(a)
            | ComplexPart(a, _)
            | Bind(_, a) => a.has_effects,
            Binary(_, a, b) | Compare(_, a, b) | Index(a, b, _) | And(a, b) | Or(a, b) | Complex(a, b) => {
                a.has_effects || b.has_effects
            }
            Conditional(a, b, c) => a.has_effects || b.has_effects || c.has_effects,
            Sequence(all) => all.iter().any(|expr| expr.has_effects),
            Instruction(op, args) => !op.is_pure() || args.iter().any(|arg| arg.has_effects),
            Literal(..)
            | Assign(..)
            | Update { .. }
            | Call { .. }
            | VaArg(_)
            | Unreachable
            | Statement(_) => true,
        };
        Expr { kind, ty, at, has_effects }
    }

    /// An integer or pointer constant.
    pub fn int(value: i128, ty: Type, at: At) -> Expr {
        let bits = ty.int().map_or(u128::from(value as u64), |int| int.wrap(value as u128));
        Expr::new(ExprKind::Const(bits), ty, at)
    }

    pub fn nothing(at: At) -> Expr {
        Expr::new(ExprKind::Sequence(Vec::new()), Type::VOID, at)
    }

    /// Evaluates `before`, and then this.
    pub fn after(self, mut before: Vec<Expr>) -> Expr {
        if before.is_empty() {
            return self;
        }
        let (ty, at) = (self.ty.clone(), self.at);
        before.push(self);
        Expr::new(ExprKind::Sequence(before), ty, at)
    }

    pub fn is_place(&self) -> bool {
        use ExprKind::*;
        matches!(self.kind, Local(_) | Global(_) | String(_) | Deref(_) | Member { .. } | Literal(..))
    }

    pub fn bit_field(&self) -> Option<BitField> {
        if let ExprKind::Member { bits, .. } = self.kind { bits } else { None }
    }

    pub fn const_int(&self) -> Option<i128> {
        match self.kind {
            ExprKind::Const(bits) if self.ty.is_int() => Some(bits as i128),
            _ => None,
        }
    }

    /// The function that a callee names directly.
    pub fn named_function(&self) -> Option<GlobalId> {
        match &self.kind {
            ExprKind::Address(place) => {
                if let ExprKind::Global(global) = place.kind {
                    Some(global)
                } else {
                    None
                }
            }
            _ => None,
        }
    }
}
