//! Integer and real floating types.

use asterix_ir as ir;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(clippy::enum_variant_names, reason = "`int` is the name of one of them")]
pub enum Int {
    Bool,
    Char,
    SChar,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    /// The value of a bit-field of 33 to 63 bits, in which gcc computes as in a type of that width.
    Field {
        bits: u8,
        signed: bool,
    },
    Long,
    ULong,
    LongLong,
    ULongLong,
    Int128,
    UInt128,
}

impl Int {
    pub fn of_size(bytes: u64, signed: bool) -> Option<Int> {
        let all = [Int::SChar, Int::Short, Int::Int, Int::Long, Int::Int128];
        all.into_iter().find(|int| int.size() == bytes).map(|int| if signed { int } else { int.unsigned() })
    }

    pub fn size(self) -> u64 {
        self.ir().size()
    }

    pub fn ir(self) -> ir::Type {
        match self {
            Int::Bool | Int::Char | Int::SChar | Int::UChar => ir::Type::I8,
            Int::Short | Int::UShort => ir::Type::I16,
            Int::Int | Int::UInt => ir::Type::I32,
            Int::Field { .. } | Int::Long | Int::ULong | Int::LongLong | Int::ULongLong => ir::Type::I64,
            Int::Int128 | Int::UInt128 => ir::Type::I128,
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Int::Bool => 1,
            Int::Field { bits, .. } => bits.into(),
            _ => self.ir().bits(),
        }
    }

    pub fn is_signed(self) -> bool {
        self != self.unsigned()
    }

    pub fn unsigned(self) -> Int {
        match self {
            Int::Char | Int::SChar => Int::UChar,
            Int::Short => Int::UShort,
            Int::Int => Int::UInt,
            Int::Field { bits, .. } => Int::Field { bits, signed: false },
            Int::Long => Int::ULong,
            Int::LongLong => Int::ULongLong,
            Int::Int128 => Int::UInt128,
            unsigned => unsigned,
        }
    }

    /// C17 6.3.1.1.
    pub fn promoted(self) -> Int {
        self.max(Int::Int)
    }

    /// The usual arithmetic conversions (C17 6.3.1.8).
    pub fn common(self, other: Int) -> Int {
        let (a, b) = (self.promoted(), other.promoted());
        let higher = a.max(b);
        if a.bits() == b.bits() && a.is_signed() != b.is_signed() { higher.unsigned() } else { higher }
    }

    /// Wraps a number into this type. Negative numbers are sign-extended to 128 bits.
    pub fn wrap(self, value: u128) -> u128 {
        let unused = 128 - self.bits();
        if self.is_signed() {
            ((value << unused) as i128 >> unused) as u128
        } else {
            value << unused >> unused
        }
    }

    pub fn holds(self, value: i128) -> bool {
        self.wrap(value as u128) as i128 == value && (value >= 0 || self.is_signed())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Float {
    Single,
    Double,
    Extended,
}

impl Float {
    pub fn size(self) -> u64 {
        self.ir().size().next_power_of_two()
    }

    pub fn ir(self) -> ir::Type {
        match self {
            Float::Single => ir::Type::F32,
            Float::Double => ir::Type::F64,
            Float::Extended => ir::Type::F80,
        }
    }

    pub fn sign_bit(self) -> u128 {
        1 << (self.ir().bits() - 1)
    }
}
