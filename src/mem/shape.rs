//! The ways to write an extent and a box.

use crate::compiler::abi::check_rank;
use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

/// The size of something of rank `D`: `[usize; D]` with the slowest axis first, or one `usize`.
///
/// Ranks are 1 to 6. Any other does not compile.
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
        const { check_rank(D) };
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

macro_rules! tuples {
    ($($rank:literal: $($range:ident $axis:tt)*;)*) => { $(
        impl<$($range: Ranges<1>),*> Ranges<$rank> for ($($range),*) {}

        impl<$($range: Ranges<1>),*> Bounds<$rank> for ($($range),*) {
            fn bounds(self) -> [Axis; $rank] {
                [$(axis(self.$axis)),*]
            }
        }
    )* };
}

tuples! {
    2: Y 0 X 1;
    3: Z 0 Y 1 X 2;
    4: W 0 Z 1 Y 2 X 3;
    5: V 0 W 1 Z 2 Y 3 X 4;
    6: U 0 V 1 W 2 Z 3 Y 4 X 5;
}
