//! A profile beside the program that is being compiled: what it says of each loop, for the planner, `explain` and `estimate`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use asterix_ir::{LoopId, Module, Observed, Span};
use asterix_oracle::forecast::{Counts, LoopCount};
use asterix_profile::Profile;
use asterix_profile::loops::{Access, Dependence, Kind, Observation};
use asterix_profile::program::Position;
use asterix_transform::{LoopReport, Verdict};
use serde::Serialize;

use super::{amount, counted, identify, percent, read, refusal};

/// `explain` lists so many dependences of a loop, and its JSON all.
const LISTED: usize = 3;
/// A flow in this share of the iterations makes speculation on it hopeless.
const FREQUENT: f64 = 0.25;

pub struct Guide {
    loops: BTreeMap<LoopId, Observation>,
    profile: Profile,
}

#[derive(Serialize)]
pub struct Finding<'a> {
    /// For a loop that no proof has freed.
    status: Option<Status>,
    #[serde(flatten)]
    observation: &'a Observation,
}

#[derive(Clone, Copy, Serialize)]
enum Status {
    #[serde(rename = "really dependent")]
    Dependent,
    #[serde(rename = "not proved, never seen")]
    Unseen,
    #[serde(rename = "unclear")]
    Unclear,
}

fn file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or_default().to_owned()
}

impl Guide {
    /// Refuses a profile of other sources.
    pub fn read(path: &Path, module: &Module) -> Result<Guide> {
        let profile = read(path)?;
        // Only the last part of a path counts: a program may be built from another folder.
        let mut loops = BTreeMap::<_, Observation>::new();
        for observation in profile.loops() {
            let Position(_, line, column) = observation.position;
            let key = (
                file_name(&profile.program.line(observation.position).file),
                line,
                column,
                observation.twins,
            );
            loops.insert(key, observation);
        }
        ensure_same_sources(&profile, module).with_context(|| refusal(path))?;
        let own = module.twins_of_loops().filter_map(|(id, twins)| {
            let Span { file, line, column } = module.loops[id].span;
            Some((id, loops.remove(&(file_name(module.files.get(file)?), line, column, twins))?))
        });
        Ok(Guide { loops: own.collect(), profile })
    }

    /// Gives each function what the planner may use.
    pub fn apply(&self, module: &mut Module) {
        let observed = |id: LoopId| {
            let seen = self.loops.get(&id).filter(|seen| seen.entries > 0)?;
            let is_frequent = |dependence: &&Dependence| {
                dependence.kind == Kind::Flow
                    && dependence.exact
                    && dependence.iterations as f64 >= FREQUENT * seen.iterations as f64
            };
            let flows = seen
                .dependences
                .iter()
                .filter(is_frequent)
                .map(|dependence| dependence.sink.line.line)
                .collect();
            Some(Observed {
                trips: seen.iterations as f64 / seen.entries as f64,
                most_trips: seen.most_iterations,
                flows,
            })
        };
        let all: Arc<[Option<Observed>]> = module.loops.keys().map(observed).collect();
        module.functions.values_mut().for_each(|func| func.observed = all.clone());
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub fn counts(&self, module: &Module) -> Counts {
        let runs = self.profile.runs().max(1) as f64;
        let loops = self.loops.iter().map(|(&id, seen)| {
            let [entries, iterations, work] =
                [seen.entries as f64, seen.iterations as f64, seen.work].map(|sum| sum / runs);
            (
                id,
                LoopCount {
                    span: module.loops[id].span,
                    entries,
                    iterations,
                    most_iterations: seen.most_iterations as f64,
                    work,
                },
            )
        });
        let mut calls = BTreeMap::new();
        for (name, count) in self.profile.calls_by_function() {
            *calls.entry(name.to_owned()).or_default() += count as f64 / runs;
        }
        let starts = || {
            module
                .loops
                .values()
                .map(|source| source.span)
                .chain(module.functions.values().map(|func| func.span))
        };
        let found = self.profile.tasks();
        let tasks = found.tasks.iter().filter_map(|task| {
            let is_there = |span: &Span| {
                span.line == task.line.line
                    && module
                        .files
                        .get(span.file)
                        .is_some_and(|file| file_name(file) == file_name(&task.line.file))
            };
            Some((starts().find(is_there)?, task.share * found.work / runs))
        });
        let tasks = tasks.collect();
        Counts { work: self.profile.work() / runs, loops: loops.collect(), calls, tasks }
    }

    pub fn finding(&self, report: &LoopReport) -> Option<Finding<'_>> {
        let observation = self.loops.get(&report.id)?;
        let is_open = report.is_unproved && report.verdict != Verdict::Parallel;
        let is_serial = report.verdict == Verdict::Serial;
        let status = match &observation.dependences[..] {
            _ if observation.critical_path.is_none() || observation.most_iterations < 2 => None,
            [] => is_open.then_some(Status::Unseen),
            all if all.iter().any(|each| each.exact) => (is_open || is_serial).then_some(Status::Dependent),
            _ => is_open.then_some(Status::Unclear),
        };
        Some(Finding { status, observation })
    }
}

