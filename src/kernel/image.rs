//! The handles through which kernels use images.

use super::{
    Cell, Pixel, Sampler,
    view::{Grid, GridFields},
};
use crate::{
    compiler::{image::ImageMethod, intrinsic::Intrinsic},
    library::{mirrors::CloneTwin, state},
};
use guanaco_macros::{builtin, device};
use std::{fmt, marker::PhantomData};

/// An [`Image`](crate::Image) that a kernel reads and samples. It is bound to `&Image`.
///
/// ```
/// # use guanaco::{Image, Sampler, Texture, prelude::*};
/// #[kernel]
/// fn look_up(x: &mut f32, table: Texture<f32>) {
///     *x = table.sample(Sampler::exact_linear(), [*x + 0.5]); // Pixel `i` is centred at `i + 0.5`.
/// }
///
/// # let dev = Device::select("")?;
/// let (table, mut x) = (Image::from_shape(&dev, 2, &[10.0, 20.0])?, Buffer::from_slice(&dev, &[0.25])?);
/// Queue::non_blocking(&dev)?.for_each(look_up::bind(&mut x, &table))?;
/// assert_eq!(x.to_vec()?, [12.5]);
/// # Ok::<(), guanaco::Error>(())
/// ```
pub struct Texture<'a, P, const D: usize = 1> {
    pub(super) grid: Grid<P, D>,
    pub(super) borrow: PhantomData<&'a [P]>,
}

/// An [`Image`](crate::Image) that a kernel writes. It is bound to `&mut Image`.
///
/// If threads race on a pixel, it gets an unspecified value. That is never undefined behaviour.
pub struct Surface<'a, P, const D: usize = 1> {
    pub(super) grid: Grid<P, D>,
    pub(super) borrow: PhantomData<&'a [Cell<P>]>,
}

macro_rules! image_handles {
    ($($handle:ident)*) => { $(
        impl<P, const D: usize> Copy for $handle<'_, P, D> {}

        impl<P, const D: usize> Clone for $handle<'_, P, D> {
            fn clone(&self) -> Self {
                *self
            }
        }

        #[builtin]
        impl<P, const D: usize> CloneTwin for $handle<'_, P, D> {
            fn clone(&self) -> Self {
                intrinsic!(Intrinsic::Read)
            }
        }

        crate::library::received::opaque!([P, const D: usize] $handle<'_, P, D>;);

        impl<P, const D: usize> fmt::Debug for $handle<'_, P, D> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($handle)).field("extent", &self.grid.extent).finish_non_exhaustive()
            }
        }

        impl<P: Pixel, const D: usize> $handle<'_, P, D> {
            /// The pixels along each axis, the slowest first.
            #[inline(always)]
            pub fn extent(&self) -> [usize; D] {
                self.grid.extent
            }
        }

        #[builtin]
        impl<P: Pixel, const D: usize> $handle<'_, P, D> {
            pub fn extent(&self) -> [usize; D] {
                state::<_, GridFields<D>>(self).extent
            }
        }
    )* };
}
image_handles!(Texture Surface);

impl<P: Pixel, const D: usize> Surface<'_, P, D> {
    /// Sets the pixel at `index`, which is checked.
    #[inline(always)]
    #[track_caller]
    pub fn write(&self, index: [usize; D], pixel: P) {
        // SAFETY: `at` checks the bounds, and the launch has the image to itself as cells.
        unsafe { &*self.grid.at(index).cast::<Cell<P>>() }.set(pixel);
    }
}

#[builtin]
impl<P: Pixel, const D: usize> Surface<'_, P, D> {
    pub fn write(&self, _: [usize; D], _: P) {
        intrinsic!(Intrinsic::Image(ImageMethod::Write, P::FORMAT))
    }
}

impl<P: Pixel, const D: usize> Texture<'_, P, D> {
    /// The pixel at `index`, which is checked.
    #[inline(always)]
    #[track_caller]
    pub fn read(&self, index: [usize; D]) -> P {
        // SAFETY: `at` checks the bounds, and nothing writes the image during the launch.
        unsafe { *self.grid.at(index) }
    }

    #[inline(always)]
    fn fetch_floats(&self, index: [usize; D]) -> [f32; 4] {
        self.read(index).floats()
    }

    #[inline(always)]
    fn has_filter_hardware(&self) -> bool {
        false
    }

    fn filter_clamping(&self, _: [f32; D]) -> [f32; 4] {
        unreachable!("a CPU has no texture hardware")
    }

    fn filter_repeating(&self, _: [f32; D]) -> [f32; 4] {
        unreachable!("a CPU has no texture hardware")
    }

    #[inline(always)]
    fn narrow(&self, floats: [f32; 4]) -> P::Sample {
        P::__narrow(floats)
    }
}

