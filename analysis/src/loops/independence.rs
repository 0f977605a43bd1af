//! Whether the iterations of a counted loop may run in any order, and on what condition.

use std::collections::BTreeMap;

use asterix_ir::{Cast, Function, InstId, Iterations, Op, RegionId, Type, Value};

use super::access::{Access, Bytes, coalesce, shared_accesses};
use super::carried::{Carried, Recurrence, classify_given, may_reassociate};
use super::condition::Condition;
use super::domain::Domain;
use super::interval::Interval;
use super::overlap::{apart_by_extent, apart_by_subscripts, at_fixed_distance, different_fields, distance};
use super::poly::Poly;
use super::restrict::Restricted;
use super::scope::{Scope, Widening};
use crate::memory::{Barrier, MemoryView};

const MAX_INSTS: usize = 20_000;
const MAX_ACCESSES: usize = 600;
const MAX_SUBSCRIPT_TESTS: usize = 1500;
const MAX_GUARD_SIZE: usize = 160;
/// Buffers with more pairs of accesses than this are not tested for being one and the same.
const MAX_IN_PLACE_PAIRS: usize = 6;

/// The proof that iterations are independent wherever the checks pass.
#[derive(Clone, Debug)]
pub struct Independent {
    pub carried: Vec<Carried>,
    pub checks: Vec<Check>,
    /// Extensions that equal their polynomials where the checks pass.
    pub widenings: Vec<Widening>,
    /// Some accesses are apart only by the promise of a `restrict` parameter.
    pub trusts_restrict: bool,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub kind: CheckKind,
    pub condition: Condition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckKind {
    /// Two pointers do not lead to the same memory.
    Overlap(InstId, InstId),
    /// Subscripts of one array stay within their rows or ranges.
    Subscripts(InstId, InstId),
    /// A 32-bit subscript does not wrap.
    Wrapping(InstId),
}

/// Why iterations must keep their order.
#[derive(Clone, Copy, Debug)]
pub enum Obstacle {
    /// The exit of this region leaves the loop.
    Leaves(RegionId),
    Barrier(InstId, Barrier),
    /// `alloca` and variable arguments belong to the function's own frame.
    UsesFrame(InstId),
    Recurrence(Recurrence),
    Conflict(Conflict),
    /// Restructuring made the loop, to carry dependences.
    Ordered,
    /// The analysis ran past its budget.
    TooLarge,
}

/// A write and another access, perhaps the same one, that may meet in different iterations.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub write: InstId,
    pub other: InstId,
    pub other_writes: bool,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The other access comes this many iterations later, or earlier if negative.
    Distance(i128),
    /// Every iteration writes the same place.
    SamePlace,
    /// One array, with subscripts that could not be told apart.
    Subscripts,
    /// Pointers that may lead to the same memory, with no bounds that a guard could compare.
    Aliasing,
    Call,
}

impl Independent {
    pub fn guard(&self) -> Condition {
        Condition::all(self.checks.iter().map(|check| check.condition.clone()))
    }
}

pub fn independence(func: &Function, memory: &MemoryView, for_loop: InstId) -> Result<Independent, Obstacle> {
    prove(func, memory, for_loop, may_reassociate(func, for_loop))
}

/// Whether the iterations would be independent if floating-point sums and products could round in any order.
pub fn is_independent_but_for_rounding(func: &Function, memory: &MemoryView, for_loop: InstId) -> bool {
    prove(func, memory, for_loop, true).is_ok()
}

