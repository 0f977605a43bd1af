//! Gives each piece of a loop its own copies of the arrays that it tallies in, and merges them.
//!
//! ```text
//! before: for i in 0..n { h[f(i)] += 1 }
//! after:  for p in 0..pieces { clear copy[p]; for i in piece p { copy[p][f(i)] += 1 } }
//!         for k in window { sum = the copies' k-th; if sum != 0 { h[k] += sum } }
//! ```
//!
//! The merge touches only elements that the program has updated, so a window may be wider than the array.

use asterix_analysis::enable::{Object, Rival, Tally, Window};
use asterix_analysis::loops::{Condition, Poly, identity};
use asterix_ir::{
    BinOp, Builder, Cast, Cmp, Copier, Function, InstId, Iterations, LoopTag, Op, Type, Value, Values, Wrap,
};

use super::probe::probe;
use super::share::{Sharer, combine, is_modest, variable, with};

/// Copies lie this far apart, so that no two share a cache line, nor a pair that is fetched together.
const PADDING: i64 = 128;
/// Narrower elements take as long to merge as this many bytes.
const MIN_ELEMENT_WEIGHT: i64 = 4;
/// More elements than the runtime would copy, and few enough not to overflow.
const TOO_MANY: i64 = 1 << 40;
const FAR: i64 = 1 << 58;

/// A tally's window, as it is at run time.
struct Placed<'a> {
    tally: &'a Tally,
    base: Value,
    /// The offset from the base of the first element, and the number of elements.
    low: Value,
    count: Value,
    /// Where its copy starts within each piece's memory.
    offset: Value,
}

impl Placed<'_> {
    fn size(&self) -> i64 {
        self.tally.ty.size() as i64
    }

    fn addresses(&self) -> [Poly; 2] {
        let start = &Poly::from(self.base) + &Poly::from(self.low);
        [start.clone(), &start + &(&Poly::from(self.count) * i128::from(self.size()))]
    }

    fn identity(&self, b: &mut Builder) -> Value {
        b.func.constant(self.tally.ty, identity(self.tally.op, self.tally.ty))
    }
}

