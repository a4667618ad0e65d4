//! The pinned buffers that messages pass through.

use crate::{
    acc::Acc,
    backend::{MapMode, MemoryKind},
    dev::Device,
    error::{Error, Result},
    kernel::{Element, patterns::mend_all},
    mem::{Buffer, Region},
    runtime::{Mapping, Sink, Span, transfer},
};
use std::{alloc::Layout, mem};

/// Pinning memory takes far longer than a halo takes to travel, so buffers are used again.
pub(super) struct Staging<A> {
    device: Device<A>,
    /// The one that has been idle for longest comes first.
    idle: Vec<Parcel<A>>,
}

/// Enough for the 26 neighbours of a box, both ways, with a few fields each.
const MOST_IDLE_BUFFERS: usize = 256;
/// Past this, only the buffers of the last exchange are kept.
const MOST_IDLE_BYTES: usize = 256 << 20;

/// A region's elements in row-major order, without gaps.
pub(super) struct Parcel<A> {
    bytes: Buffer<u8, A>,
    element: Layout,
    /// [`mend_all`] for the type of the elements.
    mend: unsafe fn(*mut u8, usize) -> Option<usize>,
}

impl<A: Acc> Staging<A> {
    pub fn new(device: Device<A>) -> Self {
        Self { device, idle: Vec::new() }
    }

    pub fn parcel_for<T: Element, const D: usize>(
        &mut self,
        region: &Region<T, A, D>,
    ) -> Result<Parcel<A>> {
        let layout = Layout::array::<T>(region.len()).expect("a region's bytes fit an `isize`");
        let fits = |idle: &Parcel<A>| {
            idle.len() == layout.size() && idle.element.align() >= layout.align()
        };
        let bytes = match self.idle.iter().position(fits) {
            Some(found) => self.idle.remove(found).bytes,
            None => {
                let pinned = self.device.allocator().kind(MemoryKind::Host);
                pinned.align(layout.align()).unspecified(layout.size())?
            }
        };
        Ok(Parcel { bytes, element: Layout::new::<T>(), mend: mend_all::<T> })
    }

    pub fn give_back(&mut self, parcels: impl IntoIterator<Item = Parcel<A>>) {
        let older = mem::replace(&mut self.idle, parcels.into_iter().collect());
        let mut bytes: usize = self.idle.iter().map(Parcel::len).sum();
        for parcel in older.into_iter().rev() {
            bytes += parcel.len();
            if bytes <= MOST_IDLE_BYTES && self.idle.len() < MOST_IDLE_BUFFERS {
                self.idle.insert(0, parcel);
            }
        }
    }
}

impl<A: Acc> Parcel<A> {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    fn shaped_as(&self, region: &Span) -> Span {
        Span::dense(self.bytes.span().allocation.clone(), region.extent)
    }

    /// Submits the copy from the region that the parcel was made for.
    pub fn pack(&self, queue: &dyn Sink, region: &Span) -> Result<()> {
        transfer::copy(queue, &self.shaped_as(region), region, self.element.size())
    }

    /// Submits the copy to the region that the parcel was made for.
    pub fn unpack(&self, queue: &dyn Sink, region: &Span) -> Result<()> {
        transfer::copy(queue, region, &self.shaped_as(region), self.element.size())
    }

    /// Waits for the parcel's copies, and shows it to the host.
    pub fn open(&self, mode: MapMode) -> Result<Mapping> {
        let byte = Layout::from_size_align(1, self.element.align()).expect("it is an alignment");
        Mapping::new(self.bytes.span(), byte, mode)
    }

    /// Makes the elements valid, and gives the index of the first that was not.
    ///
    /// # Safety
    /// `mapping` shows this parcel for writing.
    pub unsafe fn mend(&self, mapping: &Mapping) -> Option<usize> {
        let count = self.len().checked_div(self.element.size())?;
        // SAFETY: it shows that many elements, whose bytes are initialised.
        unsafe { (self.mend)(mapping.as_ptr(), count) }
    }

    /// Makes [`Parcel::unpack`] poison its region.
    pub fn poison(&self, error: Error) -> Result<()> {
        // An earlier copy that is still to come must not inherit it.
        let mapping = self.open(MapMode::Discard)?;
        // SAFETY: it was just opened so. Kernels may still read the region that it is unpacked to.
        unsafe { self.mend(&mapping) };
        drop(mapping);
        self.bytes.span().allocation.set_poison(Some(error));
        Ok(())
    }
}
