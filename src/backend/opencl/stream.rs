//! OpenCL's command queues and events.

use super::{
    OpenClDevice,
    api::{Named, Owned, enqueue, error},
    image, kernel, stack,
    target::CopyQuirks,
};
use crate::{
    backend::{Base, BoxPlace, BoxSize, Fence, Handle, MapMode, Stream, StreamOp, own},
    error::{Error, Result},
};
use opencl3::{
    command_queue::{
        CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE, CommandQueue,
    },
    event::{CL_COMPLETE, Event},
    memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION, ClMem},
    types::{CL_FALSE, CL_TRUE},
};
use std::{ffi::c_void, mem::ManuallyDrop, ops::Range, ptr, sync::Arc, time::Duration};

pub(crate) struct OpenClStream {
    queue: Owned<CommandQueue>,
    quirks: CopyQuirks,
}

fn pointer(address: usize) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address)
}

/// One end of a copy of a box, in OpenCL's terms.
struct Rect {
    base: *mut c_void,
    origin: [usize; 3],
    row: usize,
    plane: usize,
}

impl Rect {
    fn new(place: &BoxPlace, size: BoxSize, first_row: usize) -> Self {
        let (offset, row) = (place.offset, place.row_pitch);
        let plane = if size.planes > 1 { place.plane_pitch } else { 0 };
        let (z, in_plane) = offset.checked_div(plane).map_or((0, offset), |z| (z, offset % plane));
        let origin = [in_plane % row, in_plane / row + first_row, z];
        Self { base: pointer(place.base.address()), origin, row, plane }
    }
}

/// Whether a buffer ends before the pitch of a box's last plane or row does, as it may with a step.
fn lacks_last_gap(place: &BoxPlace, size: BoxSize) -> Result<bool> {
    let Base::Memory(memory) = place.base else { return Ok(false) };
    let buffer = ManuallyDrop::new(Buffer::<u8>::new(pointer(memory.0)));
    let (count, pitch) = match size.planes {
        1 => (size.rows, place.row_pitch),
        planes => (planes, place.plane_pitch),
    };
    Ok(place.offset / pitch + count > buffer.size().of("clGetMemObjectInfo")? / pitch)
}

