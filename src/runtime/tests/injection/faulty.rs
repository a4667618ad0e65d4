//! A back end that passes each call on to a real one, unless its plan says to fail it.

use super::graphs::Imitation;
use crate::{
    backend::{launch::Function, *},
    compiler::{
        Language, Source, Target,
        abi::{IMAGE_HANDLES, Record},
    },
    error::{Error, ErrorKind, Result},
};
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

#[derive(Default)]
pub(super) struct Plan {
    /// How many calls pass before one fails, and how it fails.
    armed: Mutex<Option<(usize, ErrorKind)>>,
    failed: Mutex<Option<&'static str>>,
    is_lost: AtomicBool,
    pub allocations: AtomicUsize,
    pub lacks_pinned_memory: AtomicBool,
    /// Fences say that they are not done until they are waited for.
    pub fences_lag: AtomicBool,
    /// The device has native graphs of copies and fills.
    pub imitates_graphs: AtomicBool,
    /// The copies and fills in each of those.
    pub graph_sizes: Mutex<Vec<usize>>,
}

impl Plan {
    pub fn fail(&self, call: usize, kind: ErrorKind) {
        *self.armed.lock() = Some((call, kind));
    }

    /// The name of the call that failed, if the workload got that far.
    pub fn disarm(&self) -> Option<&'static str> {
        *self.armed.lock() = None;
        *self.failed.lock()
    }

    fn call(&self, name: &'static str) -> Result<()> {
        let mut armed = self.armed.lock();
        if self.is_lost.load(SeqCst) {
            return Err(Error::new(ErrorKind::DeviceLost, "it was lost before"));
        }
        match armed.take() {
            Some((0, kind)) => {
                *self.failed.lock() = Some(name);
                self.is_lost.store(kind == ErrorKind::DeviceLost, SeqCst);
                return Err(Error::new(kind, format!("`{name}` was made to fail")));
            }
            later => *armed = later.map(|(calls, kind)| (calls - 1, kind)),
        }
        Ok(())
    }
}

/// One of the real back end's objects, which the plan's reference count keeps track of.
struct Tracked<T>(T, Arc<Plan>);

/// A back end, and the kernels that it has built for the many devices that wrap it.
#[derive(Clone)]
pub(super) struct Wrapped {
    backend: Arc<dyn Backend>,
    built: Arc<Mutex<HashMap<String, Arc<dyn Function>>>>,
}

impl From<Arc<dyn Backend>> for Wrapped {
    fn from(backend: Arc<dyn Backend>) -> Self {
        Self { backend, built: Arc::default() }
    }
}

pub(super) struct Faulty {
    inner: Arc<dyn Backend>,
    built: Arc<Mutex<HashMap<String, Arc<dyn Function>>>>,
    plan: Arc<Plan>,
    target: Option<Target>,
    pub properties: Properties,
    /// The granularities that it reports are so many times the real ones.
    pub coarseness: usize,
}

impl Faulty {
    /// A CPU that poses as a GPU of 64 MiB takes the runtime's paths for drivers, with none there.
    pub fn new(wrapped: Wrapped, plan: Arc<Plan>, poses_as_gpu: bool) -> Self {
        let Wrapped { backend: inner, built } = wrapped;
        let (mut target, mut properties) = (inner.target(), inner.properties().clone());
        if poses_as_gpu {
            target = Some(Target::standard(Language::OpenCl));
            properties.memory_bytes = 64 << 20;
        }
        Self { inner, built, plan, target, properties, coarseness: 1 }
    }

    fn track(
        &self,
        name: &'static str,
        make: impl FnOnce() -> Result<Box<dyn Memory>>,
    ) -> Result<Box<dyn Memory>> {
        self.plan.call(name)?;
        Ok(Box::new(Tracked(make()?, self.plan.clone())))
    }

    fn inner_pages(&self) -> &dyn Pages {
        self.inner.pages().unwrap()
    }
}

impl Backend for Faulty {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn target(&self) -> Option<Target> {
        self.target
    }

    fn hardware(&self) -> usize {
        self.inner.hardware()
    }

    fn new_context(&self, _members: &[&dyn Backend]) -> Result<Members> {
        Err(self.properties.lacks("contexts"))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        self.plan.call("stream")?;
        Ok(Box::new(Tracked(self.inner.stream()?, self.plan.clone())))
    }

    fn allocate(&self, request: &AllocRequest) -> Result<Box<dyn Memory>> {
        self.plan.allocations.fetch_add(1, SeqCst);
        if request.kind == MemoryKind::Host && self.plan.lacks_pinned_memory.load(SeqCst) {
            return Err(Error::new(ErrorKind::OutOfMemory, "no memory can be pinned"));
        }
        self.track("allocate", || self.inner.allocate(request))
    }

    fn allocate_image(&self, shape: &ImageShape) -> Result<Box<dyn Memory>> {
        self.track("allocate", || self.inner.allocate_image(shape))
    }

    fn pages(&self) -> Option<&dyn Pages> {
        self.inner.pages().map(|_| self as _)
    }

    fn shares_host_memory(&self) -> bool {
        self.inner.shares_host_memory()
    }

    fn fills(&self, size: BoxSize, pattern: usize) -> bool {
        self.inner.fills(size, pattern)
    }

    fn build(&self, source: &Source) -> Result<Arc<dyn Function>> {
        self.plan.call("build")?;
        let mut built = self.built.lock();
        if !built.contains_key(&source.text) {
            built.insert(source.text.clone(), self.inner.build(source)?);
        }
        Ok(built[&source.text].clone())
    }

