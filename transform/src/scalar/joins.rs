//! Replaces results, carried values and parameters that only ever receive one value.
//!
//! ```text
//! before: loop (n1 = n) { n2 = if c { yield n1 } else { yield n }; ...; yield n2 }
//! after:  loop () { if c { yield } else { yield }; ...; yield }      with n for n1 and n2
//! ```
//!
//! The search is optimistic, so that it sees through cycles: an input counts only once it has an answer.
//! The joins themselves are left for dead-code removal.

use asterix_ir::{Function, RegionId, Substitution, Value, Values};
use cranelift_entity::SecondaryMap;

use super::flow::walk_flows;

/// Sweeps grow with the nesting of cycles. Without a fixed point, no answer is used.
const MAX_SWEEPS: usize = 24;

pub fn remove_redundant(func: &mut Function) -> bool {
    let mut inputs: SecondaryMap<Value, Values> = SecondaryMap::new();
    walk_flows(func, &mut |to, from| inputs[to].push(from));
    let mut order = Order::default();
    order.number(func, func.body);
    order.joins.retain(|&(join, _)| !inputs[join].is_empty());

    let mut answers: SecondaryMap<Value, Option<Value>> = SecondaryMap::new();
    let settled = (0..MAX_SWEEPS).any(|_| !sweep(&order, &inputs, &mut answers));
    if !settled {
        return false;
    }
    let mut used: SecondaryMap<Value, bool> = SecondaryMap::new();
    func.walk_uses(func.body, &mut |value| used[value] = true);
    let mut replaced = Substitution::default();
    for &(join, _) in order.joins.iter().filter(|&&(join, _)| used[join]) {
        replaced.insert(join, answers[join].unwrap_or(join));
    }
    replaced.apply(func, func.body);
    !replaced.is_empty()
}

/// Works out each join's answer from those of its inputs, and says whether any changed.
fn sweep(
    order: &Order,
    inputs: &SecondaryMap<Value, Values>,
    answers: &mut SecondaryMap<Value, Option<Value>>,
) -> bool {
    let mut changed = false;
    for &(join, start) in &order.joins {
        let mut arriving = inputs[join]
            .iter()
            .filter(|&&input| input != join)
            .filter_map(|&input| if inputs[input].is_empty() { Some(input) } else { answers[input] })
            .filter(|&answer| answer != join);
        let answer = arriving.next().map(|first| {
            let in_scope = order.defined_at[first] < start;
            if in_scope && arriving.all(|other| other == first) { first } else { join }
        });
        changed |= std::mem::replace(&mut answers[join], answer) != answer;
    }
    changed
}

/// Positions in program order. What reaches a join is in scope there if it is older than the join's holder.
#[derive(Default)]
struct Order {
    clock: u32,
    /// Zero for constants and the function's parameters.
    defined_at: SecondaryMap<Value, u32>,
    /// Each parameter and result of a holder of regions, with the position of that holder.
    joins: Vec<(Value, u32)>,
}

impl Order {
    fn number(&mut self, func: &Function, region: RegionId) {
        for &inst in &func[region].insts {
            self.clock += 1;
            let (inst, start) = (&func[inst], self.clock);
            let has_joins = !inst.regions.is_empty() && !inst.op.is_parallel();
            for &inner in &inst.regions {
                self.define(&func[inner].params, start, has_joins);
                self.number(func, inner);
            }
            self.define(&inst.results, start, has_joins);
        }
    }

    fn define(&mut self, values: &[Value], start: u32, are_joins: bool) {
        for &value in values {
            self.defined_at[value] = start;
            if are_joins {
                self.joins.push((value, start));
            }
        }
    }
}
