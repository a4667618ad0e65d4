//! Buffers over the user's own memory.

use super::{Allocator, Buffer, Extent, Region, host::check_length};
use crate::{
    acc::Acc,
    backend::{AllocRequest, MemoryKind},
    dev::Device,
    error::Result,
    kernel::Element,
    runtime::{self, Access, Allocation, Span},
};
use std::{ptr, sync::Arc};

/// Ends a loan when dropped, so also on a panic.
struct Loan {
    allocation: Arc<Allocation>,
    is_in_place: bool,
}

impl Drop for Loan {
    fn drop(&mut self) {
        if self.is_in_place { self.allocation.detach() } else { self.allocation.revoke() }
    }
}

/// The CPU tags use the user's memory in place. So does CUDA for [`MemoryKind::Host`], which pins
/// it. Otherwise, or if it is not aligned or pitched as asked, the device works on a copy.
impl<A: Acc> Allocator<'_, A> {
    /// Takes over a vector that holds `extent`. [`Buffer::into_vec`] gives it back.
    #[track_caller]
    pub fn adopt<T: Element, const D: usize>(
        self,
        extent: impl Extent<D>,
        mut host: Vec<T>,
    ) -> Result<Buffer<T, A, D>> {
        let extent = extent.lengths();
        let elements = ptr::slice_from_raw_parts_mut(host.as_mut_ptr(), host.len());
        // SAFETY: the allocation owns the vector from here on, and drops it after its memory.
        match unsafe { self.in_place(extent, elements) }? {
            Some(buffer) => {
                *buffer.span().allocation.owner().lock() = Some(Box::new(host));
                Ok(buffer)
            }
            None => self.copy_of(extent, &host),
        }
    }

    /// Lends a slice that holds `extent` to the device, for reading during `body`.
    ///
    /// The commands that use the slice in place are done when this returns. A graph that recorded
    /// the region cannot be replayed afterwards.
    #[track_caller]
    pub fn lend<T: Element, R, const D: usize>(
        self,
        extent: impl Extent<D>,
        host: &[T],
        body: impl FnOnce(&Region<T, A, D>) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: the loan ends before the borrow, and a `&Region` is never written.
        let (buffer, _loan) =
            unsafe { self.borrow(extent.lengths(), ptr::from_ref(host).cast_mut()) }?;
        body(&buffer)
    }

    /// As [`Allocator::lend`], for writing. The slice has the results when this returns.
    ///
    /// # Errors
    /// The error of `body`, or else what [`Region::to_vec`] gives if the region is poisoned.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # for_each_device!(|dev| {
    /// let (queue, mut host) = (Queue::non_blocking(&dev)?, [0; 4]);
    /// dev.allocator().lend_mut(4, &mut host, |x| queue.fill(&mut x.slice_mut(2..)?, 7))?;
    /// assert_eq!(host, [0, 0, 7, 7]);
    /// # Ok(()) }).unwrap();
    /// ```
    #[track_caller]
    pub fn lend_mut<T: Element, R, const D: usize>(
        self,
        extent: impl Extent<D>,
        host: &mut [T],
        body: impl FnOnce(&mut Region<T, A, D>) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: the loan ends before the borrow, and `host` is not used while it is in place.
        let (mut buffer, loan) = unsafe { self.borrow(extent.lengths(), host) }?;
        let outcome = body(&mut buffer);
        let written_back = if loan.is_in_place {
            drop(loan);
            buffer.span().allocation.check_poison()
        } else {
            buffer.read(host)
        };
        outcome.and_then(|value| written_back.map(|()| value))
    }

    /// # Safety
    /// `host` is valid for all that is done with the buffer, until the loan is dropped.
    #[track_caller]
    unsafe fn borrow<T: Element, const D: usize>(
        self,
        extent: [usize; D],
        host: *mut [T],
    ) -> Result<(Buffer<T, A, D>, Loan)> {
        // Ending a loan in place waits for its commands, which in a host task could deadlock.
        let in_place = match runtime::current_task() {
            Some(_) => None,
            // SAFETY: dropping the loan detaches the memory.
            None => unsafe { self.in_place(extent, host) }?,
        };
        let is_in_place = in_place.is_some();
        let buffer = match in_place {
            Some(buffer) => buffer,
            // SAFETY: the caller vouches for the slice.
            None => self.copy_of(extent, unsafe { &*host })?,
        };
        let loan = Loan { allocation: buffer.span().allocation.clone(), is_in_place };
        Ok((buffer, loan))
    }

    /// A buffer that is `host` itself, if the device and the settings allow.
    ///
    /// # Safety
    /// `host` is valid until the buffer's allocation is detached or released.
    #[track_caller]
    unsafe fn in_place<T: Element, const D: usize>(
        self,
        extent: [usize; D],
        host: *mut [T],
    ) -> Result<Option<Buffer<T, A, D>>> {
        check_length(host.len(), &extent)?;
        let (device, asked) = (self.settings.device, self.settings.request);
        let (bytes, align) = (host.len() * size_of::<T>(), 1 << host.addr().trailing_zeros());
        let is_aligned = asked.align.is_power_of_two() && asked.align <= align;
        if bytes == 0 || self.settings.is_pitched || !is_aligned {
            return Ok(None);
        }
        let request = AllocRequest { bytes, align, ..asked };
        device.validate(&request)?;
        let pin = request.kind == MemoryKind::Host;
        // SAFETY: the caller's promise is passed on.
        let Some(memory) = (unsafe { device.backend().wrap_host(host.cast(), bytes, pin) }) else {
            return Ok(None);
        };
        let allocation = Allocation::import(device, &request, memory);
        Ok(Some(Buffer::new(Span::dense(allocation, extent))))
    }
}

impl<T: Element, A: Acc> Buffer<T, A> {
    /// Takes over a vector, with no copy on the CPU tags. See [`Allocator::adopt`].
    #[track_caller]
    pub fn from_vec(device: &Device<A>, host: Vec<T>) -> Result<Self> {
        device.allocator().adopt(host.len(), host)
    }
}

impl<T: Element, A: Acc, const D: usize> Buffer<T, A, D> {
    /// As [`Region::to_vec`], but a vector that was adopted in place comes back with no copy,
    /// unless a graph still holds it.
    pub fn into_vec(self) -> Result<Vec<T>> {
        let allocation = &self.span().allocation;
        if allocation.owner().lock().is_none() || allocation.is_in_a_graph() {
            return self.to_vec();
        }
        allocation.wait(Access::Write)?;
        allocation.check_poison()?;
        allocation.detach();
        let owner = allocation.owner().lock().take().and_then(|owner| owner.downcast().ok());
        Ok(*owner.expect("only `adopt` gives an allocation an owner"))
    }
}
