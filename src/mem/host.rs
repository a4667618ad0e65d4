//! Copies between a region and the user's slices.

use super::{Extent, Region};
use crate::{
    acc::Acc,
    backend::cpu::memory::prefer_huge_pages,
    compiler::abi::pad,
    error::{Error, ErrorKind, Result},
    kernel::Element,
    runtime::{
        Span,
        transfer::{self, HostBox},
    },
};

/// Checks that `length` elements are exactly an array of this extent.
pub(super) fn check_length(length: usize, extent: &[usize]) -> Result<()> {
    match Span::count(extent, 0)? {
        count if count == length => Ok(()),
        count => Err(Error::invalid(format!(
            "the host data has {length} elements, but extent {extent:?} has {count}"
        ))),
    }
}

/// A vector of the `length` elements that `fill` writes at the address that it is given.
///
/// # Safety
/// `fill` writes all of them from a buffer or an image, unless it fails.
pub(super) unsafe fn new_vec<T: Element>(
    length: usize,
    fill: impl FnOnce(*mut u8) -> Result<()>,
) -> Result<Vec<T>> {
    let (mut host, bytes) = (Vec::<T>::new(), length * size_of::<T>());
    host.try_reserve_exact(length).map_err(|_| {
        Error::new(ErrorKind::OutOfMemory, format!("the host cannot allocate {bytes} bytes"))
    })?;
    prefer_huge_pages(host.as_mut_ptr().cast(), bytes);
    fill(host.as_mut_ptr().cast())?;
    // SAFETY: the elements are written, and a buffer holds only valid ones.
    unsafe { host.set_len(length) };
    Ok(host)
}

/// The box of extent `inner` at the start of `length` elements that are laid out as `outer`.
fn corner(start: *mut u8, length: usize, inner: &[usize], outer: &[usize]) -> Result<HostBox> {
    Span::count(outer, 0)?;
    if inner.iter().zip(outer).any(|(inner, outer)| inner > outer) {
        let message = format!("extent {inner:?} does not fit in the host's extent {outer:?}");
        return Err(Error::invalid(message));
    }
    if !inner.contains(&0) {
        let last = inner.iter().zip(outer).fold(0, |last, (inner, outer)| last * outer + inner - 1);
        if last >= length {
            return Err(Error::invalid(format!(
                "extent {inner:?} within {outer:?} needs {} host elements, and there are {length}",
                last + 1
            )));
        }
    }
    Ok(HostBox::dense(start, pad(outer)))
}

/// Each of these waits for the commands that it conflicts with, on whatever queue, and returns
/// when the copy is done. Host data is in row-major order.
impl<T: Element, A: Acc, const D: usize> Region<T, A, D> {
    /// Copies the elements to the host.
    ///
    /// # Errors
    /// [`ErrorKind::KernelFault`] if the buffer is poisoned: a kernel has faulted that could write
    /// this buffer, or a buffer that this one was computed from.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # for_each_device!(|dev| {
    /// let primes = Buffer::from_slice(&dev, &[2_u32, 3, 5])?;
    /// assert_eq!(primes.to_vec()?, [2, 3, 5]);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let span = self.span();
        // SAFETY: `read` writes the whole extent, and the vector has room for it.
        unsafe {
            new_vec(self.len(), |to| {
                transfer::read(HostBox::dense(to, span.extent), span, size_of::<T>())
            })
        }
    }

    /// As [`Region::to_vec`], into a slice of the same length.
    pub fn read(&self, host: &mut [T]) -> Result<()> {
        check_length(host.len(), &self.extent())?;
        self.read_pitched(host, self.extent())
    }

    /// Copies the elements into the corner of a larger host array of extent `host_extent`.
    ///
    /// For a box elsewhere in the array, pass `&mut host[first..]`.
    pub fn read_pitched(&self, host: &mut [T], host_extent: impl Extent<D>) -> Result<()> {
        let to =
            corner(host.as_mut_ptr().cast(), host.len(), &self.extent(), &host_extent.lengths())?;
        // SAFETY: `corner` checked that the box lies in `host`, and a buffer holds only valid elements.
        unsafe { transfer::read(to, self.span(), size_of::<T>()) }
    }

    /// Replaces the elements with those of a slice of the same length.
    pub fn write(&mut self, host: &[T]) -> Result<()> {
        check_length(host.len(), &self.extent())?;
        self.write_pitched(host, self.extent())
    }

    /// Replaces the elements with the corner of a larger host array of extent `host_extent`.
    pub fn write_pitched(&mut self, host: &[T], host_extent: impl Extent<D>) -> Result<()> {
        let start = host.as_ptr().cast_mut().cast();
        let from = corner(start, host.len(), &self.extent(), &host_extent.lengths())?;
        // SAFETY: `corner` checked that the box lies in `host`, which is only read.
        unsafe { transfer::write(self.span(), from, size_of::<T>()) }
    }
}
