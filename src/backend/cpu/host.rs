//! What the operating system says about this machine.

use std::{fs, sync::LazyLock};

/// The value of the first `key: value` line of a file under `/proc`.
fn proc_field(file: &str, key: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim().to_owned())
}

pub(super) fn processor_name() -> String {
    proc_field("/proc/cpuinfo", "model name")
        .unwrap_or_else(|| format!("{} processor", std::env::consts::ARCH))
}

/// The host's memory, or the limit of the process's container if that is lower.
pub(crate) fn memory_bytes() -> usize {
    static BYTES: LazyLock<usize> = LazyLock::new(|| {
        let limit = fs::read_to_string("/sys/fs/cgroup/memory.max").ok();
        let limit = limit.and_then(|text| text.trim().parse().ok());
        physical_bytes().min(limit.unwrap_or(usize::MAX))
    });
    *BYTES
}

#[cfg(unix)]
fn physical_bytes() -> usize {
    // SAFETY: `sysconf` only reads a setting.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    usize::try_from(pages).map_or(isize::MAX as usize, |pages| pages.saturating_mul(page_bytes()))
}

/// Unknown here, so the allocator alone decides what is too much.
#[cfg(not(unix))]
fn physical_bytes() -> usize {
    isize::MAX as usize
}

#[cfg(unix)]
pub(super) fn page_bytes() -> usize {
    // SAFETY: `sysconf` only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// What can be allocated without swapping, where the system tells.
pub(super) fn available_bytes() -> Option<usize> {
    let field = proc_field("/proc/meminfo", "MemAvailable")?;
    let kibibytes: usize = field.strip_suffix(" kB")?.parse().ok()?;
    Some(kibibytes.saturating_mul(1024).min(memory_bytes()))
}
