//! What the values that a `For` carries from one iteration to the next are doing.

use std::collections::BTreeSet;

use asterix_ir::{BinOp, Cast, Function, InstId, Op, Type, Value, fold};

use super::extreme::{Contest, find_contest};
use super::flow::{Flow, Use};

/// A carried value that pieces of the loop can compute apart.
#[derive(Clone, Debug)]
pub struct Carried {
    pub kind: CarriedKind,
    /// The loop's parameter, and every later version of it within an iteration.
    pub chain: BTreeSet<Value>,
}

#[derive(Clone, Debug)]
pub enum CarriedKind {
    /// Only ever combined with other values by this associative operation; `Add` stands for `Sub` too,
    /// and `FAdd` for `FSub` and `Fma`.
    /// It is `FAdd` or `FMul` only in a loop whose hints allow reassociation.
    /// Partial results may overflow where the whole does not, so the chain must lose `Wrap::Never`.
    Reduction(BinOp),
    /// Never read: some iterations assign it, or all of them do.
    LastValue { always_assigned: bool },
    /// The best so far of a search for an extreme: replaced when an iteration wins the contest.
    Best(Contest),
    /// Replaced together with the `Best` at this position, as the index of an arg-max is.
    Follows(usize),
}

/// A carried value through which each iteration depends on the one before.
#[derive(Clone, Copy, Debug)]
pub struct Recurrence {
    pub position: usize,
    /// It is a floating-point sum or product, which only its order of rounding holds back.
    pub float_reduction: bool,
}

/// Classifies each carried value of a `For`, in order.
pub fn carried(func: &Function, for_loop: InstId) -> Result<Vec<Carried>, Recurrence> {
    classify_each(func, for_loop).into_iter().collect()
}

/// Whether the loop's floating-point sums and products may round in another order.
pub fn may_reassociate(func: &Function, for_loop: InstId) -> bool {
    let hints = func[for_loop].op.loop_tag().map(|tag| tag.hints).unwrap_or_default();
    hints.reassociate || (hints.associative && !func.strict_float)
}

/// As [`carried`], going on past recurrences.
pub fn classify_each(func: &Function, for_loop: InstId) -> Vec<Result<Carried, Recurrence>> {
    classify_given(func, for_loop, may_reassociate(func, for_loop))
}

pub(super) fn classify_given(
    func: &Function,
    for_loop: InstId,
    reassociates: bool,
) -> Vec<Result<Carried, Recurrence>> {
    let body = func[for_loop].regions[0];
    let count = func[body].params.len() - 1;
    if count == 0 {
        return Vec::new();
    }
    let flow = Flow::of(func, body);
    let mut found: Vec<_> =
        (0..count).map(|position| classify(func, &flow, for_loop, position, reassociates)).collect();
    for position in 0..count {
        if found[position].is_err()
            && let Some((best, followers)) = find_contest(func, &flow, for_loop, position, &found)
        {
            found[position] = Ok(best);
            for follower in followers {
                if let Ok(carried) = &mut found[follower] {
                    carried.kind = CarriedKind::Follows(position);
                }
            }
        }
    }
    found
}

/// The value that leaves any other unchanged under a reduction's operation.
pub fn identity(op: BinOp, ty: Type) -> u128 {
    let sign = 1 << (ty.bits() - 1);
    match op {
        BinOp::Mul => 1,
        BinOp::And | BinOp::UMin => ty.truncate(u128::MAX),
        BinOp::SMin => sign - 1,
        // Of the two zeros, only the negative one leaves both as they are.
        BinOp::SMax | BinOp::FAdd => sign,
        BinOp::FMul => fold(&Op::Cast(Cast::SignedToFloat), &[(Type::I32, 1)], ty).expect("one is a float"),
        _ => 0,
    }
}

fn classify(
    func: &Function,
    flow: &Flow,
    for_loop: InstId,
    position: usize,
    reassociates: bool,
) -> Result<Carried, Recurrence> {
    let body = &func[func[for_loop].regions[0]];
    let refusal = Recurrence { position, float_reduction: false };
    let (chain, steps) = follow(flow, body.params[position + 1], position, |inst| {
        accumulation(func, inst).map(|_| func.result(inst))
    })
    .filter(|followed| followed.readers.is_empty())
    .map(|followed| (followed.chain, followed.steps))
    .ok_or(refusal)?;
    let reaches_next = body.exit.args.get(position).is_some_and(|next| chain.contains(next));
    let Some(op) = steps.first().and_then(|&step| accumulation(func, step)) else {
        return Ok(Carried { kind: CarriedKind::LastValue { always_assigned: !reaches_next }, chain });
    };
    let accumulates = |&step: &InstId| {
        let (left, right) = (chain.contains(&func[step].args[0]), chain.contains(&func[step].args[1]));
        let commutes = matches!(func[step].op, Op::Binary(op, _) if op.is_commutative());
        let adds_to_chain =
            if func[step].op == Op::Fma { !left && !right } else { left != right && (left || commutes) };
        accumulation(func, step) == Some(op) && adds_to_chain
    };
    let never_reset =
        chain.iter().flat_map(|&value| flow.inputs(value)).all(|(_, input)| chain.contains(input));
    if !(reaches_next && never_reset && steps.iter().all(accumulates)) {
        return Err(refusal);
    }
    if op.is_float() && !reassociates {
        return Err(Recurrence { position, float_reduction: true });
    }
    Ok(Carried { kind: CarriedKind::Reduction(op), chain })
}

fn accumulation(func: &Function, inst: InstId) -> Option<BinOp> {
    use BinOp::*;
    match func[inst].op {
        Op::Binary(Sub, _) => Some(Add),
        Op::Binary(FSub, _) | Op::Fma => Some(FAdd),
        Op::Binary(op @ (Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul), _) => {
            Some(op)
        }
        _ => None,
    }
}

pub(super) struct Followed {
    pub chain: BTreeSet<Value>,
    /// The instructions that make a new version.
    pub steps: Vec<InstId>,
    /// The other instructions that read a version.
    pub readers: Vec<(InstId, Value)>,
}

/// Follows a carried value through merges, and through the instructions whose result `step` gives.
/// Fails if it reaches another carried value.
pub(super) fn follow(
    flow: &Flow,
    param: Value,
    position: usize,
    step: impl Fn(InstId) -> Option<Value>,
) -> Option<Followed> {
    let mut followed = Followed { chain: BTreeSet::new(), steps: Vec::new(), readers: Vec::new() };
    let mut pending = vec![param];
    while let Some(value) = pending.pop() {
        if !followed.chain.insert(value) {
            continue;
        }
        for &usage in flow.uses(value) {
            match usage {
                Use::Merge(merge) => pending.push(merge),
                Use::Next(next) if next == position => {}
                Use::Next(_) | Use::Opaque => return None,
                Use::Operand(inst) => match step(inst) {
                    Some(result) => {
                        followed.steps.push(inst);
                        pending.push(result);
                    }
                    None => followed.readers.push((inst, value)),
                },
            }
        }
    }
    Some(followed)
}
