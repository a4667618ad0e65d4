//! OpenCL's statuses as errors, and its counted objects as values.

use crate::error::{Error, ErrorKind, Result};
use opencl3::{
    command_queue::{self, CommandQueue},
    context::{Context, context},
    device::{self, SubDevice},
    error_codes::*,
    event::{self, Event},
    kernel::{self, Kernel},
    memory::{self, Buffer, ClMem, Image},
    program::{self, Program},
    types::cl_int,
};
use std::{ffi::c_void, mem::ManuallyDrop, ops::Deref};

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

/// Names the function behind one of opencl3's results.
pub(super) trait Named<T> {
    fn of(self, function: &str) -> Result<T>;
}

impl<T, E: Into<ClError>> Named<T> for std::result::Result<T, E> {
    fn of(self, function: &str) -> Result<T> {
        self.map_err(|status| error(status.into().0, function))
    }
}

/// cl3's table declares its functions as safe. Calling this makes them need `unsafe`.
///
/// # Safety
/// The arguments of the call that follows meet the OpenCL specification.
pub(super) unsafe fn table() -> Option<&'static cl3::OpenClRuntime> {
    cl3::load_library().as_ref().ok()
}

/// Enqueues a command that waits for no event and makes none. opencl3 makes one for each command,
/// and takes references to memory that an earlier command may still write.
macro_rules! enqueue {
    ($name:ident($($argument:expr),* $(,)?)) => {
        match $crate::backend::opencl::api::table()
            .and_then(|cl| cl.$name($($argument,)* 0, std::ptr::null(), std::ptr::null_mut()))
            .unwrap_or(opencl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE)
        {
            0 => Ok(()),
            status => Err($crate::backend::opencl::api::error(status, stringify!($name))),
        }
    };
}

pub(super) use enqueue;

type Count = unsafe fn(*mut c_void) -> std::result::Result<(), cl_int>;

/// One of opencl3's owners of a reference to an OpenCL object.
pub(crate) trait Counted {
    const RETAIN: Count;
    const RELEASE: Count;

    fn raw(&self) -> *mut c_void;
}

/// One that other code can share with us.
pub(crate) trait Shared: Counted {
    fn wrap(raw: *mut c_void) -> Self;
}

macro_rules! counted {
    ($($owner:ty: $get:ident $module:ident $retain:ident $release:ident $(, $wrap:expr)?;)*) => { $(
        impl Counted for $owner {
            const RETAIN: Count = $module::$retain;
            const RELEASE: Count = $module::$release;

            fn raw(&self) -> *mut c_void {
                self.$get()
            }
        }

        $(impl Shared for $owner {
            fn wrap(raw: *mut c_void) -> Self {
                $wrap(raw)
            }
        })?
    )* };
}

counted! {
    Buffer<u8>: get memory retain_mem_object release_mem_object, Buffer::new;
    CommandQueue: get command_queue retain_command_queue release_command_queue, |raw| Self::new(raw, 3);
    Context: get context retain_context release_context, |raw| Self::new(raw, &[]);
    Event: get event retain_event release_event, Event::new;
    Image: get memory retain_mem_object release_mem_object, Image::new;
    Kernel: get kernel retain_kernel release_kernel;
    Program: get program retain_program release_program;
    SubDevice: id device retain_device release_device, SubDevice::new;
}

/// An owner that does not panic if its release fails, as it does on a lost device.
///
/// The owner's own `drop` never runs, so it must hold nothing on the heap: a context has no list of
/// devices, and a program no names of kernels.
pub(crate) struct Owned<T: Counted>(ManuallyDrop<T>);

// SAFETY: every OpenCL call is thread-safe, but for setting a kernel's arguments, which we lock.
unsafe impl<T: Counted> Sync for Owned<T> {}

impl<T: Counted> From<T> for Owned<T> {
    fn from(owner: T) -> Self {
        Self(ManuallyDrop::new(owner))
    }
}

impl<T: Shared> Owned<T> {
    /// # Safety
    /// `raw` is an object of this kind, and the caller gives up a reference to it.
    pub unsafe fn adopt(raw: *mut c_void) -> Self {
        T::wrap(raw).into()
    }

    /// # Safety
    /// `raw` is null or an object of this kind.
    pub unsafe fn retain(raw: *mut c_void) -> Result<Self> {
        // SAFETY: the caller vouches for the object, and the reference is new.
        unsafe { T::RETAIN(not_null(raw)?).of("clRetain").map(|()| Self::adopt(raw)) }
    }

    pub fn try_clone(&self) -> Result<Self> {
        // SAFETY: `self` keeps the object alive.
        unsafe { Self::retain(self.raw()) }
    }

    /// A new reference, which the caller has to release.
    pub fn export(&self) -> Result<*mut c_void> {
        Ok(ManuallyDrop::new(self.try_clone()?).raw())
    }
}

impl<T: Counted> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Counted> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this is our reference. If the release fails there is no one to tell.
        unsafe { T::RELEASE(self.raw()) }.ok();
    }
}

pub(super) fn not_null(raw: *mut c_void) -> Result<*mut c_void> {
    if raw.is_null() { Err(Error::invalid("an OpenCL handle is null")) } else { Ok(raw) }
}
