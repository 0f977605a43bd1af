//! The `__atomic` and `__sync` builtins, on which `<stdatomic.h>` rests. Every order is taken as the strongest.

use asterix_ir::{AtomicOp, BinOp, Op, Order, Wrap};

use super::Checker;
use super::assignment::assign;
use super::builtins::{exactly, instruction};
use super::convert::{assignable, convert, dereference, value_of};
use super::operators::{compare, conditional};
use crate::error::{Checked, invalid, unsupported};
use crate::source::At;
use crate::tree::{Expr, Relation};
use crate::types::{Int, Type};

/// The object that a builtin works on.
struct Target {
    address: Expr,
    ty: Type,
    /// The unsigned integer of the same size, in which the work is done.
    word: Type,
    at: At,
}

impl Checker<'_> {
    pub(super) fn atomic_builtin(&mut self, name: &str, mut args: Vec<Expr>, at: At) -> Checked<Expr> {
        let is_sync = name.starts_with("__sync_");
        let operation = name.trim_start_matches("__sync_").trim_start_matches("__atomic_");
        // A name may end in the size, which the pointer gives too.
        let sized = ["_1", "_2", "_4", "_8", "_16"].iter().find_map(|size| operation.strip_suffix(size));
        let operation = match sized {
            Some("load") => "load_n",
            Some("store") => "store_n",
            Some("exchange") => "exchange_n",
            Some("compare_exchange") => "compare_exchange_n",
            other => other.unwrap_or(operation),
        };
        if let (Some(stem), Some(address)) = (sized, args.first())
            && !name.ends_with(&format!("_{}", address.ty.pointee().and_then(Type::size).unwrap_or(0)))
        {
            return unsupported(at, format!("an atomic `{stem}` of another size than its object's"));
        }
        match operation {
            "synchronize" | "thread_fence" | "signal_fence" => {
                return Ok(instruction(Op::Fence, [], Type::VOID, at).after(args));
            }
            "always_lock_free" | "is_lock_free" => {
                let [size, _] = exactly(&mut args, at)?;
                return Ok(convert(
                    compare(Relation::Le, size, Expr::int(8, Type::INT, at), at)?,
                    &Type::BOOL,
                ));
            }
            _ => {}
        }
        let operands = match operation {
            "load_n" | "lock_release" | "test_and_set" | "clear" => 1,
            "exchange"
            | "compare_exchange"
            | "compare_exchange_n"
            | "bool_compare_and_swap"
            | "val_compare_and_swap" => 3,
            _ => 2,
        };
        if args.len() < operands + usize::from(!is_sync) {
            return invalid(at, "this builtin needs more arguments");
        }
        let orders = args.split_off(operands).into_iter().filter(|order| order.has_effects).collect();
        let mut address = args.remove(0);
        if matches!(operation, "test_and_set" | "clear") {
            address = assignable(address, &Type::from(Int::UChar).pointer())?;
        }
        let mut target = Target::new(address, at)?;
        if sized.is_some() {
            target.ty = target.word.clone();
        }
        Ok(self.atomic_operation(operation, target, &mut args)?.after(orders))
    }

    fn atomic_operation(&mut self, operation: &str, target: Target, args: &mut Vec<Expr>) -> Checked<Expr> {
        let (ty, word, at) = (target.ty.clone(), target.word.clone(), target.at);
        let direct = |value: Expr| Ok(convert(assignable(value, &ty)?, &word));
        let place = |pointer: Expr| dereference(assignable(pointer, &word.clone().pointer())?, at);
        let indirect = |pointer: Expr| value_of(place(pointer)?);
        let mut next = || args.remove(0);
        let result = match operation {
            "load" => assign(place(next())?, target.load(), at)?,
            "load_n" => return assignable(target.load(), &ty),
            "store" => target.store(indirect(next())?),
            "store_n" => target.store(direct(next())?),
            "clear" | "lock_release" => target.store(Expr::int(0, word.clone(), at)),
            "exchange" => {
                let old = target.update(AtomicOp::Exchange, indirect(next())?);
                assign(place(next())?, old, at)?
            }
            "exchange_n" | "lock_test_and_set" => {
                return assignable(target.update(AtomicOp::Exchange, direct(next())?), &ty);
            }
            "test_and_set" => {
                return Ok(convert(
                    target.update(AtomicOp::Exchange, Expr::int(1, word.clone(), at)),
                    &Type::BOOL,
                ));
            }
            "val_compare_and_swap" => return assignable(target.swap(direct(next())?, direct(next())?), &ty),
            "bool_compare_and_swap" => {
                let mut steps = Vec::new();
                let expected = self.bind(direct(next())?, &mut steps);
                let old = target.swap(expected.get(at), direct(next())?);
                return Ok(
                    convert(compare(Relation::Eq, old, expected.get(at), at)?, &Type::BOOL).after(steps)
                );
            }
            "compare_exchange" => return self.compare_exchange(target, next(), indirect(next())?),
            "compare_exchange_n" => return self.compare_exchange(target, next(), direct(next())?),
            _ => return self.fetch(operation, target, direct(next())?),
        };
        Ok(convert(result, &Type::VOID))
    }

    /// On failure, what was found replaces what was expected.
    fn compare_exchange(&mut self, target: Target, expected: Expr, new: Expr) -> Checked<Expr> {
        let (at, mut steps) = (target.at, Vec::new());
        let pointer = self.bind(assignable(expected, &target.word.clone().pointer())?, &mut steps);
        let expected = self.bind(value_of(dereference(pointer.get(at), at)?)?, &mut steps);
        let found = self.bind(target.swap(expected.get(at), new), &mut steps);
        let failure = Expr::int(0, Type::INT, at).after(vec![assign(
            dereference(pointer.get(at), at)?,
            found.get(at),
            at,
        )?]);
        let succeeded = compare(Relation::Eq, found.get(at), expected.get(at), at)?;
        Ok(convert(conditional(succeeded, Expr::int(1, Type::INT, at), failure, at)?, &Type::BOOL)
            .after(steps))
    }

    /// `fetch_add` gives the old value and `add_fetch` the new one, and so on.
    fn fetch(&mut self, operation: &str, target: Target, operand: Expr) -> Checked<Expr> {
        let (ty, word, at) = (target.ty.clone(), target.word.clone(), target.at);
        let gives_old = operation.strip_prefix("fetch_and_").or(operation.strip_prefix("fetch_"));
        let (atomic, op) =
            match gives_old.or(operation.strip_suffix("_and_fetch")).or(operation.strip_suffix("_fetch")) {
                Some("add") => (AtomicOp::Add, BinOp::Add),
                Some("sub") => (AtomicOp::Sub, BinOp::Sub),
                Some("and") => (AtomicOp::And, BinOp::And),
                Some("nand") => (AtomicOp::Nand, BinOp::And),
                Some("or") => (AtomicOp::Or, BinOp::Or),
                Some("xor") => (AtomicOp::Xor, BinOp::Xor),
                _ => return unsupported(at, format!("the atomic operation `{operation}`")),
            };
        let mut steps = Vec::new();
        let operand = self.bind(operand, &mut steps);
        let mut result = target.update(atomic, operand.get(at));
        let apply = |op, a, b| instruction(Op::Binary(op, Wrap::Wraps), [a, b], word.clone(), at);
        if gives_old.is_none() {
            result = apply(op, result, operand.get(at));
            if atomic == AtomicOp::Nand {
                result = apply(BinOp::Xor, result, Expr::int(-1, word.clone(), at));
            }
        }
        Ok(assignable(result, &ty)?.after(steps))
    }
}

impl Target {
    fn new(address: Expr, at: At) -> Checked<Target> {
        let Some((ty, size)) = address.ty.pointee().and_then(|ty| Some((ty.unqualified(), ty.size()?)))
        else {
            return invalid(
                address.at,
                format!("a pointer to an object is needed here, not `{}`", address.ty),
            );
        };
        match Int::of_size(size, false) {
            Some(word) => Ok(Target { address, ty, word: word.into(), at }),
            None => unsupported(at, format!("atomic objects of {size} bytes")),
        }
    }

    fn load(self) -> Expr {
        instruction(Op::Load(Order::Atomic), [self.address], self.word, self.at)
    }

    fn store(self, value: Expr) -> Expr {
        instruction(Op::Store(Order::Atomic), [self.address, value], Type::VOID, self.at)
    }

    fn update(self, op: AtomicOp, operand: Expr) -> Expr {
        instruction(Op::AtomicUpdate(op), [self.address, operand], self.word, self.at)
    }

    fn swap(self, expected: Expr, new: Expr) -> Expr {
        instruction(Op::CompareSwap, [self.address, expected, new], self.word, self.at)
    }
}
