//! Launches of the runtime's own element kernels. They cannot fault, so they need no proof, and the
//! caller fixes their loop, so that few forms are ever compiled.

use super::{
    KernelCache,
    arguments::Words,
    grid::{GPU_BLOCK_THREADS, fit_block, fit_grid, native},
};
use crate::{
    backend::launch::{NativeKernel, Pass},
    compiler::{
        ElementLoop, Proved, Spacing, Specialisation, Variant,
        abi::{Axes, header},
    },
    error::Result,
    runtime::DeviceState,
};
use smallvec::smallvec;

impl KernelCache {
    /// A thread for each tile of `shape` in `extent`, which is not empty. `words` lack their header.
    pub(in crate::runtime) fn plan_fixed(
        &'static self,
        device: &DeviceState,
        shape: ElementLoop,
        extent: Axes,
        mut words: Words,
    ) -> Result<NativeKernel> {
        let target = device.target().expect("the host fills and copies without kernels");
        header::write_axes(&mut words, extent);
        let (properties, extent) = (device.properties(), header::read_extent(&words));
        let threads: [usize; 3] =
            std::array::from_fn(|axis| extent[axis].div_ceil(shape.tile[axis]));
        let is_huge = (0..3).any(|axis| {
            extent[axis] > ElementLoop::LONGEST_NARROW_AXIS
                || threads[axis] > properties.max_grid_extent[axis]
        });
        let spacing = Spacing::of(&self.program.signature, &words);
        let elements = ElementLoop { spacing, strides: is_huge, is_wide: is_huge, ..shape };
        let variant = Variant {
            proved: Proved::nothing(&self.program)?,
            specialisation: Specialisation { elements, ..Specialisation::plain(target) },
        };
        let function = self.function(device, variant)?;
        let most = function.max_block_threads().min(GPU_BLOCK_THREADS);
        let block = fit_block(threads, most, properties.max_block_extent);
        let grid = fit_grid(threads, block, target, properties.max_grid_extent);
        let pass = Pass {
            function,
            grid: native(grid),
            block: native(block),
            entry_point: variant.entry_point(&self.program),
            shared_bytes: 0,
            words,
        };
        let faults = self.fault_decoder(variant);
        Ok(NativeKernel { passes: smallvec![pass], faults })
    }
}
