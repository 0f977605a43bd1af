//! Branches, loops and exits. The values that an exit takes along are assigned to the variables of its target.

use asterix_ir::{BinOp, Case, Def, InstId, Op, RegionId, Target, Value, Wrap};

use super::Body;
use crate::c::expr::Expr;
use crate::c::types::CType;

const COUNTERS: [&str; 6] = ["i", "j", "k", "l", "m", "n"];
const MAX_NAMING_DEPTH: u32 = 4;

impl Body<'_> {
    /// The statements of a region, between braces that the caller writes.
    pub(super) fn region(&mut self, id: RegionId, holder: Option<InstId>) {
        let (func, region, mark) = (self.func, &self.func[id], self.names.enter());
        let args = &region.exit.args;
        if let Some(holder) = holder {
            self.pass_results_through(id, holder);
        }
        region.insts.iter().for_each(|&inst| self.inst(inst));
        match (region.exit.target, holder.map(|holder| (holder, &func[holder].op))) {
            (Target::Yield, Some((_, Op::Loop(_)))) => self.assign(&region.params, args),
            (Target::Yield, Some((_, Op::For { .. }))) => self.assign(&region.params[1..], args),
            (Target::Yield, Some((holder, Op::Switch(_) | Op::Graph))) | (Target::Break(holder), _) => {
                self.assign(&func[holder].results, args);
                self.jump(Target::Break(holder));
            }
            (Target::Yield, Some((holder, _))) => self.assign(&func[holder].results, args),
            (Target::Goto(to), _) => {
                self.assign(&func[to].params, args);
                self.jump(region.exit.target);
            }
            (Target::Return, None) if args.is_empty() && func.signature.params.iter().all(is_scalar) => {}
            (Target::Return, _) => self.leave(args),
            (Target::Unreachable, _) | (Target::Yield, None) => self.statement("__builtin_unreachable()"),
        }
        self.names.leave(mark);
    }

    /// Lets a branch at the end of a branch assign its results straight to the variables that they are yielded to.
    fn pass_results_through(&mut self, id: RegionId, holder: InstId) {
        let (func, region) = (self.func, &self.func[id]);
        let is_branch = |inst: InstId| matches!(func[inst].op, Op::If | Op::Block);
        let Some(&last) = region.insts.last().filter(|&&last| is_branch(last) && is_branch(holder)) else {
            return;
        };
        if region.exit.target == Target::Yield {
            for (arg, result) in region.exit.args.iter().zip(&func[holder].results) {
                if func[last].results.contains(arg) && self.placement.uses(*arg) == 1 {
                    self.variables.insert(*arg, self.variables[result].clone());
                }
            }
        }
    }

    fn jump(&mut self, target: Target) {
        if self.breakable.map(Target::Break) == Some(target) {
            return self.statement("break");
        }
        let label = self.label(target);
        self.statement(format!("goto {label}"));
    }

    fn label(&mut self, target: Target) -> String {
        let stem = if matches!(target, Target::Goto(_)) { "label" } else { "done" };
        self.labels.entry(target).or_insert_with(|| self.label_names.fresh(stem)).clone()
    }

    /// All at once: no variable changes before the last value that reads it has been computed.
    fn assign(&mut self, targets: &[Value], args: &[Value]) {
        let mut late = Vec::new();
        for (at, (target, &arg)) in targets.iter().zip(args).enumerate() {
            for (variable, value) in self.variables[target].clone().into_iter().zip(self.parts(arg)) {
                if variable == value {
                } else if args[at + 1..].iter().any(|&later| self.reads(later, &variable)) {
                    late.push((self.temporary(&format!("next_{variable}"), variable.ty, &value), variable));
                } else {
                    self.statement(format!("{variable} = {}", value.assigned(variable.ty)));
                }
            }
        }
        late.into_iter().for_each(|(value, variable)| self.statement(format!("{variable} = {value}")));
    }

    pub(super) fn holder(&mut self, id: InstId) {
        let (func, inst) = (self.func, &self.func[id]);
        if let Some(source) = inst.op.loop_tag().and_then(|tag| tag.source) {
            self.comment(self.file.module.loops[source].span);
        }
        if !matches!(inst.op, Op::For { .. } | Op::Prune { .. }) {
            let merged = inst.regions[1..].iter().flat_map(|&region| &func[region].params);
            for &value in inst.results.iter().chain(merged) {
                if !self.variables.contains_key(&value) {
                    let is_used = self.placement.uses(value) > 0;
                    self.declare(value, self.namesake(value, 0), self.preferred(value), None, is_used);
                }
            }
        }
        match &inst.op {
            Op::If => self.branch(id),
            Op::Switch(cases) => self.switch(id, cases),
            Op::Loop(_) => {
                self.carry(&func[inst.regions[0]].params, &inst.args, id);
                self.text.locate(inst.span);
                self.looping(id, "for (;;)");
            }
            Op::For { .. } => {
                self.carry(&func[inst.regions[0]].params[1..], &inst.args[2..], id);
                self.text.locate(inst.span);
                self.simd(id);
                self.counted(id, [inst.args[0], inst.args[1]]);
            }
            Op::Prune { .. } => self.prune(id),
            _ => {
                inst.regions[1..].iter().for_each(|&region| drop(self.label(Target::Goto(region))));
                for &region in &inst.regions {
                    let label = self.labels.get(&Target::Goto(region));
                    self.text.open(label.map_or(String::new(), |label| format!("{label}: UNUSED;")));
                    self.region(region, Some(id));
                    self.text.close();
                }
            }
        }
        if let Some(label) = self.labels.get(&Target::Break(id)) {
            self.text.line(format!("{label}:;"));
        }
    }

    /// For the result of a branch, the first value with a name that an arm yields to it.
    fn namesake(&self, value: Value, depth: u32) -> Value {
        let func = self.func;
        let Some(inst) = func.producer(value).filter(|inst| inst.op == Op::If) else { return value };
        if func.variable(value).is_some() || depth == MAX_NAMING_DEPTH {
            return value;
        }
        let at = inst.results.iter().position(|&result| result == value).unwrap_or_default();
        let exits =
            inst.regions.iter().map(|&arm| &func[arm].exit).filter(|exit| exit.target == Target::Yield);
        let mut yielded = exits.map(|exit| self.namesake(exit.args[at], depth + 1));
        yielded.find(|&value| func.variable(value).is_some()).unwrap_or(value)
    }

    fn branch(&mut self, id: InstId) {
        let (func, inst) = (self.func, &self.func[id]);
        let is_empty =
            |&arm: &RegionId| func[arm].insts.is_empty() && func[arm].exit == asterix_ir::Exit::yields(&[]);
        let (mut condition, mut arms) = (self.value(inst.args[0]), inst.regions.clone());
        if is_empty(&arms[0]) {
            condition = self.negation(inst.args[0]);
            arms.reverse();
        }
        self.text.locate(inst.span);
        self.text.open(format!("if ({condition})"));
        self.region(arms[0], Some(id));
        if !is_empty(&arms[1]) {
            self.text.reopen("else");
            self.region(arms[1], Some(id));
        }
        self.text.close();
    }

    fn switch(&mut self, id: InstId, cases: &[Case]) {
        let (inst, outer) = (&self.func[id], self.breakable.replace(id));
        let selector = self.value(inst.args[0]).unsigned();
        let mut labels = vec![Vec::new(); inst.regions.len()];
        labels[0].push("default:".to_owned());
        for case in cases.iter().filter(|case| case.region != 0) {
            let [low, high] =
                [case.low, case.high].map(|bound| Expr::constant(bound.into(), selector.ty).bare());
            labels[case.region as usize].push(if low == high {
                format!("case {low}:")
            } else {
                format!("case {low} ... {high}:")
            });
        }
        self.text.locate(inst.span);
        self.text.open(format!("switch ({selector})"));
        for (&region, labels) in inst.regions.iter().zip(labels).filter(|(_, labels)| !labels.is_empty()) {
            self.text.open(labels.join(" "));
            self.region(region, Some(id));
            self.text.close();
        }
        self.text.close();
        self.breakable = outer;
    }

    /// Gives the carried values of a loop their variables. Those of a `For` are its results too.
    fn carry(&mut self, params: &[Value], initial: &[Value], looping: InstId) {
        let (func, inst) = (self.func, &self.func[looping]);
        for (at, (&param, &first)) in params.iter().zip(initial).enumerate() {
            let result = inst.results.get(at).filter(|_| matches!(inst.op, Op::For { .. }));
            if self.is_handed_over(first, looping) {
                self.variables.insert(param, self.parts(first));
            } else {
                let next = func[inst.regions[0]].exit.args.get(at).and_then(|&next| func.producer(next));
                let wraps =
                    next.is_some_and(|next| matches!(next.op, Op::Binary(op, Wrap::Wraps) if !is_signed(op)));
                let ty = if wraps && !func.ty(param).is_vector() {
                    CType::unsigned(func.ty(param))
                } else {
                    self.preferred(param)
                };
                let is_used = result.into_iter().chain([&param]).any(|&value| self.placement.uses(value) > 0);
                self.declare(param, first, ty, Some(self.parts(first)), is_used);
            }
            self.variables.extend(result.map(|&result| (result, self.variables[&param].clone())));
        }
    }

    /// Whether the loop may go on with the variable of its initial value: one that the loop around it carries, and that
    /// nothing else reads.
    fn is_handed_over(&self, value: Value, looping: InstId) -> bool {
        let Def::Param(region) = self.func.def(value) else { return false };
        let is_counter_or_argument = region == self.func.body || self.counters.contains(&value);
        !is_counter_or_argument
            && self.placement.uses(value) == 1
            && self.func[region].insts.contains(&looping)
    }

    /// A `For` over this range, whose carried values have their variables.
    pub(super) fn counted(&mut self, id: InstId, range: [Value; 2]) {
        let (inst, mark) = (&self.func[id], self.names.enter());
        let index = self.func[inst.regions[0]].params[0];
        let usual = COUNTERS.iter().find(|name| self.names.is_free(name)).unwrap_or(&COUNTERS[0]);
        let name = self.names.fresh(self.func.variable(index).as_deref().unwrap_or(usual));
        self.variables.insert(index, [Expr::atom(&name, CType::I64)].into());
        let [start, end] = range.map(|bound| self.widened(bound).bare());
        let step = match inst.op {
            Op::For { step: step @ 2.., .. } => format!("{name} += {step}"),
            _ => format!("{name}++"),
        };
        self.counters.push(index);
        self.looping(
            id,
            &format!("for (i64 {name} = {start}; {name} < {}; {step})", end.at(crate::c::expr::Level::Sum)),
        );
        self.counters.pop();
        self.names.leave(mark);
    }

    fn looping(&mut self, id: InstId, head: &str) {
        let outer = self.breakable.replace(id);
        self.text.open(head);
        self.region(self.func[id].regions[0], Some(id));
        self.text.close();
        self.breakable = outer;
    }
}

fn is_scalar(param: &asterix_ir::Param) -> bool {
    matches!(param, asterix_ir::Param::Value(_))
}

fn is_signed(op: BinOp) -> bool {
    matches!(op, BinOp::SDiv | BinOp::SRem | BinOp::SShr | BinOp::SMin | BinOp::SMax)
}
