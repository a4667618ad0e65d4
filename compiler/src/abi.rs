//! How a launch's arguments reach a kernel. Only this file computes where a word lies.
//!
//! An entry point takes a pointer for each allocation, and all numbers as one struct of `u64`
//! *words*: the [`header`], and then the [`Slots`] of each parameter. The CPU's loops and the
//! interpreter read the same words.

use super::{ir::Sampling, types::Parameter};
use std::ops::Range;

pub const MAX_RANK: usize = 6;
/// A launch has planes, rows and columns, and an `axis` of it counts them in that order.
const LAUNCH_RANK: usize = 3;
/// How many of an element kernel's axes are [folded](super::planes) into its planes.
pub const PLANE_AXES: usize = MAX_RANK - 2;

/// A number for each axis of any rank, the slowest first. A lower rank has the last ones.
pub type Axes = [usize; MAX_RANK];

/// An extent of any rank, with leading 1s.
#[inline]
pub fn pad(extent: &[usize]) -> Axes {
    let mut padded = [1; MAX_RANK];
    padded[MAX_RANK - extent.len()..].copy_from_slice(extent);
    padded
}

/// The strides of a box without gaps. They saturate only where the box is empty.
#[inline]
pub fn dense_strides(extent: Axes) -> Axes {
    let mut strides: Axes = [1; MAX_RANK];
    for axis in (1..MAX_RANK).rev() {
        strides[axis - 1] = strides[axis].saturating_mul(extent[axis]);
    }
    strides
}

/// Makes an unsupported rank a compile error in the user's program.
pub const fn check_rank(rank: usize) {
    assert!(1 <= rank && rank <= MAX_RANK, "guanaco's ranks are 1 to 6");
}

/// As [`check_rank`], for blocks of threads and images, of which the hardware has only three axes.
pub const fn check_hardware_rank(rank: usize) {
    assert!(1 <= rank && rank <= LAUNCH_RANK, "images and work divisions have rank 1, 2 or 3");
}

/// How many words describe an image to a driver that cannot take one as a parameter. There is a
/// handle for each [`Sampling`], and writes go through the first.
pub const IMAGE_HANDLES: usize = 3;

/// The `u64` words in which a launch reports to the host. A thread that faults claims them by changing
/// the low 32 bits of the first from zero to one more than its message's number. The words of that
/// message follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Record {
    /// Enough for the library's own checks, and for most of a user's.
    Short,
    Long,
    /// A long record, followed by the [`journal`].
    WithJournal,
}

const LONG_WORDS: usize = 1 << 13;

impl Record {
    pub const fn words(self) -> usize {
        match self {
            Self::Short => 8,
            Self::Long => LONG_WORDS,
            Self::WithJournal => journal::FIRST + journal::WORDS,
        }
    }
}

/// The words of a record that hold what a launch prints. Each entry is a header, with a message's
/// number in its low half and the count of its words in the high one, and then those words.
pub mod journal {
    /// A `u32`: how many words threads have asked for. If that is too many, output was lost.
    pub const ASKED: usize = super::LONG_WORDS;
    /// A `u32`: how many of them have asked for a large entry.
    pub const LARGE: usize = ASKED + 1;
    pub const FIRST: usize = LARGE + 1;
    pub const WORDS: usize = 1 << 21;
}

/// The words that come first.
pub mod header {
    use super::{Axes, LAUNCH_RANK, MAX_RANK};

    const FIRST_BLOCK: usize = MAX_RANK;
    /// In a reduction: how many partial results this pass combines, or zero if it makes them.
    pub const PARTIALS: usize = FIRST_BLOCK + LAUNCH_RANK;
    /// In a reduction: the byte offset of the result in its allocation.
    pub const RESULT: usize = PARTIALS + 1;
    /// How many neighbouring elements a thread takes at a time, if it takes runs. In a reduction: how
    /// many tiles a block takes.
    pub const RUN: usize = RESULT + 1;
    /// How far before a row its first tile starts, to be aligned.
    pub const SKEW: usize = RUN + 1;
    pub const WORDS: usize = SKEW + 1;

    /// The indices of an element kernel's launch, or the blocks of a block kernel's.
    pub const fn extent(axis: usize) -> usize {
        MAX_RANK - LAUNCH_RANK + axis
    }

    /// The length of one of the axes that the planes are folded from, but for the slowest. It is not zero.
    pub const fn folded_extent(axis: usize) -> usize {
        axis - 1
    }

    /// The first block of this pass of a block kernel.
    pub const fn first_block(axis: usize) -> usize {
        FIRST_BLOCK + axis
    }

