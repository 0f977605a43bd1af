//! Copies a nest into a form that is affine, where only its spelling is not.
//!
//! ```text
//! for t in 0..n (a, b) { step(a, b); yield b, a }   for t in 0..n/2 { step(a, b); step(b, a) }
//! copy to, from, 8 * n                              for i in 0..n { to[i] = from[i] }
//! for i in 0..h*w { body(i) }                       for y in 0..h { for x in 0..w { body(y*w + x) } }
//! ```
//!
//! The copy is the same as the original if each of its loops runs, which the guard requires.

use asterix_analysis::loops::{ENDLESS, Poly, Reading, Scope, base_of};
use asterix_ir::{
    BinOp, Builder, Copier, Function, InstId, LoopTag, Op, Substitution, Type, Value, Values, Wrap,
};
use rustc_hash::FxHashMap;

use crate::materialize::Materializer;

const MAX_PERIOD: usize = 3;
/// A constant stride below this is that of a record, not of a row.
const MIN_ROW: i128 = 16;
const MAX_SPLITS: usize = 3;

pub(super) struct Prepared {
    pub loops: Vec<InstId>,
    /// Computes their bounds.
    pub setup: Vec<InstId>,
    /// The loop that each copy stands for.
    pub originals: FxHashMap<InstId, InstId>,
    /// If the outermost loop swapped buffers: how many of its iterations are one of the copy.
    pub period: Option<i64>,
}

pub(super) fn prepare(func: &mut Function, loops: &[InstId]) -> Prepared {
    let mut prepared =
        Prepared { loops: loops.to_vec(), setup: Vec::new(), originals: FxHashMap::default(), period: None };
    let insts = all_insts(func, loops);
    let period = loops.first().and_then(|&outer| period(func, outer));
    let survey = Survey::of(func, loops);
    let has_copies = insts.iter().any(|&inst| survey.as_elements(inst).is_some());
    if period.is_none() && !has_copies && !insts.iter().any(|&inst| survey.as_rows(inst).is_some()) {
        return prepared;
    }
    prepared.period = period.map(|period| period as i64);
    prepared.loops = loops.iter().map(|&original| prepared.copy(func, original)).collect();
    for round in 0..=MAX_SPLITS {
        let survey = Survey::of(func, &prepared.loops);
        let insts = all_insts(func, &prepared.loops);
        let copies: Vec<_> =
            insts.iter().filter_map(|&inst| Some((inst, survey.as_elements(inst)?))).collect();
        let flat: Vec<_> = insts.iter().filter_map(|&inst| Some((inst, survey.as_rows(inst)?))).collect();
        let mut before = Materializer::around(func, &prepared.loops);
        for (inst, (ty, count)) in copies {
            let count = prepared.bound(func, &mut before, inst, &count);
            spell_out(func, inst, ty, count);
        }
        for (inst, lengths) in flat.into_iter().filter(|_| round < MAX_SPLITS) {
            let [height, width] = lengths.map(|length| prepared.bound(func, &mut before, inst, &length));
            let inner = split(func, inst, height, width);
            if let Some(&original) = prepared.originals.get(&inst) {
                prepared.originals.insert(inner, original);
            }
        }
    }
    prepared
}

fn all_insts(func: &Function, loops: &[InstId]) -> Vec<InstId> {
    loops.iter().flat_map(|&outer| [outer].into_iter().chain(func.insts_in(func[outer].regions[0]))).collect()
}

/// After how many iterations a loop that only permutes its carried values has them back in place.
fn period(func: &Function, for_loop: InstId) -> Option<usize> {
    let body = &func[func[for_loop].regions[0]];
    let source = |next: &Value| body.params[1..].iter().position(|param| param == next);
    let sources: Vec<usize> = body.exit.args.iter().map(source).collect::<Option<_>>()?;
    let returns =
        |period: &usize| (0..sources.len()).all(|at| (0..*period).fold(at, |at, _| sources[at]) == at);
    (2..=MAX_PERIOD)
        .find(returns)
        .filter(|_| !sources.is_empty() && body.exit.target == asterix_ir::Target::Yield)
}

