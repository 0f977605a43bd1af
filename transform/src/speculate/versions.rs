//! Hoists the checks of a head as far as they go.
//!
//! ```text
//! if all that a loop will touch is written already { the loop, unchecked } else { the loop, and so on within it }
//! ```
//!
//! Marks last for a whole piece, so most iterations but its first pass the test around the whole head.

use asterix_analysis::loops::{Condition, Domain, Poly, Reading, Scope, base_of, most_trips};
use asterix_analysis::scratch::{Length, Place, Touch};
use asterix_ir::{BinOp, Builder, Cmp, Copier, Exit, Function, InstId, Op, Value, Wrap};
use rustc_hash::FxHashMap;

use super::checks::{Duty, all, fits};
use super::piece::{Piece, copied_touches};
use crate::materialize::Materializer;

/// With more, the test costs too much.
const MAX_NEEDS: usize = 32;
const MIN_TRIPS: u64 = 4;
/// Down to this depth a loop is tested even if only the whole of an object can vouch for its accesses.
const WHOLE_DEPTH: u32 = 1;

type Duties = FxHashMap<InstId, Vec<Duty>>;

/// Something that has to hold ahead of a loop.
#[derive(PartialEq)]
enum Need {
    /// These addresses, which are computed from the base, are within the place, and written if it says so.
    Range { place: Place, base: Option<Value>, ends: [Poly; 2], written: bool },
    /// The buffer's window holds its whole object.
    Whole { buffer: usize, written: bool },
}

#[derive(Default)]
struct Test {
    needs: Vec<Need>,
    provided: Vec<Condition>,
    duties: Duties,
    may_take_whole: bool,
}

