//! Launches on `CpuChecked`.

use super::{KernelCache, LaunchRequest, Reduce, arguments::Words};
use crate::{
    backend::launch::Work,
    checker::{Launch, SecondRun},
    compiler::{abi::header, types::Parameter},
    error::Result,
    host::{Entry, HostKernel, Reduction, Total, Workers, catch_fault, stack_bytes},
    stack::on_stack,
};
use smallvec::smallvec;
use std::alloc::Layout;

struct CheckedLaunch {
    kernel: &'static KernelCache,
    /// What the interpreter is compared with.
    entry: Option<Entry>,
    words: Words,
    threads: [usize; 3],
    shared: Layout,
    reduction: Option<Reduction>,
}

/// `block` has a block kernel's threads and shared memory.
pub(super) fn work(
    &LaunchRequest { kernel, entry, .. }: &LaunchRequest,
    words: Words,
    block: Option<([usize; 3], Layout)>,
    reduce: Option<&Reduce>,
) -> Work {
    let reduction = reduce.map(|reduce| reduce.reduction);
    let (threads, shared) = block.unwrap_or(([1; 3], Layout::new::<()>()));
    Work::Host(Box::new(CheckedLaunch { kernel, entry, words, threads, shared, reduction }))
}

impl HostKernel for CheckedLaunch {
    fn words(&self) -> &[u64] {
        &self.words
    }

    unsafe fn run(&self, bases: &[*mut u8], _: &dyn Workers) -> Result<()> {
        let program = &*self.kernel.program;
        let launch = Launch::new(program, &self.words, self.threads);
        // SAFETY: the launch was validated, and the runtime lends it `bases` until this returns.
        let prepare =
            |entry| Some((entry, unsafe { SecondRun::prepare(program, &self.words, bases) }?));
        let (mut second, mut results) = (self.entry.and_then(prepare), Vec::new());
        // One subtotal for each set bit of the count, which combines the results as a tree.
        let (mut subtotals, mut count, mut fault) = (Vec::<Total>::new(), 0_usize, None);
        let positions: usize = header::read_extent(&self.words).iter().product();
        let add = |scalars: &[u64]| {
            let Some(Reduction { combiner, combine }) = self.reduction else { return };
            let mut result: Total = smallvec![0; combiner.identity.len()];
            for (&(at, ty), bits) in combiner.scalars.iter().zip(scalars) {
                result[at..][..ty.bytes()].copy_from_slice(&bits.to_le_bytes()[..ty.bytes()]);
            }
            second.take_if(|_| results.try_reserve(result.len()).is_err());
            second.iter().for_each(|_| results.extend_from_slice(&result));
            // The last result takes all that are left.
            let carries =
                if count + 1 == positions { count.count_ones() } else { count.trailing_ones() };
            let earlier = subtotals.drain(subtotals.len() - carries as usize..);
            let merge = || earlier.rev().for_each(|earlier| result = combine(&earlier, &result));
            fault = fault.take().or(catch_fault(&false.into(), merge));
            subtotals.push(result);
            count += 1;
        };
        let for_operator = self.reduction.map_or(0, |operator| operator.stack_bytes());
        let bytes = stack_bytes(program.usage()).max(for_operator);
        // SAFETY: the launch was validated, and the runtime lends it `bases`.
        let has_doubt = on_stack(bytes, || unsafe { launch.run(bases, add) })??;
        if let Some((entry, second)) = second.filter(|_| !has_doubt) {
            let operator = self.reduction.map(|own| &own.combiner.program.signature.param(0).kind);
            let results = match operator {
                Some(Parameter::Value(layout)) => Some((layout, &*results)),
                _ => None,
            };
            let block = (self.threads, self.shared);
            // SAFETY: all of these came with the request, and the stack is that of a CPU's launch.
            on_stack(bytes, || unsafe { second.compare(entry, block, results) })??;
        }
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