    #[inline(always)]
    pub fn read_extent(words: &[u64]) -> [usize; 3] {
        [words[extent(0)] as usize, words[extent(1)] as usize, words[extent(2)] as usize]
    }

    #[inline]
    pub fn write_extent(words: &mut [u64], [z, y, x]: [usize; 3]) {
        write_axes(words, [1, 1, 1, z, y, x]);
    }

    /// The launch's extent before its planes were folded.
    pub fn read_axes(words: &[u64]) -> Axes {
        let ([planes, y, x], [b, c, z]) = (read_extent(words), folded_extents(words));
        [planes / (b * c * z), b, c, z, y, x]
    }

    /// The number of indices must fit a `usize`.
    #[inline]
    pub fn write_axes(words: &mut [u64], axes: Axes) {
        let [a, b, c, z, y, x] = axes.map(|len| len as u64);
        words[..MAX_RANK].copy_from_slice(&[b.max(1), c.max(1), z.max(1), a * b * c * z, y, x]);
    }

    /// The index on every axis, of a plane, a row and a column.
    #[inline]
    pub fn unfold(words: &[u64], [plane, y, x]: [usize; 3]) -> Axes {
        let [b, c, z] = folded_extents(words);
        [plane / z / c / b, plane / z / c % b, plane / z % c, plane % z, y, x]
    }

    #[inline]
    fn folded_extents(words: &[u64]) -> [usize; 3] {
        [1, 2, 3].map(|axis| words[folded_extent(axis)] as usize)
    }
}

/// The words of one parameter.
///
/// Memory has the byte offset of its first element, its extent, and a stride in elements for each
/// axis. `&T` and `&mut T` have the launch's extent, and so only strides.
#[derive(Clone, Copy, Debug)]
pub struct Slots {
    first: usize,
    extents: usize,
    strides: usize,
    len: usize,
}

impl Slots {
    pub const ELEMENT: Self = Self { first: 0, extents: 0, strides: MAX_RANK, len: 1 + MAX_RANK };

    /// A slice, `View`, `Cells` or `Shared`.
    #[inline]
    pub const fn grid(rank: usize) -> Self {
        Self { first: 0, extents: rank, strides: rank, len: 1 + 2 * rank }
    }

    #[inline]
    pub const fn image(rank: usize) -> Self {
        Self { len: Self::grid(rank).len + IMAGE_HANDLES, ..Self::grid(rank) }
    }

    #[inline]
    pub const fn value(bytes: usize) -> Self {
        Self { first: 0, extents: 0, strides: 0, len: bytes.div_ceil(8) }
    }

    /// The slots of `param`, starting at the word `first`.
    pub fn of(param: &Parameter, first: usize) -> Self {
        let slots = match param {
            Parameter::Index(_) | Parameter::Thread(_) => Self::value(0),
            Parameter::Element(..) => Self::ELEMENT,
            Parameter::Slice(_) => Self::grid(1),
            Parameter::View(_, rank) | Parameter::Cells(_, rank) | Parameter::Shared(_, rank) => {
                Self::grid(*rank)
            }
            Parameter::Image(_, image) => Self::image(image.rank),
            Parameter::Value(layout) => Self::value(layout.size),
        };
        Self { first, ..slots }
    }

    #[inline]
    pub const fn words(self) -> Range<usize> {
        self.first..self.first + self.len
    }

    /// How many axes have an extent.
    #[inline]
    pub const fn rank(self) -> usize {
        self.extents
    }

    #[inline]
    pub const fn offset(self) -> usize {
        self.first
    }

    /// `axis` counts the parameter's own, the slowest first.
    #[inline]
    pub const fn extent(self, axis: usize) -> usize {
        self.first + 1 + axis
    }

    /// `axis` is as for `extent`. The last stride is 1, except for `&T` and `&mut T`.
    #[inline]
    pub const fn stride(self, axis: usize) -> usize {
        self.first + 1 + self.extents + axis
    }

    /// The stride of `&T` or `&mut T` along an axis of the launch, if its planes are evenly spaced.
    #[inline]
    pub const fn launch_stride(self, axis: usize) -> usize {
        self.stride(MAX_RANK - LAUNCH_RANK + axis)
    }

    #[inline]
    pub const fn handles(self) -> Range<usize> {
        self.stride(self.strides)..self.first + self.len
    }

    #[inline]
    pub const fn handle(self, sampling: Sampling) -> usize {
        self.handles().start + sampling as usize
    }

