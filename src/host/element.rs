//! Element kernels on a CPU.

use super::{Job, Total, pairwise::Pairwise};
use crate::{
    compiler::{
        Spacing,
        abi::{Axes, MAX_RANK, header},
        numbering::index_at,
    },
    kernel::{
        Element, ElementKernel, Params, bytes_of, op::Operator, params::Position, patterns::mended,
    },
};
use std::{mem::MaybeUninit, ops::Range};

impl Job<'_> {
    /// The first `Idx`, its steps, and the most columns whose indices and elements are all neighbours.
    #[inline(never)]
    fn runs(&self) -> ([Axes; 2], usize) {
        let ranges @ [_, steps] = self.signature.ranges(self.words);
        let has_step =
            steps[MAX_RANK - 1] != 1 || Spacing::of(self.signature, self.words).stepped != 0;
        (ranges, if has_step { 1 } else { usize::MAX })
    }
}

/// Calls `run` with the first position and the last indices of each run of neighbours in a row, in a
/// launch of rank `D`. A step makes the runs short, so that one loop serves and can be vectorised.
#[inline(always)]
fn for_each_run<const D: usize>(
    job: &Job,
    positions: Range<usize>,
    mut run: impl FnMut(Position, Range<usize>),
) {
    let ([starts, steps], longest) = job.runs();
    // Unfolding a plane takes longer than a short row does.
    let mut known = (0, [0; _]);
    job.for_each_row(
        positions,
        longest,
        #[inline(always)]
        |plane, y, columns| {
            if D > 3 && plane != known.0 {
                known = (plane, header::unfold(job.words, [plane, 0, 0]));
            }
            let [a, b, c, z, ..] = if D > 3 { known.1 } else { [0, 0, 0, plane, 0, 0] };
            let place = [a, b, c, z, y, columns.start];
            let index @ [.., first] = index_at(place, starts, steps);
            let end = first.wrapping_add(columns.end.wrapping_sub(columns.start));
            run(Position { index, place, first, block: None }, first..end);
        },
    );
}

/// # Safety
/// As [`Entry`](super::Entry) says, for the one position whose last index is `x` in this run.
#[inline(always)]
unsafe fn call<K: ElementKernel>(
    state: &<K::Params as Params>::State,
    mut at: Position,
    x: usize,
) -> K::Output {
    at.index[5] = x;
    // SAFETY: the caller's promise is what `values` needs.
    K::__call(unsafe { K::Params::values(state, at) })
}

/// An [`Entry`](super::Entry).
pub(crate) unsafe fn for_each<K: ElementKernel, const D: usize>(
    job: &Job,
    positions: Range<usize>,
) -> Total {
    // SAFETY: the job is for this kernel.
    let state = unsafe { K::Params::prepare(&mut job.arguments(std::ptr::null_mut())) };
    for_each_run::<D>(job, positions, |row, columns| {
        for x in columns {
            // SAFETY: it is one of the caller's positions.
            unsafe { call::<K>(&state, row, x) };
        }
    });
    Total::new()
}

/// An [`Entry`](super::Entry).
pub(crate) unsafe fn reduce<
    K: ElementKernel<Output = T>,
    T: Element,
    O: Operator<T>,
    const D: usize,
>(
    job: &Job,
    positions: Range<usize>,
) -> Total {
    // SAFETY: the job is for this kernel.
    let state = unsafe { K::Params::prepare(&mut job.arguments(std::ptr::null_mut())) };
    let identity = O::identity();
    let mut results = Pairwise::new(identity);
    for_each_run::<D>(job, positions, |row, mut columns| {
        while !columns.is_empty() {
            let count = results.room().len().min(columns.len());
            for (x, result) in columns.clone().zip(&mut results.room()[..count]) {
                // SAFETY: it is one of the caller's positions.
                *result = unsafe { call::<K>(&state, row, x) };
            }
            results.advance::<O>(count);
            columns.start += count;
        }
    });
    bytes_of(&results.total::<O>().unwrap_or(identity))
}

/// An [`Entry`](super::Entry) that combines nothing: it gives one result after the other.
pub(crate) unsafe fn each_result<K: ElementKernel<Output: Element>, const D: usize>(
    job: &Job,
    positions: Range<usize>,
) -> Total {
    let mut results = Total::new();
    if results.try_reserve_exact(positions.len().saturating_mul(size_of::<K::Output>())).is_err() {
        return results;
    }
    // SAFETY: the job is for this kernel.
    let state = unsafe { K::Params::prepare(&mut job.arguments(std::ptr::null_mut())) };
    one_by_one::<D>(job, positions, &mut |row, x| {
        // SAFETY: it is one of the caller's positions.
        append(&mut results, &unsafe { call::<K>(&state, row, x) });
    });
    results
}

/// A loop that all kernels share, where speed does not matter.
#[inline(never)]
fn one_by_one<const D: usize>(
    job: &Job,
    positions: Range<usize>,
    visit: &mut dyn FnMut(Position, usize),
) {
    for_each_run::<D>(job, positions, |row, columns| columns.for_each(|x| visit(row, x)));
}

#[inline(never)]
fn append<T: Element>(results: &mut Total, result: &T) {
    results.extend_from_slice(&bytes_of(result));
}

/// Combines what two calls of [`reduce`] returned.
pub(crate) fn combine<T: Element, O: Operator<T>>(a: &[u8], b: &[u8]) -> Total {
    bytes_of(&O::combine(value_of(a), value_of(b)))
}

fn value_of<T: Element>(total: &[u8]) -> T {
    assert_eq!(total.len(), size_of::<T>());
    // SAFETY: it has as many initialised bytes as a `T`.
    unsafe { mended(total.as_ptr().cast::<MaybeUninit<T>>().read_unaligned()) }
}
