//! Replaces variables by the values that they hold.
//!
//! ```text
//! before: x = local; store x, 1; if c { store x, 2 }; use (load x)
//! after:  x = if c { yield 2 } else { yield 1 }; use x
//! ```
//!
//! An instruction that holds regions gains results, carried values or parameters for the variables from
//! outside that it assigns. A variable that is read before it is written holds zero.

use asterix_ir::{Builder, Def, Function, InstId, Name, Op, RegionId, Substitution, Type, Value};
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};

use super::liveness::Liveness;
use super::split::repeated_byte;
use crate::scalar::flow::{Join, constant_offset};

/// Each exit names every variable of its join. Where there are more than this of both, the code would grow
/// with their product, so those variables stay in memory.
const CROWD: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(u32);
entity_impl!(Variable);

pub struct Variables {
    by_address: FxHashMap<Value, Variable>,
    declared: PrimaryMap<Variable, (Type, Option<Name>)>,
}

impl Variables {
    pub fn at(&self, func: &Function, address: Value) -> Option<Variable> {
        self.by_address.get(&constant_offset(func, address).0).copied()
    }
}

/// `locals` are the addresses of locals that are only loaded and stored whole, each with its type. Says
/// whether any was replaced.
pub fn rename(func: &mut Function, locals: &[(Value, Type)]) -> bool {
    let mut variables = Variables { by_address: FxHashMap::default(), declared: PrimaryMap::new() };
    for &(address, ty) in locals {
        let name = func.producer(address).and_then(|local| local.text.clone());
        variables.by_address.insert(address, variables.declared.push((ty, name)));
    }
    let mut passed = plan_joins(func, &variables);
    let crowded = crowded_variables(func, &passed);
    variables.by_address.retain(|_, variable| !crowded.contains(variable));
    if variables.by_address.is_empty() {
        return false;
    }
    passed.values_mut().for_each(|taken| taken.retain(|variable| !crowded.contains(variable)));
    let mut renamer = Renamer {
        passed,
        variables: &variables,
        current: SecondaryMap::with_default(func.int(Type::I64, 0)),
        overwritten: Vec::new(),
        replaced: Substitution::default(),
        func,
    };
    renamer.region(renamer.func.body, None);
    renamer.replaced.apply(renamer.func, renamer.func.body);
    true
}

/// The variables of the joins that take a crowd of them, if a crowd of exits leads to such joins.
fn crowded_variables(func: &Function, passed: &FxHashMap<Join, Vec<Variable>>) -> FxHashSet<Variable> {
    let is_wide = |taken: &&Vec<Variable>| taken.len() > CROWD;
    let mut exits = 0;
    if passed.values().any(|taken| is_wide(&taken)) {
        func.walk(func.body, &mut |holder| {
            let joins = func[holder].regions.iter().filter_map(|&region| Join::of_exit(func, holder, region));
            exits += joins.filter_map(|join| passed.get(&join)).filter(is_wide).count();
        });
    }
    passed.values().filter(|taken| exits > CROWD && is_wide(taken)).flatten().copied().collect()
}

/// The variables that each join takes.
fn plan_joins(func: &Function, variables: &Variables) -> FxHashMap<Join, Vec<Variable>> {
    let mut assigned = Vec::new();
    find_assigned(func, variables, func.body, &mut assigned);
    let in_graphs = assigned.iter().filter(|(inst, _)| func[*inst].op == Op::Graph);
    let liveness = Liveness::new(func, variables, in_graphs.flat_map(|(_, assigned)| assigned).copied());
    let mut passed = FxHashMap::default();
    for (id, assigned) in &assigned {
        let live =
            |join| assigned.iter().copied().filter(|&variable| liveness.is_live(variable, join)).collect();
        let (inst, after) = (&func[*id], Join::After(*id));
        let starts = match inst.op {
            Op::Loop(_) | Op::For { .. } => &inst.regions[..],
            Op::Graph => &inst.regions[1..],
            _ => &[],
        };
        passed.extend(starts.iter().map(|&region| (Join::Start(region), live(Join::Start(region)))));
        // The results of a `For` are its carried values.
        let like = if matches!(inst.op, Op::For { .. }) { Join::Start(starts[0]) } else { after };
        passed.insert(after, live(like));
    }
    passed
}

