//! The product of a matrix and a vector, as [its plan](super::plan) cuts it up.

use super::{
    CsrMatrix, SpmvOptions,
    matrix::Format,
    plan::{MOST_ROWS, Pass, TILE},
};
use crate::{
    Error,
    algo::{
        chunks::unrolled,
        steps::{Steps, THREADS, nothing},
    },
    linear::scalar::{Scalar, scaled, scaling},
    prelude::*,
    runtime::Sink,
};
use std::array::from_fn;

const ITEMS: usize = TILE / THREADS;
/// A tile skips a place after so many, or rows of 16 or 32 terms would all start in one bank.
const BANKS: usize = 32;

/// What a pass adds up: the products of `values` with `x`, or without `columns` the values themselves.
#[derive(Clone, Copy, Group)]
struct Terms<'a, T> {
    values: &'a [T],
    columns: Option<&'a [u32]>,
    x: &'a [T],
}

#[device]
impl<T: Scalar<Sum = T>> Terms<'_, T> {
    #[inline(always)]
    fn nth(self, number: usize) -> T {
        match self.columns {
            Some(columns) => T::__multiplied(self.values[number], self.x[columns[number] as usize]),
            None => self.values[number],
        }
    }
}

/// Where the sums of a pass go.
#[derive(Clone, Copy, Group)]
pub(super) struct Sums<'a, T> {
    pub y: Cells<'a, T>,
    carried: Cells<'a, T>,
    targets: Option<&'a [u32]>,
    alpha: Option<T>,
    beta: Option<T>,
}

#[device]
impl<T: Scalar<Sum = T>> Sums<'_, T> {
    #[inline(always)]
    pub fn put(self, piece: usize, sum: T) {
        let target = if let Some(targets) = self.targets { targets[piece] as usize } else { piece };
        if self.targets.is_some() && target >= MOST_ROWS {
            return self.carried[target - MOST_ROWS].set(sum);
        }
        let is_dropped = self.alpha.is_some_and(|alpha| alpha == T::__zero());
        let (y, sum) = (&self.y[target], if is_dropped { T::__zero() } else { sum });
        y.set(scaled(sum, self.alpha, self.beta, || y.get_once()));
    }
}

/// `y = alpha * a * x + beta * y`.
pub(in crate::linear) fn multiply<T: Scalar<Sum = T>, A: Acc>(
    sink: &dyn Sink,
    y: &mut Region<T, A>,
    a: &CsrMatrix<T, A>,
    x: &Region<T, A>,
    options: SpmvOptions<T>,
) -> Result<()> {
    check_lengths(y.len(), a.extent(), x.len())?;
    let (writes, reads) = ([y.span()], [a.format.values(), x.span()]);
    let factors @ [alpha, beta] = scaling(options.alpha, options.beta);
    match &a.format {
        Format::Rows { values, passes } => {
            let (values, columns) =
                (Region::from_span(values.span()), Region::from_span(a.columns.span()));
            let terms = TermsArgs { values, columns: Some(columns), x: x.alike() };
            in_passes(&Steps::new(sink, &writes, &reads)?, y.alike_mut(), passes, terms, factors)
        }
        Format::Panels(panels) if const { !A::IS_HOST } => {
            let (steps, mut carried) = (Steps::new(sink, &writes, &reads)?, nothing(y));
            let (y, carried) = (y.as_any_mut(), Region::from_span_mut(&mut carried));
            panels.multiply(&steps, SumsArgs { y, carried, targets: None, alpha, beta }, x.as_any())
        }
        Format::Panels(_) => unreachable!("only a GPU has panels"),
    }
}

fn check_lengths(y: usize, extent @ [rows, columns]: [usize; 2], x: usize) -> Result<()> {
    if [y, x] == extent {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "cannot multiply a sparse matrix of extent {extent:?} by {x} elements into {y}; `x` needs \
         {columns} and `y` {rows}"
    )))
}

