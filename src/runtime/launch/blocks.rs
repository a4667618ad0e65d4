//! Launches of block kernels.

use super::{
    LaunchRequest,
    arguments::{Packed, Words},
    grid::{GPU_BLOCK_THREADS, fit_block, native},
};
use crate::{
    backend::launch::{Function, NativeKernel, Pass, Work},
    compiler::{LaunchShape, Proved, Purpose, Specialisation, Target, Variant, abi::header},
    error::Result,
    kernel::Division,
    runtime::{Command, Span},
};
use smallvec::SmallVec;
use std::{alloc::Layout, sync::Arc};

/// A grid beyond the device's limits runs in up to this many parts.
const MAX_PASSES: usize = 1 << 16;
/// The width of a block of several axes that the device chooses: a GPU's warp, or a few vectors.
const ROW_THREADS: usize = 32;
/// The threads of a block that covers an extent on an OpenCL CPU device.
const CPU_COVER_THREADS: usize = 16;

/// The most threads of a block with which this kernel has all the registers that it wants, and its bytes of shared memory.
pub(crate) fn block_limits(request: &LaunchRequest) -> Result<(usize, usize)> {
    let _compiling = request.device.meter.planning(request.kernel);
    let build = |target| {
        let (proved, specialisation) =
            (Proved::nothing(&request.kernel.program)?, Specialisation::plain(target));
        request.build(Variant { proved, specialisation })
    };
    let built = request.device.target().map(build).transpose()?;
    Ok((request.max_threads(built.as_ref()), request.pack()?.shared_bytes))
}

/// A block kernel as a driver has compiled it.
struct Built {
    variant: Variant,
    function: Arc<dyn Function>,
}

pub(crate) fn plan_blocks(request: &LaunchRequest, division: Division) -> Result<Command> {
    let _compiling = request.device.meter.planning(request.kernel);
    let Packed { mut words, memory, shared_bytes } = request.pack()?;
    request.check_shared(shared_bytes)?;
    let (mut blocks, mut threads) = request.divide(division, request.max_threads(None));
    request.check_threads(
        threads,
        request.device.properties().max_block_threads,
        "the device's",
    )?;
    // A kernel is built for its block, which makes the compiler fit it to that many threads.
    let mut built = request.build_for(&mut words, blocks, threads)?;
    let most = request.max_threads(built.as_ref());
    if threads.iter().product::<usize>() > most && !matches!(division, Division::Exact { .. }) {
        (blocks, threads) = request.divide(division, most);
        built = request.build_for(&mut words, blocks, threads)?;
    }
    request.check_threads(threads, request.max_threads(built.as_ref()), "this kernel's")?;
    if Span::count(&[blocks, threads].concat(), 1).is_err() {
        let (blocks, threads) = (request.axes(&blocks), request.axes(&threads));
        return Err(request.invalid(format!(
            "the number of threads in {blocks:?} blocks of {threads:?} overflows; use fewer blocks"
        )));
    }
    if blocks.contains(&0) {
        return request.command(memory, None);
    }

    let Some(Built { variant, function }) = built else {
        let shared =
            Layout::from_size_align(shared_bytes, request.kernel.program.signature.shared_align)
                .map_err(|why| request.invalid(why))?;
        return request
            .command(memory, Some(request.on_cpu(words, Some((threads, shared)), None)?));
    };
    let traded = |lens: [usize; 3]| variant.specialisation.target.arrange(lens, threads);
    let entry_point = variant.entry_point(&request.kernel.program);
    let shared_bytes =
        if entry_point.has_shared { shared_bytes.max(1).next_multiple_of(16) as u32 } else { 0 };
    let limits = request.device.properties().max_grid_extent;
    let limits = traded(variant.specialisation.target.most_blocks(limits, traded(threads)));
    let parts: [usize; 3] = std::array::from_fn(|axis| blocks[axis].div_ceil(limits[axis]));
    if parts.iter().product::<usize>() > MAX_PASSES {
        let (blocks, limits) = (request.axes(&blocks), request.axes(&limits));
        return Err(request.invalid(format!("{blocks:?} blocks are over {MAX_PASSES} times the device's grid of {limits:?}; loop with `grid_elements`")));
    }
    let mut passes = SmallVec::new();
    for part in 0..parts.iter().product() {
        let part = [part / parts[2] / parts[1], part / parts[2] % parts[1], part % parts[2]];
        let (first, mut words) =
            (std::array::from_fn::<_, 3, _>(|axis| part[axis] * limits[axis]), words.clone());
        (0..3).for_each(|axis| words[header::first_block(axis)] = first[axis] as u64);
        let grid = std::array::from_fn(|axis| (blocks[axis] - first[axis]).min(limits[axis]));
        let [grid, block] = [grid, threads].map(traded).map(native);
        passes.push(Pass {
            function: function.clone(),
            grid,
            block,
            entry_point,
            shared_bytes,
            words,
        });
    }
    request.command(
        memory,
        Some(Work::Native(NativeKernel { passes, faults: request.kernel.fault_decoder(variant) })),
    )
}