impl Prepared {
    fn copy(&mut self, func: &mut Function, original: InstId) -> InstId {
        let (old, insts) = (func[original].clone(), all_insts(func, &[original]));
        let mut note = |copier: &Copier| {
            self.originals.extend(insts.iter().filter_map(|&inst| Some((copier.copy_of(inst)?, inst))));
        };
        let Some(period) = self.period else {
            let mut copier = Copier::within();
            let copy = copier.inst(func, original);
            note(&copier);
            return copy;
        };
        let mut b = Builder::new(func, old.span);
        let (zero, length, stop) = (b.i64(0), b.i64(period), b.binary(BinOp::SMax, old.args[1], old.args[0]));
        let trips = b.binary(BinOp::Sub, stop, old.args[0]);
        let rounds = b.binary(BinOp::UDiv, trips, length);
        let tag = old.op.loop_tag().cloned().unwrap_or_default();
        b.for_loop(tag, [zero, rounds], &[], |b, round, _| {
            let passed = exact(b, BinOp::Mul, round, length);
            let first = exact(b, BinOp::Add, old.args[0], passed);
            (0..period).fold(Values::from(&old.args[2..]), |carried, phase| {
                let (phase, mut copier) = (b.i64(phase), Copier::within());
                let index = exact(b, BinOp::Add, first, phase);
                copier.bind(&b.func[old.regions[0]].params, &[&[index], &carried[..]].concat());
                let (insts, exit) = copier.contents(b.func, old.regions[0]);
                b.insts.extend(insts);
                note(&copier);
                exit.args
            });
            Values::new()
        });
        self.setup = b.finish();
        let copy = self.setup.pop().unwrap_or(original);
        self.originals.insert(copy, original);
        copy
    }

    fn bound(&mut self, func: &mut Function, before: &mut Materializer, user: InstId, poly: &Poly) -> Value {
        let span = func[user].span;
        let mut b = Builder::new(func, span);
        let value = before.poly(&mut b, poly, Wrap::Wraps);
        self.setup.extend(b.finish());
        value
    }
}

fn exact(b: &mut Builder, op: BinOp, x: Value, y: Value) -> Value {
    b.value(Op::Binary(op, Wrap::Never), &[x, y], Type::I64)
}

/// What the loads and stores of a nest say of its arrays.
struct Survey<'f> {
    scope: Scope<'f>,
    /// Pointers, with the type of their elements and the elements that an index steps over.
    strides: Vec<(Value, Type, Poly)>,
}

impl<'f> Survey<'f> {
    fn of(func: &'f Function, loops: &[InstId]) -> Self {
        let (scope, mut strides) = (Scope::over(func, loops), Vec::new());
        for (address, ty) in all_insts(func, loops).into_iter().filter_map(|inst| access(func, inst)) {
            let (base, poly) = (base_of(func, address), scope.read(address, Reading::Modular));
            for index in poly.values().filter(|&value| scope.counted_by(value).is_some()) {
                let stride =
                    poly.linear_in(index).map(|(stride, _)| stride.divide(&i128::from(ty.size()).into()));
                let stride = stride.filter(|(stride, rest)| rest.is_zero() && scope.is_invariant(stride));
                strides.extend(
                    stride.map(|(stride, _)| (base, ty, stride)).filter(|new| !strides.contains(new)),
                );
            }
        }
        Survey { scope, strides }
    }

    /// The type and number of the elements that a `Copy`, or a `Fill` with zeros, writes.
    fn as_elements(&self, id: InstId) -> Option<(Type, Poly)> {
        let (func, inst) = (self.scope.func, &self.scope.func[id]);
        let pointers = match inst.op {
            Op::Copy => &inst.args[..2],
            Op::Fill if func.const_int(inst.args[1]) == Some(0) => &inst.args[..1],
            _ => return None,
        };
        let &(_, ty, _) =
            self.strides.iter().find(|known| pointers.iter().any(|&p| base_of(func, p) == known.0))?;
        let (count, rest) =
            self.scope.read(inst.args[2], Reading::Modular).divide(&i128::from(ty.size()).into());
        (rest.is_zero() && self.scope.is_invariant(&count) && ty.size() <= 8).then_some((ty, count))
    }