impl Sharer<'_> {
    /// Emits the loop in pieces, and gives its results.
    pub fn with_copies(&mut self, b: &mut Builder) -> Values {
        let (candidate, zero) = (self.candidate, b.i64(0));
        if candidate.repeated > 0.0 {
            let sixteenth = with(b, BinOp::UShr, self.work, 4);
            let extra = with(b, BinOp::Mul, sixteenth, (16.0 * candidate.repeated) as i64);
            self.pieces(b, extra, zero);
        }
        let (mut windows, mut stride, mut weight) = (Vec::new(), zero, zero);
        for tally in &candidate.remedies.tallies {
            let window = self.place(b, tally, stride);
            self.avoid_rivals(b, &window, &windows);
            let bytes = with(b, BinOp::Mul, window.count, window.size());
            let padded = with(b, BinOp::Add, bytes, 2 * PADDING - 1);
            let padded = with(b, BinOp::And, padded, -PADDING);
            let own = with(b, BinOp::Mul, window.count, window.size().max(MIN_ELEMENT_WEIGHT));
            (stride, weight) = (b.binary(BinOp::Add, stride, padded), b.binary(BinOp::Add, weight, own));
            windows.push(window);
        }
        let pieces = self.pieces(b, zero, weight);
        let bytes = b.binary(BinOp::Mul, pieces, stride);
        let block = self.borrow(b, bytes, self.serial);
        let copies = Copies { block, stride, pieces };
        let results = copies.run(b, candidate.for_loop, self.trips, &windows);
        windows.iter().for_each(|window| copies.merge(b, window));
        self.give_back(b, block);
        results
    }

    fn place<'t>(&mut self, b: &mut Builder, tally: &'t Tally, offset: Value) -> Placed<'t> {
        let (base, size) = (self.value(b, tally.base), tally.ty.size() as i64);
        let [low, high] = self.bounds(b, tally);
        let shifted = with(b, BinOp::Sub, low, tally.phase);
        let aligned = with(b, BinOp::And, shifted, -size);
        let low = with(b, BinOp::Add, aligned, tally.phase);
        let bytes = b.binary(BinOp::Sub, high, low);
        let count = with(b, BinOp::SShr, bytes, size.ilog2().into());
        let count = with(b, BinOp::SMax, count, 0);
        Placed { tally, base, low, count: with(b, BinOp::SMin, count, TOO_MANY), offset }
    }

    /// The offsets from the base between which all updates lie.
    fn bounds(&mut self, b: &mut Builder, tally: &Tally) -> [Value; 2] {
        match &tally.window {
            Window::Known { reaches, object } => {
                let far = if reaches.is_empty() { -FAR } else { FAR };
                let (mut low, mut high) = (b.i64(far), b.i64(-far));
                for reach in reaches {
                    self.require(b, &Condition::all([is_modest(&reach.low), is_modest(&reach.high)]));
                    let ends = [&reach.low, &reach.high].map(|end| self.poly(b, end));
                    (low, high) = (b.binary(BinOp::SMin, low, ends[0]), b.binary(BinOp::SMax, high, ends[1]));
                }
                if !matches!(object, Object::Unknown) {
                    low = with(b, BinOp::SMax, low, 0);
                }
                if let Object::Sized(factors) = object {
                    let size = factors.iter().fold(Poly::from(1), |product, factor| &product * factor);
                    self.require(b, &is_modest(&size));
                    let size = self.poly(b, &size);
                    high = b.binary(BinOp::SMin, high, size);
                }
                [low, high]
            }
            Window::Inspected(slice, points) => {
                let (least, most) = (variable(b, FAR), variable(b, -FAR));
                let looping = (self.candidate.for_loop, Iterations::Unknown);
                probe(b, looping, (slice, points), &mut |b, number, names| {
                    let address = b.func[tally.updates[number].load].args[0];
                    let address = names.value(b.func, address);
                    let offset = displacement(b, address);
                    combine(b, least, BinOp::SMin, offset);
                    combine(b, most, BinOp::SMax, offset);
                });
                let [low, last] = [least, most].map(|place| b.load(Type::I64, place));
                [low, with(b, BinOp::Add, last, tally.ty.size() as i64)]
            }
        }
    }

    fn avoid_rivals(&mut self, b: &mut Builder, window: &Placed, earlier: &[Placed]) {
        let [start, end] = window.addresses();
        for rival in &window.tally.rivals {
            let ([low, high], provided) = match rival {
                Rival::Tally(number) => (earlier[*number].addresses(), Condition::TRUE),
                Rival::Access(base, reach) => {
                    ([&reach.low, &reach.high].map(|end| end + &Poly::from(*base)), reach.provided.clone())
                }
            };
            let apart = Condition::any([Condition::at_most(&end, &low), Condition::at_most(&high, &start)]);
            self.require(b, &Condition::all([provided, apart]));
        }
    }
}

/// How many bytes an address is from its base, without making an integer of either.
fn displacement(b: &mut Builder, address: Value) -> Value {
    match b.func.producer(address).map(|inst| (inst.op.clone(), inst.args.clone())) {
        Some((Op::Offset { bytes }, args)) => {
            let before = displacement(b, args[0]);
            with(b, BinOp::Add, before, bytes)
        }
        Some((Op::Index { scale }, args)) => {
            let (before, own) = (displacement(b, args[0]), with(b, BinOp::Mul, args[1], scale));
            b.binary(BinOp::Add, before, own)
        }
        _ => b.i64(0),
    }
}

/// The same displacements from another base.
fn rebase(b: &mut Builder, address: Value, base: Value) -> Value {
    match b.func.producer(address).map(|inst| (inst.op.clone(), inst.args.clone())) {
        Some((op @ (Op::Offset { .. } | Op::Index { .. }), mut args)) => {
            args[0] = rebase(b, args[0], base);
            b.value(op, &args, Type::PTR)
        }
        _ => base,
    }
}

struct Copies {
    block: Value,
    /// The bytes of one piece.
    stride: Value,
    pieces: Value,
}

impl Copies {
    fn start(&self, b: &mut Builder, piece: Value, window: &Placed) -> Value {
        let (first, skipped) =
            (b.index(self.block, window.offset, 1), b.binary(BinOp::Mul, piece, self.stride));
        b.index(first, skipped, 1)
    }

