//! Bluestein's transform, for a length with a large prime factor.
//!
//! Since `2jk = j² + k² - (k - j)²`, a transform is a convolution between two products with the
//! *chirp* `c[j] = exp(-πi j² / n)`:
//!
//! ```text
//! y[k] = c[k] * sum over j of (x[j] * c[j]) * conj(c[k - j])
//! ```
//!
//! Two transforms compute that convolution. Their length may be any of at least `2n - 1`.

use super::{
    factors::{legs, quick_length},
    form::Form,
    lines::{Batch, Kind, Lines},
    mixed_radix::{Adjustments, MixedRadix},
    roots::{root, rounded},
};
use crate::{Complex, algo::steps::Steps, prelude::*};

pub(super) struct Bluestein<T> {
    padded: MixedRadix<T>,
    chirp: Buffer<Complex<T>, AnyAcc>,
    /// The conjugate of the transform of the chirp's conjugate, over the padded length.
    filter: Buffer<Complex<T>, AnyAcc>,
}

impl<T: Real> Bluestein<T> {
    /// `steps` are those of a blocking queue.
    pub fn new(
        steps: &Steps<AnyAcc>,
        device: &Device<AnyAcc>,
        form: Form,
        len: usize,
    ) -> Result<Self> {
        let padded_len = quick_length(2 * len - 1);
        let mut chirp = device.allocator().unspecified(len)?;
        let mut filter = Buffer::zeros(device, padded_len)?;
        let (mut chirp_map, mut filter_map) = (chirp.map_discard()?, filter.map_mut()?);
        let mut square = 0;
        for j in 0..len {
            chirp_map[j] = rounded::<T>(root(square, 2 * len));
            filter_map[j] = chirp_map[j].conj();
            filter_map[(padded_len - j) % padded_len] = chirp_map[j].conj();
            square = (square + 2 * j + 1) % (2 * len);
        }
        drop((chirp_map, filter_map));

        let legs = legs(padded_len).expect("a quick length has small factors");
        let (padded, span) = (MixedRadix::new(device, form, &legs)?, filter.span());
        let (batch, lines) =
            Batch::along(span.extent.len() - 1, padded_len, [(span, Kind::Complex); 2]);
        let scale = T::of((padded_len as f64).recip());
        let adjustments = Adjustments { scales: [scale, -scale], ..Adjustments::none() };
        padded.run(steps, &batch, lines, adjustments)?;
        Ok(Self { padded, chirp, filter })
    }

    /// Each transform conjugates its results as it weighs them, which makes the second an inverse.
    pub fn run(
        &self,
        steps: &Steps<AnyAcc>,
        batch: &Batch,
        [to, from]: [Lines; 2],
        adjustments: Adjustments<T>,
    ) -> Result<()> {
        let (chirp, filter) = (Some(&*self.chirp), Some(&*self.filter));
        if self.padded.convolves(batch) {
            let both = Adjustments { weights: chirp, filter, result_weights: chirp, ..adjustments };
            return self.padded.run(steps, batch, [to, from], both);
        }
        let steps = &steps.part();
        let spectra = batch.scratch::<Complex<T>>(steps, self.padded.len)?;
        let there = Adjustments {
            weights: chirp,
            result_weights: filter,
            ..adjustments.for_step(true, false)
        };
        let back = Adjustments { result_weights: chirp, ..adjustments.for_step(false, true) };
        self.padded.run(steps, batch, [spectra.clone(), from], there)?;
        self.padded.run(steps, batch, [to, spectra], back)
    }
}
