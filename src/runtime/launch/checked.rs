//! Launches on `CpuChecked`.

use super::{Compiled, Reduce, arguments::Words};
use crate::{
    backend::launch::{HostKernel, Work, Workers},
    checker::Launch,
    compiler::{header, types::Scalar},
    error::Result,
};

struct CheckedLaunch {
    kernel: &'static Compiled,
    words: Words,
    threads: [usize; 3],
    reduction: Option<Reduction>,
}

/// Its total goes to the launch's last allocation.
struct Reduction {
    identity: Scalar,
    combine_bits: fn(u64, u64) -> u64,
}

/// `threads` are those of a block, and one for an element kernel.
pub(super) fn work(
    kernel: &'static Compiled,
    words: Words,
    threads: [usize; 3],
    reduce: Option<&Reduce>,
) -> Work {
    let reduction = reduce.map(|&Reduce { combine, ty, combine_bits, .. }| Reduction {
        identity: combine.identity(ty),
        combine_bits,
    });
    Work::Host(Box::new(CheckedLaunch { kernel, words, threads, reduction }))
}

impl HostKernel for CheckedLaunch {
    unsafe fn run(&self, bases: &[*mut u8], _: &dyn Workers) -> Result<()> {
        let launch =
            Launch { program: &self.kernel.program, words: &self.words, threads: self.threads };
        // One subtotal for each set bit of the count, which combines the results as a tree.
        let (mut subtotals, mut count) = (Vec::new(), 0_u64);
        let add = |mut result| {
            let Some(Reduction { combine_bits, .. }) = self.reduction else { return };
            for earlier in subtotals.drain(subtotals.len() - count.trailing_ones() as usize..).rev()
            {
                result = combine_bits(earlier, result);
            }
            subtotals.push(result);
            count += 1;
        };
        // SAFETY: the launch was validated, and the runtime lends it `bases`.
        unsafe { launch.run(bases, add) }?;
        if let (Some(Reduction { identity, combine_bits }), Some(base)) =
            (&self.reduction, bases.last())
        {
            let total = subtotals.into_iter().rfold(identity.bits, combine_bits).to_le_bytes();
            // SAFETY: the plan put the result's allocation last, and the offset of its element in the header.
            unsafe {
                base.add(self.words[header::RESULT] as usize)
                    .copy_from(total.as_ptr(), identity.ty.bytes())
            };
        }
        Ok(())
    }
}
