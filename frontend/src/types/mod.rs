//! The types of C, with the sizes of x86-64 Linux.

mod arithmetic;
mod display;
mod record;

use std::rc::Rc;

pub use arithmetic::{Float, Int};
pub use record::{BitField, Field, Member, Packing, Record};

use crate::tree::LocalId;

/// No object is larger, so that sums of a few sizes in bits cannot overflow.
pub const MAX_SIZE: u64 = 1 << 56;

#[derive(Clone)]
pub struct Type {
    pub kind: Kind,
    pub quals: Quals,
    /// Set by an `aligned` attribute on a typedef.
    pub aligned: Option<u32>,
}

#[derive(Clone)]
pub enum Kind {
    Void,
    /// An enumeration is its underlying integer type.
    Int(Int),
    Float(Float),
    Complex(Float),
    Pointer(Rc<Type>),
    /// The qualifiers are those of the element.
    Array(Rc<Type>, Length),
    Function(Rc<Prototype>),
    Record(Rc<Record>),
    /// May be declared and measured, as headers do, but its values are refused.
    Unsupported {
        what: &'static str,
        size: u64,
        align: u32,
    },
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Quals {
    pub constant: bool,
    pub volatile: bool,
    pub atomic: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Length {
    Unknown,
    Fixed(u64),
    /// Held in an unnamed `size_t` local.
    Variable(LocalId),
}

pub struct Prototype {
    pub result: Type,
    /// `None` for `()` and for K&R definitions.
    pub params: Option<Vec<Type>>,
    pub variadic: bool,
}

impl Quals {
    pub fn union(self, other: Quals) -> Quals {
        Quals {
            constant: self.constant || other.constant,
            volatile: self.volatile || other.volatile,
            atomic: self.atomic || other.atomic,
        }
    }
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Type {
        Type::new(kind)
    }
}

impl From<Int> for Type {
    fn from(int: Int) -> Type {
        Type::new(Kind::Int(int))
    }
}

impl From<Float> for Type {
    fn from(float: Float) -> Type {
        Type::new(Kind::Float(float))
    }
}

impl Type {
    pub const VOID: Type = Type::new(Kind::Void);
    pub const BOOL: Type = Type::new(Kind::Int(Int::Bool));
    pub const INT: Type = Type::new(Kind::Int(Int::Int));
    pub const LONG: Type = Type::new(Kind::Int(Int::Long));
    pub const SIZE: Type = Type::new(Kind::Int(Int::ULong));

    pub const fn new(kind: Kind) -> Type {
        Type { kind, quals: Quals { constant: false, volatile: false, atomic: false }, aligned: None }
    }

    pub fn pointer(self) -> Type {
        Kind::Pointer(Rc::new(self)).into()
    }

    pub fn array(self, length: Length) -> Type {
        Type { quals: self.quals, kind: Kind::Array(Rc::new(self), length), aligned: None }
    }

    pub fn function(result: Type, params: Option<Vec<Type>>, variadic: bool) -> Type {
        Kind::Function(Rc::new(Prototype { result, params, variadic })).into()
    }

    pub fn qualified(mut self, quals: Quals) -> Type {
        if quals == Quals::default() || self.is_function() {
            return self;
        }
        if let Kind::Array(element, _) = &mut self.kind {
            *element = Rc::new(Type::clone(element).qualified(quals));
        }
        Type { quals: self.quals.union(quals), ..self }
    }

    pub fn unqualified(&self) -> Type {
        match &self.kind {
            Kind::Array(element, length) => element.unqualified().array(*length),
            kind => kind.clone().into(),
        }
    }

    /// The type of the value of an expression of this type (C17 6.3.2.1).
    pub fn decayed(&self) -> Type {
        match &self.kind {
            Kind::Array(element, _) => Kind::Pointer(element.clone()).into(),
            Kind::Function(_) => self.clone().pointer(),
            _ => self.unqualified(),
        }
    }

    pub fn int(&self) -> Option<Int> {
        if let Kind::Int(int) = self.kind { Some(int) } else { None }
    }

    /// The type of a real floating number, or of both parts of a complex one.
    pub fn float(&self) -> Option<Float> {
        if let Kind::Float(float) | Kind::Complex(float) = self.kind { Some(float) } else { None }
    }

    pub fn pointee(&self) -> Option<&Type> {
        if let Kind::Pointer(pointee) = &self.kind { Some(pointee) } else { None }
    }

    pub fn record(&self) -> Option<&Rc<Record>> {
        if let Kind::Record(record) = &self.kind { Some(record) } else { None }
    }

    pub fn prototype(&self) -> Option<&Rc<Prototype>> {
        if let Kind::Function(prototype) = &self.kind { Some(prototype) } else { None }
    }

    pub fn is_void(&self) -> bool {
        matches!(self.kind, Kind::Void)
    }

    pub fn is_int(&self) -> bool {
        self.int().is_some()
    }

    pub fn is_signed(&self) -> bool {
        self.int().is_some_and(Int::is_signed)
    }

    pub fn is_complex(&self) -> bool {
        matches!(self.kind, Kind::Complex(_))
    }

    pub fn is_real(&self) -> bool {
        matches!(self.kind, Kind::Int(_) | Kind::Float(_))
    }

    pub fn is_arithmetic(&self) -> bool {
        self.is_real() || self.is_complex()
    }

    pub fn is_pointer(&self) -> bool {
        self.pointee().is_some()
    }

    pub fn is_scalar(&self) -> bool {
        self.is_arithmetic() || self.is_pointer()
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, Kind::Array(..))
    }

    pub fn is_function(&self) -> bool {
        self.prototype().is_some()
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind, Kind::Array(..) | Kind::Record(_))
    }

