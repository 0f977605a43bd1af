//! The processors of a described machine, and those of this one.

use std::ffi::{CStr, OsStr};
use std::fs;
use std::os::unix::ffi::OsStrExt;

use serde::{Deserialize, Serialize};

use super::Machine;
use crate::topology::{self, FULL_SPEED, Processor};

/// How a machine's `cores`, which count hardware threads, are grouped. Each level divides them evenly.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Topology {
    pub packages: u32,
    /// NUMA nodes and last-level caches, in all. There is at least one in each of the level above.
    pub nodes: u32,
    pub caches: u32,
    pub threads_per_core: u32,
    /// The last cores are slow ones.
    pub little_cores: u32,
    pub little_speed: f64,
}

impl Default for Topology {
    fn default() -> Topology {
        Topology { packages: 1, nodes: 1, caches: 1, threads_per_core: 1, little_cores: 0, little_speed: 0.5 }
    }
}

/// What a program may use of a machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Allowance {
    pub processors: Vec<Processor>,
    /// A cgroup's limit, in whole cores.
    pub quota: Option<u64>,
}

impl Allowance {
    /// As a built program would find it.
    pub fn detect() -> Allowance {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap_or("0");
        let mut processors = Vec::from_iter(topology::members(allowed.as_bytes()).map(Processor::plain));
        topology::describe(&mut processors, read_file);
        Allowance { processors, quota: topology::quota(read_file) }
    }

    /// All of it. As under Linux, the first thread of every core has a lower number than any second one.
    pub fn of(machine: &Machine) -> Allowance {
        let Topology { packages, nodes, caches, threads_per_core, little_cores, little_speed } =
            machine.topology;
        let (cores, nodes) = (machine.cores.div_ceil(threads_per_core), nodes.max(packages));
        let processor = |id: u32| {
            let (core, mut processor) = (id % cores, Processor::plain(id as u16));
            [processor.package, processor.node, processor.cache, processor.cluster, processor.core] =
                [packages, nodes, caches.max(nodes), cores, cores].map(|parts| (core * parts / cores) as u16);
            if core + little_cores >= cores {
                processor.speed = (little_speed * f64::from(FULL_SPEED)) as u16;
            }
            processor
        };
        Allowance { processors: (0..machine.cores).map(processor).collect(), quota: None }
    }

    /// The threads that a program starts unless it is told a number.
    pub fn threads(&self) -> usize {
        self.processors.len().min(self.quota.map_or(usize::MAX, |quota| quota as usize)).max(1)
    }
}

fn read_file<'a>(path: &CStr, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let bytes = fs::read(OsStr::from_bytes(path.to_bytes())).ok()?;
    let length = bytes.len().min(buffer.len());
    buffer[..length].copy_from_slice(&bytes[..length]);
    Some(&buffer[..length])
}
