//! `asterix tasks`

use anyhow::{Context, Result};
use clap::Args;

use crate::output;
use crate::profiles::{self, KernelFlags, Profiles};

#[derive(Args)]
pub struct Tasks {
    #[command(flatten)]
    profiles: Profiles,

    #[command(flatten)]
    kernels: KernelFlags,

    /// Print the tasks, their graph and the schedule as JSON
    #[arg(long, group = "form")]
    json: bool,

    /// Print the graph for Graphviz
    #[arg(long, group = "form")]
    dot: bool,

    /// With --json or --dot, print the simplified Markov control graph instead
    #[arg(long, requires = "form")]
    control: bool,
}

impl Tasks {
    pub fn run(self) -> Result<()> {
        let mut profile = self.profiles.read()?;
        let labels = self.kernels.labels(|name| profile.program.defines(name))?;
        profile.program.kernels.extend(labels);
        if !self.json {
            profile.program.shorten_paths();
        }
        if self.control {
            let graph = profile.control_graph();
            return if self.json {
                output::print_json(&graph)
            } else {
                output::print(profiles::control_dot(&graph))
            };
        }
        let tasks = profile.tasks();
        if self.dot {
            let graph = tasks
                .graph
                .as_ref()
                .context("there is no task graph, since the profile was made with --control-only")?;
            return output::print(profiles::tasks_dot(graph, &tasks.tasks));
        }
        if self.json { output::print_json(&tasks) } else { output::print(profiles::tasks_text(&tasks)) }
    }
}
