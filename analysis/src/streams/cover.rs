//! Whether each iteration writes every byte of a buffer that it reads, before it reads it.

use asterix_ir::{BinOp, Cast, Cmp, InstId, Op, RegionId, Target, Type, Value};

use super::touch::touches;
use super::{Body, Size, Subject, Transfer};
use crate::loops::{Domain, ENDLESS, Poly, Reading, Scope, base_of};
use crate::memory::ObjectSet;

const MAX_RANGES: usize = 64;
const MAX_STEPS: usize = 20_000;

/// From one offset in the buffer up to another. It is empty if that is no greater.
type Bytes = [Poly; 2];

pub(super) struct Covered {
    /// The bytes that every iteration writes, if none writes any others.
    pub always: Option<Bytes>,
}

struct Walk<'a> {
    subject: &'a Subject<'a>,
    body: &'a Body,
    scope: Scope<'a>,
    base: Value,
    size: Poly,
    objects: &'a ObjectSet,
    /// How much some reads of a file have brought in.
    lengths: Vec<Value>,
    writes: Vec<(InstId, Option<Bytes>)>,
    steps: usize,
}

pub(super) fn cover(
    subject: &Subject,
    body: &Body,
    base: Value,
    size: Size,
    objects: &ObjectSet,
) -> Option<Covered> {
    let scope = Scope::new(subject.func, subject.looping);
    let read = |value| scope.read(value, Reading::Modular);
    let size = match size {
        Size::Fixed(bytes) => i128::from(bytes).into(),
        Size::Product(first, second) => &read(first) * &second.map_or(1.into(), read),
    };
    let (lengths, writes) = Default::default();
    let mut walk = Walk { subject, body, scope, base, size, objects, lengths, writes, steps: 0 };
    let written = walk.region(body.region, Vec::new(), true)?;
    let holds_all = |range: &Bytes| {
        range.iter().all(|end| walk.scope.is_invariant(end))
            && walk
                .writes
                .iter()
                .all(|(inst, bytes)| walk.is_within(*inst, bytes.as_ref(), std::slice::from_ref(range)))
    };
    Some(Covered { always: written.into_iter().find(holds_all) })
}

fn at_most(small: &Poly, large: &Poly) -> bool {
    (large - small).as_constant().is_some_and(|gap| gap >= 0)
}

/// Adds the range, and what it forms together with its neighbours.
fn add(known: &mut Vec<Bytes>, new: Bytes) {
    let includes = |a: &Bytes, b: &Bytes| at_most(&a[0], &b[0]) && at_most(&b[1], &a[1]);
    let mut pending = vec![new];
    while let Some(new) = pending.pop() {
        if known.len() < MAX_RANGES && !known.iter().any(|old| includes(old, &new)) {
            for (a, b) in known.iter().flat_map(|old| [(old, &new), (&new, old)]) {
                if at_most(&b[0], &a[1]) {
                    pending.push([a[0].clone(), b[1].clone()]);
                }
            }
            known.retain(|old| !includes(&new, old));
            known.push(new);
        }
    }
}

