//! The CPU as a device.

use super::{
    machine,
    memory::{Borrowed, HostMemory},
    stream::CpuStream,
    workers::Serial,
};
use crate::{
    backend::{
        AllocRequest, Aspect, Backend, BoxSize, Generator, Members, Memory, Properties, Stream,
    },
    compiler::Target,
    error::Result,
    host::{Workers, instruction_set},
};
use std::sync::Arc;

pub(crate) fn serial() -> Arc<dyn Backend> {
    // rustc's code reports a fault by a panic, which cannot be caught if panics abort.
    let set = if cfg!(panic = "abort") { instruction_set().ok().flatten() } else { None };
    let generator = set.map(|set| Generator { set, widens_blocks: false });
    Arc::new(Cpu::new(Arc::new(Serial), generator))
}

pub(crate) fn checked() -> Arc<dyn Backend> {
    let mut cpu = Cpu::new(Arc::new(Serial), None);
    cpu.properties.driver = system();
    cpu.properties.warp_sizes = vec![crate::checker::WARP_SIZE];
    cpu.is_checked = true;
    Arc::new(cpu)
}

#[cfg(feature = "cpu-rayon")]
pub(crate) fn parallel() -> Result<Arc<dyn Backend>> {
    generating(match super::pool::OwnPool::start()? {
        Some(pool) => Arc::new(pool),
        None => Arc::new(Serial),
    })
}

#[cfg(feature = "cpu-rayon")]
pub(crate) fn in_pool(pool: Arc<rayon_core::ThreadPool>) -> Result<Arc<dyn Backend>> {
    generating(Arc::new(super::pool::SharedPool::new(pool)))
}

#[cfg(feature = "cpu-rayon")]
fn generating(workers: Arc<dyn Workers + Send + Sync>) -> Result<Arc<dyn Backend>> {
    let generator = instruction_set()?.map(|set| Generator { set, widens_blocks: true });
    Ok(Arc::new(Cpu::new(workers, generator)))
}

fn system() -> String {
    format!("{} {}", std::env::consts::OS, std::env::consts::ARCH)
}

#[derive(Clone)]
struct Cpu {
    properties: Properties,
    workers: Arc<dyn Workers + Send + Sync>,
    generator: Option<Generator>,
    is_checked: bool,
}

impl Cpu {
    fn new(workers: Arc<dyn Workers + Send + Sync>, generator: Option<Generator>) -> Self {
        let properties = Properties {
            name: machine::processor_name(),
            driver: match generator {
                Some(Generator { set, .. }) => {
                    format!("{}, code generated for {}", system(), set.name())
                }
                None => format!("{}, code from rustc", system()),
            },
            memory_bytes: machine::memory_bytes(),
            max_allocation_bytes: machine::memory_bytes(),
            peak_bandwidth: None,
            compute_units: workers.count(),
            warp_sizes: vec![1],
            max_block_threads: 1024,
            max_block_extent: [1024; 3],
            max_grid_extent: [isize::MAX as usize; 3],
            shared_memory_bytes: 1 << 20,
            aspects: Properties::aspects_among(&[
                (Aspect::Fp64, true),
                (Aspect::ExactDivision, true),
                (Aspect::Subnormals, true),
                (Aspect::Atomics64, cfg!(target_has_atomic = "64")),
                (Aspect::Images, true),
                (Aspect::HostMemory, true),
                (Aspect::ManagedMemory, true),
                (Aspect::VirtualMemory, cfg!(target_os = "linux")),
            ]),
        };
        Self { properties, workers, generator, is_checked: false }
    }
}

impl Backend for Cpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn target(&self) -> Option<Target> {
        None
    }

    fn generator(&self) -> Option<Generator> {
        self.generator
    }

    fn is_checked(&self) -> bool {
        self.is_checked
    }

    fn hardware(&self) -> usize {
        0
    }

    fn new_context(&self, _members: &[&dyn Backend]) -> Result<Members> {
        Ok(vec![Arc::new(self.clone())])
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CpuStream { workers: self.workers.clone() }))
    }

    fn allocate(&self, request: &AllocRequest) -> Result<Box<dyn Memory>> {
        #[cfg(feature = "testing")]
        if let Some(memory) = HostMemory::guarded(request.bytes) {
            return Ok(Box::new(memory));
        }
        Ok(Box::new(HostMemory::zeroed(request.bytes, request.align)?))
    }

    fn shares_host_memory(&self) -> bool {
        true
    }

    unsafe fn wrap_host(&self, at: *mut u8, _bytes: usize, _pin: bool) -> Option<Box<dyn Memory>> {
        Some(Box::new(Borrowed { address: at.expose_provenance() }))
    }

    fn fills(&self, _size: BoxSize, _pattern: usize) -> bool {
        true
    }

    #[cfg(target_os = "linux")]
    fn pages(&self) -> Option<&dyn crate::backend::Pages> {
        Some(&super::pages::HostPages)
    }

    fn free_bytes(&self) -> Result<usize> {
        machine::available_bytes()
            .ok_or_else(|| self.properties.lacks("a way to report free memory"))
    }
}
