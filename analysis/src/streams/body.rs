//! The units into which a loop's body can be cut, and its ways out.

use asterix_ir::{Function, InstId, Op, RegionId, Target, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Subject;

const MAX_UNITS: usize = 600;
const MAX_EXITS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// With all that it holds.
    Inst(InstId),
    /// A result of an `If` or `Block` that is [opened](Body::opened).
    Merge(Value),
    /// The loop's carried value at this position.
    Carried(usize),
}

pub struct Unit {
    pub part: Part,
    /// What it uses, with the conditions under which it runs, but without what only its exits use.
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    /// Its instructions at any depth, but for those of its exits.
    pub insts: Vec<InstId>,
    pub cycles: f64,
}

/// An arm of an `If` or `Switch` from which control never returns to the loop.
pub struct Exit {
    pub unit: usize,
    pub holder: InstId,
    pub arm: RegionId,
    /// What the arm uses from outside itself, symbols and constants aside.
    pub captures: Vec<Value>,
    /// Those of the opened instructions around its unit.
    pub conditions: Vec<Value>,
}

pub struct Body {
    pub region: RegionId,
    /// That of a `For`.
    pub index: Option<Value>,
    pub carried: Vec<Value>,
    /// In program order, and then the carried values.
    pub units: Vec<Unit>,
    /// The instructions whose contents are units of their own. Each stage has a copy of those that it needs.
    pub opened: FxHashSet<InstId>,
    pub exits: Vec<Exit>,
    makers: FxHashMap<Value, usize>,
}

impl Body {
    pub(super) fn of(subject: &Subject) -> Option<Body> {
        let (func, looping) = (subject.func, &subject.func[subject.looping]);
        let region = looping.regions[0];
        let (index, carried) =
            func[region].params.split_at(usize::from(matches!(looping.op, Op::For { .. })));
        let (index, carried) = (index.first().copied(), carried.to_vec());
        let (units, opened, exits, makers) = Default::default();
        let mut body = Body { region, index, carried, units, opened, exits, makers };
        let escapes: FxHashSet<RegionId> = func.escapes(region).into_iter().collect();
        (func[region].exit.target == Target::Yield).then_some(())?;
        body.add_region(subject, region, &escapes, &[], 1.0)?;
        for (position, (&value, &next)) in body.carried.iter().zip(&func[region].exit.args).enumerate() {
            let part = Part::Carried(position);
            body.units.push(Unit {
                part,
                operands: vec![next],
                results: vec![value],
                insts: Vec::new(),
                cycles: 0.0,
            });
        }
        for (position, unit) in body.units.iter().enumerate() {
            body.makers.extend(unit.results.iter().map(|&value| (value, position)));
        }
        (body.units.len() <= MAX_UNITS && body.exits.len() <= MAX_EXITS).then_some(body)
    }

    /// The unit of which the value is a result.
    pub fn maker(&self, value: Value) -> Option<usize> {
        self.makers.get(&value).copied()
    }

    pub fn is_exit(&self, region: RegionId) -> bool {
        self.exits.iter().any(|exit| exit.arm == region)
    }

    /// All instructions but those of the exits.
    pub(super) fn insts(&self) -> impl Iterator<Item = InstId> {
        self.units.iter().flat_map(|unit| unit.insts.iter().copied())
    }

    fn add_region(
        &mut self,
        subject: &Subject,
        region: RegionId,
        escapes: &FxHashSet<RegionId>,
        conditions: &[Value],
        frequency: f64,
    ) -> Option<()> {
        let func = subject.func;
        for &inst in &func[region].insts {
            (self.units.len() <= MAX_UNITS).then_some(())?;
            if !is_worth_opening(func, inst) {
                let (results, operands) = (func[inst].results.to_vec(), conditions.to_vec());
                let cycles = (subject.cycles)(inst);
                let mut unit = Unit { part: Part::Inst(inst), operands, results, insts: Vec::new(), cycles };
                let known = self.exits.len();
                self.gather(func, inst, escapes, &mut unit)?;
                for exit in &mut self.exits[known..] {
                    exit.conditions = conditions.to_vec();
                    let arm: f64 = func[exit.arm].insts.iter().map(|&inst| (subject.cycles)(inst)).sum();
                    unit.cycles -= arm * (subject.frequency)(exit.holder);
                }
                unit.cycles = unit.cycles.max(0.0) * frequency;
                self.units.push(unit);
                continue;
            }
            self.opened.insert(inst);
            let conditions = [conditions, &func[inst].args].concat();
            for &inner in &func[inst].regions {
                self.add_region(subject, inner, escapes, &conditions, frequency * (subject.frequency)(inst))?;
            }
            for (position, &result) in func[inst].results.iter().enumerate() {
                let inputs = func[inst].regions.iter().map(|&inner| func[inner].exit.args[position]);
                let operands = inputs.chain(conditions.iter().copied()).collect();
                let part = Part::Merge(result);
                self.units.push(Unit {
                    part,
                    operands,
                    results: vec![result],
                    insts: Vec::new(),
                    cycles: 0.0,
                });
            }
        }
        Some(())
    }

    /// Fails if control may leave the loop other than through an exit.
    fn gather(
        &mut self,
        func: &Function,
        inst: InstId,
        escapes: &FxHashSet<RegionId>,
        unit: &mut Unit,
    ) -> Option<()> {
        unit.insts.push(inst);
        unit.operands.extend(&func[inst].args);
        for &arm in &func[inst].regions {
            let leaves = escapes.contains(&arm) || func[arm].exit.target == Target::Unreachable;
            if leaves
                && matches!(func[inst].op, Op::If | Op::Switch(_))
                && func.escapes(arm).iter().all(|from| escapes.contains(from))
            {
                let (captures, conditions) = (func.captures(arm), Vec::new());
                self.exits.push(Exit { unit: self.units.len(), holder: inst, arm, captures, conditions });
                continue;
            }
            (!escapes.contains(&arm)).then_some(())?;
            func[arm].insts.iter().try_for_each(|&inner| self.gather(func, inner, escapes, unit))?;
            unit.operands.extend(&func[arm].exit.args);
        }
        Some(())
    }
}

/// Whether this is a plain `If` or `Block` around work that may be costly.
fn is_worth_opening(func: &Function, inst: InstId) -> bool {
    let regions = &func[inst].regions;
    let is_costly =
        |inner: InstId| matches!(func[inner].op, Op::Call(_)) || func[inner].op.loop_tag().is_some();
    let is_broken = |region: RegionId| func[region].exit.target == Target::Break(inst);
    matches!(func[inst].op, Op::If | Op::Block)
        && regions.iter().all(|&region| func[region].exit.target == Target::Yield)
        && regions.iter().flat_map(|&region| func.insts_in(region)).any(is_costly)
        && !regions.iter().flat_map(|&region| func.regions_in(region)).any(is_broken)
}
