//! Struct, union and enum specifiers (C17 6.7.2.1 to 6.7.2.3).

use std::rc::Rc;

use lang_c::ast::{
    EnumType, Identifier, SpecifierQualifier, StructDeclaration, StructDeclarator, StructField, StructKind,
    StructType, TypeSpecifier,
};
use lang_c::span::Node;

use super::attributes::Attributes;
use super::specifiers::Specifiers;
use super::{Binding, Checker, Tag};
use crate::error::{Checked, invalid, unsupported};
use crate::source::At;
use crate::types::{Int, Kind, Length, Member, Packing, Record, Type};

impl<'a> Checker<'a> {
    /// `alone` is for `struct s;`, which hides an outer `s` as a definition does.
    pub(super) fn record(
        &mut self,
        syntax: &'a Node<StructType>,
        attributes: Attributes,
        alone: bool,
    ) -> Checked<Type> {
        let StructType { kind, identifier, declarations } = &syntax.node;
        let is_union = kind.node == StructKind::Union;
        let record = match identifier {
            Some(tag) => self.tagged_record(tag, is_union, alone || declarations.is_some())?,
            None => Rc::new(Record::new(None, is_union)),
        };
        if let Some(declarations) = declarations {
            let at = identifier.as_ref().map_or(At::of(kind), At::of);
            let members = self.members(declarations, is_union);
            let limit = self.source.pragmas(At::point(At::of(syntax).end - 1)).pack;
            let packing = Packing { packed: attributes.packed, aligned: attributes.traits.aligned, limit };
            record.define(members, &packing).or_else(|message| invalid(at, message))?;
            record.transparent.set(attributes.transparent);
            attributes.refusal.map_or(Ok(()), Err)?;
        }
        Ok(Kind::Record(record).into())
    }

    fn tagged_record(
        &mut self,
        tag: &'a Node<Identifier>,
        is_union: bool,
        declares: bool,
    ) -> Checked<Rc<Record>> {
        let name = tag.node.name.as_str();
        match self.find_tag(name, declares) {
            Some(Tag::Record(record)) if record.is_union == is_union => Ok(record.clone()),
            Some(_) => invalid(At::of(tag), format!("`{name}` is already another kind of tag")),
            None => {
                let record = Rc::new(Record::new(Some(name.into()), is_union));
                self.scope().tags.insert(name, Tag::Record(record.clone()));
                Ok(record)
            }
        }
    }

    fn find_tag(&self, name: &str, innermost_only: bool) -> Option<&Tag> {
        let depth = if innermost_only { 1 } else { usize::MAX };
        self.scopes.iter().rev().take(depth).find_map(|scope| scope.tags.get(name))
    }

    fn members(&mut self, declarations: &'a [Node<StructDeclaration>], is_union: bool) -> Vec<Member> {
        let mut members: Vec<(Member, At)> = Vec::new();
        for declaration in declarations {
            let result = match &declaration.node {
                StructDeclaration::StaticAssert(assertion) => self.static_assert(assertion),
                StructDeclaration::Field(field) => self.field(field, &mut members),
            };
            self.recover(result);
        }
        for (index, (member, at)) in members.iter().enumerate() {
            if member.ty.size().is_none() && (is_union || index + 1 < members.len()) {
                self.recover(invalid::<()>(*at, "a flexible array member must come last, in a struct"));
            }
        }
        members.into_iter().map(|(member, _)| member).collect()
    }

    fn field(&mut self, field: &'a Node<StructField>, members: &mut Vec<(Member, At)>) -> Checked<()> {
        let specifiers = self.type_specifiers(&field.node.specifiers)?;
        if field.node.declarators.is_empty() && field.node.specifiers.iter().any(is_untagged_record) {
            let Attributes { traits, packed, .. } = &specifiers.attributes;
            let member = Member {
                name: None,
                ty: specifiers.ty.clone(),
                width: None,
                aligned: traits.aligned,
                packed: *packed,
            };
            members.push((member, At::of(field)));
        }
        for declarator in &field.node.declarators {
            members.push((self.member(&specifiers, declarator)?, At::of(declarator)));
        }
        Ok(())
    }