fn in_passes<T: Scalar<Sum = T>, A: Acc>(
    steps: &Steps<A>,
    y: &mut Region<T, A>,
    passes: &[Pass],
    terms: TermsArgs<T, A>,
    [alpha, beta]: [Option<T>; 2],
) -> Result<()> {
    let [pass, later @ ..] = passes else { return Ok(()) };
    let mut carried = if later.is_empty() {
        nothing(y)
    } else {
        steps.scratch::<T>(pass.carried)?.span().clone()
    };
    let carried = Region::from_span_mut(&mut carried);
    let (tiles, starts) =
        (Region::from_span(pass.tiles.span()), Region::from_span(pass.starts.span()));
    let targets = pass.targets.as_ref().map(|targets| Region::from_span(targets.span()));
    let sums = SumsArgs { y, carried, targets, alpha, beta };
    let count = pass.tiles.len() - 1;
    if const { !A::IS_HOST } && steps.hardware.uses_tiles {
        let kernel = add_in_blocks::<T>::bind(sums, terms, tiles, starts);
        steps.launch(WorkDiv::new([count], [THREADS]), kernel)?;
    } else {
        steps.for_each(add_serially::<T>::bind(sums, terms, tiles, starts).over(count))?;
    }
    in_passes(
        steps,
        y,
        later,
        TermsArgs { values: carried, columns: None, x: terms.x },
        [alpha, beta],
    )
}

/// A thread goes through a tile alone.
#[kernel(library)]
fn add_serially<T: Scalar<Sum = T>>(
    Idx([tile]): Idx,
    sums: Sums<T>,
    terms: Terms<T>,
    tiles: &[[u32; 2]],
    starts: &[u32],
) {
    // The limits change nothing, but let a proof drop the bounds checks.
    let ([first, start], [end, _]) = (tiles[tile], tiles[tile + 1]);
    let mut start = (start as usize).min(terms.values.len());
    for piece in first as usize..(end as usize).min(starts.len() - 1) {
        let (mut sum, end) = (T::__zero(), (starts[piece + 1] as usize).min(terms.values.len()));
        for number in start..end {
            sum = T::__added(sum, terms.nth(number));
        }
        sums.put(piece, sum);
        start = end;
    }
}

/// The threads of a block load a tile's terms side by side, and then each adds up whole pieces.
#[kernel(library)]
fn add_in_blocks<T: Scalar<Sum = T>>(
    t: Thread,
    sums: Sums<T>,
    terms: Terms<T>,
    tiles: &[[u32; 2]],
    starts: &[u32],
) {
    let tile: Shared<T> = t.shared([TILE + TILE / BANKS]);
    let cell = |at: u32| &tile[at as usize % TILE + at as usize % TILE / BANKS];
    let ([first, start], [end, terms_end]) = (tiles[t.block_rank()], tiles[t.block_rank() + 1]);
    let (me, len) = (t.thread_rank(), (terms_end as usize).min(terms.values.len()));
    if start < terms_end {
        // A short tile repeats its last term, since no load could start before a test.
        let number =
            |item: usize| (start as usize + item * THREADS + me).min(len.saturating_sub(1));
        let own: [T; ITEMS] = from_fn(|item| terms.nth(number(item)));
        unrolled::<ITEMS>(|item| cell((item * THREADS + me) as u32).set(own[item]));
    }
    t.sync();
    for piece in (first as usize + me..end as usize).step_by(THREADS) {
        let mut sum = T::__zero();
        for at in starts[piece] - start..starts[piece + 1] - start {
            sum = T::__added(sum, cell(at).get());
        }
        sums.put(piece, sum);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::queue::HasSink;

    /// Only a GPU takes that form by itself, and `CpuChecked` would find a race in it.
    #[test]
    fn blocks_give_the_bits_of_single_threads() -> Result<()> {
        let (dev, mut random) = (Device::select("cpu-checked")?, fastrand::Rng::with_seed(1));
        let offsets = [&[0, 3, 3, 40, 2700][..], &[2701; 300], &[2750]].concat();
        let (columns, values): (Vec<_>, Vec<_>) =
            (0..2750).map(|_| (random.u32(..2), random.f32())).unzip();
        let a = CsrMatrix::from_slices(&dev, [offsets.len() - 1, 2], &offsets, &columns, &values)?;
        let (queue, x) = (Queue::blocking(&dev)?, Buffer::from_slice(&dev, &[0.3, -0.7])?);
        let (mut steps, mut results) = (Steps::new(queue.sink(), &[], &[])?, Vec::new());
        for uses_tiles in [false, true] {
            steps.hardware.uses_tiles = uses_tiles;
            let mut y = Buffer::zeros(&dev, a.extent()[0])?;
            let Format::Rows { values, passes } = &a.format else { panic!("it has panels") };
            let terms = TermsArgs { values, columns: Some(&a.columns), x: &x };
            in_passes(&steps, &mut y, passes, terms, [None; 2])?;
            results.push(y.to_vec()?);
        }
        assert_eq!(results[0], results[1]);
        Ok(())
    }
}
