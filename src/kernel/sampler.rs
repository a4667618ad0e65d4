//! How a texture is sampled between and beyond its pixels.

use guanaco_macros::device;

const NEAREST: u8 = 0;
const LINEAR: u8 = 1;
const EXACT_LINEAR: u8 = 2;

const CLAMP: u8 = 0;
const REPEAT: u8 = 1;
const MIRROR: u8 = 2;

/// The settings of [`Texture::sample`](crate::Texture::sample), such as
/// `Sampler::linear().repeat().normalized()`.
///
/// By default coordinates count pixels, so that the centre of pixel `i` is at `i + 0.5`, and a
/// point outside the image gets the value at the nearest edge. A sampler can be a kernel's
/// argument; one that is made in the kernel or is a constant costs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, guanaco_macros::Element)]
#[must_use = "each method gives a new sampler"]
pub struct Sampler {
    filter: u8,
    address: u8,
    is_normalised: u8,
}

#[device(library)]
impl Sampler {
    /// Takes the pixel that the point lies in.
    pub const fn nearest() -> Self {
        Self { filter: NEAREST, address: CLAMP, is_normalised: 0 }
    }

    /// Interpolates between the nearest pixel centres, with the texture hardware where the device
    /// and the format have that. Its weights may have only 8 bits, so devices differ in the result.
    pub const fn linear() -> Self {
        Self { filter: LINEAR, ..Self::nearest() }
    }

    /// As [`linear`](Self::linear), with `f32` weights and the same bits on every device. On a GPU
    /// it is slower, since it fetches each pixel by itself.
    pub const fn exact_linear() -> Self {
        Self { filter: EXACT_LINEAR, ..Self::nearest() }
    }

    /// Repeats the image in all directions, so that coordinates wrap around.
    pub const fn repeat(self) -> Self {
        Self { address: REPEAT, ..self }
    }

    /// Repeats the image in all directions, and mirrors every other copy.
    pub const fn mirror(self) -> Self {
        Self { address: MIRROR, ..self }
    }

    /// Takes coordinates in which the image reaches from 0 to 1.
    pub const fn normalized(self) -> Self {
        Self { is_normalised: 1, ..self }
    }

    pub(super) fn is_nearest(self) -> bool {
        self.filter == NEAREST
    }

    pub(super) fn may_round_weights(self) -> bool {
        self.filter == LINEAR
    }

    pub(super) fn repeats(self) -> bool {
        self.address == REPEAT
    }

    /// The point from 0 to `len` that `at` stands for, in pixels. NaN gives 0.
    ///
    /// Drivers have modes for this, but only for normalised coordinates, and they leave the result
    /// undefined for one that is not finite.
    pub(super) fn bring_inside(self, at: f32, len: f32) -> f32 {
        let size = if self.is_normalised != 0 { 1.0 } else { len };
        let inside = if self.address == REPEAT {
            at - (at / size).floor() * size
        } else if self.address == MIRROR {
            (at - (at / (2.0 * size) + 0.5).floor() * (2.0 * size)).abs()
        } else {
            at
        };
        (if self.is_normalised != 0 { inside * len } else { inside }).max(0.0).min(len)
    }
}
