//! What is known of the varying values where an instruction runs, and the extents that follow.

use std::collections::BTreeMap;

use asterix_ir::{BinOp, Cmp, InstId, Op, Type, Value};

use super::condition::Condition;
use super::interval::{Interval, Known, comparisons, interval};
use super::poly::Poly;
use super::scope::{Reading, Scope};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Domain {
    /// The lowest and highest that a varying value can be, in terms of earlier values.
    bounds: BTreeMap<Value, [Option<Poly>; 2]>,
    /// Each is at least zero whenever the instruction runs.
    pub facts: Vec<Poly>,
    /// Each is at least zero when the loops around it are not short.
    pub typical: Vec<Poly>,
}

/// All that a polynomial can be, over some of the values in it.
#[derive(Clone, Debug)]
pub struct Extent {
    pub low: Poly,
    pub high: Poly,
    /// The signs of strides on which the two ends rest.
    pub provided: Condition,
}

/// A guard that only shorter loops can pass is not worth having.
const TYPICAL_TRIPS: i128 = 16;
/// A wider interval says nothing useful about a subscript.
const USEFUL: Interval = Interval { low: -1 << 30, high: 1 << 30 };

impl Domain {
    /// The domain of `inst`, with bounds for the values of `polys`.
    pub fn at(scope: &Scope, inst: InstId, polys: &[&Poly]) -> Domain {
        let func = scope.func;
        let mut domain = Domain::default();
        let mut known: Vec<Known> = Vec::new();
        let mut pending: Vec<Value> = polys.iter().flat_map(|poly| poly.values()).collect();
        for (region, holder) in scope.ancestors(inst) {
            match func[holder].op {
                Op::If => known.push((func[holder].args[0], func[holder].regions[0] == region)),
                Op::For { .. } => pending.push(func[region].params[0]),
                _ => {}
            }
        }
        domain.add_tests(scope, &known);
        let mut seen = Vec::new();
        while let Some(value) = pending.pop() {
            if !seen.contains(&value) {
                seen.push(value);
                let before = domain.facts.len();
                domain.add_bounds(scope, value, &known);
                pending.extend(domain.facts[before..].iter().flat_map(Poly::values));
            }
        }
        domain
    }

    fn add_tests(&mut self, scope: &Scope, known: &[Known]) {
        let mut tests = Vec::new();
        known.iter().for_each(|&known| comparisons(scope.func, known, &mut tests));
        for (cmp, left, right) in tests {
            if [Type::I32, Type::I64].contains(&scope.func.ty(left)) {
                let gap = &scope.read(right, Reading::Exact) - &scope.read(left, Reading::Exact);
                match cmp {
                    Cmp::SLt => self.facts.push(&gap + -1),
                    Cmp::SLe => self.facts.push(gap),
                    Cmp::Eq => self.facts.extend([-&gap, gap]),
                    _ => {}
                }
            }
        }
    }

    fn add_bounds(&mut self, scope: &Scope, value: Value, known: &[Known]) {
        let func = scope.func;
        let own = Poly::from(value);
        let mut ends = [None, None];
        if let Some(for_loop) = scope.counted_by(value) {
            let (start, end) = scope.range(for_loop);
            let trips = &end - &start;
            if trips.as_constant().is_none() {
                self.typical.push(&trips + -TYPICAL_TRIPS);
            }
            ends = [Some(start), Some(&end + -1)];
        } else if func.ty(value).is_int() {
            let Interval { low, high } = interval(func, value, known);
            ends = [(low > USEFUL.low).then(|| low.into()), (high < USEFUL.high).then(|| high.into())];
            if let Some(inst) = func.producer(value)
                && let Op::Binary(op @ (BinOp::SMin | BinOp::SMax), _) = inst.op
            {
                let sides = [0, 1].map(|side| scope.read(inst.args[side], Reading::Exact));
                self.facts.extend(
                    sides.iter().map(|side| if op == BinOp::SMin { side - &own } else { &own - side }),
                );
                // The end of a tile is best bounded by its start.
                let nearest = sides.into_iter().max_by_key(|side| !scope.is_invariant(side));
                let end = &mut ends[usize::from(op == BinOp::SMin)];
                *end = end.take().or(nearest);
            }
        }
        self.facts.extend(ends[0].iter().map(|low| &own - low).chain(ends[1].iter().map(|high| high - &own)));
        self.bounds.insert(value, ends);
    }

    /// Takes these as the lowest and highest of a varying value.
    pub(crate) fn bound(&mut self, value: Value, ends: [Poly; 2]) {
        self.bounds.insert(value, ends.map(Some));
    }

    /// The extent over every iteration of the loop.
    pub fn extent(&self, scope: &Scope, first: &Poly, last: &Poly) -> Option<Extent> {
        self.extent_over(scope, first, last, &|_| true)
    }

    /// From the least of `first` to the most of `last`, over the varying values that `over` picks.
    pub fn extent_over(
        &self,
        scope: &Scope,
        first: &Poly,
        last: &Poly,
        over: &dyn Fn(Value) -> bool,
    ) -> Option<Extent> {
        let mut signs = Vec::new();
        let low = self.push_to(scope, first.clone(), false, over, &mut signs)?;
        let high = self.push_to(scope, last.clone(), true, over, &mut signs)?;
        Some(Extent { low, high, provided: Condition::all(signs).given(&self.facts, &[]) })
    }

    fn push_to(
        &self,
        scope: &Scope,
        mut poly: Poly,
        upward: bool,
        over: &dyn Fn(Value) -> bool,
        signs: &mut Vec<Condition>,
    ) -> Option<Poly> {
        let picked = |poly: &Poly| {
            poly.filter(|monomial| monomial.iter().any(|atom| scope.varies(atom.value) && over(atom.value)))
        };
        while let Some(value) = scope.innermost(&picked(&poly)) {
            let (stride, rest) =
                poly.linear_in(value).filter(|(stride, _)| over(value) && scope.is_invariant(stride))?;
            let rising = stride.leading()?.1 > 0;
            signs.push(Condition::not_negative(if rising { stride.clone() } else { -&stride }));
            let end = self.bounds.get(&value)?[usize::from(rising == upward)].as_ref()?;
            poly = Some(&rest + &(&stride * end)).filter(|poly| poly.fits(62))?;
        }
        Some(poly)
    }
}