    fn run(&self, b: &mut Builder, for_loop: InstId, trips: Value, windows: &[Placed]) -> Values {
        let (args, zero) = (b.func[for_loop].args.clone(), b.i64(0));
        let others = with(b, BinOp::Sub, trips, 1);
        let whole = b.binary(BinOp::UDiv, others, self.pieces);
        let length = with(b, BinOp::Add, whole, 1);
        let source = b.func[for_loop].op.loop_tag().cloned().unwrap_or_default();
        let tag = LoopTag { iterations: Iterations::Independent, ..source };
        b.for_loop(tag, [zero, self.pieces], &args[2..], |b, piece, carried| {
            let names = b.func[b.func[for_loop].regions[0]].params[1..].to_vec();
            names
                .into_iter()
                .zip(carried)
                .for_each(|(old, &new)| b.func.set_variable(new, b.func.variable(old)));
            let skipped = b.binary(BinOp::Mul, piece, length);
            let low = b.binary(BinOp::Add, args[0], skipped);
            let next = b.value(Op::Binary(BinOp::Add, Wrap::Never), &[low, length], Type::I64);
            let high = b.binary(BinOp::SMin, next, args[1]);
            let mut copier = Copier::within();
            let copy = copier.inst(b.func, for_loop);
            b.func[copy].args = [&[low, high], carried].concat().into();
            b.func[copy].op =
                Op::For { tag: LoopTag { iterations: Iterations::Ordered, ..LoopTag::default() }, step: 1 };
            for window in windows {
                let start = self.start(b, piece, window);
                clear(b, start, window);
                let back = b.binary(BinOp::Sub, zero, window.low);
                let base = b.index(start, back, 1);
                redirect(b.func, copy, &copier, window.tally, base);
            }
            b.insts.push(copy);
            b.func[copy].results.clone()
        })
    }

    fn merge(&self, b: &mut Builder, window: &Placed) {
        let (&Tally { op, ty, .. }, zero, unchanged) = (window.tally, b.i64(0), window.identity(b));
        let tag = |iterations| LoopTag { iterations, ..LoopTag::default() };
        let first = b.index(window.base, window.low, 1);
        b.for_loop(tag(Iterations::Independent), [zero, window.count], &[], |b, element, _| {
            let total = b.for_loop(
                tag(Iterations::Ordered),
                [zero, self.pieces],
                &[unchanged],
                |b, piece, so_far| {
                    let start = self.start(b, piece, window);
                    let place = b.index(start, element, window.size());
                    let part = b.load(ty, place);
                    [b.binary(op, so_far[0], part)][..].into()
                },
            )[0];
            let is_updated = b.compare(Cmp::Ne, total, unchanged);
            let update = |b: &mut Builder| {
                let place = b.index(first, element, window.size());
                let old = b.load(ty, place);
                let new = b.binary(op, old, total);
                b.store(place, new);
                Values::new()
            };
            b.if_else(is_updated, update, |_| Values::new())
        });
    }
}

fn clear(b: &mut Builder, start: Value, window: &Placed) {
    let (identity, zero) = (window.identity(b), b.i64(0));
    b.for_loop(LoopTag::default(), [zero, window.count], &[], |b, element, _| {
        let place = b.index(start, element, window.size());
        b.store(place, identity);
        Values::new()
    });
}

/// Makes the tally's updates in the copy of the loop go to `base`.
fn redirect(func: &mut Function, copy: InstId, copier: &Copier, tally: &Tally, base: Value) {
    // A partial result may overflow where the running one would not.
    for step in tally.updates.iter().flat_map(|update| &update.steps).filter_map(|&step| copier.copy_of(step))
    {
        match &mut func[step].op {
            Op::Binary(_, wrap) => *wrap = Wrap::Wraps,
            Op::Cast(cast @ Cast::Narrow) => *cast = Cast::Truncate,
            _ => {}
        }
    }
    let accesses: Vec<InstId> = tally
        .updates
        .iter()
        .flat_map(|update| update.accesses())
        .filter_map(|inst| copier.copy_of(inst))
        .collect();
    for region in func.regions_in(func[copy].regions[0]) {
        let old = std::mem::take(&mut func[region].insts);
        let mut b = Builder::new(func, func[copy].span);
        for inst in old {
            if accesses.contains(&inst) {
                let address = b.func[inst].args[0];
                b.func[inst].args[0] = rebase(&mut b, address, base);
            }
            b.insts.push(inst);
        }
        func[region].insts = b.finish();
    }
}
