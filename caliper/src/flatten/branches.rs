//! Predication: every arm is flattened under a guard, and so is the code that a jump may skip.

use asterix_ir::{Case, InstId, RegionId, Target, Type};

use super::guards::{Guard, Reach};
use super::value::{Known, Operand};
use super::{Flattener, Frame, Operands, Place};
use crate::classes::{NodeRef, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Break(InstId),
    Goto(RegionId),
    Return,
    /// A tail call: back to the top of the function.
    Restart,
}

pub struct Jump {
    pub goal: Goal,
    pub path: Path,
    /// It ends a loop or the program, so the code that it skips is not predicated.
    pub leaves: bool,
}

/// One way to reach a join.
pub struct Path {
    pub values: Operands,
    pub live: bool,
    pub condition: Option<NodeRef>,
}

/// How many guards and jumps there were when a construct began.
#[derive(Clone, Copy)]
pub struct Mark {
    pub guards: usize,
    pub jumps: usize,
}

/// The most copies that are made of one statement.
const MAX_ARMS: u32 = 64;

impl<'m> Flattener<'m> {
    pub(super) fn conditional(&mut self, frame: &mut Frame<'m>, id: InstId) -> Option<Operands> {
        let inst = &frame.func[id];
        let condition = self.operand(frame, inst.args[0]);
        let taken = condition.known.bits().map(|bits| usize::from(bits == 0));
        if let Some(side) = inst.regions.iter().position(|&arm| frame.facts.leaves(arm)) {
            return match taken {
                Some(taken) if !self.guards.is_dead() => self.region(frame, inst.regions[taken]),
                _ => self.doubtful_exit(frame, inst.regions[side], inst.regions[1 - side], condition),
            };
        }
        let first = self.guards.fresh();
        let arms = [0, 1].map(|side| {
            let reach =
                taken.map_or(Reach::Maybe, |taken| if taken == side { Reach::Surely } else { Reach::Never });
            (inst.regions[side], Guard { id: first + side as u32, reach, condition: condition.node })
        });
        let mut results = self.predicate(frame, id, &arms, condition)?;
        for (result, &value) in results.iter_mut().zip(&inst.results) {
            // `&&` and `||` give one truth value, not an arm for each operand.
            result.arms = if frame.func.ty(value) == Type::BOOL { 1 } else { result.arms };
        }
        Some(results)
    }

    /// An exit that may or may not be taken. Flattening goes on as if it were not.
    fn doubtful_exit(
        &mut self,
        frame: &mut Frame<'m>,
        exit: RegionId,
        rest: RegionId,
        test: Operand,
    ) -> Option<Operands> {
        let mark = self.mark();
        let aborts = frame.func[exit].exit.target == Target::Unreachable && !frame.facts.leaves(rest);
        let reach = if aborts { Reach::Never } else { Reach::Maybe };
        let id = self.guards.fresh();
        self.guards.stack.push(Guard { id, reach, condition: test.node });
        self.region(frame, exit);
        self.guards.stack.truncate(mark.guards);
        self.jumps[mark.jumps..].iter_mut().for_each(|jump| jump.leaves = true);
        self.region(frame, rest)
    }

    pub(super) fn switch(&mut self, frame: &mut Frame<'m>, id: InstId, cases: &[Case]) -> Option<Operands> {
        let inst = &frame.func[id];
        let selector = self.operand(frame, inst.args[0]);
        if let Some(bits) = selector.known.bits() {
            let case = cases.iter().find(|case| (case.low.into()..=case.high.into()).contains(&bits));
            return self.region(frame, inst.regions[case.map_or(0, |case| case.region as usize)]);
        }
        let node = self.emit(frame.place(id), Role::Instruction, 1, &[selector]);
        self.list(node, || super::describe::instruction(frame.func, id, &[selector]));
        let guard = |id| Guard { id, reach: Reach::Maybe, condition: Some(node) };
        let arms: Vec<_> = inst.regions.iter().map(|&arm| (arm, guard(self.guards.fresh()))).collect();
        self.predicate(frame, id, &arms, Operand { node: Some(node), ..selector })
    }

