//! Fuses a product with the one sum that takes it, in the functions that allow that.
//!
//! ```text
//! before: t = a * b; r = c - t
//! after:  r = fma(-a, b, c)
//! ```
//!
//! This changes how the program rounds, so it is done once, before any pass copies code. Every copy of a loop,
//! in vectors, in a tile or on a serial path, then rounds alike. Inlining comes later too, so code keeps to the
//! flags of its own file.

use asterix_ir::{BinOp, Builder, Function, InstId, Module, Op, Type, UnOp, Value, Values};
use rustc_hash::FxHashMap;

use super::flow::expand_insts;
use super::{clean, for_each_function};

pub fn contract(module: &mut Module) {
    for_each_function(module, |_, func| {
        if !std::mem::take(&mut func.contracts) || func.strict_float || func.returns_twice {
            return false;
        }
        let products = lone_products(func);
        let changed = expand_insts(func, |b, inst| fuse(b, inst, &products));
        if changed {
            clean(func);
        }
        changed
    });
}

/// The products that one instruction of their own region uses, and nothing else does.
fn lone_products(func: &Function) -> FxHashMap<Value, InstId> {
    let mut uses: FxHashMap<Value, usize> = FxHashMap::default();
    func.walk_uses(func.body, &mut |value| *uses.entry(value).or_default() += 1);
    let mut lone = FxHashMap::default();
    for region in func.regions_in(func.body) {
        let mut here = FxHashMap::default();
        for &inst in &func[region].insts {
            lone.extend(func[inst].args.iter().filter_map(|arg| here.remove_entry(arg)));
            if let (Op::Binary(BinOp::FMul, _), &[product]) = (&func[inst].op, &func[inst].results[..])
                && uses.get(&product) == Some(&1)
                && func.ty(product) != Type::F80
            {
                here.insert(product, inst);
            }
        }
    }
    lone
}

fn fuse(b: &mut Builder, sum: InstId, products: &FxHashMap<Value, InstId>) -> Option<Values> {
    let Op::Binary(op @ (BinOp::FAdd | BinOp::FSub), _) = b.func[sum].op else { return None };
    let (terms, ty) = (b.func[sum].args.clone(), b.func.ty(b.func.result(sum)));
    let (side, product) = (0..2).find_map(|side| Some((side, *products.get(&terms[side])?)))?;
    let mut args = [b.func[product].args[0], b.func[product].args[1], terms[1 - side]];
    if op == BinOp::FSub {
        let subtracted = if side == 1 { 0 } else { 2 };
        args[subtracted] = b.value(Op::Unary(UnOp::FNeg), &[args[subtracted]], ty);
    }
    let fused = b.emit(Op::Fma, &args, &[ty]);
    b.func[fused].text = b.func[sum].text.clone();
    Some(b.func[fused].results.clone())
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    fn contracted(source: &str) -> String {
        crate::testing::after(source, &[&super::contract])
    }

    #[test]
    fn sums_and_differences_take_their_products() {
        assert_snapshot!(contracted(
            "asif 1
             function @f (%a: f64, %b: f64, %c: f64) -> f64 contracts {
               %p: f64 = fmul %a, %b; %s: f64 = fadd %c, %p
               %p: f64 = fmul %s, %b; %s: f64 = fsub %c, %p
               %p: f64 = fmul %s, %b; %s: f64 = fsub %p, %c
               %p: f64 = fmul %s, %b; %q: f64 = fmul %a, %c; %s: f64 = fadd %p, %q
               return %s }"
        ));
    }

    #[test]
    fn other_products_stay() {
        let function = |options: &str, ty: &str, last: &str| {
            contracted(&format!(
                "asif 1
                 function @f (%a: {ty}, %b: {ty}) -> {ty} {options} {{
                   %p: {ty} = fmul %a, %b; %s: {ty} = fadd %p, %b; %r: {ty} = fdiv %s, {last}; return %r }}"
            ))
        };
        assert!(function("contracts", "f32", "%a").contains("fma"));
        for (options, ty, last) in [
            ("", "f32", "%a"),
            ("strict_float contracts", "f32", "%a"),
            ("contracts", "f80", "%a"),
            ("contracts", "f32", "%p"),
        ] {
            assert!(!function(options, ty, last).contains("fma"), "{options} {ty} {last}");
        }
    }
}
