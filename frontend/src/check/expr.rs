//! Expressions (C17 6.5).

use lang_c::ast::{
    BinaryOperator, BinaryOperatorExpression, CastExpression, ConditionalExpression, Expression,
    GenericAssociation, GenericSelection, Identifier, MemberExpression, MemberOperator, OffsetMember,
    OffsetOfExpression, UnaryOperator, UnaryOperatorExpression,
};
use lang_c::span::Node;

use super::assignment::{assign, is_lvalue};
use super::convert::{
    address_of, assignable, convert, dereference, promote, require_scalar, require_value_type, size_of,
    value_of,
};
use super::operators::{arithmetic, binary, compare, complex_part, conditional, negate, not};
use super::{Binding, Checker};
use crate::constant::{Constant, evaluate, fold};
use crate::error::{Checked, Fault, FaultKind, invalid, unsupported};
use crate::source::literal::Units;
use crate::source::{At, Mark};
use crate::tree::{Arith, Expr, ExprKind, Initializer, Relation};
use crate::types::{Int, Type};

/// The use of a name whose declaration had a fault.
pub fn faulty<T>(at: At) -> Checked<T> {
    Err(Fault { kind: FaultKind::Consequence, at, message: String::new() })
}

impl<'a> Checker<'a> {
    /// A place or a value.
    pub(super) fn expr(&mut self, syntax: &'a Node<Expression>) -> Checked<Expr> {
        let at = At::of(syntax);
        match &syntax.node {
            Expression::Identifier(name) => self.identifier(name),
            Expression::Constant(constant)
                if let Some(Mark::Refused(what)) = self.source.mark(At::of(constant)) =>
            {
                unsupported(at, what)
            }
            Expression::Constant(constant) => self.constant(&constant.node, At::of(constant)),
            Expression::StringLiteral(literal) => Ok(self.string(self.units(At::of(literal))?, at)),
            Expression::GenericSelection(selection) => self.generic(&selection.node, At::of(selection)),
            Expression::Member(member) => self.member_access(&member.node, at),
            Expression::Call(call) => self.call(&call.node, at),
            Expression::CompoundLiteral(literal) => self.compound_literal(&literal.node, at),
            Expression::SizeOfTy(size) => self.measure_type(&size.node.0, At::of(size)),
            Expression::AlignOf(align) => {
                Ok(Expr::int(self.type_name(&align.node.0)?.align().into(), Type::SIZE, at))
            }
            Expression::SizeOfVal(size) => self.measure(&size.node.0, At::of(size)),
            Expression::UnaryOperator(unary) => self.unary(&unary.node, at),
            Expression::Cast(cast) => self.cast(&cast.node, at),
            Expression::BinaryOperator(binary) => self.binary(&binary.node, at),
            Expression::Conditional(conditional) => self.conditional(&conditional.node, at),
            Expression::Comma(list) => {
                let values = list.iter().map(|each| self.value(each)).collect::<Checked<Vec<_>>>()?;
                let ty = values.last().map_or(Type::VOID, |last| last.ty.clone());
                Ok(Expr::new(ExprKind::Sequence(values), ty, at))
            }
            Expression::OffsetOf(offset) => self.offset_of(&offset.node, at),
            Expression::VaArg(argument) => self.va_arg(&argument.node, at),
            Expression::Statement(statement) => self.statement_expression(statement, at),
        }
    }

    pub(super) fn value(&mut self, syntax: &'a Node<Expression>) -> Checked<Expr> {
        value_of(self.operand(syntax)?)
    }

    pub(super) fn condition(&mut self, syntax: &'a Node<Expression>) -> Checked<Expr> {
        require_scalar(self.value(syntax)?)
    }

    pub(super) fn integer_constant(&mut self, syntax: &'a Node<Expression>) -> Checked<i128> {
        let value = self.value(syntax)?;
        match evaluate(&value) {
            Some(Constant::Scalar(bits)) if value.ty.is_int() => Ok(bits as i128),
            _ => invalid(At::of(syntax), "an integer constant is needed here"),
        }
    }

    /// The type of an expression that is not evaluated.
    pub(super) fn type_of(&mut self, syntax: &'a Node<Expression>) -> Checked<Type> {
        let locals = self.scope().locals.len();
        let ty = self.expr(syntax)?.ty;
        if !ty.is_variably_modified() {
            self.scope().locals.truncate(locals);
        }
        Ok(ty)
    }

