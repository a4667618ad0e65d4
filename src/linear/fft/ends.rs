//! How a pass reads and writes its lines.
//!
//! Its butterflies always compute a forward transform of complex values. All else happens here, and
//! so costs no pass of its own: an inverse is the conjugate of the transform of the conjugate, a real
//! value is a complex one without its imaginary part, and half a spectrum is mirrored as it is read.

use super::butterfly::{times, zero};
use crate::{Complex, prelude::*};

/// What the code of a pass knows of the lines that it reads, or of those that it writes.
#[derive(Clone, Copy, Element)]
pub(super) struct End {
    /// The transform may be longer. Then it is padded with zeros, or cut short.
    pub len: usize,
    /// Memory has only the positions up to `len / 2`. The others are their conjugates.
    pub is_half: bool,
    /// The values of a line are neighbours in memory. A CPU must know that, to load whole vectors.
    pub is_dense_along: bool,
    /// Likewise for one position of neighbouring lines.
    pub is_dense_across: bool,
}

/// There is one region to write. With none to read, the pass works in place.
#[derive(Clone, Copy, Group)]
pub(super) struct Ends<'a, T: Real> {
    pub to: Option<Cells<'a, Complex<T>>>,
    pub to_real: Option<Cells<'a, T>>,
    // Not slices, since what lies between their elements may be written meanwhile.
    pub from: Option<View<'a, Complex<T>>>,
    pub from_real: Option<View<'a, T>>,
    /// A factor for the imaginary part of each value that is read.
    pub sign: T,
    /// After that, the value at each position is multiplied by its weight.
    pub weights: Option<&'a [Complex<T>]>,
    /// In a convolution, the weights for the conjugate of the spectrum, which is then transformed
    /// again.
    pub filter: Option<&'a [Complex<T>]>,
    /// The weights for the conjugate of the result at each position.
    pub result_weights: Option<&'a [Complex<T>]>,
    /// After that, the factors for the real and the imaginary part of the result.
    pub scales: [T; 2],
}

/// Where a line lies in its region.
#[device(library)]
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub start: usize,
    pub step: usize,
}

#[device(library)]
impl<T: Real> Ends<'_, T> {
    /// `len` is that of the transform.
    pub fn load(&self, end: End, len: usize, line: Line, position: usize) -> Complex<T> {
        if end.len < len && position >= end.len {
            return zero();
        }
        let at = |position: usize| line.start + position * line.step;
        let mut value = if end.is_half && position > end.len / 2 {
            self.read(at(end.len - position)).conj()
        } else {
            self.read(at(position))
        };
        // These are their own mirror images.
        if end.is_half && (position == 0 || 2 * position == end.len) {
            value.im = T::zero();
        }
        value.im *= self.sign;
        self.weights.map_or(value, |weights| times(value, weights[position]))
    }

    fn read(&self, at: usize) -> Complex<T> {
        match (self.from, self.from_real, self.to) {
            (Some(from), _, _) => from[at],
            (_, Some(from), _) => Complex::new(from[at], T::zero()),
            (_, _, to) => to.map_or(zero(), |to| to[at].get_once()),
        }
    }

    pub fn store(&self, end: End, len: usize, line: Line, position: usize, value: Complex<T>) {
        let kept = if end.is_half { end.len / 2 + 1 } else { end.len };
        if kept < len && position >= kept {
            return;
        }
        let value = weighed(value, self.result_weights, position);
        let at = line.start + position * line.step;
        if let Some(to) = self.to {
            to[at].set(Complex::new(value.re * self.scales[0], value.im * self.scales[1]));
        }
        if let Some(to) = self.to_real {
            to[at].set(value.re * self.scales[0]);
        }
    }
}

/// A result's conjugate times its weight, if there are weights.
#[device(library)]
pub(super) fn weighed<T: Real>(
    result: Complex<T>,
    weights: Option<&[Complex<T>]>,
    position: usize,
) -> Complex<T> {
    weights.map_or(result, |weights| times(result.conj(), weights[position]))
}
