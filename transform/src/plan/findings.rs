//! What the passes that make tasks, stages and checked loops have to tell the user.

use asterix_ir::{LoopId, Span};

use super::{LoopReport, Verdict};

#[derive(Debug, Default)]
pub(crate) struct Findings {
    /// The module has changed, so the facts about memory are stale.
    pub changed: bool,
    pub remarks: Vec<Remark>,
    pub tasks: Vec<TaskReport>,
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
    }

    pub(super) fn amend(&self, source: LoopId, report: &mut LoopReport) {
        let remarks = || self.remarks.iter().filter(|remark| remark.source == source);
        for Remark { says, words, .. } in remarks() {
            match *says {
                Says::Shared(form, verdict) if report.verdict == Verdict::Serial => {
                    (report.verdict, report.reason) = (verdict, words.clone());
                    report.forms.push(form);
                }
                Says::Freed(form, verdict)
                    if report.verdict != Verdict::Serial && !report.forms.contains(&form) =>
                {
                    (report.verdict, report.reason) =
                        (report.verdict.min(verdict), format!("{words}; then {}", report.reason));
                    report.forms.push(form);
                }
                _ => {}
            }
        }
        for Remark { words, .. } in remarks().filter(|remark| remark.says == Says::Refused) {
            if report.verdict == Verdict::Serial && !report.reason.contains(words) {
                report.reason += &format!("; {words}");
            }
        }
    }
}
