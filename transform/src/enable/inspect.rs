//! Looks, ahead of a loop, at the range that each iteration will touch.
//!
//! Ranges that ascend are apart, and one pass shows that. Otherwise a bitmap finds an index that repeats, or the
//! runtime sorts the ranges. Each test runs only if the loop has enough work to pay for it.

use asterix_analysis::enable::{Group, Inspection, Key};
use asterix_analysis::loops::{Atom, Condition, Poly, Scope, interval};
use asterix_ir::{
    BinOp, Builder, Cast, Cmp, Copier, Data, Iterations, Linkage, Op, Symbol, SymbolKind, Type, Value,
    Values, Wrap,
};

use super::attempt::Way;
use super::probe::probe;
use super::share::{Sharer, combine, is_modest, variable, with};
use crate::materialize::Materializer;

/// An inspection runs on one thread, so the loop has to take this many times as long.
pub(super) const WORK_PER_INSPECTION: f64 = 5.0;
/// What each test takes for one range, beyond finding it.
pub(super) const CYCLES_PER_COMPARISON: f64 = 1.0;
const CYCLES_PER_BIT: f64 = 5.0;
const CYCLES_PER_SORTED: f64 = 100.0;
/// A site stops trying after so many failures in a row.
const MAX_FAILURES: i64 = 3;
/// A bitmap may have this many bits for each iteration, and these many more.
const BITS_PER_TRIP: i64 = 64;
const SPARE_BITS: i64 = 1 << 16;
/// The runtime's `Span`.
const SPAN_WORDS: i64 = 5;

impl Sharer<'_> {
    /// Goes the serial way unless the iterations are found apart.
    pub fn inspect(&mut self, b: &mut Builder, inspection: &Inspection) {
        let (site, zero, limit) = (self.site(b), b.i64(0), b.i64(MAX_FAILURES));
        let failures = b.load(Type::I64, site);
        let has_hope = b.compare(Cmp::SLt, failures, limit);
        self.serial.unless(b, has_hope);
        let has_one_group = inspection.groups.len() == 1;
        let sorting = CYCLES_PER_SORTED * inspection.groups.len() as f64;
        self.afford(b, if has_one_group { CYCLES_PER_COMPARISON } else { sorting }, self.serial);
        self.pieces(b, zero, zero);
        self.require(b, &inspection.provided);
        Way::out_of(b, |b, passed| {
            Way::out_of(b, |b, failed| {
                if has_one_group {
                    Way::out_of(b, |b, unordered| {
                        self.ascend(b, inspection, unordered);
                        passed.exit()
                    });
                }
                let are_apart = match &inspection.key {
                    Some(key) => self.by_bitmap(b, inspection, key, failed),
                    None => {
                        self.afford(b, sorting, failed);
                        self.by_sorting(b, inspection, failed)
                    }
                };
                failed.unless(b, are_apart);
                passed.exit()
            });
            let more = with(b, BinOp::Add, failures, 1);
            b.store(site, more);
            self.serial.exit()
        });
        b.store(site, zero);
    }

    /// A word for the count of failures. A race between the program's own threads can only miscount.
    fn site(&mut self, b: &mut Builder) -> Value {
        let name = format!("inspection.site{}", self.module.symbols.len());
        let site = self.module.symbols.push(Symbol::new(&name, SymbolKind::Data, Linkage::Internal));
        let data = Data { size: 8, align: 8, read_only: false, bytes: Vec::new(), relocations: Vec::new() };
        self.module.data.insert(site, data);
        b.func.symbol(site)
    }

    fn afford(&mut self, b: &mut Builder, cycles: f64, otherwise: Way) {
        if self.candidate.work.is_some() {
            let each = WORK_PER_INSPECTION * (self.candidate.inspecting + cycles);
            let least = with(b, BinOp::Mul, self.trips, each as i64);
            let pays = b.compare(Cmp::ULe, least, self.work);
            otherwise.unless(b, pays);
        }
    }

    /// Runs `visit` for each iteration, with the means to compute its values.
    fn each(
        &mut self,
        b: &mut Builder,
        inspection: &Inspection,
        visit: &mut dyn FnMut(&mut Builder, &Names),
    ) {
        let ends = inspection.groups.iter().flat_map(|group| group.lows.iter().chain(&group.highs));
        let named = ends.flat_map(Poly::values).chain(inspection.groups.iter().map(|group| group.base));
        let scope = Scope::new(b.func, self.candidate.for_loop);
        let invariant: Vec<Value> = named.filter(|&value| !scope.varies(value)).collect();
        let ahead: Vec<(Value, Value)> = invariant.into_iter().map(|old| (old, self.value(b, old))).collect();
        let looping = (self.candidate.for_loop, Iterations::Ordered);
        probe(b, looping, (&inspection.slice, &[inspection.point]), &mut |b, _, copier| {
            visit(b, &Names { ahead: &ahead, copier })
        });
    }

    fn ascend(&mut self, b: &mut Builder, inspection: &Inspection, unordered: Way) {
        let reached = variable(b, i64::MIN);
        self.each(b, inspection, &mut |b, names| {
            let ([low, high], is_exact) = names.range(b, &inspection.groups[0]);
            let before = combine(b, reached, BinOp::SMax, high);
            let (is_empty, is_beyond) = (b.compare(Cmp::SLe, high, low), b.compare(Cmp::SLe, before, low));
            let is_apart = b.binary(BinOp::Or, is_empty, is_beyond);
            let holds = b.binary(BinOp::And, is_exact, is_apart);
            unordered.unless(b, holds);
        });
    }

    fn by_bitmap(&mut self, b: &mut Builder, inspection: &Inspection, key: &Key, failed: Way) -> Value {
        self.afford(b, self.candidate.inspecting + CYCLES_PER_BIT, failed);
        let serial = std::mem::replace(&mut self.serial, failed);
        self.require(b, &key.provided);
        self.serial = serial;
        let read = |b: &mut Builder, names: &Names| {
            let own = names.value(b, key.value);
            b.cast(Cast::SignExtend, own, Type::I64)
        };
        let (least, most) = (variable(b, i64::MAX), variable(b, i64::MIN));
        self.each(b, inspection, &mut |b, names| {
            let own = read(b, names);
            combine(b, least, BinOp::SMin, own);
            combine(b, most, BinOp::SMax, own);
        });
        let [least, most] = [least, most].map(|place| b.load(Type::I64, place));
        let (spread, room) =
            (b.binary(BinOp::Sub, most, least), with(b, BinOp::Mul, self.trips, BITS_PER_TRIP));
        let room = with(b, BinOp::Add, room, SPARE_BITS);
        let is_dense = b.compare(Cmp::ULt, spread, room);
        failed.unless(b, is_dense);

        let whole = with(b, BinOp::UShr, spread, 6);
        let words = with(b, BinOp::Add, whole, 1);
        let (bytes, clear) = (with(b, BinOp::Mul, words, 8), b.func.int(Type::I8, 0));
        let bitmap = self.borrow(b, bytes, failed);
        b.emit(Op::Fill, &[bitmap, clear, bytes], &[]);
        let (repeats, [zero, one]) = (variable(b, 0), [0, 1].map(|number| b.i64(number)));
        self.each(b, inspection, &mut |b, names| {
            let own = read(b, names);
            let number = b.binary(BinOp::Sub, own, least);
            let (word, bit) = (with(b, BinOp::UShr, number, 6), b.binary(BinOp::Shl, one, number));
            let place = b.index(bitmap, word, 8);
            let old = combine(b, place, BinOp::Or, bit);
            let repeat = b.binary(BinOp::And, old, bit);
            combine(b, repeats, BinOp::Or, repeat);
        });
        self.give_back(b, bitmap);
        let repeats = b.load(Type::I64, repeats);
        b.compare(Cmp::Eq, repeats, zero)
    }

    fn by_sorting(&mut self, b: &mut Builder, inspection: &Inspection, failed: Way) -> Value {
        let (most, zero) = (b.i64(u32::MAX.into()), b.i64(0));
        let is_countable = b.compare(Cmp::ULe, self.trips, most);
        failed.unless(b, is_countable);
        let bytes = with(b, BinOp::Mul, self.trips, 8 * SPAN_WORDS * inspection.groups.len() as i64);
        let (table, count, exact) = (self.borrow(b, bytes, failed), variable(b, 0), variable(b, 1));
        self.each(b, inspection, &mut |b, names| {
            for group in &inspection.groups {
                let ([low, high], is_exact) = names.range(b, group);
                let is_exact = b.cast(Cast::ZeroExtend, is_exact, Type::I64);
                combine(b, exact, BinOp::And, is_exact);
                let is_used = b.compare(Cmp::SLt, low, high);
                let add = |b: &mut Builder| {
                    let (one, writes) = (b.i64(1), b.i64(group.writes.into()));
                    let number = combine(b, count, BinOp::Add, one);
                    let span = b.index(table, number, 8 * SPAN_WORDS);
                    for (at, word) in (0..).zip([zero, zero, low, high, writes]) {
                        let place = b.offset(span, 8 * at);
                        b.store(place, word);
                    }
                    Values::new()
                };
                b.if_else(is_used, add, |_| Values::new());
            }
        });
        let [count, exact] = [count, exact].map(|place| b.load(Type::I64, place));
        let answer = self.call(b, "__asterix_apart", &[table, count], &[Type::I64])[0];
        self.give_back(b, table);
        let both = b.binary(BinOp::And, answer, exact);
        b.compare(Cmp::Ne, both, zero)
    }
}

