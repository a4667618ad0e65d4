//! An OpenCL context, created at first use, since that takes time and memory on a GPU.

use super::api::{Named, Object, kind};
use crate::error::Result;
use cl3::{context::create_context, ext::CL_CONTEXT_PLATFORM};
use once_cell::sync::OnceCell;
use std::ptr;

pub(super) struct Context {
    /// The address of the `cl_platform_id`.
    pub platform: usize,
    pub devices: Vec<Object<kind::Device>>,
    object: OnceCell<Object<kind::Context>>,
}

impl Context {
    pub fn new(
        platform: usize,
        devices: Vec<Object<kind::Device>>,
        existing: Option<Object<kind::Context>>,
    ) -> Self {
        Self {
            platform,
            devices,
            object: existing.map_or_else(OnceCell::new, OnceCell::with_value),
        }
    }

    pub fn get(&self) -> Result<&Object<kind::Context>> {
        self.object.get_or_try_init(|| {
            let devices: Vec<_> = self.devices.iter().map(Object::raw).collect();
            let properties = [CL_CONTEXT_PLATFORM, self.platform as isize, 0];
            let raw = create_context(&devices, properties.as_ptr(), None, ptr::null_mut());
            // SAFETY: the context is new.
            Ok(unsafe { Object::adopt(raw.of("clCreateContext")?) })
        })
    }
}
