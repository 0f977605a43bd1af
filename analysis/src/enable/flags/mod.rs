//! Invariant conditions that keep a loop from its side effects: `if (verbose) printf(...)`, at any depth of calls.
//!
//! Code is *loud* if it holds a barrier that no invariant condition within it avoids. Where just one arm of an `If`
//! is loud, and something invariant can keep control out of it, that becomes part of the condition of quiet.

mod formula;
mod frame;
mod root;

use asterix_ir::{InstId, Module, Op, Param, RegionId, SymbolId, Target};

use crate::loops::Scope;
use crate::memory::{BarrierKind, Memory};
pub use formula::{Flag, Formula};
use frame::Frame;
use root::{Root, Write};

/// The instructions that are looked at for one loop, with its callees.
const BUDGET: usize = 2500;
const MAX_CALL_DEPTH: usize = 6;
const MAX_ROUNDS: usize = 4;
const MAX_CONDITION_PARTS: usize = 400;

/// While `condition` holds just before the loop, the loop may be rewritten as `silence` says.
#[derive(Clone, Debug)]
pub struct Quiet {
    /// For a `For`, it may be evaluated only if there is an iteration.
    pub condition: Formula,
    pub silence: Silence,
    /// How many instructions the quiet loop and its quiet callees have.
    pub size: usize,
}

/// The changes to the loop, or to a copy of one callee.
#[derive(Clone, Debug, Default)]
pub struct Silence {
    /// Each `If`, and the value that its condition has.
    pub branches: Vec<(InstId, bool)>,
    pub calls: Vec<(InstId, Silence)>,
    /// Calls that go back to the copy which is this many calls away from the loop.
    pub recursions: Vec<(InstId, usize)>,
}

impl Silence {
    /// How many branches it decides, in callees too.
    pub fn decided(&self) -> usize {
        self.branches.len() + self.calls.iter().map(|(_, inner)| inner.decided()).sum::<usize>()
    }
}

/// For a `For` or a `Loop` of the function `id`.
pub fn quiet(module: &Module, memory: &Memory, id: SymbolId, looping: InstId) -> Option<Quiet> {
    let func = module.functions.get(&id)?;
    let scope = Scope::new(func, looping);
    let mut root = Root { module, whole: memory, memory: memory.view(id), scope, changing: Vec::new() };
    for _ in 0..MAX_ROUNDS {
        let mut frame =
            Frame { root: &root, id, func, memory: root.memory, arguments: None, sure: Default::default() };
        let mut walker = Walker { budget: BUDGET, callers: Vec::new() };
        let found = walker.region(&mut frame, func[looping].regions[0], true)?;
        // No later pass could share such a loop, and other threads may change the flags.
        let is_hopeless =
            matches!(found.loud, Some(BarrierKind::Volatile | BarrierKind::Atomic | BarrierKind::Unknown));
        if is_hopeless || found.silence.decided() == 0 || found.condition == Formula::NO {
            return None;
        }
        let flags = found.condition.flags().into_iter();
        let changing = flags.filter(|flag| found.writes.iter().any(|write| root.may_change(write, flag)));
        let changing: Vec<_> = changing.map(|flag| flag.site).collect();
        if changing.is_empty() {
            return Some(Quiet { condition: found.condition, silence: found.silence, size: found.size });
        }
        root.changing.extend(changing);
    }
    None
}

/// What some code does while its condition holds.
struct Walked {
    condition: Formula,
    silence: Silence,
    /// The gravest barrier that is left.
    loud: Option<BarrierKind>,
    writes: Vec<Write>,
    /// Control may not get past it.
    leaves: bool,
    /// It may end the program. That makes only the dead end itself loud, or any arm with a check would be avoided.
    exits: bool,
    size: usize,
}

impl Walked {
    fn new() -> Walked {
        let (silence, writes) = Default::default();
        Walked { condition: Formula::YES, silence, loud: None, writes, leaves: false, exits: false, size: 0 }
    }

    /// Adds code that is reached after this, or in its place.
    fn then(mut self, next: Walked) -> Walked {
        self.silence.branches.extend(next.silence.branches);
        self.silence.calls.extend(next.silence.calls);
        self.silence.recursions.extend(next.silence.recursions);
        self.writes.extend(next.writes);
        let (loud, leaves, size) =
            (self.loud.max(next.loud), self.leaves || next.leaves, self.size + next.size);
        Walked {
            condition: self.condition.and(next.condition),
            loud,
            leaves,
            size,
            exits: self.exits || next.exits,
            ..self
        }
    }
}

struct Walker {
    budget: usize,
    callers: Vec<(SymbolId, Vec<Option<Formula>>)>,
}

impl Walker {
    /// `is_sure` says that the first iteration gets here. Gives `None` when the budget is spent.
    fn region(&mut self, frame: &mut Frame, region: RegionId, is_sure: bool) -> Option<Walked> {
        self.onward(frame, region, 0, is_sure)
    }

    fn onward(&mut self, frame: &mut Frame, region: RegionId, from: usize, is_sure: bool) -> Option<Walked> {
        let func = frame.func;
        let mut all = Walked::new();
        for (position, &inst) in func[region].insts.iter().enumerate().skip(from) {
            self.budget = self.budget.checked_sub(1)?;
            all.size += 1;
            let is_sure = is_sure && !all.leaves && all.loud.is_none();
            if func[inst].op == Op::If {
                // After `if (!verbose) return;`, the rest of the region belongs to the other arm.
                let yields = [0, 1].map(|side| func[func[inst].regions[side]].exit.target == Target::Yield);
                let rest = (yields[0] != yields[1]).then_some((usize::from(yields[1]), region, position + 1));
                all = all.then(self.branch(frame, inst, rest, is_sure)?);
                if rest.is_some() {
                    return Some(all);
                }
            } else if !func[inst].op.is_pure() {
                all = all.then(self.other(frame, inst, is_sure)?);
            }
        }
        all.leaves |= func[region].exit.target != Target::Yield;
        Some(all)
    }

