//! The grid of an element kernel: what each thread takes, and how threads form blocks.

use super::{LaunchRequest, arguments::Words};
use crate::{
    backend::launch::{NativeKernel, Pass},
    compiler::{
        ElementLoop, LaunchShape, Residents, Specialisation, Target, Variant, abi::header,
        target::Threads,
    },
    error::Result,
};
use smallvec::SmallVec;

pub(super) const GPU_BLOCK_THREADS: usize = 256;
/// A launch takes smaller blocks, down to this, until each compute unit has [`BLOCKS_PER_UNIT`].
pub(super) const LEAST_GPU_BLOCK_THREADS: usize = 64;
pub(super) const BLOCKS_PER_UNIT: usize = 4;
/// The width of a block whose threads read their neighbours in other rows.
const STENCIL_BLOCK_WIDTH: usize = 128;
/// A margin sends a whole warp at each end of a row to the slow form. Up to this length they are many.
const LONGEST_UNSPLIT_ROW: usize = 1024;
/// An OpenCL CPU device runs a block on one core, and keeps all its threads' arrays on one stack.
const CPU_BLOCK_THREADS: usize = 4;
/// A core prefetches best along a whole page of one row.
const LANES_BLOCK_THREADS: usize = 1024;
/// The most that a CPU's runtime runs at once.
const LANES: usize = 16;
/// Smaller blocks cost more than a test for the launch's end does.
const LEAST_EXACT_THREADS: usize = 128;
const CPU_LONGEST_RUN: usize = 4096;

impl LaunchRequest<'_> {
    #[inline(never)]
    pub(super) fn grid(
        &self,
        target: Target,
        extent: [usize; 3],
        mut words: Words,
    ) -> Result<NativeKernel> {
        let (properties, program) = (self.device.properties(), &*self.kernel.program);
        let count: usize = extent.iter().product();
        self.kernel.check_aspects(self.device)?;
        let has_cheap_edges = [false, false, !target.is_cpu() && extent[2] <= LONGEST_UNSPLIT_ROW];
        let launch = LaunchShape { has_cheap_edges, ..LaunchShape::new(&words, extent) };
        let proved =
            self.kernel.proofs.choose(program, target.tunes(launch.positions()), launch)?;
        let is_tuned = target.tunes(count) && !target.is_cpu();
        let takes_runs = target.tuning.threads == Threads::InTurn;

        let mut shape = ElementLoop {
            margin: proved.margin,
            takes_runs,
            is_wide: extent.iter().any(|&len| len > ElementLoop::LONGEST_NARROW_AXIS),
            ..ElementLoop::for_extent(extent, self.spacing(&words))
        };
        let mut threads = extent.map(|len| len.max(1));
        if takes_runs {
            let run = (count / (properties.compute_units * CPU_BLOCK_THREADS * 8))
                .clamp(1, CPU_LONGEST_RUN)
                .next_power_of_two();
            words[header::RUN] = run as u64;
            threads[2] = threads[2].div_ceil(run);
        } else if is_tuned {
            shape.tile = self.tile(&proved.inner.usage, extent);
            let skew = self.skew(extent, shape.tile[2]);
            words[header::SKEW] = skew as u64;
            shape.is_skewed = true;
            threads[2] += skew;
            shape.vectors = self.vectors(extent, shape.tile[2], skew);
            threads = std::array::from_fn(|axis| threads[axis].div_ceil(shape.tile[axis]));
        }

        // Blocks of one row leave the most for the grid.
        shape.strides = (0..3).any(|axis| threads[axis] > properties.max_grid_extent[axis]);
        // A test that parts lanes makes every access a masked one, which is several times as slow.
        shape.is_exact = target.tuning.threads == Threads::InLanes
            && !shape.strides
            && extent[2].is_multiple_of(LANES)
            && exact_block(extent, LANES_BLOCK_THREADS, shape).iter().product::<usize>()
                >= LEAST_EXACT_THREADS;
        // A tile of a stencil of rank 3 has dozens of loads, and gains more by registers than by threads.
        let is_deep = extent[0] > 1 && shape.tile[..2] != [1; 2];
        let specialisation = Specialisation {
            residents: is_deep.then_some(Residents { blocks: 2, threads: GPU_BLOCK_THREADS }),
            elements: shape,
            is_aligned: is_tuned && self.is_aligned(),
            ..Specialisation::plain(target)
        };
        let variant = Variant { proved, specialisation };
        let function = self.kernel.function(self.device, variant)?;

        let most = function.max_block_threads().min(match (takes_runs, target.is_cpu()) {
            (true, _) => CPU_BLOCK_THREADS,
            (false, true) => LANES_BLOCK_THREADS,
            (false, false) => GPU_BLOCK_THREADS,
        });
        let block = self.block(threads, most, target, shape);
        let grid = fit_grid(threads, block, target, properties.max_grid_extent);
        let entry_point = variant.entry_point(program);
        let pass = Pass {
            function,
            grid: native(grid),
            block: native(block),
            entry_point,
            shared_bytes: 0,
            words,
        };
        let passes = SmallVec::from_buf([pass]);
        Ok(NativeKernel { passes, faults: self.kernel.fault_decoder(variant) })
    }

    /// A block of at most `most` of these `threads`.
    fn block(
        &self,
        [depth, height, mut width]: [usize; 3],
        most: usize,
        target: Target,
        shape: ElementLoop,
    ) -> [usize; 3] {
        let (properties, usage) = (self.device.properties(), self.kernel.program.usage());
        let share = depth * height * width / (properties.compute_units * BLOCKS_PER_UNIT);
        let most = most.min(share.max(LEAST_GPU_BLOCK_THREADS));
        if shape.is_exact {
            let narrowest = properties.max_block_extent.into_iter().fold(most, usize::min);
            return exact_block([depth, height, width], narrowest, shape);
        }
        if !target.is_cpu()
            && usage.gathers
            && usage.uses_index
            && height >= most / STENCIL_BLOCK_WIDTH
        {
            width = width.min(STENCIL_BLOCK_WIDTH);
        }
        fit_block([depth, height, width], most, properties.max_block_extent)
    }
}

