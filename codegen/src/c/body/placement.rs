//! Which values get a variable, and which are written out where they are used.
//!
//! A variable changes only at the exit of a region, and so after all that could read it there. A pure value may
//! therefore be computed late, and more than once. A load may be late only as long as nothing else has happened.

use asterix_ir::{BinOp, Cast, Function, Inst, InstId, Op, Order, RegionId, Type, Value, Wrap};
use rustc_hash::{FxHashMap, FxHashSet};

/// The operations in one statement, beyond cheap ones.
const MAX_OPERATIONS: u32 = 10;
/// How deep an expression may be, and how deep one that is repeated.
const MAX_DEPTH: u32 = 16;
const MAX_REPEATED_DEPTH: u32 = 4;

pub struct Placement {
    uses: FxHashMap<Value, u32>,
    inline: FxHashSet<Value>,
}

/// What the users of a value allow.
#[derive(Clone, Copy)]
struct Demand {
    /// The statement into which a single use may take any operation.
    statement: Option<Statement>,
    depth: u32,
    repeated_depth: u32,
}

#[derive(Clone, Copy)]
struct Statement {
    region: RegionId,
    position: usize,
}

impl Placement {
    pub fn of(func: &Function) -> Placement {
        let mut placement = Placement { uses: FxHashMap::default(), inline: FxHashSet::default() };
        func.walk_uses(func.body, &mut |value| *placement.uses.entry(value).or_default() += 1);
        for id in func.insts_in(func.body).into_iter().rev() {
            for (at, &arg) in func[id].args.iter().enumerate() {
                if !placement.is_written(func, id, at) {
                    placement.uses.entry(arg).and_modify(|uses| *uses -= 1);
                }
            }
        }
        placement.place(func, func.body, &mut FxHashMap::default());
        placement
    }

    pub fn uses(&self, value: Value) -> u32 {
        self.uses.get(&value).copied().unwrap_or(0)
    }

    pub fn is_inline(&self, value: Value) -> bool {
        self.inline.contains(&value)
    }

    pub fn is_dead(&self, func: &Function, id: InstId) -> bool {
        func.is_pure(id) && self.uses(func[id].results[0]) == 0
    }

    /// Whether the C mentions this operand: not the work of a prune, nor the sum in a conditional step.
    fn is_written(&self, func: &Function, id: InstId, position: usize) -> bool {
        let left_out = match conditional_step(func, &func[id]) {
            Some((is_first, ..)) => Some(if is_first { 1 } else { 2 }),
            None => matches!(func[id].op, Op::Prune { .. }).then_some(2),
        };
        left_out != Some(position) && !self.is_dead(func, id)
    }

    /// Goes backward, so that each value comes after its users.
    fn place(&mut self, func: &Function, region: RegionId, demands: &mut FxHashMap<Value, Demand>) {
        let (insts, exit) = (&func[region].insts, &func[region].exit);
        let own = |position| Demand {
            statement: Some(Statement { region, position }),
            depth: 0,
            repeated_depth: 0,
        };
        for &arg in &exit.args {
            ask(
                demands,
                arg,
                Demand {
                    statement: own(insts.len()).statement.filter(|_| !func.ty(arg).is_vector()),
                    ..own(0)
                },
            );
        }
        let (mut next_effect, mut operations) = (insts.len(), vec![0; insts.len() + 1]);
        for (position, &id) in insts.iter().enumerate().rev() {
            let inst = &func[id];
            inst.regions.iter().for_each(|&inner| self.place(func, inner, demands));
            let is_load = inst.op == Op::Load(Order::Plain) && !func.returns_twice;
            let candidate =
                inst.results.first().filter(|_| (func.is_pure(id) || is_load) && !has_vectors(func, inst));
            let mut passed = own(position);
            if let Some((&value, &demand)) = candidate.and_then(|value| Some((value, demands.get(value)?))) {
                let is_cheap = is_cheap(func, inst);
                let statement = demand.statement.filter(|statement| {
                    (self.uses(value) == 1 && statement.region == region && demand.depth < MAX_DEPTH)
                        && (is_cheap
                            || func.variable(value).is_none()
                                && operations[statement.position] < MAX_OPERATIONS)
                        && (!is_load || statement.position <= next_effect)
                });
                let repeats =
                    is_cheap && demand.repeated_depth < MAX_REPEATED_DEPTH && demand.depth < MAX_DEPTH;
                if statement.is_some() || repeats && !keeps_its_name(func, inst) {
                    self.inline.insert(value);
                    statement.inspect(|statement| operations[statement.position] += u32::from(!is_cheap));
                    let repeated_depth = demand.repeated_depth + u32::from(statement.is_none());
                    passed = Demand { statement, depth: demand.depth + 1, repeated_depth };
                }
            }
            for (at, &arg) in inst.args.iter().enumerate().filter(|&(at, _)| self.is_written(func, id, at)) {
                let statement = passed.statement.filter(|_| is_read_once(func, id, at));
                ask(demands, arg, Demand { statement, ..passed });
            }
            if !func.is_pure(id) && !is_load {
                next_effect = position;
            }
        }
    }
}

fn ask(demands: &mut FxHashMap<Value, Demand>, value: Value, new: Demand) {
    let demand = demands.entry(value).or_insert(new);
    (demand.depth, demand.repeated_depth) =
        (demand.depth.max(new.depth), demand.repeated_depth.max(new.repeated_depth));
}

/// For a choice between an integer and the same plus a constant: whether the sum comes first, the integer and the constant.
pub fn conditional_step(func: &Function, select: &Inst) -> Option<(bool, Value, i64)> {
    let (Op::Select, &[_, a, b]) = (&select.op, &select.args[..]) else { return None };
    [(true, a, b), (false, b, a)].into_iter().find_map(|(is_first, sum, base)| {
        let add = func.producer(sum).filter(|add| matches!(add.op, Op::Binary(BinOp::Add, _)))?;
        let step = func.const_int(add.args[1]).filter(|_| add.args[0] == base)?;
        matches!(func.ty(base), Type::I32 | Type::I64).then_some((is_first, base, step))
    })
}

pub fn has_vectors(func: &Function, inst: &Inst) -> bool {
    inst.args.iter().chain(&inst.results).any(|&value| func.ty(value).is_vector())
}

/// Whether the C for the instruction evaluates this operand once, and before it does anything.
fn is_read_once(func: &Function, id: InstId, position: usize) -> bool {
    let inst = &func[id];
    match &inst.op {
        Op::For { .. } => position != 1,
        Op::Call(signature) => !matches!(signature.params.first(), Some(asterix_ir::Param::Result(_))),
        Op::Prune { .. } | Op::VaRecord(_) | Op::CompareSwap => false,
        Op::Pack => true,
        _ => !has_vectors(func, inst),
    }
}

/// Parts of addresses, which read best as subscripts.
fn is_cheap(func: &Function, inst: &Inst) -> bool {
    match inst.op {
        // Such an offset is there to fix which thread's variable is meant.
        Op::Offset { bytes: 0 } => false,
        Op::Index { .. } | Op::Offset { .. } | Op::Cast(Cast::Narrow | Cast::SignExtend) => true,
        Op::Binary(BinOp::Add | BinOp::Sub, Wrap::Never) => true,
        Op::Binary(BinOp::Mul, Wrap::Never) => func.is_constant(inst.args[1]),
        _ => false,
    }
}

fn keeps_its_name(func: &Function, inst: &Inst) -> bool {
    func.variable(inst.results[0]).is_some() && matches!(inst.op, Op::Index { .. } | Op::Offset { .. })
}
