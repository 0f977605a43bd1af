//! The integers and pointers that decide where a recursion reads and writes. No others are followed.

use std::collections::BTreeMap;

use asterix_ir::{Def, Function, InstId, Module, Op, SymbolId, Target, Type, Value};
use rustc_hash::FxHashSet;

use super::survey::{Size, Survey};
use crate::loops::Flow;

pub(super) type Relevant = BTreeMap<SymbolId, FxHashSet<Value>>;

pub(super) fn relevant(module: &Module, survey: &Survey, root: SymbolId) -> Relevant {
    let mut relevant: Relevant = survey.touches.keys().map(|&id| (id, FxHashSet::default())).collect();
    let flows: Vec<Flow> =
        relevant.keys().map(|id| &module.functions[id]).map(|func| Flow::of(func, func.body)).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for ((&id, touches), flow) in survey.touches.iter().zip(&flows) {
            let func = &module.functions[&id];
            let mut seeds = Vec::new();
            for touch in touches.values().flatten() {
                seeds.push(touch.address);
                if let Size::Given(size) = touch.size {
                    seeds.push(size);
                }
            }
            for region in func.regions_in(func.body) {
                if id != root && func[region].exit.target == Target::Return {
                    seeds.extend(&func[region].exit.args);
                }
                func[region].insts.iter().for_each(|&inst| seeds.extend(tied(module, &relevant, (id, inst))));
            }
            changed |= spread(func, flow, seeds, relevant.entry(id).or_default());
        }
    }
    relevant
}

/// The operands that matter because of a parameter, a loop's index, or the other side of a comparison.
fn tied(module: &Module, relevant: &Relevant, (id, inst): (SymbolId, InstId)) -> Vec<Value> {
    let func = &module.functions[&id];
    let (args, known) = (&func[inst].args, &relevant[&id]);
    match (&func[inst].op, func.callee(inst).and_then(|callee| Some((callee, relevant.get(&callee)?)))) {
        (_, Some((callee, theirs))) => {
            let callee = &module.functions[&callee];
            let pairs = callee[callee.body].params.iter().zip(&args[1..]);
            pairs.filter(|(param, _)| theirs.contains(param)).map(|(_, &arg)| arg).collect()
        }
        (Op::Compare(_), _) if args.iter().any(|arg| known.contains(arg)) => args.to_vec(),
        (Op::For { .. }, _) => {
            let params = &func[func[inst].regions[0]].params;
            let matters = params.iter().any(|param| known.contains(param));
            if matters { vec![params[0], args[0], args[1]] } else { Vec::new() }
        }
        _ => Vec::new(),
    }
}

fn spread(func: &Function, flow: &Flow, mut pending: Vec<Value>, known: &mut FxHashSet<Value>) -> bool {
    let before = known.len();
    while let Some(value) = pending.pop() {
        let ty = func.ty(value);
        if func.is_constant(value)
            || ty.is_float()
            || ty.is_vector()
            || ty.bits() > 64
            || ty == Type::BOOL
            || !known.insert(value)
        {
            continue;
        }
        pending.extend(flow.inputs(value).iter().map(|input| input.1));
        let Def::Result(inst) = func.def(value) else { continue };
        match func[inst].op {
            Op::For { .. } => {
                let position = func[inst].results.iter().position(|&result| result == value);
                pending.extend(position.map(|position| func[func[inst].regions[0]].params[position + 1]));
            }
            Op::Load(_) if ty == Type::PTR => pending.push(func[inst].args[0]),
            ref op if op.is_pure() => pending.extend(&func[inst].args),
            _ => {}
        }
    }
    known.len() > before
}
