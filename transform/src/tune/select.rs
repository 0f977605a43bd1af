//! If-conversion: computes both arms of a small `If`, and selects.
//!
//! ```text
//! before: r = if c { store p, x; yield a } else { store p, y; yield b }
//! after:  store p, select(c, x, y); r = select(c, a, b)
//! ```
//!
//! Legal because the arms can neither fault nor be seen, but for stores that both of them make, in the
//! same order. A load cannot fault if its bytes were accessed just before the `If`.

use asterix_ir::{BinOp, Builder, Function, InstId, Op, Order, RegionId, Substitution, Target, UnOp, Value};

/// What both arms and the selects may cost together, in instructions; a missed prediction costs more.
const BUDGET: usize = 14;
const MAX_ADDRESS_DEPTH: u32 = 5;
/// How many instructions before an `If` are searched for an access.
const LOOK_BACK: usize = 32;

pub fn convert_ifs(func: &mut Function) {
    let mut results = Substitution::default();
    for region in func.regions_in(func.body).into_iter().rev() {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut func[region].insts) {
            match arms(func, inst, &insts) {
                Some(arms) => insts.extend(convert(func, inst, arms, &mut results)),
                None => insts.push(inst),
            }
        }
        func[region].insts = insts;
    }
    results.apply(func, func.body);
}

struct Arm {
    speculated: Vec<InstId>,
    stores: Vec<InstId>,
}

/// `earlier` is what precedes the branch in its region.
fn arms(func: &Function, branch: InstId, earlier: &[InstId]) -> Option<[Arm; 2]> {
    if func[branch].op != Op::If {
        return None;
    }
    let arm = |side: usize| arm(func, func[branch].regions[side], earlier);
    let (then, otherwise) = (arm(0)?, arm(1)?);
    let alike = |(&a, &b): (&InstId, &InstId)| {
        let (a, b) = (&func[a].args, &func[b].args);
        func.ty(a[1]) == func.ty(b[1]) && same(func, a[0], b[0], MAX_ADDRESS_DEPTH)
    };
    let paired =
        then.stores.len() == otherwise.stores.len() && then.stores.iter().zip(&otherwise.stores).all(alike);
    let cost: usize = then.speculated.iter().chain(&otherwise.speculated).map(|&inst| cost(func, inst)).sum();
    (paired && cost + func[branch].results.len() + then.stores.len() <= BUDGET).then_some([then, otherwise])
}

fn arm(func: &Function, region: RegionId, earlier: &[InstId]) -> Option<Arm> {
    let mut arm = Arm { speculated: Vec::new(), stores: Vec::new() };
    for &inst in &func[region].insts {
        match func[inst].op {
            Op::Store(Order::Plain) => arm.stores.push(inst),
            // The stores go last, so a load must not follow one.
            Op::Load(Order::Plain) if arm.stores.is_empty() && was_accessed(func, inst, earlier) => {
                arm.speculated.push(inst)
            }
            _ if func.can_speculate(inst) => arm.speculated.push(inst),
            _ => return None,
        }
    }
    (func[region].exit.target == Target::Yield).then_some(arm)
}

/// Whether the bytes of a load were accessed, with nothing since that could free them.
fn was_accessed(func: &Function, load: InstId, earlier: &[InstId]) -> bool {
    let access = |inst: InstId| match func[inst].op {
        Op::Load(Order::Plain) => Some((func[inst].args[0], func.ty(func.result(inst)).size())),
        Op::Store(Order::Plain) => Some((func[inst].args[0], func.ty(func[inst].args[1]).size())),
        _ => None,
    };
    let (address, size) = (func[load].args[0], func.ty(func.result(load)).size());
    (earlier.iter().copied().rev().take(LOOK_BACK))
        .filter(|&inst| !func[inst].op.is_pure())
        .map_while(access)
        .any(|(other, covered)| covered >= size && same(func, address, other, MAX_ADDRESS_DEPTH))
}

fn cost(func: &Function, inst: InstId) -> usize {
    match func[inst].op {
        Op::Binary(BinOp::FDiv, _) | Op::Unary(UnOp::Sqrt) => BUDGET,
        Op::Binary(op, _) if op.is_integer_division() => 3,
        Op::Index { .. } | Op::Offset { .. } => 0,
        _ => 1,
    }
}

/// Whether two values are computed alike.
fn same(func: &Function, a: Value, b: Value, depth: u32) -> bool {
    a == b
        || func.producer(a).zip(func.producer(b)).is_some_and(|(x, y)| {
            let alike = depth > 0 && x.op.is_pure() && x.op == y.op && func.ty(a) == func.ty(b);
            alike && x.args.iter().zip(&y.args).all(|(&a, &b)| same(func, a, b, depth - 1))
        })
}

fn convert(
    func: &mut Function,
    branch: InstId,
    [then, otherwise]: [Arm; 2],
    results: &mut Substitution,
) -> Vec<InstId> {
    let old = func[branch].clone();
    let mut b = Builder::new(func, old.span);
    b.insts.extend(then.speculated.into_iter().chain(otherwise.speculated));
    for (kept, dropped) in then.stores.into_iter().zip(otherwise.stores) {
        b.func[kept].args[1] = b.select(old.args[0], b.func[kept].args[1], b.func[dropped].args[1]);
        b.insts.push(kept);
    }
    for (position, &result) in old.results.iter().enumerate() {
        let [x, y] = [0, 1].map(|side| b.func[old.regions[side]].exit.args[position]);
        results.insert(result, b.select(old.args[0], x, y));
    }
    b.finish()
}
