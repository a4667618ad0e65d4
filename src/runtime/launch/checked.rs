//! Launches on `CpuChecked`.

use super::{KernelCache, Reduce, arguments::Words};
use crate::{
    backend::launch::Work,
    checker::Launch,
    error::Result,
    host::{HostKernel, Reduction, Total, Workers, catch_fault, stack_bytes},
    stack::on_stack,
};
use smallvec::smallvec;

struct CheckedLaunch {
    kernel: &'static KernelCache,
    words: Words,
    threads: [usize; 3],
    reduction: Option<Reduction>,
}

/// `threads` are those of a block, and one for an element kernel.
pub(super) fn work(
    kernel: &'static KernelCache,
    words: Words,
    threads: [usize; 3],
    reduce: Option<&Reduce>,
) -> Work {
    let reduction = reduce.map(|reduce| reduce.reduction);
    Work::Host(Box::new(CheckedLaunch { kernel, words, threads, reduction }))
}

impl HostKernel for CheckedLaunch {
    unsafe fn run(&self, bases: &[*mut u8], _: &dyn Workers) -> Result<()> {
        let program = &*self.kernel.program;
        let launch = Launch::new(program, &self.words, self.threads);
        // One subtotal for each set bit of the count, which combines the results as a tree.
        let (mut subtotals, mut count, mut fault) = (Vec::<Total>::new(), 0_u64, None);
        let add = |scalars: &[u64]| {
            let Some(Reduction { combiner, combine }) = self.reduction else { return };
            let mut result: Total = smallvec![0; combiner.identity.len()];
            for (&(at, ty), bits) in combiner.scalars.iter().zip(scalars) {
                result[at..][..ty.bytes()].copy_from_slice(&bits.to_le_bytes()[..ty.bytes()]);
            }
            let earlier = subtotals.drain(subtotals.len() - count.trailing_ones() as usize..);
            let merge = || earlier.rev().for_each(|earlier| result = combine(&earlier, &result));
            fault = fault.take().or(catch_fault(&false.into(), merge));
            subtotals.push(result);
            count += 1;
        };
        let for_operator = self.reduction.map_or(0, |operator| operator.stack_bytes());
        let bytes = stack_bytes(program.usage()).max(for_operator);
        // SAFETY: the launch was validated, and the runtime lends it `bases`.
        on_stack(bytes, || unsafe { launch.run(bases, add) })??;
        match (fault, &self.reduction) {
            (Some((place, message)), _) => Err(program.fault(place, &message)),
            // SAFETY: they are this launch's words and bases.
            (_, Some(operator)) => unsafe {
                operator.finish(program, &subtotals, &self.words, bases)
            },
            _ => Ok(()),
        }
    }
}
