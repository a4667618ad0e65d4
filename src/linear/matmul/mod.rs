//! The dense matrix product: it prepares the operands, and chooses the tiles that suit the device.

mod kernels;
mod options;
mod shape;

pub use options::MatmulOptions;

use super::scalar::{Scalar, scaling};
use crate::{
    Const,
    algo::steps::{Steps, THREADS},
    compiler::{Target, VECTOR_BYTES, ir::TensorInput, tiling::MatrixUnit},
    prelude::*,
    queue::HasSink,
    runtime::{Sink, Span},
};
use kernels::{FactorArgs, Parts};
use shape::{MIDDLE, Shape, batched};
use std::marker::PhantomData;

/// Up to this many rows and columns, a thread for each sum does better than a tile.
const SMALL: usize = 16;
/// The sides of the tiles of a product with few rows or few columns.
const THIN: usize = 32;
const LONG: usize = 128;

/// `regions` are `c`, `a` and `b`, each with its rank.
pub(super) fn matmul<T: Scalar, C: Scalar<Sum = T::Sum>, A: Acc>(
    sink: &dyn Sink,
    regions @ [(c, _), (a, _), (b, _)]: [(&Span, usize); 3],
    options: MatmulOptions<T::Sum>,
) -> Result<()> {
    let mut shape = Shape::of(regions, options.transposes)?;
    let steps = &Steps::<A>::for_any_strides(sink, &[c], &[a, b])?;
    if c.is_empty() {
        return Ok(());
    }
    let (mut a, mut b) = (a.clone(), b.clone());
    if options.alpha == Some(T::Sum::__zero()) || shape.depth == 0 {
        shape.depth = 0;
        a = Span::dense(a.allocation, [shape.height, 0]);
        b = Span::dense(b.allocation, [0, shape.width]);
    }
    let unit = sink.device().target().map_or(MatrixUnit::Lanes, Target::matrix_unit);
    let is_fast = options.on_tensor_cores || size_of::<T>() < size_of::<T::Sum>();
    let input = T::__TENSOR_INPUT.filter(|_| is_fast && unit >= MatrixUnit::Warps);
    let factor = |span, side: usize| {
        let is_transposed = options.transposes[side] && shape.depth > 0;
        let own = Factor::<T, A> { span, is_transposed, marker: PhantomData };
        // A copy pays if each element is used often enough.
        let uses = [shape.width, shape.height][side];
        let least_uses = if input.is_some() && size_of::<T>() < 4 { 1 } else { 4 * LONG };
        let is_worth_copying = unit >= MatrixUnit::Copies && uses >= least_uses;
        own.prepared(steps, side, options.conjugates[side], is_worth_copying, input.is_some())
    };
    let (a, b) = (factor(a, 0)?, factor(b, 1)?);
    let product = Product { steps, shape, parts: shape.parts(), a, b, unit, input };
    let [alpha, beta] = scaling(options.alpha, options.beta);

    let mut span = c.clone();
    let c = Region::<C, A, 3>::from_span_mut(&mut span);
    if product.parts.count == 1 && c.span().step() == 1 {
        return product.run(c, alpha, beta);
    }
    let Product { parts: Parts { count, .. }, .. } = product;
    let extent = [shape.batch * count, shape.height, shape.width];
    let mut sums = steps.scratch::<T::Sum>(Span::count(&extent, size_of::<T::Sum>())?)?;
    let mut sums = sums.reshape_mut(extent)?;
    product.run::<T::Sum>(&mut sums, None, None)?;
    steps.for_each(kernels::add_parts::bind(c, &*sums, count, alpha, beta))
}

/// One factor, as the kernels take it.
struct Factor<T: Element, A: Acc> {
    span: Span,
    is_transposed: bool,
    marker: PhantomData<(T, A)>,
}

impl<T: Scalar, A: Acc> Factor<T, A> {
    fn region(&self) -> &Region<T, A, 3> {
        Region::from_span(&self.span)
    }

