//! How far apart the elements of a launch's `&T` and `&mut T` arguments lie, as far as its code
//! depends on that.

use super::{
    abi::{PLANE_AXES, header},
    numbering::Step,
    signature::Signature,
    types::Parameter,
};

/// The parameters from this one on share a bit of [`Spacing::stepped`].
const LAST_BIT: usize = u64::BITS as usize - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spacing {
    /// How many strides it takes to find a [plane](super::planes). One does if the planes are evenly spaced.
    pub plane_axes: usize,
    /// A bit for each parameter with gaps between the elements of a row, and the step of those.
    pub stepped: u64,
    pub step: Step,
}

impl Spacing {
    pub const EVEN: Self = Self { plane_axes: 1, stepped: 0, step: Step::ONE };

    /// The spacing of the launch with these words.
    #[inline]
    pub fn of(signature: &Signature, words: &[u64]) -> Self {
        let mut spacing = Self::EVEN;
        if words[header::extent(0)] > words[header::folded_extent(PLANE_AXES - 1)] {
            spacing.plane_axes = plane_axes(signature, words);
        }
        for (number, param) in signature.params.iter().enumerate() {
            if matches!(param.kind, Parameter::Element(..))
                && words[param.slots.launch_stride(2)] != 1
            {
                let step = Step::of(words[param.slots.launch_stride(2)] as usize);
                let is_common = number < LAST_BIT && (spacing.stepped == 0 || spacing.step == step);
                spacing.step = if is_common { step } else { Step::InWords };
                spacing.stepped |= 1 << number.min(LAST_BIT);
            }
        }
        spacing
    }

    pub fn step_of(self, param: u16) -> Step {
        if self.stepped >> usize::from(param).min(LAST_BIT) & 1 == 1 {
            self.step
        } else {
            Step::ONE
        }
    }
}

fn plane_axes(signature: &Signature, words: &[u64]) -> usize {
    let extent = header::read_axes(words);
    for param in signature.params.iter().filter(|own| matches!(own.kind, Parameter::Element(..))) {
        let mut even = words[param.slots.launch_stride(0)];
        for axis in (0..PLANE_AXES - 1).rev() {
            even = even.saturating_mul(extent[axis + 1] as u64);
            if extent[axis] > 1 && words[param.slots.stride(axis)] != even {
                return PLANE_AXES - extent.iter().take_while(|&&len| len == 1).count();
            }
        }
    }
    1
}
