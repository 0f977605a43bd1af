//! Lets a loop over the bits of a mask skip to the next one that it acts on.
//!
//! ```text
//! before: for i in 0..n { if m >> i & 1 { body } }
//! after:  loop (i = 0) { i += trailing_zeros(m rotated right by i); if i >= n { break }; if m >> i & 1 { body }; i += 1 }
//! ```
//!
//! The skipped iterations do nothing. Shifts count modulo the width, as the rotation does, and the test stays for a
//! mask without such bits. A branch on each bit would be mispredicted.

use asterix_ir::{
    BinOp, Builder, Cast, Cmp, Copier, Exit, Function, InstId, Op, Target, Type, UnOp, Value, Values,
};

use super::iterations::rewrite_loops;

/// The body acts only where this bit of the mask is as wanted.
struct BitTest {
    mask: Value,
    wants_set: bool,
}

pub fn skip_idle_bits(func: &mut Function) {
    rewrite_loops(func, |b, for_loop| {
        let test = bit_test(b.func, for_loop)?;
        Some(skipping_loop(b, for_loop, &test))
    });
}

fn bit_test(func: &Function, for_loop: InstId) -> Option<BitTest> {
    let Op::For { step: 1, tag } = &func[for_loop].op else { return None };
    // From a small start, the index is far from overflowing.
    func.const_int(func[for_loop].args[0]).filter(|start| (0..64).contains(start) && tag.lanes.is_none())?;
    let region = func[for_loop].regions[0];
    let (body, (&branch, ahead)) = (&func[region], func[region].insts.split_last()?);
    let is_one_branch = func[branch].op == Op::If
        && ahead.iter().all(|&inst| func.can_speculate(inst))
        && body.exit == Exit::yields(&func[branch].results);
    is_one_branch.then_some(())?;
    let idle = Exit::yields(&body.params[1..]);
    let idle_arm =
        func[branch].regions.iter().position(|&arm| func[arm].insts.is_empty() && func[arm].exit == idle)?;

    let comparison = func.producer(func[branch].args[0])?;
    let Op::Compare(cmp @ (Cmp::Eq | Cmp::Ne)) = comparison.op else { return None };
    let and = func.producer(comparison.args[0]).filter(|and| matches!(and.op, Op::Binary(BinOp::And, _)))?;
    let shifted = |value: Value, ops: &[BinOp]| {
        let shift = func
            .producer(value)
            .filter(|shift| matches!(shift.op, Op::Binary(op, _) if ops.contains(&op)))?;
        let narrowed = func
            .producer(shift.args[1])
            .filter(|cast| matches!(cast.op, Op::Cast(Cast::Narrow | Cast::Truncate)));
        (narrowed.map_or(shift.args[1], |cast| cast.args[0]) == body.params[0]).then_some(shift.args[0])
    };
    let is_one = |value: Value| func.const_int(value) == Some(1);
    let mask = [[0, 1], [1, 0]].into_iter().find_map(|order| match order.map(|at| and.args[at]) {
        [bits, one] if is_one(one) => shifted(bits, &[BinOp::UShr, BinOp::SShr]),
        [mask, bit] => shifted(bit, &[BinOp::Shl]).filter(|&one| is_one(one)).map(|_| mask),
    })?;
    let fits = func.const_int(comparison.args[1]) == Some(0)
        && matches!(func.ty(mask), Type::I32 | Type::I64)
        && !func.values_defined_in(region).contains(&mask);
    fits.then_some(BitTest { mask, wants_set: (cmp == Cmp::Ne) == (idle_arm == 1) })
}

fn skipping_loop(b: &mut Builder, for_loop: InstId, test: &BitTest) -> Values {
    let (old, ty) = (b.func[for_loop].clone(), b.func.ty(test.mask));
    let (params, flip) =
        (b.func[old.regions[0]].params.clone(), b.func.int(ty, i64::from(test.wants_set) - 1));
    let (wanted, types) = (b.binary(BinOp::Xor, test.mask, flip), b.func.types(&params));
    let tag = old.op.loop_tag().cloned().unwrap_or_default();
    let looping = b.emit(Op::Loop(tag), &[&old.args[..1], &old.args[2..]].concat(), &types[1..]);
    let body = b.region(&types, |b, carried| {
        let (zero, one) = (b.i64(0), b.i64(1));
        let back = b.binary(BinOp::Sub, zero, carried[0]);
        let back = b.cast(Cast::Truncate, back, ty);
        let ahead = b.binary(BinOp::RotateLeft, wanted, back);
        let gap = b.value(Op::Unary(UnOp::TrailingZeros), &[ahead], ty);
        let gap = b.cast(Cast::ZeroExtend, gap, Type::I64);
        let index = b.binary(BinOp::Add, carried[0], gap);
        let is_within = b.compare(Cmp::SLt, index, old.args[1]);
        let arms = [Exit::yields(&[]), Exit::new(Target::Break(looping), &carried[1..])];
        let arms = arms.map(|exit| b.region(&[], |_, _| exit));
        b.nest(Op::If, &[is_within], &arms, &[]);
        let mut copier = Copier::within();
        copier.bind(&params, &[&[index], &carried[1..]].concat());
        let (insts, exit) = copier.contents(b.func, old.regions[0]);
        b.insts.extend(insts);
        Exit::yields(&[&[b.binary(BinOp::Add, index, one)], &exit.args[..]].concat())
    });
    b.func[looping].regions.push(body);
    b.func[looping].results.clone()
}
