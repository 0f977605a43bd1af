//! The builtins behind the macros of `<math.h>` and `<complex.h>`.

use asterix_ir::{Cast, Cmp, Op, UnOp};

use super::builtins::{exactly, instruction, unary};
use super::convert::{assignable, common_type, convert};
use super::operators::{arithmetic, compare, complex_part, conditional, negate, not};
use super::{Checker, Temp, library};
use crate::constant::{parse_float, smallest_normal};
use crate::error::{Checked, invalid};
use crate::source::At;
use crate::tree::{Arith, Expr, ExprKind, Relation};
use crate::types::{Float, Kind, Type};

impl Checker<'_> {
    pub(super) fn float_builtin(
        &mut self,
        name: &str,
        args: &mut Vec<Expr>,
        at: At,
    ) -> Checked<Option<Expr>> {
        for (stem, float) in library::precisions(name) {
            let complex = |args: &mut Vec<Expr>| {
                let [operand] = exactly(args, at)?;
                assignable(operand, &Kind::Complex(float).into())
            };
            return Ok(Some(match stem {
                "inf" | "huge_val" => named("inf", float, at),
                "nan" if self.literal_text(args) == Some(b"") => named("nan", float, at),
                "creal" | "cimag" => complex_part(complex(args)?, stem == "cimag", at)?,
                "conj" => self.conjugate(complex(args)?, at)?,
                "complex" => match exactly(args, at)? {
                    [a, b] if matches!(a.ty.kind, Kind::Float(_)) && a.ty.is_like(&b.ty) => {
                        from_parts(a, b, at)
                    }
                    _ => return invalid(at, "the two parts must have the same real floating type"),
                },
                "isnan" | "isinf" | "isinf_sign" | "isfinite" | "finite" | "isnormal" | "signbit"
                | "fpclassify" => self.classify(stem, std::mem::take(args), at)?,
                "isgreater" | "isgreaterequal" | "isless" | "islessequal" | "islessgreater"
                | "isunordered" => self.quiet_comparison(stem, exactly(args, at)?, at)?,
                "tgmath" => self.type_generic(std::mem::take(args), at)?,
                _ => continue,
            }));
        }
        Ok(None)
    }

    /// A macro of `<tgmath.h>` (C17 7.25): the candidate functions, and then the arguments.
    fn type_generic(&mut self, mut functions: Vec<Expr>, at: At) -> Checked<Expr> {
        let params = |function: &Expr| {
            function
                .ty
                .pointee()
                .and_then(Type::prototype)
                .and_then(|prototype| prototype.params.clone())
                .unwrap_or_default()
        };
        let first = functions.first().map(params).unwrap_or_default();
        let args = functions.split_off(functions.len().saturating_sub(first.len()));
        let varies = |&index: &usize| {
            functions
                .iter()
                .any(|other| params(other).get(index).is_some_and(|ty| !ty.is_like(&first[index])))
        };
        let generic: Vec<usize> = (0..args.len()).filter(varies).collect();
        let precision = generic.iter().map(|&index| args[index].ty.float().unwrap_or(Float::Double)).max();
        let is_complex = generic.iter().any(|&index| args[index].ty.is_complex());
        let suits = |ty: &Type| ty.float() >= precision && (ty.is_complex() || !is_complex);
        let candidates = functions
            .into_iter()
            .filter_map(|function| Some((params(&function).get(*generic.first()?)?.clone(), function)));
        match candidates.filter(|(ty, _)| suits(ty)).min_by_key(|(ty, _)| (ty.is_complex(), ty.float())) {
            Some((_, function)) => self.call_with(function, args, at),
            None => invalid(at, "no function of this family takes such arguments"),
        }
    }

    pub(super) fn conjugate(&mut self, value: Expr, at: At) -> Checked<Expr> {
        let mut steps = Vec::new();
        let z = self.bind(value, &mut steps);
        let imaginary = negate(complex_part(z.get(at), true, at)?, at);
        Ok(from_parts(complex_part(z.get(at), false, at)?, imaginary, at).after(steps))
    }

    /// The number comes last; `fpclassify` takes its five answers before it.
    fn classify(&mut self, name: &str, mut args: Vec<Expr>, at: At) -> Checked<Expr> {
        let Some((Kind::Float(float), operand)) =
            args.pop().map(|operand| (operand.ty.kind.clone(), operand))
        else {
            return invalid(at, "this builtin needs a real floating argument");
        };
        let mut steps = Vec::new();
        let x = self.bind(operand, &mut steps);
        let number = |value| Expr::int(value, Type::INT, at);
        let magnitude = || unary(UnOp::FAbs, x.get(at), at);
        let is_infinite = || compare(Relation::Eq, magnitude(), named("inf", float, at), at);
        let classes = |[nan, infinite, normal, subnormal, zero]: [Expr; 5]| {
            let least = Expr::new(ExprKind::Const(smallest_normal(float)), float.into(), at);
            let small = conditional(x.get(at), subnormal, zero, at)?;
            let finite = conditional(compare(Relation::Ge, magnitude(), least, at)?, normal, small, at)?;
            conditional(unordered(&x, &x, at), nan, conditional(is_infinite()?, infinite, finite, at)?, at)
        };
        let result = match name {
            "isnan" => unordered(&x, &x, at),
            "isinf" => is_infinite()?,
            "isinf_sign" => {
                let sign = conditional(
                    compare(Relation::Eq, x.get(at), magnitude(), at)?,
                    number(1),
                    number(-1),
                    at,
                )?;
                conditional(is_infinite()?, sign, number(0), at)?
            }
            "isfinite" | "finite" => {
                not(arithmetic(Arith::Or, unordered(&x, &x, at), is_infinite()?, at), at)
            }
            "isnormal" => classes([0, 0, 1, 0, 0].map(number))?,
            "signbit" => sign_bit(x.get(at), float, at)?,
            _ => classes(exactly(&mut args, at)?)?,
        };
        Ok(result.after(steps))
    }

    /// Unlike the operators, these raise no flag for a NaN.
    fn quiet_comparison(&mut self, name: &str, [a, b]: [Expr; 2], at: At) -> Checked<Expr> {
        let ty = common_type(&a.ty, &b.ty);
        if !a.ty.is_real() || !b.ty.is_real() || ty.is_int() {
            return invalid(at, "this builtin needs real floating arguments");
        }
        let mut steps = Vec::new();
        let (b, a) = (self.bind(convert(b, &ty), &mut steps), self.bind(convert(a, &ty), &mut steps));
        let relation = match name {
            "isgreater" => Relation::Gt,
            "isgreaterequal" => Relation::Ge,
            "isless" => Relation::Lt,
            "islessequal" => Relation::Le,
            "islessgreater" => Relation::Ne,
            _ => return Ok(unordered(&a, &b, at).after(steps)),
        };
        let holds = compare(relation, a.get(at), b.get(at), at)?;
        Ok(conditional(unordered(&a, &b, at), Expr::int(0, Type::INT, at), holds, at)?.after(steps))
    }
}

