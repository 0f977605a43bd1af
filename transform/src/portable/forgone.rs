//! What stays serial under OpenMP, though the runtime would share it.

use std::collections::BTreeMap;

use asterix_ir::{LoopId, Module, Span};

use crate::plan::{Findings, Says};
use crate::{Plan, Verdict};

/// After these, the threads of OpenMP are missing or keep the process alive.
const PROCESS_CALLS: [&str; 6] = ["fork", "_Fork", "daemon", "forkpty", "pthread_exit", "thrd_exit"];

/// A loop or function that stays serial, or with an unknown span the whole program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Omission {
    pub span: Span,
    pub words: String,
}

#[derive(Debug, Default)]
pub(crate) struct Forgone {
    /// With the form that each would have taken.
    loops: BTreeMap<LoopId, &'static str>,
    others: Vec<Omission>,
}

impl Forgone {
    /// Whether the whole program must stay serial.
    pub fn rules_out_threads(&mut self, module: &Module) -> bool {
        let is_called = |name: &&&str| module.find(name).is_some_and(|id| !module.is_defined(id));
        let cause = match PROCESS_CALLS.iter().find(is_called) {
            Some(name) => format!("the threads of OpenMP are not safe around `{name}`"),
            None if module.functions.values().any(|func| func.strict_float) => {
                "the threads of OpenMP do not share rounding modes and floating-point flags".to_owned()
            }
            None => return false,
        };
        self.others.push(Omission { span: Span::NONE, words: format!("the program stays serial: {cause}") });
        true
    }

    pub fn add(&mut self, form: &'static str, found: Findings) {
        for remark in found.remarks.iter().filter(|remark| remark.says != Says::Refused) {
            self.loops.entry(remark.source).or_insert(form);
        }
    }

    pub(super) fn add_tree(&mut self, span: Span) -> String {
        let words = "this recursion stays serial: OpenMP cannot check that its links make a tree".to_owned();
        self.others.push(Omission { span, words: words.clone() });
        words
    }
}

impl Plan {
    /// What stays serial because OpenMP cannot express its parallel form, by file and line.
    pub fn omissions(&self, module: &Module) -> Vec<Omission> {
        let mut omissions = self.forgone.others.clone();
        let reports = if self.forgone.loops.is_empty() { Vec::new() } else { self.loops(module) };
        for (&id, form) in &self.forgone.loops {
            let span = module.loops[id].span;
            if reports.iter().any(|report| report.span == span && report.verdict == Verdict::Serial) {
                let words = format!("this loop stays serial: OpenMP cannot express {form}");
                omissions.push(Omission { span, words });
            }
        }
        omissions.sort();
        omissions.dedup();
        omissions
    }
}
