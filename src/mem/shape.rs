//! The ways to write an extent and a box.

use crate::{
    compiler::abi::{check_rank, pad},
    runtime::{AxisRange, launch::Over},
};
use std::iter::StepBy;
use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

/// The size of something of rank `D`: `[usize; D]` with the slowest axis first, or one `usize`.
///
/// Ranks are 1 to 6. Any other does not compile.
#[expect(private_bounds, reason = "sealed")]
pub trait Extent<const D: usize>: Lengths<D> + Domain<D> {}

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
/// ranges of any types (`(1.., ..)`). A range that has a start may have a step: `(1..).step_by(2)`.
#[expect(private_bounds, reason = "sealed")]
pub trait Ranges<const D: usize>: Bounds<D> + Domain<D> {}

pub(crate) trait Bounds<const D: usize> {
    fn bounds(self) -> [AxisRange; D];
}

/// The indices of a launch: an [`Extent`], or [`Ranges`].
#[expect(private_bounds, reason = "sealed")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither an extent nor ranges of rank {D}",
    note = "write `n` or `1..n` for rank 1, and `[h, w]` or `(1..h, ..w)` for more, all of `usize`"
)]
pub trait Domain<const D: usize>: IntoOver {}

pub(crate) trait IntoOver {
    fn over(self) -> Over;
}

macro_rules! domain {
    ([$($generics:tt)*] $rank:tt, $domain:ty, |$own:ident| $over:expr) => {
        impl<$($generics)*> Domain<$rank> for $domain {}

        impl<$($generics)*> IntoOver for $domain {
            #[inline(always)]
            fn over(self) -> Over {
                let $own = self;
                $over
            }
        }
    };
}

domain!([] 1, usize, |len| Over::Extent(pad(&[len])));
domain!([const D: usize] D, [usize; D], |extent| Over::Extent(pad(&extent.lengths())));

macro_rules! ranges {
    ([$($generics:tt)*] $rank:tt, $ranges:ty) => {
        impl<$($generics)*> Ranges<$rank> for $ranges {}

        domain!([$($generics)*] $rank, $ranges, |ranges| Over::Ranges(Box::new(ranges.bounds())));
    };
}

macro_rules! single_ranges {
    ($($range:ty),*) => { $(
        ranges!([] 1, $range);

        impl Bounds<1> for $range {
            fn bounds(self) -> [AxisRange; 1] {
                let start = if let Bound::Included(&start) = self.start_bound() { start } else { 0 };
                [AxisRange { start, end: self.end_bound().cloned(), step: 1 }]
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

macro_rules! stepped_ranges {
    ($($range:ty),*) => { $(
        ranges!([] 1, StepBy<$range>);

        impl Bounds<1> for StepBy<$range> {
            fn bounds(mut self) -> [AxisRange; 1] {
                [AxisRange::stepped(&mut self)]
            }
        }
    )* };
}

stepped_ranges!(Range<usize>, RangeFrom<usize>, RangeInclusive<usize>);

fn axis(range: impl Ranges<1>) -> AxisRange {
    range.bounds()[0]
}

ranges!([R: Ranges<1>, const D: usize] D, [R; D]);

impl<R: Ranges<1>, const D: usize> Bounds<D> for [R; D] {
    fn bounds(self) -> [AxisRange; D] {
        self.map(axis)
    }
}

macro_rules! tuples {
    ($($rank:literal: $($range:ident $axis:tt)*;)*) => { $(
        ranges!([$($range: Ranges<1>),*] $rank, ($($range),*));

        impl<$($range: Ranges<1>),*> Bounds<$rank> for ($($range),*) {
            fn bounds(self) -> [AxisRange; $rank] {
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
