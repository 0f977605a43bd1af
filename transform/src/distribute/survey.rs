//! Lists what each function has to tell the runtime, and where.
//!
//! In an active function, a *statement* is a simple instruction, or a whole loop in which nothing goes to the ranks.

use std::collections::BTreeMap;

use asterix_analysis::loops::Extent;
use asterix_analysis::memory::Memory;
use asterix_analysis::ranks::demand;
use asterix_ir::{Function, InstId, Module, Op, Param, RegionId, SymbolId, Target, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::activity::{Activity, serial_insts};
use super::allocations::{Allocations, Size};
use super::classes::Classes;
use super::select::{Loops, Shared};

/// A statement with more ranges than this names classes.
const MAX_RANGES: usize = 24;

pub(super) struct Survey<'a> {
    pub module: &'a Module,
    pub memory: &'a Memory,
    pub allocations: &'a Allocations,
    pub classes: &'a Classes,
    pub activity: &'a Activity,
}

#[derive(Default)]
pub(super) struct Edits {
    pub needs: FxHashMap<InstId, Need>,
    /// With the classes that each touches.
    pub shared: BTreeMap<InstId, (Shared, u64)>,
    /// The blocks that end just before a call, and that begin just after an instruction.
    pub freed: FxHashMap<InstId, Value>,
    pub allocated: FxHashMap<InstId, Allocated>,
    /// At the end of a region: the arrays on the stack that end there, and the classes that have to come home.
    pub ended: FxHashMap<RegionId, Vec<Value>>,
    pub recalled: FxHashMap<RegionId, u64>,
}

#[derive(Default)]
pub(super) struct Need {
    pub read: u64,
    pub written: u64,
    pub ranges: Vec<NeededRange>,
}

pub(super) struct NeededRange {
    pub base: Value,
    pub offsets: Extent,
    pub classes: u64,
    pub writes: bool,
}

pub(super) struct Allocated {
    pub size: Size,
    pub classes: u64,
    pub is_blank: bool,
}