impl Piece<'_> {
    pub(super) fn guard_head(&mut self, b: &mut Builder, head: InstId) {
        self.guard(b, head, Some(0), &Duties::default());
    }

    /// Emits an instruction with all its checks. At a `depth`, a loop may get an unchecked version.
    fn guard(&mut self, b: &mut Builder, inst: InstId, depth: Option<u32>, duties: &Duties) {
        b.span = b.func[inst].span;
        if b.func[inst].regions.is_empty() {
            let all = vec![Duty::All; self.touches.get(&inst).map_or(0, Vec::len)];
            self.guard_access(b, inst, duties.get(&inst).unwrap_or(&all));
            return b.insts.push(inst);
        }
        let is_level = depth == Some(0) || b.func[inst].op.loop_tag().is_some();
        let pays_by_turn = self.charge_loop(b, inst);
        let inside = depth.map(|depth| depth + u32::from(is_level));
        let Some(test) = depth.filter(|_| is_level).and_then(|depth| self.test(b.func, inst, depth)) else {
            self.guard_regions(b, inst, inside, duties, pays_by_turn);
            return b.insts.push(inst);
        };
        let passes = self.evaluate(b, inst, &test);
        let mut copier = Copier::within();
        let versions = [copier.inst(b.func, inst), inst];
        let copied = copied_touches(b, &copier, &self.touches);
        self.touches.extend(copied);
        let eased: Duties = test
            .duties
            .into_iter()
            .filter_map(|(old, duties)| Some((copier.copy_of(old)?, duties)))
            .collect();
        // A piece of one iteration has seldom written the whole of an object.
        let needs_whole = test.needs.iter().any(|need| matches!(need, Need::Whole { written: true, .. }));
        let still_checked = (self.is_single && needs_whole).then(|| self.checked.clone());
        self.guard_regions(b, versions[0], None, &eased, pays_by_turn);
        still_checked.into_iter().for_each(|spans| *self.checked = spans);
        // An exact range that fails now would fail in part further in.
        let is_rough = depth == Some(0)
            || test.needs.iter().any(|need| matches!(need, Need::Whole { .. }))
            || has_inner_loop(b.func, inst) && depth == Some(1);
        self.guard_regions(b, inst, inside.filter(|_| is_rough), duties, pays_by_turn);
        // The choice takes over the results, which later code names.
        let choice = b.emit(Op::If, &[passes], &[]);
        let types = b.func.types(&b.func[inst].results);
        b.func.move_results(inst, choice);
        types.into_iter().for_each(|ty| _ = b.func.add_result(inst, ty));
        for version in versions {
            let arm = b.func.add_region(&[]);
            (b.func[arm].insts, b.func[arm].exit) = (vec![version], Exit::yields(&b.func[version].results));
            b.func[choice].regions.push(arm);
        }
    }

    fn guard_regions(
        &mut self,
        b: &mut Builder,
        holder: InstId,
        depth: Option<u32>,
        duties: &Duties,
        pays_by_turn: bool,
    ) {
        for region in b.func[holder].regions.clone() {
            let outer = std::mem::take(&mut b.insts);
            if pays_by_turn {
                let one = b.i64(1);
                self.burn(b, one);
            }
            for inst in b.func[region].insts.clone() {
                self.guard(b, inst, depth, duties);
            }
            b.func[region].insts = std::mem::replace(&mut b.insts, outer);
        }
    }

    /// What would make the checks within a loop needless: all of them, or some in an innermost loop.
    fn test(&self, func: &Function, nest: InstId, depth: u32) -> Option<Test> {
        let is_counted = matches!(func[nest].op, Op::For { .. });
        (depth <= WHOLE_DEPTH || is_counted && most_trips(func, nest) >= MIN_TRIPS).then_some(())?;
        let (scope, insts) = (Scope::new(func, nest), func.insts_in(func[nest].regions[0]));
        let touches = || insts.iter().filter_map(|&inst| Some((inst, self.touches.get(&inst)?)));
        let is_read = |buffer: &usize| {
            let mut all = touches().flat_map(|(_, touches)| touches).filter(|touch| touch.reads);
            all.any(|touch| matches!(&touch.place, Place::Buffers(buffers) if buffers.contains(buffer)))
        };
        let may_keep_some = is_counted && !has_inner_loop(func, nest);
        let mut test = Test { may_take_whole: depth <= WHOLE_DEPTH, ..Test::default() };
        for (inst, touches) in touches() {
            let mut duties = Vec::new();
            for touch in touches {
                let buffers = if let Place::Buffers(buffers) = &touch.place { &buffers[..] } else { &[] };
                let is_scratch = buffers.iter().any(|&buffer| self.windows[buffer].marks.is_some());
                let written = is_scratch && buffers.iter().any(is_read);
                let has_range = test.add_range(&scope, inst, touch, written).is_some();
                let whole = self.whole_buffer(&touch.place).filter(|_| !has_range && test.may_take_whole);
                if let Some(buffer) = whole {
                    test.add(Need::Whole { buffer, written });
                }
                duties.push(match has_range || whole.is_some() {
                    true if is_scratch && !written => Duty::Mark,
                    true => Duty::Nothing,
                    false => may_keep_some.then_some(Duty::All)?,
                });
            }
            test.duties.insert(inst, duties);
        }
        (1..=MAX_NEEDS).contains(&test.needs.len()).then_some(test)
    }

    fn evaluate(&mut self, b: &mut Builder, nest: InstId, test: &Test) -> Value {
        let mut before = Materializer::before(b.func, nest);
        let mut passes = before.condition(b, &Condition::all(test.provided.iter().cloned()));
        for need in &test.needs {
            let holds = match need {
                Need::Whole { buffer, written } => self.holds_whole(b, *buffer, *written),
                Need::Range { place, base, ends, written } => {
                    let window = match (place, base.map(|base| before.value(b, base))) {
                        (Place::Buffers(buffers), Some(base)) => Some(self.window_of(b, buffers, base)),
                        (Place::Buffers(buffers), None) => Some(self.windows[buffers[0]]),
                        _ => None,
                    };
                    let bounds =
                        window.map(|window| [window.origin, window.size]).or_else(|| self.bounds(b, place));
                    let [start, size] = bounds.unwrap_or([b.i64(0); 2]);
                    // Ends that overflow must not pass for near ones.
                    let fit = Condition::all(ends.iter().map(|end| Condition::not_negative(end.clone())));
                    let fit = before.condition(b, &fit);
                    let [from, to] = [0, 1].map(|end| {
                        let address = before.poly(b, &ends[end], Wrap::Wraps);
                        b.binary(BinOp::Sub, address, start)
                    });
                    let length = b.binary(BinOp::Sub, to, from);
                    let within = match window.filter(|_| *written) {
                        Some(window) => self.covers(b, &window, from, to),
                        None => fits(b, from, length, size),
                    };
                    let holds = all(b, [fit, within]);
                    // The range may be far wider than what the loop touches.
                    self.whole_buffer(place).filter(|_| test.may_take_whole).map_or(holds, |buffer| {
                        let whole = |b: &mut Builder| [self.holds_whole(b, buffer, *written)][..].into();
                        b.if_else(holds, |_| [holds][..].into(), whole)[0]
                    })
                }
            };
            passes = all(b, [passes, holds]);
        }
        passes
    }

    /// The scratch buffer of known size within which C keeps every access of the place. Among several buffers, only a
    /// range shows that the right window was picked.
    fn whole_buffer(&self, place: &Place) -> Option<usize> {
        let Place::Buffers(buffers) = place else { return None };
        let &[only] = &buffers[..] else { return None };
        let window = &self.windows[only];
        (window.whole.is_some() && window.marks.is_some() && self.fuel.is_none()).then_some(only)
    }

    fn holds_whole(&mut self, b: &mut Builder, buffer: usize, written: bool) -> Value {
        let (window, zero) = (self.windows[buffer], b.i64(0));
        let whole = window.whole.unwrap_or(zero);
        if written { self.covers(b, &window, zero, whole) } else { b.compare(Cmp::ULe, whole, window.size) }
    }
}

