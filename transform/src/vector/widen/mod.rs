//! Writes the vector form of a kernel.
//!
//! Code runs only while at least one lane is active, so whatever is uniform, be it a load, a division or a whole
//! loop, may run just as it did. Inactive lanes compute rubbish, and neither touch the program's memory nor trap.

mod arithmetic;
mod control;
mod divergence;
mod division;
mod memory;
mod narrowing;
mod values;

use asterix_analysis::loops;
use asterix_ir::{BinOp, Builder, Exit, Function, InstId, Op, RegionId, Type, Value, Values};
use rustc_hash::FxHashMap;

use super::kernel::{Carry, Kernel};
use control::Frame;
use values::Wide;

struct Widener<'a, 'f> {
    b: &'a mut Builder<'f>,
    kernel: &'a Kernel,
    /// The kernel's function, which is only read.
    source: &'a Function,
    lanes: u8,
    /// The type of `active`, and of any `Bool` that flows from one region to another.
    mask_type: Type,
    /// What stands for each value of the source.
    values: FxHashMap<Value, Wide>,
    /// The lanes that are running, unless all are.
    active: Option<Value>,
    /// The instructions around the code being written that it may break from, outermost first.
    frames: Vec<Frame>,
    /// For each divergent `Block` or `Loop` among the frames: a `Bool` that holds in the lanes that have not
    /// left it, then its results for those that have.
    departures: Vec<(Type, Wide)>,
    /// Memory that inactive lanes access in place of the program's.
    sink: Option<InstId>,
}

/// Emits a loop over the whole vectors that fit in a range. `inputs` stand for the kernel's parameters, and
/// `operands` are those of a `For`. Gives the first index that is left to do, and the carried values there.
pub fn emit(
    b: &mut Builder,
    kernel: &Kernel,
    inputs: &[Value],
    operands: &[Value],
    lanes: u8,
) -> (Value, Values) {
    let source = &kernel.func;
    let params = source[source.body].params.iter().copied();
    let mut widener = Widener {
        b,
        kernel,
        source,
        lanes,
        mask_type: kernel.mask_lane().with_lanes(lanes),
        values: params.zip(inputs.iter().map(|&input| Wide::Uniform(input))).collect(),
        active: None,
        frames: Vec::new(),
        departures: Vec::new(),
        sink: None,
    };
    let stop = widener.last_whole_vector(operands[0], operands[1]);
    (stop, widener.vector_loop([operands[0], stop], &operands[2..]))
}

impl Widener<'_, '_> {
    /// Where the last whole vector of `start..end` ends.
    fn last_whole_vector(&mut self, start: Value, end: Value) -> Value {
        let end = self.b.binary(BinOp::SMax, start, end);
        let count = self.b.binary(BinOp::Sub, end, start);
        let low_bits = self.b.i64(i64::from(self.lanes) - 1);
        let left_over = self.b.binary(BinOp::And, count, low_bits);
        self.b.binary(BinOp::Sub, end, left_over)
    }

    fn vector_loop(&mut self, bounds: [Value; 2], initial: &[Value]) -> Values {
        let kernel = self.kernel;
        let mut operands = bounds.to_vec();
        for (&value, &carry) in initial.iter().zip(&kernel.carries) {
            operands.push(match carry {
                Carry::Reduced(op) => {
                    let ty = self.b.func.ty(value);
                    self.splat_bits(ty, loops::identity(op, ty))
                }
                Carry::Ordered => value,
            });
        }
        let types = self.b.func.types(&operands[1..]);
        let body = self.region(&types, Self::iteration);
        let tag = self.source[kernel.for_loop].op.loop_tag().cloned().unwrap_or_default();
        self.b.span = self.source[kernel.for_loop].span;
        self.place_sink();
        let mut results =
            self.b.nest(Op::For { tag, step: self.lanes.into() }, &operands, &[body], &types[1..]);
        for ((result, &before), &carry) in results.iter_mut().zip(initial).zip(&kernel.carries) {
            if let Carry::Reduced(op) = carry {
                let total = self.fold_lanes(op, *result);
                *result = self.b.binary(op, before, total);
            }
        }
        results
    }

    fn iteration(&mut self, params: &[Value]) -> Exit {
        let (kernel, body) = (self.kernel, &self.source[self.kernel.body()]);
        let stride = self.b.i64(1);
        self.values.insert(body.params[0], Wide::Linear { first: params[0], stride });
        let reduced: Vec<usize> =
            (0..kernel.carries.len()).filter(|&at| kernel.carries[at] != Carry::Ordered).collect();
        for &at in &reduced {
            self.values.insert(body.params[at + 1], Wide::Vector(params[at + 1]));
        }
        self.insts(kernel.body());
        let mut next = params[1..].to_vec();
        for &at in &reduced {
            next[at] = self.vector(body.exit.args[at]);
        }
        for lane in 0..self.lanes {
            self.ordered_step(lane, &mut next);
        }
        Exit::yields(&next)
    }

    /// Advances the ordered values among `carried` by the iteration of one lane.
    fn ordered_step(&mut self, lane: u8, carried: &mut [Value]) {
        let (kernel, source) = (self.kernel, self.source);
        let body = &source[kernel.body()];
        let ordered = || (0..kernel.carries.len()).filter(|&at| kernel.carries[at] == Carry::Ordered);
        for at in ordered() {
            self.values.insert(body.params[at + 1], Wide::Uniform(carried[at]));
        }
        for &inst in &kernel.ordered {
            let result = self.in_lane(inst, lane);
            self.values.insert(source.result(inst), Wide::Uniform(result));
        }
        for at in ordered() {
            carried[at] = self.lane(body.exit.args[at], lane);
        }
    }

    /// Combines the halves of a vector until one lane is left.
    fn fold_lanes(&mut self, op: BinOp, mut vector: Value) -> Value {
        let mut lanes = self.lanes;
        while lanes > 2 {
            lanes /= 2;
            let [low, high] = [0, lanes].map(|from| self.shuffle(vector, vector, from..from + lanes));
            vector = self.b.binary(op, low, high);
        }
        let [low, high] = [0, 1].map(|lane| self.extract(vector, lane));
        self.b.binary(op, low, high)
    }

    /// Emits the instructions of a region of the source.
    fn insts(&mut self, region: RegionId) {
        let source = self.source;
        let is_simple = |inst: &InstId| source[*inst].regions.is_empty();
        for run in source[region].insts.chunk_by(|a, b| is_simple(a) && is_simple(b)) {
            let groups = self.groups_in(run);
            for &inst in run {
                self.b.span = source[inst].span;
                match source[inst].op {
                    Op::Load(_) | Op::Store(_) => self.access(inst, run, &groups),
                    Op::SetErrno { .. } => self.set_errno(inst),
                    _ if is_simple(&inst) => self.compute(inst, run),
                    _ => self.holder(inst),
                }
            }
        }
    }

    /// A new region of what `fill` emits. What it does to the masks does not outlast it.
    fn region(&mut self, params: &[Type], fill: impl FnOnce(&mut Self, &[Value]) -> Exit) -> RegionId {
        let region = self.b.func.add_region(params);
        let params = self.b.func[region].params.clone();
        let outer = std::mem::take(&mut self.b.insts);
        let masks = (self.active, self.departures.clone());
        self.b.func[region].exit = fill(self, &params);
        self.b.func[region].insts = std::mem::replace(&mut self.b.insts, outer);
        (self.active, self.departures) = masks;
        region
    }
}
