//! Carries out the remedies for a loop, in the order of their cost: the guard, the inspection, the private copies.

use asterix_analysis::loops::{Condition, Poly};
use asterix_analysis::memory::Memory;
use asterix_ir::{
    BinOp, Builder, Cmp, Copier, Function, InstId, Iterations, Module, Type, Value, Values, Wrap,
};
use asterix_oracle::Work;
use asterix_oracle::forecast::Division;

use super::attempt::{Way, attempt};
use super::find::{Candidate, find};
use super::words;
use crate::Parallel;
use crate::materialize::Materializer;
use crate::plan::Findings;
use crate::runtime;

/// A loop with fewer iterations leaves threads to a loop within it.
const FEW_ITERATIONS: i64 = 32;

pub(super) fn share_loops(module: &mut Module, memory: &Memory, parallel: Parallel) -> Findings {
    let mut findings = Findings::default();
    for (id, found) in find(module, memory, parallel) {
        findings.remarks.extend(found.refusals);
        if found.candidates.is_empty() {
            continue;
        }
        let Some(mut func) = module.functions.remove(&id) else { continue };
        for candidate in &found.candidates {
            findings.remarks.extend(words::remarks(module, &func, candidate));
            let source = func[candidate.for_loop].op.loop_tag().and_then(|tag| tag.source);
            findings.divisions.extend(source.map(|source| (source, Division::default())));
            apply(module, &mut func, candidate);
        }
        crate::scalar::tidy(&mut func);
        module.functions.insert(id, func);
        findings.changed = true;
    }
    findings
}

fn apply(module: &mut Module, func: &mut Function, candidate: &Candidate) {
    let (for_loop, remedies) = (candidate.for_loop, &candidate.remedies);
    attempt(func, for_loop, |b, serial| {
        let (start, end, one) = (b.func[for_loop].args[0], b.func[for_loop].args[1], b.i64(1));
        let runs = b.compare(Cmp::SLt, start, end);
        serial.unless(b, runs);
        let (before, trips) = (Materializer::before(b.func, for_loop), b.binary(BinOp::Sub, end, start));
        let mut sharer = Sharer { module, candidate, serial, before, trips, work: one };
        sharer.work = sharer.estimate(b);
        sharer.require(b, &remedies.guard);
        if let Some(inspection) = &remedies.inspection {
            sharer.inspect(b, inspection);
        }
        if !remedies.tallies.is_empty() {
            return sharer.with_copies(b);
        }
        let copy = Copier::within().inst(b.func, for_loop);
        set_iterations(b.func, copy, Iterations::Independent);
        b.insts.push(copy);
        b.func[copy].results.clone()
    });
    // Updates of one array are sure to collide, so no later pass need try. Where a check fails, one may do better.
    if !remedies.tallies.is_empty() && !candidate.is_guarded() {
        set_iterations(func, for_loop, Iterations::Ordered);
    }
}

fn set_iterations(func: &mut Function, for_loop: InstId, iterations: Iterations) {
    func[for_loop].op.loop_tag_mut().into_iter().for_each(|tag| tag.iterations = iterations);
}

pub(super) struct Sharer<'a> {
    pub module: &'a mut Module,
    pub candidate: &'a Candidate,
    pub serial: Way,
    before: Materializer,
    /// At least one.
    pub trips: Value,
    /// In cycles, as the runtime takes it.
    pub work: Value,
}

impl Sharer<'_> {
    /// Sends a small loop the serial way at once.
    fn estimate(&mut self, b: &mut Builder) -> Value {
        let Some(work) = &self.candidate.work else { return b.i64(i64::MAX) };
        let units = self.poly(b, &work.units);
        let fewest = if self.candidate.has_inner { FEW_ITERATIONS } else { 2 };
        for (least, value) in [(work.threshold, units), (fewest, self.trips)] {
            let least = b.i64(least);
            let is_enough = b.compare(Cmp::SLe, least, value);
            self.serial.unless(b, is_enough);
        }
        with(b, BinOp::UShr, units, Work::FRACTION_BITS.into())
    }

    /// A value of the loop that does not vary.
    pub fn value(&mut self, b: &mut Builder, value: Value) -> Value {
        self.before.forget();
        self.before.value(b, value)
    }

    pub fn poly(&mut self, b: &mut Builder, poly: &Poly) -> Value {
        self.before.forget();
        self.before.poly(b, poly, Wrap::Wraps)
    }

    pub fn require(&mut self, b: &mut Builder, condition: &Condition) {
        self.before.forget();
        let holds = self.before.condition(b, condition);
        self.serial.unless(b, holds);
    }

    pub fn call(&mut self, b: &mut Builder, entry: &str, args: &[Value], results: &[Type]) -> Values {
        runtime::call(self.module, b, entry, args, results)
    }

    /// Asks the runtime for a number of pieces, and goes the serial way if that is one.
    pub fn pieces(&mut self, b: &mut Builder, extra: Value, bytes: Value) -> Value {
        let (args, one) = ([self.work, extra, bytes, self.trips], b.i64(1));
        let pieces = self.call(b, "__asterix_copies", &args, &[Type::I64])[0];
        let is_shared = b.compare(Cmp::SLt, one, pieces);
        self.serial.unless(b, is_shared);
        pieces
    }

    /// Temporary memory. Without it, control goes `otherwise`.
    pub fn borrow(&mut self, b: &mut Builder, bytes: Value, otherwise: Way) -> Value {
        let (block, null) =
            (self.call(b, "__asterix_borrow", &[bytes], &[Type::PTR])[0], b.func.int(Type::PTR, 0));
        let exists = b.compare(Cmp::Ne, block, null);
        otherwise.unless(b, exists);
        block
    }

    pub fn give_back(&mut self, b: &mut Builder, block: Value) {
        self.call(b, "__asterix_return", &[block], &[]);
    }
}

/// An operation on an `I64` and a constant.
pub(super) fn with(b: &mut Builder, op: BinOp, value: Value, constant: i64) -> Value {
    let constant = b.i64(constant);
    b.binary(op, value, constant)
}

/// An `I64` in a local, which is promoted later.
pub(super) fn variable(b: &mut Builder, initial: i64) -> Value {
    let (place, initial) = (b.local(8, 8), b.i64(initial));
    b.store(place, initial);
    place
}

/// Combines a value into a [`variable`], and gives what that held before.
pub(super) fn combine(b: &mut Builder, place: Value, op: BinOp, value: Value) -> Value {
    let old = b.load(Type::I64, place);
    let new = b.binary(op, old, value);
    b.store(place, new);
    old
}

/// That the polynomial can be evaluated, and is so small that sums of a few such do not overflow.
pub(super) fn is_modest(poly: &Poly) -> Condition {
    Condition::all([
        Condition::at_most(&(-1 << 58).into(), poly),
        Condition::at_most(poly, &(1 << 58).into()),
    ])
}
