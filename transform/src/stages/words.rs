//! What `explain` says of a pipeline, or of a loop that could not be one.

use std::collections::BTreeSet;

use asterix_analysis::streams::{Part, Refusal, Size, Stage, Subject};
use asterix_ir::{InstId, LoopId};

use super::choose::Plan;
use super::layout::Home;
use crate::Verdict;
use crate::plan::{Remark, Says};

/// A stage is named by the lines of this many of its costliest parts.
const NAMED_PARTS: usize = 3;

pub(super) fn shared(subject: &Subject, source: LoopId, plan: &Plan) -> Remark {
    let (pipeline, layout) = (&plan.pipeline, &plan.layout);
    let stages = Vec::from_iter(
        (0..pipeline.cycles.len()).filter_map(|stage| name_stage(subject, plan, Stage(stage))),
    );
    let mut items = Vec::from_iter(match layout.passed.len() {
        0 => None,
        1 => Some("1 value".to_owned()),
        count => Some(format!("{count} values")),
    });
    for (block, _) in pipeline.blocks.iter().zip(&layout.homes).filter(|(_, home)| **home != Home::Original) {
        let name = match subject.func.def(block.base) {
            asterix_ir::Def::Symbol(symbol) => Some(subject.module.symbols[symbol].source_name()),
            _ => subject
                .func
                .producer(block.base)
                .filter(|inst| !matches!(inst.op, asterix_ir::Op::Call(_)))
                .and_then(|inst| inst.text.as_deref()),
        };
        let name = name.map_or("a buffer".to_owned(), |name| format!("`{name}`"));
        items.push(if let Size::Fixed(bytes) = block.size {
            format!("{name} ({bytes} bytes)")
        } else {
            name
        });
    }
    let mut words = format!("it runs as a pipeline: {}", stages.join(", "));
    let items = if items.is_empty() { String::new() } else { format!(" of {}", items.join(", ")) };
    let least = pipeline.least_depth;
    words += &format!(
        "; its streams{items} hold 4 windows for each thread, and a bound of {least} is proved free of deadlock"
    );
    let checks = [
        (!pipeline.guard.is_true(), "each iteration keeps to its own elements"),
        (!pipeline.reordered.is_empty(), "the input is a regular file other than the output"),
    ];
    let checks = Vec::from_iter(checks.into_iter().filter(|check| check.0).map(|check| check.1));
    if !checks.is_empty() {
        words += &format!("; a run-time check must find that {}", checks.join(" and that "));
    }
    let verdict = if checks.is_empty() { Verdict::Parallel } else { Verdict::Guarded };
    Remark { source, says: Says::Shared("stages", verdict), words }
}

fn name_stage(subject: &Subject, plan: &Plan, stage: Stage) -> Option<String> {
    let pipeline = &plan.pipeline;
    let own = pipeline.body.units.iter().zip(&pipeline.stages).filter(|(_, own)| **own == Some(stage));
    let mut parts = Vec::from_iter(own.filter_map(|(unit, _)| match unit.part {
        Part::Inst(inst) => Some((unit.cycles, subject.func[inst].span)).filter(|part| part.1.is_known()),
        _ => None,
    }));
    parts.sort_by(|a, b| b.0.total_cmp(&a.0));
    let lines: BTreeSet<u32> = parts.iter().take(NAMED_PARTS).map(|part| part.1.line).collect();
    let lines = Vec::from_iter(lines.iter().map(u32::to_string));
    let place = match &lines[..] {
        [] => String::new(),
        [line] => format!(" (line {line})"),
        _ => format!(" (lines {})", lines.join(", ")),
    };
    Some(match stage {
        Stage::SOURCE if !pipeline.replay.carried.is_empty() => {
            format!("a serial source that replays its recurrences{place}")
        }
        _ if stage.is_pure() => format!("a pure stage that threads share{place}"),
        _ if lines.is_empty() => return None,
        Stage::SOURCE => format!("a serial source{place}"),
        _ if stage == pipeline.last() => format!("a serial sink{place}"),
        _ => format!("a serial stage{place}"),
    })
}

pub(super) fn refused(subject: &Subject, source: LoopId, refusal: Refusal) -> Option<Remark> {
    let place = |inst: InstId| subject.module.locate(subject.func[inst].span);
    let words = match refusal {
        Refusal::Unfit => return None,
        Refusal::LateExit(exit) => {
            format!("no pipeline can run ahead of the exit at {}, which depends on the work", place(exit))
        }
        Refusal::Deadlock => "its stages were not proved free of deadlock".to_owned(),
    };
    Some(Remark { source, says: Says::Refused, words })
}
