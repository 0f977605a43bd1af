//! The range that each iteration touches, where that depends on an index array or a table of pointers.

use asterix_ir::{Cast, Def, InstId, Op, RegionId, Target, Type, Value};

use super::slice::{Body, Point, Slice};
use crate::loops::{Access, Bytes, Condition, Poly, Reading};

/// With more bases than this, looking at them all takes too long.
const MAX_GROUPS: usize = 8;

/// The iterations are apart if no range that one writes meets another range.
#[derive(Clone, Debug)]
pub struct Inspection {
    pub slice: Slice,
    /// Each iteration that makes one of the accesses passes here once, with all that the groups name in scope.
    pub point: Point,
    pub groups: Vec<Group>,
    pub key: Option<Key>,
    pub provided: Condition,
    /// An access to name in messages.
    pub write: InstId,
}

/// What one iteration touches from one base lies between the least of `lows` and the most of `highs`.
#[derive(Clone, Debug)]
pub struct Group {
    pub base: Value,
    pub lows: Vec<Poly>,
    pub highs: Vec<Poly>,
    pub writes: bool,
}

/// The one value on which the ranges depend. They are apart if it never repeats, provided that they fit its stride.
#[derive(Clone, Debug)]
pub struct Key {
    pub value: Value,
    pub provided: Condition,
}

pub(super) fn inspection(body: &Body, accesses: &[Access], bases: &[Value]) -> Option<Inspection> {
    let (scope, func) = (body.scope, body.scope.func);
    let listed = accesses.iter().filter_map(|access| Some((access, access.bytes.as_ref()?)));
    let chosen: Vec<(&Access, &Bytes)> = listed.filter(|(_, bytes)| bases.contains(&bytes.base)).collect();
    let insts: Vec<InstId> = chosen.iter().map(|(access, _)| access.inst).collect();
    let path = common_path(body, &insts);
    let is_known = |value: Value| match func.def(value) {
        Def::Result(inst) => scope.parent(inst).is_none_or(|region| path.contains(&region)),
        Def::Param(region) => path.contains(&region),
        Def::Const(_) | Def::Symbol(_) => true,
    };
    let (mut groups, mut provided) = (Vec::new(), Vec::new());
    for &base in bases {
        let mut group = Group { base, lows: Vec::new(), highs: Vec::new(), writes: false };
        let origin = scope.read(base, Reading::Modular);
        for (access, bytes) in chosen.iter().filter(|(_, bytes)| bytes.base == base) {
            let (start, end) = (&bytes.start - &origin, &bytes.end - &origin);
            let extent = bytes.domain.extent_over(scope, &start, &end, &|value| !is_known(value))?;
            provided.push(extent.provided);
            keep_extreme(&mut group.lows, extent.low, i128::lt);
            keep_extreme(&mut group.highs, extent.high, i128::gt);
            group.writes |= access.writes;
        }
        groups.push(group);
    }
    let named = |group: &Group| {
        Vec::from_iter(group.lows.iter().chain(&group.highs).flat_map(Poly::values).chain([group.base]))
    };
    let values: Vec<Value> = groups.iter().flat_map(named).collect();
    let is_available = values.iter().all(|&value| is_known(value) || !scope.varies(value));
    (groups.len() <= MAX_GROUPS && is_available && may_pass(body, &groups)).then_some(())?;
    let varying: Vec<Value> = values.into_iter().filter(|&value| scope.varies(value)).collect();
    let point = point(body, *path.last()?, &insts, &varying)?;
    let (slice, provided) = (body.slice(&[point.region], &varying)?, Condition::all(provided));
    let write = chosen.iter().find(|(access, _)| access.writes)?.0.inst;
    let key = if let [only] = &groups[..] { key(body, only) } else { None };
    (!provided.is_false()).then_some(Inspection { slice, point, groups, key, provided, write })
}

/// The regions that hold all the instructions and run at most once in an iteration, from the outside in.
fn common_path(body: &Body, insts: &[InstId]) -> Vec<RegionId> {
    let (scope, func) = (body.scope, body.scope.func);
    let paths = insts.iter().map(|&inst| {
        let around: Vec<_> = scope.ancestors(inst).collect();
        let once = around.into_iter().rev().take_while(|&(_, holder)| {
            holder == scope.root || matches!(func[holder].op, Op::If | Op::Switch(_) | Op::Block)
        });
        once.map(|(region, _)| region).collect::<Vec<_>>()
    });
    paths.reduce(|a, b| a.into_iter().filter(|region| b.contains(region)).collect()).unwrap_or_default()
}

