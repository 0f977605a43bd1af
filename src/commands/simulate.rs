//! `asterix simulate`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use asterix_machine::schedule::Policy;
use asterix_oracle::tasks::{Job, Task, schedule, units};
use asterix_profile::Profile;
use clap::{Args, value_parser};

use crate::driver::Destination;
use crate::machines::MachineFlag;
use crate::output;
use crate::profiles::{KernelFlags, read_fresh};
use crate::schedules::Comparison;

/// Of tasks, and of tasks times units, which bound the memory and the time.
const MAX_TASKS: u64 = 2_000_000;
const MAX_OFFERS: u64 = 500_000_000;

#[derive(Args)]
pub struct Simulate {
    /// Profiles that followed memory; each is one kind of job
    #[arg(value_name = "PROFILE", required = true)]
    profiles: Vec<PathBuf>,

    #[command(flatten)]
    machine: MachineFlag,

    /// How many jobs of each kind arrive, the kinds in turn
    #[arg(long, value_name = "N", default_value = "1", value_parser = value_parser!(u32).range(1..))]
    instances: u32,

    /// How many jobs arrive in a second [default: all at once]
    #[arg(long, value_name = "JOBS", value_parser = rate)]
    rate: Option<f64>,

    /// The policies to compare, the baseline first
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "met,rr,eft", value_parser = policy)]
    scheduler: Vec<Policy>,

    #[command(flatten)]
    kernels: KernelFlags,

    /// Also draw the Gantt charts, as SVG, in this file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,

    /// Print the result as JSON, with every task's unit and times
    #[arg(long)]
    json: bool,
}

fn rate(text: &str) -> Result<f64> {
    text.parse()
        .ok()
        .filter(|rate| (1e-3..=1e12).contains(rate))
        .context("expected a number from 0.001 to 1e12")
}

fn policy(name: &str) -> Result<Policy> {
    Policy::named(name.as_bytes()).context("expected rr, met or eft")
}

impl Simulate {
    pub fn run(self) -> Result<()> {
        let machine = self.machine.read()?;
        let chart = self.chart.as_deref().map(|path| {
            Destination::for_text(path)?.sparing(self.profiles.iter().chain(&self.machine.machine))
        });
        let chart = chart.transpose()?;
        let graphs = self.graphs()?;
        let tasks =
            u64::from(self.instances) * graphs.iter().map(|graph| graph.len().max(1) as u64).sum::<u64>();
        let most = MAX_TASKS.min(MAX_OFFERS / units(&machine).len() as u64);
        ensure!(
            tasks <= most,
            "the jobs have {tasks} tasks, and at most {most} can be simulated on this machine"
        );
        let kinds = graphs.iter().cycle().take(self.instances as usize * graphs.len());
        let arrival = |number: u32| self.rate.map_or(0, |rate| (f64::from(number) * 1e9 / rate) as u64);
        let jobs: Vec<Job> =
            kinds.zip(0..).map(|(tasks, number)| Job { tasks, arrival_ns: arrival(number) }).collect();
        let schedules = self.scheduler.iter().map(|&policy| schedule(&jobs, &machine, policy)).collect();
        let kinds = self.profiles.iter().map(|path| path.display().to_string()).collect();
        let comparison = Comparison { machine: &machine, kinds, jobs: &jobs, schedules };
        if let Some(destination) = chart {
            let scratch = crate::driver::Scratch::new()?;
            let path = scratch.path("chart.svg")?;
            comparison.draw(&path).context("cannot draw the chart")?;
            destination.install(&path)?;
        }
        if self.json { output::print_json(&comparison.json()) } else { output::print(comparison.text()) }
    }

    fn graphs(&self) -> Result<Vec<Vec<Task>>> {
        let profiles = self
            .profiles
            .iter()
            .map(|path| read_fresh(std::slice::from_ref(path)))
            .collect::<Result<Vec<_>>>()?;
        let labels =
            self.kernels.labels(|name| profiles.iter().any(|profile| profile.program.defines(name)))?;
        let graph = |(mut profile, path): (Profile, &PathBuf)| {
            profile.program.kernels.extend(labels.clone());
            task_graph(&profile).with_context(|| {
                format!("{} has no task graph, since it was made with --control-only", path.display())
            })
        };
        profiles.into_iter().zip(&self.profiles).map(graph).collect()
    }
}

fn task_graph(profile: &Profile) -> Option<Vec<Task>> {
    let found = profile.tasks();
    let graph = found.graph?;
    let mut tasks = Vec::from_iter(graph.nodes.iter().map(|node| Task {
        work: node.work as f64,
        bytes: node.ranges.iter().map(|range| range.bytes as f64).sum(),
        kernel: node.task.and_then(|task| found.tasks[task].kernel.clone()),
        inputs: Vec::new(),
    }));
    graph
        .edges
        .iter()
        .filter(|edge| edge.from < edge.to)
        .for_each(|edge| tasks[edge.to].inputs.push(edge.from));
    Some(tasks)
}
