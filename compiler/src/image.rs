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
    pub fn stored(self) -> Type {
        match self {
            Self::Integer(ty) | Self::Unorm(ty) => ty,
            Self::Half => Type::U16,
            Self::Float => Type::F32,
        }
    }

    /// What reading it gives.
    pub fn fetched(self) -> Type {
        match self {
            Self::Half | Self::Float => Type::F32,
            _ if self.stored().is_signed() => Type::I32,
            _ => Type::U32,
        }
    }

    /// Whether texture hardware interpolates it.
    pub fn is_filterable(self) -> bool {
        !matches!(self, Self::Integer(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub channel: Channel,
    /// 1, 2 or 4.
    pub channels: usize,
}

impl Format {
    pub fn bytes(self) -> usize {
        self.channels * self.channel.stored().bytes()
    }
}

/// A `Texture` or `Surface` parameter.
#[derive(Clone, Copy, Debug)]
pub struct ImageParameter {
    pub format: Format,
    pub rank: usize,
    pub is_written: bool,
}

/// The methods of `Texture` and `Surface` that the compiler knows.
#[derive(Clone, Copy, Debug)]
pub enum ImageMethod {
    Read,
    Write,
    /// Reads at an index that is known to be in bounds, as `[f32; 4]`.
    Fetch,
    CanFilter,
    /// Interpolated by the hardware, as `[f32; 4]`. The coordinates count pixels, unless it `repeats`.
    Filter {
        repeats: bool,
    },
    /// The channels of an `[f32; 4]` that the format has.
    Narrow,
}
