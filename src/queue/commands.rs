//! What can be submitted to a queue or recorded in a graph.

use super::{Bound, Reducible, kernels::Untyped, reduce::Destination};
use crate::{
    acc::Acc,
    backend::Advice,
    error::Result,
    kernel::{
        BlockKernel, Element, ElementKernel, Pixel, WorkDiv, bytes_of, op::Operator, patterns,
    },
    mem::{Image, Ranges, Region},
    runtime::{
        Sink,
        memory::image::{self, Pixels},
        transfer,
    },
};

pub(crate) trait Sealed {
    fn sink(&self) -> &dyn Sink;
}

/// Only a [`Bound`] implements this. It is a trait so that rustc's error for any other argument can
/// say what to write instead.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel that is bound to arguments of `{A}`",
    label = "expected `name::bind(..)`, with buffers of the queue's tag",
    note = "a plain closure or function cannot run on a device: mark the function #[kernel] and pass `name::bind(&mut y, &x)`",
    note = "a closure is written `inline_kernel!(|y: &mut f32, x: &f32| *y += *x).bind(&mut y, &x)`, and one that takes only `Idx([i]): Idx` needs `.over(len)`"
)]
pub trait IsBound<'a, K, A, const D: usize> {
    fn as_bound(&self) -> &Bound<'a, K, A, D>;
}

impl<'a, K, A, const D: usize> IsBound<'a, K, A, D> for Bound<'a, K, A, D> {
    #[inline(always)]
    fn as_bound(&self) -> &Self {
        self
    }
}

/// The commands that queues and graph recorders both take.
///
/// A command is checked when it is submitted, and one that is refused changes nothing. It runs
/// after the earlier commands of its queue, and after those of any queue that write what it uses
/// or read what it writes.
///
/// # Errors
/// - [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if extents do not match, or a buffer
///   belongs to another device.
/// - [`Busy`](crate::ErrorKind::Busy) if a buffer is mapped in a way that conflicts.
/// - On a blocking queue, whatever [`Queue::wait`](crate::Queue::wait) gives.
#[expect(private_bounds, reason = "sealed")]
pub trait Commands<A: Acc>: Sealed {
    /// Runs an element kernel at every index of its extent, in no particular order. `kernel` is the
    /// [`Bound`] that `name::bind(..)` gives.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// #[kernel]
    /// fn add(sum: &mut i32, term: &i32) {
    ///     *sum += *term;
    /// }
    ///
    /// # let dev = Device::select("")?;
    /// let (mut sums, terms) = (Buffer::from_slice(&dev, &[1, 2])?, Buffer::from_slice(&dev, &[10, 20])?);
    /// Queue::non_blocking(&dev)?.for_each(add::bind(&mut sums, &terms))?;
    /// assert_eq!(sums.to_vec()?, [11, 22]);
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Compile`](crate::ErrorKind::Compile) if the kernel is refused, and
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if it needs an aspect that the device lacks.
    fn for_each<'a, K: ElementKernel, const D: usize>(
        &self,
        kernel: impl IsBound<'a, K, A, D>,
    ) -> Result<()> {
        let untyped = const { &Untyped::elements::<K, A, D>() };
        untyped.for_each(self.sink(), &kernel.as_bound().arguments)
    }

    /// Runs a block kernel.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// #[kernel]
    /// fn whose(t: Thread, blocks: Cells<usize>) {
    ///     blocks[t.global_idx()].set(t.block_rank());
    /// }
    ///
    /// # let dev = Device::select("")?;
    /// let mut blocks = Buffer::zeros(&dev, 6)?;
    /// Queue::non_blocking(&dev)?.launch(WorkDiv::new([2], [3]), whose::bind(&mut blocks))?;
    /// assert_eq!(blocks.to_vec()?, [0, 0, 0, 1, 1, 1]);
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`for_each`](Self::for_each), and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if a block needs more threads or
    /// shared memory than the device or the kernel allows.
    fn launch<K: BlockKernel, const D: usize>(
        &self,
        work: WorkDiv<D>,
        kernel: Bound<'_, K, A, D>,
    ) -> Result<()> {
        let untyped = const { &Untyped::blocks::<K, A, D>() };
        untyped.launch(self.sink(), work.0, &kernel.arguments)
    }

    /// As [`Queue::reduce`](crate::Queue::reduce), but leaves the total in `to`, a region of one
    /// element, where later kernels can read it. It does not wait.
    fn reduce_into<T: Element, O: Operator<T>, V: Reducible<T, A>, const D: usize>(
        &self,
        op: O,
        to: &mut Region<T, A, D>,
        values: V,
    ) -> Result<()> {
        let _ = op;
        values.reduce_to::<O>(Destination::Region(self.sink(), to.span()))
    }

    /// Sets every element to `value`, whatever its size.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # let dev = Device::select("")?;
    /// let mut grid = Buffer::zeros(&dev, [2, 2])?;
    /// Queue::non_blocking(&dev)?.fill(&mut grid.row_mut(1)?, 7)?;
    /// assert_eq!(grid.to_vec()?, [0, 0, 7, 7]);
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    fn fill<T: Element, const D: usize>(&self, to: &mut Region<T, A, D>, value: T) -> Result<()> {
        transfer::fill(self.sink(), to.span(), &bytes_of(&value))
    }

    /// Sets every byte of every element to `byte`.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if that would make a `bool` or an
    /// enum in `T` invalid.
    fn set_bytes<T: Element, const D: usize>(
        &self,
        to: &mut Region<T, A, D>,
        byte: u8,
    ) -> Result<()> {
        transfer::fill(self.sink(), to.span(), &patterns::repeated::<T>(byte)?)
    }

    /// Copies between any two regions, also of other devices and tags.
    ///
    /// Regions of one rank need the same extent. Regions of different ranks need the same number
    /// of elements, which are taken in row-major order.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # for_each_device!(|dev| {
    /// let grid = Buffer::from_shape(&dev, [2, 3], &[1, 2, 3, 4, 5, 6])?;
    /// let mut column = Buffer::zeros(&dev, 2)?;
    /// Queue::non_blocking(&dev)?.copy(&mut column, &grid.slice([0..2, 1..2])?)?;
    /// assert_eq!(column.to_vec()?, [2, 5]);
    /// # Ok(()) }).unwrap();
    /// ```
    fn copy<T: Element, To: Acc, From: Acc, const D: usize, const E: usize>(
        &self,
        to: &mut Region<T, To, D>,
        from: &Region<T, From, E>,
    ) -> Result<()> {
        transfer::check_extents(&to.extent(), &from.extent())?;
        transfer::copy(self.sink(), to.span(), from.span(), size_of::<T>())
    }

