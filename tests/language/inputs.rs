//! Inputs that many cases share.

use guanaco::prelude::*;

pub fn pairs<T: Copy>(values: &[T]) -> Vec<(T, T)> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))).collect()
}

/// Small enough that plain arithmetic on them does not overflow.
pub fn small_pairs() -> Vec<(i32, i32)> {
    pairs(&[-7, -1, 0, 1, 2, 3, 4, 5, 6, 11])
}

/// An array with repeated values, and two numbers up to its length.
pub type Sample = ([i32; 6], usize, usize);

pub fn samples() -> Vec<Sample> {
    let mut random = fastrand::Rng::with_seed(6);
    let ends = pairs(&[0, 1, 2, 3, 4, 5, 6]).into_iter().cycle().take(147);
    ends.map(|(i, j)| (std::array::from_fn(|_| random.i32(-4..5)), i, j)).collect()
}

/// The values of an integer type near zero, its ends, its width and the root of its maximum.
pub fn integer_edges<T: Integer>() -> Vec<T> {
    let bits = 8 * size_of::<T>() as i64;
    let (top, root) = (1_i64 << (bits - 1), 1_i64 << (bits / 2));
    let near = [0, top, root, -root, bits].map(|at| [-1, 0, 1].map(|by| at.wrapping_add(by)));
    let others = [2, 3, 7, 10, 100, -2, -7, 0x0123_4567_89ab_cdef];
    near.as_flattened().iter().chain(&others).map(|&value| T::of(value)).collect()
}

pub fn float_edges<T: Real>() -> Vec<T> {
    let plain = [0.0, 0.1, 0.5, 1.0, 1.5, 2.5, 7.3, 300.7, 3e9, 1e20].map(T::of);
    let tiny = T::min_positive_value();
    let extreme = [tiny, tiny * T::epsilon(), <T as num_traits::Float>::max_value(), T::infinity()];
    plain.into_iter().chain(extreme).flat_map(|x| [x, -x]).chain([T::nan()]).collect()
}
