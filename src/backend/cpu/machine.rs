//! What the operating system says about this machine.

use std::sync::LazyLock;
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

fn ask_for_memory() -> Option<System> {
    let ram = MemoryRefreshKind::nothing().with_ram();
    System::new_with_specifics(RefreshKind::nothing().with_memory(ram)).ok()
}

pub(super) fn processor_name() -> String {
    let wanted = RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing());
    let system = System::new_with_specifics(wanted).ok();
    match system.as_ref().and_then(|system| system.cpus().first()).map(|cpu| cpu.brand().trim()) {
        None | Some("") => format!("{} processor", std::env::consts::ARCH),
        Some(name) => name.into(),
    }
}

/// The host's memory, or the limit of the process's container if that is lower. Where the system
/// does not tell, its allocator alone decides what is too much.
pub(crate) fn memory_bytes() -> usize {
    static BYTES: LazyLock<usize> = LazyLock::new(|| {
        let total = |system: System| {
            system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
        };
        let bytes = ask_for_memory().map(total).filter(|bytes| *bytes > 0);
        bytes.unwrap_or(u64::MAX).min(isize::MAX as u64) as usize
    });
    *BYTES
}

/// What can be allocated without swapping, where the system tells.
pub(super) fn available_bytes() -> Option<usize> {
    Some(ask_for_memory()?.available_memory().min(memory_bytes() as u64) as usize)
}
