//! Def-use chains through nested regions.

use asterix_ir::{Function, InstId, Op, RegionId, Target, Value};
use rustc_hash::FxHashMap;

/// Who uses each value of a region, and what feeds each merge. A merge is a value that is one of several
/// others, as control decides: the result of a `Select` or of an instruction with regions, or a parameter.
#[derive(Default)]
pub struct Flow {
    inputs: FxHashMap<Value, Vec<(Edge, Value)>>,
    uses: FxHashMap<Value, Vec<Use>>,
}

/// The list of arguments through which a value reaches a merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    Exit(RegionId),
    Operands(InstId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Operand(InstId),
    Merge(Value),
    /// Yielded by the outermost region, at this position.
    Next(usize),
    /// Returned, or handed to a prune.
    Opaque,
}

impl Flow {
    pub fn of(func: &Function, root: RegionId) -> Flow {
        let mut flow = Flow::default();
        func.walk(root, &mut |inst| flow.add_inst(func, inst));
        if func[root].exit.target == Target::Yield {
            for (position, &value) in func[root].exit.args.iter().enumerate() {
                flow.uses.entry(value).or_default().push(Use::Next(position));
            }
        } else {
            flow.add_exit(func, root, None);
        }
        flow
    }

    /// Empty unless the value is a merge. Merges of one instruction or region list their edges alike.
    pub fn inputs(&self, value: Value) -> &[(Edge, Value)] {
        self.inputs.get(&value).map_or(&[], Vec::as_slice)
    }

    pub fn uses(&self, value: Value) -> &[Use] {
        self.uses.get(&value).map_or(&[], Vec::as_slice)
    }

    fn add_inst(&mut self, func: &Function, id: InstId) {
        let inst = &func[id];
        let edge = Edge::Operands(id);
        let operands = match inst.op {
            Op::Select => {
                self.connect(edge, &inst.args[1..], &[inst.results[0]; 2]);
                1
            }
            Op::Loop(_) => {
                self.connect(edge, &inst.args, &func[inst.regions[0]].params);
                0
            }
            Op::For { .. } => {
                self.connect(edge, &inst.args[2..], &func[inst.regions[0]].params[1..]);
                self.connect(edge, &inst.args[2..], &inst.results);
                2
            }
            _ => inst.args.len(),
        };
        for &arg in &inst.args[..operands] {
            self.uses.entry(arg).or_default().push(Use::Operand(id));
        }
        for &region in &inst.regions {
            self.add_exit(func, region, Some(id));
        }
    }

    fn add_exit(&mut self, func: &Function, region: RegionId, holder: Option<InstId>) {
        let (edge, args) = (Edge::Exit(region), &func[region].exit.args);
        match (func[region].exit.target, holder.map(|holder| &func[holder])) {
            (Target::Break(inst), _) => self.connect(edge, args, &func[inst].results),
            (Target::Goto(to), _) => self.connect(edge, args, &func[to].params),
            (Target::Yield, Some(holder)) if !holder.op.is_parallel() => match holder.op {
                Op::Loop(_) => self.connect(edge, args, &func[region].params),
                Op::For { .. } => {
                    self.connect(edge, args, &func[region].params[1..]);
                    self.connect(edge, args, &holder.results);
                }
                _ => self.connect(edge, args, &holder.results),
            },
            _ => args.iter().for_each(|&arg| self.uses.entry(arg).or_default().push(Use::Opaque)),
        }
    }

    fn connect(&mut self, edge: Edge, from: &[Value], to: &[Value]) {
        for (&from, &to) in from.iter().zip(to) {
            self.inputs.entry(to).or_default().push((edge, from));
            self.uses.entry(from).or_default().push(Use::Merge(to));
        }
    }
}
