//! One verdict for each loop of the source, from the decisions on its copies.

use std::collections::{BTreeMap, BTreeSet};

use asterix_ir::{LoopId, Module, SourceLoop, Span};
use asterix_oracle::forecast::Division;

use super::reason::{Place, Reason};
use super::suggestion::suggest;
use super::{Decision, Form, Plan, Rounding, Says, TaskReport};
use crate::restructure::{Restructuring, Tiling};

/// From the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Serial,
    /// Parallel if a check at run time passes.
    Guarded,
    Parallel,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Serial => "serial",
            Verdict::Guarded => "guarded",
            Verdict::Parallel => "parallel",
        }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoopReport {
    pub id: LoopId,
    pub span: Span,
    pub function: String,
    /// The best among the copies that inlining made; the reason mentions those that fare worse.
    pub verdict: Verdict,
    pub reason: String,
    /// How many iterations run at once in vectors.
    pub lanes: Option<u8>,
    /// A hint or a flag let it round floating-point sums or products in another order.
    pub reassociated: bool,
    /// What was done to the order of its nest, such as "tiled for the cache".
    pub restructured: Vec<&'static str>,
    /// What frees it for threads, beyond a proof of independence: "stages", "speculation" and the like.
    pub forms: Vec<&'static str>,
    /// For a hot loop that keeps threads idle: a change to the source that would remove its obstacle.
    pub suggestion: Option<String>,
    /// Some copy of it has no proof that its iterations are independent.
    pub is_unproved: bool,
    /// Some copy of it has that proof, perhaps behind a check, whether or not threads share it.
    pub is_independent: bool,
    /// For a serial loop: the two ends of the dependence that its reason names, or the one call, exit or variable.
    pub obstacles: Vec<Span>,
}

/// The summary names this many loops at most.
const NAMED_LOOPS: usize = 6;

impl Plan {
    /// Every loop of the source, by file and line.
    pub fn loops(&self, module: &Module) -> Vec<LoopReport> {
        let mut decided: BTreeMap<_, Vec<&Decision>> = BTreeMap::new();
        for decision in &self.decisions {
            decided.entry(decision.source).or_default().push(decision);
        }
        let mut reports: Vec<LoopReport> = module
            .loops
            .iter()
            .map(|(id, source)| {
                let copies = decided.get(&id).map_or(&[][..], Vec::as_slice);
                let mut changes =
                    self.restructured.restructurings.iter().filter(|change| change.loops.contains(&id));
                let change =
                    changes.clone().find(|change| !change.steps.is_empty()).or_else(|| changes.next());
                let is_freed = self
                    .findings
                    .remarks
                    .iter()
                    .any(|remark| remark.source == id && matches!(remark.says, Says::Freed(..)));
                let mut report = report(module, (id, source), copies, change, is_freed);
                if let Some(change) = change {
                    add_restructuring(&mut report, change, change.shared.contains(&id), copies);
                }
                self.findings.amend(id, &mut report);
                report.obstacles.retain(|_| report.verdict == Verdict::Serial);
                report
            })
            .collect();
        let is_shared: Vec<bool> = reports.iter().map(|report| report.verdict != Verdict::Serial).collect();
        let is_shared = |id: &LoopId| is_shared[id.as_u32() as usize];
        let holds_shared: BTreeSet<LoopId> = self
            .decisions
            .iter()
            .filter(|copy| is_shared(&copy.source))
            .flat_map(|copy| copy.around.iter().copied())
            .collect();
        for (id, report) in module
            .loops
            .keys()
            .zip(&mut reports)
            .filter(|(id, _)| !is_shared(id) && !holds_shared.contains(id))
        {
            let mut idle = decided
                .get(&id)
                .into_iter()
                .flatten()
                .filter(|copy| copy.is_hot && !copy.around.iter().any(is_shared));
            report.suggestion = idle.find_map(|copy| match &copy.form {
                Form::Serial(reason) => suggest(reason, &Place { module, home: report.span }),
                Form::Parallel { .. } => None,
            });
        }
        reports.sort_by_key(|report| report.span);
        reports
    }

