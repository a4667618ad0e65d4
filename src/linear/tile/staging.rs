//! Copies slabs of a product's operands to shared memory, with zeros beyond their edges.

use super::{
    instructions::{address, copy},
    matrix::MatrixRecord,
    plan::{Order, Pipeline, SWIZZLED_BYTES, Slab, Team},
    share::{divided, rounds, stay_rolled, thread, wrapped},
};
use crate::compiler::VECTOR_BYTES;
use crate::{
    Cell, Element,
    compiler::intrinsic::{Intrinsic, TileIntrinsic},
    kernel::window::at_offset,
    library::{looping::is_known, namesakes::*},
    linear::Scalar,
};
use guanaco_macros::{builtin, device};

#[builtin]
fn staged<T: Element>(_area_bytes: usize, _place: usize) -> &'static Cell<T> {
    intrinsic!(Intrinsic::Tile(TileIntrinsic::Staged(T::__layout())))
}

/// One operand of a product, and how its slabs lie in shared memory.
#[device(library)]
pub(super) struct Operand<'a, T> {
    matrix: MatrixRecord<'a, T>,
    /// In its own memory, its depth runs along the rows.
    is_stored_by_depth: bool,
    /// The same for its slabs. It is a constant.
    pub is_by_depth: bool,
    /// Its address and its row pitch in bytes, combined by `|`. The lowest set bit is their
    /// alignment.
    alignment: usize,
    slab: Slab,
    plan: Pipeline,
}

/// `side` is 0 for the left operand and 1 for the right.
#[builtin]
pub(super) fn operand<T: Scalar>(
    matrix: MatrixRecord<'_, T>,
    side: usize,
    plan: Pipeline,
) -> Operand<'_, T> {
    let (slab, is_stored_by_depth) = (plan.slabs[side], matrix.is_transposed == (side == 1));
    let is_by_depth = match slab.order {
        Order::Side => false,
        Order::AsStored if is_known(is_stored_by_depth) => is_stored_by_depth,
        _ => true,
    };
    // A background copy takes no shared memory, and converts nothing.
    let is_global = is_known(matrix.is_shared) && !matrix.is_shared;
    let alignment = match plan.has_copies && is_global && plan.bytes == size_of::<T>() {
        true => address(matrix.first, (), 0).0 | (matrix.stride * size_of::<T>()),
        false => 1,
    };
    Operand { matrix, is_stored_by_depth, is_by_depth, alignment, slab, plan }
}

/// One way to copy a slab.
#[device(library)]
#[derive(Clone, Copy)]
struct Copying {
    is_stored_by_depth: bool,
    /// How many elements a thread moves at once.
    width: usize,
    is_in_background: bool,
    /// It is likely enough to deserve code without checks, for slabs that have no edge.
    is_usual: bool,
}

