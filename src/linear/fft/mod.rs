//! Fourier transforms.
//!
//! A [`plan`] takes one axis at a time, as a batch of [`lines`]. A length with small [`factors`] is
//! a [`mixed_radix`] transform, and [`bluestein`] makes any other length into two of those. One
//! kernel, in [`pass`], runs them all. It is compiled for each run of stages and each tile, which
//! are what the device's [`form`] chooses.

mod bluestein;
mod butterfly;
mod ends;
mod factors;
mod form;
mod lines;
mod mixed_radix;
mod pass;
mod plan;
mod roots;

pub use plan::FftPlan;

use crate::{Acc, Commands, Complex, Real, Region, Result};
use lines::Kind;
use plan::Direction::{Forward, Inverse};

/// Discrete Fourier transforms, which queues and graph recorders both take.
///
/// Along an axis of length `n`, the transform of `x` is `y[k] = Σ x[j] exp(-2πi jk / n)`. The inverse
/// has the other sign and divides by `n`, so it gives `x` back. Any length will do, and every device
/// gives the same bits.
///
/// Each method submits a few [`Commands`] and does not wait for them. Its scratch memory comes from
/// the queue's pool, or belongs to the graph.
///
/// ```
/// use guanaco::{Complex, prelude::*};
///
/// # for_each_device!(|dev| {
/// let (queue, plan) = (Queue::non_blocking(&dev)?, FftPlan::new(&dev, 4)?);
/// let wave = Buffer::from_slice(&dev, &[3.0_f32, 1.0, -1.0, 1.0])?;
/// let mut spectrum = Buffer::zeros(&dev, plan.half_extent())?;
/// queue.real_fft(&plan, &mut spectrum, &wave)?;
/// assert_eq!(spectrum.to_vec()?, [4.0, 4.0, 0.0].map(Complex::from));
/// # Ok(()) }).unwrap();
/// ```
///
/// # Errors
/// Those of [`Commands`], and:
/// - [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if a region's extent is not the plan's,
///   or the plan is of another device.
/// - [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if there is no room for the scratch memory.
pub trait Fourier<A: Acc>: Commands<A> {
    /// Sets `to` to the transform of `from`, along the plan's axes.
    fn fft<T: Real, const D: usize>(
        &self,
        plan: &FftPlan<T, A, D>,
        to: &mut Region<Complex<T>, A, D>,
        from: &Region<Complex<T>, A, D>,
    ) -> Result<()> {
        plan.untagged.run(
            self.sink(),
            Forward,
            [(to.span(), Kind::Complex), (from.span(), Kind::Complex)],
        )
    }

    /// Undoes [`fft`](Self::fft). It divides by the product of the transformed lengths.
    fn inverse_fft<T: Real, const D: usize>(
        &self,
        plan: &FftPlan<T, A, D>,
        to: &mut Region<Complex<T>, A, D>,
        from: &Region<Complex<T>, A, D>,
    ) -> Result<()> {
        plan.untagged.run(
            self.sink(),
            Inverse,
            [(to.span(), Kind::Complex), (from.span(), Kind::Complex)],
        )
    }

    /// An [`fft`](Self::fft) that replaces its input.
    fn fft_in_place<T: Real, const D: usize>(
        &self,
        plan: &FftPlan<T, A, D>,
        region: &mut Region<Complex<T>, A, D>,
    ) -> Result<()> {
        plan.untagged.run(self.sink(), Forward, [(region.span(), Kind::Complex); 2])
    }

    /// An [`inverse_fft`](Self::inverse_fft) that replaces its input.
    fn inverse_fft_in_place<T: Real, const D: usize>(
        &self,
        plan: &FftPlan<T, A, D>,
        region: &mut Region<Complex<T>, A, D>,
    ) -> Result<()> {
        plan.untagged.run(self.sink(), Inverse, [(region.span(), Kind::Complex); 2])
    }

    /// The transform of real values. `to` has the plan's [`half_extent`](FftPlan::half_extent), since
    /// the rest of such a spectrum is its conjugate in mirror image.
    fn real_fft<T: Real, const D: usize>(
        &self,
        plan: &FftPlan<T, A, D>,
        to: &mut Region<Complex<T>, A, D>,
        from: &Region<T, A, D>,
    ) -> Result<()> {
        plan.untagged.run(
            self.sink(),
            Forward,
            [(to.span(), Kind::Half), (from.span(), Kind::Real)],
        )
    }

    /// Undoes [`real_fft`](Self::real_fft), and leaves `from` as it is.
    ///
    /// It ignores any part of the spectrum that could not have come from real values, such as an
    /// imaginary part at frequency 0.
    fn inverse_real_fft<T: Real, const D: usize>(
        &self,
        plan: &FftPlan<T, A, D>,
        to: &mut Region<T, A, D>,
        from: &Region<Complex<T>, A, D>,
    ) -> Result<()> {
        plan.untagged.run(
            self.sink(),
            Inverse,
            [(to.span(), Kind::Real), (from.span(), Kind::Half)],
        )
    }
}

impl<A: Acc, C: Commands<A>> Fourier<A> for C {}