/// Gives the variables from outside that the region assigns, and lists them for each holder in it.
fn find_assigned(
    func: &Function,
    variables: &Variables,
    region: RegionId,
    holders: &mut Vec<(InstId, Vec<Variable>)>,
) -> Vec<Variable> {
    let (mut assigned, mut declared) = (Vec::new(), FxHashSet::default());
    for &id in &func[region].insts {
        let inst = &func[id];
        match inst.op {
            Op::Store(_) => assigned.extend(variables.at(func, inst.args[0])),
            Op::Local { .. } => declared.extend(variables.at(func, inst.results[0])),
            _ => {}
        }
        let mut inner: Vec<Variable> =
            inst.regions.iter().flat_map(|&inner| find_assigned(func, variables, inner, holders)).collect();
        if !inner.is_empty() {
            inner.sort_unstable();
            inner.dedup();
            assigned.extend(&inner);
            holders.push((id, inner));
        }
    }
    assigned.retain(|variable| !declared.contains(variable));
    assigned
}

struct Renamer<'a> {
    func: &'a mut Function,
    variables: &'a Variables,
    passed: FxHashMap<Join, Vec<Variable>>,
    current: SecondaryMap<Variable, Value>,
    /// Earlier values, to restore at the end of a region.
    overwritten: Vec<(Variable, Value)>,
    replaced: Substitution,
}

impl Renamer<'_> {
    fn region(&mut self, region: RegionId, holder: Option<InstId>) {
        let mark = self.overwritten.len();
        for variable in self.passed_to(Join::Start(region)) {
            let param = self.func.add_param(region, self.variables.declared[variable].0);
            self.func.set_variable(param, self.variables.declared[variable].1.clone());
            self.assign(variable, param);
        }
        let mut kept = Vec::new();
        for inst in std::mem::take(&mut self.func[region].insts) {
            self.inst(inst, &mut kept);
        }
        self.func[region].insts = kept;
        if let Some(join) = holder.and_then(|holder| Join::of_exit(self.func, holder, region)) {
            let args = self.values_for(join);
            self.func[region].exit.args.extend(args);
        }
        for (variable, value) in self.overwritten.drain(mark..).rev() {
            self.current[variable] = value;
        }
    }

    fn inst(&mut self, id: InstId, kept: &mut Vec<InstId>) {
        let inst = &self.func[id];
        let variable = match inst.op {
            Op::Load(_) | Op::Store(_) => self.variables.at(self.func, inst.args[0]),
            Op::Local { .. } => self.variables.at(self.func, inst.results[0]),
            _ => None,
        };
        match (&inst.op, variable) {
            (Op::Load(_), Some(variable)) => self.replaced.insert(inst.results[0], self.current[variable]),
            (Op::Store(_), Some(variable)) => {
                let value = self.replaced.resolve(inst.args[1]);
                let name = inst.text.clone().or_else(|| self.variables.declared[variable].1.clone());
                self.name(value, name);
                self.assign(variable, value);
            }
            (_, Some(variable)) => {
                // The local itself stays, since dead address arithmetic may still mention it.
                let mut b = Builder::new(self.func, self.func[id].span);
                let zero = repeated_byte(&mut b, 0, self.variables.declared[variable].0);
                kept.push(id);
                kept.extend(b.finish());
                self.assign(variable, zero);
            }
            (_, None) => {
                kept.push(id);
                self.holder(id);
            }
        }
    }

    fn holder(&mut self, inst: InstId) {
        let regions = self.func[inst].regions.clone();
        let Some(&first) = regions.first() else { return };
        let initial = self.values_for(Join::Start(first));
        self.func[inst].args.extend(initial);
        for region in regions {
            self.region(region, Some(inst));
        }
        for variable in self.passed_to(Join::After(inst)) {
            let result = self.func.add_result(inst, self.variables.declared[variable].0);
            self.func.set_variable(result, self.variables.declared[variable].1.clone());
            self.assign(variable, result);
        }
    }

    /// Lets messages and C output call a computed value by the name of the variable that it was given to.
    fn name(&mut self, value: Value, name: Option<Name>) {
        if !self.func.is_constant(value) && self.func.variable(value).is_none() {
            self.func.set_variable(value, name.clone());
        }
        if let Def::Result(inst) = self.func.def(value)
            && self.func[inst].text.is_none()
            && self.func[inst].regions.is_empty()
        {
            self.func[inst].text = name;
        }
    }

    fn assign(&mut self, variable: Variable, value: Value) {
        self.overwritten.push((variable, std::mem::replace(&mut self.current[variable], value)));
    }

    fn passed_to(&self, join: Join) -> Vec<Variable> {
        self.passed.get(&join).cloned().unwrap_or_default()
    }

    fn values_for(&self, join: Join) -> Vec<Value> {
        self.passed.get(&join).into_iter().flatten().map(|&variable| self.current[variable]).collect()
    }
}
