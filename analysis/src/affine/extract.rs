//! Cuts a run of loops into statements.
//!
//! What only indices decide is computed again by each statement that needs it. Any other value that passes from
//! one statement to another, or from one iteration to the next, goes through a private array of one element.

use std::collections::BTreeMap;

use asterix_ir::{Cast, Def, Function, InstId, Op, Order, Target, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::bounds::{Constraints, Reader};
use super::region::{
    Access, Array, ArrayId, Counter, Nesting, Region, Source, Statement, StatementId, Storage,
};
use crate::loops::{Flow, Poly, Reading, Scope, Widening, base_of};
use crate::memory::{MemoryView, ObjectSet};

const MAX_DEPTH: usize = 6;
const MAX_STATEMENTS: usize = 32;
const MAX_ACCESSES: usize = 256;

/// `loops` are `For`s of one region, in order, with nothing between them that has to stay there.
pub(super) fn extract(func: &Function, memory: &MemoryView, loops: &[InstId]) -> Option<Region> {
    let scope = Scope::over(func, loops).widening().merging_extensions();
    let mut extractor = Extractor {
        scope: &scope,
        memory,
        region: Region::default(),
        ranks: FxHashMap::default(),
        owners: FxHashMap::default(),
        arrays: FxHashMap::default(),
        cells: FxHashMap::default(),
        floating: FxHashSet::default(),
        outputs: Vec::new(),
        errno: Vec::new(),
    };
    extractor.sequence(loops, &Nesting::default(), &[])?;
    extractor.fill()?;
    extractor.require_widenings()?;
    let mut region = extractor.region;
    let statements = std::mem::take(&mut region.statements).into_iter().map(|(_, statement)| statement);
    region.statements = statements.filter(|s| s.accesses.iter().any(|access| access.writes)).collect();
    let fits =
        (1..=MAX_STATEMENTS).contains(&region.statements.len()) && region.accesses().count() <= MAX_ACCESSES;
    // A row's pointer is inspected before the nest, and loaded anew at each use.
    let table_changes = |array: &Array| match array.storage {
        Storage::Rows(table) => region.arrays[extractor.arrays[&(table, false)]].is_written,
        _ => false,
    };
    (fits && !region.arrays.values().any(table_changes)).then_some(region)
}

struct Extractor<'a> {
    scope: &'a Scope<'a>,
    memory: &'a MemoryView<'a>,
    region: Region,
    /// The place in the text of each instruction that stands between loops.
    ranks: FxHashMap<InstId, usize>,
    /// The statement in whose text each instruction stands, at any depth.
    owners: FxHashMap<InstId, StatementId>,
    /// By pointer, and whether that is to a table of rows.
    arrays: FxHashMap<(Value, bool), ArrayId>,
    /// Where statements find a value that is not their own.
    cells: FxHashMap<Value, ArrayId>,
    /// The values that only indices decide.
    floating: FxHashSet<Value>,
    /// What statements have yet to write to cells.
    outputs: Vec<(StatementId, ArrayId, Value)>,
    /// Who sets `errno`, and to what if that is known.
    errno: Vec<(StatementId, Option<i32>)>,
}