fn prove(
    func: &Function,
    memory: &MemoryView,
    for_loop: InstId,
    reassociates: bool,
) -> Result<Independent, Obstacle> {
    let carried = || {
        let classes = classify_given(func, for_loop, reassociates).into_iter();
        classes.collect::<Result<Vec<_>, _>>().map_err(Obstacle::Recurrence)
    };
    let body = func[for_loop].regions[0];
    let known = func[for_loop].op.loop_tag().map(|tag| tag.iterations);
    if known == Some(Iterations::Ordered) {
        return Err(Obstacle::Ordered);
    }
    if known == Some(Iterations::Independent) && func.escapes(body).is_empty() {
        let carried = carried()?;
        return Ok(Independent {
            carried,
            checks: Vec::new(),
            widenings: Vec::new(),
            trusts_restrict: false,
        });
    }
    if func.insts_in(body).len() > MAX_INSTS {
        return Err(Obstacle::TooLarge);
    }
    let scope = Scope::new(func, for_loop).widening();
    let accesses = shared_accesses(&scope, memory)?;
    if let Some(&region) = func.escapes(body).first() {
        return Err(Obstacle::Leaves(region));
    }
    let carried = carried()?;
    if let Some((widenings, mut checks)) = wrap_checks(&scope) {
        match separate(&scope, memory, accesses) {
            Ok((more, trusts_restrict)) => {
                checks.extend(more);
                checks.retain(|check| !check.condition.is_true());
                return Ok(Independent { carried, checks, widenings, trusts_restrict });
            }
            Err(obstacle) if widenings.is_empty() => return Err(obstacle),
            Err(_) => {}
        }
    }
    let scope = Scope::new(func, for_loop);
    let (checks, trusts_restrict) = separate(&scope, memory, shared_accesses(&scope, memory)?)?;
    Ok(Independent { carried, checks, widenings: Vec::new(), trusts_restrict })
}

/// Bounding one widened subscript can read another, in the bound of an inner loop.
pub(crate) fn wrap_checks(scope: &Scope) -> Option<(Vec<Widening>, Vec<Check>)> {
    let mut checks = Vec::new();
    while let Some(widening) = scope.widenings().get(checks.len()) {
        checks.push(no_wrap(scope, widening)?);
    }
    Some((scope.widenings(), checks))
}

fn no_wrap(scope: &Scope, Widening { extension, poly }: &Widening) -> Option<Check> {
    let domain = Domain::at(scope, *extension, &[poly]);
    let extent = domain.extent(scope, poly, poly)?;
    let signed = scope.func[*extension].op == Op::Cast(Cast::SignExtend);
    let room = if signed { Interval::of_type(Type::I32) } else { Interval { low: 0, high: u32::MAX.into() } };
    let ends = [
        Condition::at_most(&room.low.into(), &extent.low),
        Condition::at_most(&extent.high, &room.high.into()),
    ];
    let condition = Condition::all(ends.into_iter().chain([extent.provided])).given(&domain.facts, &[]);
    (!condition.is_false()).then_some(Check { kind: CheckKind::Wrapping(*extension), condition })
}

/// The checks under which no write meets an access of another iteration, and whether `restrict` saved any.
pub(crate) fn separate(
    scope: &Scope,
    memory: &MemoryView,
    accesses: Vec<Access>,
) -> Result<(Vec<Check>, bool), Obstacle> {
    separate_unless(scope, memory, accesses, &[])
}

/// As [`separate`], where accesses from the `inspected` bases are known not to meet each other.
pub(crate) fn separate_unless(
    scope: &Scope,
    memory: &MemoryView,
    accesses: Vec<Access>,
    inspected: &[Value],
) -> Result<(Vec<Check>, bool), Obstacle> {
    if accesses.len() > MAX_ACCESSES {
        return Err(Obstacle::TooLarge);
    }
    let mut relevant = accesses.clone();
    relevant.retain(|a| accesses.iter().any(|b| (a.writes || b.writes) && a.objects.intersects(&b.objects)));
    let accesses = coalesce(relevant);
    let mut checks = Vec::new();
    let mut buffers: BTreeMap<(Value, Value), Vec<Meeting>> = BTreeMap::new();
    let mut tests = 0;
    let (restricted, mut trusts_restrict) = (Restricted::of(scope.func), false);
    for (position, write) in accesses.iter().enumerate().filter(|(_, access)| access.writes) {
        let others = accesses.iter().enumerate().filter(|&(at, other)| !other.writes || at >= position);
        for (_, other) in others.filter(|(_, other)| other.objects.intersects(&write.objects)) {
            if restricted.separates(scope.func, write, other) {
                trusts_restrict = true;
                continue;
            }
            let (Some(a), Some(b)) = (&write.bytes, &other.bytes) else {
                return Err(conflict(write, other, Cause::Call));
            };
            if inspected.contains(&a.base) && inspected.contains(&b.base) || different_fields(scope, a, b) {
                continue;
            }
            if a.base != b.base {
                buffers.entry((a.base.min(b.base), a.base.max(b.base))).or_default().push(Meeting {
                    write,
                    other,
                    a,
                    b,
                });
                continue;
            }
            tests += 1;
            if tests > MAX_SUBSCRIPT_TESTS {
                return Err(Obstacle::TooLarge);
            }
            checks.push(within_buffer(scope, &Meeting { write, other, a, b })?);
        }
    }
    for (&bases, meetings) in &buffers {
        checks.push(between_buffers(scope, memory, bases, meetings)?);
    }
    checks.retain(|check| !check.condition.is_true());
    if Condition::all(checks.iter().map(|check| check.condition.clone())).size() > MAX_GUARD_SIZE {
        return Err(Obstacle::TooLarge);
    }
    Ok((checks, trusts_restrict))
}

