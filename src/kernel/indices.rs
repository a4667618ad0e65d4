//! Indices into a launch.

use crate::{
    compiler::abi::{MAX_RANK, check_hardware_rank, check_rank},
    library::{
        looping::{exhaust, is_known},
        mirrors::IteratorTwin,
        overflow::Checks,
    },
};
use guanaco_macros::{builtin, device};

/// An element kernel's index in its launch, the slowest axis first.
///
/// It is the kernel's first parameter, usually taken apart there: `Idx([y, x]): Idx<2>`.
///
/// ```
/// # use guanaco::prelude::*;
/// #[kernel]
/// fn identity(Idx([y, x]): Idx<2>, entry: &mut u32) {
///     *entry = u32::from(y == x);
/// }
///
/// # let dev = Device::select("")?;
/// let mut matrix = Buffer::zeros(&dev, [2, 2])?;
/// Queue::non_blocking(&dev)?.for_each(identity::bind(&mut matrix))?;
/// assert_eq!(matrix.to_vec()?, [1, 0, 0, 1]);
/// # Ok::<(), guanaco::Error>(())
/// ```
#[device(library)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Idx<const D: usize = 1>(pub [usize; D]);

#[device(library)]
impl<const D: usize> Idx<D> {
    /// The position of this index in row-major order within `extent`.
    pub fn flatten(self, extent: [usize; D]) -> usize {
        let ([a, b, c, z, y, x], lens) = (widened(self.0, 0), widened(extent, 1));
        Checks::inherit();
        ((((a * lens[1] + b) * lens[2] + c) * lens[3] + z) * lens[4] + y) * lens[5] + x
    }

    /// The index at `position` in row-major order within `extent`.
    pub fn unflatten(position: usize, extent: [usize; D]) -> Self {
        let lens = widened(extent, 1);
        // The slowest axis takes all that is left.
        let split = |rest: usize, axis: usize| {
            if axis + D > MAX_RANK { (rest / lens[axis], rest % lens[axis]) } else { (0, rest) }
        };
        let (rest, x) = split(position, 5);
        let (rest, y) = split(rest, 4);
        let (rest, z) = split(rest, 3);
        let (rest, c) = split(rest, 2);
        let (a, b) = split(rest, 1);
        Self(last_axes([a, b, c, z, y, x]))
    }
}

/// As [`Idx::flatten`], for an index within a launch, which needs no overflow checks.
#[device(library)]
pub(super) fn rank<const D: usize>(index: [usize; D], extent: [usize; D]) -> usize {
    let ([z, y, x], [_, height, width]) = (padded(index, 0), padded(extent, 1));
    (z * height + y) * width + x
}

/// `axes` as the last of three.
#[device(library)]
#[inline(always)]
pub(crate) fn padded<const D: usize>(axes: [usize; D], filler: usize) -> [usize; 3] {
    const { check_hardware_rank(D) };
    [
        if D > 2 { axes[D.wrapping_sub(3)] } else { filler },
        if D > 1 { axes[D.wrapping_sub(2)] } else { filler },
        axes[D - 1],
    ]
}

/// `axes` as the last of six.
#[device(library)]
#[inline(always)]
pub(crate) fn widened<const D: usize>(axes: [usize; D], filler: usize) -> [usize; MAX_RANK] {
    const { check_rank(D) };
    std::array::from_fn(|axis| if axis + D < MAX_RANK { filler } else { axes[axis + D - MAX_RANK] })
}

#[device(library)]
#[inline(always)]
pub(super) fn last_axes<const D: usize, const N: usize>(axes: [usize; N]) -> [usize; D] {
    std::array::from_fn(|axis| axes[N - D + axis])
}

/// One axis of [`Indices`].
#[device(library)]
#[derive(Clone, Copy, Debug)]
struct Axis {
    first: usize,
    step: usize,
    end: usize,
    /// Below `end` until the axis is used up.
    next: usize,
}

#[device(library)]
impl Axis {
    /// Moves on, and says whether there is more.
    #[inline(always)]
    fn advance(&mut self) -> bool {
        self.next = self.next.saturating_add(self.step);
        self.next < self.end
    }
}

/// The indices of an extent that fall to one thread or block. See
/// [`Thread::block_elements`](super::Thread::block_elements).
#[device(library)]
#[derive(Clone, Debug)]
#[must_use = "iterators do nothing unless consumed"]
pub struct Indices<const D: usize> {
    z: Axis,
    y: Axis,
    x: Axis,
    /// No index has been taken.
    is_fresh: bool,
}

#[device(library)]
impl<const D: usize> Indices<D> {
    #[inline(always)]
    pub(super) fn new(first: [usize; D], step: [usize; D], end: [usize; D]) -> Self {
        let (first, step, end) = (padded(first, 0), padded(step, 1), padded(end, 1));
        let axis = |axis: usize| Axis {
            first: first[axis],
            step: step[axis],
            end: end[axis],
            next: first[axis],
        };
        let (z, y, x) = (axis(0), axis(1), axis(2));
        // An empty axis empties them all.
        let is_empty = D > 1 && (z.first >= z.end) | (y.first >= y.end) | (x.first >= x.end);
        let start =
            |axis: Axis| Axis { next: if is_empty { usize::MAX } else { axis.next }, ..axis };
        Self { z: start(z), y: start(y), x: start(x), is_fresh: true }
    }

    #[inline(always)]
    fn take_next(&mut self) -> Option<[usize; D]> {
        self.is_fresh = false;
        if self.x.next >= self.x.end {
            if D == 1 {
                return None;
            }
            if !self.y.advance() {
                if D == 2 || !self.z.advance() {
                    return None;
                }
                self.y.next = self.y.first;
            }
            self.x.next = self.x.first;
        }
        let index = last_axes([self.z.next, self.y.next, self.x.next]);
        self.x.advance();
        Some(index)
    }
}

impl<const D: usize> Iterator for Indices<D> {
    type Item = [usize; D];

    #[inline(always)]
    fn next(&mut self) -> Option<[usize; D]> {
        self.take_next()
    }
}

#[builtin]
impl<const D: usize> IteratorTwin for Indices<D> {
    fn next(&mut self) -> Option<[usize; D]> {
        self.take_next()
    }

    fn __drive<V: FnMut([usize; D])>(self, mut visit: V) {
        if !(is_known(self.is_fresh) && self.is_fresh) {
            return exhaust(self, false, visit);
        }
        along(self.z, D > 2, (self.y, self.x), |(rows, columns), z| {
            along(rows, D > 1, columns, |columns, y| {
                along(columns, true, (), |(), x| visit(last_axes([z, y, x])))
            })
        });
    }
}

/// The loop over one axis, on a device. An axis that the rank lacks has just the index 0.
///
/// The `inner` axes are passed as an argument, because lowering no longer knows a value as a
/// constant once a `mut` closure has captured it.
#[builtin]
fn along<I: Copy, V: FnMut(I, usize)>(axis: Axis, exists: bool, inner: I, mut visit: V) {
    let Axis { first, step, end, .. } = axis;
    if !exists {
        visit(inner, 0);
    } else if is_known(end) {
        // All threads take the same number of rounds, so a compiler that knows `step` can unroll them.
        let mut base = 0;
        while base < end {
            let index = base + first;
            if index < end {
                visit(inner, index);
            }
            base += step;
        }
    } else {
        let mut next = first;
        while next < end {
            let index = next;
            visit(inner, index);
            next = index + step;
        }
    }
}