    /// The position of a value's byte, counted from the start of the launch's words.
    #[inline]
    pub const fn byte(self, offset: usize) -> usize {
        8 * self.first + offset
    }

    /// Describes memory of `N` axes, of which the parameter has the last.
    #[inline]
    pub fn write<const N: usize>(
        self,
        words: &mut [u64],
        offset: usize,
        extent: [usize; N],
        strides: [usize; N],
    ) {
        words[self.offset()] = offset as u64;
        if (self.extents, self.strides) == (0, N) {
            // Most arguments are elements, and a constant length needs no loop.
            return words[self.stride(0)..][..N].copy_from_slice(&strides.map(|own| own as u64));
        }
        for back in 1..=self.strides.min(N) {
            words[self.stride(self.strides - back)] = strides[N - back] as u64;
            if back <= self.extents {
                words[self.extent(self.extents - back)] = extent[N - back] as u64;
            }
        }
    }
}

/// The start and the step of each axis of a launch over ranges. They follow the written parameters.
#[derive(Clone, Copy, Debug)]
pub struct RangeWords {
    pub first: usize,
}

impl RangeWords {
    pub const LEN: usize = 2 * MAX_RANK;

    pub const fn start(self, axis: usize) -> usize {
        self.first + axis
    }

    pub const fn step(self, axis: usize) -> usize {
        self.first + MAX_RANK + axis
    }

    pub fn write(self, words: &mut [u64], starts: Axes, steps: Axes) {
        for axis in 0..MAX_RANK {
            words[self.start(axis)] = starts[axis] as u64;
            words[self.step(axis)] = steps[axis] as u64;
        }
    }

    /// The starts and the steps.
    pub fn read(self, words: &[u64]) -> [Axes; 2] {
        [self.start(0), self.step(0)]
            .map(|first| std::array::from_fn(|axis| words[first + axis] as usize))
    }
}

/// What an entry point takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct EntryPoint {
    /// How many of the kernel's parameters are bound to regions.
    pub regions: u16,
    pub reduces: bool,
    pub record: Option<Record>,
    pub has_shared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntryParameter {
    /// The launch's allocation with this number, as a pointer or an image.
    Region(usize),
    /// Scratch memory of the queue, not initialised, for a reduction's partial results.
    Partials,
    /// The launch's allocation with this number, which gets a reduction's result.
    Total(usize),
    /// `u64` words, among which is this launch's own zeroed fault record.
    FaultRecords,
    /// The `u32` index of that record's first word.
    FaultIndex,
    Words,
    /// The block's shared memory, in a language that has it as a parameter.
    Shared,
}

impl EntryPoint {
    #[inline]
    pub fn parameters(self) -> impl Iterator<Item = EntryParameter> {
        use EntryParameter::*;
        let count = usize::from(self.regions);
        // The optional parameters are kept as a set of bits. Every launch walks this list, and a
        // chain of `Option` iterators would take a hundred instructions.
        let has_record = self.record.is_some();
        let present = [self.reduces, self.reduces, has_record, has_record, true, self.has_shared];
        let mut others = present.iter().rfold(0_u8, |bits, &has| bits << 1 | u8::from(has));
        let mut regions = 0..count;
        std::iter::from_fn(move || {
            regions.next().map(Region).or_else(|| {
                let next = others.trailing_zeros() as usize;
                others &= others.wrapping_sub(1);
                [Partials, Total(count), FaultRecords, FaultIndex, Words, Shared].get(next).copied()
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_point_takes_its_parameters_in_one_order() {
        use EntryParameter::*;
        let all =
            EntryPoint { regions: 2, reduces: true, record: Some(Record::Short), has_shared: true };
        let rest = [Partials, Total(2), FaultRecords, FaultIndex, Words, Shared];
        assert!(all.parameters().eq([Region(0), Region(1)].into_iter().chain(rest)));
        assert!(EntryPoint::default().parameters().eq([Words]));
    }

    #[test]
    fn six_axes_have_a_word_for_each_extent_and_stride() {
        let slots = Slots::image(MAX_RANK);
        let axes =
            |word: fn(Slots, usize) -> usize| (0..MAX_RANK).map(move |axis| word(slots, axis));
        let handles = [Sampling::Exact, Sampling::Clamped, Sampling::Repeated];
        let words =
            [slots.offset()].into_iter().chain(axes(Slots::extent)).chain(axes(Slots::stride));
        assert!(words.chain(handles.map(|sampling| slots.handle(sampling))).eq(slots.words()));
    }
}
