//! Declarators and type names (C17 6.7.6, 6.7.7).

use lang_c::ast::{
    ArrayDeclarator, ArraySize, Declarator, DeclaratorKind, DerivedDeclarator, Ellipsis, Expression,
    FunctionDeclarator, Identifier, ParameterDeclaration, PointerQualifier, TypeName, TypeQualifier,
};
use lang_c::span::Node;

use super::attributes::Attributes;
use super::convert::convert;
use super::specifiers::{Specifiers, qualifiers};
use super::{Binding, Checker, Object, Scope};
use crate::constant::{Constant, evaluate};
use crate::error::{Checked, invalid};
use crate::source::At;
use crate::tree::{Expr, ExprKind, LocalId};
use crate::types::{Length, MAX_SIZE, Type};

pub struct Declared<'a> {
    pub name: Option<&'a Node<Identifier>>,
    pub ty: Type,
    /// Those of the specifiers too.
    pub attributes: Attributes<'a>,
    /// The parameters nearest to the name, which a function definition needs.
    pub params: Option<Params<'a>>,
    /// The pointer or array nearest to the name has `restrict`.
    pub restricted: bool,
}

pub enum Params<'a> {
    Typed {
        locals: Vec<LocalId>,
        scope: Scope<'a>,
        lengths: Vec<Expr>,
    },
    /// The identifier list of a K&R definition.
    Named(&'a [Node<Identifier>]),
}

pub fn declared_name(declarator: &Node<Declarator>) -> Option<&Node<Identifier>> {
    match &declarator.node.kind.node {
        DeclaratorKind::Abstract => None,
        DeclaratorKind::Identifier(name) => Some(name),
        DeclaratorKind::Declarator(inner) => declared_name(inner),
    }
}

fn has_restrict(derived: &DerivedDeclarator) -> bool {
    let is_restrict = |qualifier: &Node<TypeQualifier>| qualifier.node == TypeQualifier::Restrict;
    match derived {
        DerivedDeclarator::Pointer(list) => list
            .iter()
            .any(|item| matches!(&item.node, PointerQualifier::TypeQualifier(found) if is_restrict(found))),
        DerivedDeclarator::Array(array) => array.node.qualifiers.iter().any(is_restrict),
        _ => false,
    }
}

impl<'a> Checker<'a> {
    pub(super) fn type_name(&mut self, name: &'a Node<TypeName>) -> Checked<Type> {
        let specifiers = self.type_specifiers(&name.node.specifiers)?;
        let declared = self.declarator(&specifiers, name.node.declarator.as_ref())?;
        let aligned = declared.attributes.traits.aligned.or(declared.ty.aligned);
        declared.attributes.refusal.map_or(Ok(Type { aligned, ..declared.ty }), Err)
    }

