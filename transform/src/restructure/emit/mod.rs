//! Writes the new form of a run of loops.
//!
//! ```text
//! before: loops
//! after:  if guard { new loops } else { loops }
//!    or:  if guard { new loops }; the iterations of the loop that those have not run
//! ```

mod expression;
mod guard;
mod loops;
mod product;
mod statement;
mod tiles;

use std::collections::BTreeMap;

use asterix_analysis::affine::{ArrayId, Region};
use asterix_analysis::loops::Poly;
use asterix_ir::{BinOp, Builder, Function, InstId, Iterations, Module, Type, Value, Values, Wrap};

use super::{Rewrite, Tiling};
use crate::Options;
use crate::materialize::Materializer;
use crate::runtime;

struct Emitter<'a> {
    module: &'a mut Module,
    region: &'a Region,
    options: &'a Options,
    tilings: &'a mut Vec<Tiling>,
    before: Materializer,
    /// What isl's names stand for.
    names: BTreeMap<String, Value>,
    temporaries: BTreeMap<ArrayId, Value>,
}

pub(super) fn emit(
    module: &mut Module,
    func: &mut Function,
    rewrite: &Rewrite,
    options: &Options,
    has_ranks: bool,
    tilings: &mut Vec<Tiling>,
) {
    let Rewrite { run, prepared, region, .. } = rewrite;
    for &outer in &rewrite.independent_around {
        func[outer].op.loop_tag_mut().into_iter().for_each(|tag| tag.iterations = Iterations::Independent);
    }
    // Which form runs may depend on sizes and on the runtime, so the old one must round as the new one does.
    for &outer in run.loops.iter().chain(&prepared.loops) {
        for inst in func.insts_in(func[outer].regions[0]).into_iter().chain([outer]) {
            func[inst].op.loop_tag_mut().into_iter().for_each(|tag| tag.hints.associative = false);
        }
    }
    let (before, first) = (Materializer::around(func, &prepared.loops), run.loops[0]);
    let (names, temporaries) = Default::default();
    let mut emitter = Emitter { module, region, options, tilings, before, names, temporaries };
    let span = func[first].span;
    let mut b = Builder::new(func, span);
    b.insts.extend(run.between.iter().chain(&prepared.setup));
    let (passes, block) =
        emitter.guard(&mut b, &rewrite.guard, &rewrite.worthwhile, has_ranks && rewrite.is_for_one_rank);
    let leaves_some = prepared.period.is_some() || region.omits_last;
    let new_form = |b: &mut Builder| {
        emitter.code(b, &rewrite.code);
        block.map(|block| emitter.call(b, "__asterix_return", &[block], &[]));
        Values::new()
    };
    b.if_else(passes, new_form, |b| {
        b.insts.extend(run.loops.iter().filter(|_| !leaves_some));
        Values::new()
    });
    if leaves_some {
        emitter.resume(&mut b, rewrite, passes);
    }
    let new = b.finish();
    let is_moved = |inst: &InstId| run.loops.contains(inst) || run.between.contains(inst);
    let old = std::mem::take(&mut func[run.holder].insts).into_iter();
    let replaced = old.flat_map(|inst| {
        if inst == first { new.clone() } else { Vec::from_iter((!is_moved(&inst)).then_some(inst)) }
    });
    func[run.holder].insts = replaced.collect();
}

impl Emitter<'_> {
    /// Has the original loop start where the new ones have ended, if they ran.
    fn resume(&mut self, b: &mut Builder, rewrite: &Rewrite, passes: Value) {
        let (original, copy) = (rewrite.run.loops[0], rewrite.prepared.loops[0]);
        let (start, end, omitted) =
            (b.func[original].args[0], b.func[copy].args[1], b.i64(self.region.omits_last.into()));
        let mut next = b.binary(BinOp::Sub, end, omitted);
        if let Some(period) = rewrite.prepared.period {
            let period = b.i64(period);
            let done = b.binary(BinOp::Mul, next, period);
            next = b.binary(BinOp::Add, start, done);
        }
        b.func[original].args[0] = b.select(passes, next, start);
        b.insts.push(original);
    }

    /// A polynomial, with these values for the indices in it.
    fn poly(&mut self, b: &mut Builder, poly: &Poly, indices: &[(Value, Value)]) -> Value {
        self.before.forget();
        self.before.poly(b, &substituted(poly, indices), Wrap::Wraps)
    }

    fn call(&mut self, b: &mut Builder, entry: &str, args: &[Value], results: &[Type]) -> Values {
        runtime::call(self.module, b, entry, args, results)
    }

    /// Calls an entry of the runtime that takes a list of words and then `args`, and answers yes or no.
    fn ask(&mut self, b: &mut Builder, entry: &str, words: &[Value], args: &[Value]) -> Value {
        let list = b.local(8 * words.len() as u64, 8);
        for (at, &word) in (0..).zip(words) {
            let place = b.offset(list, 8 * at);
            b.store(place, word);
        }
        let (answer, no) = (self.call(b, entry, &[&[list], args].concat(), &[Type::I64])[0], b.i64(0));
        b.compare(asterix_ir::Cmp::Ne, answer, no)
    }
}

fn substituted(poly: &Poly, indices: &[(Value, Value)]) -> Poly {
    poly.substitute(|value| indices.iter().find(|pair| pair.0 == value).map(|pair| pair.1.into()))
}

/// Runs `body` if the condition holds.
fn when(b: &mut Builder, condition: Value, body: impl FnOnce(&mut Builder)) {
    let then = |b: &mut Builder| {
        body(b);
        Values::new()
    };
    b.if_else(condition, then, |_| Values::new());
}