impl Extractor<'_> {
    /// Adds the statements of a list of instructions, and gives the last.
    fn sequence(&mut self, insts: &[InstId], nesting: &Nesting, position: &[usize]) -> Option<StatementId> {
        let func = self.scope.func;
        let is_counted = |inst: InstId| matches!(func[inst].op, Op::For { .. });
        let mut current = self.open(nesting, position);
        for &id in insts {
            let inst = &func[id];
            let within: Vec<InstId> = inst.regions.iter().flat_map(|&region| func.insts_in(region)).collect();
            if is_counted(id) {
                self.counted(id, current, nesting, position)?;
            } else if inst.op == Op::If && inst.results.is_empty() && within.iter().copied().any(is_counted) {
                for (&arm, truth) in inst.regions.iter().zip([true, false]) {
                    (func[arm].exit.target == Target::Yield).then_some(())?;
                    if !func[arm].insts.is_empty() {
                        let constraints = Reader { scope: self.scope }.condition(inst.args[0], truth)?;
                        let inside = self.constrain(nesting, constraints);
                        self.sequence(&func[arm].insts, &inside, position)?;
                    }
                }
            } else {
                self.own(id, within, current)?;
                continue;
            }
            current = self.open(nesting, position);
        }
        Some(current)
    }

    fn open(&mut self, nesting: &Nesting, position: &[usize]) -> StatementId {
        let position = [position, &[2 * self.region.statements.len()]].concat();
        let (insts, needed, accesses) = Default::default();
        self.region.statements.push(Statement { nesting: nesting.clone(), position, insts, needed, accesses })
    }

    fn constrain(&mut self, outside: &Nesting, constraints: Constraints) -> Nesting {
        self.region.requirements.extend(constraints.required.into_iter().map(|poly| (outside.clone(), poly)));
        Nesting { constraints: [outside.constraints.clone(), constraints.hold].concat(), ..outside.clone() }
    }

    fn counted(
        &mut self,
        id: InstId,
        before: StatementId,
        nesting: &Nesting,
        position: &[usize],
    ) -> Option<()> {
        let (func, depth) = (self.scope.func, nesting.indices.len());
        let (inst, body) = (&func[id], &func[func[id].regions[0]]);
        let is_plain = matches!(inst.op, Op::For { step: 1, .. }) && body.exit.target == Target::Yield;
        (is_plain && depth < MAX_DEPTH && (depth > 0 || inst.results.is_empty())).then_some(())?;
        let (index, range) = (body.params[0], Reader { scope: self.scope }.range(id)?);
        // Of several bounds, one that does not vary is the tightest over the whole nest.
        let bound = |sign: i128| {
            let sides = range.hold.iter().filter_map(|poly| poly.linear_in(index));
            let sides = sides.filter(|(slope, _)| slope.as_constant() == Some(sign));
            sides.map(|(_, rest)| &rest * -sign).min_by_key(|bound| !self.scope.is_invariant(bound))
        };
        let counter = Counter { for_loop: id, first: bound(1)?, last: bound(-1)?, depth };
        self.region.counters.insert(index, counter);
        self.floating.insert(index);
        let mut inside = self.constrain(nesting, range);
        inside.indices.push(index);

        let mut cells = Vec::new();
        for (at, (&param, &result)) in body.params[1..].iter().zip(&inst.results).enumerate() {
            let initial = inst.args[at + 2];
            let cell =
                self.passed_through(initial, result).or_else(|| self.new_cell(func.ty(param), depth))?;
            self.cells.extend([(param, cell), (result, cell)]);
            self.outputs.push((before, cell, initial));
            cells.push(cell);
        }
        let position = [position, &[2 * self.region.statements.len() - 1]].concat();
        let last = self.sequence(&body.insts, &inside, &position)?;
        self.outputs.extend(cells.into_iter().zip(&body.exit.args).map(|(cell, &next)| (last, cell, next)));
        Some(())
    }

    /// The cell of an outer loop's carried value that does nothing but pass through this inner loop.
    fn passed_through(&self, initial: Value, result: Value) -> Option<ArrayId> {
        let func = self.scope.func;
        let Def::Param(outer) = func.def(initial) else { return None };
        let cell = *self.cells.get(&initial)?;
        let at = func[outer].params.iter().position(|&param| param == initial)?;
        // Flow lists the operand of a `For` twice: for its parameter and for its result.
        let is_only_passed = Flow::of(func, outer).uses(initial).len() == 2;
        (func[outer].exit.args.get(at - 1) == Some(&result) && is_only_passed).then_some(cell)
    }

    fn new_cell(&mut self, ty: Type, depth: usize) -> Option<ArrayId> {
        let storage = Storage::Private { bytes: ty.size().next_power_of_two(), depth };
        (ty != Type::BOOL).then(|| self.new_array(storage, ObjectSet::default()))
    }

    fn new_array(&mut self, storage: Storage, objects: ObjectSet) -> ArrayId {
        self.region.arrays.push(Array { storage, strides: Vec::new(), is_written: false, objects })
    }

    /// Puts an instruction that is no part of the nest's structure, with those within it, into a statement's text.
    fn own(&mut self, id: InstId, within: Vec<InstId>, statement: StatementId) -> Option<()> {
        let (func, inst) = (self.scope.func, &self.scope.func[id]);
        let stays = |&region: &asterix_ir::RegionId| {
            func.escapes(region).into_iter().all(|from| func[from].exit.target == Target::Break(id))
        };
        inst.regions.iter().all(stays).then_some(())?;
        self.ranks.insert(id, self.ranks.len());
        if let Op::Local { size, align: ..=16 } = inst.op {
            let depth = self.region.statements[statement].nesting.indices.len();
            let array = self.new_array(Storage::Private { bytes: size, depth }, ObjectSet::default());
            self.arrays.insert((inst.results[0], false), array);
            return Some(());
        }
        if func.can_speculate(id) && inst.args.iter().all(|&arg| self.is_floating(arg)) {
            self.floating.insert(inst.results[0]);
        }
        self.owners.extend(within.into_iter().chain([id]).map(|inst| (inst, statement)));
        self.region.statements[statement].insts.push(id);
        Some(())
    }

    fn is_floating(&self, value: Value) -> bool {
        !self.scope.varies(value) || self.floating.contains(&value)
    }

    /// Leaves in each statement only its effects and what they need, and lists its accesses.
    fn fill(&mut self) -> Option<()> {
        let func = self.scope.func;
        for id in self.region.statements.keys() {
            for top in self.region.statements[id].insts.clone() {
                let within = func[top].regions.iter().flat_map(|&region| func.insts_in(region));
                for inst in within.chain([top]) {
                    let op = &func[inst].op;
                    if !op.is_pure() && !matches!(op, Op::Load(Order::Plain) | Op::If | Op::Block) {
                        self.need_inst(id, inst)?;
                    }
                }
            }
        }
        while let Some((statement, cell, value)) = self.outputs.pop() {
            let is_own =
                matches!(func.def(value), Def::Result(inst) if self.owners.get(&inst) == Some(&statement));
            if is_own || self.cells.get(&value) != Some(&cell) {
                self.need(statement, value)?;
                self.add_cell_access(statement, Source::Output(value), cell, func.ty(value));
            }
        }
        self.order_errno();
        for statement in self.region.statements.values_mut() {
            let tops = statement.needed.iter().filter_map(|&inst| Some((*self.ranks.get(&inst)?, inst)));
            statement.insts = tops.collect::<BTreeMap<_, _>>().into_values().collect();
        }
        Some(())
    }

    fn need(&mut self, statement: StatementId, value: Value) -> Option<()> {
        let func = self.scope.func;
        let is_own = |inst: &InstId| self.owners.get(inst) == Some(&statement);
        match func.def(value) {
            Def::Result(inst)
                if is_own(&inst) || self.ranks.contains_key(&inst) && self.is_floating(value) =>
            {
                return self.need_inst(statement, inst);
            }
            Def::Param(_) if !self.cells.contains_key(&value) => return Some(()),
            _ if !self.scope.varies(value) => return Some(()),
            _ => {}
        }
        if !self.cells.contains_key(&value) {
            let Def::Result(inst) = func.def(value) else { return None };
            let owner = *self.owners.get(&inst)?;
            let cell = self.new_cell(func.ty(value), self.region.statements[owner].nesting.indices.len())?;
            self.cells.insert(value, cell);
            self.outputs.push((owner, cell, value));
        }
        if !self.region.statements[statement].accesses.iter().any(|a| a.source == Source::Input(value)) {
            self.add_cell_access(statement, Source::Input(value), self.cells[&value], func.ty(value));
        }
        Some(())
    }

    fn need_inst(&mut self, statement: StatementId, id: InstId) -> Option<()> {
        let (func, inst) = (self.scope.func, &self.scope.func[id]);
        if !self.region.statements[statement].needed.insert(id) {
            return Some(());
        }
        let mut operands = &inst.args[..];
        match inst.op {
            Op::Load(Order::Plain) | Op::Store(Order::Plain) => {
                operands = &operands[usize::from(self.add_access(statement, id)?)..];
            }
            Op::SetErrno { code } => self.errno.push((statement, Some(code))),
            Op::Call(_) => {
                let effects = self.memory.effects(func, id);
                (effects.barrier.is_none() && effects.reads.is_empty() && effects.writes.is_empty())
                    .then_some(())?;
                self.errno.extend(effects.sets_errno.then_some((statement, None)));
            }
            Op::If | Op::Block | Op::Switch(_) | Op::Loop(_) | Op::For { .. } => {}
            _ => inst.op.is_pure().then_some(())?,
        }
        let holder = self
            .scope
            .ancestors(id)
            .next()
            .map(|(_, holder)| holder)
            .filter(|_| !self.ranks.contains_key(&id));
        holder.map_or(Some(()), |holder| self.need_inst(statement, holder))?;
        for &region in &inst.regions {
            // A way out stays, even from a branch that does nothing else.
            let is_needed =
                |inner: &InstId| func[*inner].regions.iter().any(|&arm| !func.escapes(arm).is_empty());
            func[region]
                .insts
                .iter()
                .filter(|inner| is_needed(inner))
                .try_for_each(|&i| self.need_inst(statement, i))?;
            func[region].exit.args.iter().try_for_each(|&value| self.need(statement, value))?;
        }
        operands.iter().try_for_each(|&value| self.need(statement, value))
    }

    /// Says whether the access has an offset, from which its address can be computed anew.
    fn add_access(&mut self, statement: StatementId, id: InstId) -> Option<bool> {
        let (scope, func, inst) = (self.scope, self.scope.func, &self.scope.func[id]);
        self.memory.effects(func, id).barrier.is_none().then_some(())?;
        let writes = matches!(inst.op, Op::Store(_));
        let ty = func.ty(if writes { inst.args[1] } else { inst.results[0] });
        let (base, offset) = self.displacement(inst.args[0]);
        let objects = self.memory.objects(func, inst.args[0]);
        let is_certain = self.ranks.contains_key(&id);
        let conditions = self.conditions_of(id);
        let mut access = Access {
            source: Source::Inst(id),
            array: ArrayId::from_u32(0),
            writes,
            ty,
            is_certain,
            conditions,
            offset,
            row: None,
            subscripts: None,
        };
        if let Some(&array) = self.arrays.get(&(base, false)).filter(|_| scope.varies(base)) {
            access.offset.as_ref()?;
            access.array = array;
        } else if !scope.varies(base) {
            access.array = self.array(base, false, objects);
        } else if let Some((table, row)) = self.row_pointer(base).filter(|_| access.offset.is_some()) {
            let array = self.array(table, false, self.memory.objects(func, table));
            let (source, offset) = (Source::Implied, Some(row.clone()));
            let pointer = Access { source, array, writes: false, ty: Type::PTR, offset, ..access.clone() };
            self.region.statements[statement].accesses.push(pointer);
            (access.array, access.row) = (self.array(table, true, objects), Some(row));
        } else if writes {
            return None;
        } else {
            (access.array, access.offset) = (self.new_array(Storage::Scattered, objects), None);
        }
        let has_offset = access.offset.is_some();
        self.region.arrays[access.array].is_written |= writes;
        self.region.statements[statement].accesses.push(access);
        Some(has_offset)
    }

    /// An address as a pointer, and the bytes from there if they are linear in each of the nest's indices.
    fn displacement(&self, address: Value) -> (Value, Option<Poly>) {
        let (scope, base) = (self.scope, base_of(self.scope.func, address));
        let offset = &scope.read(address, Reading::Modular) - &scope.read(base, Reading::Modular);
        let is_linear = offset.terms().all(|(atoms, _)| {
            let mut varying = atoms.iter().filter(|atom| scope.varies(atom.value));
            varying.next().is_none_or(|atom| self.region.counters.contains_key(&atom.value))
                && varying.next().is_none()
        });
        (base, is_linear.then_some(offset))
    }

    /// The table and the place in it from which a pointer was loaded. One that may be null instead is not, where
    /// the program uses it.
    fn row_pointer(&self, pointer: Value) -> Option<(Value, Poly)> {
        let func = self.scope.func;
        let inst = func.producer(pointer)?;
        match (&inst.op, &inst.regions[..]) {
            (Op::Load(Order::Plain), _) => {
                let (table, row) = self.displacement(inst.args[0]);
                let is_whole =
                    |row: &Poly| self.region.is_linear(row) && row.terms().all(|(_, c)| c % 8 == 0);
                Some((table, row.filter(|row| !self.scope.varies(table) && is_whole(row))?))
            }
            (Op::If, &[then, otherwise]) => match (&func[then].exit.args[..], &func[otherwise].exit.args[..])
            {
                (&[loaded], &[null]) if func.const_bits(null) == Some(0) => self.row_pointer(loaded),
                _ => None,
            },
            _ => None,
        }
    }

    fn array(&mut self, pointer: Value, is_table: bool, objects: ObjectSet) -> ArrayId {
        if let Some(&array) = self.arrays.get(&(pointer, is_table)) {
            self.region.arrays[array].objects.union_with(&objects);
            return array;
        }
        let array =
            self.new_array(if is_table { Storage::Rows(pointer) } else { Storage::Plain(pointer) }, objects);
        self.arrays.insert((pointer, is_table), array);
        array
    }

    /// What the branches around an instruction within its statement say of the indices.
    fn conditions_of(&self, inst: InstId) -> Vec<Poly> {
        let func = self.scope.func;
        let around = self.scope.ancestors(inst).take_while(|(_, holder)| self.owners.contains_key(holder));
        let tests = around.filter(|&(_, holder)| func[holder].op == Op::If).filter_map(|(arm, holder)| {
            Reader { scope: self.scope }.condition(func[holder].args[0], func[holder].regions[0] == arm)
        });
        let in_nest = |poly: &Poly| {
            poly.values().all(|v| !self.scope.varies(v) || self.region.counters.contains_key(&v))
        };
        tests.filter(|test| test.required.is_empty()).flat_map(|test| test.hold).filter(in_nest).collect()
    }

    fn add_cell_access(&mut self, statement: StatementId, source: Source, array: ArrayId, ty: Type) {
        let writes = !matches!(source, Source::Input(_));
        self.region.arrays[array].is_written |= writes;
        self.region.statements[statement].accesses.push(Access {
            source,
            array,
            writes,
            ty,
            is_certain: true,
            conditions: Vec::new(),
            offset: Some(Poly::default()),
            row: None,
            subscripts: None,
        });
    }

    /// Statements that set `errno` keep their order, unless they all set the same code. One that writes nothing
    /// else needs the access too, or it would be dropped.
    fn order_errno(&mut self) {
        let mut setters = std::mem::take(&mut self.errno);
        let writes = |id: StatementId| self.region.statements[id].accesses.iter().any(|access| access.writes);
        if setters.iter().any(|&(id, code)| code.is_none() || code != setters[0].1 || !writes(id)) {
            let array = self.new_array(Storage::Errno, ObjectSet::default());
            setters.sort_unstable();
            setters.dedup_by_key(|setter| setter.0);
            for (statement, _) in setters {
                self.add_cell_access(statement, Source::Implied, array, Type::I32);
            }
        }
    }

    /// 32-bit arithmetic has been read as if it did not wrap.
    fn require_widenings(&mut self) -> Option<()> {
        // Reading the conditions around one can add another.
        let scope = self.scope;
        for Widening { extension, poly } in (0..).map_while(|at| scope.widenings().into_iter().nth(at)) {
            let Some(&owner) = self.owners.get(&extension) else { continue };
            if poly
                .values()
                .any(|value| self.scope.varies(value) && !self.region.counters.contains_key(&value))
            {
                return None;
            }
            let mut nesting = self.region.statements[owner].nesting.clone();
            nesting.constraints.extend(self.conditions_of(extension));
            let low: i128 =
                if self.scope.func[extension].op == Op::Cast(Cast::SignExtend) { i32::MIN.into() } else { 0 };
            let room = [&poly + -low, &-&poly + (low + i128::from(u32::MAX))];
            self.region.requirements.extend(room.map(|poly| (nesting.clone(), poly)));
        }
        Some(())
    }
}
