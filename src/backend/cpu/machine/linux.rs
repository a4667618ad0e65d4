//! Facts about the machine on x86-64 Linux, where each is a line of a file. Reading those spares
//! users the build of sysinfo.

use std::fs::read_to_string;

/// A container's limit, in versions 1 and 2 of cgroups. The second says `max` where there is none.
const LIMITS: [&str; 2] =
    ["/sys/fs/cgroup/memory/memory.limit_in_bytes", "/sys/fs/cgroup/memory.max"];

/// The first value for `key` in a file of lines `key: value`.
fn look_up(path: &str, key: &str) -> Option<String> {
    let text = read_to_string(path).ok()?;
    let mut pairs = text.lines().filter_map(|line| line.split_once(':'));
    Some(pairs.find(|pair| pair.0.trim() == key)?.1.trim().into())
}

fn meminfo_bytes(key: &str) -> Option<u64> {
    look_up("/proc/meminfo", key)?.strip_suffix(" kB")?.parse::<u64>().ok()?.checked_mul(1024)
}

pub(super) fn processor_name() -> Option<String> {
    look_up("/proc/cpuinfo", "model name")
}

pub(super) fn memory_bytes() -> Option<u64> {
    let limits = LIMITS.iter().filter_map(|path| read_to_string(path).ok()?.trim().parse().ok());
    limits.chain(meminfo_bytes("MemTotal")).min()
}

pub(super) fn available_bytes() -> Option<u64> {
    meminfo_bytes("MemAvailable")
}

#[cfg(test)]
mod tests {
    use super::{super::portable, *};

    #[test]
    fn it_agrees_with_sysinfo() {
        assert_eq!(processor_name(), portable::processor_name());
        assert_eq!(memory_bytes(), portable::memory_bytes());
        // Other processes change it meanwhile.
        let (own, theirs) = (available_bytes().unwrap(), portable::available_bytes().unwrap());
        assert!(own / 4 < theirs && theirs / 4 < own, "{own} and {theirs}");
    }
}
