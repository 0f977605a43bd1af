//! Where exits lead, and small edits that several passes share.

use asterix_ir::{Builder, Function, InstId, Op, RegionId, Substitution, Target, Value, Values};

/// A place where control arrives, and whose values the arriving exits give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Join {
    /// Just after an instruction that holds regions.
    After(InstId),
    /// The start of a loop's body or of a region of a `Graph`.
    Start(RegionId),
}

impl Join {
    /// Where the exit of a region of `holder` leads. The yields of a `Prune` lead to no join.
    pub fn of_exit(func: &Function, holder: InstId, region: RegionId) -> Option<Join> {
        match (func[region].exit.target, &func[holder].op) {
            (Target::Yield, Op::Loop(_) | Op::For { .. }) => Some(Join::Start(region)),
            (Target::Yield, Op::Prune { .. } | Op::Tiles(_)) | (Target::Return | Target::Unreachable, _) => {
                None
            }
            (Target::Yield, _) => Some(Join::After(holder)),
            (Target::Break(inst), _) => Some(Join::After(inst)),
            (Target::Goto(to), _) => Some(Join::Start(to)),
        }
    }

    /// The values that `count` arguments give: the last ones, since the index of a `For` comes first.
    pub fn values(self, func: &Function, count: usize) -> &[Value] {
        let values = match self {
            Join::After(inst) => &func[inst].results,
            Join::Start(region) => &func[region].params,
        };
        &values[values.len() - count..]
    }
}

/// The arguments that a `Loop` or `For` gives to its carried values. Other instructions have none.
pub fn initial_values(func: &Function, inst: InstId) -> &[Value] {
    match func[inst].op {
        Op::Loop(_) => &func[inst].args,
        Op::For { .. } => &func[inst].args[2..],
        _ => &[],
    }
}

/// Visits each value of a join with each value that may flow into it.
pub fn walk_flows(func: &Function, visit: &mut impl FnMut(Value, Value)) {
    let mut flow = |join: Join, args: &[Value]| {
        join.values(func, args.len()).iter().zip(args).for_each(|(&to, &from)| visit(to, from));
    };
    func.walk(func.body, &mut |inst| {
        for &region in &func[inst].regions {
            let (initial, args) = (initial_values(func, inst), &func[region].exit.args);
            flow(Join::Start(region), initial);
            if let Some(join) = Join::of_exit(func, inst, region) {
                flow(join, args);
            }
            if matches!(func[inst].op, Op::For { .. }) {
                flow(Join::After(inst), initial);
                if yields(func, region) {
                    flow(Join::After(inst), args);
                }
            }
        }
    });
}

pub fn yields(func: &Function, region: RegionId) -> bool {
    func[region].exit.target == Target::Yield
}

/// Whether the region's instructions may move into the region around it. A variable-length array must give
/// its stack back on time.
pub fn can_splice(func: &Function, region: RegionId) -> bool {
    !func[region].insts.iter().any(|&inst| matches!(func[inst].op, Op::DynamicLocal { .. }))
}

/// The address from which this one is reached by constant steps, and the distance from it in bytes.
pub fn constant_offset(func: &Function, mut address: Value) -> (Value, i64) {
    let mut total = 0_i64;
    while let Some(inst) = func.producer(address) {
        let step = match inst.op {
            Op::Offset { bytes } => Some(bytes),
            Op::Index { scale } => func.const_int(inst.args[1]).and_then(|index| index.checked_mul(scale)),
            _ => None,
        };
        let Some(sum) = step.and_then(|step| total.checked_add(step)) else { break };
        (address, total) = (inst.args[0], sum);
    }
    (address, total)
}

/// The address from which this one is reached by any `Offset` and `Index` steps.
pub fn base_address(func: &Function, mut address: Value) -> Value {
    while let Some(inst) = func.producer(address)
        && matches!(inst.op, Op::Offset { .. } | Op::Index { .. })
    {
        address = inst.args[0];
    }
    address
}

pub fn is_local(func: &Function, value: Value) -> bool {
    func.producer(value).is_some_and(|inst| matches!(inst.op, Op::Local { .. }))
}

/// Offers each instruction to `expand`, which either emits a replacement and gives its results, or emits
/// nothing and declines. Says whether any was replaced.
pub fn expand_insts(
    func: &mut Function,
    mut expand: impl FnMut(&mut Builder, InstId) -> Option<Values>,
) -> bool {
    let mut replaced = Substitution::default();
    let mut changed = false;
    for region in func.regions_in(func.body) {
        let old = std::mem::take(&mut func[region].insts);
        let mut b = Builder::new(func, func.span);
        for inst in old {
            b.span = b.func[inst].span;
            match expand(&mut b, inst) {
                Some(results) => {
                    replaced.insert_all(&b.func[inst].results, &results);
                    changed = true;
                }
                None => b.insts.push(inst),
            }
        }
        func[region].insts = b.finish();
    }
    replaced.apply(func, func.body);
    changed
}
