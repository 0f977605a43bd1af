//! Follows all paths through a function with symbolic values, and notes each access with what is known there.

use asterix_ir::{Def, Function, InstId, Module, Op, Param, RegionId, SymbolId, Target, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::linear::{Facts, Linear, Unknown};
use super::relevance::Relevant;
use super::sentinels::{Cells, Scan};
use super::survey::{Size, Survey, is_followed, is_fresh};
use super::{Base, Root};
use crate::memory::{Memory, ObjectSet};

const MAX_PATHS: usize = 96;
const MAX_CALL_DEPTH: usize = 6;
/// What following one instruction on one path costs, in rows of an elimination.
const STEP: usize = 4;

/// The budget is spent, or the code has a shape that is not followed.
pub(super) struct GivenUp;

/// What a pointer, or its bits, are counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Anchor {
    /// It is a plain number, or a pointer to anywhere.
    None,
    /// Memory of this call of the recursion.
    Own,
    Shared(Base),
}

/// A value equals its anchor plus its form, modulo the size of its type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Symbolic {
    pub anchor: Anchor,
    pub form: Linear,
    /// The form is the value read as signed, with no wrapping.
    pub is_exact: bool,
}

impl Symbolic {
    pub fn exact(form: Linear) -> Symbolic {
        Symbolic { anchor: Anchor::None, form, is_exact: true }
    }

    pub fn at(anchor: Anchor) -> Symbolic {
        Symbolic { anchor, form: 0.into(), is_exact: true }
    }
}

#[derive(Clone, Default)]
pub(super) struct Path {
    pub facts: Facts,
    pub values: FxHashMap<Value, Symbolic>,
    pub cells: Cells,
}

/// A path at the exit of a region, with the values that it takes along.
pub(super) struct Leaving {
    pub target: Target,
    pub path: Path,
    pub values: Vec<Option<Symbolic>>,
}

pub(super) struct Access {
    pub at: (SymbolId, InstId),
    pub facts: Facts,
    pub anchor: Anchor,
    /// The first byte and the end, from the anchor.
    pub bytes: Option<[Linear; 2]>,
    pub writes: bool,
    pub objects: ObjectSet,
}

pub(super) struct RecursiveCall {
    pub at: (SymbolId, InstId),
    pub facts: Facts,
    /// Integers are exact.
    pub args: Vec<Symbolic>,
}

pub(super) struct Explorer<'a> {
    pub module: &'a Module,
    pub memory: &'a Memory,
    pub survey: &'a Survey,
    pub relevant: &'a Relevant,
    /// The recursion, then the calls that are being followed.
    pub stack: Vec<SymbolId>,
    /// Of each parameter of the recursion, whether all its calls pass it on unchanged.
    pub is_steady: &'a [bool],
    /// The contents of array elements are followed too.
    pub seeks_sentinels: bool,
    pub loop_depth: usize,
    pub unknowns: usize,
    pub fuel: usize,
    pub accesses: Vec<Access>,
    pub calls: Vec<RecursiveCall>,
    /// Differences that were compared with zero, and tests of elements: the stuff of invariants.
    pub hints: Vec<Linear>,
    pub scans: Vec<Scan>,
}

impl<'a> Explorer<'a> {
    pub fn id(&self) -> SymbolId {
        self.stack[self.stack.len() - 1]
    }

