//! Matrix tiles: their documentation, and the plain loops that rustc compiles for the host.
//!
//! A device runs the twins in the other files. [`plan`] decides which thread holds which element and
//! how a product goes. [`staging`] copies slabs of the operands to shared memory, and [`product`]
//! multiplies one slab while the next ones arrive.

mod instructions;
mod matrix;
mod plan;
mod product;
mod share;
mod staging;
mod storing;
mod twins;

pub use matrix::MatrixView;

use super::scalar::{Scalar, settled};
use crate::{
    Cells, Element, Shared, Thread, kernel::outside_resumable_form, library::routes::with_fma,
};
use std::{array::from_fn, fmt};

/// A matrix of `M` rows and `N` columns that the threads of a block hold together, in their registers.
///
/// `M` and `N` are powers of two from 16 to 256, and the block may have any size. Each method that
/// takes the [`Thread`] is a barrier: all threads must reach it together, with the same arguments.
/// [`CpuChecked`](crate::CpuChecked) reports arguments that differ.
///
/// ```
/// use guanaco::{bf16, linear::Tile, prelude::*};
///
/// /// One layer of a neural network: `y = max(x w, 0)`.
/// #[kernel]
/// fn layer(t: Thread<2>, y: Cells<f32, 2>, x: View<bf16, 2>, w: View<bf16, 2>) {
///     let ([top, left], [_, depth]) = (t.block_idx().map(|block| block * 64), x.extent());
///     let mut sums = Tile::<f32, 64, 64>::fill(t, 0.0);
///     sums.multiply_add(t, x.window([top, 0], [64, depth]), w.window([0, left], [depth, 64]));
///     sums.map(|sum| sum.max(0.0)).store(t, y.window([top, left], [64, 64]));
/// }
///
/// # for_each_device!(|dev| {
/// let x = Buffer::from_shape(&dev, [1, 2], &[1.0, 2.0].map(bf16::from_f32))?;
/// let w = Buffer::from_shape(&dev, [2, 2], &[3.0, 1.0, 4.0, -5.0].map(bf16::from_f32))?;
/// let mut y = Buffer::zeros(&dev, [1, 2])?;
/// let tiles = WorkDiv::blocks(y.extent().map(|len| len.div_ceil(64)));
/// Queue::blocking(&dev)?.launch(tiles, layer::bind(&mut y, &x, &w))?;
/// assert_eq!(y.to_vec()?, [11.0, 0.0]);
/// # Ok(()) }).unwrap();
/// ```
#[derive(Clone)]
#[must_use = "a tile changes no memory until it is stored"]
pub struct Tile<T, const M: usize, const N: usize> {
    /// The host's threads take the rows in turn. These are this thread's.
    rows: Vec<[T; N]>,
    rank: usize,
    threads: usize,
}

crate::library::received::opaque!([T, const M: usize, const N: usize] Tile<T, M, N>;);

impl<T, const M: usize, const N: usize> fmt::Debug for Tile<T, M, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tile").field("extent", &[M, N]).finish_non_exhaustive()
    }
}

#[expect(unused_variables, reason = "a CPU runs the resumable forms below")]
impl<T: Element, const M: usize, const N: usize> Tile<T, M, N> {
    /// A tile with `value` everywhere.
    pub fn fill<const D: usize>(t: Thread<D>, value: T) -> Self {
        outside_resumable_form()
    }

    /// A copy of `from`, with `padding` where that has fewer rows or columns. It is a fault if `from`
    /// has more.
    pub fn load<'a, S: Into<MatrixView<'a, T>>, const D: usize>(
        t: Thread<D>,
        from: S,
        padding: T,
    ) -> Self {
        outside_resumable_form()
    }

    /// Writes the tile to `to`. If `to` is smaller, it gets the first rows and columns. It is a
    /// fault if `to` is larger than the tile.
    pub fn store<const D: usize>(&self, t: Thread<D>, to: Cells<T, 2>) {
        outside_resumable_form()
    }

