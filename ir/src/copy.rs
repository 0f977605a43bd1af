//! Copying code, within a function or into another, and replacing values.

use rustc_hash::FxHashMap;

use crate::{Def, Exit, Function, InstId, RegionId, Target, Value, Values};

/// Copies code with fresh values. A value or target from outside the copied code stays as it is unless it
/// was [bound](Self::bind); between functions, all but constants and symbols must be bound.
#[derive(Default)]
pub struct Copier<'s> {
    /// The function to read, when it is not the one written.
    source: Option<&'s Function>,
    values: FxHashMap<Value, Value>,
    insts: FxHashMap<InstId, InstId>,
    regions: FxHashMap<RegionId, RegionId>,
}

impl<'s> Copier<'s> {
    /// Copies within one function.
    pub fn within() -> Self {
        Self::default()
    }

    /// Copies out of `source` into another function.
    pub fn out_of(source: &'s Function) -> Self {
        Copier { source: Some(source), ..Self::default() }
    }

    /// Makes the copy use each of `new` where the original uses its partner in `old`.
    pub fn bind(&mut self, old: &[Value], new: &[Value]) {
        self.values.extend(old.iter().copied().zip(new.iter().copied()));
    }

    /// What stands for `value` in the copy.
    pub fn value(&self, into: &mut Function, value: Value) -> Value {
        if let Some(&new) = self.values.get(&value) {
            return new;
        }
        match self.source.map(|source| (source.ty(value), source.def(value))) {
            Some((ty, Def::Const(bits))) => into.constant(ty, bits),
            Some((_, Def::Symbol(symbol))) => into.symbol(symbol),
            _ => value,
        }
    }

    /// The copy of an instruction that has been copied.
    pub fn copy_of(&self, inst: InstId) -> Option<InstId> {
        self.insts.get(&inst).copied()
    }

    /// Copies an instruction with its regions. No region holds the copy yet.
    pub fn inst(&mut self, into: &mut Function, old: InstId) -> InstId {
        let source = self.source.unwrap_or(into);
        let inst = source[old].clone();
        let types = source.types(&inst.results);
        let names: Vec<_> = inst.results.iter().map(|&result| source.variable(result)).collect();
        let args: Values = inst.args.iter().map(|&arg| self.value(into, arg)).collect();
        let new = into.add_inst(inst.op, &args, &types, inst.span);
        into[new].text = inst.text;
        for (result, name) in into[new].results.clone().into_iter().zip(names) {
            into.set_variable(result, name);
        }
        self.insts.insert(old, new);
        // All regions exist before any is filled, since a goto may lead forward.
        into[new].regions = inst.regions.iter().map(|&region| self.open(into, region)).collect();
        for region in inst.regions {
            self.fill(into, region);
        }
        self.bind(&inst.results, &into[new].results);
        new
    }

    /// Copies a region, with fresh parameters.
    pub fn region(&mut self, into: &mut Function, old: RegionId) -> RegionId {
        let new = self.open(into, old);
        self.fill(into, old);
        new
    }

    /// Copies the instructions and exit of a region whose parameters have been bound.
    pub fn contents(&mut self, into: &mut Function, old: RegionId) -> (Vec<InstId>, Exit) {
        let region = self.source.unwrap_or(into)[old].clone();
        let insts = region.insts.iter().map(|&inst| self.inst(into, inst)).collect();
        let target = match region.exit.target {
            Target::Break(inst) => Target::Break(self.copy_of(inst).unwrap_or(inst)),
            Target::Goto(to) => Target::Goto(self.regions.get(&to).copied().unwrap_or(to)),
            other => other,
        };
        let args = region.exit.args.iter().map(|&arg| self.value(into, arg)).collect();
        (insts, Exit { target, args })
    }

    fn open(&mut self, into: &mut Function, old: RegionId) -> RegionId {
        let source = self.source.unwrap_or(into);
        let params = source[old].params.clone();
        let types = source.types(&params);
        let names: Vec<_> = params.iter().map(|&param| source.variable(param)).collect();
        let new = into.add_region(&types);
        for (param, name) in into[new].params.clone().into_iter().zip(names) {
            into.set_variable(param, name);
        }
        self.bind(&params, &into[new].params);
        self.regions.insert(old, new);
        new
    }

    fn fill(&mut self, into: &mut Function, old: RegionId) {
        let new = self.regions[&old];
        (into[new].insts, into[new].exit) = self.contents(into, old);
    }
}

/// Replacements of values by others, gathered by a pass and applied in one sweep.
#[derive(Clone, Debug, Default)]
pub struct Substitution(FxHashMap<Value, Value>);

impl Substitution {
    pub fn insert(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if old != new {
            self.0.insert(old, new);
        }
    }

    pub fn insert_all(&mut self, old: &[Value], new: &[Value]) {
        for (&old, &new) in old.iter().zip(new) {
            self.insert(old, new);
        }
    }

    /// Follows a chain of replacements to its end.
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&next) = self.0.get(&value) {
            value = next;
        }
        value
    }

    pub fn resolve_all(&self, values: &mut [Value]) {
        for value in values {
            *value = self.resolve(*value);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Rewrites every use in the region, at any depth.
    pub fn apply(&self, func: &mut Function, region: RegionId) {
        if self.is_empty() {
            return;
        }
        for region in func.regions_in(region) {
            for position in 0..func[region].insts.len() {
                let inst = func[region].insts[position];
                self.resolve_all(&mut func[inst].args);
            }
            self.resolve_all(&mut func[region].exit.args);
        }
    }
}
