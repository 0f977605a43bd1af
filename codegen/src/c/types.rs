//! The C types of expressions. ASIF's integers have no sign and its pointers no target, so the writer chooses both.

use std::fmt;

use asterix_ir::{Scalar, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CType {
    /// A truth value, a number or a vector. Only integers are ever unsigned.
    Number { ty: Type, is_unsigned: bool },
    /// To elements of this kind, or to `void`.
    Pointer(Option<Scalar>),
    /// A pointer that converts to no other without a cast: to a function, a struct or constant data.
    Address,
}

impl CType {
    pub const BOOL: CType = CType::signed(Type::BOOL);
    pub const I32: CType = CType::signed(Type::I32);
    pub const I64: CType = CType::signed(Type::I64);
    pub const U64: CType = CType::Number { ty: Type::I64, is_unsigned: true };
    pub const VOID_POINTER: CType = CType::Pointer(None);
    pub const BYTE_POINTER: CType = CType::Pointer(Some(Scalar::I8));

    /// The plainest type for a value.
    pub const fn signed(ty: Type) -> CType {
        match ty.scalar {
            Scalar::Ptr => CType::VOID_POINTER,
            _ => CType::Number { ty, is_unsigned: false },
        }
    }

    pub fn unsigned(ty: Type) -> CType {
        CType::with_sign(ty, true)
    }

    pub fn with_sign(ty: Type, is_unsigned: bool) -> CType {
        if ty.is_int() { CType::Number { ty, is_unsigned } } else { CType::signed(ty) }
    }

    /// The type of an element in memory. Bytes are more often data than numbers.
    pub fn element(scalar: Scalar) -> CType {
        CType::with_sign(Type::of(scalar), scalar == Scalar::I8)
    }

    pub fn ty(self) -> Type {
        match self {
            CType::Number { ty, .. } => ty,
            _ => Type::PTR,
        }
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, CType::Number { is_unsigned: true, .. })
    }

    /// The declaration of a variable.
    pub fn declare(self, name: &str) -> String {
        match self {
            CType::Number { .. } => format!("{self} {name}"),
            _ => format!("{self}{name}"),
        }
    }

    /// C's own name for a scalar, which unlike ours has its natural alignment.
    pub fn native(self) -> String {
        let name = match self.ty().scalar {
            Scalar::Bool => "_Bool",
            Scalar::I8 if !self.is_unsigned() => "signed char",
            Scalar::I8 => "char",
            Scalar::I16 => "short",
            Scalar::I32 => "int",
            Scalar::I64 => "long",
            Scalar::I128 => "__int128",
            Scalar::F32 => "float",
            Scalar::F64 => "double",
            Scalar::F80 => "long double",
            Scalar::Ptr => "void *",
        };
        if self.is_unsigned() { format!("unsigned {name}") } else { name.to_owned() }
    }
}

/// `sizeof`, which pads a `long double`.
pub fn size_of(scalar: Scalar) -> u64 {
    Type::of(scalar).size().next_power_of_two()
}

/// The name of a typedef that reads and writes this type at any address, whatever is stored there.
pub fn in_memory(ty: CType) -> String {
    if ty.ty() == Type::PTR { "ptr".to_owned() } else { ty.to_string() }
}

impl fmt::Display for CType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            CType::BOOL => f.write_str("_Bool"),
            CType::Number { ty, is_unsigned } => {
                let kind = if ty.is_float() { 'f' } else { ['i', 'u'][usize::from(is_unsigned)] };
                write!(f, "{kind}{}", ty.bits())?;
                if ty.is_vector() { write!(f, "x{}", ty.lanes) } else { Ok(()) }
            }
            CType::Pointer(Some(element)) => write!(f, "{} *", in_memory(CType::element(element))),
            CType::Pointer(None) | CType::Address => f.write_str("void *"),
        }
    }
}