    fn branch(
        &mut self,
        frame: &mut Frame,
        inst: InstId,
        rest: Option<(usize, RegionId, usize)>,
        is_sure: bool,
    ) -> Option<Walked> {
        let (condition, regions) = (frame.func[inst].args[0], &frame.func[inst].regions);
        let invariant = frame.formula(condition);
        let is_sure = is_sure && invariant.is_some();
        let mut arm = |side: usize| {
            let own = self.region(frame, regions[side], is_sure)?;
            let Some((_, region, from)) = rest.filter(|rest| rest.0 == side) else { return Some(own) };
            let is_sure = is_sure && !own.leaves && own.loud.is_none();
            Some(own.then(self.onward(frame, region, from, is_sure)?))
        };
        let (mut then, mut otherwise) = (arm(0)?, arm(1)?);
        let truth = then.loud.is_none();
        let avoided = (truth != otherwise.loud.is_none()).then(|| frame.ensuring(condition, truth));
        for (arm, &region) in [&mut then, &mut otherwise].into_iter().zip(regions) {
            let is_dead_end = frame.func[region].exit.target == Target::Unreachable;
            if is_dead_end && arm.silence.decided() == 0 && frame.func.escapes(region).is_empty() {
                (arm.loud, arm.exits) = (None, true);
            }
        }
        let walked = match (avoided.filter(|avoided| *avoided != Formula::NO), invariant) {
            (Some(avoided), _) => {
                let mut decided = Walked { condition: avoided, ..Walked::new() };
                decided.silence.branches.push((inst, truth));
                decided.then(if truth { then } else { otherwise })
            }
            (None, Some(test)) => {
                let [a, b] = [&mut then, &mut otherwise]
                    .map(|arm| std::mem::replace(&mut arm.condition, Formula::YES));
                Walked { condition: Formula::choice(test, a, b), ..then.then(otherwise) }
            }
            (None, None) => then.then(otherwise),
        };
        (walked.condition.parts().len() <= MAX_CONDITION_PARTS).then_some(walked)
    }

    fn other(&mut self, frame: &mut Frame, inst: InstId, is_sure: bool) -> Option<Walked> {
        let (func, mut walked) = (frame.func, Walked::new());
        for &region in &func[inst].regions {
            walked = walked.then(self.region(frame, region, is_sure && func[inst].op == Op::Block)?);
        }
        if is_sure && matches!(func[inst].op, Op::Load(_)) {
            frame.sure.insert(inst);
        }
        let effects = frame.memory.effects(func, inst);
        let loud =
            effects.barrier.map(|barrier| barrier.kind).filter(|&kind| kind >= BarrierKind::LibraryState);
        if loud.is_some()
            && let Some(callee) = func.callee(inst).filter(|&callee| self.may_enter(frame, inst, callee))
        {
            return self.call(frame, inst, callee, is_sure);
        }
        walked.loud = walked.loud.max(loud);
        if !effects.writes.is_empty() || effects.sets_errno {
            let store = matches!(func[inst].op, Op::Store(_)).then(|| &func[inst].args);
            walked.writes.push(Write {
                effects,
                pointer: store.filter(|_| frame.arguments.is_none()).map(|args| args[0]),
                address: store.and_then(|args| frame.formula(args[0])),
                size: store.map_or(0, |args| func.ty(args[1]).size()),
            });
        }
        Some(walked)
    }

    fn may_enter(&self, frame: &Frame, call: InstId, callee: SymbolId) -> bool {
        let (Op::Call(passed), Some(body)) = (&frame.func[call].op, frame.root.module.final_body(callee))
        else {
            return false;
        };
        self.callers.len() < MAX_CALL_DEPTH
            && !body.returns_twice
            && passed.params.starts_with(&body.signature.params)
    }

    fn call(&mut self, caller: &Frame, call: InstId, id: SymbolId, is_sure: bool) -> Option<Walked> {
        let (root, mut walked) = (caller.root, Walked::new());
        let func = root.module.final_body(id)?;
        let passed = caller.func[call].args[1..].iter().zip(&func.signature.params);
        let argument =
            |(&arg, param): (_, &Param)| caller.formula(arg).filter(|_| matches!(param, Param::Value(_)));
        let mut arguments: Vec<Option<Formula>> = passed.map(argument).collect();
        if let Some(level) = self.callers.iter().rposition(|(caller, _)| *caller == id) {
            let earlier = &self.callers[level].1;
            arguments
                .iter_mut()
                .zip(earlier)
                .filter(|(now, before)| now != before)
                .for_each(|(now, _)| *now = None);
            if arguments == *earlier {
                walked.silence.recursions.push((call, level));
                return Some(Walked { leaves: true, ..walked });
            }
        }
        self.callers.push((id, arguments.clone()));
        let (memory, arguments) = (root.whole.view(id), Some(arguments));
        let mut frame = Frame { root, id, func, memory, arguments, sure: Default::default() };
        let inner = self.region(&mut frame, func.body, is_sure)?;
        self.callers.pop();
        if inner.silence.decided() > 0
            || !inner.silence.recursions.is_empty()
            || !inner.silence.calls.is_empty()
        {
            walked.silence.calls.push((call, inner.silence));
        }
        Some(Walked { silence: walked.silence, leaves: inner.exits, ..inner })
    }
}
