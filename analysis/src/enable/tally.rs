//! Arrays that a loop only combines integers into, so that each thread can do so in a copy of its own.

use asterix_ir::{BinOp, Def, Function, InstId, Module, Op, Type, Value};

use super::extent::{Reach, reach};
use super::remedy::Refusal;
use super::slice::{Body, Point, Slice};
use super::update::Update;
use crate::loops::{Access, Condition, Poly, Reading, Restricted, base_of, different_fields};

/// Bounds that allow more bytes than this are probably far too wide.
const LOOSE_BYTES: i128 = 4 << 20;

/// Updates by one operation of elements that lie at `base + phase + k * size`.
#[derive(Clone, Debug)]
pub struct Tally {
    pub base: Value,
    pub op: BinOp,
    pub ty: Type,
    pub phase: i64,
    pub updates: Vec<Update>,
    pub window: Window,
    /// What has to lie outside the window.
    pub rivals: Vec<Rival>,
}

/// Bytes around the base that hold all the updates. They need not exist where there is none.
#[derive(Clone, Debug)]
pub enum Window {
    /// All that these reach, if there are any, as far as that is within the object.
    Known { reaches: Vec<Reach>, object: Object },
    /// From the lowest to the highest address that a slice finds, at a point for each update.
    Inspected(Slice, Vec<Point>),
}

/// What is known of the object into which the base points.
#[derive(Clone, Debug)]
pub enum Object {
    Unknown,
    StartsAtBase,
    /// It starts there, and has at most the product of these as its size.
    Sized(Vec<Poly>),
}

#[derive(Clone, Debug)]
pub enum Rival {
    Access(Value, Reach),
    /// The window of an earlier tally.
    Tally(usize),
}

/// Those of the updates that can share a window with the first.
pub(super) fn kin(body: &Body, first: &Update, updates: &[Update]) -> Option<Vec<Update>> {
    let kind = |update: &Update| Some((place(body, update)?, update.op, update.ty));
    let wanted = kind(first)?;
    Some(updates.iter().filter(|update| kind(update) == Some(wanted)).cloned().collect())
}

/// The base and the phase.
fn place(body: &Body, update: &Update) -> Option<(Value, i64)> {
    let (base, offset) = offset(body, update);
    let size = i128::from(update.ty.size());
    let is_aligned = offset.symbolic_part().terms().all(|(_, coefficient)| coefficient % size == 0);
    (is_aligned && !body.scope.varies(base)).then(|| (base, offset.constant_term().rem_euclid(size) as i64))
}

fn offset(body: &Body, update: &Update) -> (Value, Poly) {
    let address = body.scope.func[update.load].args[0];
    let base = base_of(body.scope.func, address);
    (base, &body.scope.read(address, Reading::Modular) - &body.scope.read(base, Reading::Modular))
}

/// A tally for each list of kin, and the condition under which their windows hold and other objects are apart.
pub(super) fn tallies(
    module: &Module,
    body: &Body,
    lists: &[Vec<Update>],
) -> Result<(Vec<Tally>, Condition), Refusal> {
    let (mut tallies, mut guard) = (Vec::new(), Vec::new());
    for (number, updates) in lists.iter().enumerate() {
        let (Update { op, ty, .. }, unbounded) = (&updates[0], Refusal::Unbounded(updates[0].stores[0]));
        let (base, phase) = place(body, &updates[0]).ok_or(unbounded)?;
        let own: Vec<&Access> = body.accesses.iter().filter(|access| is_among(updates, access)).collect();
        let Neighbours { rivals, apart, share_base } = neighbours(body, lists, number, (base, &own))?;
        let object = match object_size(module, body, base) {
            _ if share_base => Object::Unknown,
            Some(factors) => Object::Sized(factors),
            None if body.memory.points_to_start(body.scope.func, base) => Object::StartsAtBase,
            None => Object::Unknown,
        };
        let window = window(body, updates, &own, object).ok_or(unbounded)?;
        guard.extend(apart);
        if let Window::Known { reaches, .. } = &window {
            guard.extend(reaches.iter().map(|reach| reach.provided.clone()));
        }
        tallies.push(Tally { base, op: *op, ty: *ty, phase, updates: updates.clone(), window, rivals });
    }
    Ok((tallies, Condition::all(guard)))
}

pub(super) fn is_among(updates: &[Update], access: &Access) -> bool {
    updates.iter().flat_map(Update::accesses).any(|inst| inst == access.inst)
}

/// The other accesses that may touch a tally's elements, in any iteration.
#[derive(Default)]
struct Neighbours {
    rivals: Vec<Rival>,
    /// For those that need only be in another object.
    apart: Vec<Condition>,
    /// Some are in the same object, so a window of all of it would be too wide.
    share_base: bool,
}

