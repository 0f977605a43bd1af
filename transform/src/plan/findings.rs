//! What the passes that make tasks, stages and checked loops have to tell the user.

use std::collections::BTreeMap;

use asterix_ir::{LoopId, Span};
use asterix_oracle::forecast::Division;

use super::{LoopReport, Verdict};

#[derive(Debug, Default)]
pub(crate) struct Findings {
    /// The module has changed, so the facts about memory are stale.
    pub changed: bool,
    pub remarks: Vec<Remark>,
    pub tasks: Vec<TaskReport>,
    pub divisions: BTreeMap<LoopId, Division>,
}

/// About one loop of the source.
#[derive(Clone, Debug)]
pub(crate) struct Remark {
    pub source: LoopId,
    pub says: Says,
    pub words: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Says {
    /// The pass gave the loop to threads in this form. The words replace the reason.
    Shared(&'static str, Verdict),
    /// The pass made a copy that the planner may share. If it does, the words go before its reason.
    Freed(&'static str, Verdict),
    /// Why the pass could not help. The words follow the reason of a loop that stays serial.
    Refused,
}

/// Calls or loops that run side by side, or the reason that they cannot.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskReport {
    pub span: Span,
    pub function: String,
    pub verdict: Verdict,
    pub reason: String,
}

impl Findings {
    pub fn extend(&mut self, more: Findings) {
        self.changed |= more.changed;
        self.remarks.extend(more.remarks);
        self.tasks.extend(more.tasks);
        // A later form is the fallback of an earlier one.
        more.divisions
            .into_iter()
            .for_each(|(source, division)| _ = self.divisions.entry(source).or_insert(division));
    }

    pub(super) fn amend(&self, source: LoopId, report: &mut LoopReport) {
        let remarks = || self.remarks.iter().filter(|remark| remark.source == source);
        // The passes put their forms ahead of the original in turn, so a later one is the fallback of an earlier one.
        let (planned, mut freed, mut shared) = (report.verdict, Vec::new(), Vec::new());
        for Remark { says, words, .. } in remarks() {
            match *says {
                Says::Shared(form, _) | Says::Freed(form, _) if report.forms.contains(&form) => {}
                Says::Shared(form, verdict) => {
                    report.verdict = report.verdict.max(verdict);
                    report.forms.push(form);
                    shared.push(words.clone());
                }
                Says::Freed(form, verdict) if planned != Verdict::Serial => {
                    report.verdict = report.verdict.min(verdict);
                    report.forms.push(form);
                    freed.push(words.clone());
                }
                _ => {}
            }
        }
        if planned != Verdict::Serial || shared.is_empty() {
            freed.push(std::mem::take(&mut report.reason));
            shared.insert(0, freed.join("; then "));
        }
        report.reason = shared.join("; failing that, ");
        for Remark { words, .. } in remarks().filter(|remark| remark.says == Says::Refused) {
            if report.verdict == Verdict::Serial && !report.reason.contains(words) {
                report.reason += &format!("; {words}");
            }
        }
    }
}
