//! A loop lifted out of its function, checked, and made ready for widening.

use asterix_analysis::loops::{self, CarriedKind};
use asterix_analysis::memory::MemoryView;
use asterix_ir::{
    BinOp, Builder, Cmp, Copier, Exit, Function, InstId, Op, Order, RegionId, Scalar, Signature, Target,
    Type, Value,
};
use asterix_oracle::vector as prices;
use rustc_hash::FxHashSet;

use super::recovery::is_recovery;
use super::shape::{Shape, Shapes};
use crate::parallel::Interleaving;

/// Larger bodies stay scalar, which bounds the work of trying several lane counts.
const MAX_INSTS: usize = 1200;

pub struct Kernel {
    /// Holds the loop alone. Its parameters are the loop's operands, then what the body captures.
    pub func: Function,
    /// `func` before it was made ready.
    pub original: Function,
    pub for_loop: InstId,
    /// What the parameters stand for in the function that the loop came from.
    pub inputs: Vec<Value>,
    pub carries: Vec<Carry>,
    /// The instructions that depend on an [`Carry::Ordered`] value. They have been taken out of the body.
    pub ordered: Vec<InstId>,
    pub shapes: Shapes,
}

/// How a carried value of the loop crosses the lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carry {
    /// Each lane accumulates from the identity, and the lanes are folded after the loop.
    Reduced(BinOp),
    /// It stays scalar, and takes each lane's contribution in turn at the end of the body: a float sum, say.
    Ordered,
}

impl Kernel {
    pub fn lift(host: &Function, memory: &MemoryView, for_loop: InstId) -> Option<Kernel> {
        is_supported(host, Some(memory), for_loop).then_some(())?;
        Kernel::with_carries(host, for_loop, carries(host, for_loop))
    }

    /// With an accumulator in each lane for floating-point reductions too.
    pub fn interleaved(host: &Function, for_loop: InstId, how: &Interleaving) -> Option<Kernel> {
        is_supported(host, None, for_loop).then_some(())?;
        let exact = carries(host, for_loop).into_iter().enumerate();
        let carries = exact.map(|(position, carry)| how.operation(position).map_or(carry, Carry::Reduced));
        Kernel::with_carries(host, for_loop, carries.collect())
    }

    fn with_carries(host: &Function, for_loop: InstId, carries: Vec<Carry>) -> Option<Kernel> {
        let (original, inputs, for_loop) = isolate(host, for_loop);
        let mut func = original.clone();
        let ordered = take_ordered(&mut func, for_loop, &carries)?;
        let body = func[for_loop].regions[0];
        let shapes = loop {
            let shapes = Shapes::of(&func, body, &carries);
            if !uncount_ragged_loops(&mut func, body, &shapes) {
                break shapes;
            }
        };
        let switch_diverges =
            |&inst: &InstId| matches!(func[inst].op, Op::Switch(_)) && shapes.diverges(inst);
        if func.insts_in(body).iter().any(switch_diverges) {
            return None;
        }
        Some(Kernel { func, original, for_loop, inputs, carries, ordered, shapes })
    }

    pub fn body(&self) -> RegionId {
        self.func[self.for_loop].regions[0]
    }

    /// Whether a C compiler vectorizes the loop well, once it is told that the iterations are independent: the body is
    /// straight, carries nothing, and walks through its arrays element by element.
    pub fn is_plain(&self) -> bool {
        let func = &self.func;
        let walks = |address: Value, element: Value| match self.shapes.get(address) {
            Shape::Linear { stride, .. } => stride == Some(func.ty(element).size() as i64),
            shape => shape == Shape::Uniform,
        };
        self.carries.is_empty()
            && func[self.body()].insts.iter().map(|&inst| &func[inst]).all(|inst| match inst.op {
                Op::Load(_) => walks(inst.args[0], inst.results[0]),
                Op::Store(_) => walks(inst.args[0], inst.args[1]),
                _ => inst.op.is_pure(),
            })
    }