    /// The number and length of the rows that an innermost loop runs through, as another loop sees its arrays.
    fn as_rows(&self, id: InstId) -> Option<[Poly; 2]> {
        let (func, inst) = (self.scope.func, &self.scope.func[id]);
        let is_simple = matches!(inst.op, Op::For { step: 1, .. }) && inst.results.is_empty();
        (is_simple && func.const_int(inst.args[0]) == Some(0)).then_some(())?;
        // Two negative lengths would make no rows. The guard sees that only for a loop of the nest itself.
        let is_structure = |holder: &asterix_ir::Inst| {
            matches!(holder.op, Op::For { .. }) || holder.op == Op::If && holder.results.is_empty()
        };
        self.scope.ancestors(id).all(|(_, holder)| is_structure(&func[holder])).then_some(())?;
        let body = func.insts_in(inst.regions[0]);
        body.iter().all(|&inner| func[inner].op.loop_tag().is_none()).then_some(())?;
        let is_capped = |cap: &&asterix_ir::Inst| {
            matches!(cap.op, Op::Binary(BinOp::UMin, _)) && func.const_int(cap.args[1]) == Some(ENDLESS)
        };
        let end = func.producer(inst.args[1]).filter(is_capped).map_or(inst.args[1], |cap| cap.args[0]);
        let count =
            Some(self.scope.read(end, Reading::Modular)).filter(|count| self.scope.is_invariant(count))?;
        let bases: Vec<Value> =
            body.iter().filter_map(|&inner| Some(base_of(func, access(func, inner)?.0))).collect();
        let widths = self.strides.iter().filter(|known| bases.contains(&known.0)).map(|known| &known.2);
        let shapes = widths
            .filter(|width| width.as_constant().is_none_or(|width| width >= MIN_ROW))
            .filter_map(|width| {
                let (height, rest) = count.divide(width);
                let is_tall = height.as_constant().is_none_or(|height| height >= MIN_ROW);
                (rest.is_zero() && is_tall && height.degree() <= 1 && height.fits(24))
                    .then(|| [height, width.clone()])
            });
        shapes.max_by_key(|[_, width]| width.leading().map(|(atoms, coefficient)| (atoms.len(), coefficient)))
    }
}

fn access(func: &Function, id: InstId) -> Option<(Value, Type)> {
    match func[id].op {
        Op::Load(_) => Some((func[id].args[0], func.ty(func.result(id)))),
        Op::Store(_) => Some((func[id].args[0], func.ty(func[id].args[1]))),
        _ => None,
    }
}

/// Turns a `Copy` or `Fill` into a loop.
fn spell_out(func: &mut Function, inst: InstId, ty: Type, count: Value) {
    let old = func[inst].clone();
    let mut b = Builder::new(func, old.span);
    let body = b.region(&[Type::I64], |b, index| {
        let [to, from] = [0, 1].map(|at| {
            (at == 0 || old.op == Op::Copy).then(|| b.index(old.args[at], index[0], ty.size() as i64))
        });
        let value = from.map(|from| b.load(ty, from)).unwrap_or_else(|| b.func.constant(ty, 0));
        to.map(|to| b.store(to, value));
        asterix_ir::Exit::yields(&[])
    });
    let args = [b.i64(0), count];
    let new = &mut func[inst];
    (new.op, new.args, new.regions) =
        (Op::For { tag: LoopTag::default(), step: 1 }, args[..].into(), [body][..].into());
}

/// Makes the loop count rows, and gives the new one within it.
fn split(func: &mut Function, for_loop: InstId, height: Value, width: Value) -> InstId {
    let old = func[for_loop].clone();
    let (body, mut inner) = (old.regions[0], for_loop);
    let mut b = Builder::new(func, old.span);
    let zero = b.i64(0);
    let rows = b.region(&[Type::I64], |b, row| {
        b.for_loop(old.op.loop_tag().cloned().unwrap_or_default(), [zero, width], &[], |b, column, _| {
            let (first, mut index) = (exact(b, BinOp::Mul, row[0], width), Substitution::default());
            index.insert(b.func[body].params[0], exact(b, BinOp::Add, first, column));
            index.apply(b.func, body);
            b.insts.append(&mut b.func[body].insts);
            Values::new()
        });
        inner = b.insts[0];
        asterix_ir::Exit::yields(&[])
    });
    (func[for_loop].args[1], func[for_loop].regions[0]) = (height, rows);
    inner
}
