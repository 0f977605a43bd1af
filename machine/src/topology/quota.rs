//! How many cores the process's cgroups let it use.

use core::ffi::CStr;

use super::system::{ReadFile, number};

/// The tightest quota, in whole cores, of its groups and of their ancestors.
pub fn quota(read: ReadFile) -> Option<u64> {
    tightest(read(c"/proc/self/cgroup", &mut [0; 2048])?, read)
}

fn positive(text: &[u8]) -> Option<u64> {
    number(text).filter(|&number| number > 0)
}

fn tightest(groups: &[u8], read: ReadFile) -> Option<u64> {
    let of_line = |line: &[u8]| {
        let mut fields = line.splitn(3, |&byte| byte == b':').skip(1);
        let (controllers, path) = (fields.next()?, fields.next()?);
        let of_group = match controllers {
            b"" => version_2_quota,
            _ if controllers.split(|&byte| byte == b',').any(|name| name == b"cpu") => version_1_quota,
            _ => return None,
        };
        // A container sees its own group at the root of the mount, so the empty path counts too.
        let ends = (0..=path.len()).filter(|&end| path.get(end).is_none_or(|&byte| byte == b'/'));
        ends.filter_map(|end| of_group(&path[..end], read)).min()
    };
    groups.split(|&byte| byte == b'\n').filter_map(of_line).min()
}

fn version_2_quota(group: &[u8], read: ReadFile) -> Option<u64> {
    let mut buffer = [0; 64];
    let text = read_joined([b"/sys/fs/cgroup", group, b"/cpu.max"], &mut buffer, read)?;
    let mut numbers = text.split(|&byte| byte == b' ').map(positive);
    Some(numbers.next()??.div_ceil(numbers.next()??))
}

fn version_1_quota(group: &[u8], read: ReadFile) -> Option<u64> {
    let number = |file| positive(read_joined([b"/sys/fs/cgroup/cpu", group, file], &mut [0; 64], read)?);
    Some(number(b"/cpu.cfs_quota_us")?.div_ceil(number(b"/cpu.cfs_period_us")?))
}

fn read_joined<'a>(parts: [&[u8]; 3], buffer: &'a mut [u8], read: ReadFile) -> Option<&'a [u8]> {
    let mut path = [0; 512];
    path.iter_mut().zip(parts.into_iter().flatten()).for_each(|(place, &byte)| *place = byte);
    read(CStr::from_bytes_until_nul(&path).ok()?, buffer)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read<'a>(path: &CStr, _: &'a mut [u8]) -> Option<&'a [u8]> {
        match path.to_str().ok()? {
            "/sys/fs/cgroup/free/cpu.max" | "/sys/fs/cgroup/jobs/one/cpu.max" => Some(b"max 100000\n"),
            "/sys/fs/cgroup/jobs/cpu.max" => Some(b"250000 100000\n"),
            "/sys/fs/cgroup/cpu/box/cpu.cfs_quota_us" => Some(b"-1\n"),
            "/sys/fs/cgroup/cpu/cpu.cfs_quota_us" => Some(b"50000\n"),
            "/sys/fs/cgroup/cpu/cpu.cfs_period_us" => Some(b"100000\n"),
            _ => None,
        }
    }

    #[test]
    fn quotas_round_up_and_are_inherited() {
        assert_eq!(tightest(b"0::/free\n", read), None);
        assert_eq!(tightest(b"0::/jobs/one\n", read), Some(3));
        assert_eq!(tightest(b"5:cpuset:/jobs\n", read), None);
        assert_eq!(tightest(b"4:cpu,cpuacct:/box\n0::/jobs\n", read), Some(1));
    }
}
