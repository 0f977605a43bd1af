//! What the system says of this machine. It takes no timing, so the answer is always the same.

use std::fs;
use std::path::Path;

use super::{MAX_CACHES, Machine};

const CACHES: &str = "/sys/devices/system/cpu/cpu0/cache";
/// A machine with more cores has more memory channels too.
const GB_PER_S_AND_CORE: f64 = 3.0;

impl Machine {
    /// The cores that this process may use, their vectors and their caches. All else is typical.
    pub fn detect() -> Machine {
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        let mut machine =
            Machine { name: "host".to_owned(), cores, vector_bits: vector_bits(), ..Machine::default() };
        let memory = &mut machine.memory;
        memory.total_gb_per_s = memory.total_gb_per_s.max(GB_PER_S_AND_CORE * f64::from(cores));
        memory.page_fault_speedup = memory.page_fault_speedup.max(f64::from(cores).sqrt());
        let found = data_caches(Path::new(CACHES));
        if !found.is_empty() {
            machine.caches.truncate(found.len());
        }
        for (level, (kib, ways)) in machine.caches.iter_mut().zip(found) {
            (level.kib, level.ways) = (kib, ways);
        }
        machine
    }
}

fn vector_bits() -> u32 {
    if is_x86_feature_detected!("avx512f") {
        512
    } else if is_x86_feature_detected!("avx2") {
        256
    } else {
        128
    }
}

/// The KiB and ways of each.
fn data_caches(folder: &Path) -> Vec<(u32, u32)> {
    let field = |index: u32, name: &str| fs::read_to_string(folder.join(format!("index{index}/{name}"))).ok();
    let number =
        |index, name| field(index, name)?.trim().trim_end_matches('K').parse().ok().filter(|&n| n > 0);
    let kinds = (0..).map_while(|index| Some((index, field(index, "type")?)));
    kinds
        .filter(|(_, kind)| kind.trim() != "Instruction")
        .map_while(|(index, _)| Some((number(index, "size")?, number(index, "ways_of_associativity")?)))
        .take(MAX_CACHES)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instruction_caches_are_left_out() {
        let folder = tempfile::tempdir().unwrap();
        for (index, fields) in
            [["Data", "48K", "12"], ["Instruction", "32K", "8"], ["Unified", "1280K", "10"]]
                .iter()
                .enumerate()
        {
            let level = folder.path().join(format!("index{index}"));
            fs::create_dir(&level).unwrap();
            for (name, text) in ["type", "size", "ways_of_associativity"].iter().zip(fields) {
                fs::write(level.join(name), format!("{text}\n")).unwrap();
            }
        }
        assert_eq!(data_caches(folder.path()), [(48, 12), (1280, 10)]);
    }

    #[test]
    fn this_machine_can_be_written_and_read() {
        let machine = Machine::detect();
        assert_eq!(Machine::parse(&machine.to_toml().unwrap()).unwrap(), machine);
    }
}
