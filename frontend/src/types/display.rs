//! Types as C spells them, for messages.

use std::fmt;

use super::{Float, Int, Kind, Length, Type};

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(spell(self, String::new()).trim_end())
    }
}

fn spell(ty: &Type, declarator: String) -> String {
    let quals =
        [(ty.quals.constant, "const "), (ty.quals.volatile, "volatile "), (ty.quals.atomic, "_Atomic ")];
    let quals: String = quals.iter().filter(|(present, _)| *present).map(|(_, word)| *word).collect();
    let base = match &ty.kind {
        Kind::Pointer(to) if to.is_array() || to.is_function() => {
            return spell(to, format!("(*{quals}{declarator})"));
        }
        Kind::Pointer(to) => return spell(to, format!("*{quals}{declarator}")),
        Kind::Array(element, Length::Fixed(length)) => {
            return spell(element, format!("{declarator}[{length}]"));
        }
        Kind::Array(element, Length::Variable(_)) => return spell(element, format!("{declarator}[*]")),
        Kind::Array(element, Length::Unknown) => return spell(element, format!("{declarator}[]")),
        Kind::Function(prototype) => {
            let mut params: Vec<String> = prototype.params.iter().flatten().map(Type::to_string).collect();
            if prototype.variadic {
                params.push("...".to_owned());
            } else if params.is_empty() && prototype.params.is_some() {
                params.push("void".to_owned());
            }
            return spell(&prototype.result, format!("{declarator}({})", params.join(", ")));
        }
        Kind::Void => "void".to_owned(),
        Kind::Int(int) => int_name(*int).to_owned(),
        Kind::Float(float) => float_name(*float).to_owned(),
        Kind::Complex(float) => format!("_Complex {}", float_name(*float)),
        Kind::Record(record) => {
            let keyword = if record.is_union { "union" } else { "struct" };
            format!("{keyword} {}", record.tag.as_deref().unwrap_or("<anonymous>"))
        }
        Kind::Unsupported { what, .. } => format!("<{what}>"),
    };
    format!("{quals}{base} {declarator}")
}

fn int_name(int: Int) -> &'static str {
    match int {
        Int::Bool => "_Bool",
        Int::Char => "char",
        Int::SChar => "signed char",
        Int::UChar => "unsigned char",
        Int::Short => "short",
        Int::UShort => "unsigned short",
        Int::Int => "int",
        Int::UInt => "unsigned int",
        Int::Long | Int::Field { signed: true, .. } => "long",
        Int::ULong | Int::Field { signed: false, .. } => "unsigned long",
        Int::LongLong => "long long",
        Int::ULongLong => "unsigned long long",
        Int::Int128 => "__int128",
        Int::UInt128 => "unsigned __int128",
    }
}

fn float_name(float: Float) -> &'static str {
    match float {
        Float::Single => "float",
        Float::Double => "double",
        Float::Extended => "long double",
    }
}