impl Test {
    fn add(&mut self, need: Need) {
        if !self.needs.contains(&need) {
            self.needs.push(need);
        }
    }

    fn add_range(&mut self, scope: &Scope, inst: InstId, touch: &Touch, written: bool) -> Option<()> {
        let args = &scope.func[inst].args;
        let read = |at: usize| scope.read(args[at], Reading::Modular);
        let (start, base) = (read(touch.operand), base_of(scope.func, args[touch.operand]));
        let end = match touch.length {
            Length::Bytes(bytes) => &start + i128::from(bytes),
            // On wrong values a length may be negative, which is huge.
            Length::Argument(at) if scope.func.const_int(args[at]).is_some_and(|bytes| bytes >= 0) => {
                &start + &read(at)
            }
            _ => return None,
        };
        let extent = Domain::at(scope, inst, &[&end]).extent(scope, &start, &end)?;
        let base = match &touch.place {
            Place::Buffers(buffers) if buffers.len() > 1 => {
                Some(Some(base).filter(|&base| !scope.varies(base))?)
            }
            Place::Object { start, .. } if scope.varies(*start) => return None,
            _ => None,
        };
        self.provided.push(extent.provided);
        let new = [extent.low, extent.high];
        // Neighbours, such as the fields of an element, share a need.
        for need in &mut self.needs {
            if let Need::Range { place, base: other, ends, written: also } = need
                && (&*place, *other, *also) == (&touch.place, base, written)
                && let [Some(low @ -64..=64), Some(high @ -64..=64)] =
                    [0, 1].map(|end| (&new[end] - &ends[end]).as_constant())
            {
                *ends = [&ends[0] + low.min(0), &ends[1] + high.max(0)];
                return Some(());
            }
        }
        self.needs.push(Need::Range { place: touch.place.clone(), base, ends: new, written });
        Some(())
    }
}

fn has_inner_loop(func: &Function, nest: InstId) -> bool {
    func.insts_in(func[nest].regions[0]).into_iter().any(|inst| func[inst].op.loop_tag().is_some())
}
