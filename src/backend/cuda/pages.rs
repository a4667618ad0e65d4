//! CUDA's virtual memory.

use super::{
    CudaDevice,
    api::{AccessDescription, Location, Placement, call, get},
    context::Context,
};
use crate::{
    backend::{Handle, Memory, PageAccess, Pages},
    error::Result,
};
use cudarc::driver::sys::{CUmemAccess_flags::*, CUmemAllocationGranularity_flags::*};
use std::{ffi::c_int, ops::Range, sync::Arc};

impl Pages for CudaDevice {
    fn granularity(&self) -> Result<[usize; 2]> {
        let (api, placement) = (self.gpu.api, Placement::on_device(self.gpu.device));
        // SAFETY: the pointers are to locals.
        let ask = |which| unsafe { get!(api, cuMemGetAllocationGranularity(&placement, which)) };
        Ok([
            ask(CU_MEM_ALLOC_GRANULARITY_MINIMUM as c_int)?,
            ask(CU_MEM_ALLOC_GRANULARITY_RECOMMENDED as c_int)?,
        ])
    }

    fn reserve(&self, bytes: usize, hint: usize) -> Result<Box<dyn Memory>> {
        let context = self.context()?;
        let _entered = context.enter()?;
        // SAFETY: this only reserves.
        let address = unsafe { get!(context.api, cuMemAddressReserve(bytes, 0, hint, 0)) }?;
        Ok(Box::new(Reservation { context, address, bytes }))
    }

    fn create(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        let context = self.context()?;
        let (placement, _entered) = (Placement::on_device(context.device), context.enter()?);
        // SAFETY: this only allocates.
        let handle = unsafe { get!(context.api, cuMemCreate(bytes, &placement, 0)) }?;
        Ok(Box::new(Physical { context, handle }))
    }

    unsafe fn map(&self, range: Range<usize>, physical: &dyn Memory) -> Result<()> {
        let (context, handle) = (self.context()?, physical.handle().0 as u64);
        let _entered = context.enter()?;
        // SAFETY: `Pages::map` requires a free range of the memory's size.
        unsafe { call!(context.api, cuMemMap(range.start, range.len(), 0, handle, 0)) }
    }

    unsafe fn unmap(&self, range: Range<usize>) -> Result<()> {
        let context = self.context()?;
        let _entered = context.enter()?;
        // SAFETY: `Pages::unmap` requires one whole mapping that nothing uses.
        unsafe { call!(context.api, cuMemUnmap(range.start, range.len())) }
    }

    unsafe fn protect(&self, range: Range<usize>, access: PageAccess) -> Result<()> {
        let context = self.context()?;
        let flags = match access {
            PageAccess::None => CU_MEM_ACCESS_FLAGS_PROT_NONE,
            PageAccess::Read => CU_MEM_ACCESS_FLAGS_PROT_READ,
            PageAccess::ReadWrite => CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        } as c_int;
        let description = AccessDescription { location: Location::device(context.device), flags };
        let _entered = context.enter()?;
        // SAFETY: `Pages::protect` requires one whole mapping that nothing uses.
        unsafe { call!(context.api, cuMemSetAccess(range.start, range.len(), &description, 1)) }
    }
}

struct Reservation {
    context: Arc<Context>,
    address: usize,
    bytes: usize,
}

impl Memory for Reservation {
    fn handle(&self) -> Handle {
        Handle(self.address)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: `reserve` gave this range, and `Pages` requires that it is unmapped by now.
        self.context.clean_up(|api| unsafe { (api.cuMemAddressFree)(self.address, self.bytes) });
    }
}

struct Physical {
    context: Arc<Context>,
    handle: u64,
}

impl Memory for Physical {
    fn handle(&self) -> Handle {
        Handle(self.handle as usize)
    }
}

impl Drop for Physical {
    fn drop(&mut self) {
        // SAFETY: `create` gave this handle. The driver frees the memory after its last mapping.
        self.context.clean_up(|api| unsafe { (api.cuMemRelease)(self.handle) });
    }
}
