//! A hold on a CUDA context. Every other object of the driver keeps one alive.

use super::{
    api::{Api, Entered, call, get, holds_handles, location},
    table::Status,
};
use crate::error::Result;
use cudarc::driver::sys::{
    CUcontext, CUdevice, CUevent, CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
    CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, CUmemPoolProps, CUmemoryPool, CUmodule,
    CUstream, CUstream_flags,
};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use std::ffi::c_uint;

pub(super) const NON_BLOCKING: c_uint = CUstream_flags::CU_STREAM_NON_BLOCKING as c_uint;

/// How a context is let go of.
#[derive(Clone, Copy)]
pub(super) enum Hold {
    /// The device's primary context, which CUDA's runtime and most libraries share.
    Primary,
    Owned,
    Borrowed,
}

pub(super) struct Context {
    pub api: &'static Api,
    pub raw: CUcontext,
    pub device: CUdevice,
    /// The longest pitch that one copy can have.
    pub max_pitch: usize,
    hold: Hold,
    pool: OnceCell<CUmemoryPool>,
    service_stream: OnceCell<CUstream>,
    /// Kernels are cached for good, so their modules go with the context and not with them.
    pub modules: Mutex<Vec<CUmodule>>,
    /// Events without timing that no fence has.
    pub idle_events: Mutex<Vec<CUevent>>,
}

holds_handles!(Context);

impl Context {
    /// # Safety
    /// `raw` is a context of `device`, and lives as `hold` says.
    pub unsafe fn new(
        api: &'static Api,
        raw: CUcontext,
        device: CUdevice,
        max_pitch: usize,
        hold: Hold,
    ) -> Self {
        let (pool, service_stream, modules, idle_events) = Default::default();
        Self { api, raw, device, max_pitch, hold, pool, service_stream, modules, idle_events }
    }

    #[inline]
    pub fn enter(&self) -> Result<Entered> {
        // SAFETY: `self` keeps the context alive.
        unsafe { self.api.enter(self.raw, matches!(self.hold, Hold::Primary)) }
    }

    /// Runs clean-up in the context. If that cannot be entered, nothing is left to clean up.
    pub fn clean_up(&self, body: impl FnOnce(&Api) -> Status) {
        if let Ok(_entered) = self.enter() {
            body(self.api);
        }
    }

    /// A pool of our own, so that its settings do not change those of other libraries.
    pub fn pool(&self) -> Result<CUmemoryPool> {
        let create = || {
            let (keep, mut everything) = (CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, u64::MAX);
            // SAFETY: zeros are each field's default, the pointers are to locals, and that attribute
            // is a `u64`.
            unsafe {
                let properties = CUmemPoolProps {
                    allocType: CU_MEM_ALLOCATION_TYPE_PINNED,
                    location: location(self.device),
                    ..std::mem::zeroed()
                };
                let pool = get!(self.api, cuMemPoolCreate(&properties))?;
                // Without it the pool still works, only more slowly.
                (self.api.cuMemPoolSetAttribute)(pool, keep, (&raw mut everything).cast());
                Ok(pool)
            }
        };
        self.pool.get_or_try_init(create).copied()
    }

    /// A stream with nothing in it but frees. The context must be entered.
    pub fn service_stream(&self) -> Result<CUstream> {
        // SAFETY: no conditions.
        let create = || unsafe { get!(self.api, cuStreamCreate(NON_BLOCKING)) };
        self.service_stream.get_or_try_init(create).copied()
    }

    pub fn trim(&self) -> Result<()> {
        let Some(&pool) = self.pool.get() else { return Ok(()) };
        let _entered = self.enter()?;
        // SAFETY: both objects live as long as `self`.
        unsafe {
            call!(self.api, cuStreamSynchronize(self.service_stream()?))?;
            call!(self.api, cuMemPoolTrimTo(pool, 0))
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let (api, entered) = (self.api, self.enter());
        // SAFETY: all of these are ours, and whatever could use them held this `Context`.
        unsafe {
            if let Ok(entered) = entered {
                self.modules.get_mut().iter().for_each(|module| _ = (api.cuModuleUnload)(*module));
                let events = self.idle_events.get_mut();
                events.iter().for_each(|event| _ = (api.cuEventDestroy_v2)(*event));
                self.service_stream.take().map(|stream| (api.cuStreamDestroy_v2)(stream));
                self.pool.take().map(|pool| (api.cuMemPoolDestroy)(pool));
                drop(entered);
            }
            match self.hold {
                Hold::Primary => _ = (api.cuDevicePrimaryCtxRelease_v2)(self.device),
                Hold::Owned => _ = (api.cuCtxDestroy_v2)(self.raw),
                Hold::Borrowed => {}
            }
        }
    }
}