fn neighbours(
    body: &Body,
    lists: &[Vec<Update>],
    number: usize,
    (base, own): (Value, &[&Access]),
) -> Result<Neighbours, Refusal> {
    let (scope, func) = (body.scope, body.scope.func);
    let (restricted, mut found) = (Restricted::of(func), Neighbours::default());
    for other in body.accesses.iter().filter(|other| !is_among(&lists[number], other)) {
        let may_meet = |access: &&Access| {
            let both = access.bytes.as_ref().zip(other.bytes.as_ref());
            access.objects.intersects(&other.objects)
                && !restricted.separates(func, access, other)
                && !both.is_some_and(|(a, b)| different_fields(scope, a, b))
        };
        if !own.iter().any(may_meet) {
            continue;
        }
        let refusal = Refusal::Touched { update: lists[number][0].stores[0], other: other.inst };
        let bytes = other.bytes.as_ref().filter(|bytes| !scope.varies(bytes.base)).ok_or(refusal)?;
        if bytes.base != base && [base, bytes.base].iter().all(|&p| body.memory.points_to_start(func, p)) {
            let gap = &Poly::from(base) - &Poly::from(bytes.base);
            found.apart.push(Condition::any([&gap + -1, &-&gap + -1].map(Condition::not_negative)));
            continue;
        }
        found.share_base |= bytes.base == base;
        if bytes.base == base && own.iter().any(|access| is_bound_to_meet(body, access, other)) {
            return Err(refusal);
        }
        match lists.iter().position(|list| is_among(list, other)) {
            Some(earlier) => found.rivals.extend((earlier < number).then_some(Rival::Tally(earlier))),
            None => {
                found.rivals.push(Rival::Access(bytes.base, reach(scope, other.inst, bytes).ok_or(refusal)?))
            }
        }
    }
    Ok(found)
}

/// Whether no check on a loop of some length would find two accesses from one base apart.
fn is_bound_to_meet(body: &Body, a: &Access, b: &Access) -> bool {
    let Some((a_bytes, b_bytes)) = a.bytes.as_ref().zip(b.bytes.as_ref()) else { return true };
    let reaches = reach(body.scope, a.inst, a_bytes).zip(reach(body.scope, b.inst, b_bytes));
    a_bytes.start == b_bytes.start
        || reaches.is_some_and(|(x, y)| {
            let apart =
                Condition::any([Condition::at_most(&x.high, &y.low), Condition::at_most(&y.high, &x.low)]);
            apart.given(&[], &a_bytes.domain.typical).is_false()
        })
}

fn window(body: &Body, updates: &[Update], own: &[&Access], object: Object) -> Option<Window> {
    let stores = own.iter().filter(|access| access.writes);
    let reaches = stores.map(|store| reach(body.scope, store.inst, store.bytes.as_ref()?));
    let mut reaches: Vec<Reach> = reaches.collect::<Option<_>>().unwrap_or_default();
    reaches.dedup();
    let (is_sized, is_unknown) = (matches!(object, Object::Sized(_)), matches!(object, Object::Unknown));
    let is_tight = |reach: &Reach| {
        let is_cut_off = !is_unknown && reach.low.as_constant().is_some_and(|low| low < 0);
        let bytes = if is_cut_off { reach.high.clone() } else { &reach.high - &reach.low };
        bytes.constant_term() <= LOOSE_BYTES
    };
    // An invariant subscript picks a row, which may be a small part of the object.
    let picks_row = |update: &Update| {
        let offset = offset(body, update).1.symbolic_part();
        offset.terms().any(|(monomial, _)| monomial.iter().all(|atom| !body.scope.varies(atom.value)))
    };
    let is_good =
        !reaches.is_empty() && reaches.iter().all(is_tight) || is_sized && !updates.iter().any(picks_row);
    let inspected = || {
        let points: Vec<Point> =
            updates.iter().map(|update| body.point_before(update.load)).collect::<Option<_>>()?;
        let regions: Vec<_> = points.iter().map(|point| point.region).collect();
        let addresses: Vec<Value> =
            updates.iter().map(|update| body.scope.func[update.load].args[0]).collect();
        Some(Window::Inspected(body.slice(&regions, &addresses)?, points))
    };
    let known = (!reaches.is_empty() || is_sized).then_some(Window::Known { reaches, object });
    if is_good { known } else { inspected().or(known) }
}

/// The factors of the size of the object that starts at `base`.
fn object_size(module: &Module, body: &Body, base: Value) -> Option<Vec<Poly>> {
    let func = body.scope.func;
    let factors = match func.def(base) {
        // The linker may put more behind it.
        Def::Symbol(id) if module.symbols[id].section.is_some() => return None,
        Def::Result(inst) if matches!(func[inst].op, Op::DynamicLocal { .. } | Op::Alloca) => {
            &func[inst].args[..]
        }
        Def::Result(inst)
            if body.memory.is_allocation(func, inst) && is_sized_by_product(module, func, inst) =>
        {
            &func[inst].args[1..]
        }
        _ => return Some(vec![i128::from(body.memory.most_bytes(func, base)?).into()]),
    };
    Some(factors.iter().map(|&factor| body.scope.read(factor, Reading::Exact)).collect())
}

fn is_sized_by_product(module: &Module, func: &Function, call: InstId) -> bool {
    let name = func.callee(call).map(|callee| &*module.symbols[callee].name);
    matches!(
        (name, &func.types(&func[call].args[1..])[..]),
        (Some("malloc"), [Type::I64]) | (Some("calloc"), [Type::I64, Type::I64])
    )
}
