//! gcc's builtins, spelled out as ordinary expressions and single instructions.

use asterix_ir::{BinOp, Op, UnOp, Wrap};
use lang_c::ast::Expression;
use lang_c::span::Node;

use super::Checker;
use super::assignment::assign;
use super::call::va_list;
use super::convert::{assignable, convert, dereference, value_of};
use super::operators::{arithmetic, compare, conditional};
use crate::constant::{Constant, evaluate};
use crate::error::{Checked, invalid, unsupported};
use crate::source::At;
use crate::source::literal::Units;
use crate::tree::{Arith, Definition, Expr, ExprKind, Relation};
use crate::types::{Int, Kind, Type};

const OVERFLOW_OPS: [(&str, BinOp); 3] = [("add", BinOp::Add), ("sub", BinOp::Sub), ("mul", BinOp::Mul)];

impl<'a> Checker<'a> {
    /// The builtins that do not evaluate their arguments as a call would.
    pub(super) fn syntactic_builtin(
        &mut self,
        name: &str,
        args: &'a [Node<Expression>],
        at: At,
    ) -> Checked<Option<Expr>> {
        Ok(Some(match (name, args) {
            ("__builtin_choose_expr", [condition, a, b]) => {
                let chosen = if self.integer_constant(condition)? != 0 { a } else { b };
                self.expr(chosen)?
            }
            ("__builtin_constant_p", [operand]) => {
                let known = match evaluate(&self.value(operand)?) {
                    Some(Constant::Address(..)) => matches!(operand.node, Expression::StringLiteral(_)),
                    other => other.is_some(),
                };
                Expr::int(known.into(), Type::INT, at)
            }
            ("__builtin_classify_type", [operand]) => {
                let class = match self.type_of(operand)?.decayed().kind {
                    Kind::Int(_) => 1,
                    Kind::Pointer(_) => 5,
                    Kind::Float(_) => 8,
                    Kind::Complex(_) => 9,
                    Kind::Record(record) => 12 + i128::from(record.is_union),
                    _ => return unsupported(at, "`__builtin_classify_type` of this type"),
                };
                Expr::int(class, Type::INT, at)
            }
            ("__builtin_object_size" | "__builtin_dynamic_object_size", [_, kind]) => {
                Expr::int(if self.integer_constant(kind)? < 2 { -1 } else { 0 }, Type::SIZE, at)
            }
            (
                "__builtin_add_overflow_p" | "__builtin_sub_overflow_p" | "__builtin_mul_overflow_p",
                [a, b, model],
            ) => overflows(name, self.value(a)?, self.value(b)?, self.expr(model)?, at)?,
            _ => return Ok(None),
        }))
    }

    /// Takes the arguments only if it knows the name.
    pub(super) fn builtin(&mut self, name: &str, args: &mut Vec<Expr>, at: At) -> Checked<Option<Expr>> {
        if name.starts_with("__atomic_") || name.starts_with("__sync_") {
            return self.atomic_builtin(name, std::mem::take(args), at).map(Some);
        }
        let Some(name) =
            name.strip_prefix("__builtin_").or(super::library::is_always_inline(name).then_some(name))
        else {
            return Ok(None);
        };
        Ok(Some(match name {
            "expect" | "expect_with_probability" => first_argument(args, &Type::LONG, at)?,
            "assume_aligned" => first_argument(args, &Type::VOID.pointer(), at)?,
            "prefetch" | "va_end" | "__clear_cache" => Expr::nothing(at).after(std::mem::take(args)),
            "unreachable" => Expr::new(ExprKind::Unreachable, Type::VOID, at),
            "trap" => Expr::new(ExprKind::Unreachable, Type::VOID, at).after(vec![instruction(
                Op::Trap,
                [],
                Type::VOID,
                at,
            )]),
            "alloca" => {
                let [size] = exactly(args, at)?;
                instruction(Op::Alloca, [assignable(size, &Type::SIZE)?], Type::VOID.pointer(), at)
            }
            "va_start" if !self.current(at)?.variadic => {
                return invalid(at, "this function has no variable arguments");
            }
            "va_start" => {
                let [list, _] = exactly(args, at)?;
                instruction(Op::VaStart, [va_list(list)?], Type::VOID, at)
            }
            "va_copy" => {
                let [to, from] = exactly(args, at)?;
                let copy =
                    assign(dereference(va_list(to)?, at)?, value_of(dereference(va_list(from)?, at)?)?, at)?;
                convert(copy, &Type::VOID)
            }
            "isdigit" => {
                let [character] = exactly(args, at)?;
                let number = |value: u8| Expr::int(value.into(), Int::UInt.into(), at);
                let digit =
                    arithmetic(Arith::Sub, assignable(character, &Int::UInt.into())?, number(b'0'), at);
                compare(Relation::Le, digit, number(9), at)?
            }
            "LINE" => Expr::int(self.source.span(at).line.into(), Type::INT, at),
            "FUNCTION" | "FILE" => {
                let file = self.source.file_name(self.source.span(at).file).clone();
                let text = if name == "FILE" { file } else { self.current(at)?.name.clone() };
                value_of(
                    self.string(
                        Units { element: Int::Char, units: text.bytes().map(u32::from).collect() },
                        at,
                    ),
                )?
            }
            "strlen" => {
                return Ok(self.literal_text(args).map(|text| Expr::int(text.len() as i128, Type::SIZE, at)));
            }
            "add_overflow_p" | "sub_overflow_p" | "mul_overflow_p" => {
                return invalid(at, "this builtin takes 3 arguments");
            }
            _ if name.ends_with("_overflow") => self.overflow(name, args, at)?,
            _ => match self.bit_builtin(name, args, at)? {
                Some(result) => result,
                None => return self.float_builtin(name, args, at),
            },
        }))
    }

