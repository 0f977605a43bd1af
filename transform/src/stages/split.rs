//! Writes the windows, and a loop for each stage in them.

use asterix_analysis::streams::{Stage, Stages, operands};
use asterix_ir::{
    BinOp, Builder, Cast, Cmp, Copier, Exit, Function, InstId, Iterations, LoopTag, Op, Type, Value, Values,
    Wrap,
};

use crate::materialize::vacate;

const MAX_BUFFERS: usize = 12;

pub(super) struct Split {
    pub for_loop: InstId,
    pub window: i64,
    /// With fewer iterations, the loop runs as it is.
    pub min_trips: i64,
    stages: Stages,
    handovers: Vec<Handover>,
}

/// A value that later stages use.
struct Handover {
    value: Value,
    /// As it is in memory.
    ty: Type,
    from: Stage,
}

impl Split {
    pub fn new(func: &Function, for_loop: InstId, stages: Stages) -> Option<Split> {
        let body = &func[func[for_loop].regions[0]];
        let insts =
            || body.insts.iter().zip(&stages.insts).filter_map(|(&inst, &stage)| Some((inst, stage?)));
        let operands = insts()
            .flat_map(|(inst, stage)| operands(func, inst).into_iter().map(move |value| (value, stage)));
        let uses: Vec<(Value, Stage)> =
            operands.chain(body.exit.args.iter().copied().zip(stages.carried.iter().copied())).collect();
        let results =
            insts().flat_map(|(inst, stage)| func[inst].results.iter().map(move |&value| (value, stage)));
        let defined = body.params[1..].iter().copied().zip(stages.carried.iter().copied()).chain(results);
        let passed =
            defined.filter(|&(value, from)| uses.iter().any(|&(used, by)| used == value && by > from));
        let in_memory = |ty: Type| if ty == Type::BOOL { Type::I8 } else { ty };
        let handovers: Vec<_> =
            passed.map(|(value, from)| Handover { value, ty: in_memory(func.ty(value)), from }).collect();
        (handovers.len() <= MAX_BUFFERS).then_some(Split {
            for_loop,
            window: 1,
            min_trips: 0,
            stages,
            handovers,
        })
    }

    pub fn buffers(&self) -> usize {
        self.handovers.len()
    }

    pub fn bytes_per_iteration(&self) -> i64 {
        self.handovers.iter().map(Handover::stride).sum()
    }

    pub fn apply(&self, func: &mut Function) {
        let original = vacate(func, self.for_loop);
        let old = func[original].clone();
        let mut b = Builder::new(func, old.span);
        let (start, end, least) = (old.args[0], old.args[1], b.i64(self.min_trips.max(1)));
        let stop = b.binary(BinOp::SMax, end, start);
        let trips = b.binary(BinOp::Sub, stop, start);
        let is_long = b.compare(Cmp::ULe, least, trips);
        let results = b.if_else(
            is_long,
            |b| self.windows(b, original, trips),
            |b| {
                b.insts.push(original);
                old.results.clone()
            },
        );
        let (insts, region) = (b.finish(), func[self.for_loop].regions[0]);
        (func[region].insts, func[region].exit) = (insts, Exit::yields(&results));
    }

    fn windows(&self, b: &mut Builder, original: InstId, trips: Value) -> Values {
        let (args, size, [zero, one]) =
            (b.func[original].args.clone(), b.i64(self.window), [0, 1].map(|n| b.i64(n)));
        let others = b.binary(BinOp::Sub, trips, one);
        let whole = b.binary(BinOp::UDiv, others, size);
        let count = b.binary(BinOp::Add, whole, one);
        let buffer = |handover: &Handover| {
            let bytes = b.i64(handover.stride() * self.window);
            b.value(Op::DynamicLocal { align: 16 }, &[bytes], Type::PTR)
        };
        let buffers: Vec<Value> = self.handovers.iter().map(buffer).collect();
        let tag = LoopTag { iterations: Iterations::Ordered, ..LoopTag::default() };
        b.for_loop(tag, [zero, count], &args[2..], |b, window, carried| {
            let passed = b.binary(BinOp::Mul, window, size);
            let (first, left) = (b.binary(BinOp::Add, args[0], passed), b.binary(BinOp::Sub, trips, passed));
            let length = b.binary(BinOp::UMin, left, size);
            let mut carried = Values::from(carried);
            for stage in [Stage::Source, Stage::Pure, Stage::Sink] {
                self.stage(b, original, stage, [first, length], &buffers, &mut carried);
            }
            carried
        })
    }

    fn stage(
        &self,
        b: &mut Builder,
        original: InstId,
        stage: Stage,
        [first, length]: [Value; 2],
        buffers: &[Value],
        carried: &mut Values,
    ) {
        let body = b.func[b.func[original].regions[0]].clone();
        let own: Vec<usize> = (0..carried.len()).filter(|&at| self.stages.carried[at] == stage).collect();
        let (initial, zero) = (Vec::from_iter(own.iter().map(|&at| carried[at])), b.i64(0));
        let tag = match b.func[original].op.loop_tag() {
            Some(tag) if stage == Stage::Pure => {
                LoopTag { iterations: Iterations::Independent, ..tag.clone() }
            }
            _ => LoopTag { iterations: Iterations::Ordered, ..LoopTag::default() },
        };
        let last = b.for_loop(tag, [zero, length], &initial, |b, slot, values| {
            let (mut copier, index) =
                (Copier::within(), b.value(Op::Binary(BinOp::Add, Wrap::Never), &[first, slot], Type::I64));
            copier.bind(&body.params[..1], &[index]);
            copier.bind(&Vec::from_iter(own.iter().map(|&at| body.params[at + 1])), values);
            for (handover, &buffer) in
                self.handovers.iter().zip(buffers).filter(|(handover, _)| handover.from < stage)
            {
                copier.bind(&[handover.value], &[handover.read(b, buffer, slot)]);
            }
            for (&inst, _) in body
                .insts
                .iter()
                .zip(&self.stages.insts)
                .filter(|(_, own)| own.is_none_or(|own| own == stage))
            {
                b.insts.push(copier.inst(b.func, inst));
            }
            for (handover, &buffer) in
                self.handovers.iter().zip(buffers).filter(|(handover, _)| handover.from == stage)
            {
                let (value, place) =
                    (copier.value(b.func, handover.value), b.index(buffer, slot, handover.stride()));
                let value = b.cast(Cast::ZeroExtend, value, handover.ty);
                b.store(place, value);
            }
            own.iter().map(|&at| copier.value(b.func, body.exit.args[at])).collect()
        });
        own.into_iter().zip(last).for_each(|(at, value)| carried[at] = value);
    }
}

impl Handover {
    fn stride(&self) -> i64 {
        self.ty.size().next_power_of_two() as i64
    }

    fn read(&self, b: &mut Builder, buffer: Value, slot: Value) -> Value {
        let (place, zero) = (b.index(buffer, slot, self.stride()), b.func.int(Type::I8, 0));
        let value = b.load(self.ty, place);
        if b.func.ty(self.value) == Type::BOOL { b.compare(Cmp::Ne, value, zero) } else { value }
    }
}
