//! An argument that a kernel is compiled for.

use guanaco_macros::device;

/// A kernel's parameter whose value is a constant in its code, although the host chooses it at run time.
///
/// The kernel is compiled once for each value that it is given. So a loop up to such a value can be
/// unrolled, a branch on it costs nothing, and a division by it is cheap. Each compilation takes
/// time and is kept until the program ends, so use it for a parameter that takes few values, such
/// as a radius or a table's shape. `cpu-serial` translates the kernel for each value too, but
/// gains nothing by it, since it runs rustc's code.
///
/// ```
/// use guanaco::{Const, prelude::*};
///
/// #[kernel]
/// fn window_sums(Idx([i]): Idx, sum: &mut u32, x: &[u32], Const(width): Const<usize>) {
///     *sum = (0..width).map(|k| x[i + k]).sum();
/// }
/// # for_each_device!(|dev| {
/// let (x, mut sums) = (Buffer::from_slice(&dev, &[1, 2, 3, 4])?, Buffer::zeros(&dev, 2)?);
/// Queue::blocking(&dev)?.for_each(window_sums::bind(&mut sums, &x, Const(3)))?;
/// assert_eq!(sums.to_vec()?, [6, 9]);
/// # Ok(()) }).unwrap();
/// ```
#[doc(alias = "specialization constant")]
// With the mark above `Copy`, it would be passed as any other struct is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[device(library)]
pub struct Const<T>(pub T);