impl OpenClStream {
    pub(super) fn new(device: &OpenClDevice) -> Result<Self> {
        let (context, id) = (device.native_context()?, device.native_device().id());
        #[allow(
            deprecated,
            reason = "OpenCL 1.2 has no other, and a user may turn on a later version"
        )]
        // SAFETY: the device is in the context.
        let queue = unsafe { CommandQueue::create(context, id, CL_QUEUE_PROFILING_ENABLE) };
        let queue = queue.of("clCreateCommandQueue")?.into();
        Ok(Self { queue, quirks: device.description.copy_quirks })
    }

    /// A queue that other code made, if it is in order and of this device.
    pub fn import(device: &OpenClDevice, queue: Owned<CommandQueue>) -> Result<Self> {
        const INFO: &str = "clGetCommandQueueInfo";
        device.check_context(queue.context().of(INFO)?, "command queue")?;
        if queue.device().of(INFO)? != device.native_device().id() {
            return Err(Error::invalid("the command queue belongs to another OpenCL device"));
        }
        if queue.properties().of(INFO)? & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            return Err(Error::invalid("the command queue is out of order; create one in order"));
        }
        Ok(Self { queue, quirks: device.description.copy_quirks })
    }

    pub fn native(&self) -> &Owned<CommandQueue> {
        &self.queue
    }

    /// A runtime need not start anything before this.
    fn flush(&self) -> Result<()> {
        self.queue.flush().of("clFlush")
    }

    /// # Safety
    /// As for [`Stream::enqueue`].
    unsafe fn copy_row(&self, to: &BoxPlace, from: &BoxPlace, bytes: usize) -> Result<()> {
        let queue = self.queue.get();
        let [target, source] = [to, from].map(|place| pointer(place.base.address()));
        let [to_host, from_host] = [to, from].map(|place| pointer(place.row_address(0, 0)));
        // SAFETY: the caller vouches for both ends.
        unsafe {
            match (to.base, from.base) {
                (Base::Host(_), _) => {
                    enqueue!(clEnqueueReadBuffer(
                        queue,
                        source,
                        CL_FALSE,
                        from.offset,
                        bytes,
                        to_host
                    ))
                }
                (_, Base::Host(_)) => {
                    enqueue!(clEnqueueWriteBuffer(
                        queue, target, CL_FALSE, to.offset, bytes, from_host
                    ))
                }
                _ => enqueue!(clEnqueueCopyBuffer(
                    queue,
                    source,
                    target,
                    from.offset,
                    to.offset,
                    bytes
                )),
            }
        }
    }

    /// # Safety
    /// As for [`Stream::enqueue`].
    unsafe fn copy_box(&self, to: &BoxPlace, from: &BoxPlace, size: BoxSize) -> Result<()> {
        if size.is_row() {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.copy_row(to, from, size.row_bytes) };
        }
        if self.quirks.wants_last_gap && (lacks_last_gap(to, size)? || lacks_last_gap(from, size)?)
        {
            let (plane, row, others, last) = match size.planes - 1 {
                0 => (
                    0,
                    size.rows - 1,
                    BoxSize { rows: size.rows - 1, ..size },
                    BoxSize::row(size.row_bytes),
                ),
                planes => (planes, 0, BoxSize { planes, ..size }, BoxSize { planes: 1, ..size }),
            };
            let [last_to, last_from] = [to, from].map(|own| BoxPlace {
                offset: own.offset + plane * own.plane_pitch + row * own.row_pitch,
                ..*own
            });
            // SAFETY: these are parts of the caller's box.
            return unsafe {
                self.copy_box(to, from, others)?;
                self.copy_box(&last_to, &last_from, last)
            };
        }
        let is_mistaken = [to.row_pitch, from.row_pitch] == [size.rows; 2];
        let first = usize::from(self.quirks.mistakes_height_for_width && is_mistaken);
        // SAFETY: these are parts of the caller's box.
        unsafe {
            if first > 0 {
                self.copy_rows(to, from, size, 0..first)?;
            }
            self.copy_rows(to, from, size, first..size.rows)
        }
    }

    /// These `rows` of each plane.
    ///
    /// # Safety
    /// As for [`Stream::enqueue`].
    unsafe fn copy_rows(
        &self,
        to: &BoxPlace,
        from: &BoxPlace,
        size: BoxSize,
        rows: Range<usize>,
    ) -> Result<()> {
        let (queue, bases) = (self.queue.get(), (to.base, from.base));
        let [to, from] = [to, from].map(|place| Rect::new(place, size, rows.start));
        let region = [size.row_bytes, rows.len(), size.planes];
        let (to_at, from_at, region) = (to.origin.as_ptr(), from.origin.as_ptr(), region.as_ptr());
        // SAFETY: the caller vouches for both ends.
        unsafe {
            match bases {
                (Base::Host(_), _) => enqueue!(clEnqueueReadBufferRect(
                    queue, from.base, CL_FALSE, from_at, to_at, region, from.row, from.plane,
                    to.row, to.plane, to.base
                )),
                (_, Base::Host(_)) => enqueue!(clEnqueueWriteBufferRect(
                    queue, to.base, CL_FALSE, to_at, from_at, region, to.row, to.plane, from.row,
                    from.plane, from.base
                )),
                _ => enqueue!(clEnqueueCopyBufferRect(
                    queue, from.base, to.base, from_at, to_at, region, from.row, from.plane,
                    to.row, to.plane
                )),
            }
        }
    }
}

