//! Making, copying and filling images.
//!
//! A box of an image is a [`Span`] as if the pixels lay in row-major order. On the host they do.

use super::allocation::{Origin, Storage};
use crate::{
    backend::{AllocRequest, Aspect, Base, ImageCopy, ImageEnd, ImageShape, MemoryKind},
    compiler::abi::Axes,
    error::{Error, Result},
    runtime::{
        Access, Action, Allocation, Command, Contents, DeviceState, QueueState, Sink, Span, trace,
        transfer::{self, HostBox, replacing},
    },
};
use smallvec::smallvec;
use std::sync::Arc;

/// Coordinates are `f32`, which past this length cannot hold the centre of a pixel.
const LONGEST_AXIS: usize = 1 << 23;

impl DeviceState {
    /// The most pixels along each axis of an image of this rank, which has the last of these.
    pub fn max_image_extent(&self, rank: usize) -> Result<[usize; 3]> {
        self.properties().require(Aspect::Images)?;
        let most = self.backend().max_image_extent(rank).map_err(|error| self.note(error))?;
        Ok(most.map(|len| len.min(LONGEST_AXIS)))
    }

    /// A whole new image, whose pixels are unspecified.
    pub fn allocate_image(self: &Arc<Self>, shape: &ImageShape) -> Result<Span> {
        let most = self.max_image_extent(shape.rank)?;
        let [extent, most] = [&shape.extent, &most].map(|axes| &axes[3 - shape.rank..]);
        if extent.iter().zip(most).any(|(len, most)| !(1..=*most).contains(len)) {
            return Err(Error::invalid(format!(
                "cannot make an image of extent {extent:?}: on {self} each axis needs at least one \
                 pixel, and at most {most:?}; a buffer has no such limits"
            )));
        }
        let bytes = Span::count(extent, shape.format.bytes())? * shape.format.bytes();
        let request = AllocRequest::new(bytes, MemoryKind::Device);
        if self.is_host() {
            return Ok(Span::dense(self.allocate(request, Contents::Any)?, shape.extent));
        }
        self.validate(&request)?;
        let id = Allocation::next_id();
        let _span = trace::allocate(id, self, &request);
        let storage = self.with_reclaim(|| {
            let charge = self.charge(bytes, MemoryKind::Device)?;
            Ok(Storage::new(self.backend().allocate_image(shape)?, Origin::Plain, Some(charge)))
        })?;
        Ok(Span::dense(Allocation::new(id, self, &request, storage), shape.extent))
    }
}

/// One end of a copy.
#[derive(Clone, Copy)]
pub(crate) enum Pixels<'a> {
    Image(&'a Span),
    Region(&'a Span),
}

impl<'a> Pixels<'a> {
    fn span(self) -> &'a Span {
        let (Self::Image(span) | Self::Region(span)) = self;
        span
    }

    /// `None` for a region that the device's own copy cannot take.
    fn end(self, device: &DeviceState, pixel_bytes: usize) -> Option<ImageEnd> {
        let Self::Region(span) = self else { return Some(image_end(self.span())) };
        let base = Base::Memory(span.allocation.handle());
        (span.is_contiguous() && span.allocation.is_usable_on(device))
            .then_some(ImageEnd::Dense(base, span.offset * pixel_bytes))
    }
}

fn image_end(
    &Span { ref allocation, offset, strides: [.., plane, row, _], .. }: &Span,
) -> ImageEnd {
    ImageEnd::Image(allocation.handle(), [offset % row, offset % plane / row, offset / plane])
}

fn action(
    to: ImageEnd,
    from: ImageEnd,
    [.., depth, height, width]: Axes,
    pixel_bytes: usize,
) -> Action {
    match [width, height, depth] {
        size if size.contains(&0) => Action::Nothing,
        size => Action::CopyImage(ImageCopy { to, from, size, pixel_bytes }),
    }
}

/// Copies between boxes of one extent.
pub(crate) fn copy(sink: &dyn Sink, to: Pixels, from: Pixels, pixel_bytes: usize) -> Result<()> {
    let (device, extent) = (sink.device(), to.span().extent);
    for end in [to, from] {
        if let Pixels::Image(image) = end {
            image.allocation.usable_on(device)?;
        }
    }
    if device.is_host() || matches!((to, from), (Pixels::Region(_), Pixels::Region(_))) {
        return transfer::copy(sink, to.span(), from.span(), pixel_bytes);
    }
    let [Some(to_end), Some(from_end)] = [to, from].map(|end| end.end(device, pixel_bytes)) else {
        let temporary = transfer::temporary(sink, from.span(), pixel_bytes)?;
        copy(sink, Pixels::Region(&temporary), from, pixel_bytes)?;
        return copy(sink, to, Pixels::Region(&temporary), pixel_bytes);
    };
    let source = (from.span().allocation.clone(), Access::Read);
    let memory = smallvec![replacing(to.span(), pixel_bytes), source];
    sink.submit(Command { memory, action: action(to_end, from_end, extent, pixel_bytes) })
}

/// CUDA cannot fill an array, and OpenCL's fill converts its colour, so both copy a filled buffer.
pub(crate) fn fill(sink: &dyn Sink, to: &Span, pixel: &[u8]) -> Result<()> {
    if sink.device().is_host() {
        return transfer::fill(sink, to, pixel);
    }
    let temporary = transfer::temporary(sink, to, pixel.len())?;
    transfer::fill(sink, &temporary, pixel)?;
    copy(sink, Pixels::Image(to), Pixels::Region(&temporary), pixel.len())
}

/// Copies a box of an image to the host once its writer is done.
///
/// # Safety
/// `to` has room for the box, and is the caller's to write.
pub(crate) unsafe fn read(to: *mut u8, from: &Span, pixel_bytes: usize) -> Result<()> {
    let device = from.allocation.device();
    if device.is_host() {
        // SAFETY: the caller's promise is passed on.
        return unsafe { transfer::read(HostBox::dense(to, from.extent), from, pixel_bytes) };
    }
    let to = ImageEnd::Dense(Base::Host(to.expose_provenance()), 0);
    let action = action(to, image_end(from), from.extent, pixel_bytes);
    let memory = smallvec![(from.allocation.clone(), Access::Read)];
    QueueState::for_transfer(device)?.submit(Command { memory, action })
}

/// Copies from the host to a box of an image once its earlier uses are done.
///
/// # Safety
/// `from` holds the box, and is the caller's to read.
pub(crate) unsafe fn write(to: &Span, from: *const u8, pixel_bytes: usize) -> Result<()> {
    let device = to.allocation.device();
    if device.is_host() {
        let from = HostBox::dense(from.cast_mut(), to.extent);
        // SAFETY: the caller's promise is passed on.
        return unsafe { transfer::write(to, from, pixel_bytes) };
    }
    let from = ImageEnd::Dense(Base::Host(from.expose_provenance()), 0);
    let action = action(image_end(to), from, to.extent, pixel_bytes);
    let memory = smallvec![replacing(to, pixel_bytes)];
    QueueState::for_transfer(device)?.submit(Command { memory, action })
}
