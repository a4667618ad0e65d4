//! What a device says about itself, and the words that all back ends share for it.

use crate::error::{Error, Result};

/// A capability that some devices have and others lack.
///
/// Using one that is missing gives [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Aspect {
    /// Kernels can compute with `f64`.
    Fp64,
    /// The device's own `f32` division and square root are correctly rounded. Without this, guanaco
    /// emulates them, so results have the same bits but may take longer.
    ExactDivision,
    /// The device's own arithmetic keeps subnormal `f32` values. Without this, guanaco emulates
    /// them, so results have the same bits but take longer.
    Subnormals,
    /// Kernels can use 64-bit atomics.
    Atomics64,
    /// Buffers can be [`MemoryKind::Host`].
    HostMemory,
    /// Buffers can be [`MemoryKind::Managed`].
    ManagedMemory,
    /// Addresses can be reserved, and mapped to physical memory later.
    VirtualMemory,
    /// The device supports [`Image`](crate::Image).
    Images,
    /// The runtime honours an allocation's buffer location, as FPGAs do.
    BufferLocation,
    /// The runtime honours an allocation's memory channel, as FPGAs do.
    MemoryChannel,
}

/// Where a buffer lives: SYCL's three kinds of unified shared memory.
///
/// Every kind works with every command. On the CPU tags all three are ordinary memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryKind {
    /// In the device's own memory, where kernels are fastest.
    #[default]
    Device,
    /// In pinned host memory, which all devices of the context reach and copy at full speed.
    Host,
    /// Moved by the driver between the host and the devices of the context.
    Managed,
}

/// What may be done with mapped virtual memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum PageAccess {
    /// Nothing. The contents are kept.
    None,
    /// Reading.
    Read,
    /// Reading and writing.
    ReadWrite,
}

/// Read from the driver once. In extents, axis 0 is the slowest: they are `[z, y, x]`.
#[derive(Clone, Debug)]
pub(crate) struct Properties {
    pub name: String,
    /// The driver and its version, for people.
    pub driver: String,
    pub memory_bytes: usize,
    pub max_allocation_bytes: usize,
    /// In bytes a second, if the driver tells.
    pub peak_bandwidth: Option<f64>,
    pub compute_units: usize,
    /// Descending, and not empty.
    pub warp_sizes: Vec<usize>,
    pub max_block_threads: usize,
    pub max_block_extent: [usize; 3],
    /// In blocks.
    pub max_grid_extent: [usize; 3],
    /// For one block.
    pub shared_memory_bytes: usize,
    pub aspects: Vec<Aspect>,
}

impl Properties {
    pub fn has(&self, aspect: Aspect) -> bool {
        self.aspects.contains(&aspect)
    }

    pub fn require(&self, aspect: Aspect) -> Result<()> {
        if self.has(aspect) {
            return Ok(());
        }
        Err(self.lacks(&format!("`Aspect::{aspect:?}`; ask `Device::has` first")))
    }

    pub fn lacks(&self, what: &str) -> Error {
        Error::unsupported(format!("the device \"{}\" lacks {what}", self.name))
    }

    /// The aspects that are paired with `true`.
    pub fn aspects_among(candidates: &[(Aspect, bool)]) -> Vec<Aspect> {
        candidates.iter().filter(|(_, present)| *present).map(|(aspect, _)| *aspect).collect()
    }
}