/// A block of at most `most` threads for `extent`: powers of two, as wide as is of use.
pub(super) fn fit_block(extent: [usize; 3], most: usize, limits: [usize; 3]) -> [usize; 3] {
    let (mut block, mut room) = ([1; 3], most.max(1));
    for axis in (0..3).rev() {
        block[axis] = 1
            << extent[axis].clamp(1, room).next_power_of_two().min(room).min(limits[axis]).ilog2();
        room /= block[axis];
    }
    block
}

/// The blocks that cover these `threads`. There are fewer only if those are beyond `limits`.
#[inline]
pub(super) fn fit_grid(
    threads: [usize; 3],
    block: [usize; 3],
    target: Target,
    limits: [usize; 3],
) -> [usize; 3] {
    let most = target.most_blocks(limits, block);
    std::array::from_fn(|axis| threads[axis].div_ceil(block[axis]).min(most[axis]))
}

/// A block of at most `most` threads that divides `extent`, in rows of whole vectors if it can.
fn exact_block([_, height, width]: [usize; 3], most: usize, shape: ElementLoop) -> [usize; 3] {
    let divisor = |len: usize, most: usize, step: usize| {
        (1..=most / step).rev().map(|count| count * step).find(|&own| len.is_multiple_of(own))
    };
    // A block that touches the margin runs the edge's form.
    let widest = if shape.margin[2] > 0 { (width / 16).max(LANES) } else { width };
    let width = divisor(width, most.min(widest), LANES).unwrap_or(1);
    [1, divisor(height, most / width, 1).unwrap_or(1), width]
}

/// From the slowest axis first to the drivers' x, y and z.
pub(super) fn native([z, y, x]: [usize; 3]) -> [u32; 3] {
    [x, y, z].map(|len| len as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exact_block_divides_its_launch() {
        let plain = ElementLoop::plain(3);
        assert_eq!(exact_block([3, 1000, 2000], 1024, plain), [1, 2, 400]);
        assert_eq!(
            exact_block([3, 1000, 2000], 1024, ElementLoop { margin: [1; 3], ..plain }),
            [1, 10, 80]
        );
        assert_eq!(exact_block([1, 7, 16 * 1009], 1024, plain), [1, 7, 16]);
        assert_eq!(exact_block([1, 10, 64], 8, plain), [1, 5, 1]);
    }
}
