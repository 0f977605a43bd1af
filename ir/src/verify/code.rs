//! Ownership, scope and exits within a function.

use cranelift_entity::{EntityRef, EntitySet};
use rustc_hash::FxHashMap;

use super::types::{self, list};
use super::{Checked, check_span, require};
use crate::text::mnemonic;
use crate::{Def, Function, InstId, Module, Op, Param, RegionId, Span, Target, Type, Value};

/// Gives the position and cause of the first fault.
pub fn check(module: &Module, func: &Function) -> Result<(), (Span, String)> {
    let mut checker = Checker {
        module,
        func,
        span: func.span,
        insts: EntitySet::new(),
        regions: EntitySet::new(),
        in_scope: EntitySet::new(),
        targets: FxHashMap::default(),
        prunes: 0,
    };
    checker.function().map_err(|cause| (checker.span, cause))
}

struct Checker<'m> {
    module: &'m Module,
    func: &'m Function,
    /// The last known position.
    span: Span,
    insts: EntitySet<InstId>,
    regions: EntitySet<RegionId>,
    in_scope: EntitySet<Value>,
    /// Where an exit may lead, the types that it takes there, and how many prunes are around that place.
    targets: FxHashMap<Target, (Vec<Type>, usize)>,
    prunes: usize,
}

impl Checker<'_> {
    fn function(&mut self) -> Checked {
        let func = self.func;
        check_span(self.module, func.span)?;
        types::check_signature(&func.signature)?;
        let params: Vec<Type> = func.signature.params.iter().map(Param::ty).collect();
        require(func.types(&func[func.body].params) == params, "the parameters differ from the signature")?;
        self.targets.insert(Target::Return, (func.signature.results.clone(), 0));
        self.region(func.body, None)
    }

    /// `yields` is what the holder takes from a yield.
    fn region(&mut self, id: RegionId, yields: Option<&[Type]>) -> Checked {
        require(self.regions.insert(id), "a region is held twice")?;
        let region = &self.func[id];
        self.define(&region.params, Def::Param(id))?;
        for &inst in &region.insts {
            self.inst(inst)?;
        }
        self.exit(id, yields)?;
        let results = region.insts.iter().flat_map(|&inst| &self.func[inst].results);
        for &value in results.chain(&region.params) {
            self.in_scope.remove(value);
        }
        Ok(())
    }

    fn inst(&mut self, id: InstId) -> Checked {
        require(id.index() < self.func.inst_count(), "an instruction is of another function")?;
        let inst = &self.func[id];
        if inst.span.is_known() {
            self.span = inst.span;
        }
        let yields = self.head(id).map_err(|cause| format!("`{}`: {cause}", mnemonic(&inst.op)))?;
        let targets = self.open_targets(id);
        let is_prune = usize::from(inst.op.is_parallel());
        self.prunes += is_prune;
        for (&region, yields) in inst.regions.iter().zip(&yields) {
            self.region(region, Some(yields))?;
        }
        self.prunes -= is_prune;
        for target in targets {
            self.targets.remove(&target);
        }
        self.define(&inst.results, Def::Result(id))
    }

    /// Checks all but the contents of the regions, and gives what each must yield.
    fn head(&mut self, id: InstId) -> Result<Vec<Vec<Type>>, String> {
        let inst = &self.func[id];
        require(self.insts.insert(id), "held twice")?;
        check_span(self.module, inst.span)?;
        if let Some(tag) = inst.op.loop_tag() {
            let declared = tag.source.is_none_or(|source| self.module.loops.is_valid(source));
            require(declared, "the source loop is not declared")?;
            tag.inlined_at.iter().try_for_each(|&span| check_span(self.module, span))?;
        }
        self.uses(&inst.args)?;
        types::check_inst(self.func, inst)
    }

    fn open_targets(&mut self, id: InstId) -> Vec<Target> {
        let (func, mut opened) = (self.func, Vec::new());
        let inst = &func[id];
        let mut open = |target, values| {
            self.targets.insert(target, (func.types(values), self.prunes));
            opened.push(target);
        };
        if matches!(inst.op, Op::Block | Op::Loop(_) | Op::Graph) {
            open(Target::Break(id), &inst.results);
        }
        if inst.op == Op::Graph {
            inst.regions[1..].iter().for_each(|&region| open(Target::Goto(region), &func[region].params));
        }
        opened
    }

    fn exit(&self, region: RegionId, yields: Option<&[Type]>) -> Checked {
        let exit = &self.func[region].exit;
        let (word, wanted) = match exit.target {
            Target::Yield => ("yield", yields.map(|types| (types, self.prunes))),
            Target::Unreachable => ("unreachable", Some((&[][..], self.prunes))),
            Target::Break(_) => ("break", self.target(exit.target)),
            Target::Goto(_) => ("goto", self.target(exit.target)),
            Target::Return => ("return", self.target(exit.target)),
        };
        let check = || {
            let (wanted, prunes) = wanted.ok_or("nothing around it takes it")?;
            require(prunes == self.prunes, "it leaves a prune")?;
            self.uses(&exit.args)?;
            let given = self.func.types(&exit.args);
            if given == wanted { Ok(()) } else { Err(format!("gives {} for {}", list(&given), list(wanted))) }
        };
        check().map_err(|cause| format!("`{word}`: {cause}"))
    }

    fn target(&self, target: Target) -> Option<(&[Type], usize)> {
        self.targets.get(&target).map(|(types, prunes)| (&types[..], *prunes))
    }

    fn define(&mut self, values: &[Value], def: Def) -> Checked {
        values.iter().try_for_each(|&value| {
            require(self.func.def(value) == def, "a value is not defined where it says that it is")?;
            require(self.in_scope.insert(value), "a value is defined twice")?;
            types::check_type(self.func.ty(value))
        })
    }

    fn uses(&self, values: &[Value]) -> Checked {
        values.iter().enumerate().try_for_each(|(position, &value)| {
            require(value.index() < self.func.value_count(), "a value is of another function")?;
            match self.func.def(value) {
                Def::Const(_) => require(!self.func.ty(value).is_vector(), "a constant is a vector"),
                Def::Symbol(symbol) => require(self.module.symbols.is_valid(symbol), "no such symbol"),
                _ if self.in_scope.contains(value) => Ok(()),
                _ => Err(format!("operand {} is not in scope", position + 1)),
            }
        })
    }
}