    fn has_graphs(&self) -> bool {
        self.inner.has_graphs() || self.plan.imitates_graphs.load(SeqCst)
    }

    unsafe fn instantiate(&self, nodes: &[Node]) -> Result<Box<dyn NativeGraph>> {
        self.plan.call("instantiate")?;
        if self.plan.imitates_graphs.load(SeqCst) {
            let graph = Imitation::new(nodes);
            self.plan.graph_sizes.lock().push(graph.ops().count());
            return Ok(Box::new(graph));
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { self.inner.instantiate(nodes) }
    }
}

impl Pages for Faulty {
    fn granularity(&self) -> Result<[usize; 2]> {
        Ok(self.inner_pages().granularity()?.map(|bytes| bytes * self.coarseness))
    }

    fn reserve(&self, bytes: usize, hint: usize) -> Result<Box<dyn Memory>> {
        self.track("reserve", || self.inner_pages().reserve(bytes, hint))
    }

    fn create(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        self.track("allocate", || self.inner_pages().create(bytes))
    }

    unsafe fn map(&self, range: Range<usize>, physical: &dyn Memory) -> Result<()> {
        self.plan.call("map pages")?;
        let physical = &*own::<Tracked<Box<dyn Memory>>>(physical).0;
        // SAFETY: the caller's promise is passed on.
        unsafe { self.inner_pages().map(range, physical) }
    }

    unsafe fn unmap(&self, range: Range<usize>) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.inner_pages().unmap(range) }.and(self.plan.call("unmap"))
    }

    unsafe fn protect(&self, range: Range<usize>, access: PageAccess) -> Result<()> {
        self.plan.call("protect")?;
        // SAFETY: the caller's promise is passed on.
        unsafe { self.inner_pages().protect(range, access) }
    }
}

impl Memory for Tracked<Box<dyn Memory>> {
    fn handle(&self) -> Handle {
        self.0.handle()
    }

    fn host_address(&self) -> Option<*mut u8> {
        self.0.host_address()
    }

    fn image_handles(&self, is_written: bool) -> Result<[u64; IMAGE_HANDLES]> {
        self.0.image_handles(is_written)
    }

    fn drop_may_block(&self) -> bool {
        self.0.drop_may_block()
    }

    fn free_after(&mut self, stream: &dyn Stream) -> bool {
        let stream = &*own::<Tracked<Box<dyn Stream>>>(stream).0;
        self.1.call("free_after").is_ok() && self.0.free_after(stream)
    }
}

type TrackedFence = Tracked<Arc<dyn Fence>>;

impl Stream for Tracked<Box<dyn Stream>> {
    unsafe fn enqueue(&self, op: &StreamOp) -> Result<()> {
        if let StreamOp::Graph(graph) = op
            && self.1.imitates_graphs.load(SeqCst)
        {
            // SAFETY: the caller of `instantiate` vouched for each node.
            return own::<Imitation>(*graph).ops().try_for_each(|op| unsafe { self.enqueue(&op) });
        }
        let is_of_faults = matches!(op, StreamOp::Copy { to: BoxPlace { base: Base::Host(_), .. }, size, .. }
            if size.row_bytes % (8 * Record::Short.words()) == 0);
        let name = if is_of_faults { "fetch faults" } else { "enqueue" };
        // SAFETY: the caller's promise is passed on.
        self.1.call(name).and_then(|()| unsafe { self.0.enqueue(op) })?;
        // A real loss stops the device, and the runtime frees memory on the strength of that. A
        // pretended one stops nothing, so nothing may be running when it comes.
        let may_be_lost = matches!(*self.1.armed.lock(), Some((_, ErrorKind::DeviceLost)));
        if may_be_lost { self.0.finish() } else { Ok(()) }
    }

    fn fence(&self, timed: bool) -> Result<Arc<dyn Fence>> {
        self.1.call("fence")?;
        Ok(Arc::new(Tracked(self.0.fence(timed)?, self.1.clone())))
    }

    fn wait_for(&self, fence: &dyn Fence) -> Result<()> {
        self.1.call("wait_for").and_then(|()| self.0.wait_for(&*own::<TrackedFence>(fence).0))
    }

    fn finish(&self) -> Result<()> {
        self.1.call("finish").and_then(|()| self.0.finish())
    }

    fn allocate(&self, request: &AllocRequest) -> Result<Option<Box<dyn Memory>>> {
        self.1.call("allocate")?;
        Ok(self.0.allocate(request)?.map(|memory| Box::new(Tracked(memory, self.1.clone())) as _))
    }

    unsafe fn map(&self, memory: Handle, bytes: Range<usize>, mode: MapMode) -> Option<*mut u8> {
        self.1.call("map").ok()?;
        // SAFETY: the caller's promise is passed on.
        unsafe { self.0.map(memory, bytes, mode) }
    }

    unsafe fn unmap(&self, memory: Handle, at: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.0.unmap(memory, at) }.and(self.1.call("unmap"))
    }
}

impl Fence for TrackedFence {
    fn is_done(&self) -> Result<bool> {
        self.1.call("is_done")?;
        Ok(self.0.is_done()? && !self.1.fences_lag.load(SeqCst))
    }

    fn wait(&self) -> Result<()> {
        self.1.call("wait").and_then(|()| self.0.wait())
    }

    fn since(&self, earlier: &dyn Fence) -> Result<Duration> {
        self.0.since(&*own::<Self>(earlier).0)
    }
}
