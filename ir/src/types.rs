//! The types of values, and how calls pass them.

use std::sync::Arc;

/// Integers carry no sign: operations do. `Bool` never lives in memory, in a vector or in a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
    /// The x87 `long double`: loads and stores touch ten bytes.
    F80,
    Ptr,
}

/// A scalar, or a vector of a power of two (up to 64) of `I8` to `I64`, `F32` or `F64` lanes.
/// A vector may be wider or narrower than a register; the back end splits or pads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: u8,
}

impl Type {
    pub const BOOL: Type = Type::of(Scalar::Bool);
    pub const I8: Type = Type::of(Scalar::I8);
    pub const I16: Type = Type::of(Scalar::I16);
    pub const I32: Type = Type::of(Scalar::I32);
    pub const I64: Type = Type::of(Scalar::I64);
    pub const I128: Type = Type::of(Scalar::I128);
    pub const F32: Type = Type::of(Scalar::F32);
    pub const F64: Type = Type::of(Scalar::F64);
    pub const F80: Type = Type::of(Scalar::F80);
    pub const PTR: Type = Type::of(Scalar::Ptr);

    pub const fn of(scalar: Scalar) -> Type {
        Type { scalar, lanes: 1 }
    }

    /// The integer type of exactly this many bytes.
    pub fn int_of_size(bytes: u64) -> Option<Type> {
        [Type::I8, Type::I16, Type::I32, Type::I64, Type::I128].into_iter().find(|ty| ty.size() == bytes)
    }

    pub fn with_lanes(self, lanes: u8) -> Type {
        Type { lanes, ..self }
    }

    pub fn lane(self) -> Type {
        self.with_lanes(1)
    }

    /// Bits in one lane.
    pub fn bits(self) -> u32 {
        match self.scalar {
            Scalar::Bool => 1,
            Scalar::I8 => 8,
            Scalar::I16 => 16,
            Scalar::I32 | Scalar::F32 => 32,
            Scalar::I64 | Scalar::F64 | Scalar::Ptr => 64,
            Scalar::F80 => 80,
            Scalar::I128 => 128,
        }
    }

    /// Bytes that a load or store of the whole value touches.
    pub fn size(self) -> u64 {
        u64::from(self.bits().div_ceil(8)) * u64::from(self.lanes)
    }

    /// Whether the lanes are `I8` to `I128`.
    pub fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 | Scalar::I128)
    }

    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F32 | Scalar::F64 | Scalar::F80)
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// What comparing two such values gives: `Bool`, or integer lanes of the same width, all ones or zero.
    pub fn mask(self) -> Type {
        match Type::int_of_size(self.lane().size()) {
            Some(lane) if self.is_vector() => lane.with_lanes(self.lanes),
            _ => Type::BOOL,
        }
    }

    /// Clears the bits that one lane cannot hold.
    pub fn truncate(self, bits: u128) -> u128 {
        bits & (u128::MAX >> (128 - self.bits()))
    }

    /// Reads one lane as a signed number; a `Bool` reads as 0 or 1.
    pub fn signed(self, bits: u128) -> i128 {
        let unused = if self == Type::BOOL { 0 } else { 128 - self.bits() };
        (bits << unused) as i128 >> unused
    }
}

/// What an ABI needs to know of a struct, union or complex number that is passed by value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub size: u64,
    pub align: u32,
    /// The scalars by byte offset, with arrays expanded and the bytes of bit-fields as `I8`. Members of a
    /// union overlap. Empty when the size exceeds [`Layout::MAX_DESCRIBED`].
    pub fields: Vec<(u32, Scalar)>,
    /// A `_Complex` number, which an ABI may treat unlike a struct of two members.
    pub complex: bool,
    /// It has no members but padding.
    pub blank: bool,
    /// Given where `fields` leaves out what can matter: unions, bit-fields, and arrays of records or of nothing.
    pub shape: Option<Shape>,
}

/// The members of a record, nested and in the order of their declaration.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Scalar(Scalar),
    /// A bit-field of this width.
    Bits(u32),
    /// The size of the whole array, and its element.
    Array(u64, Box<Shape>),
    /// The size of a struct or union, and each member with its first bit.
    Record(u64, Vec<(u32, Shape)>),
}

impl Layout {
    pub const MAX_DESCRIBED: u64 = 64;

    /// Whether the fields cover every byte exactly once, so that copying them copies the record.
    pub fn is_tiled(&self) -> bool {
        let end = self.fields.iter().try_fold(0, |end, &(offset, scalar)| {
            (u64::from(offset) == end).then(|| end + Type::of(scalar).size())
        });
        end == Some(self.size)
    }
}

/// How one argument is passed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Param {
    /// A scalar. The front end widens arguments and results that are narrower than `I32`.
    Value(Type),
    /// A record by value. The caller gives its address, and the callee sees the address of its own copy.
    Record(Arc<Layout>),
    /// Where a record result goes: only ever the first parameter, and memory that nothing else refers to.
    Result(Arc<Layout>),
}

impl Param {
    /// The type of the SSA value that stands for the argument.
    pub fn ty(&self) -> Type {
        match self {
            Param::Value(ty) => *ty,
            Param::Record(_) | Param::Result(_) => Type::PTR,
        }
    }
}

/// The signature of a definition, or of one call with all the arguments that it passes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    pub params: Vec<Param>,
    /// At most one for a function that C can call; internal functions may have several.
    pub results: Vec<Type>,
    /// For a variadic or unprototyped function, how many parameters are named.
    pub variadic: Option<u32>,
}

impl Signature {
    /// A signature of scalars only.
    pub fn scalars(params: &[Type], results: &[Type]) -> Arc<Signature> {
        let params = params.iter().copied().map(Param::Value).collect();
        Arc::new(Signature { params, results: results.to_vec(), variadic: None })
    }
}
