//! Images in a driver's own layout.

use super::{Base, Handle};
use crate::compiler::image::Format;

#[derive(Clone, Copy, Debug)]
pub(crate) struct ImageShape {
    pub format: Format,
    pub rank: usize,
    /// With leading 1s.
    pub extent: [usize; 3],
}

impl ImageShape {
    /// The width, height and depth, with zeros for the axes that it lacks, as both drivers want.
    #[cfg(any(feature = "cuda", feature = "sycl"))]
    pub fn native_extent(&self) -> [usize; 3] {
        std::array::from_fn(|axis| if axis < self.rank { self.extent[2 - axis] } else { 0 })
    }

    /// The inverse of [`ImageShape::native_extent`].
    #[cfg(any(feature = "cuda", feature = "sycl"))]
    pub fn from_native(format: Format, [width, height, depth]: [usize; 3]) -> Self {
        let rank = 1 + usize::from(height > 0) + usize::from(depth > 0);
        Self { format, rank, extent: [depth.max(1), height.max(1), width] }
    }
}

/// One end of an [`ImageCopy`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum ImageEnd {
    /// With the box's first pixel as x, y and z.
    Image(Handle, [usize; 3]),
    /// Pixels without gaps, from a byte offset on.
    Dense(Base, usize),
}

/// At least one end is an image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ImageCopy {
    pub to: ImageEnd,
    pub from: ImageEnd,
    /// The box's width, height and depth, none of which is zero.
    pub size: [usize; 3],
    pub pixel_bytes: usize,
}