    /// Recursions and groups of calls, by file and line, each with the best verdict among its copies.
    pub fn tasks(&self) -> Vec<TaskReport> {
        let mut tasks = self.findings.tasks.clone();
        tasks.sort_by_key(|task| (task.span, std::cmp::Reverse(task.verdict)));
        tasks.dedup_by_key(|task| task.span);
        tasks
    }

    /// The loops that threads share in a form which only the runtime opens.
    pub fn divisions(&self) -> &BTreeMap<LoopId, Division> {
        &self.findings.divisions
    }

    /// For a distributed build.
    pub fn distribution(&self) -> Option<&crate::Distribution> {
        self.distribution.as_ref()
    }

    /// The sets of tile sizes, in the order of their numbers.
    pub fn tilings(&self) -> &[Tiling] {
        &self.restructured.tilings
    }

    /// What the user should know of the compiler's own state.
    pub fn warning(&self) -> Option<String> {
        self.restructured
            .missing
            .as_ref()
            .map(|missing| format!("loop nests are not restructured: {missing}"))
    }

    /// What went parallel, in a line or two.
    pub fn summary(&self, module: &Module) -> String {
        let loops = self.loops(module);
        let parallel: Vec<_> = loops.iter().filter(|report| report.verdict != Verdict::Serial).collect();
        let vectorized = loops.iter().filter(|report| report.lanes.is_some()).count();
        let mut names: Vec<String> = parallel
            .iter()
            .take(NAMED_LOOPS)
            .map(|report| format!("{}:{}", report.function, report.span.line))
            .collect();
        if parallel.len() > NAMED_LOOPS {
            names.push(format!("{} more", parallel.len() - NAMED_LOOPS));
        }
        let names = if names.is_empty() { String::new() } else { format!(" ({})", names.join(", ")) };
        let plural = if loops.len() == 1 { "" } else { "s" };
        let mut tasks = self.tasks();
        tasks.retain(|task| task.verdict != Verdict::Serial);
        let named =
            tasks.iter().take(NAMED_LOOPS).map(|task| format!("{}:{}", task.function, task.span.line));
        let tasks = if tasks.is_empty() {
            String::new()
        } else {
            format!("; tasks in {}", Vec::from_iter(named).join(", "))
        };
        let ranks = self.distribution.as_ref().map_or(String::new(), |ranks| {
            let count = parallel.iter().filter(|report| ranks.offered.contains(&Some(report.id))).count();
            match &ranks.obstacle {
                Some(obstacle) => format!("\nthe program runs on one rank: {obstacle}"),
                None if ranks.offered.is_empty() => {
                    "\nthe program runs on one rank: no loop can go to others".into()
                }
                None => format!("\nranks may share {}, where that gains more than it sends", count.max(1)),
            }
        });
        format!(
            "{} loop{plural}: {} parallel{names}, {vectorized} vectorized{tasks}{ranks}",
            loops.len(),
            parallel.len()
        )
    }
}

