//! `check`, `explain`, `estimate`, `simulate`, `report`, `topology`, `--distributed`, the back ends,
//! profiles, the hints and the release archive, as a user meets them.

mod backends;
mod check;
mod distributed;
mod estimate;
mod explain;
mod fast_math;
mod forecast;
mod hints;
mod install;
mod profile_views;
mod profiles;
#[allow(dead_code, reason = "shared with other tests")]
mod project;
mod promises;
mod reassociation;
mod report;
mod simulate;
mod topology;
mod tune;

use project::{Project, assert_says};
use serde_json::Value;

/// What a command prints as JSON, given that it exits with this status.
#[track_caller]
fn json(project: &Project, line: &str, status: i32) -> Value {
    let outcome = project.run(line);
    assert_eq!(outcome.status.code(), Some(status), "{line}: {}{}", outcome.stdout_text(), outcome.stderr);
    serde_json::from_slice(&outcome.stdout)
        .unwrap_or_else(|error| panic!("{line}: {error}\n{}", outcome.stderr))
}

#[track_caller]
fn loops(project: &Project, arguments: &str) -> Vec<Value> {
    json(project, &format!("asterix explain --json {arguments}"), 0)["loops"].as_array().unwrap().clone()
}

/// The verdicts of all loops, in order, with spaces between.
#[track_caller]
fn verdicts(project: &Project, arguments: &str) -> String {
    let loops = loops(project, arguments);
    loops.iter().map(|found| found["verdict"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}
