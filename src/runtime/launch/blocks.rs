//! Launches of block kernels.

use super::{
    LaunchRequest,
    arguments::{Packed, Words},
    grid::{GPU_BLOCK_THREADS, fit_block, native},
};
use crate::{
    backend::launch::{Function, NativeKernel, Pass, Work},
    compiler::{
        LaunchShape, Proved, Purpose, Residents, Specialisation, Target, Variant, abi::header,
    },
    error::Result,
    kernel::{Division, Extents},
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
    let needs = request.kernel.program.tile_needs;
    let tiled = needs.map(|needs| request.tiled(needs, GPU_BLOCK_THREADS)).transpose()?;
    let request = tiled.as_ref().unwrap_or(request);
    let _compiling = request.device.meter.planning(request.kernel);
    let build = |target| {
        let (proved, specialisation) =
            (Proved::nothing(&request.kernel.program)?, Specialisation::plain(target));
        request.build(Variant { proved, specialisation })
    };
    let built = request.target_with(None)?.map(build).transpose()?;
    Ok((request.max_threads(built.as_ref()), request.pack()?.shared_bytes))
}

/// A block kernel as a driver has compiled it.
struct Built {
    variant: Variant,
    function: Arc<dyn Function>,
}

pub(crate) fn plan_blocks(request: &LaunchRequest, division: Division) -> Result<Command> {
    let Some(needs) = request.kernel.program.tile_needs else { return plan(request, division) };
    // The kernel is lowered for its block, so that is settled first.
    let (target, most) = (request.target_with(division.warp_size)?, request.max_threads(None));
    let (blocks, threads) = request.divide(division.extents, target, most);
    request.check_threads(threads, most, "the device's")?;
    let division = Division { extents: Extents::Exact { blocks, threads }, ..division };
    plan(&request.tiled(needs, threads.iter().product())?, division)
}

