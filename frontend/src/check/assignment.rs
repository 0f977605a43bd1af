//! Assignment, increment and decrement (C17 6.5.2.4, 6.5.16).

use super::Checker;
use super::convert::{assignable, bit_field_type, convert, require_value_type};
use super::operators::binary;
use crate::error::{Checked, invalid};
use crate::source::At;
use crate::tree::{Arith, Expr, ExprKind};
use crate::types::{Kind, Type};

pub fn assign(place: Expr, value: Expr, at: At) -> Checked<Expr> {
    require_modifiable(&place)?;
    let (value, ty, read_as) = (assignable(value, &place.ty)?, place.ty.unqualified(), read_type(&place));
    Ok(convert(Expr::new(ExprKind::Assign(Box::new(place), Box::new(value)), ty, at), &read_as))
}

impl Checker<'_> {
    /// `place op= operand`. As in gcc, an operand with side effects is evaluated before the place is.
    pub(super) fn update(
        &mut self,
        place: Expr,
        op: Arith,
        mut operand: Expr,
        gives_old: bool,
        at: At,
    ) -> Checked<Expr> {
        let mut steps = Vec::new();
        if operand.has_effects || place.ty.quals.atomic {
            operand = self.bind(operand, &mut steps).get(at);
        }
        Ok(self.modify(place, gives_old, at, |old| binary(op, old, operand, at))?.after(steps))
    }

    pub(super) fn modify(
        &mut self,
        place: Expr,
        gives_old: bool,
        at: At,
        new: impl FnOnce(Expr) -> Checked<Expr>,
    ) -> Checked<Expr> {
        require_modifiable(&place)?;
        let (old, read_as) = (self.new_temp(&place.ty), read_type(&place));
        let new = Box::new(assignable(new(convert(old.get(place.at), &read_as))?, &place.ty)?);
        Ok(convert(
            Expr::new(ExprKind::Update { place: Box::new(place), old: old.id, new, gives_old }, old.ty, at),
            &read_as,
        ))
    }
}

fn read_type(place: &Expr) -> Type {
    bit_field_type(place).unwrap_or(place.ty.unqualified())
}

pub fn is_lvalue(expr: &Expr) -> bool {
    if let ExprKind::Member { base, .. } = &expr.kind { is_lvalue(base) } else { expr.is_place() }
}

fn require_modifiable(place: &Expr) -> Checked<()> {
    if !is_lvalue(place) || place.ty.is_array() || place.ty.is_function() {
        return invalid(place.at, "this cannot be assigned to");
    }
    if has_constant_part(&place.ty) {
        return invalid(place.at, format!("this has the type `{}`, and is read-only", place.ty));
    }
    require_value_type(&place.ty, place.at)
}

fn has_constant_part(ty: &Type) -> bool {
    ty.quals.constant
        || matches!(&ty.kind, Kind::Record(record) if record.fields().iter().any(|field| !field.ty.is_array() && has_constant_part(&field.ty)))
}