/// The loop's values within an inspection.
struct Names<'a> {
    /// The invariant ones, which the slice leaves out.
    ahead: &'a [(Value, Value)],
    copier: &'a Copier<'a>,
}

impl Names<'_> {
    fn value(&self, b: &mut Builder, value: Value) -> Value {
        let ahead = self.ahead.iter().find(|pair| pair.0 == value);
        ahead.map_or_else(|| self.copier.value(b.func, value), |pair| pair.1)
    }

    /// The group's first address and its end, and whether they could be computed without overflow.
    fn range(&self, b: &mut Builder, group: &Group) -> ([Value; 2], Value) {
        let (mut here, mut checks) = (Materializer::default(), Vec::new());
        let base = self.value(b, group.base);
        let base = b.cast(Cast::Bits, base, Type::I64);
        let ends = [(&group.lows, BinOp::SMin), (&group.highs, BinOp::SMax)].map(|(polys, op)| {
            let mut offsets = Vec::new();
            for poly in polys {
                let poly = poly.map_atoms(|atom| Atom { value: self.value(b, atom.value), ..atom });
                // One 32-bit index times a constant is the usual case, and cannot overflow.
                let is_short = poly.degree() <= 1 && poly.fits(20) && poly.values().all(|v| is_narrow(b, v));
                checks.extend((!is_short).then(|| is_modest(&poly)));
                offsets.push(here.poly(b, &poly, Wrap::Wraps));
            }
            let extreme = offsets[1..].iter().fold(offsets[0], |so_far, &next| b.binary(op, so_far, next));
            b.binary(BinOp::Add, base, extreme)
        });
        (ends, here.condition(b, &Condition::all(checks)))
    }
}

fn is_narrow(b: &Builder, value: Value) -> bool {
    let range = interval(b.func, value, &[]);
    range.low.abs().max(range.high.abs()) <= 1 << 32
}
