//! A vector on top of virtual memory.

use super::Region;
use crate::{
    acc::{Acc, AnyAcc, conversions},
    backend::PageAccess,
    dev::Device,
    error::{Error, ErrorKind, Result},
    kernel::{
        Element,
        patterns::{self, Patterns},
    },
    runtime::{Physical, QueueState, Reservation, Span, transfer},
};
use std::{
    alloc::Layout,
    fmt,
    marker::PhantomData,
    ops::{Deref, DerefMut},
};

/// A vector in device memory that grows without moving or copying. It derefs to [`Region`].
///
/// It reserves addresses for a maximum length, and maps memory as it grows. Commands and graphs
/// on the earlier elements stay valid meanwhile.
///
/// ```
/// # use guanaco::{VirtualVec, prelude::*};
/// # for_each_device!(|dev| {
/// # if !dev.has(Aspect::VirtualMemory) { return Ok(()) }
/// let mut log = VirtualVec::new(&dev, 1 << 32)?;
/// log.extend_from_slice(&[1_u32, 2])?;
/// log.resize(3)?;
/// assert_eq!(log.to_vec()?, [1, 2, 0]);
/// # Ok(()) }).unwrap();
/// ```
pub struct VirtualVec<T, A> {
    span: Span,
    reservation: Reservation,
    max_len: usize,
    /// The offset at which each mapping ends.
    ends: Vec<usize>,
    /// The bytes past this offset are still zero.
    used_bytes: usize,
    types: PhantomData<(T, A)>,
}

impl<T: Element, A: Acc> VirtualVec<T, A> {
    /// An empty vector that can grow to `max_len`, which may be more than the device could hold.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`] without [`Aspect::VirtualMemory`](crate::Aspect::VirtualMemory),
    /// and [`ErrorKind::InvalidArgument`] if all-zero bytes are not a valid `T`.
    pub fn new(device: &Device<A>, max_len: usize) -> Result<Self> {
        if T::__PATTERNS == Patterns::WithoutZero {
            return Err(patterns::no_zeros(std::any::type_name::<T>(), "use a `Buffer`"));
        }
        let bytes = Span::count(&[max_len], size_of::<T>())? * size_of::<T>();
        let bytes = bytes.max(1).next_multiple_of(device.granularity()?.recommended);
        let reservation = Reservation::new(device.state(), bytes, 0)?;
        let span = reservation.span(0, &[0], Layout::new::<T>(), PageAccess::ReadWrite)?;
        Ok(Self { span, reservation, max_len, ends: Vec::new(), used_bytes: 0, types: PhantomData })
    }

    conversions! {
        "a vector", VirtualVec<T, AnyAcc>, VirtualVec<T, B>, |own| own.tag(),
        {
            let Self { span, reservation, max_len, ends, used_bytes, .. } = own;
            VirtualVec { span, reservation, max_len, ends, used_bytes, types: PhantomData }
        }
    }

    /// The length that it can grow to.
    pub fn max_len(&self) -> usize {
        self.max_len
    }

    /// The length that it can have without mapping more memory.
    pub fn capacity(&self) -> usize {
        self.mapped_bytes().checked_div(size_of::<T>()).unwrap_or(usize::MAX).min(self.max_len)
    }

    fn mapped_bytes(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Changes the length. Every byte of a new element is zero.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] past [`max_len`](Self::max_len), and
    /// [`ErrorKind::OutOfMemory`] if the device has too little left.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        if len > self.max_len {
            return Err(Error::invalid(format!(
                "cannot grow to {len} elements: the vector was made for at most {}",
                self.max_len
            )));
        }
        let (old_bytes, bytes) = (self.len() * size_of::<T>(), len * size_of::<T>());
        self.map_up_to(bytes)?;
        let (allocation, stale) =
            (&self.reservation.allocation, old_bytes..bytes.min(self.used_bytes));
        // Until the length is set, this fill must not count as one of all the elements.
        allocation.set_element_bytes(bytes.max(old_bytes));
        if !stale.is_empty() {
            let whole = Span::dense(allocation.clone(), [stale.len()]);
            let queue = QueueState::for_transfer(allocation.device())?;
            transfer::fill(&queue, &Span { offset: stale.start, ..whole }, &[0])?;
        }
        self.used_bytes = self.used_bytes.max(bytes);
        self.set_len(len);
        Ok(())
    }

    fn set_len(&mut self, len: usize) {
        self.span = Span::dense(self.reservation.allocation.clone(), [len]);
        self.span.allocation.set_element_bytes(len * size_of::<T>());
    }

    /// Appends a copy of `host`.
    pub fn extend_from_slice(&mut self, host: &[T]) -> Result<()> {
        let old_len = self.len();
        self.resize(old_len.saturating_add(host.len()))?;
        let written = self.slice_mut(old_len..).and_then(|mut tail| tail.write(host));
        written.inspect_err(|_| self.set_len(old_len))
    }

    fn map_up_to(&mut self, bytes: usize) -> Result<()> {
        let (mapped, allocation) = (self.mapped_bytes(), self.reservation.allocation.clone());
        if bytes <= mapped {
            return Ok(());
        }
        let [_, granule] = allocation.device().granularity()?;
        let up_to = |end: usize| {
            let end = end.next_multiple_of(granule).min(allocation.bytes());
            Physical::new(allocation.device(), end - mapped)
        };
        // Growing by a quarter keeps the mappings few. If that much is not free, take only what is
        // needed.
        let physical =
            up_to(bytes.max(mapped + mapped / 4)).or_else(|error| match error.kind() {
                ErrorKind::OutOfMemory => up_to(bytes),
                _ => Err(error),
            })?;
        self.reservation.map(mapped, &physical, PageAccess::ReadWrite)?;
        self.ends.push(mapped + physical.bytes);
        self.set_len(self.len());
        Ok(())
    }

    /// Frees the mappings that lie wholly past the end, once the commands on the vector are done.
    ///
    /// # Errors
    /// [`ErrorKind::Busy`] while a graph holds the vector.
    pub fn shrink_to_fit(&mut self) -> Result<()> {
        while let Some((&end, earlier)) = self.ends.split_last()
            && let start = earlier.last().copied().unwrap_or(0)
            && start >= self.len() * size_of::<T>()
        {
            self.reservation.unmap(start..end)?;
            self.ends.pop();
            self.used_bytes = self.used_bytes.min(start);
            self.set_len(self.len());
        }
        Ok(())
    }
}

impl<T, A> Deref for VirtualVec<T, A> {
    type Target = Region<T, A>;

    fn deref(&self) -> &Self::Target {
        Region::from_span(&self.span)
    }
}

impl<T, A> DerefMut for VirtualVec<T, A> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        Region::from_span_mut(&mut self.span)
    }
}

impl<T: Element, A: Acc> fmt::Debug for VirtualVec<T, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("VirtualVec", f)
    }
}
