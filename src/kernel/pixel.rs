//! The types that images hold.

use super::Element;
use crate::compiler::{
    image::{Channel, Format},
    types::Type,
};
use guanaco_macros::device;
use half::f16;

/// The type of an [`Image`](crate::Image)'s pixels: a channel, or an array of two or four.
///
/// A channel is an integer of up to 32 bits, `f32`, [`f16`](crate::f16), [`Unorm8`] or [`Unorm16`].
#[diagnostic::on_unimplemented(
    message = "an image cannot hold `{Self}`",
    note = "a pixel is `C`, `[C; 2]` or `[C; 4]`, where `C` is an integer of up to 32 bits, `f32`, `f16`, `Unorm8` or `Unorm16`"
)]
#[expect(private_bounds, reason = "sealed")]
pub trait Pixel: Element + Sealed {
    /// What sampling gives: an `f32` for each channel.
    type Sample: Element;

    #[doc(hidden)]
    fn __narrow(floats: [f32; 4]) -> Self::Sample;
}

pub(crate) trait Sealed {
    const FORMAT: Format;

    /// The numbers that the channels stand for, then zeros.
    fn floats(self) -> [f32; 4];
}

macro_rules! unorms {
    ($($name:ident $bits:ident $most:literal)*) => { $(
        #[doc = concat!("A channel that stores a number from 0 to 1 as a whole `", stringify!($bits), "`.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, guanaco_macros::Element)]
        #[repr(transparent)]
        pub struct $name(pub $bits);

        #[device(library)]
        impl $name {
            /// The nearest value that the type holds. NaN and numbers below 0 give 0, and those
            /// above 1 give 1.
            pub fn from_f32(value: f32) -> Self {
                Self((value * $most + 0.5) as $bits)
            }

            /// The number that it stands for.
            pub fn to_f32(self) -> f32 {
                self.0 as f32 / $most
            }
        }
    )* };
}
unorms!(Unorm8 u8 255.0_f32 Unorm16 u16 65535.0_f32);

macro_rules! pixels {
    ($($channel:ty: $kind:expr, $to_f32:expr;)*) => { $(
        impl Pixel for $channel {
            type Sample = f32;

            #[inline(always)]
            fn __narrow(floats: [f32; 4]) -> f32 {
                floats[0]
            }
        }

        impl Sealed for $channel {
            const FORMAT: Format = Format { channel: $kind, channels: 1 };

            #[inline(always)]
            fn floats(self) -> [f32; 4] {
                [$to_f32(self), 0.0, 0.0, 0.0]
            }
        }

        pixels!(@arrays $channel: 2 4);
    )* };
    (@arrays $channel:ty: $($len:literal)*) => { $(
        impl Pixel for [$channel; $len] {
            type Sample = [f32; $len];

            #[inline(always)]
            fn __narrow(floats: [f32; 4]) -> [f32; $len] {
                std::array::from_fn(|channel| floats[channel])
            }
        }

        impl Sealed for [$channel; $len] {
            const FORMAT: Format = Format { channels: $len, ..<$channel>::FORMAT };

            #[inline(always)]
            fn floats(self) -> [f32; 4] {
                std::array::from_fn(|channel| self.get(channel).map_or(0.0, |one| one.floats()[0]))
            }
        }
    )* };
}

pixels! {
    u8: Channel::Integer(Type::U8), f32::from;
    u16: Channel::Integer(Type::U16), f32::from;
    u32: Channel::Integer(Type::U32), |whole| whole as f32;
    i8: Channel::Integer(Type::I8), f32::from;
    i16: Channel::Integer(Type::I16), f32::from;
    i32: Channel::Integer(Type::I32), |whole| whole as f32;
    Unorm8: Channel::Unorm(Type::U8), Unorm8::to_f32;
    Unorm16: Channel::Unorm(Type::U16), Unorm16::to_f32;
    f16: Channel::Half, f16::to_f32;
    f32: Channel::Float, f32::from;
}
