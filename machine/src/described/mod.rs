//! A machine as the models see it. `detect` looks at this one, `calibrate` times it, and `file` reads any other.
//!
//! The defaults are rounded from what microbenchmarks find on a recent x86-64 virtual machine.

mod calibrate;
mod detect;
mod file;
mod layout;

use serde::{Deserialize, Serialize};

pub use self::file::Error;
pub use self::layout::{Allowance, Topology};

pub const MAX_CACHES: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Machine {
    pub name: String,
    pub cores: u32,
    pub gigahertz: f64,
    pub vector_bits: u32,
    /// From the nearest to the farthest.
    pub caches: Vec<CacheLevel>,
    pub memory: Memory,
    pub storage: Storage,
    pub threads: Threads,
    pub costs: Costs,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accelerators: Vec<Accelerator>,
    #[serde(skip_serializing_if = "is_typical")]
    pub topology: Topology,
    #[serde(skip_serializing_if = "is_typical")]
    pub network: Network,
}

fn is_typical<T: Default + PartialEq>(part: &T) -> bool {
    *part == T::default()
}

/// Between two such machines, through MPI.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Network {
    pub round_trip_ns: f64,
    pub gb_per_s: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CacheLevel {
    pub kib: u32,
    pub ways: u32,
    /// In cycles.
    pub latency: f64,
    pub bytes_per_cycle: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Memory {
    pub latency_ns: f64,
    /// What one core can read and write back, and what all can together.
    pub core_gb_per_s: f64,
    pub total_gb_per_s: f64,
    /// The first touch of 4 KiB.
    pub page_fault_ns: f64,
    /// How many times faster all cores together get fresh pages.
    pub page_fault_speedup: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Storage {
    pub gb_per_s: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Threads {
    /// Handing work to a worker that is awake, and learning that it is done.
    pub fork_ns: f64,
    /// Starting one worker.
    pub start_ns: f64,
    /// A core's speed while all are busy, over its speed alone.
    pub efficiency: f64,
}

/// How many instructions a core starts in a cycle, and the cycles that each takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Costs {
    pub issue_width: f64,
    pub vector_units: f64,
    pub load_ports: f64,
    pub store_ports: f64,
    /// The instructions that can be under way at once.
    pub window: u32,
    pub multiply: f64,
    pub divide: f64,
    pub float: f64,
    pub float_divide: f64,
    pub square_root: f64,
    pub misprediction: f64,
    /// Of `sin`, `exp` and their kin.
    pub math_call: f64,
}

/// Hardware that runs one kind of kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Accelerator {
    /// As in `--kernel FUNCTION=KIND`.
    pub kernel: String,
    pub count: u32,
    /// Over one core.
    pub speedup: f64,
    pub setup_ns: f64,
    /// Of the way there and back.
    pub gb_per_s: f64,
}

impl Costs {
    /// What the compiler optimizes for, so that a build does not depend on the machine that makes it.
    pub const TYPICAL: Costs = Costs {
        issue_width: 4.0,
        vector_units: 3.0,
        load_ports: 2.0,
        store_ports: 1.0,
        window: 200,
        multiply: 3.0,
        divide: 14.0,
        float: 3.0,
        float_divide: 13.0,
        square_root: 18.0,
        misprediction: 17.0,
        math_call: 49.0,
    };
}

impl Default for Costs {
    fn default() -> Costs {
        Costs::TYPICAL
    }
}

impl Default for Machine {
    fn default() -> Machine {
        let level = |kib, ways, latency, bytes_per_cycle| CacheLevel { kib, ways, latency, bytes_per_cycle };
        Machine {
            name: "unnamed".to_owned(),
            cores: 8,
            gigahertz: 3.5,
            vector_bits: 256,
            caches: vec![level(32, 8, 5.0, 64.0), level(1024, 8, 14.0, 24.0), level(32_768, 16, 80.0, 12.0)],
            memory: Memory::default(),
            storage: Storage::default(),
            threads: Threads::default(),
            costs: Costs::TYPICAL,
            accelerators: Vec::new(),
            topology: Topology::default(),
            network: Network::default(),
        }
    }
}

impl Default for Memory {
    fn default() -> Memory {
        Memory {
            latency_ns: 200.0,
            core_gb_per_s: 18.0,
            total_gb_per_s: 27.0,
            page_fault_ns: 3000.0,
            page_fault_speedup: 1.9,
        }
    }
}

impl Default for Network {
    fn default() -> Network {
        Network { round_trip_ns: 10_000.0, gb_per_s: 3.0 }
    }
}

impl Default for Storage {
    fn default() -> Storage {
        Storage { gb_per_s: 4.0 }
    }
}

impl Default for Threads {
    fn default() -> Threads {
        Threads { fork_ns: 250.0, start_ns: 45_000.0, efficiency: 0.96 }
    }
}

impl Machine {
    pub fn cycles(&self, nanoseconds: f64) -> f64 {
        nanoseconds * self.gigahertz
    }

    pub fn seconds(&self, cycles: f64) -> f64 {
        cycles / self.gigahertz / 1e9
    }
}