fn report(
    module: &Module,
    (id, source): (LoopId, &SourceLoop),
    copies: &[&Decision],
    change: Option<&Restructuring>,
    is_freed: bool,
) -> LoopReport {
    let is_restructured = change.is_some_and(|change| !change.steps.is_empty());
    let place = Place { module, home: source.span };
    let rounds = |rounding| copies.iter().any(|copy| copy.rounding == rounding);
    let mut report = LoopReport {
        id,
        span: source.span,
        function: source.function.to_string(),
        verdict: Verdict::Serial,
        reason: if source.irregular { Reason::Irregular } else { Reason::OptimizedAway }.words(&place),
        lanes: copies.iter().filter_map(|copy| copy.lanes).max(),
        reassociated: rounds(Rounding::ByHint) || rounds(Rounding::ByFlag),
        restructured: Vec::new(),
        forms: Vec::new(),
        suggestion: None,
        obstacles: Vec::new(),
        is_unproved: copies
            .iter()
            .any(|copy| matches!(&copy.form, Form::Serial(reason) if reason.lacks_proof())),
        is_independent: copies.iter().any(|copy| match &copy.form {
            Form::Parallel { .. } => true,
            Form::Serial(reason) => {
                matches!(reason, Reason::TooLittleWork { .. } | Reason::FewIterations | Reason::Inside(_))
            }
        }),
    };
    if let Some(best) = copies.iter().rev().max_by_key(|copy| (copy.form.verdict(), !copy.is_restructured)) {
        (report.verdict, report.reason) = (best.form.verdict(), best.form.words(&place));
        if let Form::Serial(reason) = &best.form {
            report.obstacles = reason.obstacles();
        }
        // A restructured nest keeps its order of rounding under the flag too.
        if best.rounding == Rounding::Obstacle && !is_restructured {
            report.reason += "; nothing else holds it back, and `-fassociative-math` would allow that";
        }
    }
    if let Some(copy) = copies.iter().find(|copy| !copy.promises.is_empty()) {
        report.reason += &format!("; trusting {}", copy.promises.join(" and "));
    }
    if rounds(Rounding::ByHint) {
        report.reason += "; a hint allows reassociation (`#pragma asterix reassociate` or `--reassociate`)";
    } else if rounds(Rounding::ByFlag) {
        report.reason += "; `-fassociative-math` allows reassociation";
    }
    let is_held_back = |copy: &&&Decision| matches!(&copy.form, Form::Serial(reason) if !matches!(reason, Reason::Inside(_)));
    let worse = copies.iter().find(is_held_back).filter(|_| report.verdict != Verdict::Serial);
    if let Some(worse) = worse.filter(|_| !is_restructured && !is_freed) {
        let call = worse
            .inlined_at
            .last()
            .map_or("elsewhere".to_owned(), |&call| format!("from {}", place.words(call)));
        report.reason += &format!("; serial when called {call}: {}", worse.form.words(&place));
    }
    report
}

fn add_restructuring(report: &mut LoopReport, change: &Restructuring, is_shared: bool, copies: &[&Decision]) {
    if change.steps.is_empty() {
        report.reason += "; its nest is not restructured, being too large for isl's budget";
        return;
    }
    report.restructured = change.steps.clone();
    let best = if change.is_guarded { Verdict::Guarded } else { Verdict::Parallel };
    if is_shared && report.verdict == Verdict::Serial {
        (report.verdict, report.reason) = (best, "threads share its iterations in a new order".to_owned());
    } else if copies.is_empty() {
        report.reason = "its iterations run in a new order".to_owned();
    } else if copies.iter().all(|copy| copy.is_restructured || copy.form.verdict() != Verdict::Parallel) {
        report.verdict = report.verdict.min(best);
    }
    let check = if change.is_guarded { ", if a run-time check finds its rows and arrays apart" } else { "" };
    report.reason += &format!("; its nest is restructured{check}: {}", change.steps.join(", "));
}

impl Form {
    fn verdict(&self) -> Verdict {
        match self {
            Form::Serial(_) => Verdict::Serial,
            Form::Parallel { checks, .. } if checks.is_empty() => Verdict::Parallel,
            Form::Parallel { .. } => Verdict::Guarded,
        }
    }

    fn words(&self, place: &Place) -> String {
        let (checks, reductions) = match self {
            Form::Serial(reason) => return reason.words(place),
            Form::Parallel { checks, reductions } => (checks, reductions),
        };
        let mut words = "iterations are independent".to_owned();
        if !reductions.is_empty() {
            words += &format!(" but for {}", reductions.join(" and "));
        }
        let mut conditions: Vec<String> = Vec::new();
        for condition in checks.iter().map(|check| check.words(place)) {
            if !conditions.contains(&condition) {
                conditions.push(condition);
            }
        }
        if !conditions.is_empty() {
            words += &format!(", if a run-time check finds that {}", conditions.join(" and that "));
        }
        words
    }
}
