//! Takes a loop's conflicts one at a time, and finds a remedy for each.

use asterix_ir::{Function, InstId, Module, Value};

use super::fresh::Makers;
use super::ranges::{Inspection, inspection};
use super::slice::Body;
use super::tally::{Tally, is_among, kin, tallies};
use super::update::{Update, updates};
use crate::loops::{
    Access, Condition, Conflict, Flow, Fresh, Obstacle, Reading, Scope, accesses_beyond, carried,
    separate_unless, wrap_checks,
};
use crate::memory::MemoryView;

const MAX_INSTS: usize = 3000;
const MAX_REMEDIES: usize = 16;

/// The iterations are independent if the guard and the inspection pass, and the tallies go to private copies.
#[derive(Clone, Debug)]
pub struct Remedies {
    pub guard: Condition,
    pub tallies: Vec<Tally>,
    pub inspection: Option<Inspection>,
    /// They allocate memory, each for itself.
    pub allocates: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    /// The store adds floats into an array, in an order that shows in their rounding.
    Rounds(InstId),
    /// Nothing says which elements the store may update.
    Unbounded(InstId),
    /// Another access may see an array while it is only partly tallied.
    Touched { update: InstId, other: InstId },
    /// The planner's own reason says it all.
    Other,
}

/// For a `For` of step 1 whose iterations are not independent as they are.
pub fn remedies(
    module: &Module,
    func: &Function,
    memory: &MemoryView,
    makers: &Makers,
    for_loop: InstId,
) -> Result<Remedies, Refusal> {
    let region = func[for_loop].regions[0];
    let insts = func.insts_in(region);
    if insts.len() > MAX_INSTS || !func.escapes(region).is_empty() || carried(func, for_loop).is_err() {
        return Err(Refusal::Other);
    }
    let flow = Flow::of(func, region);
    let updates = updates(func, &flow, &insts);
    let attempt = |scope: &Scope, updates: &[Update]| {
        let fresh = makers.fresh_in_loop(scope, memory);
        let accesses = accesses_beyond(scope, memory, fresh.as_ref().unwrap_or(&Fresh::default()));
        let accesses = accesses.map_err(|_| Refusal::Other)?;
        let found = search(
            module,
            &Body { scope, memory, flow: &flow, insts: &insts, accesses: &accesses },
            updates,
        )?;
        let wraps = wrap_checks(scope).ok_or(Refusal::Other)?.1.into_iter().map(|check| check.condition);
        Ok(Remedies {
            guard: Condition::all(wraps.chain([found.guard])),
            allocates: fresh.is_some(),
            ..found
        })
    };
    let (plain, widening) = (Scope::new(func, for_loop), Scope::new(func, for_loop).widening());
    let found = attempt(&widening, &updates);
    let found =
        if widening.widenings().is_empty() { found } else { found.or_else(|_| attempt(&plain, &updates)) };
    found.or_else(|refusal| match refusal {
        Refusal::Unbounded(_) | Refusal::Touched { .. } => attempt(&plain, &[]).map_err(|_| refusal),
        Refusal::Rounds(_) | Refusal::Other => Err(refusal),
    })
}

fn search(module: &Module, body: &Body, updates: &[Update]) -> Result<Remedies, Refusal> {
    let (mut rest, mut lists, mut bases) = (body.accesses.to_vec(), Vec::new(), Vec::new());
    let mut inspected = None;
    for _ in 0..MAX_REMEDIES {
        let Conflict { write, other, .. } =
            match separate_unless(body.scope, body.memory, rest.clone(), &bases) {
                Ok((checks, _)) => {
                    let (tallies, bounded) = tallies(module, body, &lists)?;
                    let guard =
                        Condition::all(checks.into_iter().map(|check| check.condition).chain([bounded]));
                    return Ok(Remedies { guard, tallies, inspection: inspected, allocates: false });
                }
                Err(Obstacle::Conflict(conflict)) => conflict,
                Err(_) => break,
            };
        let update = updates.iter().find(|update| update.stores.contains(&write));
        let tallied =
            update.filter(|update| update.ty.is_int()).and_then(|update| kin(body, update, updates));
        let tallied = tallied.filter(|list| collide(body, list));
        let more = with_bases(&rest, &bases, [write, other]);
        let found = more.as_ref().and_then(|more| inspection(body, &rest, more));
        match (tallied, found.zip(more)) {
            // An index array may well repeat, and a tally does not mind. Slices and rows need no copies.
            (Some(list), found) if found.as_ref().is_none_or(|(found, _)| found.key.is_some()) => {
                rest.retain(|access| !is_among(&list, access));
                lists.push(list);
            }
            (_, Some((found, more))) => (inspected, bases) = (Some(found), more),
            _ if update.is_some_and(|update| update.ty.is_float() && is_placed_by_data(body, update)) => {
                return Err(Refusal::Rounds(write));
            }
            _ => break,
        }
    }
    Err(Refusal::Other)
}

/// Whether the updates meet each other, and not merely something else.
fn collide(body: &Body, updates: &[Update]) -> bool {
    let own = body.accesses.iter().filter(|access| is_among(updates, access)).cloned();
    separate_unless(body.scope, body.memory, own.collect(), &[]).is_err()
}

fn is_placed_by_data(body: &Body, update: &Update) -> bool {
    let scope = body.scope;
    let address = scope.read(scope.func[update.load].args[0], Reading::Modular);
    address.values().any(|value| scope.varies(value) && scope.counted_by(value).is_none())
}

/// The bases, and those of two more instructions.
fn with_bases(accesses: &[Access], bases: &[Value], insts: [InstId; 2]) -> Option<Vec<Value>> {
    let mut bases = bases.to_vec();
    let of = |inst: InstId| accesses.iter().filter(move |access| access.inst == inst);
    let written = of(insts[0]).find(|access| access.writes)?;
    for access in of(insts[1]).filter(|access| access.objects.intersects(&written.objects)).chain([written]) {
        let base = access.bytes.as_ref()?.base;
        if !bases.contains(&base) {
            bases.push(base);
        }
    }
    Some(bases)
}
