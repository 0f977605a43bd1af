//! Hands what one iteration stores to the load of the next, in a register.
//!
//! ```text
//! before: for i in s..e { x = load u[i - 1]; store u[i], f(x) }
//! after:  for i in s..e (x = u[s - 1]) { store u[i], f(x); yield f(x) }
//! ```
//!
//! That takes the trip through memory out of a recurrence. Legal because both accesses run in every
//! iteration, and nothing else in the loop writes what the load reads.

use asterix_analysis::loops::{Poly, Reading, Scope, base_of};
use asterix_analysis::memory::MemoryView;
use asterix_ir::{Builder, Cmp, Function, InstId, Op, Order, Substitution, Value};

use crate::materialize::Materializer;

const MAX_BODY: usize = 400;

pub fn carry_stores(func: &mut Function, memory: &MemoryView) {
    for region in func.regions_in(func.body) {
        let mut insts = Vec::new();
        for inst in func[region].insts.clone() {
            for handover in handovers(func, memory, inst) {
                insts.extend(carry(func, inst, &handover));
            }
            insts.push(inst);
        }
        func[region].insts = insts;
    }
}

struct Handover {
    store: InstId,
    load: InstId,
    base: Value,
    /// How far from `base` the first iteration loads.
    first: Poly,
}

fn handovers(func: &Function, memory: &MemoryView, for_loop: InstId) -> Vec<Handover> {
    if !matches!(func[for_loop].op, Op::For { step: 1, .. }) {
        return Vec::new();
    }
    let body = func[for_loop].regions[0];
    let insts = func.insts_in(body);
    let plain = |&inst: &InstId| {
        func[inst].op.is_pure()
            || matches!(func[inst].op, Op::If | Op::Load(Order::Plain) | Op::Store(Order::Plain))
    };
    if insts.len() > MAX_BODY || !insts.iter().all(plain) || !func.escapes(body).is_empty() {
        return Vec::new();
    }
    let scope = Scope::new(func, for_loop);
    let index = func[body].params[0];
    let address = |inst: InstId| scope.read(func[inst].args[0], Reading::Modular);
    let is_store = |inst: &InstId| matches!(func[*inst].op, Op::Store(_));
    let stores: Vec<InstId> = insts.iter().copied().filter(is_store).collect();
    let mut found = Vec::new();
    for store in func[body].insts.iter().copied().filter(is_store) {
        let (stored, ty) = (address(store), func.ty(func[store].args[1]));
        let Some((stride, rest)) = stored.linear_in(index) else { continue };
        let step = stride.as_constant().filter(|step| {
            step.unsigned_abs() >= ty.size().into() && !ty.is_vector() && scope.is_invariant(&rest)
        });
        let Some(step) = step else { continue };
        let leaves_alone = |&other: &InstId| {
            let size = i128::from(func.ty(func[other].args[1]).size());
            let beside = (&address(other) - &stored).as_constant().map(|gap| gap.rem_euclid(step.abs()));
            other == store
                || beside.is_some_and(|gap| gap >= ty.size().into() && gap + size <= step.abs())
                || !memory.may_overlap(func, (func[other].args[0], None), (func[store].args[0], None))
        };
        let wanted = &stored + -step;
        let follows = |load: &InstId| {
            matches!(func[*load].op, Op::Load(_))
                && func.ty(func.result(*load)) == ty
                && address(*load) == wanted
        };
        if let Some(load) =
            func[body].insts.iter().copied().find(follows).filter(|_| stores.iter().all(leaves_alone))
        {
            let base = base_of(func, func[load].args[0]);
            let first = (&wanted - &scope.read(base, Reading::Modular))
                .substitute(|value| (value == index).then(|| func[for_loop].args[0].into()));
            found.extend((!scope.varies(base)).then_some(Handover { store, load, base, first }));
        }
    }
    found
}

/// Gives the instructions that go ahead of the loop.
fn carry(func: &mut Function, for_loop: InstId, handover: &Handover) -> Vec<InstId> {
    let (body, loaded) = (func[for_loop].regions[0], func.result(handover.load));
    let (start, end, ty) = (func[for_loop].args[0], func[for_loop].args[1], func.ty(loaded));
    let mut before = Materializer::before(func, for_loop);
    let span = func[handover.load].span;
    let mut b = Builder::new(func, span);
    let runs = b.compare(Cmp::SLt, start, end);
    let load = |b: &mut Builder| {
        let address = before.address(b, handover.base, &handover.first);
        [b.load(ty, address)][..].into()
    };
    let initial = b.if_else(runs, load, |b| [b.func.constant(ty, 0)][..].into())[0];
    let ahead = b.finish();

    let (carried, next) = (func.add_param(body, ty), func[handover.store].args[1]);
    func[body].exit.args.push(next);
    func[for_loop].args.push(initial);
    func.add_result(for_loop, ty);
    let mut uses = Substitution::default();
    uses.insert(loaded, carried);
    uses.apply(func, body);
    ahead
}
