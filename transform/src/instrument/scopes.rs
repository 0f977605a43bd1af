//! Tells the recorder where calls and loops begin, go round and end.

use asterix_ir::{BinOp, Builder, Function, InstId, Module, RegionId, SymbolId, Target, Type, Value};
use rustc_hash::FxHashMap;

use super::callees::Callees;
use super::edits::{Edits, Point};
use super::origins::Uses;
use super::{Numbering, number, record};

struct Reporter<'a> {
    module: &'a mut Module,
    callees: &'a Callees,
    numbering: &'a Numbering,
    uses: &'a Uses,
    edits: &'a mut Edits,
    /// Holds the function's own depth, in memory for the sake of `longjmp`.
    base: Value,
    /// How many scopes of the function stay open after each way out.
    kept: FxHashMap<Target, i64>,
}

pub(super) fn report(
    module: &mut Module,
    (symbol, func): (SymbolId, &mut Function),
    callees: &Callees,
    (numbering, uses): (&Numbering, &Uses),
    edits: &mut Edits,
) {
    if !callees.is_scope(symbol) {
        return;
    }
    let (body, work) = (func.body, callees.work(func, func.body));
    let base = edits.add(func, Point::Start(body), |b| {
        let (args, base) = ([number(b, callees.ids[&symbol].0), number(b, work)], b.local(8, 8));
        let depth = record(module, b, "enter", &args, &[Type::I64])[0];
        b.store(base, depth);
        base
    });
    let kept = FxHashMap::from_iter([(Target::Return, 0)]);
    Reporter { module, callees, numbering, uses, edits, base, kept }.region(func, body, 1);
}

impl Reporter<'_> {
    fn region(&mut self, func: &mut Function, region: RegionId, open: i64) {
        for inst in func[region].insts.clone() {
            let regions = func[inst].regions.clone();
            let targets = regions
                .iter()
                .map(|&inner| Target::Goto(inner))
                .chain(regions.first().map(|_| Target::Break(inst)));
            self.kept.extend(targets.map(|target| (target, open)));
            if let Some(id) = self.numbering.loops.get(&inst) {
                let (scope, work) =
                    (self.callees.ids.len() as u32 + id.0, self.callees.work(func, regions[0]));
                self.emit(func, Point::Before(inst), "enter", |b| vec![number(b, scope), number(b, work)]);
                self.inputs(func, inst);
                if let Some(&list) = self.uses.carried.get(&inst) {
                    self.emit(func, Point::Before(inst), "unmade", |b| vec![number(b, list)]);
                }
                self.region(func, regions[0], open + 1);
                let base = self.base;
                if func[regions[0]].exit.target == Target::Yield {
                    self.emit(func, Point::End(regions[0]), "iterate", |b| {
                        vec![depth(b, base, open), number(b, work)]
                    });
                }
                self.leave(func, Point::After(inst), open);
                continue;
            }
            match self.numbering.calls.get(&inst) {
                Some(call) if func.callee(inst).is_none_or(|callee| self.callees.is_scope(callee)) => {
                    let (call, list) = (call.0, self.uses.inputs.get(&inst).copied().unwrap_or(0));
                    self.emit(func, Point::Before(inst), "call", |b| vec![number(b, call), number(b, list)]);
                }
                _ => self.inputs(func, inst),
            }
            if func.returns_twice && self.numbering.calls.contains_key(&inst) {
                self.leave(func, Point::After(inst), open);
            }
            regions.into_iter().for_each(|inner| self.region(func, inner, open));
        }
        let target = func[region].exit.target;
        let ends_a_loop = matches!(target, Target::Break(inst) if self.numbering.loops.contains_key(&inst));
        if let Some(&kept) = self.kept.get(&target).filter(|&&kept| kept < open && !ends_a_loop) {
            self.leave(func, Point::End(region), kept);
        }
    }

    fn inputs(&mut self, func: &mut Function, inst: InstId) {
        if let Some(&list) = self.uses.inputs.get(&inst) {
            self.emit(func, Point::Before(inst), "uses", |b| vec![number(b, list)]);
        }
    }

    fn leave(&mut self, func: &mut Function, point: Point, kept: i64) {
        let base = self.base;
        self.emit(func, point, "leave", |b| vec![depth(b, base, kept)]);
    }

    fn emit(
        &mut self,
        func: &mut Function,
        point: Point,
        event: &str,
        args: impl FnOnce(&mut Builder) -> Vec<Value>,
    ) {
        self.edits.add(func, point, |b| {
            let args = args(b);
            record(self.module, b, event, &args, if event == "enter" { &[Type::I64] } else { &[] });
        });
    }
}

fn depth(b: &mut Builder, base: Value, open: i64) -> Value {
    let (base, open) = (b.load(Type::I64, base), b.i64(open));
    b.binary(BinOp::Add, base, open)
}