    fn identifier(&mut self, name: &'a Node<Identifier>) -> Checked<Expr> {
        let (text, at) = (name.node.name.as_str(), At::of(name));
        match self.lookup(text) {
            Some(Binding::Object(object)) => Ok(self.place(*object, at)),
            Some(Binding::Enumerator(value, int)) => Ok(Expr::int(*value, (*int).into(), at)),
            Some(Binding::Faulty) => faulty(at),
            Some(Binding::Typedef(_)) => invalid(at, format!("`{text}` is a type, not a value")),
            None if matches!(text, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
                let name = self.function.as_ref().map_or("", |function| &function.name);
                Ok(self
                    .string(Units { element: Int::Char, units: name.bytes().map(u32::from).collect() }, at))
            }
            None => {
                self.scope().names.insert(text, Binding::Faulty);
                invalid(at, format!("`{}` is not declared", self.spelling(name)))
            }
        }
    }

    fn generic(&mut self, selection: &'a GenericSelection, at: At) -> Checked<Expr> {
        let controlling = self.type_of(&selection.expression)?.decayed();
        let (mut types, mut chosen, mut default) = (Vec::new(), None, None);
        for association in &selection.associations {
            match &association.node {
                GenericAssociation::Default(value) => default = Some(value),
                GenericAssociation::Type(Node { node, .. }) => {
                    let ty = self.type_name(&node.type_name)?;
                    chosen = chosen.or(ty.is_compatible(&controlling).then_some(&node.expression));
                    types.push(ty);
                }
            }
        }
        match (chosen.or(default), &types[..]) {
            (_, [a, b]) if self.source.mark(at) == Some(Mark::TypesCompatible) => {
                Ok(Expr::int(a.is_like(b).into(), Type::INT, at))
            }
            (Some(value), _) => self.expr(value),
            (None, _) => invalid(at, format!("this selection has no case for `{controlling}`")),
        }
    }

    fn member_access(&mut self, access: &'a MemberExpression, at: At) -> Checked<Expr> {
        let base = match access.operator.node {
            MemberOperator::Direct => self.expr(&access.expression)?,
            MemberOperator::Indirect => {
                dereference(self.value(&access.expression)?, At::of(&access.expression))?
            }
        };
        member(base, &access.identifier, at)
    }

    fn offset_of(&mut self, syntax: &'a OffsetOfExpression, at: At) -> Checked<Expr> {
        let null = Expr::int(0, self.type_name(&syntax.type_name)?.pointer(), at);
        let mut place = member(dereference(null, at)?, &syntax.designator.node.base, at)?;
        for step in &syntax.designator.node.members {
            place = match &step.node {
                OffsetMember::Member(name) => member(place, name, at)?,
                OffsetMember::IndirectMember(name) => member(dereference(value_of(place)?, at)?, name, at)?,
                OffsetMember::Index(index) => {
                    dereference(binary(Arith::Add, value_of(place)?, self.value(index)?, at)?, at)?
                }
            };
        }
        Ok(convert(take_address(place, at)?, &Type::SIZE))
    }

    fn measure_type(&mut self, name: &'a Node<lang_c::ast::TypeName>, at: At) -> Checked<Expr> {
        let (ty, lengths) = self.with_lengths(|c| c.type_name(name))?;
        let size = size_of(&ty, at)?;
        Ok(match self.source.mark(at) {
            Some(_) => Expr::int(ty.align().into(), Type::SIZE, at),
            None if ty.is_variable_length() => size.after(lengths),
            None => size,
        })
    }

    /// `sizeof`, `_Alignof` or `_Alignas` of an expression.
    fn measure(&mut self, operand: &'a Node<Expression>, at: At) -> Checked<Expr> {
        let mark = self.source.mark(at);
        if mark == Some(Mark::AlignAs) {
            return self.value(operand);
        }
        let operand = self.expr(operand)?;
        if operand.bit_field().is_some() {
            return invalid(at, "a bit-field has no size or alignment in bytes");
        }
        if mark.is_none() {
            let size = size_of(&operand.ty, at)?;
            return Ok(if operand.ty.is_variable_length() {
                size.after(vec![value_of(operand)?])
            } else {
                size
            });
        }
        let align = match operand.kind {
            ExprKind::Local(local) => self.unit.locals[local].align,
            ExprKind::Global(global) => {
                self.unit.globals[global].traits.aligned.unwrap_or(operand.ty.align())
            }
            ExprKind::Member { align, .. } => align,
            _ => operand.ty.align(),
        };
        Ok(Expr::int(align.into(), Type::SIZE, at))
    }

