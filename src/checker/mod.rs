//! What `CpuChecked` runs: an interpreter of the IR that watches how threads use memory and barriers.
//!
//! Blocks run one after the other, and each index of an element kernel is a block of one thread.
//! Races are found from the order that barriers and fences give, not from the order in which threads
//! happened to run, so one run is enough.

#[cfg(feature = "testing")]
pub(crate) mod audit;
mod block;
mod code;
mod difference;
mod history;
mod latitude;
mod memory;
mod order;
mod polls;
mod report;
mod room;
mod second_run;
mod thread;

pub(crate) use second_run::SecondRun;

use crate::{
    compiler::{Combiner, Program, abi::header, ir::Kernel, types::Parameter},
    error::Result,
};
use code::{Code, Decoder};
use memory::Memory;
use order::Order;
use room::NoRoom;

/// As on NVIDIA's GPUs.
pub(crate) const WARP_SIZE: usize = 32;

/// A launch of one form of a program.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    program: &'a Program,
    kernel: &'a Kernel,
    words: &'a [u64],
    blocks: [usize; 3],
    /// The threads of a block.
    threads: [usize; 3],
    warp_size: usize,
}

/// A launch while it runs, but for the threads of the present block.
struct Machine<'a> {
    launch: Launch<'a>,
    code: &'a Code<'a>,
    memory: Memory,
    order: Order,
    /// The report of a read of unwritten shared memory. It is held until the next barrier, since a
    /// write before then would make it a race, which is the more useful report.
    suspicion: Option<crate::Error>,
    /// The launch has met an operation with several right results, so another run could differ.
    has_doubt: bool,
    /// The scalars of what an element kernel returns.
    result: Vec<u64>,
    /// An audit notes the kernel's faults and goes on.
    #[cfg(feature = "testing")]
    faults: Vec<audit::Fault>,
}

impl<'a> Machine<'a> {
    fn new(launch: Launch<'a>, code: &'a Code<'a>, memory: Memory) -> Self {
        Self {
            launch,
            code,
            memory,
            order: Order::new(launch.block_len()),
            suspicion: None,
            has_doubt: false,
            result: vec![0; Combiner::MAX_BYTES],
            #[cfg(feature = "testing")]
            faults: Vec::new(),
        }
    }
}

impl<'a> Launch<'a> {
    /// Of the kernel as it is written, in blocks of `threads`.
    pub fn new(program: &'a Program, words: &'a [u64], threads: [usize; 3]) -> Self {
        let (kernel, blocks) = (program.kernel(), header::read_extent(words));
        Self { program, kernel, words, blocks, threads, warp_size: WARP_SIZE }
    }

    /// Runs the launch until its first fault, and gives `each` the result of each block. It
    /// says whether the launch met values for which an operation has several right results.
    ///
    /// # Safety
    /// `bases` has the address of the allocation of each region that `words` describes, and nothing
    /// else uses those regions meanwhile, but to read what the launch only reads.
    pub unsafe fn run(self, bases: &[*mut u8], mut each: impl FnMut(&[u64])) -> Result<bool> {
        let code = Decoder::new(self).decode()?;
        // SAFETY: the caller's promise is passed on, and `memory` ends with this call.
        let memory = unsafe { Memory::new(self, bases, &code.sites) };
        let mut machine = Machine::new(self, &code, memory);
        let mut threads = machine.threads().map_err(NoRoom::error)?;
        for block in 0..self.blocks.iter().product() {
            machine.run_block(block, &mut threads)?;
            each(&machine.result);
        }
        Ok(machine.has_doubt)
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