    /// The text of a lone argument that is a string literal.
    pub(super) fn literal_text(&self, args: &[Expr]) -> Option<&[u8]> {
        let [Expr { kind: ExprKind::Address(place), .. }] = args else { return None };
        let ExprKind::String(global) = place.kind else { return None };
        let Definition::Data(image) = &self.unit.globals[global].definition else { return None };
        image.bytes.split(|&byte| byte == 0).next()
    }

    fn bit_builtin(&mut self, name: &str, args: &mut Vec<Expr>, at: At) -> Checked<Option<Expr>> {
        let (stem, int) = match name {
            "bswap16" => ("bswap", Int::UShort),
            "bswap32" => ("bswap", Int::UInt),
            "bswap64" => ("bswap", Int::ULong),
            "bswap128" => ("bswap", Int::UInt128),
            _ if name.ends_with('l') => (name.trim_end_matches('l'), Int::ULong),
            _ => (name, Int::UInt),
        };
        if !matches!(stem, "clz" | "ctz" | "popcount" | "parity" | "ffs" | "clrsb" | "bswap") {
            return Ok(None);
        }
        let [operand] = exactly(args, at)?;
        let operand = assignable(operand, &int.into())?;
        let number = |value: u32| Expr::int(value.into(), Type::INT, at);
        let count = |op, operand| convert(unary(op, operand, at), &Type::INT);
        let mut steps = Vec::new();
        let result = match stem {
            "bswap" => unary(UnOp::SwapBytes, operand, at),
            "clz" => count(UnOp::LeadingZeros, operand),
            "ctz" => count(UnOp::TrailingZeros, operand),
            "popcount" => count(UnOp::CountOnes, operand),
            "parity" => arithmetic(Arith::And, count(UnOp::CountOnes, operand), number(1), at),
            "ffs" => {
                let x = self.bind(operand, &mut steps);
                conditional(
                    x.get(at),
                    arithmetic(Arith::Add, count(UnOp::TrailingZeros, x.get(at)), number(1), at),
                    number(0),
                    at,
                )?
            }
            _ => {
                let x = self.bind(
                    convert(operand, &Int::of_size(int.size(), true).unwrap_or(int).into()),
                    &mut steps,
                );
                let magnitude = arithmetic(
                    Arith::Xor,
                    x.get(at),
                    arithmetic(Arith::Shr, x.get(at), number(int.bits() - 1), at),
                    at,
                );
                arithmetic(Arith::Sub, count(UnOp::LeadingZeros, magnitude), number(1), at)
            }
        };
        Ok(Some(result.after(steps)))
    }

