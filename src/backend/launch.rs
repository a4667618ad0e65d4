//! A kernel launch, planned down to what a back end needs to start it.

use super::{Bindings, Handle};
use crate::{
    compiler::FAULT_WORDS,
    error::{Error, Result},
    host::HostKernel,
};
use smallvec::SmallVec;
use std::{any::Any, ffi::c_void, ptr, sync::Arc};

/// The size of the device memory that each queue lends to its launches, for partial results.
pub(crate) const SCRATCH_BYTES: usize = 1 << 20;

/// What a launch runs. It can be run again, as a graph does.
///
/// It is moved many times on its way to a driver, so keeping it small saves more than an
/// allocation costs.
pub(crate) enum Work {
    Host(Box<dyn HostKernel>),
    Native(NativeKernel),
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

/// One grid.
#[derive(Clone)]
pub(crate) struct Pass {
    pub function: Arc<dyn Function>,
    /// Blocks along x, y and z. None is zero.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z.
    pub block: [u32; 3],
    pub args: Args,
    pub words: Vec<u64>,
}

/// The parameters of an entry point, in order.
#[derive(Clone, Copy, Default)]
pub(crate) struct Args {
    /// A global pointer to the start of each of the launch's first so many allocations.
    pub allocations: u16,
    /// Two global pointers: to the queue's [`SCRATCH_BYTES`], aligned to 128 and with any content,
    /// and to the next allocation.
    pub reduces: bool,
    /// A global pointer to `u64` words, and the `u32` index of the first word of this launch's own
    /// zeroed fault record among them. [`Pass::words`] follow, as one struct passed by value.
    pub can_fault: bool,
    /// If not zero, a `local` pointer in OpenCL. In CUDA it is the launch's dynamic shared memory.
    pub shared_bytes: u32,
}

impl Pass {
    /// Gives the size and the address of each argument but shared memory.
    #[inline]
    pub fn for_each_arg(
        &self,
        bindings: &Bindings,
        mut each: impl FnMut(usize, *const c_void) -> Result<()>,
    ) -> Result<()> {
        let (regions, rest) = bindings.allocations.split_at(self.args.allocations.into());
        let mut give =
            |Handle(value): &Handle| each(size_of_val(value), ptr::from_ref(value).cast());
        regions.iter().try_for_each(&mut give)?;
        if self.args.reduces {
            give(&bindings.scratch)?;
            give(&rest[0])?;
        }
        if self.args.can_fault {
            let (records, index) = &bindings.fault_record;
            give(records)?;
            each(size_of_val(index), ptr::from_ref(index).cast())?;
        }
        each(size_of_val(&*self.words), self.words.as_ptr().cast())
    }
}

/// Knows the places where a kernel can fault.
pub(crate) trait FaultDecoder: Send + Sync {
    fn decode(&self, record: &[u64; FAULT_WORDS]) -> Error;
}
