//! CUDA's virtual memory.

use super::{
    CudaDevice,
    api::{call, get, location},
    context::Context,
};
use crate::{
    backend::{Handle, Memory, PageAccess, Pages},
    error::Result,
};
use cudarc::driver::sys::{
    CUdevice, CUdeviceptr, CUmemAccess_flags::*, CUmemAccessDesc,
    CUmemAllocationGranularity_flags::*, CUmemAllocationProp,
    CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED, CUmemGenericAllocationHandle,
};
use std::{ops::Range, sync::Arc};

fn on_device(device: CUdevice) -> CUmemAllocationProp {
    // SAFETY: zeros are each field's default.
    let defaults = unsafe { std::mem::zeroed() };
    CUmemAllocationProp {
        type_: CU_MEM_ALLOCATION_TYPE_PINNED,
        location: location(device),
        ..defaults
    }
}

impl Pages for CudaDevice {
    fn granularity(&self) -> Result<[usize; 2]> {
        let (api, placement) = (self.gpu.api, on_device(self.gpu.device));
        // SAFETY: the pointers are to locals.
        let ask = |which| unsafe { get!(api, cuMemGetAllocationGranularity(&placement, which)) };
        Ok([ask(CU_MEM_ALLOC_GRANULARITY_MINIMUM)?, ask(CU_MEM_ALLOC_GRANULARITY_RECOMMENDED)?])
    }

    fn reserve(&self, bytes: usize, hint: usize) -> Result<Box<dyn Memory>> {
        let context = self.context()?;
        let _entered = context.enter()?;
        // SAFETY: this only reserves.
        let address =
            unsafe { get!(context.api, cuMemAddressReserve(bytes, 0, hint as CUdeviceptr, 0)) }?;
        Ok(Box::new(Reservation { context, address, bytes }))
    }

    fn create(&self, bytes: usize) -> Result<Box<dyn Memory>> {
        let context = self.context()?;
        let (placement, _entered) = (on_device(context.device), context.enter()?);
        // SAFETY: this only allocates.
        let handle = unsafe { get!(context.api, cuMemCreate(bytes, &placement, 0)) }?;
        Ok(Box::new(Physical { context, handle }))
    }

    unsafe fn map(&self, range: Range<usize>, physical: &dyn Memory) -> Result<()> {
        let (context, handle) = (self.context()?, physical.handle().0 as u64);
        let _entered = context.enter()?;
        // SAFETY: `Pages::map` requires a free range of the memory's size.
        unsafe {
            call!(context.api, cuMemMap(range.start as CUdeviceptr, range.len(), 0, handle, 0))
        }
    }

    unsafe fn unmap(&self, range: Range<usize>) -> Result<()> {
        let context = self.context()?;
        let _entered = context.enter()?;
        // SAFETY: `Pages::unmap` requires one whole mapping that nothing uses.
        unsafe { call!(context.api, cuMemUnmap(range.start as CUdeviceptr, range.len())) }
    }

    unsafe fn protect(&self, range: Range<usize>, access: PageAccess) -> Result<()> {
        let context = self.context()?;
        let flags = match access {
            PageAccess::None => CU_MEM_ACCESS_FLAGS_PROT_NONE,
            PageAccess::Read => CU_MEM_ACCESS_FLAGS_PROT_READ,
            PageAccess::ReadWrite => CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        };
        let description = CUmemAccessDesc { location: location(context.device), flags };
        let _entered = context.enter()?;
        // SAFETY: `Pages::protect` requires one whole mapping that nothing uses.
        unsafe {
            call!(
                context.api,
                cuMemSetAccess(range.start as CUdeviceptr, range.len(), &description, 1)
            )
        }
    }
}

struct Reservation {
    context: Arc<Context>,
    address: CUdeviceptr,
    bytes: usize,
}

impl Memory for Reservation {
    fn handle(&self) -> Handle {
        Handle(self.address as usize)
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
    handle: CUmemGenericAllocationHandle,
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