#[builtin(own)]
impl<T: Scalar> Operand<'_, T> {
    /// Where a stage has the element at this place along the tile's side, and this deep in the slab.
    pub fn place(&self, stage: usize, along: usize, deep: usize) -> usize {
        let (Pipeline { depth, bytes, padding, .. }, Slab { side, start, .. }) =
            (self.plan, self.slab);
        let ([y, x], [height, width]) = match self.is_by_depth {
            true => ([along, deep], [side, depth]),
            false => ([deep, along], [depth, side]),
        };
        if !self.plan.is_swizzled {
            return stage + start + (y * (width + padding) + x) * bytes;
        }
        // Longer rows are cut into panels, which follow each other.
        let panel = divided(x * bytes, SWIZZLED_BYTES, width * bytes);
        let within = wrapped(x * bytes, SWIZZLED_BYTES, width * bytes) ^ (y % 8 * VECTOR_BYTES);
        stage + start + (panel * height + y) * SWIZZLED_BYTES + within
    }

    pub fn cell<E: Element>(&self, place: usize) -> &'static Cell<E> {
        staged(self.plan.stages * self.plan.stage_bytes, place)
    }

    /// Starts to fill a stage with the slab that begins at the depth `deep`. `threads` threads take
    /// part.
    pub fn fetch(&self, stage: usize, deep: usize, threads: usize) {
        // This makes the area large enough, also if only background copies write it.
        let _ = self.cell::<T>(0);
        if self.is_stored_by_depth {
            self.fetch_rows(stage, deep, threads, true);
        } else {
            self.fetch_rows(stage, deep, threads, false);
        }
    }

    fn fetch_rows(&self, stage: usize, deep: usize, threads: usize, is_stored_by_depth: bool) {
        let (size, has_copies) = (size_of::<T>(), !is_known(self.alignment));
        let is_aligned = |bytes: usize| has_copies && self.alignment % bytes == 0;
        let has_vectors = is_stored_by_depth == self.is_by_depth && size < VECTOR_BYTES;
        let way = |width, is_in_background, is_usual| Copying {
            is_stored_by_depth,
            width,
            is_in_background,
            is_usual,
        };
        if has_vectors && is_aligned(VECTOR_BYTES) {
            self.fetch_as(stage, deep, threads, way(VECTOR_BYTES / size, true, true));
        } else if size >= 4 && (has_copies && size == align_of::<T>() || is_aligned(size)) {
            self.fetch_as(stage, deep, threads, way(1, true, !has_vectors));
        } else {
            self.fetch_as(stage, deep, threads, way(1, false, !has_copies));
        }
    }

    fn fetch_as(&self, stage: usize, deep: usize, threads: usize, way: Copying) {
        let [height, width] = self.matrix.extent;
        let (first, extent, there) = match way.is_stored_by_depth {
            true => ([0, deep], [self.slab.side, self.plan.depth], [height, width - deep]),
            false => ([deep, 0], [self.plan.depth, self.slab.side], [height - deep, width]),
        };
        let offset = self.matrix.offset(first);
        if way.is_usual && there[0] >= extent[0] && there[1] >= extent[1] {
            self.copy_box(stage, offset, extent, None, threads, way);
        } else {
            self.copy_box(stage, offset, extent, Some(there), threads, way);
        }
    }

    /// Copies a box of the matrix from `offset`. At an edge, `there` is how much of the box exists.
    fn copy_box(
        &self,
        stage: usize,
        offset: usize,
        [height, width]: [usize; 2],
        there: Option<[usize; 2]>,
        threads: usize,
        way: Copying,
    ) {
        let (size, rank, is_cpu) =
            (size_of::<T>(), thread().thread_rank(), self.plan.team == Team::Lanes);
        let across = (width / way.width).min(1 << threads.ilog2());
        let down = ((1 << threads.ilog2()) / across).min(height);
        if down * across < threads && rank >= down * across {
            return;
        }
        let top = divided(rank, across, down * across);
        let left = wrapped(rank, across, down * across) * way.width;
        let own = offset + (top * self.matrix.stride + left) * size;
        let (is_unrolled, is_seldom) = (there.is_none() && !is_cpu, there.is_some() && !is_cpu);
        for i in rounds(height / down, is_unrolled) {
            if is_seldom || is_cpu {
                stay_rolled();
            }
            let row = own + i * down * size * self.matrix.stride;
            let per_row = width / (across * way.width);
            for j in rounds(per_row, is_unrolled || per_row == 1) {
                let (y, x) = (top + i * down, left + j * across * way.width);
                let from = at_offset(self.matrix.first, row + j * across * way.width * size);
                let to = match way.is_stored_by_depth {
                    true => self.place(stage, y, x),
                    false => self.place(stage, x, y),
                };
                let is_there = there.is_none_or(|[rows, columns]| (y < rows) & (x < columns));
                if way.is_in_background {
                    let len = there.map_or(way.width, |there| way.width.min(there[1] - x));
                    copy(from, (to, way.width * size, if is_there { len * size } else { 0 }), ());
                } else {
                    self.put(to, if is_there { from.get() } else { T::__zero() });
                }
            }
        }
    }

    fn put(&self, place: usize, value: T) {
        if self.plan.bytes == size_of::<T>() {
            self.cell::<T>(place).set(value);
        } else {
            self.cell::<T::Sum>(place).set(value.__to_sum());
        }
    }
}
