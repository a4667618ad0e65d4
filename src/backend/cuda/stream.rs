//! CUDA's streams and events.

use super::{
    api::{call, get, holds_handles},
    context::{Context, NON_BLOCKING},
    copy::{self, start_of},
    device::CudaDevice,
    graph::CudaGraph,
    image::describe_image_copy,
    kernel,
    memory::CudaMemory,
    status,
};
use crate::{
    backend::{Advice, AllocRequest, Fence, Memory, MemoryKind, Stream, StreamOp, own},
    error::{Error, Result},
};
use cudarc::driver::sys::{
    CUdevice, CUdeviceptr, CUevent, CUevent_flags, CUmem_advise::*, CUstream,
};
use std::{ffi::c_uint, ptr, sync::Arc, time::Duration};

pub(crate) struct CudaStream {
    context: Arc<Context>,
    pub(super) raw: CUstream,
    is_owned: bool,
    has_pools: bool,
}

holds_handles!(CudaStream);

impl CudaStream {
    pub(super) fn new(context: Arc<Context>, has_pools: bool) -> Result<Self> {
        let _entered = context.enter()?;
        // SAFETY: no conditions.
        let raw = unsafe { get!(context.api, cuStreamCreate(NON_BLOCKING)) }?;
        Ok(Self { context, raw, is_owned: true, has_pools })
    }

    /// # Safety
    /// `raw` is a stream. It is ours to destroy if `is_owned`, and otherwise outlives the result.
    pub(super) unsafe fn import(
        context: Arc<Context>,
        raw: CUstream,
        is_owned: bool,
        has_pools: bool,
    ) -> Result<Self> {
        // `CU_STREAM_PER_THREAD`.
        if raw.addr() == 2 {
            return Err(Error::invalid(
                "a queue works from several threads, so it cannot use the \
                per-thread default stream; create a stream for it",
            ));
        }
        let (mut own_context, _entered) = (ptr::null_mut(), context.enter()?);
        // SAFETY: the caller vouches for the stream.
        unsafe { call!(context.api, cuStreamGetCtx(raw, &raw mut own_context)) }?;
        if own_context != context.raw {
            return Err(Error::invalid(
                "the stream belongs to another CUDA context than the device; import that context",
            ));
        }
        Ok(Self { context, raw, is_owned, has_pools })
    }

    pub fn native(&self) -> CUstream {
        self.raw
    }

    /// # Safety
    /// The context is entered, and the bytes are managed memory.
    unsafe fn advise(&self, address: CUdeviceptr, bytes: usize, advice: Advice) -> Result<()> {
        const HOST: CUdevice = -1;
        let (api, device) = (self.context.api, self.context.device);
        let calls: &[_] = match advice {
            Advice::ReadMostly => &[(CU_MEM_ADVISE_SET_READ_MOSTLY, device)],
            Advice::PreferDevice => &[(CU_MEM_ADVISE_SET_PREFERRED_LOCATION, device)],
            Advice::PreferHost => &[(CU_MEM_ADVISE_SET_PREFERRED_LOCATION, HOST)],
            Advice::AccessedByDevice => &[(CU_MEM_ADVISE_SET_ACCESSED_BY, device)],
            Advice::Normal => &[
                (CU_MEM_ADVISE_UNSET_READ_MOSTLY, device),
                (CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, device),
                (CU_MEM_ADVISE_UNSET_ACCESSED_BY, device),
            ],
        };
        // SAFETY: the caller vouches for the bytes.
        calls.iter().try_for_each(|&(advice, whom)| unsafe {
            call!(api, cuMemAdvise(address, bytes, advice, whom))
        })
    }
}

impl Stream for CudaStream {
    unsafe fn enqueue(&self, op: &StreamOp) -> Result<()> {
        let (context, stream) = (&*self.context, self.raw);
        let (api, _entered) = (context.api, context.enter()?);
        // SAFETY: `Stream::enqueue` requires that all the memory which `op` names is valid.
        unsafe {
            match op {
                StreamOp::Launch { pass, bindings } => {
                    kernel::with_call(context, pass, bindings, |call| {
                        let status = (api.cuLaunchKernel)(
                            call.func,
                            call.gridDimX,
                            call.gridDimY,
                            call.gridDimZ,
                            call.blockDimX,
                            call.blockDimY,
                            call.blockDimZ,
                            call.sharedMemBytes,
                            stream,
                            call.kernelParams,
                            call.extra,
                        );
                        api.check(status, "cuLaunchKernel")
                    })
                }
                StreamOp::Copy { to, from, size } => copy::copy(context, [to, from], *size, stream),
                StreamOp::CopyFromPeer { to, from, size, peer } => {
                    let peer = own::<CudaDevice>(*peer).context()?;
                    copy::from_peer([context, &peer], [to, from], *size, stream)
                }
                StreamOp::CopyImage(copy) => {
                    copy::described(context, &describe_image_copy(copy), stream)
                }
                StreamOp::Fill { to, size, pattern } => {
                    let (to, count) = (start_of(to), size.row_bytes / pattern.len());
                    let value = fill_value(pattern);
                    match pattern.len() {
                        1 => call!(api, cuMemsetD8Async(to, value as u8, count, stream)),
                        2 => call!(api, cuMemsetD16Async(to, value as u16, count, stream)),
                        _ => call!(api, cuMemsetD32Async(to, value, count, stream)),
                    }
                }
                StreamOp::Prefetch { memory, bytes } => {
                    let start = (memory.0 + bytes.start) as CUdeviceptr;
                    call!(api, cuMemPrefetchAsync(start, bytes.len(), context.device, stream))
                }
                StreamOp::Advise { memory, bytes, advice } => {
                    self.advise((memory.0 + bytes.start) as CUdeviceptr, bytes.len(), *advice)
                }
                StreamOp::Graph(graph) => {
                    let graph = own::<CudaGraph>(*graph).raw.lock();
                    call!(api, cuGraphLaunch(*graph, stream))
                }
                StreamOp::HostKernel { .. } => unreachable!("only a CPU tag runs host kernels"),
            }
        }
    }

