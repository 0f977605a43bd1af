//! Extrapolation from consecutive iterations: when a comparison will change its answer, and what a variable will hold.

use asterix_ir::{Cmp, Type};

use super::value::{Address, Known};
use crate::classes::Site;

/// What one iteration showed, outside its inner loops.
#[derive(Default)]
pub struct Observations {
    /// The comparisons whose operands were known.
    pub tests: Vec<Test>,
    /// Whether something like `i++` ran under a predicate.
    pub conditional_step: bool,
    /// The variables that it wrote, as it left them.
    pub cells: Vec<(Address, Type, Known)>,
}

#[derive(Clone, Copy)]
pub struct Test {
    site: Site,
    pub difference: i128,
    /// The difference of floating-point operands, which takes the place of the other.
    real: Option<f64>,
    /// The operands of an unsigned ordering, whose answer also changes when one wraps around.
    unsigned: Option<[i128; 2]>,
    pub is_exit: bool,
}

/// How many iterations from now tests change their answers.
#[derive(Default)]
pub struct Forecast {
    pub exit: Option<u64>,
    pub other: Option<u64>,
    /// An exit test has known operands that follow no simple rule.
    pub irregular: bool,
}

/// The values of a variable at the end of each iteration, from iteration `since` on.
#[derive(Clone, Copy)]
pub struct Trend {
    pub address: Address,
    pub ty: Type,
    since: u64,
    rule: Rule,
}

#[derive(Clone, Copy)]
enum Rule {
    Linear(Known, i128),
    Real(f64, f64),
    /// Stays the same, or swaps back and forth.
    Alternates([Known; 2]),
    Unknown,
}

/// How many consecutive iterations show a trend.
pub const EVIDENCE: usize = 3;

/// How many tests of one iteration are followed.
const MAX_TESTS: usize = 64;

impl Observations {
    pub fn compare(&mut self, site: Site, cmp: Cmp, a: (Type, Known), b: (Type, Known), is_exit: bool) {
        let unsigned = matches!(cmp, Cmp::ULt | Cmp::ULe) && a.1.bits().is_some();
        let number = |(ty, known): (Type, Known)| match known {
            Known::Bits(bits) if unsigned && ty.bits() <= 64 => Some(bits as i128),
            _ => known.position(ty),
        };
        if !is_exit && self.tests.len() >= MAX_TESTS {
            return;
        }
        let test = Test { site, difference: 0, real: None, unsigned: None, is_exit };
        if let Some((a, b)) = number(a).zip(number(b)) {
            self.tests.push(Test { difference: a - b, unsigned: unsigned.then_some([a, b]), ..test });
        } else if let Some((a, b)) = a.1.real(a.0).zip(b.1.real(b.0)) {
            self.tests.push(Test { real: Some(a - b), ..test });
        }
    }
}

/// Looks ahead from the last of at least [`EVIDENCE`] consecutive iterations.
pub fn forecast(history: &[Observations]) -> Forecast {
    let mut forecast = Forecast::default();
    for test in history.last().into_iter().flat_map(|last| &last.tests) {
        let earlier = history.iter().rev().take(EVIDENCE + 1);
        let past: Vec<&Test> =
            earlier.map_while(|seen| seen.tests.iter().find(|t| t.site == test.site)).collect();
        let soonest = if test.is_exit { &mut forecast.exit } else { &mut forecast.other };
        if let Some(now) = test.real {
            let slope = even_step(&past.iter().rev().filter_map(|test| test.real).collect::<Vec<_>>());
            let ahead = slope.map(|slope| -now / slope).filter(|ahead| ahead.is_finite() && *ahead >= 0.0);
            *soonest = ahead.map(|ahead| (ahead as u64).max(1)).into_iter().chain(*soonest).min();
            forecast.irregular |= test.is_exit && slope.is_none();
            continue;
        }
        let differences: Vec<i128> = past.iter().map(|test| test.difference).collect();
        let Some(difference) = Parabola::through(&differences) else {
            forecast.irregular |= test.is_exit;
            continue;
        };
        let wraps = [0, 1].into_iter().filter_map(|side| {
            let operand: Vec<i128> = past.iter().filter_map(|test| Some(test.unsigned?[side])).collect();
            Parabola::through(&operand)?.next_sign_change()
        });
        let change = difference.next_sign_change().into_iter().chain(wraps).min();
        *soonest = change.into_iter().chain(*soonest).min();
    }
    forecast
}

