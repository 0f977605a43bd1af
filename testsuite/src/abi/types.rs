//! Random C types, and values of them.

use std::fmt::Write;
use std::rc::Rc;

use fastrand::Rng;

/// An upper bound on a record's scalars, which keeps most records small enough for registers.
const MAX_LEAVES: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// With its bits.
    Integer(u32),
    Real,
    Complex,
    Pointer,
}

#[derive(Clone, Copy)]
pub struct Scalar {
    name: &'static str,
    kind: Kind,
}

const fn scalar(name: &'static str, kind: Kind) -> Scalar {
    Scalar { name, kind }
}

/// These can be bit-fields.
const INTEGERS: [Scalar; 9] = [
    scalar("_Bool", Kind::Integer(1)),
    scalar("signed char", Kind::Integer(8)),
    scalar("unsigned char", Kind::Integer(8)),
    scalar("short", Kind::Integer(16)),
    scalar("unsigned short", Kind::Integer(16)),
    scalar("int", Kind::Integer(32)),
    scalar("unsigned", Kind::Integer(32)),
    scalar("long", Kind::Integer(64)),
    scalar("unsigned long", Kind::Integer(64)),
];
const FLOAT: Scalar = scalar("float", Kind::Real);
const REALS: [Scalar; 2] = [FLOAT, scalar("double", Kind::Real)];
const RARE: [Scalar; 7] = [
    scalar("long double", Kind::Real),
    scalar("__int128", Kind::Integer(128)),
    scalar("unsigned __int128", Kind::Integer(128)),
    scalar("_Complex float", Kind::Complex),
    scalar("_Complex double", Kind::Complex),
    scalar("_Complex long double", Kind::Complex),
    scalar("void *", Kind::Pointer),
];

#[derive(Clone)]
pub enum Type {
    Scalar(Scalar),
    Record(Rc<Record>),
}

pub struct Record {
    name: String,
    is_union: bool,
    members: Vec<Member>,
}

enum Member {
    Single(Type),
    Array(Type, usize),
    Bits(Scalar, u32),
    /// An unnamed bit-field.
    Padding(Scalar, u32),
}

/// A scalar within a value: the members and subscripts that lead to it, and a constant for it.
pub type Leaf = (String, String);

impl Type {
    pub fn name(&self) -> &str {
        match self {
            Type::Scalar(scalar) => scalar.name,
            Type::Record(record) => &record.name,
        }
    }

    /// Whether it is passed for `...` as it is.
    pub fn survives_promotion(&self) -> bool {
        match self {
            Type::Scalar(Scalar { kind: Kind::Integer(bits), .. }) => *bits >= 32,
            _ => self.name() != FLOAT.name,
        }
    }

    /// A union's value is that of one of its members.
    pub fn value(&self, random: &mut Rng, path: &str, leaves: &mut Vec<Leaf>) {
        let record = match self {
            Type::Scalar(scalar) => return leaves.push((path.into(), scalar.constant(random))),
            Type::Record(record) => record,
        };
        let active = random.usize(0..record.members.len().max(1));
        for (index, member) in record.members.iter().enumerate() {
            let path = format!("{path}.m{index}");
            match member {
                _ if record.is_union && index != active => {}
                Member::Single(ty) => ty.value(random, &path, leaves),
                Member::Array(ty, length) => {
                    for element in (0..*length).filter(|&element| element < 4 || element + 1 == *length) {
                        ty.value(random, &format!("{path}[{element}]"), leaves);
                    }
                }
                Member::Bits(scalar, width) => {
                    let is_signed = !scalar.name.starts_with(['u', '_']);
                    let bits = random.u64(..) >> (64 - width);
                    let number = i128::from(bits) - (i128::from(is_signed) << (width - 1));
                    leaves.push((path, format!("({}){}ul", scalar.name, number as u64)));
                }
                Member::Padding(..) => {}
            }
        }
    }

    fn leaves(&self) -> usize {
        let Type::Record(record) = self else { return 1 };
        record.members.iter().map(Member::leaves).sum()
    }
}

