//! Constants, string literals and compound literals (C17 6.4.4, 6.4.5, 6.5.2.5).

use asterix_ir::Name;
use lang_c::ast::{
    self, CompoundLiteral, Constant, FloatBase, FloatFormat, Integer, IntegerBase, IntegerSize,
};

use super::convert::{address_of, dereference};
use super::specifiers::interchange_float;
use super::{Checker, Object};
use crate::constant::parse_float;
use crate::error::{Checked, invalid, unsupported};
use crate::source::literal::{Units, decode};
use crate::source::{At, Mark};
use crate::tree::{Definition, Expr, ExprKind, Image, Naming};
use crate::types::{Float, Int, Kind, Length, Type};

/// The stem of the names of static compound literals. No identifier is spelled so.
pub const COMPOUND_LITERAL: &str = "compound.literal";

impl<'a> Checker<'a> {
    pub(super) fn constant(&mut self, constant: &Constant, at: At) -> Checked<Expr> {
        match constant {
            _ if self.source.mark(at) == Some(Mark::LabelAddress) => {
                let name = self.source.identifier(at);
                let address = self.current(at)?.labels.take_address(name, at);
                Ok(Expr::int(address.into(), Type::VOID.pointer(), at))
            }
            Constant::Integer(integer) => integer_constant(integer, at),
            Constant::Float(float) => floating_constant(float, at),
            Constant::Character(_) => {
                let Units { element, units } = self.units(at)?;
                let (value, ty) = match units[..] {
                    [] => return invalid(at, "this character constant is empty"),
                    [only] if element == Int::Char => (Int::Char.wrap(only.into()) as i128, Type::INT),
                    [.., last] if element != Int::Char => (last.into(), element.into()),
                    _ => (units.iter().fold(0u32, |value, unit| value << 8 | unit).into(), Type::INT),
                };
                Ok(Expr::int(value, ty, at))
            }
        }
    }

    pub(super) fn units(&self, at: At) -> Checked<Units> {
        let mut tokens = self.source.spellings(at);
        // The message that the token pass gives a bare `_Static_assert` has no original.
        tokens.retain(|token| token.len() > 1);
        decode(&tokens).or_else(|message| invalid(at, message))
    }

    /// The contents of a string literal that names something.
    pub(super) fn text(&self, at: At) -> Checked<Name> {
        Ok(String::from_utf8_lossy(&self.units(at)?.bytes()).into())
    }

    /// Equal strings share one object.
    pub(super) fn string(&mut self, mut units: Units, at: At) -> Expr {
        units.units.push(0);
        let ty = Type::from(units.element).array(Length::Fixed(units.units.len() as u64));
        let key = (units.element, units.bytes());
        let global = self.strings.get(&key).copied().unwrap_or_else(|| {
            let global = self.add_global("str".into(), ty.clone(), Naming::Numbered, at);
            let image = Image {
                size: key.1.len() as u64,
                read_only: true,
                bytes: key.1.clone(),
                addresses: Vec::new(),
            };
            self.unit.globals[global].definition = Definition::Data(image);
            self.strings.insert(key, global);
            global
        });
        Expr::new(ExprKind::String(global), ty, at)
    }

    pub(super) fn compound_literal(&mut self, literal: &'a CompoundLiteral, at: At) -> Checked<Expr> {
        let (ty, lengths) = self.with_lengths(|c| c.type_name(&literal.type_name))?;
        let check = |c: &mut Self| c.initializer_list(&ty, &literal.initializer_list, at);
        if self.function.is_none() || self.in_static_initializer {
            let global = self.add_global(COMPOUND_LITERAL.into(), ty.clone(), Naming::Numbered, at);
            self.define_data(global, at, check)?;
            return Ok(self.place(Object::Global(global), at));
        }
        let (initializer, ty) = check(self)?;
        let place = Expr::new(ExprKind::Literal(self.add_local(None, ty.clone(), at), initializer), ty, at);
        if lengths.is_empty() { Ok(place) } else { dereference(address_of(place).after(lengths), at) }
    }
}

fn integer_constant(integer: &Integer, at: At) -> Checked<Expr> {
    if integer.suffix.imaginary {
        return unsupported(at, "complex integers");
    }
    let radix = match integer.base {
        IntegerBase::Decimal => 10,
        IntegerBase::Octal => 8,
        IntegerBase::Hexadecimal => 16,
        IntegerBase::Binary => 2,
    };
    // gcc keeps the low 64 bits of a longer constant, with a warning.
    let digits = integer.number.chars().filter_map(|digit| digit.to_digit(radix));
    let value =
        digits.fold(0u64, |value, digit| value.wrapping_mul(radix.into()).wrapping_add(digit.into())).into();
    let least = match integer.suffix.size {
        IntegerSize::Int => Int::Int,
        IntegerSize::Long => Int::Long,
        IntegerSize::LongLong => Int::LongLong,
    };
    let allowed =
        |int: Int| if integer.suffix.unsigned { !int.is_signed() } else { int.is_signed() || radix != 10 };
    let candidates = [Int::Int, Int::UInt, Int::Long, Int::ULong, Int::LongLong, Int::ULongLong];
    let int = candidates.into_iter().find(|&int| int >= least && allowed(int) && int.holds(value));
    Ok(Expr::int(value, int.unwrap_or(Int::Int128).into(), at))
}

fn floating_constant(float: &ast::Float, at: At) -> Checked<Expr> {
    let format = match &float.suffix.format {
        FloatFormat::Float => Float::Single,
        FloatFormat::Double => Float::Double,
        FloatFormat::LongDouble => Float::Extended,
        FloatFormat::TS18661Format(format) => {
            interchange_float(format).or_else(|what| unsupported(at, what))?
        }
    };
    let prefix = if float.base == FloatBase::Hexadecimal { "0x" } else { "" };
    let Some(bits) = parse_float(&format!("{prefix}{}", float.number), format) else {
        return invalid(at, "this is not a valid number");
    };
    let real = |bits| Expr::new(ExprKind::Const(bits), format.into(), at);
    if !float.suffix.imaginary {
        return Ok(real(bits));
    }
    Ok(Expr::new(
        ExprKind::Complex(Box::new(real(0)), Box::new(real(bits))),
        Kind::Complex(format).into(),
        at,
    ))
}
