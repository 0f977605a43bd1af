//! Drops whatever no effect depends on: instructions, results, parameters and carried values.
//!
//! Everything starts dead, so cycles that feed only themselves go too. A store to a local counts only
//! once something else uses that local. A `Loop` or `Graph` may never end, and always stays.

use asterix_ir::{Def, Function, InstId, Op, Order, Param, RegionId, SymbolId, Target, Value, Values};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::flow::{Join, base_address, initial_values, is_local, walk_flows};

/// `is_pure` names the functions whose calls have no effect.
pub fn remove(func: &mut Function, is_pure: &dyn Fn(SymbolId) -> bool) -> bool {
    let mut marker = Marker {
        func,
        is_pure,
        value_needs: SecondaryMap::new(),
        inst_needs: SecondaryMap::new(),
        pending: Vec::new(),
    };
    walk_flows(func, &mut |to, from| marker.value_needs[to].push(Item::Value(from)));
    marker.scan(func.body, None);
    let live = marker.mark();
    sweep(func, &live)
}

#[derive(Clone, Copy)]
enum Item {
    Value(Value),
    Inst(InstId),
}

struct Marker<'a> {
    func: &'a Function,
    is_pure: &'a dyn Fn(SymbolId) -> bool,
    /// What else becomes live with a value or an instruction, beyond its producer or its arguments.
    value_needs: SecondaryMap<Value, SmallVec<[Item; 2]>>,
    inst_needs: SecondaryMap<InstId, SmallVec<[Item; 2]>>,
    pending: Vec<Item>,
}

#[derive(Default)]
struct Live {
    values: SecondaryMap<Value, bool>,
    insts: SecondaryMap<InstId, bool>,
}

impl Marker<'_> {
    fn scan(&mut self, region: RegionId, holder: Option<InstId>) {
        let func = self.func;
        for &inst in &func[region].insts {
            self.inst_needs[inst].extend(holder.map(Item::Inst));
            match self.written_local(inst) {
                Some(local) => self.value_needs[local].push(Item::Inst(inst)),
                None if self.has_effect(inst) => self.pending.push(Item::Inst(inst)),
                None => {}
            }
            self.tie_joins(inst);
            for &inner in &func[inst].regions {
                self.scan(inner, Some(inst));
            }
        }
        let exit = &func[region].exit;
        match exit.target {
            Target::Break(target) => self.inst_needs[target].extend(holder.map(Item::Inst)),
            Target::Goto(_) => self.pending.extend(holder.map(Item::Inst)),
            Target::Return => {
                self.pending.extend(holder.map(Item::Inst));
                self.pending.extend(exit.args.iter().copied().map(Item::Value));
            }
            Target::Yield | Target::Unreachable => {}
        }
    }

    /// A carried value of a `For` stays or goes with its result, and a `Prune` keeps all of its values.
    fn tie_joins(&mut self, id: InstId) {
        let (func, inst) = (self.func, &self.func[id]);
        match inst.op {
            Op::For { .. } => {
                let params = &func[inst.regions[0]].params;
                self.inst_needs[id].push(Item::Value(params[0]));
                for (&param, &result) in params[1..].iter().zip(&inst.results) {
                    self.value_needs[param].push(Item::Value(result));
                    self.value_needs[result].push(Item::Value(param));
                }
            }
            Op::Prune { .. } | Op::Tiles(_) => {
                let inner =
                    inst.regions.iter().flat_map(|&r| func[r].params.iter().chain(&func[r].exit.args));
                self.inst_needs[id].extend(inner.chain(&inst.results).copied().map(Item::Value));
            }
            _ => {}
        }
    }

    fn written_local(&self, inst: InstId) -> Option<Value> {
        let inst = &self.func[inst];
        matches!(inst.op, Op::Store(Order::Plain) | Op::Copy | Op::Fill)
            .then(|| base_address(self.func, inst.args[0]))
            .filter(|&base| is_local(self.func, base))
    }

    /// Whether the instruction matters in itself, whatever its regions hold.
    fn has_effect(&self, inst: InstId) -> bool {
        match &self.func[inst].op {
            Op::Local { .. } | Op::DynamicLocal { .. } | Op::Alloca | Op::Load(Order::Plain) => false,
            Op::If | Op::Switch(_) | Op::Block | Op::For { .. } | Op::Prune { .. } | Op::Tiles(_) => false,
            Op::Call(signature) => {
                self.func.strict_float
                    || matches!(signature.params.first(), Some(Param::Result(_)))
                    || !self.func.callee(inst).is_some_and(self.is_pure)
            }
            _ => !self.func.is_pure(inst),
        }
    }

    fn mark(mut self) -> Live {
        let mut live = Live::default();
        while let Some(item) = self.pending.pop() {
            match item {
                Item::Value(value) if !std::mem::replace(&mut live.values[value], true) => {
                    self.pending.extend_from_slice(&self.value_needs[value]);
                    if let Def::Result(inst) = self.func.def(value) {
                        self.pending.push(Item::Inst(inst));
                    }
                }
                Item::Inst(inst) if !std::mem::replace(&mut live.insts[inst], true) => {
                    self.pending.extend_from_slice(&self.inst_needs[inst]);
                    let args = &self.func[inst].args;
                    let operands = &args[..args.len() - initial_values(self.func, inst).len()];
                    self.pending.extend(operands.iter().copied().map(Item::Value));
                }
                _ => {}
            }
        }
        live
    }
}

fn sweep(func: &mut Function, live: &Live) -> bool {
    let mut changed = false;
    let mut holders = Vec::new();
    let mut regions = vec![func.body];
    while let Some(region) = regions.pop() {
        let before = func[region].insts.len();
        func[region].insts.retain(|&inst| live.insts[inst]);
        changed |= func[region].insts.len() != before;
        for &inst in func[region].insts.iter().filter(|&&inst| !func[inst].regions.is_empty()) {
            holders.push(inst);
            regions.extend(&func[inst].regions);
        }
    }
    // Arguments go first, while the joins still say which of them are dead.
    for &inst in &holders {
        drop_arguments(func, inst, live);
    }
    for inst in holders {
        changed |= drop_dead(&mut func[inst].results, live);
        for region in func[inst].regions.clone() {
            changed |= drop_dead(&mut func[region].params, live);
        }
    }
    changed
}

fn drop_arguments(func: &mut Function, inst: InstId, live: &Live) {
    let kept = |func: &Function, join: Join, args: &[Value]| -> Values {
        let pairs = join.values(func, args.len()).iter().zip(args);
        pairs.filter(|&(&to, _)| live.values[to]).map(|(_, &arg)| arg).collect()
    };
    let initial = initial_values(func, inst);
    let operands = func[inst].args.len() - initial.len();
    let initial = kept(func, Join::Start(func[inst].regions[0]), initial);
    func[inst].args.truncate(operands);
    func[inst].args.extend(initial);
    for region in func[inst].regions.clone() {
        if let Some(join) = Join::of_exit(func, inst, region) {
            func[region].exit.args = kept(func, join, &func[region].exit.args);
        }
    }
}

fn drop_dead(values: &mut Values, live: &Live) -> bool {
    let before = values.len();
    values.retain(|value| live.values[*value]);
    values.len() != before
}