    /// The lane counts of the vector loops, in the order in which they run.
    pub fn stages(&self, lanes: u8) -> Vec<u8> {
        // Iterations with loops of their own may be few, and too long to leave to the scalar loop.
        let nests =
            self.func.insts_in(self.body()).iter().any(|&inst| self.func[inst].op.loop_tag().is_some());
        let half = (nests && u64::from(lanes) * self.widest() == 32).then_some(lanes / 2);
        [lanes].into_iter().chain(prices::remainder_lanes(lanes, self.widest()).or(half)).collect()
    }

    /// Bytes in the widest lane that is loaded or stored, or that holds a float.
    pub fn widest(&self) -> u64 {
        let mut widest = None;
        self.func.walk(self.body(), &mut |id| {
            let inst = &self.func[id];
            let data = match inst.op {
                Op::Store(_) => Some(inst.args[1]),
                _ => inst.results.first().copied().filter(|&result| {
                    self.shapes.get(result) == Shape::Varying
                        && (matches!(inst.op, Op::Load(_)) || self.func.ty(result).is_float())
                }),
            };
            widest = widest.max(data.map(|value| self.func.ty(value).size()));
        });
        widest.unwrap_or(4)
    }

    /// The lane type of the masks that steer control flow: that of the widest comparison of varying data.
    pub fn mask_lane(&self) -> Type {
        let compared = self.func.insts_in(self.body()).into_iter().map(|inst| &self.func[inst]);
        let widest = compared
            .filter(|inst| matches!(inst.op, Op::Compare(_)))
            .flat_map(|inst| &inst.args)
            .filter(|&&arg| self.shapes.get(arg) == Shape::Varying && self.func.ty(arg) != Type::BOOL)
            .map(|&arg| self.func.ty(arg).size())
            .max();
        Type::int_of_size(widest.unwrap_or_else(|| self.widest())).unwrap_or(Type::I64)
    }
}

/// Without facts about memory, no call is.
fn is_supported(func: &Function, memory: Option<&MemoryView>, for_loop: InstId) -> bool {
    if func.strict_float || !matches!(func[for_loop].op, Op::For { step: 1, .. }) {
        return false;
    }
    let body = func[for_loop].regions[0];
    let insts = func.insts_in(body);
    let fits_a_lane = |&value: &Value| {
        let ty = func.ty(value);
        !ty.is_vector() && !matches!(ty.scalar, Scalar::I128 | Scalar::F80)
    };
    let recoveries = insts.iter().filter(|&&inst| is_recovery(func, inst));
    let stay_scalar: FxHashSet<&InstId> =
        recoveries.flat_map(|&inst| &func[func[inst].regions[0]].insts).collect();
    // Lanes set `errno` out of order, which shows only if they set different codes.
    let mut errno = None;
    insts.len() <= MAX_INSTS
        && func[body].exit.target == Target::Yield
        && func[body].params.iter().all(fits_a_lane)
        && insts.iter().all(|&id| {
            let inst = &func[id];
            let known = match inst.op {
                Op::Local { .. } => stay_scalar.contains(&id),
                Op::Call(_)
                    if let Some(memory) = memory
                        && stay_scalar.contains(&id) =>
                {
                    let effects = memory.effects(func, id);
                    !effects.sets_errno && effects.barrier.is_none()
                }
                Op::Load(order) | Op::Store(order) => order == Order::Plain,
                Op::SetErrno { code } => *errno.get_or_insert(code) == code,
                Op::If | Op::Switch(_) | Op::Block | Op::Loop(_) | Op::For { .. } => true,
                _ => inst.op.is_pure(),
            };
            known && inst.args.iter().chain(&inst.results).all(fits_a_lane)
        })
        && func.escapes(body).is_empty()
}

