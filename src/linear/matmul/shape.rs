//! The sizes of a matrix product, and how it is cut up.

use super::kernels::Parts;
use crate::{Error, Result, runtime::Span};

/// The side of the tiles of a middling product.
pub(super) const MIDDLE: usize = 64;
/// With this many of those, even a large GPU has enough blocks.
const ENOUGH_TILES: usize = 256;
/// A shorter part of the depth would not pay for storing its sums.
const LEAST_PART: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub batch: usize,
    pub height: usize,
    pub width: usize,
    pub depth: usize,
}

/// A span of rank 2 is a batch of one.
pub(super) fn batched(span: &Span) -> [usize; 3] {
    *span.extent.last_chunk().expect("a span has six axes")
}

impl Shape {
    /// Of `c`, `a` and `b`, each with its rank.
    pub fn of(regions: [(&Span, usize); 3], transposes: [bool; 2]) -> Result<Self> {
        let [[batch, height, width], a, b] = regions.map(|(span, _)| batched(span));
        let oriented =
            |[batch, y, x]: [usize; 3], is| if is { [batch, x, y] } else { [batch, y, x] };
        let ([of_a, rows, depth], [of_b, deep, columns]) =
            (oriented(a, transposes[0]), oriented(b, transposes[1]));
        let why = if depth != deep {
            format!("the first has {depth} columns and the second {deep} rows")
        } else if [rows, columns] != [height, width] {
            format!("the product has {rows} rows and {columns} columns")
        } else if ![of_a, of_b].iter().all(|own| [1, batch].contains(own)) {
            format!("each factor needs a batch of {batch} matrices, or a single one")
        } else {
            return Ok(Self { batch, height, width, depth });
        };
        let [c, a, b] = regions.map(|(span, rank)| span.axes(rank));
        let [first, second] = transposes.map(|is| if is { "the transpose of " } else { "" });
        Err(Error::invalid(format!(
            "cannot multiply {first}extent {a:?} by {second}{b:?} into {c:?}: {why}"
        )))
    }

    pub fn tiles(self, [rows, columns]: [usize; 2]) -> usize {
        self.height.div_ceil(rows) * self.width.div_ceil(columns)
    }

    /// A product with few tiles gets more by cutting its depth. That decides the order of its sums, so
    /// it depends on the shape alone, and never on the device.
    pub fn parts(self) -> Parts {
        let tiles = self.batch * self.tiles([MIDDLE; 2]);
        let wanted = if tiles < ENOUGH_TILES { 2 * ENOUGH_TILES / tiles } else { 1 };
        let count = wanted.min(self.depth / LEAST_PART).max(1);
        let depth = self.depth.div_ceil(count).max(1).next_multiple_of(128);
        Parts { count: self.depth.div_ceil(depth).max(1), depth }
    }
}
