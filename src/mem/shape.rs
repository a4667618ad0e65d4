//! The ways to write an extent and a box.

use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

/// The size of something of rank `D`: `[usize; D]` with the slowest axis first, or one `usize`.
///
/// Ranks are 1 to 3. Any other does not compile.
#[expect(private_bounds, reason = "sealed")]
pub trait Extent<const D: usize>: Lengths<D> {}

pub(crate) trait Lengths<const D: usize> {
    fn lengths(self) -> [usize; D];
}

impl Extent<1> for usize {}

impl Lengths<1> for usize {
    fn lengths(self) -> [usize; 1] {
        [self]
    }
}

impl<const D: usize> Extent<D> for [usize; D] {}

impl<const D: usize> Lengths<D> for [usize; D] {
    fn lengths(self) -> [usize; D] {
        const { assert!(1 <= D && D <= 3, "guanaco's ranks are 1, 2 and 3") };
        self
    }
}

/// A range for each of `D` axes.
///
/// It is a range alone (`2..5`), an array of ranges of one type (`[1..3, 0..4]`), or a tuple of
/// ranges of any types (`(1.., ..)`).
#[expect(private_bounds, reason = "sealed")]
pub trait Ranges<const D: usize>: Bounds<D> {}

type Axis = (Bound<usize>, Bound<usize>);

pub(crate) trait Bounds<const D: usize> {
    fn bounds(self) -> [Axis; D];
}

macro_rules! single_ranges {
    ($($range:ty),*) => { $(
        impl Ranges<1> for $range {}

        impl Bounds<1> for $range {
            fn bounds(self) -> [Axis; 1] {
                [(self.start_bound().cloned(), self.end_bound().cloned())]
            }
        }
    )* };
}

single_ranges!(
    Range<usize>,
    RangeFrom<usize>,
    RangeTo<usize>,
    RangeInclusive<usize>,
    RangeToInclusive<usize>,
    RangeFull
);

fn axis(range: impl Ranges<1>) -> Axis {
    range.bounds()[0]
}

impl<R: Ranges<1>, const D: usize> Ranges<D> for [R; D] {}

impl<R: Ranges<1>, const D: usize> Bounds<D> for [R; D] {
    fn bounds(self) -> [Axis; D] {
        self.map(axis)
    }
}

impl<Y: Ranges<1>, X: Ranges<1>> Ranges<2> for (Y, X) {}

impl<Y: Ranges<1>, X: Ranges<1>> Bounds<2> for (Y, X) {
    fn bounds(self) -> [Axis; 2] {
        [axis(self.0), axis(self.1)]
    }
}

impl<Z: Ranges<1>, Y: Ranges<1>, X: Ranges<1>> Ranges<3> for (Z, Y, X) {}

impl<Z: Ranges<1>, Y: Ranges<1>, X: Ranges<1>> Bounds<3> for (Z, Y, X) {
    fn bounds(self) -> [Axis; 3] {
        [axis(self.0), axis(self.1), axis(self.2)]
    }
}
