//! The rows of a copy or fill, and the boxes of three axes that a driver takes them in.

use super::End;
use crate::{
    backend::{BoxPlace, BoxSize},
    compiler::abi::{Axes, MAX_RANK},
    error::Result,
};
use smallvec::SmallVec;

/// With this many rows in a box, the copy takes longer than the call for it, so a larger box gains
/// little.
const AMPLE_ROWS: usize = 1 << 12;

#[derive(Clone, Copy)]
pub(crate) struct Axis {
    pub len: usize,
    /// The bytes between neighbours, where they go to and where they come from.
    pub pitches: [usize; 2],
}

/// The rows of a copy: the runs of bytes that are contiguous in both the source and the
/// destination.
pub(super) struct Rows {
    /// The pitches are not set.
    pub first: [BoxPlace; 2],
    pub bytes: usize,
    /// As few as both ends allow, the innermost first.
    pub axes: SmallVec<[Axis; 2]>,
}

/// The axes that a box has no room for. It is copied or filled once for each of their indices.
#[derive(Default)]
pub(crate) struct Repeats(Box<[Axis]>);

pub(crate) struct Boxes {
    pub places: [BoxPlace; 2],
    pub size: BoxSize,
    pub repeats: Repeats,
}

impl Axis {
    /// The axis that would go on where this one ends, with one index.
    fn outer(self) -> Self {
        Self { len: 1, pitches: self.pitches.map(|pitch| pitch * self.len) }
    }
}

impl Rows {
    /// `None` if there are no bytes.
    pub fn new(extent: Axes, element_bytes: usize, ends: [End; 2]) -> Option<Self> {
        if element_bytes == 0 || extent.contains(&0) {
            return None;
        }
        let (mut row, mut axes) = (Axis { len: element_bytes, pitches: [1; 2] }, SmallVec::new());
        for axis in (0..MAX_RANK).rev().filter(|&axis| extent[axis] > 1) {
            let pitches = [0, 1].map(|end| ends[end].strides[axis] * element_bytes);
            match axes.last_mut().unwrap_or(&mut row) {
                inner if inner.outer().pitches == pitches => inner.len *= extent[axis],
                _ => axes.push(Axis { len: extent[axis], pitches }),
            }
        }
        let first = ends.map(|End { base, offset, .. }| BoxPlace {
            base,
            offset: offset * element_bytes,
            row_pitch: 0,
            plane_pitch: 0,
        });
        Some(Self { first, bytes: row.len, axes })
    }

    /// Cuts the rows into boxes. Unless whoever copies `takes_any_pitch`, a box's planes must lie a
    /// whole number of rows apart.
    pub fn boxes(&self, takes_any_pitch: bool) -> Boxes {
        // The innermost axes that make a box large enough, or else those that make it largest.
        let (mut chosen, mut most) = ([None; 2], 0);
        for (inner, rows) in self.axes.iter().enumerate() {
            for outer in (inner + 1..self.axes.len()).map(Some).chain([None]) {
                let planes = outer.map_or(rows.outer(), |outer| self.axes[outer]);
                let nests = |end: usize| planes.pitches[end].is_multiple_of(rows.pitches[end]);
                let count = (rows.len * planes.len).min(AMPLE_ROWS);
                if count > most && (takes_any_pitch || nests(0) && nests(1)) {
                    (chosen, most) = ([Some(inner), outer], count);
                }
            }
        }
        let one_row = Axis { len: 1, pitches: [self.bytes; 2] };
        let rows = chosen[0].map_or(one_row, |axis| self.axes[axis]);
        let planes = chosen[1].map_or(rows.outer(), |axis| self.axes[axis]);
        let others = (0..self.axes.len()).filter(|&axis| !chosen.contains(&Some(axis)));
        Boxes {
            places: [0, 1].map(|end| BoxPlace {
                row_pitch: rows.pitches[end],
                plane_pitch: planes.pitches[end],
                ..self.first[end]
            }),
            size: BoxSize { planes: planes.len, rows: rows.len, row_bytes: self.bytes },
            repeats: Repeats(others.map(|axis| self.axes[axis]).collect()),
        }
    }
}

impl Repeats {
    /// How many boxes there are.
    pub fn count(&self) -> usize {
        self.0.iter().map(|axis| axis.len).product()
    }

    /// Visits the places of each box, given those of the `first`.
    pub fn each(
        &self,
        first: [BoxPlace; 2],
        visit: &mut dyn FnMut([BoxPlace; 2]) -> Result<()>,
    ) -> Result<()> {
        for mut rest in 0..self.count() {
            let mut places = first;
            for Axis { len, pitches } in &self.0 {
                places[0].offset += rest % len * pitches[0];
                places[1].offset += rest % len * pitches[1];
                rest /= len;
            }
            visit(places)?;
        }
        Ok(())
    }
}
