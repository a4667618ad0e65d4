//! The CPU's executor. It runs a kernel as [`generated`] code, or as rustc compiled it.
//!
//! For the latter, the loops of [`element`] and [`block`] are instantiated in the user's crate, and
//! reach the runtime as plain function pointers. [`launch`] calls one for each chunk, on the
//! [`Workers`] of a device.

mod barrier;
mod block;
mod element;
mod fault;
mod generated;
mod globals;
mod launch;
mod output;
mod overflow;
mod pairwise;
mod reduction;
mod sharing;
mod stack_size;
mod work;

pub(crate) use barrier::Barrier;
pub use block::Block;
pub(crate) use block::run_blocks;
pub(crate) use element::{combine, each_result, for_each, reduce};
pub(crate) use fault::{catch_fault, give_up_if_faulted, is_in_kernel};
pub(crate) use generated::{Executable, GeneratedLaunch, Rivals, instruction_set};
pub(crate) use globals::{instance_of, with_globals};
pub(crate) use launch::HostLaunch;
pub use output::print;
pub(crate) use output::{fault_of, print_for_kernel, show, silently, write_past_lock};
pub(crate) use overflow::overflow_checks;
pub(crate) use reduction::Reduction;
pub(crate) use stack_size::stack_bytes;
pub(crate) use work::{HostKernel, Workers};

use crate::{
    compiler::{abi::header, signature::Signature},
    error::Error,
    kernel::params::Arguments,
};
use std::{ops::Range, sync::OnceLock};

/// A launch, as the loops see it.
pub(crate) struct Job<'a> {
    pub signature: &'a Signature,
    /// Its words, from the header on.
    pub words: &'a [u64],
    pub bases: &'a [*mut u8],
    /// A block kernel's threads.
    pub threads: [usize; 3],
    /// The size and alignment of a block kernel's shared memory.
    pub shared: std::alloc::Layout,
    /// Set by a call that gives up for lack of memory.
    pub shortage: &'a OnceLock<Error>,
}

// SAFETY: the addresses are only numbers here. `Entry`'s contract covers their use.
unsafe impl Sync for Job<'_> {}

/// Runs the elements or blocks at these row-major positions. For a reduction it returns their
/// combined results.
///
/// # Safety
/// The job must have been validated for this kernel and own its memory. The positions must lie in
/// its extent, and go to no other call.
pub(crate) type Entry = unsafe fn(&Job, Range<usize>) -> Total;

/// The bytes of a reduction's result.
pub(crate) type Total = smallvec::SmallVec<[u8; 32]>;

impl Job<'_> {
    #[inline(always)]
    fn extent(&self) -> [usize; 3] {
        header::read_extent(self.words)
    }

    #[inline(always)]
    fn arguments(&self, shared: *mut u8) -> Arguments<'_> {
        Arguments { words: &self.words[header::WORDS..], bases: self.bases, shared }
    }

    /// Calls `row` with the outer indices and the columns of each part of a row among `positions`.
    /// No part is longer than `longest`.
    #[inline(always)]
    pub fn for_each_row(
        &self,
        positions: Range<usize>,
        longest: usize,
        mut row: impl FnMut(usize, usize, Range<usize>),
    ) {
        let [_, height, width] = self.extent();
        let (mut left, rows) = (positions.len(), positions.start / width);
        let (mut z, mut y, mut x) = (rows / height, rows % height, positions.start % width);
        while left > 0 {
            let len = left.min(width - x).min(longest);
            row(z, y, x..x + len);
            (left, x) = (left - len, x + len);
            if x == width {
                (z, y, x) = if y + 1 < height { (z, y + 1, 0) } else { (z + 1, 0, 0) };
            }
        }
    }
}