    fn unary(&mut self, syntax: &'a UnaryOperatorExpression, at: At) -> Checked<Expr> {
        use UnaryOperator::*;
        let operator = &syntax.operator.node;
        match (operator, self.source.mark(At::of(&syntax.operator))) {
            (Plus, Some(mark)) => {
                return complex_part(self.expr(&syntax.operand)?, mark == Mark::Imaginary, at);
            }
            (Address, _) => return take_address(self.expr(&syntax.operand)?, at),
            (PostIncrement | PostDecrement | PreIncrement | PreDecrement, _) => {
                let op =
                    if matches!(operator, PostIncrement | PreIncrement) { Arith::Add } else { Arith::Sub };
                let place = self.expr(&syntax.operand)?;
                return self.update(
                    place,
                    op,
                    Expr::int(1, Type::INT, at),
                    matches!(operator, PostIncrement | PostDecrement),
                    at,
                );
            }
            _ => {}
        }
        let value = self.value(&syntax.operand)?;
        match operator {
            Indirection => dereference(value, at),
            Negate => Ok(not(require_scalar(value)?, at)),
            Plus if value.ty.is_arithmetic() => Ok(promote(value)),
            Minus if value.ty.is_arithmetic() => Ok(negate(value, at)),
            Complement if value.ty.is_int() => {
                let ones = Expr::int(-1, value.ty.promoted_argument(), at);
                Ok(arithmetic(Arith::Xor, value, ones, at))
            }
            Complement if value.ty.is_complex() => self.conjugate(value, at),
            _ => invalid(at, format!("this operator cannot take `{}`", value.ty)),
        }
    }

    fn cast(&mut self, cast: &'a CastExpression, at: At) -> Checked<Expr> {
        let (ty, lengths) = self.with_lengths(|c| c.type_name(&cast.type_name))?;
        let value = self.value(&cast.expression)?;
        let converted = match ty.record() {
            _ if ty.is_void() => convert(value, &ty),
            Some(record)
                if record.is_union && record.fields().iter().any(|field| field.ty.is_like(&value.ty)) =>
            {
                self.union_of(value, &ty)?
            }
            _ => assignable(Expr { at, ..value }, &ty.unqualified())?,
        };
        Ok(converted.after(lengths))
    }

    /// A union that holds the value.
    fn union_of(&mut self, value: Expr, ty: &Type) -> Checked<Expr> {
        let at = value.at;
        require_value_type(ty, at)?;
        let initializer = Initializer::of(value);
        value_of(Expr::new(
            ExprKind::Literal(self.add_local(None, ty.clone(), at), initializer),
            ty.clone(),
            at,
        ))
    }

    fn binary(&mut self, syntax: &'a BinaryOperatorExpression, at: At) -> Checked<Expr> {
        let operator = classify(&syntax.operator.node);
        let assigns = matches!(operator, Operator::Assign | Operator::Update(_));
        let a = if assigns { self.expr(&syntax.lhs)? } else { self.value(&syntax.lhs)? };
        let b = self.value(&syntax.rhs)?;
        match operator {
            Operator::Index if a.ty.pointee().or(b.ty.pointee()).is_some_and(|to| !to.is_function()) => {
                dereference(binary(Arith::Add, a, b, at)?, at)
            }
            Operator::Index => invalid(a.at, format!("`{}` cannot be subscripted", a.ty)),
            Operator::Arith(op) => binary(op, a, b, at),
            Operator::Compare(relation) => compare(relation, a, b, at),
            Operator::Logical(join) => Ok(fold(Expr::new(
                join(Box::new(require_scalar(a)?), Box::new(require_scalar(b)?)),
                Type::INT,
                at,
            ))),
            Operator::Assign => assign(a, b, at),
            Operator::Update(op) => self.update(a, op, b, false, at),
        }
    }

