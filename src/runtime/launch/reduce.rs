//! A launch that combines its kernel's results, and its grid.

use super::{
    KernelCache, LaunchRequest,
    arguments::Words,
    grid::{BLOCKS_PER_UNIT, LEAST_GPU_BLOCK_THREADS},
};
use crate::{
    backend::launch::{NativeKernel, Pass, SCRATCH_BYTES},
    compiler::{Combiner, ElementLoop, LaunchShape, Specialisation, Target, Variant, abi::header},
    error::Result,
    host::Reduction,
    runtime::Allocation,
};
use smallvec::SmallVec;
use std::sync::Arc;

/// More blocks would even out the load, but one block has to combine their totals.
const MOST_BLOCKS_PER_UNIT: usize = 32;

/// How a kernel's results are combined, and where the total goes.
#[derive(Clone, Copy)]
pub(crate) struct Reduce<'a> {
    /// The kernel that combines two results.
    pub operator: &'static KernelCache,
    pub reduction: Reduction,
    pub allocation: &'a Arc<Allocation>,
    /// In bytes.
    pub offset: usize,
}

impl LaunchRequest<'_> {
    /// Nothing that is decided here changes the order in which results are combined.
    pub(super) fn reduction_grid(
        &self,
        target: Target,
        extent: [usize; 3],
        mut words: Words,
        reduce: &Reduce,
    ) -> Result<NativeKernel> {
        let (properties, program) = (self.device.properties(), &*self.kernel.program);
        let (count, combiner) = (extent.iter().product::<usize>(), reduce.reduction.combiner);
        self.kernel.check_aspects(self.device)?;
        reduce.operator.check_aspects(self.device)?;
        // Only without a margin can all the loads of a round be under way at once.
        let has_cheap_edges = [!target.is_cpu(); 3];
        let launch = LaunchShape { has_cheap_edges, ..LaunchShape::new(&words, extent) };
        let proved = self.kernel.proofs.choose(program, target.tunes(count), launch)?;
        let is_tuned = target.tunes(count) && !target.is_cpu();

        let mut shape = ElementLoop {
            margin: proved.margin,
            takes_runs: target.is_cpu(),
            is_wide: count > ElementLoop::LONGEST_NARROW_AXIS,
            ..ElementLoop::for_extent(extent, self.spacing(&words))
        };
        if is_tuned {
            let lanes = self.tile(&proved.inner.usage, extent)[2].min(combiner.most_lanes());
            // A tile lies in one row, and starts at a multiple of its width.
            if shape.rank == 1 || extent[2].is_multiple_of(lanes) {
                (shape.tile[2], shape.vectors) = (lanes, self.vectors(extent, lanes, 0));
            }
        }
        let specialisation = Specialisation {
            elements: shape,
            is_aligned: is_tuned && self.is_aligned(),
            reduction: Some(combiner),
            ..Specialisation::plain(target)
        };
        let variant = Variant { proved, specialisation };
        let function = self.kernel.function(self.device, variant)?;

        let most = function.max_block_threads().min(properties.max_block_extent[2]);
        let most = if target.is_cpu() { 1 } else { most.min(Combiner::BLOCK_THREADS) };
        let block = |run: usize| [1 << run.min(most).min(combiner.round()).ilog2(), 1, 1];
        let leaves = count.div_ceil(shape.tile[2]).max(1);
        let run = self.run(leaves, target, combiner);
        let blocks = leaves.div_ceil(run);
        words[header::RUN] = run as u64;
        let mut passes = SmallVec::from_buf([Pass {
            function,
            grid: [blocks as u32, 1, 1],
            block: block(run),
            entry_point: variant.entry_point(program),
            shared_bytes: 0,
            words,
        }]);
        if blocks > 1 {
            let run =
                blocks.div_ceil(combiner.partials_in_leaf(shape.takes_runs)).next_power_of_two();
            let mut combining = Pass { grid: [1; 3], block: block(run), ..passes[0].clone() };
            header::write_extent(&mut combining.words, [0; 3]);
            combining.words[header::PARTIALS] = blocks as u64;
            combining.words[header::RUN] = run as u64;
            passes.push(combining);
        }
        Ok(NativeKernel { passes, faults: self.kernel.fault_decoder(variant) })
    }

    /// How many leaves a block takes, which is a power of two.
    fn run(&self, leaves: usize, target: Target, combiner: &Combiner) -> usize {
        let (properties, has_loop) =
            (self.device.properties(), self.kernel.program.usage().has_loop);
        let share = leaves / (properties.compute_units * BLOCKS_PER_UNIT);
        // A whole round pays for its barriers best, but the cost of a loop may be uneven.
        let ample = if has_loop { Combiner::BLOCK_THREADS } else { combiner.round() };
        let least = if target.is_cpu() && has_loop { 1 } else { LEAST_GPU_BLOCK_THREADS };
        // With several leaves for each thread, only a whole round has all their loads under way at once.
        let share = if share >= 2 * Combiner::BLOCK_THREADS { ample } else { share };
        let mut run = (1 << share.min(ample).max(least).ilog2()).min(leaves.next_power_of_two());
        let most =
            (properties.compute_units * MOST_BLOCKS_PER_UNIT).min(properties.max_grid_extent[2]);
        while leaves.div_ceil(run) > most
            || combiner.scratch_bytes(leaves.div_ceil(run), run) > SCRATCH_BYTES
        {
            run *= 2;
        }
        run
    }
}