fn named(text: &str, float: Float, at: At) -> Expr {
    Expr::new(
        ExprKind::Const(parse_float(text, float).expect("`inf` and `nan` are numbers")),
        float.into(),
        at,
    )
}

fn from_parts(real: Expr, imaginary: Expr, at: At) -> Expr {
    let ty = Kind::Complex(real.ty.float().unwrap_or(Float::Double)).into();
    Expr::new(ExprKind::Complex(Box::new(real), Box::new(imaginary)), ty, at)
}

fn unordered(a: &Temp, b: &Temp, at: At) -> Expr {
    instruction(Op::Compare(Cmp::Unordered), [a.get(at), b.get(at)], Type::INT, at)
}

/// The value for a negative number is the one that gcc's code happens to give.
fn sign_bit(value: Expr, float: Float, at: At) -> Checked<Expr> {
    let (bits, when_set) = match float {
        Float::Single => (instruction(Op::Cast(Cast::Bits), [value], Type::INT, at), i32::MIN),
        Float::Double => (instruction(Op::Cast(Cast::Bits), [value], Type::LONG, at), 1),
        Float::Extended => {
            (instruction(Op::Cast(Cast::Bits), [convert(value, &Float::Double.into())], Type::LONG, at), 512)
        }
    };
    let number = |value: i32| Expr::int(value.into(), Type::INT, at);
    conditional(compare(Relation::Lt, bits, number(0), at)?, number(when_set), number(0), at)
}
