//! Writes the checks before a pipeline and the opening of its stream, and leaves the rest to the plain loop.

use asterix_analysis::streams::{File, Size};
use asterix_ir::{
    BinOp, Builder, Cmp, Exit, Function, Linkage, Module, Substitution, Symbol, SymbolId, SymbolKind, Type,
    Value, Values,
};
use rustc_hash::FxHashMap;

use super::choose::Plan;
use super::layout::Home;
use super::slice::Cell;
use super::stream::Stream;
use crate::materialize::{Materializer, vacate};
use crate::runtime;

/// Blocks start on a cache line, unless they are smaller than one.
const LINE: i64 = 64;
/// No larger block is given a slot, which also keeps the sum of the sizes from wrapping.
const MAX_BLOCK: i64 = 64 << 20;

pub(super) struct Entries {
    open: SymbolId,
    pub ring: SymbolId,
    pub end: SymbolId,
    pub close: SymbolId,
    pub swap_errno: SymbolId,
    descriptor: SymbolId,
    unrelated: SymbolId,
    files: FxHashMap<&'static str, SymbolId>,
}

impl Entries {
    pub fn declare(module: &mut Module, plans: &[Plan]) -> Entries {
        let mut files = FxHashMap::default();
        for file in plans.iter().flat_map(|plan| &plan.pipeline.reordered).flat_map(|pair| [pair.0, pair.1]) {
            if let File::Standard(name) = file {
                let new = Symbol::new(name, SymbolKind::Data, Linkage::External);
                files.insert(name, module.find(name).unwrap_or_else(|| module.symbols.push(new)));
            }
        }
        let names = [
            "stream_open",
            "stream_ring",
            "stream_end",
            "stream_close",
            "swap_errno",
            "descriptor",
            "unrelated",
        ];
        let [open, ring, end, close, swap_errno, descriptor, unrelated] =
            names.map(|name| runtime::entry(module, &format!("__asterix_{name}")));
        Entries { open, ring, end, close, swap_errno, descriptor, unrelated, files }
    }
}

pub(super) fn apply(func: &mut Function, plan: &Plan, entries: &Entries) {
    let old = func[plan.looping].clone();
    let mut before = Materializer::before(func, plan.looping);
    let mut b = Builder::new(func, old.span);
    let (zero, one, least) = (b.i64(0), b.i64(1), b.i64(plan.min_trips));
    let body = &plan.pipeline.body;
    if body.index.is_some() {
        let (start, stop) = (old.args[0], b.binary(BinOp::SMax, old.args[1], old.args[0]));
        let trips = b.binary(BinOp::Sub, stop, start);
        let is_long = b.compare(Cmp::ULe, least, trips);
        let now = attempt(&mut b, plan, entries, &mut before, [is_long, start, trips], &old.args[2..]);
        let (resumed, plain) = (b.binary(BinOp::Add, start, now[0]), vacate(b.func, plan.looping));
        b.func[plain].args = [&[resumed, old.args[1]], &now[1..]].concat().into();
        b.insts.push(plain);
        let (insts, region, results) =
            (b.finish(), func[plan.looping].regions[0], func[plain].results.clone());
        (func[region].insts, func[region].exit) = (insts, Exit::yields(&results));
    } else {
        let (passed, endless) = (b.func.add_param(body.region, Type::I64), b.i64(-1));
        let (is_long, next) = (b.compare(Cmp::Eq, passed, least), b.binary(BinOp::Add, passed, one));
        let now = attempt(&mut b, plan, entries, &mut before, [is_long, zero, endless], &body.carried);
        let (insts, mut resumed) = (b.finish(), Substitution::default());
        resumed.insert_all(&body.carried, &now[1..]);
        resumed.apply(func, body.region);
        func[body.region].insts.splice(..0, insts);
        func[body.region].exit.args.push(next);
        func[plan.looping].args.push(zero);
    }
}