    fn predicate(
        &mut self,
        frame: &mut Frame<'m>,
        id: InstId,
        arms: &[(RegionId, Guard)],
        condition: Operand,
    ) -> Option<Operands> {
        let mark = self.mark();
        let mut paths = Vec::new();
        for &(arm, guard) in arms {
            self.guards.stack.push(guard);
            let yielded = self.region(frame, arm);
            paths.extend(yielded.map(|values| Path { condition: condition.node, ..self.path(values) }));
            self.guards.stack.truncate(mark.guards);
        }
        self.converge(frame.place(id), mark, paths)
    }

    pub(super) fn block(&mut self, frame: &mut Frame<'m>, id: InstId) -> Option<Operands> {
        let mark = self.mark();
        let yielded = self.region(frame, frame.func[id].regions[0]).map(|values| self.path(values));
        let mut paths = self.arrivals(mark, Goal::Break(id));
        paths.extend(yielded);
        self.converge(frame.place(id), mark, paths)
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { guards: self.guards.stack.len(), jumps: self.jumps.len() }
    }

    pub(super) fn path(&self, values: Operands) -> Path {
        let condition = self.guards.predicates(0).next().and_then(|guard| guard.condition);
        Path { values, live: !self.guards.is_dead(), condition }
    }

    pub(super) fn jump(&mut self, goal: Goal, values: Operands) {
        self.jumps.push(Jump { goal, path: self.path(values), leaves: false });
    }

    /// Takes the jumps to a goal that were made since the mark.
    pub(super) fn arrivals(&mut self, mark: Mark, goal: Goal) -> Vec<Path> {
        self.jumps.extract_if(mark.jumps.., |jump| jump.goal == goal).map(|jump| jump.path).collect()
    }

    /// Ends a construct. If jumps out of it are pending, what follows runs only when they are not taken.
    pub(super) fn converge(&mut self, place: Place, mark: Mark, paths: Vec<Path>) -> Option<Operands> {
        self.guards.stack.truncate(mark.guards);
        let goes_on = paths.iter().any(|path| path.live);
        let values = self.join(place, paths)?;
        let mut skipping = self.jumps[mark.jumps..].iter().filter(|jump| !jump.leaves).peekable();
        let first = skipping.peek().map(|jump| jump.path.condition);
        let reach = match skipping.any(|jump| jump.path.live) {
            _ if !goes_on => Reach::Never,
            true => Reach::Maybe,
            false => Reach::Surely,
        };
        if first.is_some() || !goes_on && !self.guards.is_dead() {
            let id = self.guards.fresh();
            self.guards.stack.push(Guard { id, reach, condition: first.flatten() });
        }
        Some(values)
    }

    /// The values that the paths bring, or `None` if there is no path.
    pub(super) fn join(&mut self, place: Place, mut paths: Vec<Path>) -> Option<Operands> {
        if paths.len() <= 1 {
            return paths.pop().map(|path| path.values);
        }
        let count = paths.iter().map(|path| path.values.len()).max().unwrap_or(0);
        let joined = (0..count).map(|position| {
            let value = |path: &Path| path.values.get(position).copied().unwrap_or(Operand::UNKNOWN);
            let condition = |path: &Path| Operand { node: path.condition, ..Operand::UNKNOWN };
            let sources: Vec<Operand> =
                paths.iter().flat_map(|path| [value(path), condition(path)]).collect();
            let node = self.emit(place.part(u32::MAX - position as u32), Role::Instruction, 0, &sources);
            let known =
                paths.iter().filter(|path| path.live).map(|path| value(path).known).reduce(Known::join);
            let arms = paths.iter().map(|path| value(path).arms).sum::<u32>().min(MAX_ARMS);
            Operand { known: known.unwrap_or(Known::Nothing), node: Some(node), arms }
        });
        Some(joined.collect())
    }
}
