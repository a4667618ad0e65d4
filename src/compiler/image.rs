//! The formats of images, and what kernels do with them.

use super::types::Type;

/// How one channel of a pixel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Channel {
    Integer(Type),
    /// An unsigned integer that stands for a number from 0 to 1.
    Unorm(Type),
    Half,
    Float,
}

impl Channel {
    /// The scalar that holds its bits.
    pub(crate) fn stored(self) -> Type {
        match self {
            Self::Integer(ty) | Self::Unorm(ty) => ty,
            Self::Half => Type::U16,
            Self::Float => Type::F32,
        }
    }

    /// What [`ImageOp::Read`] gives.
    pub(crate) fn fetched(self) -> Type {
        match self {
            Self::Half | Self::Float => Type::F32,
            _ if self.stored().is_signed() => Type::I32,
            _ => Type::U32,
        }
    }

    /// Whether texture hardware interpolates it.
    pub(crate) fn is_filterable(self) -> bool {
        !matches!(self, Self::Integer(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub(crate) channel: Channel,
    /// 1, 2 or 4.
    pub(crate) channels: usize,
}

impl Format {
    pub(crate) fn bytes(self) -> usize {
        self.channels * self.channel.stored().bytes()
    }
}

/// A `Texture` or `Surface` parameter. Its words are those of a `View`, then [`HANDLES`] more.
#[derive(Clone, Copy, Debug)]
pub struct ImageParameter {
    pub(crate) format: Format,
    pub(crate) rank: usize,
    pub(crate) is_written: bool,
}

/// CUDA's objects for an image: the one to read or write, one that filters and clamps, and one that
/// filters and repeats.
pub(crate) const HANDLES: usize = 3;

/// An operation of the IR on an image. Its operands start with a coordinate for each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ImageOp {
    /// The channel with this number, at an index in bounds.
    Read(u8),
    /// The channel with this number, interpolated by the hardware. The coordinates count pixels,
    /// unless the image `repeats`: then they are normalised.
    Filter { channel: u8, repeats: bool },
    /// Takes the stored scalar of each channel, at an index in bounds.
    Write,
}

/// The methods of `Texture` and `Surface` that the compiler knows.
#[derive(Clone, Copy, Debug)]
pub enum ImageMethod {
    Read,
    Write,
    /// Reads at an index that is known to be in bounds, as `[f32; 4]`.
    Fetch,
    CanFilter,
    /// As [`ImageOp::Filter`], as `[f32; 4]`.
    Filter {
        repeats: bool,
    },
    /// The channels of an `[f32; 4]` that the format has.
    Narrow,
}