impl Stream for OpenClStream {
    unsafe fn enqueue(&self, op: &StreamOp) -> Result<()> {
        let queue = self.queue.get();
        // SAFETY: `Stream::enqueue` requires that all the memory which `op` names is valid. The
        // runtime copies a fill's pattern before the call returns.
        unsafe {
            match op {
                StreamOp::Launch { pass, bindings } => kernel::launch(queue, pass, bindings),
                StreamOp::Copy { to, from, size } => self.copy_box(to, from, *size),
                StreamOp::CopyImage(copy) => image::copy(&self.queue, self.quirks, copy),
                StreamOp::Fill { to, size, pattern } => {
                    let (buffer, start) = (pointer(to.base.address()), pattern.as_ptr().cast());
                    enqueue!(clEnqueueFillBuffer(
                        queue,
                        buffer,
                        start,
                        pattern.len(),
                        to.offset,
                        size.row_bytes
                    ))
                }
                StreamOp::Prefetch { memory, .. } => {
                    enqueue!(clEnqueueMigrateMemObjects(queue, 1, &pointer(memory.0), 0))
                }
                // OpenCL defines no advice.
                StreamOp::Advise { .. } => Ok(()),
                StreamOp::HostKernel { .. }
                | StreamOp::Graph(_)
                | StreamOp::CopyFromPeer { .. } => {
                    unreachable!("an OpenCL device has no host kernels, graphs or peers")
                }
            }?;
        }
        // The command has been enqueued, so a failed flush must not report it as refused. The next
        // fence flushes again.
        self.flush().ok();
        Ok(())
    }

    fn fence(&self, _timed: bool) -> Result<Arc<dyn Fence>> {
        // SAFETY: it waits for no event.
        let marker = unsafe { self.queue.enqueue_marker_with_wait_list(&[]) };
        let fence = OpenClFence(marker.of("clEnqueueMarkerWithWaitList")?.into());
        self.flush()?;
        Ok(Arc::new(fence))
    }

    fn wait_for(&self, fence: &dyn Fence) -> Result<()> {
        let event = own::<OpenClFence>(fence).0.get();
        // SAFETY: the fence keeps its event alive.
        let barrier = unsafe { self.queue.enqueue_barrier_with_wait_list(&[event]) };
        barrier.of("clEnqueueBarrierWithWaitList").map(Owned::from).map(drop)
    }

    fn finish(&self) -> Result<()> {
        stack::waiting(|| self.queue.finish()).of("clFinish")
    }

    unsafe fn map(&self, memory: Handle, bytes: Range<usize>, mode: MapMode) -> Option<*mut u8> {
        let flags = match mode {
            MapMode::Read => CL_MAP_READ,
            MapMode::Write => CL_MAP_READ | CL_MAP_WRITE,
            MapMode::Discard => CL_MAP_WRITE_INVALIDATE_REGION,
        };
        let buffer = ManuallyDrop::new(Buffer::<u8>::new(pointer(memory.0)));
        let (start, len, mut at) = (bytes.start, bytes.len(), ptr::null_mut());
        // SAFETY: the caller vouches for the bytes.
        let mapped = stack::waiting(|| unsafe {
            self.queue.enqueue_map_buffer(&buffer, CL_TRUE, flags, start, len, &mut at, &[])
        });
        drop(Owned::from(mapped.ok()?));
        Some(at.cast())
    }

    unsafe fn unmap(&self, memory: Handle, at: *mut u8) -> Result<()> {
        // SAFETY: the caller vouches that this is a mapping of that buffer.
        unsafe { enqueue!(clEnqueueUnmapMemObject(self.queue.get(), pointer(memory.0), at.cast())) }
    }
}

pub(crate) struct OpenClFence(pub Owned<Event>);

impl Fence for OpenClFence {
    fn is_done(&self) -> Result<bool> {
        match self.0.command_execution_status().of("clGetEventInfo")?.0 {
            // Only a wait, not a query, is a point at which the host may read what was copied.
            CL_COMPLETE => self.wait().map(|()| true),
            failed @ ..0 => Err(error(failed, "a command")),
            _ => Ok(false),
        }
    }

    fn wait(&self) -> Result<()> {
        stack::waiting(|| self.0.wait()).of("clWaitForEvents")
    }

    fn since(&self, earlier: &dyn Fence) -> Result<Duration> {
        let end = |fence: &Self| fence.0.profiling_command_end().of("clGetEventProfilingInfo");
        Ok(Duration::from_nanos(end(self)?.saturating_sub(end(own(earlier))?)))
    }
}
