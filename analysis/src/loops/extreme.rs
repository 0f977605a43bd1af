//! Searches for a minimum or maximum, with whatever is remembered of the winner.
//!
//! ```text
//! if (v[i] > best) { best = v[i]; at = i; }      the score is the carried value
//! if (fabs(v[i]) > fabs(v[at])) at = i;          the score is computed from it
//! ```
//!
//! Each piece starts from the loop's initial values, and the winners of the pieces meet in order under the
//! same comparison. That keeps the first or last of equals, and the sign of a zero. A NaN never wins a
//! comparison, so a search in which a challenger wins by *failing* one is not accepted.

use std::collections::BTreeSet;

use asterix_ir::{BinOp, Cast, Cmp, Def, Function, InstId, Op, Order, Value};
use rustc_hash::FxHashSet;

use super::carried::{Carried, CarriedKind, Recurrence, follow};
use super::flow::{Edge, Flow, Use};

/// How a challenger is compared with the best so far.
#[derive(Clone, Debug)]
pub struct Contest {
    /// The version of the carried value that is scored.
    pub holder: Value,
    /// Compute the score from `holder` and values from outside the loop, each from the one before.
    pub scoring: Vec<InstId>,
    pub cmp: Cmp,
    /// Whether the holder's score is the left operand.
    pub holder_left: bool,
    /// The answer on which the challenger wins.
    pub wins_on: bool,
    /// The `Bool` that selects between the holder and the challenger.
    pub condition: Value,
}

/// Recognizes the carried value at `position` as the best of a search, and gives its followers' positions.
pub(super) fn find_contest(
    func: &Function,
    flow: &Flow,
    for_loop: InstId,
    position: usize,
    others: &[Result<Carried, Recurrence>],
) -> Option<(Carried, Vec<usize>)> {
    let body = func[for_loop].regions[0];
    let (params, next) = (&func[body].params[1..], &func[body].exit.args);
    let best =
        follow(flow, params[position], position, |inst| extreme(func, inst).map(|_| func.result(inst)))?;
    let &[(reader, holder)] = &best.readers[..] else { return None };
    let inside = func.values_defined_in(body);
    let (scoring, compare) = scoring(func, flow, &inside, reader, holder)?;
    let score = scoring.last().map_or(holder, |&last| func.result(last));
    let Op::Compare(cmp) = func[compare].op else { return None };
    let holder_left = func[compare].args[0] == score;
    let challenge = func[compare].args[usize::from(holder_left)];
    let (condition, narrowed) = condition(func, flow, func.result(compare));

    // Whatever else the outcome selects must be a value that nobody reads.
    let mut followers = BTreeSet::new();
    for &usage in flow.uses(condition) {
        let Use::Operand(select) = usage else { return None };
        let selected = func[select].results.first().filter(|_| func[select].op == Op::Select)?;
        if !best.chain.contains(selected) {
            followers.insert(others.iter().position(|other| {
                matches!(other, Ok(Carried { kind: CarriedKind::LastValue { .. }, chain }) if chain.contains(selected))
            })?);
        }
    }
    let members: Vec<usize> = [position].into_iter().chain(followers.iter().copied()).collect();
    let mut chains = vec![&best.chain];
    chains.extend(followers.iter().filter_map(|&follower| others[follower].as_ref().ok()).map(|f| &f.chain));
    let mut walk = Lockstep {
        func,
        flow,
        params: members.iter().map(|&member| params[member]).collect(),
        chains,
        condition,
        seen: FxHashSet::default(),
        site: None,
    };
    walk.back(members.iter().map(|&member| next.get(member).copied()).collect::<Option<_>>()?)?;
    let Site { old, new, wins_on, by } = walk.site?;

    let ordered = matches!(cmp, Cmp::SLt | Cmp::SLe | Cmp::ULt | Cmp::ULe)
        || matches!(cmp, Cmp::FLt | Cmp::FLe) && wins_on;
    let wants_larger = holder_left == wins_on;
    let agrees = by.is_none_or(|op| {
        let signed = matches!(cmp, Cmp::SLt | Cmp::SLe);
        !narrowed && scoring.is_empty() && op == extreme_op(signed, wants_larger)
    });
    let sound = ordered && agrees && old == holder && (wins_on || !narrowed) && challenge != score;
    (sound && scores_alike(func, &scoring, holder, new, challenge)).then(|| {
        let contest = Contest { holder, scoring, cmp, holder_left, wins_on, condition };
        (
            Carried { kind: CarriedKind::Best(contest), chain: best.chain.clone() },
            followers.into_iter().collect(),
        )
    })
}

fn extreme(func: &Function, inst: InstId) -> Option<BinOp> {
    match func[inst].op {
        Op::Binary(op @ (BinOp::SMin | BinOp::SMax | BinOp::UMin | BinOp::UMax), _) => Some(op),
        _ => None,
    }
}

fn extreme_op(signed: bool, larger: bool) -> BinOp {
    match (signed, larger) {
        (true, true) => BinOp::SMax,
        (true, false) => BinOp::SMin,
        (false, true) => BinOp::UMax,
        (false, false) => BinOp::UMin,
    }
}

