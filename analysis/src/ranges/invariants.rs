//! The invariants of a loop: many are guessed, and those that an iteration does not keep are weakened or dropped.
//!
//! Each variable of the loop is its first value plus a stride times a new unknown. A first run through the body, with
//! nothing assumed, finds the strides, the sums that stay constant, and the comparisons that suggest bounds.

use std::collections::BTreeSet;

use asterix_ir::{InstId, Op, RegionId, Target, Type};

use super::linear::{Linear, Unknown};
use super::paths::{Anchor, Explorer, GivenUp, Leaving, Path, Symbolic};
use super::sentinels::Scan;
use crate::loops::gcd;

/// A guess is tried with constants from minus this to this.
const SLACK: i128 = 2;
const MAX_VARIABLES: usize = 8;

struct Variable {
    role: Role,
    first: Symbolic,
    stride: i128,
    steps: Unknown,
}

enum Role {
    /// A parameter of the body, by position.
    Param(usize),
    /// The index of an element that stops the scan.
    Sentinel(Scan),
}

struct Guess {
    fact: Linear,
    /// How often it may still be weakened.
    slack: i128,
}

/// One loop, as entered on one path.
struct Run {
    body: RegionId,
    entry: Path,
    /// The end and the step of a `For`.
    range: Option<(Linear, i128)>,
    /// So many instructions at the start are a test that is followed ahead of the check of the invariants.
    test: usize,
    variables: Vec<Variable>,
}

/// What a run through the body comes to.
#[derive(Default)]
struct Round {
    repeats: Vec<Leaving>,
    exits: Vec<Leaving>,
}

impl Variable {
    fn value(&self) -> Symbolic {
        Symbolic { form: &self.first.form + &(&Linear::from(self.steps) * self.stride), ..self.first.clone() }
    }

    fn next(&self, repeat: &Leaving) -> Option<Symbolic> {
        let next = match &self.role {
            Role::Param(position) => repeat.values[*position].clone()?,
            Role::Sentinel(scan) => Symbolic::exact(repeat.path.cells.sentinels(scan).into_iter().next()?),
        };
        (next.anchor == self.first.anchor).then_some(next)
    }
}