    /// Sees whether the exact result survives the conversion.
    fn overflow(&mut self, name: &str, args: &mut Vec<Expr>, at: At) -> Checked<Expr> {
        let [mut a, mut b, result] = exactly(args, at)?;
        let ty = result.ty.pointee().map_or(Type::VOID, Type::unqualified);
        if !OVERFLOW_OPS.iter().any(|(word, _)| name.starts_with(word)) {
            (a, b) = (assignable(a, &ty)?, assignable(b, &ty)?);
        }
        let mut steps = Vec::new();
        let exact = self.bind(exact_result(name, a, b, &ty, at)?, &mut steps);
        let wrapped = || convert(exact.get(at), &ty);
        steps.push(assign(dereference(result, at)?, wrapped(), at)?);
        let differs = compare(Relation::Ne, convert(wrapped(), &exact.ty), exact.get(at), at)?;
        Ok(convert(differs, &Type::BOOL).after(steps))
    }
}

/// Whether the exact result is beyond what `model` can hold, which may be a bit-field. Constants give a constant.
fn overflows(name: &str, a: Expr, b: Expr, model: Expr, at: At) -> Checked<Expr> {
    let wide = Type::from(Int::UInt128);
    let exact = convert(exact_result(name, a, b, &model.ty, at)?, &wide);
    let bits = model.bit_field().map(|field| field.width).or(model.ty.int().map(Int::bits)).unwrap_or(1);
    let number = |value: u64| Expr::new(ExprKind::Const(value.into()), wide.clone(), at);
    let above_least =
        arithmetic(Arith::Add, exact, number(u64::from(model.ty.is_signed()) << (bits - 1)), at);
    let beyond = compare(Relation::Gt, above_least, number(u64::MAX >> (64 - bits)), at)?;
    let effects = if model.has_effects { vec![value_of(model)?] } else { Vec::new() };
    Ok(convert(beyond, &Type::BOOL).after(effects))
}

/// The operation of an overflow check for the type `ty`, in a type that holds every result.
fn exact_result(name: &str, a: Expr, b: Expr, ty: &Type, at: At) -> Checked<Expr> {
    let Some((_, op)) = OVERFLOW_OPS.into_iter().find(|(word, _)| name.contains(word)) else {
        return unsupported(at, format!("`__builtin_{name}`"));
    };
    if ![&a.ty, &b.ty, ty].iter().all(|ty| ty.is_int()) {
        return invalid(at, "this builtin takes two integers, and a pointer to an integer");
    }
    if [&a.ty, &b.ty, ty].iter().any(|ty| ty.size() == Some(16)) {
        return unsupported(at, "overflow checks on `__int128`");
    }
    // Only the product of two unsigned numbers can need all 128 bits.
    let is_unsigned = op == BinOp::Mul && !a.ty.is_signed() && !b.ty.is_signed();
    let wide = Type::from(if is_unsigned { Int::UInt128 } else { Int::Int128 });
    Ok(instruction(Op::Binary(op, Wrap::Wraps), [convert(a, &wide), convert(b, &wide)], wide.clone(), at))
}

pub fn exactly<const N: usize>(args: &mut Vec<Expr>, at: At) -> Checked<[Expr; N]> {
    let plural = if N == 1 { "" } else { "s" };
    std::mem::take(args)
        .try_into()
        .or_else(|_| invalid(at, format!("this builtin takes {N} argument{plural}")))
}

pub fn instruction<const N: usize>(op: Op, args: [Expr; N], ty: Type, at: At) -> Expr {
    Expr::new(ExprKind::Instruction(op, args.into()), ty, at)
}

/// Of a constant, it gives a constant.
pub fn unary(op: UnOp, operand: Expr, at: At) -> Expr {
    let ty = operand.ty.clone();
    if let (ExprKind::Const(bits), Some(int)) = (&operand.kind, ty.int())
        && let Some(folded) =
            asterix_ir::fold(&Op::Unary(op), &[(int.ir(), int.ir().truncate(*bits))], int.ir())
    {
        return Expr::int(folded as i128, ty, at);
    }
    instruction(Op::Unary(op), [operand], ty, at)
}

/// The other arguments are hints, which count only for their side effects.
fn first_argument(args: &mut Vec<Expr>, ty: &Type, at: At) -> Checked<Expr> {
    let mut args = std::mem::take(args).into_iter();
    let Some(first) = args.next() else { return invalid(at, "this builtin needs arguments") };
    Ok(assignable(first, ty)?.after(args.filter(|hint| hint.has_effects).collect()))
}
