//! Descriptions of the host and its devices, as the JSON formats hold them.

use guanaco::prelude::*;
use heck::ToKebabCase;
use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

/// The program that wrote a file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub version: String,
    /// The figures of a debug build say nothing about the library.
    pub debug_build: bool,
}

impl Program {
    pub fn this() -> Self {
        Self { version: env!("CARGO_PKG_VERSION").into(), debug_build: cfg!(debug_assertions) }
    }
}

/// The host. Files get shared, so it has no host or user name.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    pub os: String,
    pub architecture: String,
    pub cpu: Option<String>,
    /// The hardware threads that the process may use.
    pub threads: usize,
    pub memory_bytes: Option<u64>,
}

impl Machine {
    pub fn this() -> Self {
        let wanted = RefreshKind::nothing()
            .with_cpu(CpuRefreshKind::nothing())
            .with_memory(MemoryRefreshKind::nothing().with_ram());
        let system = System::new_with_specifics(wanted).ok();
        let cpu = system.as_ref().and_then(|system| Some(system.cpus().first()?.brand().trim()));
        Self {
            os: System::long_os_version().unwrap_or_else(|_| std::env::consts::OS.into()),
            architecture: std::env::consts::ARCH.into(),
            cpu: cpu.filter(|name| !name.is_empty()).map(String::from),
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            memory_bytes: system.as_ref().map(System::total_memory),
        }
    }
}

/// What [`DeviceInfo`] says, and how to name the device.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct DeviceDescription {
    /// As `--device` takes it, such as `cuda:0`.
    pub id: String,
    pub tag: String,
    pub name: String,
    pub driver: String,
    pub memory_bytes: usize,
    pub max_allocation_bytes: usize,
    pub peak_bytes_per_second: Option<f64>,
    pub compute_units: usize,
    pub warp_sizes: Vec<usize>,
    pub max_block_threads: usize,
    pub max_block_extent: [usize; 3],
    pub max_grid_extent: [usize; 3],
    pub shared_memory_bytes: usize,
    pub aspects: Vec<String>,
}

impl DeviceDescription {
    /// Describes a device of a [`Platform`].
    pub fn of<A: Acc>(dev: &Device<A>) -> Result<Self> {
        let index = Platform::<A>::new()?.devices().iter().position(|listed| listed == dev);
        let aspect_name = |aspect: &Aspect| format!("{aspect:?}").to_kebab_case();
        Ok(Self {
            id: format!("{}:{}", A::NAME, index.expect("a platform lists its devices")),
            tag: A::NAME.into(),
            name: dev.name().into(),
            driver: dev.driver().into(),
            memory_bytes: dev.memory_bytes(),
            max_allocation_bytes: dev.max_allocation_bytes(),
            peak_bytes_per_second: dev.peak_bandwidth(),
            compute_units: dev.compute_units(),
            warp_sizes: dev.warp_sizes().into(),
            max_block_threads: dev.max_block_threads(),
            max_block_extent: dev.max_block_extent(),
            max_grid_extent: dev.max_grid_extent(),
            shared_memory_bytes: dev.shared_memory_bytes(),
            aspects: dev.aspects().iter().map(aspect_name).collect(),
        })
    }

    /// Whether it is the host's processor, through whatever back end.
    pub fn is_cpu(&self) -> bool {
        self.tag.contains("cpu")
    }
}