    /// As [`store`](Self::store), to shared memory. There single threads can work on the elements, and
    /// a later product can take them as an operand.
    pub fn store_shared<const D: usize>(&self, t: Thread<D>, to: Shared<T, 2>) {
        outside_resumable_form()
    }

    /// Adds the product of `a` and `b`, which may have any depth. Rows that `a` lacks and columns that
    /// `b` lacks count as zeros.
    ///
    /// `f16`, `bf16` and `i8` use tensor cores where there are any, so sums of the half floats may differ
    /// between devices in their last bits. Every other sum takes its products in order, each with one
    /// rounding as `mul_add` does, and has the same bits on every device.
    ///
    /// It is a fault if `a` has more than `M` rows, `b` has more than `N` columns, or their depths differ.
    pub fn multiply_add<'a, I, L, R, const D: usize>(&mut self, t: Thread<D>, a: L, b: R)
    where
        I: Scalar<Sum = T>,
        L: Into<MatrixView<'a, I>>,
        R: Into<MatrixView<'a, I>>,
    {
        outside_resumable_form()
    }

    /// As [`multiply_add`](Self::multiply_add), but `f32` and `f64` use tensor cores too.
    ///
    /// Those take `f32` as TF32, which keeps 11 of its 24 bits and cuts off the rest. They keep all of `f64`.
    pub fn fast_multiply_add<'a, I, L, R, const D: usize>(&mut self, t: Thread<D>, a: L, b: R)
    where
        I: Scalar<Sum = T>,
        L: Into<MatrixView<'a, I>>,
        R: Into<MatrixView<'a, I>>,
    {
        outside_resumable_form()
    }
}

impl<T: Element, const M: usize, const N: usize> Tile<T, M, N> {
    /// A new tile, with `change` applied to each element.
    ///
    /// `change` may run in any thread, and more than once for an element. So it should depend only
    /// on its argument and on values that are the same in all threads of the block.
    pub fn map<U: Element, F: Fn(T) -> U>(&self, change: F) -> Tile<U, M, N> {
        self.map_indexed(|_, value| change(value))
    }

    /// As [`map`](Self::map), with each element's row and column in the tile.
    pub fn map_indexed<U: Element, F: Fn([usize; 2], T) -> U>(&self, change: F) -> Tile<U, M, N> {
        Tile::new(self.rank, self.threads, |at| change(at, self.get(at)))
    }

    /// As [`map`](Self::map), with the elements of two tiles.
    pub fn zip_map<U: Element, V: Element, F: Fn(T, U) -> V>(
        &self,
        other: &Tile<U, M, N>,
        combine: F,
    ) -> Tile<V, M, N> {
        self.map_indexed(|at, value| combine(value, other.get(at)))
    }

    fn new(rank: usize, threads: usize, element: impl Fn([usize; 2]) -> T) -> Self {
        const { plan::check_extent(M, N) };
        let rows = (rank..M).step_by(threads).map(|y| from_fn(|x| element([y, x])));
        Self { rows: rows.collect(), rank, threads }
    }

    fn get(&self, [y, x]: [usize; 2]) -> T {
        self.rows[y / self.threads][x]
    }

    fn write(&self, [height, width]: [usize; 2], set: impl Fn([usize; 2], T)) {
        for (y, row) in (self.rank..height).step_by(self.threads).zip(&self.rows) {
            row[..width].iter().enumerate().for_each(|(x, &value)| set([y, x], value));
        }
    }

    #[inline(always)]
    fn add_product<I: Scalar<Sum = T>>(&mut self, a: MatrixView<I>, b: MatrixView<I>) {
        let element = |of: MatrixView<I>, at| of.get(at).unwrap_or(I::__zero()).__to_sum();
        for k in (0..a.extent()[1]).filter(|_| self.rank < M) {
            let right: [T; N] = from_fn(|x| element(b, [k, x]));
            for (y, row) in (self.rank..).step_by(self.threads).zip(&mut self.rows) {
                let left = element(a, [y, k]);
                for (sum, &right) in row.iter_mut().zip(&right) {
                    *sum = I::__fused(left, right, *sum);
                }
            }
        }
        self.rows.as_flattened_mut().iter_mut().for_each(|sum| *sum = settled::<I>(*sum));
    }
}

