//! Computes from the index each carried value that grows by a fixed amount.
//!
//! ```text
//! before: q = for k in s..e (p = p0) { use p; yield p + d }
//! after:  for k in s..e { use p0 + (k - s) * d };  q = p0 + (max(e, s) - s) * d
//! ```
//!
//! Inner loops go first, so a pointer that walks on through a nest becomes a subscript of all its loops.

use asterix_analysis::loops::{Interval, Poly, Reading, Scope, interval};
use asterix_ir::{BinOp, Builder, Cast, Function, InstId, Op, RegionId, Substitution, Type, Value, Wrap};

use crate::materialize::Materializer;

pub fn close_inductions(func: &mut Function) {
    close_in(func, func.body);
}

fn close_in(func: &mut Function, region: RegionId) {
    let mut insts = Vec::new();
    let mut finals = Substitution::default();
    for inst in std::mem::take(&mut func[region].insts) {
        finals.resolve_all(&mut func[inst].args);
        for inner in func[inst].regions.clone() {
            close_in(func, inner);
        }
        if matches!(func[inst].op, Op::For { step: 1, .. }) && !func[inst].results.is_empty() {
            insts.extend(close(func, inst, &mut finals));
        }
        insts.push(inst);
    }
    func[region].insts = insts;
    finals.apply(func, region);
}

struct Induction {
    position: usize,
    step: Poly,
    wrap: Wrap,
    /// Its distance from the index, if that is constant.
    lead: Option<i64>,
}

/// Gives the instructions that go ahead of the loop.
fn close(func: &mut Function, for_loop: InstId, finals: &mut Substitution) -> Vec<InstId> {
    let scope = Scope::new(func, for_loop);
    let found: Vec<Induction> =
        (0..func[for_loop].results.len()).filter_map(|position| find(&scope, position)).collect();
    if found.is_empty() {
        return Vec::new();
    }
    let (body, span) = (func[for_loop].regions[0], func[for_loop].span);
    let (start, end, index) = (func[for_loop].args[0], func[for_loop].args[1], func[body].params[0]);
    let mut before = Materializer::before(func, for_loop);
    let (mut ahead, mut head, mut uses) = (Vec::new(), Vec::new(), Substitution::default());
    for induction in found.iter().rev() {
        let position = induction.position;
        let (initial, param) =
            (func[for_loop].args.remove(position + 2), func[body].params.remove(position + 1));
        func[body].exit.args.remove(position);
        let result = func[for_loop].results.remove(position);

        let mut b = Builder::new(func, span);
        let step = before.poly(&mut b, &induction.step, induction.wrap);
        let stop = b.binary(BinOp::SMax, end, start);
        finals.insert(result, induction.at(&mut b, initial, step, [start, stop]));
        ahead.append(&mut b.insts);
        uses.insert(param, induction.at(&mut b, initial, step, [start, index]));
        head.append(&mut b.insts);
        if induction.lead.is_some() {
            func.set_variable(index, func.variable(param));
        }
        if induction.lead == Some(0) && fits_unsigned(func, start, end, func.ty(param)) {
            let widens =
                |inst: &InstId| func[*inst].op == Op::Cast(Cast::ZeroExtend) && func[*inst].args[0] == param;
            let extensions = func.insts_in(body).into_iter().filter(widens).map(|inst| func.result(inst));
            extensions.filter(|&wide| func.ty(wide) == Type::I64).for_each(|wide| uses.insert(wide, index));
        }
    }
    func[body].insts.splice(0..0, head);
    uses.apply(func, body);
    ahead
}

fn find(scope: &Scope, position: usize) -> Option<Induction> {
    let func = scope.func;
    let (body, args) = (&func[scope.body()], &func[scope.root].args);
    let (param, next, initial) =
        (body.params[position + 1], *body.exit.args.get(position)?, args[position + 2]);
    let ty = func.ty(param);
    if ty != Type::PTR && (!ty.is_int() || ty.is_vector() || ty.bits() > 64) {
        return None;
    }
    [(Reading::Exact, Wrap::Never), (Reading::Modular, Wrap::Wraps)].into_iter().find_map(
        |(reading, wrap)| {
            let step = &scope.read(next, reading) - &param.into();
            let extends = func
                .producer(args[0])
                .is_some_and(|start| start.op == Op::Cast(Cast::ZeroExtend) && start.args[0] == initial);
            let lead = match (&scope.read(initial, reading) - &scope.read(args[0], Reading::Modular))
                .as_constant()
            {
                _ if step.as_constant() != Some(1) || ty == Type::PTR => None,
                _ if extends && wrap == Wrap::Wraps => Some(0),
                lead => lead.and_then(|lead| lead.try_into().ok()),
            };
            let usable = scope.is_invariant(&step)
                && step.values().all(|value| func.ty(value) != Type::PTR || ty != Type::PTR);
            usable.then_some(Induction { position, step, wrap, lead })
        },
    )
}

/// Whether every index is the zero-extension of a value of this type.
fn fits_unsigned(func: &Function, start: Value, end: Value, ty: Type) -> bool {
    let room = Interval { low: 0, high: 1 << ty.bits() };
    interval(func, start, &[]).low >= 0 && interval(func, end, &[]).high <= room.high
}

impl Induction {
    /// Its value when the index is `index`.
    fn at(&self, b: &mut Builder, initial: Value, step: Value, [start, index]: [Value; 2]) -> Value {
        let ty = b.func.ty(initial);
        let op = |b: &mut Builder, op, wrap, x, y| b.value(Op::Binary(op, wrap), &[x, y], Type::I64);
        // A 64-bit variable may span more than half its range, so only the sum is sure to fit.
        let wrap = if ty == Type::I64 && self.lead.is_none() { Wrap::Wraps } else { self.wrap };
        let wide = if let Some(lead) = self.lead {
            let lead = b.i64(lead);
            op(b, BinOp::Add, wrap, index, lead)
        } else {
            let done = op(b, BinOp::Sub, wrap, index, start);
            if let (Type::PTR, Some(Ok(scale))) = (ty, self.step.as_constant().map(i64::try_from)) {
                return b.index(initial, done, scale);
            }
            let growth = op(b, BinOp::Mul, wrap, done, step);
            if ty == Type::PTR {
                return b.index(initial, growth, 1);
            }
            let initial = b.cast(Cast::SignExtend, initial, Type::I64);
            op(b, BinOp::Add, wrap, initial, growth)
        };
        b.cast(if self.wrap == Wrap::Never { Cast::Narrow } else { Cast::Truncate }, wide, ty)
    }
}
