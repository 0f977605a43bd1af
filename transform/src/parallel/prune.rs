//! Turns an independent `For` into a prune.
//!
//! ```text
//! before: total = for i in s..e (t = t0) { yield t + a[i] }
//! after:  total = prune s..e (t0) { |low, high| yield for i in low..high (t = 0) { yield t + a[i] } }
//!                                 { |t, part| yield t + part }
//! ```

use asterix_analysis::loops::{Carried, CarriedKind, Edge, Flow, carried, identity};
use asterix_ir::{Builder, Def, Exit, Function, InstId, LoopTag, Op, Type, Value, Values, Wrap};
use rustc_hash::FxHashMap;

use super::combine::combine;

/// A loop that has been made to start afresh, so that it can run any piece of its range.
pub(super) struct Piece {
    /// What the loop carried in before.
    pub initial: Values,
    carried: Vec<Carried>,
    assigned: Vec<Option<usize>>,
}

impl Piece {
    pub fn prepare(func: &mut Function, for_loop: InstId) -> Piece {
        let Ok(carried) = carried(func, for_loop) else {
            unreachable!("the plan shares only loops without recurrences")
        };
        let initial = Values::from(&func[for_loop].args[2..]);
        let types = func.types(&initial);
        let mut assigned = Vec::new();
        for (position, value) in carried.iter().enumerate() {
            assigned.push(match value.kind {
            CarriedKind::Reduction(op) => {
                func[for_loop].args[position + 2] =
                    func.constant(types[position], identity(op, types[position]));
                allow_overflow(func, value);
                None
            }
            CarriedKind::LastValue { always_assigned: true } | CarriedKind::Follows(_) => None,
            CarriedKind::LastValue { .. } => Some(track_assignment(func, for_loop, position, value)),
            CarriedKind::Best(_) => {
                // A follower is always replaced by a `Select`; the best itself may be a minimum or maximum.
                let follows =
                    |other: &Carried| matches!(other.kind, CarriedKind::Follows(best) if best == position);
                let tracked = carried.iter().position(follows).unwrap_or(position);
                Some(track_assignment(func, for_loop, tracked, &carried[tracked]))
            }
        });
        }
        Piece { initial, carried, assigned }
    }

    /// Folds the results of one piece into those of the pieces before it.
    pub fn combine(&self, b: &mut Builder, so_far: &[Value], part: &[Value]) -> Values {
        combine(b, &self.carried, &self.assigned, so_far, part)
    }
}

/// Emits the prune, which takes in the loop, and gives its results.
pub(super) fn make_prune(b: &mut Builder, for_loop: InstId, cycles: Value) -> Values {
    let whole = b.func[for_loop].args.clone();
    let types = b.func.types(&whole[2..]);
    let prepared = Piece::prepare(b.func, for_loop);
    let partial = b.func[for_loop].results.clone();
    let piece = b.region(&[Type::I64; 2], |b, range| {
        b.func[for_loop].args[..2].copy_from_slice(range);
        b.insts.push(for_loop);
        Exit::yields(&partial)
    });
    let params = [types.clone(), b.func.types(&partial)].concat();
    let join = b.region(&params, |b, params| {
        let (so_far, part) = params.split_at(types.len());
        Exit::yields(&prepared.combine(b, so_far, part))
    });
    let tag = b.func[for_loop].op.loop_tag().cloned().unwrap_or_default();
    let op = Op::Prune { granule: tag.lanes.map_or(1, u32::from), tag: LoopTag { lanes: None, ..tag } };
    b.nest(op, &[&whole[..2], &[cycles], &whole[2..]].concat(), &[piece, join], &types)
}

/// A piece's partial sum may overflow where the running total would not.
pub(crate) fn allow_overflow(func: &mut Function, reduction: &Carried) {
    for &value in &reduction.chain {
        if let Def::Result(inst) = func.def(value)
            && let Op::Binary(_, wrap) = &mut func[inst].op
        {
            *wrap = Wrap::Wraps;
        }
    }
}

/// Makes the loop carry a `Bool` that says whether it has assigned the value, and gives its position.
/// Every merge of the value gets a twin that merges the flag along the same edges.
fn track_assignment(func: &mut Function, for_loop: InstId, position: usize, value: &Carried) -> usize {
    let body = func[for_loop].regions[0];
    let flow = Flow::of(func, body);
    let holders: FxHashMap<_, _> = func
        .insts_in(body)
        .into_iter()
        .filter_map(|inst| Some((*func[inst].regions.first()?, inst)))
        .collect();
    let (yes, no) = (func.int(Type::BOOL, 1), func.int(Type::BOOL, 0));
    let param = func[body].params[position + 1];
    let mut flags: FxHashMap<Value, Value> = FxHashMap::default();
    let mut twins: FxHashMap<InstId, InstId> = FxHashMap::default();
    let mut merges = Vec::new();
    for &version in value.chain.iter().filter(|&&version| version != param) {
        let flag = match func.def(version) {
            // The result of a `For` shares its edges with the parameter, and is handled with it.
            Def::Result(inst) if matches!(func[inst].op, Op::For { .. }) => continue,
            Def::Result(inst) if func[inst].regions.is_empty() => {
                let twin = func.add_inst(Op::Select, &[func[inst].args[0]], &[Type::BOOL], func[inst].span);
                twins.insert(inst, twin);
                func.result(twin)
            }
            Def::Result(inst) => func.add_result(inst, Type::BOOL),
            Def::Param(region) => {
                if let Some(&inner) =
                    holders.get(&region).filter(|&&inner| matches!(func[inner].op, Op::For { .. }))
                {
                    let at = func[region].params.iter().position(|&other| other == version).unwrap_or(1);
                    flags.insert(func[inner].results[at - 1], func.add_result(inner, Type::BOOL));
                }
                func.add_param(region, Type::BOOL)
            }
            Def::Const(_) | Def::Symbol(_) => continue,
        };
        flags.insert(version, flag);
        merges.push(version);
    }
    flags.insert(param, func.add_param(body, Type::BOOL));
    let flag_of = |input: &Value| flags.get(input).copied().unwrap_or(yes);
    for version in merges {
        for (edge, input) in flow.inputs(version) {
            match *edge {
                Edge::Exit(region) => func[region].exit.args.push(flag_of(input)),
                Edge::Operands(inst) => {
                    func[twins.get(&inst).copied().unwrap_or(inst)].args.push(flag_of(input))
                }
            }
        }
    }
    for region in func.regions_in(body) {
        let insts = std::mem::take(&mut func[region].insts);
        func[region].insts =
            insts.into_iter().flat_map(|inst| [Some(inst), twins.get(&inst).copied()]).flatten().collect();
    }
    let next = flag_of(&func[body].exit.args[position]);
    func[body].exit.args.push(next);
    func[for_loop].args.push(no);
    func.add_result(for_loop, Type::BOOL);
    func[for_loop].results.len() - 1
}
