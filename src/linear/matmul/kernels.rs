//! The kernels of a matrix product. Each sum takes its products in order, so all give the same bits.

use crate::{
    Const,
    linear::{
        MatrixView, Scalar, Tile,
        scalar::{scaled, settled},
    },
    prelude::*,
};

/// Blocks that run at the same time share operands in the cache if their tiles are close. So the tiles
/// are taken column by column, in bands of so many rows.
const BAND: usize = 16;

/// One factor, as a batch of matrices.
#[derive(Clone, Copy, Group)]
pub(super) struct Factor<'a, T> {
    pub batch: View<'a, T, 3>,
    pub is_transposed: Const<bool>,
}

#[device(library)]
impl<'a, T: Element> Factor<'a, T> {
    /// A batch of one serves every product.
    fn matrix(self, number: usize) -> View<'a, T, 2> {
        self.batch.plane(if self.batch.extent()[0] == 1 { 0 } else { number })
    }

    /// Makes a pair for the matrix one for its memory, and back.
    fn ordered(self, [y, x]: [usize; 2]) -> [usize; 2] {
        if self.is_transposed.0 { [x, y] } else { [y, x] }
    }

    fn window(self, number: usize, start: [usize; 2], extent: [usize; 2]) -> MatrixView<'a, T> {
        let window = self.matrix(number).window(self.ordered(start), self.ordered(extent));
        MatrixView::from(window).transposed_if(self.is_transposed.0)
    }
}

/// The depth is cut into `count` parts of `depth`. The output has a matrix for each part of each product.
#[derive(Clone, Copy, Element)]
pub(super) struct Parts {
    pub count: usize,
    pub depth: usize,
}

/// A block makes one tile of one matrix of `c`.
#[kernel]
pub(super) fn matmul<T, S, C, const M: usize, const N: usize>(
    t: Thread<2>,
    c: Cells<C, 3>,
    a: Factor<T>,
    b: Factor<T>,
    parts: Parts,
    alpha: Option<S>,
    beta: Option<S>,
    Const(on_tensor_cores): Const<bool>,
) where
    T: Scalar<Sum = S>,
    S: Element,
    C: Scalar<Sum = S>,
{
    let ([layer, tile], [_, height, width]) = (t.block_idx(), c.extent());
    let (down, across) = (height.div_ceil(M), width.div_ceil(N));
    let (band, within) = (tile / (BAND * across) * BAND, tile % (BAND * across));
    let rows = BAND.min(down - band);
    let (top, left) = ((band + within % rows) * M, within / rows * N);
    let (number, deep) = (layer / parts.count, layer % parts.count * parts.depth);
    let a = a.window(number, [top, deep], [M, parts.depth]);
    let b = b.window(number, [deep, left], [parts.depth, N]);

    let mut sums = Tile::<S, M, N>::fill(t, T::__zero().__to_sum());
    if on_tensor_cores {
        sums.fast_multiply_add(t, a, b);
    } else {
        sums.multiply_add(t, a, b);
    }

    let c = c.plane(layer).window([top, left], [M, N]);
    let [height, width] = c.extent();
    let result = sums.map_indexed(|[y, x], sum| {
        let old = || if y < height && x < width { c[[y, x]].get() } else { C::__zero() };
        scaled(sum, alpha, beta, old)
    });
    result.store(t, c);
}

/// For matrices that would fill little of a tile.
#[kernel]
pub(super) fn small_matmul<T, S, C>(
    Idx([layer, y, x]): Idx<3>,
    c: &mut C,
    a: Factor<T>,
    b: Factor<T>,
    parts: Parts,
    alpha: Option<S>,
    beta: Option<S>,
) where
    T: Scalar<Sum = S>,
    S: Element,
    C: Scalar<Sum = S>,
{
    let (number, deep) = (layer / parts.count, layer % parts.count * parts.depth);
    let (left, right) = (a.matrix(number), b.matrix(number));
    let mut sum = T::__zero().__to_sum();
    for k in deep..a.ordered(left.extent())[1].min(deep + parts.depth) {
        let (a, b) = (left[a.ordered([y, k])], right[b.ordered([k, x])]);
        sum = T::__fused(a.__to_sum(), b.__to_sum(), sum);
    }
    *c = scaled(settled::<T>(sum), alpha, beta, || *c);
}

#[kernel]
pub(super) fn add_parts<S: Element, C: Scalar<Sum = S>>(
    Idx([number, y, x]): Idx<3>,
    c: &mut C,
    sums: View<S, 3>,
    count: usize,
    alpha: Option<S>,
    beta: Option<S>,
) {
    let part = |part: usize| sums[[number * count + part, y, x]];
    let sum = (1..count).fold(part(0), |sum, next| C::__added(sum, part(next)));
    *c = scaled(sum, alpha, beta, || *c);
}

#[kernel]
pub(super) fn conjugate<T: Scalar>(to: &mut T, from: &T) {
    *to = from.__conjugate();
}

/// A block moves a square of 32 by 32.
#[kernel]
pub(super) fn transpose<T: Element>(t: Thread<3>, to: Cells<T, 3>, from: View<T, 3>) {
    let ([layer, y, x], square) = (t.block_idx(), t.shared::<T, 2>([32, 33]));
    let from = from.plane(layer).window([32 * y, 32 * x], [32, 32]);
    let [height, width] = from.extent();
    for [_, y, x] in t.block_elements([1, height, width]) {
        square[[y, x]].set(from[[y, x]]);
    }
    t.sync();
    for [_, row, column] in t.block_elements([1, width, height]) {
        to[[layer, 32 * x + row, 32 * y + column]].set(square[[column, row]].get());
    }
}
