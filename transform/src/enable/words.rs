//! What `explain` says of the new forms.

use asterix_analysis::enable::{Refusal, Silence, Window};
use asterix_ir::{Function, InstId, Module, Op, Span};

use super::find::Candidate;
use crate::Verdict;
use crate::plan::{Place, Remark, Says};

/// A list names no more than this many.
const MAX_NAMED: usize = 4;

pub(super) fn quiet(module: &Module, func: &Function, looping: InstId, silence: &Silence) -> String {
    fn tests(module: &Module, func: &Function, silence: &Silence, spans: &mut Vec<Span>) {
        spans.extend(silence.branches.iter().map(|&(inst, _)| func[inst].span));
        for (call, inner) in &silence.calls {
            let callee = func.callee(*call).and_then(|callee| module.functions.get(&callee));
            callee.into_iter().for_each(|callee| tests(module, callee, inner, spans));
        }
    }
    let (place, mut spans) = (Place { module, home: func[looping].span }, Vec::new());
    tests(module, func, silence, &mut spans);
    spans.sort();
    let lines = list(spans.into_iter().map(|span| place.words(span)));
    format!("a copy without side effects runs if a check finds them switched off (at {lines})")
}

/// The planner's own words come last, and each remark goes before those that it follows.
pub(super) fn remarks(module: &Module, func: &Function, candidate: &Candidate) -> Vec<Remark> {
    let (remedies, place) = (&candidate.remedies, Place { module, home: func[candidate.for_loop].span });
    let verdict = if candidate.is_guarded() { Verdict::Guarded } else { Verdict::Parallel };
    let mut said = Vec::new();
    if !remedies.tallies.is_empty() {
        let updates = remedies.tallies.iter().flat_map(|tally| &tally.updates);
        let arrays = list(updates.map(|update| access(&place, func, update.stores[0])));
        let mut words = format!("the updates of {arrays} go to private copies, which are merged afterwards");
        if remedies.tallies.iter().any(|tally| matches!(tally.window, Window::Inspected(..))) {
            words += ", over the range that a first pass finds";
        }
        said.push(("histogram", words));
    }
    if let Some(inspection) = &remedies.inspection {
        let write = access(&place, func, inspection.write);
        said.push((
            "inspection",
            format!("an inspection has to find that no two iterations meet in {write}"),
        ));
    }
    if remedies.allocates {
        said.push(("allocation", "each iteration has what it allocates to itself".to_owned()));
    }
    if let Some((_, words)) = said.first_mut().filter(|_| candidate.has_guard()) {
        *words += ", if a run-time check finds its arrays apart and its subscripts in range";
    }
    let source = func[candidate.for_loop].op.loop_tag().and_then(|tag| tag.source);
    let remark = |(form, words)| Some(Remark { source: source?, says: Says::Freed(form, verdict), words });
    said.into_iter().filter_map(remark).collect()
}

pub(super) fn refusal(
    module: &Module,
    func: &Function,
    for_loop: InstId,
    refusal: Refusal,
) -> Option<String> {
    let name = |inst: InstId| access(&Place { module, home: func[for_loop].span }, func, inst);
    Some(match refusal {
        Refusal::Rounds(store) => format!(
            "{} accumulates in floating point, and private copies would round differently; integers would not",
            name(store)
        ),
        Refusal::Unbounded(store) => {
            format!("nothing bounds {}, so it cannot have private copies", name(store))
        }
        Refusal::Touched { update, other } => {
            format!(
                "{} cannot have private copies, since {} may touch the same array",
                name(update),
                name(other)
            )
        }
        Refusal::Other => return None,
    })
}

fn access(place: &Place, func: &Function, inst: InstId) -> String {
    let at = place.words(func[inst].span);
    match &func[inst].text {
        Some(text) if matches!(func[inst].op, Op::Call(_)) => format!("the call of `{text}` ({at})"),
        Some(text) => format!("`{text}` ({at})"),
        None => format!("the access at {at}"),
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<String> = items.collect();
    items.dedup();
    if items.len() > MAX_NAMED {
        let more = items.split_off(MAX_NAMED - 1).len();
        items.push(format!("{more} more"));
    }
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}