#[track_caller]
fn check_fit([height, width]: [usize; 2], [rows, columns]: [usize; 2]) {
    assert!(
        height <= rows && width <= columns,
        "extent [{height}, {width}] does not fit a tile of [{rows}, {columns}]; cut it with `window`"
    );
}

/// Runs `step` between two barriers.
async fn together<R, const D: usize>(t: Thread<'_, D>, step: impl FnOnce() -> R) -> R {
    t.sync__has_no_thread_parameter().await;
    let result = step();
    t.sync__has_no_thread_parameter().await;
    result
}

/// What the resumable form of a kernel calls. Each checks before it returns its future, so that a fault
/// names the caller's line.
#[doc(hidden)]
#[expect(non_snake_case, reason = "the macros' naming")]
impl<T: Element, const M: usize, const N: usize> Tile<T, M, N> {
    pub fn fill__has_no_thread_parameter<const D: usize>(
        t: Thread<D>,
        value: T,
    ) -> impl Future<Output = Self> {
        together(t, move || Self::new(t.thread_rank(), t.block_len(), |_| value))
    }

    #[track_caller]
    pub fn load__has_no_thread_parameter<'a, S: Into<MatrixView<'a, T>>, const D: usize>(
        t: Thread<D>,
        from: S,
        padding: T,
    ) -> impl Future<Output = Self> {
        let from = from.into();
        check_fit(from.extent(), [M, N]);
        let element = move |at| from.get(at).unwrap_or(padding);
        together(t, move || Self::new(t.thread_rank(), t.block_len(), element))
    }

    #[track_caller]
    pub fn store__has_no_thread_parameter<const D: usize>(
        &self,
        t: Thread<D>,
        to: Cells<T, 2>,
    ) -> impl Future<Output = ()> {
        check_fit(to.extent(), [M, N]);
        together(t, move || self.write(to.extent(), |at, value| to[at].set(value)))
    }

    #[track_caller]
    pub fn store_shared__has_no_thread_parameter<const D: usize>(
        &self,
        t: Thread<D>,
        to: Shared<T, 2>,
    ) -> impl Future<Output = ()> {
        check_fit(to.extent(), [M, N]);
        together(t, move || self.write(to.extent(), |at, value| to[at].set(value)))
    }

    #[track_caller]
    pub fn multiply_add__has_no_thread_parameter<'a, I, L, R, const D: usize>(
        &mut self,
        t: Thread<D>,
        a: L,
        b: R,
    ) -> impl Future<Output = ()>
    where
        I: Scalar<Sum = T>,
        L: Into<MatrixView<'a, I>>,
        R: Into<MatrixView<'a, I>>,
    {
        let (a, b) = (a.into(), b.into());
        let ([height, depth], [rows, width]) = (a.extent(), b.extent());
        assert!(depth == rows, "cannot multiply extents [{height}, {depth}] and [{rows}, {width}]");
        check_fit([height, width], [M, N]);
        together(t, move || {
            with_fma(
                #[inline(always)]
                || self.add_product(a, b),
            )
        })
    }

    #[track_caller]
    pub fn fast_multiply_add__has_no_thread_parameter<'a, I, L, R, const D: usize>(
        &mut self,
        t: Thread<D>,
        a: L,
        b: R,
    ) -> impl Future<Output = ()>
    where
        I: Scalar<Sum = T>,
        L: Into<MatrixView<'a, I>>,
        R: Into<MatrixView<'a, I>>,
    {
        self.multiply_add__has_no_thread_parameter(t, a, b)
    }
}
