//! What gcc takes for a constant, beyond what C asks: library calls, and parts of `const` objects.

use lang_c::ast::Expression;
use lang_c::span::Node;

use super::{Checker, Object, library};
use crate::constant::{self, Constant, evaluate, math};
use crate::error::Checked;
use crate::tree::{Definition, Expr, ExprKind, Naming};

/// Those of the functions that are folded whose names C90 reserves.
const IN_C90: &str = "abs acos asin atan atan2 ceil cos cosh exp fabs floor fmod labs log log10 pow sin sinh sqrt strlen tan tanh";

impl<'a> Checker<'a> {
    /// Replaces a call by its result, if it calls a known function on constants.
    pub(super) fn fold_call(&self, call: Expr) -> Expr {
        match self.call_result(&call) {
            Some(bits) => Expr::new(ExprKind::Const(bits), call.ty, call.at),
            None => call,
        }
    }

    fn call_result(&self, call: &Expr) -> Option<u128> {
        let ExprKind::Call { callee, args, .. } = &call.kind else { return None };
        let function = &self.unit.globals[callee.named_function()?];
        let name = &*function.name;
        let scalar = |arg: &Expr| if let Constant::Scalar(bits) = evaluate(arg)? { Some(bits) } else { None };
        let (numbers, text) =
            (args.iter().map(scalar).collect::<Option<Vec<u128>>>(), self.literal_text(args));
        if numbers.is_none() && text.is_none()
            || !self.source.folds_library_calls
            || self.source.is_strict_c90 && !IN_C90.split(' ').any(|known| known == name)
            || function.naming != Naming::External
            || function.ty.prototype()?.params.is_none()
            || !library::signature(name)?.is_compatible(&function.ty)
        {
            return None;
        }
        match (name, numbers.as_deref()) {
            ("strlen", _) => Some(text?.len() as u128),
            ("abs" | "labs" | "llabs", Some(&[x])) => Some(call.ty.int()?.wrap((x as i128).unsigned_abs())),
            (_, numbers) => {
                let (stem, format) =
                    library::precisions(name).find(|&(_, format)| call.ty.float() == Some(format))?;
                math::call(stem, numbers.filter(|_| call.ty.is_real())?, format)
            }
        }
    }

    /// As [`expr`](Self::expr), but a static initializer may read constant objects.
    pub(super) fn operand(&mut self, syntax: &'a Node<Expression>) -> Checked<Expr> {
        let expr = self.expr(syntax)?;
        let known = match expr.kind {
            _ if !self.in_static_initializer => None,
            ExprKind::Local(local) => self.known_values.get(&Object::Local(local)).copied(),
            ExprKind::Global(global) => self.known_values.get(&Object::Global(global)).copied(),
            _ => self.stored_number(&expr),
        };
        Ok(match known {
            Some(bits) => Expr::new(ExprKind::Const(bits), expr.ty.unqualified(), expr.at),
            None => expr,
        })
    }

    /// The number in a place that is part of a string, or of an initialized `const` object.
    fn stored_number(&self, place: &Expr) -> Option<u128> {
        if !place.ty.is_real() || place.bit_field().is_some() || place.ty.quals.volatile {
            return None;
        }
        let Constant::Address(global, start) = constant::address(place)? else { return None };
        let Definition::Data(image) = &self.unit.globals[global].definition else { return None };
        let start = u64::try_from(start).ok()?;
        let end = start + place.ty.size()?;
        let after = image.addresses.partition_point(|&(offset, ..)| offset + 8 <= start);
        let holds_address = image.addresses.get(after).is_some_and(|&(offset, ..)| offset < end);
        if !image.read_only || end > image.size || holds_address {
            return None;
        }
        let byte = |offset: u64| u128::from(image.bytes.get(offset as usize).copied().unwrap_or(0));
        let bits = (start..end).rev().fold(0, |bits, offset| bits << 8 | byte(offset));
        Some(place.ty.int().map_or(bits, |int| int.wrap(bits)))
    }
}
