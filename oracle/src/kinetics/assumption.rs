//! What a simulation had to make up.

use std::fmt::{self, Display};

use asterix_ir::{Name, Span};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Assumption {
    pub guess: Guess,
    pub span: Span,
}

/// From the gravest to the lightest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Guess {
    CutShort,
    NoMain,
    MissingArgument,
    MissingInput,
    UnsetVariable,
    UnknownFunction(Name),
    NoEndInSight,
    UnknownBounds,
    NoConvergence,
    SampledData,
    Recursion,
}

/// What stands in for a number that the program reads, for the bytes of its input, and for a trip count.
pub(super) const GUESSED_NUMBER: u64 = 1000;
pub(super) const GUESSED_BYTES: u64 = 1 << 20;
pub(super) const GUESSED_TRIPS: u64 = 10;

impl Guess {
    /// Whether a profile's counts take its place.
    pub(crate) fn is_about_counts(&self) -> bool {
        !matches!(self, Guess::CutShort | Guess::NoMain | Guess::UnknownFunction(_))
    }
}

impl Display for Guess {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Guess::CutShort => {
                write!(f, "the simulation gave up here, so serial code takes at least half the time")
            }
            Guess::NoMain => write!(
                f,
                "there is no `main`, so each external function runs once, on sizes of {GUESSED_NUMBER}"
            ),
            Guess::MissingArgument => {
                write!(f, "a missing argument is {GUESSED_NUMBER}; give the real ones after `--`")
            }
            Guess::MissingInput => {
                write!(f, "the input is 1 MiB of text, whose first number is {GUESSED_NUMBER}")
            }
            Guess::UnknownFunction(name) => write!(f, "`{name}` is quick, changes nothing and returns 0"),
            Guess::NoEndInSight => {
                write!(f, "no end of this loop is in sight: it runs at least twice as long as was simulated")
            }
            Guess::UnknownBounds => {
                write!(f, "the bounds of this loop come from skipped code: it runs {GUESSED_TRIPS} times")
            }
            Guess::NoConvergence => write!(f, "this test of convergence does not end its loop"),
            Guess::UnsetVariable => write!(f, "this variable of the environment is not set"),
            Guess::SampledData => write!(f, "this loop ends by data that skipped code would have changed"),
            Guess::Recursion => {
                write!(f, "deep calls of this recursion cost as much as the calls beside them")
            }
        }
    }
}