impl Survey<'_> {
    pub fn edits(&self, mut loops: Loops) -> Vec<(SymbolId, Edits)> {
        let functions = self.module.functions.iter().filter(|_| !loops.is_empty());
        let ids = Vec::from_iter(functions.map(|(&id, _)| id));
        ids.into_iter().map(|id| (id, self.function(id, loops.remove(&id).unwrap_or_default()))).collect()
    }

    fn function(&self, id: SymbolId, loops: BTreeMap<InstId, Shared>) -> Edits {
        let (func, mut edits, mut statements) =
            (&self.module.functions[&id], Edits::default(), FxHashSet::default());
        for (inst, shared) in loops {
            let classes = shared.uses.iter().fold(0, |mask, used| mask | self.classes.meeting(&used.objects));
            edits.shared.insert(inst, (shared, classes));
        }
        if self.activity.is_active(id) {
            self.statements(id, func, func.body, &mut edits, &mut statements);
            let recalled = match &*self.module.symbols[id].name {
                _ if self.activity.is_sealed(id) => u64::MAX,
                "main" => self.classes.meeting(self.memory.read_on_exit()),
                _ => 0,
            };
            let returns = func
                .regions_in(func.body)
                .into_iter()
                .filter(|&region| func[region].exit.target == Target::Return);
            edits.recalled.extend(returns.filter(|_| recalled != 0).map(|region| (region, recalled)));
        }
        self.lifetimes(id, func, func.body, &mut edits, &statements);
        edits
    }

    /// Whether data may move to the ranks within the instruction.
    fn is_active(&self, func: &Function, inst: InstId, edits: &Edits) -> bool {
        let regions = func[inst].regions.iter().filter(|_| !func[inst].op.is_parallel());
        let mut all = [inst].into_iter().chain(regions.flat_map(|&region| serial_insts(func, region)));
        all.any(|inst| edits.shared.contains_key(&inst) || self.activity.leaves_data(func, inst))
    }

    fn statements(
        &self,
        id: SymbolId,
        func: &Function,
        region: RegionId,
        edits: &mut Edits,
        statements: &mut FxHashSet<InstId>,
    ) {
        for &inst in func[region].insts.iter().filter(|&&inst| !func[inst].op.is_pure()) {
            let op = &func[inst].op;
            let need = match op {
                Op::If | Op::Switch(_) | Op::Block | Op::Graph | Op::Loop(_) | Op::For { .. }
                    if op.loop_tag().is_none() && *op != Op::Graph || self.is_active(func, inst, edits) =>
                {
                    func[inst]
                        .regions
                        .iter()
                        .for_each(|&inner| self.statements(id, func, inner, edits, statements));
                    continue;
                }
                Op::Call(_) if edits.shared.contains_key(&inst) => continue,
                // Records are copied by the call itself.
                Op::Call(signature) if self.activity.leaves_data(func, inst) => {
                    let passed = func[inst].args[1..].iter().zip(&signature.params);
                    let records = passed.filter(|(_, param)| matches!(param, Param::Record(_)));
                    let read = records.fold(0, |mask, (&arg, _)| {
                        mask | self.classes.needed(&self.memory.view(id).objects(func, arg), false)
                    });
                    Need { read, ..Need::default() }
                }
                _ if self.allocations.freed(func, inst).is_some_and(|(_, lives_on)| !lives_on) => continue,
                _ => self.need(id, inst),
            };
            statements.insert(inst);
            edits.needs.insert(inst, need);
        }
    }

    fn need(&self, id: SymbolId, statement: InstId) -> Need {
        let demand = demand(self.module, self.memory, id, statement, |objects, writes| {
            self.classes.needed(objects, writes) != 0
        });
        let read = if demand.follows_pointers { self.classes.with_pointers } else { 0 };
        let mut need = Need { read, written: if demand.is_total { u64::MAX } else { 0 }, ranges: Vec::new() };
        for reach in demand.reaches {
            let (classes, writes) = (self.classes.needed(&reach.objects, reach.writes), reach.writes);
            match reach.bytes.filter(|_| need.ranges.len() < MAX_RANGES) {
                Some((base, offsets)) => need.add(NeededRange { base, offsets, classes, writes }),
                None if writes => need.written |= classes,
                None => need.read |= classes,
            }
        }
        let (read, written) = (need.read | need.written, need.written);
        need.ranges.retain(|range| range.classes & !if range.writes { written } else { read } != 0);
        need
    }

    /// What a piece for ranks allocates is its own, and is left out.
    fn lifetimes(
        &self,
        id: SymbolId,
        func: &Function,
        region: RegionId,
        edits: &mut Edits,
        statements: &FxHashSet<InstId>,
    ) {
        let insts = &func[region].insts;
        for (position, &inst) in insts.iter().enumerate() {
            edits.freed.extend(self.allocations.freed(func, inst).map(|(block, _)| (inst, block)));
            if !edits.shared.contains_key(&inst) {
                func[inst]
                    .regions
                    .iter()
                    .for_each(|&inner| self.lifetimes(id, func, inner, edits, statements));
            }
            let Some(site) = self.allocations.site(self.memory, id, func, inst) else { continue };
            let (classes, is_statement, later) =
                (self.classes.meeting(&site.objects), statements.contains(&inst), &insts[position..]);
            if classes == 0
                || site.is_on_stack
                    && !(is_statement && later.iter().any(|&inst| self.is_active(func, inst, edits)))
            {
                continue;
            }
            edits.allocated.insert(
                inst,
                Allocated { size: site.size, classes, is_blank: is_statement && !site.has_contents },
            );
            if site.is_on_stack {
                let after: FxHashSet<_> = later
                    .iter()
                    .flat_map(|&inst| &func[inst].regions)
                    .flat_map(|&it| func.regions_in(it))
                    .collect();
                let exits = func.escapes(region).into_iter().filter(|exit| after.contains(exit));
                exits
                    .chain([region])
                    .for_each(|exit| edits.ended.entry(exit).or_default().push(func.result(inst)));
            }
        }
    }
}

impl Need {
    /// Ranges at a constant distance become one.
    fn add(&mut self, new: NeededRange) {
        for known in &mut self.ranges {
            let gaps = [(&known.offsets.low, &new.offsets.low), (&known.offsets.high, &new.offsets.high)];
            if let [Some(low), Some(high)] =
                gaps.map(|(known, new)| (new - known).as_constant().filter(|gap| gap.abs() < 4096))
                && (known.base, known.writes, &known.offsets.provided)
                    == (new.base, new.writes, &new.offsets.provided)
            {
                (known.offsets.low, known.offsets.high) =
                    (&known.offsets.low + low.min(0), &known.offsets.high + high.max(0));
                known.classes |= new.classes;
                return;
            }
        }
        self.ranges.push(new);
    }
}
