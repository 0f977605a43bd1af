//! What `explain` says of a speculative loop.

use asterix_analysis::scratch::{Buffer, Part, Shape, Speculation};
use asterix_ir::{Function, InstId, Module};

use crate::plan::Place;

const NAMED: usize = 4;

pub(super) fn describe(module: &Module, func: &Function, for_loop: InstId, plan: &Speculation) -> String {
    let place = Place { module, home: func[for_loop].span };
    let name = |buffer: &Buffer| {
        let (inst, at) = (&func[buffer.first], place.words(func[buffer.first].span));
        let array = inst.text.as_deref().map(|text| text.split('[').next().unwrap_or(text));
        array.map_or(format!("the memory written at {at}"), |array| format!("`{array}` ({at})"))
    };
    let of_kind = |is_scratch: bool| {
        let buffers =
            plan.buffers.iter().filter(|buffer| matches!(buffer.shape, Shape::Scratch { .. }) == is_scratch);
        list(buffers.map(name).collect())
    };
    let exits = func.insts_in(func[for_loop].regions[0]).into_iter().filter(|&inst| {
        func[inst]
            .regions
            .iter()
            .any(|region| plan.dead_ends.contains(region) || plan.ways_out.contains(region))
    });
    let checks = [
        of_kind(true).map(|names| format!("the private copies of {names} are written before they are read")),
        of_kind(false).map(|names| format!("each iteration keeps to its own slice of {names}")),
        list(exits.map(|inst| place.words(func[inst].span)).collect())
            .map(|lines| format!("the exit at {lines} is not taken")),
    ];
    let checks: Vec<String> = checks.into_iter().flatten().collect();
    let mut words = format!("threads run it speculatively, checking that {}", checks.join(", and that "));
    let body = &func[func[for_loop].regions[0]];
    let tail = body
        .insts
        .iter()
        .zip(&plan.parts)
        .filter(|(_, part)| **part == Part::Tail)
        .map(|(&inst, _)| func[inst].span);
    let mut spans: Vec<_> = tail.filter(|span| span.is_known()).collect();
    spans.sort();
    if let Some(lines) = list(spans.into_iter().map(|span| place.words(span)).collect()) {
        words += &format!("; the work at {lines} follows in order");
    }
    words
}

fn list(mut items: Vec<String>) -> Option<String> {
    items.dedup();
    if items.len() > NAMED + 1 {
        let more = items.split_off(NAMED).len();
        items.push(format!("{more} more"));
    }
    let last = items.pop()?;
    Some(if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) })
}
