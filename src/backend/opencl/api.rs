//! OpenCL's statuses as errors, and its counted objects as values.

use crate::error::{Error, ErrorKind, Result};
use cl3::{error_codes::*, ext::cl_int};
use std::{ffi::c_void, marker::PhantomData};

pub(super) fn error(status: cl_int, function: &str) -> Error {
    let kind = match status {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => ErrorKind::OutOfMemory,
        CL_DEVICE_NOT_AVAILABLE => ErrorKind::DeviceLost,
        CL_PROFILING_INFO_NOT_AVAILABLE => ErrorKind::Unsupported,
        DLOPEN_FUNCTION_NOT_AVAILABLE => {
            return Error::unsupported(format!("the OpenCL loader lacks `{function}`; update it"));
        }
        _ => ErrorKind::Driver,
    };
    Error::new(kind, format!("{function} failed with {} ({status})", error_text(status)))
}

/// Names the function behind one of cl3's results.
pub(super) trait Named<T> {
    fn of(self, function: &str) -> Result<T>;
}

impl<T> Named<T> for std::result::Result<T, cl_int> {
    fn of(self, function: &str) -> Result<T> {
        self.map_err(|status| error(status, function))
    }
}

/// cl3's table declares its functions as safe. Calling this makes them need `unsafe`.
///
/// # Safety
/// The arguments of the call that follows meet the OpenCL specification.
pub(super) unsafe fn table() -> Option<&'static cl3::OpenClRuntime> {
    cl3::load_library().as_ref().ok()
}

/// Enqueues a command that waits for no event and makes none.
macro_rules! enqueue {
    ($name:ident($($argument:expr),* $(,)?)) => {
        match $crate::backend::opencl::api::table()
            .and_then(|cl| cl.$name($($argument,)* 0, std::ptr::null(), std::ptr::null_mut()))
            .unwrap_or(cl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE)
        {
            0 => Ok(()),
            status => Err($crate::backend::opencl::api::error(status, stringify!($name))),
        }
    };
}

pub(super) use enqueue;

type Count = unsafe fn(*mut c_void) -> std::result::Result<(), cl_int>;

/// A type of object that OpenCL counts references to.
pub(crate) trait Kind {
    const RETAIN: Count;
    const RELEASE: Count;
}

pub(crate) mod kind {
    macro_rules! kinds {
        ($($kind:ident: $module:ident $retain:ident $release:ident;)*) => { $(
            pub(crate) struct $kind;

            impl super::Kind for $kind {
                const RETAIN: super::Count = cl3::$module::$retain;
                const RELEASE: super::Count = cl3::$module::$release;
            }
        )* };
    }

    kinds! {
        Context: context retain_context release_context;
        Device: device retain_device release_device;
        Event: event retain_event release_event;
        Kernel: kernel retain_kernel release_kernel;
        Mem: memory retain_mem_object release_mem_object;
        Program: program retain_program release_program;
        Queue: command_queue retain_command_queue release_command_queue;
    }
}

/// One reference to an OpenCL object.
pub(crate) struct Object<K: Kind>(*mut c_void, PhantomData<K>);

// SAFETY: every OpenCL call is thread-safe, but for setting a kernel's arguments, which we lock.
unsafe impl<K: Kind> Send for Object<K> {}
// SAFETY: as for `Send`.
unsafe impl<K: Kind> Sync for Object<K> {}

impl<K: Kind> Object<K> {
    /// # Safety
    /// `raw` is an object of this kind, and the caller gives up a reference to it.
    pub unsafe fn adopt(raw: *mut c_void) -> Self {
        Self(raw, PhantomData)
    }

    /// # Safety
    /// `raw` is null or an object of this kind.
    pub unsafe fn retain(raw: *mut c_void) -> Result<Self> {
        if raw.is_null() {
            return Err(Error::invalid("an OpenCL handle is null"));
        }
        // SAFETY: the caller vouches for the object.
        unsafe { K::RETAIN(raw) }.of("clRetain").map(|()| Self(raw, PhantomData))
    }

    pub fn raw(&self) -> *mut c_void {
        self.0
    }

    pub fn try_clone(&self) -> Result<Self> {
        // SAFETY: `self` keeps the object alive.
        unsafe { Self::retain(self.0) }
    }

    /// A new reference, which the caller has to release.
    pub fn export(&self) -> Result<*mut c_void> {
        Ok(std::mem::ManuallyDrop::new(self.try_clone()?).0)
    }
}

impl<K: Kind> Drop for Object<K> {
    fn drop(&mut self) {
        // SAFETY: this is our reference. If the release fails there is no one to tell.
        unsafe { K::RELEASE(self.0) }.ok();
    }
}