    /// Copies the box `from` of a region to the box that starts at `to`. As with
    /// [`slice::copy_within`], the two may overlap.
    fn copy_within<T: Element, const D: usize>(
        &self,
        region: &mut Region<T, A, D>,
        from: impl Ranges<D>,
        to: [usize; D],
    ) -> Result<()> {
        transfer::copy_within(self.sink(), region.span(), &from.bounds(), &to, size_of::<T>())
    }

    /// Copies a region of any device to the box of an image that starts at `corner`.
    fn copy_to_image<P: Pixel, From: Acc, const D: usize>(
        &self,
        to: &mut Image<P, A, D>,
        corner: [usize; D],
        from: &Region<P, From, D>,
    ) -> Result<()> {
        let to = to.part_like(corner, from.span())?;
        image::copy(self.sink(), Pixels::Image(&to), Pixels::Region(from.span()), size_of::<P>())
    }

    /// Fills a region of any device from the box of an image that starts at `corner`.
    fn copy_from_image<P: Pixel, To: Acc, const D: usize>(
        &self,
        to: &mut Region<P, To, D>,
        from: &Image<P, A, D>,
        corner: [usize; D],
    ) -> Result<()> {
        let from = from.part_like(corner, to.span())?;
        image::copy(self.sink(), Pixels::Region(to.span()), Pixels::Image(&from), size_of::<P>())
    }

    /// Copies the box `ranges` of one image to the box of another that starts at `corner`.
    fn copy_image<P: Pixel, const D: usize>(
        &self,
        to: &mut Image<P, A, D>,
        corner: [usize; D],
        from: &Image<P, A, D>,
        ranges: impl Ranges<D>,
    ) -> Result<()> {
        let from = from.part(ranges)?;
        let to = to.part_like(corner, &from)?;
        image::copy(self.sink(), Pixels::Image(&to), Pixels::Image(&from), size_of::<P>())
    }

    /// Sets every pixel in the box `ranges` of an image.
    fn fill_image<P: Pixel, const D: usize>(
        &self,
        to: &mut Image<P, A, D>,
        ranges: impl Ranges<D>,
        pixel: P,
    ) -> Result<()> {
        image::fill(self.sink(), &to.part(ranges)?, &bytes_of(&pixel))
    }

    /// Starts to move managed memory to this device. Memory of other kinds stays where it is.
    fn prefetch<T: Element, const D: usize>(&self, region: &Region<T, A, D>) -> Result<()> {
        transfer::hint(self.sink(), region.span(), size_of::<T>(), None)
    }

    /// Tells the driver how managed memory is going to be used. Other kinds need no advice.
    fn advise<T: Element, const D: usize>(
        &self,
        region: &Region<T, A, D>,
        advice: Advice,
    ) -> Result<()> {
        transfer::hint(self.sink(), region.span(), size_of::<T>(), Some(advice))
    }
}
