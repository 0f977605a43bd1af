//! The result: the eight metrics, and where they come from.

use std::fmt;

use asterix_ir::{Name, Span};

use crate::Assumption;
use crate::classes::{Count, Role, Scope};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Estimate {
    /// The instructions of the flattened program.
    pub serial: u128,
    pub class_count: u128,
    /// The instructions of the largest class, with its prefix.
    pub parallel: u128,
    /// The instructions of each source line, most first.
    pub work: Vec<(Span, u128)>,
    /// The kinds of class, largest first.
    pub classes: Vec<Class>,
    pub assumptions: Vec<Assumption>,
}

/// The classes that one piece of code gives rise to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Class {
    /// The loop, or the first instruction of straight-line code.
    pub span: Span,
    pub kind: ClassKind,
    /// What a recurrence carries, as written.
    pub variable: Option<Name>,
    /// The instructions of the largest of them, with its prefix.
    pub instructions: u128,
    pub count: u128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClassKind {
    /// What each iteration of a loop computes from the results of earlier ones.
    Recurrence,
    /// Other instructions of one iteration.
    Iteration,
    /// Code outside all loops.
    Straight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Metric {
    pub name: &'static str,
    pub code: &'static str,
    pub value: Figure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    Whole(u128),
    /// A ratio, cut after two decimals.
    Hundredths(u128),
}

/// Counts stop here, which leaves room to scale them to hundredths of a percent.
pub(crate) const MAX_COUNT: u128 = 10u128.pow(33);

impl Estimate {
    pub(crate) fn new(program: Scope, assumptions: Vec<Assumption>) -> Estimate {
        let whole = |count: Count| (count as u128).min(MAX_COUNT);
        let mut work: Vec<_> = program.inner_work.iter().map(|&(line, work)| (line, whole(work))).collect();
        work.sort_by_key(|&(line, work)| (std::cmp::Reverse(work), line));
        let serial = work.iter().fold(0, |sum, &(_, work)| (sum + work).min(MAX_COUNT));
        let classes = program.nodes.into_iter().filter(|node| node.weight > 0.0).filter_map(|node| {
            let Role::Class(kind) = node.role else { return None };
            let (instructions, count) = (whole(node.weight + node.prefix), whole(node.alike + 1.0));
            Some(Class { span: node.span, kind, variable: node.variable, instructions, count })
        });
        let classes = merge_copies(classes.collect());
        let class_count =
            classes.iter().fold(whole(program.closed), |sum, class| (sum + class.count).min(serial));
        let parallel = classes.first().map_or(0, |class| class.instructions.min(serial));
        Estimate { serial, class_count, parallel, work, classes, assumptions }
    }

    /// Every instruction takes one cycle, so the cycle counts repeat the instruction counts.
    pub fn metrics(&self) -> [Metric; 8] {
        let (serial, parallel) = (Figure::Whole(self.serial), Figure::Whole(self.parallel));
        [
            ("Serial Instruction Count", "SIN", serial),
            ("Equivalence Class Count", "EQC", Figure::Whole(self.class_count)),
            ("Mean Instruction Count", "MIN", Figure::ratio(self.serial, self.class_count)),
            ("Parallel Instruction Count", "PIN", parallel),
            ("Serial Execution Cycles", "SEC", serial),
            ("Parallel Execution Cycles", "PEC", parallel),
            ("Maximum Available Parallelism", "MAP", self.share(self.serial - self.parallel)),
            ("Speedup After Parallelization", "SAP", Figure::ratio(self.serial.max(1), self.parallel.max(1))),
        ]
        .map(|(name, code, value)| Metric { name, code, value })
    }

    /// Instructions as a percentage of the program.
    pub fn share(&self, instructions: u128) -> Figure {
        Figure::ratio(100 * instructions, self.serial)
    }

    /// The speedup that neither the largest class nor the number of cores rules out.
    pub fn speedup_on(&self, cores: u32) -> Figure {
        let unbounded = 100 * self.serial.max(1) / self.parallel.max(1);
        Figure::Hundredths(unbounded.min(100 * u128::from(cores)))
    }
}

/// Makes one entry of the classes that a loop gives in each call of its function.
fn merge_copies(mut classes: Vec<Class>) -> Vec<Class> {
    let origin = |class: &Class| (Span { column: 0, ..class.span }, class.kind, class.variable.clone());
    classes.sort_by_key(origin);
    classes.dedup_by(|copy, kept| {
        let same = origin(copy) == origin(kept);
        if same {
            kept.instructions = kept.instructions.max(copy.instructions);
            kept.count = (kept.count + copy.count).min(MAX_COUNT);
        }
        same
    });
    classes.sort_by_key(|class| std::cmp::Reverse(class.instructions));
    classes
}

impl Figure {
    fn ratio(part: u128, whole: u128) -> Figure {
        Figure::Hundredths((100 * part).checked_div(whole).unwrap_or(0))
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Figure::Whole(number) => write!(f, "{number}"),
            Figure::Hundredths(number) => write!(f, "{}.{:02}", number / 100, number % 100),
        }
    }
}
