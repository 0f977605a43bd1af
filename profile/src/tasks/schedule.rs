//! The fork-join schedule: all glue that is ready runs, then all kernels that are ready run side by side, and so on.
//!
//! Only data that is passed orders them, so each kernel is taken to have scratch memory of its own.

use std::collections::BTreeMap;

use serde::Serialize;

use super::graph::{Unit, Units};
use super::{NodeKind, Task};
use crate::Profile;
use crate::program::Line;

/// A part of the run, or several recorded iterations of a loop that are alike.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Section {
    #[serde(rename = "loop")]
    pub of: Option<Line>,
    pub rounds: usize,
    pub phases: Vec<Phase>,
    /// In operations, for one round.
    pub glue_work: u64,
}

#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Phase {
    pub width: usize,
    /// The position of each task, and how many of its instances run.
    pub tasks: BTreeMap<usize, usize>,
    /// In operations.
    pub work: u64,
}

/// If no task is known for a kernel, all count as such.
pub(super) fn schedule(profile: &Profile, Units(units): &Units, tasks: &[Task]) -> Vec<Section> {
    let has_kernels = tasks.iter().any(|task| task.kernel.is_some());
    let kernel = |unit: &Unit| unit.node.task.filter(|&task| !has_kernels || tasks[task].kernel.is_some());
    let (mut sections, mut depths): (Vec<Section>, Vec<usize>) = (Vec::new(), Vec::new());
    for round in units.chunk_by(|a, b| a.round == b.round) {
        let of = round[0].round.of.map(|id| profile.program.line(profile.program.loops[id].position));
        let (mut section, first) =
            (Section { of, rounds: 1, phases: Vec::new(), glue_work: 0 }, depths.len());
        for unit in round {
            let ready = unit.inputs.range(first..).map(|(&from, _)| depths[from]).max().unwrap_or(0);
            depths.push(ready + usize::from(kernel(unit).is_some()));
            if let Some(task) = kernel(unit) {
                section.phases.resize_with(section.phases.len().max(ready + 1), Phase::default);
                let phase = &mut section.phases[ready];
                (phase.width, phase.work) = (phase.width + 1, phase.work + unit.node.work);
                *phase.tasks.entry(task).or_default() += 1;
            } else if unit.node.kind != NodeKind::Rest {
                section.glue_work += unit.node.work;
            }
        }
        match sections.last_mut() {
            _ if section.phases.is_empty() => {}
            Some(last) if last.is_like(&section) => last.rounds += 1,
            _ => sections.push(section),
        }
    }
    sections
}

impl Section {
    fn is_like(&self, other: &Section) -> bool {
        self.of.is_some()
            && self.of == other.of
            && self.phases.iter().map(|phase| &phase.tasks).eq(other.phases.iter().map(|phase| &phase.tasks))
    }
}
