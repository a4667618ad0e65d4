//! What `CpuChecked` runs: an interpreter of the IR that watches how threads use memory and barriers.
//!
//! Blocks run one after the other, and each index of an element kernel is a block of one thread.
//! Races are found from the order that barriers and fences give, not from the order in which threads
//! happened to run, so one run is enough.

mod block;
mod code;
mod history;
mod memory;
mod order;
mod polls;
mod report;
mod thread;

use crate::{
    compiler::{Combiner, Program, abi::header, types::Parameter},
    error::Result,
};
use code::Code;
use memory::Memory;
use order::Order;

/// As on NVIDIA's GPUs.
pub(crate) const WARP_SIZE: usize = 32;

/// A launch of a program that was lowered for checking.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub program: &'a Program,
    pub words: &'a [u64],
    /// The threads of a block.
    pub threads: [usize; 3],
}

/// A launch while it runs, but for the threads of the present block.
struct Machine<'a> {
    launch: Launch<'a>,
    code: &'a Code<'a>,
    memory: Memory,
    order: Order,
    /// A read of unwritten shared memory. It waits for the next barrier, since a write that comes
    /// before that makes it a race, which says more.
    suspicion: Option<crate::Error>,
    /// The scalars of what an element kernel returns.
    result: Vec<u64>,
}

impl Launch<'_> {
    /// Runs the launch until its first fault, and gives `each` the result of each block.
    ///
    /// # Safety
    /// `bases` has the address of the allocation of each region that `words` describes, and nothing
    /// else uses those regions meanwhile, but to read what the launch only reads.
    pub unsafe fn run(self, bases: &[*mut u8], mut each: impl FnMut(&[u64])) -> Result<()> {
        let code = Code::new(self)?;
        // SAFETY: the caller's promise is passed on, and `memory` ends with this call.
        let memory = unsafe { Memory::new(self, bases, &code.sites) };
        let order = Order::new(self.block_len());
        let result = vec![0; Combiner::MAX_BYTES];
        let mut machine =
            Machine { launch: self, code: &code, memory, order, suspicion: None, result };
        let mut threads = machine.threads();
        for block in 0..self.blocks().iter().product() {
            machine.run_block(block, &mut threads)?;
            each(&machine.result);
        }
        Ok(())
    }

    fn blocks(&self) -> [usize; 3] {
        header::read_extent(self.words)
    }

    fn block_len(&self) -> usize {
        self.threads.iter().product()
    }

    /// The rank that the kernel states, if it does.
    fn rank(&self) -> Option<usize> {
        match self.program.signature.params.first()?.kind {
            Parameter::Index(rank) | Parameter::Thread(rank) => Some(rank),
            _ => None,
        }
    }
}

/// The index that has this position in row-major order.
fn unflatten(position: usize, [_, height, width]: [usize; 3]) -> [usize; 3] {
    [position / width / height, position / width % height, position % width]
}
