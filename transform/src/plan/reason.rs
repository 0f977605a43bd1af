//! Why a loop stays serial and what a guard checks, in terms of the source; and the words for both.

use asterix_analysis::loops::{Carried, CarriedKind, Cause, CheckKind, Obstacle};
use asterix_analysis::memory::{Barrier, BarrierKind, MemoryView};
use asterix_ir::{BinOp, Function, InstId, Module, Name, Op, RegionId, Span, Target};

#[derive(Clone, Debug)]
pub(super) enum Reason {
    /// No counter runs to a fixed bound. The span is that of the exit test.
    Uncounted(Span),
    Leaves(Span),
    Barrier {
        site: Site,
        kind: BarrierKind,
        culprit: Option<String>,
    },
    UsesFrame(Site),
    Recurrence {
        variable: Site,
        float_reduction: bool,
    },
    Conflict {
        write: Site,
        other: Site,
        other_writes: bool,
        cause: Cause,
    },
    Ordered,
    TooLarge,
    ReturnsTwice,
    TooLittleWork {
        cycles: u64,
    },
    FewIterations,
    Inside(Span),
    SerialBuild,
    KeptSerial,
    KeepsOrder,
    Irregular,
    OptimizedAway,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Check {
    Overlap(Site, Site),
    Subscripts(Site),
    Wrapping(Span),
}

/// An access, call or variable as the user wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Site {
    span: Span,
    text: Option<Name>,
    is_call: bool,
}

impl Site {
    pub fn of(func: &Function, inst: InstId) -> Site {
        let is_call = matches!(func[inst].op, Op::Call(_));
        Site { span: func[inst].span, text: func[inst].text.clone(), is_call }
    }

    /// A carried variable, at the place that gives it its next value.
    fn carried(func: &Function, for_loop: InstId, position: usize) -> Site {
        let body = &func[func[for_loop].regions[0]];
        let assignment = body.exit.args.get(position).and_then(|&next| func.producer(next));
        let span =
            assignment.map(|inst| inst.span).filter(|span| span.is_known()).unwrap_or(func[for_loop].span);
        let text = func.variable(body.params[position + 1]).or_else(|| assignment?.text.clone());
        Site { span, text, is_call: false }
    }

    pub fn words(&self, place: &Place) -> String {
        let at = place.words(self.span);
        match (&self.text, self.is_call) {
            (Some(text), true) => format!("the call of `{text}` ({at})"),
            (Some(text), false) => format!("`{text}` ({at})"),
            (None, true) => format!("the call ({at})"),
            (None, false) => format!("the value computed at {at}"),
        }
    }
}

/// Names lines from the point of view of one file.
pub(crate) struct Place<'m> {
    pub module: &'m Module,
    pub home: Span,
}

impl Place<'_> {
    pub fn words(&self, span: Span) -> String {
        match span {
            _ if !span.is_known() => format!("line {}", self.home.line),
            _ if span.file == self.home.file => format!("line {}", span.line),
            _ => self.module.locate(span),
        }
    }
}

impl Reason {
    pub fn lacks_proof(&self) -> bool {
        use Reason::*;
        !matches!(
            self,
            TooLittleWork { .. } | FewIterations | Inside(_) | SerialBuild | KeptSerial | OptimizedAway
        )
    }

    /// The places that its words blame.
    pub fn obstacles(&self) -> Vec<Span> {
        let mut spans = match self {
            Reason::Uncounted(span) | Reason::Leaves(span) => vec![*span],
            Reason::Barrier { site, .. }
            | Reason::UsesFrame(site)
            | Reason::Recurrence { variable: site, .. } => vec![site.span],
            Reason::Conflict { write, other, .. } => vec![write.span, other.span],
            _ => Vec::new(),
        };
        spans.retain(|span| span.is_known());
        spans.dedup_by_key(|span| (span.file, span.line));
        spans
    }