    /// Whether the size is known only at run time.
    pub fn is_variable_length(&self) -> bool {
        matches!(&self.kind, Kind::Array(element, length)
            if matches!(length, Length::Variable(_)) || element.is_variable_length())
    }

    pub fn is_variably_modified(&self) -> bool {
        match &self.kind {
            Kind::Array(_, Length::Variable(_)) => true,
            Kind::Array(inner, _) | Kind::Pointer(inner) => inner.is_variably_modified(),
            _ => false,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.size().is_some() || self.is_variable_length()
    }

    /// `None` for functions, incomplete types and arrays of variable length.
    pub fn size(&self) -> Option<u64> {
        match &self.kind {
            Kind::Int(int) => Some(int.size()),
            Kind::Float(float) => Some(float.size()),
            Kind::Complex(float) => Some(2 * float.size()),
            Kind::Pointer(_) => Some(8),
            Kind::Array(element, Length::Fixed(length)) => element.size()?.checked_mul(*length),
            Kind::Record(record) => Some(record.body()?.size),
            Kind::Unsupported { size, .. } => Some(*size),
            Kind::Void | Kind::Array(..) | Kind::Function(_) => None,
        }
    }

    pub fn align(&self) -> u32 {
        self.aligned.unwrap_or_else(|| match (&self.kind, self.size()) {
            (Kind::Array(element, _), _) => element.align(),
            (_, Some(size @ (2 | 4 | 8 | 16))) if self.quals.atomic => size as u32,
            (Kind::Complex(float), _) => float.size() as u32,
            (Kind::Record(record), _) => record.body().map_or(1, |body| body.align),
            (Kind::Unsupported { align, .. }, _) => *align,
            (_, size) => size.unwrap_or(1) as u32,
        })
    }

    /// C17 6.2.7.
    pub fn is_compatible(&self, other: &Type) -> bool {
        self.quals == other.quals && self.is_like(other)
    }

    /// Compatible, but for the outermost qualifiers.
    pub fn is_like(&self, other: &Type) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Void, Kind::Void) => true,
            (Kind::Int(a), Kind::Int(b)) => a == b,
            (Kind::Float(a), Kind::Float(b)) | (Kind::Complex(a), Kind::Complex(b)) => a == b,
            (Kind::Pointer(a), Kind::Pointer(b)) => Rc::ptr_eq(a, b) || a.is_compatible(b),
            (Kind::Array(_, Length::Fixed(a)), Kind::Array(_, Length::Fixed(b))) if a != b => false,
            (Kind::Array(a, _), Kind::Array(b, _)) => a.is_like(b),
            (Kind::Function(a), Kind::Function(b)) => Rc::ptr_eq(a, b) || a.is_compatible(b),
            (Kind::Record(a), Kind::Record(b)) => Rc::ptr_eq(a, b),
            (Kind::Unsupported { what: a, .. }, Kind::Unsupported { what: b, .. }) => a == b,
            _ => false,
        }
    }

    /// What two declarations with compatible types say together.
    pub fn composite(&self, later: &Type) -> Type {
        match &later.kind {
            Kind::Array(_, Length::Unknown) => self.clone(),
            Kind::Function(prototype) if prototype.params.is_none() => self.clone(),
            _ => later.clone(),
        }
    }

    /// The default argument promotions (C17 6.5.2.2).
    pub fn promoted_argument(&self) -> Type {
        match self.kind {
            Kind::Int(int) => int.promoted().into(),
            Kind::Float(Float::Single) => Float::Double.into(),
            _ => self.unqualified(),
        }
    }
}

impl Prototype {
    fn is_compatible(&self, other: &Prototype) -> bool {
        self.result.is_like(&other.result)
            && match (&self.params, &other.params) {
                (Some(a), Some(b)) => {
                    self.variadic == other.variadic
                        && a.len() == b.len()
                        && a.iter().zip(b).all(|(a, b)| a.is_like(b))
                }
                _ => true,
            }
    }
}
