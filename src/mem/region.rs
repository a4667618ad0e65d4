//! What buffers and slices have in common.

use crate::{
    acc::{Acc, AnyAcc, check_tag},
    backend::MemoryKind,
    compiler::abi::Axes,
    dev::Device,
    error::Result,
    kernel::Element,
    runtime::{Access, Span},
};
use std::{fmt, marker::PhantomData, ptr, slice};

/// A rectangular array, or *box*, of elements of rank `D` in a device's memory.
///
/// A [`Buffer`](crate::Buffer) and its slices deref to this, as a `Vec` does to `[T]`. Take
/// `&Region` to read and `&mut Region` to write, and a function accepts them all.
///
/// ```
/// # use guanaco::prelude::*;
/// fn total<A: Acc>(x: &Region<i32, A>) -> Result<i32> {
///     Ok(x.map()?.iter().sum())
/// }
///
/// # let dev = Device::select("")?;
/// let x = Buffer::from_slice(&dev, &[1, 2, 3, 4])?;
/// assert_eq!(total(&x)?, 10);
/// assert_eq!(total(&*x.slice(2..)?)?, 7);
/// # Ok::<(), guanaco::Error>(())
/// ```
#[repr(transparent)]
pub struct Region<T, A, const D: usize = 1> {
    types: PhantomData<(T, A)>,
    /// There is exactly one span. Storing it as a slice makes the type unsized, so that `mem::swap`
    /// cannot move a region out of the buffer or slice that vouches for it.
    span: [Span],
}

impl<T, A, const D: usize> Region<T, A, D> {
    pub(crate) fn from_span(span: &Span) -> &Self {
        // SAFETY: `Region` is a transparent wrapper of `[Span]`.
        unsafe { &*(ptr::from_ref(slice::from_ref(span)) as *const Self) }
    }

    pub(crate) fn from_span_mut(span: &mut Span) -> &mut Self {
        // SAFETY: `Region` is a transparent wrapper of `[Span]`.
        unsafe { &mut *(ptr::from_mut(slice::from_mut(span)) as *mut Self) }
    }

    #[inline(always)]
    pub(crate) fn span(&self) -> &Span {
        // SAFETY: a region is made only from one span. A check here would be in every use of a region.
        unsafe { &*self.span.as_ptr() }
    }
}

impl<T: Element, A: Acc, const D: usize> Region<T, A, D> {
    /// The same region with the tag `A::Alike`, so that tags share the algorithms' code.
    pub(crate) fn alike(&self) -> &Region<T, A::Alike, D> {
        Region::from_span(self.span())
    }

    pub(crate) fn alike_mut(&mut self) -> &mut Region<T, A::Alike, D> {
        Region::from_span_mut(&mut self.span[0])
    }

    /// The number of elements along each axis, the slowest first.
    pub fn extent(&self) -> [usize; D] {
        last_axes(&self.span().extent)
    }

    /// The distance between neighbours along each axis, in elements. The last is 1, unless the
    /// slice has a step.
    pub fn strides(&self) -> [usize; D] {
        last_axes(&self.span().strides)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.span().len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.span().is_empty()
    }

    /// Whether the elements lie one after another, with no gaps.
    pub fn is_contiguous(&self) -> bool {
        self.span().is_contiguous()
    }

    /// The device that the memory belongs to.
    pub fn device(&self) -> Device<A> {
        Device::from_state(self.span().allocation.device().clone())
    }

    pub(super) fn tag(&self) -> &'static str {
        self.span().allocation.device().tag()
    }

    /// The same elements, with the tag [`AnyAcc`].
    pub fn as_any(&self) -> &Region<T, AnyAcc, D> {
        Region::from_span(self.span())
    }

    /// As [`Region::as_any`], for writing.
    pub fn as_any_mut(&mut self) -> &mut Region<T, AnyAcc, D> {
        Region::from_span_mut(&mut self.span[0])
    }

    /// The same elements, with the tag `B`.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the device has another tag.
    pub fn downcast_ref<B: Acc>(&self) -> Result<&Region<T, B, D>> {
        check_tag("a region", self.tag(), B::NAME)?;
        Ok(Region::from_span(self.span()))
    }

    /// As [`Region::downcast_ref`], for writing.
    pub fn downcast_mut<B: Acc>(&mut self) -> Result<&mut Region<T, B, D>> {
        check_tag("a region", self.tag(), B::NAME)?;
        Ok(Region::from_span_mut(&mut self.span[0]))
    }

    /// The kind of the memory.
    pub fn kind(&self) -> MemoryKind {
        self.span().allocation.kind()
    }

    /// The address of the first element as kernels see it. `None` for a plain OpenCL buffer,
    /// whose address the runtime keeps to itself.
    pub fn address(&self) -> Option<usize> {
        let span = self.span();
        Some(span.allocation.memory().address()? + span.offset * size_of::<T>())
    }

    /// Waits for every command submitted so far that uses the buffer that this region is in.
    ///
    /// You need this only before other code uses the memory through a native handle. guanaco orders
    /// its own commands by itself.
    ///
    /// # Errors
    /// What [`Region::to_vec`] gives if the buffer is poisoned.
    pub fn wait(&self) -> Result<()> {
        self.span().allocation.wait(Access::Write)?;
        self.span().allocation.check_poison()
    }

    pub(super) fn describe(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(name)
            .field("element", &std::any::type_name::<T>())
            .field("extent", &self.extent())
            .field("kind", &self.kind())
            .field("device", &self.device())
            .finish()
    }
}

fn last_axes<const D: usize>(axes: &Axes) -> [usize; D] {
    *axes.last_chunk().expect("no rank is higher than a span's")
}

impl<T: Element, A: Acc, const D: usize> fmt::Debug for Region<T, A, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Region", f)
    }
}
