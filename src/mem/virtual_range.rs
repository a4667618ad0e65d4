//! Virtual memory: reserving addresses first, and mapping memory to them later.

use super::{Extent, Slice, SliceMut};
use crate::{
    acc::{Acc, AnyAcc, conversions},
    backend::PageAccess,
    dev::Device,
    error::Result,
    kernel::{Element, patterns},
    platform::Context,
    runtime::{DeviceUse, Physical, Reservation},
};
use num_integer::lcm;
use std::{alloc::Layout, fmt, marker::PhantomData, ops::Range, sync::Arc};

/// The units of virtual memory, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Granularity {
    /// Every size and offset is a multiple of this.
    pub minimum: usize,
    /// Multiples of this are the fastest.
    pub recommended: usize,
}

impl<A: Acc> Device<A> {
    /// The units of the device's virtual memory.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) without
    /// [`Aspect::VirtualMemory`](crate::Aspect::VirtualMemory), as for all of virtual memory.
    pub fn granularity(&self) -> Result<Granularity> {
        self.state()
            .granularity()
            .map(|[minimum, recommended]| Granularity { minimum, recommended })
    }
}

impl<A: Acc> Context<A> {
    /// The smallest granularity that suits every device of the context.
    pub fn granularity(&self) -> Result<Granularity> {
        let any = Granularity { minimum: 1, recommended: 1 };
        self.devices().iter().try_fold(any, |all, device| {
            let own = device.granularity()?;
            Ok(Granularity {
                minimum: lcm(own.minimum, all.minimum),
                recommended: lcm(own.recommended, all.recommended),
            })
        })
    }
}

/// Device memory that has no address until a [`VirtualRange`] maps it.
///
/// It starts as zeros and keeps its contents from one mapping to the next. It is freed once it is
/// both dropped and unmapped.
pub struct PhysicalMemory<A> {
    physical: Arc<Physical>,
    _counted: DeviceUse,
    tag: PhantomData<A>,
}

impl<A: Acc> PhysicalMemory<A> {
    /// Allocates `bytes`, a multiple of the device's [`Granularity`].
    pub fn new(device: &Device<A>, bytes: usize) -> Result<Self> {
        let physical = Physical::new(device.state(), bytes)?;
        Ok(Self { physical, _counted: device.state().count_use(), tag: PhantomData })
    }

    /// The size in bytes.
    pub fn bytes(&self) -> usize {
        self.physical.bytes
    }

    conversions! {
        "physical memory", PhysicalMemory<AnyAcc>, PhysicalMemory<B>, |own| own.physical.device.tag(),
        PhysicalMemory { physical: own.physical, _counted: own._counted, tag: PhantomData }
    }
}

/// Reserved addresses, into which [`PhysicalMemory`] is mapped.
///
/// Sizes and offsets are in bytes, and are multiples of the device's [`Granularity`]. Commands
/// are ordered as if the range were one buffer. Dropping it unmaps everything, after the commands
/// and graphs that use it.
///
/// ```
/// # use guanaco::{PageAccess, PhysicalMemory, VirtualRange, prelude::*};
/// # for_each_device!(|dev| {
/// # if !dev.has(Aspect::VirtualMemory) { return Ok(()) }
/// let page = dev.granularity()?.minimum;
/// let mut range = VirtualRange::reserve(&dev, 8 * page)?;
/// range.map(0, &PhysicalMemory::new(&dev, page)?, PageAccess::ReadWrite)?;
/// range.region_mut(0, 2)?.write(&[1_u32, 2])?;
/// assert_eq!(range.region::<u32, 1>(1, 2)?.to_vec()?, [2, 0]);
/// # Ok(()) }).unwrap();
/// ```
pub struct VirtualRange<A> {
    reservation: Reservation,
    tag: PhantomData<A>,
}

