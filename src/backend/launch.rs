//! A kernel launch, planned down to what a back end needs to start it.

use crate::{
    compiler::FAULT_WORDS,
    error::{Error, Result},
};
use smallvec::SmallVec;
use std::{any::Any, sync::Arc};

/// The size of the device memory that each queue lends to its launches, for partial results.
pub(crate) const SCRATCH_BYTES: usize = 1 << 20;

/// What a launch runs. It can be run again, as a graph does.
#[expect(clippy::large_enum_variant, reason = "a native launch must not allocate")]
pub(crate) enum Work {
    Host(Box<dyn HostKernel>),
    Native(NativeKernel),
}

/// A kernel as rustc compiled it, with its arguments.
pub(crate) trait HostKernel: Send + Sync {
    /// Runs the whole launch and returns its fault, if any. It never unwinds.
    ///
    /// # Safety
    /// `bases` holds the address of each allocation of the launch, in order, and no other command
    /// writes them, or reads those that this one writes, until the call returns.
    unsafe fn run(&self, bases: &[*mut u8], workers: &dyn Workers) -> Result<()>;

    /// Whether it is sure to be over within microseconds, on the calling thread alone.
    fn is_brief(&self) -> bool {
        false
    }
}

/// The threads of a CPU device.
pub(crate) trait Workers {
    /// How many calls [`Workers::broadcast`] makes.
    fn count(&self) -> usize;

    /// Calls `task` once with each number below `count`, side by side, and waits for all of them.
    /// A number goes to the same thread each time, as far as possible.
    fn broadcast(&self, task: &(dyn Fn(usize) + Sync));
}

/// An entry point that a driver has loaded.
pub(crate) trait Function: Any + Send + Sync {
    /// The largest block that this kernel can be launched with.
    fn max_block_threads(&self) -> usize;
}

/// Compiled kernels that run back to back, with no other command of the queue between them.
pub(crate) struct NativeKernel {
    pub passes: SmallVec<[Pass; 1]>,
    /// Turns a claimed fault record into an error. `None` if no pass can fault.
    pub faults: Option<Arc<dyn FaultDecoder>>,
}

/// One grid. The entry point's parameters are those of `args`, in order.
pub(crate) struct Pass {
    pub function: Arc<dyn Function>,
    /// Blocks along x, y and z. None is zero.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z.
    pub block: [u32; 3],
    pub args: SmallVec<[Arg; 8]>,
    /// The bytes of [`Arg::Words`].
    pub words: SmallVec<[u64; 16]>,
}

/// One argument of a [`Pass`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum Arg {
    /// A global pointer to the start of the launch's allocation with this number.
    Allocation(u16),
    /// A global pointer to the queue's [`SCRATCH_BYTES`], aligned to 128 and with any content.
    Scratch,
    /// Two parameters: a global pointer to `u64` words, and the `u32` index of the first word of
    /// this launch's own zeroed fault record among them.
    FaultRecord,
    /// [`Pass::words`], as one struct passed by value.
    Words,
    /// This many bytes of shared memory, more than zero. It is a `local` pointer in OpenCL, and in
    /// CUDA no parameter but the launch's dynamic shared memory.
    Shared(u32),
}

/// Knows the places where a kernel can fault.
pub(crate) trait FaultDecoder: Send + Sync {
    fn decode(&self, record: &[u64; FAULT_WORDS]) -> Error;
}
