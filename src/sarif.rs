//! The verdicts of `explain` in SARIF 2.1.0, for editors and code review.

use std::path::Path;

use asterix_ir::{Module, Span};
use asterix_transform::{LoopReport, TaskReport, Verdict};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const RULES: [(Verdict, &str); 3] = [
    (Verdict::Serial, "It runs on one thread."),
    (Verdict::Guarded, "Threads share it if a check at run time passes."),
    (Verdict::Parallel, "Threads share it."),
];
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn log(module: &Module, loops: &[LoopReport], tasks: &[TaskReport]) -> Value {
    let of_loops = loops.iter().map(|report| {
        let advice = report.suggestion.as_ref().map_or(String::new(), |change| format!(". Try: {change}"));
        let text = format!("This loop is {}: {}{advice}", report.verdict.name(), report.reason);
        // Only what is worth a change to the source should draw the eye.
        let mut result = result(module, report.span, report.verdict, &text, report.suggestion.is_some());
        let obstacle = |(&span, id): (&Span, u32)| {
            json!({ "id": id, "physicalLocation": location(module, span), "message": { "text": "This keeps the loop serial." } })
        };
        result["relatedLocations"] = report.obstacles.iter().zip(0..).map(obstacle).collect();
        (report.span, result)
    });
    let of_tasks = tasks.iter().map(|task| {
        let text = format!("These calls are {}: {}", task.verdict.name(), task.reason);
        (task.span, result(module, task.span, task.verdict, &text, false))
    });
    let mut results = Vec::from_iter(
        of_loops.chain(of_tasks).filter(|(span, _)| span.is_known()).map(|(_, result)| result),
    );
    // A loop in a header comes once for each file that includes it.
    results.dedup();
    let rules =
        RULES.map(|(verdict, text)| json!({ "id": verdict.name(), "shortDescription": { "text": text } }));
    let driver = json!({ "name": "asterix", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": driver }, "results": results }] })
}

fn result(module: &Module, span: Span, verdict: Verdict, text: &str, is_warning: bool) -> Value {
    // In a message, brackets would make a link.
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({
        "ruleId": verdict.name(),
        "level": if is_warning { "warning" } else { "note" },
        "message": { "text": text },
        "locations": [{ "physicalLocation": location(module, span) }],
    })
}

/// A file under the current folder is relative to it, as review tools expect. Columns are left out, since macros move them.
fn location(module: &Module, span: Span) -> Value {
    let path = Path::new(module.files.get(span.file).map_or("", |file| file));
    let path = std::env::current_dir().ok().and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(path);
    let scheme = if path.is_absolute() { "file://" } else { "" };
    let uri =
        format!("{scheme}{}", utf8_percent_encode(path.to_string_lossy().trim_start_matches("./"), ESCAPED));
    json!({ "artifactLocation": { "uri": uri }, "region": { "startLine": span.line } })
}
