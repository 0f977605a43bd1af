//! Statements for instructions on vectors: one for each register.

use asterix_ir::{Inst, Op};

use super::Body;
use crate::c::expr::Expr;
use crate::c::types::CType;
use crate::c::vector::{Second, Vectors};

impl<'a> Body<'a> {
    pub(super) fn vectors(&self) -> Vectors<'a> {
        Vectors::new(&self.file.support, self.file.dialect)
    }

    pub(super) fn vector(&mut self, inst: &Inst) {
        let (func, vectors) = (self.func, self.vectors());
        if let Op::Store(order) = inst.op {
            for (at, part) in self.parts(inst.args[1]).iter().enumerate() {
                let place = self.place_at(inst.args[0], at as u64 * part.ty.ty().size(), part.ty, order);
                self.statement(format!("{place} = {part}"));
            }
            return;
        }
        let (result, ty) = (inst.results[0], func.ty(inst.results[0]));
        let parts = match inst.op {
            Op::Load(order) => {
                let types = vectors.types(ty).into_iter().zip(0..);
                types
                    .map(|(part, at)| self.place_at(inst.args[0], at * part.ty().size(), part, order))
                    .collect()
            }
            _ => {
                let args: Vec<_> = inst.args.iter().map(|&arg| self.parts(arg).to_vec()).collect();
                // A count that is the same in all lanes makes a quicker shift.
                let splat = inst
                    .args
                    .get(1)
                    .and_then(|&count| func.producer(count))
                    .filter(|inst| inst.op == Op::Splat);
                let second = splat.map_or(Second::Varying, |splat| {
                    func.const_bits(splat.args[0]).map_or(Second::Uniform, Second::Constant)
                });
                let mut keep = |expr: Expr| self.temporary("v", expr.ty, &expr);
                vectors.compute(&inst.op, &args, second, ty, &mut keep)
            }
        };
        if ty.is_vector() {
            self.declare(
                result,
                result,
                CType::signed(ty),
                Some(parts.into()),
                self.placement.uses(result) > 0,
            );
        } else {
            self.define(result, parts[0].clone());
        }
    }
}