    pub fn func(&self) -> &'a Function {
        &self.module.functions[&self.id()]
    }

    pub fn relevant(&self) -> &'a FxHashSet<Value> {
        &self.relevant[&self.id()]
    }

    pub fn unknown(&mut self) -> Unknown {
        self.unknowns += 1;
        Unknown(self.unknowns - 1)
    }

    pub fn proves(&mut self, path: &Path, goal: &Linear) -> bool {
        path.facts.imply(goal, &mut self.fuel)
    }

    /// The path where the fact holds too, unless there is none.
    pub fn given(&mut self, mut path: Path, fact: Linear) -> Option<Path> {
        if self.proves(&path, &(&-&fact + -1)) {
            return None;
        }
        path.facts.add(fact);
        Some(path)
    }

    pub fn value(&mut self, path: &mut Path, value: Value) -> Symbolic {
        let func = self.func();
        match (func.def(value), func.const_int(value)) {
            (Def::Symbol(symbol), _) => {
                Symbolic::at(Anchor::Shared(Base { root: Root::Symbol(symbol), field: None }))
            }
            (_, Some(number)) => Symbolic::exact(i128::from(number).into()),
            _ => path.values.entry(value).or_insert_with(|| Symbolic::exact(self.unknown().into())).clone(),
        }
    }

    pub fn region(&mut self, region: RegionId, paths: Vec<Path>) -> Result<Vec<Leaving>, GivenUp> {
        self.region_from(region, 0, paths)
    }

    pub fn region_from(
        &mut self,
        region: RegionId,
        start: usize,
        paths: Vec<Path>,
    ) -> Result<Vec<Leaving>, GivenUp> {
        let (region, mut left) = (&self.func()[region], Vec::new());
        for mut path in self.sequence(&region.insts[start..], paths, &mut left)? {
            let values = region.exit.args.iter().map(|&arg| self.passed(&mut path, arg)).collect();
            left.push(Leaving { target: region.exit.target, path, values });
        }
        left.retain(|leaving| leaving.target != Target::Unreachable);
        Ok(left)
    }

    /// Gives the paths that come to the end, and adds those that jump away to `left`.
    pub fn sequence(
        &mut self,
        insts: &[InstId],
        mut paths: Vec<Path>,
        left: &mut Vec<Leaving>,
    ) -> Result<Vec<Path>, GivenUp> {
        for &inst in insts {
            for path in std::mem::take(&mut paths) {
                self.fuel = self.fuel.checked_sub(STEP).ok_or(GivenUp)?;
                paths.extend(self.inst(inst, path, left)?);
            }
            if !self.seeks_sentinels && !self.func()[inst].regions.is_empty() {
                self.merge(&mut paths);
            }
            if paths.len() + left.len() > MAX_PATHS {
                return Err(GivenUp);
            }
        }
        Ok(paths)
    }

    /// What is worth handing on of a value.
    pub fn passed(&mut self, path: &mut Path, value: Value) -> Option<Symbolic> {
        let is_known = self.func().is_constant(value) || self.relevant().contains(&value);
        (is_known || self.seeks_sentinels && path.values.contains_key(&value))
            .then(|| self.value(path, value))
    }

    pub fn bind(&self, path: &mut Path, to: &[Value], values: &[Option<Symbolic>]) {
        for (to, value) in to.iter().zip(values) {
            let matters =
                self.seeks_sentinels || self.relevant().contains(to) || self.func().ty(*to) == Type::BOOL;
            match value.clone().filter(|_| matters) {
                Some(value) => path.values.insert(*to, value),
                None => path.values.remove(to),
            };
        }
    }

    fn inst(&mut self, id: InstId, mut path: Path, left: &mut Vec<Leaving>) -> Result<Vec<Path>, GivenUp> {
        let func = self.func();
        let inst = &func[id];
        // They are still there from the last iteration where a loop's test runs ahead.
        inst.results.iter().for_each(|result| drop(path.values.remove(result)));
        self.note_accesses(id, &mut path);
        match inst.op {
            _ if !inst.regions.is_empty() => return self.holder(id, path, left),
            _ if is_fresh(func, &self.memory.view(self.id()), id) => {
                path.values.insert(inst.results[0], Symbolic::at(Anchor::Own));
            }
            Op::Load(_) => self.load(id, &mut path),
            Op::Store(_) if self.seeks_sentinels => return Ok(self.store(id, path)),
            Op::Call(_) => return self.call(id, path),
            Op::Copy | Op::Fill => path.cells.forget(),
            _ if inst.op.is_pure() && self.relevant().contains(&inst.results[0]) => {
                return Ok(self.compute(id, path));
            }
            _ => {}
        }
        Ok(vec![path])
    }

    fn note_accesses(&mut self, inst: InstId, path: &mut Path) {
        let at = (self.id(), inst);
        for touch in self.survey.touches[&at.0].get(&inst).into_iter().flatten() {
            let Symbolic { anchor, form, .. } = self.value(path, touch.address);
            let size = match touch.size {
                Size::Bytes(bytes) => Some(i128::from(bytes).into()),
                Size::Given(size) => Some(self.unsigned(path, size)),
                Size::Whole => None,
            };
            if anchor != Anchor::Own {
                let (bytes, facts) = (size.map(|size| [form.clone(), &form + &size]), path.facts.clone());
                self.accesses.push(Access {
                    at,
                    facts,
                    anchor,
                    bytes,
                    writes: touch.writes,
                    objects: touch.objects.clone(),
                });
            }
        }
    }

    /// A pointer that stays where it is throughout the recursion is a base of its own.
    fn load(&mut self, id: InstId, path: &mut Path) {
        let (func, result) = (self.func(), self.func().result(id));
        if func.ty(result) == Type::PTR && self.relevant().contains(&result) {
            let address = self.value(path, func[id].args[0]);
            if let Anchor::Shared(Base { root, field: None }) = address.anchor
                && !matches!(root, Root::Param(position) if !self.is_steady[position])
                && let Some(offset) = address.form.as_constant().and_then(|offset| offset.try_into().ok())
                && !self.survey.touches[&self.id()].contains_key(&id)
            {
                path.values.insert(result, Symbolic::at(Anchor::Shared(Base { root, field: Some(offset) })));
            }
        } else if self.seeks_sentinels {
            self.load_element(id, path);
        }
    }

    fn call(&mut self, id: InstId, mut path: Path) -> Result<Vec<Path>, GivenUp> {
        let func = self.func();
        path.cells.forget();
        let Some(callee) = func.callee(id).filter(|&callee| is_followed(self.module, func, id, callee))
        else {
            return Ok(vec![path]);
        };
        let args = &func[id].args[1..];
        if callee == self.stack[0] {
            let mut read = |&arg: &Value| match func.ty(arg).is_int() {
                true => Symbolic::exact(self.signed(&mut path, arg)),
                false => self.value(&mut path, arg),
            };
            let args = args.iter().map(&mut read).collect();
            self.calls.push(RecursiveCall { at: (self.id(), id), facts: path.facts.clone(), args });
            return Ok(vec![path]);
        }
        let effects = self.memory.view(self.id()).effects(func, id);
        let contested = &self.survey.effects.writes;
        // Calls on the way to running out of memory were not surveyed.
        if !self.relevant.contains_key(&callee)
            || !effects.writes.intersects(contested) && !effects.reads.intersects(contested)
        {
            return Ok(vec![path]);
        }
        if self.stack.contains(&callee) || self.stack.len() > MAX_CALL_DEPTH {
            return Err(GivenUp);
        }
        let body = &self.module.functions[&callee];
        let passed = body.signature.params.iter().zip(args).map(|(param, &arg)| match param {
            Param::Record(_) => Some(Symbolic::at(Anchor::Own)),
            _ => self.passed(&mut path, arg),
        });
        let passed: Vec<_> = passed.collect();
        let outer = std::mem::take(&mut path.values);
        self.stack.push(callee);
        self.bind(&mut path, &body[body.body].params, &passed);
        let returns = self.region(body.body, vec![path]);
        self.stack.pop();
        let resume = |Leaving { mut path, values, .. }| {
            path.values = outer.clone();
            self.bind(&mut path, &func[id].results, &values);
            path
        };
        Ok(returns?.into_iter().map(resume).collect())
    }

    fn holder(&mut self, id: InstId, path: Path, left: &mut Vec<Leaving>) -> Result<Vec<Path>, GivenUp> {
        let (func, inst) = (self.func(), &self.func()[id]);
        let mut before = path.clone();
        let mut exits = Vec::new();
        match inst.op {
            Op::If => {
                for (&arm, truth) in inst.regions.iter().zip([true, false]) {
                    let paths = self.assume(path.clone(), inst.args[0], truth);
                    exits.extend(self.region(arm, paths)?);
                }
            }
            Op::Block | Op::Switch(_) => {
                for &region in &inst.regions {
                    exits.extend(self.region(region, vec![path.clone()])?);
                }
            }
            Op::Loop(_) | Op::For { .. } => exits = self.repeat(id, path)?,
            _ => return Err(GivenUp),
        }
        let (ends, jumps): (Vec<_>, Vec<_>) = exits
            .into_iter()
            .partition(|exit| exit.target == Target::Yield || exit.target == Target::Break(id));
        let gives = |result: &Value| self.relevant().contains(result) || func.ty(*result) == Type::BOOL;
        let teaches = !jumps.is_empty()
            || inst.results.iter().any(gives)
            || self.seeks_sentinels && self.loop_depth > 0;
        left.extend(jumps);
        if ends.len() > 1 && !teaches {
            before.cells.forget();
            return Ok(vec![before]);
        }
        let mut paths: Vec<Path> = Vec::new();
        for Leaving { mut path, values, .. } in ends {
            path.values.retain(|value, _| before.values.contains_key(value));
            self.bind(&mut path, &inst.results, &values);
            paths.push(path);
        }
        Ok(paths)
    }

    /// Joins the paths that differ only in what tests of data have given.
    fn merge(&self, paths: &mut Vec<Path>) {
        let is_alike = |a: &Path, b: &Path| {
            let agrees = |(value, known): (&Value, &Symbolic)| {
                self.func().ty(*value) == Type::BOOL || b.values.get(value) == Some(known)
            };
            a.values.iter().all(agrees)
        };
        for path in std::mem::take(paths) {
            let is_twin = |other: &&mut Path| {
                (&other.facts, &other.cells) == (&path.facts, &path.cells)
                    && is_alike(other, &path)
                    && is_alike(&path, other)
            };
            match paths.iter_mut().find(is_twin) {
                Some(twin) => twin.values.retain(|value, known| path.values.get(value) == Some(known)),
                None => paths.push(path),
            }
        }
    }
}
