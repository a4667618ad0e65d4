//! Facts about the machine on any other system, through sysinfo.

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

fn ask_for_memory() -> Option<System> {
    let ram = MemoryRefreshKind::nothing().with_ram();
    System::new_with_specifics(RefreshKind::nothing().with_memory(ram)).ok()
}

pub(super) fn processor_name() -> Option<String> {
    let wanted = RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing());
    Some(System::new_with_specifics(wanted).ok()?.cpus().first()?.brand().trim().into())
}

pub(super) fn memory_bytes() -> Option<u64> {
    let system = ask_for_memory()?;
    Some(system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory))
}

pub(super) fn available_bytes() -> Option<u64> {
    Some(ask_for_memory()?.available_memory())
}
