//! Descriptions as TOML, and those that come with Asterix.

use serde::Deserialize;

use super::{MAX_CACHES, Machine};
use crate::cache::LINE_BYTES;

const VERSION: i64 = 1;
const MAX_UNITS: f64 = 4096.0;
/// The simulator keeps a word for each line.
const MAX_CACHE_KIB: f64 = (1 << 20) as f64;

const SHIPPED: [(&str, &str); 6] = [
    ("laptop", include_str!("../../descriptions/laptop.toml")),
    ("server-64", include_str!("../../descriptions/server-64.toml")),
    ("board-fft", include_str!("../../descriptions/board-fft.toml")),
    ("board-fft-gemm", include_str!("../../descriptions/board-fft-gemm.toml")),
    ("server-2x64", include_str!("../../descriptions/server-2x64.toml")),
    ("big-little", include_str!("../../descriptions/big-little.toml")),
];

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Syntax(#[from] toml::de::Error),
    #[error(transparent)]
    Writing(#[from] toml::ser::Error),
    #[error("it has version {0}, and this release reads version {VERSION}")]
    Version(i64),
    #[error("`{name}` is {value:?}, but must be from {least} to {most}")]
    Range { name: &'static str, value: f64, least: f64, most: f64 },
}

#[derive(Deserialize)]
struct Header {
    version: toml::Spanned<i64>,
}

impl Machine {
    pub fn shipped_names() -> impl Iterator<Item = &'static str> {
        SHIPPED.into_iter().map(|(name, _)| name)
    }

    pub fn shipped(name: &str) -> Option<Result<Machine, Error>> {
        SHIPPED.into_iter().find(|shipped| shipped.0 == name).map(|(_, text)| Machine::parse(text))
    }

    pub fn parse(text: &str) -> Result<Machine, Error> {
        let Header { version } = toml::from_str(text)?;
        if *version.get_ref() != VERSION {
            return Err(Error::Version(version.into_inner()));
        }
        // Spans survive the removal, so that a fault still has its line.
        let mut table = toml::de::DeTable::parse(text)?;
        table.get_mut().remove("version");
        let machine = Machine::deserialize(toml::de::Deserializer::from(table)).map_err(|mut error| {
            error.set_input(Some(text));
            error
        })?;
        machine.check()?;
        Ok(machine)
    }

    pub fn to_toml(&self) -> Result<String, Error> {
        Ok(format!("version = {VERSION}\n{}", toml::to_string(self)?))
    }

    fn check(&self) -> Result<(), Error> {
        let Machine { memory, threads, costs, topology, .. } = self;
        let positive = |name, value| (name, value, 0.001, 1e9);
        let mut ranges = vec![
            ("cores", self.cores.into(), 1.0, MAX_UNITS),
            ("vector_bits", self.vector_bits.into(), 64.0, 4096.0),
            ("the number of caches", self.caches.len() as f64, 1.0, MAX_CACHES as f64),
            ("efficiency", threads.efficiency, 0.01, 1.0),
            ("window", costs.window.into(), 1.0, 4096.0),
            ("page_fault_speedup", memory.page_fault_speedup, 1.0, MAX_UNITS),
            (
                "the number of accelerators",
                self.accelerators.iter().map(|a| f64::from(a.count)).sum(),
                0.0,
                MAX_UNITS,
            ),
            ("packages", topology.packages.into(), 1.0, self.cores.into()),
            ("nodes", topology.nodes.into(), 1.0, self.cores.into()),
            ("caches", topology.caches.into(), 1.0, self.cores.into()),
            ("threads_per_core", topology.threads_per_core.into(), 1.0, self.cores.into()),
            ("little_cores", topology.little_cores.into(), 0.0, self.cores.into()),
            ("little_speed", topology.little_speed, 0.01, 1.0),
            positive("round_trip_ns", self.network.round_trip_ns),
            positive("gb_per_s", self.network.gb_per_s),
            positive("gigahertz", self.gigahertz),
            positive("latency_ns", memory.latency_ns),
            positive("core_gb_per_s", memory.core_gb_per_s),
            positive("total_gb_per_s", memory.total_gb_per_s),
            positive("page_fault_ns", memory.page_fault_ns),
            positive("gb_per_s", self.storage.gb_per_s),
            positive("fork_ns", threads.fork_ns),
            positive("start_ns", threads.start_ns),
            positive("issue_width", costs.issue_width),
            positive("vector_units", costs.vector_units),
            positive("load_ports", costs.load_ports),
            positive("store_ports", costs.store_ports),
            positive("multiply", costs.multiply),
            positive("divide", costs.divide),
            positive("float", costs.float),
            positive("float_divide", costs.float_divide),
            positive("square_root", costs.square_root),
            positive("misprediction", costs.misprediction),
            positive("math_call", costs.math_call),
        ];
        for cache in &self.caches {
            let lines = (u64::from(cache.kib) << 10) / LINE_BYTES;
            ranges.extend([
                ("kib", cache.kib.into(), 1.0, MAX_CACHE_KIB),
                ("ways", cache.ways.into(), 1.0, lines.min(64) as f64),
                positive("latency", cache.latency),
                positive("bytes_per_cycle", cache.bytes_per_cycle),
            ]);
        }
        for accelerator in &self.accelerators {
            ranges.extend([
                positive("speedup", accelerator.speedup),
                ("setup_ns", accelerator.setup_ns, 0.0, 1e9),
                positive("gb_per_s", accelerator.gb_per_s),
            ]);
        }
        let outside = ranges.into_iter().find(|&(_, value, least, most)| !(least..=most).contains(&value));
        outside.map_or(Ok(()), |(name, value, least, most)| Err(Error::Range { name, value, least, most }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        Machine::parse(text).unwrap_err().to_string()
    }

    #[test]
    fn shipped_machines_open_under_their_names() {
        for name in Machine::shipped_names() {
            assert_eq!(Machine::shipped(name).unwrap().unwrap().name, name);
        }
    }

    #[test]
    fn version_1_opens_whole() {
        let text = include_str!("version-1.toml");
        let written = Machine::parse(text).unwrap().to_toml().unwrap();
        assert_eq!(written.parse::<toml::Table>().unwrap(), text.parse().unwrap());
    }

    #[test]
    fn what_is_left_out_is_typical() {
        let machine =
            Machine::parse("\u{feff}version = 1\r\ncores = 64\r\n[memory]\r\ntotal_gb_per_s = 400\r\n")
                .unwrap();
        assert_eq!((machine.cores, machine.memory.total_gb_per_s), (64, 400.0));
        assert_eq!(machine.caches, Machine::default().caches);
    }

    #[test]
    fn faults_are_named() {
        assert!(refusal("cores = 2").contains("missing field `version`"));
        assert!(refusal("version = 2\nfuture = 1").contains("it has version 2"));
        assert!(refusal("version = 1\n\ncoers = 2").contains("line 3"));
        assert_eq!(refusal("version = 1\ncores = 0"), "`cores` is 0.0, but must be from 1 to 4096");
        assert!(refusal("version = 1\ngigahertz = nan").contains("`gigahertz` is NaN"));
    }
}
