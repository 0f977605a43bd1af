//! Writes one stage's share of an iteration.

use asterix_analysis::streams::{Exit as Way, Part};
use asterix_ir::{BinOp, Builder, Cast, Cmp, Copier, Exit, InstId, Op, RegionId, Type, Value, Values};
use rustc_hash::FxHashSet;

use super::choose::Plan;
use super::layout::Share;

/// What `errno` holds while no unit has set it.
pub(super) const UNSET: i64 = i32::MIN as i64;

/// A variable in memory.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub address: Value,
    pub ty: Type,
}

impl Cell {
    pub fn holding(b: &mut Builder, value: Value) -> Cell {
        let ty = b.func.ty(value);
        let cell = Cell { address: b.local(Cell::size(ty) as u64, 16), ty };
        cell.set(b, value);
        cell
    }

    pub fn size(ty: Type) -> i64 {
        ty.size().next_power_of_two() as i64
    }

    pub fn get(self, b: &mut Builder) -> Value {
        if self.ty != Type::BOOL {
            return b.load(self.ty, self.address);
        }
        let (byte, zero) = (b.load(Type::I8, self.address), b.func.int(Type::I8, 0));
        b.compare(Cmp::Ne, byte, zero)
    }

    pub fn set(self, b: &mut Builder, value: Value) {
        let value = if self.ty == Type::BOOL { b.cast(Cast::ZeroExtend, value, Type::I8) } else { value };
        b.store(self.address, value);
    }
}

/// Notes the changes of `errno` in one iteration: zero, or the last unit that made one above the value that it set.
#[derive(Clone, Copy)]
pub(super) struct ErrorLog {
    pub swap: asterix_ir::SymbolId,
    pub cell: Cell,
}

impl ErrorLog {
    pub fn note(self, b: &mut Builder, unit: usize) {
        let (unset, none, rank) = (b.func.int(Type::I32, UNSET), b.i64(0), b.i64((unit as i64 + 1) << 32));
        let code = b.call(self.swap, &[unset], &[Type::I32])[0];
        let (is_set, wide) = (b.compare(Cmp::Ne, code, unset), b.cast(Cast::ZeroExtend, code, Type::I64));
        let ranked = b.binary(BinOp::Or, rank, wide);
        let (new, old) = (b.select(is_set, ranked, none), self.cell.get(b));
        let latest = b.binary(BinOp::UMax, old, new);
        self.cell.set(b, latest);
    }

    /// The value of `errno` after the iteration.
    pub fn after(self, b: &mut Builder, before: Value) -> Value {
        let (noted, none) = (self.cell.get(b), b.i64(0));
        let (is_set, code) = (b.compare(Cmp::Ne, noted, none), b.cast(Cast::Truncate, noted, Type::I32));
        b.select(is_set, code, before)
    }
}

/// Writes what happens at the exit of this number, and gives where control goes then.
pub(super) type Leave<'a> = &'a dyn Fn(&mut Builder, &mut Copier, usize, &Way) -> Exit;

pub(super) struct Slice<'a> {
    pub plan: &'a Plan,
    pub share: &'a Share,
    /// Has the index, the carried values, the imports and the blocks bound.
    pub copier: Copier<'static>,
    /// The locals that are bound, and so are not declared again.
    pub moved: FxHashSet<Value>,
    /// Where each value goes that is passed on.
    pub exports: Vec<(Value, Cell)>,
    pub errors: Option<ErrorLog>,
    /// For the rest of an iteration: the number of the exit that the source took, from one.
    pub taken: Option<Value>,
    pub leave: Leave<'a>,
}