fn carries(func: &Function, for_loop: InstId) -> Vec<Carry> {
    let classes = loops::classify_each(func, for_loop).into_iter().zip(&func[for_loop].results);
    classes
        .map(|(class, &result)| match class.map(|carried| carried.kind) {
            Ok(CarriedKind::Reduction(op)) if func.ty(result).is_int() => Carry::Reduced(op),
            _ => Carry::Ordered,
        })
        .collect()
}

/// Copies the loop into a function of its own. Gives that, the values for its parameters, and the copy.
fn isolate(host: &Function, for_loop: InstId) -> (Function, Vec<Value>, InstId) {
    let inst = &host[for_loop];
    let captures = host.captures(inst.regions[0]);
    let inputs = [&inst.args[..], &captures].concat();
    let mut func =
        Function::new(Signature::scalars(&host.types(&inputs), &host.types(&inst.results)), inst.span);
    let body = func.body;
    let params = func[body].params.clone();
    let (operands, captured) = params.split_at(inst.args.len());
    let mut copier = Copier::out_of(host);
    copier.bind(&captures, captured);
    let copy = copier.inst(&mut func, for_loop);
    func[copy].args = operands.into();
    func[body].insts.push(copy);
    func[body].exit = Exit::new(Target::Return, &func[copy].results);
    (func, inputs, copy)
}

/// Takes out of the body what depends on ordered values. Fails unless that can wait until the body's end.
fn take_ordered(func: &mut Function, for_loop: InstId, carries: &[Carry]) -> Option<Vec<InstId>> {
    let body = func[for_loop].regions[0];
    let params = func[body].params[1..].iter().zip(carries);
    let mut late: FxHashSet<Value> =
        params.filter(|(_, carry)| **carry == Carry::Ordered).map(|(&param, _)| param).collect();
    let (mut kept, mut ordered) = (Vec::new(), Vec::new());
    for &inst in &func[body].insts {
        let mut waits = func[inst].args.iter().any(|arg| late.contains(arg));
        for &region in &func[inst].regions {
            func.walk_uses(region, &mut |value| waits |= late.contains(&value));
        }
        if !waits {
            kept.push(inst);
        } else if func.is_pure(inst) {
            late.extend(&func[inst].results);
            ordered.push(inst);
        } else {
            return None;
        }
    }
    let mut next = func[body].exit.args.iter().zip(carries);
    if next.any(|(value, &carry)| carry != Carry::Ordered && late.contains(value)) {
        return None;
    }
    func[body].insts = kept;
    Some(ordered)
}

/// Turns each inner `For` whose bounds differ between lanes into a `Loop`. Says whether there was any.
fn uncount_ragged_loops(func: &mut Function, body: RegionId, shapes: &Shapes) -> bool {
    let mut changed = false;
    for inst in func.insts_in(body) {
        if let Op::For { tag, step } = func[inst].op.clone()
            && func[inst].args[..2].iter().any(|&bound| shapes.get(bound) != Shape::Uniform)
        {
            func[inst].op = Op::Loop(tag);
            let end = func[inst].args.remove(1);
            add_loop_control(func, inst, end, step);
            changed = true;
        }
    }
    changed
}

fn add_loop_control(func: &mut Function, inst: InstId, end: Value, step: u32) {
    let (region, span) = (func[inst].regions[0], func[inst].span);
    let (params, work) = (func[region].params.clone(), func[region].insts.clone());
    let mut b = Builder::new(func, span);
    let more = b.compare(Cmp::SLt, params[0], end);
    let stay = b.region(&[], |_, _| Exit::yields(&[]));
    let leave = b.region(&[], |_, _| Exit::new(Target::Break(inst), &params[1..]));
    b.nest(Op::If, &[more], &[stay, leave], &[]);
    b.insts.extend(work);
    let step = b.i64(step.into());
    let next = b.binary(BinOp::Add, params[0], step);
    func[region].insts = b.finish();
    if func[region].exit.target == Target::Yield {
        func[region].exit.args.insert(0, next);
    }
}
