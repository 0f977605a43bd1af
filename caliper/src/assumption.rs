//! What an estimate takes for granted.

use std::fmt;

use asterix_ir::{Name, Span};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Assumption {
    /// [`Span::NONE`] for one about the whole program.
    pub span: Span,
    pub kind: Assumed,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assumed {
    BudgetSpent,
    CoarseSampling,
    CountsCapped,
    NoMain,
    Trips(u64),
    TripsFromDistance,
    NoEarlyExit,
    BothArms,
    RecursionDepth { function: Name, depth: u32 },
    EvenRecursion,
    CallDepth(usize),
    UnknownCall(Name),
    IndirectCall,
    Gotos,
    DistinctTargets,
    UnknownSubscript,
}

impl fmt::Display for Assumed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Assumed::BudgetSpent => write!(
                f,
                "the program is too large to flatten within the budget: the remaining calls count as one \
                 instruction and loops as one iteration"
            ),
            Assumed::CoarseSampling => {
                write!(f, "to stay within the budget, work changes evenly across each loop")
            }
            Assumed::EvenRecursion => {
                write!(f, "the sampled iterations recurse like the rest, which may be far off")
            }
            Assumed::CountsCapped => write!(f, "counts stop at 10^33"),
            Assumed::NoMain => {
                write!(f, "there is no `main`: each external function runs once, on unknown arguments")
            }
            Assumed::Trips(trips) => write!(f, "the trip count is unknown: {trips} iterations"),
            Assumed::TripsFromDistance => {
                write!(f, "the counter moves under a condition: one iteration for each step to its bound")
            }
            Assumed::NoEarlyExit => write!(f, "the loop may end early: it runs to its bound"),
            Assumed::BothArms => write!(f, "a condition that is unknown guards this loop: the loop runs"),
            Assumed::RecursionDepth { function, depth } => {
                write!(
                    f,
                    "recursion of `{function}` is expanded to depth {depth}: a deeper call is one instruction"
                )
            }
            Assumed::CallDepth(depth) => write!(f, "a call more than {depth} deep is one instruction"),
            Assumed::UnknownCall(function) => write!(
                f,
                "`{function}` has no body here: one instruction, which depends on earlier such calls and may \
                 change what its arguments point to"
            ),
            Assumed::IndirectCall => write!(f, "the callee is unknown: one instruction"),
            Assumed::Gotos => {
                write!(f, "a forward `goto` is predicated, and a backward one starts an iteration")
            }
            Assumed::DistinctTargets => {
                write!(
                    f,
                    "the pointer is unknown: pointers kept in different places point to different objects"
                )
            }
            Assumed::UnknownSubscript => {
                write!(f, "the subscript of this store is unknown: it may hit any element")
            }
        }
    }
}