    fn argument(&self) -> FactorArgs<'_, T, A> {
        FactorArgs { batch: self.region(), is_transposed: Const(self.is_transposed) }
    }

    /// A new one whose rows are aligned, and that `write` fills.
    fn copied(
        steps: &Steps<A>,
        extent @ [batch, height, width]: [usize; 3],
        is_transposed: bool,
        write: impl FnOnce(&mut Region<T, A, 3>) -> Result<()>,
    ) -> Result<Self> {
        let padded = [batch, height, width.next_multiple_of(8 * VECTOR_BYTES / size_of::<T>())];
        // Short rows would grow by too much.
        let padded = if padded[2] <= 2 * width { padded } else { extent };
        let scratch = steps.scratch::<T>(Span::count(&padded, size_of::<T>())?)?;
        let mut span = scratch.reshape(padded)?.slice((.., .., ..width))?.span().clone();
        write(Region::from_span_mut(&mut span))?;
        Ok(Self { span, is_transposed, marker: PhantomData })
    }

    /// Copies it if the kernels cannot read it as it is. If it `is_worth_copying`, then also if they would
    /// read it slowly.
    fn prepared(
        mut self,
        steps: &Steps<A>,
        side: usize,
        conjugates: bool,
        is_worth_copying: bool,
        is_on_cores: bool,
    ) -> Result<Self> {
        let extent @ [batch, height, width] = batched(&self.span);
        if self.span.is_empty() {
            return Ok(self);
        }
        let is_large = is_worth_copying && height.min(width) >= LONG;
        let [plane, row, step] = self.region().strides();
        let bytes = (self.span.offset | row | (plane * (batch - 1).min(1))) * size_of::<T>();
        let is_aligned = (bytes | self.span.allocation.align()).is_multiple_of(VECTOR_BYTES);
        if const { T::__IS_COMPLEX } && conjugates {
            self = Self::copied(steps, extent, self.is_transposed, |to| {
                steps.for_each(kernels::conjugate::bind(to, self.region()))
            })?;
        } else if step != 1 || is_large && !is_aligned {
            let copy = |to: &mut Region<T, A, 3>| steps.copy(to, self.region());
            self = Self::copied(steps, extent, self.is_transposed, copy)?;
        }
        // Tensor cores take these only with their depth along the rows.
        if const { matches!(T::__TENSOR_INPUT, Some(TensorInput::I8 | TensorInput::Tf32)) }
            && is_large
            && is_on_cores
            && self.is_transposed == (side == 0)
        {
            let squares = WorkDiv::blocks([batch, height.div_ceil(32), width.div_ceil(32)]);
            self = Self::copied(steps, [batch, width, height], !self.is_transposed, |to| {
                steps.launch(squares, kernels::transpose::bind(to, self.region()))
            })?;
        }
        Ok(self)
    }
}

struct Product<'a, T: Element, A: Acc> {
    steps: &'a Steps<'a, A>,
    shape: Shape,
    parts: Parts,
    a: Factor<T, A>,
    b: Factor<T, A>,
    unit: MatrixUnit,
    /// What tensor cores take, if they are used.
    input: Option<TensorInput>,
}

impl<T: Scalar, A: Acc> Product<'_, T, A> {
    /// `c` has a matrix for each part of each product.
    fn run<C: Scalar<Sum = T::Sum>>(
        &self,
        c: &mut Region<C, A, 3>,
        alpha: Option<T::Sum>,
        beta: Option<T::Sum>,
    ) -> Result<()> {
        let (&Self { steps, shape, parts, .. }, scaling) = (self, [alpha, beta]);
        if shape.height.max(shape.width) <= SMALL {
            let (a, b) = (self.a.argument(), self.b.argument());
            return steps.for_each(kernels::small_matmul::bind(c, a, b, parts, alpha, beta));
        }
        let layers = c.extent()[0];
        // The share of the cores' time that would be useful. Tiles waste it on the edges, and in their
        // last round.
        let fill = |tile @ [rows, columns]: [usize; 2]| {
            let tiles = (layers * shape.tiles(tile)).next_multiple_of(steps.hardware.compute_units);
            (layers * shape.height * shape.width) as f32 / (tiles * rows * columns) as f32
        };
        // The largest tiles give each of NVIDIA's threads 512 bytes of sums. Other GPUs get half of that.
        let (is_cpu, is_roomy) = (self.unit == MatrixUnit::Lanes, self.unit >= MatrixUnit::Copies);
        if shape.width <= THIN {
            self.in_tiles::<C, LONG, THIN>(c, scaling, 128)
        } else if shape.height <= THIN {
            self.in_tiles::<C, THIN, LONG>(c, scaling, 128)
        } else if const { A::MAY_BE_HOST } && steps.is_host() && fill([256, 256]) > 0.55 {
            self.in_tiles::<C, 256, 256>(c, scaling, 256)
        } else if const { !A::IS_HOST && size_of::<T::Sum>() == 4 }
            && is_roomy
            && fill([128, 256]) > 0.85
        {
            self.in_tiles::<C, 128, 256>(c, scaling, 256)
        } else if const { !A::IS_HOST && size_of::<T::Sum>() <= 8 }
            && !is_cpu
            && fill([64, 128]) > 0.6
        {
            let is_crowded = !is_roomy && size_of::<T::Sum>() == 8;
            self.in_tiles::<C, 64, 128>(c, scaling, if is_crowded { 256 } else { 128 })
        } else {
            self.in_tiles::<C, MIDDLE, MIDDLE>(c, scaling, 128)
        }
    }

    /// A GPU's blocks get so many `threads`.
    fn in_tiles<C: Scalar<Sum = T::Sum>, const M: usize, const N: usize>(
        &self,
        c: &mut Region<C, A, 3>,
        [alpha, beta]: [Option<T::Sum>; 2],
        threads: usize,
    ) -> Result<()> {
        let blocks = [c.extent()[0], self.shape.tiles([M, N])];
        let work = match self.steps.sink().device().properties().max_block_threads {
            THREADS.. if self.unit > MatrixUnit::Lanes => WorkDiv::new(blocks, [1, threads]),
            _ => WorkDiv::blocks(blocks),
        };
        let (a, b, is_fast) = (self.a.argument(), self.b.argument(), Const(self.input.is_some()));
        let kernel =
            kernels::matmul::<T, T::Sum, C, M, N>::bind(c, a, b, self.parts, alpha, beta, is_fast);
        self.steps.launch(work, kernel)
    }
}