impl<A: Acc> VirtualRange<A> {
    /// Reserves `bytes` of addresses. That takes no memory, and may be far more than there is.
    pub fn reserve(device: &Device<A>, bytes: usize) -> Result<Self> {
        Self::reserve_at(device, bytes, 0)
    }

    /// As [`VirtualRange::reserve`], at `address` if that is free and elsewhere if not.
    pub fn reserve_at(device: &Device<A>, bytes: usize, address: usize) -> Result<Self> {
        Ok(Self {
            reservation: Reservation::new(device.state(), bytes, address)?,
            tag: PhantomData,
        })
    }

    conversions! {
        "a range", VirtualRange<AnyAcc>, VirtualRange<B>,
        |own| own.reservation.allocation.device().tag(),
        VirtualRange { reservation: own.reservation, tag: PhantomData }
    }

    /// The first address.
    pub fn address(&self) -> usize {
        self.reservation.allocation.handle().0
    }

    /// The size in bytes.
    pub fn bytes(&self) -> usize {
        self.reservation.allocation.bytes()
    }

    /// Maps all of `memory` at `offset`, where nothing is mapped yet. It waits for no command.
    ///
    /// # Errors
    /// [`Busy`](crate::ErrorKind::Busy) if `memory` is mapped already.
    pub fn map(
        &mut self,
        offset: usize,
        memory: &PhysicalMemory<A>,
        access: PageAccess,
    ) -> Result<()> {
        self.reservation.map(offset, &memory.physical, access)
    }

    /// Unmaps the range `bytes`, once the commands that use this `VirtualRange` are done. It must
    /// consist of whole mappings.
    ///
    /// # Errors
    /// [`Busy`](crate::ErrorKind::Busy) while a graph holds a region of this range.
    pub fn unmap(&mut self, bytes: Range<usize>) -> Result<()> {
        self.reservation.unmap(bytes)
    }

    /// Changes what may be done with `bytes`, under the conditions of [`VirtualRange::unmap`].
    pub fn set_access(&mut self, bytes: Range<usize>, access: PageAccess) -> Result<()> {
        self.reservation.set_access(bytes, access)
    }

    /// What may be done with the byte at `offset`, or `None` if it is not mapped.
    pub fn access(&self, offset: usize) -> Option<PageAccess> {
        self.reservation.access(offset)
    }

    /// The elements from number `first` on, which may cross from one mapping into the next.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if any element is not mapped and
    /// readable, or if `T` contains a `bool` or an enum.
    pub fn region<T: Element, const D: usize>(
        &self,
        first: usize,
        extent: impl Extent<D>,
    ) -> Result<Slice<'_, T, A, D>> {
        let (element, needed) = (any_bits::<T>()?, PageAccess::Read);
        self.reservation.span(first, &extent.lengths(), element, needed).map(Slice::new)
    }

    /// As [`VirtualRange::region`], for elements that are writable.
    pub fn region_mut<T: Element, const D: usize>(
        &mut self,
        first: usize,
        extent: impl Extent<D>,
    ) -> Result<SliceMut<'_, T, A, D>> {
        let (element, needed) = (any_bits::<T>()?, PageAccess::ReadWrite);
        self.reservation.span(first, &extent.lengths(), element, needed).map(SliceMut::new)
    }
}

/// Refuses a `T` with invalid bit patterns, since the bytes may have been written as another type.
fn any_bits<T: Element>() -> Result<Layout> {
    let instead = "use a `VirtualVec`, or a region of integers";
    patterns::require_any_bits::<T>("view a `VirtualRange` as", instead)
        .map(|()| Layout::new::<T>())
}

impl<A: Acc> fmt::Debug for PhysicalMemory<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PhysicalMemory").field("bytes", &self.bytes()).finish()
    }
}

impl<A: Acc> fmt::Debug for VirtualRange<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let addresses = self.address()..self.address() + self.bytes();
        write!(f, "VirtualRange({addresses:#x?})")
    }
}
