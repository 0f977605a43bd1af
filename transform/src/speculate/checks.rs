//! What stands before an access in a piece, and the way from a shared address to its private copy.

use asterix_analysis::loops::base_of;
use asterix_analysis::scratch::{Length, Place, Touch};
use asterix_ir::{BinOp, Builder, Cast, Cmp, Exit, InstId, Op, Target, Type, Value};

use super::piece::{Ending, Piece, Window};
use crate::runtime::call;

/// Longer accesses are marked and checked as ranges.
const MAX_INLINE_BYTES: u64 = 32;
/// A counted loop with a fixed length up to this burns no fuel.
const FREE_TURNS: i64 = 4096;

/// What is left to do at an access, given the test ahead of its loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Duty {
    All,
    /// A store, which is known to be within its window.
    Mark,
    Nothing,
}

impl Piece<'_> {
    /// Emits the checks for an instruction without regions, and points it at the private copies.
    pub(super) fn guard_access(&mut self, b: &mut Builder, inst: InstId, duties: &[Duty]) {
        let (args, touches) =
            (b.func[inst].args.clone(), self.touches.get(&inst).cloned().unwrap_or_default());
        if !touches.is_empty() && !duties.contains(&Duty::All) {
            self.checked.remove(&b.func[inst].span);
        }
        for (touch, &duty) in touches.iter().zip(duties) {
            let address = args[touch.operand];
            let Place::Buffers(buffers) = &touch.place else {
                if duty == Duty::All {
                    self.keep_within(b, touch, address, &args);
                }
                continue;
            };
            let window = self.window_of(b, buffers, base_of(b.func, address));
            b.func[inst].args[touch.operand] = rebase(b, address, window.origin, window.copy);
            if duty == Duty::Nothing {
                continue;
            }
            let number = b.cast(Cast::Bits, address, Type::I64);
            let (offset, private) =
                (b.binary(BinOp::Sub, number, window.origin), b.func[inst].args[touch.operand]);
            let (offset, length) = match self.length(b, touch, &args, [private, offset, window.size]) {
                Some(length) => (offset, length),
                None => (b.i64(0), window.whole.unwrap_or_else(|| b.i64(i64::MAX))),
            };
            if duty == Duty::All {
                let (fits, end) =
                    (fits(b, offset, length, window.size), b.binary(BinOp::Add, offset, length));
                let wanted = b.binary(BinOp::Add, window.origin, end);
                self.require(b, fits, Ending::OutsideWindow, 0, wanted);
            }
            if let Some(marks) = window.marks {
                let (marks, is_small) = (
                    rebase(b, address, window.origin, marks),
                    matches!(touch.length, Length::Bytes(..=MAX_INLINE_BYTES)),
                );
                match (touch.reads, b.func.const_int(length).filter(|_| is_small)) {
                    (true, Some(bytes)) => self.require_marks(b, marks, bytes),
                    (true, None) => {
                        let end = b.binary(BinOp::Add, offset, length);
                        let is_covered = self.covers(b, &window, offset, end);
                        self.require(b, is_covered, Ending::Stale, 0, number);
                    }
                    (false, Some(bytes)) => {
                        for (at, ty) in words(bytes) {
                            let (place, ones) = (b.offset(marks, at), b.func.int(ty, -1));
                            b.store(place, ones);
                        }
                    }
                    (false, None) => {
                        let ones = b.func.int(Type::I8, -1);
                        b.emit(Op::Fill, &[marks, ones, length], &[]);
                    }
                }
            }
        }
        if let Op::Binary(op, _) = b.func[inst].op
            && op.is_integer_division()
            && self.fuel.is_some()
            && !b.func.can_speculate(inst)
        {
            self.require_divisor(b, op, args[0], args[1]);
        }
    }

    /// The window with the highest origin that is not above the pointer. The check of the range settles any doubt.
    pub(super) fn window_of(&self, b: &mut Builder, buffers: &[usize], base: Value) -> Window {
        let (number, first) = (b.cast(Cast::Bits, base, Type::I64), self.windows[buffers[0]]);
        buffers[1..].iter().map(|&buffer| self.windows[buffer]).fold(first, |best, other| {
            let [to_best, to_other] = [best, other].map(|window| b.binary(BinOp::Sub, number, window.origin));
            let is_nearer = b.compare(Cmp::ULt, to_other, to_best);
            let mut pick = |of_other, of_best| b.select(is_nearer, of_other, of_best);
            Window {
                header: pick(other.header, best.header),
                origin: pick(other.origin, best.origin),
                size: pick(other.size, best.size),
                copy: pick(other.copy, best.copy),
                marks: other.marks.zip(best.marks).map(|(other, best)| pick(other, best)),
                whole: other.whole.zip(best.whole).map(|(other, best)| pick(other, best)),
            }
        })
    }

    /// The start and size of what a fenced access may touch, if that is no buffer.
    pub(super) fn bounds(&self, b: &mut Builder, place: &Place) -> Option<[Value; 2]> {
        match *place {
            Place::Object { start, size } => Some([b.cast(Cast::Bits, start, Type::I64), b.i64(size as i64)]),
            Place::View(view) => Some(self.views[view]),
            Place::Buffers(_) => None,
        }
    }

    /// The bytes of an access, which is at `address`, and `offset` into something of this `size`.
    fn length(
        &mut self,
        b: &mut Builder,
        touch: &Touch,
        args: &[Value],
        [address, offset, size]: [Value; 3],
    ) -> Option<Value> {
        match touch.length {
            Length::Bytes(bytes) => Some(b.i64(bytes as i64)),
            Length::Argument(at) => Some(args[at]),
            Length::Elements(at) => Some(b.binary(BinOp::Mul, args[at], args[at + 1])),
            Length::Text => {
                Some(call(self.module, b, "__asterix_text", &[address, offset, size], &[Type::I64])[0])
            }
            Length::Whole => None,
        }
    }

    fn keep_within(&mut self, b: &mut Builder, touch: &Touch, address: Value, args: &[Value]) {
        let Some([start, size]) = self.bounds(b, &touch.place) else { return };
        let number = b.cast(Cast::Bits, address, Type::I64);
        let offset = b.binary(BinOp::Sub, number, start);
        let length = self.length(b, touch, args, [address, offset, size]).unwrap_or_else(|| b.i64(-1));
        let fits = fits(b, offset, length, size);
        match touch.place {
            Place::View(view) => self.require(b, fits, Ending::OutsideView, view, number),
            _ => self.require(b, fits, Ending::Refused, 0, number),
        }
    }

    fn require_marks(&self, b: &mut Builder, marks: Value, bytes: i64) {
        for (at, ty) in words(bytes) {
            let (place, ones, zero) = (b.offset(marks, at), b.func.int(ty, -1), b.i64(0));
            let found = b.load(ty, place);
            let are_set = b.compare(Cmp::Eq, found, ones);
            self.require(b, are_set, Ending::Stale, 0, zero);
        }
    }

    /// Whether the piece may read these bytes of a scratch window.
    pub(super) fn covers(&mut self, b: &mut Builder, window: &Window, from: Value, to: Value) -> Value {
        let [low, high] = [2, 3].map(|position| super::word(b, window.header, position));
        let tests =
            [(low, from), (from, to), (to, high)].map(|(small, large)| b.compare(Cmp::ULe, small, large));
        let is_known = all(b, tests);
        let ask = |b: &mut Builder| {
            let args = [window.header, window.marks.unwrap_or(window.copy), from, to];
            let (answer, no) = (call(self.module, b, "__asterix_covers", &args, &[Type::I64])[0], b.i64(0));
            [b.compare(Cmp::Ne, answer, no)][..].into()
        };
        b.if_else(is_known, |b| [b.bool(true)][..].into(), ask)[0]
    }

    fn require_divisor(&self, b: &mut Builder, op: BinOp, dividend: Value, divisor: Value) {
        let ty = b.func.ty(divisor);
        let (zero, minus_one, least) =
            (b.func.int(ty, 0), b.func.int(ty, -1), b.func.constant(ty, 1 << (ty.bits() - 1)));
        let mut is_safe = b.compare(Cmp::Ne, divisor, zero);
        if matches!(op, BinOp::SDiv | BinOp::SRem) {
            let sides =
                [(divisor, minus_one), (dividend, least)].map(|(value, bad)| b.compare(Cmp::Ne, value, bad));
            let fits = b.binary(BinOp::Or, sides[0], sides[1]);
            is_safe = all(b, [is_safe, fits]);
        }
        let nowhere = b.i64(0);
        self.require(b, is_safe, Ending::Refused, 0, nowhere);
    }

    /// Emits the charge for a whole loop, or says that each of its turns has to pay.
    pub(super) fn charge_loop(&self, b: &mut Builder, inst: InstId) -> bool {
        let (args, region) = (b.func[inst].args.clone(), b.func[inst].regions[0]);
        if self.fuel.is_none() || b.func[inst].op.loop_tag().is_none() {
            return false;
        }
        if !matches!(b.func[inst].op, Op::For { .. }) || !b.func.escapes(region).is_empty() {
            return true;
        }
        let fixed = b
            .func
            .const_int(args[1])
            .zip(b.func.const_int(args[0]))
            .map(|(end, start)| end.saturating_sub(start));
        if fixed.is_none_or(|turns| turns > FREE_TURNS) {
            let end = b.binary(BinOp::SMax, args[1], args[0]);
            let turns = b.binary(BinOp::Sub, end, args[0]);
            self.burn(b, turns);
        }
        false
    }

    pub(super) fn burn(&self, b: &mut Builder, turns: Value) {
        let Some(fuel) = self.fuel else { return };
        let (left, zero) = (b.load(Type::I64, fuel), b.i64(0));
        let suffices = b.compare(Cmp::ULe, turns, left);
        self.require(b, suffices, Ending::OutOfFuel, 0, zero);
        let rest = b.binary(BinOp::Sub, left, turns);
        b.store(fuel, rest);
    }

    fn require(&self, b: &mut Builder, condition: Value, ending: Ending, detail: usize, address: Value) {
        let failure =
            Exit::new(Target::Break(self.stop), &[b.i64(ending as i64), b.i64(detail as i64), address]);
        let arms = [Exit::yields(&[]), failure].map(|exit| b.region(&[], |_, _| exit));
        b.nest(Op::If, &[condition], &arms, &[]);
    }
}

