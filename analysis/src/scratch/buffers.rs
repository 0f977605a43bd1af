//! How the writes of a head are kept apart from all that other iterations do.

use asterix_ir::{Cast, Op, Value};
use rustc_hash::FxHashMap;

use super::cut::Cut;
use super::roots::{known_size, size_factors};
use super::uses::{Body, Use};
use super::{Buffer, Length, Part, Place, Shape, Speculation, Touch};
use crate::loops::{Cause, Condition, Conflict, Obstacle, Poly, Reading, Scope, base_of, separate};

const MAX_BUFFERS: usize = 24;
/// The runtime keeps a hint for this many.
const MAX_VIEWS: usize = 16;
const MAX_GUARD_SIZE: usize = 200;
/// A smaller stride is that of an element.
const MIN_SLICE: i128 = 64;

type Touches = FxHashMap<asterix_ir::InstId, Vec<Touch>>;

pub(super) enum Retry {
    Fenced,
    /// These units cannot be in the head. With none, the loop is refused.
    InTail(Vec<usize>),
}

struct Assigner<'b> {
    body: &'b Body<'b>,
    cut: &'b Cut,
    is_fenced: bool,
    buffers: Vec<Buffer>,
    /// The buffers into which each use of the head may go.
    placed: FxHashMap<usize, Vec<usize>>,
    conditions: Vec<Condition>,
    fences: Vec<[Poly; 2]>,
    one_by_one: bool,
}

pub(super) fn assign(body: &Body, cut: &Cut, is_fenced: bool) -> Result<Speculation, Retry> {
    let (buffers, placed, conditions, fences) = Default::default();
    let mut this = Assigner { body, cut, is_fenced, buffers, placed, conditions, fences, one_by_one: false };
    let mut is_done = vec![false; body.uses.len()];
    for at in 0..body.uses.len() {
        if this.is_shared_in_head(at) && body.uses[at].writes && !is_done[at] {
            let group = this.group(at);
            group.iter().for_each(|&member| is_done[member] = true);
            this.classify(&group)?;
        }
    }
    this.keep_apart()?;
    let (touches, views) = this.touches()?;
    let guard = Condition::all(this.conditions);
    if this.buffers.len() > MAX_BUFFERS
        || views.len() > MAX_VIEWS
        || guard.is_false()
        || guard.size() > MAX_GUARD_SIZE
    {
        return Err(Retry::InTail(Vec::new()));
    }
    let Assigner { buffers, fences, one_by_one, .. } = this;
    let (parts, carried) = (cut.parts.clone(), cut.carried.clone());
    let (dead_ends, ways_out) = (body.dead_ends.clone(), body.ways_out.clone());
    Ok(Speculation {
        parts,
        carried,
        replayed: cut.replay.insts.clone(),
        buffers,
        touches,
        dead_ends,
        ways_out,
        guard,
        fences,
        views,
        is_fenced,
        one_by_one,
    })
}