impl Explorer<'_> {
    /// The ways out of a `Loop` or a `For`. One that ends by its count yields.
    pub fn repeat(&mut self, inst: InstId, mut entry: Path) -> Result<Vec<Leaving>, GivenUp> {
        let (func, args) = (self.func(), &self.func()[inst].args);
        let (body, mut exits, mut range) = (func[inst].regions[0], Vec::new(), None);
        let mut first: Vec<_> = args.iter().map(|&arg| self.passed(&mut entry, arg)).collect();
        if let Op::For { step, .. } = func[inst].op {
            let [start, end] = [args[0], args[1]].map(|bound| self.signed(&mut entry, bound));
            let skipped = self.given(entry.clone(), &start - &end);
            exits.extend(skipped.map(|path| Leaving {
                target: Target::Yield,
                path,
                values: first[2..].to_vec(),
            }));
            let Some(entered) = self.given(entry, &(&end - &start) + -1) else { return Ok(exits) };
            first.splice(..2, [Some(Symbolic::exact(start))]);
            (entry, range) = (entered, Some((end, step.into())));
        }
        let insts = func.insts_in(body);
        let tests = |position: &usize| !func[func[body].insts[*position]].op.is_pure();
        let test = (0..func[body].insts.len()).find(tests).filter(|&position| {
            let is_plain = |&inner: &InstId| func[inner].op.is_pure() || func[inner].op == Op::If;
            let test = &func[func[body].insts[position]];
            test.op == Op::If && test.regions.iter().all(|&arm| func.insts_in(arm).iter().all(is_plain))
        });
        let writes = insts
            .iter()
            .any(|&inner| matches!(func[inner].op, Op::Store(_) | Op::Copy | Op::Fill | Op::Call(_)));
        let test = test
            .filter(|_| self.seeks_sentinels && writes && range.is_none())
            .map_or(0, |position| position + 1);
        self.loop_depth += 1;
        let mut run = Run { body, entry: Path::default(), range, test, variables: Vec::new() };
        let mut start = Round::default();
        self.go_on(&run, Leaving { target: Target::Yield, path: entry, values: first }, &mut start)?;
        exits.extend(start.exits);
        for start in start.repeats {
            exits.extend(self.settle(&mut run, start, writes)?);
        }
        self.loop_depth -= 1;
        Ok(exits)
    }

    /// Follows the loop's test for a path that is about to start an iteration.
    fn go_on(&mut self, run: &Run, mut start: Leaving, round: &mut Round) -> Result<(), GivenUp> {
        let body = &self.func()[run.body];
        if run.test > 0 {
            self.bind(&mut start.path, &body.params, &start.values);
        }
        for path in self.sequence(&body.insts[..run.test], vec![start.path], &mut round.exits)? {
            round.repeats.push(Leaving { target: Target::Yield, path, values: start.values.clone() });
        }
        Ok(())
    }

    fn settle(&mut self, run: &mut Run, start: Leaving, writes: bool) -> Result<Vec<Leaving>, GivenUp> {
        let params = &self.func()[run.body].params;
        run.entry = start.path.clone();
        if writes {
            run.entry.cells.forget();
        }
        run.variables.clear();
        let outer = Unknown(self.unknowns);
        for (position, first) in start.values.iter().enumerate() {
            if let Some(first) = first.clone().filter(|_| self.relevant().contains(&params[position])) {
                run.variables.push(Variable {
                    role: Role::Param(position),
                    first,
                    stride: 1,
                    steps: self.unknown(),
                });
            }
        }
        let inner = Unknown(self.unknowns);
        let (accesses, calls, hints, scans) =
            (self.accesses.len(), self.calls.len(), self.hints.len(), self.scans.len());
        let mut round = self.round(run, &[])?;
        if run.variables.is_empty() {
            return Ok(round.exits);
        }
        run.variables.retain(|variable| round.repeats.iter().all(|repeat| variable.next(repeat).is_some()));
        let moves = |variable: &Variable| -> Vec<Linear> {
            round
                .repeats
                .iter()
                .filter_map(|repeat| Some(&variable.next(repeat)?.form - &variable.value().form))
                .collect()
        };
        let mut moves: Vec<Vec<Linear>> = run.variables.iter().map(moves).collect();
        for (variable, moves) in run.variables.iter_mut().zip(&mut moves) {
            variable.stride = moves.iter().fold(0, |stride, step| gcd(stride, step.content())).max(1);
            moves
                .iter_mut()
                .for_each(|step| *step = step.divided_exactly(variable.stride).unwrap_or_default());
        }
        let is_before = |form: &Linear, limit: Unknown| form.terms().iter().all(|term| term.0 < limit);
        for scan in self.scans.split_off(scans).into_iter().filter(|scan| is_before(&scan.pivot, outer)) {
            let is_new = !run
                .variables
                .iter()
                .any(|known| matches!(&known.role, Role::Sentinel(other) if *other == scan));
            if let Some(index) =
                start.path.cells.sentinels(&scan).into_iter().next().filter(|_| writes && is_new)
            {
                let (role, first) = (Role::Sentinel(scan.clone()), Symbolic::exact(index));
                run.variables.push(Variable { role, first, stride: 1, steps: self.unknown() });
            }
            self.scans.push(scan);
        }
        if run.variables.len() > MAX_VARIABLES {
            return Err(GivenUp);
        }
        let scaled = |unknown| {
            run.variables.iter().find(|v| v.steps == unknown).map(|v| &Linear::from(unknown) * v.stride)
        };
        let hinted = self.hints.split_off(hints).into_iter().filter(|hint| is_before(hint, inner));
        let hinted: Vec<Linear> = hinted.map(|hint| hint.substitute(scaled)).collect();
        let mut guesses = self.guesses(run, hinted, &moves);
        loop {
            self.accesses.truncate(accesses);
            self.calls.truncate(calls);
            round = self.round(run, &guesses)?;
            self.hints.truncate(hints);
            if !self.reshape(run, &round, &mut guesses) && !self.weaken(run, &round, &mut guesses) {
                return Ok(round.exits);
            }
        }
    }

    /// Runs the body once, from any state that the guesses allow.
    fn round(&mut self, run: &Run, guesses: &[Guess]) -> Result<Round, GivenUp> {
        let (body, mut path) = (&self.func()[run.body], run.entry.clone());
        body.params.iter().for_each(|param| drop(path.values.remove(param)));
        guesses.iter().for_each(|guess| path.facts.add(guess.fact.clone()));
        for variable in &run.variables {
            match &variable.role {
                Role::Param(position) => drop(path.values.insert(body.params[*position], variable.value())),
                Role::Sentinel(scan) => {
                    path.cells.add_sentinel(scan, variable.value().form, self.unknown().into())
                }
            }
        }
        let mut next_index = None;
        if let Some((end, step)) = &run.range {
            let index = self.value(&mut path, body.params[0]).form;
            path.facts.add(&(end - &index) + -1);
            next_index = Some((&index + *step, end));
        }
        // Those that fail the test have left already.
        let paths = self.sequence(&body.insts[..run.test], vec![path], &mut Vec::new())?;
        let mut round = Round::default();
        for mut leaving in self.region_from(run.body, run.test, paths)? {
            match &next_index {
                _ if leaving.target != Target::Yield => round.exits.push(leaving),
                None => self.go_on(run, leaving, &mut round)?,
                Some((next, end)) => {
                    let last = self.given(leaving.path.clone(), next - end);
                    round.exits.extend(last.map(|path| Leaving {
                        target: Target::Yield,
                        path,
                        values: leaving.values.clone(),
                    }));
                    leaving.values.insert(0, Some(Symbolic::exact(next.clone())));
                    round.repeats.push(leaving);
                }
            }
        }
        Ok(round)
    }

    /// Those that hold when the loop starts.
    fn guesses(&mut self, run: &Run, hinted: Vec<Linear>, moves: &[Vec<Linear>]) -> Vec<Guess> {
        let steps: Vec<Linear> = run.variables.iter().map(|variable| variable.steps.into()).collect();
        let mut exact = steps.clone();
        let mut bounds = hinted;
        let root = &self.module.functions[&self.stack[0]];
        let params = root[root.body].params.iter().enumerate();
        let params = params
            .filter(|(_, param)| root.ty(**param).is_int() && self.relevant[&self.stack[0]].contains(param));
        let mut landmarks: Vec<Linear> =
            params.map(|(position, _)| Unknown(position).into()).chain([0.into()]).collect();
        for (i, variable) in run.variables.iter().enumerate() {
            let is_pointer = matches!(variable.role, Role::Param(at) if self.func().ty(self.func()[run.body].params[at]) == Type::PTR);
            let unit = if is_pointer && variable.first.anchor != Anchor::None { variable.stride } else { 1 };
            if let Some(place) = variable.value().form.divided_exactly(unit) {
                bounds.extend(landmarks.iter().map(|landmark| &place - landmark));
                landmarks.push(place);
            }
            for (j, k) in (0..i).flat_map(|j| (0..=j).map(move |k| (j, k))).filter(|_| i < moves.len()) {
                for (a, b) in [(1, 1), (1, -1), (-1, 1), (-1, -1)] {
                    let sum = |x: &Linear, y: &Linear, z: &Linear| {
                        &(x + &(y * a)) + &(z * if j == k { 0 } else { b })
                    };
                    let cancels =
                        |at: usize| sum(&moves[i][at], &moves[j][at], &moves[k][at]) == Linear::default();
                    if j == k || (0..moves[i].len()).all(cancels) {
                        exact.push(sum(&steps[i], &steps[j], &steps[k]));
                    }
                }
            }
        }
        let is_step = |unknown: Unknown| run.variables.iter().any(|variable| variable.steps == unknown);
        let both_ways = |forms: Vec<Linear>| -> BTreeSet<Linear> {
            let moving = forms.into_iter().filter(|form| form.terms().iter().any(|term| is_step(term.0)));
            moving.flat_map(|form| [(-&form).tightened(), form.tightened()]).collect()
        };
        let mut guesses: Vec<Guess> =
            both_ways(exact).into_iter().map(|fact| Guess { fact, slack: 0 }).collect();
        for form in both_ways(bounds) {
            let at_start = form.substitute(|unknown| is_step(unknown).then(Linear::default));
            let holding =
                (-SLACK..=SLACK).rev().take_while(|&more| self.proves(&run.entry, &(&at_start + more)));
            guesses.extend(holding.last().map(|more| Guess { fact: &form + more, slack: SLACK - more }));
        }
        guesses
    }

    /// Gives up what is assumed of each variable alone where an iteration breaks it, and says whether any did.
    fn reshape(&mut self, run: &mut Run, round: &Round, guesses: &mut Vec<Guess>) -> bool {
        let mut changed = false;
        run.variables.retain_mut(|variable| {
            let keeps_stride = |next: &Symbolic| {
                (&next.form - &variable.first.form).divided_exactly(variable.stride).is_some()
            };
            let nexts: Option<Vec<Symbolic>> =
                round.repeats.iter().map(|repeat| variable.next(repeat).filter(keeps_stride)).collect();
            let wraps = variable.first.is_exact && nexts.iter().flatten().any(|next| !next.is_exact);
            variable.first.is_exact &= !wraps;
            changed |= wraps || nexts.is_none();
            if nexts.is_none() {
                guesses.retain(|guess| guess.fact.terms().iter().all(|term| term.0 != variable.steps));
            }
            nexts.is_some()
        });
        changed
    }

    /// Says whether an iteration breaks any guess.
    fn weaken(&mut self, run: &Run, round: &Round, guesses: &mut Vec<Guess>) -> bool {
        let mut changed = false;
        for repeat in &round.repeats {
            let steps = |unknown| {
                let variable = run.variables.iter().find(|variable| variable.steps == unknown)?;
                (&variable.next(repeat)?.form - &variable.first.form).divided_exactly(variable.stride)
            };
            guesses.retain_mut(|guess| {
                let next = guess.fact.substitute(steps);
                let more = (0..=guess.slack).find(|&more| self.proves(&repeat.path, &(&next + more)));
                changed |= more != Some(0);
                more.inspect(|&more| {
                    (guess.fact.constant, guess.slack) = (guess.fact.constant + more, guess.slack - more)
                })
                .is_some()
            });
        }
        changed
    }
}
