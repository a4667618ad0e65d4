//! Sharing contexts, queues and memory with code that calls a driver itself.

#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "sycl")]
mod opencl;

use crate::{
    acc::Acc,
    backend::{AllocRequest, Backend, ImageShape, Memory, MemoryKind},
    dev::Device,
    error::{Error, Result},
    kernel::{Element, Pixel},
    mem::{Buffer, Image},
    runtime::{Allocation, ContextState, Span},
};
use std::sync::Arc;

/// Who releases a native handle that the library imports. After an error it is always the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ownership {
    /// The library releases the handle when it has finished with it. In OpenCL it takes over one
    /// reference.
    Owned,
    /// The caller releases the handle. In OpenCL it may do so at any time, because the library
    /// retains a reference of its own.
    Borrowed,
}

/// A device in a context of its own.
fn device_of<A: Acc>(backend: impl Backend) -> Device<A> {
    Device::from_state(ContextState::new(A::NAME, vec![Arc::new(backend)]).devices().remove(0))
}

/// The bytes that native memory needs for an extent. An empty extent is refused.
fn bytes_of<T>(extent: &[usize]) -> Result<usize> {
    match Span::count(extent, size_of::<T>())? * size_of::<T>() {
        0 => Err(Error::invalid(format!("extent {extent:?} has no bytes to import"))),
        bytes => Ok(bytes),
    }
}

/// What an address that is fit for elements of type `T` is aligned to.
fn alignment_of<T>(address: usize) -> Result<usize> {
    if address != 0 && address.is_multiple_of(align_of::<T>()) {
        return Ok(1 << address.trailing_zeros());
    }
    let needed = align_of::<T>();
    Err(Error::invalid(format!("the address {address:#x} is null or not aligned to {needed}")))
}

#[track_caller]
fn buffer_over<T: Element, A: Acc, const D: usize>(
    device: &Device<A>,
    extent: [usize; D],
    (memory, kind): (Box<dyn Memory>, MemoryKind),
    align: usize,
) -> Buffer<T, A, D> {
    let bytes = extent.iter().product::<usize>() * size_of::<T>();
    let request = AllocRequest { align, ..AllocRequest::new(bytes, kind) };
    let allocation = Allocation::import(device.state(), &request, memory);
    Buffer::new(Span::dense(allocation, extent))
}

#[track_caller]
fn image_over<P: Pixel, A: Acc, const D: usize>(
    device: &Device<A>,
    (memory, shape): (Box<dyn Memory>, ImageShape),
) -> Image<P, A, D> {
    let bytes = shape.extent.iter().product::<usize>() * size_of::<P>();
    let allocation =
        Allocation::import(device.state(), &AllocRequest::new(bytes, MemoryKind::Device), memory);
    Image::new(Span::dense(allocation, shape.extent))
}