impl LaunchRequest<'_> {
    /// Puts the blocks in the header, and builds the form of the kernel that the launch allows. A CPU
    /// tag builds none.
    fn build_for(
        &self,
        words: &mut Words,
        blocks: [usize; 3],
        threads: [usize; 3],
    ) -> Result<Option<Built>> {
        header::write_extent(words, blocks);
        let Some(target) = self.device.target() else { return Ok(None) };
        let launch = LaunchShape { words, extent: blocks, threads, warp_size: target.warp_size };
        let is_tuned = target.tunes(launch.positions());
        let proved = self.kernel.proofs.choose(&self.kernel.program, is_tuned, launch)?;
        let is_aligned = is_tuned && self.is_aligned();
        let specialisation =
            Specialisation { block: Some(threads), is_aligned, ..Specialisation::plain(target) };
        self.build(Variant { proved, specialisation }).map(Some)
    }

    fn build(&self, variant: Variant) -> Result<Built> {
        self.kernel.check_aspects(self.device)?;
        Ok(Built { variant, function: self.kernel.function(self.device, variant)? })
    }

    fn max_threads(&self, built: Option<&Built>) -> usize {
        let most = built.map_or(usize::MAX, |built| built.function.max_block_threads());
        most.min(self.device.properties().max_block_threads)
    }

    fn check_shared(&self, bytes: usize) -> Result<()> {
        let reserved = self.device.target().map_or(0, Target::reserved_shared_bytes);
        let limit = self.device.properties().shared_memory_bytes.saturating_sub(reserved);
        if bytes <= limit {
            return Ok(());
        }
        let fixed = self.kernel.program.signature.shared_bytes;
        let at_launch = bytes - fixed;
        Err(self.invalid(format!(
            "a block needs {bytes} bytes of shared memory ({fixed} fixed and {at_launch} sized at launch), \
             and the device's limit is {limit}; use smaller tiles"
        )))
    }

    fn check_threads(&self, threads: [usize; 3], most: usize, whose: &str) -> Result<()> {
        let limits = self.device.properties().max_block_extent;
        let count = threads.iter().fold(1_usize, |count, &len| count.saturating_mul(len));
        let why = match count {
            0 => "is empty; give it at least one thread along each axis".into(),
            _ if count > most => {
                format!("has {count}, and {whose} limit is {most}; use fewer, or `WorkDiv::blocks`")
            }
            _ if threads.iter().zip(limits).any(|(&len, limit)| len > limit) => {
                format!(
                    "is beyond the device's {:?}; put more along the last axis",
                    self.axes(&limits)
                )
            }
            _ => return Ok(()),
        };
        Err(self.invalid(format!("a block of {:?} threads {why}", self.axes(&threads))))
    }

    /// The blocks and the threads of each.
    fn divide(&self, division: Division, most: usize) -> ([usize; 3], [usize; 3]) {
        let limits = self.device.properties().max_block_extent;
        // A block of several axes is rows of one warp, so that it suits tiles.
        let gpu_block = |[depth, height, width]: [usize; 3]| {
            let width = if depth > 1 || height > 1 { width.min(ROW_THREADS) } else { width };
            fit_block([depth, height, width], most.min(GPU_BLOCK_THREADS), limits)
        };
        let cover = |extent: [usize; 3], threads: [usize; 3]| {
            (std::array::from_fn(|axis| extent[axis].div_ceil(threads[axis])), threads)
        };
        match (division, self.block_style()) {
            (Division::Exact { blocks, threads }, _) => (blocks, threads),
            (Division::Blocks(blocks), BlockStyle::OneThread | BlockStyle::Few) => (blocks, [1; 3]),
            (Division::Blocks(blocks), BlockStyle::Lanes) => {
                (blocks, [1, 1, if self.has_wide_blocks() { ROW_THREADS } else { 1 }])
            }
            (Division::Blocks(blocks), BlockStyle::Gpu) => {
                (blocks, gpu_block([1, if self.rank > 1 { usize::MAX } else { 1 }, usize::MAX]))
            }
            (Division::Cover(extent), BlockStyle::OneThread) => (extent, [1; 3]),
            (Division::Cover(extent), BlockStyle::Few) => {
                cover(extent, fit_block(extent, most.min(CPU_COVER_THREADS), limits))
            }
            (Division::Cover(extent), BlockStyle::Lanes) => {
                cover(extent, fit_block(extent, GPU_BLOCK_THREADS, limits))
            }
            (Division::Cover(extent), BlockStyle::Gpu) => cover(extent, gpu_block(extent)),
        }
    }

    fn block_style(&self) -> BlockStyle {
        match self.device.target() {
            Some(target) if target.is_cpu() => BlockStyle::Few,
            Some(_) => BlockStyle::Gpu,
            // `CpuChecked` takes a GPU's blocks, since threads that it leaves out cannot race.
            None if self.kernel.program.purpose == Purpose::Checker => BlockStyle::Gpu,
            None if self.uses_lanes() => BlockStyle::Lanes,
            None => BlockStyle::OneThread,
        }
    }
}

/// The blocks that suit a device, where the user leaves the choice to us.
enum BlockStyle {
    /// For scalar code on the host.
    OneThread,
    /// For the host's vectors. It is the same for all of those, so that no result depends on them.
    Lanes,
    /// For an OpenCL CPU device.
    Few,
    Gpu,
}
