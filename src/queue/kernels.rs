//! The typed side of a launch: it picks the kernel's CPU loop, and hands the rest to the runtime.

use super::{Bound, Queue, QueueKind};
use crate::{
    acc::Acc,
    error::{Error, Result},
    kernel::{BlockKernel, ElementKernel, Number, WorkDiv, host, op::Reduction},
    runtime::{
        Allocation, DeviceState, Launch, Span,
        launch::{Reduce, plan_blocks, plan_elements},
    },
};
use std::sync::Arc;

// The `const` blocks keep a CPU's loop from being compiled for other tags.

pub(super) fn for_each<K: ElementKernel, A: Acc, const D: usize>(
    device: &DeviceState,
    kernel: &Bound<K, A, D>,
) -> Result<Launch> {
    let entry = if const { A::IS_HOST } { Some(host::for_each::<K> as host::Entry) } else { None };
    plan_elements(&kernel.request(device, entry)?, kernel.over, None)
}

pub(super) fn launch<K: BlockKernel, A: Acc, const D: usize>(
    device: &DeviceState,
    work: WorkDiv<D>,
    kernel: &Bound<K, A, D>,
) -> Result<Launch> {
    let entry =
        if const { A::IS_HOST } { Some(host::run_blocks::<K> as host::Entry) } else { None };
    plan_blocks(&kernel.request(device, entry)?, work.0)
}

/// The total goes to the element of `allocation` with this index.
fn reduce<K: ElementKernel<Output = T>, T: Number, R: Reduction<T>, A: Acc, const D: usize>(
    device: &DeviceState,
    kernel: &Bound<K, A, D>,
    allocation: &Arc<Allocation>,
    index: usize,
) -> Result<Launch> {
    let entry =
        if const { A::IS_HOST } { Some(host::reduce::<K, T, R> as host::Entry) } else { None };
    let (combine_bits, offset) = (host::combine_bits::<T, R>, index * size_of::<T>());
    let reduce = Reduce { combine: R::COMBINE, ty: T::__TYPE, combine_bits, allocation, offset };
    plan_elements(&kernel.request(device, entry)?, kernel.over, Some(reduce))
}

pub(super) fn reduce_into<
    K: ElementKernel<Output = T>,
    T: Number,
    R: Reduction<T>,
    A: Acc,
    const D: usize,
>(
    device: &DeviceState,
    kernel: &Bound<K, A, D>,
    to: &Span,
) -> Result<Launch> {
    if to.len() != 1 {
        let (name, len) = (K::NAME, to.len());
        return Err(Error::invalid(format!(
            "cannot reduce kernel `{name}` into {len} elements; slice the region to exactly one"
        )));
    }
    reduce::<K, T, R, A, D>(device, kernel, &to.allocation, to.offset)
}

impl<A: Acc, Q: QueueKind> Queue<A, Q> {
    /// Runs an element kernel, combines what it returns with `op`, and waits for the total.
    ///
    /// The kernel may write its `&mut` arguments in the same pass. A second run gives the same bits.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// #[kernel]
    /// fn product(a: &f64, b: &f64) -> f64 {
    ///     a * b
    /// }
    /// # for_each_device!(|dev| {
    /// let x = Buffer::from_slice(&dev, &[1.0, 2.0, 3.0])?;
    /// assert_eq!(Queue::blocking(&dev)?.reduce(op::Sum, product::bind(&x, &x))?, 14.0);
    /// # Ok(()) }).unwrap();
    /// ```
    ///
    /// # Errors
    /// Those of [`for_each`](super::Commands::for_each) and of [`wait`](Self::wait), and the fault
    /// of any kernel that an argument's contents come from.
    pub fn reduce<K, T, R, const D: usize>(&self, op: R, kernel: Bound<'_, K, A, D>) -> Result<T>
    where
        K: ElementKernel<Output = T>,
        T: Number,
        R: Reduction<T>,
    {
        let (_, mut bytes) = (op, [0; 8]);
        let device = super::commands::Sealed::sink(self).device();
        self.state().with_result(K::NAME, &mut bytes[..size_of::<T>()], |result| {
            reduce::<K, T, R, A, D>(device, &kernel, result, 0)
        })?;
        Ok(T::__from_bits(u64::from_le_bytes(bytes)))
    }
}