impl Member {
    fn leaves(&self) -> usize {
        match self {
            Member::Single(ty) => ty.leaves(),
            Member::Array(ty, length) => ty.leaves() * length.min(&5),
            Member::Bits(..) | Member::Padding(..) => 1,
        }
    }
}

impl Scalar {
    fn constant(self, random: &mut Rng) -> String {
        let mut real = || format!("0x1.{:016x}p{}L", random.u64(..), random.i32(-20..20));
        let number = match self.kind {
            Kind::Real => real(),
            Kind::Complex => format!("__builtin_complex({}, {})", real(), real()),
            Kind::Integer(1) => u8::from(random.bool()).to_string(),
            Kind::Integer(128) => {
                format!("((unsigned __int128){}ul << 64 | {}ul)", random.u64(..), random.u64(..))
            }
            Kind::Integer(_) | Kind::Pointer => format!("{}ul", random.u64(..)),
        };
        format!("({}){number}", self.name)
    }
}

/// Makes types, and collects the definitions of the records among them.
pub struct Types {
    pub random: Rng,
    pub definitions: String,
    records: usize,
}

impl Types {
    pub fn new(random: Rng) -> Types {
        Types { random, definitions: String::new(), records: 0 }
    }

    pub fn any(&mut self) -> Type {
        if self.random.bool() { self.record(2) } else { Type::Scalar(self.scalar()) }
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(0..count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(0..choices.len())]
    }

    fn scalar(&mut self) -> Scalar {
        match self.random.u32(0..10) {
            0..4 => self.pick(&INTEGERS),
            4..8 => self.pick(&REALS),
            _ => self.pick(&RARE),
        }
    }

    fn record(&mut self, depth: u32) -> Type {
        let (mut members, mut body) = (Vec::new(), String::new());
        for index in 0..self.pick(&[0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 6]) {
            if members.iter().map(Member::leaves).sum::<usize>() >= MAX_LEAVES {
                break;
            }
            let member = self.member(depth);
            let declaration = match &member {
                Member::Single(ty) => format!("{} m{index}{}", ty.name(), self.attributes(20)),
                Member::Array(ty, length) => format!("{} m{index}[{length}]", ty.name()),
                Member::Bits(scalar, width) => format!("{} m{index} : {width}", scalar.name),
                Member::Padding(scalar, width) => format!("{} : {width}", scalar.name),
            };
            write!(body, " {declaration};").unwrap();
            members.push(member);
        }
        let is_union = self.one_in(4);
        let name = format!("{} r{}", if is_union { "union" } else { "struct" }, self.records);
        self.records += 1;
        let mut definition = format!("{name} {{{body} }}{};\n", self.attributes(8));
        if self.one_in(12) {
            definition = format!("#pragma pack({})\n{definition}#pragma pack()\n", self.pick(&[1, 2, 4, 8]));
        }
        self.definitions += &definition;
        Type::Record(Rc::new(Record { name, is_union, members }))
    }

    fn member(&mut self, depth: u32) -> Member {
        let integer = self.pick(&INTEGERS);
        let Kind::Integer(bits) = integer.kind else { unreachable!("an integer was picked") };
        let width = self.random.u32(1..=bits);
        match self.random.u32(0..20) {
            0..3 => Member::Bits(integer, width),
            3 => Member::Padding(integer, self.pick(&[0, width])),
            4..7 => Member::Array(self.element(depth), self.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 4, 7, 19])),
            _ => Member::Single(self.element(depth)),
        }
    }

    fn element(&mut self, depth: u32) -> Type {
        if depth > 0 && self.one_in(4) { self.record(depth - 1) } else { Type::Scalar(self.scalar()) }
    }

    /// Each is there once in `rarity` times.
    fn attributes(&mut self, rarity: u32) -> String {
        let mut text = String::from(if self.one_in(rarity) { " __attribute__((packed))" } else { "" });
        if self.one_in(rarity) {
            write!(text, " __attribute__((aligned({})))", self.pick(&[2, 4, 8, 8, 16, 16, 32, 64])).unwrap();
        }
        text
    }
}
