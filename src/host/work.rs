//! What a CPU device is given to run, and the threads that it lends to that.

use crate::error::Result;

/// A kernel as rustc compiled it, with its arguments.
pub(crate) trait HostKernel: Send + Sync {
    /// Runs the whole launch and returns its fault, if any. It never unwinds.
    ///
    /// # Safety
    /// `bases` holds the address of each allocation of the launch, in order, and no other command
    /// writes them, or reads those that this one writes, until the call returns.
    unsafe fn run(&self, bases: &[*mut u8], workers: &dyn Workers) -> Result<()>;

    /// Its arguments, from the header on.
    fn words(&self) -> &[u64];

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
