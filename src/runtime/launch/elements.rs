//! Launches of element kernels, with or without a reduction.

use super::{
    Compiled, Request,
    arguments::{Given, Packed, Words, set_extent},
    host::{HostLaunch, HostReduction},
};
use crate::{
    backend::launch::{NativeKernel, Pass, SCRATCH_BYTES, Work},
    compiler::{
        Dialect, Specialisation, Target, Warps, emit, header,
        types::{Combine, Parameter, Shape, Type},
    },
    error::Result,
    runtime::{Access, Allocation, Launch, Span},
};
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;

pub(super) const GPU_BLOCK_THREADS: usize = Specialisation::REDUCTION_THREADS;
/// An OpenCL CPU device runs a block on one core, and keeps all its threads' arrays on one stack.
const CPU_BLOCK_THREADS: usize = 4;
const CPU_LONGEST_RUN: usize = 4096;
/// The widest load of a GPU's thread.
const VECTOR_BYTES: usize = 16;
/// A longer kernel is not bound by memory, and each lane would be another copy of it.
const MAX_VECTORISED_STATEMENTS: usize = 160;
/// A reduction has this many blocks for each compute unit, unless its threads would then add more
/// than [`LONGEST_CHAIN`] values one after the other.
const REDUCTION_BLOCKS_PER_UNIT: usize = 32;
const LONGEST_CHAIN: usize = 1 << 10;

/// How a kernel's results are combined, and where the total goes.
pub(crate) struct Reduce<'a> {
    pub combine: Combine,
    pub ty: Type,
    pub combine_bits: fn(u64, u64) -> u64,
    pub allocation: &'a Arc<Allocation>,
    /// In bytes.
    pub offset: usize,
}

/// `over` is the extent that the user gave, if any.
pub(crate) fn plan_elements(
    request: &Request,
    over: Option<[usize; 3]>,
    reduce: Option<Reduce>,
) -> Result<Launch> {
    let mut extent = request.extent(over)?;
    let Packed { mut words, mut memory, .. } = request.pack()?;
    if let Some(reduce) = &reduce {
        reduce.allocation.usable_on(request.device)?;
        memory.push((reduce.allocation.clone(), Access::Write));
        words[header::RESULT] = reduce.offset as u64;
    }
    if extent.contains(&0) {
        if reduce.is_none() {
            return Ok(Launch { memory, work: None });
        }
        extent = [1, 1, 0];
    } else if !request.kernel.program.usage.uses_index
        && !request.kernel.program.is_checked
        && request.elements().all(|(_, span)| span.is_contiguous())
    {
        extent = [1, 1, extent.iter().product()];
    }
    set_extent(&mut words, extent);
    let work = match (request.entry, request.device.target()) {
        (_, Some(target)) => {
            Work::Native(request.grid(target, extent, words, memory.len(), reduce.as_ref())?)
        }
        _ if request.kernel.program.is_checked => {
            super::checked::work(request.kernel, words, [1; 3], reduce.as_ref())
        }
        (entry, None) => {
            let reduction = reduce.map(|Reduce { combine, ty, combine_bits, .. }| HostReduction {
                identity: combine.identity(ty),
                combine_bits,
            });
            Work::Host(Box::new(HostLaunch {
                reduction,
                ..HostLaunch::new(request.kernel, entry, words)
            }))
        }
    };
    Ok(Launch { memory, work: Some(work) })
}

/// The source of the plainest form of a kernel, for people to read.
pub(crate) fn example_source(kernel: &Compiled, dialect: Dialect, rank: usize) -> String {
    let warps = if dialect == Dialect::Cuda { Warps::Ptx } else { Warps::Single };
    let reduction =
        kernel.program.result.filter(|ty| *ty != Type::Bool).map(|ty| (Combine::Sum, ty));
    emit(
        &kernel.program,
        Specialisation {
            rank,
            reduction,
            ..Specialisation::plain(Target { dialect, warps, is_cpu: false })
        },
    )
    .text
}

