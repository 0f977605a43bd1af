//! C expressions that know their type and how tightly they bind.

use std::fmt;

use asterix_ir::Type;

use super::literal;
use super::types::CType;

/// From the loosest to the tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Conditional,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Compare,
    Shift,
    Sum,
    Product,
    Unary,
    Postfix,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expr {
    text: String,
    level: Level,
    pub ty: CType,
    /// The bits of a constant, which changes its type by changing its spelling.
    pub constant: Option<u128>,
}

impl Expr {
    pub fn new(text: impl Into<String>, level: Level, ty: CType) -> Expr {
        Expr { text: text.into(), level, ty, constant: None }
    }

    /// A name, a call or a subscript.
    pub fn atom(text: impl Into<String>, ty: CType) -> Expr {
        Expr::new(text, Level::Postfix, ty)
    }

    pub fn call(function: &str, args: &[Expr], ty: CType) -> Expr {
        Expr::atom(format!("{function}({})", list(args)), ty)
    }

    pub fn constant(bits: u128, ty: CType) -> Expr {
        let bits = ty.ty().truncate(bits);
        let text = literal::number(bits, ty);
        let level = if text.starts_with(['-', '(']) { Level::Unary } else { Level::Postfix };
        Expr { constant: Some(bits), ..Expr::new(text, level, ty) }
    }

    pub fn int(number: i64, ty: CType) -> Expr {
        Expr::constant(number as u128, ty)
    }

    /// The text, in parentheses unless it binds at least this tightly.
    pub fn at(&self, level: Level) -> String {
        if self.level >= level { self.text.clone() } else { format!("({})", self.text) }
    }

    pub fn prefix(&self, operator: &str, ty: CType) -> Expr {
        // `- -x` must not become a decrement.
        let level = if self.text.starts_with(operator) { Level::Postfix } else { Level::Unary };
        Expr::new(format!("{operator}{}", self.at(level)), Level::Unary, ty)
    }

    /// Has the parentheses that compilers ask for, as well as those that C needs.
    pub fn infix(&self, operator: &str, level: Level, right: &Expr, ty: CType) -> Expr {
        let floor = match level {
            Level::Sum => Level::Product,
            Level::Compare => Level::Sum,
            Level::And | Level::Or => Level::Compare,
            _ => Level::Unary,
        };
        let left = match level {
            Level::Compare if self.text.starts_with('!') => self.at(Level::Postfix),
            Level::Compare | Level::Shift => self.at(floor),
            _ if self.level == level => self.text.clone(),
            _ => self.at(floor),
        };
        Expr::new(format!("{left} {operator} {}", right.at(floor)), level, ty)
    }

    pub fn choose(&self, a: &Expr, b: &Expr) -> Expr {
        let [condition, then, otherwise] = [self, a, b].map(|part| part.at(Level::Or));
        Expr::new(format!("{condition} ? {then} : {otherwise}"), Level::Conditional, a.ty)
    }

    pub fn not(&self) -> Expr {
        match self.text.strip_prefix('!') {
            Some(operand) if self.level == Level::Unary => Expr::new(operand, Level::Unary, CType::BOOL),
            _ => self.prefix("!", CType::BOOL),
        }
    }

    /// C's conversion; between vectors, the same bits.
    pub fn to(&self, ty: CType) -> Expr {
        let (from, to) = (self.ty.ty(), ty.ty());
        match self.constant {
            _ if self.ty == ty => self.clone(),
            Some(bits) if from == to => Expr::constant(bits, ty),
            Some(bits) if from.is_int() && to.is_int() => {
                Expr::constant(if self.ty.is_unsigned() { bits } else { from.signed(bits) as u128 }, ty)
            }
            _ => self.prefix(&format!("({ty})"), ty),
        }
    }

    pub fn signed(&self) -> Expr {
        self.to(CType::signed(self.ty.ty()))
    }

    pub fn unsigned(&self) -> Expr {
        self.to(CType::unsigned(self.ty.ty()))
    }

    /// For a place where C converts to the type by itself, if it can: an assignment or an argument.
    pub fn assigned(&self, ty: CType) -> Expr {
        let is_implicit = match (self.ty, ty) {
            (CType::Pointer(None), CType::Pointer(_)) | (CType::Pointer(_), CType::Pointer(None)) => true,
            (CType::Number { ty: from, .. }, CType::Number { ty: to, .. }) => from == to && !from.is_vector(),
            _ => false,
        };
        if self.constant.is_none() && is_implicit { self.clone() } else { self.to(ty).bare() }
    }

    /// A small constant without the marks of its type, for a place where something else decides that.
    pub fn bare(&self) -> Expr {
        let ty = self.ty.ty();
        let Some(bits) = self.constant.filter(|_| ty.is_int()) else { return self.clone() };
        let number = if self.ty.is_unsigned() { i128::try_from(bits).ok() } else { Some(ty.signed(bits)) };
        match number.and_then(|number| i32::try_from(number).ok()) {
            Some(small) => {
                Expr { ty: self.ty, constant: self.constant, ..Expr::int(small.into(), CType::I32) }
            }
            None => self.clone(),
        }
    }

    /// A lane of a vector.
    pub fn lane(&self, lane: usize) -> Expr {
        let ty = CType::with_sign(self.ty.ty().lane(), self.ty.is_unsigned());
        Expr::atom(format!("{}[{lane}]", self.at(Level::Postfix)), ty)
    }

    /// The constant, read as signed, if that is negative and its magnitude has the same type.
    pub fn negative(&self) -> Option<Expr> {
        let ty: Type = self.ty.ty();
        let magnitude = ty.signed(self.constant.filter(|_| ty.is_int())?).checked_neg()?;
        (magnitude > 0 && ty.signed(ty.truncate(magnitude as u128)) == magnitude)
            .then(|| Expr::constant(magnitude as u128, self.ty))
    }
}

pub fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}