fn keep_extreme(list: &mut Vec<Poly>, new: Poly, beats: fn(&i128, &i128) -> bool) {
    match list.iter_mut().find_map(|old| Some(((&new - old).as_constant()?, old))) {
        Some((gap, old)) if beats(&gap, &0) => *old = new,
        Some(_) => {}
        None => list.push(new),
    }
}

/// The first place in the region that follows all the values, if no way leads from an access round it.
fn point(body: &Body, region: RegionId, accesses: &[InstId], values: &[Value]) -> Option<Point> {
    let (scope, func) = (body.scope, body.scope.func);
    let insts = &func[region].insts;
    let holds_access = |&outer: &InstId| {
        accesses.iter().any(|&inst| inst == outer || scope.ancestors(inst).any(|(_, holder)| holder == outer))
    };
    let first = insts.iter().position(holds_access)?;
    let last =
        insts.iter().rposition(|&inst| func[inst].results.iter().any(|result| values.contains(result)));
    let position = last.map_or(first, |last| first.max(last + 1));
    let stays = |&inst: &InstId| {
        let inside = |region: RegionId| func.escapes(region).into_iter();
        let mut leaving = func[inst].regions.iter().flat_map(|&region| inside(region));
        leaving.all(|from| func[from].exit.target == Target::Break(inst))
    };
    insts[first..position].iter().all(stays).then_some(Point { region, position })
}

/// Whether this looks like rows, slices or a permutation rather than a histogram or a recurrence.
fn may_pass(body: &Body, groups: &[Group]) -> bool {
    let scope = body.scope;
    let source = |value: Value| Some(scope.read(scope.func[load_of(body, value)?].args[0], Reading::Modular));
    let is_listed = |value: Value| {
        !scope.varies(value) || scope.counted_by(value).is_some() || load_of(body, value).is_some()
    };
    let is_placed_by_data = |group: &Group| {
        let by_index_array = |low: &Poly| low.values().any(|value| load_of(body, value).is_some());
        let is_slice = |low: &Poly| group.highs.iter().any(|high| !scope.is_invariant(&(high - low)));
        if scope.varies(group.base) {
            return source(group.base).is_some_and(|place| place.values().all(is_listed));
        }
        group.lows.iter().all(by_index_array) && (group.lows.len() == 1 || group.lows.iter().any(is_slice))
    };
    let takes_neighbour = |written: &Group, other: &Group| {
        let distance =
            source(written.base).zip(source(other.base)).and_then(|(a, b)| (&a - &b).as_constant());
        let index = scope.func[scope.body()].params[0];
        let stride = source(written.base).and_then(|place| place.linear_in(index)?.0.as_constant());
        other.base != written.base
            && distance.zip(stride).is_some_and(|(gap, step)| step != 0 && gap % step == 0)
    };
    let mut written = groups.iter().filter(|group| group.writes);
    written.all(|group| is_placed_by_data(group) && !groups.iter().any(|other| takes_neighbour(group, other)))
}

/// The load of a varying index or pointer. Narrower values repeat too soon.
fn load_of(body: &Body, value: Value) -> Option<InstId> {
    let func = body.scope.func;
    let (Def::Result(inst), true) = (func.def(value), body.scope.varies(value)) else { return None };
    match func[inst].op {
        Op::Load(_) => (func.ty(value).bits() > Type::I8.bits()).then_some(inst),
        Op::Cast(Cast::ZeroExtend | Cast::SignExtend | Cast::Truncate) => load_of(body, func[inst].args[0]),
        // A load that has left an inner loop is made only if that runs.
        Op::If => match func[func[inst].regions[0]].exit.args[..] {
            [loaded] => load_of(body, loaded),
            _ => None,
        },
        _ => None,
    }
}

fn key(body: &Body, group: &Group) -> Option<Key> {
    let scope = body.scope;
    let value = scope.innermost(group.lows.first()?).filter(|_| !scope.varies(group.base))?;
    let (stride, _) = group.lows[0].linear_in(value)?;
    let is_shifted = |end: &Poly| {
        end.linear_in(value).is_some_and(|(own, rest)| own == stride && scope.is_invariant(&rest))
    };
    let fits = group.lows.iter().flat_map(|low| group.highs.iter().map(move |high| high - low));
    let fits = |stride: &Poly| Condition::all(fits.clone().map(|width| Condition::at_most(&width, stride)));
    let provided = Condition::any([fits(&stride), fits(&-&stride)]);
    let is_integer = scope.func.ty(value).is_int() && scope.is_invariant(&stride);
    (is_integer && group.lows.iter().chain(&group.highs).all(is_shifted)).then_some(Key { value, provided })
}