fn plan(request: &LaunchRequest, division: Division) -> Result<Command> {
    let _compiling = request.device.meter.planning(request.kernel);
    let Packed { mut words, memory, shared_bytes } = request.pack()?;
    let spare_bytes = request.check_shared(shared_bytes)?;
    let (extents, target) = (division.extents, request.target_with(division.warp_size)?);
    let (mut blocks, mut threads) = request.divide(extents, target, request.max_threads(None));
    request.check_threads(
        threads,
        request.device.properties().max_block_threads,
        "the device's",
    )?;
    // A kernel is built for its block, which makes the compiler fit it to that many threads.
    let mut built = request.build_for(target, &mut words, blocks, threads, spare_bytes)?;
    let most = request.max_threads(built.as_ref());
    if threads.iter().product::<usize>() > most && !matches!(extents, Extents::Exact { .. }) {
        (blocks, threads) = request.divide(extents, target, most);
        built = request.build_for(target, &mut words, blocks, threads, spare_bytes)?;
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
    let block =
        if function.has_flat_block() { [1, 1, threads.iter().product()] } else { traded(threads) };
    let entry_point = variant.entry_point(&request.kernel.program);
    let shared_bytes =
        if entry_point.has_shared { shared_bytes.max(1).next_multiple_of(16) as u32 } else { 0 };
    let limits = request.device.properties().max_grid_extent;
    let limits = traded(variant.specialisation.target.most_blocks(limits, block));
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
        let [grid, block] = [traded(grid), block].map(native);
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
    /// The device's target, with the warps that the launch asks for.
    fn target_with(&self, warp_size: Option<usize>) -> Result<Option<Target>> {
        let Some(warp_size) = warp_size else {
            // On a CPU a block's reduction is several times quicker without them.
            return Ok(self.device.target().map(|target| match target.is_cpu() {
                true if !self.kernel.program.uses_warps => Target { warp_size: 1, ..target },
                _ => target,
            }));
        };
        let sizes = &self.device.properties().warp_sizes;
        if !sizes.contains(&warp_size) {
            return Err(self.invalid(format!(
                "the device has no warps of {warp_size} lanes; choose one of its `warp_sizes`, which are {sizes:?}"
            )));
        }
        Ok(self.device.target().map(|target| Target { warp_size, ..target }))
    }

    /// Puts the blocks in the header, and builds the form of the kernel that the launch allows. A CPU
    /// tag builds none.
    fn build_for(
        &self,
        target: Option<Target>,
        words: &mut Words,
        blocks: [usize; 3],
        threads: [usize; 3],
        spare_shared_bytes: usize,
    ) -> Result<Option<Built>> {
        header::write_extent(words, blocks);
        let Some(mut target) = target else { return Ok(None) };
        if target.shuffle_bytes(threads).is_some_and(|bytes| bytes > spare_shared_bytes) {
            target.tuning.widest_quick_shuffle = u8::MAX;
        }
        let launch =
            LaunchShape { threads, warp_size: target.warp_size, ..LaunchShape::new(words, blocks) };
        let is_tuned = target.tunes(launch.positions());
        let proved = self.kernel.proofs.choose(&self.kernel.program, is_tuned, launch)?;
        let is_aligned = is_tuned && self.is_aligned();
        let fills_unit = 2 * spare_shared_bytes < self.device.properties().shared_memory_bytes;
        let residents =
            fills_unit.then(|| Residents { blocks: 1, threads: threads.iter().product() });
        let specialisation = Specialisation {
            block: Some(threads),
            residents,
            is_aligned,
            ..Specialisation::plain(target)
        };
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

    /// Gives the bytes that are left.
    fn check_shared(&self, bytes: usize) -> Result<usize> {
        let reserved = self.device.target().map_or(0, Target::reserved_shared_bytes);
        let limit = self.device.properties().shared_memory_bytes.saturating_sub(reserved);
        if bytes <= limit {
            return Ok(limit - bytes);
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
    fn divide(
        &self,
        extents: Extents,
        target: Option<Target>,
        most: usize,
    ) -> ([usize; 3], [usize; 3]) {
        let limits = self.device.properties().max_block_extent;
        // A block of several axes is rows of one warp, so that it suits tiles.
        let gpu_block = |[depth, height, width]: [usize; 3]| {
            let width = if depth > 1 || height > 1 { width.min(ROW_THREADS) } else { width };
            fit_block([depth, height, width], most.min(GPU_BLOCK_THREADS), limits)
        };
        let cover = |extent: [usize; 3], threads: [usize; 3]| {
            (std::array::from_fn(|axis| extent[axis].div_ceil(threads[axis])), threads)
        };
        match (extents, self.block_style(target)) {
            (Extents::Exact { blocks, threads }, _) => (blocks, threads),
            (Extents::Blocks(blocks), BlockStyle::OneThread) => (blocks, [1; 3]),
            (Extents::Blocks(blocks), BlockStyle::Few { least }) => {
                (blocks, [1, 1, least.min(most)])
            }
            (Extents::Blocks(blocks), BlockStyle::Lanes) => {
                (blocks, [1, 1, if self.has_wide_blocks() { ROW_THREADS } else { 1 }])
            }
            (Extents::Blocks(blocks), BlockStyle::Gpu) => {
                (blocks, gpu_block([1, if self.rank > 1 { usize::MAX } else { 1 }, usize::MAX]))
            }
            (Extents::Cover(extent), BlockStyle::OneThread) => (extent, [1; 3]),
            (Extents::Cover(extent), BlockStyle::Few { least }) => {
                cover(extent, fit_block(extent, most.min(CPU_COVER_THREADS.max(least)), limits))
            }
            (Extents::Cover(extent), BlockStyle::Lanes) => {
                cover(extent, fit_block(extent, GPU_BLOCK_THREADS, limits))
            }
            (Extents::Cover(extent), BlockStyle::Gpu) => cover(extent, gpu_block(extent)),
        }
    }

    fn block_style(&self, target: Option<Target>) -> BlockStyle {
        match target {
            Some(target) if target.is_cpu() => BlockStyle::Few {
                least: if self.kernel.program.uses_warps { target.warp_size } else { 1 },
            },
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
    /// For an OpenCL CPU device. A kernel that uses warps may count on a whole one.
    Few {
        least: usize,
    },
    Gpu,
}