impl Slice<'_> {
    pub fn write(&mut self, b: &mut Builder) {
        let body = &self.plan.pipeline.body;
        self.export(b, &body.carried);
        self.region(b, body.region);
    }

    fn region(&mut self, b: &mut Builder, region: RegionId) {
        let body = &self.plan.pipeline.body;
        for inst in b.func[region].insts.clone() {
            match body.units.iter().position(|unit| unit.part == Part::Inst(inst)) {
                Some(unit) if self.share.units.contains(&unit) => self.unit(b, unit, inst),
                Some(unit) => self.take_exits(b, unit),
                None => self.opened(b, inst),
            }
        }
    }

    fn exits(&self, unit: usize) -> impl Iterator<Item = (usize, &Way)> + use<'_> {
        (1..).zip(&self.plan.pipeline.body.exits).filter(move |(_, exit)| exit.unit == unit)
    }

    fn unit(&mut self, b: &mut Builder, unit: usize, inst: InstId) {
        let (plan, results) = (self.plan, b.func[inst].results.clone());
        if results.first().is_some_and(|result| self.moved.contains(result)) {
            return;
        }
        b.insts.push(self.copier.inst(b.func, inst));
        let errors = self.errors.filter(|_| plan.pipeline.sets_errno(unit));
        for number in Vec::from_iter(self.exits(unit).map(|(number, _)| number)) {
            let exit = &plan.pipeline.body.exits[number - 1];
            let position = b.func[exit.holder].regions.iter().position(|&arm| arm == exit.arm);
            let Some((holder, position)) = self.copier.copy_of(exit.holder).zip(position) else { continue };
            b.func[holder].regions[position] = b.region(&[], |b, _| {
                self.export(
                    b,
                    &Vec::from_iter(
                        exit.captures
                            .iter()
                            .copied()
                            .filter(|&value| plan.pipeline.body.maker(value).is_none()),
                    ),
                );
                errors.inspect(|errors| errors.note(b, unit));
                (self.leave)(b, &mut self.copier, number, exit)
            });
        }
        errors.inspect(|errors| errors.note(b, unit));
        self.export(b, &results);
    }

    fn take_exits(&mut self, b: &mut Builder, unit: usize) {
        let (plan, Some(taken)) = (self.plan, self.taken) else { return };
        for number in Vec::from_iter(self.exits(unit).map(|(number, _)| number)) {
            let own = b.i64(number as i64);
            let is_taken = b.compare(Cmp::Eq, taken, own);
            let exit = &plan.pipeline.body.exits[number - 1];
            let leaves = b.region(&[], |b, _| (self.leave)(b, &mut self.copier, number, exit));
            let stays = b.region(&[], |_, _| Exit::yields(&[]));
            b.nest(Op::If, &[is_taken], &[leaves, stays], &[]);
        }
    }

    /// Copies an `If` or `Block` with the units and results that are this stage's, if there are any.
    fn opened(&mut self, b: &mut Builder, inst: InstId) {
        let (old, body) = (b.func[inst].clone(), &self.plan.pipeline.body);
        let is_own = |position: &usize| {
            body.maker(old.results[*position]).is_some_and(|unit| self.share.units.contains(&unit))
        };
        let own: Vec<usize> = (0..old.results.len()).filter(is_own).collect();
        let regions = Vec::from_iter(old.regions.iter().map(|&region| {
            b.region(&[], |b, _| {
                self.region(b, region);
                let yielded =
                    Values::from_iter(own.iter().map(|&position| b.func[region].exit.args[position]));
                Exit::yields(&Values::from_iter(
                    yielded.iter().map(|&value| self.copier.value(b.func, value)),
                ))
            })
        }));
        if own.is_empty() && regions.iter().all(|&region| b.func[region].insts.is_empty()) {
            return;
        }
        let args = Values::from_iter(old.args.iter().map(|&arg| self.copier.value(b.func, arg)));
        let results = Values::from_iter(own.iter().map(|&position| old.results[position]));
        let new = b.nest(old.op, &args, &regions, &b.func.types(&results));
        self.copier.bind(&results, &new);
        self.export(b, &results);
    }

    fn export(&mut self, b: &mut Builder, values: &[Value]) {
        for &(value, cell) in self.exports.iter().filter(|(value, _)| values.contains(value)) {
            let copy = self.copier.value(b.func, value);
            cell.set(b, copy);
        }
    }
}
