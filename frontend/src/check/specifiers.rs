//! Declaration specifiers (C17 6.7.1 to 6.7.5).

use lang_c::ast::{
    DeclarationSpecifier, Extension, FunctionSpecifier, SpecifierQualifier, StorageClassSpecifier as Storage,
    TS18661FloatFormat, TS18661FloatType, TypeOf, TypeQualifier, TypeSpecifier,
};
use lang_c::span::Node;

use super::attributes::Attributes;
use super::expr::faulty;
use super::{Binding, Checker};
use crate::error::{Checked, invalid, unsupported};
use crate::source::{At, Mark};
use crate::types::{Float, Int, Kind, Quals, Type};

pub struct Specifiers<'a> {
    pub ty: Type,
    pub storage: Option<&'a Storage>,
    pub thread_local: bool,
    pub inline: bool,
    /// `__auto_type`: only the qualifiers of `ty` count.
    pub inferred: bool,
    pub attributes: Attributes<'a>,
}

/// What the parser's two kinds of specifier list have in common.
#[derive(Clone, Copy)]
enum Item<'a> {
    Type(&'a Node<TypeSpecifier>),
    Qualifier(&'a TypeQualifier),
    Attributes(&'a [Node<Extension>]),
    Storage(&'a Node<Storage>),
    Function(&'a FunctionSpecifier),
}

/// The keywords of a basic type, in the order in which [`basic_type`] expects them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Keyword {
    Signed,
    Unsigned,
    Complex,
    Short,
    Long,
    Int,
    Int128,
    Char,
    Bool,
    Void,
    Float,
    Double,
    Unsupported(&'static str, u64),
}

impl<'a> Checker<'a> {
    pub(super) fn specifiers(
        &mut self,
        list: &'a [Node<DeclarationSpecifier>],
        alone: bool,
    ) -> Checked<Specifiers<'a>> {
        let items = list.iter().filter_map(|specifier| match &specifier.node {
            DeclarationSpecifier::StorageClass(storage) => Some(Item::Storage(storage)),
            DeclarationSpecifier::TypeSpecifier(ty) => Some(Item::Type(ty)),
            DeclarationSpecifier::TypeQualifier(qualifier) => Some(Item::Qualifier(&qualifier.node)),
            DeclarationSpecifier::Function(function) => Some(Item::Function(&function.node)),
            DeclarationSpecifier::Extension(attributes) => Some(Item::Attributes(attributes)),
            // The token pass has made it an attribute.
            DeclarationSpecifier::Alignment(_) => None,
        });
        self.specifier_items(&items.collect::<Vec<_>>(), alone)
    }

    pub(super) fn type_specifiers(
        &mut self,
        list: &'a [Node<SpecifierQualifier>],
    ) -> Checked<Specifiers<'a>> {
        let items = list.iter().map(|specifier| match &specifier.node {
            SpecifierQualifier::TypeSpecifier(ty) => Item::Type(ty),
            SpecifierQualifier::TypeQualifier(qualifier) => Item::Qualifier(&qualifier.node),
            SpecifierQualifier::Extension(attributes) => Item::Attributes(attributes),
        });
        self.specifier_items(&items.collect::<Vec<_>>(), false)
    }

    fn specifier_items(&mut self, mut items: &[Item<'a>], alone: bool) -> Checked<Specifiers<'a>> {
        let mut result = Specifiers {
            ty: Type::INT,
            storage: None,
            thread_local: false,
            inline: false,
            inferred: false,
            attributes: Attributes::default(),
        };
        let (mut quals, mut keywords, mut last) = (Quals::default(), Vec::new(), At::default());
        while let Some(&item) = items.split_off_first() {
            match item {
                Item::Qualifier(qualifier) => quals = quals.union(qualifiers(qualifier)),
                Item::Attributes(list) => self.attributes(list, &mut result.attributes)?,
                Item::Function(FunctionSpecifier::Inline) => result.inline = true,
                Item::Function(FunctionSpecifier::Noreturn) => result.attributes.traits.noreturn = true,
                Item::Storage(Node { node: Storage::ThreadLocal, .. }) => result.thread_local = true,
                Item::Storage(storage) => {
                    if result.storage.replace(&storage.node).is_some() {
                        return invalid(At::of(storage), "a declaration has at most one storage class");
                    }
                }
                Item::Type(specifier) => {
                    last = At::of(specifier);
                    result.inferred |= self.source.mark(last) == Some(Mark::AutoType);
                    match self.named_type(specifier, &mut items, alone)? {
                        Some(ty) => result.ty = ty,
                        None => keywords.extend(self.keywords(specifier)),
                    }
                }
            }
        }
        if !keywords.is_empty() {
            keywords.sort();
            result.ty = basic_type(&keywords, last)?;
        }
        result.ty = result.ty.qualified(quals);
        Ok(result)
    }

    /// A type that one specifier gives whole. The attributes right after a `}` belong to that type.
    fn named_type(
        &mut self,
        specifier: &'a Node<TypeSpecifier>,
        rest: &mut &[Item<'a>],
        alone: bool,
    ) -> Checked<Option<Type>> {
        let has_body = match &specifier.node {
            TypeSpecifier::Struct(record) => record.node.declarations.is_some(),
            TypeSpecifier::Enum(enumeration) => !enumeration.node.enumerators.is_empty(),
            _ => false,
        };
        let mut attributes = Attributes::default();
        while has_body && let [Item::Attributes(list), after @ ..] = *rest {
            self.attributes(list, &mut attributes)?;
            *rest = after;
        }
        Ok(Some(match &specifier.node {
            TypeSpecifier::Struct(record) => self.record(record, attributes, alone)?,
            TypeSpecifier::Enum(enumeration) => self.enumeration(enumeration, &attributes)?,
            TypeSpecifier::Atomic(inner) => {
                self.type_name(inner)?.qualified(qualifiers(&TypeQualifier::Atomic))
            }
            TypeSpecifier::TypeOf(Node { node: TypeOf::Type(name), .. }) => self.type_name(name)?,
            TypeSpecifier::TypeOf(Node { node: TypeOf::Expression(operand), .. }) => self.type_of(operand)?,
            TypeSpecifier::TypedefName(name) => match self.lookup(&name.node.name) {
                Some(Binding::Typedef(ty)) => ty.clone(),
                Some(Binding::Faulty) => return faulty(At::of(name)),
                _ => return invalid(At::of(name), format!("`{}` is not a type here", name.node.name)),
            },
            _ => return Ok(None),
        }))
    }

    fn keywords(&self, specifier: &Node<TypeSpecifier>) -> Vec<Keyword> {
        vec![match &specifier.node {
            TypeSpecifier::Void => Keyword::Void,
            TypeSpecifier::Char => Keyword::Char,
            TypeSpecifier::Short => Keyword::Short,
            TypeSpecifier::Long if self.source.mark(At::of(specifier)) == Some(Mark::Int128) => {
                Keyword::Int128
            }
            TypeSpecifier::Long => Keyword::Long,
            TypeSpecifier::Float => Keyword::Float,
            TypeSpecifier::Double => Keyword::Double,
            TypeSpecifier::Signed => Keyword::Signed,
            TypeSpecifier::Unsigned => Keyword::Unsigned,
            TypeSpecifier::Bool => Keyword::Bool,
            TypeSpecifier::Complex => Keyword::Complex,
            TypeSpecifier::TS18661Float(float) => match interchange_float(float) {
                Ok(Float::Single) => Keyword::Float,
                Ok(Float::Double) => Keyword::Double,
                Ok(Float::Extended) => return vec![Keyword::Long, Keyword::Double],
                Err(what) => Keyword::Unsupported(what, float.width as u64 / 8),
            },
            _ => Keyword::Int,
        }]
    }
}

pub fn qualifiers(qualifier: &TypeQualifier) -> Quals {
    Quals {
        constant: *qualifier == TypeQualifier::Const,
        volatile: *qualifier == TypeQualifier::Volatile,
        atomic: *qualifier == TypeQualifier::Atomic,
    }
}

/// The standard type with the format of a `_FloatN`, or words for a refusal.
pub fn interchange_float(float: &TS18661FloatType) -> Result<Float, &'static str> {
    use TS18661FloatFormat::{BinaryExtended, BinaryInterchange};
    match (&float.format, float.width) {
        (BinaryInterchange, 32) => Ok(Float::Single),
        (BinaryInterchange, 64) | (BinaryExtended, 32) => Ok(Float::Double),
        (BinaryExtended, 64) => Ok(Float::Extended),
        (BinaryInterchange | BinaryExtended, 16) => Err("`_Float16`"),
        (BinaryInterchange | BinaryExtended, _) => Err("`_Float128`"),
        _ => Err("decimal floating types"),
    }
}

fn basic_type(keywords: &[Keyword], at: At) -> Checked<Type> {
    use Keyword as K;
    let kind = match *keywords {
        [K::Void] => Kind::Void,
        [K::Bool] => Kind::Int(Int::Bool),
        [K::Char] => Kind::Int(Int::Char),
        [K::Float] => Kind::Float(Float::Single),
        [K::Double] => Kind::Float(Float::Double),
        [K::Long, K::Double] => Kind::Float(Float::Extended),
        [K::Complex, K::Float] => Kind::Complex(Float::Single),
        [K::Complex] | [K::Complex, K::Double] => Kind::Complex(Float::Double),
        [K::Complex, K::Long, K::Double] => Kind::Complex(Float::Extended),
        [K::Unsupported(what, size)] => Kind::Unsupported { what, size, align: size as u32 },
        [K::Complex, K::Unsupported(what, size)] => {
            Kind::Unsupported { what, size: 2 * size, align: size as u32 }
        }
        _ if keywords.contains(&K::Complex) => return unsupported(at, "complex integers"),
        [K::Unsigned, ref rest @ ..] => Kind::Int(signed_integer(rest, at)?.unsigned()),
        _ => Kind::Int(signed_integer(keywords.strip_prefix(&[K::Signed]).unwrap_or(keywords), at)?),
    };
    Ok(kind.into())
}

fn signed_integer(keywords: &[Keyword], at: At) -> Checked<Int> {
    use Keyword as K;
    Ok(match keywords {
        [K::Char] => Int::SChar,
        [K::Short] | [K::Short, K::Int] => Int::Short,
        [] | [K::Int] => Int::Int,
        [K::Long] | [K::Long, K::Int] => Int::Long,
        [K::Long, K::Long] | [K::Long, K::Long, K::Int] => Int::LongLong,
        [K::Int128] => Int::Int128,
        _ => return invalid(at, "these type specifiers do not go together"),
    })
}