    pub fn of(module: &Module, func: &Function, for_loop: InstId, obstacle: &Obstacle) -> Reason {
        match *obstacle {
            Obstacle::Leaves(region) => Reason::Leaves(exit_span(func, for_loop, region)),
            Obstacle::Barrier(inst, barrier) => Reason::barrier(module, func, inst, barrier),
            Obstacle::UsesFrame(inst) => Reason::UsesFrame(Site::of(func, inst)),
            Obstacle::Recurrence(recurrence) => Reason::Recurrence {
                variable: Site::carried(func, for_loop, recurrence.position),
                float_reduction: recurrence.float_reduction,
            },
            Obstacle::Conflict(conflict) => Reason::Conflict {
                write: Site::of(func, conflict.write),
                other: Site::of(func, conflict.other),
                other_writes: conflict.other_writes,
                cause: conflict.cause,
            },
            Obstacle::Ordered => Reason::Ordered,
            Obstacle::TooLarge => Reason::TooLarge,
        }
    }

    /// For a loop without a trip count. A call that would keep it serial anyway is the better reason.
    pub fn uncounted(module: &Module, func: &Function, memory: &MemoryView, looping: InstId) -> Reason {
        if func.returns_twice {
            return Reason::ReturnsTwice;
        }
        let body = func[looping].regions[0];
        let mut calls = func.insts_in(body).into_iter().filter(|&inst| matches!(func[inst].op, Op::Call(_)));
        if let Some((inst, barrier)) =
            calls.find_map(|inst| Some((inst, memory.effects(func, inst).barrier?)))
        {
            return Reason::barrier(module, func, inst, barrier);
        }
        Reason::Uncounted(
            func.escapes(body).last().map_or(func[looping].span, |&exit| exit_span(func, looping, exit)),
        )
    }

    fn barrier(module: &Module, func: &Function, inst: InstId, Barrier { kind, culprit }: Barrier) -> Reason {
        let culprit = culprit.filter(|&culprit| func.callee(inst) != Some(culprit));
        let culprit = culprit.map(|culprit| module.symbols[culprit].source_name().to_owned());
        Reason::Barrier { site: Site::of(func, inst), kind, culprit }
    }

    pub fn words(&self, place: &Place) -> String {
        match self {
            Reason::Uncounted(test) => {
                format!(
                    "the number of iterations is not known in advance: the exit test ({}) depends on them",
                    place.words(*test)
                )
            }
            Reason::Leaves(exit) => format!("it may stop early ({})", place.words(*exit)),
            Reason::Barrier { site, kind, culprit } => {
                let through =
                    culprit.as_ref().map_or(String::new(), |culprit| format!(", through `{culprit}`"));
                format!("{} {}{through}", site.words(place), barrier_words(*kind))
            }
            Reason::UsesFrame(site) => {
                format!("`alloca` or `va_arg` ({}) uses the function's own frame", place.words(site.span))
            }
            Reason::Recurrence { variable, float_reduction: true } => {
                format!(
                    "{} accumulates in floating point, and another order would round differently",
                    variable.words(place)
                )
            }
            Reason::Recurrence { variable, .. } => {
                format!("{} depends on its value from the iteration before", variable.words(place))
            }
            Reason::Conflict { write, other, other_writes, cause } => {
                conflict_words(place, write, other, *other_writes, *cause)
            }
            Reason::Ordered => "its iterations depend on each other".to_owned(),
            Reason::TooLarge => "it is too large for the dependence analysis's budget".to_owned(),
            Reason::ReturnsTwice => "its function calls `setjmp`, and is not optimized".to_owned(),
            Reason::TooLittleWork { cycles } => {
                format!("independent, but about {cycles} cycles are too little work to share")
            }
            Reason::FewIterations => {
                "independent, but it has so few iterations that an inner loop is shared instead".to_owned()
            }
            Reason::Inside(outer) if !outer.is_known() => {
                "independent, but it already runs inside a task".to_owned()
            }
            Reason::Inside(outer) => format!(
                "independent, but it already runs inside the parallel loop at {}",
                place.words(*outer)
            ),
            Reason::SerialBuild => "independent, but `--serial` was given".to_owned(),
            Reason::KeptSerial => {
                "a hint keeps it serial (`#pragma asterix serial` or `--keep-serial`)".to_owned()
            }
            Reason::KeepsOrder => {
                "it accumulates in floating point, and keeps its order: it is short, or runs in the vector lanes \
                 of a loop around it".to_owned()
            }
            Reason::Irregular => "a `goto` or `case` label makes or enters it".to_owned(),
            Reason::OptimizedAway => {
                "no loop is left: it was unrolled, computed in closed form, or never runs".to_owned()
            }
        }
    }
}

