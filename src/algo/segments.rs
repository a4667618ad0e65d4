//! How a slice is cut into segments, and how a thread finds the one that an element is in.
//!
//! Kernels share their work by elements and not by segments, so uneven lengths leave no thread idle.

use super::steps::Steps;
use crate::{Error, prelude::*};

/// The *guide* is an index that shortens the search for a segment. It has one entry for every this
/// many elements.
const GUIDE_STEP: usize = 256;
/// The guide's first entry is 0, or this if the offsets are damaged. Later kernels then do nothing
/// that could fault, so the poison of their results keeps the message about the offsets.
const DAMAGED: usize = 1;

/// The segments that `offsets` describes or, without offsets, the rows of a region.
#[derive(Clone, Copy, Group)]
pub(super) struct Segments<'a, I> {
    pub offsets: Option<&'a [I]>,
    /// The number of the segment of every [`GUIDE_STEP`]th element. A search looks only between two of these.
    pub guide: Option<&'a [usize]>,
    /// No segment is longer. Without offsets, each is exactly as long.
    pub longest: usize,
}

#[device]
impl<I: Integer> Segments<'_, I> {
    /// The start and the end of the segment that has this element.
    #[inline(always)]
    pub fn around(self, element: usize) -> [usize; 2] {
        let (Some(offsets), Some(guide)) = (self.offsets, self.guide) else {
            let start = element / self.longest * self.longest;
            return [start, start + self.longest];
        };
        let entry = |number: usize| guide[number].min(offsets.len().saturating_sub(2));
        let (low, high) = (entry(element / GUIDE_STEP), entry(element / GUIDE_STEP + 1));
        if guide[0] == DAMAGED {
            return [element, element + 1];
        }
        self.bounds(offsets, search(offsets, low, high, element))
    }

    /// The start and the end of the segment with this number, where there are offsets.
    #[inline(always)]
    pub fn nth(self, number: usize) -> [usize; 2] {
        match (self.offsets, self.guide) {
            (Some(offsets), Some(guide)) if guide[0] != DAMAGED => self.bounds(offsets, number),
            _ => [0, 0],
        }
    }

    /// Here and above, the limits change no valid offset. They let a proof drop checks, and use 32
    /// bits.
    #[inline(always)]
    fn bounds(self, offsets: &[I], number: usize) -> [usize; 2] {
        let offset = |number: usize| usize::of(offsets[number]).min(self.longest);
        [offset(number), offset(number + 1)]
    }
}

/// Segments of one length.
pub(super) fn lines<'a, A: Acc>(len: usize) -> SegmentsArgs<'a, u32, A> {
    SegmentsArgs { offsets: None, guide: None, longest: len }
}

/// Checks the `offsets` of `len` elements on the device, and gives `work` their segments.
pub(super) fn with_offsets<I: Integer, A: Acc>(
    steps: &Steps<A>,
    offsets: &Region<I, A>,
    len: usize,
    work: impl FnOnce(SegmentsArgs<I, A>) -> Result<()>,
) -> Result<()> {
    if offsets.is_empty() {
        return Err(Error::invalid(format!(
            "cannot cut {len} elements into segments with no offsets; give one for each segment's \
             start, and then {len}"
        )));
    }
    let mut guide = steps.scratch(len / GUIDE_STEP + 2)?;
    steps.fill(&mut guide, 0)?;
    let indices = offsets.len().max(guide.len());
    steps.for_each(check_offsets::bind(&mut guide, offsets, len).over(indices))?;
    work(SegmentsArgs { offsets: Some(offsets), guide: Some(&guide), longest: len })
}

/// Each index checks an offset and makes an entry of the guide.
#[kernel(library)]
fn check_offsets<I: Integer>(Idx([i]): Idx, guide: Cells<usize>, offsets: &[I], len: usize) {
    let count = offsets.len() - 1;
    if i <= count {
        let (before, offset) = (offsets[i.saturating_sub(1)], offsets[i]);
        let (starts_well, ascends) = (i > 0 || offset == I::zero(), before <= offset);
        let ends_well = i < count || usize::of(offset) == len;
        if !(starts_well && ascends && ends_well) {
            guide[0].set(DAMAGED);
            assert!(starts_well, "the first offset is {offset}; it must be 0");
            assert!(
                ascends,
                "offset {i} is {offset}, but the one before it is {before}; offsets must not fall"
            );
            panic!("the last offset is {offset}; it must be the number of elements, {len}");
        }
    }
    if 0 < i && i < guide.len() {
        guide[i].set(search(offsets, 0, count.saturating_sub(1), i * GUIDE_STEP));
    }
}

/// The last segment from `low` to `high` that starts at or before `element`.
#[device]
#[inline(always)]
fn search<I: Integer>(offsets: &[I], mut low: usize, mut high: usize, element: usize) -> usize {
    while low < high {
        let middle = (low + high).div_ceil(2);
        let is_before = usize::of(offsets[middle]) <= element;
        (low, high) = if is_before { (middle, high) } else { (low, middle - 1) };
    }
    low
}