#[builtin]
impl<P: Pixel, const D: usize> Texture<'_, P, D> {
    pub fn read(&self, _: [usize; D]) -> P {
        intrinsic!(Intrinsic::Image(ImageMethod::Read, P::FORMAT))
    }

    fn fetch_floats(&self, _: [usize; D]) -> [f32; 4] {
        intrinsic!(Intrinsic::Image(ImageMethod::Fetch, P::FORMAT))
    }

    fn has_filter_hardware(&self) -> bool {
        intrinsic!(Intrinsic::Image(ImageMethod::CanFilter, P::FORMAT))
    }

    fn filter_clamping(&self, _: [f32; D]) -> [f32; 4] {
        intrinsic!(Intrinsic::Image(ImageMethod::Filter { repeats: false }, P::FORMAT))
    }

    fn filter_repeating(&self, _: [f32; D]) -> [f32; 4] {
        intrinsic!(Intrinsic::Image(ImageMethod::Filter { repeats: true }, P::FORMAT))
    }

    fn narrow(&self, _: [f32; 4]) -> P::Sample {
        intrinsic!(Intrinsic::Image(ImageMethod::Narrow, P::FORMAT))
    }
}

#[device(library)]
impl<P: Pixel, const D: usize> Texture<'_, P, D> {
    /// The image's value at a point, whose slowest axis comes first. No point is out of bounds.
    ///
    /// An integer channel gives its number, and a [`Unorm8`](crate::Unorm8) one from 0 to 1.
    #[inline(always)]
    pub fn sample(&self, sampler: Sampler, at: [f32; D]) -> P::Sample {
        let extent = self.extent();
        let at: [f32; D] =
            std::array::from_fn(|axis| sampler.bring_inside(at[axis], extent[axis] as f32));
        self.narrow(if sampler.is_nearest() {
            self.fetch_floats(std::array::from_fn(|axis| {
                (at[axis] as u32 as usize).min(extent[axis] - 1)
            }))
        } else if !self.has_filter_hardware() || !sampler.may_round_weights() {
            self.interpolate(at, sampler.repeats())
        } else if sampler.repeats() {
            self.filter_repeating(std::array::from_fn(|axis| at[axis] / extent[axis] as f32))
        } else {
            self.filter_clamping(at)
        })
    }

    /// Weighs the pixels around a point inside the image.
    #[inline(always)]
    fn interpolate(&self, at: [f32; D], repeats: bool) -> [f32; 4] {
        let extent = self.extent();
        let neighbours: [[(usize, f32); 2]; D] = std::array::from_fn(|axis| {
            let (next, last) = ((at[axis] + 0.5).floor(), extent[axis] - 1);
            let (weight, next) = (at[axis] + 0.5 - next, next as u32 as usize);
            let (before_first, after_last) = if repeats { (last, 0) } else { (0, last) };
            [
                (if next == 0 { before_first } else { (next - 1).min(last) }, 1.0 - weight),
                (if next > last { after_last } else { next }, weight),
            ]
        });
        let corner = |corner: usize| -> [f32; 4] {
            let side = |axis: usize| neighbours[axis][(corner >> axis) & 1];
            let along = |axis: usize| if axis < D { side(axis).1 } else { 1.0 };
            let weight = along(0) * along(1) * along(2);
            let pixel = self.fetch_floats(std::array::from_fn(|axis| side(axis).0));
            std::array::from_fn(|channel| weight * pixel[channel])
        };
        let sum = |a: [f32; 4], b: [f32; 4]| -> [f32; 4] {
            std::array::from_fn(|channel| a[channel] + b[channel])
        };
        let line = |first: usize| sum(corner(first), corner(first + 1));
        let square = |first: usize| sum(line(first), line(first + 2));
        if D == 1 {
            line(0)
        } else if D == 2 {
            square(0)
        } else {
            sum(square(0), square(4))
        }
    }
}