/// The branch that holds an exit.
fn exit_span(func: &Function, looping: InstId, exit: RegionId) -> Span {
    let holder =
        func.insts_in(func[looping].regions[0]).into_iter().find(|&inst| func[inst].regions.contains(&exit));
    func[holder.filter(|_| func[exit].exit.target != Target::Yield).unwrap_or(looping)].span
}

fn barrier_words(kind: BarrierKind) -> &'static str {
    match kind {
        BarrierKind::Allocates => "allocates or frees memory",
        BarrierKind::ThreadLocal => "uses `errno` or another thread-local variable",
        BarrierKind::LibraryState => "keeps state from one call to the next",
        BarrierKind::Volatile => "makes a volatile access",
        BarrierKind::Exits => "may not return",
        BarrierKind::InputOutput => "does input or output, which keeps its order",
        BarrierKind::Atomic => "synchronizes with other threads",
        BarrierKind::Unknown => "has effects that are not known",
    }
}

fn conflict_words(place: &Place, write: &Site, other: &Site, other_writes: bool, cause: Cause) -> String {
    let (same, write, other) = (write == other && other_writes, write.words(place), other.words(place));
    let iterations = |count: i128| format!("{count} iteration{}", if count == 1 { "" } else { "s" });
    let (does, to_do) = if other_writes { ("overwrites", "overwrite") } else { ("reads", "read") };
    match cause {
        Cause::Distance(steps @ 0..) => {
            format!("{other} {does} what {write} wrote {} earlier", iterations(steps))
        }
        Cause::Distance(steps) => {
            format!(
                "{write} overwrites what {other} {} {} earlier",
                if other_writes { "wrote" } else { "read" },
                iterations(-steps)
            )
        }
        Cause::SamePlace if same => format!("{write} overwrites what {write} wrote in the iteration before"),
        Cause::SamePlace => {
            format!("{write} writes the same memory in every iteration, and {other} {does} it")
        }
        Cause::Subscripts | Cause::Call => {
            format!("{other} may {to_do} what {write} writes in another iteration")
        }
        Cause::Aliasing => {
            format!(
                "{other} may {to_do} what {write} writes in another iteration, through pointers that may overlap"
            )
        }
    }
}

impl Check {
    pub fn of(func: &Function, kind: CheckKind) -> Check {
        match kind {
            CheckKind::Overlap(write, other) => Check::Overlap(Site::of(func, write), Site::of(func, other)),
            CheckKind::Subscripts(write, _) => Check::Subscripts(Site::of(func, write)),
            CheckKind::Wrapping(inst) => Check::Wrapping(func[inst].span),
        }
    }

    pub fn words(&self, place: &Place) -> String {
        match self {
            Check::Overlap(write, other) => {
                format!("{} does not overlap {}", write.words(place), other.words(place))
            }
            Check::Subscripts(write) => {
                format!("the subscripts of {} keep iterations apart", write.words(place))
            }
            Check::Wrapping(span) => format!("the subscript at {} does not wrap", place.words(*span)),
        }
    }
}

/// What the loop's carried values are, such as "the sum `total`".
pub(super) fn describe_carried(func: &Function, for_loop: InstId, carried: &[Carried]) -> Vec<String> {
    let describe = |(position, carried): (usize, &Carried)| {
        let role = match carried.kind {
            CarriedKind::Reduction(BinOp::Add | BinOp::FAdd) => "sum",
            CarriedKind::Reduction(BinOp::Mul | BinOp::FMul) => "product",
            CarriedKind::Reduction(BinOp::SMin | BinOp::UMin) => "minimum",
            CarriedKind::Reduction(BinOp::SMax | BinOp::UMax) => "maximum",
            CarriedKind::Reduction(_) => "bitwise reduction",
            CarriedKind::Best(_) => "running best",
            CarriedKind::LastValue { .. } => "last value",
            CarriedKind::Follows(_) => return None,
        };
        Some(
            Site::carried(func, for_loop, position)
                .text
                .map_or(format!("a {role}"), |name| format!("the {role} `{name}`")),
        )
    };
    carried.iter().enumerate().filter_map(describe).collect()
}
