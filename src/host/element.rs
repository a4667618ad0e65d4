//! Element kernels on a CPU.

use super::{
    Job, Total,
    pairwise::{FAN, Pairwise},
    with_widest_vectors,
};
use crate::kernel::{Element, ElementKernel, Params, bytes_of, op::Operator, params::Position};
use std::{hint::assert_unchecked, ops::Range};

/// # Safety
/// As [`Entry`](super::Entry) says, for the one position at this index.
#[inline(always)]
unsafe fn call<K: ElementKernel>(
    state: &<K::Params as Params>::State,
    index: [usize; 3],
) -> K::Output {
    // SAFETY: the caller's promise is what `values` needs.
    K::__call(unsafe { K::Params::values(state, Position { index, block: None }) })
}

/// A test for the edge of a `View` keeps a loop from being vectorised. So the columns that are at no
/// view's edge have a loop of their own, where the compiler is told so.
///
/// # Safety
/// As [`call`], for each of the columns. No `View` is narrower than `narrowest`.
#[inline(always)]
unsafe fn row<K: ElementKernel>(
    state: &<K::Params as Params>::State,
    narrowest: Option<usize>,
    [z, y]: [usize; 2],
    Range { mut start, end }: Range<usize>,
) {
    while start < end {
        let mut stop = end;
        if let Some(narrowest) = narrowest {
            let inner_end = end.min(narrowest.saturating_sub(1));
            if start == 0 {
                stop = 1;
            } else {
                for x in start..inner_end {
                    // SAFETY: `x` is neither the first column nor the last of the narrowest view.
                    unsafe {
                        assert_unchecked(x != 0);
                        K::Params::widths(
                            state,
                            #[inline(always)]
                            |width| {
                                assert_unchecked(x < width);
                                assert_unchecked(x < width - 1);
                                assert_unchecked(x + 1 < width);
                            },
                        );
                        call::<K>(state, [z, y, x]);
                    }
                }
                start = start.max(inner_end);
            }
        }
        for x in start..stop {
            // SAFETY: it is one of the caller's columns.
            unsafe { call::<K>(state, [z, y, x]) };
        }
        start = stop;
    }
}

/// An [`Entry`](super::Entry).
pub(crate) unsafe fn for_each<K: ElementKernel>(job: &Job, positions: Range<usize>) -> Total {
    with_widest_vectors(
        #[inline(always)]
        || {
            // SAFETY: the job is for this kernel.
            let state = unsafe { K::Params::prepare(&mut job.arguments(std::ptr::null_mut())) };
            let mut narrowest = None::<usize>;
            K::Params::widths(&state, |width| {
                narrowest = Some(narrowest.unwrap_or(width).min(width))
            });
            job.for_each_row(
                positions,
                #[inline(always)]
                // SAFETY: the indices are among the caller's positions.
                |z, y, columns| unsafe { row::<K>(&state, narrowest, [z, y], columns) },
            );
        },
    );
    Total::new()
}

/// An [`Entry`](super::Entry), for up to [`CAPACITY`](super::pairwise::CAPACITY) positions.
pub(crate) unsafe fn reduce<K: ElementKernel<Output = T>, T: Element, O: Operator<T>>(
    job: &Job,
    positions: Range<usize>,
) -> Total {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        // A wide batch still fills a vector once it is combined, but only small values fit in registers.
        if const { size_of::<T>() <= 4 && !O::__IS_ORDERLESS } {
            reduce_in::<K, T, O, { 8 * FAN }>(job, positions)
        } else if const { size_of::<T>() <= 16 } {
            reduce_in::<K, T, O, { 4 * FAN }>(job, positions)
        } else {
            reduce_in::<K, T, O, FAN>(job, positions)
        }
    }
}

/// # Safety
/// As [`reduce`].
#[inline(always)]
unsafe fn reduce_in<K, T, O, const WIDTH: usize>(job: &Job, positions: Range<usize>) -> Total
where
    K: ElementKernel<Output = T>,
    T: Element,
    O: Operator<T>,
{
    let identity = O::identity();
    let total = with_widest_vectors(
        #[inline(always)]
        || {
            // SAFETY: the job is for this kernel.
            let state = unsafe { K::Params::prepare(&mut job.arguments(std::ptr::null_mut())) };
            let mut results = Pairwise::<T, WIDTH>::new(identity);
            job.for_each_row(
                positions,
                #[inline(always)]
                |z, y, Range { start: mut x, end }| {
                    while x < end {
                        if results.is_aligned() && end - x >= WIDTH {
                            // SAFETY: they are the caller's columns.
                            x = unsafe {
                                batches::<K, T, O, WIDTH>(&state, [z, y], x..end, &mut results)
                            };
                        }
                        x += results.push_some::<O>(
                            end - x,
                            #[inline(always)]
                            // SAFETY: as above.
                            |offset| unsafe { call::<K>(&state, [z, y, x + offset]) },
                        );
                    }
                },
            );
            results.total::<O>()
        },
    );
    bytes_of(&total.unwrap_or(identity))
}

/// Gives `results` as many whole batches as the columns have, and returns the column after them.
///
/// # Safety
/// As [`call`], for each of the columns.
#[inline(always)]
unsafe fn batches<K: ElementKernel<Output = T>, T: Element, O: Operator<T>, const WIDTH: usize>(
    state: &<K::Params as Params>::State,
    [z, y]: [usize; 2],
    Range { start: mut x, end }: Range<usize>,
    results: &mut Pairwise<T, WIDTH>,
) -> usize {
    let mut batch = [O::identity(); WIDTH];
    while end - x >= WIDTH {
        K::Params::prefetch(state, [z, y, x], WIDTH);
        for (offset, place) in batch.iter_mut().enumerate() {
            // SAFETY: it is one of the caller's columns.
            let result = unsafe { call::<K>(state, [z, y, x + offset]) };
            // Where no order can show, one batch of running totals needs no shuffles.
            *place = if O::__IS_ORDERLESS { O::combine(*place, result) } else { result };
        }
        if !O::__IS_ORDERLESS {
            results.push_batch::<O>(batch);
        }
        x += WIDTH;
    }
    if O::__IS_ORDERLESS {
        // Combining them in line would make the vectoriser shuffle them in the loop above.
        results.push_some::<O>(WIDTH, |offset| batch[offset]);
    }
    x
}

/// An [`Entry`](super::Entry) that combines nothing: it gives one result after the other.
pub(crate) unsafe fn each_result<K: ElementKernel<Output: Element>>(
    job: &Job,
    positions: Range<usize>,
) -> Total {
    let mut results = Total::new();
    if results.try_reserve_exact(positions.len().saturating_mul(size_of::<K::Output>())).is_err() {
        return results;
    }
    // SAFETY: the job is for this kernel.
    let state = unsafe { K::Params::prepare(&mut job.arguments(std::ptr::null_mut())) };
    job.for_each_row(positions, |z, y, columns| {
        // SAFETY: the indices are among the caller's positions.
        columns.for_each(|x| results.extend(bytes_of(&unsafe { call::<K>(&state, [z, y, x]) })));
    });
    results
}

/// Combines what two calls of [`reduce`] returned.
pub(crate) fn combine<T: Element, O: Operator<T>>(a: &[u8], b: &[u8]) -> Total {
    bytes_of(&O::combine(value_of(a), value_of(b)))
}

pub(crate) fn value_of<T: Element>(total: &[u8]) -> T {
    assert_eq!(total.len(), size_of::<T>());
    // SAFETY: it has the bytes of a `T`, and any bytes make a valid `Element`.
    unsafe { total.as_ptr().cast::<T>().read_unaligned() }
}