/// The single line of instructions from `holder` to a comparison, and that comparison.
fn scoring(
    func: &Function,
    flow: &Flow,
    inside: &FxHashSet<Value>,
    mut inst: InstId,
    mut value: Value,
) -> Option<(Vec<InstId>, InstId)> {
    let mut line = Vec::new();
    while !matches!(func[inst].op, Op::Compare(_)) {
        let harmless = func.can_speculate(inst) || func[inst].op == Op::Load(Order::Plain);
        if !harmless || func[inst].args.iter().any(|&arg| arg != value && inside.contains(&arg)) {
            return None;
        }
        line.push(inst);
        value = func.result(inst);
        let &[Use::Operand(user)] = flow.uses(value) else { return None };
        inst = user;
    }
    Some((line, inst))
}

/// The comparison, or its conjunction with other tests; and whether it is the latter.
fn condition(func: &Function, flow: &Flow, compared: Value) -> (Value, bool) {
    let mut value = compared;
    while let &[Use::Operand(user)] = flow.uses(value)
        && matches!(func[user].op, Op::Binary(BinOp::And, _))
    {
        value = func.result(user);
    }
    (value, value != compared)
}

/// Whether scoring `new` gives `challenge`, so that the winner is later defended with the score that won.
fn scores_alike(func: &Function, scoring: &[InstId], holder: Value, new: Value, challenge: Value) -> bool {
    let Some((&last, earlier)) = scoring.split_last() else { return new == challenge };
    if earlier.is_empty()
        && func[last].op == Op::Cast(Cast::SignExtend)
        && func
            .producer(new)
            .is_some_and(|made| made.op == Op::Cast(Cast::Narrow) && made.args[0] == challenge)
    {
        return true;
    }
    let previous = earlier.last().map_or(holder, |&inst| func.result(inst));
    func.producer(challenge).is_some_and(|twin| {
        twin.op == func[last].op
            && func[last].args.iter().zip(&twin.args).all(|(&own, &other)| {
                if own == previous { scores_alike(func, earlier, holder, new, other) } else { own == other }
            })
    })
}

/// The one place where the best is replaced.
#[derive(Clone, Copy)]
struct Site {
    old: Value,
    new: Value,
    wins_on: bool,
    /// The minimum or maximum that replaces it, if not a `Select`.
    by: Option<BinOp>,
}

/// Walks back from the ends of several chains at once, to show that they are all replaced or all kept.
struct Lockstep<'a> {
    func: &'a Function,
    flow: &'a Flow,
    params: Vec<Value>,
    chains: Vec<&'a BTreeSet<Value>>,
    condition: Value,
    seen: FxHashSet<Vec<Value>>,
    site: Option<Site>,
}

impl Lockstep<'_> {
    fn back(&mut self, values: Vec<Value>) -> Option<()> {
        if values == self.params || !self.seen.insert(values.clone()) {
            return Some(());
        }
        if !values.iter().zip(&self.chains).all(|(value, chain)| chain.contains(value)) {
            return None;
        }
        let controls: Vec<_> = values.iter().map(|&value| self.control(value)).collect();
        let last = *controls.last()?;
        if last == Control::Select(self.condition) {
            return self.site(&values);
        }
        let edges = self.flow.inputs(values[0]).len();
        if edges == 0 || controls.iter().any(|&control| control != last) {
            return None;
        }
        (0..edges).try_for_each(|edge| {
            let inputs = values.iter().map(|&value| self.flow.inputs(value).get(edge).map(|input| input.1));
            self.back(inputs.collect::<Option<_>>()?)
        })
    }

    fn control(&self, value: Value) -> Control {
        match self.flow.inputs(value).first() {
            Some(&(Edge::Operands(inst), _)) if self.func[inst].op == Op::Select => {
                Control::Select(self.func[inst].args[0])
            }
            _ => Control::Other(self.func.def(value)),
        }
    }

    fn site(&mut self, values: &[Value]) -> Option<()> {
        let func = self.func;
        let wins_on = !self.chains.last()?.contains(&func.producer(*values.last()?)?.args[1]);
        let mut olds = Vec::new();
        for (member, (&value, chain)) in values.iter().zip(&self.chains).enumerate() {
            let Def::Result(inst) = func.def(value) else { return None };
            let (args, by) = (&func[inst].args, extreme(func, inst).filter(|_| member == 0));
            let (old, new) = match by {
                Some(_) if chain.contains(&args[0]) => (args[0], args[1]),
                Some(_) => (args[1], args[0]),
                None if self.control(value) != Control::Select(self.condition) => return None,
                None if wins_on => (args[2], args[1]),
                None => (args[1], args[2]),
            };
            if chain.contains(&new)
                || member == 0 && self.site.replace(Site { old, new, wins_on, by }).is_some()
            {
                return None;
            }
            olds.push(old);
        }
        self.back(olds)
    }
}

/// What decides a merge.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Control {
    Select(Value),
    Other(Def),
}
