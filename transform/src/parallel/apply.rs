//! Puts each planned loop behind its guard.
//!
//! ```text
//! before: for i in s..e { body }
//! after:  if enough work && guard { prune or vector loop } else { for i in s..e { body } }
//! ```

use asterix_analysis::loops::{Atom, Poly, Widening};
use asterix_ir::{BinOp, Builder, Cmp, Copier, Exit, Function, InstId, Op, Value, Values, Wrap};
use asterix_oracle::Work;

use super::blocks;
use super::prune::make_prune;
use crate::materialize::{Materializer, vacate};
use crate::plan::{Sharing, Step};

pub fn apply(func: &mut Function, steps: &[Step]) {
    for step in steps {
        apply_step(func, step);
    }
}

fn apply_step(func: &mut Function, step: &Step) {
    let place = step.for_loop;
    let for_loop = vacate(func, place);
    let mut before = Materializer::before(func, for_loop);
    let mut copier = Copier::within();
    let copy = (step.sharing.is_some() || !step.guard.is_true()).then(|| copier.inst(func, for_loop));
    let otherwise: Vec<Step> = step
        .otherwise
        .iter()
        .map(|inner| translate(func, inner, &copier, (place, copy.unwrap_or(place))))
        .collect();

    widen(func, for_loop, &step.widenings);
    if let Some(tag) = func[for_loop].op.loop_tag_mut() {
        tag.lanes = step.lanes;
    }
    let span = func[for_loop].span;
    let mut b = Builder::new(func, span);
    let offer = step.sharing.as_ref().map(|sharing| offer(&mut b, &mut before, for_loop, sharing));
    let mut guard = |b: &mut Builder| before.condition(b, &step.guard);
    // A small loop should not pay for the guard of its parallel form.
    let passes = match offer {
        Some((large, _)) if step.guard.is_true() => large,
        Some((large, _)) => b.if_else(large, |b| [guard(b)][..].into(), |b| [b.bool(false)][..].into())[0],
        None => guard(&mut b),
    };
    let new_form = |b: &mut Builder| match (&step.in_blocks, offer.map(|(_, cycles)| cycles)) {
        (Some(how), cycles) => blocks::reassociate(b, for_loop, how, cycles),
        (None, Some(cycles)) => make_prune(b, for_loop, cycles),
        (None, None) => run(b, for_loop),
    };
    let results = match copy {
        Some(copy) => b.if_else(passes, new_form, |b| run(b, copy)),
        None => new_form(&mut b),
    };
    let (insts, region) = (b.finish(), func[place].regions[0]);
    (func[region].insts, func[region].exit) = (insts, Exit::yields(&results));
    apply(func, &step.inside);
    apply(func, &otherwise);
}

fn run(b: &mut Builder, inst: InstId) -> Values {
    b.insts.push(inst);
    b.func[inst].results.clone()
}

/// Whether the loop is worth offering to the runtime, and its estimated cycles.
fn offer(b: &mut Builder, before: &mut Materializer, for_loop: InstId, sharing: &Sharing) -> (Value, Value) {
    let (start, end) = (b.func[for_loop].args[0], b.func[for_loop].args[1]);
    let runs = b.compare(Cmp::SLt, start, end);
    let Sharing::IfLarge(work) = sharing else { return (runs, b.i64(i64::MAX)) };
    let units = before.poly(b, &work.units, Wrap::Wraps);
    let (threshold, shift, one) = (b.i64(work.threshold), b.i64(Work::FRACTION_BITS.into()), b.i64(1));
    let (large, trips) = (b.compare(Cmp::SLe, threshold, units), b.binary(BinOp::Sub, end, start));
    let several = b.compare(Cmp::SLt, one, trips);
    let worthwhile = b.binary(BinOp::And, large, several);
    (b.binary(BinOp::And, runs, worthwhile), b.binary(BinOp::UShr, units, shift))
}

/// Replaces 32-bit subscripts that are known not to wrap by 64-bit arithmetic, which later passes see through.
pub fn widen(func: &mut Function, for_loop: InstId, widenings: &[Widening]) {
    if widenings.is_empty() {
        return;
    }
    for region in func.regions_in(func[for_loop].regions[0]) {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut func[region].insts) {
            if let Some(widening) = widenings.iter().find(|widening| widening.extension == inst) {
                let span = func[inst].span;
                let mut b = Builder::new(func, span);
                let wide = Materializer::default().poly(&mut b, &widening.poly, Wrap::Wraps);
                let zero = b.i64(0);
                insts.extend(b.finish());
                // The instruction keeps its result, which the guards of inner loops may name.
                (func[inst].op, func[inst].args) =
                    (Op::Binary(BinOp::Add, Wrap::Never), [wide, zero][..].into());
            }
            insts.push(inst);
        }
        func[region].insts = insts;
    }
}

/// The same step for the copy of a loop, where `root` gives the loop's own old and new id.
fn translate(func: &mut Function, step: &Step, copier: &Copier, root: (InstId, InstId)) -> Step {
    let inst = |old: InstId| if old == root.0 { root.1 } else { copier.copy_of(old).unwrap_or(old) };
    let inside = step.inside.iter().map(|step| translate(func, step, copier, root)).collect();
    let otherwise = step.otherwise.iter().map(|step| translate(func, step, copier, root)).collect();
    let guard = step.guard.map_values(&mut |value| copier.value(func, value));
    let mut poly =
        |poly: &Poly| poly.map_atoms(|atom| Atom { value: copier.value(func, atom.value), ..atom });
    let widenings = step
        .widenings
        .iter()
        .map(|old| Widening { extension: inst(old.extension), poly: poly(&old.poly) })
        .collect();
    let sharing = match &step.sharing {
        Some(Sharing::IfLarge(work)) => Some(Sharing::IfLarge(Work { units: poly(&work.units), ..*work })),
        other => other.clone(),
    };
    let (lanes, in_blocks) = (step.lanes, step.in_blocks.clone());
    Step { for_loop: inst(step.for_loop), guard, widenings, sharing, lanes, in_blocks, inside, otherwise }
}