    fn fence(&self, timed: bool) -> Result<Arc<dyn Fence>> {
        let (api, _entered) = (self.context.api, self.context.enter()?);
        let flags = if timed { 0 } else { CUevent_flags::CU_EVENT_DISABLE_TIMING as c_uint };
        let idle = if timed { None } else { self.context.idle_events.lock().pop() };
        // SAFETY: the event and the stream are of this context. Recording again does not change
        // what earlier waits for the event wait for.
        unsafe {
            let raw = idle.map_or_else(|| get!(api, cuEventCreate(flags)), Ok)?;
            let fence = CudaFence { context: self.context.clone(), raw, timed };
            call!(api, cuEventRecord(raw, self.raw))?;
            Ok(Arc::new(fence))
        }
    }

    fn wait_for(&self, fence: &dyn Fence) -> Result<()> {
        let _entered = self.context.enter()?;
        // SAFETY: both objects are alive.
        unsafe {
            call!(self.context.api, cuStreamWaitEvent(self.raw, own::<CudaFence>(fence).raw, 0))
        }
    }

    fn finish(&self) -> Result<()> {
        let _entered = self.context.enter()?;
        // SAFETY: the stream is alive.
        unsafe { call!(self.context.api, cuStreamSynchronize(self.raw)) }
    }

    fn finishes_quickly(&self) -> bool {
        true
    }

    fn allocate(&self, request: &AllocRequest) -> Result<Option<Box<dyn Memory>>> {
        if !self.has_pools || request.kind != MemoryKind::Device {
            return Ok(None);
        }
        Ok(Some(Box::new(CudaMemory::from_pool(self.context.clone(), self.raw, request)?)))
    }
}

/// A pattern of up to four bytes as a number.
pub(super) fn fill_value(pattern: &[u8]) -> u32 {
    pattern.iter().rfold(0, |value, byte| value << 8 | u32::from(*byte))
}

impl Drop for CudaStream {
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: the stream is ours.
            self.context.clean_up(|api| unsafe { (api.cuStreamDestroy_v2)(self.raw) });
        }
    }
}

pub(crate) struct CudaFence {
    context: Arc<Context>,
    raw: CUevent,
    timed: bool,
}

holds_handles!(CudaFence);

impl CudaFence {
    pub fn native(&self) -> CUevent {
        self.raw
    }
}

impl Fence for CudaFence {
    fn is_done(&self) -> Result<bool> {
        let (api, _entered) = (self.context.api, self.context.enter()?);
        // SAFETY: the event is alive.
        match unsafe { (api.cuEventQuery)(self.raw) } {
            status::NOT_READY => Ok(false),
            status => api.check(status, "cuEventQuery").map(|()| true),
        }
    }

    fn wait(&self) -> Result<()> {
        let _entered = self.context.enter()?;
        // SAFETY: the event is alive.
        unsafe { call!(self.context.api, cuEventSynchronize(self.raw)) }
    }

    fn since(&self, earlier: &dyn Fence) -> Result<Duration> {
        let (earlier, _entered) = (own::<Self>(earlier).raw, self.context.enter()?);
        // SAFETY: both events are alive.
        let millis: f32 = unsafe { get!(self.context.api, cuEventElapsedTime(earlier, self.raw)) }?;
        Ok(Duration::try_from_secs_f64(f64::from(millis) / 1e3).unwrap_or_default())
    }
}

impl Drop for CudaFence {
    fn drop(&mut self) {
        if self.timed {
            // SAFETY: the event is ours.
            self.context.clean_up(|api| unsafe { (api.cuEventDestroy_v2)(self.raw) });
        } else {
            self.context.idle_events.lock().push(self.raw);
        }
    }
}