/// Runs iterations as a pipeline if it can. Gives how many, and the carried values after them.
fn attempt(
    b: &mut Builder,
    plan: &Plan,
    entries: &Entries,
    before: &mut Materializer,
    [is_long, start, trips]: [Value; 3],
    carried: &[Value],
) -> Values {
    let (null, zero) = (b.func.int(Type::PTR, 0), b.i64(0));
    let unchanged = || Values::from([&[zero], carried].concat());
    let offer = |b: &mut Builder| {
        let mut holds = before.condition(b, &plan.pipeline.guard);
        let (mut sizes, mut strides) = (Vec::new(), Vec::new());
        for ((block, home), most) in plan.pipeline.blocks.iter().zip(&plan.layout.homes).zip(&plan.max_copied)
        {
            let (size, stride) = measure(b, block.size);
            if *home != Home::Original {
                let most = b.i64(most.unwrap_or(MAX_BLOCK).min(MAX_BLOCK));
                let fits = b.compare(Cmp::ULe, size, most);
                holds = b.binary(BinOp::And, holds, fits);
            }
            if matches!(home, Home::CopiedAfter(_)) {
                let base = before.value(b, block.base);
                let exists = b.compare(Cmp::Ne, base, null);
                holds = b.binary(BinOp::And, holds, exists);
            }
            sizes.push(size);
            strides.push(stride);
        }
        let mut widths =
            Vec::from_iter(plan.layout.passed.iter().map(|&value| b.i64(Cell::size(b.func.ty(value)))));
        widths.extend(
            strides
                .iter()
                .zip(&plan.layout.homes)
                .filter(|(_, home)| **home != Home::Original)
                .map(|pair| *pair.0),
        );
        widths.extend(plan.layout.tracks_errno.then(|| b.i64(8)));
        for &(input, output) in &plan.pipeline.reordered {
            let descriptors = [input, output].map(|file| descriptor(b, entries, file));
            let answer = b.call(entries.unrelated, &descriptors, &[Type::I64])[0];
            let are_unrelated = b.compare(Cmp::Ne, answer, zero);
            holds = b.binary(BinOp::And, holds, are_unrelated);
        }
        let bytes = widths.iter().fold(zero, |sum, &width| b.binary(BinOp::Add, sum, width));
        let [rings, depth, estimate] = [widths.len() as i64, plan.pipeline.least_depth as i64, plan.estimate]
            .map(|number| b.i64(number));
        let open = |b: &mut Builder| b.call(entries.open, &[rings, bytes, depth, estimate], &[Type::PTR]);
        let stream = b.if_else(holds, open, |_| [null][..].into())[0];
        let is_open = b.compare(Cmp::Ne, stream, null);
        let run = |b: &mut Builder| {
            Stream::new(b, plan, entries, [stream, start], &sizes, &strides, carried).run(b, before, trips)
        };
        b.if_else(is_open, run, |_| unchanged())
    };
    b.if_else(is_long, offer, |_| unchanged())
}

/// The bytes of a block, and those of its slot.
fn measure(b: &mut Builder, size: Size) -> (Value, Value) {
    let size = match size {
        Size::Fixed(bytes) if bytes <= LINE as u64 => {
            return (b.i64(bytes as i64), b.i64(bytes.next_power_of_two() as i64));
        }
        Size::Fixed(bytes) => b.i64(bytes as i64),
        Size::Product(first, second) => second.map_or(first, |second| b.binary(BinOp::Mul, first, second)),
    };
    let (slack, mask) = (b.i64(LINE - 1), b.i64(-LINE));
    let padded = b.binary(BinOp::Add, size, slack);
    (size, b.binary(BinOp::And, padded, mask))
}

fn descriptor(b: &mut Builder, entries: &Entries, file: File) -> Value {
    let file = match file {
        File::Value(value) => value,
        File::Standard(name) => {
            let address = b.func.symbol(entries.files[name]);
            b.load(Type::PTR, address)
        }
    };
    if b.func.ty(file) == Type::PTR { b.call(entries.descriptor, &[file], &[Type::I32])[0] } else { file }
}
