//! An OpenCL context, created at first use, since that takes time and memory on a GPU.

use super::api::{Named, Owned};
use crate::error::Result;
use once_cell::sync::OnceCell;
use opencl3::{
    context::{
        Context,
        context::{CL_CONTEXT_PLATFORM, create_context},
    },
    device::SubDevice,
    platform::Platform,
};
use std::ptr;

pub(super) struct LazyContext {
    pub platform: Platform,
    pub devices: Vec<Owned<SubDevice>>,
    object: OnceCell<Owned<Context>>,
}

impl LazyContext {
    pub fn new(
        platform: Platform,
        devices: Vec<Owned<SubDevice>>,
        existing: Option<Owned<Context>>,
    ) -> Self {
        Self {
            platform,
            devices,
            object: existing.map_or_else(OnceCell::new, OnceCell::with_value),
        }
    }

    pub fn get(&self) -> Result<&Owned<Context>> {
        self.object.get_or_try_init(|| {
            let devices = Vec::from_iter(self.devices.iter().map(|device| device.id()));
            let properties = [CL_CONTEXT_PLATFORM, self.platform.id() as isize, 0];
            let raw = create_context(&devices, properties.as_ptr(), None, ptr::null_mut());
            // SAFETY: the context is new.
            Ok(unsafe { Owned::adopt(raw.of("clCreateContext")?) })
        })
    }
}