impl<'a> Request<'a> {
    /// The regions that are bound to `&T` and `&mut T`, each with its argument's number.
    fn elements(&self) -> impl Iterator<Item = (usize, &'a Span)> + use<'a> {
        self.pairs().filter_map(|(number, param, _, given)| match (param, given) {
            (Parameter::Element(..), Given::Region(span)) => Some((number, *span)),
            _ => None,
        })
    }

    fn extent(&self, over: Option<[usize; 3]>) -> Result<[usize; 3]> {
        let first = self.elements().next();
        let Some(extent) = over.or(first.map(|(_, span)| span.extent)) else {
            return Err(self.invalid("it has no `&T` or `&mut T` parameter to take its extent from; add `.over(extent)` after `bind`"));
        };
        if let Some((number, span)) = self.elements().find(|(_, span)| span.extent != extent) {
            let source = if over.is_some() {
                "`over` gives".into()
            } else {
                format!("argument {} has", first.map_or(1, |first| first.0))
            };
            let (own, expected) = (self.axes(&span.extent), self.axes(&extent));
            return Err(self.invalid(format!("argument {number} has extent {own:?}, but {source} {expected:?}; slice one to match")));
        }
        if over.is_some() && Span::count(&extent, 1).is_err() {
            return Err(self.invalid(format!(
                "the number of indices in extent {:?} overflows; split the launch",
                self.axes(&extent)
            )));
        }
        Ok(extent)
    }

    /// How many elements a GPU's thread can move at once: all are scalars, and all rows are aligned.
    fn lanes(&self, extent: [usize; 3]) -> usize {
        let usage = &self.kernel.program.usage;
        if usage.gathers || usage.has_loop || usage.statements > MAX_VECTORISED_STATEMENTS {
            return 1;
        }
        let mut lanes = usize::MAX;
        for (_, param, _, given) in self.pairs() {
            let (Parameter::Element(layout, _), Given::Region(span)) = (param, given) else {
                continue;
            };
            let Shape::Scalar(_) = layout.shape else { return 1 };
            let strides = (0..2).filter(|&axis| extent[axis] > 1).map(|axis| span.strides[axis]);
            let starts = strides.fold(span.offset, |all, stride| all | stride)
                | (span.allocation.align().min(VECTOR_BYTES) / layout.size);
            lanes = lanes.min(1 << starts.trailing_zeros());
        }
        if lanes == usize::MAX || extent[2] < lanes { 1 } else { lanes }
    }

    fn grid(
        &self,
        target: Target,
        extent: [usize; 3],
        mut words: Words,
        allocations: usize,
        reduce: Option<&Reduce>,
    ) -> Result<NativeKernel> {
        let properties = self.device.properties();
        let lanes = if target.is_cpu { 1 } else { self.lanes(extent) };
        let rank = 3 - extent[..2].iter().take_while(|&&len| len == 1).count();
        let reduction = reduce.map(|reduce| (reduce.combine, reduce.ty));
        let function = self.kernel.function(
            self.device,
            Specialisation {
                rank,
                lanes,
                reduction,
                ..self.kernel.specialisation(self.device, target)?
            },
        )?;

        let count: usize = extent.iter().product();
        let run = match target.is_cpu {
            true => (count / (properties.compute_units * CPU_BLOCK_THREADS * 8))
                .clamp(1, CPU_LONGEST_RUN)
                .next_power_of_two(),
            false => lanes,
        };
        words[header::RUN] = run as u64;
        let threads = [extent[0], extent[1], extent[2].div_ceil(run)].map(|len| len.max(1));
        let most = function.max_block_threads().min(if target.is_cpu {
            CPU_BLOCK_THREADS
        } else {
            GPU_BLOCK_THREADS
        });
        let block = fit_block(threads, most, properties.max_block_extent);
        let mut grid: [usize; 3] = std::array::from_fn(|axis| {
            threads[axis].div_ceil(block[axis]).min(properties.max_grid_extent[axis])
        });
        if reduce.is_some() {
            let enough =
                threads.iter().product::<usize>() / block.iter().product::<usize>() / LONGEST_CHAIN;
            let mut room = enough
                .max(properties.compute_units * REDUCTION_BLOCKS_PER_UNIT)
                .min(SCRATCH_BYTES / 8);
            for blocks in grid.iter_mut().rev() {
                *blocks = (*blocks).min(room);
                room /= *blocks;
            }
        }

        let args = self.kernel.args(allocations, reduce.is_some(), 0);
        let partials: usize = if reduce.is_some() { grid.iter().product() } else { 1 };
        let combining = (partials > 1).then(|| {
            let mut words = words.clone();
            set_extent(&mut words, [0; 3]);
            words[header::PARTIALS] = partials as u64;
            let block = native(fit_block([1, 1, partials], most, properties.max_block_extent));
            Pass { function: function.clone(), grid: [1; 3], block, args: args.clone(), words }
        });
        let mut passes: SmallVec<_> =
            smallvec![Pass { function, grid: native(grid), block: native(block), args, words }];
        passes.extend(combining);
        Ok(NativeKernel { passes, faults: self.kernel.fault_decoder() })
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

/// From the slowest axis first to the drivers' x, y and z.
pub(super) fn native([z, y, x]: [usize; 3]) -> [u32; 3] {
    [x, y, z].map(|len| len as u32)
}
