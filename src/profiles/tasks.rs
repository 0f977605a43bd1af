//! What `asterix tasks` prints.

use asterix_profile::tasks::{Driver, Phase, Section, Selection, Task, TaskKind, Tasks};

use super::{amount, counted, percent, table};

/// Less of the work is left to the JSON.
const MIN_SHARE: f64 = 0.001;
const MAX_CALLERS: usize = 3;
const MAX_SECTIONS: usize = 6;
const MAX_PHASES: usize = 24;
const MAX_NAMED: usize = 4;

pub fn tasks_text(all: &Tasks) -> String {
    let large = all.tasks.iter().filter(|task| task.share >= MIN_SHARE);
    let row = |task: &Task| {
        let kind = task.kernel.as_deref().or((task.kind == TaskKind::Recursion).then_some("recursion"));
        let callers = task
            .called_from
            .iter()
            .map(|line| if line.file == task.line.file { line.line.to_string() } else { line.to_string() });
        let kind = kind.map_or(String::new(), |kind| format!(" ({kind})"));
        vec![
            percent(task.share),
            task.instances.to_string(),
            task.line.to_string(),
            task.function.clone() + &kind,
            some(callers, MAX_CALLERS),
        ]
    };
    let mut text = table(&["share", "instances", "task", "in", "called from"], 2, large.clone().map(row));
    let hidden = all.tasks.len() - large.count();
    let hidden = if hidden == 0 {
        String::new()
    } else {
        format!("; {hidden} under {} are not listed", percent(MIN_SHARE))
    };
    let (count, coverage) = (counted(all.tasks.len() as u64, "task"), percent(all.coverage));
    text += &format!("{count}, with {coverage} of {} operations{hidden}\n", amount(all.work));

    let drivers: String = all.drivers.iter().filter(|driver| driver.share >= MIN_SHARE).map(driver).collect();
    text.extend((!drivers.is_empty()).then(|| format!("\nLoops that run tasks\n{drivers}")));
    text += &schedule(all);
    let Tasks { baselines, .. } = all;
    let method = |(name, picked): (&str, &Selection)| {
        vec![percent(picked.share), picked.blocks.to_string(), picked.never_ran.to_string(), name.to_owned()]
    };
    let methods =
        [("tasks", &baselines.tasks), ("hot code", &baselines.hot_code), ("hot loops", &baselines.hot_loops)];
    text + "\n" + &table(&["share", "blocks", "never ran", "picked by"], 3, methods.map(method))
}

fn some(items: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let more = (items.len() > most).then(|| format!("{} more", items.len() - most));
    items.take(most).chain(more).collect::<Vec<_>>().join(", ")
}

fn driver(driver: &Driver) -> String {
    let scratch = some(driver.scratch.iter().map(|name| format!("`{name}`")), MAX_NAMED);
    let count = driver.iterations.round() as u64;
    let iterations = match driver.independent {
        _ if count <= 1 => counted(count, "iteration"),
        Some(true) if scratch.is_empty() => format!("{count} independent iterations"),
        Some(true) => format!("{count} independent iterations, given private scratch ({scratch})"),
        Some(false) => format!("{count} iterations, which pass data on"),
        None => format!("{count} iterations"),
    };
    format!("  {}: in {}: {}, {iterations}\n", driver.line, driver.function, percent(driver.share))
}

/// The sections with the most work, in their order.
fn schedule(all: &Tasks) -> String {
    if all.graph.is_none() {
        return "\nThere is no task graph or schedule, since the profile was made with --control-only.\n"
            .to_owned();
    }
    let work = |section: &Section| {
        section.phases.iter().map(|phase| phase.work as f64).sum::<f64>() * section.rounds as f64
    };
    let mut shown: Vec<usize> = (0..all.schedule.len()).collect();
    shown.sort_by(|&a, &b| work(&all.schedule[b]).total_cmp(&work(&all.schedule[a])));
    shown.truncate(MAX_SECTIONS);
    shown.sort_unstable();
    let mut text =
        String::from(if shown.is_empty() { "" } else { "\nFork-join schedule, given private scratch\n" });
    for section in shown.iter().map(|&at| &all.schedule[at]) {
        let when = section.of.as_ref().map_or("once".to_owned(), |line| {
            format!("in {} of {line}", counted(section.rounds as u64, "recorded iteration"))
        });
        text += &format!("  {when}\n");
        text.extend(section.phases.iter().take(MAX_PHASES).map(|each| phase(each, &all.tasks)));
        text.extend(
            (section.phases.len() > MAX_PHASES)
                .then(|| format!("    and {} more phases\n", section.phases.len() - MAX_PHASES)),
        );
    }
    text.extend(
        (all.schedule.len() > shown.len())
            .then(|| format!("  and {} smaller sections\n", all.schedule.len() - shown.len())),
    );
    text
}

fn phase(phase: &Phase, tasks: &[Task]) -> String {
    let part = |(&at, count): (&usize, _)| {
        let name = format!("{}:{}", tasks[at].function, tasks[at].line.line);
        if phase.tasks.len() == 1 { name } else { format!("{count} of {name}") }
    };
    format!("    width {}: {}\n", phase.width, some(phase.tasks.iter().map(part), MAX_NAMED))
}