/// Each file that the profile names must be there unchanged, under whatever folder.
fn ensure_same_sources(profile: &Profile, module: &Module) -> Result<()> {
    for file in &profile.program.files {
        let Some((_, digest)) = file.identity else { continue };
        let mut namesakes =
            module.files.values().filter(|path| file_name(path) == file_name(&file.path)).peekable();
        ensure!(namesakes.peek().is_some(), "it is of another program, which has {}", file.path);
        let is_same = namesakes.any(|path| identify(path).is_none_or(|now| now.1 == digest));
        ensure!(is_same, "it is stale: {} has changed since; run `asterix profile` again", file.path);
    }
    Ok(())
}

impl Finding<'_> {
    pub fn share(&self) -> f64 {
        self.observation.share
    }

    /// Lines for `explain`, of a loop in this file.
    pub fn lines(&self, file: &str) -> Vec<String> {
        let seen = self.observation;
        if seen.entries == 0 {
            return vec!["profile: it never ran".to_owned()];
        }
        let trips = amount(seen.iterations as f64 / seen.entries as f64);
        let mut first = format!(
            "profile: {} of the work, in {} of {trips} iterations",
            percent(seen.share),
            counted(seen.entries, "run")
        );
        if let Some(path) = seen.critical_path.filter(|&path| path > 0.0) {
            first += &format!(
                "; work {}, critical path {} (parallelism {:.1})",
                amount(seen.work),
                amount(path),
                seen.work / path
            );
        }
        let reuses = !seen.dependences.iter().any(Dependence::passes_data);
        let verdict = self.status.map(|status| match status {
            Status::Dependent if reuses => "really dependent, but only by reusing memory:".to_owned(),
            Status::Dependent => "really dependent:".to_owned(),
            Status::Unclear => "unclear:".to_owned(),
            Status::Unseen => {
                "not proved, never seen: no iteration depended on another in the profile".to_owned()
            }
        });
        let mut known = BTreeSet::new();
        let all = seen.dependences.iter().map(|dependence| format!("  {}", words(dependence, file)));
        let listed =
            all.filter(|line| known.insert(line.clone())).collect::<Vec<_>>().into_iter().take(LISTED);
        let more = (known.len() > LISTED).then(|| format!("  and {} more", known.len() - LISTED));
        let is_told = verdict.is_some();
        [first].into_iter().chain(verdict).chain(listed.chain(more).filter(|_| is_told)).collect()
    }
}

fn words(dependence: &Dependence, file: &str) -> String {
    let access = |Access { line, text, .. }: &Access| {
        let place = if file_name(&line.file) == file_name(file) {
            format!("line {}", line.line)
        } else {
            line.to_string()
        };
        if text.is_empty() { format!("a value ({place})") } else { format!("`{text}` ({place})") }
    };
    let (sink, source) = (access(&dependence.sink), access(&dependence.source));
    let (does, did) = match dependence.kind {
        _ if dependence.is_opaque => return format!("what {sink} reads and writes is not followed"),
        Kind::Recurrence => return format!("{sink} comes from the iteration before"),
        Kind::Flow => ("reads", "wrote"),
        Kind::Anti => ("overwrites", "read"),
        Kind::Output => ("overwrites", "wrote"),
    };
    let distance = dependence
        .distance
        .map_or("thousands of iterations".to_owned(), |distance| counted(distance, "iteration"));
    let doubt = if dependence.exact { "" } else { ", or bytes beside it" };
    format!(
        "{sink} {does} what {source} {did}{doubt}, at a distance of {distance}, in {}",
        counted(dependence.iterations, "iteration")
    )
}
