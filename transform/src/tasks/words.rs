//! Why a recursion stays serial, in the user's terms.

use asterix_analysis::memory::BarrierKind;
use asterix_analysis::ranges::{Cause, Refusal};
use asterix_ir::{InstId, Module, SymbolId};

use super::group::Hindrance;
use crate::plan::Place;

#[derive(Clone, Copy)]
pub(super) enum Reason {
    Chain,
    Mutual,
    Replaceable,
    FloatEnvironment,
    Signature,
    KeptSerial,
    SmallStacks,
    TooMany,
    Inside,
    Refused(Refusal),
    Hindered(Hindrance),
}

impl Reason {
    pub fn words(self, module: &Module, id: SymbolId) -> String {
        let place = Place { module, home: module.functions[&id].span };
        let site = |at: Option<(SymbolId, InstId)>| {
            let Some(inst) = at.map(|(id, inst)| &module.functions[&id][inst]) else {
                return "it".to_owned();
            };
            let text = inst.text.as_ref().map_or("the code".to_owned(), |text| format!("`{text}`"));
            format!("{text} ({})", place.words(inst.span))
        };
        let own = |inst| site(Some((id, inst)));
        let fixed = match self {
            Reason::Chain => "each call makes at most one further call",
            Reason::Mutual | Reason::Refused(Refusal { cause: Cause::Mutual, .. }) => {
                "the recursion goes through another function"
            }
            Reason::Replaceable => "it is weak, or calls `setjmp`",
            Reason::FloatEnvironment => "the program uses `<fenv.h>`",
            Reason::Signature => "it takes or returns a large struct, or has variable arguments",
            Reason::KeptSerial => "a hint keeps the loop of its calls serial",
            Reason::SmallStacks => "the program sets up stacks of its own, which may have no room for tasks",
            Reason::Inside => "threads share the loop around each call of it",
            Reason::TooMany | Reason::Refused(Refusal { cause: Cause::TooLarge, .. }) => {
                "it is too large or too tangled for the analysis"
            }
            Reason::Refused(Refusal { at, cause: Cause::Barrier(barrier) }) => {
                return format!("{} {}", site(at), deed(barrier.kind));
            }
            Reason::Refused(Refusal { at, cause: Cause::Unbounded { writes: true } }) => {
                return format!(
                    "{} may write what another call touches: no range is proved that belongs to one call",
                    site(at)
                );
            }
            Reason::Refused(Refusal { at, cause: Cause::Unbounded { writes: false } }) => {
                return format!("{} may read what another call writes", site(at));
            }
            Reason::Refused(Refusal { at, cause: Cause::Linked }) => {
                return format!(
                    "{} writes through a link, and not just in fixed fields of a node whose links stay as they are",
                    site(at)
                );
            }
            Reason::Refused(Refusal { at, cause: Cause::SharedState { is_read: true } }) => {
                return format!(
                    "it prunes against shared state: every call may change {}, which steers the later ones",
                    site(at)
                );
            }
            Reason::Refused(Refusal { at, cause: Cause::SharedState { is_read: false } }) => {
                return format!(
                    "every call may write {}; a result that is returned, or an integer that is only added to, would free it",
                    site(at)
                );
            }
            Reason::Hindered(Hindrance::Arguments(call)) => {
                return format!(
                    "the arguments of {} depend on an earlier call, or on memory that is written between the calls",
                    own(call)
                );
            }
            Reason::Hindered(Hindrance::Steers(test)) => {
                return format!(
                    "it prunes by its own results: {} decides from earlier calls whether later ones are made",
                    own(test)
                );
            }
            Reason::Hindered(Hindrance::Between(inst)) => {
                return format!("{} lies between the calls, and shares state with them", own(inst));
            }
        };
        fixed.to_owned()
    }
}

fn deed(kind: BarrierKind) -> &'static str {
    match kind {
        BarrierKind::Allocates => "resizes or hands over memory",
        BarrierKind::ThreadLocal => "uses `errno` or another thread-local variable",
        BarrierKind::LibraryState => "keeps state from one call to the next",
        BarrierKind::Volatile | BarrierKind::Atomic => "makes a volatile or atomic access, or synchronizes",
        BarrierKind::Exits => "may not return",
        BarrierKind::InputOutput => "does input or output, which keeps its order",
        BarrierKind::Unknown => "has effects that are not known",
    }
}