/// Whether `length` bytes at an offset lie within `size`. For a fixed length, all but one comparison is invariant.
pub(super) fn fits(b: &mut Builder, offset: Value, length: Value, size: Value) -> Value {
    let (one, zero) = (b.i64(1), b.i64(0));
    let (has_room, spare) = (b.compare(Cmp::ULe, length, size), b.binary(BinOp::Sub, size, length));
    let starts = b.binary(BinOp::Add, spare, one);
    let starts = b.select(has_room, starts, zero);
    b.compare(Cmp::ULt, offset, starts)
}

pub(super) fn all(b: &mut Builder, tests: impl IntoIterator<Item = Value>) -> Value {
    let mut tests = tests.into_iter();
    let first = tests.next().unwrap_or_else(|| b.bool(true));
    tests.fold(first, |so_far, test| b.binary(BinOp::And, so_far, test))
}

/// The same steps from another base, so that later passes still see the subscripts.
fn rebase(b: &mut Builder, address: Value, origin: Value, start: Value) -> Value {
    match b.func.producer(address).cloned() {
        Some(step) if matches!(step.op, Op::Index { .. } | Op::Offset { .. }) => {
            let base = rebase(b, step.args[0], origin, start);
            b.value(step.op, &[&[base], &step.args[1..]].concat(), Type::PTR)
        }
        _ => {
            let number = b.cast(Cast::Bits, address, Type::I64);
            let offset = b.binary(BinOp::Sub, number, origin);
            b.index(start, offset, 1)
        }
    }
}

/// Cuts so many bytes into integers, with their offsets.
fn words(bytes: i64) -> Vec<(i64, Type)> {
    let (mut found, mut at) = (Vec::new(), 0);
    for ty in [Type::I64, Type::I32, Type::I16, Type::I8] {
        while bytes - at >= ty.size() as i64 {
            found.push((at, ty));
            at += ty.size() as i64;
        }
    }
    found
}