    fn conditional(&mut self, syntax: &'a ConditionalExpression, at: At) -> Checked<Expr> {
        let condition = self.condition(&syntax.condition)?;
        if self.source.mark(At::of(&syntax.then_expression)) != Some(Mark::Omitted) {
            return conditional(
                condition,
                self.value(&syntax.then_expression)?,
                self.value(&syntax.else_expression)?,
                at,
            );
        }
        let otherwise = self.value(&syntax.else_expression)?;
        if let ExprKind::Const(bits) = condition.kind {
            let copy = Expr::new(ExprKind::Const(bits), condition.ty.clone(), at);
            return conditional(condition, copy, otherwise, at);
        }
        let mut steps = Vec::new();
        let first = self.bind(condition, &mut steps);
        Ok(conditional(first.get(at), first.get(at), otherwise, at)?.after(steps))
    }
}

fn take_address(place: Expr, at: At) -> Checked<Expr> {
    if !is_lvalue(&place) || place.bit_field().is_some() {
        return invalid(at, "this has no address");
    }
    Ok(Expr { at, ..address_of(place) })
}

/// Looks through anonymous structs and unions.
fn member(base: Expr, name: &Node<Identifier>, at: At) -> Checked<Expr> {
    let text = &name.node.name;
    let Some(field) = base.ty.record().and_then(|record| Some(record.fields()[record.find(text)?].clone()))
    else {
        let reason = if base.ty.record().is_some() && !base.ty.is_complete() {
            "is not defined, so it has"
        } else {
            "has"
        };
        return invalid(At::of(name), format!("`{}` {reason} no member `{text}`", base.ty));
    };
    let ty = field.ty.qualified(base.ty.quals);
    let kind =
        ExprKind::Member { base: Box::new(base), offset: field.offset, align: field.align, bits: field.bits };
    let place = Expr::new(kind, ty, at);
    if field.name.is_some() { Ok(place) } else { member(place, name, at) }
}

enum Operator {
    Index,
    Arith(Arith),
    Compare(Relation),
    Logical(fn(Box<Expr>, Box<Expr>) -> ExprKind),
    Assign,
    Update(Arith),
}

fn classify(operator: &BinaryOperator) -> Operator {
    use BinaryOperator as B;
    match operator {
        B::Index => Operator::Index,
        B::Multiply => Operator::Arith(Arith::Mul),
        B::Divide => Operator::Arith(Arith::Div),
        B::Modulo => Operator::Arith(Arith::Rem),
        B::Plus => Operator::Arith(Arith::Add),
        B::Minus => Operator::Arith(Arith::Sub),
        B::ShiftLeft => Operator::Arith(Arith::Shl),
        B::ShiftRight => Operator::Arith(Arith::Shr),
        B::BitwiseAnd => Operator::Arith(Arith::And),
        B::BitwiseXor => Operator::Arith(Arith::Xor),
        B::BitwiseOr => Operator::Arith(Arith::Or),
        B::Less => Operator::Compare(Relation::Lt),
        B::Greater => Operator::Compare(Relation::Gt),
        B::LessOrEqual => Operator::Compare(Relation::Le),
        B::GreaterOrEqual => Operator::Compare(Relation::Ge),
        B::Equals => Operator::Compare(Relation::Eq),
        B::NotEquals => Operator::Compare(Relation::Ne),
        B::LogicalAnd => Operator::Logical(ExprKind::And),
        B::LogicalOr => Operator::Logical(ExprKind::Or),
        B::Assign => Operator::Assign,
        B::AssignMultiply => Operator::Update(Arith::Mul),
        B::AssignDivide => Operator::Update(Arith::Div),
        B::AssignModulo => Operator::Update(Arith::Rem),
        B::AssignPlus => Operator::Update(Arith::Add),
        B::AssignMinus => Operator::Update(Arith::Sub),
        B::AssignShiftLeft => Operator::Update(Arith::Shl),
        B::AssignShiftRight => Operator::Update(Arith::Shr),
        B::AssignBitwiseAnd => Operator::Update(Arith::And),
        B::AssignBitwiseXor => Operator::Update(Arith::Xor),
        B::AssignBitwiseOr => Operator::Update(Arith::Or),
    }
}
