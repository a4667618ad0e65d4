//! Choosing how a buffer is allocated.

use super::{Buffer, Extent, buffer::Owned, host::check_length};
use crate::{
    acc::Acc,
    backend::{AllocRequest, MemoryKind},
    compiler::abi::{MAX_RANK, pad},
    dev::Device,
    error::{Error, Result},
    kernel::{
        Element,
        patterns::{self, Patterns},
    },
    platform::Context,
    runtime::{Contents, DeviceState, QueueState, Sink, Span, transfer},
};
use std::{alloc::Layout, any::type_name, fmt, marker::PhantomData, sync::Arc};

/// Makes buffers of a chosen kind, alignment and layout.
///
/// Get one from [`Device::allocator`], [`Context::allocator`] or
/// [`Queue::allocator`](crate::Queue::allocator).
///
/// ```
/// # use guanaco::prelude::*;
/// # for_each_device!(|dev| {
/// let image: Buffer<u8, _, 2> = dev.allocator().kind(MemoryKind::Host).pitched().zeros([4, 100])?;
/// assert_eq!(image.strides(), [128, 1]);
/// # Ok(()) }).unwrap();
/// ```
#[derive(Clone, Copy)]
#[must_use]
pub struct Allocator<'a, A> {
    pub(super) settings: Settings<'a>,
    tag: PhantomData<A>,
}

/// The part of an [`Allocator`] that needs no types.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub device: &'a Arc<DeviceState>,
    queue: Option<&'a Arc<QueueState>>,
    /// The request, without its size. The alignment is as the user gave it.
    pub request: AllocRequest,
    pub is_pitched: bool,
}

impl<A: Acc> Device<A> {
    /// An allocator whose buffers are ready when they are returned.
    pub fn allocator(&self) -> Allocator<'_, A> {
        Allocator::new(self.state(), None)
    }
}

impl<A: Acc> Context<A> {
    /// The allocator of one device of this context.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the device is outside it.
    pub fn allocator<'a>(&self, device: &'a Device<A>) -> Result<Allocator<'a, A>> {
        self.check_member(device).map(|()| device.allocator())
    }
}

impl<'a, A: Acc> Allocator<'a, A> {
    pub(super) fn new(device: &'a Arc<DeviceState>, queue: Option<&'a Arc<QueueState>>) -> Self {
        let request = AllocRequest { align: 1, ..AllocRequest::new(0, MemoryKind::Device) };
        Self { settings: Settings { device, queue, request, is_pitched: false }, tag: PhantomData }
    }

    pub(crate) fn pooled(queue: &'a Arc<QueueState>) -> Self {
        Self::new(queue.device(), Some(queue))
    }

    /// Chooses the kind of memory. The default is [`MemoryKind::Device`].
    pub fn kind(mut self, kind: MemoryKind) -> Self {
        self.settings.request.kind = kind;
        self
    }

    /// Aligns the first element to `bytes`, which must be a power of two. The default is 128, or
    /// the element's own alignment if that is greater.
    pub fn align(mut self, bytes: usize) -> Self {
        self.settings.request.align = bytes;
        self
    }

    /// Pads rows, so that each is aligned as the first is.
    pub fn pitched(mut self) -> Self {
        self.settings.is_pitched = true;
        self
    }

    /// Chooses which of an FPGA's memories holds the buffer. Devices without
    /// [`Aspect::BufferLocation`](crate::Aspect::BufferLocation) ignore it, as in SYCL.
    pub fn buffer_location(mut self, location: u32) -> Self {
        self.settings.request.buffer_location = Some(location);
        self
    }

    /// Asks for one of an FPGA's memory channels. Devices without
    /// [`Aspect::MemoryChannel`](crate::Aspect::MemoryChannel) ignore it, as in SYCL.
    pub fn memory_channel(mut self, channel: u32) -> Self {
        self.settings.request.memory_channel = Some(channel);
        self
    }

    /// A buffer whose every byte is zero.
    ///
    /// # Errors
    /// - [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the size overflows, the
    ///   alignment is no power of two, or an enum in `T` has no variant with the discriminant 0.
    /// - [`Unsupported`](crate::ErrorKind::Unsupported) if the device lacks the kind or cannot
    ///   align so far.
    /// - [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if it has too little left.
    #[track_caller]
    pub fn zeros<T: Element, const D: usize>(
        self,
        extent: impl Extent<D>,
    ) -> Result<Buffer<T, A, D>> {
        if const { matches!(T::__PATTERNS, Patterns::WithoutZero) } {
            return Err(patterns::no_zeros(
                type_name::<T>(),
                "use `Allocator::unspecified` and `fill`",
            ));
        }
        self.buffer(extent.lengths(), Contents::Zeros)
    }

