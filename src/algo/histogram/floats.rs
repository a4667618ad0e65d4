//! The bin of a float, as arithmetic without rounding gives it.
//!
//! Where the edges are round numbers, a product guesses the bin and one exact comparison corrects it.
//! Elsewhere two products bound it, and only a sample for which they differ takes long arithmetic.

use super::wide::{Wide, upper_product};
use crate::prelude::*;

/// With at most this many bins, a guess computed in `f32` is less than one bin too large.
const MOST_ROUND_BINS: usize = 1 << 19;

/// Bins of equal width between two finite floats.
#[derive(Clone, Copy, Default, Element)]
pub(super) struct FloatBins<T: Number> {
    count: u64,
    low: Binary,
    high: Binary,
    /// A power of two that brings the larger end near 1, so that no width overflows.
    normaliser: T,
    normalised_low: T,
    /// A lower and an upper bound on the number of bins per unit, after scaling by `normaliser`.
    least_density: T,
    most_density: T,
    round_edges: RoundEdges<T>,
}

/// Edge `k` is `(start + k * step) / divisor`, and no part of that numerator is rounded. This holds
/// for most ranges that people write, whose edges many samples may lie on. Otherwise all are zero.
#[derive(Clone, Copy, Default, Element)]
struct RoundEdges<T: Number> {
    start: T,
    step: T,
    divisor: T,
}

/// A finite float as `mantissa * 2^exponent`, times a constant of its type.
#[derive(Clone, Copy, Default, Element)]
struct Binary {
    mantissa: u64,
    exponent: u32,
    /// 1 if it is negative.
    sign: u32,
}

impl<T: Number> FloatBins<T> {
    /// `low` is below `high`.
    pub fn new(count: usize, low: T, high: T) -> Self {
        let (epsilon, least_normal) = match size_of::<T>() {
            4 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
            _ => (f64::EPSILON, f64::MIN_POSITIVE),
        };
        let (start, end) = (f64::of(low), f64::of(high));
        let larger = start.abs().max(end.abs()).clamp(least_normal, least_normal.recip());
        let normaliser = libm::scalbn(1.0, -libm::ilogb(larger));
        let density = count as f64 / (end * normaliser - start * normaliser);
        // A product has at most seven roundings behind it, each of half an epsilon.
        let margin = 4.0 * epsilon;
        Self {
            count: count as u64,
            low: binary(low),
            high: binary(high),
            normaliser: T::of(normaliser),
            normalised_low: T::of(start * normaliser),
            least_density: T::of(density * (1.0 - margin)),
            most_density: T::of(density * (1.0 + margin)),
            round_edges: RoundEdges::new(count, start, end, 2.0 / epsilon).unwrap_or_default(),
        }
    }
}

impl<T: Number> RoundEdges<T> {
    /// `T` holds every integer up to `exact_up_to`.
    fn new(count: usize, low: f64, high: f64, exact_up_to: f64) -> Option<Self> {
        // These are far enough from both ends of `f32` that nothing overflows or underflows.
        let mut units = (-64..=64).rev().map(|exponent| libm::scalbn(1.0, exponent));
        let is_whole = |end: f64, unit: f64| end == (end / unit).trunc() * unit;
        let unit = units.find(|&unit| is_whole(low, unit) && is_whole(high, unit))?;
        let largest = low.abs().max(high.abs()).max(high - low) / unit;
        if largest >= exact_up_to || count > MOST_ROUND_BINS {
            return None;
        }
        let width = ((high - low) / unit) as u64;
        let common = num_integer::gcd(count as u64, width);
        let divisor = (count as u64 / common) as f64;
        (divisor * largest < exact_up_to).then(|| Self {
            start: T::of(divisor * low),
            step: T::of((width / common) as f64 * unit),
            divisor: T::of(divisor),
        })
    }
}

#[device]
impl<T: Number> FloatBins<T> {
    /// The least and the greatest bin that a sample between the ends may have. Either may be past the last.
    #[inline(always)]
    pub fn bounds(self, sample: T) -> (usize, usize) {
        let distance = sample * self.normaliser - self.normalised_low;
        let most = distance * self.most_density;
        if self.round_edges.divisor == T::zero() {
            return (usize::of(distance * self.least_density), usize::of(most));
        }
        let edge = u32::of(most);
        let bin = edge.wrapping_sub(u32::from(!self.round_edges.is_reached(edge, sample))) as usize;
        (bin, bin)
    }

    #[inline(always)]
    pub fn bin(self, sample: T) -> usize {
        let (mut least, mut most) = self.bounds(sample);
        while least < most {
            let edge = most - (most - least) / 2;
            if (edge as u64) < self.count && self.reaches(binary(sample), edge as u64) {
                least = edge;
            } else {
                most = edge - 1;
            }
        }
        least
    }

    /// Whether a sample is at or above an inner edge that is near it.
    ///
    /// That is the sign of `count * sample - (count - edge) * low - edge * high`, in units of 2^-64 of the
    /// larger end's last place.
    ///
    /// Rounding one term down to a unit keeps that sign. If two are rounded, both are so small that
    /// the third decides. The terms may wrap, since their sum is small near the edge.
    fn reaches(self, sample: Binary, edge: u64) -> bool {
        let top = self.low.exponent.max(self.high.exponent);
        let term = |weight: u64, value: Binary, is_added: bool| {
            let size = Wide {
                upper: upper_product(weight, value.mantissa),
                lower: weight.wrapping_mul(value.mantissa),
            };
            let product = if is_added == (value.sign == 0) { size } else { size.negated() };
            product.scaled(top - value.exponent)
        };
        let sum = term(self.count, sample, true)
            .plus(term(self.count - edge, self.low, false))
            .plus(term(edge, self.high, false));
        sum.upper as i64 >= 0
    }
}

#[device]
impl<T: Number> RoundEdges<T> {
    #[inline(always)]
    fn is_reached(self, edge: u32, sample: T) -> bool {
        let numerator = self.start + T::of(edge) * self.step;
        // One rounding keeps the sign.
        if const { size_of::<T>() == 4 } {
            f32::of(self.divisor).mul_add(f32::of(sample), -f32::of(numerator)) >= 0.0
        } else {
            f64::of(self.divisor).mul_add(f64::of(sample), -f64::of(numerator)) >= 0.0
        }
    }
}

#[device]
fn binary<T: Number>(value: T) -> Binary {
    let (bits, fraction_bits, sign_bit) = if const { size_of::<T>() == 4 } {
        (u64::from(f32::of(value).to_bits()), 23_u32, 31_u32)
    } else {
        (f64::of(value).to_bits(), 52, 63)
    };
    let size = bits & !(1 << sign_bit);
    // A subnormal has the exponent of the least normal, and no hidden bit.
    let exponent = (size >> fraction_bits).max(1);
    Binary {
        mantissa: size - ((exponent - 1) << fraction_bits),
        exponent: exponent as u32,
        sign: (bits >> sign_bit) as u32,
    }
}
