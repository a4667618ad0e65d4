//! A kernel's constant arrays, where they do not fit constant memory.

use super::{
    OpenClDevice,
    api::{Named, Owned},
};
use crate::error::Result;
use opencl3::{
    kernel::Kernel,
    memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, ClMem},
};

/// Makes a buffer of `bytes` the last argument of a new kernel, which keeps it for every launch.
pub(super) fn bind(device: &OpenClDevice, kernel: &Kernel, bytes: &[u8]) -> Result<()> {
    let (context, flags) = (device.native_context()?, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR);
    // SAFETY: the driver only copies the bytes, before it returns.
    let buffer = unsafe { Buffer::create(context, flags, bytes.len(), bytes.as_ptr() as _) };
    let buffer = Owned::from(buffer.of("clCreateBuffer for a kernel's constant tables")?);
    let last = kernel.num_args().of("clGetKernelInfo")? - 1;
    // SAFETY: that parameter is a pointer to global memory, and no other thread has the kernel yet.
    unsafe { kernel.set_arg(last, &buffer.get()) }.of("clSetKernelArg")?;
    device.tables.lock().push(buffer);
    Ok(())
}