impl Assigner<'_> {
    fn is_in_head(&self, at: usize) -> bool {
        self.cut.parts[self.body.uses[at].unit] != Part::Tail
    }

    fn is_shared_in_head(&self, at: usize) -> bool {
        self.is_in_head(at) && !self.body.uses[at].is_private
    }

    fn shared(&self) -> impl Iterator<Item = (usize, &Use)> + Clone {
        self.body.uses.iter().enumerate().filter(|(_, found)| !found.is_private)
    }

    /// The uses of the head that have a root in common with this one, directly or not, in order.
    fn group(&self, seed: usize) -> Vec<usize> {
        let uses = &self.body.uses;
        let Some(mut roots) = uses[seed].roots.clone() else { return vec![seed] };
        loop {
            let is_member = |at: &usize| uses[*at].roots.iter().flatten().any(|root| roots.contains(root));
            let group: Vec<usize> =
                (0..uses.len()).filter(|&at| self.is_shared_in_head(at)).filter(is_member).collect();
            let all = self.roots_of(&group);
            if all == roots {
                return group;
            }
            roots = all;
        }
    }

    fn roots_of(&self, group: &[usize]) -> Vec<Value> {
        let mut roots: Vec<Value> =
            group.iter().flat_map(|&at| self.body.uses[at].roots.iter().flatten().copied()).collect();
        roots.sort();
        roots.dedup();
        roots
    }

    fn classify(&mut self, group: &[usize]) -> Result<(), Retry> {
        let (body, roots) = (self.body, self.roots_of(group));
        let members = || group.iter().map(|&at| &body.uses[at]);
        let in_tail =
            || Retry::InTail(members().filter(|found| found.writes).map(|found| found.unit).collect());
        let read_back = members().skip_while(|found| !found.writes).any(|found| found.reads);
        // A single store costs the tail little.
        if !read_back && members().all(|found| !found.writes || !body.units[found.unit].has_loop) {
            return Err(in_tail());
        }
        let meets_group = |found: &Use| members().any(|member| member.objects.intersects(&found.objects));
        let rivals: Vec<&Use> =
            self.shared().map(|(_, found)| found).filter(|found| meets_group(found)).collect();
        let proof = self.prove(&rivals);
        // A piece that fails runs again, so what it writes in place must not be what it reads.
        let is_read =
            self.shared().any(|(at, found)| found.reads && self.is_in_head(at) && meets_group(found));
        if let (Ok(condition), false, false) = (&proof, is_read, self.is_fenced) {
            self.conditions.push(condition.clone());
            return Ok(());
        }
        let is_recurrence =
            matches!(proof, Err(Obstacle::Conflict(Conflict { cause: Cause::Distance(_), .. })));
        let shapes = match (self.slices(group), &roots[..]) {
            (_, []) | (Err(()), _) => return Err(in_tail()),
            (Ok(Some(_)), _) if is_recurrence => return Err(in_tail()),
            (Ok(Some(shape)), [_]) => {
                match proof {
                    Ok(condition) => self.conditions.push(condition),
                    Err(_) if !self.is_fenced => return Err(Retry::Fenced),
                    // Nothing would notice that the tail has changed a later slice.
                    Err(_) => self.refuse_late_writes(&roots).ok_or_else(in_tail)?,
                }
                vec![shape]
            }
            (Ok(Some(_)), _) => return Err(in_tail()),
            (Ok(None), _) => roots
                .iter()
                .map(|&root| self.scratch(group, root))
                .collect::<Option<_>>()
                .ok_or_else(in_tail)?,
        };
        let first = self.buffers.len();
        for (&root, shape) in roots.iter().zip(shapes) {
            let writes = members()
                .filter(|found| found.writes && found.roots.iter().flatten().any(|&other| other == root));
            let own = writes.min_by_key(|found| !matches!(found.length, Length::Bytes(_)));
            self.buffers.push(Buffer { root, first: own.unwrap_or(&body.uses[group[0]]).inst, shape });
        }
        for &at in group {
            let is_own = |number: &usize| {
                body.uses[at].roots.iter().flatten().any(|&root| root == self.buffers[*number].root)
            };
            self.placed.insert(at, (first..self.buffers.len()).filter(is_own).collect());
        }
        Ok(())
    }

    fn prove(&self, uses: &[&Use]) -> Result<Condition, Obstacle> {
        let accesses = uses.iter().map(|found| self.body.access(found)).collect();
        match separate(&self.body.scope, self.body.memory, accesses)? {
            // Nothing here would tell the user of that promise.
            (_, true) => Err(Obstacle::TooLarge),
            (checks, false) => Ok(Condition::all(checks.into_iter().map(|check| check.condition))),
        }
    }

    fn refuse_late_writes(&mut self, roots: &[Value]) -> Option<()> {
        let objects = self.body.memory.objects(self.body.func(), roots[0]);
        let late = self.shared().filter(|&(at, found)| {
            found.writes && !self.is_in_head(at) && found.objects.intersects(&objects)
        });
        let conditions = late
            .map(|(_, found)| self.are_distinct(roots, found.roots.as_ref()?))
            .collect::<Option<Vec<_>>>()?;
        self.conditions.extend(conditions);
        Some(())
    }

    /// The shape of a group whose addresses move with the index. It is an error if only some do, or not alike.
    fn slices(&self, group: &[usize]) -> Result<Option<Shape>, ()> {
        let (scope, func) = (&self.body.scope, self.body.func());
        let index = func[scope.body()].params[0];
        let (mut found, mut is_element): (Vec<(Poly, Poly)>, _) = (Vec::new(), true);
        for access in group.iter().map(|&at| &self.body.uses[at]) {
            let address = func[access.inst].args[access.operand.ok_or(())?];
            if !scope.varies(base_of(func, address)) {
                let (stride, rest) = guess(scope, address).linear_in(index).ok_or(())?;
                is_element &= scope.is_invariant(&rest);
                found.push((
                    stride,
                    rest.filter(|monomial| monomial.iter().all(|atom| !scope.varies(atom.value))),
                ));
            }
        }
        let Some((stride, _)) = found.iter().find(|(stride, _)| !stride.is_zero()).cloned() else {
            return Ok(None);
        };
        let is_large = stride.as_constant().is_none_or(|bytes| bytes >= MIN_SLICE);
        if !(is_large || is_element)
            || found.iter().any(|(other, _)| *other != stride)
            || !scope.is_invariant(&stride)
        {
            // Scratch memory may well be indexed by the iteration: a search marks its own start, for one.
            return if found.iter().any(|(other, _)| other.is_zero()) && !is_large {
                Ok(None)
            } else {
                Err(())
            };
        }
        let origin = found
            .into_iter()
            .map(|(_, origin)| origin)
            .min_by_key(|origin| (origin.symbolic_part().terms().count(), origin.constant_term()));
        let origin = origin.ok_or(())?;
        let within =
            origin.constant_term().rem_euclid(stride.as_constant().filter(|&bytes| bytes > 0).unwrap_or(1));
        let origin = if stride.as_constant().is_some() { &origin + -within } else { origin.symbolic_part() };
        Ok(Some(Shape::Slices { origin, stride }))
    }

    /// `None` if the first access reads, which would always fail.
    fn scratch(&self, group: &[usize], root: Value) -> Option<Shape> {
        let (body, func) = (self.body, self.body.func());
        let own = || {
            group
                .iter()
                .map(|&at| &body.uses[at])
                .filter(|found| found.roots.iter().flatten().any(|&other| other == root))
        };
        let only_own = own().find(|found| found.roots.as_ref().is_some_and(|roots| roots.len() == 1));
        let size = size_factors(body.module, func, body.memory, root);
        let objects = body.memory.objects(func, root);
        let writes = self
            .shared()
            .map(|(_, found)| found)
            .filter(|found| found.writes && found.objects.intersects(&objects));
        let extents = writes
            .map(|found| body.access(found).bytes.filter(|bytes| bytes.base == root)?.extent(&body.scope));
        let written = extents.collect::<Option<Vec<_>>>().filter(|_| !self.is_fenced).map(|extents| {
            let mut ranges: Vec<[Poly; 2]> =
                extents.iter().map(|extent| [extent.low.clone(), extent.high.clone()]).collect();
            ranges.sort();
            ranges.dedup();
            (ranges, Condition::all(extents.into_iter().map(|extent| extent.provided)))
        });
        // A pointer alone does not tell the end of one buffer from the start of the next.
        let is_blind = |found: &Use| {
            found.length == Length::Whole && (size.is_none() || found.roots.iter().flatten().count() > 1)
        };
        (only_own.is_none_or(|first| !first.reads) && !own().any(is_blind))
            .then_some(Shape::Scratch { size, written })
    }

    /// A condition under which the two lists lead to different objects.
    fn are_distinct(&self, first: &[Value], second: &[Value]) -> Option<Condition> {
        let (func, memory) = (self.body.func(), self.body.memory);
        let pairs = first.iter().flat_map(|&p| second.iter().map(move |&q| (p, q)));
        let rivals = pairs.filter(|&(p, q)| memory.objects(func, p).intersects(&memory.objects(func, q)));
        let differ = |(p, q): (Value, Value)| {
            let gap = &Poly::from(p) - &Poly::from(q);
            let starts = p != q && [p, q].iter().all(|&root| memory.points_to_start(func, root));
            starts.then(|| {
                Condition::any([Condition::not_negative(&gap + -1), Condition::not_negative(&-&gap + -1)])
            })
        };
        rivals.map(differ).collect::<Option<Vec<_>>>().map(Condition::all)
    }

    /// Sees to all that the head uses in place: it must meet no buffer, and nothing that the tail writes.
    fn keep_apart(&mut self) -> Result<(), Retry> {
        let (body, func) = (self.body, self.body.func());
        let buffers: Vec<_> =
            self.buffers.iter().map(|buffer| (buffer.root, body.memory.objects(func, buffer.root))).collect();
        let shared: Vec<usize> =
            self.shared().map(|(at, _)| at).filter(|at| !self.placed.contains_key(at)).collect();
        for &at in &shared {
            let found = &body.uses[at];
            let refusal = || Retry::InTail(vec![found.unit]);
            let met = buffers.iter().filter(|(_, objects)| objects.intersects(&found.objects));
            let met: Vec<Value> = met.map(|&(root, _)| root).collect();
            let distinct = found.roots.as_ref().and_then(|roots| self.are_distinct(&met, roots));
            match distinct {
                _ if met.is_empty() => {}
                Some(condition) => self.conditions.push(condition),
                None if !self.is_in_head(at) => self.one_by_one = true,
                None => {
                    let extent = body
                        .access(found)
                        .bytes
                        .and_then(|bytes| bytes.extent(&body.scope))
                        .ok_or_else(refusal)?;
                    self.conditions.push(extent.provided);
                    self.fences.push([extent.low, extent.high]);
                }
            }
            let late = shared
                .iter()
                .filter(|&&other| self.is_in_head(at) && !self.is_in_head(other))
                .map(|&other| &body.uses[other]);
            let mut conditions = Vec::new();
            for write in late.filter(|other| other.writes && other.objects.intersects(&found.objects)) {
                let distinct = || self.are_distinct(found.roots.as_ref()?, write.roots.as_ref()?);
                conditions.push(distinct().or_else(|| self.prove(&[write, found]).ok()).ok_or_else(refusal)?);
            }
            self.conditions.extend(conditions);
        }
        let mut tail = body.units.iter().zip(&self.cut.parts).filter(|(_, part)| **part == Part::Tail);
        self.one_by_one |=
            tail.any(|(unit, _)| buffers.iter().any(|(_, objects)| objects.intersects(&unit.seen_on_exit)));
        self.fences.sort();
        self.fences.dedup();
        Ok(())
    }

    fn touches(&self) -> Result<(Touches, Vec<Option<Value>>), Retry> {
        let (body, func) = (self.body, self.body.func());
        let is_unfenced = |&at: &usize| self.cut.parts[at] == Part::Head && body.units[at].is_opaque;
        if let Some(unit) = (0..body.units.len()).find(is_unfenced).filter(|_| self.is_fenced) {
            return Err(Retry::InTail(vec![unit]));
        }
        let (mut touches, mut views) = (Touches::default(), Vec::new());
        for (at, found) in body.uses.iter().enumerate().filter(|&(at, _)| self.is_in_head(at)) {
            let Some(operand) = found.operand else { continue };
            let root = found.roots.as_ref().filter(|roots| roots.len() == 1).map(|roots| roots[0]);
            let place = match (
                self.placed.get(&at),
                root.and_then(|root| Some((root, known_size(body.module, func, root)?))),
            ) {
                (Some(buffers), _) => Place::Buffers(buffers.clone()),
                _ if !self.is_fenced => continue,
                (_, Some((start, size))) => Place::Object { start, size },
                _ if found.writes || found.is_private => return Err(Retry::InTail(vec![found.unit])),
                _ => {
                    let view = (root, root.unwrap_or(base_of(func, func[found.inst].args[operand])));
                    views.extend((!views.contains(&view)).then_some(view));
                    Place::View(views.iter().position(|&other| other == view).unwrap_or(0))
                }
            };
            touches.entry(found.inst).or_default().push(Touch {
                operand,
                length: found.length,
                reads: found.reads,
                place,
            });
        }
        Ok((touches, views.into_iter().map(|(root, _)| root).collect()))
    }
}

/// An address, read as if no subscript wrapped. The shape of a slice is only a guess, which the pieces check.
fn guess(scope: &Scope, address: Value) -> Poly {
    scope.read(address, Reading::Modular).substitute(|value| {
        let is_extension =
            |inst: &&asterix_ir::Inst| matches!(inst.op, Op::Cast(Cast::ZeroExtend | Cast::SignExtend));
        let narrow = scope.func.producer(value).filter(is_extension)?.args[0];
        (scope.varies(narrow) && scope.func.ty(narrow).is_int()).then(|| scope.read(narrow, Reading::Modular))
    })
}
