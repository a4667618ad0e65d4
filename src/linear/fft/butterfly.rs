//! The transform of up to 31 values, which one thread holds.
//!
//! The radix is a constant by the time that a kernel is compiled. So these loops are unrolled, the
//! array becomes registers, and each root becomes a literal.

use super::roots::{Root, root, rounded};
use crate::{Complex, prelude::*};

/// Above 16 a radix is a prime.
pub(super) const MAX_RADIX: usize = 31;

type Values<T> = [Complex<T>; MAX_RADIX];

/// `ROOTS[n][k]` is `exp(-2πi k / n)`. It has no `f64`, which a device may lack.
static ROOTS: [[Root; MAX_RADIX]; MAX_RADIX + 1] = {
    let (mut roots, mut at) = ([[[0; 2]; MAX_RADIX]; MAX_RADIX + 1], MAX_RADIX);
    while at < MAX_RADIX * (MAX_RADIX + 1) {
        let (n, k) = (at / MAX_RADIX, at % MAX_RADIX);
        roots[n][k] = root(k % n, n);
        at += 1;
    }
    roots
};

#[device(library)]
pub(super) fn zero<T: Real>() -> Complex<T> {
    Complex::new(T::zero(), T::zero())
}

/// The product in four operations, where `*` takes six.
#[device(library)]
pub(super) fn times<T: Real>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    Complex::new(a.re.mul_add(b.re, a.im * -b.im), a.re.mul_add(b.im, a.im * b.re))
}

/// The transform of the first `radix` values. Unless that is prime they are taken as a matrix: down
/// its columns, and then along its rows.
#[device(library)]
pub(super) fn butterfly<T: Real>(mut x: Values<T>, radix: usize) -> Values<T> {
    let height = match radix {
        4 | 8 | 12 | 16 => 4,
        9 | 15 => 3,
        6 | 10 | 14 => 2,
        _ => {
            transform(&mut x, 0, 1, radix);
            return x;
        }
    };
    let width = radix / height;
    for column in 0..width {
        transform(&mut x, column, width, height);
        for row in 1..height {
            x[row * width + column] = turned(x[row * width + column], row * column, radix);
        }
    }
    let mut in_order = [zero(); MAX_RADIX];
    for row in 0..height {
        transform(&mut x, row * width, 1, width);
        for column in 0..width {
            in_order[column * height + row] = x[row * width + column];
        }
    }
    in_order
}

/// `z * exp(-2πi k / n)`.
#[device(library)]
fn turned<T: Real>(z: Complex<T>, k: usize, n: usize) -> Complex<T> {
    if k == 0 {
        z
    } else if 4 * k == n {
        Complex::new(z.im, -z.re)
    } else {
        times(z, rounded(ROOTS[n][k]))
    }
}

/// `a + ib` and `a - ib`.
#[device(library)]
fn plus_minus_i<T: Real>(a: Complex<T>, b: Complex<T>) -> (Complex<T>, Complex<T>) {
    (Complex::new(a.re - b.im, a.im + b.re), Complex::new(a.re + b.im, a.im - b.re))
}

/// Transforms the `len` values from `first` on that are `step` apart. `len` is 2, 4 or odd.
#[device(library)]
fn transform<T: Real>(x: &mut Values<T>, first: usize, step: usize, len: usize) {
    let at = |k: usize| first + k * step;
    if len == 2 {
        let (a, b) = (x[at(0)], x[at(1)]);
        (x[at(0)], x[at(1)]) = (a + b, a - b);
    } else if len == 4 {
        let (a, b, c, d) = (x[at(0)], x[at(1)], x[at(2)], x[at(3)]);
        (x[at(0)], x[at(2)]) = ((a + c) + (b + d), (a + c) - (b + d));
        (x[at(3)], x[at(1)]) = plus_minus_i(a - c, b - d);
    } else if len > 1 {
        // Values `j` and `len - j` meet conjugate roots, so their sum needs only the cosines and
        // their difference only the sines. Results `k` and `len - k` share both totals.
        let [mut sums, mut differences] = [[zero(); MAX_RADIX.div_ceil(2)]; 2];
        let (zeroth, end) = (x[first], len.div_ceil(2));
        for j in 1..end {
            let (a, b) = (x[at(j)], x[at(len - j)]);
            (sums[j], differences[j]) = (a + b, a - b);
            x[first] += a + b;
        }
        for k in 1..end {
            let (mut even, mut odd) = (zeroth, zero());
            for j in 1..end {
                let w = rounded::<T>(ROOTS[len][j * k % len]);
                even = plus_scaled(even, sums[j], w.re);
                odd = plus_scaled(odd, differences[j], w.im);
            }
            (x[at(k)], x[at(len - k)]) = plus_minus_i(even, odd);
        }
    }
}

#[device(library)]
fn plus_scaled<T: Real>(total: Complex<T>, z: Complex<T>, factor: T) -> Complex<T> {
    Complex::new(z.re.mul_add(factor, total.re), z.im.mul_add(factor, total.im))
}
