//! What the operating system says about this machine.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod linux;
#[cfg(any(test, not(all(target_os = "linux", target_arch = "x86_64"))))]
mod portable;

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
use linux as system;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
use portable as system;
use std::sync::LazyLock;

pub(super) fn processor_name() -> String {
    let name = system::processor_name().filter(|name| !name.is_empty());
    name.unwrap_or_else(|| format!("{} processor", std::env::consts::ARCH))
}

/// The host's memory, or the limit of the process's container if that is lower. Where the system
/// does not tell, its allocator alone decides what is too much.
pub(crate) fn memory_bytes() -> usize {
    static BYTES: LazyLock<usize> = LazyLock::new(|| {
        let bytes = system::memory_bytes().filter(|bytes| *bytes > 0);
        bytes.unwrap_or(u64::MAX).min(isize::MAX as u64) as usize
    });
    *BYTES
}

/// What can be allocated without swapping, where the system tells.
pub(super) fn available_bytes() -> Option<usize> {
    Some(system::available_bytes()?.min(memory_bytes() as u64) as usize)
}
