//! A stand-in for a GPU, whose streams are threads that shuttle can hold back at will.

use crate::{
    backend::{self, *},
    compiler::{Language, Target},
    error::Result,
    sync::{Condvar, Mutex, choose, mpsc, thread},
};
use std::{sync::Arc, time::Duration};

pub(super) struct Gpu {
    host: Arc<dyn Backend>,
    /// Whether it has a pool and a quick `finish` as CUDA does, or neither as OpenCL.
    is_like_cuda: bool,
}

impl Gpu {
    pub fn new() -> Self {
        Self { host: backend::cpu::serial(), is_like_cuda: choose(2) == 0 }
    }
}

impl Backend for Gpu {
    fn properties(&self) -> &Properties {
        self.host.properties()
    }

    fn target(&self) -> Option<Target> {
        Some(Target::standard(Language::OpenCl))
    }

    fn hardware(&self) -> usize {
        0
    }

    fn new_context(&self, _members: &[&dyn Backend]) -> Result<Members> {
        Err(self.properties().lacks("contexts"))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        let (host, (steps, inbox)) = (self.host.stream()?, mpsc::channel::<Step>());
        thread::spawn(move || inbox.into_iter().for_each(|step| step(&*host)));
        Ok(Box::new(GpuStream { steps, is_like_cuda: self.is_like_cuda }))
    }

    fn allocate(&self, request: &AllocRequest) -> Result<Box<dyn Memory>> {
        Ok(GpuMemory::new(request))
    }

    fn shares_host_memory(&self) -> bool {
        false
    }

    fn fills(&self, _size: BoxSize, _pattern: usize) -> bool {
        true
    }
}

/// Freeing only overwrites it, so that a command that comes too late gives a wrong value.
struct GpuMemory {
    address: usize,
    /// Zero once it is freed.
    bytes: usize,
}

impl GpuMemory {
    fn new(&AllocRequest { bytes, .. }: &AllocRequest) -> Box<Self> {
        let address = vec![0xAA_u8; bytes].leak().as_mut_ptr().expose_provenance();
        Box::new(Self { address, bytes })
    }
}

impl Memory for GpuMemory {
    fn handle(&self) -> Handle {
        Handle(self.address)
    }

    fn free_after(&mut self, stream: &dyn Stream) -> bool {
        let memory = Self { address: self.address, bytes: std::mem::take(&mut self.bytes) };
        own::<GpuStream>(stream).push(move |_| drop(memory));
        true
    }
}

impl Drop for GpuMemory {
    fn drop(&mut self) {
        let start = std::ptr::with_exposed_provenance_mut::<u8>(self.address);
        // SAFETY: the bytes are leaked, and shuttle runs one thread at a time.
        unsafe { start.write_bytes(0xDD, self.bytes) };
    }
}

type Step = Box<dyn FnOnce(&dyn Stream) + Send>;

struct GpuStream {
    steps: mpsc::Sender<Step>,
    is_like_cuda: bool,
}

impl GpuStream {
    fn push(&self, step: impl FnOnce(&dyn Stream) + Send + 'static) {
        self.steps.send(Box::new(step)).unwrap();
    }
}

impl Stream for GpuStream {
    unsafe fn enqueue(&self, op: &StreamOp) -> Result<()> {
        // SAFETY: the caller's promise lasts until the operation is done.
        let run = |host: &dyn Stream, op: StreamOp| unsafe { host.enqueue(&op) }.unwrap();
        match *op {
            StreamOp::Copy { to, from, size } => {
                self.push(move |host| run(host, StreamOp::Copy { to, from, size }));
            }
            StreamOp::Fill { to, size, pattern } => {
                let pattern = pattern.to_vec();
                self.push(move |host| run(host, StreamOp::Fill { to, size, pattern: &pattern }));
            }
            _ => unreachable!("the test only copies and fills"),
        }
        Ok(())
    }

    fn fence(&self, _timed: bool) -> Result<Arc<dyn Fence>> {
        let fence = GpuFence::default();
        let reached = fence.clone();
        self.push(move |_| {
            *reached.0.0.lock() = true;
            reached.0.1.notify_all();
        });
        Ok(Arc::new(fence))
    }

    fn wait_for(&self, fence: &dyn Fence) -> Result<()> {
        let fence = own::<GpuFence>(fence).clone();
        self.push(move |_| fence.wait().unwrap());
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        self.fence(false)?.wait()
    }

    fn finishes_quickly(&self) -> bool {
        self.is_like_cuda
    }

    fn allocate(&self, request: &AllocRequest) -> Result<Option<Box<dyn Memory>>> {
        Ok(self.is_like_cuda.then(|| GpuMemory::new(request) as _))
    }
}

#[derive(Clone, Default)]
struct GpuFence(Arc<(Mutex<bool>, Condvar)>);

impl Fence for GpuFence {
    fn is_done(&self) -> Result<bool> {
        Ok(*self.0.0.lock())
    }

    fn wait(&self) -> Result<()> {
        self.0.1.wait_while(&mut self.0.0.lock(), |is_done| !*is_done);
        Ok(())
    }

    fn since(&self, _earlier: &dyn Fence) -> Result<Duration> {
        Ok(Duration::ZERO)
    }
}
