//! The typed side of a reduction.

use super::{Bound, HasSink, Queue, QueueKind};
use crate::{
    acc::Acc,
    compiler::{Combiner, Purpose},
    error::{Error, Result},
    host::{self, Reduction},
    kernel::{Element, ElementKernel, bytes_of, op::Operator},
    mem::Region,
    runtime::{
        Action, Allocation, Command, DeviceState, Sink, Span,
        launch::{KernelCache, Reduce, plan_elements},
    },
};
use guanaco_macros::kernel;
use smallvec::smallvec;
use std::{ops::Deref, sync::Arc};

/// The values that [`reduce`](Queue::reduce) combines: the elements of a region, as in `&x`, or
/// what an element kernel returns, as in `name::bind(&x)`.
#[expect(private_bounds, reason = "sealed")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be reduced on a queue of `{A}`",
    note = "pass `&buffer`, or an element kernel that returns an `Element`, as in `name::bind(..)`"
)]
pub trait Reducible<T: Element, A: Acc>: Plan<T, A> {}

pub(crate) trait Plan<T: Element, A> {
    /// The total goes to the element of `to` with this index.
    fn plan<O: Operator<T>>(
        &self,
        device: &DeviceState,
        to: &Arc<Allocation>,
        index: usize,
    ) -> Result<Command>;
}

#[kernel]
fn operator<T: Element, O: Operator<T>>(a: T, b: T) -> T {
    // The host computes the identity, but what it uses must be allowed too.
    let _ = O::identity();
    O::combine(a, b)
}

#[kernel]
fn reduce<T: Element>(element: &T) -> T {
    *element
}

impl<K: ElementKernel<Output = T>, T: Element, A: Acc, const D: usize> Reducible<T, A>
    for Bound<'_, K, A, D>
{
}

impl<K: ElementKernel<Output = T>, T: Element, A: Acc, const D: usize> Plan<T, A>
    for Bound<'_, K, A, D>
{
    fn plan<O: Operator<T>>(
        &self,
        device: &DeviceState,
        allocation: &Arc<Allocation>,
        index: usize,
    ) -> Result<Command> {
        check_size(size_of::<T>())?;
        let purpose = A::purpose(device);
        // An operator touches no memory, so the checker needs no lines in it.
        let for_operator = if purpose == Purpose::Host { purpose } else { Purpose::Device };
        let operator = KernelCache::lowered::<operator<T, O>>(for_operator)?;
        let combiner =
            operator.combiner(size_of::<T>(), O::__IS_ORDERLESS, || bytes_of(&O::identity()))?;
        let reduction = Reduction { combiner, combine: host::combine::<T, O> };
        // The `const` block keeps a CPU's loop from being compiled for other tags.
        let entry = if const { A::MAY_BE_HOST } && purpose == Purpose::Host {
            Some(host::reduce::<K, T, O, D> as host::Entry)
        } else if const { A::MAY_BE_CHECKED && !K::IS_LIBRARY } && purpose == Purpose::Checker {
            Some(host::each_result::<K, D> as host::Entry)
        } else {
            None
        };
        let reduce = Reduce { operator, reduction, allocation, offset: index * size_of::<T>() };
        let mut command =
            plan_elements(&self.request(device, entry)?, self.over.as_ref(), Some(reduce))?;
        if let Some(fault) = &combiner.fault {
            command.action = Action::failure(fault);
        }
        Ok(command)
    }
}

fn check_size(bytes: usize) -> Result<()> {
    const LIMIT: usize = Combiner::MAX_BYTES;
    if bytes <= LIMIT {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "cannot reduce values of {bytes} bytes, since the limit is {LIMIT}; reduce them in parts"
    )))
}

/// `$region` is `Region` itself, or what derefs to it.
macro_rules! regions {
    ($([$($generics:tt)*] $region:ty;)*) => { $(
        impl<T: Element, A: Acc, const D: usize, $($generics)*> Reducible<T, A> for &$region {}

        impl<T: Element, A: Acc, const D: usize, $($generics)*> Plan<T, A> for &$region {
            fn plan<O: Operator<T>>(
                &self,
                device: &DeviceState,
                to: &Arc<Allocation>,
                index: usize,
            ) -> Result<Command> {
                let region: &Region<T, A, D> = self;
                reduce::bind(region).plan::<O>(device, to, index)
            }
        }
    )* };
}
regions! {
    [] Region<T, A, D>;
    [R: Deref<Target = Region<T, A, D>>] R;
}

pub(super) fn reduce_into<T: Element, O: Operator<T>, A, V: Plan<T, A>>(
    sink: &dyn Sink,
    to: &Span,
    values: V,
) -> Result<()> {
    if to.len() != 1 {
        return Err(Error::invalid(format!(
            "cannot reduce into {} elements; slice the region to exactly one",
            to.len()
        )));
    }
    sink.submit(values.plan::<O>(sink.device(), &to.allocation, to.offset)?)
}

impl<A: Acc, K: QueueKind> Queue<A, K> {
    /// Combines the elements of a region, or what an element kernel returns, and waits for the total.
    ///
    /// The kernel may write its `&mut` arguments in the same pass. Values are combined
    /// [in one order](crate::op) on every device, and `op` need not be commutative.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// #[kernel]
    /// fn product(a: &f64, b: &f64) -> f64 {
    ///     a * b
    /// }
    /// # for_each_device!(|dev| {
    /// let (queue, x) = (Queue::blocking(&dev)?, Buffer::from_slice(&dev, &[1.0, 2.0, 3.0])?);
    /// assert_eq!(queue.reduce(op::Max, &x)?, 3.0);
    /// assert_eq!(queue.reduce(op::Sum, product::bind(&x, &x))?, 14.0);
    /// # Ok(()) }).unwrap();
    /// ```
    ///
    /// # Errors
    /// Those of [`for_each`](super::Commands::for_each) and of [`wait`](Self::wait), and the fault
    /// of any kernel that an argument's contents come from.
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if `T` has over 512 bytes.
    pub fn reduce<T: Element, O: Operator<T>, V: Reducible<T, A>>(
        &self,
        op: O,
        values: V,
    ) -> Result<T> {
        let (_, mut total): (_, host::Total) = (op, smallvec![0; size_of::<T>()]);
        self.state()
            .with_result(&mut total, |result| values.plan::<O>(self.sink().device(), result, 0))?;
        Ok(host::value_of(&total))
    }
}
