//! The typed side of a reduction.

use super::{ArgumentList, Bound, Queue, QueueKind, kernels::Untyped};
use crate::{
    acc::Acc,
    compiler::{Combiner, Purpose, inputs::Known},
    error::{Error, Result},
    host::{self, Reduction, Total},
    kernel::{Definition, Element, ElementKernel, bytes_of, op::Operator, patterns::mended},
    mem::Region,
    runtime::{
        Allocation, DeviceState, QueueState, Sink, Span,
        launch::{KernelCache, Reduce, plan_elements},
    },
};
use guanaco_macros::kernel;
use std::{mem::MaybeUninit, ops::Deref, slice, sync::Arc};

/// The values that [`reduce`](Queue::reduce) combines: the elements of a region, as in `&x`, or
/// what an element kernel returns, as in `name::bind(&x)`.
#[expect(private_bounds, reason = "sealed")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be reduced on a queue of `{A}`",
    note = "pass `&buffer`, or an element kernel that returns an `Element`, as in `name::bind(..)`"
)]
pub trait Reducible<T: Element, A: Acc>: Values<T, A> {}

pub(crate) trait Values<T: Element, A> {
    fn reduce_to<O: Operator<T>>(&self, to: Destination) -> Result<()>;
}

/// Where the total goes.
pub(crate) enum Destination<'a> {
    /// To a region of one element, by a command for this sink.
    Region(&'a dyn Sink, &'a Span),
    /// To these bytes, once the queue has got that far.
    Host(&'a Arc<QueueState>, &'a mut [u8]),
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

impl<K: ElementKernel<Output = T>, T: Element, A: Acc, const D: usize> Values<T, A>
    for Bound<'_, K, A, D>
{
    #[inline]
    fn reduce_to<O: Operator<T>>(&self, to: Destination) -> Result<()> {
        let untyped = const {
            &Reducer {
                kernel: Untyped::reduction::<K, T, O, A, D>(),
                operator: Definition::of::<operator<T, O>>(),
                bytes: size_of::<T>(),
                is_orderless: O::__IS_ORDERLESS,
                identity: identity::<T, O>,
                combine: host::combine::<T, O>,
            }
        };
        untyped.submit(&self.arguments, to)
    }
}

fn identity<T: Element, O: Operator<T>>() -> Total {
    bytes_of(&O::identity())
}

/// A kernel and the operator that combines its results, without their types.
struct Reducer {
    kernel: Untyped,
    operator: &'static Definition,
    bytes: usize,
    is_orderless: bool,
    identity: fn() -> Total,
    combine: fn(&[u8], &[u8]) -> Total,
}

impl Reducer {
    fn submit(&self, arguments: &ArgumentList, to: Destination) -> Result<()> {
        let over = arguments.over.as_ref();
        match to {
            Destination::Region(_, to) if to.len() != 1 => Err(Error::invalid(format!(
                "cannot reduce into {} elements; slice the region to exactly one",
                to.len()
            ))),
            Destination::Region(sink, to) => {
                let reduce = self.reduce(sink.device(), &to.allocation, to.offset)?;
                let request = self.kernel.request(sink.device(), arguments)?;
                sink.submit_elements(&request, over, Some(reduce))
            }
            Destination::Host(queue, total) => queue.with_result(total, |result| {
                let reduce = self.reduce(queue.device(), result, 0)?;
                plan_elements(&self.kernel.request(queue.device(), arguments)?, over, Some(reduce))
            }),
        }
    }

    /// The total is to be the element with this `index` of the allocation.
    fn reduce<'a>(
        &self,
        device: &DeviceState,
        allocation: &'a Arc<Allocation>,
        index: usize,
    ) -> Result<Reduce<'a>> {
        check_size(self.bytes)?;
        // An operator touches no memory, so the checker needs no lines in it.
        let purpose =
            if device.purpose() == Purpose::Host { Purpose::Host } else { Purpose::Device };
        let operator = KernelCache::knowing(self.operator, purpose, Known::default())?;
        let combiner = operator.combiner(self.bytes, self.is_orderless, self.identity)?;
        let reduction = Reduction { combiner, combine: self.combine };
        Ok(Reduce { operator, reduction, allocation, offset: index * self.bytes })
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

        impl<T: Element, A: Acc, const D: usize, $($generics)*> Values<T, A> for &$region {
            fn reduce_to<O: Operator<T>>(&self, to: Destination) -> Result<()> {
                let region: &Region<T, A, D> = self;
                reduce::bind(region).reduce_to::<O>(to)
            }
        }
    )* };
}
regions! {
    [] Region<T, A, D>;
    [R: Deref<Target = Region<T, A, D>>] R;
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
        let (_, mut total) = (op, MaybeUninit::<T>::uninit());
        let start = total.as_mut_ptr().cast::<u8>();
        // SAFETY: these are the bytes of `total`, and they are written before they are lent.
        let bytes = unsafe {
            start.write_bytes(0, size_of::<T>());
            slice::from_raw_parts_mut(start, size_of::<T>())
        };
        values.reduce_to::<O>(Destination::Host(self.state(), bytes))?;
        // SAFETY: all its bytes are initialised.
        Ok(unsafe { mended(total) })
    }
}