struct Meeting<'a> {
    write: &'a Access,
    other: &'a Access,
    a: &'a Bytes,
    b: &'a Bytes,
}

fn conflict(write: &Access, other: &Access, cause: Cause) -> Obstacle {
    Obstacle::Conflict(Conflict { write: write.inst, other: other.inst, other_writes: other.writes, cause })
}

fn within_buffer(scope: &Scope, &Meeting { write, other, a, b }: &Meeting) -> Result<Check, Obstacle> {
    let mut condition = apart_by_subscripts(scope, a, b);
    if !condition.is_true()
        && !at_fixed_distance(scope, a, b)
        && let Some(apart) = apart_by_extent(scope, &[a], &[b])
    {
        // Each side's facts are about its own iteration, so only the invariant ones may be pooled.
        let facts: Vec<Poly> = [&a.domain.facts[..], &invariant(scope, &b.domain.facts)].concat();
        condition = Condition::any([condition, apart.given(&facts, &a.domain.typical)]);
    }
    if !condition.is_false() {
        return Ok(Check { kind: CheckKind::Subscripts(write.inst, other.inst), condition });
    }
    let index = scope.func[scope.body()].params[0];
    let by_indices = a.start.values().all(|value| !scope.varies(value) || scope.counted_by(value).is_some());
    if let Some((inst, steps)) =
        b.parts.iter().find_map(|(inst, start)| Some((*inst, distance(scope, a, start)?)))
    {
        return Err(conflict(write, &Access { inst, ..other.clone() }, Cause::Distance(steps)));
    }
    let cause = if scope.varies(a.base) {
        Cause::Aliasing
    } else if by_indices && !a.start.mentions(index) {
        Cause::SamePlace
    } else {
        Cause::Subscripts
    };
    Err(conflict(write, other, cause))
}

fn invariant(scope: &Scope, facts: &[Poly]) -> Vec<Poly> {
    facts.iter().filter(|fact| scope.is_invariant(fact)).cloned().collect()
}

/// Two pointers that may lead to the same object: they are different objects, or their ranges are apart,
/// or they are the same buffer and each iteration keeps to its own elements.
fn between_buffers(
    scope: &Scope,
    memory: &MemoryView,
    (p, q): (Value, Value),
    meetings: &[Meeting],
) -> Result<Check, Obstacle> {
    let mut options = Vec::new();
    if [p, q].iter().all(|&base| !scope.varies(base) && memory.points_to_start(scope.func, base)) {
        let gap = &Poly::from(p) - &Poly::from(q);
        options.extend([Condition::not_negative(&gap + -1), Condition::not_negative(&-&gap + -1)]);
    } else {
        let side = |base: Value| {
            let mut found: Vec<&Bytes> = Vec::new();
            for bytes in meetings.iter().flat_map(|meeting| [meeting.a, meeting.b]) {
                if bytes.base == base && !found.iter().any(|&seen| std::ptr::eq(seen, bytes)) {
                    found.push(bytes);
                }
            }
            found
        };
        options.extend(apart_by_extent(scope, &side(p), &side(q)));
    }
    if meetings.len() <= MAX_IN_PLACE_PAIRS {
        options.push(Condition::all(
            meetings.iter().map(|meeting| apart_by_subscripts(scope, meeting.a, meeting.b)),
        ));
    }
    let (condition, Meeting { write, other, .. }) = (Condition::any(options), &meetings[0]);
    if condition.is_false() {
        return Err(conflict(write, other, Cause::Aliasing));
    }
    Ok(Check { kind: CheckKind::Overlap(write.inst, other.inst), condition })
}