/// The step between the last three values, oldest first, if it is the same but for rounding.
fn even_step(values: &[f64]) -> Option<f64> {
    let &[.., a, b, c] = values else { return None };
    ((a - 2.0 * b + c).abs() <= 1e-3 * (c - b).abs()).then_some((c - a) / 2.0)
}

/// A sequence by its latest value and its backward differences.
struct Parabola {
    value: i128,
    slope: i128,
    bend: i128,
}

impl Parabola {
    /// Fits values, latest first, with one to spare as a check.
    fn through(values: &[i128]) -> Option<Parabola> {
        let &[a, b, c, ref spare @ ..] = values else { return None };
        let bend = a - 2 * b + c;
        let fits = bend == 0 || spare.first().is_some_and(|d| b - 2 * c + d == bend);
        fits.then_some(Parabola { value: a, slope: a - b, bend })
    }

    fn next_sign_change(&self) -> Option<u64> {
        let changed = |ahead: u64| {
            let ahead = i128::from(ahead);
            let slope = self.slope.saturating_mul(2).saturating_add(self.bend.saturating_mul(ahead + 1));
            (2 * self.value).saturating_add(slope.saturating_mul(ahead)).signum() != self.value.signum()
        };
        let mut high = (0..u64::BITS).map(|power| 1 << power).find(|&ahead| changed(ahead))?;
        let mut low = high / 2;
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            *(if changed(middle) { &mut high } else { &mut low }) = middle;
        }
        Some(high)
    }
}

/// The trends of the variables that recent iterations wrote. The last of them is iteration `now`.
pub fn trends(history: &[Observations], now: u64) -> Vec<Trend> {
    let recent = &history[history.len().saturating_sub(EVIDENCE)..];
    let trend = |&(address, ty, _): &(Address, Type, Known)| {
        let value = |seen: &Observations| {
            let found = seen.cells.binary_search_by_key(&address, |cell| cell.0).ok();
            found.map(|index| seen.cells[index].2)
        };
        let values: Vec<Known> = recent.iter().map(value).collect::<Option<_>>()?;
        Some(Trend { address, ty, since: now, rule: Rule::fit(ty, &values) })
    };
    recent.last().into_iter().flat_map(|last| &last.cells).filter_map(trend).collect()
}

impl Rule {
    fn fit(ty: Type, values: &[Known]) -> Rule {
        let &[a, b, c] = values else { return Rule::Unknown };
        let step = b.position(ty).zip(a.position(ty)).map(|(b, a)| b - a);
        match step {
            _ if a == c => Rule::Alternates([c, b]),
            Some(step) if a.moved(ty, Some(step)) == b && b.moved(ty, Some(step)) == c => {
                Rule::Linear(c, step)
            }
            _ => {
                let reals: Vec<f64> = values.iter().filter_map(|value| value.real(ty)).collect();
                c.real(ty).zip(even_step(&reals)).map_or(Rule::Unknown, |(now, step)| Rule::Real(now, step))
            }
        }
    }
}

impl Trend {
    /// The value at the end of an iteration, or of an unknown one.
    pub fn after(&self, iteration: Option<u64>) -> Known {
        let elapsed = iteration.map(|iteration| iteration - self.since);
        match (self.rule, elapsed) {
            (Rule::Linear(value, step), _) => {
                value.moved(self.ty, elapsed.and_then(|n| step.checked_mul(n.into())))
            }
            (Rule::Alternates(values), Some(elapsed)) => values[(elapsed % 2) as usize],
            (Rule::Alternates([a, b]), None) => a.join(b),
            (Rule::Real(value, step), Some(elapsed)) => {
                Known::float(self.ty, value + step * elapsed as f64).unwrap_or(Known::Nothing)
            }
            (Rule::Real(..) | Rule::Unknown, _) => Known::Nothing,
        }
    }
}
