//! The state of one function's lowering, and the writing of regions.

use asterix_ir::{
    self as ir, Builder, Exit, Inlining, InstId, LoopId, Op, RegionId, SourceLoop, Span, Target, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use super::graph::{Graph, Jumps};
use super::layout::{object_align, signature};
use super::place::Place;
use crate::source::At;
use crate::tree::{Expr, Function, Global, LabelId, LocalId, TempId};

/// The value of a C expression.
#[derive(Clone, Copy)]
pub enum Val {
    Void,
    Scalar(Value),
    Complex(Value, Value),
    /// The address of a struct or union.
    Record(Value),
}

impl Val {
    pub fn scalar(self) -> Value {
        match self {
            Val::Scalar(value) | Val::Record(value) => value,
            Val::Void | Val::Complex(..) => unreachable!("the checker allows only a scalar here"),
        }
    }

    pub fn parts(self) -> Vec<Value> {
        match self {
            Val::Void => Vec::new(),
            Val::Scalar(value) | Val::Record(value) => vec![value],
            Val::Complex(real, imaginary) => vec![real, imaginary],
        }
    }
}

pub struct Lowerer<'l, 'a> {
    pub unit: &'l mut Lowering<'a>,
    pub function: &'l Function,
    pub b: Builder<'l>,
    /// Once control has left the current region: how, and after how many instructions. The rest is dropped.
    exit: Option<(Exit, usize)>,
    pub locals: FxHashMap<LocalId, Value>,
    pub temps: FxHashMap<TempId, Val>,
    pub jumps: Jumps,
    pub targets: FxHashMap<LabelId, Target>,
    /// The instructions that some break leaves.
    broken: FxHashSet<InstId>,
    pub graphs: Vec<Graph>,
    /// The open scopes with cleanups, and their calls.
    pub cleanups: Vec<(At, &'l Expr)>,
    pub loops: Vec<LoopId>,
    /// Where a record or complex result goes.
    pub result: Option<Value>,
}

pub fn lower_function(unit: &mut Lowering, global: &Global, function: &Function) -> ir::Function {
    let named = function.variadic.then_some(function.params.len() as u32);
    let span = unit.span(function.at);
    let mut func =
        ir::Function::new(signature(&function.result, function.params.iter().map(|(_, ty)| ty), named), span);
    func.inlining = match global.traits.inlining {
        Inlining::Auto if global.inline => Inlining::Hinted,
        other => other,
    };
    let loops = register_loops(unit, function);
    let body = func.body;
    let mut lowerer = Lowerer {
        unit,
        function,
        b: Builder::new(&mut func, span),
        exit: None,
        locals: FxHashMap::default(),
        temps: FxHashMap::default(),
        jumps: Jumps::new(function),
        targets: FxHashMap::default(),
        broken: FxHashSet::default(),
        graphs: Vec::new(),
        cleanups: Vec::new(),
        loops,
        result: None,
    };
    lowerer.receive_arguments();
    lowerer.stmt(&function.body);
    lowerer.return_value(None);
    lowerer.close(body, Exit::unreachable());
    func
}

fn register_loops(unit: &mut Lowering, function: &Function) -> Vec<LoopId> {
    let register = |(index, &at): (usize, &At)| {
        let span = Span { column: unit.source.written_span(at).column, ..unit.span(at) };
        let irregular = index >= function.written_loops;
        unit.module.loops.push(SourceLoop { span, function: function.name.clone(), irregular })
    };
    function.loops.iter().enumerate().map(register).collect()
}

impl Lowerer<'_, '_> {
    fn receive_arguments(&mut self) {
        let mut values = self.b.func[self.b.func.body].params.clone();
        if values.len() > self.function.params.len() {
            self.result = Some(values.remove(0));
        }
        for ((local, arrival), value) in self.function.params.iter().zip(values) {
            let declared = &self.unit.unit.locals[*local];
            if declared.restricted {
                self.b.func.restricted.push(value);
            }
            let value = self.passed(value, arrival);
            let value = self.convert(value, arrival, &declared.ty);
            self.allocate(*local);
            let place = Place {
                text: declared.name.clone(),
                ..Place::new(self.locals[local], &declared.ty.unqualified())
            };
            self.store(&place, value);
        }
    }

    /// Emits the `Local` of a variable, unless it is a parameter and has one.
    pub fn allocate(&mut self, id: LocalId) {
        if self.locals.contains_key(&id) {
            return;
        }
        let local = &self.unit.unit.locals[id];
        self.locate(local.at);
        let op =
            Op::Local { size: local.ty.size().unwrap_or(0), align: object_align(&local.ty, local.align) };
        let inst = self.b.emit(op, &[], &[ir::Type::PTR]);
        self.b.func[inst].text = local.name.clone();
        self.locals.insert(id, self.b.func.result(inst));
    }

    pub fn locate(&mut self, at: At) {
        self.b.span = self.unit.span(at);
    }

    pub fn is_reachable(&self) -> bool {
        self.exit.is_none()
    }

    /// Ends the current region, unless it has ended.
    pub fn leave(&mut self, target: Target, args: &[Value]) {
        if self.is_reachable() {
            self.exit = Some((Exit::new(target, args), self.b.insts.len()));
            if let Target::Break(inst) = target {
                self.broken.insert(inst);
            }
        }
    }

    /// Gives the region what has been emitted, and starts afresh.
    pub fn close(&mut self, region: RegionId, otherwise: Exit) {
        let mut insts = std::mem::take(&mut self.b.insts);
        let (exit, length) = self.exit.take().unwrap_or((otherwise, insts.len()));
        insts.truncate(length);
        (self.b.func[region].insts, self.b.func[region].exit) = (insts, exit);
    }

    /// Runs `inside` with the current region set aside.
    pub fn aside<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::take(&mut self.b.insts), self.exit.take(), self.b.span);
        let result = inside(self);
        (self.b.insts, self.exit, self.b.span) = outer;
        result
    }

    /// A region of what `fill` emits, which yields what `fill` gives.
    pub fn yielding(&mut self, fill: impl FnOnce(&mut Self) -> Vec<Value>) -> RegionId {
        let region = self.b.func.add_region(&[]);
        self.aside(|this| {
            let values = fill(this);
            this.close(region, Exit::yields(&values));
        });
        region
    }

    pub fn region(&mut self, fill: impl FnOnce(&mut Self)) -> RegionId {
        self.yielding(|this| {
            fill(this);
            Vec::new()
        })
    }

    /// Emits an instruction whose regions may break it. If none does, or yields to it, nothing follows it.
    pub fn holder(
        &mut self,
        op: Op,
        args: &[Value],
        regions: impl FnOnce(&mut Self, InstId) -> Vec<RegionId>,
    ) {
        let repeats = matches!(op, Op::Loop(_));
        let inst = self.b.emit(op, args, &[]);
        let regions = regions(self, inst);
        let yields = regions.iter().any(|&region| self.b.func[region].exit.target == Target::Yield);
        self.b.func[inst].regions = regions.into();
        if (repeats || !yields) && !self.broken.contains(&inst) {
            self.leave(Target::Unreachable, &[]);
        }
    }

    /// Emits `inside` in a `Block` that a jump to the label leaves, or directly if there is no such jump.
    pub fn block_until(&mut self, label: LabelId, inside: impl FnOnce(&mut Self)) {
        if self.function.labels[label].sources.is_none() {
            return inside(self);
        }
        self.holder(Op::Block, &[], |this, block| {
            this.targets.insert(label, Target::Break(block));
            vec![this.region(inside)]
        });
    }

    /// Puts instructions before those of the current region from this position on.
    pub fn insert(&mut self, position: usize, insts: Vec<InstId>) {
        if let Some((_, length)) = &mut self.exit {
            *length += insts.len();
        }
        self.b.insts.splice(position..position, insts);
    }
}