    fn member(&mut self, specifiers: &Specifiers<'a>, syntax: &'a Node<StructDeclarator>) -> Checked<Member> {
        let at = At::of(syntax);
        let declared = self.declarator(specifiers, syntax.node.declarator.as_ref())?;
        let ty = declared.attributes.without_refused_values(declared.ty.clone());
        if ty.is_variably_modified() {
            return unsupported(at, "members of variable length");
        }
        if ty.size().is_none() && !matches!(ty.kind, Kind::Array(_, Length::Unknown)) {
            return invalid(at, format!("a member cannot have the type `{ty}`, whose size is unknown"));
        }
        let width = match &syntax.node.bit_width {
            // lang-c reads past them, but keeps none.
            Some(width) if syntax.node.declarator.is_none() && syntax.span.end > width.span.end + 1 => {
                return unsupported(at, "attributes after a bit-field without a name");
            }
            Some(width) => Some(bit_width(self.integer_constant(width)?, &ty, declared.name.is_some(), at)?),
            None => None,
        };
        let name = declared.name.map(|name| name.node.name.as_str().into());
        Ok(Member {
            name,
            ty,
            width,
            aligned: declared.attributes.traits.aligned,
            packed: declared.attributes.packed,
        })
    }

    /// As in gcc, the type is the first of `unsigned int`, `int` and the wider ones that holds every value.
    pub(super) fn enumeration(
        &mut self,
        syntax: &'a Node<EnumType>,
        attributes: &Attributes,
    ) -> Checked<Type> {
        let EnumType { identifier, enumerators } = &syntax.node;
        let tag = identifier.as_ref().map(|tag| tag.node.name.as_str());
        match tag.and_then(|tag| self.find_tag(tag, !enumerators.is_empty())) {
            Some(Tag::Enum(int)) if enumerators.is_empty() => return Ok((*int).into()),
            Some(_) => {
                return invalid(
                    identifier.as_ref().map_or(At::of(syntax), At::of),
                    "this tag is already defined",
                );
            }
            None if enumerators.is_empty() => return Ok(Int::UInt.into()),
            None => {}
        }
        let mut values: Vec<i128> = Vec::new();
        for enumerator in enumerators {
            let following = values.last().map_or(0, |last| last.wrapping_add(1));
            let given = enumerator.node.expression.as_ref().map(|value| self.integer_constant(value));
            let value = given.and_then(|value| self.recover(value)).unwrap_or(following);
            let int = [Int::Int, Int::UInt, Int::Long]
                .into_iter()
                .find(|int| int.holds(value))
                .unwrap_or(Int::ULong);
            let declared = self.declare(&enumerator.node.identifier, Binding::Enumerator(value, int));
            self.recover(declared);
            values.push(value);
        }
        let signed = values.iter().any(|&value| value < 0);
        let sizes: &[u64] = if attributes.packed { &[1, 2, 4, 8] } else { &[4, 8] };
        let mut candidates = sizes.iter().filter_map(|&size| Int::of_size(size, signed));
        let int = candidates.find(|int| values.iter().all(|&value| int.holds(value))).unwrap_or(Int::Long);
        for (enumerator, &value) in
            enumerators.iter().zip(&values).filter(|(_, value)| !Int::Int.holds(**value))
        {
            self.scope().names.insert(&enumerator.node.identifier.node.name, Binding::Enumerator(value, int));
        }
        let ty = attributes.adjust(int.into())?;
        if let Some(tag) = tag {
            self.scope().tags.insert(tag, Tag::Enum(ty.int().unwrap_or(int)));
        }
        Ok(ty)
    }

    /// `va_list` as the System V ABI defines it.
    pub(super) fn declare_va_list(&mut self) {
        let (offset, area) = (Type::from(Int::UInt), Type::VOID.pointer());
        let members = [
            ("gp_offset", &offset),
            ("fp_offset", &offset),
            ("overflow_arg_area", &area),
            ("reg_save_area", &area),
        ]
        .map(|(name, ty)| Member {
            name: Some(name.into()),
            ty: ty.clone(),
            width: None,
            aligned: None,
            packed: false,
        });
        let record = Record::new(Some("__va_list_tag".into()), false);
        record
            .define(members.into(), &Packing { packed: false, aligned: None, limit: None })
            .expect("the members are valid");
        let ty = Type::new(Kind::Record(Rc::new(record))).array(Length::Fixed(1));
        self.scope().names.insert("__builtin_va_list", Binding::Typedef(ty));
    }
}

fn is_untagged_record(specifier: &Node<SpecifierQualifier>) -> bool {
    matches!(&specifier.node, SpecifierQualifier::TypeSpecifier(Node { node: TypeSpecifier::Struct(record), .. })
        if record.node.identifier.is_none())
}

fn bit_width(width: i128, ty: &Type, named: bool, at: At) -> Checked<u32> {
    let Some(int) = ty.int() else { return invalid(at, format!("a bit-field cannot have the type `{ty}`")) };
    if !(i128::from(named)..=int.bits().into()).contains(&width) {
        return invalid(at, format!("a bit-field of type `{ty}` cannot be {width} bits wide"));
    }
    if width > 64 { unsupported(at, "bit-fields wider than 64 bits") } else { Ok(width as u32) }
}
