//! What Linux says of its processors. Where it says nothing, they stay [plain](Processor::plain).

use core::ffi::CStr;
use core::fmt::{self, Write};

use super::{FULL_SPEED, Processor};

const NODES: &str = "/sys/devices/system/node";
const CPUS: &str = "/sys/devices/system/cpu";
/// A list in which nothing is consecutive, on the largest machines.
const LIST_BYTES: usize = 4096;

/// Gives as much of a file as fits the buffer.
pub type ReadFile = for<'a> fn(&CStr, &'a mut [u8]) -> Option<&'a [u8]>;

struct Path([u8; 96], usize);

impl Write for Path {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let place = self.0.get_mut(self.1..self.1 + text.len()).ok_or(fmt::Error)?;
        place.copy_from_slice(text.as_bytes());
        self.1 += text.len();
        Ok(())
    }
}

fn text<'a>(read: ReadFile, name: fmt::Arguments, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let mut path = Path([0; _], 0);
    path.write_fmt(name).ok()?;
    read(CStr::from_bytes_until_nul(&path.0).ok()?, buffer)
}

pub(super) fn number(text: &[u8]) -> Option<u64> {
    str::from_utf8(text.trim_ascii()).ok()?.parse().ok()
}

/// The numbers of a list such as `0-3,8`.
pub fn members(list: &[u8]) -> impl Iterator<Item = u16> {
    let range = |item: &[u8]| {
        let mut ends = item.split(|&byte| byte == b'-').map(|end| u16::try_from(number(end)?).ok());
        let first = ends.next()??;
        Some(first..=ends.next().unwrap_or(Some(first))?)
    };
    list.split(|&byte| byte == b',').filter_map(range).flatten()
}

pub fn has_several_nodes(read: ReadFile) -> bool {
    text(read, format_args!("{NODES}/online"), &mut [0; 64])
        .is_some_and(|list| members(list).nth(1).is_some())
}

/// Fills in plain processors, which are sorted by their ids.
pub fn describe(processors: &mut [Processor], read: ReadFile) {
    let mut buffer = [0; LIST_BYTES];
    for node in members(text(read, format_args!("{NODES}/online"), &mut [0; 256]).unwrap_or_default()) {
        let list = text(read, format_args!("{NODES}/node{node}/cpulist"), &mut buffer).unwrap_or_default();
        assign(processors, list, |processor| processor.node = node);
    }
    group(processors, read, "topology/core_siblings_list", |processor| &mut processor.package);
    group(processors, read, "topology/thread_siblings_list", |processor| &mut processor.core);
    processors.iter_mut().for_each(|processor| processor.cluster = processor.core);
    // On x86-64 the first two are the first level's.
    group(processors, read, "cache/index2/shared_cpu_list", |processor| &mut processor.cluster);
    group(processors, read, "cache/index3/shared_cpu_list", |processor| &mut processor.cache);
    set_speeds(processors, read);
}

fn assign(processors: &mut [Processor], list: &[u8], change: impl Fn(&mut Processor)) {
    for id in members(list) {
        if let Ok(at) = processors.binary_search_by_key(&id, |processor| processor.id) {
            change(&mut processors[at]);
        }
    }
}

/// Numbers the groups that a file lists, and reads it for one member of each.
fn group(processors: &mut [Processor], read: ReadFile, file: &str, field: fn(&mut Processor) -> &mut u16) {
    const UNSEEN: [u16; super::LEVELS] = [0; _];
    const SEEN: [u16; super::LEVELS] = [1; _];
    let (mut buffer, mut count) = ([0; LIST_BYTES], 0);
    for at in 0..processors.len() {
        let Processor { id, ordinals, .. } = processors[at];
        if ordinals == UNSEEN {
            let Some(list) = text(read, format_args!("{CPUS}/cpu{id}/{file}"), &mut buffer) else { break };
            assign(processors, list, |processor| (*field(processor), processor.ordinals) = (count, SEEN));
            count += 1;
        }
    }
    processors.iter_mut().for_each(|processor| processor.ordinals = UNSEEN);
}

/// By the scheduler's capacities or, where those are all alike, by the highest clocks.
fn set_speeds(processors: &mut [Processor], read: ReadFile) {
    for (file, unit) in [("cpu_capacity", 1), ("cpufreq/cpuinfo_max_freq", 1000)] {
        let figure = |id: u16| number(text(read, format_args!("{CPUS}/cpu{id}/{file}"), &mut [0; 32])?);
        let is_known = processors.iter_mut().all(|processor| {
            processor.speed =
                figure(processor.id).and_then(|figure| (figure / unit).try_into().ok()).unwrap_or(0);
            processor.speed > 0
        });
        let most = processors.iter().map(|processor| u32::from(processor.speed)).max().unwrap_or(1);
        for Processor { speed, .. } in processors.iter_mut() {
            *speed = if is_known {
                (u32::from(*speed) * u32::from(FULL_SPEED) / most).max(1) as u16
            } else {
                FULL_SPEED
            };
        }
        if processors.iter().any(|processor| processor.speed != FULL_SPEED) {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two packages and nodes. The first has a core of two threads, and the second two slow cores under one L2.
    fn read<'a>(path: &CStr, _: &'a mut [u8]) -> Option<&'a [u8]> {
        let path = path.to_str().ok()?.strip_prefix("/sys/devices/system/")?;
        let (owner, file) =
            path.strip_prefix("cpu/cpu").and_then(|rest| rest.split_once('/')).unwrap_or(("", path));
        Some(match (owner, file) {
            (_, "node/online") => b"0,2\n",
            (_, "node/node0/cpulist") => b"0,3\n",
            (_, "node/node2/cpulist") => b"1-2\n",
            (_, "cpu_capacity") => b"1024\n",
            ("0" | "3", "cpufreq/cpuinfo_max_freq") => b"4000000\n",
            (_, "cpufreq/cpuinfo_max_freq") => b"3000000\n",
            ("0" | "3", _) => b"0,3\n",
            ("1", "topology/thread_siblings_list") => b"1\n",
            ("2", "topology/thread_siblings_list") => b"2\n",
            _ => b"1-2\n",
        })
    }

    #[test]
    fn every_level_is_found() {
        let mut processors = [0, 1, 2, 3].map(Processor::plain);
        describe(&mut processors, read);
        let found = processors.map(|processor| (processor.path(), processor.speed));
        let expected = [
            ([0, 0, 0, 0, 0, 0], 256),
            ([1, 2, 1, 1, 1, 1], 192),
            ([1, 2, 1, 1, 2, 2], 192),
            ([0, 0, 0, 0, 0, 3], 256),
        ];
        assert_eq!(found, expected);
        assert!(has_several_nodes(read));
    }

    #[test]
    fn without_files_each_processor_is_a_core() {
        let mut processors = [4, 9].map(Processor::plain);
        describe(&mut processors, |_, _| None);
        assert_eq!(processors, [4, 9].map(Processor::plain));
    }
}
