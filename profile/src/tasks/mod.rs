//! A program's coarse tasks, the data that their instances pass, and the schedule which that allows.
//!
//! `markov` simplifies each function's control graph, and `cycles` finds the cycles in it. `hierarchy` joins those across
//! calls, and `select` picks the tasks. `graph` finds their instances among the recorded epochs, and `schedule` orders
//! them. `baselines` has what simpler methods would pick.

mod baselines;
mod cycles;
mod graph;
mod hierarchy;
mod markov;
mod schedule;
mod select;

use serde::Serialize;

pub use self::baselines::{Baselines, Selection};
pub use self::graph::{Edge, Graph, Node, NodeKind};
pub(crate) use self::hierarchy::Hierarchy;
pub use self::markov::{ControlEdge, ControlGraph, ControlNode};
pub use self::schedule::{Phase, Section};
use crate::Profile;
use crate::program::Line;

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Tasks {
    /// In operations.
    pub work: f64,
    /// The share of that in tasks.
    pub coverage: f64,
    /// The largest first.
    pub tasks: Vec<Task>,
    pub drivers: Vec<Driver>,
    pub baselines: Baselines,
    /// `None` if memory was not followed.
    pub graph: Option<Graph>,
    pub schedule: Vec<Section>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Task {
    #[serde(flatten)]
    pub line: Line,
    pub function: String,
    pub kind: TaskKind,
    /// Such as `fft`, by a label or by recognition.
    pub kernel: Option<String>,
    pub share: f64,
    pub instances: u64,
    /// The runs of its most frequent block in an average instance.
    pub frequency: f64,
    /// Of the likeliest way around its outermost cycle.
    pub probability: Option<f64>,
    pub called_from: Vec<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskKind {
    Loop,
    Recursion,
    Function,
}

/// A loop that runs tasks.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Driver {
    #[serde(flatten)]
    pub line: Line,
    pub function: String,
    pub share: f64,
    /// Of an average run.
    pub iterations: f64,
    /// Whether no iteration passed data to another. `None` if memory was not followed.
    pub independent: Option<bool>,
    /// What its iterations overwrite in turn, and so would each need a copy of.
    pub scratch: Vec<String>,
}

impl Profile {
    pub fn tasks(&self) -> Tasks {
        let hierarchy = Hierarchy::of(self);
        let select::Chosen { tasks, scopes, drivers, blocks } = select::select(self, &hierarchy);
        let units = self.memory.as_ref().map(|memory| graph::Units::of(self, memory, &scopes));
        Tasks {
            work: self.work(),
            coverage: tasks.iter().map(|task| task.share).sum::<f64>().clamp(0.0, 1.0) + 0.0,
            baselines: Baselines::of(self, &blocks),
            schedule: units.iter().flat_map(|units| schedule::schedule(self, units, &tasks)).collect(),
            graph: units.map(graph::Units::into_graph),
            tasks,
            drivers,
        }
    }
}
