//! What each loop did.

use asterix_recorder::format::{FAR, Hazard};
use serde::Serialize;

use crate::Profile;
use crate::program::{Line, LoopId, Position, Recurrence, Site};
use crate::tasks::Hierarchy;

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Observation {
    #[serde(skip)]
    pub position: Position,
    /// As in [`crate::program::Loop`].
    #[serde(skip)]
    pub twins: u32,
    pub entries: u64,
    /// Over all entries.
    pub iterations: u64,
    pub most_iterations: u64,
    /// Of the program's work, with what it calls.
    pub share: f64,
    /// In operations.
    pub work: f64,
    /// The operations that must follow one another. `None` if memory was not followed.
    pub critical_path: Option<f64>,
    /// Flows come first, and the most frequent among them.
    pub dependences: Vec<Dependence>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Dependence {
    pub kind: Kind,
    /// The access in the earlier iteration, and that in the later.
    pub source: Access,
    pub sink: Access,
    /// The least, in iterations. `None` for one too far to be counted.
    pub distance: Option<u64>,
    /// In how many iterations it was seen.
    pub iterations: u64,
    /// If not, the two may have used neighbouring bytes, or they are library calls that are not followed.
    pub exact: bool,
    #[serde(skip)]
    pub is_opaque: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Flow,
    /// A flow through a variable in a register.
    Recurrence,
    Anti,
    Output,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Access {
    #[serde(flatten)]
    pub line: Line,
    pub text: String,
}

impl Dependence {
    /// Private copies of the memory would remove any other.
    pub fn passes_data(&self) -> bool {
        self.kind <= Kind::Recurrence
    }
}

impl Profile {
    /// Each loop of the program, also if it never ran.
    pub fn loops(&self) -> Vec<Observation> {
        let (hierarchy, total) = (Hierarchy::of(self), self.work().max(1.0));
        let work = hierarchy.work_of_loops();
        let observe = |(id, source): (LoopId, &crate::program::Loop)| {
            let ((entries, iterations, most_iterations), work) =
                (self.trips(id), work.get(&id).copied().unwrap_or_default());
            let dependences = self.dependences_of(id);
            // How far iterations overlap around a recurrence is not known.
            let is_chain = dependences.iter().any(|dependence| dependence.kind == Kind::Recurrence);
            let part = self
                .paths
                .get(&id)
                .map(|&(all, path)| if is_chain { 1.0 } else { path as f64 / all.max(1) as f64 });
            let critical_path = part.map(|part| (part * work).round());
            let (position, share, work) = (source.position, work / total, work.round());
            Observation {
                position,
                twins: source.twins,
                entries,
                iterations,
                most_iterations,
                share,
                work,
                critical_path,
                dependences,
            }
        };
        LoopId::all(&self.program.loops).map(observe).collect()
    }

    pub(crate) fn dependences_of(&self, id: LoopId) -> Vec<Dependence> {
        let access = |site: &Site| Access { line: self.program.line(site.position), text: site.text.clone() };
        let seen = self.dependences.range((id, Hazard::Flow, 0, 0)..).take_while(|(key, _)| key.0 == id);
        let in_memory = seen.map(|(_, seen)| Dependence {
            kind: [Kind::Flow, Kind::Anti, Kind::Output][seen.hazard as usize],
            source: access(&self.program.sites[seen.source]),
            sink: access(&self.program.sites[seen.sink]),
            distance: Some(seen.distance).filter(|&distance| distance < FAR),
            iterations: seen.iterations,
            exact: seen.is_exact && !self.program.sites[seen.sink].is_opaque,
            is_opaque: self.program.sites[seen.sink].is_opaque,
        });
        let (entries, trips, most) = self.trips(id);
        let recurrences = self.program.loops[id].recurrences.iter().map(|Recurrence { site, changed_in }| {
            (site, changed_in.map_or(u64::MAX, |block| self.counts[block]).min(trips.saturating_sub(entries)))
        });
        let in_registers =
            recurrences.filter(|&(_, changes)| most > 1 && changes > 0).map(|(site, changes)| Dependence {
                kind: Kind::Recurrence,
                source: access(site),
                sink: access(site),
                distance: Some(1),
                iterations: changes,
                exact: true,
                is_opaque: false,
            });
        let mut all: Vec<Dependence> = in_memory.chain(in_registers).collect();
        all.sort_by_key(|dependence| {
            (!dependence.passes_data(), !dependence.exact, std::cmp::Reverse(dependence.iterations))
        });
        all
    }

    /// Whether no iteration was seen to pass data to another.
    pub(crate) fn is_independent(&self, id: LoopId) -> bool {
        self.paths.contains_key(&id) && !self.dependences_of(id).iter().any(Dependence::passes_data)
    }
}