    /// A buffer whose elements are valid but unspecified. That saves filling it, unless the
    /// elements contain a `bool` or an enum.
    #[track_caller]
    pub fn unspecified<T: Element, const D: usize>(
        self,
        extent: impl Extent<D>,
    ) -> Result<Buffer<T, A, D>> {
        if const { matches!(T::__PATTERNS, Patterns::WithoutZero) } {
            let buffer = self.buffer(extent.lengths(), Contents::Any)?;
            return self.settings.fill(buffer.span(), &patterns::blank::<T>()).map(|()| buffer);
        }
        let is_any = matches!(T::__PATTERNS, Patterns::All);
        self.buffer(extent.lengths(), if is_any { Contents::Any } else { Contents::Zeros })
    }

    #[inline(always)]
    #[track_caller]
    fn buffer<T: Element, const D: usize>(
        self,
        extent: [usize; D],
        contents: Contents,
    ) -> Result<Buffer<T, A, D>> {
        let memory =
            self.settings.allocate(&extent, Layout::new::<T>(), type_name::<T>(), contents);
        Ok(Buffer::owning(memory?))
    }

    /// A copy of `host`, which holds `extent` in row-major order.
    #[track_caller]
    pub fn copy_of<T: Element, const D: usize>(
        self,
        extent: impl Extent<D>,
        host: &[T],
    ) -> Result<Buffer<T, A, D>> {
        let extent = extent.lengths();
        check_length(host.len(), &extent)?;
        // Write on a queue of our own. On the user's, the write would wait for all the commands in
        // it.
        let own = self.settings.queue.map(|_| QueueState::for_transfer(self.settings.device));
        let own = own.transpose()?;
        let settings = Settings { queue: own.as_ref(), ..self.settings };
        let buffer = Allocator { settings, tag: self.tag }.buffer(extent, Contents::Any);
        own.as_ref().map_or(Ok(()), QueueState::wait)?;
        let mut buffer = buffer?;
        buffer.write(host)?;
        Ok(buffer)
    }
}

impl<A: Acc> fmt::Debug for Allocator<'_, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { device, queue, request, is_pitched } = self.settings;
        f.debug_struct("Allocator")
            .field("device", &Device::<A>::from_state(device.clone()))
            .field("kind", &request.kind)
            .field("pooled", &queue.is_some())
            .field("pitched", &is_pitched)
            .finish_non_exhaustive()
    }
}

impl Settings<'_> {
    /// Fills new memory, in the order that it was allocated in.
    fn fill(&self, span: &Span, element: &[u8]) -> Result<()> {
        match self.queue {
            Some(queue) => transfer::fill(queue, span, element),
            None => transfer::fill(&QueueState::for_transfer(self.device)?, span, element),
        }
    }

    #[track_caller]
    fn allocate(
        &self,
        extent: &[usize],
        element: Layout,
        name: &str,
        contents: Contents,
    ) -> Result<Owned> {
        let asked = self.request.align;
        if !asked.is_power_of_two() || asked > 1 << 30 {
            let message = format!("the alignment {asked} is not a power of two up to 2^30");
            return Err(Error::invalid(message));
        }
        let align = asked.max(element.align()).max(AllocRequest::MIN_ALIGN);
        let mut count = Span::count(extent, element.size())?;
        let mut padded = pad(extent);
        if self.is_pitched && extent.len() > 1 && count > 0 {
            let step = align >> element.size().trailing_zeros().min(align.trailing_zeros());
            padded[MAX_RANK - 1] = padded[MAX_RANK - 1].next_multiple_of(step);
            count = Span::count(&padded, element.size())?;
        }
        // Drivers refuse a size of zero, and this way every handle is real.
        let bytes = (count.max(1) * element.size()).max(1);
        let request = AllocRequest { bytes, align, ..self.request };
        let allocation = match self.queue {
            Some(queue) => queue.allocate(request, contents),
            None => self.device.allocate(request, contents),
        }?;
        let span = Span { extent: pad(extent), ..Span::dense(allocation, padded) };
        Ok(Owned::new(span, extent.len(), element.size(), name))
    }
}
