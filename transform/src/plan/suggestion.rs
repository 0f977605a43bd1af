//! The change to the source that would remove a loop's obstacle.

use asterix_analysis::loops::Cause;
use asterix_analysis::memory::BarrierKind;

use super::reason::{Place, Reason};

/// `None` where the order is the point of the loop, or the user has asked for it.
pub(super) fn suggest(reason: &Reason, place: &Place) -> Option<String> {
    Some(match reason {
        Reason::Uncounted(_) => {
            "gather the items in an array first, and then loop over it with a counter".to_owned()
        }
        Reason::Leaves(exit) => {
            format!(
                "have each iteration store its outcome, and act on the exit at {} after the loop",
                place.words(*exit)
            )
        }
        Reason::Barrier { site, kind, .. } => {
            let site = site.words(place);
            match kind {
                BarrierKind::Allocates => format!(
                    "replace {site} by memory that is allocated before the loop, a part for each iteration"
                ),
                BarrierKind::ThreadLocal => format!("have {site} use a local variable, or return its error"),
                BarrierKind::LibraryState => {
                    format!(
                        "move {site} out of the loop; for random numbers, seed a local state in each iteration, as `rand_r` takes"
                    )
                }
                BarrierKind::Volatile => {
                    format!("if nothing outside the program needs it, take `volatile` from {site}")
                }
                BarrierKind::Exits => format!("make the check behind {site} in a loop of its own"),
                BarrierKind::InputOutput => {
                    format!("move {site} to a loop of its own, with the values in an array")
                }
                BarrierKind::Atomic => return None,
                BarrierKind::Unknown => {
                    format!(
                        "compile the code behind {site} with Asterix too, or declare it `__attribute__((const))` if it is"
                    )
                }
            }
        }
        Reason::UsesFrame(_) => {
            "use a variable-length array in place of `alloca`, or read the arguments before the loop"
                .to_owned()
        }
        Reason::Recurrence { variable, float_reduction: true } => {
            format!(
                "put `#pragma asterix reassociate` before the loop, if {} may round differently",
                variable.words(place)
            )
        }
        Reason::Recurrence { variable, .. } => {
            format!(
                "compute {} from the loop's counter, or store its values in an array first",
                variable.words(place)
            )
        }
        Reason::Conflict { write, cause, .. } => {
            let write = write.words(place);
            match cause {
                Cause::Distance(..0) => {
                    format!("have {write} write to a second array, and swap the two after the loop")
                }
                Cause::Distance(_) => return None,
                Cause::SamePlace => format!("if {write} is scratch memory, declare it inside the loop"),
                Cause::Subscripts => format!(
                    "give each iteration its own part of {write}, or declare it inside the loop if it is scratch memory"
                ),
                Cause::Aliasing => format!("keep {write} in one flat array, indexed by the loop's counter"),
                Cause::Call => {
                    format!("have {write} return its result, and keep its working memory in local variables")
                }
            }
        }
        Reason::ReturnsTwice => "move the loop to a function that does not call `setjmp`".to_owned(),
        Reason::TooLarge => {
            "move parts of its body to functions marked `__attribute__((noinline))`".to_owned()
        }
        Reason::Ordered
        | Reason::TooLittleWork { .. }
        | Reason::FewIterations
        | Reason::Inside(_)
        | Reason::SerialBuild
        | Reason::KeptSerial
        | Reason::KeepsOrder
        | Reason::Irregular
        | Reason::OptimizedAway => return None,
    })
}