    pub(super) fn declarator(
        &mut self,
        specifiers: &Specifiers<'a>,
        mut syntax: Option<&'a Node<Declarator>>,
    ) -> Checked<Declared<'a>> {
        let mut declared = Declared {
            name: syntax.and_then(declared_name),
            ty: specifiers.ty.clone(),
            attributes: specifiers.attributes.clone(),
            params: None,
            restricted: false,
        };
        while let Some(Node { node: declarator, .. }) = syntax {
            self.attributes(&declarator.extensions, &mut declared.attributes)?;
            let is_pointer = |derived: &&Node<_>| matches!(derived.node, DerivedDeclarator::Pointer(_));
            let (pointers, suffixes) =
                declarator.derived.split_at(declarator.derived.iter().take_while(is_pointer).count());
            for derived in pointers.iter().chain(suffixes.iter().rev()) {
                declared.ty = self.derive(derived, &mut declared)?;
                declared.restricted = has_restrict(&derived.node);
            }
            syntax = if let DeclaratorKind::Declarator(inner) = &declarator.kind.node {
                Some(inner)
            } else {
                None
            };
        }
        declared.ty = declared.attributes.adjust(declared.ty)?;
        Ok(declared)
    }

    fn derive(&mut self, derived: &'a Node<DerivedDeclarator>, declared: &mut Declared<'a>) -> Checked<Type> {
        let (base, at) = (declared.ty.clone(), At::of(derived));
        match &derived.node {
            DerivedDeclarator::Pointer(list) | DerivedDeclarator::Block(list) => {
                let mut pointer = base.pointer();
                for item in list {
                    match &item.node {
                        PointerQualifier::TypeQualifier(qualifier) => {
                            pointer = pointer.qualified(qualifiers(&qualifier.node))
                        }
                        PointerQualifier::Extension(list) => {
                            self.attributes(list, &mut declared.attributes)?
                        }
                    }
                }
                Ok(pointer)
            }
            DerivedDeclarator::Array(array) => self.array_type(base, &array.node, at),
            _ if base.is_array() || base.is_function() => {
                invalid(at, format!("a function cannot return `{base}`"))
            }
            DerivedDeclarator::KRFunction(names) => {
                declared.params = Some(Params::Named(names));
                Ok(Type::function(base.unqualified(), None, false))
            }
            // As lang-c gives `()` where there is no name.
            DerivedDeclarator::Function(function) if function.node.parameters.is_empty() => {
                Ok(Type::function(base.unqualified(), None, false))
            }
            DerivedDeclarator::Function(function) => {
                let (checked, scope) =
                    self.scoped(Scope::default(), |c| c.with_lengths(|c| c.parameters(&function.node)));
                let (locals, lengths) = checked?;
                let types = locals.iter().map(|&local| self.unit.locals[local].ty.unqualified()).collect();
                declared.params = Some(Params::Typed { locals, scope, lengths });
                Ok(Type::function(base.unqualified(), Some(types), function.node.ellipsis == Ellipsis::Some))
            }
        }
    }

    fn array_type(&mut self, element: Type, array: &'a ArrayDeclarator, at: At) -> Checked<Type> {
        if !element.is_complete() {
            return invalid(at, format!("an array cannot hold `{element}`, whose size is unknown"));
        }
        let length = match &array.size {
            ArraySize::Unknown => Length::Unknown,
            ArraySize::VariableUnknown => Length::Variable(self.add_local(None, Type::SIZE, at)),
            ArraySize::VariableExpression(length) | ArraySize::StaticExpression(length) => {
                self.array_length(length)?
            }
        };
        if let (Length::Fixed(length), Some(size)) = (length, element.size())
            && size.saturating_mul(length) > MAX_SIZE
        {
            return invalid(at, "this array is too large");
        }
        Ok(element.array(length))
    }

    fn array_length(&mut self, syntax: &'a Node<Expression>) -> Checked<Length> {
        let (length, at) = (self.value(syntax)?, At::of(syntax));
        if !length.ty.is_int() {
            return invalid(at, format!("the length of an array must be an integer, not `{}`", length.ty));
        }
        match evaluate(&length) {
            Some(Constant::Scalar(length)) if length <= MAX_SIZE.into() => Ok(Length::Fixed(length as u64)),
            Some(Constant::Scalar(length)) if (length as i128) < 0 => {
                invalid(at, "the length of this array is negative")
            }
            Some(Constant::Scalar(_)) => invalid(at, "this array is too large"),
            _ if self.at_file_scope() => {
                invalid(at, "outside a function, the length of an array must be constant")
            }
            _ => {
                let local = self.add_local(None, Type::SIZE, at);
                let place = Box::new(self.place(Object::Local(local), at));
                self.lengths.push(Expr::new(
                    ExprKind::Assign(place, Box::new(convert(length, &Type::SIZE))),
                    Type::SIZE,
                    at,
                ));
                Ok(Length::Variable(local))
            }
        }
    }

    fn parameters(&mut self, function: &'a FunctionDeclarator) -> Checked<Vec<LocalId>> {
        let mut locals = Vec::new();
        for parameter in &function.parameters {
            let ParameterDeclaration { specifiers, declarator, extensions } = &parameter.node;
            let mut specifiers = self.specifiers(specifiers, false)?;
            self.attributes(extensions, &mut specifiers.attributes)?;
            let mut declared = self.declarator(&specifiers, declarator.as_ref())?;
            if let Some(taken) = declarator.as_ref().and_then(|syntax| self.bracketed_type(syntax)) {
                let params = if taken.is_void() { Vec::new() } else { vec![taken.decayed()] };
                declared.ty = Type::function(declared.ty.unqualified(), Some(params), false);
                declared.name = None;
            }
            if declared.ty.is_void() && declared.name.is_none() && function.parameters.len() == 1 {
                break;
            }
            let ty = declared.attributes.without_refused_values(declared.ty);
            let local = self.parameter(declared.name, ty, At::of(parameter))?;
            self.unit.locals[local].restricted = declared.restricted;
            locals.push(local);
        }
        Ok(locals)
    }

    /// The parameter `int (T)` is a function that takes a `T`, though lang-c has `T` for its name (C17 6.7.6.3).
    fn bracketed_type(&self, syntax: &Node<Declarator>) -> Option<&Type> {
        let DeclaratorKind::Declarator(inner) = &syntax.node.kind.node else { return None };
        match &inner.node.kind.node {
            DeclaratorKind::Identifier(name) if inner.node.derived.is_empty() => {
                let Binding::Typedef(ty) = self.lookup(&name.node.name)? else { return None };
                Some(ty)
            }
            _ => self.bracketed_type(inner),
        }
    }

    pub(super) fn parameter(
        &mut self,
        name: Option<&'a Node<Identifier>>,
        ty: Type,
        at: At,
    ) -> Checked<LocalId> {
        if ty.is_void() {
            return invalid(at, "a parameter cannot have the type `void`");
        }
        let ty = if ty.is_array() || ty.is_function() { ty.decayed() } else { ty };
        let Some(name) = name else { return Ok(self.add_local(None, ty, at)) };
        let local = self.add_local(Some(self.spelling(name)), ty, At::of(name));
        self.declare(name, Binding::Object(Object::Local(local)))?;
        Ok(local)
    }
}
