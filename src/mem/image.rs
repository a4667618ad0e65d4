//! Pixels in the layout of a device's texture hardware.

use super::{
    Buffer, Extent, Ranges,
    host::{check_length, new_vec},
};
use crate::{
    acc::{Acc, AnyAcc, conversions},
    backend::ImageShape,
    compiler::abi::check_hardware_rank,
    dev::Device,
    error::Result,
    kernel::{Pixel, indices::padded},
    runtime::{Part, QueueState, Span, memory::image},
};
use std::fmt;

/// [Pixels](Pixel) of rank `D` in the layout that suits a device's texture hardware.
///
/// A kernel takes it as a [`Texture`](crate::Texture) to read and sample, or as a
/// [`Surface`](crate::Surface) to write. Commands on it are ordered, and faults poison it, as for a
/// [`Buffer`]. [`Commands`](crate::Commands) has its copies and its fill.
///
/// ```
/// use guanaco::{Image, Sampler, Texture, prelude::*};
///
/// #[kernel]
/// fn enlarge(Idx([i]): Idx<1>, out: &mut f32, ramp: Texture<f32, 1>) {
///     *out = ramp.sample(Sampler::exact_linear(), [(i as f32 + 0.5) / 2.0]);
/// }
///
/// for_each_device!(|dev| {
/// #   if !dev.has(Aspect::Images) { return Ok(()) }
///     let ramp = Image::from_shape(&dev, 2, &[0.0, 8.0])?;
///     let mut out = Buffer::zeros(&dev, 4)?;
///     Queue::blocking(&dev)?.for_each(enlarge::bind(&mut out, &ramp))?;
///     assert_eq!(out.to_vec()?, [0.0, 2.0, 6.0, 8.0]);
///     Ok(())
/// })
/// .unwrap();
/// ```
pub struct Image<P, A, const D: usize = 1>(
    /// Its memory may be opaque, so it never serves as a region.
    Buffer<P, A, D>,
);

impl<A: Acc> Device<A> {
    /// The most pixels along each axis of an [`Image`] of rank `D`.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) without
    /// [`Aspect::Images`](crate::Aspect::Images).
    pub fn max_image_extent<const D: usize>(&self) -> Result<[usize; D]> {
        const { check_hardware_rank(D) };
        let most = self.state().max_image_extent(D)?;
        Ok(std::array::from_fn(|axis| most[3 - D + axis]))
    }
}

impl<P: Pixel, A: Acc, const D: usize> Image<P, A, D> {
    /// Takes the only span of a new allocation.
    #[track_caller]
    pub(crate) fn new(span: Span) -> Self {
        const { check_hardware_rank(D) };
        Self(Buffer::new(span))
    }

    #[track_caller]
    fn unspecified(device: &Device<A>, extent: [usize; D]) -> Result<Self> {
        let shape = ImageShape { format: P::FORMAT, rank: D, extent: padded(extent, 1) };
        Ok(Self::new(device.state().allocate_image(&shape)?))
    }

    /// An image whose every channel is zero.
    ///
    /// # Errors
    /// - [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if an axis is empty, or longer
    ///   than [`Device::max_image_extent`].
    /// - [`Unsupported`](crate::ErrorKind::Unsupported) if the device lacks
    ///   [`Aspect::Images`](crate::Aspect::Images), or its OpenCL runtime lacks the format.
    /// - [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if it has too little left.
    #[track_caller]
    pub fn zeros(device: &Device<A>, extent: impl Extent<D>) -> Result<Self> {
        let image = Self::unspecified(device, extent.lengths())?;
        let queue = QueueState::for_transfer(device.state())?;
        image::fill(&queue, image.span(), &vec![0; size_of::<P>()])?;
        Ok(image)
    }

    /// A copy of `host`, which holds `extent` in row-major order.
    #[track_caller]
    pub fn from_shape(device: &Device<A>, extent: impl Extent<D>, host: &[P]) -> Result<Self> {
        let extent = extent.lengths();
        check_length(host.len(), &extent)?;
        let mut image = Self::unspecified(device, extent)?;
        image.write([..; D], host)?;
        Ok(image)
    }

    pub(crate) fn span(&self) -> &Span {
        self.0.span()
    }

    pub(crate) fn part(&self, ranges: impl Ranges<D>) -> Result<Span> {
        let (span, instead) = (self.span(), "copy the whole box, and slice that");
        Ok(span.slice(&Part::without_steps(span.extent, &ranges.bounds(), "an image", instead)?))
    }

    /// The box of the extent of `like` that starts at `corner`.
    pub(crate) fn part_like(&self, corner: [usize; D], like: &Span) -> Result<Span> {
        let range = |axis: usize| corner[axis]..corner[axis].saturating_add(like.axes(D)[axis]);
        self.part(std::array::from_fn::<_, D, _>(range))
    }

    /// The pixels along each axis, the slowest first.
    pub fn extent(&self) -> [usize; D] {
        self.0.extent()
    }

    /// The device that the image belongs to.
    pub fn device(&self) -> Device<A> {
        self.0.device()
    }

    conversions! {
        "an image", Image<P, AnyAcc, D>, Image<P, B, D>, |own| own.0.tag(), Image(own.0.with_tag())
    }

    /// As [`Region::wait`](crate::Region::wait).
    pub fn wait(&self) -> Result<()> {
        self.0.wait()
    }

    /// Copies all pixels to the host, as [`Region::to_vec`](crate::Region::to_vec) does.
    pub fn to_vec(&self) -> Result<Vec<P>> {
        // SAFETY: `read` writes as many pixels as the image has, and the vector has room for them.
        unsafe { new_vec(self.0.len(), |to| image::read(to, self.span(), size_of::<P>())) }
    }

    /// Copies a box to a slice with as many pixels, in row-major order.
    pub fn read(&self, from: impl Ranges<D>, host: &mut [P]) -> Result<()> {
        let from = self.part(from)?;
        check_length(host.len(), from.axes(D))?;
        // SAFETY: `host` is as long as the box, and any bits are valid in it.
        unsafe { image::read(host.as_mut_ptr().cast(), &from, size_of::<P>()) }
    }

    /// Replaces a box with the pixels of a slice that has as many, in row-major order.
    pub fn write(&mut self, to: impl Ranges<D>, host: &[P]) -> Result<()> {
        let to = self.part(to)?;
        check_length(host.len(), to.axes(D))?;
        // SAFETY: `host` is as long as the box.
        unsafe { image::write(&to, host.as_ptr().cast(), size_of::<P>()) }
    }
}

impl<P: Pixel, A: Acc, const D: usize> fmt::Debug for Image<P, A, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.describe("Image", f)
    }
}
