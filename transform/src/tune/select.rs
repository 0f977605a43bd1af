//! If-conversion: computes both arms of a small `If`, and selects.
//!
//! ```text
//! before: r = if c { store p, x; yield a } else { store p, y; yield b }
//! after:  store p, select(c, x, y); r = select(c, a, b)
//! ```
//!
//! Legal because the arms can neither fault nor be seen, but for a store that both of them make.

use asterix_ir::{BinOp, Builder, Function, InstId, Op, Order, RegionId, Substitution, Target, UnOp, Value};

/// What both arms and the selects may cost together, in instructions; a missed prediction costs more.
const BUDGET: usize = 14;
const MAX_ADDRESS_DEPTH: u32 = 5;

pub fn convert_ifs(func: &mut Function) {
    let mut results = Substitution::default();
    for region in func.regions_in(func.body).into_iter().rev() {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut func[region].insts) {
            match arms(func, inst) {
                Some(arms) => insts.extend(convert(func, inst, arms, &mut results)),
                None => insts.push(inst),
            }
        }
        func[region].insts = insts;
    }
    results.apply(func, func.body);
}

struct Arm {
    pure: Vec<InstId>,
    store: Option<InstId>,
}

fn arms(func: &Function, branch: InstId) -> Option<[Arm; 2]> {
    if func[branch].op != Op::If {
        return None;
    }
    let (then, otherwise) = (arm(func, func[branch].regions[0])?, arm(func, func[branch].regions[1])?);
    let alike = match (then.store, otherwise.store) {
        (Some(a), Some(b)) => {
            let (a, b) = (&func[a].args, &func[b].args);
            func.ty(a[1]) == func.ty(b[1]) && same(func, a[0], b[0], MAX_ADDRESS_DEPTH)
        }
        (a, b) => a == b,
    };
    let cost: usize = then.pure.iter().chain(&otherwise.pure).map(|&inst| cost(func, inst)).sum();
    (alike && cost + func[branch].results.len() <= BUDGET).then_some([then, otherwise])
}

fn arm(func: &Function, region: RegionId) -> Option<Arm> {
    let (pure, rest): (Vec<InstId>, Vec<InstId>) =
        func[region].insts.iter().partition(|&&inst| func.can_speculate(inst));
    let plain = rest.len() <= 1 && rest.iter().all(|&inst| func[inst].op == Op::Store(Order::Plain));
    (plain && func[region].exit.target == Target::Yield).then(|| Arm { pure, store: rest.first().copied() })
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
    b.insts.extend(then.pure.into_iter().chain(otherwise.pure));
    if let Some((kept, dropped)) = then.store.zip(otherwise.store) {
        b.func[kept].args[1] = b.select(old.args[0], b.func[kept].args[1], b.func[dropped].args[1]);
        b.insts.push(kept);
    }
    for (position, &result) in old.results.iter().enumerate() {
        let [x, y] = [0, 1].map(|side| b.func[old.regions[side]].exit.args[position]);
        results.insert(result, b.select(old.args[0], x, y));
    }
    b.finish()
}
