//! How a GPU's thread keeps enough bytes in flight: wide loads and stores, or several rows.

use super::{LaunchRequest, arguments::Given, grid::GPU_BLOCK_THREADS};
use crate::{
    compiler::{
        VECTOR_BYTES,
        abi::MAX_RANK,
        analysis::Usage,
        types::{Layout, Parameter},
    },
    runtime::{Span, memory::span::common_power_of_two},
};

/// The statements of all copies of a kernel in one tile. A longer one is not bound by memory.
const MAX_TILE_STATEMENTS: usize = 1600;
/// Neighbouring rows of a stencil share most of what they read.
const STENCIL_ROWS: usize = 8;
/// A stencil of rank 3 keeps more values in registers for each row.
const STENCIL_ROWS_IN_3D: usize = 4;
/// A warp that stores whole cache lines leaves none to be merged.
const LINE_BYTES: usize = 128;
/// A shorter row cannot spare the threads that aligning to lines leaves idle.
const LEAST_LINED_BYTES: usize = 16 * LINE_BYTES;

/// The largest power of two of elements, up to `most`, that every row of `span` is equally far from.
fn row_alignment(span: &Span, extent: [usize; 3], layout: &Layout, most: usize) -> usize {
    // A launch without gaps may be one long row.
    let outer = if extent[..2] == [1; 2] { 0 } else { MAX_RANK - 1 };
    let strides = (0..outer).filter(|&axis| span.extent[axis] > 1).map(|axis| span.strides[axis]);
    let base = (span.allocation.align() / layout.size).max(1);
    common_power_of_two(strides.chain([most, base]))
}

impl<'a> LaunchRequest<'a> {
    /// Each region that is bound to `&T` or `&mut T` and that the kernel accesses, with its parameter's number.
    fn own_elements(&self) -> impl Iterator<Item = (usize, &'static Layout, &'a Span)> + use<'a> {
        let usage = self.kernel.program.usage();
        let params = self.kernel.program.signature.params.iter().enumerate();
        let layouts = params.filter_map(|(number, param)| match &param.kind {
            Parameter::Element(layout, _) => Some((number, layout)),
            _ => None,
        });
        layouts
            .zip(self.elements())
            .map(|((number, layout), (_, span))| (number, layout, span))
            .filter(|own| usage.accesses(own.0 as u16))
    }

    /// The box of indices that a thread takes, of a kernel that has this `usage`.
    pub(super) fn tile(&self, usage: &Usage, extent: [usize; 3]) -> [usize; 3] {
        let copies = 1 << (MAX_TILE_STATEMENTS / usage.statements.max(1)).max(1).ilog2();
        // A check is a branch, which no load is moved across.
        if usage.has_loop || usage.gathers && usage.can_fault {
            return [1; 3];
        }
        if usage.gathers && extent[..2] != [1; 2] {
            let threads = self.device.properties().compute_units * GPU_BLOCK_THREADS;
            let spare = 1 << (extent.iter().product::<usize>() / threads / 4).max(1).ilog2();
            let most = if extent[0] > 1 { STENCIL_ROWS_IN_3D } else { STENCIL_ROWS };
            let rows = most.min(copies).min(spare);
            return if extent[1] >= 4 * rows {
                [1, rows, 1]
            } else if extent[0] >= 4 * rows {
                [rows, 1, 1]
            } else {
                [1; 3]
            };
        }
        let lanes = self
            .own_elements()
            .map(|(_, layout, _)| layout.stored_type().map_or(1, |ty| VECTOR_BYTES / ty.bytes()));
        let lanes = lanes.min().unwrap_or(1).min(copies);
        [1, 1, if extent[2] >= 4 * lanes { lanes } else { 1 }]
    }

    /// How far before each row to start, for aligned access to the first region that is written.
    pub(super) fn skew(&self, extent: [usize; 3], lanes: usize) -> usize {
        let usage = self.kernel.program.usage();
        let leader = self.own_elements().min_by_key(|own| !usage.written.contains(own.0 as u16));
        let Some((_, layout, span)) = leader.filter(|leader| leader.1.size.is_power_of_two())
        else {
            return 0;
        };
        let is_long = extent[2] * layout.size >= LEAST_LINED_BYTES;
        let most = if is_long { (LINE_BYTES / layout.size).max(1) } else { lanes };
        span.offset % row_alignment(span, extent, layout, most)
    }

    /// [`ElementLoop::vectors`](crate::compiler::ElementLoop::vectors).
    pub(super) fn vectors(&self, extent: [usize; 3], lanes: usize, skew: usize) -> u64 {
        let aligned = self.own_elements().filter(|&(number, layout, span)| {
            let is_vector = layout.stored_type().is_some() && lanes > 1 && number < 64;
            is_vector
                && span.step() == 1
                && row_alignment(span, extent, layout, lanes) == lanes
                && span.offset % lanes == skew % lanes
        });
        aligned.fold(0, |bits, (number, ..)| bits | 1 << number)
    }

    /// [`is_aligned`](crate::compiler::Specialisation::is_aligned). A device's statics have allocations of their own.
    pub(super) fn is_aligned(&self) -> bool {
        self.pairs().all(|(_, param, _, given)| match (param.region(), given) {
            (Some(layout), Given::Region(span))
                if !matches!((param, layout.stored_type()), (Parameter::Element(..), Some(_))) =>
            {
                ((span.offset * layout.size) | span.allocation.align()).is_multiple_of(VECTOR_BYTES)
            }
            _ => true,
        })
    }
}