impl Walk<'_> {
    /// What is surely written at the end of the region. With `checks`, fails if a read may come too early.
    fn region(&mut self, region: RegionId, mut known: Vec<Bytes>, checks: bool) -> Option<Vec<Bytes>> {
        let func = self.subject.func;
        for &inst in func[region].insts.iter().filter(|&&inst| !func[inst].op.is_pure()) {
            self.steps = Some(self.steps + 1).filter(|&steps| steps < MAX_STEPS)?;
            let regions = &func[inst].regions;
            match func[inst].op {
                Op::For { step: 1, .. } => self.counted(inst, &mut known, checks)?,
                Op::Block if self.body.opened.contains(&inst) => {
                    known = self.region(regions[0], known, checks)?
                }
                _ if regions.is_empty() => self.access(inst, &mut known, checks)?,
                _ => {
                    let staying = regions.iter().filter(|&&inner| checks && !self.body.is_exit(inner));
                    for inner in Vec::from_iter(staying) {
                        self.region(*inner, known.clone(), true)?;
                    }
                    self.pass_test(inst, &mut known);
                }
            }
        }
        Some(known)
    }

    /// After `if (length != wanted) break`, the length is known.
    fn pass_test(&self, inst: InstId, known: &mut Vec<Bytes>) -> Option<()> {
        let func = self.subject.func;
        let test = func.producer(*func[inst].args.first()?).filter(|_| func[inst].op == Op::If)?;
        let leaving = [Cmp::Ne, Cmp::Eq].iter().position(|&cmp| test.op == Op::Compare(cmp))?;
        self.body.is_exit(func[inst].regions[leaving]).then_some(())?;
        let length = test.args.iter().position(|arg| self.lengths.contains(arg))?;
        let wanted = self.scope.read(test.args[1 - length], Reading::Exact);
        for [low, high] in known.clone() {
            add(known, [low, high.substitute(|value| (value == test.args[length]).then(|| wanted.clone()))]);
        }
        Some(())
    }

    /// A loop whose iterations write adjacent ranges writes their union, and each finds those before it written.
    fn counted(&mut self, for_loop: InstId, known: &mut Vec<Bytes>, checks: bool) -> Option<()> {
        let (func, inner) = (self.subject.func, self.subject.func[for_loop].regions[0]);
        let (index, (start, end)) = (func[inner].params[0], self.scope.range(for_loop));
        let (mut within, inside) = (known.clone(), func.values_defined_in(inner));
        let mut whole = Vec::new();
        for [low, high] in self.region(inner, Vec::new(), false)? {
            let Some((stride, rest)) = low.linear_in(index) else { continue };
            let step = stride.as_constant().unwrap_or(0);
            if step == 0
                || !at_most(&step.abs().into(), &(&high - &low))
                || rest.values().any(|value| inside.contains(&value))
            {
                continue;
            }
            let upto = |stop: &Poly| {
                let [first, last] = [&start, stop].map(|bound| &rest + &(&stride * bound));
                if step > 0 { [first, last] } else { [&last + -step, &first + -step] }
            };
            add(&mut within, upto(&index.into()));
            whole.push(upto(&end));
        }
        if checks {
            self.region(inner, within, true)?;
        }
        if func[inner].exit.target == Target::Yield && self.runs_whole_range(for_loop, &(&end - &start)) {
            whole.into_iter().for_each(|range| add(known, range));
        }
        Some(())
    }

    /// [`Scope::range`] holds only if the loop runs at all. This says that it does whenever that range is not empty.
    fn runs_whole_range(&self, for_loop: InstId, trips: &Poly) -> bool {
        let func = self.subject.func;
        let (start, mut end) = (func[for_loop].args[0], func[for_loop].args[1]);
        while let Some(inst) = func.producer(end) {
            let read = |value| self.scope.read(value, Reading::Exact);
            let tests_trips = |test: &asterix_ir::Inst| {
                test.op == Op::Compare(Cmp::SLt) && &read(test.args[1]) - &read(test.args[0]) == *trips
            };
            end = match inst.op {
                Op::Binary(BinOp::UMin, _) if func.const_int(inst.args[1]) == Some(ENDLESS) => inst.args[0],
                Op::Binary(BinOp::SMax, _) if inst.args[1] == start => inst.args[0],
                Op::Select
                    if inst.args[2] == start && func.producer(inst.args[0]).is_some_and(tests_trips) =>
                {
                    inst.args[1]
                }
                Op::Select => return !inst.args[1..].contains(&start),
                _ => break,
            };
        }
        true
    }

    fn access(&mut self, inst: InstId, known: &mut Vec<Bytes>, checks: bool) -> Option<()> {
        let (func, view) = (self.subject.func, self.subject.view());
        let (effects, args) = (view.effects(func, inst), &func[inst].args);
        if !touches(&effects, self.objects) {
            return Some(());
        }
        let number = |value: Value| self.scope.read(value, Reading::Modular);
        let size_of = |value: Value| Poly::from(i128::from(func.ty(value).size()));
        let bytes = |address: Value, length: Poly| {
            let low = &number(address) - &number(self.base);
            let is_ours = func.ty(address) == Type::PTR && base_of(func, address) == self.base;
            is_ours.then(|| [low.clone(), &low + &length])
        };
        let (mut lengths, mut sure) = (Vec::new(), Vec::new());
        let (read, written) = match (&func[inst].op, view.transfer(func, inst)) {
            (Op::Load(_), _) => (bytes(args[0], size_of(func.result(inst))), None),
            (Op::Store(_), _) => (None, bytes(args[0], size_of(args[1]))),
            (Op::Fill, _) => (None, bytes(args[0], number(args[2]))),
            (Op::Copy, _) => (bytes(args[1], number(args[2])), bytes(args[0], number(args[2]))),
            (_, Some(Transfer { buffer, size, count, is_input })) => {
                let size = size.map_or(1.into(), number);
                if is_input {
                    // The count of a short `int` is no greater.
                    let narrowed = self.body.insts().filter(|&other| {
                        func[other].op == Op::Cast(Cast::Truncate)
                            && func[other].args[..] == func[inst].results[..]
                    });
                    lengths.extend(
                        narrowed.map(|other| func.result(other)).chain(func[inst].results.first().copied()),
                    );
                    sure.extend(lengths.iter().filter_map(|&length| bytes(buffer, &size * &length.into())));
                }
                let most = bytes(buffer, &size * &number(count));
                if is_input { (None, most) } else { (most, None) }
            }
            _ => (None, None),
        };
        if checks && effects.reads.intersects(self.objects) && !self.is_within(inst, read.as_ref(), known) {
            return None;
        }
        if !matches!(func[inst].op, Op::Call(_)) {
            sure.extend(written.clone());
        }
        if checks && effects.writes.intersects(self.objects) {
            self.writes.push((inst, written));
        }
        self.lengths.extend(lengths);
        sure.into_iter().for_each(|range| add(known, range));
        Some(())
    }

    /// Whether an access lies in one of the ranges. None leaves the buffer, and an unknown one may be anywhere in it.
    fn is_within(&self, inst: InstId, bytes: Option<&Bytes>, ranges: &[Bytes]) -> bool {
        let (mut lows, mut highs) = (vec![Poly::default()], vec![self.size.clone()]);
        if let Some([low, high]) = bytes {
            let (scope, func) = (&self.scope, self.subject.func);
            let domain = Domain::at(scope, inst, &[low, high]);
            let loops = scope.ancestors(inst).filter(|&(_, holder)| holder != scope.root);
            let counted = loops.filter(|&(_, holder)| matches!(func[holder].op, Op::For { .. }));
            let indices: Vec<Value> = counted.map(|(region, _)| func[region].params[0]).collect();
            // Over ever more of the loops around it, and then over all values that have bounds.
            for depth in 0..=indices.len() + 1 {
                let over = |value| indices.get(..depth).is_none_or(|inner| inner.contains(&value));
                let extent = domain.extent_over(scope, low, high, &over);
                if let Some(extent) = extent.filter(|extent| extent.provided.is_true()) {
                    lows.push(extent.low);
                    highs.push(extent.high);
                }
            }
        }
        ranges.iter().any(|[start, end]| {
            lows.iter().any(|low| at_most(start, low)) && highs.iter().any(|high| at_most(high, end))
        })
    }
}
