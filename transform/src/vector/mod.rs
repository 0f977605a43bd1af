//! Runs several iterations of a loop at once, one in each lane of a vector.
//!
//! ```text
//! before: for j in 0..n { s = 0; for k in 0..m { s += a[k] * b[k][j] }; c[j] = s }
//! after:  for j in 0..n/4*4 step 4 { s = {0}; for k in 0..m { s += {a[k]} * b[k][j..j+4] }; c[j..j+4] = s }
//!         for j in n/4*4..n { as before }
//! ```
//!
//! Legal because the planner has proved that no iteration touches memory that another writes. A lane does what
//! its iteration did, in the same order, so floating-point results keep every bit.
//!
//! A loop is lifted into a [`Kernel`], whose values get a [`shape`] each, and [`widen`] writes the vector code.
//! To price a lane count, that same code is written into a scratch function and handed to [`cost`].

mod address;
mod cost;
mod groups;
mod kernel;
mod recovery;
mod shape;
#[cfg(test)]
mod tests;
mod widen;

use asterix_analysis::memory::MemoryView;
use asterix_ir::{Builder, Exit, Function, InstId, Op, Target, Value, Values};
use asterix_oracle::vector::{self as prices, Width};

use crate::parallel::Interleaving;
use crate::{Backend, scalar};
use kernel::Kernel;

/// What vectorizing a loop would gain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Assessment {
    pub lanes: u8,
    /// Scalar time over vector time, inner loops included. It may be under 1.
    pub speedup: f64,
}

/// The best lane count for a `For` whose iterations are independent, if it can be vectorized.
pub fn assess(
    func: &Function,
    memory: &MemoryView,
    for_loop: InstId,
    backend: Backend,
) -> Option<Assessment> {
    let (kernel, width) = (Kernel::lift(func, memory, for_loop)?, backend.width());
    if backend == Backend::OpenMp && !kernel.is_plain() {
        return None;
    }
    let trips = cost::constant_trips(func, for_loop);
    let scalar = cost::per_iteration(&kernel.original, width)?;
    let mut best: Option<Assessment> = None;
    // Cycles per scalar iteration, by lane count.
    let mut rates = vec![(1, scalar)];
    for lanes in width.lane_counts(kernel.widest()) {
        if trips.is_some_and(|trips| trips < lanes.into()) {
            break;
        }
        rates.push((lanes, cost::per_iteration(&trial(&kernel, lanes), width)? / f64::from(lanes)));
        let used = kernel.stages(lanes);
        let stages: Vec<_> =
            rates.iter().rev().filter(|(n, _)| *n == 1 || used.contains(n)).copied().collect();
        let speedup = prices::speedup(&stages, trips);
        if best.is_some_and(|best| speedup < best.speedup * prices::WORTH_WIDENING) {
            break;
        }
        best = Some(Assessment { lanes, speedup });
    }
    best
}

/// As [`assess`], for a loop that reassociates: it has no choice of lane counts, and no back end has a say.
pub fn assess_interleaved(func: &Function, for_loop: InstId, how: &Interleaving) -> Option<Assessment> {
    let (kernel, lanes) = (Kernel::interleaved(func, for_loop, how)?, how.ways);
    let vector = cost::per_iteration(&trial(&kernel, lanes), Width::Bits128)? / f64::from(lanes);
    let stages = [(lanes, vector), (1, cost::per_iteration(&kernel.original, Width::Bits128)?)];
    Some(Assessment { lanes, speedup: prices::speedup(&stages, cost::constant_trips(func, for_loop)) })
}

/// Emits the whole vectors of a loop that reassociates. Gives the first index that is left to do, and the
/// carried values there.
pub fn interleave(b: &mut Builder, for_loop: InstId, how: &Interleaving) -> Option<(Value, Values)> {
    let (kernel, operands) = (Kernel::interleaved(b.func, for_loop, how)?, b.func[for_loop].args.clone());
    Some(widen::emit(b, &kernel, &kernel.inputs, &operands, how.ways))
}

/// The vector loop alone, as a function of its own.
fn trial(kernel: &Kernel, lanes: u8) -> Function {
    let mut func = Function::new(kernel.func.signature.clone(), kernel.func.span);
    let body = func.body;
    let inputs = func[body].params.clone();
    let operands = inputs[..kernel.func[kernel.for_loop].args.len()].to_vec();
    let mut builder = Builder::new(&mut func, kernel.func.span);
    let (_, results) = widen::emit(&mut builder, kernel, &inputs, &operands, lanes);
    func[body].insts = builder.finish();
    func[body].exit = Exit::new(Target::Return, &results);
    scalar::clean(&mut func);
    func
}

/// Rewrites each `For` that is tagged with a lane count, and clears the tag. A C compiler gets plain loops as they
/// are, with their tags.
pub fn vectorize(func: &mut Function, memory: &MemoryView, backend: Backend) {
    for region in func.regions_in(func.body) {
        let mut insts = Vec::new();
        for inst in func[region].insts.clone() {
            if let Op::For { tag, .. } = &mut func[inst].op
                && let Some(lanes) = tag.lanes.take().filter(|&lanes| lanes > 1)
                && let Some(kernel) = Kernel::lift(func, memory, inst)
            {
                if backend != Backend::Cranelift && kernel.is_plain() {
                    func[inst].op.loop_tag_mut().into_iter().for_each(|tag| tag.lanes = Some(lanes));
                } else {
                    insts.extend(run_ahead(func, &kernel, inst, lanes));
                }
            }
            insts.push(inst);
        }
        func[region].insts = insts;
    }
}

/// Gives vector loops to place before the scalar one, which now runs only the iterations that they leave.
fn run_ahead(func: &mut Function, kernel: &Kernel, for_loop: InstId, lanes: u8) -> Vec<InstId> {
    let mut operands = func[for_loop].args.clone();
    let span = func[for_loop].span;
    let mut builder = Builder::new(func, span);
    for lanes in kernel.stages(lanes) {
        let (stop, results) = widen::emit(&mut builder, kernel, &kernel.inputs, &operands, lanes);
        operands[0] = stop;
        operands[2..].copy_from_slice(&results);
    }
    let insts = builder.finish();
    func[for_loop].args = operands;
    insts
}
